#!/bin/sh
# rxhdr, rxkeep, rxsub and sethdr.
. "$(dirname "$0")/lib.sh"
. "$ROOT/t/filters.sh"
need rxhdr rxkeep rxsub sethdr

check 'rxhdr takes groups by order, by name, or the whole match' '
	gives "a 1\nnone\n" "@@k=a v=1\ta 1\n@@\tnone\n" rxhdr -n k -n v "(\w) (\d)" &&
	grep "1 with no match" err &&
	gives "a 1\n" "@@k=a v=1\ta 1\n" rxhdr -n k "(\w) (?<v>\d)" && ! test -s err &&
	gives "a 12" "@@n=12\ta 12\n" rxhdr -n n "\d+" &&
	gives "b\n" "@@y=b\tb\n" rxhdr "(?<x>a)?(?<y>b)"
'

check 'rxhdr replaces its header, keeps the others and encodes values' '
	gives "@@k=old z=1\ta b%%\n" "@@k=a%%20b%%25 z=1\ta b%%\n" rxhdr -n k ".+" &&
	gives "@@f=/x/a.log\tb\n" "@@f=x n=a\tb\n" rxhdr -H f -n f -n n "/(\w)/(\w)" &&
	gives "@@k=1\tb\n" "@@c=@\t@@k=1\tb\n" rxhdr --raw -n c "^."
'

check 'rxhdr classifies by the first rule that matches' '
	gives "1a\na1\n.\n\n" "@@c=digit\t1a\n@@c=word\ta1\n@@c=other\t.\n@@c=other\t\n" \
		rxhdr -n c --when "^\d" digit --when "^\w" word --default other && ! test -s err
'

check 'rxhdr --values keeps its columns, and cannot forge a header' '
	gives "@@h=1\ta 1\n-\n" "a\t1\ta 1\n\t\t-\n" rxhdr --values "(\w) (\d)" &&
	gives "a\tb\n" "a\\\\tb\ta\tb\n" rxhdr --values ".+" &&
	gives "@@.esc=1\ta\\\\nb\n" "a\ta\\\\nb\n" rxhdr --values "a" &&
	gives "x @@a=b\n" "\\\\@@a=b\tx @@a=b\n" rxhdr --values "@.*"
'

check 'a BOM and a CR are not matched, and are kept' '
	in="\357\273\277a\r\nb\r\n" &&
	gives "$in" "@@k=a\t\357\273\277a\r\n@@k=b\tb\r\n" rxhdr -n k "^(.*)$" &&
	gives "$in" "$in" rxkeep "^\w$" &&
	gives "$in" "\357\273\277<a>\r\n<b>\r\n" rxsub ".+" "<\$0>"
'

check 'UTF-8 is matched by characters, and anything else by bytes' '
	gives "中文\n" "@@k=中\t中文\n" rxhdr -n k "^." &&
	gives "中文\n" "-中-文-\n" rxsub "" - &&
	gives "中文\n" "中-\n" rxsub "[^\x{4e2d}]" - &&
	gives "a中\377é\n" "a-\377é\n" rxsub "[一-龥]" - &&
	gives "É\n" "É\n" rxkeep -i é &&
	gives "pw=\326\320\0x end\n" "pw=*\n" rxsub "(pw=).*" "\$1*" &&
	gives "a\326\320\n" "a-\n" rxsub "$(printf "\326\320")" -
'

# stamp TEXT MILLISECONDS [OPTION]...
stamp() {
	text=$1 wall=$2 && shift 2
	gives "$text\n" "@@${wall:+timestamp=$wall}\t$text\n" rxhdr -n timestamp "$@" ".+"
}

