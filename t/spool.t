#!/bin/sh
# spool as a queue: its commands, cursors, cap and retention.
. "$(dirname "$0")/lib.sh"

# figure NAME DIR: a line of spool stat.
figure() {
	spool stat "$2" | sed -n "s/^$1 //p"
}

check 'a stage passes every byte on, and keeps its files private' '
	printf "\357\273\277one\r\n\n\0\377\n@@a=b\ttwo\nlast" >input &&
	spool <input >actual 2>err &&
	{ cat input && echo; } | cmp - actual && test ! -s err &&
	test -z "$(find spool.d -perm /077)"
'

check 'put and get are the two halves, and get delivers a record once' '
	seq 3 | spool put q && seq 4 5 >file && spool put q file &&
	test "$(figure undelivered q)" = 5 &&
	spool get --once q >first && spool get --once q >second &&
	seq 5 | cmp - first && test ! -s second &&
	test "$(figure undelivered q)" = 0 &&
	spool cat q | cmp first -
'

check 'a stage says that it resumes a backlog, and delivers that first' '
	seq 3 | spool put q &&
	seq 4 6 | spool q >actual 2>err &&
	seq 6 | cmp - actual && grep "resuming with 3 records" err
'

check 'a record goes through a running stage, and from a put beside it, with no more input' '
	mkfifo in && spawn "spool q <in | spool put r" && exec 3>in &&
	echo 1 >&3 && wait_until "test \"\$(spool cat r)\" = 1" &&
	sleep 0.6 && echo 2 | spool put q && wait_until "test \"\$(spool cat r | xargs)\" = \"1 2\"" &&
	exec 3>&- && wait $pid
'

check 'several puts at once lose and tear nothing' '
	spawn "spool get q | spool put r" &&
	puts= && for first in 0 20000 40000 60000; do
		genlog --first $first 20000 | spool put --max-size 2M q 2>>err & puts="$puts $!"
	done &&
	for put in $puts; do wait $put || exit; done &&
	wait_until "test \$(figure undelivered q) = 0" &&
	signal TERM $pid && wait $pid &&
	spool cat r | tally --allow disordered 80000
'

check 'named cursors read at their own pace, and the slowest holds the records' '
	genlog 5000 >log && head -n 10 log | spool put -c fast -c slow q &&
	spool get --once -c fast q | spool put fast && sed 1,10d log >rest &&
	spawn "exec spool put --max-size 256K q rest 2>err" && put=$pid &&
	spawn "spool get -c fast q | spool put fast" && fast=$pid &&
	wait_until "grep -q \"until the cursor .slow. moves\" err" &&
	test "$(figure cursor.slow.waiting q)" -gt 0 && is_running $put &&
	spawn "spool get -c slow q | spool put slow" &&
	wait $put && wait_until "test \$(figure undelivered q) = 0" &&
	spool cat fast | cmp log - && spool cat slow | cmp log -
'

check 'a full spool stops reading, goes on delivering, and stays under its cap' '
	genlog 30000 >log && mkfifo gate &&
	spawn "spool --max-size 512K q log 2>err | { read -r _ <gate && spool put r; }" &&
	wait_until "grep -q \"reached its --max-size of 512\" err" &&
	test "$(figure bytes-on-disk q)" -lt $(((512 + 256) * 1024)) &&
	echo >gate && wait $pid &&
	spool cat r | cmp log -
'

check 'delivered records go once --retain has passed, and undelivered ones never' '
	seq 3 | spool q >/dev/null && seq 4 5 | spool put --retain 1ms q && sleep 0.01 &&
	spool put --retain 1ms q </dev/null &&
	test "$(spool cat q | xargs)" = "4 5" &&
	test "$(spool get --once q | xargs)" = "4 5" &&
	spool put --retain 1ms q </dev/null && test "$(figure records q)" = 0
'

check 'a second reader of one cursor exits 75' '
	seq 3 | spool put q && spawn "spool get q | spool put r" &&
	wait_until "test \$(figure undelivered q) = 0" &&
	status_is 75 spool get --once q 2>err && grep "in use" err
'

check 'a look at a spool with named cursors leaves no cursor behind' '
	seq 3 | spool put -c hdfs q && spool get --once q | cat >actual &&
	seq 3 | cmp - actual && ! spool stat q | grep default
'

check 'a stop leaves the backlog for the next run, and exits 75' '
	genlog 50000 >log && spool put q log && mkfifo in gate &&
	spawn "exec spool q <in 2>err >gate" && stage=$pid && exec 3>in 4<gate &&
	wait_until "grep -q resuming err" && echo "50000 given" >&3 && kill $stage &&
	spool put r <&4; status_is 75 wait $stage && grep "wait in .* for the next run" err &&
	spool get --once q | spool put r &&
	{ cat log && echo "50000 given"; } >expect && spool cat r | cmp expect -
