# shellcheck shell=sh
# The test library. A test is an executable t/NAME.t that prints TAP:
#
#	#!/bin/sh
#	. "$(dirname "$0")/lib.sh"
#
#	check 'what should be true' '
#		step && step && step
#	'
#
#	finish
#
# Source it first: it runs the file again in a session of its own, which is
# how it knows the processes that a case has started.
#
# It sets ROOT (the checkout), PENSTOCK_BUILD, SCRATCH (a folder that lasts as
# long as the file runs) and PATH (the built programs and t/tools).
# t/rigs/lib.sh adds real servers. It reads:
#
#	TIME_LIMIT=N	seconds that a case may take (120)
#	WAIT_LIMIT=N	seconds that wait_until may take (30)
#	ONLY=TEXT	run only the cases whose titles contain TEXT
#	TRACE=1		log each command of a case; this shows up in captured stderr
#	KEEP=1		leave the scratch folders behind

if [ "${PENSTOCK_TEST_PARENT-}" != "$PPID" ]; then
	PENSTOCK_TEST_PARENT=$$ setsid env --default-signal sh "$0" "$@" &
	trap 'kill -s TERM -- -$!; wait $!; exit 1' HUP INT TERM
	wait $!
	exit
fi

ROOT=$(cd "$(dirname "$0")/.." && pwd)
PENSTOCK_BUILD=$(realpath -m "${PENSTOCK_BUILD:-$ROOT/build}")
SCRATCH=$(mktemp -d "${TMPDIR:-/tmp}/penstock-test.XXXXXX") || exit
PATH=$PENSTOCK_BUILD/bin:$PENSTOCK_BUILD/t/tools:$ROOT/t/tools:$PATH
export ROOT PENSTOCK_BUILD SCRATCH PATH LC_ALL=C PYTHONDONTWRITEBYTECODE=1
export no_proxy=127.0.0.1,localhost,::1
unset HDFSPUT_DEST HADOOP_CONF_DIR
chmod 755 "$SCRATCH" # Some cases and servers run as another user.

# shellcheck source=t/rigs/lib.sh
. "$ROOT/t/rigs/lib.sh"

t_count=0
t_failed=0
t_log=/dev/stderr

# say TEXT...: adds a line to the output that is shown if the case fails,
# wherever stdout and stderr point.
say() {
	printf '%s\n' "$*" >>"$t_log"
}

# fail TEXT...: says TEXT and returns 1.
fail() {
	say "$@"
	return 1
}

# check TITLE SCRIPT: one case. SCRIPT runs in a subshell, in an empty folder,
# and passes if it exits 0 in time with no sanitizer report. Whatever it leaves
# running is killed.
check() {
	case $1 in *"${ONLY-}"*) ;; *) return 0 ;; esac
	t_count=$((t_count + 1))
	t_case=$SCRATCH/$t_count
	t_log=$t_case/log
	mkdir -p "$t_case/work"
	pgrep -s $$ >"$t_case/spared"

	t_watchdog >/dev/null 2>&1 &
	(t_run_case "$2") </dev/null >>"$t_log" 2>&1
	t_status=$?
	t_sweep "$t_case/spared"
	rig_halt_all "$t_case/rigs"

	# A program that is killed during its leak check leaves this one line, which is no finding.
	for t_report in "$t_case"/sanitizer.*; do
		grep -sv '^==[0-9]*==Unable to get registers from thread' "$t_report" >>"$t_log" &&
			t_status=1
	done
	if [ "$t_status" != 0 ]; then
		t_failed=$((t_failed + 1))
		printf 'not ok %d - %s\n' "$t_count" "$1"
		t_explain "$1" | sed 's/^/# /' >&2
	elif [ -e "$t_case/skipped" ]; then
		printf 'ok %d - %s # SKIP %s\n' "$t_count" "$1" "$(cat "$t_case/skipped")"
	else
		printf 'ok %d - %s\n' "$t_count" "$1"
	fi
	t_log=/dev/stderr
	t_remove "$t_case"
	t_case=
}