check 'event time comes from epoch numbers and ISO 8601' '
	export TZ=UTC &&
	stamp 1494344570 1494344570000 && stamp 1494344570.25 1494344570250 &&
	stamp 1494344570123 1494344570123 && stamp 1494344570 1494344570000 --time s &&
	stamp 86400000 86400 --time ms && stamp 20170509 1494288000000 &&
	stamp 2017-05-09T15:42:50Z 1494344570000 &&
	stamp 2017-05-09T23:42:50.123456+08:00 1494344570123 &&
	stamp 20170509T101250-0530 1494344570000 &&
	stamp "2017-05-09 23:42:50,5" 1494344570500 --tz Asia/Shanghai
'

check 'event time comes from a strptime format, with fractions and zones' '
	stamp "09/May/2017:08:42:50 -0700" 1494344570000 --time "%d/%b/%Y:%T %z" &&
	stamp "5/9/17 03:42:50.07 PM" 1494344570070 --time "%m/%d/%y %I:%M:%S.%f %p" --tz UTC &&
	then=$(($(date +%s) - 200 * 86400)) &&
	stamp "$(date -u -d @$then "+%b %e %T")" ${then}000 --time "%b %e %T" --tz UTC &&
	gives "at 1494344570\n" "@@timestamp=1494344570000\tat 1494344570\n" rxhdr -t s "(\d+)"
'

check 'a local time near a change of the clocks has one reading' '
	stamp "2024-10-27 02:30:00" 1729989000000 --tz Europe/Berlin &&
	stamp "2024-10-27 03:30:00" 1729996200000 --tz Europe/Berlin &&
	stamp "2024-03-31 02:30:00" 1711848600000 --tz Europe/Berlin
'

check 'what is no time sets nothing and is reported' '
	for bad in 2023-02-29 2024-13-01 2024-01-00 2024-01-01T25:00 2024-01-01x 1969-01-01 \
		20240509154250 99999999999999999999999 soon; do
		stamp $bad "" && grep "cannot read .$bad" err || exit
	done &&
	stamp 31/04/2024 "" --time %d/%m/%Y
'

check 'rxkeep selects by body or header' '
	gives "@@k=a\tb\nab\nA\n" "ab\n" rxkeep a &&
	gives "@@k=a\tb\nab\nA\n" "@@k=a\tb\n" rxkeep -v -i a &&
	gives "@@k=a\tb\nab\n" "@@k=a\tb\n" rxkeep -H k "" &&
	gives "a.c\nabc\n" "a.c\n" rxkeep -F a.c &&
	gives "@@.esc=1\ta\\\\nb\n" "@@.esc=1\ta\\\\nb\n" rxkeep "a\nb" &&
	gives "x\n" "" rxkeep --verbose y && grep "1 dropped" err
'

check 'rxsub expands groups and escapes' '
	gives "a1 b2\n-\n" "1a 2b\n-\n" rxsub "(\w)(?<n>\d)" "\${n}\\1" &&
	gives "a\n" "a0\$\$\\\\\t&\n" rxsub "(a)(b)?" "\$10\$2\$\$\\\$\\\\\\t&" &&
	gives "aaa\n" "baa\n" rxsub -1 a b &&
	gives "abc\n" "-a--c-\n" rxsub "b*" - &&
	gives "a.c\n" "a\$1c\n" rxsub -F . "\$1" &&
	gives "@@k=aa z=a\ta\n" "@@k=%%20%%20 z=a\ta\n" rxsub -H k a " "
'

check 'rxsub cannot split a record or forge a header' '
	gives "a b\n" "@@.esc=1\ta\\\\nb\n" rxsub " " "\n" &&
	gives "x@@k=1\tb\n" "@@\t@@k=1\tb\n" rxsub x ""
'

check 'rxsub agrees with perl' '
	need perl && genlog --text ascii 300 >log &&
	for regex in "\d+" "\w*" "\b" "(?<=:)\"[^\"]*\"" "^|$" "a|(?=e)"; do
		rxsub "$regex" "<\$0>" log >actual &&
		R=$regex perl -lpe "s/\$ENV{R}/<\$&>/g" log | cmp - actual || exit
	done
'

