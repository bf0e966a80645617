"""Live ports, and owners reconciled with them. tests/cli/test_ports.py has the broken counters."""
import json
import re
import socket
import subprocess
from pathlib import Path

import pytest

import metrics
from harness import MLX5_HEADER_BYTES, RDMASNOOP, SANITIZED, add_up, run, wait_for
from tenants import NOBODY, PAIR

# Each DEVX write has 64 packets, so the port counts whole words of 4 bytes.
UNSEEN_WRITES = "devx-post 600 65536"
UNSEEN_BYTES = 600 * (65536 + 64 * MLX5_HEADER_BYTES)
# Its queues are as if in a GPU's memory.
DEVX = ("open mlx5_0", "devx-pairs 1 moved")
PPCNT = 0x5008  # the register that has a port's error counters
RXE_COUNTS_BYTES = Path("/sys/class/infiniband/rxe0/ports/1/hw_counters/sent_bytes").exists()


def ports(*arguments, launcher=NOBODY):
    """The rows of one report, by device."""
    result = run(*launcher, RDMASNOOP, "ports", "-j", *arguments, "50ms", "1")
    return {row["device"]: row for row in json.loads(result.stdout)["rows"]}


def packets_of(load):
    return sum(end["packets"] for end in load.ends)


def reconciled_bytes(snoop):
    """The bytes that mlx5_0 sent in all: by its own count, by its owners', and the rest."""
    entries = [port for report in snoop.reports() for port in report["ports"]
               if port["device"] == "mlx5_0"]
    return tuple(sum(figures["tx_bytes"] for figures in part) for part in (
        entries, [port["accounted"] for port in entries],
        [port["unaccounted"] for port in entries]))


@pytest.mark.every_kernel
@pytest.mark.infiniband
def test_ports_without_root(lab):
    nic = lab.workload(*PAIR)
    soft = lab.workload("open rxe0", "create uc post 256", "connect")
    lab.admit_all()
    snoop = lab.snoop("ports", "-j", "0.1", launcher=NOBODY, program=SANITIZED)
    nic.do("chain 300")
    soft.do("sends 40")
    snoop.next_report()
    snoop.stop()

    def total(device, field):
        return sum(row[field] for row in snoop.rows(device=device))

    wire_bytes = add_up(nic.ends)["write"][1] + MLX5_HEADER_BYTES * packets_of(nic)
    assert abs(total("mlx5_0", "tx_bytes") - wire_bytes) < 4
    assert total("mlx5_0", "rx_packets") == packets_of(nic)
    assert total("rxe0", "tx_packets") == total("rxe0", "rx_packets") == packets_of(soft)
    row = snoop.rows(device="rxe0")[-1]
    assert [row[name] for name in ("state", "driver", "netdev")] == ["ACTIVE", "rdma_rxe", "lab0"]
    if RXE_COUNTS_BYTES:
        assert 1 < total("rxe0", "tx_bytes") / add_up(soft.ends)["send"][1] < 1.1
    else:
        assert (row["tx_bytes"], row["note"]) == (None, "the driver has no byte counter")
    [theirs] = json.loads(run("rdma", "-j", "statistic", "show", "link", "rxe0/1").stdout)
    del theirs["ifname"], theirs["port"]
    assert theirs.items() <= row["counters"].items()


@pytest.fixture
def restricted(model):
    """As a virtual function's firmware is."""
    model.refuse("ACCESS_REG", PPCNT)


@pytest.mark.infiniband
def test_restricted_counters_are_not_asked_for_again(model, restricted):
    start = model.mark()

    def refusals():
        return sum(bool(command.status) for command in model.log(start))

    before = refusals()
    run(RDMASNOOP, "ports", "--counter", "port_rcv_data", "10ms", "3")
    assert refusals() == before
    lines = run(RDMASNOOP, "ports", "-j", "-d", "mlx5_0", "10ms", "20").stdout.splitlines()
    [row] = json.loads(lines[-1])["rows"]
    assert (row["tx_bytes"], row["counters"]["symbol_error"]) == (0, None)
    # The errors among the hw_counters can still be read.
    assert "errors" in row["partial"] and "cannot be read" in row["note"]
    assert refusals() - before == list(row["counters"].values()).count(None)


