# shellcheck shell=bash
# Making and entering a root with debootstrap. Scripts source this.
# shellcheck source=scripts/root/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
# shellcheck source=scripts/package/mirror.sh
source "$top/scripts/package/mirror.sh"

# Starts the script again as root, in a mount namespace of its own. Its mounts then end with it, so
# that removing a root or the build directory can never reach into one.
become_root() {
	local IFS=,
	local kept="${PASSED[*]},DEBIAN_ROOT,DEBIAN_KEYRING,DEBIAN_MIRROR,DEBIAN_SECURITY_MIRROR"

	((EUID == 0)) || exec sudo --preserve-env="$kept" "$0" "$@"
	[[ ${ROOT_UNSHARED-} ]] || ROOT_UNSHARED=1 exec unshare --mount "$0" "$@"
}

is_root() {
	[[ -e $1/.complete ]]
}

# The directory may have been named by the user, so only what create_root has begun is removed.
remove_root() {
	[[ -e $1 ]] || return 0
	if [[ -e $1/debootstrap.log ]]; then
		rm -f "$1/.complete"
		find "$1" -mindepth 1 -maxdepth 1 ! -name debootstrap.log -exec rm -rf --one-file-system {} +
		rm "$1/debootstrap.log"
	fi
	rmdir "$1" 2>/dev/null || die "$1 exists, and is not a root that was made here"
}

# usage: create_root DIRECTORY SUITE PACKAGE[,PACKAGE...]
create_root() (
	local root=$1 suite=$2 packages=$3 main=${DEBIAN_MIRROR-} security=${DEBIAN_SECURITY_MIRROR-}
	local keyring=${DEBIAN_KEYRING:-/usr/share/keyrings/debian-archive-keyring.gpg}

	umask 022
	command -v debootstrap >/dev/null || die "debootstrap is missing"
	# Without one, debootstrap would go on and check no signature.
	[[ -s $keyring ]] || die "$keyring is missing; install debian-archive-keyring" \
		"(debian-keyring on RHEL and Fedora), or set DEBIAN_KEYRING to a copy"
	if [[ -z $main ]]; then
		main=$(mirror Debian 2>/dev/null) || true
		[[ $security ]] || security=$(mirror Debian-Security 2>/dev/null) || true
	fi
	[[ $main$security != *https:* ]] || packages+=,ca-certificates

	echo "debian-root: installing Debian $suite in $root" >&2
	remove_root "$root"
	mkdir -p "$root"
	if ! debootstrap --variant=minbase --keyring="$keyring" --include="$packages" "$suite" "$root" \
		${main:+"$main"} >"$root/debootstrap.log" 2>&1; then
		tail "$root/debootstrap.log" >&2
		die "debootstrap failed; set DEBIAN_MIRROR for another mirror, or DEBIAN_KEYRING for newer keys"
	fi

	[[ $main ]] || read -r _ main _ <"$root/etc/apt/sources.list"
	printf 'deb %s %s main\n' "$main" "$suite" >"$root/etc/apt/sources.list"
	# The lab's Linux 6.12 is there.
	[[ $suite != bookworm ]] ||
		echo "deb ${security:-${main%/}-security} $suite-security main" >>"$root/etc/apt/sources.list"
	# What it takes to accept a mirror that is a snapshot.
	! command -v apt-config >/dev/null ||
		apt-config dump Acquire::Check-Date Acquire::Check-Valid-Until >"$root/etc/apt/apt.conf.d/mirror"
	# A package would start its service on this machine.
	printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
	chmod +x "$root/usr/sbin/policy-rc.d"
	touch "$root/.complete"
)

mount_root() {
	local root=$1 name

	for name in hosts resolv.conf; do
		[[ ! -e /etc/$name ]] || install -m 644 "/etc/$name" "$root/etc/"
	done
	# Making a mount namespace there needs its root to be a mount.
	mount --bind "$root" "$root"
	for name in dev proc sys; do
		mount --rbind "/$name" "$root/$name"
	done
}

# usage: in_root DIRECTORY COMMAND...    It runs in $CHECKOUT.
in_root() {
	local settings

	mapfile -d '' -t settings < <(assignments "${PASSED[@]}")
	chroot "$1" /usr/bin/env -i -C "$CHECKOUT" "${FIXED[@]}" "${settings[@]}" "${@:2}"
}

# usage: clone_into DIRECTORY    The clone has only what is committed.
clone_into() {
	git -c safe.directory='*' clone -q --no-local "$top" "$1$CHECKOUT"
}
