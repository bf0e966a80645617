"""Latency and queue depth of kernel ULPs and of processes on rxe, against a known delay."""
from pathlib import Path

import pytest

import nvme
from harness import (ADDRESS, HAS_BTF, MISSES_GO_UNCOUNTED, MLX5_ADDRESS, NO_FENTRY, accuracies,
                     is_listening, posted, replay, resources, run, wait_for)

# In the middle of the bucket from 2^28 ns, and long beside what emulation adds.
DELAY = 0.38
PEAK = 1 << 28
READS = 8
WRITES, TX_DEPTH, SIGNAL_EVERY = 16, 4, 2
# What can follow from a hook that the kernel skips.
OF_SKIPS = {"hook_skipped", "kprobe_misses", "wr_id_shared", "post_unseen", "completion_unseen"}


def depth_seconds(rows):
    return sum(row["queue_depth"] * row["seconds"] for row in rows)


def io_qpn(ulp):
    """The I/O queue is made after the admin queue."""
    return max(cm_id.get("lqpn", 0) for cm_id in resources("cm_id") if ulp in cm_id["comm"])


def read(disk):
    run("dd", f"if={disk}", "of=/dev/null", "bs=4096", f"count={READS}", "iflag=direct")


class Recording:
    """One run of `record`, which has the histograms as well as each interval's depth."""

    def __init__(self, lab, *options, launcher=()):
        self.path = lab.directory / "latency.jsonl"
        self.snoop = lab.snoop("record", "-o", self.path, *options, launcher=launcher)

    def stop(self):
        self.snoop.stop()
        self.intervals = replay(self.path, "--show", "intervals", "--by", "qp")
        self.histograms = replay(self.path, "--of", "latency", "--by", "qp")[0]["rows"]
        self.has_skips = any(interval["lost"] for interval in self.intervals) or (
            MISSES_GO_UNCOUNTED and not HAS_BTF)

    def rows(self, device, qpn, last=0):
        """Of every interval, or of the last few. An idle QP has none."""
        return [{**row, "seconds": interval["seconds"]} for interval in self.intervals[-last:]
                for row in interval["rows"] if (row["device"], row["qpn"]) == (device, qpn)]

    def await_intervals(self, count):
        def written():
            return self.path.read_text().count('"type":"interval"')

        before = written()
        wait_for(lambda: written() >= before + count, "an interval")

    def assert_timed(self, device, qpn, wrs):
        """`wrs` is the number for each op. Returns the QP's histograms."""
        rows = [row for row in self.histograms if (row["device"], row["qpn"]) == (device, qpn)]
        assert {row["op"] for row in rows} == wrs.keys()
        for row in rows:
            if self.has_skips and row["accuracy"] == "partial":
                assert set(row["reasons"]) <= OF_SKIPS and row["wrs"] <= wrs[row["op"]]
            else:
                assert (row["accuracy"], row["wrs"]) == ("exact", wrs[row["op"]])
        return rows

    def assert_delayed(self, device, qpn, op, signaled, sent):
        [row] = self.assert_timed(device, qpn, {op: signaled})
        depth = depth_seconds(self.rows(device, qpn))
        if row["accuracy"] == "exact":
            assert depth == pytest.approx(sent * DELAY, rel=0.1)
        else:
            assert 0 < depth <= 1.1 * sent * DELAY
        assert row["latency_seconds"] == pytest.approx(DELAY, rel=0.1)
        assert max(row["buckets"], key=lambda bucket: bucket["count"])["min"] == PEAK


@pytest.mark.every_kernel
@pytest.mark.every_stack
@pytest.mark.vendor
def test_nvme_target_on_mlx5(lab, model):
    with nvme.target(MLX5_ADDRESS):
        disk = nvme.connect(MLX5_ADDRESS)
        qpn = io_qpn("nvmet_rdma")
        recording = Recording(lab, "-d", "mlx5_0")
        before = model.tally()
        model.delay(qpn, DELAY)
        read(disk)
        model.delay(qpn, 0)
        ops = model.tally(before)[qpn]["ops"]
    recording.stop()
    # It posts each read's data, unsignaled, in one list with the reply.
    assert (ops["write"]["wrs"], ops["send"]["wrs"]) == (READS, READS)
    recording.assert_delayed("mlx5_0", qpn, "send", READS, 2 * READS)
    # The connection manager's messages as the two ends disconnect.
    mads = model.tally(before)[1]["ops"]["send"]["wrs"]
    if HAS_BTF:
        recording.assert_timed("mlx5_0", 1, {"send": mads})


