"""The one screen that `report` prints by default."""
import json
import os
import re
import shlex

import pytest

from connections import connection
from program import output, rdmasnoop, report
from recordings import port, recording, row, write

NARROW = {**os.environ, "TZ": "UTC", "COLUMNS": "80"}
FAILURE = {"event": "completion_error", "error": "RETRY_EXC_ERR", "pid": 2, "start": 1, "rank": 1,
           "comm": "rank2", "device": "mlx5_0", "local": {"qpn": 17},
           "hint": "the peer is silent"}


def summary(*arguments):
    lines = output("report", *arguments, env=NARROW).splitlines()
    assert len(lines) < 24 and max(map(len, lines)) <= 80, "\n".join(lines)
    return lines


def facts(lines):
    """{label: text}, for the lines that have a label or continue one."""
    found, label = {}, None
    for line in lines:
        if line[:10].strip() in ("Recorded", "Command", "Failures", "Hint", "At end", "Sizes"):
            label = line[:10].strip()
            found[label] = line[10:]
        elif label and line.startswith(10 * " "):
            found[label] += " " + line[10:]
        else:
            label = None
    return found


def commands(lines):
    return [line[10:] for line in lines if line[10:].startswith("rdmasnoop ")]


def write_command(path, intervals, outcome, **options):
    """`outcome` goes into the last line, and None cuts that off."""
    header, *middle, end = recording(intervals, **options)
    items = [{**header, "command": "/opt/bin/train", "pid": 99}, *middle]
    path.write_text("".join(json.dumps(item) + "\n" for item in
                            items + ([] if outcome is None else [{**end, **outcome}])))
    return path


def test_small_job_is_shown_whole(tmp_path):
    path = write(tmp_path / "job.jsonl", [{
        "rows": [row(1, 70, 100), row(2, 29, 4096), row(3, 1, 1 << 20)], "ports": [port(5000)],
        "connections_of": "all"}])
    lines = summary(path)
    assert facts(lines) == {
        "Recorded": "100ms on node1, from 2027-01-15 08:00:00 UTC", "Failures": "none seen",
        "At end": "nothing was seen to be stuck",
        "Sizes": "70% of WRs 64B-128B, 29% 4KiB-8KiB; largest 1MiB-2MiB"}
    assert [line.split()[1] for line in lines if " rank" in line] == ["rank3", "rank2", "rank1"]
    assert any(line.split()[:2] == ["mlx5_0/1", "4.88KiB"] for line in lines)
    assert not any(line.startswith(("...", "~")) for line in lines)


@pytest.mark.parametrize("outcome, text", [
    ({"exit_status": 0, "signal": None}, "exited with status 0"),
    ({"exit_status": 3, "signal": None}, "exited with status 3"),
    ({"exit_status": None, "signal": 9}, "was killed by SIGKILL"),
    ({"signal": 1 << 40}, f"was killed by signal {1 << 40}"),
    ({}, "has no exit status in the recording")])
def test_command_has_its_outcome(tmp_path, outcome, text):
    path = write_command(tmp_path / "job.jsonl", [[row(1, 1, 8)]], outcome)
    assert facts(summary(path))["Command"] == f"train (pid 99) {text}"
    assert report("report", "--show", "totals", path)["commands"] == [{
        "host": "node1", "command": "/opt/bin/train", "pid": 99, "exit_status": None,
        "signal": None, **outcome}]


def test_command_that_fails_first_is_named(tmp_path):
    paths = [write_command(tmp_path / f"{host}.jsonl", [[row(1, 1, 8)]] * length, outcome,
                           host=f"node{host}", gid=f"192.0.2.{host}")
             for host, length, outcome in [(1, 1, {"exit_status": 0}), (2, 3, {"signal": 15}),
                                           (3, 2, {"exit_status": 7}), (4, 1, {})]]
    assert facts(summary(*paths))["Command"] == (
        "train (pid 99 on node3) exited with status 7; 2 of the 4 commands failed, and 1 has no "
        "status")


def test_recording_that_is_cut_off_says_so(tmp_path):
    path = write_command(tmp_path / "job.jsonl", [[row(1, 1, 8)]], None)
    found = facts(rdmasnoop("report", path).stdout.splitlines())
    assert "cut off" in found["Recorded"] and "no exit status" in found["Command"]


