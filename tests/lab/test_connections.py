"""The connections in recordings, against the counts of the jobs themselves."""
import json
import signal
from pathlib import Path

import pytest

from collective import VARIANTS, CollectiveJob
from harness import DEVICES, HAS_BTF, PATIENCE, add_up, gid_options, is_listening, wait_for

ROLES = {"send": "sender", "recv": "receiver", "flush": None}
# Those whose queues can be read.
READ_DEVICES = DEVICES if HAS_BTF else ["mlx5_0"]


class Recorder:
    def __init__(self, lab, *options):
        self.path = lab.directory / f"run{len(lab.processes)}.jsonl"
        self.process = lab.spawn(*lab.recorder(self.path, "-i", "0.2", *options))

    def intervals(self):
        assert self.process.poll() is None
        lines = self.path.read_text().split("\n")[:-1] if self.path.exists() else []
        return [line for line in map(json.loads, lines) if line["type"] == "interval"]

    def connections(self):
        """The latest of each, by its process and its QP's number."""
        return {(each["pid"], each["local"]["qpn"]): each for interval in self.intervals()
                for each in interval.get("connections", [])}

    def await_connections(self, are_ready, what):
        def ready():
            found = self.connections()
            return found and are_ready(found) and found

        return wait_for(ready, what)

    def await_intervals(self, count):
        goal = len(self.intervals()) + count
        wait_for(lambda: len(self.intervals()) >= goal, "intervals")

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        assert self.process.wait(PATIENCE) == 0


def pids_of(jobs):
    return ",".join(str(pid) for job in jobs for pid in job.pids)


def have_psns(count):
    return lambda found: count == sum("sq_psn" in each and "rq_psn" in each
                                      for each in found.values())


def delivered(qp):
    return add_up([qp]).get("recv", (0, 0))[0]


def check_job_at_rest(job, found, what):
    """Every CQE has been polled. Returns how many credits its ranks have given."""
    credits = 0
    for rank, report in job.await_rest().items():
        for qp in report["qps"]:
            ours = found[job.pids[rank], qp["qpn"]]
            theirs = found[job.pids[qp["peer"]], qp["peer_qpn"]]
            assert (ours.get("role"), ours["in_flight"]) == (ROLES[qp["role"]], 0), (what, ours)
            assert ours["sq_psn"] == theirs["rq_psn"], (what, ours)
            assert not ours.get("has_unpolled_receives"), (what, ours)
            assert qp["role"] == "flush" or ours.get("delivered") == delivered(qp), (what, ours)
            assert qp["role"] == "recv" or ours["credits"] == 0, (what, ours)
        receivers = [qp for qp in report["qps"] if qp["role"] == "recv"]
        shares = len(receivers) if "split" in what else 1
        given = sum(qp["cts_wrs"] * shares - delivered(qp) for qp in receivers)
        assert sum(found[job.pids[rank], qp["qpn"]]["credits"] for qp in receivers) == given, what
        credits += given
    return credits


def check_hung_jobs(lab, variants):
    jobs = {(device, variant): CollectiveJob([lab] * 2, device, size=1024, **VARIANTS[variant])
            for device in READ_DEVICES for variant in variants}
    for job in jobs.values():
        job.run(1)
        job.absent(1)
        job.ask("forever")
    for job in jobs.values():
        job.await_state(0, "working")
    count = sum(len(report["qps"]) for job in jobs.values() for report in job.await_rest().values())
    recorder = Recorder(lab, "-p", pids_of(jobs.values()))
    recorder.await_connections(have_psns(count), "every PSN")
    for what, job in jobs.items():
        assert check_job_at_rest(job, recorder.connections(), what) > 0
    return jobs, recorder


@pytest.mark.smoke
@pytest.mark.every_kernel
@pytest.mark.every_stack
def test_attached_after_the_hang(lab):
    jobs, recorder = check_hung_jobs(lab, ["prepost", "several_qps"])
    intervals = recorder.intervals()
    waits = [each for each in intervals[-1]["connections"] if each["credits"]]
    assert {each["pid"] for each in waits} == {job.pids[0] for job in jobs.values()}
    assert intervals[-1]["connections_of"] == "some"
    for each in waits:
        assert each["credits_stuck_seconds"] >= 0.5 * sum(line["seconds"] for line in intervals)
        assert "moved" not in each
    for job in jobs.values():
        own = [each for each in waits if each["pid"] == job.pids[0]]
        assert sum(each["waiting_seconds"] for each in own) == pytest.approx(
            own[0]["credits_seconds"], abs=1e-4)


