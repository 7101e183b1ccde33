"""The main pipeline into a local directory, with every fsync on."""

import shlex
from dataclasses import replace

from harness import USUAL_SIZE, Job, Unavailable, case
from harness.jobs import PROGRAMS, TO_FOLDER, copy_floor, delivered, local_pipeline


def syslog_daemons(bench, check):
    runner = "t/bench/syslog/run"
    try:
        bench.rig(runner, "fetch")
    except Unavailable as reason:
        bench.note(f"rsyslog and syslog-ng left out: {reason}")
        return
    size = f"$(stat -c %s {bench.log(camel=True)})"
    for name in "rsyslog", "syslog-ng":
        script = f"{shlex.quote(str(bench.root / runner))} {name} {bench.log()} {size}"
        yield Job(f"{name}, with no syncs", script, check, slow=True)


@case("local/3-routes", headline=True)
def three_routes(bench):
    """The main pipeline into a local directory"""
    ours = local_pipeline(bench)
    bench.compare(ours, copy_floor(bench.log()), *syslog_daemons(bench, ours.check))


def many_routes(bench, routes):
    bare = Job(
        "create and sync as many files",
        f"seq {routes} | xargs mkdir && seq -f %g/file {routes} | xargs touch && "
        f"{{ seq -f %g/file {routes}; seq {routes}; }} | xargs sync",
        f"test $(find . -name file | wc -l) = {routes}",
    )
    few = replace(local_pipeline(bench), name="Penstock, 3 routes")
    bench.compare(local_pipeline(bench, routes), few, bare)


@case("local/300-routes")
def hundreds_of_routes(bench):
    """The same into 300 directories"""
    many_routes(bench, 300)


@case("local/10000-routes")
def thousands_of_routes(bench):
    """The same into 10,000 directories"""
    many_routes(bench, 10_000)


@case("local/slow-fsync")
def slow_fsync(bench):
    """The same on a disk where every sync takes 5 ms longer"""
    shim = shlex.quote(str(bench.build / "t/tools/slow-fsync.so"))
    usual = local_pipeline(bench)
    # The loader only warns when it cannot find the shim.
    slow = replace(usual, script=f"export LD_PRELOAD={shim}; {usual.script}", prepare=f"ls {shim}")
    bench.compare(slow, replace(usual, name="Penstock, this disk"))


def against_floor(bench, count, size):
    log = bench.log(count, size=size)
    check = delivered(count, f"--size {size}")
    bench.compare(
        Job("Penstock", f"cat {log} | {TO_FOLDER}", check, needs=PROGRAMS), copy_floor(log)
    )


@case("local/10-lines")
def ten_lines(bench):
    """The same on ten lines: the cost of starting and ending"""
    against_floor(bench, 10, USUAL_SIZE)


@case("local/tenfold")
def tenfold(bench):
    """The same on ten times as many records"""
    against_floor(bench, 10 * bench.records, USUAL_SIZE)


def add_size(name, size):
    @case(f"local/{name}", title=f"The same on records of {size:,} bytes")
    def run(bench):
        against_floor(bench, bench.records_of(size), size)


add_size("100B", 100)
add_size("4KB", 4096)
add_size("1MB", 1 << 20)


@case("local/plain-text")
def plain_text(bench):
    """Text log lines, routed by a regex"""
    log = bench.log(plain=True)
    script = (
        rf"cat {log} | rxhdr -n logType 'type=(\w+)' | spool | hdfsput-route 'out/%{{logType}}'"
    )
    check = f"tally --expect {log} {bench.records} out"
    bench.compare(Job("Penstock", script, check, needs=PROGRAMS), copy_floor(log))
