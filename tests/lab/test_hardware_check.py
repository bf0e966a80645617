"""scripts/hardware-check, with the lab's devices in place of a real NIC."""
import os
import re

import pytest

from harness import ADDRESS, HAS_BTF, RDMASNOOP, TOP, run

pytestmark = pytest.mark.long
SCRIPT = TOP / "scripts/hardware-check"
UCX = TOP / "build/lab/ucx/bin"
needs_ucx = pytest.mark.skipif(not UCX.exists(), reason="conda-forge's UCX was not fetched")


def check(lab, *arguments, program=RDMASNOOP):
    """Its status, its report, and {(source, kind, WRs): (counted, accuracy, verdict)}."""
    process = lab.spawn(SCRIPT, "--program", program, "--timeout", 90, *arguments)
    report = process.communicate(timeout=600)[0]
    print(report)
    lines = [line.split() for line in report.splitlines()
             if re.match(r"(auto|ring|probe) +(write|read|send|recv) ", line)]
    return process.returncode, report, {
        (words[0], words[1], int(words[2])): (words[3], words[7], words[8]) for words in lines}


def test_mlx5_passes(lab):
    status, report, table = check(lab, "-d", "mlx5_0", "-n", 500, "--source", "auto")
    assert status == 0 and "\nPASSED" in report
    # A bound, if perftest fails to measure the emulated clock and so leaves its QPs behind.
    for kind in "write", "read", "send", "recv":
        assert table["auto", kind, 500] in [("500", "exact", "ok"), ("500", "partial", "bound")]
    assert re.search(r"rdmasnoop (6\d{6}), sysfs \1: ok", report)
    assert "ring on mlx5_0" in report and re.search(r"^perftest +Version", report, re.M)
    assert re.search(r"^rc_x: .* unsettled", report, re.M) and "not on the PATH" in report


def assumptions(lab, monkeypatch, *arguments):
    """{assumption: verdict}, from a check that must pass."""
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{UCX}")
    status, report, _ = check(lab, "-d", "mlx5_0", "-n", 100, "-s", 16, "--source", "auto",
                              "--operation", "write", *arguments)
    assert status == 0
    table = report.split("\nASSUMPTION")[1].split("\n\n")[0]
    return dict(re.findall(r"^(\w.*?) +(ok|no|unsettled)(?: \[\d+\])*$", table, re.M))


@needs_ucx
@pytest.mark.vendor
def test_assumptions_hold_on_the_model(lab, monkeypatch):
    verdicts = assumptions(lab, monkeypatch)
    assert list(verdicts.values()) == ["ok"] * (7 if HAS_BTF else 8)


@needs_ucx
def test_firmware_that_tells_less_is_named_and_no_failure(lab, model, monkeypatch):
    model.hide(2)
    model.stamp(False)
    verdicts = assumptions(lab, monkeypatch, "--ucx", "rc_x")
    assert verdicts["rc_x: new DEVX queues are read exactly"] == "ok"
    assert verdicts["rc_x: QUERY_QP names the doorbell record"] == "no"
    assert verdicts["rc_x: receives stay exact as the CQ wraps"] == "no"


def test_source_that_does_not_apply_is_explained_and_no_failure(lab):
    status, report, table = check(lab, "-d", "rxe0", "-n", 100, "--operation", "write",
                                  "--source", "ring,probe")
    assert status == 0 and ADDRESS not in report
    assert table == {("ring", "write", 100): ("-", "unseen", "unseen"),
                     ("probe", "write", 100): ("100", "exact", "ok")}
    assert re.search(r"^\[\d\] .*--source", report, re.M)


def test_wrong_figures_fail(lab):
    liar = lab.directory / "rdmasnoop"
    liar.write_text(f"""#!/bin/bash
[[ $1 == -j ]] || exec {RDMASNOOP} "$@"
{RDMASNOOP} "$@" >{lab.directory}/truth &
trap 'kill $!' INT
wait; wait
sed -E 's/("wrs":|"tx_bytes":)([1-9])/\\19\\2/g' {lab.directory}/truth
""")
    liar.chmod(0o755)
    status, report, table = check(lab, "-d", "mlx5_0", "-n", 600, "--operation", "write",
                                  "--source", "probe", program=liar)
    assert status == 1 and {key[2]: line[1:] for key, line in table.items()} == {
        500: ("exact", "MISMATCH"), 600: ("exact", "MISMATCH")}
    assert re.search(r"^FAILED: 0 agree .* 3 are wrong", report, re.M)


def test_perftest_that_cannot_connect_is_one_line_and_leaves_nothing():
    result = run(SCRIPT, "--program", RDMASNOOP, "-d", "rxe0", "-x", 200, "--timeout", 60,
                 check=False)
    [line] = result.stderr.splitlines()
    assert result.returncode == 2 and "--gid-index" in line
    assert run("pgrep", "-P", 1, "ib_write_bw", check=False).stdout == ""
