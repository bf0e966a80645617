"""Asynchronous and port events, against those that the program itself receives."""
import contextlib
import subprocess
from pathlib import Path

import pytest

import harness
from harness import DEVICES, GID_INDEX, HAS_BTF, KERNEL, TOP, run, wait_for

pytestmark = [pytest.mark.every_kernel, pytest.mark.every_stack, pytest.mark.vendor]

# From enum ibv_event_type and enum ibv_wc_status.
CQ_ERR, DEVICE_FATAL, LAST_WQE_REACHED, GID_CHANGE = 0, 8, 16, 18
STATUSES = {2: "LOC_QP_OP_ERR", 4: "LOC_PROT_ERR", 5: "WR_FLUSH_ERR",
            9: "REM_INV_REQ_ERR", 12: "RETRY_EXC_ERR"}
EXTRA = "198.18.9.1"
# Without BTF, only mlx5's completions can be read.
COMPLETING = DEVICES if HAS_BTF else ["mlx5_0"]


@pytest.fixture(scope="module")
def snoop(tmp_path_factory):
    with harness.watching_events(tmp_path_factory.mktemp("async"), "--max-qps", 2048) as snoop:
        yield snoop


class Pair:
    """tests/faults/async.c"""

    def __init__(self, lab, device, index=None, mtu=1024):
        self.process = lab.spawn(TOP / "build/faults/async", device,
                                 index or GID_INDEX[device], mtu, stdin=subprocess.PIPE)
        self.pid = self.process.pid
        self.sender, self.receiver = map(int, self.process.stdout.readline().split())

    def ask(self, command, number):
        print(command, number, file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline())


def catch_up(lab, snoop):
    """Returns once all that has happened has been printed."""
    load = lab.workload("open rxe0", "churn 1 4096", "exit")
    snoop.event(pid=load.pid, event="reg_mr", length=4096)


def gids(device):
    """{index: type} of the entries that have the extra address."""
    port, found = Path("/sys/class/infiniband", device, "ports/1"), {}
    for index in range(16):
        with contextlib.suppress(OSError):
            if (port / f"gids/{index}").read_text().strip().endswith(":ffff:c612:0901"):
                found[index] = (port / f"gid_attrs/types/{index}").read_text().strip()
    return found


@pytest.mark.parametrize("device", DEVICES)
def test_an_address_goes_and_comes_under_a_qp(lab, snoop, device):
    netdev = Path("/sys/class/infiniband", device, "ports/1/gid_attrs/ndevs/0").read_text().strip()
    entries = 1 if device == "rxe0" else 2

    def change(how):
        run("ip", "address", how, f"{EXTRA}/24", "dev", netdev)
        wait_for(lambda: len(gids(device)) == (entries if how == "add" else 0), "the GID table")
        return gids(device)

    before = change("add")
    try:
        pair, bystander = Pair(lab, device, max(before)), Pair(lab, device)
        assert pair.ask("write", 64) == 0
        catch_up(lab, snoop)
        change("del")
        after = change("add")
        error = STATUSES[pair.ask("write", 64)]
        assert bystander.ask("write", 64) == 0
        assert pair.ask("events", GID_CHANGE) == 2 * entries
        catch_up(lab, snoop)
        events = snoop.events(event="port", device=device, gid=EXTRA)
    finally:
        change("del")
    assert sorted((event["change"], event["gid_index"], event["gid_type"], event["error"] or "")
                  for event in events) == sorted(
        [("added", *entry, "") for entry in (*before.items(), *after.items())] +
        [("removed", *entry, "EADDRNOTAVAIL") for entry in before.items()])
    assert {(event["name"], event["port"], event["pid"]) for event in events} == {
        ("GID_CHANGE", 1, None)}
    assert events[entries]["hint"].startswith(f"{EXTRA} was the local address of 2 connected QPs")
    assert events[-1]["hint"].startswith(f"{EXTRA} is back, but not for 2 connected QPs")
    if device in COMPLETING:
        event = snoop.event(pid=pair.pid, qpn=pair.sender, error=error)
        assert event["hint"].startswith(f"this QP's GID {EXTRA} was removed from its port")


