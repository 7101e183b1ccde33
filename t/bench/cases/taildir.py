"""taildir against the plainest way to read the same files."""

from harness import Job, case

ONCE = "taildir -p pos --once"


@case("taildir/once")
def once(bench):
    """Reading one log into a pipe"""
    log = bench.log()
    check = f"test $(cat size) = $(stat -c %s {log})"
    bench.compare(
        Job("Penstock", f"{ONCE} {log} | wc -c >size", check, f"sync {log}", needs="taildir"),
        Job("cat", f"cat {log} | wc -c >size", check),
    )


@case("taildir/gzip")
def packed(bench):
    """The same from a gzipped log"""
    log = bench.log()
    archive = bench.inputs / "log.gz"
    bench.run(f"gzip -1 <{log} >{archive} && sync {archive}")
    check = f"test $(cat size) = $(stat -c %s {log})"
    bench.compare(
        Job("Penstock", f"{ONCE} {archive} | wc -c >size", check, needs="taildir"),
        Job("zcat", f"zcat {archive} | wc -c >size", check),
    )


@case("taildir/10000-files")
def many_files(bench):
    """The same from 10,000 files"""
    log = bench.log()
    logs = bench.inputs / "logs"
    bench.run(f"mkdir {logs} && split -n l/10000 -a 4 {log} {logs}/ && sync -f {logs}")
    check = f"test $(cat size) = $(stat -c %s {log})"
    bench.compare(
        Job("Penstock", f"{ONCE} {logs} | wc -c >size", check, needs="taildir"),
        Job("cat", f"cat {logs}/* | wc -c >size", check),
    )
