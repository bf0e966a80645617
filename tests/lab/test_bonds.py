"""Bonds, and the pauses and link errors of RoCE ports. tests/cli/test_bonds.py has more layouts."""
import json
import os
import re
import signal
import socket
from pathlib import Path

import pytest

import metrics
from harness import IS_INFINIBAND, RDMASNOOP, SANITIZED, bring_up, run, wait_for
from model import Model
from tenants import NOBODY, PAIR
from trees import Tree, link, write

pytestmark = pytest.mark.skipif(IS_INFINIBAND, reason="these are Ethernet's")

HEALTH = ("drops", "errors", "congestion")
NET = Path("/sys/class/net")
PFCC = 0x5007  # the register of the pause settings, which only ethtool's counters need
HAS_STANDARD_STATISTICS = tuple(map(int, os.uname().release.split(".")[:2])) >= (5, 13)


def netdev_of(device):
    [name] = os.listdir(f"/sys/class/infiniband/{device}/device/net")
    return name


def ip(*lines):
    run("ip", "-batch", "-", input="\n".join(lines) + "\n")


def health(rows):
    rows = list(rows)
    return [sum(row[name] or 0 for row in rows) for name in HEALTH]


def members(rows, netdev):
    return [member for row in rows for member in row["members"] if member["netdev"] == netdev]


def recorded(path, device):
    totals = json.loads(run(SANITIZED, "report", "-j", "--show", "totals", path).stdout)
    [port] = [port for port in totals["ports"] if port["device"] == device]
    return port


def start_recording(lab, path):
    """Returns a function that ends it."""
    ready = path.with_suffix(".ready")
    recorder = lab.spawn(*lab.recorder(path, "--ready-file", ready))
    wait_for(ready.exists, "the recorder")

    def stop():
        recorder.send_signal(signal.SIGINT)
        assert recorder.wait() == 0

    return stop


@pytest.mark.every_stack
@pytest.mark.every_kernel
def test_pauses_and_link_errors_count_once(lab, model, tmp_path):
    model.add_faults(pauses=1000, fcs=1000, discards=1000)
    stop_recording = start_recording(lab, tmp_path / "run.jsonl")
    start = model.mark()
    lab.admit_all()
    snoop = lab.snoop("ports", "-j", "-d", "mlx5_0", "0.1", launcher=NOBODY, program=SANITIZED)
    model.add_faults(pauses=70, fcs=5, discards=300)
    wait_for(lambda: health(snoop.rows()) == [300, 5, 70], "the faults")
    model.set_link(False)
    wait_for(lambda: health(snoop.rows()) == [300, 6, 70], "the link's fall")
    rows = snoop.stop().rows()
    end = model.mark()
    stop_recording()

    assert not any(row["partial"] or "members" in row for row in rows)
    moved = {}
    for row in rows:
        for name, change in row["changes"].items():
            moved[name] = moved.get(name, 0) + (change or 0)
    assert {name: change for name, change in moved.items() if change} == {
        "rx_pause_ctrl_phy": 70, "rx_prio3_pause": 70, "rx_prio3_pause_duration": 70 * 50,
        "rx_crc_errors_phy": 5, "rx_discards_phy": 300, "rx_prio3_discards": 300,
        "link_down_events_phy": 1}
    port = recorded(tmp_path / "run.jsonl", "mlx5_0")
    assert (health([port]), port["partial"]) == ([300, 6, 70], [])
    # A reading asks for that register 8 times. `ports` makes one a second, and `record` one in 5 s.
    asked = sum(command.object == PFCC for command in model.log(start, end))
    assert 0 < asked <= 8 * (1.3 * (end.time - start.time) + 4)


@pytest.mark.every_stack
def test_the_last_report_waits_for_faults_that_exceed_the_limit(lab, model, tmp_path):
    """One port's counters take more than this limit, as eight ports' take more than the default."""
    load = lab.workload(*PAIR)
    path = tmp_path / "run.jsonl"
    recorder = lab.snoop("record", "-o", path, "--max-queries", 50, "-p", load.pid)
    load.do("chain 300")
    model.add_faults(pauses=70, fcs=5, discards=300)
    load.do("exit")
    recorder.finish()

    port = recorded(path, "mlx5_0")
    assert (health([port]), port["partial"]) == ([300, 5, 70], [])
    lines = map(json.loads, path.read_text().splitlines())
    last = [line for line in lines if line["type"] == "interval"][-1]
    assert [port["unaccounted"]["tx_bytes"] is not None for port in last["ports"]
            if port["device"] == "mlx5_0"] == [True]


def test_the_table_leaves_ethtool_alone(lab, model):
    start = model.mark()
    lab.snoop("-j", "0.2").next_report()
    assert not any(command.object == PFCC for command in model.log(start))


