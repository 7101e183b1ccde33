#!/bin/sh
# Every display in the manual and the README is accounted for here, and the last case sees to it.
. "$(dirname "$0")/lib.sh"
. "$ROOT/t/examples.sh"
. "$ROOT/t/recv.sh"

PATH=$PATH:$ROOT/scripts
need bash curl jq kcat logger nc openssl zstd
need esput flume2sh hdfsput-route jcase kafkaput recv-http rxhdr

ALL='0:video_info 1:user_info 2:gift_record'
BY_TYPE='gift_record/2:gift_record user_info/1:user_info video_info/0:video_info'
CAMEL='giftRecord/2:giftRecord userInfo/1:userInfo videoInfo/0:videoInfo'
CAMEL_BY_DAY='giftRecord/DAY/2:giftRecord userInfo/DAY/1:userInfo videoInfo/DAY/0:videoInfo'
BY_DAY='DAY/0:video_info DAY/1:user_info DAY/2:gift_record'
LABELLED='@@logType=videoInfo 0:videoInfo @@logType=userInfo 1:userInfo @@logType=giftRecord 2:giftRecord'

# spooled DIR TEXT: the spool holds TEXT, in brief.
spooled() {
	spool cat "$1" | brief | reads "$2"
}

# hdfs_has FOLDER TEXT: as files_are, for what the example wrote to HDFS.
hdfs_has() {
	download "$dir" && files_are ".$dir$1" "$2"
}

download() {
	mkdir -p ".$1" && rig_curl "http://127.0.0.1:$WEBHDFS_PORT/webhdfs/v1$1?op=LISTSTATUS" |
		jq -r '.FileStatuses.FileStatus[] | "\(.type) \(.pathSuffix)"' | while read -r kind name; do
		case $kind in
		FILE) rig_curl -L "http://127.0.0.1:$WEBHDFS_PORT/webhdfs/v1$1/$name?op=OPEN" >".$1/$name" ;;
		*) download "$1/$name" ;;
		esac || exit
	done
}

