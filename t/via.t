#!/bin/sh
# via, and how receipts pass through filters.
. "$(dirname "$0")/lib.sh"
. "$ROOT/t/filters.sh"
need via rxhdr rxkeep spool hdfsput-route

check 'the command reads and writes whole records' '
	gives "@@a=1\tx\ny" "@@a=2\tx\ny\n" via sed s/a=1/a=2/ &&
	gives "x\n" "no newline\n" via printf "no newline" &&
	gives "" "" via false &&
	genlog 5000 >log && via -f log cat | cmp - log
'

check 'grep may find nothing, and keeps lines that look binary' '
	gives "x\n" "" via grep y &&
	gives "a\0\nb\na\377\n" "a\0\na\377\n" via grep a &&
	gives "x\n" "" via --ok-status 3 sh -c "exit 3"
'

check '--bodies puts the right headers back' '
	in="@@a=1\tx\n@@.esc=1 a=2\ty\\\\nz\nz\n" &&
	gives "$in" "@@a=1\tX\n@@.esc=1 a=2\tY\\\\nZ\nZ\n" via -b tr a-z A-Z &&
	gives "$in" "@@a=2\tz\nz\n" via -b grep z && ! test -s err &&
	gives "$in" "@@a=2\tY\n" via -b sed -n s/y/Y/p && grep "run anew" err &&
	gives "@@a=1\tx\n@@a=1\ty\n" "@@a=1\tx\n@@a=1\tx\n@@a=1\ty\n" via -b sed /x/p &&
	gives "x@@a=1\ty\n" "@@\t@@a=1\ty\n" via -b cut -c 2-
'

# fails STATUS TEXT COMMAND...: via ends so, passes nothing on, and keeps the batch.
fails() {
	status=$1 text=$2 && shift 2
	rm -rf "$XDG_STATE_HOME"
	echo kept >input && status_is "$status" via "$@" <input >out 2>err && ! test -s out &&
		grep -F -- "$text" err && test "$(rejects_of via | cut -f 2)" = kept
}

check 'a failure gives its status, and the batch is not lost' '
	fails 1 "--ok-status 1" sh -c "cat; exit 1" &&
	fails 2 "exited with status 2" grep "\(" &&
	fails 137 "killed by signal 9" sh -c "cat; kill -9 \$\$" &&
	fails 127 "No such file" ./absent &&
	fails 65 "without a newline" cat /dev/zero
'

check 'what came before a failure is in the output file' '
	genlog 5000 >log &&
	status_is 3 via -f log sh -c "mkdir 1 || mkdir 2 || exit 3; cat" >out 2>err &&
	test -s out && { cat out && rejects_of via | cut -f 2; } >all &&
	head -n "$(wc -l <all)" log | cmp - all
'

check 'a line comes out while input is still open' '
	mkfifo in && spawn "via tr a b <in >out" && exec 3>in &&
	echo a >&3 && wait_until "grep -q b out"
'

check 'a signal that ends the command too still lets the batch finish' '
	echo x | via sh -c "mkdir once 2>/dev/null && kill \$PPID && kill \$\$; cat" >out &&
	echo x | cmp - out
'

check 'a batch on which the command failed comes again' '
	genlog 10000 | spool put q &&
	{ spool get --once q | via awk "/\"seq\":7000,/ { exit 2 } 1" | hdfsput-route out; } 2>err
	test "$?" = 75 && ! find . -name "*.rejects" | grep . &&
	spool get --once q | via cat | hdfsput-route out && tally 10000 out
'

check 'one batch may become far more than via holds, and counts only when whole' '
	echo x | spool put q &&
	line=$(printf %0999d 0) &&
	flood="yes $line | head -n 150000; grep VmHWM /proc/\$PPID/status >peak" &&
	{ spool get --once q | via sh -c "yes $line | head -n 20000; exit 1" | spool put r; } 2>err
	test "$?" = 75 && test "$(spool cat r | wc -l)" = 0 &&
	spool get --once q | via sh -c "$flood" | spool put r &&
	test "$(spool cat r | wc -l)" = 150000 && read -r _ peak _ <peak &&
	{ ldd "$(command -v via)" | grep -q asan || test "$peak" -lt 65536; }
'

check 'kill -9 of any stage around via loses and doubles nothing' '
	genlog 60000 >log && spool put q log && write_pace &&
	run="spool get --once q | rxhdr -n t \"type.:.(\\w+)\" | via sh pace |
		hdfsput-route --roll-count 700 \"out/%{t}\"" &&
	for victim in via hdfsput-route spool rxhdr via hdfsput-route spool via; do
		interrupt "$run" $victim || exit
	done
	eval "$run" && tally --expect log 60000 out
'

check 'a filter that drops everything still passes receipts on' '
	genlog 3000 | spool put q &&
	# A run that ends before a slow sink has started moves nothing, so it may take another.
	wait_until "spool get --once q | rxkeep nothing | via cat | hdfsput-route out && backlog_is 0" &&
	genlog 3000 | spool put q && backlog_is 3000 &&
	spawn "spool get q | via grep seq.:0, | hdfsput-route out" &&
	wait_until "backlog_is 0" && signal TERM $pid hdfsput-route && wait $pid && tally 1 out
'

check 'before a foreign reader it ends too, and leaves a delivered position alone' '
	echo first | spool q | hdfsput-route out && genlog 3000 | spool put q &&
	spool get --once q | rxkeep nothing | via cat | cat >seen && ! test -s seen &&
	backlog_is 3000
'

check 'a filter that dies during an outage costs nothing' '
	genlog 3000 | spool put q &&
	spawn "{ spool get q; echo \$? >head; } | rxkeep seq |
		hdfsput-route --roll-count 1000 webhdfs://127.0.0.1:$(free_port)/x 2>err" &&
	wait_until "grep -qi \"connect\" err" && signal KILL $pid rxkeep &&
	wait_until "grep -qsx 75 head" && crash $pid &&
	spool get --once q | rxkeep seq | hdfsput-route --adopt out && tally 3000 out
'

finish
