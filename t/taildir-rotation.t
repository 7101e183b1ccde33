#!/bin/sh
# taildir: no rotation or rewrite loses or repeats a line, whether it is running or stopped.
. "$(dirname "$0")/lib.sh"
. "$ROOT/t/taildir.sh"
need logrotate zstd

# write COUNT [FILE]: appends the next numbered lines.
write() {
	seq -f "%g is a line of this log" "${n:-0}" $((${n:-0} + $1 - 1)) >>"${2:-app.log}"
	n=$((${n:-0} + $1))
}

# rotate DIRECTIVE...
rotate() {
	printf '%s\n' "$PWD/app.log {" "rotate 9" "$@" "}" >conf && logrotate -f -s state conf
}

run() {
	taildir -p pos --once "$@" >>out 2>>err
}

# generations GLOB ROTATION LINES: rotates three times, with lines unread, both stopped and running.
# The two go side by side, since either may have to wait for a file to stay quiet.
generations() {
	mkdir stopped running || return
	(
		cd stopped && write "$3" && run "$1" || exit
		for _ in 1 2 3; do
			write "$3" && eval "$2" && write 1 && run "$1" || exit
		done
		run "$1" && tally "$n" out
	) &
	stopped=$!
	cd running && write "$3" && follow "$1" && has_lines "$n" || return
	for _ in 1 2 3; do
		kill -s STOP "$pid" && write "$3" && eval "$2" && write 1 &&
			kill -s CONT "$pid" && has_lines "$n" || return
	done
	stop && run "$1" && tally "$n" out && wait "$stopped"
}

# every ROTATION: with a short and a long log, and with a glob that does not cover the old names.
every() {
	for variant in "app*:2" "app*:300" "app.log:300"; do
		(cd "$(mktemp -d -p .)" && generations "${variant%:*}" "$1" "${variant#*:}") &
		variants="${variants-} $!"
	done
	for variant in $variants; do
		wait "$variant" || return
	done
}

check 'renaming' 'every "rotate create"'
check 'renaming and compressing' 'every "rotate create compress"'
check 'renaming, and compressing later' 'every "rotate create compress delaycompress"'
check 'copying and truncating' 'every "rotate copytruncate"'
check 'copying, truncating and compressing' 'every "rotate copytruncate compress"'
check 'copying to a name with the same extension' 'every "rotate copytruncate \"extension .log\""'
check 'compressing with zstd to a dated name' '
	every "zstd -q --rm app.log -o app-\$((1000 + n)).log.zst"
'
check 'copying and leaving the log as it is' 'every "rotate copy compress delaycompress"'
check 'replacing by a longer version' 'every "cp app.log new && mv new app.log"'
check 'rewriting in place' 'every "cp app.log new && cat new >app.log"'

check 'a renamed file is followed while its writer has it, and then closed' '
	for glob in "app.*" app.log; do
		rm -f app.* pos out && n=0 && write 1000 && follow "$glob" && has_lines 1000 &&
		exec 3>>app.log && mv app.log app.log.1 && write 10 && has_lines 1010 &&
		printf "1010\n1011" >&3 && has_lines 1011 && exec 3>&- && has_lines 1012 &&
		wait_until "! ls -l /proc/$pid/fd | grep -q app.log.1" &&
		stop && tally 1012 out || exit
	done
'

check 'a deleted file is read to its end' '
	write 5 && follow app.log && has_lines 5 && exec 3>>app.log && rm app.log &&
	printf "5\n6" >&3 && exec 3>&- && has_lines 7 &&
	wait_until "! ls -l /proc/$pid/fd | grep -q app.log" && stop && tally 7 out
'

check 'an inode with other content is read from its start' '
	write 200 && run "app.*" && : >app.log && write 320 && mv app.log app.new &&
	run "app.*" && tally 520 out
'

check 'so is a file that keeps only its banner' '
	seq 5000 >banner && cat banner >app.log && echo old >>app.log && once app.log &&
	cat banner >app.log && printf "new\nlines\n" >>app.log && once app.log && cmp app.log out
'

check 'and one that is cut short and written on' '
	seq 5000 >app.log && once app.log && truncate -s 20000 app.log && echo new >>app.log &&
	once app.log && cmp app.log out
'

check 'a file of one short line is known again when it has grown' '
	echo 0 >app.log && n=1 && run "app*" && write 200 && rotate compress && run "app*" && tally 201 out
'

check 'the zeros of a writer that does not append are skipped' '
	exec 3>app.log && seq 0 4999 >&3 && run "app*" 3>&- &&
	seq 5000 5009 >&3 && rotate copytruncate compress && seq 5010 5019 >&3 && run "app*" 3>&- &&
	seq 5020 5029 >&3 && rotate copytruncate compress && seq 5030 5039 >&3 && run "app*" 3>&- &&
	seq 0 5039 | cmp - out
'

check 'a copy that lacks the last lines read is not repeated' '
	write 500 && cp app.log app.log.1 && write 5 && run "app*" &&
	: >app.log && write 5 && run "app*" &&
	gzip app.log.1 && mv app.log.1.gz app.log.2.gz && run "app*" && tally 510 out
'

check 'nor when the positions are behind the next stage' '
	to_queue() { taildir -p pos --once "app*" | spool put queue; } &&
	write 300 && to_queue && save_positions &&
	write 300 && cp app.log app.log.1 && write 5 && to_queue &&
	restore_positions && : >app.log && write 5 && to_queue && to_queue &&
	spool get --once queue | tally 610
'

check 'generations stay in order when the next stage is ahead in the old one' '
	to_queue() { taildir -p pos --once "app*" | spool put queue; } &&
	write 10 && to_queue && save_positions && write 10 && to_queue && restore_positions &&
	write 10 && rotate create && write 10 && to_queue && spool get --once queue | tally 40
'

check 'files that only look alike are all delivered' '
	mkdir a b && seq 1000 | tee a/x.log a/y.log >b/x.log &&
	printf "head\n1\n" >a/data.csv && once "?/*" && test "$(wc -l <out)" = 3002 &&
	rm a/data.csv && printf "head\n2\n" >a/data-2.csv && once "?/*" && gave head 2
'

check 'a file that starts like one that has gone is delivered whole' '
	mkdir 1 2 && echo starting >1/job.log && once "*/*.log" && rm -r 1 &&
	printf "starting\ndone\n" >2/job.log && once "*/*.log" && gave starting done &&
	seq 1000 >2/long.log && once "*/*.log" && rm 2/long.log && once "*/*.log" &&
	sleep 0.05 && seq 1001 >2/long.log && once "*/*.log" && cmp 2/long.log out
'

check 'a peek does not give up a file that has left the glob' '
	to_queue() { taildir -p pos --once app.log | spool put queue; } &&
	write 5 && to_queue && write 5 && touch -d yesterday app.log && rotate create &&
	once app.log && test -s out && to_queue && spool get --once queue | tally 10
'

check 'a file that was away for a run is not repeated' '
	mkdir away && write 5 && run "*.log" && mv app.log away && run "*.log" &&
	mv away/app.log . && write 5 && run "*.log" && tally 10 out
'

check 'a multi-line record ends with its file' '
	printf "E1\n a\n" >app.log && follow -m ^E --flush 50ms "app*" &&
	mv app.log app.log.1 && printf " b\n c\n" >app.log && has_lines 2 && stop &&
	printf "@@.esc=1\t%s\n" " b\\n c" "E1\\n a" >expect && sort out | cmp - expect
'

finish
