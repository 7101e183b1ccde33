#!/bin/sh
# Faults that users of other log shippers have reported, where they span several programs.
. "$(dirname "$0")/lib.sh"
. "$ROOT/t/sink.sh"
. "$ROOT/t/recv.sh"

need taildir jcase jhdr recv-http recv-avro avroput curl zstd gzip iconv

# deliver FILE: the main pipeline, into the folder "out".
deliver() {
	rm -rf out pos* queue && {
		taildir --once --idle 1ms -p pos "$1" | jcase -f type -o camel | jhdr -n t .type |
			spool queue | hdfsput-route 'out/%{t}'
	} 2>err
}

# routes: prints each route with a checksum, leaving out what saving a file may add.
routes() {
	for route in out/*; do
		echo "$route $(cat "$route"/* | sed 's/^\xef\xbb\xbf//' | tr -d ' \r\n' | cksum)"
	done
}

check 'a log saved with a BOM, CRLF, blank lines, spaces and no last newline is routed the same' '
	genlog --text ascii 30 >clean && deliver clean && routes >expect && test "$(count out)" = 3 &&
	{ printf "\357\273\277" && sed "s/\"type\":/ \"type\" : /; s/\$/\r\n\r/" clean | head -c -4; } >saved &&
	deliver saved && routes >actual && diff expect actual && ! grep -e UTF-16 -e "CR alone" err
'

# warns_once TEXT FILE: through each way in, and the bytes are still delivered.
warns_once() {
	deliver "$2" && test "$(grep -c "$1" err)" = 1 && grep -q "$2" err &&
		jcase -f type -o camel "$2" "$2" 2>err >actual && test "$(grep -c "$1" err)" = 1 &&
		tail "$2" | spool "q-$2" 2>err >actual && test "$(grep -c "$1" err)" = 1 &&
		cmp -n "$(wc -c <"$2")" "$2" actual
}

check 'UTF-16, and lines that end in CR alone, draw one warning and keep their bytes' '
	genlog 3 >log && iconv -f UTF-8 -t UTF-16 log >marked && iconv -f UTF-8 -t UTF-16BE log >unmarked &&
	tr "\n" "\r" <log >returns &&
	warns_once "like UTF-16" marked && warns_once "like UTF-16" unmarked && warns_once "CR alone" returns
'

check 'malformed records and hostile types end no stream, are counted, and stay under DEST' '
	printf "%s\n" "{\"type\":\"good\"}" "{\"type\":\"cu" "" "{}" "{\"type\":null}" "{\"type\":\"a/b\"}" \
		"{\"type\":\"..\"}" "{\"type\":\"a:b\"}" "{\"type\":\"../../x\"}" "{\"type\":\"good\"}" >log &&
	jhdr -n t .type log 2>err | spool queue | hdfsput-route "base/out/%{t}" 2>>err &&
	test "$(ls -A base)" = out && test "$(find base -type f | wc -l)" = 6 &&
	test "$(cat base/out/good/* | wc -l)" = 2 && test "$(grep -c . base/out/unknown/*)" = 3 &&
	grep . log | sort >expect && cat base/out/*/* | grep . | sort | diff expect - &&
	grep "1 not JSON" err && grep "without a header" err
'

check 'bytes in any encoding arrive, also a character that is split between two reads' '
	: >log && spawn "taildir -p pos log | jcase -f type -o camel | spool queue |
		hdfsput-route --roll-interval 100ms out" &&
	printf "\341\n\326\320\316\304\nnul\0\n\344\270" >>log &&
	wait_until "spool cat queue | grep -aq nul" && printf "\255\nlast\n" >>log &&
	wait_until "cat out/* | cmp -s log -"
'

# sync_fails RECEIVER SEND: fails each file operation of the spool in turn, up to the sync that
# follows the first write. The shell text SEND must not hear of success from either of those.
sync_fails() {
	written=false
	for at in $(seq 30); do
		rm -rf queue fault acknowledged && echo old | spool put queue && port=$(free_port) &&
			serve_into "| FAULT_PROGRAM=spool FAULT=EIO FAULT_AT=$at FAULT_LOG=fault \
				LD_PRELOAD=$PENSTOCK_BUILD/t/tools/file-faults.so spool put queue" "$1"
		pipeline=$pid
		spawn "$2 && : >acknowledged"
		wait_until "test -s fault || ! is_running $pid" || return
		if grep -qs write fault || { $written && grep -qs sync fault; }; then
			status_is 74 wait "$pipeline" || return
			[ ! -e acknowledged ] || fail "acknowledged in spite of $(cat fault)" || return
			! grep -q sync fault || return 0
			written=true
		fi
		crash "$pid" && crash "$pipeline" || return
	done
	fail "no sync followed a write"
}

check 'recv-http acknowledges nothing whose write or sync has failed' '
	sync_fails recv-http "curl -sf -d record 127.0.0.1:\$port"
'

check 'nor does recv-avro' '
	sync_fails recv-avro "echo record | avroput 127.0.0.1:\$port"
'

# post_batch: spawns a request with the next 1,000 records.
post_batch() {
	spawn "genlog --first $((batch * 1000)) 1000 | curl -sf --data-binary @- 127.0.0.1:$port" &&
		batch=$((batch + 1))
}

# The probe is malformed, so it is never stored.
is_backed_up() {
	grep -q "reached its --max-size" err && curl -s -d '[{' "127.0.0.1:$port" | grep -q "not keeping up"
}

check 'at a full spool a request waits or is refused whole, and each accepted one is delivered' '
	port=$(free_port) && serve_into "| spool put --max-size 1M queue 2>>err" recv-http && pipeline=$pid &&
	batch=0 && until is_backed_up; do
		post_batch && wait_until "! is_running $pid || is_backed_up" || exit
	done && waiting=$pid &&
	test "$(curl -s -o reply -w "%{http_code}" -d refused 127.0.0.1:$port)" = 503 &&
	spawn "spool get queue | hdfsput-route --roll-interval 100ms out" && wait $waiting &&
	wait_until "tally $((batch * 1000)) out >/dev/null" && stop $pipeline && grep "refused" err
'

check 'a restart finishes its own three files, and leaves those of another writer alone' '
	feed "exec hdfsput-route --state other -p other \"out/%{type}\"" && other=$pid &&
	typed --first 30 30 >&3 && wait_until "test \$(find out -name \".other*\" | wc -l) = 3" &&
	typed 30 | spool put queue && spawn "spool get queue | hdfsput-route \"out/%{type}\" 3>&-" &&
	wait_until "test \$(find out -name \".events*\" | wc -l) = 3" && crash $pid &&
	spool get --once queue | hdfsput-route "out/%{type}" &&
	test "$(find out -name ".*" | grep -c /.other)" = 3 && tally --allow hidden 30 out &&
	stop $other && tally --routed 60 out
'

check 'every file that a reader can see is complete, and never changes' '
	feed "exec hdfsput-route -z gzip --roll-count 500 out" && mkdir seen &&
	for round in $(seq 0 19); do
		genlog --routes 1 --first $((round * 1100)) 1100 >&3 &&
		for file in out/[!._]*; do
			[ ! -e "$file" ] || [ -e "seen/${file#out/}" ] || cp "$file" seen || exit
		done
		[ $round != 9 ] || wait_until "test \$(count out) -gt 0" || exit
	done && end_feed && tally 22000 out && gzip -t seen/* &&
	for file in seen/*; do cmp "$file" "out/${file#seen/}" || exit; done
'

for codec in gzip zstd; do
	check "$codec reads records of 1 byte to 50 MiB, through a crash in mid-file" '
		{ echo a && genlog --size 52428800 1; } >log && spool put queue log &&
		spawn "spool get queue | hdfsput-route -z $codec out" &&
		wait_until "find queue -name \"staged-*\" -size +1M | grep -q ." && crash $pid &&
		genlog 1000 | tee -a log | spool put queue &&
		spool get --once queue | hdfsput-route -z $codec out && $codec -dc out/* | cmp log -
	'
done

finish
