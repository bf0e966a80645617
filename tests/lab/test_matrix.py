"""Who talks to whom: peers, credited bytes and the matrix, against the programs' own counts."""
import collections

import pytest

from collective import CollectiveJob
from harness import HAS_BTF, RDMASNOOP, accuracies, replay, replayed_rows, run
from mpi import RENDEZVOUS, MpiJob, needs_mpi

# Below UCX's threshold for a rendezvous, and large beside its headers.
EAGER = 4096


def record(lab, *options):
    path = lab.directory / "job.jsonl"
    return path, lab.snoop("record", "-o", path, *options)


def total(rows, field):
    return sum(row[field] for row in rows)


def summary_cells(path, *headings, options=()):
    """Of each process's row, for columns that are aligned to the right."""
    lines = run("env", "COLUMNS=160", RDMASNOOP, "report", *options, path).stdout.splitlines()
    [top] = [line for line in lines if " COMM " in line]
    return [tuple(line[:top.index(name) + len(name)].split()[-1] for name in headings)
            for line in lines if " collective " in line]


@needs_mpi
def test_matrix_of_open_mpi_is_what_it_sent(lab, model):
    job = MpiJob(lab, model, ranks=3, environment={"UCX_RNDV_THRESH": "16384"})
    # UCX connects the ranks first.
    job.run("alltoall 1 8")
    path, recorder = record(lab, "--comm", "mpi-steps")
    job.run(f"alltoall 20 {EAGER}", f"ring 3 {RENDEZVOUS}")
    recorder.stop()

    sent = {(rank, peer): 20 * EAGER + (3 * RENDEZVOUS if peer == (rank + 1) % 3 else 0)
            for rank in range(3) for peer in range(3) if peer != rank}
    [matrix] = replay("--show", "matrix", path)
    cells = [cell for cell in matrix["rows"] if cell["connected"]]
    assert {(cell["from"]["rank"], cell["to"]["rank"]): cell["bytes"]
            for cell in cells} == pytest.approx(sent, rel=0.01)
    assert accuracies(cells) == {"exact"}
    assert {(cell["to"]["rank"], cell["to"]["pid"]) for cell in cells} == set(enumerate(job.pids))
    # The large messages were read from their senders, in the recorder's own intervals too.
    for rank, pid in enumerate(job.pids):
        rows = [row for row in replayed_rows("--by", "rank", path) if row["rank"] == rank]
        assert total(rows, "tx_bytes") < RENDEZVOUS
        assert total(rows, "out_bytes") == pytest.approx(40 * EAGER + 3 * RENDEZVOUS, rel=0.01)
    job.finish()


@pytest.mark.parametrize("adaptive", [False, pytest.param(True, marks=pytest.mark.every_stack)])
def test_receivers_of_a_collective_are_credited(lab, adaptive):
    sizes = (16384, 262144, 32768)
    job = CollectiveJob([lab] * 3, size=sizes, adaptive=adaptive, flush=True)
    path, recorder = record(lab, "--comm", "collective")
    job.run(3)
    reports = job.await_rest()
    recorder.stop()

    sent, control = job.sent(), collections.Counter()
    for rank, report in reports.items():
        control[rank] = total(report["qps"], "cts_bytes")
    totals = {row["rank"]: row for row in replayed_rows("--show", "totals", "--by", "rank", path)}
    for rank, row in totals.items():
        after, before = (rank + 1) % 3, (rank - 1) % 3
        flushed = row["ops"]["read"]["bytes"]
        assert (row["in_accuracy"], row["in_bytes"] - flushed, row["out_bytes"] - flushed) == (
            "exact", sent[before, rank] + control[after], sent[rank, after] + control[rank])
    assert summary_cells(path, "RANK", "AVG SIZE") == [
        ("2", "32KiB"), ("1", "256KiB"), ("0", "16KiB")]
    assert summary_cells(path, "RANK", options=["--sort", "tx"])[0] == ("1",)

    # Rank 1 is not selected now, so only its packets are known. One interval has whole messages.
    alone = lab.snoop("-j", "-p", job.pids[2], "600")
    job.run(1)
    job.await_rest()
    arrived = job.sent()[1, 2] - sent[1, 2]
    [row] = alone.stop().rows(qpn=job.qpns(2, role="recv")[0])
    assert [row["peer"][name] for name in ("host", "pid", "rank")] == (
        [alone.reports()[0]["host"], job.pids[1], 1] if HAS_BTF else [None] * 3)
    assert (row["peer_written_bytes"], row["in_accuracy"]) == (
        None, "estimated" if adaptive else "exact")
    assert row["in_bytes"] == pytest.approx(arrived, rel=0.01)
    assert not adaptive or row["in_bounds"][0] <= arrived <= row["in_bounds"][1]
