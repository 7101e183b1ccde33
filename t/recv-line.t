#!/bin/sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=t/recv.sh
. "$ROOT/t/recv.sh"
need recv-line nc openssl python3
certify_all

send() { nc -N 127.0.0.1 "$port"; }

check 'each line is a record with its bytes, and is answered OK' '
	serve recv-line &&
	printf "one\r\n\n\377\000x\nlast" | send >replies &&
	holds replies "OK\nOK\nOK\nOK\n" &&
	holds out "one\r\n\n\377\000x\nlast\n" &&
	stop
'

check 'a sender cannot forge headers, and is named on request' '
	serve recv-line &&
	printf "@@a=b\tx\n" | send && holds out "@@\t@@a=b\tx\n" && stop &&
	serve recv-line --peer-header from --port-header to &&
	echo x | send && holds out "@@from=127.0.0.1 to=$port\tx\n" && stop
'

check 'a port alone is on loopback only' '
	serve recv-line &&
	awk -v port=":$(printf %04X $port)" "\$2 ~ port && \$4 == \"0A\" { print \$2 }" \
		/proc/net/tcp >bound &&
	holds bound "0100007F:%04X\n" $port && stop
'

check 'UDP gives a record a line, beside TCP' '
	serve recv-line --tcp --udp --no-ack &&
	printf "a\nb" | nc -u -q0 127.0.0.1 $port && wait_until "has_lines out 2" &&
	echo c | send >replies && stop &&
	holds out "a\nb\nc\n" && holds replies ""
'

check 'a giant line fails, is kept in the rejects, and costs no memory or neighbour' '
	serve recv-line &&
	{ echo before; head -c 100000000 /dev/zero; printf "\nafter\n"; } | send >replies &&
	holds replies "OK\nFAILED: the line is over 1048576 bytes\nOK\n" &&
	holds out "before\nafter\n" && peak_below 32 $pid && stop &&
	[ "$(rejects_of recv-line | tr -dc "\000" | wc -c)" = 100000000 ]
'

check 'the limit on a line is exact' '
	serve recv-line --max-size 3 &&
	printf "abc\nabcd\nab\n" | send >replies &&
	holds replies "OK\nFAILED: the line is over 3 bytes\nOK\n" && holds out "abc\nab\n" && stop
'

check 'a stalled sender holds nobody up, and is closed with its fragment kept' '
	serve recv-line --idle 3 && receiver=$pid &&
	spawn "printf fragm | nc 127.0.0.1 $port" &&
	echo other | send && wait $pid && stop $receiver &&
	holds out "other\n" && grep "left unfinished.*--idle" err &&
	rejects_of recv-line | grep "fragm$"
'

check 'a slow reader pushes back, and then gets everything in order' '
	genlog 100000 >input && mkfifo gate && port=$(free_port) &&
	serve_into "| { read -r _ <gate; cat >out; }" recv-line && pipeline=$pid &&
	spawn "send <input >replies" &&
	receiver=$(pids_of $pipeline recv-line) &&
	wait_until "awk -v port=:$(printf %04X $port) \
		\"\\\$2 ~ port && \\\$5 !~ /:00000000/ { n++ } END { exit !n }\" /proc/net/tcp" &&
	echo >gate && wait $pid && peak_below 24 $receiver &&
	[ "$(grep -cx OK replies)" = 100000 ] &&
	kill $receiver && wait $pipeline && cmp input out
'

check 'OK waits for the spool, and what was answered survives a crash' '
	need spool && port=$(free_port) &&
	serve_into "| spool put queue" recv-line && pipeline=$pid &&
	echo first | send >replies && holds replies "OK\n" &&
	signal STOP $pipeline spool &&
	printf "second\n" | nc -N -w 1 127.0.0.1 $port >replies && holds replies "" &&
	signal CONT $pipeline spool &&
	echo third | send >replies && holds replies "OK\n" &&
	crash $pipeline &&
	spool get --once queue >out && holds out "first\nsecond\nthird\n"
'

check 'when the spool dies nothing more is answered, and the status is 75' '
	need spool && port=$(free_port) && mkfifo joint &&
	spawn "exec spool put queue <joint" && store=$pid &&
	serve_into ">joint" recv-line && receiver=$pid &&
	echo first | send && kill -s STOP $store &&
	spawn "echo second | send >replies" &&
	crash $store && status_is 75 wait $receiver &&
	{ wait $pid; holds replies ""; }
'

check 'a stop takes what has already arrived' '
	serve recv-line --no-ack && kill -s STOP $pid &&
	seq 1000 | nc -q0 -w1 127.0.0.1 $port &&
	kill $pid && kill -s CONT $pid && wait $pid && seq 1000 | cmp - out
'

check '1,000 connections hold in bounded memory' '
	serve recv-line && [ "$(crowd line $port 1000)" = 1000 ] &&
	peak_below 24 $pid && stop && tally --first 1 --allow disordered 1000 out
'

check 'senders past the limit on connections wait their turn' '
	serve recv-line --max-connections 2 && receiver=$pid && senders= &&
	for i in 1 2 3 4 5 6; do
		spawn "echo $i | send >>replies" && senders="$senders $pid"
	done &&
	wait $senders && stop $receiver &&
	[ "$(grep -c OK replies)" = 6 ] && sort out >sorted && seq 6 | cmp - sorted
'

check 'TLS lets in only clients with a certificate from the authority' '
	tls() {
		python3 -c "
import socket, ssl, sys
context = ssl.create_default_context(cafile=\"$SCRATCH/ca.crt\")
if sys.argv[1:]: context.load_cert_chain(sys.argv[1])
with context.wrap_socket(socket.create_connection((\"127.0.0.1\", $port)), server_hostname=\"localhost\") as s:
    s.sendall(b\"x\" * 500000 + b\"\\n\")
    sys.exit(s.recv(3) != b\"OK\\n\")" "$@"
	} &&
	serve recv-line --tls-cert "$SCRATCH/server.pem" --tls-ca "$SCRATCH/ca.crt" &&
	! tls && ! tls "$SCRATCH/stranger.pem" && { echo plain text | send; tls "$SCRATCH/client.pem"; } &&
	stop && [ "$(wc -c <out)" = 500001 ] && [ "$(grep -c "TLS handshake failed" err)" = 3 ]
'

check 'a bad address, a port in use and a bad certificate are named' '
	status_is 64 recv-line 70000 2>err && grep "from 1 to 65535" err &&
	status_is 64 recv-line ::1:80 2>err && grep brackets err &&
	status_is 64 recv-line 2>err && grep PORT err &&
	serve recv-line &&
	status_is 75 recv-line $port 2>err2 && grep "cannot listen on TCP $port: Address already" err2 &&
	status_is 66 recv-line --tls-cert none.pem $port 2>err2 && grep "none.pem.*No such file" err2 &&
	status_is 66 recv-line --tls-cert "$SCRATCH/server.crt" --tls-key "$SCRATCH/ca.key" $port &&
	status_is 64 recv-line --udp --tls-cert "$SCRATCH/server.pem" $port &&
	stop
'

finish
