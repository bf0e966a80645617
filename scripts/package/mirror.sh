# shellcheck shell=bash
# Where this machine's apt gets Debian from. Scripts source this.

# The argument is the archive's label: Debian or Debian-Security.
mirror() {
	local address

	# shellcheck disable=SC2016 # apt expands it.
	address=$(apt-get indextargets --format '$(REPO_URI)' "Label: $1" | sed -n 1p)
	if [[ -z $address ]]; then
		echo "${0##*/}: apt has no source labelled $1; enable it and run apt-get update" >&2
		return 1
	fi
	echo "$address"
}
