"""`rdmasnoop ports` on copies of /sys. tests/lab/test_ports.py has it on live devices."""
import contextlib
import csv
import ctypes
import io
import json
import os
import shutil
import signal
import struct
import subprocess
import time

import pytest

from program import PROGRAM, failure, output, rdmasnoop, report, unpacked
from trees import STANDARD, Tree, gpu_server, write

TRAFFIC = ("tx_bytes", "rx_bytes", "tx_packets", "rx_packets")
HEALTH = ("drops", "errors", "congestion")


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path)


def by_name(rows):
    return {f"{row['device']}/{row['port']}": row for row in rows}


def once(directory, *arguments):
    return by_name(report("ports", "--sysfs", directory, "0.02", 1, *arguments)["rows"])


def pick(row, names):
    return [row[name] for name in names]


@contextlib.contextmanager
def running(tree, *arguments):
    ready = tree.sys.parent / "ready"
    ready.unlink(missing_ok=True)
    process = subprocess.Popen([PROGRAM, "ports", "--sysfs", tree.sys, "--ready-file", ready,
                                *arguments], stdout=subprocess.PIPE, text=True)
    try:
        while not ready.exists():
            assert process.poll() is None
            time.sleep(0.01)
        yield process
    finally:
        process.kill()
        process.communicate()


def across(tree, change, *arguments):
    """The report of one interval, in which `change` is made."""
    with running(tree, "600", *arguments) as process:
        change()
        # Devices and their states are looked at no more often than every 50 ms.
        time.sleep(0.06)
        process.send_signal(signal.SIGINT)
        text = process.stdout.read()
        assert process.wait() == 0
    return by_name(json.loads(text)["rows"]) if "-j" in arguments else text


@pytest.mark.parametrize("rate, bps", [
    ("2.5 Gb/sec (1X SDR)", 2.5e9), ("400 Gb/sec (4X NDR)", 4e11),
    ("120 Gb/sec (12X QDR)", 1.2e11)])
def test_data_is_in_words_whatever_the_width_and_is_never_clamped(tree, rate, bps):
    port = tree.card("mlx5_bond_0", rate=rate, counters={**STANDARD, "port_xmit_data": 2**40})
    [row] = across(tree, lambda: write(port / "counters", port_xmit_data=2**50, port_rcv_data=25,
                                       port_xmit_packets=7, port_rcv_packets=3), "-j").values()
    assert pick(row, TRAFFIC) == [4 * (2**50 - 2**40), 100, 7, 3]
    assert pick(row["total"], TRAFFIC) == [2**52, 100, 7, 3]
    assert (row["rate_bps"], row["counters"]["port_xmit_data"], row["note"]) == (bps, 2**50, None)


@pytest.mark.parametrize("driver, module, hw, traffic, health", [
    ("efa", "efa", dict(tx_bytes=10, rx_bytes=20, tx_pkts=1, rx_pkts=2, rx_drops=3, send_bytes=9,
                        rdma_read_wr_err=4, retrans_pkts=1, retrans_bytes=900),
     [10, 20, 1, 2], [3, 5, None]),
    ("erdma", "erdma", dict(hw_tx_bytes_cnt=10, hw_rx_bytes_cnt=20, hw_tx_packets_cnt=1,
                            hw_rx_packets_cnt=2, hw_bps_limit_drop_cnt=3),
     [10, 20, 1, 2], [3, None, None]),
    ("erdma", "erdma", dict(tx_bytes_cnt=10, rx_bytes_cnt=20, tx_packets_cnt=1, rx_packets_cnt=2),
     [10, 20, 1, 2], [None] * 3),
    ("ionic", "ionic", dict(tx_rdma_ucast_bytes=10, tx_rdma_mcast_bytes=1, rx_rdma_ucast_bytes=20,
                            tx_rdma_ucast_pkts=1, rx_rdma_ucast_pkts=2, rx_rdma_ecn_pkts=5,
                            tx_rdma_cnp_pkts=1, req_rx_pkt_seq_err=4, resp_rx_outof_buf=3),
     [11, 20, 1, 2], [3, 4, 6]),
    ("bnxt_en", "bnxt_re", dict(tx_bytes=10, rx_bytes=20, tx_pkts=1, rx_pkts=2, active_qps=50,
                                tx_roce_only_bytes=8, rx_roce_discards=3, to_retransmits=4,
                                rx_ecn_marked_pkts=5), [10, 20, 1, 2], [3, 4, 5]),
    ("ice", "irdma", dict(ip4OutOctets=4, ip6OutOctets=6, ip4InOctets=20, ip4OutPkts=1, ip4InPkts=2,
                          ip4InDiscards=3, tcpRetransSegs=4, RxECNMrkd=5),
     [10, 20, 1, 2], [3, 4, 5]),
    ("mlx5_core", "mlx5_ib", dict(out_of_buffer=3, local_ack_timeout_err=4, np_cnp_sent=5,
                                  req_cqe_flush_error=90, rx_write_requests=70),
     [None] * 4, [3, 4, 5]),
    (None, None, dict(sent_pkts=1, rcvd_pkts=2, rcvd_rnr_err=4, ack_deferred=90),
     [None, None, 1, 2], [None, 4, None]),
], ids=lambda value: value if isinstance(value, str) else "")
def test_drivers_own_counters_under_any_device_name(tree, driver, module, hw, traffic, health):
    port = tree.card("rocep1s0f0", driver, counters=None, hw=dict.fromkeys(hw, 1000))
    [row] = across(tree, lambda: write(port / "hw_counters", **{
        name: 1000 + count for name, count in hw.items()}), "-j").values()
    assert (row["driver"], pick(row, TRAFFIC), pick(row, HEALTH)) == (module, traffic, health)
    assert row["changes"] == hw and row["counters"].keys() == hw.keys()


