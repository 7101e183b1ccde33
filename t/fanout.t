#!/bin/sh
# fanout: who gets what, and what the head is told.
. "$(dirname "$0")/lib.sh"
. "$ROOT/t/filters.sh"
need fanout spool hdfsput-route

# holds DIR COUNT: the spool has that many records.
holds() {
	test "$(spool cat "$1" 2>/dev/null | wc -l)" = "$2"
}

check 'every branch gets every byte, and standard output only the records' '
	genlog 20000 >log &&
	fanout "cat >a; echo chatter" - "spool put q" <log >b 2>err &&
	cmp log a && cmp log b && spool cat q | cmp - log && grep -x chatter err &&
	gives "@@a=1\tx\n" "@@\t@@a=1\tx\n" fanout --raw -
'

check 'a header chooses the branches' '
	in="@@k=a\t1\n@@k=b%%20c\t2\n@@k=d\t3\n@@k=e\t4\n5\n" &&
	gives "$in" "@@k=e\t4\n5\n" fanout -H k -w a "cat >x" -w "b c" "cat >x" -w a "cat >y" \
		--drop d --optional-when e "cat >z" --default - &&
	test "$(cut -f 2 x y z | xargs)" = "1 2 1 4"
'

check 'a record with no branch goes to the rejects, unless it is to be dropped' '
	gives "@@k=a\t1\n@@k=b\t2\n3\n" "@@k=a\t1\n" fanout -H k -w a - &&
	test "$(rejects_of fanout | cut -f 2 | xargs)" = "2 3" && grep "2 rejected" err &&
	gives "@@k=b\t2\n" "" fanout -H k -w a - --drop-unmapped --verbose && grep "1 dropped" err
'

check 'a dead branch ends the run with its status, also when idle' '
	mkfifo in && exec 3<>in &&
	status_is 3 fanout "spool put q" "exit 3" <in 2>err && grep "branch 2 exited with status 3" err &&
	status_is 137 fanout "kill -9 \$\$" <in &&
	status_is 75 fanout true <in 2>err && grep "ended before its input" err &&
	status_is 75 fanout --failover false false <in 2>err && grep "no branch is left" err &&
	echo x | status_is 4 fanout "cat; exit 4"
'

check 'when one stage fails, a branch that is merely slow still gets to finish' '
	mkfifo gate && genlog 100 >log && spool put q log &&
	spawn "spool get q | fanout --timeout 0 -o \"cat gate; sort >a\" \"read -r _; : >died\" 2>err" &&
	wait_until "test -e died" && : >gate && status_is 75 wait $pid && sort log | cmp - a
'

check 'a reader that leaves early ends it quietly' '
	seq 3000000 | { fanout - "cat >a" 2>err; echo $? >status; } | head -n 1 &&
	grep -x 141 status && ! test -s err
'

check 'the receipt waits for the slowest required branch' '
	mkfifo gate && genlog 500 | spool put q &&
	spawn "spool get --once q | fanout \"spool put a\" \"cat gate; spool put b\"" &&
	wait_until "holds a 500" && backlog_is 500 &&
	: >gate && wait $pid && backlog_is 0 && holds b 500
'

check 'a branch that gets nothing does not hold receipts up' '
	genlog 3000 | spool put q &&
	spool get --once q | fanout -H k -w a "spool put a" -w b "cat >b" -d "spool put c" &&
	backlog_is 0 && holds c 3000
'

check 'a foreign branch makes it a peek' '
	echo first | spool q | hdfsput-route out && genlog 500 | spool put q &&
	spool get --once q 2>err | fanout "spool put a" "cat >b" && tally 500 b &&
	backlog_is 500 && grep -e --consume err
'

check 'a foreign branch that dies is trailed' '
	genlog 2000 >log && spool put q log &&
	! { spool get q | fanout "head -c 400000 >a"; } 2>err && backlog_is 2000
'

check 'an optional branch that is stuck or dead holds nothing up' '
	genlog 80000 | spool put q &&
	spool get --once q | fanout --timeout 200ms -o "sleep 1000" -o false "spool put a" 2>err &&
	backlog_is 0 && holds a 80000 && grep "missed by an optional branch" err