def test_reports_go_on_while_ethtool_hangs(lab, model):
    snoop = lab.snoop("ports", "-j", "-d", "mlx5_0", "0.1", program=SANITIZED)
    model.add_faults(pauses=70)
    wait_for(lambda: health(snoop.rows()) == [0, 0, 70], "the pauses")
    model.hold("ACCESS_REG", 50, number=PFCC, times=1)
    wait_for(model.held, "ethtool to hang")
    for _ in range(3):
        [row] = snoop.next_report()["rows"]
    assert model.held() and "congestion" in row["partial"]
    model.release("ACCESS_REG")
    wait_for(lambda: not snoop.rows()[-1]["partial"], "a reading")
    model.add_faults(pauses=5)
    wait_for(lambda: health(snoop.rows()) == [0, 0, 75], "more pauses")
    snoop.stop()


def made_up_interface(directory, name):
    """It passes for the real one, to rdmasnoop under the launcher that is returned too."""
    write(directory / name, **{file: (NET / name / file).read_text().strip()
                               for file in ("ifindex", "address")})
    return directory / name, ["unshare", "--mount", "sh", "-c",
                              f'mount --bind {directory} {NET} && exec "$@"', "-"]


@pytest.mark.skipif(not HAS_STANDARD_STATISTICS, reason="ethtool has no standard statistics")
def test_another_driver_has_the_standard_statistics(lab, model, tmp_path):
    interface, launcher = made_up_interface(tmp_path / "net", netdev_of("mlx5_0"))
    link(interface / "device/driver", tmp_path / "newcomer")
    snoop = lab.snoop("ports", "-j", "-d", "mlx5_0", "600", launcher=launcher, program=SANITIZED)
    model.add_faults(pauses=9, fcs=4)
    [row] = snoop.stop().rows()
    assert row["changes"] == {"rx_pause_frames": 9, "FrameCheckSequenceErrors": 4}
    assert health([row]) == [0, 4, 9]


@pytest.mark.every_stack
def test_a_members_traffic_is_that_of_its_physical_port(lab, model, tmp_path):
    """The bond is made up, as a real one needs two models. Linux 5.10 has only `ethtool -S`."""
    name, bond = netdev_of("mlx5_0"), tmp_path / "net/bond0"
    interface, launcher = made_up_interface(bond.parent, name)
    (interface / "device").symlink_to((NET / name / "device").resolve())
    link(bond.parent / "other/device/driver", tmp_path / "mlx5_core")
    write(bond / "bonding")
    for member in interface, bond.parent / "other":
        Tree.enslave(bond, member)
    load = lab.workload(*PAIR)
    snoop = lab.snoop("ports", "-j", "-d", "mlx5_0", "0.3", launcher=launcher, program=SANITIZED)
    before = model.port()
    load.do("chain 300")
    snoop.next_report()
    rows = members(snoop.stop().rows(), name)
    for ours, theirs in ("tx_bytes", "bytes"), ("rx_packets", "rx_packets"):
        assert sum(row[ours] or 0 for row in rows) == model.port()[theirs] - before[theirs] > 0
    source = "OctetsTransmittedOK" if HAS_STANDARD_STATISTICS else "tx_bytes_phy"
    assert source in rows[-1]["counters"]


def test_a_container_reads_its_hosts_interface_and_not_its_own():
    name = netdev_of("mlx5_0")
    index = int((NET / name / "ifindex").read_text())

    def row(*launcher):
        script = f'ip link add {name} index {index} type dummy && exec "$@"'
        result = run("unshare", "--net", "sh", "-c", script, "-", *launcher, RDMASNOOP, "ports",
                     "-j", "-d", "mlx5_0", "50ms", "1")
        return json.loads(result.stdout)["rows"][0]

    root, nobody = row(), row(*NOBODY)
    assert (root["changes"], root["partial"]) == ({}, []) and "rx_prio3_pause" in root["counters"]
    assert (nobody["tx_bytes"], nobody["partial"]) == (0, list(HEALTH))
    assert "another network namespace" in nobody["note"]


@pytest.fixture
def soft_bond():
    """rxe1, on an active-backup bond of the veths `left` and `right`."""
    run("modprobe", "veth")
    run("modprobe", "bonding", "max_bonds=0")
    ip("link add bond0 type bond mode active-backup miimon 50",
       *(line for name in ("left", "right") for line in (
           f"link add {name} type veth peer name {name}-end", f"link set {name} master bond0",
           f"link set {name}-end up")),
       "link set bond0 addrgenmode none up")
    wait_for(lambda: all((NET / name / "bonding_slave/mii_status").read_text() == "up\n"
                         for name in ("left", "right")), "the members")
    ip("link set bond0 type bond active_slave left")
    run("rdma", "link", "add", "rxe1", "type", "rxe", "netdev", "bond0")
    yield
    run("rdma", "link", "delete", "rxe1")
    ip(*(f"link delete {name}" for name in ("bond0", "left", "right")))


