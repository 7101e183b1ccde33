"""Print results as text."""

import os
import platform
import re
import subprocess
from pathlib import Path


def setting(bench):
    """Describe the run and the machine in one line."""
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    disk = subprocess.check_output(["df", "--output=fstype", bench.scratch], text=True).split()[-1]
    return (
        f"{bench.records:,} records; {len(os.sched_getaffinity(0))} cores of "
        f"{model[1] if model else platform.machine()}; {disk}"
    )


def heading(case):
    print(f"\n{case.name}: {case.title}")


def result(outcome):
    if outcome.costs:
        ours = next(iter(outcome.costs.values()))
        print(f"  {'':32}{'wall s':>9}{'CPU s':>9}{'peak MiB':>10}{'ratio':>8}")
        for name, cost in outcome.costs.items():
            peak = f"{cost.peak:.1f}" if cost.peak else "-"
            ratio = cost.wall / ours.wall
            print(f"  {name:32}{cost.wall:9.3f}{cost.cpu:9.3f}{peak:>10}{ratio:8.2f}")
    for note in outcome.notes:
        print(f"  {note}")
