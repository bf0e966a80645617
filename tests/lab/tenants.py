"""Pods and Slurm jobs as a process sees them: real cgroups, and a kubelet's files."""
import secrets
import uuid
from pathlib import Path

CGROUPS = Path("/sys/fs/cgroup")
PAIR = ("open mlx5_0", "create rc post 1024", "connect")
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def inside(*cgroups, **variables):
    """A launcher that joins these cgroups, making them if need be, and sets these variables."""
    for cgroup in cgroups:
        cgroup.mkdir(parents=True, exist_ok=True)
    joins = "".join(f"echo $$ >{cgroup}/cgroup.procs && " for cgroup in cgroups)
    return ["env", *(f"{name}={value}" for name, value in variables.items()),
            "sh", "-c", f'{joins}exec "$@"', "-"]


def slurm_step(job, step):
    return CGROUPS / f"system.slice/slurmstepd.scope/job_{job}/step_{step}/user/task_0"


class Pod:
    """With one container, under the systemd driver and containerd."""

    def __init__(self, namespace, name, container="main", root=Path("/")):
        uid, container_id = str(uuid.uuid4()), secrets.token_hex(32)
        self.pod = {"uid": uid, "name": name, "namespace": namespace}
        self.container = {"id": container_id, "name": container, "runtime": "containerd"}
        self.cgroup = (CGROUPS / f"kubepods.slice/kubepods-pod{uid.replace('-', '_')}.slice" /
                       f"cri-containerd-{container_id}.scope")
        self.logs = root / f"var/log/pods/{namespace}_{name}_{uid}"
        self.link = root / f"var/log/containers/{name}_{namespace}_{container}-{container_id}.log"
        self.logs.mkdir(parents=True)
        self.link.parent.mkdir(exist_ok=True)
        self.link.symlink_to(self.logs / container / "0.log")

    def remove(self):
        self.link.unlink()
        for directory in self.logs, self.cgroup, self.cgroup.parent:
            directory.rmdir()
