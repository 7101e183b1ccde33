#!/bin/sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=t/filters.sh
. "$ROOT/t/filters.sh"
need jsub

# table: each line of stdin is INPUT => PROGRAM => OUTPUT. A and B are numbers with the same double.
table() {
	sed 's/\bA\b/14943445328940974601/g; s/\bB\b/14943445328940974602/g' >rows
	while read -r row; do
		program=${row#* => }
		turns "${row%% => *}" "${program#* => }" jsub -- "${program%% => *}" || return
	done <rows
}

copies() {
	table <<-'END'
		{"a":A,"b":B,"c":[1.10,1E3,-0,1e999,0.1e-2]} => .n = 1 => {"a":A,"b":B,"c":[1.10,1E3,-0,1e999,0.1e-2],"n":1}
		{"a":A,"b":B} => {x: .b, y: [.a]} | with_entries(.key += "1") => {"x1":B,"y1":[A]}
		{"p":1.10,"q":2.50} => .p += 1 | .r = .q * 2 => {"p":2.1,"q":2.50,"r":5}
		{"\\u00e9":"\\/\\u4E2D\\ud800","t":"\\u00e9"} => .t += "\n" => {"\\u00e9":"\\/\\u4E2D\\ud800","t":"é\\n"}
		{"\326\320":"\316\304","\316\304":"\341"} => map_values(. + "😀") => {"\326\320":"\316\304😀","\316\304":"\341😀"}
		\357\273\277{ "a" : 1 }\r => select(.a) => \357\273\277{ "a" : 1 }\r
		{ "a" : 1 }\r => .b = 2 => {"a":1,"b":2}\r
	END
}
check 'what is only copied keeps its bytes' copies

digits() {
	table <<-'END'
		[A,B] => [(.[0] | tostring), "id \(.[1])", tojson, join("-"), (.[0] | @uri)] => ["A","id B","[A,B]","A-B","A"]
		[A,"x y",null] => [@csv, @tsv, @sh] => ["A,\\"x y\\",","A\\tx y\\t","A 'x y' null"]
		["A","{\\"n\\":B}"] => [(.[0] | tonumber), (.[1] | fromjson)] => [A,{"n":B}]
		{} => {n: B, m: -A, s: "A \("B" + ")") \(A)"} # A => {"n":B,"m":-A,"s":"A B) A"}
		[A,B] => [.[0] == .[1], .[0] != B, .[0] == A, .[0] < B, .[0] >= B, .[1] > A, .[1] <= A, -A > -B] => [false,true,true,true,false,true,false,true]
		[A,B,A] => [.[0] == .[1], .[0] == .[2], .[0] < .[1], -.[0] < -.[1]] => [false,true,true,false]
		{"a":A,"b":1.10} => join(" ") => "A 1.10"
		[{"id":A},{"id":B}] => INDEX(.id) | keys => ["A","B"]
	END
}
check 'no digit is lost in text, literals or comparisons' digits

# The builtins that are shadowed to keep digits must otherwise be jq's own.
like_jq() {
	printf '%s\n' null true 2 -1.5 '"2"' '"a<b é\u00e9"' '"[1]"' '[104,105]' '[0.5,"a\"\t\\\r\n\u0027\u0000",null,true]' '[[1]]' '[]' \
		'{"a":[1,2],"b":{"a":2}}' >values
	program=$(sed 's/.*/[try (&) catch "error"],/' <<-'END'
		tostring, tojson, @text, @json, "\(.)", @html, @uri, @base64, @json "x\(.)"
		fromjson
		tonumber
		@csv, @tsv
		@sh
		join("/")
		-.
		ltrimstr("a"), rtrimstr("]"), ltrimstr(1)
		arrays | map(numbers | select(. > 1)) | implode
		(., 1) == (2, .), (., 1) != (2, "2"), (., 1) < (2, .), (., 1) <= (2, .)
		(., 1) > (2, []), (., 1) >= (2, .), nan < ., nan == nan
		(.. | select(. == 2)) |= 3
		[paths(. == 2)], del(.[] | select(. != 104))
	END
	)
	jq -c "$program 0" values >expect && jsub "$program 0" values >actual &&
		jq -c . actual | diff -u expect -
}
check 'other results are the same as from jq' 'need jq && like_jq'

results() {
	turns '@@k=v\t{"i":[1,{"a":2}]}\n{"i":[]}\n{"i":[3]}' '@@k=v\t1\n@@k=v\t{"a":2}\n3' \
		jsub --verbose '.i[]' && said '3 in, 3 out, 1 dropped' &&
		turns '{"p":{"n": 1.0}}\n{}' '{"n": 1.0}\nnull' jsub .p &&
		turns '1\n2\n3' '1\n3' jsub 'if . == 2 then halt else . end'
}
check 'none, one or many results, each with the headers' results

variables() {
	turns '@@host=a%%20b\t{}\n{}' '@@host=a%%20b\t{"h":"a b","e":"\\"x"}\n{"h":null,"e":"\\"x"}' \
		jsub --arg env '"x' '{h: $headers.host, e: $env}' &&
		echo 'def twice: . * 2;' >lib.jq &&
		turns '@@n=1\t2' '@@n=1\t[4,"1"]' jsub 'include "./lib"; [twice, $headers.n]'
}
check '$headers, --arg and modules' variables

