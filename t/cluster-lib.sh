# shellcheck shell=sh disable=SC2154 # lib.sh sets $pid and the rig's folder.
# For tests that keep a pipeline running while something happens to t/rigs/cluster.

cluster() { "$ROOT/t/rigs/cluster" -d "$t_cluster_dir" "$@"; }

# The user's own tickets and names play no part.
export KRB5CCNAME="FILE:$SCRATCH/no-tickets" KRB5_CLIENT_KTNAME="$SCRATCH/no-keytab"
unset HADOOP_USER_NAME

produce() {
	count=0
	until [ -e enough ]; do
		genlog --first $count 100 || return
		count=$((count + 100))
		sleep 0.1
	done
	echo $count >count
}

main_job() {
	produce | jcase -f type -o camel | rxhdr -n logType '"type":"(\w+)"' | spool queue |
		hdfsput-route --roll-interval 700ms --give-up 0 "$@"
}

# stream CLUSTER [OPTION]...: starts the main job, to the folder $dir of CLUSTER.
# Its messages go to "err".
stream() {
	stream_dest="$1$dir/%{logType}"
	shift
	: >err
	main_job "$@" "$stream_dest" 2>>err &
	stream_pid=$!
}

new_dir() {
	dir=/$(unique_name)
}

published() {
	cluster ask GET "$dir/videoInfo?op=LISTSTATUS" | grep -o '"pathSuffix":"[^.]' | wc -l
}

# flows: waits until two more files are published. One may have been under way.
flows() {
	before=$(published) && wait_until "[ \$(published) -ge $((before + 2)) ]" 90
}

# complains PATTERN: waits for a message.
complains() {
	wait_until "grep -q -- \"$1\" err" 90
}

# ends_exactly_once: ends the input, and reads the result with Hadoop's own client.
ends_exactly_once() {
	: >enough &&
		status_is 0 wait "$stream_pid" &&
		cluster fs -get "$dir" got &&
		tally --routed "$(cat count)" got
}

# first_file_has TEXT...: each is in the status of the first file of a route.
first_file_has() {
	cluster ask GET "$dir/videoInfo?op=LISTSTATUS" | cut -d '}' -f 1 >status &&
		for text; do
			grep -qF "$text" status || fail "no $text in $(cat status)" || return
		done
}

# is_told PATTERN ARGUMENT...: hdfsput-route, given one record, keeps it and says PATTERN.
is_told() {
	told_pattern=$1
	shift
	: >err
	echo record | hdfsput-route --state "$(unique_name)" --give-up 0 "$@" 2>>err &
	complains "$told_pattern" && crash $!
}