'

check 'replay gives a half-open range with arrival times, and touches no cursor' '
	echo a | spool put q && sleep 0.01 && t1=$(date +%s.%3N) &&
	printf "b\n@@timestamp=7\tc\n" | spool put q && sleep 0.01 && t2=$(date +%s.%3N) &&
	echo d | spool put q &&
	spool replay --since @$t1 --until @$t2 q >actual &&
	test "$(cut -f 2 actual | xargs)" = "b c" && grep -x "@@timestamp=7	c" actual &&
	stamp=$(sed -n "1s/@@timestamp=\([0-9]*\).*/\1/p" actual) &&
	test $stamp -ge $(echo $t1 | tr -d .) && test $stamp -lt $(echo $t2 | tr -d .) &&
	test "$(spool replay --since @$(echo $stamp | sed "s/...$/.&/") q | wc -l)" = 3 &&
	test "$(spool replay --until @$(echo $stamp | sed "s/...$/.&/") q | wc -l)" = 1 &&
	test "$(spool replay --since 1h q | wc -l)" = 4 && test "$(figure undelivered q)" = 4
'

check 'a range that is not wholly retained fails before any output, unless --partial' '
	echo gone | spool q >/dev/null && sleep 0.01 && echo kept | spool put --retain 1ms q &&
	status_is 65 spool replay --since 1h q >actual 2>err && test ! -s actual &&
	grep "no longer has the records up to" err &&
	status_is 65 spool replay --until 2999-01-01 q 2>err && grep "has not come yet" err &&
	test "$(spool replay --since 1h --partial q | cut -f 2)" = kept
'

check 'a named replay happens once, whatever is added later' '
	seq 0 4 | spool put q &&
	spool replay --name fix --since 1h q | spool put r && echo 5 | spool put q &&
	spool replay --name fix --since 1h q | spool put r &&
	spool cat r | tally 5 &&
	status_is 64 spool replay --name fix --since 2h q 2>err && grep "another range" err
'

check 'a rewound cursor delivers again, even to a reader that has had it all' '
	seq 2 | spool put q && sleep 0.01 && since=$(date +%s.%3N) && seq 3 4 | spool put q &&
	spool get --once q | spool put r &&
	spool rewind --since @$since q | grep -x "2 records will be delivered again" &&
	spool get --once q | spool put r &&
	test "$(spool cat r | xargs)" = "1 2 3 4 3 4"
'

check 'a removed cursor holds nothing' '
	seq 3 | spool put -c old -c new q && spool get --once -c new q >/dev/null &&
	spool remove -c old q && test "$(figure undelivered q)" = 0 &&
	status_is 66 spool remove -c old q
'

check 'rejects are listed with their reason, and deleted once sent again with a receipt' '
	mkdir -p q/cursors/default.d &&
	printf "@@reject=why\tone\n@@a=b reject=why\ttwo\n" >q/cursors/default.d/jsub.rejects &&
	spool rejects q | cmp q/cursors/default.d/jsub.rejects - &&
	spool rejects --resend q | cat >/dev/null && test "$(spool rejects q | wc -l)" = 2 &&
	spool rejects --resend q | spool put r &&
	printf "one\n@@a=b\ttwo\n" >expect && spool cat r | cmp expect - && test -z "$(spool rejects q)"
'

check 'mistakes are named' '
	touch file && mkdir empty &&
	status_is 64 spool file 2>err && grep "is not a folder" err &&
	status_is 66 spool get --once absent 2>err && grep "absent.: No such file" err &&
	status_is 66 spool stat empty 2>err && grep "is not a spool" err &&
	status_is 66 spool put q absent 2>err && grep "cannot read .absent" err &&
	status_is 64 spool get -c ../x q 2>err && grep "cannot be a name" err &&
	status_is 64 spool put --once q 2>err && grep "does not go with put" err &&
	status_is 64 spool replay --since noon q 2>err && grep "is no time" err
'

check 'the stored spool of format 1 opens, with its cursor and tokens' '
	tar -xzf "$ROOT/t/fixtures/spool-1.tar.gz" && spool verify up && spool verify down &&
	spool get --once up | spool put down &&
	test "$(spool get --once down | xargs)" = "3 4 5 6" &&
	test "$(spool cat down | xargs)" = "1 2 3 4 5 6"
'

finish
