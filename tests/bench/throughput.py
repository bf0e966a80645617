"""ib_write_bw flat out, with rdmasnoop in its default mode and without."""
import os
import signal
import subprocess
import time
from collections import Counter

from figures import cpu_seconds, ratio_interval, spell, spell_ratio, verdict
from harness import PATIENCE, breakpoints, gid_options, is_listening, resources, wait_for
from probes import start_bpftrace, start_workload

PAIRS = 20
SECONDS = 4
BPFTRACE_PAIRS = 3
PORT = 18900


def start_perftest(lab, *options, launcher=()):
    """It has the first CPU to itself, and the tool has the second."""
    command = ["ib_write_bw", "-s", 64, "-F", "--run_infinitely", "-D", 100000, "-p", PORT,
               *options]
    lab.spawn(*command, stdout=subprocess.DEVNULL)
    wait_for(lambda: is_listening(PORT), "the server")
    client = lab.spawn(*launcher, "taskset", "-c", 0, *command, "127.0.0.1",
                       stdout=subprocess.DEVNULL)
    wait_for(lambda: resources("qp", "pid", client.pid, "state", "RTS"), "the connection")
    return client.pid


def requests_a_second(pid):
    """Each WR is one packet, so the PSN that iproute2 reports counts them."""
    def read():
        [qp] = resources("qp", "pid", pid)
        return qp["sq-psn"], time.monotonic()

    first, start = read()
    time.sleep(SECONDS)
    last, end = read()
    return (last - first) % 2**24 / (end - start)


def compare(lab, pid):
    ratios, rates, shares, rows, probed = [], [], [], [], False
    for pair in range(PAIRS):
        # Each goes first in turn, so that a drift in the machine's speed cancels.
        untraced = requests_a_second(pid) if pair % 2 else None
        snoop = lab.snoop("-j", "-p", pid)
        start, used = time.monotonic(), cpu_seconds(snoop.process.pid, "ring-reader")
        traced = requests_a_second(pid)
        shares.append(100 * (cpu_seconds(snoop.process.pid, "ring-reader") - used) /
                      (time.monotonic() - start))
        probed |= bool(breakpoints(pid))
        rows += snoop.stop().rows()
        rates.append(untraced or requests_a_second(pid))
        ratios.append(traced / rates[-1])
    assert sum(row["tx_bytes"] for row in rows)
    print(f"  untraced: {spell(rates, 0)} requests a second")
    print(f"  traced / untraced: {spell_ratio(ratios)}")
    for (accuracy, note), count in Counter((row["accuracy"], row["note"]) for row in rows).items():
        print(f"  {count} intervals {accuracy}: {note}")
    return ratios, shares, probed


def under_bpftrace(lab, pid, load, library):
    """The script of the `probes` benchmark, which keeps the same sums as rdmasnoop does."""
    ratios = []
    for _ in range(BPFTRACE_PAIRS):
        untraced = requests_a_second(pid)
        bpftrace = start_bpftrace(lab, "wr", load, library, pid)
        ratios.append(requests_a_second(pid) / untraced)
        os.killpg(bpftrace.pid, signal.SIGINT)
        assert "@wrs[" in bpftrace.communicate(timeout=PATIENCE)[0]
    print(f"  under bpftrace / untraced: {spell_ratio(ratios)}")


def on_libmlx5(lab):
    load, library = start_workload(lab, "wr", "perftest")
    # A queue so deep that the sender, and not the model, sets the pace.
    pid = start_perftest(lab, "-d", "mlx5_0", "-t", 4096, *gid_options("mlx5_0"),
                         launcher=["env", f"LD_LIBRARY_PATH={os.path.dirname(library)}"])
    ratios, shares, probed = compare(lab, pid)
    print(f"  the reader: {spell(shares, 1)} % of a CPU")
    under_bpftrace(lab, pid, load, library)
    mean, low, _ = ratio_interval(ratios)
    return all([verdict(not probed, "no probe on the data path"),
                verdict(mean >= 0.99 and low >= 0.97, "0.99, and an interval above 0.97"),
                verdict(max(shares) < 10, "the reader under 10% of a CPU")])


def on_rxe(lab):
    ratios, _, _ = compare(lab, start_perftest(lab, "-d", "rxe0", *gid_options("rxe0")))
    return verdict(ratio_interval(ratios)[0] >= 0.95, "0.95 or better")
