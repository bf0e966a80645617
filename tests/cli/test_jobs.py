"""Several schedulers' jobs in recordings. tests/unit/schedulers.c has each form of an id."""
import csv
import io

import pytest

import recordings
from program import output, report
from recordings import row
from test_why import Cluster, blamed, stick

ALLOCATIONS = [f"{digit * 8}-0000-1111-2222-333344445555" for digit in "ab"]
# Each process posts as many WRs as its pid says.
JOBS = {1: {"id": "42", "step": "0"},
        2: {"id": "42", "step": "1", "scheduler": "slurm"},
        4: {"id": "42", "scheduler": "lsf"},
        8: {"id": "42.head1", "scheduler": "pbs"},
        16: {"id": "train", "step": "gpus", "scheduler": "nomad", "allocation": ALLOCATIONS[0]},
        32: {"id": "train", "step": "gpus", "scheduler": "nomad", "allocation": ALLOCATIONS[1]}}


@pytest.fixture
def recording(tmp_path):
    return recordings.write(tmp_path / "jobs.jsonl",
                            [[row(pid, pid, 64, job=job, rank=0) for pid, job in JOBS.items()]])


def test_jobs_are_grouped_by_scheduler_and_one_without_is_slurms(recording):
    rows = csv.DictReader(io.StringIO(
        output("report", "--csv", "--show", "totals", "--by", "job", recording)))
    assert {(each["job.scheduler"], each["job.id"], each["job.allocation"]): each["ops.write.wrs"]
            for each in rows} == {("slurm", "42", ""): "3", ("lsf", "42", ""): "4",
                                  ("pbs", "42.head1", ""): "8", ("nomad", "train", ""): "48"}


@pytest.mark.parametrize("job, pids", [
    ("42", {1, 2, 4, 8}), ("Slurm:42", {1, 2}), ("42.0", {1}), ("lsf:42", {4}),
    (" 42.HEAD1\r\n", {8}), ("train", {16, 32}), ("bbbbbbbb", {32})])
def test_a_job_is_selected_as_it_is_typed(recording, job, pids):
    rows = report("report", "--show", "totals", "--by", "process", "--job", job, recording)["rows"]
    assert {each["pid"] for each in rows} == pids


def test_why_judges_two_schedulers_jobs_apart(tmp_path):
    cluster = Cluster(tmp_path, ranks=6)
    for first, scheduler, absent in (0, "slurm", 1), (3, "lsf", 2):
        for rank in range(3):
            ends = cluster.connect(first + rank, first + (rank + 1) % 3)
            for end in ends:
                end["job"] = {"id": "42", "scheduler": scheduler}
            if (rank + 1) % 3 != absent:
                stick(ends[1], "credits")
    assert blamed(cluster.why("--job", "slurm:42")) == ("hung", [("not_sending", "h1", 1)])
    assert blamed(cluster.why("--job", "lsf:42")) == ("hung", [("not_sending", "h5", 5)])
