#!/bin/sh
# From a live, rotating log to a real Hadoop, exactly once through random kill -9s.
. "$(dirname "$0")/lib.sh"
. "$ROOT/t/chaos.sh"
need logrotate taildir jcase rxhdr via spool hdfsput-route
need_hadoop
TIME_LIMIT=${TIME_LIMIT:-400}

# Each piece is one write to a file that is opened anew, as after a daemon's reload.
write_log() {
	next=0
	until [ -e enough ]; do
		genlog --first "$next" 50 >piece && cat piece >>logs/app.log || return
		genlog --first "$next" --camel 50 >>written
		next=$((next + 50))
		sleep 0.02
	done
}

rotate_log() {
	until [ -e enough ]; do
		for how in create copytruncate; do
			sleep 0.4
			for when in delaycompress nodelaycompress; do
				# logrotate does not expect what delaycompress has left behind.
				[ "$when" = delaycompress ] || [ ! -e logs/app.log.1 ] || gzip logs/app.log.1
				printf '%s\n' "$PWD/logs/app.log {" "rotate 2000" "$how" compress "$when" "}" >conf
				logrotate -f -s rotated conf 2>>logrotate.log
				sleep 0.3
			done
		done
	done
}

# A line that is still on disk must have come, and one that rotation destroyed may have.
# copytruncate can also cut a line in two.
compare() {
	for file in logs/*; do
		gzip -dcf "$file" && echo
	done | jcase -f type -o camel | sort >on-disk
	sort -o written written && sort -o delivered delivered || return
	comm -12 on-disk written >owed
	comm -23 owed delivered >lost
	uniq -d delivered >doubled
	comm -13 written delivered | comm -23 - on-disk >invented
	say "$(find logs -type f | wc -l) files" "$(wc -l written owed delivered lost doubled invented)"
	[ "$(find logs -name '*.gz' | wc -l)" -ge 4 ] && [ -s owed ] &&
		[ ! -s lost ] && [ ! -s doubled ] && [ ! -s invented ]
}

# survives FILTERS
survives() {
	folder=/$(unique_name)
	rest="'logs/app.log*' | $1 | spool queue |
		hdfsput-route --roll-size 200K '$WEBHDFS_URL$folder/%{logType}'"
	mkdir logs && : >logs/app.log || return
	spawn write_log && writer=$pid && spawn rotate_log && rotator=$pid &&
		wait_until 'test -e logs/app.log.4.gz' &&
		kill_repeatedly "${KILLS:-100}" 150 "taildir -p pos $rest" &&
		: >enough && wait "$writer" && wait "$rotator" &&
		eval "taildir -p pos --once $rest" 2>err &&
		hadoop fs -cat "$folder/*/*" >delivered && compare
}

MAIN="jcase -f type -o camel | rxhdr -n logType '\"type\":\"(\\w+)\"'"

check 'no line is lost or doubled' 'survives "$MAIN"'
check 'nor with a foreign filter under via' 'survives "via grep -a seq | $MAIN"'

finish
