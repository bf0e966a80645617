"""DEVX queues of our own workload, in every layout. test_tally.py has UCX's and Open MPI's."""
import collections
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import metrics
from bounds import assert_bounded
from harness import (IS_OLDEST, MISSES_RETURNS, MLX5_GID_LID, PATIENCE, RDMASNOOP, SANITIZED,
                     accuracies, add_up, assert_exact_histograms, at_most, calls, replayed_rows,
                     run, wait_for)
from model import busiest_second
from tenants import PAIR

pytestmark = [pytest.mark.every_stack, pytest.mark.vendor]
TRAFFIC = ("devx-post 70 3000", "devx-post 90 200 sends")
# In each of these, what is older than a queue leaves one place for it.
ORDERLY = ["", "dc", "srq", "rq", "advancing", "verbs-cq", "verbs-cq dc"]


def pairs(*layouts, count=1):
    return ["open mlx5_0", *(f"devx-pairs {count} {layout}" for layout in layouts)]


def by_qp(lab, *options, **settings):
    return lab.snoop("-j", "--by", "qp", "-d", "mlx5_0", *options, "0.3", **settings)


def marks(rows):
    return accuracies(rows) | accuracies(rows, "recv_accuracy")


def assert_exact(rows, model, before, load):
    """The rows are all that there have been since the tally `before`."""
    tally = model.tally(since=before)
    for end in load.ends:
        own = [row for row in rows if row["qpn"] == end["qpn"]]
        truth = tally[end["qpn"]]
        assert (marks(own), add_up(own)) == ({"exact"}, add_up([truth])), (truth, own)
        assert sum(row["errors"] for row in own) == truth["errors"] + truth["flushes"]
        assert {(row["pid"], row["devx"], row["source"], row["qp_type"]) for row in own} == {
            (load.pid, True, "ring", truth["type"])}


def assert_connected(rows, load):
    latest = {row["qpn"]: row for row in rows}
    for pair in load.pairs:
        sender, receiver = (latest[pair[side]["qpn"]] for side in ("sender", "receiver"))
        assert (sender["state"], sender["device"], sender["port"]) == ("RTS", "mlx5_0", 1)
        if sender["qp_type"] == "DCI":
            assert (sender["peer"], receiver["peer"], receiver["state"]) == (None, None, "RTR")
            continue
        for row, other in (sender, receiver), (receiver, sender):
            assert [row["peer"][name] for name in ("qpn", "gid", "lid", "pid")] == [
                other["qpn"], *MLX5_GID_LID, load.pid]
            assert row["local"] == dict(zip(("qpn", "gid", "lid"), (row["qpn"], *MLX5_GID_LID)))


@pytest.mark.every_kernel
@pytest.mark.infiniband
@pytest.mark.smoke
def test_pairs_are_exact_from_before_and_after_their_creation(lab, model):
    early = by_qp(lab)
    load = lab.workload(*pairs(*ORDERLY), *TRAFFIC)
    # These have never been used when the second tool starts, and it is not their oldest holder.
    load.do(*pairs(*ORDERLY)[1:], "fork")
    late, before = by_qp(lab, program=SANITIZED), model.tally()
    # Their CQs and doorbell records are in umems that the hooks of that one never saw.
    load.do(*TRAFFIC, "devx-pairs 1", *TRAFFIC)
    for snoop in early, late:
        assert_connected(snoop.next_report()["rows"], load)
    load.do(*TRAFFIC, "devx-close")

    for snoop, since in (early, None), (late, before):
        assert not [row for row in snoop.next_report()["rows"] if row["devx"]]
        assert_exact(snoop.stop().rows(), model, since, load)
        assert MISSES_RETURNS or sum(report["lost"] for report in snoop.reports()) == 0