# A display in which commands start with "$ " holds its own result: the lines that are not
# commands, nor indented to continue one.
for display in "$EXAMPLES"/*/*; do
	grep -q '^\$ ' "$display" || continue
	echo "$display" >>"$SCRATCH/claimed"
	check "${display#"$EXAMPLES"/} prints what it shows" '
		sed -n "s/^\\$ //p; t; /^    /p" "$display" >example &&
		grep -v -e "^\\$ " -e "^    " "$display" >expect &&
		dir=/none port=0 && run && diff -u expect printed
	'
done

# Filters

example penstock.7 'camel app.log |' 'prints "$LABELLED" brief'
example penstock.7 '<TAB>' '
	sed "s/<TAB>/\t/" example | jhdr -n host "\$headers.host // .type" | cut -f 1 |
		reads "@@host=giftRecord @@logType=giftRecord host=web1"
'
example jcase.1 '-o camel' 'prints "0:videoInfo 1:userInfo 2:giftRecord" brief'
example jcase.1 '-o snake' '
	echo "{\"user\":{\"kind\":\"PowerUser\"},\"tags\":[\"isNew\",\"a-b\"]}" >app.log &&
	prints "{\"user\":{\"kind\":\"power_user\"},\"tags\":[\"is_new\",\"a_b\"]}"
'
example jhdr.1 '-n timestamp' '
	run && files_are out "gift_record/2024-05-10/2:gift_record user_info/2024-05-10/1:user_info \
video_info/2024-05-09/0:video_info"
'
example jhdr.1 '-n tier' 'prints "@@os=ios tier=high @@os=ios tier=low @@os=none tier=high" "cut -f 1"'
example jkeep.1 'clean.log' '
	cp app.log good && echo "{\"cut" >>app.log && prints "{\"cut" && cmp good clean.log
'
example jkeep.1 '--arg os' 'prints "2:gift_record 0:video_info" brief'
example jsub.1 'del(.email)' '
	echo "{\"email\":\"a@example.org\",\"n\":1.10}" >app.log &&
	prints "{\"n\":1.10,\"host\":\"$(uname -n)\"}" "cut -f 2"
'
example jsub.1 '.items[]' 'prints "{\"id\":7,\"item\":\"a\"} {\"id\":7,\"item\":\"b\"}"'
example jsub.1 '@tsv' '
	run && head -n 2 printed | jq -r .message | cmp access.log &&
	tail -n +3 printed | reads "0 video_info 1 user_info 2 gift_record"
'
example rxhdr.1 '-n logType' 'prints "@@logType=video_info @@logType=user_info @@logType=gift_record" "cut -f 1"'
example rxhdr.1 'access.log' '
	prints "@@timestamp=1715240570000 status=200 @@timestamp=1715240571000 status=503" "cut -f 1"
'
example rxhdr.1 '--values' 'printf "1\n2\né\n#\n" >app.log && prints "2 digit 1 letter 1 other" xargs'
example rxkeep.1 'DEBUG' 'printf "a DEBUG b\nDEBUGGER\n" >app.log && prints DEBUGGER'
example rxkeep.1 '-H type' 'prints "1:user_info 2:gift_record" "cut -f 2 | brief"'
example rxsub.1 'password' 'echo "a password=open b" >app.log && prints "a password=*** b"'
example rxsub.1 'domain' 'echo "to a.b+c@example.org" >app.log && prints "to someone@example.org"'
example sethdr.1 'berlin' '
	run && test "$(grep -Ec "^@@timestamp=[0-9]{13} host=$(uname -n) site=berlin	" printed)" = 3
'
example sethdr.1 '--strip' 'prints 1:user_info brief'
example via.1 'iconv' 'printf "\304\343\272\303\n" >app.log && run && files_are out 你好'
example via.1 'awk' 'prints 503 "cut -d \" \" -f 9"'
example fanout.1 'hdfsput-route two' 'run && files_are one "$ALL" && files_are two "$ALL"'
example fanout.1 'gifts' '
	run && spooled gifts "@@type=gift_record 2:gift_record" &&
	files_are out "user_info/1:user_info video_info/0:video_info"
'

# Files and spools. tail ends by SIGPIPE when the stage after it has stopped.

example penstock.7 'tail -F' 'follow 3 hdfsput-route 141 && files_are out "$CAMEL"'
example spool.1 'tail -F' 'follow 3 hdfsput-route 141 && files_are out "$ALL"'
example spool.1 '-c daily' '
	prints "undelivered 0" "tail -n 1" && files_are out "$BY_DAY" && files_are archive "$ALL"
'
example spool.1 'replay' 'spool put queue app.log && run && run && files_are again "$BY_DAY"'
example spool.1 'rejects' '
	echo broken | spool queue | jsub . | hdfsput-route out &&
	run && grep "^ *1 @@reject=" printed && files_are rejected broken &&
	spool rejects queue | reads ""
'
example hdfsput-route.1 'out/%{type}' 'run && files_are out "$BY_TYPE"'
example taildir.1 '--once' '
	mkdir -p logs/a && printf "2024-05-09 failed\n at f\n2024-05-09 ok\n" >logs/a/b.log &&
	touch -d "1 hour ago" logs/a/b.log &&
	prints "2024-05-09 failed\\n at f 2024-05-09 ok" "cut -f 2" && prints ""
'
example taildir.1 '--import' '
	mkdir var/log/web home/.flume && log=$PWD/var/log/web/access.log &&
	printf "old\nnew\n" >"$log" && echo bad >var/log/web/error.log &&
	echo "[{\"inode\":$(stat -c %i "$log"),\"pos\":4,\"file\":\"$log\"}]" \
		>home/.flume/taildir_position.json &&
	follow 2 spool && spool cat queue | sort | reads "@@kind=access new @@kind=error bad"
'
example taildir.1 '--rename' '
	mkdir incoming && mv app.log incoming && start &&
	wait_until "test -e incoming/app.log.COMPLETED" && stop_after 3 spool && spooled queue "$ALL"
'

# Receivers and avroput

certify_all

# collector NAME OPTION...: stands a receiver in for NAME:4141. It writes to the file NAME.
collector() {
	name=$1 && shift && at=$(free_port) && replace "$name:4141" "localhost:$at" &&
		spawn "exec recv-avro $* $at >$name" && wait_until "is_listening $at"
}

example recv-line.1 'echo hello' 'follow 1 spool && reads OK <printed && spooled var/spool/app hello'
example recv-line.1 '--tls-cert' '
	cp "$SCRATCH/server.pem" . && cp "$SCRATCH/ca.crt" clients.pem &&
	start && wait_until "is_listening $port" &&
	spawn "echo hello | openssl s_client -quiet -cert $SCRATCH/client.pem 127.0.0.1:$port" &&
	stop_after 1 spool && spooled var/spool/app hello
'
example recv-syslog.1 'logger' '
	follow 1 spool && spool cat var/spool/syslog | grep "^@@.*priority=13.*	.*disk is full$"
'
example recv-syslog.1 '--keep all' '
	start && wait_until "is_listening $port" && sent="<13>1 2024-05-09T10:00:00Z web1 a - - - hi" &&
	echo "$sent" | nc -N 127.0.0.1 "$port" &&
	stop_after 1 hdfsput-route && files_are srv/logs "web1/2024-05-09/$sent"
'
example recv-http.1 'gzip' '
	gzip app.log && follow 4 spool && spooled var/spool/app "@@type=a hello $ALL"
'
example recv-http.1 '"web1"' '
	serve recv-http && curl -fsS -d @example "127.0.0.1:$port" && stop && reads "@@host=web1 text" <out
'
example avroput.1 'spool get' '
	replace first:4141 "localhost:$(free_port)" && collector second &&
	spool put var/spool/app app.log && follow 3 avroput && brief <second | reads "$ALL"
'
example avroput.1 '--balance' '
	cp "$SCRATCH/ca.crt" ca.pem && genlog 5000 >app.log &&
	collector first --tls-cert "$SCRATCH/server.pem" && collector second --tls-cert "$SCRATCH/server.pem" &&
	run && tally --allow disordered 5000 first second
'

# HDFS

need_hadoop

example README.md 'taildir -p' 'follow 3 hdfsput-route && hdfs_has /logs "$CAMEL_BY_DAY"'
example penstock.7 'taildir -p' 'follow 3 hdfsput-route && hdfs_has /logs "$CAMEL_BY_DAY"'
example penstock-operations.7 'spool queue' 'follow 3 hdfsput-route && hdfs_has /logs "$CAMEL"'
example penstock-operations.7 '--once' 'run && run && reads "" <err && hdfs_has /logs "$BY_TYPE"'
example taildir.1 'namenode' 'follow 3 hdfsput-route && hdfs_has /logs/app "$ALL"'
example hdfsput-route.1 '--round' '
	follow 3 hdfsput-route && hdfs_has /logs "$(echo "$BY_DAY" | sed "s#/#/TIME/#g")" &&
	ls ".$dir"/logs/*/???0/*.zst
'
# A script stands in for Hive, and keeps the statement.
example hdfsput-route.1 'hive' '
	mkdir bin && echo "echo \$2 >statement" >bin/hive && chmod +x bin/hive && PATH=$PWD/bin:$PATH &&
	jhdr -n timestamp .timestamp app.log | head -n 1 | spool put queue && follow 1 hdfsput-route &&
	reads "ALTER TABLE logs ADD IF NOT EXISTS PARTITION (day=20240509)" <statement &&
	hdfs_has /warehouse/logs day=DAY/0:video_info
'
example recv-avro.1 'agent' '
	start && wait_until "is_listening $port" && head -n 1 app.log | avroput "127.0.0.1:$port" &&
	stop_after 1 hdfsput-route && hdfs_has /logs 127.0.0.1/0:video_info
'

agent_conf() {
	cat >agent.conf <<-CONF
		a1.sources = r
		a1.channels = c
		a1.sinks = k
		a1.sources.r.type = exec
		a1.sources.r.command = cat $PWD/app.log
		a1.sources.r.channels = c
		a1.channels.c.type = memory
		a1.sinks.k.type = hdfs
		a1.sinks.k.channel = c
		a1.sinks.k.hdfs.path = hdfs://namenode:9000/logs
		a1.sinks.k.hdfs.fileType = DataStream
		$1
	CONF
}

example flume2sh.1 '--check' '
	agent_conf "a1.sinks.k.hdfs.rolSize = 0" && start && status_is 65 wait $pid && grep rollSize err
'
example flume2sh.1 'bash agent.sh' '
	agent_conf "a1.sources.r.interceptors = i
		a1.sources.r.interceptors.i.type = com.example.Recase\$Builder" &&
	replace "^bash" "exec bash" && start &&
	wait_until "(hdfs_has /logs \"0:videoInfo 1:userInfo 2:giftRecord\")" 60
'

# Operations. Each host is a state folder on this machine, so no test logs in anywhere.

# Defines the pipeline "app". It runs in a session of its own, so it is stopped here.
define_app() {
	mkdir -p home/.config/penstock &&
		echo "taildir -p positions $PWD/app.log | hdfsput-route out" >"home/.config/penstock/$PENSTOCK_NAME.sh" &&
		replace ' app\b' " $PENSTOCK_NAME" && export PENSTOCK_SSH="$ROOT/t/tools/local-ssh" &&
		trap 'penstock-ctl stop $PENSTOCK_NAME; penstock-ctl stop $PENSTOCK_NAME web1 web2' EXIT
}

# Starts a pipeline for pipestat to find.
idle_pipeline() {
	spawn 'taildir -p positions app.log | hdfsput-route out' &&
		wait_until "pipestat -p -i 20ms $PENSTOCK_NAME | grep -q '^penstock_backlog_records.*hdfsput.* 3\$'"
}

example penstock-operations.7 'penstock-ctl stop' '
	define_app && run && grep "^web1.*running" printed && grep "^web2.*running" printed &&
	status_is 3 penstock-ctl status "$PENSTOCK_NAME" web1 web2
'
example penstock-ctl.1 'start app' '
	define_app && printf "web1\nweb2\n" >web.txt &&
	run && grep "^web1.*running" printed && grep "^web2.*running" printed
'
example penstock-operations.7 '*/5' '
	define_app && echo "cp app.log shipped" >home/ship.sh &&
	sed -Ei "/^PATH=/d; s/^(\*[^ ]* ){5}//" example &&
	prints "" && cmp app.log shipped && penstock-ctl status "$PENSTOCK_NAME"
