"""CQEs that a program never polls, and so never counts in its CQ's doorbell record."""
import pytest

from harness import received, wait_for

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
        # Far more flushes follow the failure than one window of the search holds.
        failing.do("post 300")
        wait_for(lambda: model.tally()[sender]["flushes"] == 299, "the flushes")
        assert received([model.tally()[receiver]])[0] == 3
        for load in quiet, failing:
            load.do(ending)

    snoop.stop()
    for qpn in sender, receiver:
        assert snoop.rows(qpn=qpn, recv_accuracy="partial")
    assert events.event(event="completion_error", error="RETRY_EXC_ERR")["qpn"] == sender
