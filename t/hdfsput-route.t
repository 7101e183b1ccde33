#!/bin/sh
# hdfsput-route into a local directory: paths, names, rolling and signals.
. "$(dirname "$0")/lib.sh"
. "$ROOT/t/sink.sh"

check 'records are routed by header, and only their bodies are delivered' '
	typed 3000 >input && hdfsput-route "out/%{type}" <input 2>err && test ! -s err &&
	genlog 3000 >plain && tally --routed --expect plain 3000 out && test "$(count out)" = 3 &&
	ls out/user_info | grep -Eqx "events\.[0-9]{16}-[0-9a-f]{8}"
'

check 'a body keeps its bytes: NUL, bad UTF-8, CR, newlines and no last newline' '
	printf "a\0b\n\341\r\n\n@@.esc=1\tone\\\\ntwo\n@@\t@@x=1\tbody\nlast" >input &&
	printf "a\0b\n\341\r\n\none\ntwo\n@@x=1\tbody\nlast\n" >expect &&
	hdfsput-route out input && cmp expect out/*
'

check 'DEST may come from the environment, and no input makes no file' '
	echo one | HDFSPUT_DEST=out hdfsput-route && echo one | cmp - out/* &&
	hdfsput-route none </dev/null && test ! -e none
'

check 'a missing header goes to its default or to unknown; a blank line opens no route' '
	printf "@@a=1\tone\n@@b=2\ttwo\n\n \r\n" >input &&
	hdfsput-route "out/%{a}/%{b:-none}" input && echo one | cmp - out/1/none/* &&
	echo two | cmp - out/unknown/2/* && test "$(count out)" = 2 &&
	hdfsput-route "two/%{a}" input 2>err &&
	grep -q "4 in, 2 out, 2 dropped, 1 without a header" err
'

check 'a header value is one visible path component, and no two share one' '
	long=$(printf "%0300d" 0) &&
	for value in .. . a/b a%252Fb a:b _x .x x.y_z=1 %00 %E8%A7%86%E9%A2%91 e%CC%81 %C3%A9 \
		%C1%81 A "${long}1" "${long}2"; do
		printf "@@v=%s\tbody\n" "$value"
	done >input && hdfsput-route "top/out/%{v}" input && test "$(ls -A top)" = out &&
	ls top/out | sed "s/^0\{222\}~[0-9a-f]\{32\}$/long/" | sort >actual &&
	printf "%s\n" %2E. %2E a%2Fb a%252Fb a%3Ab %5Fx %2Ex x.y_z=1 %00 视频 e%CC%81 é %C1%81 A \
		long long | sort | diff - actual
'

check 'a prefix takes escapes, and can be neither hidden nor too long' '
	printf "@@v=.x\ta\n@@v=%0400d\tb\n@@w=1\tc\n" 0 >input &&
	hdfsput-route --prefix "%{v:-}" --suffix .log out input &&
	grep -qx a out/%2Ex.*.log && grep -qx b out/000*~*.log && grep -qx c out/[1-9]*.log
'

check 'a percent sign in the current directory is no escape' '
	mkdir 100%Y && cd 100%Y && echo one | hdfsput-route ./out// && echo one | cmp - out/*
'

check 'time escapes use the timestamp, in seconds or milliseconds, with --round and --tz' '
	printf "@@timestamp=1700006399\ta\n@@timestamp=1700006400000\tb\n" >input &&
	hdfsput-route --tz UTC --round 10m "utc/%Y%m%d/%H%M" input 2>err && test ! -s err &&
	grep -qx a utc/20231114/2350/* && grep -qx b utc/20231115/0000/* &&
	TZ=EAST-8 hdfsput-route "east/%Y%m%d%H" input && grep -qx b east/2023111508/*
'

check 'a finished input that is filed by the clock says so, unless a spool knew its arrival' '
	echo one | hdfsput-route "out/%Y" 2>err && grep -q "the clock chose" err &&
	echo one | spool | hdfsput-route "out/%Y" 2>err && test ! -s err
'

check 'records with the same headers go by their own arrival times' '
	echo 0 | spool put queue && sleep 0.01 && echo 1 | spool put queue &&
	spool get --once queue | hdfsput-route out/%t && test "$(ls out | wc -l)" = 2 && tally 2 out
'

check 'records of any length cross the blocks of a file whole' '
	for size in 100 4096 20000 70000; do
		genlog --routes 2 --size $size $((2000000 / size)) >log && rm -rf out &&
		rxhdr -n type "\"type\":\"(\w+)" log | hdfsput-route "out/%{type}" &&
		tally --routed --expect log $((2000000 / size)) out || exit
	done
'

check 'mistakes on the command line are named' '
	refuses HDFSPUT_DEST hdfsput-route &&
	refuses "%Q" hdfsput-route out/%Q &&
	refuses --prefix hdfsput-route --prefix "%{" out &&
	refuses webhdfs:// hdfsput-route hdfs://127.0.0.1:8020/x &&
	refuses --suffix hdfsput-route --suffix a/b out &&
	refuses "neither" hdfsput-route "webhdfs://127.0.0.1:1/%H:%M" &&
	refuses --compress hdfsput-route -z lzo out &&
	refuses --live hdfsput-route --live 1 -z zstd out &&
	refuses "time escape" hdfsput-route --marker out &&
	refuses --round hdfsput-route --round 1.5s out &&
	test ! -e out
'

check 'files roll by count and by size, and their names sort in order' '
	seq 0 999 | hdfsput-route --roll-count 100 a && tally 1000 a && test "$(count a)" = 10 &&
	genlog --size 1024 1000 | hdfsput-route --roll-size 64K b && tally 1000 b &&
	test "$(find b -type f -size 65536c | wc -l) $(count b)" = "15 16"
'

for codec in zstd:zst gzip:gz; do
	check "--compress ${codec%:*} gives whole files with the right suffix" '
		need "${codec%:*}" && { echo 0 && genlog --first 1 --size 3000000 2; } >input &&
		hdfsput-route -z "${codec%:*}" --roll-count 2 --suffix ".${codec#*:}" out input &&
		test "$(ls out | grep -Ecx "[^.]*\.[^.]*\.${codec#*:}")" = 2 &&
		"${codec%:*}" -dc out/* | cmp - input
	'
done

for timer in --roll-interval --idle; do
	check "$timer fires with no traffic" '
		feed "exec hdfsput-route $timer 100ms out" && echo 0 >&3 && await_files 1 out &&
		echo 1 >&3 && await_files 2 out && end_feed && tally 2 out
	'
done

check 'a growing file is hidden until SIGHUP rolls it, and SIGTERM publishes the rest' '
	feed "exec hdfsput-route out" && echo 0 >&3 && wait_until "grep -qsx 0 out/.*.tmp" &&
	test "$(count out)" = 0 && kill -HUP $pid && await_files 1 out &&
	echo 1 >&3 && kill -TERM $pid && wait $pid && tally 2 out
'

check 'the in-use name can be chosen' '
	feed "exec hdfsput-route --in-use-prefix= --in-use-suffix .open out" && echo 0 >&3 &&
	wait_until "grep -qsx 0 out/events.*.open" && end_feed && ! ls out | grep open && tally 1 out
'

check 'two runs share a DEST with no flags, but not a state folder' '
	feed "exec hdfsput-route out" && echo 0 >&3 && wait_until "grep -qsx 0 out/.*.tmp" &&
	echo 1 | hdfsput-route out && test "$(count out)" = 1 &&
	status_is 75 hdfsput-route --state "$XDG_STATE_HOME/penstock/sink-0" out </dev/null 2>err &&
	grep -q "in use" err && end_feed && tally 2 out
'

check 'thousands of routes need few descriptors, and leave no large journal' '
	typed --routes 2000 6000 >input && prlimit --nofile=64 hdfsput-route "out/%{type}" input &&
	tally --routed 6000 out && test "$(count out)" = "$(cut -f 1 input | sort -u | wc -l)" &&
	test -z "$(find "$XDG_STATE_HOME" -size +200k)" && echo 0 | hdfsput-route again 2>err &&
	test ! -s err && tally 1 again
'

check 'a full staging area rolls, and everything still arrives' '
	typed 20000 >input &&
	hdfsput-route --verbose -z zstd --max-staged 1M "out/%{type}" input 2>err &&
	tally --routed 20000 out && grep -q "rolled at the cap" err
'

check '--exec gets each published file as arguments, and is run until it succeeds' '
	printf "@@v=\$(id)\ta\n@@v=\$(id)\tb\n" >input &&
	hdfsput-route --exec "mkdir tried && exit 3; cat \"\$1\" - >seen; echo \"\$2 \$3\" >>seen" \
		"out/%{v}" input 2>err && grep -q "status 3" err &&
	printf "a\nb\n%s 2\n" "$(pwd -P)/out/%24%28id%29" | diff - seen
'

check 'a command that never succeeded is run by the next run, and the file is not sent again' '
	echo 0 | status_is 75 hdfsput-route -z gzip --exec false --give-up 100ms out 2>err &&
	hdfsput-route --exec "echo \$1 >>seen" out </dev/null && tally 1 out &&
	ls "$(pwd -P)"/out/* | diff - seen
'

mark() {
	hdfsput-route --tz UTC --grace 5m --state "state-$1" --marker="$1" --writers 2 "out/%H"
}

check 'a bucket is marked once event time has passed it by the grace period' '
	stamped 0 10 3599 3899 | mark a && test -z "$(markers out)" &&
	stamped 3900 | mark a && test "$(markers out)" = 00/_DONE.a.3 &&
	stamped 7500 | mark a && test "$(markers out)" = "00/_DONE.a.3 01/_DONE.a.2"
'

check 'late records raise the count, and _SUCCESS waits for every writer' '
	stamped 0 3900 | mark a && stamped 1 2 | mark a && test "$(markers out)" = 00/_DONE.a.3 &&
	stamped 5 3900 | mark b && test "$(markers out)" = "00/_DONE.a.3 00/_DONE.b.1 00/_SUCCESS"
'

check 'a timestamp from the future completes nothing' '
	stamped 0 90000007200 | mark a && test -z "$(markers out)"
'

check 'without timestamps, a bucket is rolled and marked though nothing more comes' '
	feed "exec hdfsput-route --marker=a --grace 0 out/%s" && echo 0 >&3 &&
	wait_until "test -e out/*/_DONE.a.1" && grep -qx 0 out/*/events.* && end_feed
'

finish
