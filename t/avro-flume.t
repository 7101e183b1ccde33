#!/bin/sh
# avroput feeds a real Flume agent, whose Avro sinks feed recv-avro.
. "$(dirname "$0")/lib.sh"
# shellcheck source=t/recv.sh
. "$ROOT/t/recv.sh"
need recv-avro recv-http avroput curl python3 java keytool openssl
need_flume
certify_all
cd "$SCRATCH" || exit
openssl pkcs12 -export -in server.pem -passout pass:testing -out server.p12 || exit
keytool -importcert -noprompt -file ca.crt -keystore trust.p12 -storepass testing 2>/dev/null || exit

# relay NAME COMPRESSION TLS: settings for a source on $NAME_in and a sink to $NAME_out.
relay() {
	from=$(free_port) to=$(free_port)
	eval "${1}_in=$from ${1}_out=$to"
	sed "s/^source/a.sources.$1/; s/^sink/a.sinks.$1/; s/^channel/a.channels.$1/" <<-END
		channel.type = memory
		channel.capacity = 100000
		channel.keep-alive = 1
		source.type = avro
		source.channels = $1
		source.bind = 127.0.0.1
		source.port = $from
		source.compression-type = $2
		source.ssl = $3
		source.keystore = $SCRATCH/server.p12
		source.keystore-type = PKCS12
		source.keystore-password = testing
		sink.type = avro
		sink.channel = $1
		sink.hostname = 127.0.0.1
		sink.port = $to
		sink.compression-type = $2
		sink.ssl = $3
		sink.truststore = $SCRATCH/trust.p12
		sink.truststore-type = PKCS12
		sink.truststore-password = testing
	END
}

{
	printf 'a.%s = plain packed secure both\n' sources channels sinks
	relay plain none false
	relay packed deflate false
	relay secure none true
	relay both deflate true
} >agent.conf

# Every byte value, a body with newlines in it, and headers that need escaping.
{
	printf '@@k=a%%20%%25%%0A\303\251\t'
	python3 -c 'import sys; sys.stdout.buffer.write(bytes(b for b in range(256) if b != 10))'
	printf '\n\n@@\t@@a=b\tx\n'
	genlog 3000 | sed 's/^/@@host=web1\t/'
	head -c 300000 /dev/zero
	echo
} >input
port=$(free_port)
serve_into '>multiline' recv-http && curl -sS -d '[{"body":"a\nb\n"}]' "127.0.0.1:$port" &&
	stop "$pid" && cat multiline >>input || exit

# The receivers come first, so that no sink has to back off.
for name in plain packed secure both; do
	eval "port=\$${name}_out"
	case $name in secure | both) tls='--tls-cert server.pem' ;; *) tls= ;; esac
	serve_into ">$name" recv-avro "$tls" || exit
done
spawn 'flume a agent.conf 2>flume.log >&2'
wait_until '[ "$(grep -cs "Avro source .* started" flume.log)" = 4 ]' 200 || {
	cat flume.log >&2
	exit 1
}

# crosses NAME [OPTION]...
crosses() {
	name=$1
	shift
	eval "port=\$${name}_in"
	avroput "$@" "127.0.0.1:$port" <"$SCRATCH/input" &&
		wait_until "has_lines $SCRATCH/$name $(wc -l <"$SCRATCH/input")" 60 &&
		wait_until "cmp -s $SCRATCH/input $SCRATCH/$name" && return
	grep -v INFO "$SCRATCH/flume.log" | tail -n 40
	return 1
}

check 'headers and binary bodies cross Flume intact' 'crosses plain'
check 'and with deflate' 'crosses packed --deflate'
check 'and with TLS' 'crosses secure --tls-ca "$SCRATCH/ca.crt"'
check 'and with both' 'crosses both --tls-ca "$SCRATCH/ca.crt" --deflate-outside'

check 'a batch that Flume cannot take is never acknowledged, and the cause is named' '
	seq 200 >numbers && spawn "exec avroput --batch 200 127.0.0.1:$plain_in <numbers 2>err" &&
	wait_until "grep -q \"FAILED.*transactionCapacity\" err" && is_running $pid &&
	cmp "$SCRATCH/input" "$SCRATCH/plain"
'

finish
