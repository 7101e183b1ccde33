'''Cases, and the Bench that each is given.

    @case("copy/cat", headline=True)
    def copy(bench):
        """The title of the case"""
        log = bench.log(routes=300)
        bench.compare(
            Job("Penstock", f"rxkeep . {log} >out", check=f"cmp {log} out"),
            Job("grep", f"grep . {log} >out", check=f"cmp {log} out", needs="grep"),
        )

Scripts are shell text. Each run has an empty folder, and the built programs
and t/tools on its PATH.
'''

import contextlib
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from .process import Failed, Script

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("PENSTOCK_BUILD", ROOT / "build")).resolve()
EX_UNAVAILABLE = 69
USUAL_SIZE = 300  # bytes in a record of genlog's

CASES = []


class Unavailable(Exception):
    """This machine lacks a program or a server that a case needs."""


@dataclass
class Case:
    name: str
    title: str
    function: Callable
    headline: bool


@dataclass
class Job:
    """One contender. Only `script` is timed."""

    name: str
    script: str
    check: str  # must succeed afterwards, in the same folder
    prepare: str = ""  # runs first, in the same folder
    needs: str = ""  # programs; a peer that lacks one is left out
    slow: bool = False  # run it only once


@dataclass
class Result:
    case: Case
    costs: dict = field(default_factory=dict)  # by the job's name, Penstock's first
    notes: list = field(default_factory=list)


def case(name, headline=False, title=None):
    """Register a function as a case. Headline cases are drawn in the chart."""

    def register(function):
        CASES.append(Case(name, title or function.__doc__.splitlines()[0], function, headline))
        return function

    return register


class Bench(contextlib.ExitStack):
    root = ROOT
    build = BUILD

    def __init__(self, records, runs):
        super().__init__()
        self.records = records
        self.runs = runs
        self.scratch = Path(
            self.enter_context(tempfile.TemporaryDirectory(prefix="penstock-bench."))
        )
        self.scratch.chmod(0o755)  # OpenSearch runs as another user.
        self.folder = self.scratch / "run"
        self.inputs = self.scratch / "inputs"
        self.result = None
        self.case_end = None
        self.env = os.environ | {
            "PATH": f"{BUILD}/bin:{BUILD}/t/tools:{ROOT}/t/tools:{os.environ['PATH']}",
            "XDG_STATE_HOME": str(self.folder / "state"),
            "RIG_JAVA_OPTS": "-Xmx1g",  # The tests' flags would slow the Java peers.
            "LC_ALL": "C",
            "no_proxy": "127.0.0.1",
        }

    def run_case(self, case):
        self.result = Result(case)
        with contextlib.ExitStack() as self.case_end:
            self.inputs.mkdir()
            self.case_end.callback(shutil.rmtree, self.inputs)
            self.clean()
            self.need("genlog tally")
            case.function(self)
        return self.result

    def clean(self):
        """Empty the working folder, and let no earlier write be charged to the next run."""
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        self.run("sync -f .")

    def missing(self, programs):
        return [name for name in programs.split() if not shutil.which(name, path=self.env["PATH"])]

    def need(self, programs):
        """Skip the case unless all these programs are built or installed."""
        if missing := self.missing(programs):
            raise Unavailable(f"needs {', '.join(missing)}")

    def start(self, script, **streams):
        """Return a running Script, for use in a `with`."""
        return Script(script, self.folder, self.env, **streams)

    def run(self, script):
        """Run shell text, which must succeed, and return its Cost."""
        with self.start(script) as running:
            return running.finish()

    def records_of(self, size):
        """Return how many records of that size make as many bytes as the usual log."""
        return max(1, self.records * USUAL_SIZE // size)

    def log(self, count=None, **options):
        """Return the path, quoted for the shell, of a log that genlog writes with these options."""
        words = [f"--{name}" if v is True else f"--{name}={v}" for name, v in options.items()]
        words.append(str(self.records if count is None else count))
        path = self.inputs / "_".join(["log", *words]).replace("=", "")
        if not path.exists():
            self.run(f"genlog {shlex.join(words)} >{shlex.quote(str(path))}")
        return shlex.quote(str(path))

    def rig(self, script, *arguments):
        """Run a server's script, such as "t/rigs/flume", and return what it prints."""
        done = subprocess.run(
            [ROOT / script, *arguments], env=self.env, capture_output=True, text=True, check=False
        )
        if done.returncode != 0:
            raise (Unavailable if done.returncode == EX_UNAVAILABLE else Failed)(
                done.stderr.strip()
            )
        return done.stdout.strip()

    def server(self, script):
        """Start a real server until the case ends. Scripts get the variables that its rig sets.

        Return shell text that runs the rig's script, as in f"{hadoop} fs -ls /".
        """
        folder = self.inputs / Path(script).name
        self.case_end.callback(self.rig, script, "-d", folder, "kill")
        self.case_end.callback(setattr, self, "env", self.env)
        self.rig(script, "-d", folder, "-p", "auto", "start")
        words = shlex.split((folder / "env").read_text())
        self.env = self.env | dict(word.split("=", 1) for word in words if word != "export")
        return shlex.join([str(ROOT / script), "-d", str(folder)])

    def measure(self, job):
        """Run a job once, check its output, and return its Cost."""
        self.clean()
        if job.prepare:
            self.run(job.prepare)
        cost = self.run(job.script)
        self.run(job.check)
        return cost

    def compare(self, ours, *peers):
        """Measure the jobs in turn, `runs` times over. Report and return each median Cost."""
        self.need(ours.needs)
        jobs = [ours]
        for peer in peers:
            if missing := self.missing(peer.needs):
                self.note(f"{peer.name} left out: needs {', '.join(missing)}")
            else:
                jobs.append(peer)
        costs = {job.name: [] for job in jobs}
        for turn in range(self.runs):
            for job in jobs:
                if turn == 0 or not job.slow:
                    costs[job.name].append(self.measure(job))
        for name, runs in costs.items():
            self.result.costs[name] = sorted(runs, key=lambda cost: cost.wall)[len(runs) // 2]
        return self.result.costs

    def note(self, text):
        """Report a line of text, such as a figure that is not a Cost."""
        self.result.notes.append(text)
