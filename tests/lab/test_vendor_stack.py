"""What was there before rdmasnoop started, on a driver stack that has no BTF."""
from pathlib import Path

import pytest

import nvme
from containers import CONDA
from harness import (IS_OLDEST, MISSES_GO_UNCOUNTED, MLX5_ADDRESS, MLX5_GID_LID, accuracies,
                     add_up, breakpoints, posted, run, wait_for)
from test_tally import EXACT, MESSAGES, Tracer, check_qp, perftest

pytestmark = [pytest.mark.no_btf, pytest.mark.vendor]
DEPTH = 1024
NEWER_RDMA_CORE = {"LD_LIBRARY_PATH": str(CONDA / "lib")}


def trace(lab, *loads):
    pids = ",".join(str(load.pid) for load in loads)
    return lab.snoop("-j", "--by", "qp", "-p", pids, "0.3")


def assert_read_from_queues(snoop, load, before=None):
    """Each QP's rows add up to what the workload has done on it since `before`."""
    for index, end in enumerate(load.ends):
        rows = snoop.rows(device="mlx5_0", qpn=end["qpn"])
        earlier = add_up(before[index:index + 1]) if before else {}
        expected = {op: tuple(now - then for now, then in zip(tally, earlier.get(op, (0, 0))))
                    for op, tally in add_up([end]).items() if tally != earlier.get(op)}
        assert add_up(rows) == expected
        assert {(row["source"], row["accuracy"], row["recv_accuracy"]) for row in rows} == {
            ("ring", "exact", "exact")}, [(row["reasons"], row["recv_reasons"]) for row in rows]


def test_running_perftest_with_its_peer_and_receives(lab, model):
    jobs = [perftest(lab, model, 18800)]
    if CONDA.exists():
        jobs.append(perftest(lab, model, 18801, environment=NEWER_RDMA_CORE))
    ends = [end for job in jobs for end in job.ends]
    assert [str(CONDA.resolve()) in Path(f"/proc/{end.pid}/maps").read_text()
            for end in ends] == [False, False, True, True][:len(ends)]
    start, snoop = model.tally(), trace(lab, *ends)
    for job in jobs:
        job.before = model.tally()
        job.send()
    assert not any(breakpoints(end.pid) for end in ends)
    snoop.next_report()

    tally = model.tally(since=start)
    for job in jobs:
        server, client = (snoop.rows(pid=end.pid) for end in job.ends)
        assert add_up(client) == {"send": (MESSAGES, MESSAGES * 1000)}
        assert add_up(server) == {"recv": (MESSAGES, MESSAGES * 1000)}
        for rows, other in (server, client), (client, server):
            assert check_qp(rows, tally[rows[0]["qpn"]]) == EXACT
            assert {(row["source"], row["peer"]["gid"], row["peer"]["lid"], row["peer"]["qpn"])
                    for row in rows} == {("ring", *MLX5_GID_LID, other[0]["qpn"])}


@pytest.mark.long
def test_targets_that_netlink_does_not_list(lab, model):
    jobs = {"DCT": perftest(lab, model, 18802, "-b", "-c", "DC")}
    if not IS_OLDEST:
        jobs["XRC_TGT"] = perftest(lab, model, 18803, "-b", "-c", "XRC")
    start, snoop = model.tally(), trace(lab, *(end for job in jobs.values() for end in job.ends))
    for job in jobs.values():
        job.before = model.tally()
        job.send()
    snoop.next_report()

    tally = model.tally(since=start)
    for kind, job in jobs.items():
        for end in job.ends:
            rows = snoop.rows(pid=end.pid, qp_type=kind)
            assert check_qp(rows, tally[rows[0]["qpn"]]) == (
                EXACT if kind == "DCT" else {"sends exact", "receives unseen"})
            assert add_up(snoop.rows(pid=end.pid)) == dict.fromkeys(
                ["send", "recv"] if kind == "DCT" else ["send"], (MESSAGES, MESSAGES * 1000))
            assert not breakpoints(end.pid)


def assert_dcts_are_read(snoop, model, before, count):
    """The model has that many new DCTs, and each has its row. Nothing is said to be missing."""
    # Many QPs take a while to list, and on Linux 5.10 a DCT that is not in RTR fails the listing.
    wait_for(lambda: "scan_incomplete" not in str(snoop.next_report()), "every QP to be listed")
    report = snoop.next_report()
    dcts = {qpn for qpn, truth in model.tally().items()
            if truth["type"] == "DCT" and qpn not in before}
    assert len(dcts) == count
    assert {row["qpn"] for row in report["rows"] if row["qp_type"] == "DCT"} == dcts
    assert accuracies(report["rows"], "recv_accuracy") == {"exact"}


@pytest.mark.long
def test_dcts_of_many_contexts(lab, model):
    """Their kernel objects are neighbours, so only whole addresses tell the contexts apart."""
    before = model.tally()
    load = lab.workload("repeat 64 open mlx5_0; crowd 1; dct; dct-connect")
    assert_dcts_are_read(trace(lab, load), model, before, 64)


@pytest.mark.long
def test_older_dct_that_has_no_number_yet(lab, model):
    before = model.tally()
    load = lab.workload("open mlx5_0", "crowd 1", "dct")
    snoop = trace(lab, load)
    snoop.next_report()
    load.do("dct-connect")
    wait_for(lambda: any(row["qpn"] for row in snoop.rows(qp_type="DCT")), "its number")
    assert_dcts_are_read(snoop, model, before, 1)


