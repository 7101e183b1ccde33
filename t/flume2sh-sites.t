#!/bin/sh
# Typical Flume sites, converted and run against real servers, and beside real Flume.
. "$(dirname "$0")/lib.sh"
. "$ROOT/t/flume2sh.sh"

need kcat java kafkaput
need_flume
need_hadoop
need_kafka
export HDFS_URL KAFKA_BROKERS TZ=UTC

# site NAME [OPTION]...: converts NAME.conf for the cluster.
site() {
	convert "$@" --webhdfs "$WEBHDFS_URL"
}

# place: exports DIR, a new folder on HDFS, and TOP, its address.
place() {
	DIR=/$(unique_name)
	export DIR TOP="$HDFS_URL$DIR"
}

# sink NAME CHANNEL FOLDER PREFIX: prints a sink of text files, for conf.
sink() {
	echo "[sinks.$1] type = hdfs ;; channel = $2 ;; hdfs.path = @TOP@/$3 ;; hdfs.filePrefix = $4"
	echo 'hdfs.fileType = DataStream ;; hdfs.writeFormat = Text ;; hdfs.rollInterval = 1'
}

# dated LINE...: like holds, for $DIR, with D for the folders that the clock has named.
dated() {
	records "$DIR" | sed -E 's,2[0-9]{3}([-/][0-9]+)+,D,' | sort >actual &&
		printf '%s\n' "$@" | sort | diff -u - actual
}

check 'a tailed JSON log has a field recased by a class, and is filed by it' '
	place && printf "{\"type\":\"%s\"}\n" video_info user_info gift_record >app.log &&
	{ sink k c "%{logType}" data && cat <<-\END; } | conf a &&
		hdfs.fileSuffix = .log ;; hdfs.rollSize = 134217728 ;; hdfs.rollCount = 0
		hdfs.useLocalTimeStamp = true
		[] sources = r ;; channels = c ;; sinks = k
		[channels.c] type = file ;; checkpointDir = /data/checkpoint ;; dataDirs = /data/dirs
		[sources.r] type = exec ;; command = tail -F app.log ;; channels = c ;; interceptors = i j
		[sources.r.interceptors] i.type = org.example.Recase$Builder ;; i.jsonField = type
		j.type = regex_extractor ;; j.regex = "type":"(\\w+)" ;; j.serializers = s
		j.serializers.s.name = logType
	END
	site a --map "org.example.Recase\$Builder" "jcase -f type -o camel" && test ! -s convert.err &&
	launch a && await $DIR 3 && halt &&
	holds $DIR "videoInfo/data.N.log:{\"type\":\"videoInfo\"}" \
		"userInfo/data.N.log:{\"type\":\"userInfo\"}" "giftRecord/data.N.log:{\"type\":\"giftRecord\"}"
'

check 'a class labels lines by their first character, and a selector parts them' '
	place && ports P && for n in 1 2 3; do
		sink s$n c$n s$n/%Y-%m-%d-%H line && echo "hdfs.useLocalTimeStamp = true" &&
		echo "[channels.c$n] type = memory ;; capacity = 1000"
	done | conf a && conf a <<-\END &&
		[] sources = r ;; channels = c1 c2 c3 ;; sinks = s1 s2 s3
		[sources.r] type = syslogtcp ;; host = 127.0.0.1 ;; port = @P@ ;; channels = c1 c2 c3
		interceptors = i ;; interceptors.i.type = org.example.Locate$Builder
		[sources.r.selector] type = multiplexing ;; header = location
		mapping.number = c1 ;; mapping.character = c2 ;; mapping.other = c3
	END
	site a --map r.i "rxhdr -n location -w ^[0-9] number -w ^[A-Za-z] character -d other" &&
	launch a $P && printf "%s\n" words 42 .dot | send $P && await $DIR 3 && halt &&
	dated s1/D/line.N:42 s2/D/line.N:words s3/D/line.N:.dot
'

