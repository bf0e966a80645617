"""The files that `report` takes, and those that it refuses."""
import gzip
import json

import pytest

from program import TOP, failure, output, rdmasnoop
from recordings import row, write

KEPT = TOP / "tests/recordings"
TOTALS = ["report", "-j", "--show", "totals"]


@pytest.fixture
def text(tmp_path):
    intervals = [[row(1, 1, size)] for size in (1, 10, 100)]
    return write(tmp_path / "plain.jsonl", intervals).read_bytes()


@pytest.fixture
def read(tmp_path):
    """The exit status, the only row and the messages."""
    def read(content):
        (tmp_path / "given").write_bytes(content)
        result = rdmasnoop(*TOTALS, tmp_path / "given")
        [total] = json.loads(result.stdout)["rows"]
        return result.returncode, (total["tx_bytes"], total["accuracy"]), result.stderr
    return read


def test_version_1_opens_whole():
    """tests/recordings/README.md has the commands that these figures come from."""
    path = KEPT / "v1.jsonl"
    rows = {item["comm"]: item for item in json.loads(output(*TOTALS, path))["rows"]}
    assert (rows["ib_write_bw"]["ops"], rows["ib_write_bw"]["accuracy"]) == (
        {"write": {"wrs": 300, "bytes": 300 * 4096}}, "exact")
    assert rows["ucx-calls"]["ucx"] == {"put": {"calls": 50, "bytes": 400}}
    assert (rows["workload"]["rank"], rows["workload"]["ops"]["recv"]["wrs"]) == (3, 5)
    assert "4096 -> 8191       : 300 " in output("report", "--show", "hist", path)
    assert "REM_ACCESS_ERR" in output("report", "--failed", path)
    kinds = [json.loads(line)["type"] for line in path.read_text().splitlines()]
    for show, kind in ("intervals", "interval"), ("events", "event"):
        assert output("report", "-j", "--show", show, path).count("\n") == kinds.count(kind)


@pytest.mark.parametrize("change", [
    gzip.compress,
    lambda text: text.replace(b"\n", b"\r\n"),
    lambda text: b"\xef\xbb\xbf" + text,
    lambda text: b"\n" + text.replace(b"\n", b"\n \n"),
    lambda text: gzip.compress(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n\r\n")),
    lambda text: text.rstrip(),
    lambda text: text.replace(b'"interval":0.1,', b""),
    lambda text: text.replace(b'{"type":"end"', b'{"type":"later"}\n{"new":[],"type":"end"'),
])
def test_harmless_changes(read, text, change):
    assert read(change(text)) == (0, (111, "exact"), "")


def test_standard_input(text):
    assert json.loads(output(*TOTALS, "-", input=text.decode()))["rows"][0]["tx_bytes"] == 111


def test_file_that_is_cut_off_gives_its_whole_records(read, text):
    last = text.rindex(b'{"type":"interval"')
    for content in text[:last], text[:last + 1], text[:last + 200], gzip.compress(text[:last])[:-8]:
        status, total, errors = read(content)
        assert (status, total) == (0, (11, "exact"))
        assert errors.count("\n") == 1 and "given is cut off" in errors


@pytest.mark.parametrize("old, new", [
    (b'"bytes":10}', b'"bytes":10'), (b'"bytes":10}', b'"bytes":-10}'),
    (b'"bytes":10}', b'"bytes":"10"}')])
def test_damaged_line_makes_the_totals_partial(read, text, old, new):
    status, total, errors = read(text.replace(old, new))
    assert (status, total) == (1, (101, "partial")) and "line 3 is damaged" in errors


@pytest.mark.parametrize("content, message", [
    (b"", "is empty"),
    (b"\x7fELF\0\0", "is not a recording"),
    (b'{"traceEvents":[]}', "a profiler's trace with --merge"),
    (b'{"type":"interval","schema":1}\n', "not a recording but rdmasnoop's JSON"),
    (b'{"type":"recording","version":2}\n', "of version 2, and this rdmasnoop reads up to"),
    (b'{"type":"recording","version":1,"devices":7}\n', "has a damaged header"),
    (gzip.compress(b"a" * (50 << 20)), "is not a recording"),
], ids=range(7))
def test_other_files_are_refused_by_name(tmp_path, content, message):
    (tmp_path / "odd.jsonl").write_bytes(content)
    line = failure("report", tmp_path / "odd.jsonl")
    assert "odd.jsonl" in line and message in line


def test_missing_file_and_directory(tmp_path):
    assert "No such file" in failure("report", tmp_path / "none")
    assert "name the files in it" in failure("report", tmp_path)


def test_output_never_replaces_a_recording(tmp_path):
    first, second = (write(tmp_path / name, [[row(1, 1, 8)]]) for name in "ab")
    before = first.read_bytes()
    assert "is also being read" in failure("report", "-f", "-o", first, first)
    assert "is a recording" in failure("report", "-o", first, second)
    assert first.read_bytes() == before
    assert output("report", "-o", tmp_path / "c.gz", first) == ""
    assert gzip.decompress((tmp_path / "c.gz").read_bytes()).decode() == output("report", first)
