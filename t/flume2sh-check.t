#!/bin/sh
# What flume2sh reads, finds and refuses. Nothing that a conf names is run here.
. "$(dirname "$0")/lib.sh"
. "$ROOT/t/flume2sh.sh"

cat >"$SCRATCH/sound.conf" <<'END'
a1.sources = r1
a1.channels = c1
a1.sinks = s1
a1.sources.r1.type = syslogtcp
a1.sources.r1.host = collector01
a1.sources.r1.port = 6666
a1.sources.r1.channels = c1
a1.channels.c1.type = memory
a1.sinks.s1.type = hdfs
a1.sinks.s1.channel = c1
a1.sinks.s1.hdfs.path = hdfs://collector01:8020/logs/%Y%m%d
a1.sinks.s1.hdfs.fileType = DataStream
END

# vary SED-SCRIPT [LINE]...: a.conf is the sound conf, edited, with more lines from line 13 on.
vary() {
	sed "$1" "$SCRATCH/sound.conf" >a.conf
	shift
	printf '%s\n' "$@" >>a.conf
}

# finds TEXT...: --check fails, prints no script, and says each text.
finds() {
	status_is 65 flume2sh --check a.conf >out 2>err && test ! -s out && says err "$@"
}

# gives TEXT...: a.conf converts to a script that has each text, however its lines are broken.
gives() {
	flume2sh a.conf >a.sh 2>err && tr -d '\n' <a.sh | sed 's/\\\t\t*//g; s/\t\t*/ /g' >flat &&
		says flat "$@"
}

R=a1.sources.r1
I=$R.interceptors
H=a1.sinks.s1.hdfs

check 'a sound conf passes --check' '
	vary "" && flume2sh --check a.conf >out 2>err && test ! -s out && ! grep -v "WebHDFS is assumed" err
'

check 'a conf reads the same however it was saved' '
	vary "" && flume2sh a.conf >expect 2>err &&
	{ printf "\357\273\277" && sed "s/ = / : /; 2s/ : / /; s/^/  /; s/\$/ \r/" "$SCRATCH/sound.conf" &&
		printf "! remark\r\n\r\n$H.filePrefix=Flume\\\\\r\n   \\\\u0044ata"; } >a.conf &&
	flume2sh a.conf >actual 2>err && diff -u expect actual
'

check 'a comment or a setting that lost its newline is found' '
	vary "2s/\$/# the source/" && finds "a.conf:2: warning: '\''#'\''" "nothing would flow" &&
	vary "10s/\$/Now start it/" && finds "a.conf:10: warning: sink s1: there is no channel" &&
	vary "" "$H.useLocalTimeStamp = true# by the clock" && finds "a.conf:13:" "for false" &&
	vary "" "$I = i1 i2" "$I.i1.type = static" "$I.i1.value = x$I.i2.type = host" &&
	finds "a.conf:15: warning: another setting is part of the value" "$I.i2.type'\'' must be set"
'

check 'a misspelt agent, component, key or host gets a suggestion' '
	vary "" "ai.sinks.s1.hdfs.rollCount = 0" "$H.inuseSuffix = .tmp" "$H.roundvalue = 1" \
		"$H.roundunit = second" "a1.sinks.s1.rollSize = 0" "a1.sources.ri.selector.mapping.x = c1" &&
	finds "a.conf:13: warning: Flume ignores" "mean '\''$H.rollCount" "mean '\''hdfs.inUseSuffix" \
		"mean '\''hdfs.roundValue" "mean '\''hdfs.roundUnit" "mean '\''hdfs.rollSize" \
		"does not list ri; did you mean '\''r1" &&
	vary "2s/a1/al/" && finds "a.conf:2: warning" "mean '\''a1.channels" &&
	vary "4s/r1/ri/" && finds "source r1: left out" "a.conf:4: warning" "mean '\''r1" &&
	vary "5s/collector/colllector/" && finds "a.conf:5: warning" "mean '\''collector01'\'', as on line 11" &&
	vary "" && status_is 65 flume2sh -n -a1 a.conf 2>err && says err "no agent '\''-a1'\''; it has a1"
'

