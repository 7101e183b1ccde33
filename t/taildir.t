#!/bin/sh
# taildir: globs, records, options and positions. t/taildir-rotation.t has the rotations.
. "$(dirname "$0")/lib.sh"
. "$ROOT/t/taildir.sh"

check 'each run gives what is new, and nothing else' '
	seq 1 3 >a.log && once a.log && gave 1 2 3 &&
	once a.log && gave &&
	seq 4 5 >>a.log && once a.log && gave 4 5 && test ! -s err &&
	rm pos && once a.log && gave 1 2 3 4 5
'

check 'lines keep their bytes, and cannot pose as having headers' '
	printf "\357\273\277a\r\n\n\341\0z\n@@ x\n" >a.log && once a.log && cmp a.log out &&
	printf "@@host=x\tbody\n" >>a.log && once a.log &&
	printf "@@\t@@host=x\tbody\n" | cmp - out
'

check 'nor can they anywhere in a long file' '
	for width in 2045 2046 2047 2048 5000; do
		{ printf "%${width}s\n@@\tx\n" "" && seq 2000; } >a.log && rm -f pos && once a.log &&
		sed "2s/^/@@\t/" a.log | cmp - out || exit
	done
'

check 'a large file comes out whole, through a pipe too' '
	genlog 20000 >a.log && genlog --first 20000 --size 700000 2 >>a.log &&
	taildir -p pos --once a.log | cat >out && cmp a.log out &&
	once a.log && gave
'

check 'an unfinished line is reported, and comes when it is ended or long idle' '
	printf "1\n2" >a.log && once a.log && gave 1 && grep -q "a.log. has no newline yet" err &&
	printf "2\n3" >>a.log && once a.log && gave 22 &&
	touch -d "10 minutes ago" a.log && once a.log && gave 3 && test ! -s err &&
	once a.log && gave &&
	printf only >b.log && once b.log && gave && grep -q "b.log. has no newline yet" err &&
	once --idle 0 b.log && gave only &&
	echo more >>b.log && once b.log && gave more
'

check 'so is a long one that keeps growing' '
	printf "%400000s" a >a.log && follow --poll 10ms a.log &&
	for _ in 1 2 3 4 5; do printf "%100000s" b >>a.log && sleep 0.03; done &&
	printf "\nnext\n" >>a.log && has_lines 2 && stop && cmp a.log out
'

check 'a multi-line record is split between lines at 16 MiB' '
	{ echo E1 && yes " $(printf %01000d 0)" | head -n 20000 && echo E2; } >a.log &&
	once -m ^E --flush 0 a.log && test "$(wc -l <out)" = 3 &&
	sed "s/^@@[^\t]*\t//; s/\\\\n/\n/g" out | cmp - a.log
'

check 'a line stays unfinished while its writer has the file open' '
	exec 3>a.log && printf "1\n2" >&3 && touch -d "10 minutes ago" a.log &&
	once a.log 3>&- && gave 1
'

check 'globs, folders, ** and exclusions select files, oldest first' '
	mkdir -p logs/a/b logs/.git "o[d]d" &&
	put logs/a/b/deep.log 9 && put logs/top.log 8 && put logs/a/skip.log 7 &&
	put logs/a/x.txt 6 && put logs/.hidden.log 5 && put logs/.git/y.log 4 && put "o[d]d/z" 3 &&
	ln -s .. logs/a/loop && mkfifo logs/fifo.log &&
	once -x "skip*" "logs/**/*.log" "logs/top.*" && gave deep.log top.log && rm pos &&
	once -x "logs/**/b/*" "logs/**" && gave top.log skip.log x.txt && rm pos &&
	once logs && gave top.log && rm pos &&
	once "o[d]d/z" && gave z &&
	cd "o[d]d" && once "z*" && gave z
'

check 'a regex must match the whole name' '
	put app.log 4 && put app.1 3 && put myapp.log 2 && put app.tmp 1 &&
	once -E -x ".*\.tmp" "$PWD/app\..+" && gave app.log app.1
'

check 'it follows neither its own files nor its output' '
	echo 1 >a.log && once "**" && gave 1 && echo x >pos.d/x && once "**" && gave
'

check 'headers give the group, the file and the offset' '
	printf "one\ntwo\n" >"a b.log" && touch -d yesterday "a b.log" && echo three >c.txt &&
	once -H k=v "*.log" -H "n=x y" "*.log" --basename-header --offset-header=at "*.txt" &&
	printf "@@%s\t%s\n" "k=v n=x%20y basename=a%20b.log at=0" one \
		"k=v n=x%20y basename=a%20b.log at=4" two "basename=c.txt at=0" three | cmp - out &&
	echo four >>c.txt && once --file-header c.txt &&
	printf "@@file=%s/c.txt\tfour\n" "$(pwd -P)" | cmp - out
'

