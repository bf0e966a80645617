"""`why` and the matrix on the recordings of two hosts, each of which has two ranks of a ring."""
import pytest

from collective import CollectiveJob
from harness import PEER, replayed_rows
from why import (COMPUTE, HANG_SECONDS, SLOW_SECONDS, blamed, path_ends, record, stuck_waits, why,
                 why_of)

pytestmark = pytest.mark.two_hosts


@pytest.fixture
def job(lab, other):
    job = CollectiveJob([lab, lab, other, other], compute=COMPUTE)
    job.start()
    return job


def test_a_rank_on_the_other_host_is_named(lab, other, job):
    for fault, cause in ((job.absent, "not_sending"), (job.stop, "stopped"),
                         (job.stop_polling, "not_polling"), (job.kill, "gone")):
        fault(2)
        job.await_rest()
        answer = why_of(*record([lab, other], HANG_SECONDS))
        assert blamed(answer) == ("hung", [(cause, 2, None if cause == "gone" else job.pids[2])])
        assert answer["suspects"][0]["host"] == other.name
        if cause != "gone":
            job.resume(2)
            job.start()


def test_one_hosts_view_names_the_address_to_look_at(lab, other, job):
    job.absent(3)
    job.await_rest()
    answer = why(lab, HANG_SECONDS)
    assert blamed(answer) == ("hung", [])
    assert answer["look_next"] == [other.gid or f"lid {other.lid}"] != [PEER["mlx5_0"]]
    assert stuck_waits(answer) == {(0, None), (1, 0)}


def test_a_slow_rank_is_told_from_a_slow_link_and_from_neither(lab, other, job):
    assert blamed(why_of(*record([lab, other], SLOW_SECONDS))) == ("healthy", [])
    job.slow(3, 0.6)
    assert blamed(why_of(*record([lab, other], SLOW_SECONDS))) == (
        "straggler", [("slow", 3, job.pids[3])])
    job.resume(3)
    other.model.slow(0.05)
    answer = why_of(*record([lab, other], SLOW_SECONDS))
    assert answer["verdict"] == "straggler"
    assert path_ends(answer) in ({1, 2}, {3, 0})


def test_a_dead_link_is_blamed_on_the_path(lab, other, job):
    other.model.cut()
    job.await_rest()
    answer = why_of(*record([lab, other], HANG_SECONDS))
    assert answer["verdict"] == "hung"
    assert path_ends(answer) in ({1, 2}, {3, 0})


def test_the_matrix_joins_the_two_hosts_recordings(lab, other):
    """With adaptive routing, a receiver's own CQEs do not have the bytes."""
    job = CollectiveJob([lab, lab, other, other], size=(9000, 20000, 30000, 65536), adaptive=True)
    paths = [host.directory / "matrix.jsonl" for host in (lab, other)]
    recorders = [host.snoop("record", "-o", path) for host, path in zip((lab, other), paths)]
    job.run(5)
    job.await_rest()
    for recorder in recorders:
        recorder.stop()
    rows = replayed_rows("--show", "matrix", *paths)
    sent = job.sent()
    for (sender, receiver), size in sent.items():
        [row] = [row for row in rows if row["from"] and row["to"] and
                 (row["from"]["rank"], row["to"]["rank"]) == (sender, receiver)]
        assert (row["bytes"], row["accuracy"]) == (size, "exact")
        assert row["to"]["host"] == (other.name if receiver > 1 else "lab")
    assert len(sent) == 4
