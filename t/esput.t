#!/bin/sh
. "$(dirname "$0")/lib.sh"

need esput curl jq python3
# shellcheck disable=SC2119 # It takes settings, and needs none.
private_opensearch
U=$OPENSEARCH_URL

# es METHOD PATH [JSON]
es() {
	curl -fsS -X "$1" -H 'Content-Type: application/json' ${3:+-d "$3"} "$U/$2"
}

count() {
	es POST "$1/_refresh" >/dev/null 2>&1 && es GET "$1/_count" | jq .count
}

count_is() {
	[ "$(count "$1")" = "$2" ] || fail "$1 holds $(count "$1") documents, not $2"
}

# hits INDEX FILTER: prints what the jq filter makes of each hit, sorted.
hits() {
	es POST "$1/_refresh" >/dev/null && es GET "$1/_search?size=1000" | jq -rc ".hits.hits[] | $2" | sort
}

# proxy [ARGUMENT]...: sets $P to the URL of a bulk-proxy, which logs to "requests".
proxy() {
	port=$(free_port)
	P=http://127.0.0.1:$port
	bulk-proxy "$port" "$U" "$@" >requests &
	wait_until "is_listening $port"
}

check 'a JSON object is the document, digit for digit, and anything else is wrapped' '
	cat >input <<-"END" &&
		{"id":"a","big":14943445328940974601,"p":1.10}
		@@timestamp=1494344570 host=web%201 host=second	say "hi" \ there
		@@timestamp=1494344570123	[1]
		@@timestamp=0	{"cut":
	END
	es PUT shapes "{\"mappings\":{\"dynamic\":false}}" &&
	esput "$U/shapes" input &&
	count_is shapes 4 &&
	es GET shapes/_search | grep -F "$(head -n 1 input)" &&
	cat >expect <<-"END" &&
		["1970-01-01T00:00:00.000Z",null,"{\"cut\":"]
		["2017-05-09T15:42:50.000Z","web 1","say \"hi\" \\ there"]
		["2017-05-09T15:42:50.123Z",null,"[1]"]
	END
	hits shapes "._source | select(.message) | [.[\"@timestamp\"], .headers.host, .message]" >actual &&
	diff expect actual
'

check 'a file saved on Windows gives the same documents' '
	printf "\357\273\277{ \"n\" : 1 }\r\n\r\nplain\r\n  \r\n{\"n\":2}" >input &&
	esput "$U/windows" input &&
	printf "%s\n" 1 2 plain >expect &&
	hits windows "._source | .n // .message" | diff expect -
'

check 'bytes that are not UTF-8 are replaced and counted, or rejected whole' '
	printf "a\341b\nnul\000here\n\326\320\316\304\n{\"k\":\"\341\"}\n中\n" >input &&
	esput "$U/bytes" input 2>err &&
	grep "2 with bytes that are not UTF-8 replaced" err &&
	hits bytes "._source.message | @json" >actual &&
	grep -Fx "\"a�b\"" actual && grep -Fx "\"中\"" actual && grep -F "nul\\u0000here" actual &&
	count_is bytes 4 &&
	sed -n 4p input >expect && rejects_of esput | cut -f 2 | cmp expect -
'

check 'headers and event time name the index, and cannot name a hidden or a second one' '
	cat >input <<-"END" &&
		@@t=giftRecord timestamp=1494374399	1
		@@t=a/b,"c*%0A timestamp=1494374400000	2
		@@t=.kibana timestamp=0	3
	END
	esput -i "%{t}-named-%Y.%m.%d" --tz UTC "$U" input &&
	printf "%s\n" a_b__c__-named-2017.05.10 giftrecord-named-2017.05.09 >expect &&
	hits "*-named-*" ._index | diff expect - &&
	rejects_of esput | grep "hidden.*	3$"
'

check '--annotate fills a data stream, through a pipeline; --id replaces' '
	es PUT _index_template/s "{\"index_patterns\":[\"stream\"],\"data_stream\":{}}" &&
	es PUT _ingest/pipeline/p "{\"processors\":[]}" &&
	printf "@@timestamp=1\t{ }\n@@timestamp=1\t{\"@timestamp\":\"2020\"}\n" >input &&
	esput --annotate --pipeline p "$U/stream" input &&
	printf "%s\n" "1970-01-01T00:00:01.000Z 1" "2020 1" >expect &&
	hits stream "._source | .[\"@timestamp\"] + \" \" + .headers.timestamp" | diff expect - &&
	printf "@@k=x\t{\"n\":1}\n@@k=x\t{\"n\":2}\n" | esput --id k "$U/ids" &&
	[ "$(hits ids "[._id, ._source.n]")" = "[\"x\",2]" ]
'

check 'of one request, only the 429 is sent again, and the 400 is kept with its reason' '
	proxy 429 &&
	printf "{\"n\":%s}\n" 1 2 \"three\" 4 >input &&
	esput "$P/partial" input 2>err &&
	[ "$(xargs <requests)" = "4 1" ] &&
	[ "$(hits partial ._source.n | xargs)" = "1 2 4" ] &&
	rejects_of esput >kept && grep "mapper_parsing_exception.*	{\"n\":\"three\"}$" kept &&
	esput "$U/mended" kept && [ "$(hits mended ._source.n)" = three ]
'

check 'a document that an ingest processor fails on is rejected, whatever the status' '
	es PUT _ingest/pipeline/cut "{\"processors\":[{\"dissect\":{\"field\":\"message\",\"pattern\":\"%{a}=%{b}\"}}]}" &&
	printf "%s\n" k=1 odd k=2 | esput --give-up 20s --pipeline cut "$U/cut" &&
	[ "$(hits cut ._source.b | xargs)" = "1 2" ] && rejects_of esput | grep "status%20500.*	odd$"
'

# outlasts REASON CURE ARGUMENT...: esput meets REASON, and waits for the shell text CURE.
outlasts() {
	reason=$1 cure=$2
	shift 2
	: >err
	spawn "echo 1 | esput $* 2>>err" && wait_until "grep \"$reason\" err" && eval "$cure" &&
		wait "$pid" && ! rejects_of esput
}

shard_limit() {
	es PUT _cluster/settings "{\"transient\":{\"cluster.max_shards_per_node\":$1}}"
}

check 'trouble that any record would meet is waited out; an index that one chose costs only it' '
	es PUT shut && es POST shut/_close &&
	outlasts closed "es POST shut/_open" "$U/shut" &&
	es PUT shut/_settings "{\"blocks.write\":true}" &&
	outlasts FORBIDDEN "es PUT shut/_settings {\\\"blocks.write\\\":false}" "$U/shut" &&
	outlasts "pipeline with id" "es PUT _ingest/pipeline/late {\\\"processors\\\":[]}" --pipeline late "$U/shut" &&
	count_is shut 3 &&
	shard_limit 1 && outlasts "shards open" "shard_limit null" "$U/crowded" &&
	es PUT shut1970 && es POST shut1970/_close &&
	printf "@@timestamp=0\tlate\n" | esput --tz UTC -i "shut%Y" "$U" &&
	printf "@@y=1970\tchosen\n" | esput -i "shut%{y}" "$U" &&
	[ "$(rejects_of esput | grep closed | cut -f 2 | xargs)" = "late chosen" ]
'

check 'a silent server is reported, and the first batch of a new spool is not doubled' '
	proxy hang && mkfifo feed && exec 3<>feed &&
	spawn "spool queue <feed | esput $P/first 2>err" &&
	wait_until "[ -e queue/cursors/default ]" && seq 5 >&3 &&
	wait_until "[ \"\$(count first)\" -gt 0 ]" && wait_until "grep \"confirmed nothing\" err" &&
	crash $pid &&
	spool get --once queue | esput "$U/first" && count_is first 5
'

check 'lost, false and failed answers cost nothing and double nothing' '
	proxy drop html short 503 full &&
	yes same | head -n 10 >input &&
	esput "$P/faults" input 2>err &&
	count_is faults 10 &&
	[ "$(xargs <requests)" = "10 10 10 10 10 1" ] &&
	! rejects_of esput
'

check 'a request that is too large is halved, and only a record too large alone is rejected' '
	proxy --limit 20000 &&
	{ genlog 200 && genlog --first 200 --size 30000 1 && genlog --first 201 200; } >input &&
	esput "$P/halved" input 2>err &&
	hits halved ._source | tally --allow lost --allow disordered 401 && count_is halved 400 &&
	sed -n 201p input >expect && rejects_of esput | grep 413 | cut -f 2 | cmp expect -
'

check 'a server that demands a type gets one, and a node that is down is passed over' '
	proxy --typed &&
	seq 5 | esput -i typed --connections 1 "http://127.0.0.1:$(free_port),$P/" 2>err &&
	count_is typed 5
'

check 'secrets come from files, are read again when refused, and are never shown' '
	proxy --auth demanded &&
	echo "Basic $(printf "me:new secret" | base64)" >demanded &&
	echo "old secret" >password &&
	spawn "echo 1 | esput -u me --password-file password $P/auth 2>err" &&
	wait_until "grep -s 401 err" &&
	printf "new secret\r\n" >password &&
	wait $pid &&
	echo "ApiKey c2VjcmV0" >demanded && echo c2VjcmV0 >key &&
	echo 2 | esput --api-key-file key "$P/auth" 2>>err &&
	count_is auth 2 &&
	status_is 64 esput "http://me:secret@127.0.0.1:$port" 2>>err &&
	status_is 64 esput -u me:secret --password-file password "$P" 2>>err &&
	! grep secret err
'

check 'HTTPS needs a trusted certificate' '
	need openssl &&
	certify ca && certify server ca &&
	proxy --tls "$SCRATCH/server.pem" &&
	spawn "echo 1 | esput https://127.0.0.1:$port/tls 2>err" &&
	wait_until "grep -si certificate err" && crash $pid &&
	echo 2 | esput --tls-ca "$SCRATCH/ca.crt" "https://127.0.0.1:$port/tls" &&
	[ "$(hits tls ._source.message)" = 2 ]
'

check 'on giving up, records from a foreign writer are kept, and a spool keeps its own' '
	down=http://127.0.0.1:$(free_port) &&
	seq 1000 >input &&
	status_is 75 esput --give-up 200ms "$down" <input 2>err &&
	grep "cannot send to $down" err &&
	rejects_of esput | cut -f 2 | cmp input - &&
	spool put queue <input &&
	{ spool get --once queue | status_is 75 esput --give-up 200ms "$down"; } &&
	[ -z "$(find queue -name esput.rejects)" ] &&
	spool get --once queue | esput "$U/later" &&
	count_is later 1000
'

check 'behind a spool, what was indexed and never acknowledged is not doubled' '
	proxy hang &&
	yes same | head -n 500 | spool put queue &&
	spawn "spool get queue | esput $P/stable" &&
	wait_until "[ \"\$(count stable)\" = 500 ]" && crash $pid &&
	spool get --once queue | esput --verbose "$U/stable" 2>err &&
	grep "500 already there" err && count_is stable 500
'

check 'a record is not taken for another that stood in its place before a filter was changed' '
	proxy hang &&
	printf "a\nb\n" | spool put queue &&
	spawn "spool get queue | rxkeep b | esput $P/changed" &&
	wait_until "[ \"\$(count changed)\" = 1 ]" && crash $pid &&
	spool get --once queue | rxkeep a | esput "$U/changed" &&
	[ "$(hits changed ._source.message | xargs)" = "a b" ]
'

check 'bad options are named' '
	status_is 64 esput localhost:9200 2>err && grep http:// err &&
	status_is 64 esput -i "a*" "$U" 2>err && grep "bad index" err &&
	status_is 64 esput --connections 0 "$U" &&
	status_is 66 esput --api-key-file absent "$U" 2>err && grep absent err
'

check 'the count is exact through a crash of esput and one of the server' '
	run="spool get queue | esput --batch-size 64K $U/exact 2>>err" &&
	genlog 10000 | spool put queue &&
	spawn "$run" &&
	wait_until "[ \"\$(count exact)\" -gt 0 ]" && crash $pid &&
	spawn "$run" &&
	genlog --first 10000 5000 | spool put queue &&
	opensearch kill &&
	genlog --first 15000 5000 | spool put queue &&
	wait_until "grep \"cannot send\" err" &&
	opensearch start &&
	wait_until "[ \"\$(count exact)\" -ge 20000 ]" 90 &&
	signal TERM $pid && wait $pid &&
	count_is exact 20000 &&
	es POST exact/_search "{\"size\":0,\"aggs\":{\"s\":{\"sum\":{\"field\":\"seq\"}}}}" |
	jq -e ".aggregations.s.value == 19999 * 20000 / 2"
'

finish
