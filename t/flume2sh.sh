# shellcheck shell=sh disable=SC2154 # lib.sh sets $pid.
# What the tests of flume2sh share; source it after lib.sh.

need flume2sh bash shellcheck spool hdfsput-route curl python3

# conf NAME: adds to NAME.conf from a shorthand on stdin. "[sinks.k1]" starts each later key with
# "a1.sinks.k1.", "[]" with "a1.", and ";;" parts the settings of a line. @NAME@ is the variable.
conf() {
	awk '{
		while (match($0, /@[A-Za-z0-9_]+@/))
			$0 = substr($0, 1, RSTART - 1) ENVIRON[substr($0, RSTART + 1, RLENGTH - 2)] \
				substr($0, RSTART + RLENGTH)
		sub(/^[ \t]+/, "")
		if (match($0, /^\[[^]]*\] */)) {
			name = substr($0, 2, index($0, "]") - 2)
			prefix = name == "" ? "a1." : "a1." name "."
			$0 = substr($0, RLENGTH + 1)
		}
		count = split($0, settings, / *;; */)
		for (i = 1; i <= count; i++)
			print prefix settings[i]
	}' >>"$1.conf"
}

# ports NAME...: exports a free port under each name.
ports() {
	for name; do
		export "$name=$(free_port)"
	done
}

# convert NAME [OPTION]...: makes NAME.sh from NAME.conf, which must leave shellcheck content.
convert() {
	script=$1.sh
	shift
	flume2sh --state "$PWD/$script.d" "$@" "${script%.sh}.conf" >"$script" 2>convert.err &&
		shellcheck "$script"
}

# launch NAME [PORT]...: runs NAME.sh as $pid, until it listens on each port.
launch() {
	spawn "exec bash $1.sh >>$1.out 2>>$1.err"
	shift
	for port; do
		wait_until "is_listening $port" || return
	done
}

# halt [PID]: stops a script, which must exit 0.
halt() {
	kill "${1:-$pid}" && status_is 0 wait "${1:-$pid}"
}

# send PORT: passes stdin to a receiver, and prints its answers until it closes.
send() {
	python3 -c '
import socket, sys
with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as peer:
    peer.sendall(sys.stdin.buffer.read())
    peer.shutdown(socket.SHUT_WR)
    sys.stdout.buffer.write(peer.makefile("rb").read())' "$1"
}

# post PORT JSON
post() {
	curl -sSf -d "$2" "http://127.0.0.1:$1"
}

# records FOLDER: prints "PATH:LINE" for what is published in a local folder or, given an absolute
# path, on HDFS. The part of a name that tells files apart is left out.
records() {
	case $1 in
	/*) webhdfs-lines "$WEBHDFS_PORT" "$1" ;;
	*) (cd "$1" 2>/dev/null && grep -ar --exclude='.*' '') ;;
	esac | sed -E 's/\.[0-9]{13,}(-[0-9a-f]+)?/.N/' | sort
}

# await FOLDER COUNT: waits for that many records.
await() {
	wait_until "[ \$(records $1 | wc -l) -ge $2 ]" 90
}

# holds FOLDER LINE...: those are its records.
holds() {
	records "$1" >actual
	shift
	printf '%s\n' "$@" | sort | diff -u - actual
}

# says FILE TEXT...: the file has each text.
says() {
	file=$1
	shift
	for text; do
		grep -qF -- "$text" "$file" || fail "not in $file: $text" "$(cat "$file")" || return
	done
}
