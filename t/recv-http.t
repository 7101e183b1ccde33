#!/bin/sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=t/recv.sh
. "$ROOT/t/recv.sh"
need recv-http curl nc openssl python3
certify_all

# post STATUS [CURL-OPTION]...: the reply, which must have that status, is left in "reply".
post() {
	want=$1
	shift
	got=$(curl -sS -o reply -w '%{http_code}' "$@" "${scheme:-http}://127.0.0.1:$port/any/path")
	[ "$got" = "$want" ] || fail "status $got, not $want: $*"
}

cat >"$SCRATCH/events" <<'END'
[ {"headers": {"k": "a b", "n": 1.10, "none": null}, "body": "caf\u00e9 é", "extra": 1},
  {"body": 12345678901234567890}, {} ]
END

check 'events arrive with their headers, however the file was saved' '
	serve recv-http &&
	{ printf "\357\273\277"; sed "s/\$/\r/" "$SCRATCH/events"; } >windows &&
	iconv -f UTF-8 -t UTF-16 "$SCRATCH/events" >wide &&
	post 200 -d "@$SCRATCH/events" && post 200 --data-binary @windows &&
	post 200 -H "Content-Type: application/json; charset=UTF-16" --data-binary @wide &&
	post 200 -d "[]" && stop &&
	holds out "@@k=a%%20b n=1.10\tcafé é\n12345678901234567890\n%s\n" "" "" ""
'

check 'any other body is lines, with their bytes' '
	serve recv-http &&
	printf "[INFO] a\r\n@@a=b\tx\n\377" >lines && post 200 --data-binary @lines &&
	post 200 -H "Content-Type: application/json" -d "{\"a\":1}" &&
	post 200 -H "Content-Type: application/x-ndjson" -H "Transfer-Encoding: chunked" -d "[{}]" &&
	stop && holds out "[INFO] a\r\n@@\t@@a=b\tx\n\377\n{\"a\":1}\n[{}]\n"
'

check 'an indented JSON object is one record, and broken JSON is not taken for lines' '
	serve recv-http && json="Content-Type: application/json" &&
	printf "{\n \"a\": 1\n}\n" | post 200 -H "$json" --data-binary @- &&
	printf "{}\n{}\n" | post 200 -H "$json" --data-binary @- &&
	printf "{}\n{\n" | post 400 -H "$json" --data-binary @- && grep "line 2" reply &&
	stop && [ "$(wc -l <out)" = 3 ] && [ "$(grep -cx "{}" out)" = 2 ]
'

check 'a bad request is refused whole, with the cause' '
	serve recv-http --format events &&
	refused() { post 400 -d "$1" && grep "$2" reply; } &&
	refused "[{\"body\":\"a\"},{\"body\":\"b\"]" "not valid JSON" &&
	refused "{\"body\":\"a\"}" "not a JSON array" &&
	refused "[{\"body\":\"a\"},null]" "event 2: it is not an object" &&
	refused "[{\"body\":\"a\"},{\"body\":{}}]" "event 2: its body" &&
	refused "[{\"headers\":{\"a\":[]}}]" "event 1: one of its headers" &&
	refused "[{\"message\":\"a\"}]" "neither" && refused "" empty &&
	post 405 -X DELETE && post 415 -H "Content-Encoding: br" -d x && post 415 -F a=b &&
	post 200 -d "[{\"body\":\"good\"}]" && stop && holds out "good\n"
'

check 'gzip is inflated; damaged or undeclared, it is refused' '
	genlog 20000 >input && { head -n 5 input | gzip; tail -n +6 input | gzip -1; } >packed &&
	head -c 100000 packed >short && serve recv-http &&
	post 400 -H "Content-Encoding: gzip" --data-binary @short && grep "cut short" reply &&
	post 415 --data-binary @packed &&
	post 200 -H "Content-Encoding: gzip" --data-binary @packed && stop && cmp input out
'

