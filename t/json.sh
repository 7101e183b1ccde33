# shellcheck shell=sh
# For the tests of the JSON filters.

# gives INPUT OUTPUT COMMAND...: COMMAND turns the one into the other, and exits 0.
# Both are printf formats; each gets a last newline, unless OUTPUT is empty.
# shellcheck disable=SC2059
gives() {
	printf -- "$1\n" >input
	printf -- "${2:+$2\n}" >expect
	shift 2
	status_is 0 "$@" <input >actual 2>err || return
	diff -au expect actual || fail "from: $*"
}

# said TEXT: the last command wrote TEXT to stderr.
said() {
	grep -aqF -- "$1" err || fail "stderr lacks: $1"
}

# refuses TEXT COMMAND...: COMMAND is a usage error that says TEXT.
refuses() {
	text=$1
	shift
	status_is 64 "$@" </dev/null 2>err && said "$text"
}

# rejected: prints the bodies in the rejects files.
rejected() {
	find "$XDG_STATE_HOME" -type f -path '*reject*' -exec cat {} + | cut -f 2-
}

# nested DEPTH: prints a record with arrays that deep before its type.
nested() {
	printf '{"deep":'
	head -c "$1" /dev/zero | tr '\0' '['
	head -c "$1" /dev/zero | tr '\0' ']'
	printf ',"type":"a_b"}\n'
}