check 'multi-line records are joined, across batches too' '
	awk "BEGIN { for (i = 0; i < 30000; i++) printf \"E%d\r\n at a\r\n at b\r\n\", i }" >a.log &&
	touch -d yesterday a.log && once -m "^E\d+$" a.log &&
	test "$(grep -c "E.*at a.*at b" out) $(wc -l <out)" = "30000 30000" &&
	taildir -p pos2 --once -m "^E" a.log | hdfsput-route "$PWD/dest" && cat dest/* | cmp - a.log
'

check 'a multi-line record waits for the next, or for silence' '
	printf "E1\n a\nE2\n b\n" >a.log && follow -m ^E --flush 1h a.log && has_lines 1 &&
	printf " c\nE3\n d\n" >>a.log && has_lines 2 && stop &&
	follow -m ^E --flush 50ms a.log && has_lines 3 && stop &&
	printf "@@.esc=1\t%s\n" "E1\\n a" "E2\\n b\\n c" "E3\\n d" | cmp - out
'

check 'a line of over 64 MiB goes to rejects, and the rest flows' '
	{ echo 1 && head -c 67108900 /dev/zero | tr "\0" x && printf "\n2\n"; } >a.log &&
	once a.log && gave 1 2 &&
	test "$(cut -f 2 pos.d/taildir.rejects | wc -c)" = 67108901 &&
	echo 3 >>a.log && once a.log && gave 3
'

check 'files and folders that appear later are found, by inotify or by polling' '
	for how in --verbose --poll=20ms; do
		rm -rf pos out logs && echo 0 >a.log &&
		follow $how a.log "logs/**/*.log" && has_lines 1 &&
		mkdir -p logs/x/y && echo 1 >logs/x/y/b.log && has_lines 2 &&
		printf 2 >>logs/x/y/b.log && echo 2 >>logs/x/y/b.log && has_lines 3 &&
		mv logs logs$how && mkdir logs && echo 3 >logs/c.log && has_lines 4 &&
		stop && gave 0 1 22 3 || exit
	done
'

check 'a link is followed to wherever it points' '
	mkdir links real && echo 1 >real/a && ln -s ../real/a links/now &&
	follow links && has_lines 1 && echo 2 >>real/a && has_lines 2 &&
	echo 3 >real/b && ln -sfn ../real/b links/now && has_lines 3 &&
	echo 4 >>real/b && has_lines 4 && stop && gave 1 2 3 4
'

check '--from-end skips only what the first run finds' '
	printf "1\n2" >a.log && seq 9 | gzip >old.log.gz && once --from-end "*.log*" && gave &&
	echo 2 >>a.log && touch -d yesterday a.log && echo 3 >b.log &&
	once --from-end "*.log*" && gave 22 3
'

