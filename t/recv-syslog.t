#!/bin/sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=t/recv.sh
. "$ROOT/t/recv.sh"
need recv-syslog nc logger openssl python3
certify_all

send() { nc -N 127.0.0.1 "$port"; }
user=Facility=1\ Severity=5\ priority=13
status=flume.syslog.status

check 'logger is understood in both forms, both framings and both transports' '
	serve recv-syslog --tcp --udp && sent=0 &&
	for how in "-T --rfc3164" "-T --rfc5424" "-T --octet-count" "-d --rfc3164" "-d --rfc5424"; do
		logger -n 127.0.0.1 -P $port $how -p local3.err -t app "disk is full" &&
		wait_until "has_lines out $((sent += 1))" || exit
	done && stop &&
	headers="^@@Facility=19 Severity=3 priority=155" && rest="host=[^ ]* timestamp=[0-9]\{13\}" &&
	[ "$(grep -c "$headers $rest	app: disk is full$" out)" = 2 ] &&
	[ "$(grep -c "$headers version=1 $rest	app - - .* disk is full$" out)" = 3 ]
'

check 'RFC 5424 times keep their zone and fraction' '
	serve recv-syslog --tz Asia/Shanghai &&
	printf "%s\n" "<13>1 2003-10-11T22:14:15.5-07:00 h su - ID47 - m" \
		"<13>2003-10-11T22:14:15 ::1 m" "<13>1 - - m" | send && stop &&
	holds out "@@$user %s\t%s\n" "version=1 host=h timestamp=1065935655500" "su - ID47 - m" \
		"host=::1 timestamp=1065881655000" m "version=1" m
'

check 'a time with no year is recent and in the given zone' '
	now=$(($(date +%s) - 200 * 86400)) && stamp=$(TZ=Asia/Tokyo date -d @$now "+%b %e %T") &&
	serve recv-syslog --tz Asia/Tokyo &&
	printf "<13>$stamp %s\n" "h app[1]: m" "app[1]: no host" | send && stop &&
	holds out "@@$user %stimestamp=${now}000\t%s\n" "host=h " "app[1]: m" "" "app[1]: no host"
'

check 'what is not syslog is kept and marked, and nothing leaks between messages' '
	serve recv-syslog &&
	printf "%s\n" "<13>1 - h m" "hello world" "<13>free text" "<192>x" "200 <html>" "@@a=b	x" |
	send && stop &&
	holds out "@@%s\t%s\n" "$user version=1 host=h" m $status=Invalid "hello world" \
		"$user" "<13>free text" $status=Invalid "<192>x" $status=Invalid "200 <html>" \
		$status=Invalid "@@a=b	x" &&
	grep "4 not syslog" err
'

check 'a BOM, CRLF, blank lines and no last newline change no header' '
	serve recv-syslog &&
	printf "\357\273\277<13>1 - h a\r\n\r\n \n\n<13>1 - h\r\n<13>1 - h b" | send && stop &&
	holds out "@@$user version=1 host=h\t%b\n" "a\r" "<13>1 - h\r" b
'

check 'a counted message is one record, and one cut short is marked' '
	serve recv-syslog --keep all &&
	printf "7 <13>a\nb5 <13>c\n50 <13>d" | send && stop &&
	[ "$(wc -l <out)" = 3 ] && sed -n 2p out | grep -x "@@$user	<13>c" &&
	sed -n 3p out | grep "$status=Incomplete	.*<13>d$"
'

check '--keep rebuilds the chosen parts' '
	serve recv-syslog --keep priority,hostname &&
	echo "<13>1 2003-10-11T22:14:15Z h m" | send && stop &&
	cut -f 2 out >bodies && holds bodies "<13>h m\n" &&
	status_is 64 recv-syslog --keep tag $port 2>err && grep hostname err
'

check 'a giant message arrives in marked pieces, between its neighbours' '
	serve recv-syslog &&
	{ echo "<13>a"; head -c 50000000 /dev/zero; printf "\n<13>b\n"; } | send &&
	peak_below 32 $pid && stop &&
	[ "$(grep -ac "^@@$status=Incomplete" out)" = 48 ] &&
	[ "$(tr -dc "\000" <out | wc -c)" = 50000000 ] &&
	grep -av Incomplete out >others && holds others "@@$user\t%s\n" "<13>a" "<13>b"
'

check 'every datagram is a record or is counted as dropped' '
	serve recv-syslog --udp && kill -s STOP $pid &&
	python3 -c "
import socket
s = socket.socket(type=socket.SOCK_DGRAM)
for i in range(5000): s.sendto(b\"<13>\" + b\"x\" * 10000, (\"127.0.0.1\", $port))" &&
	kill -s CONT $pid && wait_until "grep -q \"kernel is dropping\" err" && stop &&
	dropped=$(sed -n "s/.* \([0-9]*\) datagrams dropped.*/\1/p" err) &&
	[ $((dropped + $(wc -l <out))) = 5000 ]
'

check 'a TLS sender that never reads loses nothing' '
	genlog 5000 | sed "s/^/<13>1 - h /" >input &&
	serve recv-syslog --tls-cert "$SCRATCH/server.pem" &&
	python3 -c "
import socket, ssl
context = ssl.create_default_context(cafile=\"$SCRATCH/ca.crt\")
with context.wrap_socket(socket.create_connection((\"127.0.0.1\", $port)), server_hostname=\"localhost\") as s:
    s.sendall(open(\"input\", \"rb\").read())" &&
	wait_until "has_lines out 5000" && stop && tally 5000 out
'

check '1,000 connections hold in bounded memory' '
	serve recv-syslog && crowd syslog $port 1000 && wait_until "has_lines out 1000" &&
	peak_below 24 $pid && stop && tally --first 1 --allow disordered 1000 out
'

finish
