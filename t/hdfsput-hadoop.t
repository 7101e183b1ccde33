#!/bin/sh
# What hdfsput-route does only on a cluster: live files, early warnings and doubtful renames.
. "$(dirname "$0")/lib.sh"
. "$ROOT/t/sink.sh"

need curl python3
need_hadoop

# ask METHOD PATH OPERATION: one request to the NameNode.
ask() {
	curl -sSfL -X "$1" "http://127.0.0.1:$WEBHDFS_PORT/webhdfs/v1$2?user.name=$(id -un)&op=$3"
}

# names FOLDER
names() {
	ask GET "$1" LISTSTATUS 2>/dev/null | grep -o '"pathSuffix":"[^"]*' | cut -d '"' -f 4
}

# contents FOLDER [PATTERN]: of its files, hidden or not.
contents() {
	for name in $(names "$1" | grep "${2-}"); do
		ask GET "$1/$name" OPEN 2>/dev/null
	done
}

# proxy OPTION...: starts an unreliable proxy on $port.
proxy() {
	spawn "exec webhdfs-proxy $port $WEBHDFS_PORT $* >/dev/null" && proxy=$pid &&
		wait_until "is_listening $port"
}

# await_records N FOLDER
await_records() {
	wait_until "contents $2 | tally $1 >/dev/null" 60
}

check '--live shows records before the roll, and leaves only the complete file' '
	dir=/$(unique_name) &&
	feed "exec hdfsput-route --live 100ms --in-use-prefix= $WEBHDFS_URL$dir" &&
	seq 0 4 >&3 && await_records 5 $dir && seq 5 9 >&3 && await_records 10 $dir &&
	names $dir | grep -q "^events.*\.tmp$" && seq 10 14 >&3 && end_feed &&
	contents $dir | tally 15 && ! names $dir | grep tmp
'

check 'a live file that is tampered with, or left by a crash, is replaced' '
	dir=/$(unique_name) && feed "exec hdfsput-route --live 100ms $WEBHDFS_URL$dir 2>err" &&
	seq 0 4 >&3 && await_records 5 $dir && ask DELETE "$dir/$(names $dir)" DELETE &&
	seq 5 9 >&3 && await_records 10 $dir && crash $pid &&
	hdfsput-route $WEBHDFS_URL$dir </dev/null && contents $dir | tally 10 &&
	! names $dir | grep tmp
'

# is_leased FOLDER: whether a file in it is open for writing.
is_leased() {
	curl -sS "http://127.0.0.1:$WEBHDFS_PORT/fsck?ugi=$(id -un)&openforwrite=1&files=1&path=$1" |
		grep -q OPENFORWRITE
}

check 'a live file whose lease someone else holds is left for a new one' '
	dir=/$(unique_name) && feed "exec hdfsput-route --live 100ms $WEBHDFS_URL$dir 2>err" &&
	sink=$pid && seq 0 4 >&3 && await_records 5 $dir && taken=$(names $dir) &&
	url=$(curl -sS -X POST -o /dev/null -w "%{redirect_url}" \
		"http://127.0.0.1:$WEBHDFS_PORT/webhdfs/v1$dir/$taken?user.name=$(id -un)&op=APPEND") &&
	wait_until "! is_leased $dir" && mkfifo held &&
	spawn "exec curl -sf -X POST -T - \"$url\" 3>&- <>held" && wait_until "is_leased $dir" &&
	seq 5 9 >&3 && wait_until "names $dir | grep -qvxF $taken" 60 &&
	pid=$sink && end_feed && contents $dir | tally 10 && grep -i lease err
'

check 'a server that is often busy makes no small files' '
	dir=/$(unique_name) && port=$(free_port) && proxy --busy 0.1 && typed 34000 >log &&
	hdfsput-route --verbose --roll-size 1M "webhdfs://127.0.0.1:$port$dir/%{type}" log 2>err &&
	hadoop fs -get $dir out && tally --routed 34000 out && full=$(find out -type f -size +1000k | wc -l) &&
	test $full -ge 7 && test $(($(count out) - full)) -le 3 && grep "$full rolled by size" err
'

check 'a wrong host is reported before any record comes' '
	feed "exec hdfsput-route webhdfs://127.0.0.1:$(free_port)/logs 2>err" &&
	wait_until "grep -q refused err" && end_feed
'

check 'a denied path is reported long before the roll, and retried' '
	dir=/$(unique_name) && ask PUT $dir "MKDIRS&permission=755" &&
	feed "exec hdfsput-route --user guest $WEBHDFS_URL$dir 2>err" && seq 0 9 >&3 &&
	wait_until "grep -q denied err" && kill -HUP $pid &&
	ask PUT $dir "SETPERMISSION&permission=777" && end_feed && contents $dir | tally 10
'

check 'the files of a route appear in order, though their uploads fail and overtake each other' '
	dir=/$(unique_name) && port=$(free_port) && proxy --cut-upload 0.3 --drop-rename-reply 0.3 &&
	spawn "seq 0 11 | hdfsput-route --roll-count 1 webhdfs://127.0.0.1:$port$dir 2>err" &&
	while is_running $pid; do
		names $dir | grep "^events" >>seen
		echo >>seen && sleep 0.05
	done && wait $pid && contents $dir ^events | tally 12 && names $dir >all &&
	awk "NR == FNR { all[NR] = \$0; next } !\$0 { n = 0; next } \$0 != all[++n] { exit 1 }" all seen
'

check 'a file that is under neither name is never sent again unasked' '
	dir=/$(unique_name) && port=$(free_port) && proxy --drop-rename 1 &&
	dest=webhdfs://127.0.0.1:$port$dir &&
	spawn "seq 0 9 | hdfsput-route $dest 2>err" && wait_until "grep -q rename err" && crash $pid &&
	kill $proxy && wait $proxy && proxy && ask DELETE "$dir/$(names $dir)" DELETE &&
	status_is 75 hdfsput-route $dest </dev/null 2>err && grep -q -- --adopt err &&
	test -z "$(names $dir)" && hdfsput-route --adopt $dest </dev/null && contents $dir | tally 10
'

check 'markers and --exec work on HDFS' '
	dir=/$(unique_name) &&
	for late in "0 1 9000" 2; do
		stamped $late | hdfsput-route --tz UTC --marker=a --writers 1 --exec "echo \$2 >>seen" \
			"$WEBHDFS_URL$dir/%H" || exit
	done && test "$(names $dir/00 | grep -v ^events | xargs)" = "_DONE.a.3 _SUCCESS" &&
	test "$(grep -cx "$WEBHDFS_URL$dir/00" seen)" = 2
'

finish