def test_no_byte_counter_is_null_and_a_drivers_own_beats_an_empty_one(tree):
    tree.nic("mlx5_0", counters=None, hw=dict(sent_pkts=5, rcvd_pkts=6))
    tree.card("bnxt", "bnxt_en", hw=dict(tx_bytes=10, rx_bytes=20))
    write(tree.card("efa", "efa", counters=None).parents[1] / "hw_counters", tx_bytes=7)
    rows = once(tree.sys)
    assert pick(rows["mlx5_0/1"]["total"], TRAFFIC) == [None, None, 5, 6]
    assert pick(rows["mlx5_0/1"], ["tx_bytes", "driver", "note"]) == [
        None, None, "the driver has no byte counter"]
    assert (rows["bnxt/1"]["total"]["tx_bytes"], rows["efa/1"]["total"]["tx_bytes"]) == (10, 7)


@pytest.mark.parametrize("spoil", [
    *(lambda path, text=text: path.write_text(text)
      for text in ("N/A (no PMA)\n", "", "-5\n", "12 words\n", "9" * 30)),
    lambda path: (path.unlink(), path.mkdir()),
    lambda path: (path.unlink(), os.mkfifo(path)),
    lambda path: (path.unlink(), path.symlink_to("/proc/sys/kernel/pid_max")),
], ids=["no-pma", "empty", "negative", "words", "huge", "error", "pipe", "way-out"])
def test_one_bad_file_costs_one_field(tree, spoil):
    port = tree.card("mlx5_0", counters={**STANDARD, "port_rcv_data": 5, "link_downed": 2})
    tree.card("mlx5_1")
    for name in "counters/port_xmit_data", "counters/symbol_error", "rate":
        spoil(port / name)
    bad, good = once(tree.sys).values()
    assert pick(bad, TRAFFIC) == [None, 0, 0, 0]
    assert pick(bad["total"], ["tx_bytes", "rx_bytes", "errors"]) == [None, 20, 2]
    assert pick(bad, ["state", "rate_bps", "partial"]) == ["ACTIVE", None, ["errors"]]
    assert bad["note"] == "port_xmit_data, symbol_error cannot be read"
    assert (pick(good, TRAFFIC + HEALTH), good["note"]) == ([0] * 7, None)


def test_stuck_and_reset_counters_give_no_spike_and_no_zero(tree):
    stuck = tree.card("a", counters={**STANDARD, "port_xmit_data": 2**32 - 1, "link_downed": 255,
                                     "port_rcv_data": 2**32 - 9})
    reset = tree.card("b", counters={**STANDARD, "port_xmit_data": 5000})
    wide = tree.card("c", counters={**STANDARD, "port_xmit_data": 2**32 - 2})

    def change():
        write(stuck / "counters", port_rcv_data=2**32 - 1, symbol_error=3)
        write(reset / "counters", port_xmit_data=10, port_rcv_data=1)
        write(wide / "counters", port_xmit_data=2**32 + 1)

    a, b, c = across(tree, change, "-j").values()
    assert pick(a, ["tx_bytes", "rx_bytes", "errors", "partial"]) == [None, None, 3, ["errors"]]
    assert a["total"]["tx_bytes"] is None and a["counters"]["port_xmit_data"] == 2**32 - 1
    assert a["note"].startswith("link_downed, port_rcv_data, port_xmit_data stuck at the maximum")
    assert (b["tx_bytes"], b["rx_bytes"], b["total"]["tx_bytes"]) == (None, 4, 40)
    assert b["note"] == "port_xmit_data went back, by a reset or a wrap"
    assert (c["tx_bytes"], c["note"]) == (12, None)


