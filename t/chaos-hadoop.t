#!/bin/sh
# The main job into real Hadoop: as it is, through kills and restarts, and through a faulty proxy.
. "$(dirname "$0")/lib.sh"
. "$ROOT/t/chaos.sh"

need python3
export TIME_LIMIT=300
export tag='"type"\s*:\s*"(\w+)"'

# job DEST [--once]: the text of a pipeline from the spool q. Unless it is the last run, its sink
# soon gives up on a server that is down.
job() {
	[ -n "${2-}" ] && patience=0 || patience=300ms
	# shellcheck disable=SC2016 # The pipeline's shell expands it.
	printf 'spool get %s q | jcase -f type -o camel | rxhdr -n logType "$tag" | spool middle | %s' \
		"${2-}" "hdfsput-route --give-up $patience --roll-size 4M '$1/%{logType}'"
}

# feed: gives each run new records, so that the kills find work under way.
feed() {
	part=part$((100 + kills))
	[ ! -e "$part" ] || { spool put q "$part" && rm "$part"; }
}

# fetched FOLDER COUNT: Hadoop's own client finds each record once, whole, in order and in its route.
fetched() {
	hadoop fs -get "$1" got && genlog --camel "$2" >expect && tally --routed --expect expect "$2" got
}

check 'without receipts, the same kills lose or double records' '
	genlog 300000 | spool put q &&
	kill_repeatedly 10 60 "spool get q | cat | jcase -f type -o camel | cat | rxhdr -n logType \"\$tag\" |
		spool middle | cat | hdfsput-route --state state \"out/%{logType}\"" &&
	spool get --once q | jcase -f type -o camel | rxhdr -n logType "$tag" | spool middle |
		hdfsput-route --state state "out/%{logType}" &&
	status_is 1 tally --allow torn --allow disordered --allow hidden 300000 out >counts &&
	! grep "lost=0 doubled=0" counts
'

# shellcheck disable=SC2119 # It needs no settings.
private_hadoop

check 'a live log lands by type, and Hadoop reads back the same bytes' '
	genlog 3000 >log && head -n 1000 log >app.log &&
	spawn "tail -n +1 -F app.log | jcase -f type -o camel | rxhdr -n logType \"\$tag\" | spool |
		hdfsput-route \"$WEBHDFS_URL/live/%{logType}\"" &&
	sed 1,1000d log >>app.log && wait_until "spool stat spool.d | grep -qx \"records 3000\"" &&
	signal TERM $pid && wait $pid &&
	fetched /live 3000 && test "$(ls got | xargs)" = "giftRecord userInfo videoInfo"
'

check 'a million records arrive exactly once through 100 kills and restarts of both nodes' '
	genlog 1000000 | split -d -a 3 -l 5000 - part && spool put q part0?? && rm part0?? &&
	spawn "sleep 3; hadoop kill datanode && hadoop start datanode && hadoop kill namenode && hadoop start namenode" &&
	restarts=$pid &&
	kill_repeatedly 100 120 "$(job "$WEBHDFS_URL/kills")" feed &&
	wait $restarts && eval "$(job "$WEBHDFS_URL/kills" --once)" &&
	fetched /kills 1000000
'

check 'and through kills and a proxy that cuts uploads and drops replies' '
	port=$(free_port) && dest=webhdfs://127.0.0.1:$port/proxied &&
	spawn "exec webhdfs-proxy --cut-upload 0.1 --short-upload 0.05 --drop-upload-reply 0.1 \
		--drop-rename 0.1 --drop-rename-reply 0.2 $port $WEBHDFS_PORT >counts" && proxy=$pid &&
	wait_until "is_listening $port" && genlog 1000000 | spool put q &&
	kill_repeatedly 20 400 "$(job $dest)" &&
	eval "$(job $dest --once)" && kill $proxy && wait $proxy &&
	grep "^cut-upload=[1-9]" counts && grep "^drop-rename-reply=[1-9]" counts &&
	fetched /proxied 1000000
'

finish
