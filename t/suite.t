#!/bin/sh
# What holds for every program, and for the ways in which they are built and installed.
. "$(dirname "$0")/lib.sh"

need make mandoc bash
programs="$(ls "$PENSTOCK_BUILD/bin") penstock-ctl"
PATH=$PATH:$ROOT/scripts

# make_as_built ARGUMENT...: uses the programs under test, whatever flags they were built with.
make_as_built() {
	MAKEFLAGS='' make -s --no-print-directory -C "$ROOT" -o all B="$PENSTOCK_BUILD" "$@"
}

# each FUNCTION: calls it for every program, and names all that fail.
each() {
	faulty=
	for program in $programs; do
		"$1" "$program" || faulty="$faulty $program"
	done
	[ -z "$faulty" ] || fail "wrong in:$faulty"
}

options_in_help() {
	"$1" --help | sed -En 's/^ +(-., )?--([a-z0-9-]+).*/\2/p' | grep -Evx 'help|version|verbose'
}

# A page may mention another program's options in its text, but not in a list.
matches_its_page() {
	options_in_help "$1" | sort -u >help
	grep -Eo 'Fl \\?-[a-z0-9-]+' "$ROOT/man/$1.1" | sed 's/^[^-]*-//' | sort -u >mentioned
	grep '^\.It .*Fl' "$ROOT/man/$1.1" | grep -Eo 'Fl \\?-[a-z0-9-]+' | sed 's/^[^-]*-//' |
		grep -Evx 'help|version|verbose' | sort -u >listed
	! { comm -23 help mentioned && comm -13 help listed; } | grep .
}

has_a_whole_page() {
	for section in NAME SYNOPSIS DESCRIPTION 'EXIT STATUS' EXAMPLES 'SEE ALSO'; do
		grep -qx ".Sh $section" "$ROOT/man/$1.1" || return
	done
}

has_help_and_version() {
	"$1" --help >out 2>err && grep -q "^usage: $1" out && grep -q '^example: ' out &&
		"$1" --version >out 2>>err && echo "$1 (Penstock) $version" | cmp - out && test ! -s err
}

refuses_an_unknown_option() {
	status_is 64 "$1" --no-such-option >out 2>err && test ! -s out &&
		grep -qx "$1: .*'--no-such-option'; try '$1 --help'" err
}

is_installed() {
	env -i PATH="$top/bin:/usr/bin:/bin" ASAN_OPTIONS="$ASAN_OPTIONS" "$top/bin/$1" --version &&
		test -f "$top/share/man/man1/$1.1" && test -f "$top/share/bash-completion/completions/$1"
}

# completions WORD...: what bash offers for the last word.
completions() {
	bash -c '. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
		_penstock "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}"' \
		"$SCRATCH/root/opt/pen stock/share/bash-completion/completions/penstock" "$@"
}

version=$(sed -n 's/^VERSION = //p' "$ROOT/Makefile")

check 'every program has --help and --version' 'each has_help_and_version'
check 'every program refuses an unknown option in one line' 'each refuses_an_unknown_option'
check 'every program has a page with the usual sections' 'each has_a_whole_page'
check '--help and the page have the same options' 'each matches_its_page'

check 'every Penstock page that a page refers to exists' '
	sed -En "s/^\.Xr (penstock[a-z-]*) ([17]).*/\1.\2/p" "$ROOT"/man/* | sort -u >wanted &&
	test -s wanted && ls "$ROOT/man" | comm -13 - wanted >missing && diff /dev/null missing
'

check 'each layer of common uses only those before it, and no program uses another' '
	cd "$ROOT" && later="base disk text flow net" &&
	test "$(ls common | xargs)" = "$(echo "$later" | xargs -n 1 | sort | xargs)" &&
	while layer=${later%% *} && [ "$layer" != "$later" ]; do
		later=${later#* }
		! grep -rE "^#include \"($(echo "$later" | tr " " "|"))/" "common/$layer" || exit
	done &&
	! grep -rE "^#include \"(\.\.|cmd)/" common cmd
'

check 'make install honours DESTDIR and PREFIX, and the programs work from there' '
	need jcase rxhdr spool hdfsput-route &&
	make_as_built install DESTDIR="$SCRATCH/root" PREFIX="/opt/pen stock" &&
	top="$SCRATCH/root/opt/pen stock" &&
	test "$(ls "$SCRATCH/root")" = opt && each is_installed &&
	grep -F "PATH=/opt/pen stock/bin:" "$top/lib/systemd/system/penstock@.service" &&
	genlog 1000 >log &&
	(
		PATH=$top/bin:/usr/bin:/bin
		jcase -f type -o camel log | rxhdr -n t "\"type\":\"(\\w+)\"" | spool | hdfsput-route "out/%{t}"
	) &&
	tally --routed 1000 out
'

check 'bash completes options and subcommands, and leaves values to the shell' '
	make_as_built install DESTDIR="$SCRATCH/root" PREFIX="/opt/pen stock" &&
	test "$(completions pipestat --max)" = "--max-age --max-backlog --max-rejected" &&
	test "$(completions penstock-ctl st)" = "start status stop" &&
	test "$(completions spool ver)" = verify &&
	test "$(completions penstock-ctl --hosts -)" = "" &&
	test "$(completions penstock-ctl -f -)" = "" &&
	test "$(completions pipestat --json --w)" = --watch
'

check 'a missing library leaves out only the programs that need it' '
	cat >pkg-config <<-\SCRIPT && chmod +x pkg-config &&
		#!/bin/sh
		case $* in *rdkafka* | *libevent*) exit 1 ;; esac
		exec pkg-config "$@"
	SCRIPT
	MAKEFLAGS= make -n -C "$ROOT" B="$PWD/build" PKG_CONFIG="$PWD/pkg-config" >plan &&
	grep -q "kafkaput is left out: it needs rdkafka" plan &&
	grep -q "recv-http is left out: it needs.*libevent" plan &&
	! grep -E -e "-lrdkafka|-levent|-o [^ ]*/bin/kafkaput" plan &&
	test "$(grep -Ec -e "-o [^ ]*/bin/(jcase|rxhdr|spool|hdfsput-route) " plan)" = 4
'

check 'the package depends on the libraries that its programs load' '
	need dpkg-deb dpkg-shlibdeps &&
	mkdir build && ln -s "$PENSTOCK_BUILD/bin" build/bin &&
	make_as_built deb B="$PWD/build" >out &&
	dpkg-deb -f build/penstock_"$version"_*.deb Depends >depends &&
	grep "libc6 (>= .*libcurl.*libjq1.*libpcre2-8-0.*libzstd1" depends &&
	! grep -e -dev depends &&
	dpkg-deb -x build/*.deb root &&
	root/usr/bin/jcase --version && test -f root/usr/share/man/man7/penstock-operations.7.gz
'

finish
