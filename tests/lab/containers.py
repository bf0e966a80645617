"""Podman in the guest, and images made of the build machine's own files."""
import json
import shutil
import tempfile
from pathlib import Path

from harness import RDMASNOOP, TOP, WORKLOAD, run

CONDA = TOP / "build/lab/rdma-core"
STORAGE = Path("/var/lib/containers")
PODMAN = ["podman", "--cgroup-manager", "cgroupfs", "--events-backend", "none"]
# The guest's own limits are below Podman's defaults.
LIMITS = ["--ulimit", "memlock=-1", "--ulimit", "nofile=1024", "--ulimit", "nproc=1024"]
USER_NAMESPACE = ["--uidmap", "0:100000:65536", "--gidmap", "0:100000:65536"]


def make_root(program, rdma_core=None):
    """The program and copies of its libraries, at paths that the host does not have."""
    root = Path(tempfile.mkdtemp(dir="/run"))
    root.chmod(0o755)
    listing = run("ldd", program, env={"LD_LIBRARY_PATH": str(rdma_core or "")}).stdout
    libraries = [Path(word) for word in listing.split() if word.startswith("/")]
    libraries += (rdma_core or Path("/usr/lib/x86_64-linux-gnu")).glob("libibverbs/librxe-*")
    for library in libraries:
        copy = root / (library.relative_to("/") if "ld-linux" in library.name else
                       f"opt/lib/{library.name}")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, copy)
    shutil.copy(program, root)
    return root


def prepare():
    """The default storage, with the image `workload`, for the rest of this boot."""
    if STORAGE.is_mount():
        return
    # overlayfs cannot be stacked on the guest's root, which is one already.
    STORAGE.mkdir(exist_ok=True)
    run("mount", "-t", "tmpfs", "none", STORAGE)
    archive = STORAGE / "workload.tar"
    run("tar", "-C", make_root(WORKLOAD), "-cf", archive, ".")
    run(*PODMAN, "--storage-driver", "overlay", "import", archive, "workload")


def launcher(name, *options, podman=PODMAN):
    """For the workload. The last of `options` is the image, or a root after --rootfs."""
    return [*podman, "run", "--rm", "-i", "--name", name, "--cidfile", f"/run/{name}.id", *LIMITS,
            "--device", "/dev/infiniband", "--env", "LD_LIBRARY_PATH=/opt/lib",
            "--env", "RDMAV_DRIVERS=/opt/lib/librxe", *options]


def identity(name):
    return {"id": Path(f"/run/{name}.id").read_text().strip(), "name": name, "runtime": "podman"}


def pid_of(name):
    """On the host."""
    return json.loads(Path(f"/run/crun/{identity(name)['id']}/status").read_text())["pid"]


def daemonset_command(pod):
    """Runs rdmasnoop with what a pod's specification gives it, and nothing more."""
    [container] = pod["containers"]
    security = container["securityContext"]
    sources = {volume["name"]: volume["hostPath"]["path"] for volume in pod["volumes"]}
    options = ["--pid", "host" if pod["hostPID"] else "private", "--cgroupns", "private",
               f"--read-only={security['readOnlyRootFilesystem']}",
               "--memory", container["resources"]["limits"]["memory"].rstrip("i"),
               "--cap-drop", ",".join(security["capabilities"]["drop"]),
               "--cap-add", ",".join(security["capabilities"]["add"])]
    for mount in container["volumeMounts"]:
        Path(sources[mount["name"]]).mkdir(exist_ok=True)
        mode = "ro" if mount.get("readOnly") else "rw"
        options += ["-v", f"{sources[mount['name']]}:{mount['mountPath']}:{mode}"]
    # The guest has no network to give it but its own.
    return [*PODMAN, "run", "--rm", *LIMITS, *options, "--network", "host", "--env",
            "LD_LIBRARY_PATH=/opt/lib", "--rootfs", make_root(RDMASNOOP), "/rdmasnoop",
            *container["args"]]
