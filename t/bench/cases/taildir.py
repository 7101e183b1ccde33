"""taildir against the plainest way to read the same files."""

from harness import Job, case


def against(bench, operand, peer, peer_operands):
    check = f"test $(cat size) = $(stat -c %s {bench.log()})"
    bench.run(f"sync -f {bench.inputs}")
    bench.compare(
        Job("Penstock", f"taildir -p pos --once {operand} | wc -c >size", check, needs="taildir"),
        Job(peer, f"{peer} {peer_operands} | wc -c >size", check),
    )


@case("taildir/once")
def once(bench):
    """Reading one log into a pipe"""
    against(bench, bench.log(), "cat", bench.log())


@case("taildir/gzip")
def packed(bench):
    """The same from a gzipped log"""
    archive = bench.inputs / "log.gz"
    bench.run(f"gzip -1 <{bench.log()} >{archive}")
    against(bench, archive, "zcat", archive)


@case("taildir/10000-files")
def many_files(bench):
    """The same from 10,000 files"""
    logs = bench.inputs / "logs"
    bench.run(f"mkdir {logs} && split -n l/10000 -a 4 {bench.log()} {logs}/")
    against(bench, logs, "cat", f"{logs}/*")
