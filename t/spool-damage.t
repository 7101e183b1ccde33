#!/bin/sh
# A spool whose files have been cut, overwritten, deleted or restored.
. "$(dirname "$0")/lib.sh"

# three_batches: makes the spool q, and sets $segment, and $first and $second to where those end.
three_batches() {
	genlog 300 >log && sed -n 1,100p log | spool put q && segment=$(echo q/*.seg) &&
		first=$(wc -c <"$segment") && sed -n 101,200p log | spool put q &&
		second=$(wc -c <"$segment") && sed -n 201,300p log | spool put q
}

# overwrite FILE OFFSET COUNT BYTE
overwrite() {
	head -c "$3" /dev/zero | tr '\0' "$4" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

check 'damage to a header or a body costs that frame, which is reported and kept aside' '
	for place in 10 500; do
		rm -rf q && three_batches && overwrite $segment $((first + place)) 4 x &&
		status_is 65 spool verify q >report 2>err && grep "^200 records are whole" report &&
		spool get --once q >actual 2>err &&
		sed 101,200d log | cmp - actual && grep "100 records are lost" err &&
		grep -q xxxx q/damaged/* &&
		echo more | spool q >actual && test "$(cat actual)" = more || exit
	done
'

check 'damage to the last batch is not taken for an unfinished write' '
	three_batches && overwrite $segment $((second + 200)) 100 "\0" &&
	status_is 65 spool cat q >actual 2>err &&
	sed 201,300d log | cmp - actual && grep "100 records are lost" err
'

check 'a zeroed start of a segment costs only the frames in it' '
	three_batches && overwrite $segment 0 512 "\0" &&
	echo more | spool q >actual 2>err &&
	{ sed 1,100d log && echo more; } | cmp - actual && grep damaged err
'

check 'a write that was cut short anywhere is dropped without a word' '
	three_batches && cp $segment whole &&
	for size in $((second + 1)) $((second + 84)) $((second + 900)); do
		rm -rf q && mkdir q && head -c $size whole >$segment &&
		echo more | spool q >actual 2>err &&
		{ sed 201,300d log && echo more; } | cmp - actual && ! grep damaged err || exit
	done
'

check 'frames that a power cut left after a hole were never committed, and come again once' '
	seq 0 9 | spool put up && spool get --once up | spool put q && cp -R up/cursors saved &&
	segment=$(echo q/*.seg) && end=$(wc -c <$segment) &&
	seq 10 19 | spool put up && spool get --once up | spool put q &&
	truncate -s -84 $segment && overwrite $segment $end 20 "\0" &&
	rm -r up/cursors && mv saved up/cursors &&
	spool get --once up | spool put q && spool cat q | tally 20
'

check 'a segment of another version is refused untouched' '
	three_batches && overwrite $segment 15 1 9 && cp $segment before &&
	status_is 65 spool put q log 2>err && grep version err && cmp before $segment
'

check 'a missing segment is reported, and the rest is delivered' '
	genlog 10000 >log &&
	spool put --max-size 2M q log && set -- q/*.seg && rm $2 &&
	spool get --once q >actual 2>err && lost=$(sed -n "s/^spool: \([0-9]*\) records are lost.*/\1/p" err) &&
	test $(($(wc -l <actual) + lost)) = 10000
'

check 'a lost or ruined cursor repeats nothing to a reader that holds its token, or else repeats' '
	seq 0 4 | spool put q && spool get --once q | spool put r &&
	overwrite q/cursors/default 0 9000 x && seq 5 9 | spool put q &&
	spool get --once q 2>err | spool put r && spool cat r | tally 10 &&
	rm q/cursors/default q/cursors/default.copy &&
	spool get --once q | spool put r && spool cat r | tally --allow doubled --allow disordered 10
'

check 'a spool restored from a backup loses nothing that it takes afterwards' '
	seq 0 4 | spool put q && spool get --once q | spool put r && cp -R q backup &&
	seq 5 9 | spool put q && spool get --once q | spool put r &&
	rm -r q && mv backup q && seq 10 999 | spool put q &&
	spool get --once q 2>err | spool put r && grep "as after a restore" err &&
	spool cat r | tally 1000
'

check 'a cursor that outlives its segments starts at the new ones' '
	seq 0 4 | spool put q && spool get --once q | spool put r && rm q/*.seg &&
	seq 5 9 | spool put q && spool get --once q | spool put r && spool cat r | tally 10
'

check 'a cursor that is ahead of a shortened segment moves back' '
	three_batches && spool get --once q >/dev/null && truncate -s $second $segment &&
	genlog --first 300 400 >more && spool put q more &&
	spool get --once q >actual 2>err && grep "may come twice" err &&
	tail -n 400 actual | cmp more -
'

check 'a spool that is deleted while in use ends its writer, which acknowledges nothing more' '
	mkfifo in && spawn "exec spool put q <in 2>err" && exec 3>in &&
	echo 1 >&3 && wait_until "test -n \"\$(spool cat q)\"" && rm -r q && echo 2 >&3 &&
	status_is 75 wait $pid && grep "removed while in use" err
'

finish
