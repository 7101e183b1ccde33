#!/bin/sh
# Extreme input under a cap on memory. The receivers' own tests have their giant requests, deflate
# bombs and stalled senders, and those of the j-tools their deep nesting.
# FULL_SIZE=1 takes the giant line to 1 GiB, the routes to 100,000 and the backlog to 2 GiB.
. "$(dirname "$0")/lib.sh"
. "$ROOT/t/sink.sh"
. "$ROOT/t/recv.sh"

need taildir jcase jhdr recv-http zstd curl

giant=200 routes=10000 files=1000 backlog=32
[ -z "${FULL_SIZE-}" ] || giant=1024 routes=100000 files=20000 backlog=256

# capped MIB COMMAND...: a sanitizer's own memory would swamp the cap, so then there is none.
capped() {
	cap=$(($1 * 1048576))
	shift
	! grep -q fsanitize "$PENSTOCK_BUILD/flags" || cap=unlimited
	prlimit --data="$cap" --stack=1048576 --nofile=128 "$@"
}

# repeated COUNT BYTE
repeated() {
	head -c "$1" /dev/zero | tr '\0' "$2"
}

# rejected_whole FOLDER: the giant line is there, and is then removed to spare the disk.
rejected_whole() {
	size=$(cat "$1"/*.rejects | wc -c) && rm "$1"/*.rejects &&
		test "$size" -gt $((giant * 1048576)) && test "$size" -lt $((giant * 1048576 + 100))
}

{ echo before && repeated ${giant}M x && printf '\nafter\n'; } | zstd -q >"$SCRATCH/giant.zst"

check 'a giant line, packed as a bomb, costs a filter, a spool or a sink no more than the limit' '
	capped 160 jcase -f a -o camel "$SCRATCH/giant.zst" >actual && holds actual "before\nafter\n" &&
	rejected_whole "$XDG_STATE_HOME/penstock" &&
	zstd -dc "$SCRATCH/giant.zst" | capped 160 spool put queue &&
	spool cat queue >actual && holds actual "before\nafter\n" &&
	rejected_whole "$XDG_STATE_HOME/penstock" &&
	capped 160 hdfsput-route out "$SCRATCH/giant.zst" && cat out/* >actual &&
	holds actual "before\nafter\n" && rejected_whole "$XDG_STATE_HOME/penstock"
'

check 'nor taildir, which does not come back to it after a restart' '
	zstd -qd "$SCRATCH/giant.zst" -o log &&
	capped 200 taildir --once -p pos log | spool put queue && rejected_whole pos.d &&
	echo later >>log && capped 200 taildir --once -p pos log | spool put queue &&
	spool cat queue >actual && holds actual "before\nafter\nlater\n" && test ! -e pos.d/taildir.rejects
'

check 'headers on millions of empty lines do not pile up in memory' '
	{ repeated 5M x && repeated 3M "\n"; } >log &&
	capped 100 taildir --once -p pos -H "k=$(repeated 60 v)" log |
		capped 100 sethdr "j=$(repeated 60 v)" | wc -l >actual &&
	holds actual "3145728\n"
'

check 'nesting 100,000 deep is routed and stored like any other record' '
	{ printf "{\"x\":" && repeated 100000 [ && repeated 100000 ] && echo ",\"type\":\"a_b\"}"; } >deep &&
	{ repeated 100000 [ && echo; } >open &&
	cat deep open deep | capped 64 jcase -f type -o camel | capped 64 jhdr -n t .type |
		spool queue | hdfsput-route "out/%{t}" &&
	cat deep deep | sed s/a_b/aB/ | cmp - out/aB/* && cmp open out/unknown/*
'

check 'recv-http takes such a body or refuses it, and goes on' '
	{ repeated 100000 [ && repeated 100000 ]; } >deep && serve recv-http --format events &&
	{ printf "[{\"body\":\"first\",\"extra\":" && cat deep && echo "}]"; } >events &&
	curl -sSf --data-binary @events 127.0.0.1:$port &&
	status_is 22 curl -sf --data-binary @deep 127.0.0.1:$port &&
	curl -sSf -d "[{\"body\":\"last\"}]" 127.0.0.1:$port && stop && holds out "first\nlast\n"
'

check 'a record may have 100,000 headers' '
	{ printf @@ && seq -f "h%.0f=1" 100000 | tr "\n" " " && printf "t=last\tbody\n"; } |
		capped 64 sethdr --remove-matching "h.*[1-9]" >kept &&
	test "$(grep -o "h[0-9]*=" kept | wc -l)" = 10000 &&
	capped 100 hdfsput-route "out/%{t}" kept && holds out/last/* "body\n"
'

check "$routes routes each get their record, with few descriptors" '
	seq 0 $((routes - 1)) | sed "s/.*/@@t=&\t&/" | spool queue |
		capped $((64 + routes / 250)) hdfsput-route "out/%{t}" &&
	test "$(count out)" = $routes && tally $routes out && holds out/77/* "77\n"
'

check 'files that share their first line are told apart, however many' '
	mkdir logs && awk -v count=$files "BEGIN {
		for (i = 0; i < count; i++) {
			printf \"time,level,user,message\n%d\n\", i >(name = \"logs/\" i \".csv\")
			close(name)
		}
	}" &&
	capped $((64 + files / 250)) taildir --once -p pos "logs/*" >actual &&
	test "$(grep -c ^time actual)" = $files && grep -v ^time actual | tally --allow disordered $files
'

# read_so_far PID: in MiB.
read_so_far() {
	awk '$1 == "rchar:" { print int($2 / 1048576) }' "/proc/$1/io"
}

check 'after a crash, a spool reads only the end of its backlog, and holds little of it' '
	head -c 6M /dev/urandom | base64 -w 0 >event && echo >>event &&
	feed "exec spool put --max-size $((backlog * 16))M queue" &&
	for _ in $(seq $backlog); do cat event; done >&3 &&
	wait_until "spool stat queue | grep -qx \"undelivered $backlog\"" && crash $pid &&
	feed "capped 64 spool put queue" && echo last >&3 &&
	wait_until "spool stat queue | grep -qx \"undelivered $((backlog + 1))\"" &&
	test "$(read_so_far "$(pids_of $pid spool)")" -lt 100 && end_feed &&
	capped 64 spool get --once queue | wc -lc | xargs >actual &&
	holds actual "%d %d\n" $((backlog + 1)) $((backlog * 8388609 + 5))
'

check 'a writer that stalls in mid-line holds up neither the lines before it nor another writer' '
	feed "exec spool put queue" && printf "first\nstal" >&3 &&
	wait_until "spool cat queue | grep -qx first" && echo other | spool put queue &&
	echo led >&3 && end_feed && spool cat queue >actual && holds actual "first\nother\nstalled\n"
'

finish