@pytest.mark.parametrize("hidden", [0, 1, 2])
def test_queue_that_cannot_be_told_from_another_is_unseen_until_it_is_used(lab, model, hidden):
    model.hide(hidden)
    layouts = ["shuffled", "packed", "shuffled packed rq", "shuffled dc"]
    load = lab.workload(*pairs(*(f"{layout} depth=256 cqes=512" for layout in layouts), count=2))
    snoop = by_qp(lab, "-p", load.pid)
    senders = [pair["sender"]["qpn"] for pair in load.pairs]
    first = {row["qpn"]: row for row in snoop.next_report()["rows"] if row["devx"]}
    assert first.keys() == {end["qpn"] for end in load.ends}
    assert all(first[qpn]["reasons"] == ["devx_not_found"] for qpn in senders[0::2][:3])

    # Equal counts would leave their doorbell records alike.
    load.do(*(f"devx-post {3 + index} 100 sends pair={index}" for index in range(len(senders))))

    def are_found():
        rows = snoop.next_report()["rows"]
        return all(row["recv_accuracy"] == "exact" for row in rows) and all(
            row["accuracy"] == "exact" for row in rows if row["qpn"] in senders)

    wait_for(are_found, "the queues to be found")
    seen, before = len(snoop.rows()), model.tally()
    assert at_most(add_up(snoop.rows()), add_up(load.ends))
    load.do(*TRAFFIC)
    rows, tally = snoop.stop().rows()[seen:], model.tally(since=before)
    for end in load.ends:
        qpn = end["qpn"]
        assert add_up(row for row in rows if row["qpn"] == qpn) == add_up([tally[qpn]])


def test_queues_that_are_not_in_host_memory_are_unseen_but_have_packet_counts(lab, model):
    # Linux 5.10 cannot register a dma-buf.
    layouts = ["moved"] if IS_OLDEST or os.uname().release.startswith("6.1.") else [
        "moved", "dmabuf"]
    early = by_qp(lab)
    load = lab.workload(*pairs(*layouts), *TRAFFIC)
    late = by_qp(lab)
    starts = [len(snoop.next_report() and snoop.rows()) for snoop in (early, late)]
    before = model.tally()
    load.do(*TRAFFIC)

    tally = model.tally(since=before)
    for snoop, start in zip((early, late), starts):
        snoop.next_report()
        for end in load.ends:
            rows = [row for row in snoop.rows()[start:] if row["qpn"] == end["qpn"]]
            assert marks(rows) == {"unseen"} and all("GPU" in row["note"] for row in rows)
            assert {(*row["reasons"], *row["recv_reasons"], row["devx"]) for row in rows} == {
                ("sq_unreadable", "cq_unreadable", True)}
            for name in "sq_psns", "rq_psns":
                assert sum(row[name] for row in rows) == tally[end["qpn"]][name]
        assert tally[load.ends[0]["qpn"]]["sq_psns"] > 0


@pytest.mark.every_kernel
def test_short_lives_and_sudden_deaths_are_exact(lab, model):
    snoop = by_qp(lab)
    load = lab.workload(*pairs("", "dc", "verbs-cq"))
    with snoop.stopped():
        load.do("devx-churn 5", "devx-churn 5 dc", *TRAFFIC, "devx-fail pair=0", "devx-reset",
                "devx-connect pair=0", "devx-post 9 10 sends pair=0")
        load.process.kill()
        load.process.wait(PATIENCE)
    snoop.next_report()

    rows = [row for row in snoop.stop().rows(pid=load.pid) if row["qpn"]]
    tally = {qpn: truth for qpn, truth in model.tally().items() if truth["devx"]}
    assert marks(rows) == {"exact"} and len(tally) == 26
    for qpn, truth in tally.items():
        assert add_up(snoop.rows(qpn=qpn)) == add_up([truth]), truth
    assert {row["root_error"] for row in rows} == {None, "REM_ACCESS_ERR"}


def test_failures_and_stalls_are_found_afterwards(lab, model):
    load = lab.workload("open mlx5_0", "timeout 0", *pairs("", "", "")[1:], *TRAFFIC)
    stuck, _, failed, _, healthy, _ = (end["qpn"] for end in load.ends)
    model.drop(stuck)
    load.do("devx-post 7 100 sends nowait pair=0", "devx-fail pair=1")
    snoop = lab.snoop("--view", "stalls", "-j", "-p", load.pid, "0.5", "2").finish()

    rows = {row["qpn"]: row for row in snoop.reports()[-1]["rows"]}
    assert (rows[stuck]["outstanding"], rows[healthy]["outstanding"]) == (7, 0)
    assert rows[stuck]["stalled_seconds"] >= 0.9 and rows[healthy]["stalled_seconds"] == 0
    assert (rows[failed]["state"], rows[failed]["root_error"]) == ("ERR", "REM_ACCESS_ERR")


