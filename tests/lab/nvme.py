"""The kernel's NVMe over Fabrics target, with a RAM disk, and its host."""
import contextlib
from pathlib import Path

from harness import resources, run, wait_for

NQN = "rdmasnoop-test"
NVMET = Path("/sys/kernel/config/nvmet")


def only_gsi_qps():
    return {qp["type"] for qp in resources("qp")} == {"GSI"}


def connect(address, *options, run=run):
    """Returns the disk. `run` may be the other host's."""
    run("modprobe", "nvme-rdma")
    run("nvme", "connect", "-t", "rdma", "-a", address, "-s", 4420, "-n", NQN, "-i", 1, *options)
    return Path(wait_for(lambda: run("find", "/dev", "-maxdepth", 1, "-name", "nvme*n1").stdout,
                         "the NVMe disk").split()[0])


def disconnect(run=run):
    run("nvme", "disconnect", "-n", NQN)


@contextlib.contextmanager
def target(address):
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
            (port / "addr_traddr", address), (port / "addr_trsvcid", "4420")]:
        path.write_text(value)
    (port / "subsystems" / NQN).symlink_to(subsystem)
    try:
        yield
    finally:
        disconnect()
        (port / "subsystems" / NQN).unlink()
        for directory in port, subsystem / "namespaces/1", subsystem:
            directory.rmdir()
        wait_for(only_gsi_qps, "the kernel's QPs to go")
