"""Recordings from which whole lines have gone."""
import json

import pytest

import recordings
from program import rdmasnoop


@pytest.mark.parametrize("numbered, gone", [(True, 2), (True, 3), (True, 7), (False, 4)])
def test_a_missing_line_is_reported(tmp_path, numbered, gone):
    """Lines 2, 4 and 6 are intervals, and each is followed by an event."""
    lines = list(recordings.recording([[recordings.row(1, 10, 64), {"event": "reg_mr"}]] * 3))
    if numbered:
        lines = [{**line, "line": number} for number, line in enumerate(lines, 1)]
    path = tmp_path / "run.jsonl"

    def report():
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))
        result = rdmasnoop("report", "-j", "--show", "totals", path)
        [row] = json.loads(result.stdout)["rows"]
        return row, result.stderr

    row, said = report()
    assert (row["accuracy"], said) == ("exact", "")
    del lines[gone - 1]
    row, said = report()
    assert f"missing before line {gone + (not numbered)}" in said
    assert (row["accuracy"], row["reasons"]) == ("partial", ["recording_damaged"])