def test_cluster_fits_and_what_is_left_out_is_counted(tmp_path):
    hint = "a very long hint " * 29
    paths = []
    for host in range(1, 41):
        rows = [row(pid, 1, 1 << 20, rank=8 * host + pid, errors=1, accuracy="partial",
                    note=f"reason {pid} " + "is long " * 20) for pid in range(8)]
        ports = [{**port(1000 * host + n, device=f"mlx5_{n}"), "errors": int((host, n) == (3, 1))}
                 for n in range(4)]
        paths.append(write_command(
            tmp_path / f"{host}.jsonl",
            [{"rows": rows, "ports": ports}, [{**FAILURE, "hint": hint}] * 5], {"signal": 9},
            host=f"gpu-{host:03}.rack-17.cluster.example.com", gid=f"192.0.2.{host}"))
    lines = summary(*paths)
    found, text = facts(lines), " ".join(" ".join(lines).split())
    assert "on 40 hosts" in found["Recorded"] and found["Failures"].startswith("200, the first at")
    assert hint.startswith(found["Hint"].removesuffix(" ..."))
    left = 320 - sum(" rank" in line and ">1MiB" in line for line in lines)
    assert f"... {left} more, with TX >{left}MiB" in text and f"{left} with errors" in text
    shown = [line for line in lines if re.search(r"mlx5_./1 .*KiB", line)]
    assert "mlx5_1/1" in shown[0] and f"... {160 - len(shown)} more ports" in text
    assert any(line.startswith("~ estimated, ") for line in lines)
    assert output("report", "--show", "totals", *paths).count(">1MiB") == 320


def test_first_failure_has_its_hint_and_the_commands_work(tmp_path):
    write(tmp_path / "a job.jsonl", [
        [row(2, 1, 8), {"event": "lost"}, FAILURE], [{**FAILURE, "error": "WR_FLUSH_ERR"}]])
    lines = output("report", "a job.jsonl", env=NARROW, cwd=tmp_path).splitlines()
    assert facts(lines)["Failures"] == (
        "at least 2, the first at 08:00:00.050: completion_error RETRY_EXC_ERR, QP 17 of mlx5_0, "
        "rank 1")
    assert facts(lines)["Hint"] == "the peer is silent"
    failed, totals = (output(*shlex.split(command, comments=True)[1:], cwd=tmp_path)
                      for command in commands(lines))
    assert "WR_FLUSH_ERR" in failed and "rank2" in totals


@pytest.mark.parametrize("seconds, ending", [
    (6, "hung: rank 2 is stopped; a QP of rank 1 had waited 6s for data"),
    (2, "rank 2 was stopped; a QP of rank 1 had waited 2s for data")])
def test_hang_leads_to_why(tmp_path, seconds, ending):
    """A hang that is too young for a verdict is still reported."""
    def ends(waited):
        return {"connections_of": "all", "connections": [
            connection(1, 17, 18, role="receiver", credits=int(waited > 0),
                       credits_stuck_seconds=float(waited)),
            connection(2, 18, 17, role="sender", stopped=waited > 0)]}

    path = write(tmp_path / "job.jsonl", [ends(0)] * 5 + [ends(1 + n) for n in range(seconds)],
                 step=1)
    lines = summary(path)
    assert facts(lines)["At end"] == ending
    assert commands(lines)[0].startswith("rdmasnoop why ")


def test_asking_for_rows_gives_all_of_them(tmp_path):
    path = write(tmp_path / "job.jsonl", [[row(pid, 1, 8) for pid in range(1, 51)]])
    assert sum(" rank" in line for line in summary(path)) < 20
    for options in ["--by", "process"], ["--all"], ["--show", "totals"]:
        assert output("report", *options, path).count(" rank") == 50
    assert output("report", "-j", "--show", "summary", path) == output(
        "report", "-j", "--show", "totals", path)


def test_a_remark_of_many_recorders_is_passed_on_once(tmp_path):
    paths = [write(tmp_path / f"{host}.jsonl", [[]], host=f"node{host}") for host in range(5)]
    for path in paths:
        path.write_text(path.read_text() + '{"type":"remark","text":"no BTF"}\n')
    first, rest = rdmasnoop("report", *paths).stderr.splitlines()
    assert first.endswith("the recorder said: no BTF") and "4 repeats" in rest
