"""The main pipeline, and the jobs that cases in several areas use."""

import shlex

from .bench import Job

PROGRAMS = "jcase rxhdr spool hdfsput-route"
TO_SPOOL = r"""jcase -f type -o camel | rxhdr -n logType '"type":"(\w+)"' | spool"""
TO_FOLDER = TO_SPOOL + " | hdfsput-route 'out/%{logType}'"


def delivered(count, options=""):
    """Return a check that "out" holds what the main pipeline makes of `genlog OPTIONS COUNT`."""
    return f"tally --routed --expect <(genlog --camel {options} {count}) {count} out"


def local_pipeline(bench, routes=3):
    log = bench.log(routes=routes)
    check = delivered(bench.records, f"--routes {routes}")
    return Job("Penstock", f"cat {log} | {TO_FOLDER}", check, needs=PROGRAMS)


def copy_floor(log):
    """The same pipes and the same two synced copies as the main pipeline, with no other work."""
    script = f"cat {log} | cat | cat | tee a | cat >b && sync a b"
    return Job("copy floor", script, f"cmp {log} a && cmp {log} b")


def flume_agent(bench, conf, counter, count):
    """Return shell text that runs agent "a" of t/bench/flume/CONF until a counter reaches count.

    counter is as in "sink:type=k/EventDrainSuccessCount". The conf can use
    ${VARIABLES} of the environment, and the classes beside it.
    """
    bench.need("javac")
    sources = bench.root / "t/bench/flume"
    classes = bench.inputs / "classes"
    classpath = bench.rig("t/rigs/flume", "classpath")
    javac = ["javac", "-proc:none", "-cp", classpath, "-d", classes, *sources.glob("*.java")]
    bench.run(shlex.join(map(str, javac)))
    agent = [
        "env",
        f"FLUME_CLASSPATH={classes}",
        f"{bench.root}/t/rigs/flume",
        "run",
        "a",
        f"{sources}/{conf}",
        "-DpropertiesImplementation=org.apache.flume.node.EnvVarResolverProperties",
        "-Dflume.monitoring.type=HaltAtCount",
        f"-Dflume.monitoring.counter={counter}",
        f"-Dflume.monitoring.count={count}",
    ]
    return shlex.join(agent)