def test_cq_whose_record_is_never_advanced(lab, model):
    load = lab.workload(*pairs("cqes=64"))
    snoop = by_qp(lab, "-p", load.pid)
    receiver = load.ends[1]["qpn"]
    for _ in range(4):
        load.do("devx-post 50 100 sends")
        snoop.next_report()
    assert_exact(snoop.rows(), model, None, load)

    # By its owner bits, a CQ that has gone round twice looks as if nothing had happened.
    with snoop.stopped():
        load.do("devx-post 128 100 sends")
    snoop.next_report()
    rows = snoop.rows(qpn=receiver)
    assert accuracies(rows, "recv_accuracy") - {"exact"} in ({"estimated"}, {"partial"})
    assert_bounded(rows, load.ends[1:], "recv_")

    model.stamp(False)
    load.do("devx-post 10 100 sends")
    [row] = [row for row in snoop.next_report()["rows"] if row["qpn"] == receiver]
    assert (row["recv_accuracy"], row["recv_reasons"]) == ("partial", ["cq_doorbell_unused"])


def test_queues_that_cannot_be_listed_mark_only_their_own_process(lab):
    """The kernel lends no descriptor of a process whose main thread has exited."""
    hidden, plain = (lab.workload("open mlx5_0", *commands, "leave-main")
                     for commands in (["devx-pairs 1"], [*PAIR[1:], "devx 0x400"]))
    snoop = lab.snoop("-j", "-p", f"{hidden.pid},{plain.pid}", "--by", "process", "0.3")
    rows = {row["pid"]: row for row in snoop.next_report()["rows"]}
    assert (rows[hidden.pid]["reasons"], rows[hidden.pid]["ops"]) == (["devx_possible"], None)
    assert marks([rows[plain.pid]]) == {"exact"}


def test_calls_are_counted_and_a_refused_destruction_loses_no_qp(lab, model):
    snoop, start = lab.snoop("-j", "-d", "mlx5_0", "0.3"), model.mark()
    load = lab.workload("open mlx5_0", "devx-churn 2")
    snoop.next_report()
    given = collections.Counter(command.name for command in model.log(start) if command.uid)
    counted = calls(snoop.rows(pid=load.pid))
    assert [counted[name] for name in ("create_qp", "modify_qp", "destroy_qp")] == [
        4, sum(count for name, count in given.items() if re.search("2.*_QP", name)), 4]

    load.do("devx-pairs 1", *TRAFFIC)
    model.refuse("DESTROY_QP", times=1)
    load.do("devx-refused")
    wait_for(lambda: [(row["live_qps"], row["accuracy"]) for row in snoop.next_report()["rows"]
                      if row["pid"] == load.pid] == [(2, "exact")], "the QP to be found again")
    before, seen = model.tally(), len(snoop.reports())
    load.do(*TRAFFIC)
    snoop.next_report()
    rows = [row for report in snoop.reports()[seen:] for row in report["rows"]
            if row["pid"] == load.pid]
    tally = model.tally(since=before)
    assert (marks(rows), add_up(rows)) == (
        {"exact"}, add_up([tally[end["qpn"]] for end in load.ends]))


def uverbs_descriptors(pid):
    def target(link):
        try:
            return os.readlink(link)
        except FileNotFoundError:
            return ""

    return [link for link in Path(f"/proc/{pid}/fd").iterdir() if "uverbs" in target(link)]


BORROWER = """
import ctypes, os, pathlib, sys
pathlib.Path("/proc/self/comm").write_text(sys.argv[1])
pid, descriptor = map(int, input().split())
PIDFD_GETFD = 438
print(ctypes.CDLL(None).syscall(PIDFD_GETFD, os.pidfd_open(pid), descriptor, 0), flush=True)
input()
"""


@pytest.mark.parametrize("name", ["rdmasnoop", "snoop-worker"])
def test_older_rdmasnoop_that_has_borrowed_the_descriptor_is_not_the_owner(lab, name):
    other = lab.spawn(sys.executable, "-c", BORROWER, name, stdin=subprocess.PIPE)
    load = lab.workload(*pairs(""))
    [link] = uverbs_descriptors(load.pid)
    os.write(other.stdin.fileno(), f"{load.pid} {link.name}\n".encode())
    assert int(other.stdout.readline()) > 0
    rows = [row for row in by_qp(lab).next_report()["rows"] if row["pid"]]
    assert [(row["pid"], row["devx"]) for row in rows] == 2 * [(load.pid, True)]


