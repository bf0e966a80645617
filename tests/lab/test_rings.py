"""The ring source, on the real libmlx5, against the workload's own counts."""
import time
from pathlib import Path

import pytest

from bounds import assert_bounded
from harness import (SANITIZED, TOP, accuracies, add_up, assert_exact_histograms,
                     histograms_since, posted, received, run)

# So deep that no test's burst can lap the reader, however the guest is scheduled.
DEPTH = 1024
EVERY_KIND = [f"create {transport} {api} {DEPTH}" for transport in ("rc", "uc", "ud")
              for api in ("post", "wr")]


def assert_exact(rows, ends):
    assert accuracies(rows) == {"exact"}, {row["note"] for row in rows}
    assert {row["source"] for row in rows} == {"ring"}
    assert accuracies(rows, "recv_accuracy") == {"exact"}, {row["recv_note"] for row in rows}
    for qpn in {end["qpn"] for end in ends}:
        assert (add_up(row for row in rows if row["qpn"] == qpn) ==
                add_up(end for end in ends if end["qpn"] == qpn))


@pytest.mark.infiniband
def test_decoder_on_what_libmlx5_writes():
    assert "every request was decoded" in run(TOP / "build/properties", "mlx5_0", 1).stdout


@pytest.mark.every_kernel
@pytest.mark.infiniband
def test_running_process_is_counted_exactly_with_no_probe(lab):
    load = lab.workload("open mlx5_0", *EVERY_KIND, "srq", *EVERY_KIND[:2], "connect", "mix 30",
                        launcher=["env", "MLX5_CQE_SIZE=128"])
    before = load.ends
    hist = lab.snoop("hist", "-j", "--by", "qp", "-p", load.pid, "--source", "ring",
                     program=SANITIZED)
    load.do("mix 300")
    assert load.breakpoints() == []

    assert_exact_histograms(hist.stop(), before, load.ends)


@pytest.mark.every_kernel
@pytest.mark.every_stack
@pytest.mark.smoke
def test_new_process_is_counted_from_its_first_wr_through_resets_and_reuse(lab):
    snoop = lab.snoop("-j", "--by", "qp", "--comm", "workload", "1", program=SANITIZED)
    load = lab.workload("open mlx5_0", *EVERY_KIND, "connect", "mix 100")
    for commands in (["reset", "connect", "mix 60"], ["close", *EVERY_KIND, "connect", "mix 20"],
                     ["leave-main", "mix 20"], ["close"]):
        snoop.next_report()
        load.do(*commands)

    assert_exact(snoop.stop().rows(rdma_status="has_qps"), load.ends)


@pytest.mark.every_kernel
def test_direct_loads_are_used_where_the_kernel_has_them(lab):
    has_kfunc = b"\0bpf_rdonly_cast\0" in Path("/sys/kernel/btf/vmlinux").read_bytes()
    said = lab.snoop("-v", "-d", "mlx5_0", "--source", "ring", "0.1", "1").finish().err.read_text()
    assert "failed to load" not in said
    assert ("direct loads" in said) == has_kfunc


@pytest.mark.long
def test_queue_that_goes_round_many_times_stays_exact(lab):
    load = lab.workload("open mlx5_0", "create rc post 4096", "connect")
    snoop = lab.snoop("-j", "-p", load.pid, "0.1")
    # Past the 16 bits of the doorbell record, in steps that the queue has room for.
    for _ in range(9):
        load.do("burst 8000 64")
        snoop.next_report()

    assert_exact(snoop.stop().rows(), load.ends)
    assert posted(load.ends)["write"][0] > 65536


def test_lapped_reader_estimates(lab):
    load = lab.workload("open mlx5_0", "create rc wr 128", "connect")
    snoop = lab.snoop("-j", "-p", load.pid, "0.5")
    # Long enough that the errors at its two ends are small beside it.
    load.do("burst 400000 16")
    assert load.breakpoints() == []

    rows = [row for row in snoop.stop().rows() if row["tx_bytes"]]
    estimated = [row for row in rows if row["accuracy"] == "estimated"]
    assert estimated and all(0 < row["coverage"] < 1 for row in estimated)
    assert all("queue_lapped" in row["reasons"] for row in estimated)
    assert posted(rows)["write"] == pytest.approx(posted(load.ends)["write"], rel=0.1)
    assert_bounded(rows, load.ends)


def test_what_passed_while_the_tool_was_stopped(lab):
    wrapped, wrapped_exactly, closed, killed, lapped = loads = [
        lab.workload("open mlx5_0", f"create rc post {depth}", "connect")
        for depth in (DEPTH, DEPTH, DEPTH, DEPTH, 16)]
    snoop = lab.snoop("-j", "-p", ",".join(str(load.pid) for load in loads), "600")
    with snoop.stopped():
        # With a period of 1 each WQE is one WQEBB, so these look like 160 of them, and like none.
        wrapped.do(f"burst {65536 + 160} 1")
        wrapped_exactly.do("burst 65536 1")
        closed.do("mix 50", "close")
        killed.do("mix 50")
        killed.process.kill()
        killed.process.wait()
        lapped.do("sends 2000")
        time.sleep(0.1)
    snoop.stop()

    def row_of(load, side):
        [row] = snoop.rows(pid=load.pid, qpn=load.pairs[0][side]["qpn"])
        return row

    for load in wrapped, wrapped_exactly:
        assert row_of(load, "sender")["accuracy"] != "exact"
        assert_bounded([row_of(load, "sender")], load.ends[:1])
    for load in closed, killed:
        assert_exact(snoop.rows(pid=load.pid), load.ends)
    # The PSNs rule out a wrap here, and all the WRs were alike.
    sender, receiver = row_of(lapped, "sender"), row_of(lapped, "receiver")
    assert (sender["accuracy"], posted([sender])) == ("estimated", posted(lapped.ends))
    assert (receiver["recv_accuracy"], received([receiver])) == ("estimated", received(lapped.ends))