check 'a giant body and a deflate bomb get 413 and cost no memory' '
	head -c 10000000 /dev/zero >giant && gzip <giant >one &&
	for i in $(seq 100); do cat one; done >bomb &&
	serve recv-http --max-size 2M &&
	post 413 -H "Content-Encoding: gzip" --data-binary @bomb && grep max-size reply &&
	post 413 --data-binary @giant && post 413 -H Expect: --data-binary @giant &&
	post 413 -H "Transfer-Encoding: chunked" --data-binary @giant &&
	post 200 -d after && peak_below 32 $pid && stop && holds out "after\n"
'

cat >"$SCRATCH/chunked.py" <<'END'
import http.client, sys
connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
connection.request("POST", "/", (b"x" * 100000 for _ in range(400)))
print(connection.getresponse().status)
END

check '413 reaches a sender that waits for leave, and one that reads only after writing' '
	serve recv-http --max-size 1M &&
	printf "POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 5000000\r\n\r\n" |
	nc 127.0.0.1 $port >reply && grep "^HTTP/1.1 413" reply &&
	[ "$(python3 "$SCRATCH/chunked.py" $port)" = 413 ] && stop && holds out ""
'

check 'a stalled request is closed, and stores nothing' '
	serve recv-http --idle 3 && receiver=$pid &&
	spawn "printf \"POST / HTTP/1.1\r\nContent-Length: 99\r\n\r\na\nb\" | nc 127.0.0.1 $port" &&
	post 200 -d other && wait $pid && stop $receiver &&
	holds out "other\n" && grep "left unfinished" err
'

check 'requests may share a connection without waiting for each other' '
	serve recv-http &&
	printf "POST / HTTP/1.1\r\n%bContent-Length: 1\r\n\r\n%s" "" a "" b "Connection: close\r\n" c |
	nc 127.0.0.1 $port >replies && stop &&
	[ "$(grep -c "200 OK" replies)" = 3 ] && holds out "a\nb\nc\n"
'

check 'a bearer token is required, and never shown' '
	printf "\357\273\277s3cret\r\n" >token && serve recv-http --token-file token &&
	post 401 -d a && post 401 -H "Authorization: Bearer s3creT" -d b &&
	post 200 -H "Authorization: bearer s3cret" -d c && stop &&
	holds out "c\n" && ! grep -i s3cret err &&
	echo >token && status_is 65 recv-http --token-file token $port
'

check 'TLS lets in only clients with a certificate from the authority' '
	serve recv-http --tls-cert "$SCRATCH/server.pem" --tls-ca "$SCRATCH/ca.crt" --peer-header ip &&
	post 000 -d plain && scheme=https && trust="--cacert $SCRATCH/ca.crt" &&
	post 000 $trust -d a && post 000 $trust --cert "$SCRATCH/stranger.pem" -d b &&
	post 200 $trust --cert "$SCRATCH/client.pem" -d c && stop &&
	holds out "@@ip=127.0.0.1\tc\n" && grep "TLS handshake failed" err
'

check 'behind a stalled spool, 200 waits and later requests get 503 and are not stored' '
	need spool && port=$(free_port) &&
	serve_into "| spool put queue" recv-http && pipeline=$pid &&
	post 200 -d first && signal STOP $pipeline spool &&
	spawn "post 200 -d held" &&
	! curl -sf -m 1 -d abandoned 127.0.0.1:$port &&
	wait_until "curl -s -d \"[{\" 127.0.0.1:$port | grep -q \"not keeping up\"" &&
	post 503 -d refused && is_running $pid &&
	signal CONT $pipeline spool && wait $pid && wait_until "post 200 -d last" &&
	crash $pipeline &&
	spool get --once queue >out && grep -vx abandoned out >rest && holds rest "first\nheld\nlast\n"
'

check '1,000 connections hold in bounded memory' '
	serve recv-http && [ "$(crowd http $port 1000)" = 1000 ] &&
	peak_below 32 $pid && stop && tally --first 1 --allow disordered 1000 out
'

check 'unfinished requests together cannot take more than the budget' '
	serve recv-http && good=$(crowd http $port 24 20000000) &&
	[ "$good" -ge 1 ] && [ "$good" -lt 24 ] && peak_below 480 $pid && stop &&
	[ "$(wc -l <out)" = "$good" ] && grep "over 256 MiB" err
'

finish
