"""An Open MPI job (tests/mpi) over mlx5_0, on conda-forge's UCX with its default DEVX objects."""
import os
import select
import socket
import time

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
    "OMPI_MCA_pml": "ucx", "OMPI_MCA_mpi_yield_when_idle": "1", "UCX_NET_DEVICES": "mlx5_0:1",
    # The rest only shorten the start, by leaving out what the job does not use.
    "OMPI_MCA_btl": "self", "OMPI_MCA_osc": "^ucx", "OMPI_MCA_coll": "basic,libnbc,self,tuned",
    "OMPI_MCA_accelerator": "null", "PMIX_MCA_gds": "hash", "HWLOC_SYNTHETIC": "core:2 pu:1",
    "UCX_MODULES": "^cuda,gda,efa,rdmacm,cma",
}


class MpiJob:
    """Whenever a call returns the job is at rest: it posts nothing, and its ranks sleep.

    UCX connects two ranks when they first talk, so each kind of step makes QPs the first time.
    `pids` are the ranks', in their order.
    """

    def __init__(self, lab, model, transport="rc_x", ranks=4, environment=None):
        self.model = model
        path = lab.directory / f"mpi{len(lab.processes)}"
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
            listener.bind(str(path))
            listener.listen(ranks)
            self.process = lab.spawn(
                MPIRUN, "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", ranks,
                PROGRAM, path, stdout=None,
                env={**os.environ, **SETTINGS, "UCX_TLS": f"{transport},self",
                     **(environment or {})})
            self.links = [self.accept(listener) for _ in range(ranks)]
        self.pids = [pid for _, pid in sorted(self.answers())]

    def accept(self, listener):
        wait_for(lambda: self.process.poll() is not None or select.select([listener], [], [], 0)[0],
                 "a rank to start")
        assert self.process.poll() is None, "mpirun failed"
        return listener.accept()[0]

    def answers(self):
        answers = [tuple(map(int, link.recv(64).split())) for link in self.links]
        assert all(answers), "a rank died"
        return answers

    def tell(self, line):
        for link in self.links:
            link.send(line.encode())

    def await_quiet(self):
        def is_quiet():
            before = self.model.tally()
            time.sleep(QUIET_SECONDS)
            return self.model.tally() == before

        wait_for(is_quiet, "the job's traffic to end")

    def run(self, *steps):
        """Each is "ring COUNT BYTES" or "alltoall COUNT BYTES", with at most 1 MiB."""
        for step in steps:
            self.tell(step)
            self.answers()
        self.await_quiet()
        self.tell("rest")
        self.answers()

    def finish(self):
        self.tell("exit")
        assert self.process.wait(PATIENCE) == 0
        for link in self.links:
            link.close()
