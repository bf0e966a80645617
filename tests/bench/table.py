"""What the default table costs beside busy jobs, against the last build that timed no WR."""
import contextlib
import os
import re
import time
from pathlib import Path

import nvme
from figures import cpu_seconds, megabytes, ratio_interval, spell, spell_ratio, verdict
from harness import RDMASNOOP, TOP

UNTIMED = str(TOP / "build/untimed/rdmasnoop")
ROUNDS = 6
SECONDS = 4
JOB = ["taskset", "-c", "0"]
RUNS = {"before": (UNTIMED, []), "now": (RDMASNOOP, []),
        "before, as JSON": (UNTIMED, ["-j"]), "now, as JSON": (RDMASNOOP, ["-j"])}
COSTS = ["start-up, s", "CPU, ms a second", "memory, MB"]


def hook_seconds(pid):
    """The time of its BPF programs that run in other tasks. The rest is in its own CPU time."""
    programs = {}
    for descriptor in os.scandir(f"/proc/{pid}/fdinfo"):
        with contextlib.suppress(FileNotFoundError):
            fields = dict(re.findall(r"(\w+):\s*(\S+)", Path(descriptor).read_text()))
            if "run_time_ns" in fields:
                programs[fields["prog_id"]] = int(fields["run_time_ns"])
    return sum(programs.values()) / 1e9


def measure(lab, program, options):
    began = time.time()
    snoop = lab.snoop(*options, program=program)
    start_up, pid = snoop.ready.stat().st_mtime - began, snoop.process.pid
    time.sleep(1)
    before = cpu_seconds(pid) + hook_seconds(pid)
    time.sleep(SECONDS)
    used = cpu_seconds(pid) + hook_seconds(pid) - before
    memory = sum(megabytes(pid))
    assert "nvme_rdma" in snoop.stop().out.read_text()
    # The limit on firmware commands is shared, and has to recover from that run.
    time.sleep(2)
    return start_up, 1000 * used / SECONDS, memory


def compare(results, ours, theirs):
    """Returns whether no cost is shown to have risen by over 2%."""
    holds = True
    for index, cost in enumerate(COSTS):
        now, before = ([run[index] for run in results[name]] for name in (ours, theirs))
        ratios = [a / b for a, b in zip(now, before)]
        print(f"  {ours}, {cost}: {spell(now, 2)}, or {spell_ratio(ratios)} of before",
              flush=True)
        holds &= ratio_interval(ratios)[0] <= 1.02
    return holds


def against_untimed(lab):
    Path("/proc/sys/kernel/bpf_stats_enabled").write_text("1")
    for device, rate in ("mlx5_0", 5000), ("rxe0", 300):
        lab.workload(f"open {device}", "create rc post 512", "connect", "long 1024", f"pace {rate}",
                     launcher=JOB).begin("flood 3000 16")
    results = {name: [] for name in RUNS}
    with nvme.target("203.0.113.1"):
        lab.spawn(*JOB, "fio", "--name=steady", f"--filename={nvme.connect('203.0.113.1')}",
                  "--thread", "--rw=randread", "--direct=1", "--rate_iops=100", "--time_based",
                  "--runtime=3000", "--output=/dev/null")
        # The first run of each reads its program from the host.
        for program in UNTIMED, RDMASNOOP:
            lab.snoop(program=program).stop()
        for number in range(ROUNDS):
            for name in list(RUNS)[::1 if number % 2 else -1]:
                results[name].append(measure(lab, *RUNS[name]))
        holds = compare(results, "now", "before")
        compare(results, "now, as JSON", "before, as JSON")
        # The target's removal waits until no QP is left.
        lab.close()
    return verdict(holds, "no cost of the text table shown to be over 2% higher")
