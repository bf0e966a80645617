"""Finding the QP that a hung job waits for."""
import json

import pytest

import nvme
from collective import CollectiveJob
from harness import DEVICES, MLX5_ADDRESS, PEER, RDMASNOOP, run, wait_for


def hang(device):
    """Three pairs. Only the last is stuck; the first has posted more, all of it unsignalled."""
    pair = ("create rc post 64", "connect")
    return (f"open {device}", "timeout 0", *pair, "sends 5", "post 20 unsignalled", *pair,
            *pair, "sends 300", "drop-receiver", "post 7")


@pytest.mark.every_kernel
def test_attached_after_the_hang(lab):
    failed = lab.workload("open mlx5_0", "timeout 8", "create rc post 16", "connect",
                          "drop-receiver", "post 3", "settle")
    loads = {device: lab.workload(*hang(device)) for device in DEVICES}
    pids = ",".join(str(load.pid) for load in [*loads.values(), failed])
    snoop = lab.snoop("--view", "stalls", "-j", "-p", pids, "0.5", "3").finish()

    first, *_, last = snoop.reports()
    rows = {(row["device"], row["qpn"]): row for row in last["rows"]}
    assert {(row["device"], row["qpn"]) for row in last["rows"][:2]} == {
        (device, load.ends[4]["qpn"]) for device, load in loads.items()}
    assert [row["stalled_seconds"] > 0 for row in first["rows"][:3]] == [True, True, False]
    for device, load in loads.items():
        stuck, quiet, unused = (rows[device, load.ends[i]["qpn"]] for i in (4, 0, 2))
        assert (stuck["outstanding"], stuck["state"], stuck["peer"]["qpn"]) == (
            7, "RTS", load.ends[5]["qpn"])
        assert stuck["stalled_seconds"] == pytest.approx(
            sum(report["seconds"] for report in snoop.reports()), abs=0.001)
        assert stuck["idle_seconds"] >= 1.5 and stuck["idle_since_start"]
        # Only a completion tells the owner of an mlx5 queue that WRs are done.
        assert (quiet["outstanding"], quiet["stalled_seconds"]) == (
            20 if device == "mlx5_0" else 0, 0)
        assert (unused["outstanding"], unused["stalled_seconds"]) == (0, 0)
    third = last["rows"][2]
    assert [third[name] for name in ("pid", "state", "root_error", "last_error", "outstanding")
            ] == [failed.pid, "ERR", "RETRY_EXC_ERR", "WR_FLUSH_ERR", 0]


@pytest.mark.long
def test_longest_stuck_comes_first(lab):
    pair = ("create rc post 64", "connect")
    late, early = (lab.workload(f"open {device}", "timeout 0", *pair, *pair) for device in DEVICES)
    snoop = lab.snoop("--view", "stalls", "-p", f"{late.pid},{early.pid}", "0.3")

    def wait_a_while():
        seen = snoop.out.read_text().count("STUCK")
        wait_for(lambda: snoop.out.read_text().count("STUCK") > seen + 3, "reports")

    for load, count in (early, 2), (late, 9):
        load.do("sends 70", "drop-receiver", f"post {count}")
        wait_a_while()
    _, headings, *lines = snoop.stop().out.read_text().split("\n\n")[-1].splitlines()

    assert max(len(line) for line in lines) <= 80
    rows = [dict(zip(headings.split(), line.replace("lid ", "lid").split())) for line in lines[:3]]
    assert [(row["PID"], row["QPN"], row["PEER"], row["OUT"]) for row in rows[:2]] == [
        (str(load.pid), str(load.ends[2]["qpn"]), peer, count)
        for load, peer, count in ((early, PEER["mlx5_0"].replace(" ", ""), "2"),
                                  (late, PEER["rxe0"], "9"))]
    assert [row["STUCK"].endswith("s") for row in rows] == [True, True, False]


@pytest.mark.every_stack
def test_recording_keeps_the_qps_of_a_job_that_hangs_and_is_then_killed(lab):
    path = lab.directory / "run.jsonl"

    def report(*options):
        return run("env", "COLUMNS=80", RDMASNOOP, "report", *options, path).stdout

    def latest():
        lines = run(RDMASNOOP, "report", "-j", "--view", "stalls", "-d", "mlx5_0", path).stdout
        return {row["qpn"]: row for line in lines.splitlines()[-1:]
                for row in json.loads(line)["rows"]}

    with nvme.target(MLX5_ADDRESS):
        nvme.connect(MLX5_ADDRESS, "--keep-alive-tmo", 3600)
        older = lab.workload(*hang("mlx5_0"))
        job = CollectiveJob([lab] * 2, compute=0.05, environment={"SLURM_JOB_ID": 42})
        recorder = lab.snoop("record", "-o", path, "-i", 0.25)
        job.start()
        job.stop(1)
        job.await_rest()
        qpns = {qpn: rank for rank in job.ranks for qpn in job.qpns(rank)}

        def once_hung():
            rows = latest()
            return all((rows.get(qpn, {}).get("idle_seconds") or 0) > 2 for qpn in qpns) and rows

        rows = wait_for(once_hung, "the hang to be recorded")
        for qpn, rank in qpns.items():
            assert (rows[qpn]["rank"], rows[qpn]["job"]["id"], rows[qpn]["peer"]["rank"],
                    rows[qpn]["process_state"] == "stopped") == (rank, "42", 1 - rank, rank == 1)
        stuck, quiet = (rows[older.ends[i]["qpn"]] for i in (4, 0))
        assert (stuck["outstanding"], quiet["outstanding"], quiet["stalled_seconds"]) == (7, 20, 0)
        assert stuck["stalled_seconds"] > 2 and quiet["idle_since_start"]
        live = lab.snoop("--view", "stalls", 0.1, 1, launcher=["env", "COLUMNS=80"]).finish()
        for text in report("--view", "stalls"), live.out.read_text():
            assert {"[nvme_rdma]", "[nvmet_rdma]", "RANK", "42", "stopped"} <= set(text.split())
        ulp = lab.snoop("--comm", "nvme_rdma", 0.1, 1).finish()
        assert "1 kernel ULP is named 'nvme_rdma'" in ulp.err.read_text()

        for rank in job.ranks:
            job.kill(rank)
        wait_for(lambda: not set(qpns) & set(latest()), "the job's QPs to go")
        recorder.stop()
        older.process.kill()
    title, _, *lines = report("--view", "stalls", "--job", 42).splitlines()
    assert "before it was destroyed" in title
    assert sum(" stopped " in line for line in lines) == len(job.qpns(1))
    assert "stopped" in report("--job", 42) and "rdmasnoop why" in report("--job", 42)
