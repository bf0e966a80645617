"""An Open MPI job (tests/mpi) on conda-forge's UCX: with DEVX objects on mlx5_0, or on rxe0."""
import collections
import contextlib
import os
import select
import signal
import socket
import time
from pathlib import Path

import pytest

from harness import PATIENCE, TOP, wait_for

MPIRUN = TOP / "build/lab/openmpi/bin/mpirun"
PROGRAM = TOP / "build/mpi-steps"
needs_mpi = pytest.mark.skipif(not MPIRUN.exists(), reason="conda-forge's Open MPI was not fetched")
# UCX sends the first eagerly, and has the receiver read the second.
SMALL, RENDEZVOUS = 64, 1 << 19
# Longer than UCX's UD transport takes to acknowledge what it has received.
QUIET_SECONDS = 0.5
SETTINGS = {
    "OMPI_MCA_pml": "ucx", "OMPI_MCA_mpi_yield_when_idle": "1",
    # The rest only shorten the start, by leaving out what the job does not use.
    "OMPI_MCA_btl": "self", "OMPI_MCA_osc": "^ucx", "OMPI_MCA_coll": "basic,libnbc,self,tuned",
    "OMPI_MCA_accelerator": "null", "PMIX_MCA_gds": "hash", "HWLOC_SYNTHETIC": "core:2 pu:1",
    "UCX_MODULES": "^cuda,gda,efa,rdmacm,cma",
}
TRANSPORTS = {"mlx5_0": "rc_x", "rxe0": "rc_v"}
Answer = collections.namedtuple("Answer", "rank pid repeats")


class MpiJob:
    """Except between start() and pause(), the job is at rest whenever a call returns: it posts
    nothing, and its ranks sleep.

    UCX connects two ranks when they first talk, so each kind of step makes QPs the first time.
    `pids` are the ranks', in their order. On rxe0, `model` may be None.
    """

    def __init__(self, lab, model, transport=None, ranks=4, environment=None, device="mlx5_0"):
        self.model, self.device = model, device
        path = lab.directory / f"mpi{len(lab.processes)}"
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
            listener.bind(str(path))
            listener.listen(ranks)
            self.process = lab.spawn(
                MPIRUN, "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", ranks,
                PROGRAM, path, stdout=None,
                env={**os.environ, **SETTINGS, "UCX_NET_DEVICES": f"{device}:1",
                     "UCX_TLS": f"{transport or TRANSPORTS[device]},self", **(environment or {})})
            links = [self.accept(listener) for _ in range(ranks)]
        greetings = sorted((self.answer(link), link) for link in links)
        self.pids = [greeting.pid for greeting, _ in greetings]
        self.links = [link for _, link in greetings]

    def accept(self, listener):
        wait_for(lambda: self.process.poll() is not None or select.select([listener], [], [], 0)[0],
                 "a rank to start")
        assert self.process.poll() is None, "mpirun failed"
        return listener.accept()[0]

    @staticmethod
    def answer(link):
        words = link.recv(64).split()
        assert words, "a rank died"
        return Answer(*map(int, words))

    def tell(self, line, links=None):
        for link in links or self.links:
            link.send(line.encode())

    def ask(self, line, rank=None):
        """The answers of one rank or all. A rank answers only between steps."""
        links = self.links if rank is None else [self.links[rank]]
        self.tell(line, links)
        return [self.answer(link) for link in links]

    def traffic(self):
        if self.device == "rxe0":
            return Path("/sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts").read_text()
        return self.model.tally()

    def await_quiet(self):
        def is_quiet():
            before = self.traffic()
            time.sleep(QUIET_SECONDS)
            return self.traffic() == before

        wait_for(is_quiet, "the job's traffic to end")

    def run(self, *steps):
        """Each is "ring COUNT BYTES" or "alltoall COUNT BYTES", with at most 1 MiB."""
        for step in steps:
            self.ask(step)
        self.await_quiet()
        self.ask("rest")

    def start(self, name="ring", size=SMALL, compute=0):
        """Repeats a step without end. Every rank has done it once by the time this returns."""
        self.compute(compute)
        self.ask(f"repeat {name} {size}")
        self.await_repeats(1)

    def repeats(self):
        """How often every rank has done the step. No rank may be absent or stopped."""
        return min(answer.repeats for answer in self.ask("go"))

    def await_repeats(self, count):
        wait_for(lambda: self.repeats() >= count, f"step {count}")

    def pause(self):
        """Brings a job that repeats to rest, and returns how often each rank did the step."""
        self.compute(0)
        # No rank can be further ahead of a resting one than the length of the ring.
        goal = self.ask("rest", 0)[0].repeats + len(self.links)
        self.tell(f"until {goal}", self.links[::-1])
        for link in self.links:
            self.answer(link)
        self.await_repeats(goal)
        self.run()
        return goal

    def compute(self, seconds, rank=None):
        """After each repeat the rank, or every rank, makes no MPI call for this long."""
        self.ask(f"compute {round(seconds * 1000)}", rank)

    def absent(self, rank):
        """The rank finishes its step and makes no further MPI call. The others enter the next."""
        self.ask("rest", rank)

    def stop(self, rank):
        os.kill(self.pids[rank], signal.SIGSTOP)
        status = Path(f"/proc/{self.pids[rank]}/status")
        wait_for(lambda: "State:\tT" in status.read_text(), f"rank {rank} to stop")

    def resume(self, rank):
        os.kill(self.pids[rank], signal.SIGCONT)
        self.ask("go", rank)

    def kill(self):
        """Ends a job that may hang. Its ranks would otherwise outlive the test by a moment."""
        for pid in self.pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.process.wait()
        for link in self.links:
            link.close()

    def finish(self):
        self.tell("exit")
        assert self.process.wait(PATIENCE) == 0
        for link in self.links:
            link.close()
