#!/bin/sh
. "$(dirname "$0")/lib.sh"

need kafkaput kafkaget kcat java
need_flume
need_hadoop
private_kafka -D num.partitions=3 -D message.max.bytes=300000
B=$KAFKA_BROKERS
DIR=$(unique_name)

GET="kafkaget -b $B -X session.timeout.ms=45000 -X heartbeat.interval.ms=200"
# For a member that will be killed, and then holds up its group until its session ends.
DOOMED="-X session.timeout.ms=2000"
PUT="kafkaput -b $B"

# topic NAME: makes it, and waits until each partition has a leader.
topic() {
	wait_until "[ \"\$(kcat -b $B -L -t $1 -X allow.auto.create.topics=true | grep -c 'leader 1')\" = 3 ]"
}

# messages TOPIC [KCAT-OPTION]...
messages() {
	kcat -b "$B" -C -e -q -X fetch.wait.max.ms=10 -t "$@"
}

# total TOPIC: prints how many messages it has had.
total() {
	kcat -b "$B" -Q -t "$1:0:-1" -t "$1:1:-1" -t "$1:2:-1" | awk '{ n += $NF } END { print n }'
}

# landed FOLDER: prints the published records of a local destination.
landed() {
	find "$1" -type f ! -name '.*' ! -name '_*' -exec cat {} + 2>/dev/null
}

rejects() {
	find "$XDG_STATE_HOME" -name '*.rejects' -exec cat {} +
}

check 'bodies, keys and headers reach the broker intact, and come back' '
	topic both &&
	printf "@@key=k%%201 a=b%%09c\t\377\000x\r\n\nplain\n" >input &&
	$PUT -t both -p 1 input &&
	printf "1|k 1|a=b\tc|\377\000x\r\n1|||\n1|||plain\n" >expect &&
	messages both -f "%p|%k|%h|%s\n" | cmp expect - &&
	printf "two\nlines;@@forged=1\tx;" | kcat -b "$B" -P -t both -p 1 -D ";" -H "odd name=1" &&
	$GET -t both --once >got &&
	grep -a "^@@a=b%09c key=k%201 timestamp=[0-9]\{13\} topic=both partition=1 offset=0	" got &&
	$PUT -t again -p 1 got &&
	messages both -f "%k|%S|%s\n" >expect &&
	messages again -f "%k|%S|%s\n" | cmp expect - &&
	messages again -o 4 -f "%h\n" >headers && grep "^odd name=1," headers && ! grep forged headers
'

check 'headers choose the topic, key and partition, and a bad choice is rejected' '
	cat >input <<-"END" &&
		@@t=a p=2 timestamp=4102444800	one
		@@t=a/b	bad topic
		@@t=a p=x timestamp=4102444800	bad partition
		@@t=a p=7 timestamp=4102444800	no such partition
		@@uid=wu timestamp=4102444800	keyed
	END
	$PUT -t "by.%{t:-none}.%Y" --tz UTC -p "%{p}" -k uid input 2>err &&
	[ "$(messages by.a.2100 -f "%p %s")" = "2 one" ] &&
	[ "$(messages by.none.2100 -f "%k %s")" = "wu keyed" ] &&
	[ "$(rejects | cut -f 2 | xargs)" = "bad topic bad partition no such partition" ]
'

check 'a record over the limit of the broker is kept with the reason, and the rest stay in order' '
	{ genlog --size 100 500 && genlog --first 500 --size 2000000 1 && genlog --first 501 --size 100 499; } >input &&
	$PUT -t large -p 0 input 2>err &&
	sed 501d input >expect && messages large | cmp expect - &&
	sed -n 501p input >expect && rejects | grep "too%20large" | cut -f 2 | cmp expect -
'

check 'a batch that the broker refuses costs only the record at fault' '
	{ genlog 3000 && genlog --first 3000 --size 400000 1 && genlog --first 3001 3000; } >input &&
	$PUT -t batches -p 0 input 2>err &&
	[ "$(rejects | wc -l)" = 1 ] &&
	{ messages batches && rejects; } | tally --allow disordered 6001 &&
	printf "@@timestamp=%s\t%s\n" 1 a 4102444800 future 2 b | $PUT -t times -p 0 --event-time &&
	[ "$(messages times -f "%T %s " | xargs)" = "1000 a 2000 b" ] &&
	rejects | grep "imestamp.*	future$"
'

