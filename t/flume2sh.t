#!/bin/sh
# The scripts that flume2sh writes, run against local folders.
. "$(dirname "$0")/lib.sh"
. "$ROOT/t/flume2sh.sh"

# sink NAME CHANNEL [FOLDER]: adds to a.conf a sink that publishes each record at once.
sink() {
	conf a <<-END
		[sinks.$1] type = hdfs ;; channel = $2 ;; hdfs.path = file://$PWD/out/${3:-$1}
		hdfs.fileType = DataStream ;; hdfs.rollCount = 1 ;; hdfs.filePrefix = f
	END
}

# simple: an agent whose source r is described on stdin.
simple() {
	echo '[] sources = r ;; channels = c ;; sinks = k ;; channels.c.type = memory' | conf a &&
		sink k c "$@" && { echo '[sources.r] channels = c' && cat; } | conf a
}

# gone PATTERN: no process has such a command line.
gone() {
	wait_until "! pgrep -s $$ -f '$1' >/dev/null"
}

check 'stock interceptors do what they do in Flume' '
	printf "%s\n" "2024-03-05 id=12 é -x" "2024-03-06 id=7 DEBUG" "@@site=forged	2024-03-07 id=3" >in &&
	simple "%{site}/%{id}/%Y%m%d/%{gone}" <<-\END &&
		type = exec ;; command = cat in ;; interceptors = a b c d e f
		[sources.r.interceptors] a.type = static ;; a.key = site ;; a.value = depot
		b.type = regex_filter ;; b.regex = \\p{Upper}{5} ;; b.excludeEvents = true
		c.type = regex_extractor ;; c.regex = ([\\p{Digit}-]{10}) id=(\\d+) ;; c.serializers = t i
		c.serializers.t.name = timestamp ;; c.serializers.t.pattern = yyyy-MM-dd
		c.serializers.t.type = org.apache.flume.interceptor.RegexExtractorInterceptorMillisSerializer
		c.serializers.i.name = id
		d.type = search_replace ;; d.searchPattern = -(x)|\\u00e9 ;; d.replaceString = \\n$10\\$
		e.type = static ;; e.key = gone ;; f.type = remove_header ;; f.fromList = other, gone
	END
	convert a && bash a.sh &&
	holds out "depot/12/20240305/f.N:2024-03-05 id=12 n0\$ nx0\$" \
		"depot/3/20240307/f.N:@@site=forged	2024-03-07 id=3"
'

check 'values and names stay text' '
	cat >a.conf <<-\END &&
		a1.sources = $(>r)
		a1.channels = `>c` ../d
		a1.sinks = k;>k l
		a1.sources.$(>r).type = exec
		a1.sources.$(>r).command = echo $(>x) `>x` ;>x '\''q'\'' "q" \\ ~ * \u201c
		a1.sources.$(>r).channels = `>c` ../d
		a1.sources.$(>r).interceptors = i
		a1.sources.$(>r).interceptors.i.type = static
		a1.sources.$(>r).interceptors.i.value = '\''\n>x\r\n"$(>x)\\
		a1.sources.$(>r).selector.type = multiplexing
		a1.sources.$(>r).selector.header = key
		a1.sources.$(>r).selector.mapping.'\''\n>x\r\n"$(>x)\\ = `>c`
		a1.sources.$(>r).selector.default = ../d
		a1.channels.`>c`.type = memory
		a1.channels.../d.type = memory
		a1.sinks.k;>k.type = file_roll
		a1.sinks.k;>k.channel = `>c`
		a1.sinks.k;>k.sink.directory = out/$(>x) '\''%Y
		a1.sinks.l.type = null
		a1.sinks.l.channel = ../d
	END
	convert a && launch a && wait_until "ls -A out/*/ | grep -q ." && halt &&
	holds out "\$(>x) '\''%Y/events.N:\$(>x) \`>x\` ;>x '\''q'\'' \"q\" \\ ~ * “" &&
	for name in r c k x d; do test ! -e $name || exit; done
'

check 'SIGTERM publishes what was taken, and ends all that a command started' '
	simple <<-\END && echo "a1.sinks.k.hdfs.rollCount = 0" >>a.conf &&
		type = exec ;; shell = /bin/sh -c ;; command = echo one; sleep 1234 | cat
	END
	convert a && launch a && wait_until "grep -qrs one out" && halt &&
	holds out k/f.N:one && gone "sleep 1234"
'

check 'when a stage dies behind an idle command, the script stops and fails' '
	simple <<-\END &&
		type = exec ;; shell = /bin/sh -c ;; command = echo one; sleep 1235 ;; restart = true
	END
	convert a && launch a && await out 1 && kill -9 $(pids_of $pid hdfsput-route) &&
	status_is 1 wait $pid && says a.err "source_r has failed" && gone "sleep 1235"
'

check 'a command that fails at once stops the other pipelines' '
	ports P && conf a <<-\END && sink k c &&
		[] sources = bad good ;; channels = c ;; sinks = k ;; channels.c.type = memory
		[sources.bad] type = exec ;; command = exit 0 ;; channels = c
		[sources.good] type = netcat ;; bind = 127.0.0.1 ;; port = @P@ ;; channels = c
	END
	convert a && status_is 1 bash a.sh 2>err && says err "env exit 0 has failed" &&
	! is_listening $P