'
example pipestat.1 '--watch' '
	idle_pipeline && start && wait_until "test \$(grep -c $PENSTOCK_NAME printed) -ge 2"
'
example pipestat.1 '--json' '
	idle_pipeline && run && grep -Fx "{\"name\":\"$PENSTOCK_NAME\",\"backlog\":3}" printed
'
example penstock-operations.7 '--check' '
	idle_pipeline && replace " app" " $PENSTOCK_NAME" && run && grep OK printed
'
example penstock-operations.7 '--prometheus' '
	idle_pipeline && replace " app" " $PENSTOCK_NAME" && mkdir -p var/lib/prometheus/node-exporter &&
	run && grep "^penstock_up.* 1$" var/lib/prometheus/node-exporter/penstock.prom
'

# Kafka, with a second listener that wants TLS and a password

plain=127.0.0.1:$(free_port) secured=localhost:$(free_port) controller=127.0.0.1:$(free_port)
private_kafka -D "listeners=PLAINTEXT://$plain,SASL_SSL://$secured,CONTROLLER://$controller" \
	-D "advertised.listeners=PLAINTEXT://$plain,SASL_SSL://$secured" \
	-D "controller.quorum.voters=1@$controller" \
	-D listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT \
	-D ssl.keystore.type=PEM -D "ssl.keystore.location=$SCRATCH/server.pem" \
	-D sasl.enabled.mechanisms=PLAIN \
	-D 'listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_shipper="secret";'

