"""Bounds in recordings, groups and totals, and what is left of an estimate in a lower bound."""
import csv
import io
import json

import pytest

from program import output, rdmasnoop
from recordings import row, write

BOUNDS = {"wrs": [40, 150], "bytes": [1000, 90000]}


def estimated(unread=90, **changes):
    """100 writes of 100 bytes, of which 10 were read."""
    part = row(1, unread, 100)
    return row(1, 100, 100, **{
        "accuracy": "estimated", "reasons": ["queue_lapped"], "note": "lapped", "bounds": BOUNDS,
        "unread_sends": unread, "uncertain": {name: part[name] for name in ("ops", "histograms")},
        **changes})


def partial(**changes):
    return row(1, 5, 100, accuracy="partial", reasons=["late_start"], note="late", **changes)


def only_row(path, *options):
    [line] = output("report", "-j", *options, path).splitlines()
    [item] = json.loads(line)["rows"]
    return item


def test_bounds_add_up_over_members_and_intervals(tmp_path):
    path = write(tmp_path / "job.jsonl", [[estimated(), row(1, 5, 100, qpn=18)], [estimated()]])
    total = only_row(path, "--show", "totals")
    assert (total["accuracy"], total["bounds"], total["recv_bounds"]) == (
        "estimated", {"wrs": [85, 305], "bytes": [2500, 180500]}, None)
    assert only_row(path, "--show", "hist")["bounds"] == total["bounds"]
    heading, first, _ = csv.reader(io.StringIO(output("report", "--csv", path)))
    assert list(zip(heading, first))[heading.index("bounds.wrs.low"):][:5] == [
        ("bounds.wrs.low", "45"), ("bounds.wrs.high", "155"), ("bounds.bytes.low", "1500"),
        ("bounds.bytes.high", "90500"), ("recv_bounds.wrs.low", "")]


@pytest.mark.parametrize("intervals", [
    [[estimated(), partial(qpn=18)]], [[estimated()], [partial()]], [[partial()], [estimated()]]])
def test_lower_bound_holds_only_what_was_read(tmp_path, intervals):
    path = write(tmp_path / "job.jsonl", intervals)
    total = only_row(path, "--show", "totals")
    assert (total["accuracy"], total["bounds"], total["ops"]) == (
        "partial", None, {"write": {"wrs": 15, "bytes": 1500}})
    assert total["peak_tx_bps"] == 8 * 10 * (1500 if len(intervals) == 1 else 1000)
    assert [bucket["count"] for bucket in only_row(path, "--show", "hist")["buckets"]] == [15]


def test_estimate_of_an_older_recording_is_kept_and_is_no_lower_bound(tmp_path):
    path = write(tmp_path / "job.jsonl", [[estimated(bounds=None, uncertain=None)], [partial()]])
    total = only_row(path, "--show", "totals")
    assert (total["accuracy"], total["bounds"], total["tx_bytes"]) == ("estimated", None, 10500)


@pytest.mark.parametrize("damaged", [
    estimated(unread=101), estimated(bounds={"wrs": [1], "bytes": [1, 2]}),
    estimated(bounds={"wrs": [-1, 200], "bytes": [1, 2]})])
def test_estimate_that_makes_no_sense_is_damage(tmp_path, damaged):
    path = write(tmp_path / "job.jsonl", [[damaged], [row(1, 5, 100)]])
    result = rdmasnoop("report", "-j", "--show", "totals", path)
    [total] = json.loads(result.stdout)["rows"]
    assert (total["reasons"], total["tx_bytes"]) == (["recording_damaged"], 500)


def test_only_what_is_known_to_be_idle_is_hidden(tmp_path):
    path = write(tmp_path / "job.jsonl", [[row(1, 0, 0, rq_psns=None, passive=None),
                                           row(2, 0, 0, rq_psns=0, passive=False)]])
    lines = output("report", "--show", "intervals", path).splitlines()
    assert lines[2].split()[:5] == ["1", "rank1", "1", "?", "?"]
    assert lines[0].endswith("  1 idle, shown by --all   ? not seen: peers' reads and writes")