@pytest.mark.every_kernel
def test_query_neither_holds_up_a_destruction_nor_keeps_the_descriptor(lab, model):
    load = lab.workload(*pairs(""))
    snoop = by_qp(lab, "-p", load.pid)
    model.hold("QUERY_QP", PATIENCE, load.ends[0]["qpn"])
    wait_for(model.held, "a query")
    wait_for(lambda: not uverbs_descriptors(snoop.process.pid), "the descriptor to be given back")
    # The reports go on meanwhile.
    snoop.next_report()
    load.do("devx-error", "devx-close")
    assert model.held() and load.state["failures"] == 0
    model.restore()

    queries = model.commands()["QUERY_QP"]
    load.do("devx-churn 25 pause=120")
    assert load.state["failures"] == 0 and model.commands()["QUERY_QP"] > queries + 5


@pytest.mark.long
def test_older_queues_are_found_within_the_limit_on_firmware_commands(lab, model):
    load = lab.workload(*pairs("depth=256", count=150))
    start = model.mark()
    snoop = lab.snoop("-j", "-p", load.pid, "--by", "process", "0.3")
    end = model.mark()
    load.do("devx-post 5 100 sends")
    rows = snoop.stop().rows()
    assert (marks(rows), add_up(rows)) == ({"exact"}, add_up(load.ends))
    assert rows[-1]["live_qps"] == 300 and 100 < busiest_second(model.log(start, end)) <= 250


@pytest.mark.every_kernel
def test_lies_cost_no_other_process_its_row(lab, model):
    snoop = by_qp(lab, program=SANITIZED)
    honest = lab.workload(*pairs("", "dc"))
    liar = lab.workload("open mlx5_0")
    for seed in 1, 2:
        liar.do(f"devx-lies {seed} 10")
        honest.do(*TRAFFIC)
    liar.do("exit")
    honest.do(*TRAFFIC)
    snoop.next_report()

    assert_exact(snoop.stop().rows(pid=honest.pid), model, None, honest)
    assert snoop.rows(pid=liar.pid) and not snoop.reports()[-1]["lost"]
    assert {row["pid"] for row in snoop.reports()[-1]["rows"]} <= {None, honest.pid}


@pytest.mark.long
def test_every_view(lab, model):
    load, path = lab.workload(*pairs("", "dc"), *TRAFFIC), lab.directory / "run.jsonl"
    choice, before, start = ["-p", load.pid], load.ends, model.tally()
    hist = lab.snoop("hist", "-j", "--by", "qp", *choice)
    events, record = lab.snoop("events", "-j"), lab.snoop("record", "-o", path, *choice)
    lab.snoop("serve", *choice, "0.3")
    load.do(*TRAFFIC)

    assert_exact_histograms(hist.stop(), before, load.ends)
    assert_exact(replayed_rows("--show", "totals", "--by", "qp", record.stop() and path), model,
                 start, load)
    wait_for(lambda: metrics.total(metrics.page(), "work_requests_total", op="recv",
                                   accuracy="exact") == 2 * 90, "the metrics")
    listed = json.loads(run(RDMASNOOP, "qps", "-j", *choice).stdout)["rows"]
    assert_connected(listed, load)
    assert all(row["devx"] for row in listed)

    load.do("devx-pairs 1", "devx-fail pair=2", "devx-close pair=2")
    qpn = load.ends[4]["qpn"]
    assert events.event(qpn=qpn, event="completion_error", error="REM_ACCESS_ERR")["devx"]
    # A QP that has an SRQ gets this as it fails.
    assert events.event(qpn=qpn, event="async")["name"] == "QP_LAST_WQE_REACHED"
    assert [(event["event"], event.get("to")) for event in events.stop().events(qpn=qpn)
            if not event["error"] and event["event"] != "async"] == [
        ("create_qp", None), ("modify_qp", "INIT"), ("modify_qp", "RTR"), ("modify_qp", "RTS"),
        ("destroy_qp", None)]
    # The other tools' queries are no events.
    assert {event["pid"] for event in events.reports()} == {load.pid}
