"""`rdmasnoop doctor` on a host that works, and on ones that do not."""
import json
import os
import signal

import pytest

from harness import HAS_BTF, IS_OLDEST, RDMASNOOP, SANITIZED, hiding, run
from tenants import NOBODY


def doctor(*arguments, launcher=(), program=RDMASNOOP):
    result = run(*launcher, program, "doctor", "-j", *arguments, check=False)
    report = json.loads(result.stdout)
    assert (result.returncode, result.stderr) == (0 if report["can_trace"] else 1, "")
    assert all((row["fix"] is None) == (row["status"] == "ok") for row in report["rows"])
    return report["can_trace"], {(row["check"], row["subject"]): row for row in report["rows"]}


@pytest.mark.every_stack
def test_host_and_processes(lab):
    soft = lab.workload("open rxe0", "memlock 8388608", "create rc post 16", "connect")
    nic = lab.workload("open mlx5_0")
    blind = lab.workload("name blind", launcher=hiding("/dev/infiniband"))
    os.kill(nic.pid, signal.SIGSTOP)
    works, rows = doctor("-p", f"{soft.pid},{nic.pid},{blind.pid}", program=SANITIZED)

    def found(check, load):
        row = rows[check, f"{load.pid} ({'blind' if load is blind else 'workload'})"]
        return f"{row['status']}: {row['detail']}"

    assert works and not soft.breakpoints()
    assert rows["port", "rxe0/1"]["detail"] == "ACTIVE, on lab0"
    assert {subject for (check, subject), row in rows.items()
            if check == "source" and row["status"] != "ok"} == (set() if HAS_BTF else {
                "control", "kernel on rxe0", "kernel on mlx5_0", *["events"] * IS_OLDEST})
    assert found("process", soft) == "ok: has a device open, and 2 QPs"
    assert found("process", blind).startswith("warn: sees no device under /dev/infiniband")
    assert [subject for check, subject in rows if check == "state"] == [f"{nic.pid} (workload)"]
    assert found("state", nic).startswith("warn: is stopped")
    assert found("memlock", soft).startswith("warn: 8MiB, with 132KiB pinned")
    assert found("memlock", nic).startswith("ok: unlimited")
    assert "/librxe" in found("provider", soft) and "/libmlx5" in found("provider", nic)
    assert found("counted by", soft).startswith(
        f"ok: {'kernel' if HAS_BTF else 'probe'}, on rxe0")
    assert found("counted by", nic).startswith("ok: ring, on")


LOCKED_DOWN = ["unshare", "--mount", "sh", "-c",
               "mount -t tmpfs none /sys/kernel/security && "
               'echo "none integrity [confidentiality]" >/sys/kernel/security/lockdown && '
               'exec "$@"', "-"]


@pytest.mark.parametrize("launcher, check, fix", [
    (NOBODY, "privileges", "sudo"),
    (hiding("/sys/kernel/btf"), "btf", "CONFIG_DEBUG_INFO_BTF"),
    (hiding("/sys/class"), "driver", "rdma link add"),
    (LOCKED_DOWN, "lockdown", "lockdown=integrity"),
], ids=["root", "btf", "device", "lockdown"])
def test_what_stops_tracing(launcher, check, fix):
    works, rows = doctor(launcher=launcher)
    [failed] = [row for row in rows.values() if row["status"] == "fail"]
    assert not works and failed["check"] == check and fix in failed["fix"]


def test_text_without_root(lab):
    load = lab.workload("name \x1b[2J", "open rxe0")
    result = run(*NOBODY, RDMASNOOP, "doctor", "-p", load.pid, check=False)
    lines = result.stdout.splitlines()
    assert max(len(line) for line in lines) <= 80
    assert "ok   port       rxe0/1: ACTIVE, on lab0" in lines
    assert f"warn process    {load.pid} (\\x1b[2J): its devices" in result.stdout
    assert (result.returncode, lines[-1]) == (1, "Tracing cannot work until what failed is fixed.")
