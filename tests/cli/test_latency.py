"""Latency in recordings: how means merge, and what is said of WRs that polls could not time."""
import csv
import json

import pytest

from program import output, report
from recordings import row, write

MS = 1_000_000


def timed(pid, wrs, ns, qpn=17, resolved=True, **polls):
    low = 1 << ns.bit_length() >> 1
    buckets = [{"min": low, "max": 2 * low - 1, "count": wrs}] if resolved else []
    quality = {"latency_accuracy": "estimated", "latency_reasons": ["latency_polled"],
               "latency_note": "polled"} if polls else {"latency_accuracy": "exact"}
    return row(pid, wrs, 100, qpn, **quality, timing={
        "depth_ns": wrs * ns, "ops": {"write": {"wrs": wrs, "ns": wrs * ns}},
        "histograms": {"write": buckets}, **polls})


def means(row):
    return row["queue_depth"], row["latency_seconds"], row["latency_accuracy"]


def test_means_are_over_all_wrs_and_the_whole_time(tmp_path):
    path = write(tmp_path / "job.jsonl",
                 [[timed(1, 300, MS), timed(1, 100, 5 * MS, qpn=18)], [timed(1, 100, 2 * MS)]])
    first, second = (json.loads(line)["rows"] for line in output("report", "-j", path).splitlines())
    assert [means(first[0]), means(second[0])] == [(8, 0.002, "exact"), (2, 0.002, "exact")]
    assert means(report("report", "--show", "totals", path)["rows"][0]) == (5, 0.002, "exact")
    [line] = [line for line in output("report", "--show", "totals", path).splitlines()
              if " rank1 " in line]
    assert line.split()[-2:] == ["5", "2.00ms"]

    [histogram] = report("report", "--of", "latency", path)["rows"]
    assert (histogram["op"], histogram["wrs"], histogram["duration_ns"]) == ("write", 500, 10**9)
    assert [(bucket["min"], bucket["count"]) for bucket in histogram["buckets"]] == [
        (1 << 19, 300), (1 << 20, 100), (1 << 22, 100)]
    lines = list(csv.DictReader(output("report", "--csv", path).splitlines()))
    assert [(line["queue_depth"], line["latency_seconds"]) for line in lines] == [
        ("8", "0.002"), ("2", "0.002")]


def test_intervals_with_too_few_sightings_add_up_to_a_mean(tmp_path):
    brief = timed(1, 1000, 6000, resolved=False, sightings=3, poll_period_ns=2 * MS)
    path = write(tmp_path / "job.jsonl", [[brief]] * 4)
    interval = json.loads(output("report", "-j", path).splitlines()[0])["rows"][0]
    assert (*means(interval), interval["latency_reasons"]) == (
        None, None, "unseen", ["too_few_sightings"])
    assert means(report("report", "--show", "totals", path)["rows"][0]) == (0.06, 6e-6, "estimated")
    assert output("report", "--of", "latency", path).splitlines() == [
        "~ estimated from polling", "PID 1  COMM rank1", "write: ~4000 completions, mean ~6.00us",
        "(4000 in no bucket: too brief for polls every 2.00ms)"]


def test_an_older_recording_has_none(tmp_path):
    path = write(tmp_path / "job.jsonl", [[row(1, 10, 100)]])
    assert means(report("report", path)["rows"][0]) == (None, None, "unseen")
    assert "LATENCY" not in output("report", "--show", "totals", path)
    assert "latency was not recorded" in output("report", "--of", "latency", path)


def test_trace_has_each_process_and_qp(tmp_path):
    path = write(tmp_path / "job.jsonl", [[timed(1, 300, MS), timed(1, 100, 5 * MS, qpn=18)], []])
    trace = json.loads(output("report", "--format", "perfetto", "--by", "qp", path))
    first = {}
    for event in trace["traceEvents"]:
        if event["ph"] == "C":
            first.setdefault(event["name"], event["args"])
    assert first["RDMA latency"] == {"us": 2000}
    assert first["RDMA queue depth"] == {"WRs": pytest.approx(8)}
    assert first["RDMA mlx5_0 QP 18 latency"] == {"us": 5000}
