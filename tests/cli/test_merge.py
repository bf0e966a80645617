"""Merging into traces that profilers wrote. tests/traces/README.md says how they were made."""
import datetime
import gzip
import json
import os
import shutil
import subprocess

import pytest

from program import TOP, failure, output, rdmasnoop
from recordings import EPOCH, recording, row

TRACES = TOP / "tests/traces"
NOTES = [json.loads(line) for line in (TRACES / "notes.jsonl").read_text().splitlines()]
[JAX] = [notes for notes in NOTES if notes["run"] == "jax"]
JAX_TRACE = TRACES / "host.trace.json.gz"
JAX_PID = 701
# The recordings start this many seconds before the span that is called "exchange".
LEAD = 1
# A profiler and the traced script read their clocks a moment apart.
TOLERANCE_US = 500


def content(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def record(path, notes, intervals=None, host="node1", boot_error=0, has_clock=True):
    """By default, the process sends from 0.1 to 0.2 s after its exchange starts."""
    intervals = intervals or [[]] * (10 * LEAD + 1) + [[row(notes["pid"], 125, 100000)], []]
    header, *rest = recording(intervals, host=host, begin=notes["exchange_ns"] / 1e9 - LEAD - EPOCH)
    if has_clock:
        header["clock"].update(realtime_ns=notes["realtime_ns"],
                               monotonic_ns=notes["monotonic_ns"] + boot_error * 10**9)
    path.write_text("".join(json.dumps(item) + "\n" for item in [header, *rest]))
    return path


def notes_of(run):
    return next(notes for notes in NOTES if notes["run"] == run)


def merge(trace, *arguments, **options):
    """The trace's own events and the added ones, having checked that every byte is still there."""
    text, original = output("report", "--merge", trace, *arguments, **options), content(trace)
    kept = len(os.path.commonprefix([text.encode(), original]))
    assert text.encode().endswith(original[kept:])
    own, events = json.loads(original), json.loads(text)
    if isinstance(own, dict):
        assert {**events, "traceEvents": None} == {**own, "traceEvents": None}
        own, events = own["traceEvents"], events["traceEvents"]
    assert events[:len(own)] == own
    return own, events[len(own):]


def named(events, name):
    return [event for event in events if event.get("name", "").split(" (")[0] == name]


def assert_aligned(own, added, pid):
    [span] = [event for event in named(own, "exchange") if event["pid"] == pid]
    assert [event["ts"] - span["ts"] for event in named(added, "RDMA TX")] == pytest.approx(
        [100000, 200000], abs=TOLERANCE_US)


@pytest.mark.parametrize("name, runs", [
    *((name, [name]) for name in ["viztracer-api.json", "viztracer-api.json.gz",
                                  "viztracer-command.json", "viztracer-fork.json",
                                  "viztracer-0.17.json"]),
    ("viztracer-combined.json", ["viztracer-api.json", "viztracer-command.json"]),
    ("torch.json", ["torch"])])
def test_tracks_join_their_process_at_the_right_time(tmp_path, name, runs):
    processes = [notes for notes in NOTES if notes["run"] in runs]
    assert processes
    for notes in processes:
        own, added = merge(TRACES / name, record(tmp_path / "run", notes))
        assert_aligned(own, added, notes["pid"])
        assert {event["pid"] for event in named(added, "RDMA TX")} == {notes["pid"]}
        assert notes["pid"] not in [event["pid"] for event in named(added, "process_name")]


@pytest.mark.parametrize("clock", [{"has_clock": False}, {"boot_error": 500}])
def test_viztracers_own_base_needs_nothing_of_the_recording(tmp_path, clock):
    notes = notes_of("viztracer-api.json")
    assert_aligned(*merge(TRACES / notes["run"], record(tmp_path / "run", notes, **clock)),
                   notes["pid"])


def test_viztracer_without_a_base_takes_the_first_hosts_boot(tmp_path):
    notes = notes_of("viztracer-command.json")
    trace, home = TRACES / notes["run"], record(tmp_path / "home", notes)
    other = record(tmp_path / "other", notes, [[]], host="node2", boot_error=500)
    assert_aligned(*merge(trace, home, other), notes["pid"])
    assert "is the first recording from its host?" in rdmasnoop(
        "report", "--merge", trace, other, home).stderr
    assert "does not say when that was; give the trace's start with --trace-start" in failure(
        "report", "--merge", trace, record(tmp_path / "bare", notes, has_clock=False))


def test_aligned_viztracer_needs_its_start(tmp_path):
    notes = notes_of("viztracer-command.json")
    trace, path = TRACES / "viztracer-aligned.json", record(tmp_path / "run", notes)
    assert "--align_combine" in failure("report", "--merge", trace, path)
    [span] = [event for event in named(json.loads(content(trace))["traceEvents"], "exchange")
              if event["pid"] == notes["pid"]]
    start_ns = notes["exchange_ns"] - round(span["ts"] * 1000)
    assert_aligned(*merge(trace, "--trace-start", start_ns, path), notes["pid"])


def test_start_moves_the_first_event_of_a_trace_that_has_a_clock(tmp_path):
    own, added = merge(TRACES / "torch.json", "--trace-start", "+0.5",
                       record(tmp_path / "run", notes_of("torch")))
    first = min(event["ts"] for event in own if event["ph"] != "M")
    assert named(added, "RDMA TX")[0]["ts"] - first == pytest.approx(600000, abs=2)


@pytest.mark.parametrize("name", ["host.trace.json.gz", "perfetto_trace.json.gz"])
def test_jax_needs_its_start(tmp_path, name):
    path = record(tmp_path / "run", JAX)
    line = failure("report", "--merge", TRACES / name, "-o", tmp_path / "out", path)
    assert "has no wall clock" in line and "--trace-start" in line
    assert not (tmp_path / "out").exists()
    own, added = merge(TRACES / name, "--trace-start", JAX["start"], path)
    assert own[-1] == {}
    assert_aligned(own, added, JAX_PID)


def spellings():
    start, east = JAX["start"], datetime.timezone(datetime.timedelta(hours=5, minutes=30))
    utc = datetime.datetime.fromtimestamp(start, datetime.timezone.utc)
    local, offset = utc.astimezone(east), start - (JAX["exchange_ns"] / 1e9 - LEAD)
    return [f"{start:.9f}", f" @{start}\r\n", f"{start * 1e3:.1f}", round(start * 1e6),
            round(start * 1e9), utc.isoformat(), local.isoformat(), f"{local:%F %T.%f}",
            f"{local:%F %T,%f %z}", f"{utc:%FT%T.%f}Z", f"{utc:%Ft%T.%f}z", f"{utc:%F %T.%f} UTC",
            utc.astimezone(datetime.timezone(-datetime.timedelta(hours=8))).isoformat(),
            f"+{offset}", offset, f"{offset}s", f"+{offset * 1e3}MS"]


@pytest.mark.parametrize("start", spellings())
def test_start_as_people_type_it(tmp_path, start):
    assert_aligned(*merge(JAX_TRACE, "--trace-start", start, record(tmp_path / "run", JAX),
                          env={**os.environ, "TZ": "IST-5:30"}), JAX_PID)


@pytest.mark.parametrize("start, first_us", [("0", 0), ("-0.25", 250000)])
def test_trace_may_start_with_the_recording_or_before_it(tmp_path, start, first_us):
    _, added = merge(JAX_TRACE, "--trace-start", start,
                     record(tmp_path / "run", JAX, [[row(1, 1, 8)], [], []]))
    assert named(added, "RDMA TX")[0]["ts"] == first_us


@pytest.mark.parametrize("start", [
    "", "now", "nan", "inf", "1e30", "99999999999", "2027-01-01", "2027-02-30T10:00:00",
    "2027-01-01T10:00:00 CEST", "9999-01-01T10:00:00Z", "1798775523.5x", "+5 days", "--5"])
def test_start_that_is_no_time_is_refused(start):
    result = rdmasnoop("report", "--merge", JAX_TRACE, f"--trace-start={start}", "run")
    [line] = result.stderr.splitlines()
    assert result.returncode == 2 and f"--trace-start '{start}' is not a time; write" in line


def test_start_needs_a_trace():
    result = rdmasnoop("report", "--trace-start", "+1", "run")
    assert result.returncode == 2 and "add --merge" in result.stderr


def test_wrong_start_is_measured(tmp_path):
    """The first event is 0.2 s into the trace, and the recording ends 0.3 s after that."""
    result = rdmasnoop("report", "--merge", JAX_TRACE, "--trace-start", JAX["start"] + 3600,
                       record(tmp_path / "run", JAX))
    assert result.returncode == 0
    assert "starts 3599.700 s after they end; check --trace-start" in result.stderr


def test_what_began_before_the_trace_begins_at_zero(tmp_path):
    """Perfetto drops negative times, which would lose a steady rate and the mark on it."""
    steady = [row(1, 125, 100000, accuracy="estimated", note="sampled")]
    early = [row(1, 250, 100000), {"event": "completion_error", "pid": 1, "start": 1}]
    _, added = merge(JAX_TRACE, "--trace-start", "+0.45",
                     record(tmp_path / "run", JAX, [early] + [steady] * 9))
    assert min(event.get("ts", 0) for event in added) == 0
    assert [(round(event["ts"], -1), event["args"]["Gb/s"])
            for event in named(added, "RDMA TX")] == [(0, 1), (550000, 0)]
    assert [(event["name"], event["ts"], round(event["dur"], -1))
            for event in added if event["ph"] in "Xi"] == [("estimated", 0, 550000)]


def test_jaxs_made_up_pids_are_left_alone(tmp_path):
    """Its host is 701, and its first GPU is 1."""
    _, added = merge(JAX_TRACE, "--trace-start", "0",
                     record(tmp_path / "run", JAX, [[row(JAX_PID, 1, 8), row(1, 1, 8)], [], []]))
    assert not {event["pid"] for event in added} & {1, JAX_PID}
    assert {event["args"]["name"] for event in named(added, "process_name")} == {
        "rank701 701 on node1", "rank1 1 on node1", "RDMA devices on node1"}


def test_merging_again_takes_no_id_twice(tmp_path):
    notes, once = notes_of("torch"), tmp_path / "once.json"
    intervals = [[row(1, 1, 8, accuracy="partial", note="late")]] * 12
    output("report", "--merge", TRACES / "torch.json", "-o", once,
           record(tmp_path / "a", notes, intervals))
    own, added = merge(once, record(tmp_path / "b", notes, intervals, host="node2"))
    assert "RDMA devices on node2" in [event["args"].get("name") for event in added]
    assert {event["tid"] for event in own} & {event["tid"] for event in added} == {1}


def test_rays_ids_are_texts(tmp_path):
    trace = tmp_path / "timeline.json"
    trace.write_text(json.dumps([{"cat": "task", "name": "exchange", "pid": "192.0.2.1", "ph": "X",
                                  "tid": "worker:7f", "ts": JAX["exchange_ns"] / 1e3, "dur": 3e5}]))
    assert_aligned(*merge(trace, record(tmp_path / "run", JAX)), "192.0.2.1")


@pytest.mark.parametrize("given", ["", "plugins/", "plugins/profile", "plugins/profile/2027_01_02",
                                   "plugins/profile/2027_01_02/host.xplane.pb"])
def test_wrong_part_of_a_jax_profile_names_the_trace(tmp_path, given):
    top = tmp_path / "logs[1]"
    for run in "2027_01_01", "2027_01_02":
        directory = top / "plugins/profile" / run
        directory.mkdir(parents=True)
        (directory / "host.xplane.pb").write_bytes(b"\n\xd9\n\x12\x0e/host:metadata")
        for name in "perfetto_trace.json.gz", "host.trace.json.gz":
            shutil.copy(TRACES / name, directory)
    assert f" {directory}/host.trace.json.gz" in failure(
        "report", "--merge", f"{top}/{given}", record(tmp_path / "run", JAX))


def test_directory_without_a_trace(tmp_path):
    assert "is a directory; give --merge one trace" in failure(
        "report", "--merge", tmp_path, record(tmp_path / "run", JAX))


def test_sources_in_a_trace_take_no_memory(tmp_path):
    notes, path = notes_of("viztracer-api.json"), tmp_path / "trace.json"
    trace = json.loads(content(TRACES / notes["run"]))
    trace["file_info"]["files"].update({f"{n}.py": ["pass\n" * 10000, 10000] for n in range(1200)})
    path.write_text(json.dumps(trace))
    assert path.stat().st_size > 64 << 20
    subprocess.run(["prlimit", f"--data={16 << 20}", TOP / "build/rdmasnoop", "report", "--merge",
                    path, record(tmp_path / "run", notes)], stdout=subprocess.DEVNULL, check=True)


def test_members_nested_without_end_are_refused(tmp_path):
    (tmp_path / "trace").write_text('{"traceEvents":[],"a":' + '[{"a":' * 100000)
    assert "not a Chrome trace" in failure("report", "--merge", tmp_path / "trace",
                                           record(tmp_path / "run", JAX))
