"""Connections whose two ends do not match, and what the failure's event makes of that."""
import dataclasses
import json
import subprocess
from pathlib import Path

import pytest

from harness import (GID_INDEX, HAS_BTF, IS_INFINIBAND, MLX5_ADDRESS, RDMASNOOP, TOP, replay, run,
                     wait_for)

# enum ibv_wr_opcode, enum ibv_access_flags and enum ibv_wc_status
WRITE, SEND, READ, ATOMIC = 0, 2, 4, 6
MAY_WRITE, MAY_READ, MAY_ADD = 2, 4, 8
STATUS = {"LOC_LEN_ERR": 1, "REM_INV_REQ_ERR": 9, "REM_ACCESS_ERR": 10, "RETRY_EXC_ERR": 12}
# The entries of the GID tables that are not RoCE v2 over IPv4.
MLX5_ROCE_V1, IPV6 = 2, {"mlx5_0": 1, "rxe0": 0}

# What each mismatch is called in a hint. None may be offered once it is ruled out.
WORDS = {"path_mtu": "MTU", "psn": "psn", "gid_type": "RoCE", "ip_version": "IPv6",
         "remote_access": "not allow", "read_depth": "rd_atomic", "dest_qp_num": "dest_qp_num"}


class Side:
    """tests/faults/ends.c, on either host."""

    def __init__(self, host, device, read=lambda path: Path(path).read_text()):
        self.process = host.spawn(TOP / "build/faults/ends", stdin=subprocess.PIPE)
        self.pid, self.device = self.process.pid, device
        self.read = lambda name: read(f"/sys/class/infiniband/{device}/ports/1/{name}").strip()
        self.lid = int(self.read("lid"), 16)
        self.do("open", device)

    def ask(self, *words):
        print(*words, file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline())

    def do(self, *words):
        assert self.ask(*words) == 0

    def connect(self, qpn, peer, dest, access=MAY_WRITE | MAY_READ | MAY_ADD, gid=None, mtu=1024,
                sq_psn=500, rq_psn=500, depth=4, dest_depth=4, stays_in_init=False, skew=0):
        gid = GID_INDEX[self.device] if gid is None else gid
        self.do("init", qpn, access)
        if not stays_in_init:
            self.do("connect", qpn, dest + skew, gid, peer.read(f"gids/{gid}"), peer.lid, mtu,
                    sq_psn, rq_psn, depth, dest_depth)


@dataclasses.dataclass
class Case:
    """`own` and `peer` are how each end differs from the usual."""
    error: str
    mismatch: str | None
    hint: str
    post: tuple
    peer: dict
    own: dict = dataclasses.field(default_factory=dict)
    has_wrong_rkey: bool = False

    def create(self, requester, responder):
        self.requester, self.responder = requester, responder
        self.qpn, self.peer_qpn = requester.ask("create"), responder.ask("create")

    def connect_responder(self):
        self.responder.connect(self.peer_qpn, self.requester, self.qpn, **self.peer)
        self.responder.do("receive", self.peer_qpn, 64)

    def connect_requester(self):
        self.requester.connect(self.qpn, self.responder, self.peer_qpn, **self.own)

    def connect(self, requester, responder):
        self.create(requester, responder)
        self.connect_responder()
        self.connect_requester()

    def fail(self):
        rkey = self.responder.ask("rkey") + self.has_wrong_rkey
        assert self.requester.ask("post", self.qpn, *self.post, rkey) == STATUS[self.error], self

    def event_in(self, events):
        found = [event for event in events
                 if (event["pid"], event["device"], event["qpn"], event["error"]) == (
                     self.requester.pid, self.requester.device, self.qpn, self.error)]
        assert len(found) <= 1
        return found and found[0]

    def check(self, event):
        assert event["other_end"] and event["mismatch"] == self.mismatch, json.dumps(event)
        assert event["other_end"]["qpn"] == self.peer_qpn
        assert self.hint.format(self) in event["hint"]
        assert [name for name, word in WORDS.items()
                if word in event["hint"] and name != self.mismatch] == [], event["hint"]
        assert not self.mismatch or "; or " not in event["hint"]
        assert event["this_end"]["mtu"] == self.own.get("mtu", 1024)
        if not self.peer.get("stays_in_init"):
            assert event["other_end"]["mtu"] == self.peer.get("mtu", 1024)