@pytest.mark.long
def test_other_variants(lab):
    check_hung_jobs(lab, VARIANTS.keys() - {"prepost", "several_qps"})


@pytest.mark.slow
@pytest.mark.every_stack
@pytest.mark.parametrize("device", READ_DEVICES)
def test_job_is_followed_from_its_start_to_its_end(lab, device):
    recorder = Recorder(lab)
    recorder.await_intervals(1)
    job = CollectiveJob([lab] * 2, device, size=256, adaptive=True)
    job.run(1)
    recorder.await_intervals(2)
    found = recorder.await_connections(have_psns(4), "every PSN")
    assert check_job_at_rest(job, found, ()) == 0
    assert recorder.intervals()[-1]["connections_of"] == "all"

    job.ask("forever")
    job.stop_polling(1)
    job.await_rest()
    job.stop(1)
    ends = [(job.pids[rank], *job.qpns(rank, role="recv")) for rank in job.ranks]
    found = recorder.await_connections(lambda found: "stopped" in found[ends[1]], "the stop")
    assert found[ends[1]]["has_unpolled_receives"] and found[ends[1]]["unpolled"] > 0
    assert not found[ends[0]].keys() & {"stopped", "peer_gone", "has_unpolled_receives"}

    job.kill(1)
    recorder.await_connections(
        lambda found: "ended" in found[ends[1]] and "peer_gone" in found[ends[0]], "the end")
    recorder.stop()


@pytest.mark.slow
@pytest.mark.every_stack
def test_other_programs_have_no_role(lab):
    pair = ("create rc post 64", "connect")
    loads = [lab.workload(f"open {device}", "timeout 0", *pair, "sends 70", "drop-receiver",
                          "post 7", "srq", *pair, "sends 5") for device in READ_DEVICES]
    failed = lab.workload("open mlx5_0", "timeout 8", *pair, "drop-receiver", "post 3", "settle")
    devx = lab.workload("open mlx5_0", "devx-pairs 1", "devx-post 20 64 sends")
    perftest = ["ib_write_bw", "-d", "mlx5_0", "-s", 64, "-t", 4, "-F", "--run_infinitely", "-p",
                18900, *gid_options("mlx5_0")]
    lab.spawn(*perftest)
    wait_for(lambda: is_listening(18900), "the server")
    client = lab.spawn(*perftest, "127.0.0.1")
    pids = [client.pid, failed.pid, devx.pid, *(load.pid for load in loads)]
    recorder = Recorder(lab, "-p", ",".join(map(str, pids)))
    found = recorder.await_connections(
        lambda found: any(each.get("wrs") for each in found.values() if each["pid"] == client.pid),
        "perftest's writes")

    assert {each["pid"] for each in found.values()} == set(pids)
    assert {(each.get("role"), each["credits"]) for each in found.values()} == {(None, 0)}
    assert found[failed.pid, failed.ends[0]["qpn"]]["error"] == "RETRY_EXC_ERR"
    for load in loads:
        stuck, shared = (found[load.pid, load.ends[i]["qpn"]] for i in (0, 3))
        assert (stuck["in_flight"], stuck["in_flight_stuck_seconds"] > 0) == (7, True)
        assert "receives" not in shared


@pytest.mark.slow
def test_frozen_process_is_stopped(lab):
    load = lab.workload("open rxe0", "create rc post 64", "connect")
    recorder = Recorder(lab, "-p", load.pid)
    assert not any("stopped" in each for each in recorder.await_connections(len, "them").values())
    cgroup = Path("/sys/fs/cgroup/frozen")
    cgroup.mkdir()
    try:
        (cgroup / "cgroup.procs").write_text(str(load.pid))
        (cgroup / "cgroup.freeze").write_text("1")
        recorder.await_connections(lambda found: all("stopped" in each for each in found.values()),
                                   "the freeze")
    finally:
        (cgroup.parent / "cgroup.procs").write_text(str(load.pid))
        cgroup.rmdir()
