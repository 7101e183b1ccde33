"""The main pipeline into real Hadoop on loopback."""

from dataclasses import replace

from harness import Job, case
from harness.jobs import PROGRAMS, TO_SPOOL, copy_floor, delivered, flume_agent

SMALL_FILES = 200
API = "http://127.0.0.1:$WEBHDFS_PORT/webhdfs/v1"
CREATE = "op=CREATE&createflag=create,sync_block&user.name=$(id -un)"


def job_maker(bench):
    """Start Hadoop, and return a function that makes a Job which writes to its /out."""
    bench.need(PROGRAMS)
    hadoop = bench.server("scripts/hadoop")

    def job(name, script, check):
        """Hadoop's own client fetches what the script left in /out, for the check."""
        fetch = f"{hadoop} fs -get /out out && find out -name '.*.crc' -delete"
        return Job(name, script, f"{fetch} && {check}", prepare=f"{hadoop} fs -rm -r -f /out")

    return job


def pipeline(log):
    return f'cat {log} | {TO_SPOOL} | hdfsput-route "$WEBHDFS_URL/out/%{{logType}}"'


def bare_upload(job, log):
    script = f'curl -fsSL -T {log} "{API}/out/log?{CREATE}"'
    return job("bare curl upload", script, f"cmp {log} out/log")


@case("hadoop/3-routes", headline=True)
def three_routes(bench):
    """The main pipeline into HDFS"""
    job = job_maker(bench)
    log = bench.log()
    routed = delivered(bench.records)
    ours = job("Penstock", pipeline(log), routed)
    curl = bare_upload(job, log)
    agent = flume_agent(bench, "main.conf", "sink:type=hdfs/EventDrainSuccessCount", bench.records)
    flume = replace(job("Flume, file channel", f"LOG={log} {agent}", routed), slow=True)

    bench.measure(curl)  # Otherwise the first contender would pay for warming Hadoop's JVMs.
    bench.compare(ours, curl, copy_floor(log), flume)


@case("hadoop/tenfold")
def tenfold(bench):
    """The same on ten times as many records, so that files roll and upload during ingest"""
    job = job_maker(bench)
    count = 10 * bench.records
    log = bench.log(count)
    bench.measure(bare_upload(job, bench.log()))
    ours = job("Penstock", pipeline(log), delivered(count))
    bench.compare(ours, bare_upload(job, log), copy_floor(log))


@case("hadoop/small-files")
def small_files(bench):
    """The same into 200 directories, with about twenty records each"""
    job = job_maker(bench)
    count = 20 * SMALL_FILES
    ours = job(
        "Penstock",
        pipeline(bench.log(count, routes=SMALL_FILES)),
        delivered(count, f"--routes {SMALL_FILES}"),
    )
    small = bench.log(20)
    upload = f'curl -fsSL -Z --parallel-max 16 -T {small} "{API}/out/[1-{SMALL_FILES}]/f?{CREATE}"'
    curl = job(
        "curl, 16 at once, with no renames",
        upload,
        f"test $(cat out/*/f | wc -l) = {count}",
    )
    bench.measure(curl)
    bench.compare(ours, curl)
