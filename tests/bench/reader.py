"""The reader of mlx5's queues against the baseline's: its CPU, and how fast a job it can follow."""
import time

from figures import cpu_seconds, ratio_interval, spell, spell_ratio, verdict
from harness import RDMASNOOP, TOP, posted

BASELINE = TOP / "build/baseline/rdmasnoop"
PAIRS = 4
SECONDS = 3
# At the lower rate, much of the cost is that of waking up.
RATES = [100_000, 400_000]
SENDER = ["taskset", "-c", "0"]
# Long enough to use up the CPU time that a reader has saved.
EXACT_SECONDS = 6
TRIES = 3


def reader_seconds(lab, program, load, work):
    """The CPU time of the reader's thread during `work`, and the rows."""
    snoop = lab.snoop("-j", "-p", ",".join(str(each.pid) for each in load), program=program)
    time.sleep(1)
    before = cpu_seconds(snoop.process.pid, "ring-reader")
    work()
    used = cpu_seconds(snoop.process.pid, "ring-reader") - before
    rows = snoop.stop().rows()
    assert used and {row["source"] for row in rows} == {"ring"}
    return used, rows


def in_pairs(measure, unit):
    ours, theirs = [], []
    for pair in range(PAIRS):
        # Each goes first in turn, so that a drift in the machine's speed cancels.
        for program, costs in [(RDMASNOOP, ours), (BASELINE, theirs)][::1 if pair % 2 else -1]:
            costs.append(measure(program))
    ratios = [new / old for new, old in zip(ours, theirs)]
    print(f"  {unit}: {spell(ours, 2)}; the baseline {spell(theirs, 2)}; "
          f"ratio {spell_ratio(ratios)}", flush=True)
    return ratio_interval(ratios)[0]


def against_baseline(lab):
    sender = lab.workload("open mlx5_0", "create rc post 4096", "connect", launcher=SENDER)

    def for_each_wqe(program):
        used, rows = reader_seconds(lab, program, [sender], lambda: sender.do(f"flood {SECONDS} 1"))
        return 1e6 * used / sum(posted([row]).get("write", [0])[0] * (row["coverage"] or 1)
                                for row in rows)

    busy = 0
    for rate in RATES:
        sender.do(f"pace {rate}")
        busy = max(busy, in_pairs(for_each_wqe, f"microseconds a WQE decoded, at {rate} a second"))
    sender.do("close")
    holders = [lab.workload("open mlx5_0", "idle 500") for _ in range(2)]

    def when_idle(program):
        used, _ = reader_seconds(lab, program, holders, lambda: time.sleep(SECONDS))
        return 100 * used / SECONDS

    idle = in_pairs(when_idle, "% of a CPU for 1,000 idle QPs")
    return all([verdict(busy <= 0.25, "a quarter of the CPU for each WQE"),
                verdict(idle <= 0.25, "a quarter of the CPU for idle QPs")])


def try_rate(lab, program, rate):
    """The rate that was reached, if every whole interval was exact once the sender was known."""
    load = lab.workload("open mlx5_0", "create rc post 512", "connect", f"pace {rate}",
                        launcher=SENDER)
    snoop = lab.snoop("-j", "-p", load.pid, program=program)
    load.do(f"flood {EXACT_SECONDS} 1")
    rows = [row for row in snoop.stop().rows() if row["tx_bytes"]]
    load.do("exit")
    wrs, _ = posted(load.ends)["write"]
    if all(row["accuracy"] == "exact" for row in rows):
        assert posted(rows) == posted(load.ends)
    return wrs / EXACT_SECONDS if all(row["accuracy"] == "exact" for row in rows[1:]) else 0


def highest_rate(lab, program):
    """Doubles the rate until most tries fail, and then tries the rate halfway back."""
    def reached(rate):
        results = []
        while max(results.count(0), len(results) - results.count(0)) <= TRIES // 2:
            results.append(try_rate(lab, program, int(rate)))
        print(f"    {rate:.0f} a second asked for: {[round(each) for each in results]}", flush=True)
        return min(filter(None, results)) if results.count(0) <= TRIES // 2 else 0

    best, rate = 0, 12_500
    # It stops too when the sender can go no faster.
    while (result := reached(rate)) > 1.2 * best:
        best, rate = result, 2 * rate
    return max(best, result or reached(rate / 2 ** 0.5))


def highest_exact_rate(lab):
    theirs, ours = highest_rate(lab, BASELINE), highest_rate(lab, RDMASNOOP)
    assert theirs, "the baseline was exact at no rate that was tried"
    print(f"  exact with a queue of 512 up to {ours:.0f} WRs a second; the baseline {theirs:.0f}; "
          f"ratio {ours / theirs:.1f}")
    return verdict(ours >= 4 * theirs, "four times the rate")
