"""Traffic that kernel ULPs post."""
import pytest

import nfs
import nvme
from harness import (ADDRESS, HAS_BTF, MISSES_GO_UNCOUNTED, NO_FENTRY, accuracies, add_up, calls,
                     hooked, resources, run, wait_for)

BLOCK, BLOCKS = 65536, 32
MOST_SKIPS = BLOCKS // 4 - 1
MANY_READS = 1500


def traced_read(lab, path, *options):
    snoop = lab.snoop("-j", "--by", "qp", *options, "60")
    run("dd", f"if={path}", "of=/dev/null", f"bs={BLOCK}", f"count={BLOCKS}", "iflag=direct")
    return snoop.stop()


def skipped_hooks(snoop):
    """Now and then a softirq polls within another poll's hook, and the kernel skips the second."""
    lost = sum(report["lost"] for report in snoop.reports())
    assert lost <= MOST_SKIPS
    return lost


def allowed_reasons(skipped):
    """A skip of the hook that only counts polls is in `lost` too, and leaves the traffic exact."""
    if MISSES_GO_UNCOUNTED and not HAS_BTF:
        return [("partial", ["kprobe_misses"])]
    return [("exact", [])] + ([("partial", ["hook_skipped"])] if skipped else [])


def assert_received(row, wrs, size, skipped):
    """All of them, as exact; or, if polls were skipped, as many fewer at most, as partial."""
    counted, counted_bytes = add_up([row])["recv"]
    assert (row["recv_accuracy"], row["recv_reasons"]) in allowed_reasons(skipped)
    missing = skipped if row["recv_accuracy"] == "partial" else 0
    if row["recv_reasons"] == ["kprobe_misses"]:
        missing = MOST_SKIPS
    assert wrs - missing <= counted <= wrs and counted_bytes == counted * size


@pytest.fixture
def nvme_target():
    with nvme.target(ADDRESS):
        yield


@pytest.mark.every_kernel
@pytest.mark.every_stack
@pytest.mark.smoke
def test_nvme_read(lab, nvme_target):
    early = lab.snoop("-j", "0.5")
    late = traced_read(lab, nvme.connect(ADDRESS))
    owners = {"[ib_core]", "[nvme_rdma]", "[nvmet_rdma]"}
    assert {row["comm"] for row in early.next_report()["rows"]} == owners
    rows = late.rows()
    regions = len([mr for mr in resources("mr") if mr["comm"].strip("[]") == "nvme_rdma"])
    held = early.reports()[-1]["rows"]
    nvme.disconnect()
    early.stop()
    assert {(row["pid"], row["comm"]) for row in rows} == {(None, owner) for owner in owners}
    assert {row["peer"]["gid"] for row in rows if row["qp_type"] == "RC"} == {ADDRESS}

    # The I/O queue's two ends; the admin queue's carry keep-alives.
    target = max(rows, key=lambda row: row["tx_bytes"] or 0)
    [host] = late.rows(qpn=target["peer"]["qpn"])
    skipped = skipped_hooks(late)
    assert (target["comm"], host["comm"]) == ("[nvmet_rdma]", "[nvme_rdma]")
    assert add_up([target])["write"][1] == BLOCKS * BLOCK
    for sender, receiver, size in (host, target, 64), (target, host, 16):
        assert sender["source"] == "kernel"
        assert (sender["accuracy"], sender["reasons"]) in allowed_reasons(skipped)
        assert add_up([sender])["send"] == (BLOCKS, BLOCKS * size)
        assert_received(receiver, BLOCKS, size, skipped)
    if not HAS_BTF:
        assert accuracies(early.rows(), "control_accuracy") == {"unseen"}
        return
    assert add_up(early.rows(comm="[nvmet_rdma]"))["write"][1] > BLOCKS * BLOCK

    assert [(row["live_qps"], row["mrs"]) for row in held if row["comm"] == "[nvme_rdma]"] == [
        (2, regions)]
    made = calls(early.rows(comm="[nvme_rdma]"))
    assert made["reg_mr"] == made["dereg_mr"] == regions > 0
    assert made["create_qp"] == made["destroy_qp"] == 2
    # Both ends use ib_core's shared completion queues: a command and its reply, sent and received.
    polled = early.rows(comm="[ib_core]")
    assert sum(row["cq_completions"] for row in polled) >= 4 * BLOCKS - skipped_hooks(early)
    assert sum(row["cq_polls"] for row in polled) >= BLOCKS


@pytest.mark.long
def test_every_kprobe_that_a_softirq_hides_is_reported(lab, nvme_target):
    disk = nvme.connect(ADDRESS)
    snoop = lab.snoop("-j", "--by", "qp", "0.5", launcher=NO_FENTRY)
    reads = 0

    def read_more():
        """The rows of the I/O queue's two ends, once a WR is missing from them."""
        nonlocal reads
        run("dd", f"if={disk}", "of=/dev/null", "bs=1024", f"count={MANY_READS}", "iflag=direct")
        reads += MANY_READS
        snoop.next_report()
        target = max(snoop.rows(), key=lambda row: row["tx_bytes"] or 0)
        ends = [snoop.rows(device="rxe0", qpn=end["qpn"]) for end in (target, target["peer"])]
        return any(shortfalls(ends).values()) and ends

    def shortfalls(ends):
        return {(side, op): reads - add_up(rows)[op][0]
                for side, rows in enumerate(ends) for op in ("send", "recv")}

    # Nothing can make a softirq fall inside a hook, so the reads go on until one has.
    ends = wait_for(read_more, "the kernel to skip a kprobe")
    missing = shortfalls(ends)
    assert min(missing.values()) >= 0
    assert 0 < sum(missing.values()) <= sum(report["lost"] for report in snoop.stop().reports())
    for (side, op), count in missing.items():
        field = "recv_accuracy" if op == "recv" else "accuracy"
        assert not count or "partial" in accuracies(ends[side], field)


@pytest.fixture
def nfs_mount(tmp_path):
    with nfs.mounted(tmp_path, ADDRESS) as (export, mount):
        (export / "data").write_bytes(bytes(BLOCKS * BLOCK))
        yield mount


@pytest.mark.long
def test_nfs_read(lab, nfs_mount):
    snoop = traced_read(lab, nfs_mount / "data", "--comm", "rpcrdma")
    server, client = snoop.rows()
    for row in server, client:
        assert row["comm"] == "[rpcrdma]"
        assert (row["accuracy"], row["reasons"]) in allowed_reasons(skipped_hooks(snoop))
    # The replies to opening the file are written too.
    assert 0 <= add_up([server])["write"][1] - BLOCKS * BLOCK < BLOCK
    assert add_up([client])["send"][0] >= BLOCKS


@pytest.mark.every_kernel
def test_programs_attach_to_the_real_mlx5_ib(lab):
    snoop = lab.snoop("60")
    resizing = hooked("mlx5_ib") & {"mlx5_ib_resize_cq", "mlx5_ib_resize_user_cq"}
    assert resizing and hooked("mlx5_ib") - resizing == {
        "mlx5_ib_post_send", "mlx5_ib_poll_cq", "devx_obj_cleanup", "devx_umem_cleanup",
        "mlx5_ib_handler_MLX5_IB_METHOD_DEVX_OBJ_MODIFY"}
    assert snoop.stop().err.read_text() == ""
    wait_for(lambda: not hooked("mlx5_ib"), "the hooks to go")
