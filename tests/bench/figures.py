"""Statistics, and what a process has used."""
import contextlib
import math
import os
import re
import statistics
from pathlib import Path

from harness import TOP

# The earlier commit that tests/bench/baseline.mk builds.
BASELINE = str(TOP / "build/baseline/rdmasnoop")

# Student's t for a two-sided 95% interval, by degrees of freedom. Between these, the wider.
T_95 = {2: 4.303, 3: 3.182, 4: 2.776, 5: 2.571, 7: 2.365, 9: 2.262, 11: 2.201, 15: 2.131,
        19: 2.093, 29: 2.045, 59: 2.001}


def interval(values):
    """The mean, and the ends of its 95% confidence interval."""
    mean = statistics.fmean(values)
    t = T_95[max(freedom for freedom in T_95 if freedom < len(values))]
    half = t * statistics.stdev(values) / len(values) ** 0.5
    return mean, mean - half, mean + half


def ratio_interval(ratios):
    """The same with the geometric mean, to which a pair's noise adds no bias either way."""
    return [math.exp(end) for end in interval([math.log(ratio) for ratio in ratios])]


def spell(values, digits=3, summary=interval):
    mean, low, high = summary(values)
    return f"{mean:.{digits}f} ({low:.{digits}f} to {high:.{digits}f}, n={len(values)})"


def spell_ratio(ratios):
    return spell(ratios, summary=ratio_interval)


def verdict(holds, target):
    print(f"  {'met' if holds else 'MISSED'}: {target}", flush=True)
    return holds


def cpu_seconds(pid, thread_name=None):
    nanoseconds = 0
    for task in Path(f"/proc/{pid}/task").iterdir():
        # Workers, and the threads that they are children of, come and go.
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if thread_name in (None, (task / "comm").read_text().strip()):
                nanoseconds += int((task / "schedstat").read_text().split()[0])
            for worker in (task / "children").read_text().split() if not thread_name else ():
                nanoseconds += int(Path(f"/proc/{worker}/schedstat").read_text().split()[0])
    return nanoseconds / 1e9


def megabytes(pid):
    """Its own peak resident memory, and the kernel's for its BPF maps."""
    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    # The maps that it has mapped, one of them twice, are resident from the start.
    mapped = re.findall(r"bpf-map\n(?:.*\n)*?Rss:\s*(\d+)", Path(f"/proc/{pid}/smaps").read_text())
    maps = {}
    for descriptor in os.scandir(f"/proc/{pid}/fdinfo"):
        try:
            fields = dict(re.findall(r"(\w+):\s*(\S+)", Path(descriptor).read_text()))
        except FileNotFoundError:
            continue
        if "map_id" in fields:
            maps[fields["map_id"]] = int(fields["memlock"])
    return (int(peak[1]) - sum(map(int, mapped))) * 1024 / 1e6, sum(maps.values()) / 1e6
