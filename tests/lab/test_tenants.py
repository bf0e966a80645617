"""Pods, jobs, ranks and users: on rows, as filters, and when their processes are brief."""
import csv
import io
import json
import os
import secrets
import time
from pathlib import Path

import pytest

import metrics
from harness import RDMASNOOP, SANITIZED, WORKLOAD, accuracies, posted, run, wait_for
from tenants import CGROUPS, NOBODY, PAIR, Pod, inside, slurm_step


@pytest.fixture(scope="module")
def freezer():
    """A cgroup v1 hierarchy beside the unified one, as on a hybrid host."""
    top = Path("/run/freezer")
    top.mkdir()
    run("mount", "-t", "cgroup", "-o", "freezer", "none", top)
    yield top
    run("umount", top)


def slurm_job(number, step, allocation=None):
    return {"id": number, "step": step, "scheduler": "slurm", "allocation": allocation}


def test_rows_and_groups_name_their_tenants(lab, freezer):
    pod = Pod("research", "llm-0", "trainer")
    unique_id = CGROUPS / "system.slice/slurmstepd.scope/s0123456789ABC/step_batch/user/task_0"
    in_pod, first, second, by_unique_id = (lab.workload(*PAIR, launcher=launcher) for launcher in [
        inside(pod.cgroup, RANK=12, SLURM_PROCID=3),
        inside(slurm_step(42, 0), SLURM_PROCID=0, SLURM_JOB_ID=666) + NOBODY,
        inside(freezer / "slurm/uid_0/job_42/step_1", OMPI_COMM_WORLD_RANK=1),
        inside(unique_id, SLURM_JOB_ID=43)])
    # As Apptainer leaves it: mounts of its own, a variable, and no cgroup.
    image = lab.workload(*PAIR, launcher=["unshare", "--mount", *inside(APPTAINER_NAME="nccl.sif")])
    # As in kind: only the node, where the pod's monitor runs, has the kubelet's files.
    nested = Pod("kind", "inner-0", root=lab.directory)
    in_node = lab.workload(*PAIR, launcher=[
        "unshare", "--mount", "sh", "-c",
        f'mount --bind {lab.directory}/var/log /var/log && "$@"; exit', "-",
        *inside(nested.cgroup)])
    snoop = lab.snoop("-j", "--by", "job,pod", "600", program=SANITIZED)
    for count, load in enumerate([in_pod, first, second, by_unique_id], 1):
        load.do(f"chain {10 * count}")
    rows = {row["job"] and row["job"]["id"]: row for row in snoop.stop().rows()
            if row["job"] or row["pod"] == pod.pod}

    assert (rows[None]["pod"], rows[None]["container"]) == (pod.pod, pod.container)
    assert (rows[None]["rank"], rows[None]["user"]) == (12, "root")
    assert rows["42"]["job"] == slurm_job("42", None)
    assert (rows["42"]["rank"], rows["42"]["user"], rows["42"]["qps"]) == (None, None, 4)
    assert rows["43"]["job"] == slurm_job("43", "batch", "s0123456789ABC")
    assert {job: posted([row]) for job, row in rows.items()} == {
        None: posted(in_pod.ends), "42": posted(first.ends + second.ends),
        "43": posted(by_unique_id.ends)}

    # From a cgroup namespace, in which the first step's path would be "/".
    listing = run(*inside(slurm_step(42, 0)), "unshare", "--cgroup", RDMASNOOP, "qps", "-j")
    listed = {row["pid"]: row for row in json.loads(listing.stdout)["rows"]}
    assert [listed[first.pid][field] for field in ("user", "rank", "job")] == [
        "nobody", 0, slurm_job("42", "0")]
    assert (listed[second.pid]["rank"], listed[second.pid]["job"]["step"]) == (1, "1")
    assert (listed[in_node.pid]["pod"], listed[in_node.pid]["container"]) == (
        nested.pod, nested.container)
    assert listed[image.pid]["container"] == {
        "id": str(image.pid), "name": "nccl.sif", "runtime": "apptainer"}