def test_counting_goes_on_after_a_reset(tree):
    port = tree.card("a", counters={**STANDARD, "port_xmit_data": 5000})
    with running(tree, "-j", "0.01") as process:
        figures = (json.loads(line)["rows"][0]["tx_bytes"] for line in process.stdout)
        write(port / "counters", port_xmit_data=10)
        assert next(figure for figure in figures if figure != 0) is None
        write(port / "counters", port_xmit_data=35)
        assert next(figure for figure in figures if figure != 0) == 100


class Opens:
    """Counts how often each file is opened and closed, by inotify."""
    OPEN, CLOSE, NONBLOCK = 0x20, 0x10, os.O_NONBLOCK

    def __init__(self, *paths):
        libc = ctypes.CDLL(None)
        self.fd = libc.inotify_init1(self.NONBLOCK)
        # Closings are asked for too, as like events in a row are merged.
        self.watches = [libc.inotify_add_watch(self.fd, bytes(path), self.OPEN | self.CLOSE)
                        for path in paths]

    def counts(self):
        with open(self.fd, "rb") as events:
            seen = [(watch, mask) for watch, mask, *_ in struct.iter_unpack("iIII", events.read())]
        return [seen.count((watch, self.OPEN)) for watch in self.watches]


def test_what_is_filtered_out_or_fails_is_left_alone(tree):
    wanted = tree.card("mlx5_0", counters={**STANDARD, "symbol_error": "N/A (no PMA)"})
    other = tree.card("mlx5_1")
    opens = Opens(wanted / "counters/link_downed", wanted / "counters/symbol_error",
                  other / "counters/link_downed", other / "state")
    output("ports", "--sysfs", tree.sys, "-d", "MLX5_0", "0.02", 10)
    good, bad, *filtered = opens.counts()
    assert good >= 11 and bad == good / 11 and filtered == [0, 0]


def test_devices_come_and_go(tree):
    tree.card("a")
    down = tree.card("b")

    def change():
        tree.card("c", counters={**STANDARD, "port_xmit_data": 10**9})
        (tree.sys / "class/infiniband/a").unlink()
        write(down, state="1: DOWN", phys_state="3: Disabled", rate="10 Gb/sec (4X SDR)")

    rows = across(tree, change, "-j")
    assert list(rows) == ["b/1", "c/1"]
    assert pick(rows["b/1"], ["state", "phys_state", "rate_bps"]) == ["DOWN", "Disabled", 1e10]
    assert (rows["c/1"]["tx_bytes"], rows["c/1"]["total"]["tx_bytes"]) == (None, 4 * 10**9)


def test_text_of_a_gpu_server(tmp_path):
    tree = gpu_server(tmp_path)
    port = tree.sys / "class/infiniband/mlx5_3/ports/1"
    tree.nic("x\x1b[2J", counters=None, link_layer="Ethernet")
    text = across(tree, lambda: write(port / "counters", port_xmit_data=10**9, symbol_error=2,
                                      port_xmit_wait=1500))
    _, headings, *lines = text.splitlines()
    assert headings.split() == "DEVICE STATE RATE TX RX TX PKT/s RX PKT/s DROP ERR CONG".split()
    assert [line.split()[0] for line in lines[:8]] == [f"mlx5_{n}/1" for n in range(8)]
    assert lines[0].split()[1:] == ["ACTIVE", "400Gb/s"] + ["0"] * 7
    assert lines[3].split()[3].endswith("b/s") and lines[3].split()[7:] == ["0", "2", "1.50k"]
    assert lines[8].split() == [r"x\x1b[2J/1", "ACTIVE", "400Gb/s", "?", "?"] + ["-"] * 5
    assert lines[9:] == ["! mlx5_3/1: port_xmit_wait=+1500, symbol_error=+2",
                         r"? unknown for x\x1b[2J/1: the driver has no byte counter"]
    assert max(map(len, text.splitlines())) <= 80


