"""Processes' sends on rxe, as the kernel source counts them from their send queues."""
import pytest

from harness import accuracies, assert_exact_histograms, posted, replayed_rows

pytestmark = pytest.mark.every_kernel

EVERY_KIND = [f"create {transport} {api} 4" for transport in ("rc", "uc", "ud")
              for api in ("post", "wr")]


def test_older_qps_are_counted_exactly_with_no_uprobe(lab):
    load = lab.workload("open rxe0", *EVERY_KIND, "connect", "mix 30")
    before = load.ends
    hist = lab.snoop("hist", "-j", "--by", "qp", "-p", load.pid)
    load.do("mix 300")
    assert load.breakpoints() == []

    assert_exact_histograms(hist.stop(), before, load.ends)


def test_each_wr_counts_once_whatever_becomes_of_it(lab):
    waiting = lab.workload("open rxe0", "create rc post 64", "connect", "drop-receiver", "post 20")
    before = posted(waiting.ends)["write"]
    snoop = lab.snoop("-j", "--comm", "workload", "0.3")
    waiting.do("post 5")
    # These are sent three times, and then flushed, as are the ones that follow.
    retried = lab.workload("open rxe0", "timeout 10", "create rc post 64", "connect",
                           "drop-receiver", "post 10", "settle", "post 10", "settle")
    # rxe takes the head of this list while its tail is being written.
    lapping = lab.workload("open rxe0", "create rc post 3", "connect", "chain 3000")
    long = lab.workload("open rxe0", "create rc post 5000", "connect", "chain 5000")
    snoop.stop()

    assert retried.ends[0]["errors"] == 20
    assert accuracies(snoop.rows()) == {"exact"}
    assert {row["source"] for row in snoop.rows(rdma_status="has_qps")} == {"kernel"}
    assert posted(snoop.rows(pid=waiting.pid))["write"] == tuple(
        now - then for now, then in zip(posted(waiting.ends)["write"], before))
    for load in retried, lapping, long:
        assert posted(snoop.rows(pid=load.pid)) == posted(load.ends)


def test_recorded_command_gets_no_uprobe(lab):
    path = lab.directory / "run.jsonl"
    load = lab.workload("open rxe0", *EVERY_KIND, "connect", "mix 30", launcher=lab.recorder(path))
    assert load.breakpoints() == []
    load.do("exit")
    assert load.process.wait() == 0

    [total] = replayed_rows("--show", "totals", path)
    assert (total["accuracy"], posted([total])) == ("exact", posted(load.ends))
