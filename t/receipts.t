#!/bin/sh
# What neighbours tell each other beside the pipe: marks, receipts, seeks, ends and stops.
. "$(dirname "$0")/lib.sh"
. "$ROOT/t/chaos.sh"

undelivered() {
	spool stat "$1" | sed -n 's/^undelivered //p'
}

check 'stages meet in every shell, and through a FIFO' '
	for shell in sh bash zsh "busybox sh"; do
		command -v ${shell% *} >/dev/null || continue
		rm -rf q r && seq 3 | spool put q && $shell -c "spool get --once q | rxkeep . | spool put r" &&
		echo 4 | spool put q && spool get --once q 2>err >/dev/null && grep "no receipts" err || exit
	done &&
	mkfifo fifo && spawn "spool get --once q >fifo" && spool put r fifo && wait $pid &&
	test "$(spool cat r | xargs)" = "1 2 3 4" && test "$(undelivered q)" = 0
'

check 'nothing moves until the receipt' '
	seq 0 99 | spool put q && mkfifo fifo &&
	spawn "exec spool get --once q >fifo" && exec 3<fifo &&
	wait_until "test -k fifo" && sleep 0.3 && is_running $pid && test "$(undelivered q)" = 100 &&
	spool put r <&3 && wait $pid && test "$(undelivered q)" = 0
'

check 'a reader that starts after its writer was killed delivers nothing' '
	genlog 20000 | spool put q && mkfifo gate &&
	spawn "spool get q | { read -r _ <gate; spool put r 2>err; echo \$? >status; }" &&
	wait_until "pids_of $pid spool | xargs -I@ find -L /proc/@/fd/1 -perm -1000 | grep -q ." &&
	signal KILL $pid spool && echo >gate && wait $pid &&
	test "$(cat status)" = 75 && test -z "$(spool cat r)" &&
	spool get --once q | spool put r && spool cat r | tally 20000
'

check 'a reader that is ahead of the cursor makes it seek' '
	seq 0 9 | spool put q && spool get --once q | spool put r && cp -R q/cursors saved &&
	genlog --first 10 9990 | spool put q && spool get --once q | rxkeep . | spool put r &&
	rm -r q/cursors && mv saved q/cursors && seq 10000 10009 | spool put q &&
	spool get --once q | rxkeep . | spool put r && spool cat r | tally 10010
'

check 'heads and foreign writers can follow one another on a pipe' '
	seq 2 3 | spool put a && seq 5 6 | spool put b &&
	{ echo 1; spool get --once a; echo 4; spool get --once b; printf 7; } | rxkeep . | spool put r &&
	test "$(spool cat r | xargs)" = "1 2 3 4 5 6 7" &&
	test "$(undelivered a)$(undelivered b)" = 00
'

check 'a second source on the same pipe is refused, and moves nothing' '
	echo 1 | spool put a && echo 2 | spool put b && mkfifo fifo &&
	spawn "exec spool put r <fifo" && exec 3>fifo && spawn "exec spool get a >&3" &&
	wait_until "test \$(undelivered a) = 0" &&
	status_is 64 spool get --once b >&3 2>err && grep "same pipe" err && test "$(undelivered b)" = 1
'

check 'a reader in another network namespace refuses, and nothing moves' '
	unshare -rn true 2>/dev/null || CI="" skip_all "this user cannot make a network namespace"
	seq 5 | spool put a &&
	{ spool get --once a; echo $? >status; } | status_is 64 unshare -rn spool put b 2>err &&
	grep "network namespace" err && test "$(cat status)" != 0 && test "$(undelivered a)" = 5
'

check 'a foreign writer among the marks is fatal before anything is stored' '
	echo 1 | spool put a && mkfifo fifo &&
	spawn "exec spool put r <fifo 2>err" && reader=$pid && exec 3>fifo &&
	spawn "exec spool get a >&3" && wait_until "test \$(undelivered a) = 0" &&
	echo x >&3 && echo 2 | spool put a &&
	status_is 65 wait $reader && grep "does not match its marks" err &&
	test "$(spool cat r)$(undelivered a)" = 11
'

check 'a filter that drops everything still passes receipts' '
	genlog 5000 | spool put q &&
	spool get --once q | rxkeep nothing | spool put r && test "$(undelivered q)" = 0
