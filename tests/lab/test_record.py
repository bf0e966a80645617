"""Recordings of real traffic, replayed. tests/cli has what `report` makes of odd files."""
import json
import os
import signal
import socket

import pytest

from harness import (DEVICES, IS_OLDEST, PATIENCE, RDMASNOOP, SANITIZED, WORKLOAD, accuracies,
                     add_up, gid_options, histograms_since, is_listening, posted, replay,
                     replayed_rows, run, wait_for)
from tenants import NOBODY, PAIR
from wrapping import children

pytestmark = pytest.mark.long
ITERATIONS, SIZE = 300, 3000


def finish(load, path):
    """Queues that are destroyed right after a burst cannot be read in time."""
    totals = [RDMASNOOP, "report", "-j", "--show", "totals", "-p", load.pid, path]
    wait_for(lambda: add_up(json.loads(run(*totals).stdout)["rows"]).keys()
             == add_up(load.ends).keys(), "the traffic to be recorded")
    load.do("close", "exit")


def perftest(program, device, port, gid_index=None):
    return [program, "-d", device, "-n", ITERATIONS, "-s", SIZE, "-F", "-N", "-p", port,
            "-t", 20 if device == "rxe0" else ITERATIONS,
            *(["-x", gid_index] if gid_index else gid_options(device))]


@pytest.mark.every_kernel
@pytest.mark.every_stack
@pytest.mark.parametrize("device, options", [
    ("rxe0", ["--overhead", "100"]), ("mlx5_0", []), ("mlx5_0", ["--source", "probe"])])
def test_perftest_replays_to_its_totals(lab, device, options):
    path, port = lab.directory / "run.jsonl", 18800 + len(options) + 10 * DEVICES.index(device)
    command = perftest("ib_write_bw", device, port)
    lab.spawn(*command)
    wait_for(lambda: is_listening(port), "the server")
    # perftest fails, after its traffic, when emulation spoils its measure of the CPU's clock.
    result = run(*lab.recorder(path, *options), *command, "127.0.0.1", check=False)
    assert "rdmasnoop" not in result.stderr

    expected = {"write": (ITERATIONS, ITERATIONS * SIZE)}
    [total] = replayed_rows("--show", "totals", path)
    if IS_OLDEST and options and total["accuracy"] != "exact":
        # It could not be probed beforehand, and outran its probes.
        assert total["accuracy"] == "partial" and "late_start" in total["reasons"]
        return
    assert (total["comm"], posted([total])) == ("ib_write_bw", expected)
    assert total["accuracy"] == "exact"
    qps = [row for row in replayed_rows("--show", "totals", "--by", "qp", path) if row["qpn"]]
    assert (accuracies(qps), posted(qps)) == ({"exact"}, expected)
    assert posted(replayed_rows(path)) == expected
    [sizes] = replayed_rows("--show", "hist", path)
    assert sizes["buckets"] == [{"min": 2048, "max": 4095, "count": ITERATIONS}]


@pytest.mark.every_kernel
def test_command_is_counted_from_its_first_wr(lab):
    """Its recorder is stopped meanwhile, so no probe can follow the QP's creation in time."""
    path = lab.directory / "run.jsonl"
    load = lab.workload("name waiting", launcher=lab.recorder(path, "--source", "probe"))
    recorder = children(load.process.pid)[1]
    os.kill(recorder, signal.SIGSTOP)
    for device in DEVICES:
        load.do(f"open {device}", "create rc post 64", "create rc wr 64", "create ud wr 64")
    load.do("connect", "mix 30")
    os.kill(recorder, signal.SIGCONT)
    load.do("mix 30", "close", "exit")
    assert load.process.wait(PATIENCE) == 0

    [total] = replayed_rows("--show", "totals", path)
    assert (total["accuracy"], posted([total])) == ("exact", posted(load.ends))


@pytest.mark.parametrize("device", DEVICES)
def test_descendants_are_counted_and_other_processes_are_not(lab, device):
    path = lab.directory / "run.jsonl.gz"
    bystander = lab.workload(*PAIR)
    load = lab.workload(f"open {device}", "create rc post 256", "connect", "mix 50", launcher=[
        *lab.recorder(path, "-i", "10ms", "--overhead", "100", program=SANITIZED),
        "sh", "-c", '"$@"; exit 3', "-"])
    bystander.do("mix 20")
    load.do("register 8192", "fail")
    if device == "rxe0":
        load.do("exit")
    else:
        finish(load, path)
    assert load.process.wait(PATIENCE) == 3

    [total] = [row for row in replayed_rows("--show", "totals", path) if row["qpn"] or row["ops"]]
    assert total["pid"] == load.pid
    assert (posted([total]), total["accuracy"]) == (posted(load.ends), "exact")
    assert total["errors"] == sum(end["errors"] for end in load.ends) > 0
    assert "REM_ACCESS_ERR" in [event["error"] for event in replay("--failed", path)]
    events = json.loads(run(RDMASNOOP, "report", "--format", "perfetto", path).stdout)
    events = [event for event in events["traceEvents"] if event["pid"] == load.pid]
    assert [event["ph"] for event in events
            if (event["name"], event["args"].get("length")) == ("reg_mr", 8192)] == ["X"]
    assert [event["ph"] for event in events if "REM_ACCESS_ERR" in event["name"]] == ["i"]