@pytest.fixture
def huge_pages():
    count = Path("/proc/sys/vm/nr_hugepages")
    count.write_text("8")
    yield
    count.write_text("0")


@pytest.mark.every_kernel
@pytest.mark.every_stack
def test_queues_in_huge_pages_and_a_cq_that_is_resized(huge_pages, lab):
    snoop = lab.snoop("-j", "--by", "qp", "--comm", "workload", "0.3")
    setup = ["open mlx5_0", "create rc post 256", "connect", "sends 100"]
    huge = lab.workload(*setup,
                        launcher=["env", "MLX_QP_ALLOC_TYPE=HUGE", "MLX_CQ_ALLOC_TYPE=HUGE"])
    resized = lab.workload(*setup, "resize 5000; sends 200; resize 1500; sends 200")
    resized.do("reset; resize 3000; connect; sends 50")
    snoop.stop()

    assert "SYSV" in Path(f"/proc/{huge.pid}/maps").read_text()
    for load in huge, resized:
        assert_exact(snoop.rows(pid=load.pid, rdma_status="has_qps"), load.ends)


def test_partial_row_holds_only_what_was_read(lab):
    load = lab.workload("open mlx5_0", "create rc post 16", "connect", "long 8192")
    snoop = lab.snoop("-j", "-p", load.pid, "600")
    with snoop.stopped():
        # An eighth of these are long, but so are all that the queue is left with.
        load.do(f"burst {4096 + 128} 4096")
    time.sleep(1)
    load.process.kill()
    load.process.wait()

    [row] = snoop.stop().rows(qpn=load.pairs[0]["sender"]["qpn"])
    wrs, size = posted([row])["write"]
    assert row["accuracy"] == "partial"
    assert 0 < wrs <= 128 and size == wrs * 8192


@pytest.mark.long
def test_reader_goes_on_while_the_output_is_blocked(lab):
    load = lab.workload("open mlx5_0", f"create rc wr {DEPTH}", "connect", "idle 200")
    snoop = lab.stalled_snoop("-j", "-p", load.pid, "0.1")
    # Several times round the queue.
    for _ in range(12):
        load.do("burst 512 1")
        time.sleep(0.1)

    assert posted(snoop.stop().rows()) == posted(load.ends)
    assert accuracies(snoop.rows()) == {"exact"}


def test_own_wqes_are_counted(lab):
    writer = lab.workload("open mlx5_0", f"create rc post {DEPTH}", "connect", "devx 0x400")
    snoop = lab.snoop("-j", "0.3")
    writer.do("direct 500")

    assert posted(snoop.stop().rows(pid=writer.pid)) == posted(writer.ends)
    assert accuracies(snoop.rows(pid=writer.pid)) == {"exact"}


@pytest.mark.long
def test_queue_whose_pages_are_not_the_pinned_ones_is_left_to_probes(lab):
    misplaced = lab.directory / "misplaced"
    misplaced.touch()
    launcher = ["env", f"LD_PRELOAD={TOP}/build/misplace.so", f"MISPLACE={misplaced}"]
    load = lab.workload("open mlx5_0", f"create rc post {DEPTH}", launcher=launcher)
    for in_its_place in "zeros", "nothing":
        misplaced.write_text(in_its_place)
        load.do(f"create rc post {DEPTH}")
    load.do("connect", "mix 20")
    before = load.ends
    misplaced.write_text("zeros")
    unused = lab.workload("open mlx5_0", f"create rc post {DEPTH}", "connect", launcher=launcher)
    pids = f"{load.pid},{unused.pid}"
    strict = lab.snoop("-j", "-p", pids, "--source", "ring", "600", wait=False)
    snoop = lab.snoop("-j", "-p", pids, "--overhead", "100%", "0.3")
    strict.wait_ready()
    load.do("mix 100")
    unused.do("mix 1")
    snoop.stop()

    # The probes also see the first pair's posts, which must not count twice.
    for then, now, source in zip(before[::2], load.ends[::2], ["ring", "probe", "probe"]):
        rows = snoop.rows(qpn=now["qpn"])
        assert {(row["source"], row["accuracy"]) for row in rows} == {(source, "exact")}
        assert posted(rows) == {op: histogram[:2] for op, histogram
                                in histograms_since(then, now, False).items()}
    assert posted(snoop.rows(pid=unused.pid)) == posted(unused.ends)
    assert [strict.stop().rows(qpn=load.ends[0]["qpn"])[0]["accuracy"],
            strict.rows(qpn=load.ends[2]["qpn"])[0]["accuracy"]] == ["exact", "unseen"]
