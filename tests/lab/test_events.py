"""Real failures, each with its event, its owner and its hint. One rdmasnoop watches them all."""
import errno
import re
from pathlib import Path

import pytest

import harness
from harness import (ADDRESS, DEVICES, HAS_BTF, IS_OLDEST, PATIENCE, PEER, gid_options,
                     run, wait_for)
from tenants import NOBODY, Pod, inside

pytestmark = [pytest.mark.every_kernel, pytest.mark.every_stack]
MIB = 1 << 20


@pytest.fixture(scope="module")
def snoop(tmp_path_factory):
    with harness.watching_events(tmp_path_factory.mktemp("events")) as snoop:
        yield snoop


def pair(device, *before):
    return (f"open {device}", *before, "create rc post 16", "connect")


@pytest.mark.parametrize("device", DEVICES)
def test_healthy_qp_lifecycle(lab, snoop, device):
    pod = Pod("ml", f"healthy-{DEVICES.index(device)}")
    load = lab.workload(*pair(device), "churn 1 12345", launcher=inside(pod.cgroup, RANK=3))
    sender, receiver = (end["qpn"] for end in load.ends)
    snoop.event(pid=load.pid, event="dereg_mr")
    load.do("close", "exit")
    snoop.event(pid=load.pid, event="destroy_qp", qpn=receiver)

    events = snoop.events(pid=load.pid)
    assert [(event["event"], event.get("from"), event.get("to"))
            for event in events if event["qpn"] == sender] == [
        ("create_qp", None, None), ("modify_qp", "RESET", "INIT"), ("modify_qp", "INIT", "RTR"),
        ("modify_qp", "RTR", "RTS"), ("destroy_qp", None, None)]
    assert snoop.event(pid=load.pid, qpn=sender, to="RTR")["peer"]["qpn"] == receiver
    for event in events:
        assert (event["error"], event["hint"], event["count"]) == (None, None, 1)
        assert (event["comm"], event["device"], event["rank"]) == ("workload", device, 3)
        assert (event["pod"], event["container"]) == (pod.pod, pod.container)
    assert [event["time"] for event in events] == sorted(event["time"] for event in events)

    made = snoop.event(pid=load.pid, event="reg_mr", length=12345)
    freed = snoop.events(pid=load.pid, event="dereg_mr")[0]
    assert int(made["address"], 16) == load.state["address"]
    assert freed["length"] == (12345 if HAS_BTF else None)
    assert 0 < made["duration_ns"] < 1e10 and 0 < freed["duration_ns"] < 1e10
    load.process.wait()
    pod.remove()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.smoke
def test_over_the_memlock_limit(lab, snoop, device):
    load = lab.workload(f"open {device}", f"memlock {MIB}", "register 409600", f"register {MIB}",
                        launcher=NOBODY)
    assert load.state["errno"] == errno.ENOMEM
    status = Path(f"/proc/{load.pid}/status").read_text()
    pinned = 1024 * int(re.search(r"VmPin:\s*(\d+)", status)[1])

    event = snoop.event(pid=load.pid, error="ENOMEM")
    assert (event["event"], event["uid"], event["length"]) == ("reg_mr", 65534, MIB)
    assert (event["memlock_limit"], event["pinned_bytes"]) == (MIB, pinned)
    assert event["hint"].startswith(f"1MiB more, with {pinned // 1024}KiB pinned already, is over "
                                    "the process's memlock limit of 1MiB; raise it")


def test_commands_by_write(lab, snoop):
    load = lab.workload("no-ioctl", "open rxe0", "create rc post 16", "misconnect no-grh")
    event = snoop.event(pid=load.pid, to="RTR")
    assert (event["error"], event["qpn"]) == ("EINVAL", load.ends[0]["qpn"])
    assert "RoCE needs a GRH" in event["hint"]
    assert [event for event in snoop.events(pid=load.pid) if event["error"]] == [event]


def test_a_queue_over_the_memlock_limit(lab, snoop):
    load = lab.workload("open mlx5_0", f"memlock {MIB}", "cq 30000")
    event = snoop.event(pid=load.pid, error="ENOMEM")
    assert event["event"] == "create_cq"
    assert event["hint"].startswith("2MiB more,") and "memlock limit of 1MiB" in event["hint"]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("how, hint", [("unmapped", "is not all mapped"),
                                       ("read-only", "is mapped read-only")])
def test_memory_that_cannot_be_pinned(lab, snoop, device, how, hint):
    load = lab.workload(f"open {device}", f"memlock {MIB}", f"register 8192 {how}")
    assert load.state["errno"] == errno.EFAULT
    event = snoop.event(pid=load.pid, error="EFAULT")
    assert (event["event"], event["length"], event["address"], event["dmabuf"]) == (
        "reg_mr", 8192, hex(load.state["address"]), False)
    assert event["peer_memory"] is None
    assert hint in event["hint"] and "memlock" not in event["hint"]