'

check 'a filter that drops everything before a silent reader ends, and moves nothing' '
	genlog 5000 | spool put q &&
	spool get --once q | rxkeep nothing | cat && test "$(undelivered q)" = 5000
'

check 'a foreign reader only peeks at a position that has had a receipt, unless --consume' '
	echo 1 | spool put q && spool get --once q | spool put r && seq 2 3 | spool put q &&
	spool get --once q 2>err | rxkeep . | cat >actual && seq 2 3 | cmp - actual &&
	grep "stays where it is" err && test "$(undelivered q)" = 2 &&
	spool get --once --consume q | cat >actual && test "$(undelivered q)" = 0
'

check 'a stage with such a reader stops, names the cures, and keeps its input' '
	echo 1 | spool q | spool put r &&
	echo 2 | { spool q 2>err; echo $? >status; } | cat >/dev/null &&
	test "$(cat status)" = 64 && grep "via.*--consume" err && test "$(undelivered q)" = 1
'

check 'any other position trails a foreign reader that leaves early' '
	genlog 60000 | spool put q &&
	{ spool get --once q 2>err; echo $? >status; } | head -n 40000 >/dev/null &&
	test "$(cat status)" = 141 && test ! -s err &&
	test "$(undelivered q)" -gt 30000 && test "$(undelivered q)" -lt 45000
'

check 'the death of an idle stage ends its neighbours on both sides with 75' '
	echo 1 | spool put q &&
	spawn "{ spool get q; echo \$? >up; } | rxkeep . | { spool put r; echo \$? >down; }" &&
	wait_until "test \$(undelivered q) = 0" && signal KILL $pid rxkeep && wait $pid &&
	test "$(cat up down | xargs)" = "75 75"
'

check 'the half line of a killed filter is rejected, not stored' '
	genlog 20000 >log && mkfifo fifo &&
	spawn "exec rxkeep . log >fifo" && exec 3<fifo &&
	wait_until "grep -q \"^State:.S\" /proc/$pid/status && test -x fifo" && sleep 0.2 && crash $pid &&
	status_is 75 spool put r <&3 &&
	spool cat r >actual && head -n "$(wc -l <actual)" log | cmp - actual
'

check 'a signal to the last stage stops them all cleanly, up to a foreign writer' '
	mkfifo in &&
	spawn "{ rxkeep . <in; echo \$? >a; } | { spool q; echo \$? >b; } | sh -c \"echo \\\$\\\$ >last; exec spool put r\"" &&
	exec 3>in && printf "whole\nhalf" >&3 && wait_until "test -n \"\$(spool cat r)\"" &&
	kill "$(cat last)" && wait $pid && test "$(cat a b | xargs)" = "0 0" &&
	test "$(spool cat r)" = whole && test "$(rejects_of rxkeep | cut -f 2)" = half
'

check 'a line over 64 MiB goes whole to the rejects, and those around it arrive' '
	{ echo before && head -c 67108865 /dev/zero | tr "\0" x && printf "\nafter\n"; } |
		spool q >actual 2>err &&
	test "$(xargs <actual)" = "before after" && grep "1 rejected" err &&
	test "$(rejects_of spool | cut -f 2 | wc -c)" = 67108866
'

check 'a line of exactly 64 MiB passes' '
	{ head -c 67108864 /dev/zero | tr "\0" x && echo; } >log &&
	spool q log | spool put r && spool cat r | cmp log -
'

check 'a batch that a filter makes huge is committed whole or not at all' '
	seq 0 399 | spool put q && pad=$(head -c 100000 /dev/zero | tr "\0" x) &&
	job="spool get q | rxsub \$ \" $pad\" | spool put r" &&
	kill_repeatedly 8 150 "$job" &&
	spool get --once q | rxsub $ " $pad" | spool put r && spool cat r | cut -c 1-9 | tally 400
'

check 'two spools in a row deliver exactly once through kills of any stage' '
	feed="genlog --first \$((kills * 5000)) 5000 | spool put a" &&
	kill_repeatedly 40 30 "spool get a | rxkeep . | spool --max-size 4M b | spool put c" "$feed" &&
	spool get --once a | spool b | spool put c &&
	spool cat c | tally 200000
'

finish
