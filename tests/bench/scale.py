"""200 processes and 10,000 QPs, which come and go while traced, against a tenth of that."""
import os
import time

from figures import cpu_seconds, verdict
from harness import posted, wait_for

FEW, MANY = 20, 200
PAIRS = 25
REPORTS = 4
SOURCES = ["auto", "probe"]
PHASES = ["start-up", "exit", "a report", "churn"]
# Emulated, the default number of queries takes half a CPU whatever the load, and hides all else.
FEW_QUERIES = ["--max-queries", 20]


def everyone(loads, *commands):
    """Ten at a time: hundreds that wait by polling would leave the tool no CPU."""
    for first in range(0, len(loads), 10):
        for load in loads[first:first + 10]:
            load.begin(*commands)
        for load in loads[first:first + 10]:
            load.wait()


def sent(loads):
    return posted(end for load in loads for end in load.ends).get("write", (0, 0))


def await_reports(snoop, count):
    """Counts lines, as parsing them all again would take the tool's CPU."""
    with snoop.out.open() as out:
        out.seek(0, os.SEEK_END)
        for _ in range(count):
            while not wait_for(out.readline, "a report").endswith("\n"):
                pass


def is_whole(snoop, loads, before, qps_made):
    reports = snoop.reports()
    rows = [row for report in reports for row in report["rows"] if row["pid"]]
    made = sum(row["control"]["create_qp"] for row in rows)
    lost = sum(report["lost"] for report in reports)
    expected = tuple(now - then for now, then in zip(sent(loads), before))
    counted = posted(rows)["write"]
    print(f"    {counted[0]} of {expected[0]} writes, {made} of {qps_made} new QPs, {lost} lost",
          flush=True)
    return (counted, made, lost) == (expected, qps_made, 0)


def with_older_qps(lab, loads, source):
    """Seconds on the clock for start-up and for exit."""
    before, began = sent(loads), time.monotonic()
    snoop = lab.snoop("-j", "--source", source, "2")
    start_up = time.monotonic() - began
    everyone(loads, "murmur 3")
    await_reports(snoop, 2)
    began = time.monotonic()
    snoop.stop()
    return [start_up, time.monotonic() - began], is_whole(snoop, loads, before, 0)


def with_new_qps(lab, loads, source):
    """Seconds of CPU for a report, and for destroying every QP and making it again."""
    before = sent(loads)
    everyone(loads, "close")
    snoop = lab.snoop("-j", "--source", source, *FEW_QUERIES, "2")

    def spend(action):
        used = cpu_seconds(snoop.process.pid)
        action()
        return cpu_seconds(snoop.process.pid) - used

    def churn():
        for _ in range(rounds):
            everyone(loads, "close", f"crowd {PAIRS}")
        await_reports(snoop, 2)

    everyone(loads, f"crowd {PAIRS}", "murmur 3")
    await_reports(snoop, 2)
    report = spend(lambda: await_reports(snoop, REPORTS)) / REPORTS
    # One round of a small load would be lost among the reports meanwhile, which are taken off.
    rounds = MANY // len(loads)
    reports = snoop.out.read_bytes().count(b"\n")
    spent = spend(churn) - report * (snoop.out.read_bytes().count(b"\n") - reports)
    everyone(loads, "murmur 2")
    await_reports(snoop, 2)
    return [report, spent / rounds], is_whole(snoop.stop(), loads, before,
                                              2 * PAIRS * (len(loads) + MANY))


def measure(lab, loads, source):
    print(f"  {len(loads)} processes, --source {source}:", flush=True)
    parts = [part(lab, loads, source) for part in (with_older_qps, with_new_qps)]
    costs = [cost for each, _ in parts for cost in each]
    print("   ", ", ".join(f"{phase} {cost:.2f} s" for phase, cost in zip(PHASES, costs)),
          flush=True)
    return costs, all(whole for _, whole in parts)


def with_many_processes(lab):
    loads, results = [], []
    for count in FEW, MANY:
        while len(loads) < count:
            loads.append(lab.workload("open mlx5_0", "starve", f"crowd {PAIRS}",
                                      launcher=["taskset", "1"]))
        results.append([measure(lab, loads, source) for source in SOURCES])
    worst = dict.fromkeys(PHASES, 0)
    for source, (few, _), (many, _) in zip(SOURCES, *results):
        growths = {phase: after / before for phase, before, after in zip(PHASES, few, many)}
        worst = {phase: max(worst[phase], growths[phase]) for phase in PHASES}
        print(f"  ten times the load, --source {source}:",
              ", ".join(f"{phase} x{x:.1f}" for phase, x in growths.items()))
    # Churn has no fixed part, so it is ten times as much but for noise.
    return all([verdict(min(min(costs) for result in results for costs, _ in result) > 0,
                        "every cost stands out from the noise"),
                verdict(worst.pop("churn") <= 12, "churn's cost for a QP grows by a fifth at most"),
                verdict(max(worst.values()) <= 10, "the rest grow no faster than the load"),
                verdict(all(whole for result in results for _, whole in result),
                        "every write and every new QP counted, and nothing lost")])
