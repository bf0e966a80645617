"""The kernel's NFS server over RDMA, with a tmpfs, and its client."""
import contextlib
from pathlib import Path

from harness import run, wait_for
from nvme import only_gsi_qps

NFSD = Path("/proc/fs/nfsd")


def serve(export, address):
    """It has no daemons: what mountd would answer goes into its caches first."""
    for name, value in [("versions", "-3 +4"), ("nfsv4gracetime", "10"),
                        ("portlist", "rdma 20049"), ("threads", "2")]:
        (NFSD / name).write_text(f"{value}\n")
    forever, root_of_any_port = 2**31 - 1, 0x2402
    for cache, entry in [("auth.unix.ip", f"nfsd {address} {forever} lab"),
                         ("nfsd.export", f"lab {export} {forever} {root_of_any_port} 0 0 0"),
                         ("nfsd.fh", f"lab 1 \\x00000000 {forever} {export}")]:
        Path(f"/proc/net/rpc/{cache}/channel").write_text(f"{entry}\n")


@contextlib.contextmanager
def mounted(directory, address):
    """Yields the server's directory and the client's."""
    export, mount = directory / "export", directory / "mount"
    run("modprobe", "-a", "nfsd", "nfsv4", "rpcrdma")
    export.mkdir()
    mount.mkdir()
    run("mount", "-t", "tmpfs", "none", export)
    run("mount", "-t", "nfsd", "none", NFSD)
    serve(export, address)
    run("mount", "-i", "-t", "nfs4", "-o",
        f"vers=4.2,proto=rdma,port=20049,addr={address},clientaddr={address},soft",
        f"{address}:/", mount)
    try:
        yield export, mount
    finally:
        run("umount", "-i", mount)
        (NFSD / "threads").write_text("0\n")
        wait_for(only_gsi_qps, "the kernel's QPs to go")
        run("umount", NFSD)
        run("umount", "--lazy", export)