# finish: the last line of every test file.
finish() {
	echo "1..$t_count"
	exit $((t_failed > 0))
}

# skip_all REASON: gives up on the file, or inside a case on that case, because
# this machine lacks something. In CI nothing may be lacking, so it fails.
skip_all() {
	if [ "${CI-}" = true ]; then
		say "cannot skip in CI: $1"
		exit 1
	elif [ -n "${t_case-}" ]; then
		echo "$1" >"$t_case/skipped"
	elif [ "$t_count" = 0 ]; then
		echo "1..0 # SKIP $1"
	else
		echo "ok $((t_count += 1)) - the remaining cases # SKIP $1"
		finish
	fi
	exit 0
}

# need COMMAND...: skips unless each is built or installed.
need() {
	for t_command; do
		command -v "$t_command" >/dev/null || skip_all "$t_command is not available"
	done
}

# status_is N COMMAND...: runs COMMAND, which must exit with N.
status_is() {
	t_want=$1
	shift
	"$@"
	t_got=$?
	[ "$t_got" = "$t_want" ] || fail "exit status $t_got, not $t_want: $*"
}

# said TEXT: the file "err" holds TEXT.
said() {
	grep -aqF -- "$1" err || fail "stderr lacks: $1"
}

# fails_with N TEXT COMMAND...: COMMAND, given no input, exits with N and says TEXT.
fails_with() {
	t_status_wanted=$1 t_text=$2
	shift 2
	status_is "$t_status_wanted" "$@" </dev/null 2>err && said "$t_text"
}

# refuses TEXT COMMAND...: the same for a usage error.
refuses() {
	fails_with 64 "$@"
}

# rejects_of PROGRAM: prints what it rejected in a pipeline that has no home.
rejects_of() {
	cat "$XDG_STATE_HOME/penstock/$1.rejects"
}

# wait_until CONDITION [SECONDS]: polls until the shell text CONDITION is true.
wait_until() {
	t_deadline=$(($(date +%s) + ${2:-${WAIT_LIMIT:-30}}))
	until eval "$1"; do
		[ "$(date +%s)" -le "$t_deadline" ] || fail "gave up waiting until: $1" || return
		sleep 0.05
	done
}

# spawn SCRIPT: runs the shell text SCRIPT in the background and sets $pid.
# Unlike "&", it fits in a chain of "&&". `wait $pid` gives its status. Write
# `spawn "exec PROGRAM"` for $pid to be the program itself. As after "&", SIGINT
# starts out ignored; `env --default-signal PROGRAM` undoes that.
spawn() {
	eval "$1" &
	# shellcheck disable=SC2034 # For the caller.
	pid=$!
}

# pids_of PID [NAME]: prints PID and its descendants, or those called NAME.
pids_of() {
	ps -o pid=,ppid=,comm= -s $$ | awk -v top="$1" -v name="${2-}" '
		{ parent[$1] = $2; command[$1] = $3 }
		END {
			for (pid in parent) {
				for (up = pid; up != top && up in parent; up = parent[up])
					;
				if (up == top && (name == "" || command[pid] == name))
					print pid
			}
		}'
}

# signal SIGNAL PID [NAME]: signals the stages of a spawned script, or those
# called NAME. The shell around them is spared, so `wait PID` gives their status.
signal() {
	t_targets=$(pids_of "$2" "${3-}")
	[ -n "$t_targets" ] || fail "no process ${3-} under $2 to signal" || return
	if [ "$t_targets" != "$2" ] && [ "$(cat "/proc/$2/comm")" = sh ]; then
		t_targets=$(echo "$t_targets" | grep -vx "$2")
	fi
	# shellcheck disable=SC2086 # One word for each process.
	kill -s "$1" $t_targets 2>/dev/null || : # A stage may end when its neighbour does.
}

