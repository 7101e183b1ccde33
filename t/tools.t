#!/bin/sh
# The generator, the tally and the fault proxy, on which the tests of the promises rest.
. "$(dirname "$0")/lib.sh"

check 'genlog repeats itself for a seed, and only for that seed' '
	genlog 100 >a && genlog 100 >b && genlog --seed 2 100 >c &&
	cmp a b && ! cmp -s a c
'

check 'every shape is valid JSON of the size asked for' '
	need jq &&
	for options in "--type first" "--type absent" "--text escaped" "--text unicode --routes 9999"; do
		for size in 100 101 300 4096; do
			genlog $options --size $size 50 >log &&
			test "$(awk "{ print length + 1 }" log | sort -u)" = $size &&
			test "$(jq -s "map(.seq) == [range(50)]" log)" = true || exit
		done
	done
'

check '--camel changes the type and nothing else' '
	genlog --routes 9 --size 200 200 | sed -E "s/(video|user|gift)_(info|record)/\1\u\2/; s/_v([12]\")/V\1/" >expect &&
	genlog --routes 9 --size 200 --camel 200 | cmp expect -
'

check 'tally passes whole logs' '
	genlog 100 | tally 100 &&
	genlog --plain --size 150 --first 7 100 | tally --first 7 100 &&
	seq 0 99 | sed "s/^/@@a=b\t/" | tally 100
'

check 'tally counts each fault in a stream' '
	genlog --routes 1 10 >log &&
	{ sed -n 1p log && sed -n 3p log && sed -n 2,4p log && sed -n 5p log | head -c 40 && sed -n 6,9p log; } >bad &&
	status_is 1 tally 10 bad >actual &&
	echo "records=9 lost=3 doubled=1 torn=1 disordered=1 misrouted=0 hidden=0 empty=0" | diff - actual &&
	sed "3s/lat/LAT/" log >changed && tally 10 changed &&
	status_is 1 tally --expect log 10 changed &&
	cat log log | tally --allow doubled 10
'

check 'tally counts each fault under a folder' '
	genlog --routes 1 10 >log &&
	mkdir -p out/video_info out/other &&
	sed -n 1,4p log | gzip >out/video_info/b.gz && sed -n 5,9p log >out/video_info/a &&
	sed -n 10p log >out/other/a && cp log out/other/.a.tmp && : >out/other/b &&
	status_is 1 tally --routed 10 out >actual &&
	echo "records=10 lost=0 doubled=0 torn=0 disordered=4 misrouted=1 hidden=1 empty=1" | diff - actual
'

need python3
need_hadoop

# start_proxy OPTION...: sets $url to a new folder, as seen through the proxy.
start_proxy() {
	port=$(free_port) &&
		url=http://127.0.0.1:$port/webhdfs/v1/$(unique_name) &&
		spawn "exec webhdfs-proxy $* $port $WEBHDFS_PORT" &&
		wait_until "is_listening $port"
}

# ask METHOD PATH-AND-QUERY [CURL-OPTION]...
ask() {
	method=$1 target=$2
	shift 2
	curl -fsSL -X "$method" "$@" "$url/$target&user.name=$(id -un)"
}

check 'the proxy drops a RENAME reply after the rename has happened' '
	start_proxy --drop-rename-reply 1 --busy 1 --limit 1 &&
	genlog 1000 >log &&
	status_is 22 ask PUT "a?op=CREATE" -T log &&
	ask PUT "a?op=CREATE" -T log &&
	! ask PUT "a?op=RENAME&destination=/${url##*/}/b" &&
	ask GET "b?op=OPEN" | cmp log - &&
	curl -fsS "http://127.0.0.1:$port/counts" >counts &&
	grep -x drop-rename-reply=1 counts && grep -x upload=1 counts
'

check 'the proxy leaves a part of a cut upload on the server' '
	start_proxy --cut-upload 1 &&
	genlog 10000 >log &&
	! ask PUT "a?op=CREATE" -T log &&
	wait_until "ask GET a?op=OPEN >part && test -s part" &&
	cmp -n "$(wc -c <part)" log part && ! cmp -s log part
'

finish