def mtu_case():
    return Case("REM_INV_REQ_ERR", "path_mtu", "the path MTU is 1024 here and 512 at the peer",
                (WRITE, 1, 16384), {"mtu": 512})


def psn_case():
    return Case("RETRY_EXC_ERR", "psn", "began at PSN 500 (sq_psn), but the peer expected 7 ",
                (WRITE, 1, 64), {"rq_psn": 7})


def settled_cases(device):
    """Those that a query can show, and so need not be seen as the QPs are connected."""
    refused = "REM_ACCESS_ERR" if device == "mlx5_0" else "REM_INV_REQ_ERR"
    cases = [
        mtu_case(),
        Case(refused, "remote_access", "qp_access_flags lack IBV_ACCESS_REMOTE_READ",
             (READ, 1, 64), {"access": MAY_WRITE}),
    ]
    if device == "mlx5_0":
        cases.append(Case("REM_INV_REQ_ERR", "read_depth", "8 reads or atomics outstanding "
                          "(max_rd_atomic), but the peer's QP accepts only 2", (READ, 8, 64),
                          {"dest_depth": 2}, {"depth": 8}))
    if device == "mlx5_0" and not IS_INFINIBAND:
        cases.append(Case("RETRY_EXC_ERR", "gid_type", "RoCE v2, and the peer's of type RoCE v1",
                          (WRITE, 1, 64), {"gid": MLX5_ROCE_V1}))
    return cases


def all_cases(device):
    refused = "REM_ACCESS_ERR" if device == "mlx5_0" else "REM_INV_REQ_ERR"
    unlike = {"mtu": 512, "access": MAY_WRITE, "dest_depth": 1, "sq_psn": 9}
    cases = [
        *settled_cases(device),
        psn_case(),
        Case("REM_INV_REQ_ERR", "path_mtu", "256 here and 1024 at the peer, so messages of more "
             "than 256 bytes", (WRITE, 1, 300 if device == "mlx5_0" else 4096), {}, {"mtu": 256}),
        Case(refused, "remote_access", "lack IBV_ACCESS_REMOTE_ATOMIC", (ATOMIC, 1, 8),
             {"access": MAY_WRITE}),
        Case("RETRY_EXC_ERR", "dest_qp_num", "but this QP's number is {0.qpn}", (WRITE, 1, 64),
             {"skew": 3000}),
        Case("RETRY_EXC_ERR", "dest_qp_num", "connected to this one is {0.peer_qpn}",
             (WRITE, 1, 64), {}, {"skew": 3000}),
        # The ends differ in much, but in nothing that these WRs run into.
        Case("REM_ACCESS_ERR", None, "the rkey is wrong", (WRITE, 1, 512), unlike,
             has_wrong_rkey=True),
    ]
    if device == "mlx5_0":
        cases += [
            Case("REM_INV_REQ_ERR", None, "longer than its receive buffer", (SEND, 1, 512),
                 unlike),
            Case("LOC_LEN_ERR", "path_mtu", "reads of more than 512", (READ, 1, 4096),
                 {"mtu": 512}),
            Case("REM_ACCESS_ERR", "read_depth", "max_dest_rd_atomic is 0", (READ, 1, 64),
                 {"dest_depth": 0}),
        ]
    if device == "rxe0" or not IS_INFINIBAND:
        cases.append(Case("RETRY_EXC_ERR", "ip_version", "IPv4 address, and the peer's an IPv6",
                          (WRITE, 1, 64), {"gid": IPV6[device]}))
    return cases


