"""A storage client's own bytes, against fio's. tests/unit/storage.c has the arithmetic."""
import json
import os
import subprocess

import pytest

import metrics
import nfs
import nvme
import srp
from harness import ADDRESS, MLX5_ADDRESS, RDMASNOOP, replayed_rows, run, wait_for

TOLERANCE = 0.02
# The sizes of NVMe's capsules, which cross the wire besides fio's data.
COMMAND, RESPONSE = 64, 16
# The mode, the block sizes and the bytes. A write of up to 4 KiB goes inside its command.
MIXED = ("randrw", "512-128k", "8m")
LOADS = [("randread", "512-512", "128k"), ("randwrite", "4k-4k", "1m"),
         ("randread", "256k-256k", "8m"), ("randwrite", "256k-256k", "8m"),
         ("randrw", "512-8k", "1m"), MIXED]
BUSY = ("a process's I/O counts for the kernel ULP that carries it, and these are busy: "
        "[nvme_rdma], [nvmet_rdma]; see `rdmasnoop --comm nvme_rdma`")


def connect(address, run=run):
    """Each of fio's I/Os is then one command, and no keep-alive falls within a test."""
    disk = nvme.connect(address, "--keep-alive-tmo", 3600, run=run)
    run("sh", "-c", "echo 2 | tee /sys/block/nvme*/queue/nomerges")
    return disk


def fio_command(path, mode, sizes, *options):
    return ["fio", "--name=load", "--thread", f"--filename={path}", "--direct=1",
            "--ioengine=libaio", "--norandommap", "--output-format=json", f"--rw={mode}",
            f"--bsrange={sizes}", *options]


def fio(path, mode, sizes, total, *options, run=run):
    """The bytes that it wrote and read, and the number of its I/Os."""
    command = fio_command(path, mode, sizes, f"--io_size={total}", "--iodepth=8", *options)
    [job] = json.loads(run(*command).stdout)["jobs"]
    return (job["write"]["io_bytes"], job["read"]["io_bytes"],
            job["write"]["total_ios"] + job["read"]["total_ios"])


def traced(snoop, load):
    """What the load returns, and the rows that cover it. Nothing else may be going on."""
    first = len(snoop.reports())
    result = load()
    snoop.next_report()
    return result, [row for report in snoop.reports()[first:] for row in report["rows"]]


def bounds_of(rows, way):
    low = high = 0
    for row in rows:
        figure = row[f"{way}_bytes"] or 0
        bounds = {"exact": (figure, figure), "partial": (figure, float("inf"))}.get(
            row[f"{way}_accuracy"], row[f"{way}_bounds"] or (0, float("inf")))
        low, high = low + bounds[0], high + bounds[1]
    return low, high


def assert_sees(rows, way, truth, may_miss=0):
    """`may_miss` is what a figure may lack if it says that the kernel skipped hooks."""
    figure, (low, high) = sum(row[f"{way}_bytes"] or 0 for row in rows), bounds_of(rows, way)
    print(f"{way} {figure} of {truth}: {figure / truth - 1:+.3%}, within {low} and {high}")
    if not any({"hook_skipped", "kprobe_misses"} & set(row[f"{way}_reasons"]) for row in rows):
        may_miss = 0
    assert low <= truth <= high
    assert truth * (1 - TOLERANCE) - may_miss <= figure <= truth * (1 + TOLERANCE)


def assert_sees_nvme(rows, written, read, ios):
    """Kprobes miss many of the polls that softirqs make, but fio's own bytes may never be short."""
    assert_sees(rows, "out", written + COMMAND * ios)
    assert_sees(rows, "in", read + RESPONSE * ios, RESPONSE * ios)


def trace_client(host, name):
    snoop = host.snoop("-j", "--comm", name, "0.25")
    snoop.next_report()
    return snoop


def check_loads(host, disk, loads, run=run):
    snoop = trace_client(host, "nvme_rdma")
    for load in loads:
        (written, read, ios), rows = traced(snoop, lambda: fio(disk, *load, run=run))
        print(load)
        assert_sees_nvme(rows, written, read, ios)
        for row in rows:
            assert not row["io_rx_bytes"] or read
            assert not row["io_tx_bytes"] or written
            assert not row["io_rx_bytes"] or (
                row["in_accuracy"] == "estimated" and "registered_io" in row["in_reasons"])


@pytest.mark.every_kernel
@pytest.mark.every_stack
@pytest.mark.vendor
@pytest.mark.parametrize("address, loads", [
    pytest.param(MLX5_ADDRESS, LOADS, id="mlx5"), pytest.param(ADDRESS, [MIXED], id="rxe"),
    pytest.param(ADDRESS, LOADS[:-1], id="rxe-other-loads", marks=pytest.mark.long)])
def test_an_nvme_host_sees_its_bytes_without_its_target(lab, address, loads):
    with nvme.target(address):
        check_loads(lab, connect(address), loads)


@pytest.mark.two_hosts
def test_an_nvme_host_sees_its_bytes_with_the_target_on_another_host(lab, other):
    with nvme.target(MLX5_ADDRESS):
        disk = connect(MLX5_ADDRESS, other.run)
        try:
            check_loads(other, disk, [MIXED], other.run)
        finally:
            nvme.disconnect(other.run)


