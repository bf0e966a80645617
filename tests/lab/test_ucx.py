"""--ucx, on conda-forge's ucx_perftest and on tests/ucx, which is built on Debian's UCX."""
import collections
import json
import os
import subprocess

import pytest

from harness import (PATIENCE, RDMASNOOP, TOP, accuracies, is_listening, replayed_rows, run,
                     wait_for)
from metrics import page, total

pytestmark = pytest.mark.long
CONDA = TOP / "build/lab/ucx"
OVER_RXE = {"UCX_TLS": "rc_verbs,ud_verbs", "UCX_NET_DEVICES": "rxe0:1", "UCX_IB_GID_INDEX": "1"}


class Caller:
    """It has no QP: its endpoint is itself."""

    def __init__(self, lab):
        self.process = lab.spawn("env", "UCX_TLS=self", TOP / "build/ucx-calls",
                                 stdin=subprocess.PIPE)
        self.pid = self.process.pid
        self.tally = json.loads(self.process.stdout.readline())

    def do(self, command):
        self.process.stdin.write(f"{command}\n")
        self.process.stdin.flush()
        self.tally = json.loads(self.process.stdout.readline())


def calls(rows):
    sums = collections.defaultdict(lambda: [0, 0])
    for row in rows:
        for name, tally in (row["ucx"] or {}).items():
            sums[name][0] += tally["calls"]
            sums[name][1] += tally["bytes"]
    return dict(sums)


@pytest.mark.skipif(not CONDA.exists(), reason="conda-forge's UCX was not fetched")
def test_ucx_perftest_over_rxe(lab):
    path, port, count, size = lab.directory / "run.jsonl", 18850, 500, 3000
    environment = {**os.environ, **OVER_RXE}
    snoop = lab.probe("record", "--ucx", "-o", path)
    server = lab.spawn(CONDA / "bin/ucx_perftest", "-p", port, env=environment)
    wait_for(lambda: is_listening(port), "the server")
    client = lab.spawn(CONDA / "bin/ucx_perftest", "127.0.0.1", "-p", port, "-t", "tag_bw", "-n",
                       count, "-w", 0, "-s", size, env=environment)
    assert (client.wait(PATIENCE), server.wait(PATIENCE)) == (0, 0)
    snoop.stop()

    # The server acknowledges the last message with one byte.
    messages, answer = [count, count * size], [1, 1]
    for process, sent, received in (client, messages, answer), (server, answer, messages):
        [row] = replayed_rows("--show", "totals", "-p", process.pid, path)
        assert (calls([row]), row["ucx_accuracy"]) == (
            {"tag_send": sent, "tag_recv": received}, "exact")
    # Whichever way UCX chose to move them, the verbs figures have them once.
    assert count * size <= row["rx_bytes"] < 1.1 * count * size
    trace = json.loads(run(RDMASNOOP, "report", "--format", "perfetto", path).stdout)
    last = {(event["pid"], event["name"]): event["args"] for event in trace["traceEvents"]}
    assert last[client.pid, "UCX Comm Send"] == last[server.pid, "UCX Comm Recv"] == {
        "bytes": count * size}


@pytest.mark.every_kernel
@pytest.mark.every_stack
def test_every_function_of_a_process_that_is_running(lab):
    caller = Caller(lab)
    snoop = lab.probe("-j", "--ucx", "0.5")
    caller.do("all")
    snoop.next_report()
    rows = snoop.rows(pid=caller.pid)
    assert len(caller.tally) == 11
    assert (calls(rows), accuracies(rows, "ucx_accuracy")) == (caller.tally, {"exact"})
    assert not any(row["ops"] or row["tx_bytes"] for row in rows)

    caller.do("generic")
    [row] = [row for row in snoop.stop().rows(pid=caller.pid)[len(rows):] if row["ucx"]]
    assert (calls([row]), row["ucx_accuracy"]) == ({"tag_send": [1, 0]}, "partial")


def test_table_hist_and_metrics(lab):
    caller = Caller(lab)
    choice = ["--ucx", "-p", caller.pid]
    table, hist = lab.probe(*choice, "600"), lab.probe("hist", "-j", *choice)
    lab.probe("serve", *choice, "0.3")
    wait_for(lambda: total(page(), "ucx_calls_total") == 0, "the series to start at zero")
    caller.do("all")

    assert set(caller.tally) <= set(table.stop().out.read_text().split())
    assert {row["op"]: [row["wrs"], row["bytes"]] for row in hist.stop().rows() if row["op"]} == {
        f"ucx_{name}": tally for name, tally in caller.tally.items()}
    assert hist.rows(op="ucx_get")[0]["buckets"] == [{"min": 256, "max": 511, "count": 1}]
    wait_for(lambda: caller.tally == {
        name: [total(text, metric, op=name, accuracy="exact")
               for metric in ("ucx_calls_total", "ucx_bytes_total")]
        for text in [page()] for name in caller.tally}, "the metrics")
    assert total(page(), "ucx_call_size_bytes_sum", op="put") == caller.tally["put"][1]


def test_calls_over_the_budget_are_partial(lab):
    caller = Caller(lab)
    snoop = lab.snoop("-j", "--ucx", "-p", caller.pid, "--overhead", "0.2", "0.5")
    caller.do("spin 300000")

    rows = snoop.stop().rows()
    assert 0 < calls(rows)["put"][0] < caller.tally["put"][0] / 10
    assert any(row["ucx_accuracy"] == "partial" and "ucx_over_budget" in row["ucx_reasons"]
               for row in rows)
