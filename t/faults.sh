# shellcheck shell=sh
# For tests that spoil each file operation in turn; source it after lib.sh.
# EVERY_FAULT=1 makes every sweep take every step.

# sweep_faults PROGRAM FAULT COUNT STEP SCRIPT AFTER: for N = 1, 1 + STEP and so
# on, until PROGRAM has no Nth file operation: in a fresh copy of the folder
# "start", runs the shell text SCRIPT with COUNT operations failing from the Nth
# on, and then AFTER, which must succeed. t/tools/file-faults.so.c lists the
# faults. $faulty_status is the status that SCRIPT had.
sweep_faults() {
	fault_at=1
	fault_step=$4
	[ -z "${EVERY_FAULT-}" ] || fault_step=1
	while :; do
		rm -rf trial && cp -a start trial && cd trial || return
		FAULT_PROGRAM=$1 FAULT=$2 FAULT_COUNT=$3 FAULT_AT=$fault_at FAULT_LOG=$PWD/fault \
			LD_PRELOAD=$PENSTOCK_BUILD/t/tools/file-faults.so sh -c "$5" 2>log
		# shellcheck disable=SC2034 # For AFTER.
		faulty_status=$?
		eval "$6" >>log 2>&1 ||
			fail "after $2 at operation $fault_at: $(cat fault log)" || return
		cd .. || return
		[ -e trial/fault ] || break
		fault_at=$((fault_at + fault_step))
	done
	[ "$fault_at" -gt 1 ] || fail "$1 met no fault"
}