check 'stray blanks, quotes, commas and backslashes are found' '
	vary "" "a1.sinks. s1.hdfs.useLocalTimeStamp = true" && finds "a.conf:13:" "a blank ends the key" &&
	vary "11s,//, //," && finds "a.conf:11: error" "no blank" &&
	vary "" "$I = i1" "$I.i1.type = org.example. Label\$Builder" && finds "a.conf:14:" "a blank in its name" &&
	vary "" "$H.filePrefix = \"web\"" "$(printf "$H.fileSuffix =\302\240.log")" &&
	finds "a.conf:13: warning: the quotes" "a.conf:14: warning: a no-break space" &&
	vary "3s/s1/s0, s1/" && finds "a.conf:3: warning: a comma" &&
	vary "" "$I = i1" "$I.i1.type = regex_filter" "$I.i1.regex = \\w+" &&
	finds "a.conf:15: warning: Flume reads '\''\\w'\'' as '\''w'\''" && gives "rxkeep w+"
'

check 'a component that Flume leaves out is still examined, and stops nothing' '
	vary "3s/s1/s1 s2/" "a1.sinks.s2.type = hdfs" "a1.sinks.s2.hdfs.path = hdfs: //x" \
		"a1.channels.c1.capacity = 5# few" &&
	finds "sink s2: left out" "a.conf:14: warning" "a.conf:15: warning" && gives "sink s2: left out"
'

check 'a repeated key is found, and the last one wins' '
	vary "" "$R.selector.type = replicating" "$R.selector.type = multiplexing" \
		"$R.selector.header = state" "$R.selector.mapping.A = c1" &&
	finds "a.conf:14: warning: '\''$R.selector.type'\'' is also set on line 13" \
		"no selector.default" "nothing sets the header '\''state" &&
	gives "fanout -H state --when A"
'

check 'sinks that lack a type, share a folder or get stuck are found' '
	vary "2s/c1/c1 c2/; 3s/s1/s1 s2/; 7s/c1/c1 c2/" "a1.channels.c2.type = memory" \
		"a1.sinks.s2.channel = c2" "a1.sinks.s1.type = hdfs" &&
	finds "sink s2: left out" "channel c2: no sink takes" "also set on line 9" &&
	gives "sink s2: left out" &&
	sed -n "9,\$s/s1/s2/p" "$SCRATCH/sound.conf" | grep -v channel >>a.conf &&
	finds "folder and prefix of s1" &&
	vary "4s/syslogtcp/netcat/; 5s/host/bind/" && finds "a.conf:11:" "Flume gets stuck" &&
	vary "" "$H.batchSize = 101" && finds "a.conf:13:" "exceed the transactionCapacity" &&
	vary "" "$H.writeFormat = text" && finds "a.conf:13: warning" "this fileType ignores it" &&
	vary "12d" "$H.writeFormat = text" && finds "a.conf:12: error"
'

check 'file patterns that match too much are noted, and a patched source is suspected' '
	vary "4s/syslogtcp/TAILDIR/; 5s/host.*/filegroups = f g/; 6s,port.*,filegroups.f = /logs/app.*," \
		"$R.filegroups.g = /web/.*" "$R.serviceName = shop" &&
	finds "a.conf:6: note" "rotated names" "a.conf:13: note" "swap files" \
		"a.conf:14: error: source r1: stock Flume ignores '\''serviceName" &&
	status_is 65 flume2sh a.conf >a.sh && says a.sh "false MISSING" &&
	flume2sh --map r1 "" a.conf >a.sh && ! grep MISSING a.sh
'

check 'what cannot be carried over is named, and the script refuses to run' '
	vary "9s/hdfs/hbase/" "$I = i1" "$I.i1.type = org.example.Label\$Builder" "$I.i1.field = x" &&
	status_is 65 flume2sh --state "$PWD/state" a.conf >a.sh 2>err && shellcheck a.sh &&
	says err "a.conf:9: error: sink s1" "a.conf:14: error: interceptor i1" &&
	says a.sh "false MISSING '\''interceptor i1, line 14" "false MISSING '\''sink s1, line 9" &&
	status_is 65 bash a.sh 2>err && says err "counterpart of hbase" && test ! -e state &&
	convert a --map r1.i1 "rxhdr -n x ." --map hbase "esput http://127.0.0.1:1" &&
	status_is 65 flume2sh --map r1.i1 jkeep --map s1 cat --map r2 jkeep a.conf >a.sh 2>err &&
	says err "--map r2 names nothing" "'\''cat'\'' gives no receipts"
'