'

check 'kill -9 of any stage loses nothing in any branch' '
	genlog 30000 >log && spool put q log && write_pace &&
	run="spool get --once q | via sh pace |
		fanout \"hdfsput-route a\" \"hdfsput-route --roll-count 900 b\"" &&
	for victim in fanout hdfsput-route spool fanout; do
		interrupt "$run" $victim || exit
	done
	eval "$run" && find q -path "*/branch-2/sink" | grep . &&
	tally --allow doubled --allow disordered --expect log 30000 a &&
	tally --allow doubled --allow disordered --expect log 30000 b
'

check 'a signal drains every branch' '
	genlog 500 | spool put q &&
	spawn "spool get q | fanout \"spool put a\" \"hdfsput-route b\"" &&
	wait_until "holds a 500" && signal TERM $pid fanout && wait $pid &&
	backlog_is 0 && tally 500 b
'

check 'failover uses the first branch, and the next when that dies' '
	genlog 5000 >log &&
	fanout --timeout 0 --failover "spool put a" "spool put b" <log && holds a 5000 && holds b 0 &&
	spool put q log && spool get --once q | fanout --timeout 0 --failover false "spool put c" &&
	backlog_is 0 && spool cat c | cmp - log
'

check 'failover passes over a silent branch, and goes back to it' '
	mkfifo in gate &&
	spawn "fanout --timeout 300ms --failover \"cat gate; spool put a\" \"spool put b\" <in 2>err" &&
	exec 3>in && echo one >&3 && wait_until "holds b 1" &&
	: >gate && wait_until "grep -q \"branch 1 has caught up\" err" &&
	echo two >&3 && wait_until "holds a 2"
'

check 'failover between collectors, of which the first is down' '
	need avroput recv-avro && down=$(free_port) && up=$(free_port) &&
	spawn "recv-avro $up | spool put got" && wait_until "is_listening $up" &&
	genlog 2000 | spool put q &&
	spool get --once q 2>err |
		fanout --timeout 500ms --failover "avroput 127.0.0.1:$down" "avroput 127.0.0.1:$up" 2>>err &&
	backlog_is 0 && spool cat got | tally 2000
'

check 'behind a spool of its own, a sink that is stuck holds up no other' '
	mkfifo gate && genlog 20000 | spool put q &&
	spawn "spool get --once q | fanout \"spool put a\" \"spool s | { cat gate; hdfsput-route b; }\"" &&
	wait_until "holds a 20000 && backlog_is 0" && : >gate && wait $pid && tally 20000 b
'

check 'a member that fails after taking records is not hidden' '
	seq 3 | status_is 5 fanout --timeout 0 --failover "cat; exit 5" cat
'

check 'balancing shares the records out, and does without a dead branch' '
	genlog 6000 >log &&
	fanout --timeout 0 --balance "spool put a" "spool put b" <log && holds a 3000 && holds b 3000 &&
	fanout --timeout 0 --balance "spool put c" false "spool put d" <log &&
	{ spool cat c && spool cat d; } | tally --allow disordered --expect log 6000
'

check 'files staged by a branch that is no longer there are reported' '
	echo x | sethdr k=a | spool put q &&
	spawn "spool get q | fanout -H k -w a \"hdfsput-route out\"" &&
	wait_until "find q -path \"*/branch-when-a/sink/journal\" | grep -q ." &&
	wait_until "spool stat q | grep -q \"staged.* 1$\"" && crash $pid &&
	spool get --once q | fanout "spool put a" 2>err
	grep "branch-when-a.* unpublished" err
'

check 'mistakes on the command line are named' '
	refuses "COMMAND is missing" fanout -o cat && refuses "is empty" fanout "" &&
	refuses "need --header" fanout -w a cat && refuses "use one of" fanout --failover --balance cat &&
	refuses "only one branch" fanout - - && refuses "belongs to a rule" fanout -H k -w a cat log
'

finish
