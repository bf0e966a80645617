"""The link between two guests, on which other tests rely. rdmasnoop has no part here."""
import itertools
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from collective import CollectiveJob
from harness import MLX5_HEADER_BYTES, add_up, gid_options, is_listening, resources, wait_for

pytestmark = pytest.mark.two_hosts
PORT = Path("/sys/class/infiniband/mlx5_0/ports/1")
WRS = 20
# With an MTU of 1024, a WR has three packets.
SIZE = 3000
TCP_PORTS = itertools.count(18700)


class Perftest:
    """A server on the second host and a client on this one. It has started, but may not end."""

    def __init__(self, lab, other, program, *options):
        port = next(TCP_PORTS)
        command = [program, "-d", "mlx5_0", *gid_options("mlx5_0"), "-n", WRS, "-F", "-N",
                   "-m", 1024, "-u", 0, "-p", port, *options]
        self.server = other.spawn(*command)
        wait_for(lambda: is_listening(port, other.read), "the server")
        self.client = lab.spawn(*command, other.address)


def busy(model):
    """The one QP of a process that has sent or received packets."""
    entries = [entry for entry in model.tally().values()
               if entry["uid"] and (entry["sq_psns"] or entry["rq_psns"] or entry["ops"])]
    assert len(entries) <= 1
    return entries[0] if entries else None


def await_all(model):
    """perftest's exit status says nothing: it fails when emulation spoils its measure of time."""
    wait_for(lambda: (entry := busy(model)) and entry["ops"] and entry["destroyed"], "the client")


def moved(model, before):
    """The port's (packets, payload bytes), sent and received."""
    now = {name: count - before[name] for name, count in model.port().items()}
    return [(now[f"{way}packets"], now[f"{way}bytes"] - MLX5_HEADER_BYTES * now[f"{way}packets"])
            for way in ("", "rx_")]


def test_processes_run_on_the_second_host(lab, other):
    assert other.run("hostname").stdout == "lab2\n"
    shell = other.spawn("sh", "-c", 'echo $$ $WORD; cat >"$0"; exit 3', other.directory / "file",
                        stdin=subprocess.PIPE, env={**os.environ, "WORD": "word"})
    assert shell.stdout.readline() == f"{shell.pid} word\n"
    assert (shell.communicate("text"), shell.returncode) == (("", None), 3)
    assert (other.directory / "file").read_text() == "text"

    load = other.workload("open mlx5_0", "create rc post 64", "connect", "sends 5")
    assert add_up([other.model.tally()[load.ends[1]["qpn"]]]) == add_up(load.ends[1:]) != {}
    load.process.send_signal(signal.SIGSTOP)
    wait_for(lambda: "T (stopped)" in other.read(f"/proc/{load.pid}/status"), "it to stop")
    assert load.process.poll() is None
    load.process.kill()
    assert load.process.wait() == -signal.SIGKILL


@pytest.mark.parametrize("op, size, options", [
    ("read", SIZE, ["-s", SIZE]), ("send", 500, ["-s", 500, "-c", "UD"]),
    ("atomic", 8, [])], ids=["read", "ud", "atomic"])
def test_tallies_and_ports_agree_with_perftest(lab, model, other, op, size, options):
    before = model.port(), other.model.port()
    Perftest(lab, other, f"ib_{op}_bw", *options)
    await_all(model)

    client, server = busy(model), busy(other.model)
    total, packets = (WRS, WRS * size), WRS * -(-size // 1024)
    assert (add_up([client]), add_up([server])) == (
        {op: total}, {"recv": total} if op == "send" else {})
    assert [entry[psns] for entry in (client, server) for psns in ("sq_psns", "rq_psns")] == [
        packets, 0, 0, 0 if "UD" in options else packets]
    assert client["errors"] == server["errors"] == 0
    ways = [(packets, WRS * size), (0, 0)][::-1 if op == "read" else 1]
    assert (moved(model, before[0]), moved(other.model, before[1])) == (ways, ways[::-1])


def test_tallies_agree_with_a_job_that_sends_both_ways(lab, model, other):
    job = CollectiveJob([lab, other, lab, other], adaptive=True)
    job.run(5)
    reports = job.await_rest()
    tallies = [model.tally(), other.model.tally()]
    for rank, report in reports.items():
        for qp in report["qps"]:
            ours, theirs = tallies[rank % 2][qp["qpn"]], tallies[qp["peer"] % 2][qp["peer_qpn"]]
            assert add_up([ours]) == add_up([qp])
            assert ours["sq_psns"] == theirs["rq_psns"] > 0


def test_sender_waits_for_a_receive(lab, model, other):
    def shortages():
        return int(other.read(PORT / "hw_counters/out_of_buffer"))

    before = shortages()
    model.cut()
    job = Perftest(lab, other, "ib_send_bw", "-s", SIZE, "-r", WRS // 2)
    wait_for(lambda: busy(model), "the lost packets")
    job.server.send_signal(signal.SIGSTOP)
    wait_for(lambda: "T (stopped)" in other.read(f"/proc/{job.server.pid}/status"), "it to stop")
    model.cut(False)
    wait_for(lambda: shortages() == before + 1, "the RNR NAK")
    half = (WRS // 2, WRS // 2 * SIZE)
    assert add_up([busy(model), busy(other.model)]) == {"send": half, "recv": half}

    job.server.send_signal(signal.SIGCONT)
    await_all(model)
    client, server = busy(model), busy(other.model)
    assert add_up([client, server]) == {"send": (WRS, WRS * SIZE), "recv": (WRS, WRS * SIZE)}
    assert (client["sq_psns"], server["rq_psns"], client["errors"]) == (3 * WRS, 3 * WRS, 0)


def test_dead_link_stays_active_and_comes_back_slow(lab, model, other):
    before = other.model.port()
    other.model.cut()
    job = Perftest(lab, other, "ib_write_bw", "-s", SIZE, "-Q", WRS)
    wait_for(lambda: (entry := busy(model)) and entry["sq_psns"] == 3 * WRS, "the lost packets")
    [client] = resources("qp", "pid", job.client.pid)
    [server] = json.loads(other.run("rdma", "-j", "resource", "show", "qp", "pid",
                                    job.server.pid).stdout)
    assert (client["sq-psn"] - server["rq-psn"]) % 2**24 == 3 * WRS
    assert (busy(model)["ops"], busy(other.model)) == ({}, None)
    assert "ACTIVE" in (PORT / "state").read_text()
    assert "ACTIVE" in other.read(PORT / "state")

    model.slow(0.05)
    start = time.monotonic()
    model.cut(False)
    wait_for(lambda: add_up([busy(model)]) == {"write": (WRS, WRS * SIZE)}, "the writes")
    assert time.monotonic() - start >= 0.05 * WRS
    assert (busy(model)["sq_psns"], busy(other.model)["rq_psns"]) == (3 * WRS, 3 * WRS)
    assert moved(other.model, before) == [(0, 0), (3 * WRS, WRS * SIZE)]


def test_retries_run_out_on_a_dead_link(lab, model, other):
    model.cut()
    Perftest(lab, other, "ib_write_bw", "-s", SIZE, "-u", 10)
    wait_for(lambda: (entry := busy(model)) and entry["errors"], "the failure")
    assert (busy(model)["errors"], busy(other.model)) == (1, None)
