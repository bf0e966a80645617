# shellcheck shell=bash disable=SC2034 # The scripts that source this use the variables.
# What every way into a Debian root has in common.

# Users often lack these. Tests name a directory of stand-ins instead.
PATH=$PATH:${SBIN:-/usr/local/sbin:/usr/sbin:/sbin}
top=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
# Where the root has the checkout, whatever characters its path has here.
CHECKOUT=/src/rdmasnoop
REPOSITORY=/src/repository

PROXIES=(http_proxy https_proxy no_proxy HTTP_PROXY HTTPS_PROXY NO_PROXY)
# The rest of the environment stays outside, above all this host's CC, CFLAGS and search paths.
PASSED=("${PROXIES[@]}" TERM NO_COLOR MAKEFLAGS MAINTAINER BENCHMARKS FUZZ_OPTIONS UPDATE_GOLDEN
	WHY_CASES WHY_KEEP)
FIXED=(HOME=/tmp LANG=C.UTF-8 PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin)
# Debian 12's sanitizers crash under the 32 bits of address randomisation that newer kernels have.
LAUNCHER=(setarch --addr-no-randomize)

die() {
	echo "debian-root: $*" >&2
	exit 1
}

# Whether a group gives access to KVM. The user is never put in root's group for it.
has_kvm_group() {
	[[ -c /dev/kvm && $(stat -c %g /dev/kvm) != 0 ]]
}

# Prints NAME=VALUE for each of the variables that is set, each ending in a NUL.
assignments() {
	local name

	for name; do
		[[ -z ${!name-} ]] || printf '%s\0' "$name=${!name}"
	done
}

# Prints "SOURCE", NUL, "TARGET", NUL for each thing that the root needs of this host.
checkout_mounts() {
	printf '%s\0' "$top" "$CHECKOUT" "$top/build/debian" "$CHECKOUT/build"
	[[ ! -e $top/build/debian/gitfile ]] ||
		printf '%s\0' "$top/build/debian/gitfile" "$CHECKOUT/.git" \
			"$(realpath "$top/build/debian/repository")" "$REPOSITORY"
}

if [[ -z ${http_proxy-} ]] && command -v apt-config >/dev/null; then
	eval "$(apt-config shell http_proxy Acquire::http::Proxy)"
	if [[ ${http_proxy-} == *://* ]]; then export http_proxy; else unset http_proxy; fi
fi