def fail_and_check(snoop, cases):
    for case in cases:
        case.fail()
    for case in cases:
        case.check(wait_for(lambda: case.event_in(snoop.reports()), f"the event of {case}"))


# Soft-RoCE's completions are seen only with its BTF.
DEVICES = ["mlx5_0", "rxe0"] if HAS_BTF else ["mlx5_0"]


@pytest.mark.every_stack
@pytest.mark.every_kernel
@pytest.mark.infiniband
@pytest.mark.vendor
def test_each_mismatch_is_named_live_though_the_filter_leaves_the_peer_out(lab):
    sides = {device: (Side(lab, device), Side(lab, device)) for device in DEVICES}
    older = [(case, device) for device in DEVICES for case in settled_cases(device)]
    newer = [(case, device) for device in DEVICES for case in all_cases(device)]
    for case, device in older:
        case.connect(*sides[device])
    snoop = lab.snoop("events", "--failed", "-j", "-p",
                      ",".join(str(requester.pid) for requester, _ in sides.values()))
    for case, device in newer:
        case.connect(*sides[device])
    fail_and_check(snoop, [case for case, _ in newer])
    # Until the first report, an older QP's failure may be that of a WR from before tracing began.
    fail_and_check(snoop, [case for case, _ in older])

    for case, _ in older:
        event = case.event_in(snoop.reports())
        assert event["this_end"]["first_sq_psn"] is event["other_end"]["first_rq_psn"] is None
    case = newer[0][0]
    event = case.event_in(snoop.reports())
    assert event["other_end"]["pid"] == case.responder.pid
    expected = {"first_sq_psn": 500, "first_rq_psn": 500, "remote_access": "write+read+atomic",
                "max_rd_atomic": 4, "max_dest_rd_atomic": 4,
                "gid_type": None if IS_INFINIBAND else "RoCE v2"}
    for end in event["this_end"], event["other_end"]:
        assert {name: end[name] for name in expected} == expected
    assert (event["this_end"]["writes_up_to"], event["this_end"]["reads_up_to"]) == (16384, None)


@pytest.mark.every_stack
def test_ends_that_are_gone_unconnected_devx_or_connected_by_rdma_cm(lab):
    requester, responder = Side(lab, "mlx5_0"), Side(lab, "mlx5_0")
    load = lab.workload("open mlx5_0", "timeout 14", "devx-pairs 1 mtu=2",
                        "devx-pairs 1 no-writes", "devx-pairs 1 roce-v1")
    snoop = lab.snoop("events", "--failed", "-j")
    load.do("devx-pairs 1 mtu=2", "devx-pairs 1 no-writes", "devx-pairs 1 roce-v1",
            "devx-pairs 1 rq-psn=77", "devx-post 1 16384")
    for pair, mismatch in zip(load.pairs, ["path_mtu", "remote_access", "gid_type"] * 2 + ["psn"],
                              strict=True):
        event = snoop.event(qpn=pair["sender"]["qpn"], event="completion_error")
        assert event["devx"] and event["other_end"]["qpn"] == pair["receiver"]["qpn"]
        assert event["mismatch"] == mismatch and WORDS[mismatch] in event["hint"], event

    gone = Case("RETRY_EXC_ERR", None, "it was destroyed or reset", (WRITE, 1, 64), {})
    early = Case("RETRY_EXC_ERR", None, "retries: its QP is not in RTR yet", (WRITE, 1, 64),
                 {"stays_in_init": True})
    hasty, again = mtu_case(), psn_case()
    for case in gone, early, hasty, again:
        case.connect(requester, responder)
    responder.do("destroy", gone.peer_qpn)
    fail_and_check(snoop, [gone, early])
    # Both ends have gone, or have other attributes, by the time that the failure is read.
    with snoop.stopped():
        hasty.fail()
        responder.do("destroy", hasty.peer_qpn)
        requester.do("destroy", hasty.qpn)
        again.fail()
        requester.do("reset", again.qpn)
        responder.do("reset", again.peer_qpn)
        responder.connect(again.peer_qpn, requester, again.qpn)
        requester.connect(again.qpn, responder, again.peer_qpn, sq_psn=7)
    for case in hasty, again:
        case.check(wait_for(lambda: case.event_in(snoop.reports()), f"the event of {case}"))
    event = snoop.event(pid=responder.pid, qpn=hasty.peer_qpn, error="QP_REQ_ERR")
    assert "the path MTU is 512 here and 1024 at the peer" in event["hint"]

    qpn = requester.ask("cm", MLX5_ADDRESS, 0)
    rkey = requester.ask("rkey")
    assert requester.ask("post", qpn, READ, 1, 64, rkey) == STATUS["REM_ACCESS_ERR"]
    event = snoop.event(pid=requester.pid, qpn=qpn, error="REM_ACCESS_ERR")
    assert (event["mismatch"], event["other_end"]["max_dest_rd_atomic"]) == ("read_depth", 0)
    assert event["this_end"]["first_sq_psn"] == event["other_end"]["first_rq_psn"] is not None


