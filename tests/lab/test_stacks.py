"""Kernels and driver stacks that lack something: module BTF, fentry, or ftrace altogether."""
import json
from pathlib import Path

import pytest

from bounds import assert_bounded
from harness import (ADDRESS, HAS_BTF, MLX5_ADDRESS, NO_FENTRY, RDMASNOOP, accuracies,
                     add_up, calls, hooked, posted, run, wait_for)
from tenants import PAIR

ROUNDS = 20


@pytest.mark.no_btf
def test_stack_without_btf_says_what_it_cannot_see(lab):
    assert not HAS_BTF
    load = lab.workload("open mlx5_0", "devx-pairs 1 moved")
    chosen = lab.snoop("-j", "-p", load.pid, "--by", "process", "0.1", "1", wait=False)
    table = lab.snoop("0.1", "1", wait=False)
    snoop = lab.snoop("-j", "0.1", "1").finish()

    for [row] in chosen.finish().rows(), snoop.rows(pid=load.pid):
        assert (row["source"], row["ops"]) == ("port", None)
        assert "sq_unreadable" in row["reasons"]
    assert f"{load.pid} workload" in table.finish().out.read_text()
    assert len(snoop.rows()) == 2
    [row] = snoop.rows(pid=None)
    assert (row["comm"], row["accuracy"], row["ops"]) == ("[ib_core]", "unseen", None)
    assert row["reasons"] == ["no_module_btf"]
    [line] = snoop.err.read_text().splitlines()
    assert "no BTF" in line and "rdmasnoop doctor" in line


@pytest.mark.no_btf
def test_older_qp_whose_queue_is_not_found_keeps_to_the_budget_and_says_why(lab):
    load = lab.workload("open mlx5_0", "create rc post 32", "connect", "disguise")
    snoop = lab.snoop("-j", "-p", load.pid, "0.5")
    load.do("flood 4 1")
    snoop.next_report()

    rows = snoop.stop().rows(qpn=load.ends[0]["qpn"])
    assert {row["source"] for row in rows} == {"probe"}
    reasons = [set(row["reasons"]) for row in rows if row["accuracy"] == "estimated"]
    assert reasons and all({"queue_not_found", "uprobes_sampled"} <= codes for codes in reasons)
    assert posted(rows)["write"] == pytest.approx(posted(load.ends)["write"], rel=0.02)
    assert_bounded(rows, load.ends)


@pytest.mark.long
@pytest.mark.every_kernel
def test_kprobes_stand_in_for_fentry(lab):
    old = lab.workload("open rxe0", "create rc post 256", "connect", *PAIR)
    snoop = lab.snoop("-j", "--by", "qp", "0.3", launcher=NO_FENTRY)
    assert {"ib_create_qp_user", "ib_destroy_qp_user"} <= hooked("ib_core")
    assert "fentry" not in run("bpftool", "link").stdout
    new = lab.workload("open rxe0", "create rc post 256", "connect", *PAIR)
    snoop.next_report()
    for load in old, new:
        load.do("mix 50")
    snoop.next_report()

    for load in old, new:
        rows = snoop.rows(pid=load.pid)
        assert add_up(rows) == add_up(load.ends)
        assert accuracies(rows[-4:]) == {"exact"}
        assert {row["peer"]["gid"] for row in rows[-4:]} == {ADDRESS, MLX5_ADDRESS}
    assert snoop.stop().err.read_text() == ""
    doctor = json.loads(run(*NO_FENTRY, RDMASNOOP, "doctor", "-j").stdout)
    assert {row["status"] for row in doctor["rows"]} == {"ok"}
    assert any("by kprobes" in row["detail"] for row in doctor["rows"])


@pytest.fixture
def ftrace_off():
    switch = Path("/proc/sys/kernel/ftrace_enabled")
    # The kernel refuses while the last test's hooks are still coming off.
    wait_for(lambda: not run("sh", "-c", f"echo 0 >{switch}", check=False).returncode, "ftrace")
    yield
    switch.write_text("1")


def test_hooks_that_would_never_fire_are_refused(ftrace_off):
    for command, stream in ([], "stderr"), (["doctor"], "stdout"):
        result = run(RDMASNOOP, *command, check=False)
        assert result.returncode == 1
        assert "kernel.ftrace_enabled=1" in getattr(result, stream)


@pytest.mark.long
@pytest.mark.every_kernel
def test_busy_tracers_make_the_kernel_skip_no_hook(lab):
    """On a kernel that preempts itself, the job takes the CPU from them in the middle of a map."""
    load = lab.workload("open mlx5_0", "starve", launcher=["taskset", "1"])
    snoops = [lab.snoop("-j", "-p", load.pid, "--by", "process", "0.1", launcher=["taskset", "1"])
              for _ in range(2)]
    for _ in range(ROUNDS):
        load.do("crowd 20", "murmur 1", "close")
    for snoop in snoops:
        snoop.stop()
        assert sum(report["lost"] for report in snoop.reports()) == 0
        assert calls(snoop.rows())["destroy_qp"] == ROUNDS * 40
