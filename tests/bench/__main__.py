"""Runs one benchmark, in the guest, and exits 1 if it misses its target. See docs/overhead.md."""
import os
import socket
import sys
import tempfile
from pathlib import Path

import estimates
import idle
import owners
import probes
import throughput
from harness import Lab, standin_pid

BENCHMARKS = {
    "mlx5": throughput.on_libmlx5,
    "rxe": throughput.on_rxe,
    "estimates": estimates.on_libmlx5,
    "probes": probes.against_bpftrace,
    "idle": idle.with_many_qps,
    "owners": owners.that_come_and_go,
}

if socket.gethostname() != "lab" or len(sys.argv) != 2 or sys.argv[1] not in BENCHMARKS:
    sys.exit(f"usage: make bench [BENCHMARKS='{' '.join(BENCHMARKS)}']")
# The first CPU is left to the sender. The stand-in, like a card, never waits for the tool.
os.sched_setaffinity(0, {1})
os.sched_setaffinity(standin_pid(), {1})
os.sched_setscheduler(standin_pid(), os.SCHED_FIFO, os.sched_param(1))
print(f"{sys.argv[1]}:", flush=True)
lab = Lab(Path(tempfile.mkdtemp()))
try:
    sys.exit(not BENCHMARKS[sys.argv[1]](lab))
finally:
    lab.close()
