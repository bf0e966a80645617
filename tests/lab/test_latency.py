"""Latency and queue depth of processes on mlx5, against a delay that the model adds to each WR."""
import json
import re

import pytest

from harness import RDMASNOOP, replay, run, wait_for
from metrics import page, total
from screen import Screen

# In the middle of the bucket from 2^27 ns. A busy host adds some 8 ms to each delay.
DELAY = 0.2
PEAK = 1 << 27
WRS = 30


def delayed(lab, model, *commands):
    load = lab.workload("open mlx5_0", *commands)
    model.delay(load.ends[0]["qpn"], DELAY)
    return load


def peak(histogram):
    return max(histogram["buckets"], key=lambda bucket: bucket["count"])["min"]


@pytest.mark.every_stack
@pytest.mark.every_kernel
@pytest.mark.vendor
def test_histogram_of_an_older_qp_and_a_devx_qp(lab, model):
    verbs = delayed(lab, model, "create rc post 64", "connect", "sends 3")
    snoop = lab.snoop("hist", "--of", "latency", "-j", "-d", "mlx5_0")
    devx = delayed(lab, model, "devx-pairs 1")
    verbs.begin(f"repeat {WRS} sends 1")
    devx.do(f"repeat {WRS} devx-post 1 4096")
    verbs.wait()
    report, = snoop.stop().reports()

    assert report["of"] == "latency"
    rows = {row["pid"]: row for row in report["rows"] if row["wrs"]}
    for load, op in (verbs, "send"), (devx, "write"):
        row = rows[load.pid]
        assert (row["op"], row["wrs"], row["accuracy"], row["reasons"]) == (
            op, WRS, "estimated", ["latency_polled"])
        assert row["latency_seconds"] == pytest.approx(DELAY, rel=0.1)
        assert peak(row) == PEAK


@pytest.mark.every_stack
def test_means_in_a_recording_and_its_trace(lab, model):
    load = delayed(lab, model, "create rc post 64", "connect")
    stuck = lab.workload("open mlx5_0", "timeout 0", "create rc post 64", "connect", "sends 2",
                         "drop-receiver", "post 7")
    path = lab.directory / "job.jsonl"
    snoop = lab.snoop("record", "-o", path, "-d", "mlx5_0")
    load.do(f"repeat {WRS} sends 1")
    snoop.stop()

    totals, = replay(path, "--show", "totals")
    rows = {row["pid"]: row for row in totals["rows"]}
    row = rows[load.pid]
    assert (row["latency_accuracy"], row["latency_reasons"]) == ("estimated", ["latency_polled"])
    assert row["latency_seconds"] == pytest.approx(DELAY, rel=0.1)
    assert row["queue_depth"] * totals["seconds"] == pytest.approx(WRS * DELAY, rel=0.1)
    assert rows[stuck.pid]["latency_seconds"] is None
    assert rows[stuck.pid]["queue_depth"] == pytest.approx(7, rel=0.1)

    trace = json.loads(run(RDMASNOOP, "report", "--format", "perfetto", path).stdout)
    values = sorted(event["args"]["us"] for event in trace["traceEvents"]
                    if (event["name"], event["pid"]) == ("RDMA latency", load.pid))
    assert values[len(values) * 2 // 3] == pytest.approx(DELAY * 1e6, rel=0.25)


def test_metrics(lab, model):
    load = delayed(lab, model, "name slow", "create rc post 64", "connect")
    lab.snoop("serve", "-d", "mlx5_0", "0.3")
    load.do(f"repeat {WRS} sends 1")

    def figure(name):
        return total(page(), name, comm="slow", accuracy="estimated")

    wait_for(lambda: figure("latency_seconds_count") == WRS, "every completion")
    assert figure("latency_seconds_sum") == pytest.approx(WRS * DELAY, rel=0.1)
    assert figure("queue_depth_seconds_total") == pytest.approx(WRS * DELAY, rel=0.1)


def test_top_and_the_table_show_them(lab, model):
    load = delayed(lab, model, "name slow", "create rc post 64", "connect")
    load.begin("repeat 100000 sends 1")
    figures = r"~[01]\.\d\d +~[12]\d\dms"
    table = lab.snoop("--view", "latency", "-p", load.pid)
    wait_for(lambda: re.search(figures, table.out.read_text()), "the table's figures")
    assert "~ estimated from polling" in " ".join(table.stop().out.read_text().split())
    with Screen(lab.directory, RDMASNOOP, "top", "-p", load.pid, size=(80, 40)) as screen:
        wait_for(lambda: re.search(figures, screen.text()), "top's figures")
        screen.press("Enter", "Enter")
        wait_for(lambda: re.search(r"send: ~\d+ completions, mean ~[12]\d\dms", screen.text()),
                 "the QP's latency")
        print(screen.text())
