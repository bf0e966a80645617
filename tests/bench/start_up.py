"""The time from the tool's start to its ready file, against the baseline's."""
import time

from figures import BASELINE, ratio_interval, spell, spell_ratio, verdict
from harness import RDMASNOOP

PAIRS = 10
QPS = 20


def seconds(lab, program):
    began = time.time()
    snoop = lab.snoop("-j", program=program)
    taken = snoop.ready.stat().st_mtime - began
    snoop.stop()
    # The limit on firmware commands is shared, and has to recover from that run.
    time.sleep(2)
    return taken


def against_baseline(lab):
    lab.workload("open mlx5_0", f"idle {QPS}")
    times = {BASELINE: [], RDMASNOOP: []}
    # The first run of each reads its program from the host.
    for program in times:
        seconds(lab, program)
    for pair in range(PAIRS):
        # Each goes first in turn, so that a drift in the machine's speed cancels.
        for program in sorted(times, reverse=bool(pair % 2)):
            times[program].append(seconds(lab, program))
    ratios = [ours / theirs for ours, theirs in zip(times[RDMASNOOP], times[BASELINE])]
    print(f"  baseline: {spell(times[BASELINE], 2)} s")
    print(f"  this build: {spell(times[RDMASNOOP], 2)} s")
    print(f"  this build / baseline: {spell_ratio(ratios)}")
    return verdict(ratio_interval(ratios)[0] <= 0.5, "half the baseline's time or less")
