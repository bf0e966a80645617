"""What scripts/hardware-check decides, and what it refuses. tests/lab runs it whole."""
import runpy
import subprocess
import types
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/hardware-check"
check = types.SimpleNamespace(**runpy.run_path(str(SCRIPT)))
EXPECTED = check.Totals(1000, 100000)
LINK_LOCAL = "fe80:0000:0000:0000:0000:0000:0000:0001"
IPV4 = "0000:0000:0000:0000:0000:ffff:c000:0201"


def row(accuracy, requests=0, size=0, note="why", spread=0.5):
    bounds = {name: [figure * (1 - spread), figure * (1 + spread)]
              for name, figure in (("wrs", requests), ("bytes", size))}
    return {"bounds": bounds if accuracy == "estimated" and spread else None,
            "accuracy": accuracy, "note": None if accuracy == "exact" else note,
            "ops": None if accuracy == "unseen" else {"write": {"wrs": requests, "bytes": size}}}


@pytest.mark.parametrize("rows, word", [
    ([row("exact", 400, 40000), row("exact", 600, 60000)], "ok"),
    ([row("exact", 999, 100000)], "MISMATCH"),
    ([row("exact", 1000, 100001)], "MISMATCH"),
    ([row("exact")], "MISMATCH"),
    ([], "MISMATCH"),
    ([row("exact", 10, 1000), row("estimated", 1005, 97500)], "ok"),
    ([row("estimated", 1010, 100000, spread=0.001)], "MISMATCH"),
    ([row("estimated", 990, 100000, spread=0.001)], "MISMATCH"),
    ([row("estimated", 1000, 100000, spread=0)], "MISMATCH"),
    ([row("estimated", 1030, 100000)], "MISMATCH"),
    ([row("estimated", 1000, 97000)], "MISMATCH"),
    ([row("partial", 10, 1000)], "bound"),
    ([row("partial", 1001, 1000)], "MISMATCH"),
    ([row("partial", 10, 1000), row("estimated", 1005, 100500)], "bound"),
    ([row("unseen"), row("exact", 10, 1000)], "bound"),
    ([row("unseen")], "unseen"),
    ([row("unseen", note=None)], "MISMATCH"),
])
def test_figures_are_held_to_their_accuracy(rows, word):
    assert check.judge(rows, "write", EXPECTED).word == word


@pytest.mark.parametrize("reported, least, word", [
    ([40, 60], 100, "ok"), ([99], 100, "MISMATCH"), ([111], 100, "MISMATCH"),
    ([40, None], 100, "unseen"), ([100], None, "unseen")])
def test_port_lies_between_two_readings(reported, least, word):
    assert check.judge_port(reported, least, 110)[0] == word


def ucx_row(op, wrs, size=None, reason=None, qpn=7, devx=True, psns=None):
    quality = {"accuracy": "partial" if reason else "exact", "note": reason,
               "reasons": [reason] if reason else []}
    return {"qpn": qpn, "devx": devx, "sq_psns": psns, **quality,
            **{f"recv_{name}": value for name, value in quality.items()},
            "ops": {op: {"wrs": wrs, "bytes": 1032 * wrs if size is None else size}}}


@pytest.mark.parametrize("client, server, word", [
    ([ucx_row("send", 40), ucx_row("send", 62)], [ucx_row("recv", 102)], "ok"),
    ([ucx_row("send", 100), ucx_row("send", 0, reason="devx_not_found", qpn=8),
      ucx_row("send", 3, qpn=9, devx=False)], [ucx_row("recv", 100)], "ok"),
    ([ucx_row("send", 102)], [ucx_row("recv", 101)], "MISMATCH"),
    ([ucx_row("send", 99)], [ucx_row("recv", 99)], "MISMATCH"),
    ([ucx_row("send", 100, 100)], [ucx_row("recv", 100, 100)], "MISMATCH"),
    ([ucx_row("send", 200)], [ucx_row("recv", 200)], "MISMATCH"),
    ([ucx_row("send", 100)], [ucx_row("recv", 50, reason="cqes_missed")], "no"),
    ([ucx_row("send", 100)], [ucx_row("recv", 200, reason="cqes_missed")], "MISMATCH"),
    ([ucx_row("send", 100)], [ucx_row("recv", 0, reason="devx_not_found")], "no"),
    ([ucx_row("send", 0, reason="devx_possible", qpn=None, devx=False)], [], "no"),
    ([ucx_row("send", 0)], [ucx_row("recv", 0)], "MISMATCH"),
    ([ucx_row("send", 100, devx=False)], [ucx_row("recv", 100, devx=False)], "unsettled"),
    ([ucx_row("send", 3, devx=False)], [], "MISMATCH"),
])
def test_devx_rows_must_hold_the_messages(client, server, word):
    assert check.judge_messages(client, server)[0] == word