@pytest.mark.long
@pytest.mark.every_stack
def test_filters_match_what_starts_later_and_probe_nothing_else(lab):
    name = f"web-{secrets.token_hex(2)}"
    pods = Pod("a", name), Pod("b", name)
    cgroups = [pods[0].cgroup, pods[1].cgroup, slurm_step(50, 0), slurm_step(50, 1),
               slurm_step(500, 0)]
    waiting = lab.spawn(*inside(slurm_step(50, "batch")), "sleep", "600")
    early = lab.workload(*PAIR, launcher=inside(cgroups[0]))
    by_pod = lab.probe("-j", "--pod", f"A/{name}", "0.5")
    by_job = lab.probe("-j", "--job", "50", "0.5")
    assert all("1 process matches now" in snoop.err.read_text() for snoop in (by_pod, by_job))
    loads = [early, *(lab.workload(*PAIR, launcher=inside(cgroup)) for cgroup in cgroups)]
    for snoop in by_pod, by_job:
        snoop.next_report()
    assert [bool(load.breakpoints()) for load in loads] == [True, True, False, True, True, False]
    for load in loads:
        load.do("mix 20")

    for snoop, matched in (by_pod, loads[:2]), (by_job, loads[3:5]):
        rows = [row for row in snoop.stop().rows() if row["pid"] != waiting.pid]
        assert {row["pid"] for row in rows} == {load.pid for load in matched}
        assert posted(rows) == posted([end for load in matched for end in load.ends])
    assert by_job.rows(pid=waiting.pid)[-1]["rdma_status"] == "not_opened"

    # Without privilege, since then no BPF is loaded, which is quicker.
    for options, matched in [(["--pod", name], loads[:3]), (["--job", "50.1"], loads[4:5]),
                             (["-c", pods[1].container["id"][:12].upper()], loads[2:3]),
                             (["--cgroup", f"{cgroups[4].parents[2]}/"], loads[5:])]:
        rows = json.loads(run(*NOBODY, RDMASNOOP, "qps", "-j", *options).stdout)["rows"]
        assert {row["pid"] for row in rows} == {load.pid for load in matched}


@pytest.mark.every_kernel
@pytest.mark.every_stack
def test_container_that_is_gone_before_it_is_noticed_keeps_its_id(lab, freezer):
    pod, docker_id = Pod("batch", "brief"), secrets.token_hex(32)
    snoop = lab.snoop("-j", "--by", "container", "600")
    with snoop.stopped():
        for cgroup in pod.cgroup, freezer / "docker" / docker_id:
            run(*inside(cgroup), WORKLOAD, *PAIR, "close", "exit")
            cgroup.rmdir()

    rows = {row["container"]["id"]: row for row in snoop.stop().rows() if row["container"]}
    assert rows[pod.container["id"]]["pod"] == pod.pod
    assert rows[pod.container["id"]]["container"] == pod.container
    assert rows[docker_id]["container"] == {
        "id": docker_id, "name": docker_id[:12], "runtime": "docker"}