def failures(*paths):
    return replay("--failed", *paths)


@pytest.mark.every_stack
def test_a_second_recording_has_what_the_first_recorder_came_too_late_for(lab):
    own, peers = lab.directory / "own.jsonl", lab.directory / "peers.jsonl"
    sides = [(Side(lab, device), Side(lab, device)) for device in DEVICES]
    cases = [psn_case() for _ in sides]

    def start(path, which):
        return lab.snoop("record", "-i", "0.2", "-o", path, "-p",
                         ",".join(str(pair[which].pid) for pair in sides))

    recorders = [start(peers, 1)]
    for case, pair in zip(cases, sides):
        case.create(*pair)
        case.connect_responder()
        # Without BTF, a QP that is in RESET as tracing begins is followed only some time later.
        case.requester.do("init", case.qpn, 0)
    recorders.append(start(own, 0))
    for case in cases:
        case.connect_requester()
        case.fail()
    for recorder in recorders:
        recorder.stop()
    alone, together = failures(own), failures(own, peers)
    for case in cases:
        event = case.event_in(alone)
        assert event["mismatch"] is None and "sq_psn was not the peer's rq_psn" in event["hint"]
        case.check(case.event_in(together))
    text = run(RDMASNOOP, "report", "--failed", own, peers).stdout
    assert "but the peer expected 7" in text and " first_rq_psn=7 " in text


@pytest.mark.two_hosts
def test_each_mismatch_is_named_from_the_recordings_of_two_hosts(lab, other):
    paths = [other.directory / name for name in ("own.jsonl", "peers.jsonl")]
    requester, responder = Side(lab, "mlx5_0"), Side(other, "mlx5_0", other.read)
    recorders = [host.snoop("record", "-i", "0.2", "-o", path)
                 for host, path in zip((lab, other), paths)]
    # The second host has no IPv6 neighbour, so its QP could not be connected.
    cases = [case for case in all_cases("mlx5_0") if case.mismatch != "ip_version"]
    for case in cases:
        case.connect(requester, responder)
        case.fail()
    # `why` blames no process that has only just moved data.
    seen = paths[0].read_text().count('"type":"interval"')
    wait_for(lambda: paths[0].read_text().count('"type":"interval"') > seen + 10, "two seconds")
    for recorder in recorders:
        recorder.stop()
    alone, together = failures(paths[0]), failures(*paths)
    for case in cases:
        assert case.event_in(alone)["other_end"] is None
        case.check(case.event_in(together))
    [event] = [event for event in together if (event["host"], event["qpn"], event["event"]) == (
        other.name, cases[0].peer_qpn, "async")]
    assert "the path MTU is 512 here and 1024 at the peer" in event["hint"]
    verdict = json.loads(run(RDMASNOOP, "why", "-j", *paths).stdout)
    assert any(suspect["cause"] == "failed" and "does not match" in suspect["evidence"]
               for suspect in verdict["suspects"]), verdict
