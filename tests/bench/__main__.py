"""Runs one benchmark, and exits 1 if it misses its target. See docs/testing.md."""
import contextlib
import os
import socket
import sys
import tempfile
from pathlib import Path

import estimates
import firmware
import idle
import owners
import probes
import reader
import report
import scale
import stalls
import start_up
import table
import throughput
import why
from harness import Lab

BENCHMARKS = {
    "mlx5": throughput.on_libmlx5,
    "rxe": throughput.on_rxe,
    "table": table.against_untimed,
    "reader": reader.against_baseline,
    "exact-rate": reader.highest_exact_rate,
    "estimates": estimates.on_libmlx5,
    "probes": probes.against_bpftrace,
    "idle": idle.with_many_qps,
    "memory": idle.with_few_qps,
    "memory-no-btf": idle.with_few_qps,
    "start-up": start_up.against_baseline,
    "start-up-no-btf": start_up.against_baseline,
    "scale": scale.with_many_processes,
    "scale-no-btf": scale.with_many_processes,
    "firmware": firmware.of_every_command,
    "firmware-no-btf": firmware.of_every_command,
    "owners": owners.that_come_and_go,
    "stalls": stalls.beside_trouble,
    "report": report.on_ten_times_the_input,
    "why": why.on_seeded_faults,
    "why-scale": why.on_ten_times_the_hosts,
}
WITHOUT_GUEST = ["report", "why", "why-scale"]

name = sys.argv[-1]
if len(sys.argv) != 2 or name not in BENCHMARKS or (
        name not in WITHOUT_GUEST and socket.gethostname() != "lab"):
    sys.exit(f"usage: make bench [BENCHMARKS='{' '.join(BENCHMARKS)}']")
if name not in WITHOUT_GUEST:
    # The first CPU is left to the sender.
    os.sched_setaffinity(0, {1})
print(f"{name}:", flush=True)
with tempfile.TemporaryDirectory() as directory, contextlib.closing(Lab(Path(directory))) as lab:
    sys.exit(not BENCHMARKS[name](lab))
