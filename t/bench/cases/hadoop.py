"""The main pipeline into real Hadoop on loopback."""

from dataclasses import replace

from harness import Job, case
from harness.jobs import PROGRAMS, TO_SPOOL, copy_floor, delivered, flume_agent


@case("hadoop/3-routes", headline=True)
def three_routes(bench):
    """The main pipeline into HDFS"""
    bench.need(PROGRAMS)
    log = bench.log()
    hadoop = bench.server("scripts/hadoop")

    def job(name, script, check):
        """Hadoop's own client fetches what the script left in /out, for the check."""
        fetch = f"{hadoop} fs -get /out out && find out -name '.*.crc' -delete"
        return Job(name, script, f"{fetch} && {check}", prepare=f"{hadoop} fs -rm -r -f /out")

    routed = delivered(bench.records)
    ours = job(
        "Penstock",
        f'cat {log} | {TO_SPOOL} | hdfsput-route "$WEBHDFS_URL/out/%{{logType}}"',
        routed,
    )
    curl = job(
        "bare curl upload",
        f'curl -fsSL -T {log} "http://127.0.0.1:$WEBHDFS_PORT/webhdfs/v1/out/log'
        '?op=CREATE&createflag=create,sync_block&user.name=$(id -un)"',
        f"cmp {log} out/log",
    )
    agent = flume_agent(bench, "main.conf", "sink:type=hdfs/EventDrainSuccessCount", bench.records)
    flume = replace(job("Flume, file channel", f"LOG={log} {agent}", routed), slow=True)

    bench.measure(curl)  # Otherwise the first contender would pay for warming Hadoop's JVMs.
    bench.compare(ours, curl, copy_floor(log), flume)
