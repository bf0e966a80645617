"""Recordings as Chrome traces, alone and merged into a profiler's."""
import gzip
import json

import pytest

from program import failure, output, rdmasnoop
from recordings import EPOCH, port, row, write

OWNER = {"pid": 1, "start": 1, "comm": "rank1"}
BASE = EPOCH - 1000
SPAN = {"ph": "X", "name": 'step "1" ] }', "pid": 1, "tid": 1, "ts": 1000e6, "dur": 1e6}
TRACE = {"schemaVersion": 1, "traceEvents": [SPAN], "traceName": "a",
         "baseTimeNanoseconds": BASE * 10**9}


def steps(events, name, base=0):
    """A counter's (seconds into the recording, value)."""
    return [(round(event["ts"] / 1e6 + base - EPOCH, 4), *event["args"].values())
            for event in events if (event["ph"], event["name"]) == ("C", name)]


def events_of(*arguments):
    return json.loads(output("report", "--format", "Perfetto", *arguments))["traceEvents"]


@pytest.fixture
def job(tmp_path):
    return write(tmp_path / "job.jsonl", [[], [row(1, 125, 100000)], []])


def test_rate_tracks(tmp_path):
    path = write(tmp_path / "job.jsonl", [
        {"rows": [row(1, 125, 100000), row(1, 125, 100000, qpn=18), row(2, 25, 500000, op="read")],
         "ports": [port(50000000)]},
        {"rows": [row(1, 125, 100000)], "ports": [port(0)]}])
    events = events_of(path)
    assert steps(events, "RDMA TX") == steps(events, "mlx5_0 TX") == [(0, 2), (0.1, 1), (0.2, 0)]
    assert steps(events, "RDMA RX") == [(0, 1), (0.1, 0)]
    assert steps(events, "mlx5_0/1 port TX") == [(0, 4), (0.1, 0)]
    assert {event["pid"] for event in events if event["name"] == "RDMA RX"} == {2}
    assert not any("QP" in event["name"] for event in events)
    assert steps(events_of(path, "--by", "qp"), "RDMA mlx5_0 QP 18 TX") == [(0, 1), (0.1, 0)]


def test_failures_registrations_and_doubts(tmp_path):
    path = write(tmp_path / "job.jsonl", [
        [{"event": "reg_mr", "duration_ns": 2000000, "length": 4096, **OWNER}],
        [row(1, 1, 8, accuracy="partial", note="late"),
         {"event": "completion_error", "error": "RETRY_EXC_ERR", **OWNER}]])
    assert sorted((event["name"], event["ph"], round(event["ts"] - EPOCH * 1e6), event.get("dur"))
                  for event in events_of(path) if event["ph"] in "Xi") == [
        ("completion_error RETRY_EXC_ERR", "i", 150000, None),
        ("partial", "X", 100000, 100000), ("reg_mr", "X", 48000, 2000)]


def test_ucx_has_running_totals(tmp_path):
    def called(**sizes):
        return [row(1, 0, 0, ops={}, ucx_accuracy="exact",
                    ucx={name: {"calls": 1, "bytes": size} for name, size in sizes.items()})]

    events = events_of(write(tmp_path / "job.jsonl", [called(put=5, get=7), called(tag_send=10)]))
    assert steps(events, "UCX Comm Send") == [(0, 0), (0.1, 5), (0.2, 15)]
    assert steps(events, "UCX Comm Recv") == [(0, 0), (0.1, 7)]


def test_one_pid_on_two_hosts_is_two_processes(tmp_path):
    events = events_of(*(write(tmp_path / host, [[row(1, 1, 8)]], host=host) for host in "ab"))
    assert len({event["pid"] for event in events if event["name"] == "RDMA TX"}) == 2


@pytest.mark.parametrize("trace, pack, base", [
    (TRACE, bytes, BASE), (TRACE, gzip.compress, BASE),
    ({"traceEvents": [{**SPAN, "ts": EPOCH * 1e6}]}, bytes, 0),
    ([{**SPAN, "ts": EPOCH * 1e6}], bytes, 0),
    ({**TRACE, "traceEvents": [SPAN] * 20000}, gzip.compress, BASE),
], ids=["plain", "gzipped", "with no base", "a list", "long"])
def test_merge_keeps_the_trace_and_takes_its_clock(job, tmp_path, trace, pack, base):
    path, content = tmp_path / "trace", pack(json.dumps(trace, indent=1).encode())
    path.write_bytes(content)
    merged = json.loads(output("report", "--merge", path, job))
    if isinstance(trace, list):
        trace, merged = {"traceEvents": trace}, {"traceEvents": merged}
    assert {**merged, "traceEvents": merged["traceEvents"][:len(trace["traceEvents"])]} == trace
    assert steps(merged["traceEvents"], "RDMA TX", base) == [(0.1, 1), (0.2, 0)]
    assert path.read_bytes() == content


def test_merge_never_harms_the_trace(job, tmp_path):
    path, link = tmp_path / "trace.json", tmp_path / "link"
    path.write_text(json.dumps(TRACE))
    link.symlink_to(path)
    for name in path, link:
        assert "would be lost" in failure("report", "--merge", path, "-f", "-o", name, job)
    assert json.loads(path.read_text()) == TRACE


@pytest.mark.parametrize("content, message", [
    (json.dumps(TRACE)[:60], "is cut off"), ('{"a": 1}', "not a Chrome trace"),
    ("hello", "not a Chrome trace")])
def test_bad_trace_leaves_the_output_alone(job, tmp_path, content, message):
    (tmp_path / "trace").write_text(content)
    (tmp_path / "out").write_text("keep")
    assert message in failure("report", "--merge", tmp_path / "trace", "-o", tmp_path / "out", job)
    assert (tmp_path / "out").read_text() == "keep"


def test_trace_of_another_run_gets_a_warning(job, tmp_path):
    (tmp_path / "trace").write_text(json.dumps({**TRACE, "baseTimeNanoseconds": 0}))
    result = rdmasnoop("report", "--merge", tmp_path / "trace", job)
    assert result.returncode == 0 and "no time in common" in result.stderr
