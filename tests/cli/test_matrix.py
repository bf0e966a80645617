"""Joining QPs to their peers in made-up recordings: the matrix, --by rank, and credited bytes."""
import csv
import io
import json
import os

import pytest

from program import TOP, output, rdmasnoop, report
from recordings import row, write

MIB = 1 << 20
UTF8, ASCII = ({**os.environ, "LC_ALL": name, "COLUMNS": "80"} for name in ("C.UTF-8", "C"))


def gid(host):
    return f"2001:db8::{host + 1:x}"


def end(rank, peer, per_host=1, **fields):
    """The identity of the QP that one rank has for another."""
    return {"pid": 100 + rank, "start": 1, "comm": "train", "rank": rank, "device": "mlx5_0",
            "port": 1, "qp_type": "RC", "serial": rank * 10000 + peer,
            "local": {"qpn": rank * 10000 + peer, "gid": gid(rank // per_host)},
            "peer": {"qpn": peer * 10000 + rank, "gid": gid(peer // per_host)}, **fields}


def busy(rank, peer, op, size, per_host=1, **fields):
    return row(0, 1, size, op=op) | end(rank, peer, per_host, **fields)


def hosts(directory, *intervals):
    """A recording of one interval for each host."""
    return [write(directory / f"{host}.jsonl", [interval], host=f"node{host}", gid=gid(host))
            for host, interval in enumerate(intervals)]


def ring(directory, ranks, per_host):
    """Each rank writes its rank plus one in MiB to the next, whose QP is only listed."""
    def interval(first):
        own = range(first, first + per_host)
        return {"rows": [busy(rank, (rank + 1) % ranks, "write", (rank + 1) * MIB, per_host)
                         for rank in own],
                "connections": [end(rank, (rank - 1) % ranks, per_host) for rank in own]}

    return hosts(directory, *map(interval, range(0, ranks, per_host)))


def cells(*arguments, key="rank"):
    matrix = report("report", "--show", "matrix", *arguments)
    assert (matrix["type"], matrix["schema"]) == ("matrix", 1)
    found = {tuple(item[side] and item[side][key] for side in ("from", "to")):
             (item["bytes"], item["accuracy"]) for item in matrix["rows"]}
    assert len(found) == len(matrix["rows"])
    return found


def totals(*arguments):
    return report("report", "--show", "totals", *arguments)["rows"]


def by_rank(rows, *fields):
    return {item["rank"]: tuple(item[field] for field in fields) for item in rows}


def test_eight_ranks_have_figures(tmp_path):
    paths = ring(tmp_path, 8, 4)
    assert cells(*paths) == {(rank, (rank + 1) % 8): ((rank + 1) * MIB, "exact")
                             for rank in range(8)}
    lines = output("report", "--show", "matrix", *paths, env=UTF8).splitlines()
    assert lines[3].split() == list("01234567")
    assert lines[4].split() == ["0", "·", "1.0M▓", *"······"]
    assert lines[11].split() == ["7", "8.0M█", *"·······"]
    assert max(map(len, lines)) <= 80
    plain = output("report", "--show", "matrix", *paths, env=ASCII)
    assert plain.isascii() and "8.0M@" in plain
    [first, *_] = csv.DictReader(io.StringIO(output("report", "--show", "matrix", "--csv", *paths)))
    assert [first[name] for name in ("from.host", "from.pid", "to.rank", "bytes", "accuracy")] == [
        "node0", "100", "1", str(MIB), "exact"]


def test_thousand_ranks_are_binned_to_the_width(tmp_path):
    paths = ring(tmp_path, 1000, 8)
    assert cells(*paths) == {(rank, (rank + 1) % 1000): ((rank + 1) * MIB, "exact")
                             for rank in range(1000)}
    text = output("report", "--show", "matrix", *paths, env=ASCII)
    lines = text.splitlines()
    assert "in blocks of 14" in lines[2] and max(map(len, lines)) <= 80 and len(lines) < 100
    for block, line in enumerate(lines[4:76]):
        label, squares = line.split()
        assert int(label) == 14 * block and len(squares) == 72
        assert {at for at, shade in enumerate(squares) if shade != "."} == {block, (block + 1) % 72}
    assert text.split("BYTES\n")[1].split()[:2] == ["rank", "999,"]


def test_payload_counts_once_in_the_direction_that_it_moved(tmp_path):
    """Rank 0 reads, rank 2 writes with immediate, and rank 3 sends, each with rank 1."""
    paths = hosts(tmp_path, [busy(0, 1, "read", 5000)],
                  {"rows": [busy(1, 2, "recv", 700, passive=True), busy(1, 3, "recv", 30)],
                   "connections": [end(1, 0)]},
                  [busy(2, 1, "write", 700)], [busy(3, 1, "send", 30)])
    assert cells(*paths) == {(1, 0): (5000, "exact"), (2, 1): (700, "exact"), (3, 1): (30, "exact")}
    rows = totals(*paths)
    assert by_rank(rows, "tx_bytes", "rx_bytes", "out_bytes", "in_bytes", "peer_read_bytes",
                   "peer_written_bytes", "out_accuracy", "in_accuracy")[1] == (
        0, 730, 5000, 730, 5000, 700, "exact", "exact")
    assert "node1 101 train 1 4.88KiB 730B >400kb/s" in " ".join(output("report", *paths).split())
    # The peers' posts count although the filter leaves their rows out.
    assert by_rank(totals("-p", 101, *paths), "out_bytes") == {1: (5000,)}
    assert set(cells("-p", 100, *paths)) == {(1, 0)}


def test_qps_name_their_peers(tmp_path):
    paths = ring(tmp_path, 4, 2)
    intervals = [item for line in output("report", "-j", "--by", "qp", *paths).splitlines()
                 for item in json.loads(line)["rows"]]
    for rows in intervals, [item for item in totals("--by", "qp", *paths) if item["tx_bytes"]]:
        assert {item["rank"]: [item["peer"][name] for name in ("host", "pid", "rank")]
                for item in rows} == {0: ["node0", 101, 1], 1: ["node1", 102, 2],
                                      2: ["node1", 103, 3], 3: ["node0", 100, 0]}
    assert "PEER RANK" in output("report", "--by", "qp", *paths, env={**UTF8, "COLUMNS": "200"})


def test_ends_that_were_not_seen_are_null(tmp_path):
    dci = busy(0, 5, "write", 9) | {"qp_type": "DCI", "peer": None}
    paths = hosts(tmp_path, [busy(0, 1, "send", 40), busy(0, 2, "recv", 300, passive=True), dci])
    rows = report("report", "--show", "matrix", *paths)["rows"]
    me = {"host": "node0", "pid": 100, "rank": 0}
    assert [(item["from"], item["to"], item["peer"] and item["peer"]["gid"], item["connected"],
             item["bytes"], item["accuracy"]) for item in rows] == [
        (me, None, None, False, 9, "exact"), (me, None, gid(1), True, 40, "exact"),
        (me, None, gid(2), True, 0, "partial"), (None, me, gid(2), True, 300, "partial")]
    assert by_rank(totals(*paths), "peer_read_bytes", "peer_written_bytes") == {0: (None, None)}
    text = " ".join(output("report", "--show", "matrix", *paths).split())
    assert "no single peer" in text and "record their hosts too" in text


def test_cells_keep_the_accuracy_of_the_posts(tmp_path):
    sample = {"accuracy": "estimated", "bounds": {"wrs": [1, 2], "bytes": [0, 4000]}}
    unseen = {"accuracy": "unseen", "ops": None}
    paths = hosts(tmp_path, [busy(0, 1, "write", 1000, **sample), busy(0, 2, "send", 0, **unseen)],
                  {"rows": [busy(1, 2, "write", 10, accuracy="partial")],
                   "connections": [end(1, 0)]},
                  {"rows": [busy(2, 0, "recv", 77)], "connections": [end(2, 1)]})
    found = cells(*paths)
    assert [found[pair] for pair in ((0, 1), (0, 2))] == [(1000, "estimated"), (77, "exact")]
    assert found[1, 2] == (10, "partial")
    [cell, *_] = report("report", "--show", "matrix", *paths)["rows"]
    assert cell["bounds"] == [0, 4000]


def test_write_that_may_have_failed_is_no_exact_arrival(tmp_path):
    failed = busy(0, 1, "write", 100, errors=1, root_error="REM_ACCESS_ERR")
    paths = hosts(tmp_path, [failed], {"connections": [end(1, 0)]})
    assert by_rank(totals(*paths), "in_accuracy", "in_bounds")[1] == ("estimated", [0, 100])


def test_recording_that_missed_most_of_the_packets_gives_a_lower_bound(tmp_path):
    for arrived, accuracy in (105, "exact"), (500, "partial"):
        target = busy(1, 0, "recv", 0, ops={}, rq_psns=arrived, passive=True)
        paths = hosts(tmp_path, [busy(0, 1, "write", 409600, sq_psns=100)], [target])
        assert cells(*paths)[0, 1] == (409600, accuracy)


def test_older_recording_is_joined_by_its_events(tmp_path):
    def connected(rank, peer):
        return {"event": "modify_qp", "to": "RTR", **end(rank, peer, serial=None)}

    paths = hosts(tmp_path, [busy(0, 1, "write", 64), connected(0, 1)], [connected(1, 0)])
    assert cells(*paths) == {(0, 1): (64, "exact")}


def test_first_version_has_a_matrix_of_what_its_qps_posted():
    path = TOP / "tests/recordings/v1.jsonl"
    posted = sum(tally["bytes"] for item in totals(path) for op, tally in item["ops"].items()
                 if op in ("write", "send", "read"))
    rows = report("report", "--show", "matrix", path)["rows"]
    assert sum(item["bytes"] for item in rows if item["to"] or item["from"]) == posted > 0


def test_later_job_with_the_same_numbers_is_not_mixed_in(tmp_path):
    def job(rank, op):
        return [[busy(rank, 1 - rank, op, 10)], [], [],
                [busy(rank, 1 - rank, op, 2000, pid=200 + rank, serial=7)]]

    paths = [write(tmp_path / f"{rank}.jsonl", job(rank, op), host=f"node{rank}", gid=gid(rank))
             for rank, op in enumerate(("send", "recv"))]
    assert cells(*paths, key="pid") == {(100, 101): (10, "exact"), (200, 201): (2000, "exact")}


def test_ranks_of_different_jobs_stay_apart(tmp_path):
    def rank(pid, job):
        return row(pid, 1, pid, rank=0, job=job and {"id": job, "step": "0"})

    paths = hosts(tmp_path, [rank(1, "41"), rank(2, "41"), rank(4, "42"), rank(8, None),
                             rank(16, None)], [rank(8, None)])
    assert sorted(item["tx_bytes"] for item in totals("--by", "rank", *paths)) == [3, 4, 8, 8, 16]
    assert output("report", "--by", "rank", *paths).splitlines()[2].split()[:2] == ["RANK", "HOST"]


def test_owners_with_no_rank_and_hostile_names_stay_text(tmp_path):
    paths = [write(tmp_path / f"{rank}.jsonl", [[busy(rank, 1 - rank, "send", 8) | {
        "rank": None, "comm": "=a\x1b[2J", "job": {"id": "\x1b[1m"}}]], host=f"\x1b]0;{rank}\a",
        gid=gid(rank)) for rank in (0, 1)]
    assert cells(*paths, key="pid") == {(100, 101): (8, "exact"), (101, 100): (8, "exact")}
    text, table = (output("report", "--show", "matrix", *options, *paths)
                   for options in ([], ["--csv"]))
    assert "\x1b" not in text + table and ",'=a" in table
    assert "#2" in text and "pid 101 on \\x1b]0;1\\x07" in text


@pytest.mark.parametrize("option", ["--by=qp", "--sort=tx"])
def test_matrix_takes_no_grouping(option):
    result = rdmasnoop("report", "--show", "matrix", option, "any.jsonl")
    assert result.returncode == 2 and "leave --by and --sort out" in result.stderr
