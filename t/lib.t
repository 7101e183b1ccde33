#!/bin/sh
# The test library must notice failures, or no other test means anything.
. "$(dirname "$0")/lib.sh"

# inner: runs the test file on stdin, with its TAP in "out" and the rest in "err".
inner() {
	mkdir t && ln -s "$ROOT/t/rigs" t && ln -s "$ROOT/scripts" . &&
		{ echo ". '$ROOT/t/lib.sh'" && cat && echo finish; } >t/inner.t &&
		sh t/inner.t >out 2>err
}

check 'a failed case fails the file and shows its output' '
	echo "check bad \"echo clue; status_is 3 true\"; check good true" | status_is 1 inner &&
	printf "not ok 1 - bad\nok 2 - good\n1..2\n" | diff - out &&
	grep "# clue" err && grep "exit status 0, not 3" err
'

check 'a hang fails, and its processes are killed' '
	echo "TIME_LIMIT=0.5; check hang \"sleep 100 & echo \\\$! >$PWD/pid; wait\"" |
		status_is 1 inner &&
	grep "still running" err && ! is_running "$(cat pid)"
'

check 'a skip is a failure in CI' '
	echo "CI=; need no-such-command" | inner &&
	grep "^1..0 # SKIP no-such-command" out && rm -r t &&
	echo "CI=true; need no-such-command" | status_is 1 inner
'

check 'a sanitizer report fails a case that ignores the exit status' '
	echo "int main(int argc, char **argv) { return 2147483647 + argc; }" >overflow.c &&
	{ cc -fsanitize=address,undefined overflow.c || skip_all "no sanitizers"; } &&
	echo "check overflow \"$PWD/a.out 2>/dev/null; true\"" | status_is 1 inner &&
	grep Sanitizer err
'

check 'a leak check that a kill cut short is no report, unless it says more' '
	echo "==2==Unable to get registers from thread 1." >notice &&
	echo "check killed \"cp $PWD/notice ../sanitizer.1\"" >script && inner <script &&
	echo "==2==ERROR: LeakSanitizer: detected memory leaks" >>notice && status_is 1 inner <script
'

check 'signal reaches one stage or all, and crash leaves none' '
	spawn "sleep 100 | tail -f /dev/null" &&
	wait_until "pids_of $pid tail | grep -q ." &&
	signal TERM $pid && status_is 143 wait $pid &&
	spawn "sleep 100 | tail -f /dev/null" &&
	wait_until "pids_of $pid tail | grep -q . && pids_of $pid sleep >first && test -s first" &&
	signal KILL $pid tail && is_running "$(cat first)" &&
	crash $pid && ! is_running "$(cat first)"
'

check 'a spawned program can be interrupted' '
	spawn "exec env --default-signal sleep 100" &&
	wait_until "pids_of $pid sleep | grep -q ." &&
	signal INT $pid && status_is 130 wait $pid
'

check 'wait_until gives up' '
	status_is 1 wait_until false 0
'

finish