@pytest.mark.parametrize("how, to, hint", [
    ("no-grh", "RTR", "RoCE needs a GRH"),
    ("empty-gid", "RTR", "GID index 9 is empty on port 1"),
    ("ipv6", "RTR", f"on lab0) and the peer's {ADDRESS} are of different IP versions"),
    ("no-port", "RTR", "ah_attr.port_num is 0, but " + ("the QP is on port 1" if HAS_BTF else "")),
    ("skip", "RTS", "a QP in INIT cannot go to RTS"),
])
def test_failed_transition(lab, snoop, how, to, hint):
    load = lab.workload("open rxe0", "create rc post 16", f"misconnect {how}")
    event = snoop.event(pid=load.pid, to=to)
    assert (event["event"], event["error"]) == ("modify_qp", errno.errorcode[load.state["errno"]])
    assert event["duration_ns"] > 0
    assert event["qpn"] == load.ends[0]["qpn"]
    # uverbs refuses a wrong port by itself, which may be before any query has found the state.
    assert event["from"] in (("INIT",) if HAS_BTF or how != "no-port" else ("INIT", None))
    assert hint in event["hint"]


# Without BTF, only mlx5's completions can be read.
COMPLETING = DEVICES if HAS_BTF else ["mlx5_0"]


def check_completion(snoop, load, error, hint, flushes):
    sender, receiver = load.ends
    first = snoop.event(pid=load.pid, qpn=sender["qpn"], error=error)
    peer = PEER[first["device"]]
    assert (first["event"], first["count"], first["peer"]["qpn"]) == (
        "completion_error", 1, receiver["qpn"])
    assert first["hint"].startswith(f"the peer {peer} (QP {receiver['qpn']}) {hint}")
    assert "length" not in first and "opcode" not in first
    assert sender["errors"] == 1 + flushes
    if flushes:
        flush = snoop.event(pid=load.pid, qpn=sender["qpn"], error="WR_FLUSH_ERR")
        assert (flush["count"], flush["hint"]) == (
            flushes, f"these only follow from this QP's {error}")
        assert snoop.events().index(first) < snoop.events().index(flush)
    return first


@pytest.mark.parametrize("device", COMPLETING)
@pytest.mark.smoke
@pytest.mark.infiniband
def test_retries_exceeded(lab, snoop, device):
    load = lab.workload(*pair(device, "timeout 14"), "drop-receiver", "post 12", "settle")
    event = check_completion(snoop, load, "RETRY_EXC_ERR", "acknowledged nothing", flushes=11)
    assert (event["status"], event["vendor_err"]) == (12, 0 if device == "rxe0" else 129)
    load.do("exit")
    snoop.event(pid=load.pid, event="destroy_qp", qpn=event["qpn"])
    assert snoop.events(pid=load.pid, error="RETRY_EXC_ERR") == [event]
    assert "port is down" not in event["hint"]


@pytest.mark.parametrize("ending", ["give-up close", "give-up"])
def test_failure_just_before_the_end(lab, snoop, ending):
    load = lab.workload(*pair("mlx5_0", "timeout 14"), "drop-receiver")
    with snoop.stopped():
        load.begin("post 12", ending)
        assert load.process.wait(PATIENCE) == 1
    event = snoop.event(pid=load.pid, error="RETRY_EXC_ERR")
    assert (event["qpn"], event["peer"]["qpn"]) == tuple(end["qpn"] for end in load.ends)
    assert (event["vendor_err"], event["found_at_end"]) == (129, True)


@pytest.mark.parametrize("device", COMPLETING)
def test_rnr_retries_exceeded(lab, snoop, device):
    load = lab.workload(*pair(device, "starve"), "post 1 sends", "settle")
    check_completion(snoop, load, "RNR_RETRY_EXC_ERR", "had no receive posted", flushes=0)


@pytest.mark.parametrize("device", COMPLETING)
def test_wrong_rkey(lab, snoop, device):
    load = lab.workload(*pair(device), "fail")
    check_completion(snoop, load, "REM_ACCESS_ERR", "refused access to its memory: the rkey", 0)
    target = load.ends[1]
    flush = snoop.event(pid=load.pid, qpn=target["qpn"], error="WR_FLUSH_ERR")
    assert flush["count"] == target["errors"] > 100
    if device == "mlx5_0":
        event = snoop.event(pid=load.pid, event="async")
        assert (event["error"], event["qpn"]) == ("QP_ACCESS_ERR", target["qpn"])
        assert "wrong rkey" in event["hint"]


