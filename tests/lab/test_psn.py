"""Packets counted by PSN, and the targets of one-sided traffic."""
import time

import pytest

from harness import DEVICES, HAS_BTF


@pytest.mark.every_stack
def test_target_of_writes_is_not_idle(lab):
    # The PSNs wrap within the first WR.
    loads = [lab.workload(f"open {device}", "psn 0xfffffe", "create rc post 256", "connect")
             for device in DEVICES for _ in range(2)]
    snoop = lab.snoop("-j", "--by", "qp", "--comm", "workload", "0.3")
    for writer, sender in loads[:2], loads[2:]:
        writer.do("burst 160 16")
        sender.do("sends 50")
    idle = snoop.next_report()["rows"]
    snoop.stop()

    assert {(row["sq_psns"], row["rq_psns"], row["passive"]) for row in idle} == {(0, 0, False)}
    for load in loads:
        source, target = (snoop.rows(pid=load.pid, qpn=end["qpn"]) for end in load.ends)
        packets = load.ends[0]["packets"]
        assert [sum(row[field] for row in rows) for rows in (source, target)
                for field in ("sq_psns", "rq_psns")] == [packets, 0, 0, packets]
        assert {row["passive"] for row in source} == {False}
        # Where receives are unseen, the packets could be those of sends.
        sees_receives = HAS_BTF or load.ends[0]["device"] == "mlx5_0"
        assert any(row["passive"] for row in target) == (sees_receives and load in loads[::2])


@pytest.mark.long
def test_queries_are_rate_limited_and_go_to_what_moves(lab, model):
    load = lab.workload("open mlx5_0", "idle 60", "create rc post 64", "connect")
    # A second can hold three reports, each with 4 commands for the port and 10 for QPs.
    snoop = lab.snoop("-j", "-p", load.pid, "--max-queries", "42", "0.5")
    start, before = time.monotonic(), model.commands()["QUERY_QP"]
    target = load.ends[1]["qpn"]
    rows = []
    while not any(row["passive"] and row["rq_psns"] for row in rows[-3:-2]):
        assert time.monotonic() < start + 60
        load.do("burst 16 1")
        time.sleep(0.1)
        # Parsing every report would take so long that an interval could pass with no traffic.
        rows = [row for report in snoop.reports(last=3) for row in report["rows"]
                if row["qpn"] == target]

    made = model.commands()["QUERY_QP"] - before
    assert 0 < made <= 20 * (time.monotonic() - start + 1)
    assert not {row["rq_psns"] for row in rows[-3:]} & {0, None}
    assert None in {row["rq_psns"] for row in snoop.reports()[-1]["rows"]}
