#!/bin/sh
# hdfsput-route through crashes, failing disks, a wrong DEST and damaged state.
. "$(dirname "$0")/lib.sh"
. "$ROOT/t/sink.sh"
. "$ROOT/t/faults.sh"

# Files roll in mid-batch, so a crash can find them in every phase.
sweep() {
	pipeline="spool get --once queue | hdfsput-route $4 --roll-count 500 'out/%{type}'"
	rm -rf start && mkdir start && typed --routes 2 1400 | spool put start/queue &&
		genlog --routes 2 1400 >plain &&
		sweep_faults hdfsput-route "$1" "$2" "$3" "$pipeline" '
			{ [ $faulty_status != 0 ] || tally --allow hidden 1400 out; } &&
			eval "$pipeline" && tally --routed --expect ../plain 1400 out &&
			no_staged_files queue'
}

check 'a crash at any file operation loses and doubles nothing' 'sweep crash 1 1 ""'
check 'the same when files are staged' 'sweep crash 1 2 "-z zstd"'
for fault in EIO:1 short:1 ENOSPC:4; do
	check "nor does ${fault%:*} at any ${fault#*:} in a row" '
		sweep "${fault%:*}" "${fault#*:}" 7 "" && sweep "${fault%:*}" "${fault#*:}" 11 "-z zstd"
	'
done

check 'nor does a disk that fails for good' '
	sweep EIO 1000000 9 "--give-up 1ms" && sweep ENOSPC 1000000 13 "--give-up 1ms -z zstd"
'

check 'a crash at any file operation leaves a marker with the right count' '
	pipeline="spool get --once queue | hdfsput-route --tz UTC --marker=a --writers 1 out/%H" &&
	mkdir start && stamped 0 1 9000 | spool put start/queue && (cd start && eval "$pipeline") &&
	stamped 2 3 4 | spool put start/queue &&
	sweep_faults hdfsput-route crash 1 1 "$pipeline" "$pipeline &&
		test \"\$(markers out)\" = \"00/_DONE.a.5 00/_SUCCESS\" &&
		test \$(cat out/00/events* | wc -l) = 5"
'

resume() {
	spool get --once queue | hdfsput-route "$@"
}

check 'a sink that is ahead of the cursor gets no record twice, however batches are cut' '
	seq 0 99 | spool put queue && resume out && seq 100 199 | spool put queue &&
	mkdir behind && cp queue/cursors/default queue/cursors/default.copy behind &&
	seq 200 299 | spool put queue && resume out && cp behind/* queue/cursors &&
	seq 300 399 | spool put queue && resume out && tally 400 out
'

check 'two cursors feed one DEST under two prefixes' '
	seq 0 999 | spool put -c a -c b queue &&
	spawn "spool get --once -c a queue | hdfsput-route --prefix a out" &&
	spool get --once -c b queue | hdfsput-route --prefix b out && wait $pid &&
	tally 1000 out/a.* && tally 1000 out/b.*
'

# leave_open ARGUMENT...: kills a run that has acknowledged records 0 to 9, and published none.
leave_open() {
	seq 0 9 | spool put queue && spawn "spool get queue | hdfsput-route $*" &&
		wait_until 'spool stat queue | grep -qx "cursor.default.waiting 0"' && crash "$pid"
}

home=queue/cursors/default.d/sink

check 'a restart with an empty backlog publishes what was acknowledged, and no more' '
	leave_open out && spool stat queue | grep -qx "undelivered 10" &&
	printf "10\n1" | tee -a out/.*.tmp >/dev/null && resume out 2>err && tally 10 out &&
	grep -q "resuming 1 file" err && spool stat queue | grep -qx "undelivered 0"
'

check 'a run with no home finishes what dead runs left in every slot' '
	for slot in 0 2; do
		echo $((slot / 2)) | status_is 75 hdfsput-route --give-up 1ms \
			--state "$XDG_STATE_HOME/penstock/sink-$slot" /dev/null/out 2>err || exit
	done &&
	mkdir "$XDG_STATE_HOME/penstock/sink-1" && echo 2 | hdfsput-route --adopt out && tally 3 out
'

check 'a DEST that cannot be written is reported at once, and gets the records when it can' '
	touch out && feed "exec hdfsput-route out/logs 2>err" && seq 0 9 >&3 &&
	wait_until "grep -q \"Not a directory\" err" && kill -HUP $pid && rm out && end_feed &&
	tally 10 out
'

check 'one route in trouble does not hold up the others' '
	mkdir out && touch out/a && feed "exec hdfsput-route --roll-count 1 out/%{r} 2>err" &&
	printf "@@r=%s\t%s\n" a 0 a 1 b 2 b 3 >&3 && await_files 2 out/b && rm out/a && end_feed &&
	tally 4 out
'

check 'files staged for an earlier DEST are reported, and still go there' '
	touch old && seq 0 9 | spool put queue && status_is 75 resume --give-up 1ms old/x 2>err &&
	grep -q "10 records unpublished" err && seq 10 19 | spool put queue &&
	status_is 75 resume --give-up 2s new 2>err && grep -q -- --adopt err &&
	rm old && resume new && tally 10 old && tally --first 10 10 new
'

check '--adopt sends them to the corrected DEST, in order and in their routes' '
	typed 300 | spool put queue &&
	status_is 75 resume --give-up 1ms --roll-count 20 "webhdfs://127.0.0.1:$(free_port)/%{type}" &&
	typed --first 300 300 | spool put queue && resume --adopt "out/%{type}" &&
	tally --routed 600 out && no_staged_files queue
'

check 'records survive the removal of DEST under a running sink' '
	feed "exec hdfsput-route out" && echo 0 >&3 && wait_until "grep -qsx 0 out/.*.tmp" &&
	rm -r out && echo 1 >&3 && end_feed && tally 2 out
'

check 'files that are removed while not held open tear no record, and the loss is counted' '
	genlog --routes 40 60000 >plain && typed --routes 40 60000 >input &&
	feed "exec prlimit --nofile=40 hdfsput-route \"out/%{type}\" 2>err" &&
	head -n 30000 input >&3 && wait_until "test \$(ls out | wc -l) = 40" &&
	kill -STOP $pid && rm out/*/.*.tmp && kill -CONT $pid &&
	tail -n 30000 input >&3 && status_is 65 end_feed &&
	tally --allow lost --routed --expect plain 60000 out &&
	said "$((60000 - $(cat out/*/* | wc -l))) lost"
