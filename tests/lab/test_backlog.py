"""More updates than the BPF ring buffer holds, all at once."""
import pytest

# The ring buffer has room for fewer updates than this, and a new QP makes four.
QPS = 2800
ROOMY = ["--max-qps", 16384]

pytestmark = [pytest.mark.long, pytest.mark.every_kernel]


def test_walk_finds_every_qp_of_one_file(lab):
    load = lab.workload("open rxe0", f"idle {QPS}")
    # With -p, no scan of the device makes up for what the walk misses.
    snoop = lab.snoop("-j", "--by", "process", "-p", load.pid, *ROOMY, "-v", "600")

    [report] = snoop.stop().reports()
    assert f"found {QPS} QPs in open files" in snoop.err.read_text()
    assert (report["lost"], [row["qps"] for row in report["rows"]]) == (0, [QPS])


def test_no_update_is_lost_while_the_output_is_blocked(lab):
    load = lab.workload("open rxe0", "idle 200")
    snoop = lab.stalled_snoop("-j", "-p", load.pid, *ROOMY, "0.1")
    load.do(f"idle {QPS // 4}")

    reports = snoop.stop().reports()
    assert {report["lost"] for report in reports} == {0}
    assert len({row["qpn"] for row in snoop.rows()} - {None}) == 200 + QPS // 4
