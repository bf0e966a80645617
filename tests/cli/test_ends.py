"""Comparing the two ends of a failed QP, which made-up recordings of two hosts have."""
import json

import pytest

from program import output, rdmasnoop
from recordings import write

ATTRIBUTES = {"mtu": 1024, "first_sq_psn": 5, "first_rq_psn": 5, "gid_type": "RoCE v2",
              "remote_access": "write", "max_rd_atomic": 1, "max_dest_rd_atomic": 1}
POSTED = {**ATTRIBUTES, "writes_up_to": 16384, "all_posts_seen": True}
HINT = "what one end can tell"


def end(number, **fields):
    return {"pid": number, "start": 1, "comm": "job", "device": "mlx5_0", "port": 1, "serial": 0,
            "qp_type": "RC", "state": "RTS",
            "local": {"qpn": 16 + number, "gid": f"192.0.2.{number}"},
            "peer": {"qpn": 19 - number, "gid": f"192.0.2.{3 - number}"}, **fields}


def files(tmp_path, error, attributes, later=()):
    """The first fails after 5 s. The second's connection is recorded only after that."""
    failure = end(1, event="completion_error", error=error, hint=HINT, this_end=POSTED)
    del failure["serial"]
    return [write(tmp_path / "own.jsonl", [{"connections": [end(1, attributes=POSTED)]}, *[[]] * 3,
                                           [failure], {"connections": [end(1, error=error)],
                                                       "connections_of": "all"}],
                  step=1),
            write(tmp_path / "peers.jsonl",
                  [{"connections": [end(2, attributes={**ATTRIBUTES, **attributes})],
                    "connections_of": "all"}, *later],
                  host="node2", gid="192.0.2.2", step=7)]


def failure_in(*paths):
    return json.loads(output("report", "-j", "--failed", *paths))


def test_the_other_end_is_found_whatever_the_order_and_the_filter(tmp_path):
    own, peers = files(tmp_path, "REM_INV_REQ_ERR", {"mtu": 512})
    assert (failure_in(own)["hint"], failure_in(own)["other_end"]) == (HINT, None)
    for event in failure_in(own, peers), failure_in("-p", 1, peers, own):
        assert (event["mismatch"], event["other_end"]["pid"]) == ("path_mtu", 2)
        assert "the path MTU is 1024 here and 512 at the peer" in event["hint"]
    assert "512 at the peer" in " ".join(output("report", own, peers).split())
    text = output("report", "--show", "totals", own, peers)
    assert " this end: mtu=1024 first_sq_psn=5 " in text
    assert " other end: pid=2 qpn=18 gid=192.0.2.2 dest_qpn=17 dest_gid=192.0.2.1 " in text
    assert "512 at the peer" in output("report", "--format", "perfetto", own, peers)


def test_ends_that_match_narrow_the_hint(tmp_path):
    event = failure_in(*files(tmp_path, "RETRY_EXC_ERR", {"mtu": 512}, later=[[]]))
    assert event["mismatch"] is None and event["other_end"]["mtu"] == 512
    assert event["hint"].startswith("the peer 192.0.2.2 (QP 18) acknowledged nothing")
    assert "MTU" not in event["hint"] and "psn" not in event["hint"]


def test_a_later_connection_of_the_same_qps_is_not_compared(tmp_path):
    again = {"connections": [end(2, attributes={**ATTRIBUTES, "first_rq_psn": 9})]}
    event = failure_in(*files(tmp_path, "RETRY_EXC_ERR", {}, later=[again]))
    assert (event["mismatch"], event["other_end"]["first_rq_psn"]) == (None, 5)


def test_why_puts_a_time_out_down_to_the_mismatch_and_not_to_the_path(tmp_path):
    paths = files(tmp_path, "RETRY_EXC_ERR", {"first_rq_psn": 9})
    [suspect] = json.loads(output("why", "-j", *paths))["suspects"]
    assert (suspect["cause"], suspect["pid"]) == ("failed", 1)
    assert "began at PSN 5 (sq_psn), but the peer expected 9" in suspect["evidence"]


@pytest.mark.parametrize("attributes", [{"mtu": "big"}, {"max_rd_atomic": 2**31},
                                        {"first_rq_psn": -1}, {"gid_type": 7}])
def test_attributes_out_of_range_are_damage(tmp_path, attributes):
    result = rdmasnoop("report", "-j", "--failed", *files(tmp_path, "RETRY_EXC_ERR", attributes))
    assert result.returncode == 1 and "is damaged" in result.stderr
    assert json.loads(result.stdout)["hint"] == HINT
