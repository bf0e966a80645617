"""The tool's own CPU and memory, with many connected QPs that do nothing."""
from figures import BASELINE, cpu_seconds, interval, megabytes, spell, verdict
from harness import RDMASNOOP, wait_for

REPORTS = 6
FEW_QPS = 100
QPS_IN_A_PROCESS = 500
# The last needs the most, with a row of JSON for each QP.
OUTPUTS = [["-j"], ["-j", "--by", "qp"]]


def measure(lab, count, options):
    """By the report, since a report that takes over a second delays the next."""
    snoop = lab.snoop(*options)
    pid, used = snoop.process.pid, []
    with snoop.out.open() as out:
        for _ in range(2 + REPORTS):
            while not wait_for(out.readline, "a report").endswith("\n"):
                pass
            used.append(cpu_seconds(pid))
    costs = [1000 * (after - before) for before, after in zip(used[1:], used[2:])]
    resident, maps = megabytes(pid)
    line = snoop.stop().out.read_text().splitlines()[-1]
    assert line.count('"source":"ring","accuracy":"exact"') == (
        count if "qp" in options else count // QPS_IN_A_PROCESS)
    print(f"  {count} QPs, {' '.join(options)}: {spell(costs, 0)} ms of CPU a report; "
          f"{resident:.0f} MB resident at most, and {maps:.0f} MB of maps", flush=True)
    return interval(costs)[0], resident + maps


def with_many_qps(lab):
    results, made = [], 0
    for count in 1000, 10000:
        while made < count:
            lab.workload("open mlx5_0", f"idle {QPS_IN_A_PROCESS}")
            made += QPS_IN_A_PROCESS
        results.append([measure(lab, count, options) for options in OUTPUTS])
    growths = [after / before for few, many in zip(*results) for before, after in zip(few, many)]
    print("  ten times the QPs, CPU and memory:", ", ".join(f"x{x:.1f}" for x in growths))
    return all([verdict(max(growths) <= 10, "growing no faster than the QPs"),
                verdict(results[-1][-1][1] < 100, "under 100 MB, maps included")])


def with_few_qps(lab):
    """They are created while tracing, since without BTF an older QP's queues are not read."""
    totals = {}
    for program in BASELINE, RDMASNOOP:
        snoop = lab.snoop("-j", "--by", "qp", program=program)
        load = lab.workload("open mlx5_0", f"crowd {FEW_QPS // 2}", "murmur 10")
        for _ in range(2):
            rows = [row for row in snoop.next_report()["rows"] if row["pid"] == load.pid]
        assert [row["source"] for row in rows] == ["ring"] * FEW_QPS
        resident, maps = megabytes(snoop.process.pid)
        totals[program] = resident + maps
        print(f"  {'baseline' if program == BASELINE else 'this build'}, {FEW_QPS} QPs: "
              f"{resident:.1f} MB resident at most, and {maps:.1f} MB of maps", flush=True)
        snoop.stop()
        load.do("exit")
    print(f"  this build / baseline: {totals[RDMASNOOP] / totals[BASELINE]:.2f}")
    return verdict(totals[RDMASNOOP] <= 20, "20 MB or less, maps included")
