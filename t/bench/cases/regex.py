"""The regex tools against mawk, perl and pcre2grep, and sethdr, via and fanout against cat."""

from harness import Job, case

TYPE = r'"type":"(\w+)"'


def contest(bench, ours, mawk, perl, pcre2grep=None):
    """Each command reads a pipe and writes one, as in a pipeline. All must agree with perl."""
    log = bench.log()
    expect = bench.inputs / "expect"
    bench.need("perl")
    bench.run(f"{perl} <{log} | cksum >{expect}")

    def job(name, command, check=f"cmp {expect} out"):
        return Job(name, f"cat {log} | {command} | cksum >out", check, needs=command.split()[0])

    peers = [job("mawk", mawk), job("perl", perl)]
    if pcre2grep:
        peers.append(job("pcre2grep", pcre2grep))
    bench.compare(job("Penstock", ours), *peers, job("cat", "cat", f"cksum <{log} | cmp - out"))


@case("regex/rxhdr", headline=True)
def rxhdr(bench):
    """A header from a regex"""
    contest(
        bench,
        f"rxhdr -n t '{TYPE}'",
        r"""mawk 'match($0, /"type":"[A-Za-z0-9_]+"/) """
        r"""{ print "@@t=" substr($0, RSTART + 8, RLENGTH - 9) "\t" $0 }'""",
        rf"""perl -ne 'print "\@\@t=$1\t$_" if /{TYPE}/'""",
        f"pcre2grep -O '@@t=$1$t$0' '^.*?{TYPE}.*'",
    )


@case("regex/rxkeep")
def rxkeep(bench):
    """Selecting by a regex"""
    regex = '"type":"(user|gift)_[a-z]+"'
    contest(
        bench,
        f"rxkeep '{regex}'",
        f"mawk '/{regex}/'",
        f"perl -ne 'print if /{regex}/'",
        f"pcre2grep '{regex}'",
    )


@case("regex/rxsub")
def rxsub(bench):
    """Replacing by a regex"""
    regex = '"email":"[^"]*"'
    hidden = '"email":"*"'
    contest(
        bench,
        f"rxsub '{regex}' '{hidden}'",
        rf"""mawk '{{ gsub(/{regex}/, "\"email\":\"*\""); print }}'""",
        f"perl -pe 's/{regex}/{hidden}/g'",
    )


def against_plain(bench, ours, name, plain, check):
    log = bench.log()
    bench.compare(
        Job("Penstock", f"cat {log} | {ours}", check, needs=ours.split()[0]),
        Job(name, f"cat {log} | {plain}", check),
    )


@case("regex/sethdr")
def sethdr(bench):
    """Time, host and UUID headers"""
    ours = "sethdr --timestamp --host --uuid | wc -l >out"
    against_plain(bench, ours, "cat", "cat | wc -l >out", f"grep -x {bench.records} out")


@case("joints/via")
def via(bench):
    """grep under via"""
    grep = "grep -a type | wc -l >out"
    against_plain(bench, f"via {grep}", "grep alone", grep, f"grep -x {bench.records} out")


@case("joints/fanout")
def fanout(bench):
    """Two copies"""
    check = f"grep -x {bench.records} a && cmp a b"
    tee = "{ tee /dev/fd/3 | wc -l >a; } 3>&1 | wc -l >b"
    against_plain(bench, "fanout 'wc -l >a' 'wc -l >b'", "tee", tee, check)