def test_running_process_and_its_port(lab):
    path = lab.directory / "run.jsonl"
    load = lab.workload(*PAIR, "mix 10", "idle 50")
    before = load.ends[0]
    snoop = lab.snoop("record", "-p", load.pid, "-o", path, "-i", "0.05")
    wait_for(lambda: path.read_text().count('"interval"') > 20, "idle intervals")
    lines = [json.loads(line) for line in path.read_text().split("\n")[:-1]]
    # An idle connection is written once, and again if its PSNs are known only later.
    written = [(each["serial"], "sq_psn" in each)
               for line in lines for each in line.pop("connections", [])]
    assert len(written) == len(set(written)) >= 52
    assert sum(len(json.dumps(line, separators=(",", ":"))) + 1 for line in lines) < 10000
    load.do("mix 100")
    finish(load, path)
    assert snoop.finish().err.read_text() == ""

    rows = replayed_rows("--show", "hist", "--by", "qp", path)
    assert {row["op"]: (row["wrs"], row["bytes"], row["buckets"]) for row in rows
            if row["qpn"] == before["qpn"]} == histograms_since(before, load.ends[0], False)
    [port] = replay("--show", "totals", "-d", "mlx5_0", path)[0]["ports"]
    assert (port["tx_packets"], port["errors"], port["partial"]) == (
        load.ends[0]["packets"] - before["packets"], 0, [])


@pytest.mark.parametrize("name", ["run.jsonl", "run.jsonl.gz"])
def test_recording_survives_sigkill(lab, name):
    path = lab.directory / name
    load = lab.workload(*PAIR, "mix 100", launcher=lab.recorder(path))

    def replayed():
        result = run(RDMASNOOP, "report", "-j", "--show", "totals", path)
        assert "is cut off" in result.stderr
        return add_up(json.loads(result.stdout)["rows"])

    wait_for(lambda: replayed() == add_up(load.ends), "the traffic to be written")
    os.killpg(load.process.pid, signal.SIGKILL)
    assert load.process.wait() == -signal.SIGKILL
    assert replayed() == add_up(load.ends)


def test_one_recorder_serves_workers_that_have_no_privilege(lab):
    lab.admit_all()
    path = lab.directory / "node.jsonl"
    snoop = lab.snoop("record", "-o", path)
    workers = [lab.workload(*PAIR, f"mix {count}", launcher=NOBODY) for count in (40, 70)]
    launcher = lab.workload(*PAIR, "mix 25", launcher=[*NOBODY, "sh", "-c", '"$@"; true', "-"])
    for load in *workers, launcher:
        finish(load, path)
    snoop.stop()

    for worker, *choice in *((worker, worker.pid) for worker in workers), (
            launcher, launcher.process.pid, "--children"):
        result = run(*NOBODY, RDMASNOOP, "report", "-j", "--show", "totals", path, "-p", *choice)
        rows = json.loads(result.stdout)["rows"]
        assert (add_up(rows), accuracies(rows)) == (add_up(worker.ends), {"exact"})


@pytest.fixture
def second_address():
    """Its index among rxe0's GIDs."""
    [link] = json.loads(run("rdma", "-j", "link", "show", "rxe0/1").stdout)
    run("ip", "address", "add", "192.0.2.2/24", "dev", link["netdev"])
    yield 2
    run("ip", "address", "delete", "192.0.2.2/24", "dev", link["netdev"])


def on_host(name):
    return ["unshare", "--uts", "sh", "-c", f'hostname {name} && exec "$@"', "-"]


def test_peers_are_named_by_host(lab, second_address):
    paths, port = lab.directory / "%h.jsonl", 18830
    recorder = lab.recorder(paths, "--source", "probe")
    server = lab.spawn(*on_host("node2"), *recorder,
                       *perftest("ib_send_bw", "rxe0", port, second_address))
    wait_for(lambda: is_listening(port), "the server")
    run(*on_host("node1"), *recorder, *perftest("ib_send_bw", "rxe0", port), "127.0.0.1",
        check=False)
    server.wait(PATIENCE)

    assert socket.gethostname() == "lab"
    rows = replayed_rows("--show", "totals", "--by", "peer", *lab.directory.glob("node?.jsonl"))
    assert {(row["host"], row["peer_host"]): (row["tx_bytes"], row["rx_bytes"])
            for row in rows if row["peer_host"]} == {
        ("node1", "node2"): (ITERATIONS * SIZE, 0), ("node2", "node1"): (0, ITERATIONS * SIZE)}


def test_full_disk_ends_the_recording_and_not_the_command(lab):
    disk = lab.directory / "disk"
    disk.mkdir()
    run("mount", "-t", "tmpfs", "-o", "size=16k", "none", disk)
    try:
        with (lab.directory / "errors").open("w+") as errors:
            load = lab.spawn(*lab.recorder(disk / "run.jsonl"), WORKLOAD, *PAIR, "churn 200 4096",
                             stdin=-1, stderr=errors)
            wait_for(lambda: os.fstat(errors.fileno()).st_size, "a message")
            answers = load.communicate("mix 10\n", timeout=PATIENCE)[0].splitlines()
        assert (load.returncode, len(answers)) == (0, len(PAIR) + 2)
        [line] = (lab.directory / "errors").read_text().splitlines()
        assert "No space left on device; the recording ends here" in line
        assert (disk / "run.jsonl").read_text().endswith("}\n")
        assert "is cut off" in run(RDMASNOOP, "report", disk / "run.jsonl").stderr
    finally:
        run("umount", "--lazy", disk)
