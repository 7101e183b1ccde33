# shellcheck shell=sh
# For the tests of the receivers and avroput.

# serve PROGRAM [OPTION]...: starts a receiver on a new $port, with its records in "out" and its
# messages in "err". Sets $pid.
serve() {
	port=$(free_port) && serve_into '>out' "$@"
}

# serve_into TEXT PROGRAM [OPTION]...: the same on $port, followed by the shell text TEXT.
serve_into() {
	into=$1
	shift
	: >err
	spawn "exec $* --verbose $port 2>>err $into" && wait_until 'grep -q listening err'
}

# stop [PID]: asks a receiver and the stages after it to stop, which they must do cleanly.
stop() {
	signal TERM "${1:-$pid}" && status_is 0 wait "${1:-$pid}"
}

# holds FILE FORMAT [ARGUMENT]...: FILE has exactly what printf prints.
holds() {
	file=$1
	shift
	# shellcheck disable=SC2059 # The caller gives the format.
	printf "$@" >expected && diff -a -u expected "$file"
}

has_lines() {
	[ -f "$1" ] && [ "$(wc -l <"$1")" -ge "$2" ]
}

# peak_below MIB PID: a sanitizer's own memory would swamp the figure, so then it is not checked.
peak_below() {
	grep -q libasan "/proc/$2/maps" && return
	peak=$(awk '$1 == "VmHWM:" { print int($2 / 1024) }' "/proc/$2/status")
	[ "$peak" -lt "$1" ] || fail "it took $peak MiB"
}

certify_all() {
	certify ca && certify other-ca && certify server ca && certify client ca &&
		certify stranger other-ca
}
