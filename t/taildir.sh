# shellcheck shell=sh
# What the tests of taildir share. Positions are in pos, output in out and messages in err.

once() {
	taildir -p pos --once "$@" >out 2>err
}

# follow ARGUMENT...: starts a run that appends to out, and sets $pid.
follow() {
	: >>out
	taildir -p pos "$@" >>out 2>err &
	pid=$!
}

stop() {
	kill "$pid" && wait "$pid"
}

has_lines() {
	wait_until "test \$(wc -l <out) -ge $1"
}

# gave LINE...: the output is exactly these.
gave() {
	for line; do echo "$line"; done | diff -u - out
}

# put PATH MINUTES: makes a file of that age, which holds its own name.
put() {
	echo "${1##*/}" >"$1" && touch -d "$2 minutes ago" "$1"
}

# With these, the positions are as a crash before their saving would leave them.
save_positions() {
	cp pos saved
}

restore_positions() {
	cp saved pos && cp saved pos.copy
}