check 'lines from netcat are filed by what precedes their colon' '
	place && ports P && { sink k1 c1 "%{kind}" sys_ && sink k2 c2 "%{kind}" user_ && cat <<-\END; } | conf a &&
		[] sources = r ;; channels = c1 c2 ;; sinks = k1 k2
		channels.c1.type = memory ;; channels.c2.type = memory
		[sources.r] type = netcat ;; bind = 127.0.0.1 ;; port = @P@ ;; channels = c1 c2
		interceptors = i ;; interceptors.i.type = org.example.Kind$Builder
		[sources.r.selector] type = multiplexing ;; header = kind ;; mapping.sys = c1 ;; mapping.user = c2
	END
	site a --map r.i "rxhdr -n kind \"^[^:]*\"" && launch a $P &&
	test "$(printf "%s\n" sys:up user:in web:hit | send $P | xargs)" = "OK OK OK" &&
	await $DIR 2 && halt && holds $DIR sys/sys_.N:sys:up user/user_.N:user:in &&
	spool rejects "$XDG_STATE_HOME" | grep -q web:hit
'

check 'valid JSON goes from files into a Kafka channel, and on from there' '
	place && export TOPIC=$(unique_name) && printf "%s\n" "{\"n\":1}" "{\"n\":" "{\"n\":2}" >app.1.log &&
	conf channel <<-\END && cp channel.conf a.conf && cp channel.conf b.conf && conf a <<-\END &&
		[] channels = c
		[channels.c] type = org.apache.flume.channel.kafka.KafkaChannel ;; parseAsFlumeEvent = false
		kafka.bootstrap.servers = @KAFKA_BROKERS@ ;; kafka.topic = @TOPIC@
		kafka.consumer.group.id = @TOPIC@
	END
		[] sources = r
		[sources.r] type = TAILDIR ;; filegroups = f ;; filegroups.f = @PWD@/app.* ;; channels = c
		positionFile = @PWD@/position.json ;; interceptors = i ;; interceptors.i.type = org.example.Valid
	END
	site a --map org.example.Valid jkeep && launch a &&
	wait_until "[ \$(kcat -b $KAFKA_BROKERS -Ceq -t $TOPIC 2>/dev/null | wc -l) = 2 ]" 90 && halt &&
	{ sink k c x f && echo "[] sinks = k"; } | conf b && site b && launch b && await $DIR 2 && halt &&
	holds $DIR "x/f.N:{\"n\":1}" "x/f.N:{\"n\":2}"
'

check 'a Kafka source with the old keys feeds a Kafka sink' '
	export TOPIC=$(unique_name) && echo key:one | kcat -b $KAFKA_BROKERS -P -K : -t $TOPIC &&
	conf a <<-\END && convert a --brokers $KAFKA_BROKERS && launch a &&
		[] sources = r ;; channels = c ;; sinks = k ;; channels.c.type = memory
		[sources.r] type = org.apache.flume.source.kafka.KafkaSource ;; channels = c ;; topicHeader = from
		zookeeperConnect = 127.0.0.1:1 ;; topic = @TOPIC@ ;; groupId = @TOPIC@
		kafka.consumer.auto.offset.reset = earliest
		[sinks.k] type = org.apache.flume.sink.kafka.KafkaSink ;; channel = c ;; topic = %{from}-out
		brokerList = @KAFKA_BROKERS@ ;; partitionIdHeader = none ;; defaultPartitionId = 0
	END
	wait_until "kcat -b $KAFKA_BROKERS -Ceq -K : -t $TOPIC-out 2>/dev/null | grep -qx key:one" 90 && halt
'

check 'a patched TAILDIR names its service, and a second tier writes to HDFS' '
	place && ports P && mkdir web && printf "%s\n" "10:33 [INFO] 登录" "  at Login" >web/log.txt &&
	conf edge <<-\END && { sink k c web log- && cat <<-\END; } | conf hub &&
		[] sources = r ;; channels = c ;; sinks = k ;; channels.c.type = memory
		[sources.r] type = TAILDIR ;; filegroups = f ;; filegroups.f = @PWD@/web/.* ;; channels = c
		positionFile = @PWD@/position.json ;; serviceName = shop
		[sinks.k] type = avro ;; hostname = 127.0.0.1 ;; port = @P@ ;; channel = c
	END
		[] sources = r ;; channels = c ;; sinks = k ;; channels.c.type = memory
		[sources.r] type = avro ;; bind = 127.0.0.1 ;; port = @P@ ;; channels = c
	END
	site edge --map r "rxsub \"^(?=.*(INFO|WARN|ERROR|DEBUG))\" \"shop \"" &&
	convert hub --site "$HADOOP_SITE" && launch hub $P && hub=$pid && launch edge &&
	await $DIR 2 && halt && halt $hub &&
	holds $DIR "web/log-.N:shop 10:33 [INFO] 登录" "web/log-.N:  at Login"