messages() {
	kcat -b "$plain" -C -e -q -X fetch.wait.max.ms=10 -f '%k %s\n' -t "$1" | brief
}

example kafkaput.1 'lz4' '
	replace kafka1,kafka2 "$plain" && spool put var/spool/app app.log && follow 3 kafkaput &&
	messages logs.user_info | reads "u2 1:user_info"
'
example kafkaput.1 'SASL_SSL' '
	replace kafka1:9094 "$secured" && export SSL_CERT_FILE="$SCRATCH/ca.crt" &&
	run && messages logs | xargs | reads "$ALL"
'
example kafkaget.1 '-g hdfs' '
	replace kafka1,kafka2 "$plain" && jhdr -n type .type app.log | kafkaput -b "$plain" -t logs.all &&
	replace "logs\[\.\]\.\*" "logs[.]a.*" &&
	follow 3 hdfsput-route && hdfs_has /logs.all "$BY_DAY"
'
example kafkaget.1 'flume-channel' '
	replace kafka1 "$plain" && sethdr a=b app.log | kafkaput -b "$plain" -t flume-channel --format flume &&
	run && run && spool cat var/spool/app | rxkeep -H a b | cut -f 2 | brief | reads "$ALL"
'

# OpenSearch, without TLS

# shellcheck disable=SC2119 # It takes settings, and needs none.
private_opensearch

