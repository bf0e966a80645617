"""Estimated totals against the workload's own, flat out, with sizes that repeat."""
import itertools

from bounds import assert_bounded
from figures import spell, verdict
from harness import posted

RUNS = 3
SECONDS = (1, 10)
DEPTH = 128
# The period, and the size of the long WRs that are its first eighth. The queue has 512
# WQEBBs, and the MTU is 1024.
MIXES = [(16, 8192), (100, 8192), (1024, 8192), (1024, 1024)]


def on_libmlx5(lab):
    worst = 0
    for seconds, (period, long) in itertools.product(SECONDS, MIXES):
        ratios, coverages = [], []
        for _ in range(RUNS):
            load = lab.workload("open mlx5_0", f"create rc wr {DEPTH}", "connect",
                                f"long {long}", launcher=["taskset", "-c", "0"])
            snoop = lab.snoop("-j", "-p", load.pid)
            load.do(f"flood {seconds} {period}")
            rows = snoop.stop().rows()
            load.do("exit")
            assert_bounded(rows, load.ends)
            ratios.append([ours / true for ours, true
                           in zip(posted(rows)["write"], posted(load.ends)["write"])])
            coverages += [row["coverage"] for row in rows if row["accuracy"] == "estimated"]
        requests, size = zip(*ratios)
        worst = max(worst, *(abs(ratio - 1) for ratio in requests + size))
        print(f"  {seconds} s, period {period}, up to {long} bytes: requests {spell(requests)}; "
              f"bytes {spell(size)}; coverage {spell(coverages, 2)}", flush=True)
    print(f"  the worst run was {100 * worst:.1f}% off")
    return verdict(worst <= 0.02, "requests and bytes within 2%, and the truth within the bounds")