check 'Flume reads our events, and we read its' '
	topic to-flume && topic from-flume &&
	cat >agent.conf <<-END &&
		a.sources = r
		a.channels = c
		a.sinks = k
		a.channels.c.type = memory
		a.sources.r.channels = c
		a.sources.r.type = org.apache.flume.source.kafka.KafkaSource
		a.sources.r.kafka.bootstrap.servers = $B
		a.sources.r.kafka.topics = to-flume
		a.sources.r.kafka.consumer.auto.offset.reset = earliest
		a.sources.r.batchSize = 10
		a.sources.r.useFlumeEventFormat = true
		a.sources.r.setTopicHeader = false
		a.sinks.k.channel = c
		a.sinks.k.type = org.apache.flume.sink.kafka.KafkaSink
		a.sinks.k.kafka.bootstrap.servers = $B
		a.sinks.k.kafka.topic = from-flume
		a.sinks.k.useFlumeEventFormat = true
	END
	for key in 1 2 3 4 5 6; do printf "@@key=$key who=Zo%%C3%%AB\t\377\000$key\n"; done >input &&
	$PUT -t to-flume --format flume input &&
	spawn "flume a agent.conf 2>flume.log" &&
	wait_until "[ \"\$(total from-flume)\" -ge 6 ]" 90 && crash $pid &&
	messages to-flume -f "%k %p\n" | sort >expect &&
	messages from-flume -f "%k %p\n" | sort -u | cmp expect - &&
	echo "not an event" | $PUT -t from-flume &&
	$GET -t from-flume --format flume --once >got 2>err &&
	! grep -av "who=Zoë" got &&
	cut -f 2 input >expect && cut -f 2 got | sort -u | cmp expect - &&
	rejects | grep "	not an event$"
'

check 'settings come from a properties file; a bad one is named, and a secret is not' '
	printf "\357\273\277# site\r\nbootstrap.servers : $B \r\n\r\ncompression.type=\\\\\r\n  zstd" >good &&
	seq 3 | kafkaput -F good -t settings -p 0 &&
	[ "$(kafkaget -F good -t "^sett.ngs" --format body --once | xargs)" = "1 2 3" ] &&
	printf "acks=all\nmax.request.size=1\n" >bad &&
	status_is 64 $PUT -t x -F bad 2>err && grep "bad, line 2: .*max.request.size" err &&
	printf "sasl.password=\nhunter2\n" >bad &&
	status_is 64 $PUT -t x -F bad 2>err && status_is 64 $PUT -t x -X hunter2 2>>err &&
	! grep hunter2 err &&
	status_is 64 $GET -t x -X enable.auto.commit=true &&
	status_is 64 $PUT -t x -X transactional.id=x &&
	status_is 64 $PUT -t "a b" && status_is 64 kafkaget -t x && status_is 66 $PUT -t x -F absent &&
	status_is 66 $GET -t absent --once
'

check 'with no broker, both give up when told to, and nothing vanishes' '
	down=127.0.0.1:$(free_port) &&
	seq 100 >input &&
	status_is 75 kafkaput -b "$down" -t x --give-up 300ms input 2>err &&
	rejects | cut -f 2 | cmp input - &&
	status_is 75 kafkaget -b "$down" -t x --once --give-up 300ms
'

check 'a foreign reader moves the offsets until a receipt has, and then only with --consume' '
	get="$GET -t peek -g peek --format body --once" &&
	echo 1 | $PUT -t peek -p 0 &&
	[ "$($get | cat)" = 1 ] &&
	echo 2 | $PUT -t peek -p 0 &&
	$get | hdfsput-route "$PWD/out" && [ "$(landed out)" = 2 ] &&
	echo 3 | $PUT -t peek -p 0 &&
	[ "$($get 2>err | cat)" = 3 ] && grep -e --consume err &&
	[ "$($get --consume | cat)" = 3 ] &&
	[ -z "$($get | cat)" ]
'

check '--from latest holds its place from the first run' '
	topic late && echo old | $PUT -t late &&
	get="$GET -t late -g late --from latest --format body --once" &&
	$get >got && echo new | $PUT -t late && $get >>got &&
	[ "$(cat got)" = new ]
'

check 'a stage that is ahead of the offsets makes kafkaget seek; after a reset it does not' '
	get="$GET -t seek -g seek" &&
	genlog 1000 | $PUT -t seek -p 0 &&
	spawn "$get $DOOMED | via sh -c \"while [ ! -e go ]; do touch waiting; sleep 0.05; done; cat\" | spool put queue" &&
	wait_until "[ -e waiting ]" &&
	signal STOP $pid kafkaget && touch go &&
	wait_until "[ -n \"\$(spool replay queue | head -n 1)\" ]" && crash $pid &&
	genlog --first 1000 1000 | $PUT -t seek -p 0 &&
	$get --once | spool put queue &&
	spool get --once queue | tally 2000 &&
	kcat -b "$B" -G seek -o beginning -c 1 -q seek >/dev/null &&
	$get --once | spool put queue &&
	spool get --once queue | tally --first 1 1999
