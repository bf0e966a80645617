"""NVLink in `serve` and `record`, on tests/nvml/library.c. tests/cli/test_gpus.py has the rest."""
import json
import subprocess

import pytest

from gpus import Nvml
from harness import RDMASNOOP, wait_for
from metrics import page, total
from trees import Tree


@pytest.fixture
def nvml(tmp_path, monkeypatch):
    tree = Tree(tmp_path)
    for n in range(2):
        tree.gpu(f"0000:00:0{n + 2}.0")
    nvml = Nvml(tree.sys)
    for name, value in nvml.variables.items():
        monkeypatch.setenv(name, value)
    return nvml


def test_serve_holds_nvml_only_while_cuda_is_in_use(lab, nvml):
    def wait_for_total(value, name, **labels):
        wait_for(lambda: total(page(), name, **labels) == value, f"{name}{labels} to be {value}")

    first, second = nvml.gpus
    second.set(links="u" * 17 + "d", busy=25, model='A "GPU"')
    snoop = lab.snoop("serve", "--source", "ring", "--host-root", nvml.sys.parent, "0.3")
    wait_for_total(1, "build_info")
    assert "gpu_" not in page() and not nvml.log("init")

    nvml.use_cuda(1)
    wait_for_total(0, "gpu_link_bytes_total", gpu="1", direction="rx")
    wait_for_total(0, "gpu_link_unseen")
    text = page()
    assert [total(text, name, gpu="1") for name in (
        "gpu_links", "gpu_links_up", "gpu_link_rate_bytes_per_second", "gpu_busy_ratio",
        "gpu_info")] == [18, 17, 17 * 26562e6, 0.25, 1]
    assert len(nvml.holders()) == 1
    first.set(tx=(1 << 50) + (3 << 20), crc_errors=18)
    wait_for_total(3 << 20, "gpu_link_bytes_total", gpu="0", direction="tx")
    wait_for_total(18, "gpu_link_errors_total", gpu="0")

    nvml.use_cuda(0)
    wait_for(lambda: not nvml.holders(), "NVML to be closed")
    wait_for_total(None, "gpu_links_up")
    # The GPU is reset between two jobs, and its metric goes on from where it was.
    first.set(tx=0)
    readings = len(first.log("tx"))
    nvml.use_cuda(1)
    wait_for(lambda: len(first.log("tx")) > readings, "the next job's first reading")
    first.set(tx=1 << 20)
    wait_for_total(4 << 20, "gpu_link_bytes_total", gpu="0", direction="tx")
    assert [line for line in snoop.stop().err.read_text().splitlines() if "BTF" not in line] == []
    wait_for(lambda: not nvml.holders(), "NVML to be closed")


@pytest.mark.every_stack
def test_recording_has_the_librarys_counts(lab, nvml):
    def run(*arguments):
        return subprocess.run([RDMASNOOP, *arguments], check=True, stdout=subprocess.PIPE,
                              text=True).stdout

    path, busy = nvml.sys.parent / "run.jsonl", nvml.gpus[0]
    busy.set(later=(1 << 50) + (5 << 30))
    run("record", "--source", "ring", "--host-root", nvml.sys.parent, "--ready-file",
        nvml.sys.parent / "ready", "-o", path, "sh", "-c",
        f"cd {busy.directory} && mv later tx && sleep 2")
    assert [(row["gpu"], row["tx_bytes"], row["rx_bytes"]) for row in json.loads(
        run("report", "--show", "totals", "-j", path))["gpus"]] == [
        (0, 5 << 30, 0), (1, 0, 0)]
    assert {event["name"] for event in json.loads(run("report", "--format", "perfetto", path))[
        "traceEvents"] if "GPU" in event["name"]} == {"GPU0 NVLink TX"}

    count = len(nvml.log("init"))
    run("--source", "ring", "--host-root", nvml.sys.parent, "0.1", "1")
    assert len(nvml.log("init")) == count
