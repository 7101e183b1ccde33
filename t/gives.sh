# shellcheck shell=sh
# For tests of filters. Source it after lib.sh.

# gives INPUT OUTPUT COMMAND...: COMMAND turns one into the other and exits 0.
# Both are printf formats. Its stderr is left in err.
# shellcheck disable=SC2059
gives() {
	printf -- "$1" >input && printf -- "$2" >expect && shift 2 &&
		status_is 0 "$@" <input >actual 2>err && diff -au expect actual
}

# refuses TEXT COMMAND...: COMMAND is a usage error whose message holds TEXT.
refuses() {
	refusal=$1 && shift
	status_is 64 "$@" </dev/null 2>err && grep -F -- "$refusal" err
}

# rejects_of PROGRAM: what it rejected in a pipeline that has no home.
rejects_of() {
	cat "$XDG_STATE_HOME/penstock/$1.rejects"
}