'

check 'a member that is dropped while its reader is stuck goes on without a duplicate' '
	genlog 30000 | $PUT -t stuck -p 0 -X batch.size=200000 &&
	spawn "$GET -t stuck -g stuck --once -X session.timeout.ms=1500 -X max.poll.interval.ms=1500 2>err |
		{ until [ -e go ]; do sleep 0.05; done; cat >got; }" &&
	wait_until "grep -s \"poll interval\" err" && touch go && wait $pid &&
	tally 30000 got
'

# With range, the default, nothing is doubled either.
for strategy in range cooperative-sticky; do
	check "members come and go, and nothing is lost: $strategy" '
		t=$(unique_name) && topic $t &&
		get="$GET -t $t -g $t --verbose" &&
		get="$get -X partition.assignment.strategy=$strategy" &&
		feed() { genlog --first $1 3000 | $PUT -t $t -X sticky.partitioning.linger.ms=0 -X batch.size=200000; } &&
		spawn "$get 2>a.err | hdfsput-route $PWD/out" && a=$pid &&
		feed 0 && wait_until "grep took a.err" &&
		spawn "$get 2>b.err | hdfsput-route $PWD/out" &&
		feed 3000 && wait_until "grep \"took [12]\" b.err" && feed 6000 &&
		signal TERM $a && { wait $a || [ $strategy != range ]; } &&
		feed 9000 &&
		signal TERM $pid && { wait $pid || [ $strategy != range ]; } &&
		$get --once | hdfsput-route "$PWD/out" &&
		landed out | tally --allow disordered --allow doubled 12000 &&
		{ [ $strategy != range ] || landed out | tally --allow disordered 12000; }
	'
done

check 'of two consumers one is killed, and the other takes over' '
	topic two &&
	feed() { genlog --first $1 3000 | $PUT -t two -X sticky.partitioning.linger.ms=0 -X batch.size=200000; } &&
	run="$GET -t two -g two --verbose" &&
	spawn "$run $DOOMED --home a 2>a.err | hdfsput-route $WEBHDFS_URL/$DIR/two" && a=$pid &&
	spawn "$run --home b 2>b.err | hdfsput-route $WEBHDFS_URL/$DIR/two" &&
	wait_until "grep \"took [12]\" a.err && grep \"took [12]\" b.err" &&
	feed 0 && crash $a && feed 3000 &&
	wait_until "tail -n 1 b.err | grep \"took 3\"" &&
	signal TERM $pid && wait $pid &&
	$run --home a --once | hdfsput-route "$WEBHDFS_URL/$DIR/two" &&
	hadoop fs -cat "/$DIR/two/*" | tally --allow doubled --allow disordered 6000
'

check 'files to Kafka to HDFS, through crashes of both pipelines and of the broker' '
	topic main &&
	ship="jkeep \".type != \\\"nothing\\\"\" | $PUT -t main -X batch.size=200000 -X sticky.partitioning.linger.ms=0" &&
	land="hdfsput-route $WEBHDFS_URL/$DIR/main" &&
	start() {
		spawn "taildir -p positions app.log | $ship 2>>put.err" && shipper=$pid &&
		spawn "$GET -t main -g main $DOOMED 2>>get.err | $land" && lander=$pid
	} &&
	more() { had=$(total main) && genlog --first $1 10000 >>app.log && wait_until "[ \"\$(total main)\" -gt $had ]"; } &&
	touch app.log && start && more 0 && more 10000 &&
	crash $shipper && crash $lander && start && more 20000 &&
	kafka kill && genlog --first 30000 10000 >>app.log && kafka start &&
	wait_until "[ \"\$(total main)\" -ge 40000 ]" 90 && more 40000 &&
	signal KILL $shipper kafkaput && signal KILL $lander hdfsput-route &&
	crash $shipper && crash $lander &&
	eval "taildir --once -p positions app.log | $ship" &&
	$GET -t main -g main --once | $land &&
	hadoop fs -cat "/$DIR/main/*" | sort >landed &&
	tally --allow doubled --allow disordered 50000 landed &&
	messages main | sort | cmp - landed
'

finish
