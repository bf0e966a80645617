# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Completion of rdmasnoop, for the bash-completion package. The program knows its commands, options
# and keywords, and says what kind of word comes next: see user/cli/complete.c. This script adds
# what only the host knows, such as files and pids.

# Completes the command line of another program, which starts at words[$1].
_rdmasnoop_other_command() {
	local before i

	# _command_offset counts in COMP_WORDS, which are also split at = and :.
	printf -v before %s "${words[@]:0:$1}"
	for ((i = 0; ${#before} && i < COMP_CWORD; i++)); do
		before=${before#"${COMP_WORDS[i]}"}
	done
	_command_offset $i
}

_rdmasnoop() {
	# shellcheck disable=SC2034 # _init_completion sets them all.
	local cur prev words cword split kind names name earlier=''

	_init_completion -s -n : || return
	cur=${cur##*:}
	{
		read -r kind
		mapfile -t names
	} < <("${words[0]/#\~\//$HOME/}" __complete "${words[@]:0:cword+1}" 2>/dev/null)

	# Except for CMD, these are the names that --help gives to values.
	case $kind in
	CMD*) _rdmasnoop_other_command "${kind#CMD }" ;;
	FILE) _filedir ;;
	DIR) _filedir -d ;;
	USER) mapfile -t names < <(compgen -u) ;;
	PID*) mapfile -t names < <(compgen -G '/proc/[0-9]*' | sed 's|.*/||') ;;
	DEV*) mapfile -t names < <(compgen -G '/sys/class/infiniband/*' | sed 's|.*/||') ;;
	CTR*) mapfile -t names < <(compgen -G '/sys/class/infiniband/*/ports/*/*counters/*' | sed 's|.*/||') ;;
	# Any user can choose a process's name, and the shell would run what is special in it.
	COMM) mapfile -t names < <(grep -shxE '[[:alnum:]_.+-]+' /proc/[0-9]*/comm) ;;
	esac

	# In a list with commas, only the last item is completed.
	[[ $kind != *,* ]] || earlier=${cur%"${cur##*,}"}
	for name in "${names[@]}"; do
		[[ $earlier$name != "$cur"* ]] || COMPREPLY+=("$earlier$name")
	done
}

complete -F _rdmasnoop rdmasnoop
