#!/bin/sh
# The progress bar, on a pseudo-terminal.
. "$(dirname "$0")/lib.sh"

need rxkeep script
export TERM=xterm SHELL=/bin/sh
genlog --size 256 131072 >"$SCRATCH/log"

# on_terminal SCRIPT: what it shows goes to the file "screen".
on_terminal() {
	script --quiet --flush --return --command "$1" /dev/null >screen
}

check 'work that lasts shows its share, rate and time left, and wipes them at the end' '
	on_terminal "rxkeep . $SCRATCH/log | rxkeep . | {
		until grep -q left screen; do dd bs=128K count=1 status=none; sleep 0.05; done; cat
	} >out" &&
	cmp "$SCRATCH/log" out &&
	grep -E "rxkeep \[#*\.*\] +[0-9]+% of 32 MiB +[0-9.]+ [KMG]?i?B/s +[0-9]+:[0-9]{2} left" screen &&
	test "$(tail -c 4 screen)" = "$(printf "\r\033[K")"
'

check 'there is no bar before a foreign reader, or on a dumb terminal' '
	slowly="{ sleep 0.7; cat; } >/dev/null" &&
	on_terminal "rxkeep . $SCRATCH/log | { dd count=1 status=none; $slowly; } >out &
		TERM=dumb rxkeep . $SCRATCH/log | rxkeep . | $slowly; wait" &&
	cmp /dev/null screen
'

finish