@pytest.mark.parametrize("device", COMPLETING)
def test_flushes_that_were_asked_for_are_no_failure(lab, snoop, device):
    load = lab.workload(*pair(device), "drain")
    assert snoop.event(pid=load.pid, event="flush")["count"] == 128
    assert {event["error"] for event in snoop.events(pid=load.pid)} == {None}


@pytest.mark.skipif(IS_OLDEST, reason="its mlx5_core has no such tracepoint")
def test_firmware_refuses_a_command(lab, snoop):
    load = lab.workload("open mlx5_0", "devx 0x500 faulty")
    assert snoop.event(pid=load.pid, event="devx_obj_create")["error"] == "EREMOTEIO"
    event = snoop.event(pid=load.pid, event="firmware")
    assert [event[name] for name in ("error", "command", "opcode", "reason", "syndrome")] == [
        "EINVAL", "CREATE_QP", "0x500", "bad parameter", "0xc0de0500"]


@pytest.mark.smoke
def test_connection_to_nobody(lab, snoop):
    client = lab.spawn("rping", "-c", "-a", ADDRESS, "-p", 7301)
    assert client.wait(PATIENCE) != 0
    event = snoop.event(pid=client.pid, error="ECONNREFUSED")
    assert [event[name] for name in ("event", "name", "reason", "comm", "dst")] == [
        "cm", "REJECTED", "INVALID_SERVICE_ID", "rping", f"{ADDRESS}:7301"]
    assert re.fullmatch(rf"{ADDRESS}:\d+", event["src"])
    assert event["hint"].startswith(f"nothing listens on {ADDRESS}:7301;")


def test_connection_that_the_server_refuses(lab, snoop):
    server = lab.workload("refuse 7302")
    client = lab.spawn("rping", "-c", "-a", ADDRESS, "-p", 7302)
    refused = snoop.event(pid=client.pid, error="ECONNREFUSED")
    assert refused["reason"] == "CONSUMER_DEFINED" and "program there refused" in refused["hint"]
    sent = snoop.event(pid=server.pid, name="REJECT_SENT")
    assert (sent["src"], sent["dst"]) == (refused["dst"], refused["src"])


def test_connection_that_works(lab, snoop):
    server = lab.spawn("rping", "-s", "-a", ADDRESS, "-p", 7303, "-C", 1)
    wait_for(lambda: harness.resources("cm_id", "pid", server.pid, "state", "LISTEN"), "a listener")
    client = lab.spawn("rping", "-c", "-a", ADDRESS, "-p", 7303, "-C", 1)
    assert client.wait(PATIENCE) == server.wait(PATIENCE) == 0
    for process in client, server:
        snoop.event(pid=process.pid, event="destroy_qp")
        assert {event["error"] for event in snoop.events(pid=process.pid)} == {None}
    accepted = snoop.event(pid=server.pid, name="ESTABLISHED")
    answered = snoop.event(pid=client.pid, name="CONNECT_RESPONSE")
    assert (accepted["src"], accepted["dst"]) == (answered["dst"], answered["src"])


@pytest.mark.parametrize("device", DEVICES)
def test_healthy_perftest_has_no_failure(lab, snoop, device):
    port = 18700 + DEVICES.index(device)
    command = ["ib_send_bw", "-d", device, "-n", 50, "-s", 512, "-F", "-N", "-p", port]
    command += gid_options(device)
    server = lab.spawn(*command)
    wait_for(lambda: harness.is_listening(port), "the server")
    client = lab.spawn(*command, "127.0.0.1")
    for process in client, server:
        process.wait(PATIENCE)
        snoop.event(pid=process.pid, event="destroy_qp")
        assert snoop.event(pid=process.pid, to="RTR")["comm"] == "ib_send_bw"
        assert {event["error"] for event in snoop.events(pid=process.pid)} == {None}


def test_absent_peer_and_then_no_link(second_link, lab, snoop):
    load = lab.workload("open rxe1", "create rc post 16", "misconnect stranger")
    event = snoop.event(pid=load.pid, to="RTR")
    assert (event["error"], event["gid_index"]) == ("ETIMEDOUT", 1)
    assert (event["local"]["gid"], event["peer"]["gid"]) == ("198.51.100.1", "198.51.100.2")
    assert event["duration_ns"] > 5e8
    assert "answered ARP or ND from GID index 1 (198.51.100.1 on lab1)" in event["hint"]

    run("ip", "link", "set", "lab1", "down")
    down = wait_for(lambda: snoop.events(event="port", error="ENETDOWN"), "the event")[0]
    assert [down[name] for name in ("name", "device", "port", "pid")] == [
        "PORT_ERR", "rxe1", 1, None]
    assert "link went down" in down["hint"]
    assert "warn port       rxe1/1: DOWN" in run(harness.RDMASNOOP, "doctor", "-d", "rxe1").stdout
