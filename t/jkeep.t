#!/bin/sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=t/filters.sh
. "$ROOT/t/filters.sh"
need jkeep

objects() {
	good='{}\n\357\273\277 { "a" : [1.10, "\326\320"] }\r\n@@k=v\t{"a":1}'
	bad='[1]\n"s"\nnull\n\n{"a":1\n{"a":1}{}\n{a:1}\n{"a":01}\n{"a":nan}\n{"a":1,}\n{"a":"\t"}\n{"a":"\\x"}'
	turns "$bad\n$good" "$good" jkeep && said '15 in, 3 out, 12 dropped, 11 not JSON objects' &&
		turns "$good\n$bad" "$bad" jkeep -v
}
check 'with no expression, only valid JSON objects pass' objects

check 'files with no expression, nested 100,000 deep' '
	nested 100000 >a.log && sed "s/]]/]/" a.log >b.log &&
	jkeep --objects a.log b.log >actual && cmp a.log actual && refuses --objects jkeep a.log
'

truth() {
	yes='{"v":0}\n{"v":""}\n{ "v" : true }\r' no='{"v":false}\n{"v":null}\n{}\ntext'
	turns "$yes\n$no" "$yes" jkeep "$1" && said '4 dropped, 1 not JSON' &&
		turns "$yes\n$no" "$no" jkeep -v "$1"
}
check 'all but false and null is true' 'truth .v && truth "false, .v" && truth "select(.v)"'

equal() {
	yes='{"l":"é=="}\n{"l":"\\u00e9=="}' no='{"l":"é="}\n{"l":"é==="}\n{"l":1}\n{}'
	turns "$yes\n$no" "$yes" jkeep "$1.l == \"é==\"$2" &&
		turns "$yes\n$no" "$no" jkeep "$1.l!=\"\\u00e9==\"$2"
}
check 'the scanner and libjq compare strings alike' 'equal "" "" && equal "(" ")"'

tests() {
	turns '{"id":14943445328940974601}\n{"id":14943445328940974602}' '{"id":14943445328940974602}' \
		jkeep '.id == 14943445328940974602' &&
		turns '@@h=a\tx\n@@h=b\ty' '@@h=b\ty' jkeep --text --arg h b '$headers.h == $h'
}
check 'long numbers, headers and variables' tests

undecided() {
	turns '{"m":"ab"}\n{"m":5}' '{"m":"ab"}' jkeep '.m | test("a")' && said '1 rejected' &&
		test "$(rejects_of jkeep | cut -f 2-)" = '{"m":5}'
}
check 'a record on which the expression fails goes to the rejects' undecided

finish
