"""Healthy runs of other people's programs, from start to exit, give no failure event."""
import os

import pytest

from harness import (ADDRESS, DEVICES, MLX5_ADDRESS, TOP, gid_options, is_listening,
                     resources, wait_for)
from mpi import RENDEZVOUS, SMALL, MpiJob, needs_mpi
from test_tally import UCX_PERFTEST, needs_ucx

pytestmark = [pytest.mark.every_stack, pytest.mark.vendor,
              pytest.mark.parametrize("device", DEVICES)]
ADDRESSES = {"rxe0": ADDRESS, "mlx5_0": MLX5_ADDRESS}


@pytest.fixture
def succeed(lab, device):
    """Checks the events of everything on the host, and that these processes were seen."""
    snoop = lab.snoop("events", "-j", "--max-events", 100000)

    def check(pids):
        for pid in pids:
            wait_for(lambda: snoop.events(pid=pid, event="create_qp", device=device), "its QP")
        assert [(event["comm"], event["event"], event["error"], event["hint"])
                for event in snoop.stop().reports()
                if event["error"] or event["event"] == "lost"] == []

    return check


def run_pair(lab, server, client, is_ready, **variables):
    environment = {**os.environ, **variables}
    ends = [lab.spawn(*server, env=environment)]
    wait_for(lambda: ends[0].poll() is not None or is_ready(ends[0]), "the server")
    ends.append(lab.spawn(*client, env=environment))
    assert [end.wait() for end in ends] == [0, 0]
    return [end.pid for end in ends]


@pytest.mark.long
def test_perftest(lab, device, succeed):
    """By the connection manager, and with address handles. test_events.py has plain RC."""
    by_cm = ["ib_write_bw", "-d", device, "-n", 20, "-s", 512, "-F", "-N", "-p", 18790, "-R"]
    by_ud = ["ib_send_bw", "-d", device, "-n", 20, "-s", 512, "-F", "-N", "-p", 18791, "-c", "UD",
             *gid_options(device)]
    succeed(run_pair(lab, by_ud, [*by_ud, "127.0.0.1"], lambda _: is_listening(18791)) +
            run_pair(lab, by_cm, [*by_cm, ADDRESSES[device]],
                     lambda server: resources("cm_id", "pid", server.pid, "state", "LISTEN"),
                     LD_PRELOAD=str(TOP / "build/listen-first.so"),
                     LISTENS=str(lab.directory / "listens")))


def test_libfabric(lab, device, succeed):
    """It tries larger and larger QPs on every device. Its RDM endpoints do not work on rxe."""
    command = ["fi_pingpong", "-p", "verbs", "-e", "msg" if device == "rxe0" else "rdm",
               "-d", device, "-S", 1024, "-I", 20]
    succeed(run_pair(lab, [*command, "-B", 18792], [*command, "-P", 18792, ADDRESSES[device]],
                     lambda _: is_listening(18792)))


@needs_ucx
@pytest.mark.long
def test_ucx(lab, device, succeed):
    command = [UCX_PERFTEST, "-p", 18794]
    succeed(run_pair(lab, command, [*command, "127.0.0.1", "-w", 0, "-t", "tag_bw", "-n", 20],
                     lambda _: is_listening(18794), UCX_NET_DEVICES=f"{device}:1", UCX_TLS="ib"))


@needs_mpi
@pytest.mark.long
def test_open_mpi(lab, model, device, succeed):
    job = MpiJob(lab, model, ranks=2, device=device)
    job.run(f"ring 5 {SMALL}", f"alltoall 1 {RENDEZVOUS}")
    job.finish()
    succeed(job.pids)
