# shellcheck shell=sh disable=SC2154 # lib.sh and the rigs set $pid and the addresses.
# Runs the manual's examples; source it after lib.sh.

# Each display of each page, and of the README, becomes the file $EXAMPLES/PAGE/NUMBER.
EXAMPLES=$SCRATCH/examples
for page in "$ROOT"/man/* "$ROOT/README.md"; do
	mkdir -p "$EXAMPLES/${page##*/}"
	case $page in
	*.md) cat "$page" ;;
	*) sed "s/\\\\(aq/'/g; s/\\\\(dq/\"/g; s/\\\\(ha/^/g; s/\\\\&//g; s/\\\\e/\\\\/g" "$page" ;;
	esac | awk -v folder="$EXAMPLES/${page##*/}" '
		function next_file() { close(file); file = sprintf("%s/%02d", folder, ++n) }
		shown && /^(\.Ed|```)/ { shown = 0; next }
		shown { print >file; next }
		sub(/^\.Dl /, "") { next_file(); print >file }
		/^(\.Bd -literal|```)/ { next_file(); shown = 1 }'
done

# choose PAGE TEXT: copies the one display of PAGE that holds TEXT to the file "example".
choose() {
	chosen=$(grep -lF -- "$2" "$EXAMPLES/$1"/*)
	[ -f "$chosen" ] || fail "not one display of $1 holds this: $2" || return
	cp "$chosen" example
}

# example PAGE TEXT SCRIPT: a case, in which SCRIPT runs that display and asserts its result.
# It starts with the sample logs, and with $dir as a new folder for the root of HDFS.
# shellcheck disable=SC2016,SC2034 # check expands them.
example() {
	example_page=$1 example_text=$2
	grep -lF -- "$2" "$EXAMPLES/$1"/* >>"$SCRATCH/claimed"
	check "$1: $2" 'choose "$example_page" "$example_text" && set_scene && '"$3"
}

set_scene() {
	dir=/$(unique_name) port=$(free_port)
	export HOME="$PWD/home" PENSTOCK_NAME="${dir#/}" TZ=UTC
	unset XDG_CONFIG_HOME
	mkdir -p home etc/penstock var/spool var/log/app var/lib/penstock
	cat >app.log <<-'LOG'
		{"seq":0,"type":"video_info","uid":"u1","timestamp":1715240570000,"os":"ios","level":45}
		{"seq":1,"type":"user_info","uid":"u2","timestamp":1715326970000,"os":"ios","level":7}
		{"seq":2,"type":"gift_record","uid":"u1","timestamp":1715326970000,"level":32}
	LOG
	cp app.log var/log/app/
	cat >access.log <<-'LOG'
		192.0.2.1 - - [09/May/2024:15:42:50 +0800] "GET / HTTP/1.1" 200 5
		192.0.2.2 - - [09/May/2024:15:42:51 +0800] "GET /a HTTP/1.1" 503 0
	LOG
}

# replace REGEX TEXT: edits the example, to point it at a server of the test's.
replace() {
	grep -Eq -- "$1" example || fail "the example lacks $1" || return
	sed -Ei "s#$1#$2#g" example
}

# Writes "script": the example, moved into this folder and onto loopback. Where it starts a
# receiver in the background, the script waits for it to listen, as a person would.
write_script() {
	sed -E "s#([ '=])/(etc|srv|var)/#\1$PWD/\2/#g
		s#webhdfs://(nn|namenode|127\.0\.0\.1):9870#${WEBHDFS_URL-}$dir#
		s#0\.0\.0\.0:#127.0.0.1:#
		s#([ :])(4141|5140|8080|44444)\b#\1$port#g
		s# &\$#\&\nuntil [ -e listening ]; do sleep 0.05; done; trap 'wait \$!' EXIT#" \
		example >script
	! grep -Eo '://[^/]*' script | tr , '\n' | grep -Ev '^(://)?(127\.0\.0\.1:|localhost:|ns$|https?:$)' ||
		fail 'the example would leave this machine'
}

# start: starts the example, which prints to the file "printed".
start() {
	write_script && spawn 'exec bash -e -o pipefail script >printed 2>>err' || return
	example_pid=$pid
	! grep -q ' &$' example || { wait_until "nc -z 127.0.0.1 $port" && : >listening; }
}

# run: runs it to its end, which must be a success.
run() {
	start && status_is 0 wait "$example_pid"
}

# stop_after COUNT PROGRAM [STATUS]: stops a started example once PROGRAM has taken COUNT records.
stop_after() {
	wait_until "pipestat -p -i 20ms $PENSTOCK_NAME |
		grep -q '^penstock_records_in_total.*\"$2\".* $1\$'" 60 &&
		signal TERM "$example_pid" "$2" && status_is "${3:-0}" wait "$example_pid"
}

# follow COUNT PROGRAM [STATUS]: runs an example that would never end.
follow() {
	start && stop_after "$@"
}

# reads TEXT: standard input is TEXT, if tabs and line ends are taken as spaces.
reads() {
	read_text=$(tr '\t' ' ' | paste -sd ' ')
	[ "$read_text" = "$1" ] || fail "expected: $1" "
     got: $read_text"
}

# prints TEXT [FILTER]: the example runs and prints TEXT, or what the shell text FILTER makes TEXT.
prints() {
	run && eval "${2:-cat}" <printed | reads "$1"
}

# Shortens each sample record to its number and type, as in 0:video_info.
brief() {
	sed -E 's/\{"seq":([0-9]),"type":"(\w+)".*/\1:\2/'
}

# files_are FOLDER TEXT: TEXT is each published record under FOLDER, in brief, after its folder.
# A date that comes from the clock reads DAY, and a time TIME.
files_are() {
	(cd "$1" && find . -type f -name '[!._]*' | sort | while read -r file; do
		zstd -dcf "$file" | brief | sed "s#^#${file%/*}/#"
	done) | sed -E 's#^\./##; /2024-05/! s#2[0-9]{3}-?[01][0-9]-?[0-3][0-9]/#DAY/#; s#/[0-9]{4}/#/TIME/#' |
		reads "$2"
}
