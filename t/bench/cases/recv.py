"""Each receiver into a spool, against Flume's same source into its file channel.

The clock runs from the first byte sent until all is stored, so Flume's start is not charged.
"""

import contextlib
import http.client
import json
import os
import shlex
import signal
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import case
from harness.process import Cost, Failed

BATCH = 1000  # records in a request
IN_FLIGHT = 8  # requests, so that the sender is not the limit
SLOW_RECORDS = 20_000  # for the sources in which Flume commits each record


def connect(port, server):
    while True:
        try:
            return socket.create_connection(("127.0.0.1", port))
        except ConnectionRefusedError:
            if server.process.poll() is not None:
                server.fail("it ended without listening")
            time.sleep(0.02)


def read_log(bench, count):
    return Path(shlex.split(bench.log(count))[0]).read_bytes().splitlines()


def line_sender(bench, count):
    return lambda port: bench.run(f"nc -N 127.0.0.1 {port} <{bench.log(count)} >replies")


def syslog_sender(bench, count):
    path = bench.inputs / "syslog"
    path.write_bytes(b"".join(b"<13>Jan  2 03:04:05 h %s\n" % x for x in read_log(bench, count)))
    return lambda port: bench.run(f"nc -N 127.0.0.1 {port} <{shlex.quote(str(path))}")


def http_sender(bench, count):
    lines = read_log(bench, count)
    bodies = []
    for start in range(0, count, BATCH):
        events = [{"headers": {}, "body": x.decode()} for x in lines[start : start + BATCH]]
        bodies.append(json.dumps(events, ensure_ascii=False).encode())

    def post(port, share):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as sender:
            for body in share:
                sender.request("POST", "/", body, {"Content-Type": "application/json"})
                reply = sender.getresponse()
                text = reply.read()
                if reply.status != 200:
                    raise Failed(f"the reply was {reply.status} {text!r}")

    def send(port):
        with ThreadPoolExecutor(IN_FLIGHT) as pool:
            shares = [bodies[i::IN_FLIGHT] for i in range(IN_FLIGHT)]
            list(pool.map(post, [port] * IN_FLIGHT, shares))

    return send


def avro_sender(bench, count):
    command = f"avroput --batch {BATCH} --window {IN_FLIGHT}"
    return lambda port: bench.run(f"{command} 127.0.0.1:{port} <{bench.log(count)}")


def measure(bench, script, send):
    """Return the time that send(port) takes, with the server's CPU time and memory."""
    bench.clean()
    port = int(bench.rig("scripts/free-port"))
    with bench.start(script.replace("@PORT@", str(port))) as server:
        connect(port, server).close()
        cpu, began = server.cpu(), time.perf_counter()
        send(port)
        cpu, peak = server.cpu() - cpu, server.memory()
        # Syslog has no answers, so only a clean end shows that the spool has everything.
        if (bench.folder / "pid").exists():
            os.kill(int((bench.folder / "pid").read_text()), signal.SIGTERM)
            server.finish()
        return Cost(time.perf_counter() - began, cpu, peak)


def median(costs):
    return sorted(costs, key=lambda cost: cost.wall)[len(costs) // 2]


def into_spool(bench, program, send, count):
    bench.need(f"{program} spool")
    script = f"{{ echo $BASHPID >pid; exec {program} @PORT@; }} | spool put queue"
    cost = measure(bench, script, send)
    bench.run(f"spool cat queue | tally --allow disordered {count}")
    return cost


def into_flume(bench, source, send, count):
    bench.rig("t/rigs/flume", "fetch")
    agent = [
        "env",
        f"SOURCE_TYPE={source}",
        "SOURCE_PORT=@PORT@",
        f"CAPACITY={count + BATCH}",
        f"{bench.root}/t/rigs/flume",
        "run",
        "a",
        f"{bench.root}/t/bench/flume/recv.conf",
        "-DpropertiesImplementation=org.apache.flume.node.EnvVarResolverProperties",
    ]
    cost = measure(bench, shlex.join(agent), send)
    bench.run(f"""test $(cat data/log-*[0-9] | grep -ao '"seq":' | wc -l) = {count}""")
    return cost


def add_contest(name, source, make_sender, flume_limit=None):
    @case(f"recv/{name}", title=f"recv-{name} into a spool, and Flume's {source} source")
    def run(bench):
        bench.need("avroput nc")
        count = bench.records
        send = make_sender(bench, count)
        runs = [into_spool(bench, f"recv-{name}", send, count) for _ in range(bench.runs)]
        bench.result.costs["Penstock"] = median(runs)
        fewer = min(count, flume_limit or count)
        flume = into_flume(bench, source, make_sender(bench, fewer), fewer)
        scale = count / fewer
        bench.result.costs["Flume"] = Cost(flume.wall * scale, flume.cpu * scale, flume.peak)
        if fewer < count:
            bench.note(f"Flume's times are scaled up from {fewer:,} records")


add_contest("line", "netcat", line_sender, SLOW_RECORDS)
add_contest("syslog", "syslogtcp", syslog_sender, SLOW_RECORDS)
add_contest("http", "http", http_sender)
add_contest("avro", "avro", avro_sender)

BARE_SERVER = """
import os, socket
listener = socket.create_server(("127.0.0.1", @PORT@))
log = os.open("log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
while sender := listener.accept()[0]:
    while line := sender.recv(4096):
        os.write(log, line)
        os.fdatasync(log)
        sender.send(b"OK\\n")
"""


@case("recv/lock-step")
def lock_step(bench):
    """A sender that waits for each OK, against a bare sync and round trip"""
    lines = read_log(bench, min(bench.records, 5000))

    def send(port):
        with socket.create_connection(("127.0.0.1", port)) as sender:
            for line in lines:
                sender.sendall(line + b"\n")
                if (reply := sender.recv(3)) != b"OK\n":
                    raise Failed(f"the reply was {reply!r}")

    ours, bare = [], []
    for _ in range(bench.runs):
        ours.append(into_spool(bench, "recv-line", send, len(lines)))
        bare.append(measure(bench, shlex.join([sys.executable, "-c", BARE_SERVER]), send))
    bench.result.costs.update({"Penstock": median(ours), "append, sync and answer": median(bare)})
    bench.note(f"{median(ours).wall / len(lines) * 1e6:.0f} microseconds a record")