def test_chosen_counters(tree):
    port = tree.card("a", hw=dict(out_of_buffer=5, rx_write_requests=1))
    tree.card("b")
    chosen = ["--counter", "hw_counters/OUT_OF_BUFFER"]
    text = across(tree, lambda: write(port / "hw_counters", out_of_buffer=12), *chosen)
    assert [line.split()[:4] for line in text.splitlines()[2:]] == [
        ["a/1", "out_of_buffer", "12", "7"], ["b/1", "OUT_OF_BUFFER", "-", "-"]]

    row = once(tree.sys, *chosen)["a/1"]
    assert pick(row, ["changes", "drops", "tx_bytes"]) == [{"out_of_buffer": 0}, None, 0]
    lines = csv.DictReader(io.StringIO(output("ports", "--sysfs", tree.sys, "--csv", "-d", "a/1",
                                              "--counter", "link_downed", *chosen, "0.02", 2)))
    assert [pick(line, ["counter.name", "counter.value"]) for line in lines] == [
        ["link_downed", "0"], ["out_of_buffer", "12"]] * 2


def test_interval_below_the_cache_is_warned_of_once(tree):
    tree.card("a", hw=dict(lifespan=50, tx_bytes=0))
    result = rdmasnoop("ports", "--sysfs", tree.sys, "-j", "1ms", 20)
    [warning] = result.stderr.splitlines()
    assert "caches the hw_counters of a for 50 ms" in warning
    assert sum(json.loads(line)["seconds"] for line in result.stdout.splitlines()) >= 0.02
    output("ports", "--sysfs", tree.sys, "50ms", 1)
    output("ports", "--sysfs", tree.sys, "--counter", "link_downed", "1ms", 1)


def test_absolute_links_stay_in_the_copy(tree):
    for name, top in ("a", tree.sys), ("b", "/sys"):
        device = tree.card(name).parents[1]
        (tree.sys / "class/infiniband" / name).unlink()
        (tree.sys / "class/infiniband" / name).symlink_to(f"{top}/{device.relative_to(tree.sys)}")
    (tree.sys / "class/infiniband/loop").symlink_to("loop")
    assert [row["tx_bytes"] for row in once(tree.sys.parent).values()] == [0, 0]


def test_failures(tree):
    def fails(*arguments):
        return failure("ports", "--sysfs", tree.sys, *arguments)

    assert "no RDMA port under" in fails()
    tree.card("a")
    assert "no RDMA device is named 'b'; choose from: a" in fails("-d", "b")
    assert "a has no port 2" in fails("-d", "a/2")
    assert "ethtool's are not in a copy" in fails("--counter", "rx_prio3_bytes")
    shutil.rmtree(tree.sys)
    assert "No such file or directory; give it an unpacked copy" in fails()
    tree.sys.mkdir()
    assert "give it the top of a copy of /sys" in fails()


def test_capture_of_three_drivers(tmp_path):
    top = unpacked("procfs-infiniband.tar.gz", tmp_path)
    rows = once(top)
    assert {name: row["rate_bps"] for name, row in rows.items()} == {
        "hfi1_0/1": 1e11, "mlx4_0/1": 4e10, "mlx4_0/2": 4e10, "mlx5_0/1": 2.5e10}
    for row in rows.values():
        port = top / f"sys/class/infiniband/{row['device']}/ports/{row['port']}"
        files = {path.name: int(path.read_text()) for path in port.glob("*counters/*")
                 if path.name != "lifespan"}
        assert row["counters"] == files
        assert pick(row["total"], TRAFFIC) == [
            4 * files["port_xmit_data"], 4 * files["port_rcv_data"], files["port_xmit_packets"],
            files["port_rcv_packets"]]


def test_capture_with_stuck_counters(tmp_path):
    [row] = once(unpacked("hwloc-qib-bmc.tar.bz2", tmp_path)).values()
    assert pick(row, ["device", "driver", "netdev", "errors"]) == ["qib0", "ib_qib", "ib0", 0]
    assert pick(row, TRAFFIC) == [None] * 4 and "stuck at the maximum" in row["note"]


def test_representors_do_not_repeat_the_first_ports_counters(tree):
    def port(device, number, has_gids):
        directory = tree.nic(device, parent, number, {**STANDARD, "port_xmit_data": 25},
                             link_layer="Ethernet")
        write(directory / "gids", **{"0": "fe80::1"} if has_gids else {})

    parent = tree.pci("0000:01:00.0", driver="mlx5_core")
    for number in range(1, 301):
        port("switchdev", number, False)
    for number in 1, 2:
        port("dual", number, True)

    rows = once(tree.sys)
    assert len(rows) == 302 and "representor" in rows["switchdev/300"]["note"]
    assert {name: row["total"]["tx_bytes"] for name, row in rows.items()
            if row["total"]["tx_bytes"] is not None} == {
        "switchdev/1": 100, "dual/1": 100, "dual/2": 100}
    assert list(once(tree.sys, "-d", "switchdev/300")) == ["switchdev/300"]