@pytest.fixture
def slow_link(second_link):
    """rxe2, at the other end of rxe1's link, which takes DELAY on the way there."""
    run("ip", "address", "add", "198.51.100.2/24", "dev", "lab1-end")
    for name in "lab1", "lab1-end":
        Path(f"/proc/sys/net/ipv4/conf/{name}/accept_local").write_text("1")
    for name, other, address in ("lab1", "lab1-end", 2), ("lab1-end", "lab1", 1):
        run("ip", "neighbour", "replace", f"198.51.100.{address}", "dev", name, "lladdr",
            Path(f"/sys/class/net/{other}/address").read_text().strip())
    run("rdma", "link", "add", "rxe2", "type", "rxe", "netdev", "lab1-end")
    run("tc", "qdisc", "add", "dev", "lab1", "root", "netem", "delay", f"{DELAY}s")
    yield
    run("rdma", "link", "delete", "rxe2")


def retransmissions():
    counters = Path("/sys/class/infiniband/rxe1/ports/1/hw_counters")
    return int((counters / "completer_retry_err").read_text())


@pytest.mark.every_kernel
def test_perftest_on_rxe(slow_link, lab):
    recording = Recording(lab, "-d", "rxe1")
    perftest = ["ib_write_bw", "-F", "-x", 1, "-s", 64, "-n", WRITES, "-t", TX_DEPTH, "-Q",
                SIGNAL_EVERY]
    server = lab.spawn(*perftest, "-d", "rxe2")
    wait_for(lambda: is_listening(18515), "perftest's server")
    run(*perftest, "-d", "rxe1", "localhost")
    assert server.wait() == 0
    recording.stop()
    assert retransmissions()
    [qpn] = {row["qpn"] for row in recording.histograms if row["comm"] == "ib_write_bw"}
    recording.assert_delayed("rxe1", qpn, "write", WRITES // SIGNAL_EVERY, WRITES)


@pytest.fixture
def disk_on_rxe():
    with nvme.target(ADDRESS):
        yield nvme.connect(ADDRESS)


@pytest.mark.parametrize("launcher", [(), pytest.param(NO_FENTRY, marks=pytest.mark.long)],
                         ids=["fentry", "kprobes"])
def test_every_kind_of_qp_on_rxe(disk_on_rxe, lab, launcher):
    def stuck(depth):
        return lab.workload("open rxe0", "timeout 0", f"create rc post {depth}", "connect",
                            "drop-receiver")

    def sender(load):
        return "rxe0", load.ends[0]["qpn"]

    older, later, huge = stuck(16), stuck(16), stuck(8000)
    older.do("post 7")
    recording = Recording(lab, "-d", "rxe0", "--max-qps", 256, "--interval", "0.2",
                          launcher=launcher)
    later.do("post 3 unsignalled", "post 2")
    mixed = lab.workload("open rxe0", "create rc post 16", "create rc wr 16", "create ud post 16",
                         "connect", "mix 40", "reset", "connect", "mix 40", "close")
    failed = lab.workload("open rxe0", "create rc post 16", "connect", "sends 2", "fail", "post 3",
                          "settle")
    read(disk_on_rxe)
    # The map has room for 4,096.
    huge.do("post 5000")
    recording.await_intervals(6)
    recording.stop()

    for ulp in "nvme_rdma", "nvmet_rdma":
        recording.assert_timed("rxe0", io_qpn(ulp), {"send": READS})
    for end in (pair["sender"] for pair in mixed.pairs):
        recording.assert_timed("rxe0", end["qpn"],
                               {op: wrs for op, (wrs, _) in posted([end]).items()})
    recording.assert_timed(*sender(failed), {"send": 2})
    assert depth_seconds(recording.rows(*sender(failed), last=5)) == 0
    seconds = sum(interval["seconds"] for interval in recording.intervals[-5:])
    for load, depth in (older, 7), (later, 5):
        rows = recording.rows(*sender(load), last=5)
        assert depth_seconds(rows) == pytest.approx(depth * seconds, rel=0.1)
        assert {row["latency_seconds"] for row in rows} == {None}
        assert recording.has_skips or accuracies(rows, "latency_accuracy") == {"exact"}
    rows = recording.rows(*sender(huge), last=5)
    assert all("tracking_map_full" in row["latency_reasons"] for row in rows)
    assert 0 < depth_seconds(rows) < 5000 * seconds


@pytest.mark.every_stack
def test_what_is_not_timed(lab):
    def has_map():
        return "timed_qps" in run("bpftool", "map", "show").stdout

    load = lab.workload("open rxe0", "create rc post 16", "connect")
    wait_for(lambda: not has_map(), "the maps of earlier tests to go")
    table = lab.snoop("-j", "-d", "rxe0", "60")
    hist = ["hist", "--of", "latency", "-j", "-p", load.pid]
    ring = lab.snoop(*hist, "--source", "ring")
    assert not has_map()
    probed = lab.snoop(*hist, *(["--source", "probe"] if HAS_BTF else []))
    assert has_map()
    load.do("sends 3")
    assert {tuple(row["latency_reasons"]) for row in table.stop().rows(pid=load.pid)} == {
        ("timing_not_asked",)}
    for snoop, reason in (ring, "data_path_not_hooked"), (probed, "rxe_queue_not_read"):
        [row] = snoop.stop().rows()
        assert (row["accuracy"], row["reasons"], row["wrs"]) == ("unseen", [reason], None)
