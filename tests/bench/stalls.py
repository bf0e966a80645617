"""The longest report interval and the longest wait of an unrelated fork, beside a stalled job."""
import contextlib
import time
from pathlib import Path

from figures import verdict
from harness import Lab
from stalling import JOB, Forker, Mount, hold_lock, provider, withhold_qp

SECONDS = 8
POPULATED = 2 << 30


def healthy(lab, mount):
    return lab.workload(*JOB)


def populating(lab, mount):
    return lab.workload(*JOB, f"populate {POPULATED}")


def on_a_stalled_file(lab, mount):
    hold_lock(lab.workload(*JOB), mount)


def on_a_stalled_library(lab, mount):
    load = lab.workload("open rxe0", "create rc post 32", launcher=mount.in_place_of(provider()))
    mount.stall()
    load.do("connect", "create rc wr 32", "connect")


def on_userfaultfd(lab, mount):
    withhold_qp(lab.workload(*JOB))


def of_an_unknown_user(lab, mount):
    mount.stall()
    lab.workload(*JOB, launcher=["setpriv", "--reuid", 4242, "--inh-caps", "+dac_override",
                                 "--ambient-caps", "+dac_override"])


def measure(directory, trouble):
    """Once the trouble has begun, another job starts, and is probed."""
    names = trouble is of_an_unknown_user
    # Only the ibv_qp of a job that is older than rdmasnoop is read from user space.
    comes_first = trouble is on_userfaultfd
    directory.mkdir()
    with contextlib.closing(Lab(directory)) as lab, contextlib.closing(Mount(
            directory / "mount", b"\n" if names else provider().read_bytes())) as mount:
        if comes_first:
            trouble(lab, mount)
        snoop = lab.probe("-j", "--by", "process", "1",
                          launcher=mount.in_place_of(Path("/etc/passwd")) if names else ())
        forker = Forker(lab)
        if not comes_first:
            trouble(lab, mount)
        time.sleep(1)
        lab.workload("open rxe0", "create rc wr 32", "connect")
        time.sleep(SECONDS)
        start = time.monotonic()
        snoop.stop()
        ending = time.monotonic() - start
        time.sleep(1)
        figures = max(report["seconds"] for report in snoop.reports()), forker.longest_wait()
    print(f"  a job {trouble.__name__.replace('_', ' ')}: longest interval {figures[0]:.2f} s, "
          f"longest fork {figures[1]:.2f} s, ends {ending:.2f} s after SIGINT", flush=True)
    return (*figures, ending)


def beside_trouble(lab):
    plain, *troubled = [measure(lab.directory / trouble.__name__, trouble) for trouble in (
        healthy, populating, on_a_stalled_file, on_a_stalled_library, on_userfaultfd,
        of_an_unknown_user)]
    interval, fork, ending = map(max, zip(*troubled))
    return all([verdict(interval <= plain[0] + 1, "no interval over 1 s longer than without"),
                verdict(fork <= plain[1] + 1, "no fork over 1 s longer than without"),
                verdict(ending <= 2, "SIGINT ends it within 2 s")])