@pytest.mark.long
def test_names_stay_text_in_every_output(lab):
    hostile = os.fsdecode(b'="a,\\\n\x1b[2J\xff')
    plain, as_json = '="a,\\\\x0a\\x1b[2J\\xff', '="a,\\\n\x1b[2J\\xff'
    (lab.directory / "etc").mkdir()
    (lab.directory / "etc/hostname").write_text("node7\n")
    pod = Pod(hostile, hostile, hostile, root=lab.directory)
    load = lab.workload(*PAIR, launcher=inside(pod.cgroup))
    options = ["--host-root", lab.directory, "--by", "container,pod", "-c", hostile]
    wide = ["env", "COLUMNS=200"]
    table, hist, _ = snoops = [lab.snoop(*command, *options, wait=False, launcher=wide)
                               for command in (["600"], ["hist"], ["serve", "0.5"])]
    for snoop in snoops:
        snoop.wait_ready()
    load.do("chain 10")

    wait_for(lambda: metrics.total(metrics.page(), "bytes_total", container=plain, pod=plain,
                                   namespace=plain) == 1000, "the bytes")
    checked = run(metrics.PROGRAMS / "promtool", "check", "metrics", input=metrics.page())
    assert checked.stdout + checked.stderr == ""

    def listing(*more):
        return run(*wide, *NOBODY, RDMASNOOP, "qps", *options, *more).stdout

    for directory in lab.directory, *lab.directory.parents[:2]:
        directory.chmod(0o755)
    for text in table.stop().out.read_text(), hist.stop().out.read_text(), listing():
        assert f"{plain}/{plain}" in text
        assert all(line.isprintable() for line in text.splitlines())
    report = json.loads(listing("-j"))
    [row] = report["rows"]
    assert {row["container"]["name"], row["pod"]["name"], row["pod"]["namespace"]} == {as_json}
    assert report["host"] == "node7"
    [row] = csv.DictReader(io.StringIO(listing("--csv")))
    assert {row["container.name"], row["pod.name"], row["pod.namespace"]} == {f"'{plain}"}


def host_has_the_card():
    return Path("/sys/class/infiniband/mlx5_0").exists()


def packets(rows):
    """Only a query in the device's namespace gives these."""
    return sum(row["sq_psns"] or 0 for row in rows)


@pytest.mark.long
@pytest.mark.every_kernel
@pytest.mark.every_stack
def test_device_in_a_pods_own_namespace(exclusive_mode, lab):
    before = lab.snoop("-j", "--by", "qp", "-d", "mlx5_0", "0.5")
    # Once its name is deleted, only the workload's process leads to the namespace.
    run("ip", "netns", "add", "pod")
    run("rdma", "dev", "set", "mlx5_0", "netns", "pod")
    load = lab.workload(*PAIR, launcher=["ip", "netns", "exec", "pod"])
    run("ip", "netns", "delete", "pod")
    assert not host_has_the_card()
    # This one is in a namespace that has no device at all, as in a pod of its own.
    after = lab.snoop("-j", "--by", "qp", "-d", "mlx5_0", "0.5", launcher=["unshare", "--net"])
    before.next_report()
    load.do("mix 50")
    for snoop in before, after:
        snoop.next_report()
        rows = snoop.rows(pid=load.pid)
        assert (posted(rows), accuracies(rows)) == (posted(load.ends), {"exact"})
        assert packets(rows) == sum(end["packets"] for end in load.ends)
        assert {(row["device"], row["state"]) for row in snoop.reports()[-1]["rows"]} == {
            ("mlx5_0", "RTS")}

    # The tools must not keep the namespace, and so the device, from going.
    load.do("exit")
    wait_for(host_has_the_card, "the device to come back")
    time.sleep(1)
    later = lab.workload(*PAIR)
    for snoop in before, after:
        snoop.next_report()
    later.do("chain 7")
    for snoop in before, after:
        assert posted(snoop.stop().rows(pid=later.pid)) == posted(later.ends)


@pytest.mark.long
@pytest.mark.every_stack
def test_device_that_was_in_no_listed_namespace_is_found_by_its_qps(exclusive_mode, lab):
    snoop = lab.snoop("-j", "--by", "qp", "-d", "mlx5_0", "0.2")
    run("ip", "netns", "add", "pod")
    with open("/run/netns/pod") as namespace:
        run("rdma", "dev", "set", "mlx5_0", "netns", "pod")
        # With neither a name nor a process, the device is as hidden as it is in mid-move.
        run("ip", "netns", "delete", "pod")
        snoop.next_report()
        load = lab.workload(*PAIR, launcher=[
            "nsenter", f"--net=/proc/{os.getpid()}/fd/{namespace.fileno()}"])
    snoop.next_report()
    load.do("mix 50")
    rows = snoop.stop().rows(pid=load.pid)
    assert packets(rows) == sum(end["packets"] for end in load.ends)
