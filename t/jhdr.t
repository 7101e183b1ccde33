#!/bin/sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=t/filters.sh
. "$ROOT/t/filters.sh"
need jhdr

# sets BODY FIELD OPTION...
sets() {
	body=$1 field=$2
	shift 2
	turns "$body" "@@$field\t$body" jhdr "$@"
}

values() {
	sets '{"v":"a b\\t\\u00e9\\n"}' 'h=a%%20b%%09é%%0A' -n h "$1" &&
		sets '{"v":14943445328940974601}' h=14943445328940974601 -n h "$1" &&
		sets '{"v":"\326\320"}' 'h=\326\320' -n h "$1" &&
		sets '{"v":false}' h=false -n h "$1" &&
		sets '\357\273\277{ "v" : [ 1.10, "a b" ] }\r' 'h=[1.10,"a%%20b"]' -n h "$1"
}
check 'a plain path gives the text of the value' 'values .v'
check 'libjq gives the same' 'values "first(.v)"'

several() {
	sets '{"a":"x","c":3}' 'a=X c=3' -n a -n b -n c -n d '(.a | ascii_upcase), .b, .c' &&
		turns '@@a=1 b=2\t{}' '@@a=2! b=2\t{}' jhdr -n a --arg x ! '$headers.b + $x'
}
check 'results go to the names in order, and replace older values' several

lacking() {
	turns '{}\n{"v":null}\ntext\n\n[1]' '@@\t{}\n@@\t{"v":null}\n@@\ttext\n@@\t\n@@\t[1]' jhdr -n h .v &&
		said '5 in, 5 out, 1 not JSON, 2 with no value, 1 failed' &&
		sets '{}' h=other -n h -d other .v && test ! -s err &&
		sets '{"v":1}' '' -n h '.v | ascii_upcase' && said 'a record gives no value'
}
check 'a record with no value passes, and is counted' lacking

event_times() {
	sets '{"t":1494344570}' timestamp=1494344570000 -n timestamp .t &&
		sets '{"t":"1494344570123"}' timestamp=1494344570123 -t ms .t &&
		sets '{"t":"2017-05-09T23:42:50.5+08:00"}' timestamp=1494344570500 -t iso .t &&
		sets '{"t":"09/05/2017 23:42"}' timestamp=1494344520000 \
			-t '%d/%m/%Y %H:%M' --tz Asia/Shanghai .t &&
		sets '{"t":"soon"}' '' -t auto .t && said soon
}
check 'event time' 'event_times'

check 'mistakes on the command line' '
	refuses "-n NAME is required" jhdr .v && refuses EXPR jhdr -n h && refuses "a b" jhdr -n "a b" .v
'

finish
