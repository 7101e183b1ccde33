"""What the main pipeline costs apart from throughput: memory, idle CPU, start-up and delay."""

import os
import select
import statistics
import subprocess
import time

from harness import Job, case
from harness.jobs import PROGRAMS, TO_FOLDER, TO_SPOOL, delivered

SETTLE = 1  # seconds before a steady state is measured
WATCH = 5  # seconds for which it is
LONE_LINES = 50
STARTS = 100


@case("footprint/memory")
def memory(bench):
    """Peak memory of the four programs, at the usual input and at ten times that"""
    bench.need(PROGRAMS)
    for count in bench.records, 10 * bench.records:
        bench.clean()
        # The generator runs apart, so that it is not counted.
        with (
            bench.start(f"genlog {count}", stdout=subprocess.PIPE) as source,
            bench.start(TO_FOLDER, stdin=source.process.stdout) as pipeline,
        ):
            peak = pipeline.finish().peak
        bench.run(delivered(count))
        bench.note(f"{count:,} records: {peak:.1f} MiB")


def steady_cpu(bench, source, count):
    """Report the pipeline's share of a core while it is fed by shell text."""
    bench.need(PROGRAMS)
    with (
        bench.start(source, stdout=subprocess.PIPE) as feed,
        bench.start(TO_FOLDER, stdin=feed.process.stdout) as pipeline,
    ):
        time.sleep(SETTLE)
        before = pipeline.cpu()
        time.sleep(WATCH)
        share = (pipeline.cpu() - before) / WATCH
        peak = pipeline.finish().peak
    bench.run(delivered(count))
    bench.note(f"{share:.3%} of a core, {peak:.1f} MiB")


@case("footprint/idle")
def idle(bench):
    """CPU of the four programs with their input open and silent"""
    steady_cpu(bench, f"genlog 100 && sleep {SETTLE + WATCH + 1}", 100)


@case("footprint/10000-a-second")
def paced(bench):
    """CPU of the four programs at 10,000 records a second"""
    count = 10_000 * (SETTLE + WATCH + 1)
    steady_cpu(bench, f"genlog --rate 10000 {count}", count)


@case("footprint/start-up")
def start_up(bench):
    """Starting a filter 100 times on one record"""
    log = bench.log(1)

    def job(name, command):
        loop = f"for i in {{1..{STARTS}}}; do {command} {log} || exit; done >out"
        check = f"test $(grep -c '\"seq\":0' out) = {STARTS}"
        return Job(name, loop, check, needs=command.split()[0])

    costs = bench.compare(
        job("Penstock", "jcase -f type -o camel"), job("cat", "cat"), job("jq -c .", "jq -c .")
    )
    bench.note(f"{costs['Penstock'].wall / STARTS * 1000:.2f} ms a start")


def note_delays(bench, name, action):
    delays = []
    for seq in range(LONE_LINES + 1):
        time.sleep(0.05)
        began = time.perf_counter()
        action(b'{"seq":%d,"type":"user_info"}\n' % seq)
        delays.append((time.perf_counter() - began) * 1000)
    del delays[0]  # It includes the start-up.
    bench.note(f"{name}: median {statistics.median(delays):.2f} ms, worst {max(delays):.2f} ms")


@case("footprint/lone-line")
def lone_line(bench):
    """Time until a lone line is durable"""
    bench.need(PROGRAMS)
    # A spool passes a record on only after its fsync, so its output bounds the time.
    with bench.start(TO_SPOOL, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as pipeline:
        stdin, stdout = pipeline.process.stdin, pipeline.process.stdout

        def through_spool(line):
            stdin.write(line)
            answer = stdout.read(4096) if select.select([stdout], [], [], 10)[0] else b""
            if not answer.endswith(line.replace(b"user_info", b"userInfo")):
                pipeline.fail(f"{line} came out as {answer}")

        note_delays(bench, "Penstock", through_spool)

    with open(bench.folder / "bare", "wb", buffering=0) as file:

        def append_and_sync(line):
            file.write(line)
            os.fdatasync(file)

        note_delays(bench, "bare write and fdatasync", append_and_sync)
