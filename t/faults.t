#!/bin/sh
# A crash or a failure at each file operation of taildir and spool in turn, and a disk that is really
# full. hdfsput-recovery.t does the same for the sink.
. "$(dirname "$0")/lib.sh"
. "$ROOT/t/faults.sh"

export TIME_LIMIT=600

# sweep PROGRAM FAULT COUNT STEP. Half of the log has been delivered before, unless FRESH is set.
# A lasting fault can only be waited out, so that run is killed.
sweep() {
	pipeline="taildir --once -p pos 'app*' | spool --max-size 64K queue | hdfsput-route out"
	genlog --routes 1 1200 >all && rm -rf start && mkdir start && head -n 600 all >start/app.1 || return
	[ -n "${FRESH-}" ] || (cd start && eval "$pipeline") || return
	sed 1,600d all >start/app
	limit=$(($3 > 100 ? 4 : 600))
	sweep_faults "$@" "timeout -s KILL ${limit}e-1 sh -c \"$pipeline\"" '
		eval "$pipeline" && tally --expect ../all 1200 out'
}

for program in taildir spool; do
	check "$program: a crash at any file operation loses and doubles nothing" '
		FRESH=1 sweep $program crash 1 1 && sweep $program crash 1 1
	'
	for fault in EIO ENOSPC short; do
		check "$program: nor does $fault, once or lastingly" '
			FRESH=1 sweep $program $fault 1 5 && sweep $program $fault 1 3 &&
			sweep $program $fault 99999 9
		'
	done
done

check 'a sync that fails is never acknowledged' '
	seq 0 9 | spool put start/up && spool put start/queue </dev/null &&
	sweep_faults spool EIO 1 1 "env -u LD_PRELOAD spool get --once up | spool put queue" "
		! grep -q sync fault || [ \$faulty_status = 74 ]"
'

check 'a spool that fills the disk that it shares with staging drains by itself' '
	mkdir disk && unshare -rm mount -t tmpfs small disk 2>/dev/null ||
		CI="" skip_all "this user cannot mount a file system"
	genlog --routes 1 600000 >log && touch out && unshare -rm sh -ec "
		mount -t tmpfs -o size=40m small disk
		spool disk/queue log 2>err | hdfsput-route --give-up 0 -z zstd out/logs 2>sink.err &
		until grep -qsE \"nearly full|No space\" err; do sleep 0.05; done
		rm out && wait \$!" &&
	tally 600000 out
'

finish
