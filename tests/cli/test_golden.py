"""The published formats, byte for byte. See tests/golden/README.md."""
import os
import re
import subprocess

import pytest

from program import TOP, output

GOLDEN = TOP / "tests/golden"
RECORDINGS = {"lab": [TOP / "tests/recordings/v1.jsonl"],
              "nodes": [GOLDEN / "node1.jsonl", GOLDEN / "node2.jsonl"]}
REPORTS = {
    "intervals.json": "-j --all",
    "intervals.csv": "--csv --all",
    "qps.json": "-j --by qp",
    "qps.csv": "--csv --by qp",
    "totals.json": "-j --show totals",
    "totals.csv": "--csv --show totals",
    "peers.json": "-j --show totals --by peer",
    "hosts.json": "-j --show totals --by host",
    "hist.json": "-j --show hist",
    "hist.csv": "--csv --show hist",
    "mr-size.json": "-j --show hist --of mr-size",
    "reg-latency.csv": "--csv --show hist --of reg-latency",
    "events.json": "-j --show events",
    "events.csv": "--csv --show events",
    "perfetto.json": "--format perfetto",
    "matrix.json": "-j --show matrix",
    "matrix.csv": "--csv --show matrix",
    "summary.txt": "",
    "totals.txt": "--show totals",
    "qps.txt": "--show intervals --by qp",
    "control.txt": "--show intervals --view control",
}


def compare(name, printed):
    printed = re.sub(r'(?<=_build_info{version=")[^"]*', "VERSION", printed)
    path = GOLDEN / "expected" / name
    if os.environ.get("UPDATE_GOLDEN"):
        path.write_text(printed)
    assert printed.splitlines() == path.read_text().splitlines()


@pytest.mark.parametrize("recordings", RECORDINGS)
@pytest.mark.parametrize("name", REPORTS)
def test_report(recordings, name):
    environment = {**os.environ, "TZ": "UTC", "COLUMNS": "160"}
    # The summary repeats the paths.
    paths = [path.relative_to(TOP) for path in RECORDINGS[recordings]]
    compare(f"{recordings}-{name}",
            output("report", *REPORTS[name].split(), *paths, env=environment, cwd=TOP))


@pytest.mark.parametrize("recording", [path for paths in RECORDINGS.values() for path in paths],
                         ids=lambda path: path.stem)
def test_metrics(recording):
    compare(f"{recording.stem}.prom", subprocess.check_output(
        [TOP / "build/golden-metrics", recording], text=True, timeout=60))