'

check 'a DEST that is not mounted is waited for, and one that is gone can be given up' '
	leave_open out && mv out away && status_is 75 resume out 2>err && grep -q -- --adopt err &&
	cp -a queue copy && mv away out && resume out && tally 10 out &&
	rm -r queue out && mv copy queue && status_is 65 resume --adopt out 2>err &&
	grep -q "10 records are lost" err && resume out
'

check 'a staged file that was cut gives its whole lines, and the loss is reported' '
	leave_open -z gzip out && truncate -s 11 $home/staged-* && status_is 65 resume out 2>err &&
	grep -q "only 10 of the 20 bytes" err && tally 5 out
'

check 'staged records are kept aside when the journal is lost' '
	leave_open -z gzip out && rm $home/journal* && resume out 2>err &&
	grep -q "pipe them in again" err && tally 10 $home/orphan-*
'

check 'a zeroed journal is made good from its copy' '
	leave_open out && size=$(stat -c %s $home/journal) && truncate -s 512 $home/journal &&
	truncate -s "$size" $home/journal && resume out 2>err && tally 10 out
'

check 'state that was stored by version 1 still opens, and a later version is left alone' '
	tar -xzf "$ROOT/t/fixtures/sink-1.tar.gz" && cp -a state later &&
	hdfsput-route --state state --adopt out </dev/null && tally --routed 30 out &&
	sed -i "1s/^penstock sink 1/penstock sink 9/" later/journal* && cp -a later before &&
	status_is 65 hdfsput-route --state later out </dev/null && diff -r before later
'

check 'a filter that dies leaves the sink to commit and exit 75' '
	seq 0 9 | spool put queue && spawn "spool get queue | rxhdr -n n . | hdfsput-route out" &&
	wait_until "grep -qsx 9 out/.*.tmp" && signal KILL $pid rxhdr && status_is 75 wait $pid &&
	resume out && tally 10 out
'

check 'a filter that dies during an outage costs nothing' '
	touch out && seq 0 9 | spool put queue &&
	spawn "spool get queue | rxhdr -n n . | hdfsput-route out/logs 2>err" &&
	wait_until "grep -qs \"Not a directory\" err" && signal KILL $pid rxhdr &&
	seq 10 19 | spool put queue && rm out && status_is 75 wait $pid && resume out/logs &&
	tally 20 out
'

check 'a batch that a filter makes huge is taken whole, past the cap and through a crash' '
	need via && rm -rf start && mkdir start && echo 0 | spool put start/queue &&
	genlog 30000 >plain && pipeline="spool get --once queue | via sh -c \"cat >/dev/null; cat ../plain\" |
		hdfsput-route -z zstd --max-staged 1M --roll-size 2M out" &&
	sweep_faults hdfsput-route crash 1 31 "$pipeline" "$pipeline && tally --expect ../plain 30000 out"
'

# on_small_disk SIZE SCRIPT: runs SCRIPT with a file system of its own in "disk".
on_small_disk() {
	mkdir disk || return
	unshare -rm mount -t tmpfs small disk 2>/dev/null ||
		CI='' skip_all 'this user cannot mount a file system'
	unshare -rm sh -ec "mount -t tmpfs -o size=$1 small disk; $2"
}

check 'a disk that is smaller than the input drains' '
	typed 60000 >input &&
	on_small_disk 4m "hdfsput-route --state disk/state -z zstd out/%{type} input" &&
	tally --routed 60000 out
'

check 'a disk that someone else fills drains' '
	typed 90000 >input && on_small_disk 48m "{
		head -n 9000 input
		until test -e disk/state/ballast; do sleep 0.05; done
		cat /dev/zero >disk/filler || :
		tail -n +9001 input
	} | hdfsput-route --state disk/state -z zstd out/%{type}" && tally --routed 90000 out
'

check 'a disk that the spool has filled drains' '
	typed 90000 >input && on_small_disk 12m "spool disk/queue input |
		hdfsput-route -z zstd out/%{type}" && tally --routed 90000 out
'

check 'a DEST that fills up in mid-file gets the file whole when it has room' '
	genlog 9000 >input && on_small_disk 4m "head -c 3000000 /dev/zero >disk/filler
		hdfsput-route disk/out input 2>err &
		until grep -qs \"No space left\" err; do sleep 0.05; done
		rm disk/filler && wait \$! && tally --expect input 9000 disk/out"
'

finish