@pytest.mark.every_stack
def test_members_of_a_bond_under_rxe(soft_bond, lab):
    def send(count):
        with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as end:
            end.bind(("bond0", 0))
            for _ in range(count):
                end.send(b"\xff" * 6 + b"\x02" * 6 + b"\x88\xb5" + bytes(986))

    def states():
        return [member["state"] for member in snoop.next_report()["rows"][0]["members"]]

    snoop = lab.snoop("ports", "-j", "-d", "rxe1", "0.2", program=SANITIZED)
    assert states() == ["ACTIVE", "BACKUP"]
    send(30)
    ip("link set left-end down")
    wait_for(lambda: states() == ["DOWN", "ACTIVE"], "the failover")
    send(7)
    rows = snoop.stop().rows()
    assert {row["device"] for row in rows} == {"rxe1"} and health(rows)[1] == 1
    for name, frames, errors in ("left", 30, 1), ("right", 7, 0):
        assert sum(member["tx_bytes"] for member in members(rows, name)) == 1000 * frames
        assert health(members(rows, name))[1] == errors
    assert [member["rate_bps"] for member in rows[-1]["members"]] == [None, 10**10]


def probe_again(models, paired):
    driver = Path("/sys/bus/pci/drivers/mlx5_core")
    functions = sorted(path.name for path in driver.glob("0000:*"))
    for function in functions:
        (driver / "unbind").write_text(function)
    for model, function in zip(models, functions):
        model.pair(paired)
        (driver / "bind").write_text(function)
    bring_up("mlx5_0", "mlx5_1")


@pytest.fixture
def lag():
    """mlx5_bond_0, whose bond the driver offloads. Gives the two models, and their interfaces."""
    if not Path("/sys/class/infiniband/mlx5_1").exists():
        pytest.skip("it needs scripts/lab --devices 2")
    models = [Model(0), Model(1)]
    probe_again(models, True)
    names = [netdev_of(model.device) for model in models]
    run("modprobe", "bonding", "max_bonds=0")
    ip("link add bond0 type bond mode balance-xor miimon 50",
       *(line for name in names for line in (
           f"address flush dev {name}", f"link set {name} down", f"link set {name} master bond0")),
       "address add 203.0.113.1/28 dev bond0", "link set bond0 mtu 4200 up")
    wait_for(lambda: "cb00:7101" in run("cat", "/sys/class/infiniband/mlx5_bond_0/ports/1/gids/3",
                                        check=False).stdout, "the bond's device")
    yield models, names
    models[1].set_link(True)
    ip("link delete bond0")
    probe_again(models, False)


@pytest.mark.two_devices
def test_members_of_a_roce_lag(lag, lab, tmp_path):
    (first, second), (busy, idle) = lag
    load = lab.workload("open mlx5_bond_0", *PAIR[1:])
    before = first.port()
    stop_recording = start_recording(lab, tmp_path / "run.jsonl")
    snoop = lab.snoop("ports", "-j", "-d", "mlx5_bond_0", "0.3", program=SANITIZED)
    load.do("chain 300")
    first.add_faults(pauses=11)
    second.add_faults(fcs=3)
    second.set_link(False)
    wait_for(lambda: health(snoop.rows()) == [0, 4, 11], "the faults")
    wait_for(lambda: members(snoop.next_report()["rows"], idle)[0]["state"] == "DOWN", "its state")
    rows = snoop.stop().rows()
    stop_recording()

    # The model sends everything through its own port.
    sent = first.port()["bytes"] - before["bytes"]
    for ports in rows, [recorded(tmp_path / "run.jsonl", "mlx5_bond_0")]:
        assert sent > 0 and abs(sum(port["tx_bytes"] for port in ports) - sent) < 4
        assert health(ports) == [0, 4, 11]
        for name, size, faults in (busy, sent, [0, 0, 11]), (idle, 0, [0, 4, 0]):
            assert sum(member["tx_bytes"] for member in members(ports, name)) == size
            assert health(members(ports, name)) == faults
    text = run(RDMASNOOP, "ports", "-d", "mlx5_bond_0", "0.1", "1").stdout
    assert re.search(rf"^mlx5_bond_0/1 ACTIVE .*\n  {busy} +ACTIVE +100Gb/s .*\n  {idle} +DOWN ",
                     text, re.M)

    lab.snoop("serve", "0.3")
    page = metrics.await_page()
    assert [metrics.total(page, "port_member_up", member=name) for name in (busy, idle)] == [1, 0]
    assert metrics.total(page, "port_member_bytes_total", direction="tx") == first.port()["bytes"]
    assert len(metrics.samples(page, "port_bytes_total", device="mlx5_bond_0")) == 2
    errors = metrics.samples(page, "port_statistic_total", counter="rx_crc_errors_phy")
    assert [labels["member"] for labels, _ in errors] == [busy, idle] and errors[1][1] >= 3
    run(metrics.PROGRAMS / "promtool", "check", "metrics", input=page)
