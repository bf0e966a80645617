"""The real Ray, PyTorch, VizTracer and JAX. Their Python posts through build/workload.so."""
import gzip
import json
import os
import shlex
import subprocess

import pytest

from harness import RDMASNOOP, TOP, posted, run

PYTHON = TOP / "build/lab/python/bin/python"
pytestmark = [pytest.mark.long, pytest.mark.frameworks,
              pytest.mark.skipif(not PYTHON.exists(), reason="the frameworks were not fetched")]
# Under emulation, each takes minutes to start.
TIMEOUT = 1200
REQUESTS, SIZE = 192, 64
RAY_SETTINGS = {
    # It keeps to the loopback interface, and reports to nobody.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_raylet_start_wait_time_s": "600", "RAY_agent_register_timeout_ms": "600000",
    "RAY_worker_register_timeout_seconds": "600", "RAY_health_check_timeout_ms": "600000",
    "RAY_enable_worker_prestart": "0", "RAY_prestart_worker_first_driver": "0",
}

POSTING = f"""
def post(*commands):
    import ctypes
    library = ctypes.CDLL({str(TOP / "build/workload.so")!r})
    for command in commands:
        library.obey(ctypes.create_string_buffer(command.encode()))
"""

TRAINER = f"""
import contextlib, sys, time
def train(span=lambda name: contextlib.nullcontext()):
    with span("compute"):
        time.sleep(1)
    with span("exchange"):
        exchange_data()
    time.sleep(1)

def exchange_data():
    time.sleep(0.3)
    post("burst {REQUESTS} 1")
    time.sleep(0.3)

post("open mlx5_0", "create rc post 1024", "connect")
"""

TORCH = """
import torch
with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profiler:
    torch.ones(8, 8) @ torch.ones(8, 8)
    train(torch.profiler.record_function)
profiler.export_chrome_trace(sys.argv[1])
"""

JAX = """
import jax
jax.profiler.start_trace("profile")
start = time.time()
train(jax.profiler.TraceAnnotation)
jax.profiler.stop_trace()
with open("start", "w") as file:
    print(start, file=file)
"""

DRIVER = f"""
import os, sys, time, ray.cluster_utils
cluster = ray.cluster_utils.Cluster()
cluster.add_node(wait=False, include_dashboard=False, include_log_monitor=False, no_monitor=True)
ray.init(address=cluster.address)

@ray.remote(runtime_env={{"py_executable": sys.argv[1]}})
class Worker:
    def exchange(self):
        post("open rxe0", "create rc post 32", "connect", "burst {REQUESTS} 1")
        time.sleep(2)
        return os.getpid()

pid = ray.get(Worker.remote().exchange.remote())
ray.shutdown()
cluster.shutdown()
open("pid", "w").write(str(pid))
"""


def run_script(lab, launcher, text, *arguments, **variables):
    script = lab.directory / "script.py"
    script.write_text(POSTING + text)
    process = lab.spawn(*launcher, script, *arguments, cwd=lab.directory, stdout=None,
                        stdin=subprocess.DEVNULL, env={**os.environ, **variables})
    assert process.wait(TIMEOUT) == 0


def train(lab, text, *arguments, python_options=()):
    run_script(lab, [*lab.recorder(lab.directory / "run.jsonl", "-i", "10ms"), PYTHON,
                     *python_options], TRAINER + text + '\npost("close")', *arguments)


def check_merge(lab, trace, span_name, *options):
    """Returns the pids of the span and of the traffic, which must lie inside it."""
    packed = trace.read_bytes()
    merged = json.loads(run(RDMASNOOP, "report", "--merge", trace, *options,
                            lab.directory / "run.jsonl").stdout)

    original = json.loads(gzip.decompress(packed))
    count = len(original["traceEvents"])
    assert trace.read_bytes() == packed
    assert {**merged, "traceEvents": merged["traceEvents"][:count]} == original
    [span] = [event for event in original["traceEvents"]
              if event.get("name", "").split(" (")[0] == span_name]
    counters = [event for event in merged["traceEvents"] if event.get("name") == "RDMA TX"]
    steps = [(event["ts"], event["args"]["Gb/s"]) for event in counters]
    assert span["ts"] < steps[0][0] < steps[-1][0] < span["ts"] + span["dur"]
    area = sum((end - start) * rate for (start, rate), (end, _) in zip(steps, steps[1:]))
    assert area * 1000 / 8 == pytest.approx(REQUESTS * SIZE, rel=0.02)
    return span["pid"], counters[0]["pid"]


def test_burst_lands_inside_pytorchs_span(lab):
    trace = lab.directory / "trace.json.gz"
    train(lab, TORCH, trace)
    span_pid, pid = check_merge(lab, trace, "exchange")
    assert span_pid == pid


def test_burst_lands_inside_viztracers_span(lab):
    trace = lab.directory / "trace.json.gz"
    train(lab, "train()", python_options=["-m", "viztracer", "-o", trace])
    span_pid, pid = check_merge(lab, trace, "exchange_data")
    assert span_pid == pid


def test_burst_lands_inside_jaxs_span(lab):
    train(lab, JAX)
    [trace] = lab.directory.glob("profile/plugins/profile/*/*.trace.json.gz")
    span_pid, pid = check_merge(lab, trace, "exchange", "--trace-start",
                                (lab.directory / "start").read_text())
    assert span_pid != pid


def test_ray_worker_runs_under_py_executable(lab):
    wrapper = shlex.join(map(str, [
        *lab.recorder(lab.directory / "worker_%h_%p.jsonl", "--overhead", "100"), PYTHON]))
    run_script(lab, [PYTHON], DRIVER, wrapper, **RAY_SETTINGS)

    pid = int((lab.directory / "pid").read_text())
    rows = json.loads(run(RDMASNOOP, "report", "-j", "--show", "totals", "-p", pid,
                          lab.directory / f"worker_lab_{pid}.jsonl").stdout)["rows"]
    assert [(posted([row]), row["accuracy"]) for row in rows] == [
        ({"write": (REQUESTS, REQUESTS * SIZE)}, "exact")]
