# shellcheck shell=sh
# For the tests of filters, via and fanout. Source it after lib.sh.

# gives INPUT OUTPUT COMMAND...: COMMAND turns one into the other and exits 0.
# Both are printf formats. Its stderr is left in err.
# shellcheck disable=SC2059
gives() {
	printf -- "$1" >input && printf -- "$2" >expect && shift 2 &&
		status_is 0 "$@" <input >actual 2>err || return
	diff -au expect actual || fail "from: $*"
}

# turns INPUT OUTPUT COMMAND...: the same, with a last newline added to each, unless OUTPUT is empty.
turns() {
	turns_from=$1 turns_to=$2 && shift 2 &&
		gives "$turns_from\\n" "${turns_to:+$turns_to\\n}" "$@"
}

# nested DEPTH: prints a record with arrays that deep before its type.
nested() {
	printf '{"deep":'
	head -c "$1" /dev/zero | tr '\0' '['
	head -c "$1" /dev/zero | tr '\0' ']'
	printf ',"type":"a_b"}\n'
}

# backlog_is N: the spool q has that many records to deliver.
backlog_is() {
	spool stat q | grep -qx "cursor.default.waiting $1"
}

# write_pace: writes the script pace, a cat for via that lets interrupt catch a run in its middle.
write_pace() {
	cat >pace <<-'SCRIPT'
		cat
		echo >>batches
		while [ -e hold ] && [ "$(wc -l <batches)" -ge 6 ]; do sleep 0.05; done
	SCRIPT
}

# interrupt SCRIPT NAME: runs a pipeline that has "via sh pace" in it, kills one stage called NAME
# after a few batches, and waits for the others to end.
# shellcheck disable=SC2154 # spawn sets pid.
interrupt() {
	: >batches && : >hold && spawn "$1" 2>>err &&
		wait_until "test \$(wc -l <batches) -ge 3 && test -n \"\$(pids_of $pid $2)\"" || return
	stages=$(pids_of "$pid")
	kill -s KILL "$(pids_of "$pid" "$2" | head -n 1)" && rm hold || return
	for stage in $stages; do
		wait_until "! is_running $stage" || return
	done
}
