"""CQEs that a program never polls, and so never counts in its CQ's doorbell record."""
import pytest

from harness import accuracies, received, wait_for

pytestmark = [pytest.mark.every_kernel, pytest.mark.every_stack]


@pytest.mark.parametrize("ending", ["reset", "close"])
def test_what_the_cq_still_holds_as_its_qp_ends(lab, model, ending):
    events = lab.snoop("events", "--failed", "-j", "--comm", "workload", wait=False)
    snoop = lab.snoop("-j", "--by", "qp", "--comm", "workload", "0.3")
    events.wait_ready()
    pair = ["open mlx5_0", "timeout 1", "create rc post 1024", "connect"]
    quiet, failing = lab.workload(*pair), lab.workload(*pair)
    sender, receiver = failing.ends[0]["qpn"], quiet.ends[1]["qpn"]
    model.drop(sender)
    snoop.next_report()

    with snoop.stopped(), events.stopped():
        quiet.do("post 3 sends")
        failing.do("post 300")
        wait_for(lambda: model.tally()[sender]["flushes"] == 299, "the flushes")
        assert received([model.tally()[receiver]])[0] == 3
        for load in quiet, failing:
            load.do(ending)

    snoop.stop()
    rows = snoop.rows(qpn=sender) + snoop.rows(qpn=receiver)
    assert accuracies(rows, "recv_accuracy") == {"exact"}
    assert received(snoop.rows(qpn=receiver)) == received([model.tally()[receiver]])
    assert sum(row["errors"] for row in snoop.rows(qpn=sender)) == 300
    assert events.event(event="completion_error", error="RETRY_EXC_ERR")["qpn"] == sender