check 'the positions of Flume are imported once, where they fit' '
	seq 1 4 >a.log && seq 11 12 >b.log && touch -d yesterday a.log &&
	printf "[{\"inode\":%s,\"pos\":4,\"file\":\"/x/\\\\u0061.log\"},
		{\"inode\":%s,\"pos\":1,\"file\":\"/x/b.log\"}]" $(stat -c %i a.log b.log) >flume &&
	once --import flume "*.log" && gave 3 4 11 12 && grep -q "/x/b.log. fits no" err &&
	rm flume && once --import flume "*.log" && gave && rm pos &&
	echo "[{\"inode\":1}]" >flume && status_is 65 once --import flume a.log && grep -q "entry 1" err &&
	echo "[{" >flume && status_is 65 once --import flume a.log &&
	: >flume && once --import flume a.log && gave 1 2 3 4
'

check 'archives are unpacked, once' '
	genlog 5000 >expect && head -n 1000 expect | gzip >a.gz && sed -n 1001,3000p expect | gzip >>a.gz &&
	tail -n 2000 expect | head -c -1 | zstd -q >b.zst && touch -d yesterday a.gz && : >c.gz &&
	once "?.*" && cmp expect out && once "?.*" && gave
'

check 'a cut archive is reported, and goes on when it is whole' '
	genlog 5000 >expect &&
	for packer in gzip:gz zstd:zst; do
		file=a.${packer#*:} && rm -f pos && ${packer%:*} <expect >whole &&
		head -c 90000 whole >$file && status_is 65 once $file && mv out first && test -s first &&
		grep -q "$file.: it ends in the middle" err &&
		cp whole new && mv new $file && once $file && cat first out | cmp - expect &&
		echo junk >junk$file && status_is 65 once junk$file && gave || exit
	done
'

check '--delete and --rename act once the lines are durable' '
	mkdir in && put in/a 9 && printf b >in/b && touch -d yesterday in/b in/empty &&
	taildir -p pos --once --delete in | spool put queue && test -z "$(ls in)" &&
	put in/a 9 && echo earlier >in/a.done &&
	taildir -p pos --once --rename .done in | spool put queue &&
	test "$(cat in/a.done in/a.1.done)" = "$(printf "earlier\na")" && test ! -e in/a &&
	spool get --once queue >out && gave b a a
'

check '--delete spares a file that is open for writing, or was only read from a pipe' '
	mkdir in && put in/a 9 &&
	taildir -p pos --once --delete in 2>err | cat >out && gave a && test -e in/a &&
	grep -q "no receipt has come" err &&
	exec 3>in/b && echo b >&3 && follow --delete in 3>&- && has_lines 2 &&
	wait_until "test ! -e in/a" && echo c >&3 && exec 3>&- &&
	wait_until "test ! -e in/b" && stop && gave a b c
'

check 'a foreign reader only peeks at receipted positions, unless --consume' '
	echo 1 >a.log && taildir -p pos --once a.log | spool put queue && echo 2 >>a.log &&
	once a.log && gave 2 && grep -q consume err &&
	once --consume a.log && gave 2 && once --consume a.log && gave
'

check 'positions that are behind the next stage catch up with it' '
	genlog 10 >a.log && taildir -p pos --once a.log | spool put queue && save_positions &&
	genlog --first 10 3000 >>a.log && taildir -p pos --once a.log | spool put queue &&
	restore_positions && genlog --first 3010 10 >>a.log &&
	taildir -p pos --once a.log | spool put queue && spool get --once queue | cmp - a.log
'

check 'a token that is not true of the file is not trusted' '
	seq 1 3 >a.log && taildir -p pos --once a.log | spool put queue && save_positions &&
	seq 4 5 >>a.log && taildir -p pos --once a.log | spool put queue &&
	restore_positions && printf "%s\n" 1 2 3 4 6 7 >a.log &&
	taildir -p pos --once a.log 2>err | spool put queue && grep -q "is not what the next" err &&
	spool get --once queue >out && gave 1 2 3 4 5 4 6 7
'

check 'a damaged position file means a warning and never a jump' '
	seq 1 2 >a.log && once a.log && : >pos && echo 3 >>a.log &&
	once a.log && gave 3 && grep -q "is damaged; its spare" err &&
	truncate -s 600 pos pos.copy && once --from-end a.log && gave 1 2 3 && grep -q "is damaged" err
'

check 'a file that is no position file is left alone' '
	echo precious >pos && echo 1 >a.log && status_is 65 once a.log &&
	grep -q "not a Penstock positions file" err && test "$(cat pos)" = precious
'

check 'stored positions of version 1 are understood' '
	gzip -dc "$ROOT/t/fixtures/positions-1.gz" >pos && seq 2002 >a.log &&
	once a.log && gave 2001 2002
'

check 'a file, and the id of its stream, are synced before its lines go out' '
	need strace && echo 1 >a.log &&
	ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 strace -o trace -y taildir -p pos --once a.log >out &&
	sed "/^write(1</q" trace >before && gave 1 && grep -q "^fdatasync(.*/a.log>" before &&
	sed -n "/^pread64(.*a.log>/,\$p" before | grep -q "^fdatasync(.*/pos>"
'

check 'a file that cannot be read is reported, and read once it can be' '
	[ "$(id -u)" != 0 ] || as="setpriv --bounding-set=-dac_override,-dac_read_search"
	put a.log 2 && put b.log 1 && chmod 0 a.log &&
	status_is 66 $as taildir -p pos --once "*.log" >out 2>err && gave b.log &&
	grep -q "a.log.: Permission denied" err &&
	spawn "exec $as taildir -p pos \"*.log\" >>out 2>err2" && wait_until "grep -qs retrying err2" &&
	chmod 600 a.log && has_lines 2 && stop && gave b.log a.log
'

check 'a second run with the same positions exits 75' '
	echo 1 >a.log && follow a.log && has_lines 1 &&
	status_is 75 taildir -p pos --once a.log 2>err2 && grep -q "in use" err2 && stop
'

check 'mistakes are named' '
	status_is 64 taildir a.log 2>err && grep -q "with -p" err &&
	status_is 64 once && status_is 64 once -H novalue a && status_is 64 once -m "(" a &&
	status_is 64 once --delete --rename .x a && status_is 64 once --delete --from-end a &&
	once "*.log" && grep -q "no file matches" err &&
	echo 1 >a.log && status_is 66 once "absent/*" a.log && gave 1 && grep -q absent err
'

check 'many files take few descriptors, and no work when idle' '
	mkdir logs && awk -v n="${FILES:-500}" "BEGIN {
		for (i = 0; i < n; i++) { f = \"logs/f\" i; print i >f; close(f) } }" &&
	ulimit -n 64 && follow logs && has_lines "${FILES:-500}" &&
	wakes() { grep ^voluntary "/proc/$pid/status"; } &&
	wait_until "before=\$(wakes) && sleep 0.5 && test \"\$before\" = \"\$(wakes)\"" &&
	echo "${FILES:-500}" >>logs/f0 && has_lines $((${FILES:-500} + 1)) && stop &&
	tally $((${FILES:-500} + 1)) --allow disordered out
'

check 'a busy file starves no other' '
	genlog 20000 >big.log && touch -d yesterday big.log && echo small >small.log &&
	follow "*.log" && has_lines 20001 && stop && head -n 3000 out | grep -qx small
'

finish
