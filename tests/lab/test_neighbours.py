"""Who is hurting whom: each owner's calls and MRs."""
import pytest

from harness import HAS_BTF, accuracies, add_up, calls, hooked, wait_for
from metrics import page, total

# What the workload registers as it opens a device.
BUFFER = 2 << 16
CHURNS, CHURNED = 700, 20000
ATOMICS, WRITES = 900, 400


def tops(snoop):
    """The headings of the only table, and its first row."""
    _, headings, first, *_ = snoop.out.read_text().splitlines()
    return dict(zip(headings.replace(" SIZE", "-SIZE").split(), first.split()))


@pytest.mark.long
def test_each_noisy_neighbour_tops_its_own_column(lab):
    pair = ("open mlx5_0", "create rc post 1024", "connect")
    churner = lab.workload("name churner", "open mlx5_0", "register 40960")
    atomics, bulk = lab.workload("name atomics", *pair), lab.workload("name bulk", *pair, "idle 4")
    loads = {churner: f"churn {CHURNS} {CHURNED}", atomics: f"atomics {ATOMICS}",
             bulk: f"sends {WRITES}"}
    pids = ["-p", ",".join(str(load.pid) for load in loads), "--source", "ring"]
    snoop = lab.snoop("-j", "-d", "mlx5_0", "0.5", wait=False)
    tables = [lab.snoop("--view", "control", *pids, *sort, "600", wait=False)
              for sort in ([], ["--sort", "Atomic/s"], ["--sort", "tx"])]
    for tool in snoop, *tables:
        tool.wait_ready()
    for load, command in loads.items():
        load.begin(command)
    for load in loads:
        load.wait()
    last = {row["comm"]: row for row in snoop.next_report()["rows"]}
    for tool in snoop, *tables:
        tool.stop()

    assert [tops(table)["COMM"] for table in tables] == ["churner", "atomics", "bulk"]
    assert all(len(line) <= 80 for line in tables[0].out.read_text().splitlines())
    assert [tops(tables[0])[name] for name in ("#QPs", "MRS", "MR-SIZE", "TX")] == [
        "0", "2", "168KiB", "0"]
    assert calls(snoop.rows(comm="churner")) == {
        "reg_mr": CHURNS, "dereg_mr": CHURNS, "reg_mr_bytes": CHURNS * CHURNED}
    assert add_up(snoop.rows(comm="atomics")) == {"atomic": (ATOMICS, 8 * ATOMICS)}
    assert add_up(snoop.rows(comm="bulk")) == add_up(bulk.ends)
    assert calls(snoop.rows(comm="atomics") + snoop.rows(comm="bulk")) == {}
    assert {(row["accuracy"], row["control_accuracy"]) for row in snoop.rows()} == {
        ("exact", "exact")}
    assert {comm: (row["live_qps"], row["active_qps"], row["mrs"], row["mr_bytes"])
            for comm, row in last.items()} == {
        "churner": (0, 0, 2, BUFFER + 40960), "atomics": (2, 0, 1, BUFFER),
        "bulk": (6, 0, 1, BUFFER), "[ib_core]": (1, 0, 0, 0)}
    assert max(row["active_qps"] for row in snoop.rows(comm="bulk")) == 2


@pytest.mark.every_kernel
@pytest.mark.every_stack
def test_calls_of_brief_and_lasting_processes(lab):
    snoop = lab.snoop("serve", "--by", "process", "0.3")
    brief = lab.workload("open rxe0", "create rc post 16", "connect", "churn 7 5000",
                         "register 4096 unmapped", "close", "exit")
    lasting = lab.workload("open mlx5_0", "create rc post 16", "register 8192")

    def figures(load):
        text, pid = page(), str(load.pid)
        found = {call: total(text, "control_calls_total", pid=pid, call=call)
                 for call in ("create_qp", "modify_qp", "destroy_qp", "reg_mr", "dereg_mr",
                              "failed")}
        return [*found.values(), *(total(text, name, pid=pid) for name in (
            "reg_mr_bytes_total", "memory_regions", "memory_region_bytes"))]

    wait_for(lambda: figures(lasting) == [2, 0, 0, 2, 0, 0, BUFFER + 8192, 2, BUFFER + 8192],
             "the figures")
    assert figures(brief) == [2, 6, 2, 8, 7, 1, BUFFER + 35000, 0, 0]
    assert 0 < total(page(), "reg_mr_seconds_total", pid=str(brief.pid)) < 10
    assert total(page(), "control_calls_total", comm="[ib_core]") == (0 if HAS_BTF else None)
    lasting.do("exit")
    wait_for(lambda: figures(lasting)[-2:] == [0, 0], "its regions to go")
    snoop.stop()


@pytest.mark.long
def test_histograms_of_registrations(lab):
    load = lab.workload("open mlx5_0")
    sizes, times = (lab.snoop("hist", "--of", measure, "-p", load.pid, *more, wait=False)
                    for measure, more in (("MR-size", []), ("reg-latency", ["-j"])))
    sizes.wait_ready()
    times.wait_ready()
    load.do("churn 30 4095", "churn 10 4096", "register 4096 unmapped", "exit")

    owner, summary, *buckets = sizes.finish().out.read_text().splitlines()
    assert owner == f"PID {load.pid}  COMM workload"
    assert summary.startswith("reg_mr: 40 calls, 160KiB, ")
    assert [line.split("|")[0].split() for line in buckets[1:]] == [
        ["2048", "->", "4095", ":", "30"], ["4096", "->", "8191", ":", "10"]]

    [report] = times.finish().reports()
    [row] = report["rows"]
    assert (report["of"], row["op"], row["wrs"], row["accuracy"]) == (
        "reg-latency", "reg_mr", 40, "exact")
    least, most = (sum(bucket[end] * bucket["count"] for bucket in row["buckets"])
                   for end in ("min", "max"))
    assert sum(bucket["count"] for bucket in row["buckets"]) == 40
    assert 0 < least <= row["duration_ns"] <= most and least < report["seconds"] * 1e9


@pytest.mark.long
@pytest.mark.every_kernel
@pytest.mark.every_stack
def test_doorbells_are_hooked_only_once_commands_come_by_write(lab):
    snoop = lab.snoop("-j", "--comm", "workload", "0.3")
    lab.workload("open rxe0", "create rc post 16", "connect", "sends 5")
    snoop.next_report()
    assert "ib_uverbs_write" not in hooked("ib_uverbs")
    assert accuracies(snoop.rows(), "control_accuracy") == {"exact"}

    old = lab.workload("no-ioctl", "open rxe0")
    snoop.next_report()
    assert "ib_uverbs_write" in hooked("ib_uverbs")
    assert "commands_by_write" in snoop.rows(control_accuracy="partial")[0]["control_reasons"]
    since = len(snoop.reports())
    old.do("create rc post 16", "connect", "sends 5", "churn 7 5000", "register 4096 unmapped",
           "close")
    rows = [row for report in snoop.stop().reports()[since:] for row in report["rows"]
            if row["pid"] == old.pid]
    assert accuracies(rows, "control_accuracy") == {"exact"}
    assert calls(rows) == {"create_qp": 2, "modify_qp": 6, "destroy_qp": 2, "reg_mr": 7,
                           "dereg_mr": 7, "reg_mr_bytes": 35000, "failed": 1}
