"""Estimates whose sample is unlike the rest of the traffic."""
import pytest

from bounds import assert_bounded
from harness import accuracies, at_most, posted, replayed_rows, wait_for


def test_bounds_hold_when_only_long_wrs_are_read(lab, tmp_path):
    load = lab.workload("open mlx5_0", "create rc post 16", "connect", "long 8192")
    snoop = lab.snoop("-j", "-p", load.pid, "0.5")
    recorder = lab.snoop("record", "-o", tmp_path / "job.jsonl", "-p", load.pid, "-i", "0.5")
    # An eighth of these are long, but so are all that the queue is left with.
    load.do(f"burst {4096 + 128} 4096")
    snoop.next_report()
    recorder.stop()

    assert "estimated" in accuracies(snoop.stop().rows())
    assert_bounded(snoop.rows(), load.ends)
    assert_bounded(replayed_rows(tmp_path / "job.jsonl"), load.ends)
    assert_bounded(replayed_rows("--show", "totals", tmp_path / "job.jsonl"), load.ends)


@pytest.mark.every_stack
def test_new_qp_has_bounds_from_its_first_interval(lab):
    load = lab.workload("open mlx5_0")
    snoop = lab.snoop("-j", "-p", load.pid, "600")
    load.do("psn 0xfffffe", "create rc post 16", "connect", "burst 16384 1")

    rows = snoop.stop().rows(qpn=load.ends[0]["qpn"])
    assert [row["sq_psns"] for row in rows] == [16384]
    assert accuracies(rows) <= {"exact", "estimated"} and posted(rows) == posted(load.ends)
    assert_bounded(rows, load.ends)


@pytest.mark.no_btf
def test_sample_of_uprobes_is_not_used_for_other_traffic(lab):
    load = lab.workload("open mlx5_0", "create rc post 32", "connect", "disguise", "long 8192")
    snoop = lab.snoop("-j", "-p", load.pid, "--overhead", "0.01", "0.5")
    while load.breakpoints():
        load.do("flood 1 1")
    wait_for(lambda: not any(row["sq_psns"] for row in snoop.next_report()["rows"]), "a pause")
    before, small = len(snoop.reports()), posted(load.ends)["write"]
    load.do("burst 2048 16384")
    snoop.next_report()
    snoop.stop()

    rows = [row for report in snoop.reports()[before:] for row in report["rows"]
            if row["qpn"] == load.ends[0]["qpn"] and row["sq_psns"]]
    large = tuple(now - then for now, then in zip(posted(load.ends)["write"], small))
    assert large == (2048, 2048 * 8192)
    assert "partial" in accuracies(rows) and at_most(posted(rows), {"write": large})
