# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Completion of rdmasnoop, for the bash-completion package.

# Offers those of its arguments that continue the word.
_rdmasnoop_offer() {
	local word

	for word; do
		[[ $word != "$cur"* ]] || COMPREPLY+=("$word")
	done
}

# The same, for the last item of a list with commas.
_rdmasnoop_offer_item() {
	_rdmasnoop_offer "${@/#/${cur%"${cur##*,}"}}"
}

# Completes the value of an option, and fails if it takes none.
_rdmasnoop_value() {
	local paths names

	case $1 in
	--by) _rdmasnoop_offer_item qp process container pod job user peer device host ;;
	--format) _rdmasnoop_offer text json csv dot mooncake perfetto ;;
	--of) _rdmasnoop_offer size mr-size reg-latency ;;
	--show) _rdmasnoop_offer totals intervals hist events ;;
	--source) _rdmasnoop_offer auto probe ring ;;
	--state) _rdmasnoop_offer RESET INIT RTR RTS SQD SQE ERR ;;
	--view) _rdmasnoop_offer traffic control stalls ;;
	--sort)
		_rdmasnoop_offer bytes tx rx wr/s avg-size in-pkt/s err qps pid comm user container \
			pod job rank device qpn type state peer
		;;
	-p | --pid)
		paths=(/proc/[0-9]*)
		_rdmasnoop_offer_item "${paths[@]##*/}"
		;;
	-d | --device)
		mapfile -t paths < <(compgen -G '/sys/class/infiniband/*')
		_rdmasnoop_offer "${paths[@]##*/}"
		;;
	--counter)
		mapfile -t paths < <(compgen -G '/sys/class/infiniband/*/ports/*/*counters/*')
		_rdmasnoop_offer_item "${paths[@]##*/}"
		;;
	--comm)
		# Any user chooses these, and the shell would run what is special in one.
		mapfile -t names < <(grep -shxE '[[:alnum:]_.+-]+' /proc/[0-9]*/comm)
		_rdmasnoop_offer "${names[@]}"
		;;
	-u | --user) mapfile -t COMPREPLY < <(compgen -u -- "$cur") ;;
	--cgroup | --host-root | --sysfs) _filedir -d ;;
	-o | --output | --merge | --nvlink | --ready-file) _filedir ;;
	-c | --container | --pod | --job | --wait | --timeout | --max-events | --listen | --expire | \
		--max-owners | -i | --interval | --duration | --overhead | --max-qps | --max-queries) ;;
	*) return 1 ;;
	esac
	return 0
}

# Prints the options of a command, or with none those of the table.
_rdmasnoop_options() {
	local filters='--pid --children --comm --container --pod --job --cgroup'
	local formats='--format --json --csv' rows='--by --sort --all'
	local tracing='--host-root --duration --ready-file --source --overhead --no-return-probes
		--max-qps --max-queries'

	echo --device --verbose --help --version
	case $1 in
	'') echo "$filters $formats $rows $tracing --view --ucx" ;;
	top) echo "$filters $rows $tracing --counter --sysfs" ;;
	hist) echo "$filters $formats $rows $tracing --of --ucx" ;;
	events) echo "$filters $formats $tracing --failed --max-events" ;;
	ports) echo "$formats --all --counter --sysfs --host-root --duration" ;;
	topo) echo --format --json --sysfs --nvlink --host-root ;;
	qps) echo "$filters $formats --by --sort --state --wait --timeout --host-root" ;;
	serve) echo "$filters $tracing --by --counter --listen --expire --max-owners --ucx" ;;
	doctor) echo "$filters $formats --host-root --source --no-return-probes" ;;
	record)
		echo "$filters $tracing --ucx --max-events --output --force-overwrite --interval" \
			--user --sudo-user --allow-untraced
		;;
	report)
		echo "$filters $formats $rows --view --of --failed --show --merge --output" \
			--force-overwrite
		;;
	esac
}

_rdmasnoop() {
	# shellcheck disable=SC2034 # _init_completion sets them all.
	local cur prev words cword split command='' options i
	local commands=(top hist events ports topo qps serve doctor record report)

	_init_completion -s || return

	# These are split at = and :, as _command_offset counts them.
	for ((i = 1; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -* || ${COMP_WORDS[i]} == [=:] || ${COMP_WORDS[i - 1]} == [=:] ]] ||
			cur=/none/ _rdmasnoop_value "${COMP_WORDS[i - 1]}"; then
			continue
		elif [[ $command == record ]]; then
			_command_offset $i
			return
		elif [[ -z $command && " ${commands[*]} " == *" ${COMP_WORDS[i]} "* ]]; then
			command=${COMP_WORDS[i]}
		fi
	done

	if _rdmasnoop_value "$prev"; then
		return
	elif [[ $split == true ]]; then
		[[ $prev != --force-overwrite ]] || _rdmasnoop_offer true false
	elif [[ $cur == -* ]]; then
		read -rd '' -a options < <(_rdmasnoop_options "$command")
		_rdmasnoop_offer "${options[@]}"
	else
		case $command in
		'') _rdmasnoop_offer "${commands[@]}" ;;
		record) _command_offset "$COMP_CWORD" ;;
		report) _filedir ;;
		esac
	fi
}

complete -F _rdmasnoop rdmasnoop
