"""NVLink, on tests/nvml/library.c, and XGMI. tests/lab/test_gpus.py has `serve` and `record`."""
import contextlib
import csv
import ctypes.util
import io
import json
import re
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest

import recordings
from gpus import Nvml, amd_gpu, gpu_metrics, set_metrics
from program import PROGRAM, TOP, failure, output, rdmasnoop, report
from screen import PATIENCE, Screen
from trees import Tree, gpu_server, link, write

GB = 10**9
BYTES = ("tx_bytes", "rx_bytes")


@pytest.fixture
def nvml(tmp_path):
    return Nvml(gpu_server(tmp_path).sys)


def pick(row, *names):
    return [row[name] for name in names]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextlib.contextmanager
def running(sys, *arguments, env=None):
    """`ports`, once it has its first reading. With `env` the host is live, and has NVML."""
    ready = sys.parent / "ready"
    ready.unlink(missing_ok=True)
    process = subprocess.Popen(
        [PROGRAM, "ports", "--host-root" if env else "--sysfs", sys.parent, "--ready-file", ready,
         *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=env)
    try:
        wait_until(lambda: ready.exists() or process.poll() is not None)
        yield process
    finally:
        process.kill()
        process.communicate()


def finish(process):
    """The rest of its output, which ends only when no process holds the pipes."""
    process.send_signal(signal.SIGINT)
    out, err = process.stdout.read(), process.stderr.read()
    assert process.wait() == 0
    return out, err


def across(sys, change, *arguments, env=None):
    """The text of one interval, in which `change` is made."""
    with running(sys, "600", *arguments, env=env) as process:
        change()
        out, err = finish(process)
    assert err == ""
    return out


def gpus_across(sys, change, *arguments, env=None):
    return json.loads(across(sys, change, "-j", *arguments, env=env)).get("gpus")


def nothing():
    pass


def reports_until(process, condition):
    """Each report's GPUs, up to the first that meets the condition."""
    seen, deadline = [], time.monotonic() + PATIENCE
    while not seen or not seen[-1] or not condition(seen[-1]):
        assert time.monotonic() < deadline, seen[-1]
        seen.append(json.loads(process.stdout.readline()).get("gpus"))
    return seen


def test_nvlink_has_the_librarys_counts(nvml):
    for n, gpu in enumerate(nvml.gpus):
        gpu.set(tx_rate=(n + 1) * 40 * GB, rx_rate=n * GB, busy=10 * n, crc_errors=1800)
    nvml.gpus[6].set(fields="newer", model="NVIDIA B200", mbps=53125, links="dd" + "ua" * 8)

    def change():
        nvml.gpus[1].set(crc_errors=1800 + 18, replays=36, recoveries=72)
        nvml.gpus[6].set(crc_errors=1800 + 5, recoveries=2)

    found = json.loads(across(nvml.sys, change, "-j", env=nvml.env))
    assert [row["device"] for row in found["rows"]] == [f"mlx5_{n}" for n in range(8)]
    assert [(f"GPU{row['gpu']}", row["pci"]) for row in found["gpus"]] == [
        (gpu["name"], gpu["pci"]) for gpu in report("topo", "--sysfs", nvml.sys)["gpus"]]
    for n, (row, gpu) in enumerate(zip(found["gpus"], nvml.gpus)):
        assert {**row, "seconds": None} == {
            "gpu": n, "pci": gpu.address, "uuid": f"GPU-{n:08x}-0c97-4b1e-683e-eb7d42699053",
            "model": "NVIDIA B200" if n == 6 else "NVIDIA H100 80GB HBM3", "link_type": "NVLink",
            "links": 18, "links_up": 16 if n == 6 else 18, "busy_percent": 10 * n,
            "rate_bps": (16 * 53125 if n == 6 else 18 * 26562) * 8 * 10**6, "seconds": None,
            "tx_bytes": gpu.moved("tx"), "rx_bytes": gpu.moved("rx"),
            "errors": {1: 126, 6: 7}.get(n, 0), "partial": [], "note": None}
        assert row["tx_bytes"]


def test_slow_nvml_loses_no_bytes_and_has_its_own_seconds(nvml):
    gpu = nvml.gpus[7]
    gpu.set(tx_rate=100 * GB)
    with running(nvml.sys, "-j", "20ms", env=nvml.env) as process:
        gpu.set(delay_ms=200)
        seen = [*reports_until(process, lambda gpus: gpus[7]["tx_bytes"]),
                *reports_until(process, lambda gpus: gpus[7]["tx_bytes"])]
        gpu.set(delay_ms=0)
        seen += reports_until(process, lambda gpus: gpus[7]["tx_bytes"])
        seen += [json.loads(line)["gpus"] for line in finish(process)[0].splitlines()]
    rows = [gpus[7] for gpus in seen]
    assert [None] * 4 in [pick(row, *BYTES, "seconds", "note") for row in rows]
    assert sum(row["tx_bytes"] or 0 for row in rows) == gpu.moved("tx")
    # Each reading is timed after its counters are read, and before the GPU's name is.
    counted, named = ([at for _, at in gpu.log(name)] for name in ("rx", "name"))
    assert (counted[-1] - named[0] - 1e-4 <= sum(row["seconds"] or 0 for row in rows)
            <= named[-1] - counted[0] + 1e-4)


def test_text_does_not_repeat_an_old_rate(nvml):
    def next_rate():
        return next(line for line in process.stdout if line.startswith("GPU0")).split()[4]

    nvml.gpus[0].set(tx_rate=GB)
    with running(nvml.sys, "--gpus", "only", "2.2", env=nvml.env) as process:
        while not next_rate().endswith("b/s"):
            pass
        nvml.gpus[0].set(fault="hang")
        rates = list(iter(next_rate, "?"))
    # Each rate that is shown needs a reading of its own, besides the first.
    assert 1 + sum(rate != "-" for rate in rates) < len(nvml.gpus[0].log("tx"))


def test_last_report_keeps_the_gpus_that_answer(nvml):
    nvml.gpus[0].set(tx_rate=GB)
    rows = gpus_across(nvml.sys, lambda: nvml.gpus[1].set(fault="hang"), env=nvml.env)
    assert pick(rows[0], "tx_bytes", "partial", "note") == [nvml.gpus[0].moved("tx"), [], None]
    assert {(row["tx_bytes"], row["note"]) for row in rows[1:]} == {
        (None, "NVML has not answered yet")}


def test_text_of_a_healthy_host_has_no_note(nvml):
    for gpu in nvml.gpus:
        gpu.set(tx_rate=100 * GB, busy=97, links="u" * 8 + "d" * 10)
    nvml.gpus[7].set(links="n" * 18, busy="mig", fields="none")
    for width, end in (80, "NVIDIA H100 80GB HBM3"), (160, r"\S+:00.0 NVIDIA .* GPU-0+3-\S+"):
        ports, gpus = across(nvml.sys, nothing, env={**nvml.env, "COLUMNS": str(width)}
                             ).split("\n\n")
        lines = gpus.splitlines()
        assert "GPU" not in ports and len(lines) == 9 and max(map(len, lines)) <= width
        assert re.fullmatch(rf"GPU3 NVLink 8/18 1.70Tb/s +\S+b/s +0 +0 +97% {end}", lines[4])
        assert lines[8].split()[:8] == "GPU7 NVLink 0/18 0 0 0 - -".split()


def test_each_fault_affects_only_its_gpu(nvml):
    nvml.gpus[0].set(fault="denied")
    nvml.gpus[1].set(fault="absent")

    def change():
        nvml.gpus[2].set(fault="lost")
        nvml.gpus[3].set(tx=5 << 10, rx=(1 << 49) + 1024)
        nvml.gpus[4].set(rx=1 << 52)
        nvml.gpus[5].set(fault="reset")
        nvml.gpus[6].set(fields="none")
        nvml.gpus[7].set(tx=(1 << 50) + 4096)

    rows = gpus_across(nvml.sys, change, env=nvml.env)
    assert pick(rows[7], *BYTES, "note") == [4096, 0, None]
    for row, why in zip(rows, ["denied", "does not list", "off the bus", "reset, or jumped",
                               "reset, or jumped", "GPU requires reset", "no byte counters"]):
        assert pick(row, *BYTES) == [None, None] and why in row["note"]
    assert pick(rows[2], "links", "links_up", "errors", "busy_percent") == [18, None, None, None]


def test_text_names_lost_links_and_shares_notes(nvml):
    nvml.gpus[1].set(links="u" * 17 + "d")
    nvml.gpus[2].set(model="\x1b[2J")
    for gpu in nvml.gpus[5:]:
        gpu.set(fault="blocked")
    text = across(nvml.sys, lambda: nvml.gpus[3].set(links="d" * 18), "--gpus", "only",
                  env=nvml.env)
    assert text.splitlines()[10:12] == [
        "! GPU1: 17 of its usual 18 links are up", "! GPU3: 0 of its usual 18 links are up"]
    assert re.findall(r"(?m)^\? .*denied", text) == [
        "? unknown for GPU5 and 2 more: NVML is denied"]
    assert "\x1b" not in text and "mlx5" not in text


def test_csv_has_either_ports_or_gpus(nvml):
    assert across(nvml.sys, nothing, "--csv", env=nvml.env).count("\n") == 9
    assert not nvml.log("init")
    text = across(nvml.sys, lambda: nvml.gpus[2].set(tx=(1 << 50) + 2048), "--csv", "--gpus",
                  "only", env=nvml.env)
    assert text.startswith(
        "time,host,seconds,gpu,pci,model,uuid,link_type,links,links_up,rate_bps,busy_percent,"
        "tx_bytes,rx_bytes,errors,partial,note\n")
    assert [pick(row, "gpu", "tx_bytes") for row in csv.DictReader(io.StringIO(text))] == [
        [str(n), "2048" if n == 2 else "0"] for n in range(8)]
    for arguments in ["--csv", "--gpus", "always"], ["--gpus", "only", "-d", "mlx5_0"]:
        result = rdmasnoop("ports", *arguments)
        assert result.returncode == 2 and "--gpus" in result.stderr


def test_nvml_is_loaded_only_where_it_is_of_use(nvml, tmp_path):
    for arguments in ["--gpus", "never"], ["-d", "mlx5_0"], ["--counter", "symbol_error"]:
        assert gpus_across(nvml.sys, nothing, *arguments, env=nvml.env) is None
    assert "gpus" not in report("ports", "--sysfs", nvml.sys, "0.01", 1, env=nvml.env)

    tree = Tree(tmp_path / "other")
    tree.card("mlx5_0")
    tree.gpu("0000:00:02.0", driver="nouveau")
    write(tree.gpu("0000:00:03.0") / "power", runtime_status="suspended")
    tree.gpu("0000:00:04.0", vendor=0x1002, driver="amdgpu")
    with running(tree.sys, "600", env=nvml.env) as process:
        assert Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text() == ""
        out, err = finish(process)
    assert "GPU" not in out and err == "" and not nvml.log("init")
    assert "no GPU has NVLink or XGMI" in failure("ports", "--sysfs", tree.sys, "--gpus", "only")


def test_gpus_with_no_link_up_have_no_rows(nvml):
    for n, gpu in enumerate(nvml.gpus):
        gpu.set(links="d" * 12 if n < 2 else "")
    assert gpus_across(nvml.sys, nothing, env=nvml.env) is None
    assert [pick(row, "gpu", "links_up") for row in gpus_across(
        nvml.sys, nothing, "--gpus", "always", env=nvml.env)] == [[0, 0], [1, 0]]

    for gpu in nvml.gpus:
        gpu.set(links="")
    with running(nvml.sys, "0.1", env=nvml.env):
        wait_until(lambda: not nvml.holders())


@pytest.mark.parametrize("fault, why", [
    ("mismatch", "differ in version"), ("crash", "died"), ("old", "has no nvmlInit_v2"),
    ("stub", "finds no driver"), ("missing", "cannot open shared object file")])
def test_unusable_library_is_explained_once(nvml, tmp_path, fault, why):
    if fault == "missing" and ctypes.util.find_library("nvidia-ml"):
        pytest.skip("this host has NVML")
    nvml.set(fault=fault)
    if fault in ("old", "missing"):
        # One under --host-root is never loaded.
        for directory in "usr/lib", "usr/lib64", "usr/lib/x86_64-linux-gnu":
            link(tmp_path / directory / "libnvidia-ml.so.1", TOP / "build/nvml/libnvidia-ml.so.1")
        nvml.env["LD_LIBRARY_PATH"] = str(tmp_path / fault)
        write(tmp_path / "old")
        subprocess.run(["cc", "-shared", "-xc", "/dev/null", "-o",
                        tmp_path / "old/libnvidia-ml.so.1"], check=True)
    with running(nvml.sys, "-j", "0.1", "4", env=nvml.env) as process:
        out, err = process.communicate()
    assert [list(json.loads(line))[-1] for line in out.splitlines()] == ["rows"] * 4
    [line] = err.splitlines()
    assert line.startswith("rdmasnoop: NVLink is unseen on GPU0: ") and why in line
    assert len(nvml.log("init")) == (fault not in ("old", "missing"))


def test_hung_start_holds_up_neither_reports_nor_exit(nvml):
    nvml.set(fault="hang")
    result = rdmasnoop("ports", "--host-root", nvml.sys.parent, "-j", "0.01", 3, env=nvml.env)
    assert (result.returncode, result.stdout.count("\n")) == (0, 3)
    assert result.stderr == "rdmasnoop: NVLink is unseen on GPU0: NVML has not answered yet\n"


def test_reports_go_on_through_a_hang_and_a_crash(nvml):
    first = nvml.gpus[0]
    first.set(tx_rate=GB)
    with running(nvml.sys, "-j", "0.1", env=nvml.env) as process:
        first.set(fault="hang")
        seen = reports_until(process, lambda gpus: gpus[0]["note"])
        assert pick(seen[-1][0], "tx_bytes", "links_up", "note") == [
            None, None, "NVML has not answered yet"]
        first.set(fault="")
        seen += reports_until(process, lambda gpus: (gpus[0]["seconds"] or 0) >= 2)

        # The answer for the first GPU, which is sent just before, still counts.
        nvml.gpus[1].set(fault="crash")
        seen += reports_until(process, lambda gpus: "died" in (gpus[0]["note"] or ""))
        assert sum(gpus[0]["tx_bytes"] or 0 for gpus in seen) == first.moved("tx")
        assert finish(process)[1] == ""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_hung_reader_ends_with_us(nvml, number):
    with running(nvml.sys, "-j", "0.1", env=nvml.env) as process:
        nvml.gpus[0].set(fault="hang")
        reports_until(process, lambda gpus: gpus[0]["note"])
        assert len(nvml.holders()) == 1 and nvml.holders() != [process.pid]
        process.send_signal(number)
        process.communicate(timeout=PATIENCE)
    wait_until(lambda: not nvml.holders())


@pytest.fixture
def tree(tmp_path):
    tree = Tree(tmp_path)
    tree.card("mlx5_0")
    return tree


def test_xgmi_in_every_revision(tree):
    gpus = {revision: amd_gpu(tree, 4 * revision, revision) for revision in range(4, 10)}
    link(amd_gpu(tree, 0xa0, 8) / "physfn", gpus[8])
    (tree.sys / "devices/platform/amdgpu_xcp_0").mkdir(parents=True)
    for revision, gpu in gpus.items():
        set_metrics(gpu, gpu_metrics(revision, sent=[None] + [1 << 40] * 7))

    def change():
        for revision, gpu in gpus.items():
            set_metrics(gpu, gpu_metrics(
                revision, sent=[None] + [(1 << 40) + 1000 * revision] * 7, received=[*range(8)],
                status=[None, 0] + [1] * 6, busy=revision))

    assert [{**row, "seconds": None} for row in gpus_across(tree.sys, change)] == [
        {"gpu": revision - 4, "pci": gpu.name, "model": "AMD Instinct MI300X OAM",
         "uuid": f"{4 * revision:016x}", "link_type": "XGMI", "links": 7,
         "links_up": 6 if revision >= 7 else None,
         "rate_bps": (6 if revision >= 7 else 7) * 512 * GB, "busy_percent": revision,
         "seconds": None, "tx_bytes": 7000 * revision * 1024, "rx_bytes": 28 * 1024,
         "errors": None, "partial": [], "note": None} for revision, gpu in gpus.items()]


def test_xgmi_that_cannot_be_read_has_a_reason(tree):
    tables = [
        (gpu_metrics(3), "of revision 1.3, counts no bytes"),
        (gpu_metrics(10), "1.10 is a revision that rdmasnoop does not know"),
        (gpu_metrics(4, format=2), "2.4 is a revision"),
        (gpu_metrics(8, sent=None, received=None), "counts no bytes"),
        (gpu_metrics(9, sent=5, received=5), "of revision 1.9, counts no bytes"),
        (gpu_metrics(7, size=200), "counts no bytes"),
        (gpu_metrics(7)[:300], "cut short"), (b"", "cut short"),
        (gpu_metrics(9)[:8] + b"\xff" * 400, "counts no bytes")]
    for n, (table, _) in enumerate(tables):
        set_metrics(amd_gpu(tree, 0x10 + 2 * n, 8), table)
    with running(tree.sys, "600") as process:
        out, err = finish(process)
    assert "GPU" not in out and err == (
        "rdmasnoop: XGMI is unseen on GPU0: its gpu_metrics, of revision 1.3, counts no bytes of "
        "XGMI\n")

    virtual, asleep = amd_gpu(tree, 0x40, 8), amd_gpu(tree, 0x50, 8)
    set_metrics(virtual, gpu_metrics(8, status=[2] * 8, width=None, busy=None))

    def suspend():
        write(asleep / "power", runtime_status="suspended")
        set_metrics(asleep, b"")

    *rows, virtual, asleep_row = gpus_across(tree.sys, suspend)
    for row, (_, why) in zip(rows, tables, strict=True):
        assert pick(row, *BYTES) == [None, None] and why in row["note"]
    assert pick(virtual, "tx_bytes", "links", "links_up", "rate_bps", "busy_percent") == [
        0, 7, None, None, None]
    assert pick(asleep_row, "tx_bytes", "note") == [None, None]


@pytest.fixture
def hive(tmp_path):
    """Eight ports, and eight GPUs that send at half of their links' rate."""
    tree, done, status = Tree(tmp_path), threading.Event(), [None] + [1] * 7
    gpus = [amd_gpu(tree, 0x10 + 2 * n, 8) for n in range(8)]
    for n in range(8):
        tree.card(f"mlx5_{n}")
    start = time.monotonic()

    def send():
        while not done.wait(0.005):
            for gpu in gpus:
                set_metrics(gpu, gpu_metrics(
                    8, sent=int((time.monotonic() - start) * 28 * GB / 1024), busy=97,
                    status=status if gpu == gpus[3] else [None] + [1] * 7))

    thread = threading.Thread(target=send)
    thread.start()
    yield tree, status
    done.set()
    thread.join()


def test_top_fits_eight_gpus_beside_eight_ports(hive):
    tree, status = hive
    rate = r"1\.[6-9]\dT"
    with Screen(tree.sys.parent, PROGRAM, "top", "--sysfs", tree.sys, "0.3") as screen:
        screen.expect("^mlx5_7/1", "TXb/s", *(rf"GPU{n} +{rate} +0\b" for n in range(8)))
        status[1] = 0
        screen.expect("^! GPU3: 6 of its usual 7 links are up")
        screen.resize(160, 50)
        screen.expect(rf"^GPU7 XGMI +7/7 {rate}b/s \[\|+ +\] +[45]\d% +[▂-█]{{3}}.* 97%$")


def recorded(index, size, seconds=0.1, **fields):
    return {"gpu": index, "link_type": "NVLink", "links": 18, "links_up": 18, "seconds": seconds,
            "tx_bytes": size, "rx_bytes": 0, "errors": 0, **fields}


def test_report_adds_up_each_host_once(tmp_path):
    lost = {"gpu": 1, "link_type": "NVLink", "links": 18, "note": "it has fallen off the bus"}
    intervals = [{"gpus": [recorded(0, 1 << 30), recorded(1, 1 << 20), recorded(2, 0)]}, {},
                 {"gpus": [recorded(0, 1 << 30, errors=3), lost, recorded(2, 0),
                           recorded(3, 5, link_type="UALink")]}]
    files = [recordings.write(tmp_path / name, intervals, host=name[:5])
             for name in ("node1", "node1b", "node2")]
    assert [pick(row, "host", "gpu", "tx_bytes", "errors", "partial")
            for row in report("report", "--show", "totals", *files)["gpus"]] == [
        [host, *row] for host in ("node1", "node2") for row in (
            [0, 3 << 30, 3, []], [1, 2 << 20, 0, [*BYTES, "errors"]], [2, 0, 0, []])]
    text = output("report", "--show", "totals", files[0])
    lines = [line.split() for line in text.splitlines()]
    assert "GPU0 NVLink 18/18 3GiB 0B 3".split() in lines
    assert "GPU1 NVLink 18/18 >2MiB ? ?".split() in lines
    assert "> at least for GPU1: it has fallen off the bus" in text and "GPU2" not in text
    assert "4 GPUs sent at least 6.00GiB and received 0B, with 6 errors" in output(
        "report", *files)
    assert "gpus" not in report("report", "--show", "totals", "-d", "mlx5_0", recordings.write(
        tmp_path / "ports", [{**intervals[0], "ports": [recordings.port(1)]}]))


@pytest.mark.parametrize("gpus", [
    [recorded(1, 1), recorded(1, 1)], [recorded(1 << 40, 1)], [recorded(0, -1)], [7], "GPU0"])
def test_damaged_gpus_cost_their_line(tmp_path, gpus):
    result = rdmasnoop("report", "--show", "totals", "-j", recordings.write(
        tmp_path / "file", [{"gpus": gpus}, {"gpus": [recorded(0, 512)]}]))
    assert "line 2 is damaged" in result.stderr
    [row] = json.loads(result.stdout)["gpus"]
    assert row["tx_bytes"] == 512 and "tx_bytes" in row["partial"]


def test_perfetto_draws_each_rate_over_its_own_time(tmp_path):
    idle = {"gpus": [recorded(0, 0, None)]}
    path = recordings.write(tmp_path / "file", [
        idle, {}, {"gpus": [recorded(0, 30 * GB, 0.3)]}, {"gpus": [recorded(0, 5 * GB)]}, idle, {},
        {"gpus": [recorded(0, GB)]}])
    events = [event for event in json.loads(output("report", "--format", "perfetto", path))[
        "traceEvents"] if event["ph"] == "C"]
    assert {event["name"] for event in events} == {"GPU0 NVLink TX"}
    assert [(round((event["ts"] - events[0]["ts"]) / 1000), event["args"]["Gb/s"])
            for event in events] == [(0, 800), (300, 400), (400, 0), (600, 80), (700, 0)]
