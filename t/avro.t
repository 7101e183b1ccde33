#!/bin/sh
# recv-avro and avroput, against each other. t/avro-flume.t has them with Flume.
. "$(dirname "$0")/lib.sh"
# shellcheck source=t/recv.sh
. "$ROOT/t/recv.sh"
need recv-avro avroput nc openssl python3
certify_all
genlog 20000 >"$SCRATCH/input"

# call PYTHON: sends the bytes of that expression, and leaves the answer in "reply".
call() {
	python3 -c "
import struct, sys, zlib
def frame(*parts):
    return struct.pack('>II', 7, len(parts)) + b''.join(struct.pack('>I', len(p)) + p for p in parts)
hello = bytes(16) + b'\0' + bytes(16) + b'\0' + b'\0'
event = b'\2\2a\2b\0\4hi'
sys.stdout.buffer.write($1)" | nc -N 127.0.0.1 "$port" >reply
}

check 'records cross unchanged and in order, with and without deflate' '
	{ printf "@@a=b%%20c d=\t\377\000\r\n\n@@\t@@x=y\tz\n"; cat "$SCRATCH/input"; } >input &&
	serve recv-avro && avroput $port <input && avroput --deflate localhost:$port <input && stop &&
	cat input input | cmp - out
'

check 'append works, in a frame of several buffers' '
	serve recv-avro &&
	call "frame(hello + b\"\x0capp\", b\"\", b\"end\" + event[:3], event[3:])" && stop &&
	holds out "@@a=b\thi\n" &&
	holds reply "\0\0\0\7\0\0\0\1\0\0\0\7\0\0\0\0\0\0\0"
'

check 'a malformed call is refused whole, and so is another protocol' '
	serve recv-avro &&
	call "frame(hello + b\"\x16appendBatch\4\" + event + event[:-1])" && grep -a "not valid" reply &&
	call "frame(hello + b\"\6put\")" && grep -a "neither append" reply &&
	call "b\"GET / HTTP/1.0\r\n\r\n\"" && grep -a "is not Avro" reply &&
	call "frame(hello + event)[:-1]" && holds reply "" &&
	echo good | avroput $port && stop && holds out "good\n" && grep "4 sender faults" err
'

check 'a deflate bomb is refused at once and costs no memory' '
	serve recv-avro &&
	call "zlib.compress(struct.pack(\">III\", 1, 1, 1 << 30) + bytes(100 << 20), 1)" &&
	call "zlib.compress(bytes(100 << 20), 1)" &&
	echo good | avroput $port && peak_below 24 $pid && stop &&
	holds out "good\n" && grep "too big" err && grep "not valid" err
'

check 'a stalled call is closed' '
	serve recv-avro --idle 3 && printf "\0\0\0\1\0\0\0\1\0\0\1\0ab" | nc 127.0.0.1 $port &&
	stop && grep "left unfinished.*--idle" err
'

check 'a call that is too big is split, and only the giant record is rejected' '
	{ seq 50; head -c 300000 /dev/zero | tr "\0" x; echo; seq 51 100; } >input &&
	serve recv-avro --max-size 100K && avroput $port <input 2>err2 && stop &&
	seq 100 | cmp - out && [ "$(rejects_of avroput | grep -c "too.*big.*xxx")" = 1 ]
'

check 'TLS checks both sides, with deflate inside it or around it' '
	serve recv-avro --tls-cert "$SCRATCH/server.pem" --tls-ca "$SCRATCH/ca.crt" &&
	ours="--tls-ca $SCRATCH/ca.crt --tls-cert $SCRATCH/client.pem" &&
	for how in "" --deflate --deflate-outside; do
		avroput $ours $how 127.0.0.1:$port <"$SCRATCH/input" && cat "$SCRATCH/input" >>sent || exit
	done && receiver=$pid &&
	fails() {
		: >err2 && spawn "echo x | avroput $1 $port 2>err2" &&
		wait_until "grep -q \"$2\" err2" && crash $pid
	} &&
	fails "$ours --tls-name elsewhere" "hostname mismatch" &&
	fails "--tls" "certificate" && fails "--tls-ca $SCRATCH/ca.crt" "cannot send" &&
	fails "" "same deflate and TLS" &&
	stop $receiver && cmp sent out
'

check 'with nobody there it says why, and gives up with 75' '
	echo x >input && status_is 75 avroput --give-up 1 $(free_port) <input 2>err &&
	grep "Connection refused" err
'

check 'failover uses the first that works, and goes back' '
	first=$(free_port) && serve recv-avro && standby=$pid && second=$port && mkfifo input &&
	spawn "exec avroput $first $second <input 2>err2" && sender=$pid && exec 3>input &&
	echo a >&3 && wait_until "has_lines out 1" &&
	port=$first && serve_into ">primary 3>&-" recv-avro &&
	wait_until "echo b >&3; has_lines primary 1" && crash $pid &&
	echo c >&3 && exec 3>&- && wait $sender && stop $standby &&
	[ "$(head -n 1 out)" = a ] && [ "$(tail -n 1 out)" = c ]
'

check 'a healthy first collector takes everything, unless told to balance' '
	serve recv-avro && one=$port && first=$pid &&
	port=$(free_port) && serve_into ">other" recv-avro &&
	avroput $one $port <"$SCRATCH/input" && cmp "$SCRATCH/input" out && holds other "" &&
	mkfifo input && spawn "exec avroput --balance $one $port <input" && exec 3>input &&
	wait_until "seq 300 >&3; has_lines other 1 && has_lines out 20001" &&
	exec 3>&- && wait $pid
'

check 'a collector that stops answering is left, and nothing is lost' '
	serve recv-avro && one=$port && first=$pid &&
	port=$(free_port) && serve_into ">other" recv-avro && mkfifo input &&
	spawn "exec avroput --timeout 1 $one $port <input 2>err2" && exec 3>input &&
	echo a >&3 && wait_until "grep -q a out other" && kill -s STOP $first &&
	cat "$SCRATCH/input" >&3 && exec 3>&- && wait $pid &&
	grep "no answer within" err2 && grep -vx a other | tally --allow disordered --allow doubled 20000
'

check 'spool to spool loses nothing when either side is killed' '
	need spool && port=$(free_port) && genlog 100000 | spool put near &&
	for victim in collector agent collector; do
		serve_into "| spool put far" recv-avro && collector=$pid && before=$(du -sb far | cut -f 1) &&
		spawn "spool get --once near | avroput $port" && agent=$pid &&
		wait_until "[ \$(du -sb far | cut -f 1) -gt $((before + 300000)) ] || ! is_running $agent" &&
		eval "crash \$$victim" && crash $collector && crash $agent || exit
	done &&
	serve_into "| spool put far" recv-avro && spool get --once near | avroput $port && stop &&
	spool get --once far | tally --allow doubled --allow disordered 100000
'

finish