@pytest.mark.parametrize("launcher", [[], ["env", f"LD_LIBRARY_PATH={CONDA}/lib"]],
                         ids=["debian", "conda"])
def test_older_qps_of_every_kind(lab, launcher):
    """Some have been used, some never, some have no receive queue, and one has a resized CQ."""
    load = lab.workload(
        "open mlx5_0", f"create rc wr {DEPTH}", f"create uc post {DEPTH}", "connect", "mix 20",
        "resize 9000", f"create ud post {DEPTH}", "srq", f"create rc post {DEPTH}", "connect",
        launcher=launcher)
    before, snoop = load.ends, trace(lab, load)
    load.do("mix 40", "resize 20000", "mix 40")
    assert not load.breakpoints()
    load.do("mix 10; die")
    assert_read_from_queues(snoop.finish(), load, before)


def test_new_qp_on_older_cqs(lab):
    load = lab.workload("open mlx5_0", f"create rc post {DEPTH}", "connect", "mix 10", "reuse-cqs")
    before, snoop = load.ends, trace(lab, load)
    load.do(f"create rc post {DEPTH}; connect; sends 30; resize 9000; sends 30; die")
    assert_read_from_queues(snoop.finish(), load, before)


def test_what_the_kernel_does_not_confirm_is_not_read(lab):
    pair = "create rc post 256", "connect"
    load = lab.workload("open mlx5_0", *pair, "disguise", *pair, "disguise cq")
    snoop = lab.snoop("-j", "--by", "qp", "-p", load.pid, "--overhead", 100, "0.3")
    load.do("mix 30")
    snoop.next_report()

    for end, source in (load.ends[0], "probe"), (load.ends[2], "ring"):
        rows = snoop.rows(qpn=end["qpn"])
        # With no CQEs to go by, a wrap of the doorbell record cannot always be ruled out.
        assert posted(rows) == posted([end]) and accuracies(rows) <= {"exact", "estimated"}
        assert {(row["source"], row["recv_accuracy"], *row["recv_reasons"]) for row in rows} == {
            (source, "unseen", "cq_not_found")}


def test_failures_and_stalls_of_older_qps(lab):
    pair = "create rc post 64", "connect"
    load = lab.workload("open mlx5_0", "timeout 8", *pair, "drop-receiver", "post 3", "settle",
                        "timeout 0", *pair, "sends 100", "drop-receiver", "post 7", "timeout 8",
                        *pair, "drop-receiver")
    failed, stuck, doomed = (end["qpn"] for end in load.ends[::2])
    snoop = lab.snoop("--view", "stalls", "-j", "-p", load.pid, "0.3", wait=False)
    events = lab.snoop("events", "--failed", "-j", "-p", load.pid)
    snoop.wait_ready()
    rows = {row["qpn"]: row for row in snoop.next_report()["rows"]}
    load.do("post 5", "settle")

    assert (rows[stuck]["outstanding"], rows[stuck]["stalled_seconds"] > 0) == (7, True)
    assert (rows[failed]["state"], rows[failed]["root_error"]) == ("ERR", "RETRY_EXC_ERR")
    peer = events.event(qpn=doomed, error="RETRY_EXC_ERR")["peer"]
    assert (peer["gid"], peer["lid"], peer["qpn"]) == (*MLX5_GID_LID, load.ends[5]["qpn"])
    assert events.event(qpn=doomed, error="WR_FLUSH_ERR")["count"] == 4


@pytest.mark.long
def test_nvme_over_fabrics_that_is_connected_already(lab, model):
    with nvme.target(MLX5_ADDRESS):
        disk = nvme.connect(MLX5_ADDRESS, "--keep-alive-tmo", 3600)
        qpns = [qpn for qpn, truth in model.tally().items()
                if truth["type"] == "RC" and not truth["destroyed"]]
        # Host and target share the CPUs. At this pace neither's poll interrupts the other's hook.
        for qpn in qpns:
            model.delay(qpn, 0.01)
        tracer = Tracer(lab, model)
        run("dd", "if=/dev/zero", f"of={disk}", "bs=64k", "count=16", "oflag=direct")
        run("dd", f"if={disk}", "of=/dev/null", "bs=64k", "count=16", "iflag=direct")
        marks = tracer.check()
        rows = tracer.snoop.rows(qp_type="RC")
        assert {row["source"] for row in rows} == {"kernel"}
        assert {code for row in rows for code in row["reasons"] + row["recv_reasons"]} <= {
            "kprobe_misses" if MISSES_GO_UNCOUNTED else "hook_skipped"}
        if not tracer.lost and not MISSES_GO_UNCOUNTED:
            assert marks["RC"] == EXACT
            assert add_up(tracer.snoop.rows(comm="[nvmet_rdma]"))["read"] == (16, 16 * 65536)
        assert add_up(rows)["recv"][0] > 32

        # The receives that each end has posted are flushed, many to a poll.
        nvme.disconnect()
        wait_for(nvme.only_gsi_qps, "the kernel's QPs to go")
        tracer.check()
        assert sum(row["errors"] for row in tracer.snoop.rows(qp_type="RC")) > 100
