# shellcheck shell=sh
# Random kill -9s, for the tests of exactly-once delivery. Source it after lib.sh.

# kill_repeatedly COUNT MILLISECONDS SCRIPT [BETWEEN]
#
# Runs the pipeline SCRIPT and kills one of its stages, or sometimes all, at a random moment within
# MILLISECONDS; waits for the others to end by themselves; and so on until COUNT kills have hit.
# The shell text BETWEEN runs before each start, with the number of kills so far in $kills.
# The stages' messages collect in chaos.err. CHAOS_SEED chooses other moments and victims.
kill_repeatedly() {
	kills=0
	awk -v seed="${CHAOS_SEED:-1}" -v most="$2" -v tries=$(($1 * 10)) 'BEGIN {
		srand(seed)
		while (tries--)
			printf "%.3f %d\n", rand() * most / 1000, rand() * 1000
	}' >chaos.plan
	while [ "$kills" -lt "$1" ] && read -r chaos_delay chaos_choice <&8; do
		eval "${4-}" || return
		spawn "{ $3; } 2>>chaos.err 8<&-"
		sleep "$chaos_delay"
		# shellcheck disable=SC2154 # spawn sets it.
		chaos_kill "$pid" "$chaos_choice" && kills=$((kills + 1))
		wait "$pid" 2>/dev/null
	done 8<chaos.plan
	[ "$kills" = "$1" ] || fail "only $kills of $1 kills found a stage running"
}

# chaos_kill PID CHOICE: false if the pipeline under PID ended before it had a stage to kill.
chaos_kill() {
	chaos_stages=
	while [ -z "$chaos_stages" ] && is_running "$1"; do
		for chaos_stage in $(pids_of "$1" | sort -n); do
			case $(readlink "/proc/$chaos_stage/exe") in
			"$PENSTOCK_BUILD"/bin/*) chaos_stages="$chaos_stages $chaos_stage" ;;
			esac
		done
	done
	chaos_choice=$2
	# shellcheck disable=SC2086 # One word for each process.
	set -- $chaos_stages
	[ $# -gt 0 ] || return 1
	if [ $((chaos_choice % 5)) != 0 ]; then
		shift $((chaos_choice / 5 % $#))
		set -- "$1"
	fi
	chaos_first=$1
	shift
	kill -s KILL "$chaos_first" 2>/dev/null || return
	kill -s KILL "$chaos_first" "$@" 2>/dev/null || : # The others may have ended with it.
}
