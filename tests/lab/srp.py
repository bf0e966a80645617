"""The kernel's SRP target on rxe0, with a RAM disk, and its initiator."""
import contextlib
import os
from pathlib import Path

from harness import ADDRESS, run, wait_for
from nvme import only_gsi_qps

CONFIGFS = Path("/sys/kernel/config")
PORT = 5555


def log_in():
    """Returns the disk."""
    guid = Path("/sys/module/ib_srpt/parameters/srpt_service_guid").read_text().strip()
    Path("/sys/class/infiniband_srp/srp-rxe0-1/add_target").write_text(
        f"id_ext={guid},ioc_guid={guid},dest={ADDRESS}:{PORT},ch_count=1,queue_size=16")
    [disk] = wait_for(lambda: list(Path("/dev").glob("sd?")), "the SCSI disk")
    return disk


@contextlib.contextmanager
def disk():
    run("modprobe", "-a", "ib_srpt", "target_core_iblock", "sd_mod", "brd")
    # Else a command would carry the last 8 KiB of a write that the block layer has split.
    run("modprobe", "ib_srp", "use_imm_data=0")
    if not os.path.ismount(CONFIGFS):
        run("mount", "-t", "configfs", "configfs", CONFIGFS)
    guid = Path("/sys/class/infiniband/rxe0/ports/1/gids/0").read_text().strip().split(":", 4)[4]
    store, srpt = CONFIGFS / "target/core/iblock_0/ram", CONFIGFS / "target/srpt"
    group = srpt / guid / guid
    lun, access = group / "lun/lun_0", group / "acls" / ADDRESS / "lun_0"
    directories = [store.parent, store, srpt, group.parent, group, lun, access.parent, access]
    for directory in directories:
        directory.mkdir()
    (store / "control").write_text("udev_path=/dev/ram0")
    (store / "enable").write_text("1")
    (lun / "ram").symlink_to(store)
    (access / "ram").symlink_to(lun)
    (group / "enable").write_text("1")
    (srpt / "discovery_auth/rdma_cm_port").write_text(str(PORT))
    try:
        yield log_in()
    finally:
        run("rmmod", "ib_srp")
        for link in access / "ram", lun / "ram":
            link.unlink()
        for directory in reversed(directories):
            directory.rmdir()
        run("rmmod", "ib_srpt")
        wait_for(only_gsi_qps, "the kernel's QPs to go")
