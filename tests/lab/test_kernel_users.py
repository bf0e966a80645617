"""Traffic that the kernel itself posts."""
from pathlib import Path

import pytest

from harness import (ADDRESS, HAS_BTF, NO_FENTRY, accuracies, add_up, calls, hooked, resources, run,
                     wait_for)

NQN = "rdmasnoop-test"
NVMET = Path("/sys/kernel/config/nvmet")
BLOCK, BLOCKS = 65536, 32
MANY_READS = 3000


def traced_read(lab, path, *options):
    """Now and then a softirq polls within another poll's hook. That is told of, and read again."""
    for _ in range(4):
        snoop = lab.snoop("-j", "--by", "qp", *options, "60")
        run("dd", f"if={path}", "of=/dev/null", f"bs={BLOCK}", f"count={BLOCKS}", "iflag=direct")
        if not any(report["lost"] for report in snoop.stop().reports()):
            return snoop
    pytest.fail("hooks were skipped in every read")


def connect_nvme():
    run("nvme", "connect", "-t", "rdma", "-a", ADDRESS, "-s", 4420, "-n", NQN, "-i", 1)
    return wait_for(lambda: list(Path("/dev").glob("nvme*n1")), "the NVMe disk")[0]


@pytest.fixture
def nvme_target():
    run("modprobe", "-a", "nvmet-rdma", "nvme-rdma", "brd")
    if not NVMET.exists():
        run("mount", "-t", "configfs", "configfs", NVMET.parent)
    subsystem, port = NVMET / "subsystems" / NQN, NVMET / "ports/1"
    for directory in subsystem, subsystem / "namespaces/1", port:
        directory.mkdir()
    for path, value in [
            (subsystem / "attr_allow_any_host", "1"),
            (subsystem / "namespaces/1/device_path", "/dev/ram0"),
            (subsystem / "namespaces/1/enable", "1"),
            (port / "addr_trtype", "rdma"), (port / "addr_adrfam", "ipv4"),
            (port / "addr_traddr", ADDRESS), (port / "addr_trsvcid", "4420")]:
        path.write_text(value)
    (port / "subsystems" / NQN).symlink_to(subsystem)
    yield
    run("nvme", "disconnect", "-n", NQN)
    (port / "subsystems" / NQN).unlink()
    for directory in port, subsystem / "namespaces/1", subsystem:
        directory.rmdir()
    wait_for(lambda: len(resources("qp")) == 1, "the kernel's QPs to go")


@pytest.mark.every_kernel
@pytest.mark.every_stack
@pytest.mark.smoke
def test_nvme_read(lab, nvme_target):
    early = lab.snoop("-j", "0.5")
    late = traced_read(lab, connect_nvme())
    owners = {"[ib_core]", "[nvme_rdma]", "[nvmet_rdma]"}
    assert {row["comm"] for row in early.next_report()["rows"]} == owners
    rows = late.rows()
    regions = len([mr for mr in resources("mr") if mr["comm"].strip("[]") == "nvme_rdma"])
    held = early.reports()[-1]["rows"]
    run("nvme", "disconnect", "-n", NQN)
    early.stop()
    assert {(row["pid"], row["comm"]) for row in rows} == {(None, owner) for owner in owners}
    assert {row["peer"]["gid"] for row in rows if row["qp_type"] == "RC"} == {ADDRESS}
    if not HAS_BTF:
        assert accuracies(rows + early.rows()) == {"unseen"}
        assert accuracies(early.rows(), "control_accuracy") == {"unseen"}
        return

    # The I/O queue's two ends; the admin queue's carry keep-alives.
    target = max(rows, key=lambda row: row["tx_bytes"])
    [host] = late.rows(qpn=target["peer"]["qpn"])
    assert {(row["source"], row["accuracy"], row["recv_accuracy"]) for row in (target, host)} == {
        ("kernel", "exact", "exact")}
    assert (target["comm"], host["comm"]) == ("[nvmet_rdma]", "[nvme_rdma]")
    assert add_up([target])["write"][1] == BLOCKS * BLOCK
    assert add_up([host])["send"] == add_up([target])["recv"] == (BLOCKS, BLOCKS * 64)
    assert add_up([target])["send"] == add_up([host])["recv"] == (BLOCKS, BLOCKS * 16)
    assert add_up(early.rows(comm="[nvmet_rdma]"))["write"][1] > BLOCKS * BLOCK

    assert [(row["live_qps"], row["mrs"]) for row in held if row["comm"] == "[nvme_rdma]"] == [
        (2, regions)]
    made = calls(early.rows(comm="[nvme_rdma]"))
    assert made["reg_mr"] == made["dereg_mr"] == regions > 0
    assert made["create_qp"] == made["destroy_qp"] == 2
    # Both ends use ib_core's shared completion queues: a command and its reply, sent and received.
    polled = early.rows(comm="[ib_core]")
    assert sum(row["cq_completions"] for row in polled) >= 4 * BLOCKS
    assert sum(row["cq_polls"] for row in polled) >= BLOCKS


