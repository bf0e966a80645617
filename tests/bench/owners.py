"""The memory of `rdmasnoop serve` while pods come and go."""
import os
import re
import time
from pathlib import Path

import metrics
from figures import verdict
from harness import WORKLOAD, run
from tenants import Pod

OWNERS = 2000
# Memory is read this often. By the first reading, series expire as fast as they are made.
STAGE = 250
EXPIRE_SECONDS = 30
SCRAPE_EVERY = 20


def live_briefly(number):
    pod = Pod("bench", f"pod-{number}")
    # One in four is on Soft-RoCE, and so gets probes.
    device = "mlx5_0" if number % 4 else "rxe0"
    pod.cgroup.mkdir(parents=True)
    script = f'echo $$ >{pod.cgroup}/cgroup.procs && RANK={number} exec "$@"'
    run("busybox", "sh", "-c", script, "-", WORKLOAD, f"open {device}", "create rc post 16",
        "connect", "chain 8", "close", "exit")
    return pod


def holdings(pid):
    """Megabytes of its own, and descriptors."""
    anonymous = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(anonymous[1]) * 1024 / 1e6, len(os.listdir(f"/proc/{pid}/fd"))


def that_come_and_go(lab):
    snoop = lab.snoop("serve", "--expire", EXPIRE_SECONDS)
    os.sched_setaffinity(0, {0})
    seen, readings, previous = set(), [], []

    def scrape():
        text = metrics.page()
        seen.update(labels["pod"] for labels, _ in metrics.samples(text, "queue_pairs"))
        return text

    for number in range(1, OWNERS + 1):
        previous.append(live_briefly(number))
        if len(previous) > SCRAPE_EVERY:
            previous.pop(0).remove()
        if number % SCRAPE_EVERY == 0:
            text = scrape()
        if number % STAGE == 0:
            # The page that was just sent is kept until the next interval.
            time.sleep(2)
            readings.append(holdings(snoop.process.pid))
            print(f"  after {number}: {readings[-1][0]:.2f} MB, {readings[-1][1]} descriptors, "
                  f"{metrics.total(text, 'owners'):.0f} owners with series", flush=True)
    names = {f"pod-{number}" for number in range(1, OWNERS + 1)}
    time.sleep(2)
    lost = metrics.total(scrape(), "lost_updates_total")
    snoop.stop()

    half = len(readings) // 2
    growth = max(size for size, _ in readings[half:]) / max(size for size, _ in readings[:half])
    print(f"  the most in the second half / in the first: {growth:.2f}; "
          f"{len(seen & names)} pods were seen by name, and {lost:.0f} updates lost")
    return all([verdict(growth <= 1.1, "flat, to within a tenth"),
                verdict(seen >= names and not lost, "every pod named, and nothing lost")])