# documents INDEX FILTER: prints what the jq filter makes of each document, in order.
documents() {
	rig_curl -X POST "$OPENSEARCH_URL/$1/_refresh" >/dev/null &&
		rig_curl "$OPENSEARCH_URL/$1/_search" | jq -cr ".hits.hits[]._source | $2" | sort
}

example esput.1 'localhost:9200' '
	replace http://localhost:9200 "$OPENSEARCH_URL" && run && documents app . | cmp app.log
'
example esput.1 'es.key' '
	replace "https://es[12]:9200" "$OPENSEARCH_URL" && echo a2V5 >etc/penstock/es.key &&
	spool put var/spool/app app.log && follow 3 esput && documents "logs-user_info-2*" .seq | reads 1
'
example esput.1 '"the body"' '
	printf "@@host=web1 timestamp=1715240570000\tthe body\n" | esput "$OPENSEARCH_URL/wrapped" &&
	documents wrapped "del(.headers.timestamp)" | reads "$(jq -c . example)"
'

# Displays that are not run here

# settings_of PROGRAM: the display lists settings that the program's code makes.
settings_of() {
	xargs -n 1 <example | while IFS='=' read -r key value; do
		grep -rqF "\"$key\", \"$value\"" "$ROOT/cmd/$1"* "$ROOT/common/net/kafka.c" ||
			fail "$1 does not set $key to $value" || exit
	done
}

example kafkaput.1 'acks=all' 'settings_of kafkaput'
example kafkaget.1 'auto.offset.reset' 'settings_of kafkaget'

# These need root, a running systemd, or the network. They are only parsed.
example README.md 'scripts/demo' '
	sh -n example && (cd "$ROOT" && grep -o "scripts/[a-z-]*" "$OLDPWD/example" | xargs ls) &&
	grep -Eo "make [a-z]+" example | while read -r _ goal; do grep "^$goal:" "$ROOT/Makefile" || exit; done
'
example penstock-operations.7 'systemctl enable' 'sh -n example && test -f "$ROOT/scripts/package/penstock@.service"'
example penstock-operations.7 '[Service]' '
	need systemd-analyze && { cat example && echo ExecStart=/bin/true; } >app.service &&
	systemd-analyze verify ./app.service >report 2>&1 && ! grep app.service report
'

# These need a whole cluster, so the tests that have one run them.
grep -h '^example ' "$ROOT"/t/cluster-*.t | while IFS="'" read -r words text _; do
	page=${words#example } && grep -lF -- "$text" "$EXAMPLES/${page% }"/*
done >>"$SCRATCH/claimed"

# Pictures.
grep -l -e '─▶' -e '| interceptors |' "$EXAMPLES"/*/* >>"$SCRATCH/claimed"

check 'every display has a case' '
	ls "$EXAMPLES"/*/* | grep -vxFf "$SCRATCH/claimed" | xargs -r head -v >unclaimed &&
	diff /dev/null unclaimed
'

finish
