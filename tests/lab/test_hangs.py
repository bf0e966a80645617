"""Jobs, file systems and name services that stall. Each stall lasts until its test ends it."""
import contextlib
import json
import subprocess
import time
from pathlib import Path

import pytest

from harness import RDMASNOOP, accuracies, posted, replay, run, wait_for
from stalling import JOB, Forker, Mount, hold_lock, provider, withhold_qp, workers


@pytest.fixture
def mount(lab):
    """Makes a mount, which is released before the test's processes are ended."""
    with contextlib.ExitStack() as stack:
        yield lambda content=bytes(4096): stack.enter_context(
            contextlib.closing(Mount(lab.directory / "mount", content)))


def row_of(snoop, load):
    [row] = [row for row in snoop.next_report()["rows"] if row["pid"] == load.pid]
    return row


def assert_is_counted(snoop, load):
    wait_for(lambda: row_of(snoop, load)["accuracy"] == "exact", "the job to be followed")
    seen = len(snoop.reports())
    load.do("burst 16 1")
    snoop.next_report()
    rows = [row for report in snoop.reports()[seen:] for row in report["rows"]
            if row["pid"] == load.pid]
    assert accuracies(rows) == {"exact"} and posted(rows) == posted(load.ends)


@pytest.mark.every_kernel
@pytest.mark.every_stack
def test_a_job_that_holds_its_lock_stops_no_report_and_no_fork(lab, mount):
    stuck, other = lab.workload(*JOB, launcher=["env", "RANK=5"]), lab.workload(*JOB)
    forker, stalled = Forker(lab), mount()
    hold_lock(stuck, stalled)

    snoop = lab.probe("-j", "-a", "--by", "process", "0.2")
    row = row_of(snoop, stuck)
    assert row["accuracy"] == "unseen" and "process_stalled" in row["reasons"]
    wait_for(lambda: row_of(snoop, other)["reasons"] == ["uprobes_delayed"], "the reason")
    forker.longest_wait()
    assert not other.breakpoints()

    stalled.release()
    assert_is_counted(snoop, other)
    assert_is_counted(snoop, stuck)
    assert row_of(snoop, stuck)["rank"] == 5


def test_uprobes_come_off_only_once_the_lock_is_released(lab, mount):
    stuck, other = lab.workload(*JOB), lab.workload(*JOB)
    forker, stalled = Forker(lab), mount()
    snoop = lab.probe("-j", "-a", "--by", "process", "600", stdout=subprocess.PIPE)
    hold_lock(stuck, stalled)
    other.do("burst 16 1")

    [report] = snoop.stop().process.stdout.read().splitlines()
    assert posted(json.loads(report)["rows"]) == posted(other.ends)
    forker.longest_wait()
    assert other.breakpoints()

    stalled.release()
    wait_for(lambda: not other.breakpoints() and not workers(lab), "the uprobes and workers to go")


def test_listings_end_beside_a_stuck_job(lab, mount):
    stuck = lab.workload(*JOB)
    hold_lock(stuck, mount())
    assert f'"pid":{stuck.pid},' in run(RDMASNOOP, "qps", "-j").stdout
    assert "is stalled" in run(RDMASNOOP, "doctor", "-p", stuck.pid, check=False).stdout


def test_a_library_on_a_stalled_mount_holds_up_only_its_job(lab, mount):
    stalled = mount(provider().read_bytes())
    stuck, other = lab.workload(*JOB, launcher=stalled.in_place_of(provider())), lab.workload(*JOB)
    stalled.stall()

    snoop = lab.probe("-j", "-a", "--by", "process", "0.2")
    assert set(row_of(snoop, stuck)["reasons"]) == {"uprobes_delayed", "process_stalled"}
    assert_is_counted(snoop, other)
    assert len(stalled.withheld) == 1
    snoop.stop()


@pytest.mark.every_stack
def test_a_page_behind_userfaultfd_holds_up_only_its_job(lab):
    stuck, other = lab.workload(*JOB), lab.workload(*JOB)
    withhold_qp(stuck)

    snoop = lab.probe("-j", "-a", "--by", "process", "0.2")
    assert "process_stalled" in row_of(snoop, stuck)["reasons"]
    assert_is_counted(snoop, other)
    snoop.stop()
    wait_for(lambda: not workers(lab), "the workers to go")


def test_a_user_is_named_when_the_name_service_answers(lab, mount):
    stalled = mount(b"ada:x:0:0::/:/bin/sh\n")
    snoop = lab.probe("-j", "-a", "--by", "process", "--comm", "workload", "0.2",
                      launcher=stalled.in_place_of(Path("/etc/passwd")))
    stalled.stall()
    load = lab.workload(*JOB)
    assert_is_counted(snoop, load)
    assert stalled.withheld and row_of(snoop, load)["user"] is None

    stalled.release()
    wait_for(lambda: row_of(snoop, load)["user"] == "ada", "the name")


def test_a_recording_keeps_to_its_clock(lab):
    def step(seconds):
        time.clock_settime(time.CLOCK_REALTIME, time.time() + seconds)

    path, start = lab.directory / "run.jsonl", time.monotonic()
    snoop = lab.snoop("record", "-o", path, "-i", "0.1")
    step(3600)
    try:
        wait_for(lambda: "wall clock stepped by +3" in path.read_text(), "the remark")
        snoop.stop()
    finally:
        step(-3600)
    [report] = replay("--show", "totals", path)
    assert report["seconds"] < time.monotonic() - start

    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines[:-2] + lines[-1:]))
    result = run(RDMASNOOP, "report", path, check=False)
    assert result.returncode == 1 and f"missing before line {len(lines) - 1};" in result.stderr
