"""Real Podman containers, counted from the host and from another container."""
import json
import os
import re
from pathlib import Path

import pytest
import yaml

import containers
import metrics
from containers import CONDA, USER_NAMESPACE, identity, launcher, pid_of
from harness import (RDMASNOOP, WORKLOAD, Lab, accuracies, add_up, breakpoints, is_listening,
                     posted, run, wait_for)
from tenants import NOBODY, PAIR, Pod, inside, slurm_step

QPS = ("create rc wr 1024", "create ud post 1024", "connect")
DAEMONSET = list(yaml.safe_load_all((metrics.DEPLOY / "daemonset.yaml").read_text()))[-1]
POD_SPEC = DAEMONSET["spec"]["template"]["spec"]
CAPABILITIES = POD_SPEC["containers"][0]["securityContext"]["capabilities"]["add"]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """By name: twins of one image with every namespace their own, and one with newer libraries."""
    containers.prepare()
    lab = Lab(tmp_path_factory.mktemp("containers"))
    loads = {name: lab.workload("open mlx5_0", *QPS, program="/workload", launcher=launcher(
        name, "--network", "none", *USER_NAMESPACE, "workload")) for name in ("castor", "pollux")}
    if CONDA.exists():
        # Soft-RoCE works only in the namespace of its network device.
        root = containers.make_root(WORKLOAD, CONDA / "lib")
        loads["conda"] = lab.workload(
            "open mlx5_0", *QPS, "open rxe0", "create rc wr 16", "connect", program="/workload",
            launcher=launcher("conda", "--network", "host", "--rootfs", f"{root}:O"))
    yield loads
    for load in loads.values():
        load.do("exit")
    assert [load.process.wait() for load in loads.values()] == [0] * len(loads)
    lab.close()


def send(loads):
    """Each a different amount. Returns {name: {op: (WRs, bytes)}} of what that added."""
    added = {}
    for count, (name, load) in enumerate(loads.items(), 1):
        before = posted(load.ends)
        load.do(f"mix {30 * count}")
        added[name] = {op: tuple(new - old for new, old in zip(now, before.get(op, (0, 0))))
                       for op, now in posted(load.ends).items()}
    return added


def test_twins_are_confined_and_share_their_provider(running):
    places = [Path(f"/proc/{pid_of(name)}") for name in ("castor", "pollux")]
    for place in places:
        for kind in "pid", "mnt", "net", "user":
            assert os.readlink(place / "ns" / kind) != os.readlink(f"/proc/self/ns/{kind}")
        assert "Seccomp:\t2" in (place / "status").read_text()
        assert re.search(r" / / .* - overlay ", (place / "mountinfo").read_text())
    assert len({(place / "root/opt/lib/libmlx5.so.1").stat().st_ino for place in places}) == 1


def test_one_brings_a_newer_rdma_core(running):
    if not CONDA.exists():
        pytest.skip("scripts/lab-programs found no conda to fetch it with")
    maps = [Path(f"/proc/{pid_of(name)}/maps").read_text() for name in ("conda", "castor")]
    newer, debians = (re.search(r"librxe-rdmav(\d+)", text) for text in maps)
    assert int(newer[1]) > int(debians[1])


@pytest.mark.slow
@pytest.mark.every_kernel
@pytest.mark.every_stack
@pytest.mark.parametrize("source", ["probe", "auto"])
def test_each_has_its_own_exact_bytes(lab, running, source):
    budget = ["--overhead", "100"] if source == "auto" else []
    snoop = lab.snoop("-j", "--by", "container", "--source", source, *budget, "600")
    added = send(running)
    rows = {row["container"]["name"]: row for row in snoop.stop().rows() if row["container"]}

    assert {name: posted([row]) for name, row in rows.items()} == added
    assert accuracies(rows.values()) == {"exact"}
    for name, row in rows.items():
        assert (row["container"], row["pid"]) == (identity(name), pid_of(name))
    assert (running["castor"].pid, rows["castor"]["uid"]) == (1, 100000)