@pytest.mark.long
def test_every_kprobe_that_a_softirq_hides_is_told_of(lab, nvme_target):
    disk = connect_nvme()
    snoop = lab.snoop("-j", "--by", "qp", "600", launcher=NO_FENTRY)
    run("dd", f"if={disk}", "of=/dev/null", "bs=1024", f"count={MANY_READS}", "iflag=direct")
    [report] = snoop.stop().reports()

    ends = sorted(report["rows"], key=lambda row: row["tx_bytes"] or 0)[-2:]
    missing = sum(MANY_READS - add_up([end])[op][0] for end in ends for op in ("send", "recv"))
    assert 0 <= missing <= report["lost"]
    assert not missing or accuracies(ends, "recv_accuracy") == {"partial"}


@pytest.fixture
def nfs_mount(tmp_path):
    """The kernel's server with no daemons: what mountd would answer goes into its caches first."""
    export, mount, nfsd = tmp_path / "export", tmp_path / "mount", Path("/proc/fs/nfsd")
    run("modprobe", "-a", "nfsd", "nfsv4", "rpcrdma")
    export.mkdir()
    mount.mkdir()
    run("mount", "-t", "tmpfs", "none", export)
    (export / "data").write_bytes(bytes(BLOCKS * BLOCK))
    run("mount", "-t", "nfsd", "none", nfsd)
    for name, value in [("versions", "-3 +4"), ("nfsv4gracetime", "10"),
                        ("portlist", "rdma 20049"), ("threads", "2")]:
        (nfsd / name).write_text(f"{value}\n")
    forever, root_of_any_port = 2**31 - 1, 0x2402
    for cache, entry in [("auth.unix.ip", f"nfsd {ADDRESS} {forever} lab"),
                         ("nfsd.export", f"lab {export} {forever} {root_of_any_port} 0 0 0"),
                         ("nfsd.fh", f"lab 1 \\x00000000 {forever} {export}")]:
        Path(f"/proc/net/rpc/{cache}/channel").write_text(f"{entry}\n")
    run("mount", "-i", "-t", "nfs4", "-o",
        f"vers=4.2,proto=rdma,port=20049,addr={ADDRESS},clientaddr={ADDRESS},soft",
        f"{ADDRESS}:/", mount)
    yield mount
    run("umount", "-i", mount)
    (nfsd / "threads").write_text("0\n")
    wait_for(lambda: len(resources("qp")) == 1, "the kernel's QPs to go")


@pytest.mark.long
def test_nfs_read(lab, nfs_mount):
    server, client = traced_read(lab, nfs_mount / "data", "--comm", "rpcrdma").rows()
    assert {(row["comm"], row["accuracy"]) for row in (server, client)} == {("[rpcrdma]", "exact")}
    # The replies to opening the file are written too.
    assert 0 <= add_up([server])["write"][1] - BLOCKS * BLOCK < BLOCK
    assert add_up([client])["send"][0] >= BLOCKS


@pytest.mark.every_kernel
def test_programs_attach_to_the_real_mlx5_ib(lab):
    snoop = lab.snoop("60")
    assert hooked("mlx5_ib") == {"mlx5_ib_post_send", "mlx5_ib_poll_cq"}
    assert snoop.stop().err.read_text() == ""
    assert hooked("mlx5_ib") == set()