@pytest.mark.long
@pytest.mark.vendor
def test_every_view_has_the_bytes_once(lab):
    alone, both = lab.directory / "alone.jsonl", lab.directory / "both.jsonl"
    with nvme.target(MLX5_ADDRESS):
        disk = connect(MLX5_ADDRESS)
        recorders = [lab.snoop("record", "-o", alone, "--comm", "nvme_rdma"),
                     lab.snoop("record", "-o", both)]
        lab.snoop("serve", "--comm", "nvme_rdma", "0.25")
        written, read, ios = fio(disk, "randrw", "8k-128k", "16m")
        for direction, truth in ("tx", written), ("rx", read):
            wait_for(lambda: metrics.total(metrics.page(), "io_bytes_total", direction=direction)
                     == pytest.approx(truth, rel=TOLERANCE), f"the metric for {direction}")
        assert metrics.total(metrics.page(), "bytes_total", op="write") == 0
        for recorder in recorders:
            recorder.stop()
    for path in alone, both:
        rows = replayed_rows("--show", "totals", "--comm", "nvme_rdma", path)
        assert_sees_nvme(rows, written, read, ios)
    text = " ".join(run(RDMASNOOP, "report", "--show", "totals", alone).stdout.split())
    assert "each I/O" in text


@pytest.mark.long
def test_a_read_that_the_target_refuses_moves_nothing(lab):
    size, beyond_the_disk = 256 * 1024, 1 << 30
    with nvme.target(MLX5_ADDRESS):
        disk = connect(MLX5_ADDRESS)
        result, rows = traced(trace_client(lab, "nvme_rdma"), lambda: run(
            "nvme", "io-passthru", disk, "--opcode=2", "--namespace-id=1", "--read",
            f"--data-len={size}", f"--cdw10={beyond_the_disk}", f"--cdw12={size // 512 - 1}",
            check=False))
    assert result.returncode and "NVMe status" in result.stderr
    assert sum(row["in_bytes"] for row in rows) <= RESPONSE


@pytest.mark.long
def test_an_nfs_client_sees_its_bytes_and_not_those_that_it_offers(lab, tmp_path):
    short, reads = 100_000, 16
    with nfs.mounted(tmp_path, ADDRESS) as (export, mount):
        (export / "data").write_bytes(os.urandom(4 << 20))
        (export / "short").write_bytes(os.urandom(short))
        path = lab.directory / "nfs.jsonl"
        recorder = lab.snoop("record", "-o", path, "--comm", "rpcrdma")
        written, read, _ = fio(mount / "data", "randrw", "16k-128k", "16m", "--iodepth=1")
        for _ in range(reads):
            run("dd", f"if={mount}/short", "of=/dev/null", "bs=1M", "count=1", "iflag=direct")
        recorder.stop()
    # Both ends have one name, so the target is counted too. These are the client's own estimates.
    [client] = [row for row in replayed_rows("--show", "totals", "--by", "qp", path)
                if row["io_rx_bytes"] is not None]
    print(client["io_tx_bytes"] / written - 1, client["io_rx_bytes"] / (read + reads * short) - 1)
    assert client["io_tx_bytes"] == pytest.approx(written, rel=TOLERANCE)
    assert client["io_rx_bytes"] == pytest.approx(read + reads * short, rel=TOLERANCE)


@pytest.mark.long
def test_an_srp_initiator_sees_its_bytes(lab):
    with srp.disk() as disk:
        (written, read, _), rows = traced(trace_client(lab, "ib_srp"),
                                          lambda: fio(disk, "randrw", "16k-128k", "8m"))
    assert_sees(rows, "out", written + sum(row["tx_bytes"] for row in rows))
    assert_sees(rows, "in", read + sum(row["rx_bytes"] for row in rows))


@pytest.fixture
def reader(lab):
    """A fio that reads until it is ended."""
    with nvme.target(MLX5_ADDRESS):
        load = lab.spawn(*fio_command(nvme.connect(MLX5_ADDRESS), "randread", "4k-4k",
                                      "--time_based", "--runtime=1h", "--rate_iops=50"),
                         stdout=subprocess.DEVNULL)
        yield load
        load.kill()
        load.wait()


@pytest.mark.every_stack
@pytest.mark.vendor
def test_a_process_with_no_qp_is_pointed_to_the_ulps_while_they_are_busy(lab, reader):
    def note():
        [row] = snoop.next_report()["rows"]
        assert (row["accuracy"], row["rdma_status"]) == ("exact", "not_opened")
        return row["note"]

    snoop = lab.snoop("-j", "-p", lab.spawn("sleep", "1h").pid, "0.25")
    wait_for(lambda: note() == BUSY, "the note")
    reader.kill()
    wait_for(lambda: note() is None, "the note to go, although the QPs stay")


@pytest.mark.long
def test_the_table_of_fio_points_to_the_busy_ulps(lab, reader):
    table = lab.snoop("-p", reader.pid, "0.5")
    wait_for(lambda: f"* {BUSY}" in " ".join(table.out.read_text().split()), "the note")