@pytest.mark.long
def test_restricted_counters_in_metrics(lab, restricted):
    lab.snoop("serve", "0.3")
    wait_for(lambda: metrics.total(metrics.page(), "port_active") == 2, "the ports")
    page = metrics.page()
    which = {"device": "mlx5_0", "counter": "symbol_error"}
    assert metrics.total(page, "port_statistic_unusable", reason="unreadable", **which) == 1
    assert metrics.total(page, "port_statistic_total", **which) is None
    assert metrics.total(page, "port_bytes_total", device="mlx5_0") is not None
    run(metrics.PROGRAMS / "promtool", "check", "metrics", input=page)


def test_a_millisecond_is_warned_of():
    result = run(*NOBODY, RDMASNOOP, "ports", "-d", "rxe0", "1ms", "50")
    assert result.stdout.count("rxe0/1 ACTIVE") == 50
    [line] = result.stderr.splitlines()
    lifespan = int(run("cat", "/sys/class/infiniband/rxe0/ports/1/hw_counters/lifespan").stdout)
    assert f"caches the hw_counters of rxe0 for {lifespan} ms" in line


def test_counter_of_ethtool(second_link):
    # veth counts only what it receives by polling.
    run("ethtool", "-K", "lab1-end", "tso", "off")
    run("ethtool", "-K", "lab1", "gro", "on")
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as end:
        end.bind(("lab1-end", 0))
        for _ in range(25):
            end.send(b"\xff" * 6 + b"\x02" * 6 + b"\x88\xb5" + bytes(50))
    run("ip", "link", "set", "lab1-end", "down")
    theirs = re.search(r"rx_queue_0_xdp_packets: (\d+)", run("ethtool", "-S", "lab1").stdout)
    ours = ports("--counter", "RX_queue_0_xdp_packets")["rxe1"]["counters"]
    assert ours["rx_queue_0_xdp_packets"] == int(theirs[1]) >= 25


def test_sysfs_of_another_namespace():
    launcher = ["unshare", "--net", "--mount", "sh", "-c", 'mount -t sysfs none /sys && exec "$@"',
                "-"]
    rows = ports(launcher=launcher)
    assert rows["rxe0"]["total"]["tx_packets"] is not None
    assert rows["mlx5_0"]["tx_bytes"] is None
    assert "another network namespace" in rows["mlx5_0"]["note"]


def test_owners_against_the_port(lab):
    snoop = lab.snoop("-j", "0.2", program=SANITIZED)
    load, unseen = lab.workload(*PAIR), lab.workload(*DEVX)
    snoop.next_report()
    load.do("chain 300")
    snoop.next_report()
    unseen.do(UNSEEN_WRITES)
    snoop.next_report()
    payload, headers = add_up(load.ends)["write"][1], MLX5_HEADER_BYTES * packets_of(load)
    carried, owned, rest = reconciled_bytes(snoop.stop())
    assert abs(carried - (payload + headers + UNSEEN_BYTES)) < 4
    assert (owned, rest) == (payload, carried - payload)
    assert {port["unaccounted"]["tx_bytes"] for report in snoop.reports()
            for port in report["ports"] if port["device"] == "rxe0"} == {
                0 if RXE_COUNTS_BYTES else None}


@pytest.mark.every_stack
def test_unseen_owner_gets_the_port_only_while_it_is_alone(lab):
    load = lab.workload(*DEVX)
    snoop = lab.snoop("-j", "-p", load.pid, "--by", "process", "0.2")
    load.do(UNSEEN_WRITES)
    [row] = snoop.next_report()["rows"]
    assert [row[name] for name in ("device", "port", "source", "accuracy", "ops")] == [
        "mlx5_0", 1, "port", "estimated", None]
    assert row["reasons"] == ["sq_unreadable", "port_bytes"]
    assert [sum(row["bounds"]["bytes"][end] for row in snoop.rows(source="port"))
            for end in (0, 1)] == [0, 2 * UNSEEN_BYTES]

    # The filter leaves this one out, and it still counts as a user of the device.
    lab.workload(*PAIR)
    snoop.next_report()
    load.do(UNSEEN_WRITES)
    [row] = snoop.next_report()["rows"]
    assert (row["accuracy"], row["tx_bytes"]) == ("unseen", None)
    assert reconciled_bytes(snoop.stop()) == (2 * UNSEEN_BYTES, UNSEEN_BYTES, UNSEEN_BYTES)
    assert sum(row["rx_bytes"] or 0 for row in snoop.rows()) == UNSEEN_BYTES