@pytest.mark.long
def test_filter_leaves_the_twin_alone_and_takes_a_later_container(lab, running):
    by_id = lab.probe("-j", "-c", identity("pollux")["id"][:12], "600")
    by_name = lab.probe("-j", "-c", "Later", "0.5")
    assert breakpoints(pid_of("pollux")) and not breakpoints(pid_of("castor"))
    added = send(running)
    assert posted(by_id.stop().rows()) == added["pollux"]

    # Its storage is elsewhere, as a rootless one's is, so only its monitor knows its name.
    state = Path("/run") / lab.directory.name
    podman = [*containers.PODMAN, "--storage-driver", "vfs", "--root", state / "root",
              "--runroot", state / "run", "--tmpdir", state / "tmp"]
    load = lab.workload("open mlx5_0", *QPS, program="/workload", launcher=launcher(
        "later", "--network", "none", "--rootfs", containers.make_root(WORKLOAD), podman=podman))
    by_name.next_report()
    load.do("mix 50", "exit")
    assert load.process.wait() == 0
    rows = by_name.stop().rows()
    assert posted(rows) == posted(load.ends)
    assert all(row["container"] == identity("later") for row in rows)


@pytest.mark.long
def test_prometheus_scrapes_rdmasnoop_in_a_container(lab, running):
    prometheus = metrics.Prometheus(lab)
    others = {"trainer": inside(Pod("research", "llm-1", "trainer").cgroup) + NOBODY,
              "job": inside(slurm_step(77, 0)), "bare": []}
    loads = {**running, **{name: lab.workload(*PAIR, launcher=where)
                           for name, where in others.items()}}
    tool = lab.spawn(*containers.daemonset_command(POD_SPEC), "--overhead", "100")
    wait_for(lambda: is_listening(metrics.PORT) or tool.poll() is not None, "the exporter")
    assert metrics.total(metrics.page(), "bytes_total") == 0
    prometheus.wait_ready()
    wait_for(lambda: prometheus.query("rdmasnoop_bytes_total"), "a scrape")
    sent = {name: sum(size for _, size in ops.values()) for name, ops in send(loads).items()}

    expression = 'sum by ({}) (rdmasnoop_bytes_total{{op!="recv", accuracy="exact"}})'
    by_container = {None: sent["job"] + sent["bare"],
                    **{name: size for name, size in sent.items() if name not in ("job", "bare")}}
    wait_for(lambda: prometheus.by("container", expression.format("container")) == by_container,
             f"{by_container}")
    assert prometheus.by("pod", expression.format("pod")) == {
        "llm-1": sent["trainer"], None: sum(sent.values()) - sent["trainer"]}
    for label in "slurm_job_id", "job_id":
        assert prometheus.by(label, expression.format(label))["77"] == sent["job"]
    assert prometheus.by("comm", 'sum by (comm) (rdmasnoop_work_request_size_bytes_count'
                         '{op="write"})')["workload"] == add_up(loads["bare"].ends)["write"][0]

    assert metrics.total(metrics.page(), "port_bytes_total", device="mlx5_0") > 0
    answers = {title: prometheus.query(query)
               for title, query in metrics.dashboard_queries().items()}
    assert [title for title, answer in answers.items() if not answer] == []
    [(labels, rate)] = answers["Top pods: sent"]
    assert labels == {"namespace": "research", "pod": "llm-1"} and rate > 0
    assert [query for query in metrics.manual_queries() if not prometheus.query(query)] == []

    tool.terminate()
    assert tool.wait() == 0


@pytest.mark.long
# The last is needed only before Linux 5.11; see test_discovery.py.
@pytest.mark.parametrize("missing", [name for name in CAPABILITIES if name != "SYS_RESOURCE"])
def test_each_capability_is_needed(lab, missing):
    load = lab.workload("open mlx5_0", *QPS, launcher=NOBODY)
    kept = ",".join(f"+{name.lower()}" for name in CAPABILITIES if name != missing)
    result = run("setpriv", f"--bounding-set=-all,{kept}", RDMASNOOP, "-j", "-p", load.pid, "--by",
                 "process", "--source", "probe", "0.1", "1", check=False)
    if missing == "SYS_ADMIN":
        assert result.returncode == 1 and "CAP_SYS_ADMIN" in result.stderr
    else:
        [row] = json.loads(result.stdout)["rows"]
        assert row["accuracy"] == "unseen" and row["reasons"] == ["no_access"]


@pytest.mark.long
def test_container_without_the_hosts_pids_says_so(running):
    result = run("unshare", "--pid", "--fork", "--mount-proc", RDMASNOOP, "--host-root", "/", "-j",
                 "-d", "mlx5_0", "0.1", "1")
    assert "give the container the host's (--pid host, or hostPID)" in result.stderr
    [row] = [row for row in json.loads(result.stdout)["rows"] if row["comm"] != "[ib_core]"]
    assert (row["pid"], row["accuracy"], row["qps"]) == (None, "unseen", 4 * len(running))