# crash PID: kills a spawned script with all its stages, and waits until they are gone.
crash() {
	for t_victim in $(pids_of "$1"); do
		set -- "$@" "$t_victim"
	done
	kill -s KILL "$@" 2>/dev/null
	wait "$1" 2>/dev/null
	for t_victim; do
		wait_until "! is_running $t_victim" || return
	done
}

# is_running PID
is_running() {
	grep -qs '^State:.[^ZX]' "/proc/$1/status"
}

# free_port: prints a port that nothing uses and no other test has been given.
free_port() {
	"$ROOT/scripts/free-port"
}

# is_listening PORT: true once a TCP or UDP server has PORT. It makes no connection.
is_listening() {
	grep -Eqs "^ *[0-9]+: [0-9A-F]+:$(printf %04X "$1") 0+:0000 " \
		/proc/net/tcp /proc/net/tcp6 /proc/net/udp /proc/net/udp6
}

# certify NAME [ISSUER]: makes $SCRATCH/NAME.pem, with its key, for localhost; or an authority.
certify() {
	(
		cd "$SCRATCH" &&
			openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes \
				-subj "/CN=$1" -days 2 -keyout "$1.key" -out "$1.crt" \
				${2:+-CA "$2.crt" -CAkey "$2.key"} \
				${2:+-addext subjectAltName=DNS:localhost,IP:127.0.0.1} \
				${2:+-addext basicConstraints=CA:FALSE} 2>/dev/null &&
			cat "$1.crt" "$1.key" >"$1.pem"
	)
}

t_run_case() {
	read -r t_self _ </proc/self/stat && echo "$t_self" >"$t_case/pid"
	cd "$t_case/work" || exit
	export XDG_STATE_HOME="$t_case/state"
	# Beside ASan, GCC's UBSan ignores log_path. It aborts instead, and ASan logs that.
	t_options=log_path=$t_case/sanitizer
	export ASAN_OPTIONS="$t_options:handle_abort=1:verify_asan_link_order=0${ASAN_OPTIONS:+:$ASAN_OPTIONS}"
	export UBSAN_OPTIONS="$t_options:halt_on_error=1:abort_on_error=1:print_stacktrace=1"
	[ -z "${TRACE-}" ] || set -x
	eval "$1"
}

t_watchdog() {
	sleep "${TIME_LIMIT:-120}" || return
	say "still running after ${TIME_LIMIT:-120} s:"
	ps -o pid,stat,wchan:20,args -s $$ >>"$t_log"
	kill -s KILL "$(cat "$t_case/pid")"
}

# t_sweep FILE: kills the processes of this session that FILE does not list.
t_sweep() {
	for t_process in $(pgrep -s $$ | grep -vxF -e $$ -f "$1"); do
		kill -s KILL "$t_process" 2>/dev/null
	done
	# Look again, for children born in the meantime.
	for t_process in $(pgrep -s $$ | grep -vxF -e $$ -f "$1"); do
		is_running "$t_process" && t_sweep "$1" && break
	done
	return 0
}

t_explain() {
	printf 'failed: %s\n' "$1"
	tail -n 100 "$t_log" | cut -c 1-1000
	for t_file in "$t_case"/work/*err*; do
		[ -f "$t_file" ] && tail -v -n 20 "$t_file" | cut -c 1-1000
	done
	[ -z "${KEEP-}" ] || echo "kept in $t_case"
}

t_remove() {
	[ -n "${KEEP-}" ] || rm -rf "$1" 2>/dev/null || { chmod -R u+rwX "$1" && rm -rf "$1"; }
}

t_cleanup() {
	t_sweep /dev/null
	[ -z "${t_case-}" ] || rig_halt_all "$t_case/rigs"
	rig_halt_all "$SCRATCH/rigs"
	t_remove "$SCRATCH"
}

trap t_cleanup EXIT
trap 'exit 1' HUP INT PIPE TERM