'

check 'a command is restarted if the conf says so' '
	echo "type = exec ;; command = echo again ;; restart = true ;; restartThrottle = 50" | simple &&
	convert a && launch a && await out 3 && halt
'

check 'a stop in mid-stream is clean, and the next run delivers the rest' '
	seq 0 299999 >log && conf a <<-\END && sink k1 c1 && sink k2 c2 &&
		[] sources = r ;; channels = c1 c2 ;; sinks = k1 k2
		channels.c1.type = memory ;; channels.c2.type = file
		[sources.r] type = TAILDIR ;; filegroups = f ;; filegroups.f = @PWD@/log
		positionFile = @PWD@/absent.json ;; channels = c1 c2
	END
	for k in k1 k2; do
		echo "[sinks.$k.hdfs] rollCount = 0 ;; rollSize = 0 ;; rollInterval = 1" | conf a
	done &&
	convert a && launch a && wait_until "test -d out/k1 -a -d out/k2" && halt && launch a &&
	wait_until "cat out/k1/* | tally 300000 >/dev/null && cat out/k2/* | tally 300000 >/dev/null" && halt
'

check 'several sources feed a channel, and several sinks share it' '
	ports P Q && conf a <<-\END && sink k1 c && sink k2 c &&
		[] sources = p q ;; channels = c ;; sinks = k1 k2 ;; channels.c.type = file
		[sources.p] type = netcat ;; bind = 127.0.0.1 ;; port = @P@ ;; channels = c
		[sources.q] type = multiport_syslogtcp ;; host = 127.0.0.1 ;; ports = @Q@ ;; channels = c
	END
	convert a && launch a $P $Q && seq 0 9 | send $P >/dev/null && seq 10 19 | send $Q &&
	await out 20 && halt && cat out/k1/* out/k2/* | sort -n | tally 20
'

check 'copies are cursors of one spool, and survive kill -9 exactly once' '
	seq 0 9 >log && conf a <<-\END && sink k1 c1 && sink k2 c2 &&
		[] sources = r ;; channels = c1 c2 ;; sinks = k1 k2
		channels.c1.type = memory ;; channels.c2.type = file
		[sources.r] type = TAILDIR ;; filegroups = f ;; filegroups.f = @PWD@/lo[g]
		positionFile = @PWD@/absent.json ;; channels = c1 c2
	END
	convert a && says a.sh "spool put -c c1 -c c2" && launch a && await out 5 && crash $pid &&
	seq 10 19 >>log && launch a && await out 40 && halt &&
	cat out/k1/* | tally 20 && cat out/k2/* | tally 20
'

check 'a spooling directory is read as its patterns say, and printed by a logger' '
	mkdir -p "in[1]/deep" && cd "in[1]" && echo caf | tr f "\351" >deep/a.log && echo b >b.tmp.log &&
	echo c >.c.log && echo d >d.txt && echo e >e.log.COMPLETED && cd .. && conf a <<-\END &&
		[] sources = r ;; channels = c ;; sinks = k ;; channels.c.type = memory
		[sinks.k] type = logger ;; channel = c
		[sources.r] type = spooldir ;; spoolDir = @PWD@/in[1] ;; channels = c ;; basenameHeader = true
		includePattern = [^/]*log.* ;; ignorePattern = ^.*\\.tmp.*$ ;; recursiveDirectorySearch = true
		inputCharset = ISO-8859-1
	END
	convert a && launch a && wait_until "test -s a.out -a -e in*/deep/a.log.COMPLETED" && halt &&
	printf "@@basename=a.log\tcaé\n" | diff - a.out && spool stat a.sh.d/c | grep -x "undelivered 0"
'

check 'optional channels, compression and zones make commands that run' '
	echo "type = exec ;; command = echo 1709615229123" | simple "%d/%H" && sink spare o && conf a <<-\END &&
		[] channels = c o ;; sinks = k spare ;; channels.o.type = memory
		[sources.r] channels = c o ;; selector.optional = o ;; interceptors = t u
		[sources.r.interceptors] t.type = regex_extractor ;; t.regex = (.*) ;; t.serializers = s
		t.serializers.s.name = timestamp
		u.type = org.apache.flume.sink.solr.morphline.UUIDInterceptor$Builder ;; u.prefix = id-
		[sinks.k.hdfs] fileType = CompressedStream ;; codeC = gzip ;; timeZone = GMT+8 ;; filePrefix = %{id}
		round = true ;; roundUnit = hour ;; roundValue = 6 ;; inUsePrefix = _ ;; inUseSuffix = .open
	END
	convert a && says a.sh "--optional" && launch a &&
	wait_until "ls out/05/12/id-*.gz out/spare/f.* >/dev/null 2>&1" && halt &&
	test "$(zcat out/05/12/*; cat out/spare/*)" = "$(printf "%s\n" 1709615229123 1709615229123)"
'

check 'a failover group uses the sink of the highest priority' '
	echo "type = exec ;; command = echo one" | simple && sink best c && conf a <<-\END &&
		[] sinks = k best ;; sinkgroups = g
		[sinkgroups.g] sinks = k best ;; processor.type = failover ;; processor.priority.best = 1
	END
	convert a && bash a.sh && holds out best/f.N:one
'

finish