@pytest.mark.long
def test_table_and_metrics(lab):
    load = lab.workload("name alone", *DEVX)
    table = lab.snoop("0.3", wait=False)
    lab.snoop("serve", "0.3")
    table.wait_ready()
    sent = {"device": "mlx5_0", "direction": "tx"}

    def await_total(name, value):
        wait_for(lambda: metrics.total(metrics.page(), name, **sent) == value, f"{name} of {value}")

    def await_lines(pattern):
        wait_for(lambda: re.search(pattern, table.out.read_text(), re.M), pattern)

    load.do(UNSEEN_WRITES)
    await_total("bytes_from_port_total", UNSEEN_BYTES)
    await_lines(rf"^ *{load.pid} alone .* ~[\d.]+[MG]b/s +~[\d.]+[MG]b/s +\? ")
    load.do("exit")
    wait_for(lambda: metrics.total(metrics.page(), "unseen_owners") == 0, "its end")
    # With two, the port's bytes can be given to neither.
    load, _ = (lab.workload(*DEVX) for _ in range(2))
    wait_for(lambda: metrics.total(metrics.page(), "unseen_owners") == 2, "two more")
    shown = table.out.read_text().count("\n\n")
    wait_for(lambda: table.out.read_text().count("\n\n") > shown + 1, "the table")
    load.do(UNSEEN_WRITES)
    await_total("port_unaccounted_bytes_total", UNSEEN_BYTES)
    await_lines(r"^mlx5_0/1 +([\d.]+[MG]b/s) +~\1 +~100% +\1 +~\1 +~100%$")

    page = metrics.page()
    words = run("cat", "/sys/class/infiniband/mlx5_0/ports/1/counters/port_xmit_data").stdout
    assert metrics.total(page, "port_bytes_total", **sent) == 4 * int(words)
    assert metrics.total(page, "port_bytes_total", device="rxe0") is None
    assert metrics.total(page, "port_statistic_total", kind="errors", counter="symbol_error") == 0
    assert metrics.total(page, "port_active") == 2
    assert max(map(len, table.stop().out.read_text().splitlines())) <= 80


@pytest.mark.parametrize("launcher", [[], NOBODY], ids=["root", "nobody"])
def test_waiting_for_qps(lab, launcher):
    lab.workload(*PAIR)
    waiter = lab.spawn(*launcher, RDMASNOOP, "qps", "-j", "--state", "rts", "--comm", "late",
                       "--wait", "4", "--timeout", "10m")
    load = lab.workload("name late", *PAIR, "create rc post 16")
    with pytest.raises(subprocess.TimeoutExpired):
        waiter.wait(2)
    load.do("connect")
    rows = json.loads(waiter.communicate()[0])["rows"]
    assert waiter.returncode == 0
    assert {row["qpn"] for row in rows} == {end["qpn"] for end in load.ends}


def test_waiting_in_vain(lab):
    load = lab.workload(*PAIR)
    command = [*NOBODY, RDMASNOOP, "qps", "-p", load.pid, "--wait", "3"]
    waiter = lab.spawn(*command, stderr=subprocess.PIPE)
    result = run(*command, "--timeout", "1", check=False)
    assert result.returncode == 1 and "timed out with 2 of the 3 QPs" in result.stderr
    load.do("exit")
    assert "the processes of -p ended" in waiter.communicate()[1] and waiter.returncode == 1


def test_live_topology():
    found = json.loads(run(*NOBODY, RDMASNOOP, "topo", "-j").stdout)
    nics = {nic["name"]: nic for nic in found["nics"]}
    assert (nics["rxe0"]["software"], nics["rxe0"]["numa_node"]) == (True, None)
    assert "roce-v2" in nics["rxe0"]["capabilities"]
    assert (found["gpus"], found["distances"]["rxe0"]["mlx5_0"]) == ([], None)