@pytest.mark.parametrize("judge, evidence, word", [
    ("psns", [ucx_row("send", 100, psns=200)], "ok"),
    ("psns", [ucx_row("send", 0), ucx_row("send", 100, psns=0)], "no"),
    ("psns", [ucx_row("send", 0, psns=0), ucx_row("send", 100)], "unsettled"),
    ("wrap", [ucx_row("recv", 5003)], "ok"),
    ("wrap", [ucx_row("recv", 904)], "MISMATCH"),
    ("wrap", [ucx_row("recv", 4000), ucx_row("recv", 9, reason="cq_doorbell_unused")], "no"),
    ("wrap", [ucx_row("recv", 904, reason="cqes_missed")], "unsettled"),
    ("wrap", [], "unsettled"),
    ("record", "mlx5_0: the firmware names the doorbell record", "ok"),
    ("record", "mlx5_0: the firmware does not name the doorbell record", "no"),
    ("record", "", "unsettled"),
    ("older_verbs", [{"source": "ring"}], "ok"),
    ("older_verbs", [{"source": "ring"}, {"source": "probe"}], "no"),
    ("older_verbs", [], "no"),
])
def test_assumptions(judge, evidence, word):
    assert getattr(check, f"judge_{judge}")(evidence)[0] == word


def populate(directory, contents):
    for name, text in contents.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text + "\n")


def test_choice_of_port(tmp_path):
    with pytest.raises(check.CannotRun, match="no RDMA device"):
        check.choose_port(tmp_path, None)
    for device, kind, states in [("a_rxe", "1: CA", ["4: ACTIVE"]),
                                 ("iwarp", "4: RNIC", ["4: ACTIVE"]),
                                 ("mlx4_0", "1: CA", ["1: DOWN", "4: ACTIVE"])]:
        populate(tmp_path / device, {"node_type": kind, **{
            f"ports/{number}/state": state for number, state in enumerate(states, 1)}})
    populate(tmp_path, {"a_rxe/parent": "eth0"})
    assert check.choose_port(tmp_path, None)[:2] == ("mlx4_0", "2")
    assert check.choose_port(tmp_path, "a_rxe")[:2] == ("a_rxe", "1")
    for wanted, reason in [("mlx4_0/1", "is active"), ("iwarp", "neither InfiniBand nor RoCE"),
                           ("mlx5_0", "choose from a_rxe/1, iwarp/1, mlx4_0/1, mlx4_0/2")]:
        with pytest.raises(check.CannotRun, match=reason):
            check.choose_port(tmp_path, wanted)


def test_choice_of_gid(tmp_path):
    port = check.Port("mlx5_0", "1", tmp_path)
    populate(tmp_path, {"link_layer": "InfiniBand", "gids/4": ":".join(["0000"] * 8)})
    assert check.choose_gid(port) is None
    populate(tmp_path, {"link_layer": "Ethernet"})
    with pytest.raises(check.CannotRun, match="has no GID"):
        check.choose_gid(port)
    for index, (gid, kind, best) in enumerate([(LINK_LOCAL, "IB/RoCE v1", 0),
                                               (LINK_LOCAL, "RoCE v2", 1),
                                               (IPV4, "IB/RoCE v1", 1), (IPV4, "RoCE v2", 3)]):
        populate(tmp_path, {f"gids/{index}": gid, f"gid_attrs/types/{index}": kind})
        assert check.choose_gid(port) == best


@pytest.mark.parametrize("arguments, reason", [
    (["-n", "4"], "not a number from 5"), (["--source", "kernel"], "not among auto, ring, probe"),
    (["--ucx", "tcp"], "not among rc_x, dc_x"),
    (["--program", "/nowhere"], "cannot find /nowhere")])
def test_refusal_is_one_line(arguments, reason):
    result = subprocess.run([SCRIPT, *arguments], capture_output=True, text=True, timeout=60)
    [line] = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (2, "") and reason in line


@pytest.mark.parametrize("words, port, status", [
    (["ok", "unseen", "bound"], "ok", 0), (["ok", "MISMATCH"], "ok", 1), (["ok"], "MISMATCH", 1),
    (["unseen", "bound"], "ok", 3)])
def test_passing_takes_a_figure_that_agrees_and_none_that_is_wrong(words, port, status):
    finished = types.SimpleNamespace(words=words, port_lines=[(port, "")])
    assert check.Check.conclude(finished) == status
