#!/bin/sh
# pipestat, on real pipelines. Other tests run beside this one, so each pipeline has its own name.
. "$(dirname "$0")/lib.sh"

need pipestat jcase rxkeep spool hdfsput-route fanout jq

# start SCRIPT: runs a pipeline whose input is what the case writes to descriptor 7.
start() {
	name=${name:-$(unique_name)}
	rm -f feed && mkfifo feed && exec 7<>feed &&
		spawn "export PENSTOCK_NAME=\$name; exec 7>&-; cat feed | $1"
}

# shows FILTER: whether jq finds it true of the pipeline's stages.
shows() {
	pipestat --json -i 100ms "$name" >report.err &&
		jq -e "(.pipelines[0].stages // []) | $1" report.err >/dev/null 2>&1
}

await() {
	awaited=$1
	wait_until 'shows "$awaited"'
}

check 'the chain is drawn with its foreign stages, and the counts add up' '
	start "jcase -f type -o camel | rxkeep keep | wc -l" &&
	printf "%s\n" "{\"type\":\"a_b\",\"keep\":1}" "{\"type\":\"c_d\"}" "keep, no JSON" >&7 &&
	await "map([.program, .foreign, .in, .out, .dropped, .pending]) == [
		[\"cat\", true, null, null, null, null], [\"jcase\", false, 3, 3, 0, 0],
		[\"rxkeep\", false, 3, 2, 1, 0], [\"wc\", true, null, null, null, null]]" &&
	shows ".[1].counters[\"not JSON\"] == 1 and .[2].writer == .[1].pid and all(.holdup | not)" &&
	pipestat -i 20ms "$name" >table &&
	grep "^$name: up .*, in $(pwd -P)\$" table &&
	grep -E "^\| rxkeep +[0-9]+ +no +0 +0 B +3 +2 +1 +0 +0\$" table &&
	grep -x " *1 not JSON" table
'

check 'receipts and the backlog are shown, and an old backlog is critical' '
	start "spool | hdfsput-route files" && genlog 100 >&7 &&
	await "map(.receipts) == [false, false, true] and .[2].backlog_records == 100 and
		.[2].backlog_seconds >= 1" &&
	pipestat -i 20ms "$name" | grep "backlog: 100 records, .*, oldest" &&
	pipestat --check -i 20ms "$name" >out && echo "OK: 1 running" | diff - out &&
	status_is 2 pipestat --check -i 20ms --max-age 500ms "$name" >out &&
	grep "^CRITICAL: .*$name: hdfsput-route has a backlog .* old" out &&
	status_is 2 pipestat --check -i 20ms --max-backlog 1K "$name"
'

check 'a reader that does not read is the hold-up, not the stages that wait for it' '
	start "rxkeep . | jcase -f type -o camel | sleep 1000" &&
	spawn "genlog 1000000 >&7" &&
	await "map(select(.holdup).program) == [\"sleep\"]"
'

check 'a suspended stage is the hold-up, and critical' '
	start "rxkeep . | jcase -f type -o camel >/dev/null" && await "length == 3" &&
	signal STOP $pid jcase &&
	await "map(select(.holdup).program) == [\"jcase\"]" &&
	status_is 2 pipestat --check -i 20ms "$name" >out && grep "jcase is suspended" out
'

check 'rates are measured, and --watch goes on reporting' '
	start "rxkeep . >/dev/null" && spawn "genlog --size 200 --rate 1000 1000000 >&7" &&
	await ".[1] | .records_per_second > 0 and
		(.bytes_per_second / .records_per_second | . > 190 and . < 210)" &&
	spawn "exec pipestat --watch --json -i 20ms $name >frames" &&
	wait_until "test -s frames && test \$(wc -l <frames) -ge 3" &&
	head -n 3 frames | jq -es "all(.pipelines[0].name == \"$name\")"
'

check 'the last error is shown, and is a warning' '
	start "hdfsput-route --roll-count 1 webhdfs://127.0.0.1:$(free_port)/x" && echo one >&7 &&
	await ".[1].error | test(\"127.0.0.1\")" &&
	pipestat -i 20ms "$name" | grep "error .* ago: .*127.0.0.1" &&
	status_is 1 pipestat --check -i 20ms "$name" >out && grep "^WARNING: .*127.0.0.1" out &&
	pipestat --check -i 20ms --recent 0 "$name"
'

check 'the branches of fanout hang from it' '
	start "fanout \"rxkeep a >a\" \"rxkeep b >b\"" && echo a >&7 &&
	await ".[1].pid as \$fanout | map(select(.writer == \$fanout) | [.program, .out]) ==
		[[\"rxkeep\", 1], [\"rxkeep\", 0]]" &&
	test "$(pipestat -i 20ms "$name" | grep -c "^+ | rxkeep")" = 2
'

check 'metrics quote any name, and two pipelines of one name get distinct series' '
	plain=$(unique_name) && name="$plain \"é\\" &&
	start "rxkeep . >/dev/null" && echo one >&7 && await ".[1].out == 1" &&
	exec 8>&7 && start "rxkeep . >/dev/null" &&
	wait_until "pipestat -p -i 20ms \"\$name\" absent >metrics && grep -q \"#2\" metrics" &&
	label="pipeline=\"$plain \\\"é\\\\\"" &&
	grep -Fx "penstock_records_out_total{$label,stage=\"2\",program=\"rxkeep\"} 1" metrics &&
	grep -Fx "penstock_up{pipeline=\"absent\"} 0" metrics &&
	test -z "$(sed "s/ [0-9]*\$//" metrics | sort | uniq -d)"
'

check 'a pipeline that is not running is critical' '
	status_is 2 pipestat --check absent >out &&
	echo "CRITICAL: absent is not running" | diff - out &&
	pipestat --json absent | jq -e ".pipelines == []" &&
	status_is 64 pipestat --json --check 2>err && grep "choose one" err
'

finish
