"""Made-up GPUs: NVIDIA's behind tests/nvml/library.c, and AMD's in a copy of /sys."""
import os
import struct
import time
from pathlib import Path

import pytest

from trees import write

BUILD = Path(__file__).resolve().parents[2] / "build"
AMD = 0x1002


class Gpu:
    """One GPU's files. The library says what each means."""

    def __init__(self, directory):
        self.directory = directory
        self.address = directory.name

    def set(self, **files):
        write(self.directory, **files)

    def log(self, name):
        """The values of that name that the library has handed out, each with its time."""
        path = self.directory / "log"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [(int(value), float(at)) for kind, value, at in map(str.split, lines)
                if kind == name]

    def moved(self, way):
        values = self.log(way)
        return values[-1][0] - values[0][0]


class Nvml(Gpu):
    """The library, with an idle H100 for each of the NVIDIA GPUs that are under `sys`."""

    def __init__(self, sys):
        if not (BUILD / "nvml/libnvidia-ml.so.1").exists():
            pytest.skip("scripts/lab-programs has not fetched nvml.h")
        super().__init__(sys.parent / "nvml")
        self.sys = sys
        self.set(epoch=int(time.monotonic()))
        self.variables = {"LD_LIBRARY_PATH": str(BUILD / "nvml"), "TEST_NVML": str(self.directory)}
        self.env = {**os.environ, **self.variables}
        self.gpus = [Gpu(self.directory / path.name)
                     for path in sorted((sys / "bus/pci/devices").iterdir())
                     if (path / "driver").resolve().name == "nvidia"]
        for n, gpu in enumerate(self.gpus):
            gpu.set(model="NVIDIA H100 80GB HBM3", links="u" * 18, mbps=26562, busy=0,
                    uuid=f"GPU-{n:08x}-0c97-4b1e-683e-eb7d42699053", tx=1 << 50, rx=1 << 49)

    def use_cuda(self, processes):
        write(self.sys / "module/nvidia_uvm", refcnt=2 * processes)

    def holders(self):
        """The processes that keep the driver's device open."""
        def holds(pid):
            try:
                return any(fd.resolve() == self.directory / "nvidiactl"
                           for fd in Path(f"/proc/{pid}/fd").iterdir())
            except OSError:
                return False
        return [pid for pid, _ in self.log("init") if holds(pid)]


# The members of struct gpu_metrics_v1_N in Linux 7.3, up to the last that is of use, and its size.
FIRST = "size:H format:B revision:B temperatures:3H power:H busy:H memory_busy:H "
RESIDENCIES = "accumulations:I residencies:5I "
LINKS = "lock:I pcie:2H width:H speed:H activity:2I pcie_counts:5Q "
DATA = "received:8Q sent:8Q "
LAYOUTS = {
    4: (FIRST + "vcn:4H energy:Q clock:Q throttle:I " + LINKS + DATA, 288),
    5: (FIRST + "vcn:4H jpeg:32H energy:Q clock:Q throttle:I " + LINKS + "naks:2I " + DATA, 360),
    6: (FIRST + "energy:Q clock:Q " + RESIDENCIES + LINKS + "naks:2I " + DATA, 1664),
    7: (FIRST + "bandwidth:Q energy:Q clock:Q " + RESIDENCIES + LINKS + "naks:2I " + DATA
        + "status:8H", 2208),
}
LAYOUTS[8] = LAYOUTS[7][0], 3872
# In revision 1.9: each one's unit, type and id, and the format of a value.
ATTRIBUTES = {"temperature": (2, 2, 0, "H"), "busy": (10, 2, 4, "H"), "lock": (0, 4, 15, "I"),
              "width": (0, 2, 18, "H"), "speed": (6, 2, 19, "H"), "received": (9, 6, 29, "Q"),
              "sent": (9, 6, 30, "Q"), "status": (0, 2, 31, "H"), "later": (0, 0, 1000, "B")}


def pack(kind, count, values):
    """None, and what is not given, is all ones."""
    ones = (1 << 8 * struct.calcsize(kind)) - 1
    values = values if isinstance(values, list) else [values] * count
    return b"".join(struct.pack(kind, ones if value is None else value) for value in values)


def gpu_metrics(revision, **members):
    members = {"format": 1, "busy": 40, "width": 16, "speed": 32, "status": [None] + [1] * 7,
               "sent": [0] * 8, "received": [0] * 8, **members}
    if revision == 9:
        body = b""
        for name, (unit, kind, number, letter) in ATTRIBUTES.items():
            values = pack(letter, 1, members.get(name))
            count = len(values) // struct.calcsize(letter)
            body += struct.pack("Q", unit << 24 | kind << 20 | number << 10 | count) + values
        return struct.pack("HBBi", 8 + len(body), 1, 9, len(ATTRIBUTES)) + body
    layout, size = LAYOUTS.get(revision, LAYOUTS[4])
    table, members = b"", {"size": size, "revision": revision, **members}
    for name, kind in (member.split(":") for member in layout.split()):
        table += b"\xff" * (-len(table) % struct.calcsize(kind[-1]))
        table += pack(kind[-1], int(kind[:-1] or 1), members.get(name))
    return table.ljust(size, b"\xff")


def set_metrics(gpu, table):
    (gpu / ".new").write_bytes(table)
    (gpu / ".new").replace(gpu / "gpu_metrics")


def amd_gpu(tree, bus, revision, **options):
    """An MI300X in a hive of eight. Returns its directory."""
    gpu = tree.gpu(f"0000:{bus:02x}:01.0", f"0000:{bus + 1:02x}:00.0", kind=0x120000, vendor=AMD,
                   model=0x74a1, driver="amdgpu", **options)
    write(gpu, xgmi_device_id=bus, xgmi_num_links="00" + " 01" * 7 + " ",
          product_name="AMD Instinct MI300X OAM", unique_id=f"{bus:016x}")
    write(gpu / "power", runtime_status="active")
    set_metrics(gpu, gpu_metrics(revision))
    return gpu
