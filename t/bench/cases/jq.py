"""jhdr, jkeep and jsub against jq: plain paths use the scanner, and the rest libjq."""

import shlex

from harness import Job, case

WITH_HEADER = '"@@t=\\(.type)\\t\\(tojson)"'


def add(name, title, ours, theirs):
    @case(f"jq/{name}", title=title)
    def run(bench):
        # jq respells escapes, so only on plain text do the two write the same bytes.
        log = bench.log(text="ascii")
        ours_text, theirs_text = shlex.join(ours), shlex.join(["jq", *theirs])
        expect = shlex.quote(str(bench.inputs / "expect"))
        bench.need("jq")
        bench.run(f"{theirs_text} {log} >{expect} && test -s {expect}")
        costs = bench.compare(
            Job("Penstock", f"{ours_text} {log} >out", f"cmp {expect} out", needs=ours[0]),
            Job("jq", f"{theirs_text} {log} >out", f"cmp {expect} out", slow=True),
        )
        bench.note(f"{costs['jq'].wall / costs['Penstock'].wall:.1f} times jq's speed")


def add_test(name, title, test):
    add(name, title, ["jkeep", test], ["-c", f"select({test})"])


def add_program(name, title, program, *options):
    add(name, title, ["jsub", *options, program], ["-c", *options, program])


add("jhdr-path", "jhdr with a plain path", ["jhdr", "-n", "t", ".type"], ["-r", WITH_HEADER])
add("jkeep-valid", "jkeep with no expression", ["jkeep", "--objects"], ["-c", "objects"])
add_test("jkeep-path", "jkeep with a plain path", ".gold")
add_test("jkeep-equal", "jkeep comparing a string", '.type == "gift_record"')
add_test("jkeep-libjq", "jkeep through libjq", '.seq > 30 and .type != "user_info"')
add_program("jsub-path", "jsub with a plain path", ".type")
add_program("jsub-edit", "jsub editing a record", "del(.email) | .seen = .timestamp + 1")
add_program("jsub-pick", "jsub picking fields", '{seq, name: "\\(.type)-\\(.seq)"}')
add_program("jsub-csv", "jsub writing CSV", "[.seq, .type, .timestamp] | @csv", "-r")
add_program("jsub-each", "jsub comparing every value", "[.[] | select(. == 1 or . < 50)]")
