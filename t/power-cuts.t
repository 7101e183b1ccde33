#!/bin/sh
# Power cuts on ext4 and XFS, at chosen file operations of each stage. CUTS=N makes N of them on each
# file system, for a long run.

# In a mount namespace, nothing stays mounted however the test ends.
if [ -z "${POWER_NAMESPACE-}" ] && unshare -m true 2>/dev/null; then
	POWER_NAMESPACE=1 exec unshare -m sh "$0"
fi
. "$(dirname "$0")/lib.sh"

[ -n "${POWER_NAMESPACE-}" ] || CI='' skip_all 'only root can mount a loop device'
need mkfs.ext4 mkfs.xfs python3
need_hadoop
cuts=${CUTS:-24}
export TIME_LIMIT=$((cuts * 2 + 120))

# new_disk TYPE
new_disk() {
	trap "umount -l disk" EXIT
	truncate -s 320M image && "mkfs.$1" -q image && mkdir disk && mount -o loop image disk
}

remount() {
	wait_until 'umount disk 2>/dev/null' && mount -o loop image disk
}

# cut_short PROGRAM N SCRIPT: runs SCRIPT, cuts the power at PROGRAM's Nth file operation or else at
# the end, and mounts the disk again.
cut_short() {
	tools=$PENSTOCK_BUILD/t/tools
	rm -f cut && : >names || return
	FAULT_PROGRAM=$1 FAULT=hang FAULT_AT=$2 FAULT_LOG=$PWD/cut NAME_LOG=$PWD/names \
		LD_PRELOAD="$tools/file-faults.so $tools/name-log.so" sh -c "$3" 2>>cuts.err &
	pid=$!
	until [ -e cut ] || ! is_running "$pid"; do sleep 0.005; done
	power-cut disk && crash "$pid" && remount
}

# pipeline SHAPE DIR DEST
pipeline() {
	middle="spool --max-size 64K $2/queue |"
	options=
	case $1 in
	direct) middle= ;;
	staged) options='-z zstd' ;;
	esac
	echo "taildir --once -p $2/pos '$2/log*' | rxhdr -n type '\"type\":\"(\\w+)\"' | $middle" \
		"hdfsput-route --roll-count 150 $options '$3/%{type}'"
}

# round SEED SHAPE DEST: from nothing, four cuts while a log grows unsynced, and a last run. Then
# DEST must hold just what the log does, which the cuts may have shortened.
round() {
	dir=disk/$1
	script=$(pipeline "$2" "$dir" "$3")
	mkdir "$dir" && : >"$dir/log" && sync -f disk || return
	awk -v seed="$1" -v shape="$2" 'BEGIN {
		srand(seed)
		split("taildir 30 hdfsput-route 90 spool 60", word)
		for (i = 0; i < 4; i++) {
			choice = 2 * int(rand() * (shape == "direct" ? 2 : 3))
			print i, word[choice + 1], 1 + int(rand() * word[choice + 2]), int(rand() * 2)
		}
	}' >plan
	while read -r step program operation strict <&8; do
		genlog --first $((step * 900)) 900 >>"$dir/log" &&
			cut_short "$program" "$operation" "$script" || return
		[ "$strict" = 0 ] || { forget-names names disk && sync -f disk; } || return
	done 8<plan
	# A cut can leave the log ending in mid-line, and taildir waits for such a line's end.
	[ -z "$(tail -c 1 "$dir/log" | tr '\0' x)" ] || echo end >>"$dir/log"
	sh -c "$script" 2>>cuts.err || fail "round $1 ($2) needs help to restart: $(cat plan)"
}

# arrived LOG FOLDER: the files have the lines of the log once each, and none is hidden.
arrived() {
	sort "$1" >expect && find "$2" -type f -exec zstd -qdcf {} + | sort >actual &&
		cmp expect actual && test -z "$(find "$2" -name '.*')"
}

for type in ext4 xfs; do
	check "$cuts cuts on $type lose and double nothing" '
		new_disk $type && set -- plain staged direct &&
		for seed in $(seq $((cuts / 4))); do
			round $seed $1 disk/$seed/out && mkdir -p disk/$seed/out &&
			arrived disk/$seed/log disk/$seed/out || fail "in round $seed ($1): $(cat plan)" || exit
			rm -r disk/$seed && set -- $2 $3 $1
		done
	'
done

check 'nor do cuts under a pipeline into Hadoop' '
	new_disk ext4 && top=/$(unique_name) &&
	for seed in 1 2 3; do round $seed plain "$WEBHDFS_URL$top/$seed" || exit; done &&
	hadoop fs -get $top got && for seed in 1 2 3; do arrived disk/$seed/log got/$seed || exit; done
'

check 'what a receiver has called stored survives a cut straight after its answer' '
	need curl && new_disk ext4 && http=$(free_port) && avro=$(free_port) &&
	for first in 0 100 200; do
		spawn "recv-http $http | spool put disk/http" && receivers=$pid &&
		spawn "recv-avro $avro | spool put disk/avro" &&
		wait_until "is_listening $http && is_listening $avro" && genlog --first $first 100 >log &&
		if [ $first = 100 ]; then
			avroput 127.0.0.1:$avro <log && curl -sSf --data-binary @log 127.0.0.1:$http
		else
			curl -sSf --data-binary @log 127.0.0.1:$http && avroput 127.0.0.1:$avro <log
		fi &&
		power-cut disk && crash $pid && crash $receivers && remount || exit
	done &&
	spool cat disk/http | tally 300 && spool cat disk/avro | tally 300
'

# survives SHAPE PROGRAM N: one cut, with the worst outcome for names, after a first run.
survives() {
	rm -rf disk/run && mkdir disk/run && genlog 300 >disk/run/log && sync -f disk &&
		genlog --first 300 300 >>disk/run/log &&
		script=$(pipeline "$1" disk/run disk/run/out) && cut_short "$2" "$3" "$script" &&
		forget-names names disk && genlog --first 600 300 >>disk/run/log || exit
	timeout 20 sh -c "$script" && mkdir -p disk/run/out && arrived disk/run/log disk/run/out
}

# is_needed GLOB SHAPE PROGRAM: without the syncs of GLOB, some cut gives a wrong result.
is_needed() {
	for operation in 999 $(seq 60 -3 1); do
		if ! (export SKIP_SYNC="$1" && survives "$2" "$3" "$operation") >needed.log 2>&1; then
			say "without syncs of $1: $(tail -n 1 needed.log)"
			survives "$2" "$3" "$operation"
			return
		fi
	done
	fail "no cut showed the want of the syncs of $1"
}

check 'the test fails with any one kind of sync taken out' '
	new_disk ext4 &&
	is_needed "*/log" plain taildir &&
	is_needed "*/pos" plain taildir &&
	is_needed "*.seg" plain hdfsput-route &&
	is_needed "*/queue" plain hdfsput-route &&
	is_needed "*/cursors/default" plain hdfsput-route &&
	is_needed "*/sink/journal" plain hdfsput-route &&
	is_needed "*/sink/staged-*" staged hdfsput-route &&
	is_needed "*/sink" staged hdfsput-route &&
	is_needed "*/out/*/.*" plain hdfsput-route &&
	is_needed "*/out/*_info" plain hdfsput-route
'

finish
