"""`report --view stalls`, for which idle QPs are carried forward from their connections."""
import json
import os

import pytest

from connections import connection
from program import output
from recordings import row, write

WIDE = {**os.environ, "TZ": "UTC", "COLUMNS": "250"}


def interval(*connections, **fields):
    return {"connections_of": "all", "connections": list(connections), **fields}


def idle(pid, state):
    return row(pid, 0, 0, ops=None, serial=None, local=None, live_qps=1, process_state=state)


def stalls(*arguments):
    """For each interval, its rows by QPN."""
    return [{item["qpn"]: item for item in json.loads(line)["rows"]}
            for line in output("report", "-j", "--view", "stalls", *arguments).splitlines()]


def table(*arguments):
    """The title, and the words of each line that has a QP."""
    title, *lines = output("report", "--view", "stalls", *arguments, env=WIDE).splitlines()
    return title, [line.split() for line in lines if "RTS" in line]


STUCK = connection(1, 17, 18, outstanding=7, stalled_seconds=0.5, idle_seconds=0.5)
ULP = {**connection(0, 30, 31), "pid": None, "start": None, "comm": "[nvme_rdma]", "rank": None,
       "job": None, "container": None}
HANG = [interval(STUCK, connection(2, 18, 17), ULP, idle=[idle(1, "running"), idle(2, "running")]),
        interval(idle=[idle(1, "sleeping"), idle(2, "stopped")]), interval()]


def test_idle_qps_stay_and_their_times_run_on(tmp_path):
    reports = stalls(write(tmp_path / "job.jsonl", HANG, step=1))
    assert [list(rows) for rows in reports] == [[17, 30, 18]] * 3
    assert [(rows[17]["outstanding"], rows[17]["stalled_seconds"], rows[18]["stalled_seconds"],
             rows[18]["idle_seconds"], rows[18]["process_state"]) for rows in reports] == [
        (7, 0.5, 0, 0, "running"), (7, 1.5, 0, 1, "stopped"), (7, 2.5, 0, 2, "stopped")]
    assert reports[-1][17]["peer"]["rank"] == 2


def test_idle_time_runs_on_through_a_record_that_lacks_it(tmp_path):
    path = write(tmp_path / "job.jsonl", [*HANG, interval({**STUCK, "idle_seconds": None})], step=1)
    assert stalls(path)[-1][17]["idle_seconds"] == 3.5


def test_text_has_the_end_with_the_owners_names(tmp_path):
    path = write(tmp_path / "job.jsonl", HANG, step=1)
    title, rows = table(path)
    assert title == "Each QP at the end, at 08:00:03.000:" and len(rows) == 3
    assert {"rank1", "torch", "42", "sleeping", "7", "2.50s"} <= set(rows[0])
    assert any("[nvme_rdma]" in words for words in rows)
    narrow = output("report", "--view", "stalls", path, env={**WIDE, "COLUMNS": "80"})
    assert {"[nvme_rdma]", "JOB", "RANK"} <= set(narrow.split())
    assert max(map(len, narrow.splitlines())) <= 80
    assert len(table(path, "--show", "intervals")[1]) == 9
    assert len(table(path, "-p", 2)[1]) == 1


def test_active_qp_has_one_row_and_an_ended_one_has_none(tmp_path):
    busy = row(1, 5, 8, live_qps=1, outstanding=3, stalled_seconds=0.0, idle_seconds=0.0)
    path = write(tmp_path / "job.jsonl", [
        HANG[0], interval(connection(1, 17, 18, outstanding=3), rows=[busy]),
        interval(connection(2, 18, 17, ended=True))])
    _, active, last = stalls(path)
    assert (active[17]["outstanding"], active[17]["qps"], active[17]["tx_bytes"]) == (3, 1, 40)
    assert sorted(last) == [17, 30] and (last[17]["outstanding"], last[17]["tx_bytes"]) == (3, 0)


@pytest.mark.parametrize("last_poll", [
    [], [{**STUCK, "in_flight": None, "outstanding": None, "stalled_seconds": None}]])
def test_job_that_hung_and_was_killed_is_shown_as_it_last_was(tmp_path, last_poll):
    ends = [{**end, "ended": True, "outstanding": 0} for end in (STUCK, connection(2, 18, 17))]
    path = write(tmp_path / "job.jsonl", [*HANG, interval(*last_poll), interval(*ends), interval()],
                 step=1)
    title, rows = table(path)
    assert title.startswith("Each QP just before it was destroyed")
    assert {"rank1", "7", "3.50s"} <= set(rows[0])
    assert "a QP of rank 1 had waited 3.50s for a completion" in " ".join(
        output("report", path).split())
    assert "cannot be read" not in output("why", "--job", 42, path)


@pytest.mark.parametrize("wrs", [0, 1])
def test_stopped_process_that_wakes_only_to_die_was_stopped(tmp_path, wrs):
    path = write(tmp_path / "job.jsonl", [
        interval(connection(2, 18, 17, stopped=True)), interval(connection(2, 18, 17, wrs=wrs)),
        interval(), interval(connection(2, 18, 17, ended=True))], step=1)
    assert ("rank 2 was stopped" in output("report", path)) == (not wrs)


def test_hosts_share_one_table(tmp_path):
    paths = [write(tmp_path / f"{host}.jsonl", HANG, host=f"node{host}") for host in (1, 2)]
    assert sorted(words[0] for words in table(*paths)[1]) == ["node1"] * 3 + ["node2"] * 3


def test_recording_with_no_connections_says_what_it_lacks(tmp_path):
    path = write(tmp_path / "job.jsonl", [[row(1, 1, 8, live_qps=1)], []])
    assert "did not record idle QPs" in output("report", "--view", "stalls", path)
    assert "did not record waits" in output("report", path)


def test_process_that_has_only_destroyed_a_qp_has_not_gone(tmp_path):
    other = connection(2, 19, 20)
    path = write(tmp_path / "job.jsonl", [
        interval(connection(1, 17, 18), connection(2, 18, 17), other, connection(1, 20, 19)),
        interval(connection(2, 18, 17, ended=True)),
        *(interval({**STUCK, "in_flight": 7, "in_flight_stuck_seconds": 1.0 + waited})
          for waited in range(6))], step=1)
    assert output("why", path).startswith(
        "hung: rank 2 has destroyed a QP that its peer still uses.")
