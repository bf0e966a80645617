"""The text tables can be read without the manual: their marks, notes, names and help."""
import os
import re

import pytest

from program import TOP, output, rdmasnoop
from recordings import port, row, write

JOBS = TOP / "tests/cli/jobs"
HEALTHY = ["mpi", "collective", "pods", "perftest"]
RECORDINGS = [*sorted(JOBS.glob("*.gz")), TOP / "tests/recordings/v1.jsonl",
              TOP / "tests/golden/node1.jsonl"]
HEADINGS = set(re.findall(r'^COLUMN\(\w+, "(.*?)"', (TOP / "user/model/fields.def").read_text(),
                          re.M)) - {"BYTES", "CALLS/s"}


def reports(path, *options, width=80):
    """The lines of each interval."""
    result = rdmasnoop("report", "--show", "intervals", *options, path,
                       env={**os.environ, "COLUMNS": str(width)})
    assert result.returncode == 0
    # The last line may count the intervals that were left out.
    return [report.splitlines() for report in result.stdout.split("\n\n")
            if re.match(r"\d\d:", report)]


def split(lines):
    """The caption, the lines of the tables, and the lines below them."""
    start = next(at for at, line in enumerate(lines) if at and not line.startswith(" " * 12))
    end = next((at for at, line in enumerate(lines) if re.match(r"[~>?*!] [a-z0-9]", line)),
               len(lines))
    return " ".join(lines[:start]), lines[start:end], lines[end:]


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.name)
@pytest.mark.parametrize("width", [80, 160])
def test_each_mark_has_one_note_and_each_note_a_mark(path, width):
    for options in ([], ["--by", "qp"], ["--all"], ["--view", "control"], ["--view", "stalls"],
                    ["--view", "latency"]):
        intervals = reports(path, *options, width=width)
        assert intervals
        for lines in intervals:
            caption, table, notes = split(lines)
            cells = [cell for line in table for cell in line.split()]
            explained = [*re.findall(r" ([~>?]) ", caption),
                         *(line[0] for line in notes if line[0] in "~>?")]
            assert sorted(explained) == sorted({cell[0] for cell in cells} & set("~>?")), lines
            assert not [cell for cell in cells if re.fullmatch(r"[~>]0B?", cell)], lines
            assert max(map(len, lines)) <= width, lines


@pytest.mark.parametrize("job", HEALTHY)
def test_a_healthy_job_has_no_footnote(job):
    for by in "process", "qp":
        busy = [split(lines) for lines in reports(JOBS / f"{job}.jsonl.gz", "--by", by)
                if any("b/s" in line for line in lines)]
        assert busy and [notes for _, _, notes in busy if notes] == []
        assert not [line for _, table, _ in busy for line in table if line.startswith("PORT")]


def test_all_gives_the_note_that_a_caption_stands_for():
    def text(*options):
        return " ".join(" ".join(sum(reports(JOBS / "perftest.jsonl.gz", *options), [])).split())

    assert re.search(r"~ estimated from \d+% of the WRs PID", text())
    assert "overwritten" not in text()
    assert "the send queue was overwritten before all of it was read" in text("--all")


def test_a_skipped_hook_does_not_read_as_errors(tmp_path):
    skipped = {f"{side}{name}": value for side in ("", "recv_") for name, value in (
        ("accuracy", "partial"), ("reasons", ["hook_skipped"]), ("note", "a hook was skipped"))}
    [lines] = reports(write(tmp_path / "job.jsonl", [[row(1, 5, 64, **skipped)]]))
    assert lines[2].split()[-1] == "?"
    assert lines[-2:] == ["> at least: a hook was skipped", "? unknown, for the same reason"]


def test_replicas_keep_what_tells_them_apart():
    table = max(reports(JOBS / "pods.jsonl.gz"), key=len)
    names = sorted(line.split()[2] for line in table[2:])
    assert len(set(names)) == 4 and max(map(len, names)) < 20
    assert [name[-1] for name in names[:2]] == ["0", "1"]
    assert "q7m4z" in names[2] and "x2k9p" in names[3]


def test_the_device_is_shown_if_there_are_several(tmp_path):
    def devices(*rows):
        [(_, headings, *lines)] = reports(write(tmp_path / "job.jsonl", [list(rows)]))
        return "DEVICE" in headings and [line.split()[2] for line in lines]

    assert devices(row(1, 9, 64), row(2, 5, 64)) is False
    assert devices(row(1, 9, 64), row(2, 5, 64, device="mlx5_1"), row(3, 1, 64),
                   row(3, 1, 64, qpn=18, device="mlx5_1")) == ["mlx5_0/1", "mlx5_1/1", "several"]


@pytest.mark.parametrize("packets, of_peer, other", [
    (250, 0, ["~80.0Mb/s", "~100%"]),
    # Headers can be all of it, or else the 4 KiB that each of the peer's packets can hold.
    (8000, 0, ["-", "-"]),
    (250, 250, ["-", "-"]),
    (250, 100, ["~47.2Mb/s", "~59%"]),
])
def test_other_traffic_is_what_headers_and_peers_leave(tmp_path, packets, of_peer, other):
    arrived = {"tx_bytes": 0, "rx_bytes": 10**6}
    target = row(1, 0, 0, rq_psns=of_peer, passive=bool(of_peer))
    path = write(tmp_path / "job.jsonl", [{"rows": [target], "ports": [port(
        0, rx_bytes=10**6, rx_packets=packets, unaccounted=arrived)]}])
    [line] = [line for line in reports(path, "--all")[0] if line.startswith("mlx5_0/1")]
    assert line.split()[-2:] == other


def test_help_and_the_man_page_explain_every_column():
    def terms(command):
        legend = output(*command, "--help").partition("\nColumns:\n")[2]
        return {term for line in re.findall(r"^  (\S+(?: \S+)*)", legend, re.M)
                for term in line.split(", ")}

    assert HEADINGS - terms([]) - terms(["report"]) == set()
    page = (TOP / "docs/rdmasnoop.8").read_text().partition(".Sh COLUMNS")[2]
    listed = " ".join(re.findall(r"^\.It Li (.*)", page, re.M))
    assert [name for name in HEADINGS if not re.search(rf"(^| ){name}( |$)", listed)] == []
