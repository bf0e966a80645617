"""The workload that follows NCCL's protocol, against the model's own tally."""
import pytest

from collective import HEALTHY, VARIANTS, CollectiveJob
from harness import DEVICES, add_up, wait_for

CREDITS, STEPS, SIZE = 8, 12, 16384
# For each message: the sender's WRs and bytes, the receiver's CQEs and the bytes that those tell
# of, and the bytes of the clear-to-send.
ON_THE_WIRE = {
    "basic": (1, SIZE, 1, SIZE, 64),
    "adaptive": (2, SIZE, 1, 0, 64),
    "several_qps": (1, SIZE, 1, SIZE, 64),
    "split": (2, SIZE, 2, SIZE, 64),
    "prepost": (1, SIZE, 1, SIZE, 64),
    "prepost_on_several": (1, SIZE, 1, SIZE, 64),
    "flush": (1, SIZE, 1, SIZE, 64),
    "short_cts": (1, SIZE, 1, SIZE, 32),
    "inline": (1, SIZE, 1, SIZE, 64),
    "grouped": (4, 3 * SIZE + 12, 1, 12, 3 * 64),
}


def checked_qps(job, model):
    """The job's QPs, whose counts must be the model's."""
    qps = [qp for report in job.reports().values() for qp in report["qps"]]
    tally = model.tally()
    by_number = {qp["qpn"]: qp for qp in qps}
    for qp in qps:
        truth, other_end = tally[qp["qpn"]], by_number[qp["peer_qpn"]]
        assert (qp["ops"], qp["peer_qpn"], 0) == (truth["ops"], truth["peer"], truth["errors"])
        assert (qp["messages"], qp["bytes"]) == (other_end["messages"], other_end["bytes"])
    return qps


@pytest.mark.parametrize("variant", VARIANTS)
def test_variant_posts_what_nccl_would(lab, model, variant):
    job = CollectiveJob([lab] * 2, **VARIANTS[variant])
    job.run(2)
    qps = checked_qps(job, model)
    senders, receivers, flushers = (add_up(qp for qp in qps if qp["role"] == role)
                                    for role in ("send", "recv", "flush"))
    messages = 2 * 2 * STEPS
    wrs, size, cqes, told, cts = (messages * each for each in ON_THE_WIRE[variant])
    assert senders == {"write": (wrs, size)}
    assert receivers == {"recv": (cqes, told), "write": (messages, cts)}
    assert flushers == ({"read": (messages, messages)} if variant == "flush" else {})
    assert all(qp["messages"] for qp in qps)
    assert sum(qp["cts_wrs"] > 0 for qp in qps) == 2


@pytest.mark.infiniband
def test_uneven_tree_outlasts_its_send_queues(lab, model):
    sizes, steps = HEALTHY["uneven"]["size"], 260
    job = CollectiveJob([lab] * 4, pattern="tree", size=sizes, steps=steps)
    job.run(2)
    checked_qps(job, model)
    assert job.sent() == {(sender, receiver): 2 * steps * sizes[sender]
                          for edge in [(0, 1), (0, 2), (1, 3)]
                          for sender, receiver in (edge, edge[::-1])}


@pytest.mark.parametrize("device, pattern", zip(DEVICES, ["tree", "ring"]))
def test_one_rank_hangs_the_job_until_it_resumes(lab, device, pattern):
    job = CollectiveJob([lab] * 4, device, pattern)
    job.start()
    for fault in job.absent, job.stop_polling, job.stop:
        fault(3)
        reports = job.await_rest()
        assert [reports[rank]["state"] for rank in range(3)] == ["working"] * 3
        job.resume(3)
        job.await_done(reports[0]["done"] + 2)
    job.pause()
    assert len({report["done"] for report in job.await_rest().values()}) == 1
    job.close()


def test_messages_pile_up_at_a_rank_that_does_not_poll(lab, model):
    job = CollectiveJob([lab] * 2, pattern="tree")
    job.start()
    job.stop_polling(1)
    [polled] = [qp for qp in job.await_rest()[1]["qps"] if qp["role"] == "recv"]
    assert polled["cts_wrs"] == polled["messages"] + CREDITS
    wait_for(lambda: model.tally()[polled["qpn"]]["ops"]["recv"]["wrs"] == polled["cts_wrs"],
             "every credit to be used")


def test_rank_outlives_a_failed_completion(lab, model):
    job = CollectiveJob([lab] * 2, timeout=8)
    job.run(1)
    job.kill(1)
    job.ask("forever")
    job.await_state(0, "failed")
    assert [(qp["role"], qp["error"]) for qp in job.await_rest()[0]["qps"]] == [
        ("recv", "transport retry counter exceeded"), ("send", None)]