check 'settings that would change the output are refused, not dropped' '
	for line in "$H.codeC = gzip" "$H.rollSize = 1M" "$H.timeZone = Mars/Olympus" \
		"a1.sinks.s1.serializer = avro_event" "a1.sinks.s1.serializer.appendNewline = false" \
		"$H.path = s3a://bucket/x" "$H.path = /%[user]" "$R.clientHostnameHeader = h" \
		"$R.port = http" "a1.channels.c1.type = org.example.Channel" "$H.filePrefix = \${NOBODY}"; do
		vary "" "$line" && finds error: && status_is 65 flume2sh a.conf >a.sh 2>err || exit
	done
'

check 'the HDFS sink keeps Flume'\''s defaults and settings' '
	vary "12d" && gives "--prefix FlumeData --format sequence --roll-interval 30 --roll-size 1024 --roll-count 10" &&
	vary "12s/DataStream/CompressedStream/" "$H.codeC = GzipCodec" "$H.fileSuffix = .log.gz" \
		"$H.round = true" "$H.roundUnit = minute" "$H.roundValue = 10" "$H.timeZone = GMT+08:00" \
		"$H.filePrefix = %{host}/50%-x" "$H.useLocalTimeStamp = true" "$H.idleTimeout = 9" &&
	gives "sethdr --remove timestamp |" "--prefix 50%%-x --compress gzip --suffix .log " \
		"--idle 9 --round 10m --tz Etc/GMT-8" "/logs/%Y%m%d/%{host:-}"
'

check 'a cluster is found by option, by site files or by a guess that is reported' '
	vary "" && gives webhdfs://collector01:9870/logs && says err "a.conf:11: warning" &&
	flume2sh --webhdfs swebhdfs://x,y/ a.conf >a.sh 2>err && test ! -s err && says a.sh swebhdfs://x,y/logs &&
	flume2sh --webhdfs collector01:8020=webhdfs://z --webhdfs webhdfs://x a.conf >a.sh && says a.sh //z/logs &&
	HADOOP_CONF_DIR=/site flume2sh a.conf >a.sh && says a.sh HADOOP_CONF_DIR=/site " hdfs://collector01:8020/" &&
	status_is 64 flume2sh --webhdfs hdfs://x a.conf
'

check 'variables are filled in' '
	vary "" "name = web" "$H.filePrefix = \${name}-\${env:ZONE}-\${sys:a}-\${env:NONE:-b}" &&
	ZONE=east flume2sh -D a=1 a.conf >a.sh 2>err && says a.sh "--prefix web-east-1-b" && ! grep ignores err
'

check 'Kafka'\''s old keys work, and its passwords stay out of the script and the messages' '
	K=a1.sinks.s1 && vary "9s/hdfs/org.apache.flume.sink.kafka.KafkaSink/; 11,12d" \
		"$K.brokerList = k1:9092, k2:9092" "$K.topic = logs" "$K.requiredAcks = 0" \
		"$K.kafka.producer.compression.type = lz4" "$K.kafka.producer.ssl.key.password = hunter2" &&
	gives "kafkaput -b k1:9092,k2:9092 -t logs --format body -X compression.type=lz4 -F" &&
	! grep hunter2 a.sh err
'

check 'sink groups of collectors become one avroput' '
	: >a.conf && conf a <<-\END &&
		[] sources = r ;; channels = c ;; sinks = k1 k2 ;; sinkgroups = g ;; channels.c.type = file
		[sources.r] type = http ;; port = 1 ;; channels = c
		[sinks.k1] type = avro ;; channel = c ;; hostname = spare ;; port = 2
		[sinks.k2] type = avro ;; channel = c ;; hostname = main ;; port = 3
		[sinkgroups.g] sinks = k1 k2 ;; processor.priority.k1 = 5 ;; processor.priority.k2 = 10
		processor.type = failover
	END
	gives "avroput main:3 spare:2" && sed -i s/failover/load_balance/ a.conf &&
	gives "avroput --balance spare:2 main:3"
'

check 'a file with several agents needs -n, and one that is no conf is refused' '
	vary "" && sed s/^a1/a2/ "$SCRATCH/sound.conf" >>a.conf &&
	status_is 64 flume2sh a.conf 2>err && says err "(a1, a2)" && flume2sh --check -n a2 a.conf &&
	status_is 66 flume2sh absent && status_is 65 flume2sh /dev/null && status_is 65 flume2sh /dev/zero &&
	vary "" "x = \\u12" && finds a.conf:13: &&
	iconv -t UTF-16 "$SCRATCH/sound.conf" >a.conf && finds UTF-16
'

finish
