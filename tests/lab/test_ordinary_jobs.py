"""Jobs that end, reset or crowd their QPs are counted exactly under the default settings."""
import collections

import pytest

from harness import accuracies, add_up

pytestmark = pytest.mark.parametrize("device", [
    pytest.param("rxe0", marks=pytest.mark.every_kernel),
    pytest.param("mlx5_0", marks=[pytest.mark.every_kernel, pytest.mark.every_stack])])

# No job posts more to a queue between two resets, so none can lap its reader.
DEPTH = 256
PAIRS = [f"create rc post {DEPTH}", f"create rc wr {DEPTH}"]
# Only a receive that was polled is in the tally. The writes are still under way when this returns.
HUNDRED = "sends 50; post 50"


def trace(lab, interval="0.1"):
    """The interval is short, so that some QPs end while a report is being made."""
    return lab.snoop("-j", "--by", "qp", "--comm", "workload", interval)


def by_qpn(items):
    groups = collections.defaultdict(list)
    for item in items:
        groups[item["qpn"]].append(item)
    # A process has an empty row of its own while its only QPs are too new to be reported.
    return {qpn: add_up(group) for qpn, group in groups.items() if qpn or add_up(group)}


def assert_exact(snoop, loads):
    snoop.next_report()
    reports = snoop.stop().reports()
    assert {report["lost"] for report in reports} == {0}
    for load in loads:
        rows = [row for report in reports for row in report["rows"]
                if row["pid"] == load.pid and row["rdma_status"] == "has_qps"]
        assert accuracies(rows) == {"exact"}, {row["note"] for row in rows}
        assert accuracies(rows, "recv_accuracy") == {"exact"}, {row["recv_note"] for row in rows}
        assert "probe" not in {row["source"] for row in rows}
        assert add_up(load.ends)["recv"][0]
        assert by_qpn(rows) == by_qpn(load.ends)


def test_job_that_posts_and_at_once_ends(lab, device):
    setup = [f"open {device}", PAIRS[0], "connect"]
    endings = ["close", "exit", "die"]
    older = [lab.workload(*setup) for _ in endings]
    snoop = trace(lab)
    for load, ending in zip(older, endings):
        load.do(f"{HUNDRED}; {ending}")
    newer = [lab.workload("; ".join([*setup, HUNDRED, ending])) for ending in endings]

    assert_exact(snoop, older + newer)


def test_qps_that_live_for_a_moment(lab, device):
    snoop = trace(lab)
    load = lab.workload(f"open {device}", "repeat 50 crowd 1 32; sends 2; post 8; close")

    assert_exact(snoop, [load])


def test_job_that_resets_its_qps_after_each_burst(lab, device):
    snoop = trace(lab)
    load = lab.workload(f"open {device}", *PAIRS, "repeat 12 connect; mix 40; reset")

    assert_exact(snoop, [load])


def test_job_like_nccl(lab, device):
    snoop = trace(lab, "1")
    load = lab.workload(f"open {device}", f"crowd 32 {DEPTH}; steps 20 4096; pause 100; close")

    assert_exact(snoop, [load])


@pytest.mark.long
def test_512_busy_senders(lab, device):
    snoop = trace(lab, "1")
    loads = [lab.workload(f"open {device}", "crowd 128 64") for _ in range(4)]
    for load in loads:
        load.begin("repeat 4 murmur 12; steps 2 256")
    for load in loads:
        load.wait()

    assert_exact(snoop, loads)
