"""Jobs and containers whose cgroups, variables and mounts are made as each scheduler makes them."""
import json
import os
import secrets

import pytest

from harness import RDMASNOOP, posted, replayed_rows, run
from tenants import CGROUPS, PAIR, inside, slurm_step

ALLOCATION = "5f3c2a1b-9f3e-7c21-55d0-0123456789ab"


def job(scheduler, number, step=None, allocation=None):
    return {"id": number, "step": step, "scheduler": scheduler, "allocation": allocation}


def in_enroot(directory):
    """The guest's root is an overlay that ends with it, so /.lock may stay."""
    directory.mkdir()
    return ["unshare", "--mount", "sh", "-c",
            f'touch {directory}/.lock /.lock && mount --bind {directory}/.lock /.lock && exec "$@"',
            "-"]


@pytest.mark.every_stack
def test_every_schedulers_jobs_and_ranks_are_named(lab):
    container = secrets.token_hex(32)
    cases = {
        "pbs": (inside(CGROUPS / "pbs_jobs.service/jobid/4102.head1", PMIX_RANK=5),
                job("pbs", "4102.head1"), 5),
        "torque": (inside(PBS_JOBID="88[2].head1", PBS_VERSION="TORQUE-6.1.3", PMI_RANK=1),
                   job("torque", "88[2].head1"), 1),
        "lsf": (inside(CGROUPS / "lsf/cluster1/job.4102.800.1700000000", LSF_PM_TASKID=3),
                job("lsf", "4102"), 2),
        "flux": (inside(slurm_step(61, 0), FLUX_JOB_ID="ƒDCB6RV", FLUX_TASK_RANK=7),
                 job("slurm", "61", "0/ƒDCB6RV"), 7),
        "nomad": (inside(CGROUPS / f"nomad.slice/share.slice/{ALLOCATION}.main.scope",
                         NOMAD_ALLOC_ID=ALLOCATION, NOMAD_JOB_ID="train",
                         NOMAD_GROUP_NAME="gpus", NOMAD_ALLOC_INDEX=3),
                  job("nomad", "train", "gpus", ALLOCATION), 3),
        "pyxis": (inside(slurm_step(62, 0), SLURM_PROCID=4) +
                  in_enroot(lab.directory / "pyxis_62.0"), job("slurm", "62", "0"), 4),
        "ecs": (inside(CGROUPS / "ecs" / secrets.token_hex(16) / container), None, None)}
    path = lab.directory / "jobs.jsonl"
    snoop = lab.snoop("record", "-o", path)
    loads = {name: lab.workload(*PAIR, launcher=launcher)
             for name, (launcher, _, _) in cases.items()}
    for count, load in enumerate(loads.values(), 1):
        load.do(f"chain {10 * count}")
    snoop.stop()

    by_pid = {row["pid"]: row for row in replayed_rows("--show", "totals", "--by", "process", path)}
    rows = {name: by_pid[load.pid] for name, load in loads.items()}
    assert {name: (row["job"], row["rank"], posted([row])) for name, row in rows.items()} == {
        name: (*case[1:], posted(loads[name].ends)) for name, case in cases.items()}
    mounts = os.stat(f"/proc/{loads['pyxis'].pid}/ns/mnt").st_ino
    assert {name: row["container"] for name, row in rows.items() if row["container"]} == {
        "pyxis": {"id": f"{mounts}-pyxis_62.0", "name": "pyxis_62.0", "runtime": "enroot"},
        "ecs": {"id": container, "name": container[:12], "runtime": "docker"}}

    # Only the environment has this job, so no walk of the cgroups can find it.
    listing = json.loads(run(RDMASNOOP, "qps", "-j", "--job", "88").stdout)
    assert {row["pid"] for row in listing["rows"]} == {loads["torque"].pid}
