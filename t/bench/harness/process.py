"""Run shell text, and measure the processes that it starts."""

import contextlib
import os
import select
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

TIME_LIMIT = 1800


class Failed(Exception):
    """A command failed, or wrote the wrong thing."""


@dataclass
class Cost:
    wall: float  # seconds
    cpu: float  # seconds, user and system
    peak: float  # MiB; 0 if the processes ended before they were seen


def read_proc(path):
    """Return a file under /proc, or nothing if its process has just ended."""
    try:
        return Path(path).read_text()
    except (FileNotFoundError, ProcessLookupError):
        return ""


def threads(pid):
    try:
        return [f"/proc/{pid}/task/{tid}" for tid in os.listdir(f"/proc/{pid}/task")]
    except (FileNotFoundError, ProcessLookupError):
        return []


def session(leader):
    """Yield the processes that a script has started, and its shell."""
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(ProcessLookupError):
            if os.getsid(pid) == leader:
                yield pid


class Script:
    """Shell text running in its own session. Leaving a `with` kills what is left of it."""

    def __init__(self, text, folder, env, **streams):
        self.text = text
        self.errors = tempfile.TemporaryFile()  # noqa: SIM115 (closed by __exit__)
        self.began = time.perf_counter()
        # Without pipefail, only the last stage's failure would be noticed.
        self.process = subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", text],
            cwd=folder,
            env=env,
            stderr=self.errors,
            start_new_session=True,
            bufsize=0,
            **{"stdin": subprocess.DEVNULL, "stdout": self.errors, **streams},
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.signal(signal.SIGKILL)
        self.process.wait()
        self.errors.close()

    def signal(self, signum):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signum)

    def memory(self):
        """Return the sum, in MiB, of the peak resident sizes of the live programs."""
        kib = 0
        for pid in session(self.process.pid):
            status = read_proc(f"/proc/{pid}/status")
            if "VmHWM:" in status and not status.startswith("Name:\tbash\n"):
                kib += int(status.partition("VmHWM:")[2].split()[0])
        return kib / 1024

    def cpu(self):
        """Return the seconds that the live threads have run for, to the nanosecond."""
        stats = (read_proc(f"{t}/schedstat") for p in session(self.process.pid) for t in threads(p))
        return sum(int(stat.split()[0]) for stat in stats if stat) / 1e9

    def finish(self):
        """Wait for a clean exit, and return what the script cost."""
        # ru_maxrss gives only the largest process, so memory is sampled instead.
        peak, pause = 0, 0.002
        with open(os.pidfd_open(self.process.pid), "rb") as ended:
            while not select.select([ended], [], [], pause)[0]:
                peak = max(peak, self.memory())
                pause = min(pause * 2, 0.05)
                if time.perf_counter() - self.began > TIME_LIMIT:
                    self.fail(f"still running after {TIME_LIMIT} s")
        wall = time.perf_counter() - self.began
        _, status, usage = os.wait4(self.process.pid, 0)
        self.process.returncode = os.waitstatus_to_exitcode(status)
        if status != 0:
            self.fail(f"exit status {self.process.returncode}")
        return Cost(wall, usage.ru_utime + usage.ru_stime, peak)

    def fail(self, reason):
        self.errors.seek(0)
        output = self.errors.read()[-2000:].decode(errors="replace")
        raise Failed(f"{reason}: {self.text}\n{output}".rstrip())