check 'a regex that explodes is given up, and the stream goes on' '
	bad=aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa! &&
	gives "$bad\na\n" "@@\t$bad\n@@k=a\ta\n" rxhdr -n k -d none "^(a|aa)+$" &&
	grep "1 over a regex limit" err &&
	gives "$bad\na\n" "a\n" rxkeep "^(a|aa)+$" && rejects_of rxkeep | grep "reject=.*$bad" &&
	gives "$bad\na\n" "x\n" rxsub "^(a|aa)+$" x && rejects_of rxsub | grep "reject=.*$bad"
'

check 'so is one that is only quadratic, on a long line' '
	{ head -c 900000 /dev/zero | tr "\0" a && printf "\nab1\n"; } >log &&
	rxkeep "(?=[a-z]*\d)a" log >actual 2>err && echo ab1 | cmp - actual &&
	grep "1 over a regex limit" err
'

check 'a long line is matched, and may not grow beyond the limit' '
	genlog --size 200000 1 >log && rxkeep "^(?:[^x]|x)*}$" log | cmp - log &&
	genlog --size 1000000 1 >log &&
	rxsub "" "$(printf %090d 0)" log >actual 2>err && ! test -s actual &&
	rejects_of rxsub | cut -f 2 | cmp - log
'

check 'sethdr sets fixed headers, over the old ones or not' '
	gives "x\n@@a=0\ty\n" "@@a=1 b=%%20/=\tx\n@@a=1 b=%%20/=\ty\n" sethdr a=1 "b= /=" &&
	gives "x\n@@a=0\ty\n" "@@a=1\tx\n@@a=0\ty\n" sethdr -k a=1 &&
	echo z >day=1 && gives "" "@@h=$(uname -n)\tz\n" sethdr --host=h ./day=1
'

check 'sethdr gives the time, an address and UUIDs that differ' '
	before=$(date +%s%3N) && seq 1000 | sethdr --timestamp --ip --uuid --uuid-prefix w- >out &&
	after=$(date +%s%3N) && x="[0-9a-f]" &&
	grep -Eo " ip=[^ ]+ id=w-$x{8}-$x{4}-4$x{3}-[89ab]$x{3}-$x{12}" out | sort -u >ids &&
	test "$(wc -l <ids)" = 1000 &&
	time=$(sed -n "\$s/^@@timestamp=\([0-9]*\) .*/\1/p" out) &&
	test "$before" -le "$time" && test "$time" -le "$after"
'

check 'sethdr removes by name, by regex or altogether' '
	in="@@a=1 ab=%%20 b=3\tx\ny\n" &&
	gives "$in" "@@ab=%%20\tx\ny\n" sethdr -r a -r b &&
	gives "$in" "@@ab=%%20\tx\ny\n" sethdr --remove-matching "a|x" --remove-matching b &&
	gives "$in" "x\ny\n" sethdr --strip &&
	gives "$in" "@@a=9\tx\n@@a=9\ty\n" sethdr --strip a=9 &&
	gives "@@a=1\t@@b=2\tx\n" "@@\t@@b=2\tx\n" sethdr --strip
'

check 'mistakes on the command line are named' '
	refuses "missing closing parenthesis" rxkeep "(" &&
	refuses "no header to set" rxhdr "(a)" &&
	refuses "has 1 group" rxhdr -n a -n b "(a)" &&
	refuses "no header name" rxhdr -n "a b" a &&
	refuses "gives no date" rxhdr --time yyyy-MM-dd a &&
	refuses "named timestamp" rxhdr -n a --time iso a &&
	refuses "unknown time zone" rxhdr --time iso --tz Mars a &&
	refuses "regex lacks" rxsub "(a)" "\$2" && refuses "regex lacks" rxsub a "\${x}" &&
	refuses "dollar sign" rxsub a "5\$" && refuses backslash rxsub a "\\" &&
	refuses nothing sethdr && refuses twice sethdr --host host=x
'

finish
