"""The members of bonds, on copies of /sys and in recordings. tests/lab has them live."""
import csv
import io

import pytest

import recordings
from program import output, report
from test_ports import TRAFFIC, across, once, pick
from test_top import top
from trees import Tree, link, write


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path)


def functions(tree, bus, *drivers):
    return [tree.pci(f"0000:{bus:02x}:00.{n}", driver=driver) for n, driver in enumerate(drivers)]


def soft_bond(tree):
    members = tree.netdev("enp175s0f0np0"), tree.netdev("enp175s0f1np1")
    tree.bond("bond0", *members)
    tree.roce("soft_bond_rxe", "bond0", counters=None, hw=dict(sent_bytes=0, link_downed=0))
    return members


def test_only_a_bond_that_carries_the_ports_traffic_has_members(tree):
    def bonded(name, parents):
        return tree.bond(name, *(tree.netdev(f"{name}{n}", at) for n, at in enumerate(parents)))

    for bus, (name, netdev, driver) in enumerate([
            ("lag", "lag0", "mlx5_core"), ("failed", "failed1", "mlx5_core"),
            ("bnxt", "bnxt", "bnxt_en")]):
        parents = functions(tree, bus, driver, driver)
        bonded(name, parents)
        tree.roce(name, netdev, parents[0])
    parents = functions(tree, 4, "mlx5_core", "mlx5_core")
    bonded("two", parents)
    for n, parent in enumerate(parents):
        tree.roce(f"two_{n}", "two", parent)
    parents = functions(tree, 5, "mlx5_core", "igb")
    bonded("mixed", parents)
    tree.roce("mixed", "mixed0", parents[0])
    for bus, (name, ports) in enumerate([("mlx4", [1]), ("dual", [1, 2])], 6):
        [parent] = functions(tree, bus, "mlx4_core")
        bonded(name, [parent, parent])
        for port in ports:
            tree.roce(name, f"{name}{port - 1}", parent, port=port)
    link(tree.netdev("vlan7") / "lower_soft", bonded("soft", [None] * 3))
    tree.roce("on_vlan", "vlan7")
    tree.roce("on_member", "soft0")

    rows = once(tree.sys)
    assert len(rows) == 11
    assert {name: [member["netdev"] for member in row["members"]]
            for name, row in rows.items() if "members" in row} == {
        "lag/1": ["lag0", "lag1"], "failed/1": ["failed0", "failed1"], "bnxt/1": ["bnxt0", "bnxt1"],
        "mlx4/1": ["mlx40", "mlx41"], "on_vlan/1": ["soft0", "soft1", "soft2"]}
    # A NIC's RDMA traffic is not in its interface's statistics.
    member = rows["lag/1"]["members"][0]
    assert pick(member, TRAFFIC) == [None] * 4 and "copy of /sys" in member["note"]
    assert pick(member, ["state", "rate_bps"]) == ["ACTIVE", 2e11]


def fail_over(tree, busy, lost):
    write(busy / "statistics", tx_bytes=5000, tx_packets=5)
    write(lost, operstate="down", carrier_changes=2, carrier_down_count=1)
    write(tree.sys / "class/infiniband/soft_bond_rxe/ports/1/hw_counters", sent_bytes=4800)


def test_members_are_inside_their_port(tree):
    members = soft_bond(tree)
    [row] = across(tree, lambda: fail_over(tree, *members), "-j").values()
    assert pick(row, ["tx_bytes", "errors"]) == [4800, 1]
    assert [pick(member, ["state", "rate_bps", "tx_bytes", "errors"])
            for member in row["members"]] == [["ACTIVE", 2e11, 5000, 0], ["DOWN", None, 0, 1]]

    [line] = csv.DictReader(io.StringIO(output("ports", "--sysfs", tree.sys, "--csv", "0.02", 1)))
    assert pick(line, ["total.tx_bytes", "member.state", "member.rate_bps", "member.errors"]) == [
        "4800", "ACTIVE DOWN", "200000000000 -", "0 0"]


def test_text_and_top(tree):
    members = soft_bond(tree)
    text = across(tree, lambda: fail_over(tree, *members))
    lines = text.splitlines()[2:]
    assert [line[:22].split() for line in lines[:3]] == [
        ["soft_bond_rxe/1", "ACTIVE"], ["enp175s0f0np0", "ACTIVE"], ["enp175s0f1np1", "DOWN"]]
    assert lines[1].split()[3].endswith("b/s") and lines[2].split()[3] == "0"
    assert lines[3:] == ["! soft_bond_rxe/1 enp175s0f1np1: carrier_down_count=+1"]
    assert max(map(len, text.splitlines())) <= 80
    with top(tree) as screen:
        screen.expect(r"^soft_bond_rxe/1 ", r"^  enp175s0f0np0 +200G", r"^  enp175s0f1np1 ", "DOWN")


def test_a_member_that_joins_has_no_spike(tree):
    soft_bond(tree)
    late = tree.netdev("late")
    write(late / "statistics", tx_bytes=10**12)
    [row] = across(tree, lambda: tree.enslave(tree.sys / "devices/virtual/net/bond0", late),
                   "-j").values()
    assert [member["tx_bytes"] for member in row["members"]] == [0, 0, None]


def test_report_sums_each_member(tmp_path):
    def interval(**sizes):
        members = [{"netdev": name, "state": "ACTIVE" if size else "DOWN", "tx_bytes": size}
                   for name, size in sizes.items()]
        return {"rows": [recordings.row(1, 1, 64)],
                "ports": [recordings.port(sum(sizes.values()), members=members)]}

    path = tmp_path / "run.jsonl"
    recordings.write(path, [interval(a=1000, b=2000), interval(b=0, a=3000), interval(a=5, c=40)])
    [port] = report("report", "--show", "totals", path)["ports"]
    assert port["tx_bytes"] == 6045
    assert [pick(member, ["netdev", "state", "tx_bytes"]) for member in port["members"]] == [
        ["a", "ACTIVE", 4005], ["b", "DOWN", 2000], ["c", "ACTIVE", 40]]
    table = output("report", "--show", "totals", path).split("who used them:\n")[1]
    assert [line.split()[0] for line in table.splitlines()[1:5]] == ["mlx5_0/1", "a", "b", "c"]