'

# One agent with every set-up that needs no class: interceptors, copies, a multiplexer and two tiers.
stock() {
	ports STAMP COPY HTTP AVRO && rm -f a.conf && {
		sink stamp stamp "stamp/%{site}/%Y/%m/%d/%H%M" "%{hostname}"
		echo "hdfs.fileSuffix = .log ;; hdfs.round = true ;; hdfs.roundValue = 10 ;; hdfs.roundUnit = minute"
		for name in copy1 copy2; do
			sink "$name" "$name" "%Y/%m/%d/copy" "$name" && echo "hdfs.useLocalTimeStamp = true"
		done
		sink users users mux users && sink orders orders mux orders && sink hub hub "hub/%{type}" log-
		for name in stamp copy1 copy2 users orders edge hub; do
			echo "[channels.$name] type = memory ;; keep-alive = 0"
		done
		cat <<-\END
			[] sources = stamp copy http edge hub
			channels = stamp copy1 copy2 users orders edge hub
			sinks = stamp copy1 copy2 users orders edge hub
			[sources.stamp] type = syslogtcp ;; host = 127.0.0.1 ;; port = @STAMP@ ;; channels = stamp
			interceptors = t h s
			[sources.stamp.interceptors] t.type = timestamp ;; t.preserveExisting = true
			h.type = host ;; h.hostHeader = hostname ;; s.type = static ;; s.key = site ;; s.value = depot
			[sources.copy] type = syslogtcp ;; host = 127.0.0.1 ;; port = @COPY@ ;; channels = copy1 copy2
			[sources.http] type = http ;; bind = 127.0.0.1 ;; port = @HTTP@ ;; channels = users orders
			[sources.http.selector] type = multiplexing ;; header = state ;; default = users
			mapping.USER = users ;; mapping.ORDER = orders
			[sources.edge] type = TAILDIR ;; filegroups = f ;; filegroups.f = @PWD@/web.* ;; channels = edge
			positionFile = @POSITIONS@ ;; maxBackoffSleep = 200 ;; interceptors = x
			[sources.edge.interceptors.x] type = regex_extractor ;; regex = "type":"(\\w+)"
			serializers = s ;; serializers.s.name = type
			[sinks.edge] type = avro ;; hostname = 127.0.0.1 ;; port = @AVRO@ ;; channel = edge
			[sources.hub] type = avro ;; bind = 127.0.0.1 ;; port = @AVRO@ ;; channels = hub
		END
	} | conf a
}

# exercise: gives that agent its input, and waits for all ten records.
exercise() {
	for port in $STAMP $COPY $HTTP; do
		wait_until "is_listening $port" 90 || return
	done
	printf '%s\n' "<13>1 2024-03-05T05:17:09Z web1 app - - - up" "no syslog" | send "$STAMP" &&
		echo "hello twice" | send "$COPY" &&
		post "$HTTP" '[{"headers":{"state":"ORDER"},"body":"sold"},
			{"headers":{"state":"USER"},"body":"joined"}, {"headers":{},"body":"other"}]' &&
		await "$DIR" 10
}

# landed: the records, with D for folders that the present time has named.
landed() {
	records "$DIR" | sed -E '/2024/!s,2[0-9]{3}(/[0-9]+)+,D,' | sort
}

check 'Flume and the script put the same records in the same folders, and the script takes over' '
	printf "%s\n" "{\"type\":\"gift\"}" "{\"type\":\"user\"}" "no type" >web.log &&
	export POSITIONS=$PWD/flume.json && place && stock &&
	spawn "exec \"\$ROOT/t/rigs/flume\" run a1 a.conf 2>flume.err" && exercise &&
	wait_until "grep -qs \"pos.:$(wc -c <web.log),\" flume.json" && kill $pid && { wait $pid || :; } &&
	landed >expect && says expect stamp/depot/2024/03/05/0510/ "hub/log-.N:no type" &&

	cp a.conf flume.conf && first=$DIR && POSITIONS=$PWD/none && place && stock && site a &&
	test ! -s convert.err && launch a && exercise && halt && landed | diff -u expect - &&

	echo "{\"type\":\"late\"}" >>web.log && DIR=$first && site flume && launch flume &&
	await $DIR 11 && halt && echo "hub/late/log-.N:{\"type\":\"late\"}" | sort - expect >both &&
	landed | diff -u both -
'

finish