@pytest.mark.parametrize("device", DEVICES)
def test_an_overrun_is_one_line(lab, snoop, device):
    pair = Pair(lab, device)
    # So that no pause of the emulator's is taken for the end of the overrun.
    with snoop.stopped():
        room = pair.ask("overrun", 52)
        count = 52 - room if device == "rxe0" else 1
        wait_for(lambda: pair.ask("events", CQ_ERR) == count, "the program's events")
    event = snoop.event(pid=pair.pid, event="async")
    assert (event["error"], event["object"], event["count"]) == ("CQ_ERR", "cq", count)
    assert "overran" in event["hint"]


@pytest.mark.parametrize("device", COMPLETING)
def test_path_mtus_that_differ(lab, snoop, device):
    pair = Pair(lab, device, mtu=512)
    assert STATUSES[pair.ask("write", 16384)] == "REM_INV_REQ_ERR"
    event = snoop.event(pid=pair.pid, qpn=pair.sender, error="REM_INV_REQ_ERR")
    assert "MTU" in event["hint"] and "1024" in event["hint"]
    if device == "mlx5_0":
        event = snoop.event(pid=pair.pid, qpn=pair.receiver, error="QP_REQ_ERR")
        assert "MTU" in event["hint"] and "512" in event["hint"]


@pytest.mark.skipif(not HAS_BTF, reason="rxe's completions are unseen")
@pytest.mark.skipif(KERNEL <= (6, 1), reason="its rxe answers that send with REM_OP_ERR")
def test_rxe_fails_the_receive_too(lab, snoop):
    pair = Pair(lab, "rxe0", mtu=512)
    assert STATUSES[pair.ask("send", 16384)] == "REM_INV_REQ_ERR"
    hint = snoop.event(pid=pair.pid, qpn=pair.receiver, error="REM_INV_REQ_ERR")["hint"]
    assert "MTU" in hint and "this QP refused" in hint


def test_a_qps_wrs_rule_causes_out(lab, snoop):
    pair = Pair(lab, "mlx5_0")
    assert STATUSES[pair.ask("send", 128)] == "REM_INV_REQ_ERR"
    event = snoop.event(pid=pair.pid, qpn=pair.sender, error="REM_INV_REQ_ERR")
    assert event["hint"].endswith(" is longer than its receive buffer")
    assert " or " not in event["hint"]


def test_an_xrc_targets_event(lab, snoop):
    pair = Pair(lab, "mlx5_0")
    qpn = pair.ask("xrc", 0)
    wait_for(lambda: pair.ask("events", LAST_WQE_REACHED), "the program's event")
    event = snoop.event(pid=pair.pid, event="async")
    assert (event["name"], event["count"], event["error"]) == ("QP_LAST_WQE_REACHED", 1, None)
    assert event["qpn"] == qpn or not HAS_BTF


def test_a_devx_qps_event(lab, snoop):
    load = lab.workload("open mlx5_0", "devx-pairs 1", "devx-fail")
    event = snoop.event(pid=load.pid, event="async", error="QP_ACCESS_ERR")
    assert (event["qpn"], event["count"]) == (load.ends[1]["qpn"], 1)


@pytest.mark.slow
def test_a_device_is_removed(lab, snoop):
    pairs = [Pair(lab, "mlx5_0") for _ in range(2)]
    address = Path("/sys/class/infiniband/mlx5_0/device").resolve().name
    run("devlink", "dev", "reload", f"pci/{address}")
    harness.bring_up("mlx5_0")
    assert [pair.ask("events", DEVICE_FATAL) for pair in pairs] == [1, 1]
    event = snoop.event(error="DEVICE_FATAL")
    assert (event["event"], event["device"], event["count"]) == ("port", "mlx5_0", 1)
    assert "was removed while it was open" in event["hint"]