text() {
	turns 'a "b"\t\341\r' '{"m":"a \\"b\\"\\t\341"}\r' jsub --text '{m: .}' &&
		turns '{"m":"@@a=b\\tc"}' '@@\t@@a=b\tc' jsub -r .m &&
		printf '%s\n' '"a\nb"' | jsub -r . >two-lines &&
		test "$(wc -l <two-lines)" = 1 &&
		test "$(jsub --text 'explode' two-lines | cut -f 2)" = '[97,10,98]'
}
check 'plain text in and out, with no forged header or split record' text

failures() {
	turns '[1]\n[2,"x"]\n{"cut\n\n[3]' '2\n\n4' jsub '.[] + 1' && said '2 rejected' &&
		turns '["x"]\n[65]' '"A"' jsub implode &&
		turns '5' '' jsub .a && turns '6' '' jsub '"why" | halt_error' &&
		turns '7' '' jsub input &&
		printf '%s\n' '5' '6' '7' '["x"]' '[2,"x"]' '{"cut' >expect &&
		rejects_of jsub | cut -f 2- | sort | diff -u expect -
}
check 'a record that fails goes whole to the rejects, with none of its results' failures

# Code in a module gets no prelude, so on libjq 1.6 this one aborts, leaking a little.
hazards() {
	turns '1494344570123456789\n0' '"1970-01-01T00:00:00Z"' jsub todate && said '1 rejected' &&
		turns '["abab",""]\n["abab","b"]' '[[],null,null]\n[[1,3],1,3]' \
			jsub '. as [$s, $t] | $s | [indices($t), index($t), rindex($t)]' &&
		turns '["a","b","a","b"]' '[1,[0,2],null]' \
			jsub '[index("b"), indices(["a", "b"]), rindex("c")]' &&
		echo 'def word: implode;' >lib.jq &&
		turns '[["x"]]\n[[65]]\n[[66],["y"]]\n[[67]]' '["A"]\n["C"]' \
			env ASAN_OPTIONS="$ASAN_OPTIONS:detect_leaks=0" jsub 'include "./lib"; map(word)' &&
		said '2 rejected'
}
check 'data that libjq cannot bear costs one record' hazards

halting() {
	turns '1\n2\n3\n4\n5\n6' '"why!"\n"why!"\n"why!"\n"why!"\n"why!"' env MALLOC_PERTURB_=65 \
		jsub '"why" as $w | if . == 2 then $w | halt_error else $w + "!" end' &&
		turns '{}\n{"ok":1}' 1 jsub '.ok // error(.why)' && said '1 rejected' &&
		echo '[-1e30,-1] [7,4]' | tr ' ' '\n' | jsub '.[0] % .[1]' >actual &&
		test "$(tail -n 1 actual)" = 3
}
check 'halt_error, a null error and an overflow spare the records that follow' halting

empty_matches() {
	turns '"a1 b22"\n"é1 中22"\n""' '"a b"\n"é 中"\n""' jsub 'gsub("[0-9]*"; "")' &&
		turns '"aab"\n"aaé"' '"ab"\n"aé"' jsub 'gsub("^a"; "")' &&
		turns '"é 12 中 3"' '["12","3"]' jsub '[scan("[0-9]*") | select(. != "")]' &&
		turns '"aXbX"\n"éX中X"' '["a","Xb","X"]\n["é","X中","X"]' jsub '[splits("(?=X)")]' &&
		turns '"é=1,B=2"' '"1:é,2:B"' jsub 'gsub("(?<k>[éb]) = (?<v>.) # a pair"; "\(.v):\(.k)"; "xi")' &&
		turns '"中a é"' '"|中a| |é|"' jsub 'gsub("\\b"; "|")' &&
		turns 12000 '[12000,12002]' jsub '"é" * . + "a,a" | [match("a"; "g").offset]'
}
check 'a regex may match nothing, or be anchored, in any text' empty_matches

long_ids() {
	a=14943445328940974601 b=14943445328940974602
	turns "[$b,$a,$b]" "[$a,$b]\n[$a,$b,$b]\n$a\n$b\n1\n[$a]\n[false,true,false]" \
		jsub "unique, sort, min, max, index($a), . - [$b], map(IN($a, 5))" &&
		turns "[-$a,null,-$b,\"x\",1]" "[null,-$b,-$a,1,\"x\"]" jsub sort &&
		turns "[{\"i\":$b,\"k\":1},{\"i\":$a,\"k\":2}]" '[[2],[1]]\nfalse\ntrue' \
			jsub '(group_by(.i) | map(map(.k))), [.[0].i] == [.[1].i], .[1] < .[0]'
}
check 'long ids that share a double are sorted, grouped and found apart' long_ids

many() {
	echo 3000 | jsub 'range(.) | "x" * 2000' >many && test "$(wc -l <many)" = 3000 &&
		turns 3000 '' jsub '(range(.) | "x" * 2000), error("late")' && said '1 rejected'
}
check 'more results than are held in memory' many

check 'nesting 100,000 deep is rejected, and the stream goes on' '
	{ nested 100000 && nested 900; } >deep &&
	jsub ".type = 1" deep >actual 2>err && nested 900 | sed "s/\"a_b\"/1/" | cmp - actual &&
	grep -rq "1000.*deep" "$XDG_STATE_HOME"
'

check 'mistakes on the command line' '
	refuses PROGRAM jsub && refuses "is empty" jsub " " &&
	refuses "nope/0 is not defined" jsub nope && test "$(wc -l <err)" = 1 &&
	refuses "syntax error" jsub ".a |" && refuses "\$headers" jsub --arg headers x .+1
'

finish
