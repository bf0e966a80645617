"""Which QPs exist, whose they are, and what happens to them between reports."""
import json
import os
import signal
from pathlib import Path

import pytest

from harness import (ADDRESS, DEVICES, IS_INFINIBAND, MLX5_GID_LID, RDMASNOOP, SANITIZED,
                     accuracies, hiding, posted, resources, run, wait_for)

NOBODY = 65534


def describe(rows):
    return sorted((row["device"], row["qpn"], row["qp_type"], row["state"], row["port"],
                   (row["peer"] or {}).get("qpn")) for row in rows)


def as_iproute2_describes():
    return sorted((qp["ifname"], qp["lqpn"], qp["type"], qp["state"], qp.get("port"),
                   qp.get("rqpn") or None) for qp in resources("qp"))


def list_qps(*arguments, **options):
    # From a directory that any user can read, wherever the checkout is.
    program = Path("/run/rdmasnoop-copy")
    if not program.exists():
        run("install", RDMASNOOP, program)
    return json.loads(run(program, "qps", "-j", *arguments, cwd="/", **options).stdout)["rows"]


@pytest.mark.every_kernel
@pytest.mark.every_stack
@pytest.mark.smoke
@pytest.mark.infiniband
def test_qps_agrees_with_iproute2_for_root_and_for_anyone(lab):
    load = lab.workload("open rxe0", "create rc post 4", "create ud wr 4", "open mlx5_0",
                        "create uc post 4", "connect", "create rc post 4", "fork")
    as_root = list_qps()
    for rows in as_root, list_qps(user=NOBODY):
        assert describe(rows) == as_iproute2_describes()
        # Each port has a QP 1, and an InfiniBand one a QP 0.
        assert len(rows) == len(load.ends) + len(DEVICES) + IS_INFINIBAND
        # The threads that made them have exited, and a child holds the device open too.
        assert {(row["pid"], row["comm"], row["uid"]) for row in rows} == {
            (load.pid, "workload", 0), (None, "[ib_core]", None)}

    peers = {(row["device"], row["peer"]["gid"], row["peer"]["lid"], row["local"]["gid"],
              row["local"]["lid"]) for row in as_root if row["peer"]}
    assert peers == {("rxe0", ADDRESS, None, ADDRESS, None),
                     ("mlx5_0", *MLX5_GID_LID, *MLX5_GID_LID)}
    chosen = list_qps("-p", load.pid, "-d", "MLX5_0", "--state", "reset", user=NOBODY)
    assert {row["qpn"] for row in chosen} == {end["qpn"] for end in load.ends[-2:]}
    grouped = list_qps("-p", load.pid, "--by", "device", "--sort", "device", user=NOBODY)
    assert [(row["device"], row["port"], row["qps"]) for row in grouped] == [
        ("mlx5_0", None, 2), ("mlx5_0", 1, 2), ("rxe0", 1, 4)]


@pytest.mark.every_stack
def test_new_qps_are_described_and_counted(lab):
    load = lab.workload("open rxe0", "create rc wr 4")
    snoop = lab.probe("-j", "-p", load.pid, "0.3")
    load.do("create ud post 4", "open mlx5_0", "create uc wr 4")
    assert {row["state"] for row in snoop.next_report()["rows"]} == {"RESET"}
    load.do("connect")
    snoop.next_report()
    rows = snoop.next_report()["rows"]
    assert describe(rows) == [qp for qp in as_iproute2_describes() if qp[2] != "GSI"]

    seen = len(snoop.rows())
    load.do("mix 100")
    rows = snoop.stop().rows()[seen:]
    assert accuracies(rows) == {"exact"}
    assert posted(rows) == posted(load.ends)


@pytest.mark.every_stack
def test_qp_that_was_listed_in_reset_has_one_row_once_connected(lab):
    older, load = lab.workload("open mlx5_0", "create rc post 4"), lab.workload("open mlx5_0")
    snoop = lab.snoop("-j", "-p", f"{older.pid},{load.pid}", "0.3")
    load.do("create rc post 4")
    # Before Linux 5.15 no hook reports the new QPs, and this change causes a netlink dump.
    older.do("connect")
    wait_for(lambda: len(snoop.next_report()["rows"]) == 4, "the QPs")
    load.do("connect")
    snoop.next_report()
    assert describe(snoop.next_report()["rows"]) == [
        qp for qp in as_iproute2_describes() if qp[2] != "GSI"]


@pytest.mark.every_stack
def test_ended_qps_keep_their_counts_and_a_reused_number_starts_afresh(lab, model):
    model.reuse_numbers()
    load = lab.workload("open mlx5_0", "create rc wr 8", "connect")
    snoop = lab.probe("-j", "-p", load.pid, "600", program=SANITIZED)
    load.do("mix 10", "close")
    for count in range(20, 70, 10):
        load.do("create rc wr 8", "connect", f"mix {count}", "close")
    load.do("create rc wr 8", "connect", "mix 70")
    load.process.kill()

    [report] = snoop.finish().reports()
    [qpn] = {pair["sender"]["qpn"] for pair in load.pairs}
    rows = snoop.rows(qpn=qpn)
    assert len(report["rows"]) == 2 * len(rows) == len(load.ends)
    assert (sorted(sorted(posted([row]).items()) for row in rows) ==
            sorted(sorted(posted([pair["sender"]]).items()) for pair in load.pairs))
    # The last QP may have died with its process before the tool had read it.
    assert sum(row["accuracy"] != "exact" for row in rows) <= 1


@pytest.mark.long
def test_reused_pid_starts_afresh(lab):
    first = lab.workload("name first", "open mlx5_0", "create rc post 8", "connect")
    snoop = lab.probe("-j", "600")
    first.do("mix 100", "exit")
    first.process.wait()
    second = lab.workload(f"become {first.pid}", "name second", "open mlx5_0", "create rc post 8")
    assert second.pid == first.pid
    wait_for(second.breakpoints, "probes")
    second.do("connect", "mix 30")

    rows = snoop.stop().rows(pid=first.pid)
    assert {row["comm"]: posted([row]) for row in rows} == {
        "first": posted(first.ends), "second": posted(second.ends)}


@pytest.mark.every_stack
def test_tool_in_a_pid_namespace_uses_its_numbers(lab):
    Path("/proc/sys/kernel/ns_last_pid").write_text("5000")
    load = lab.workload("open mlx5_0", "create rc post 8", "connect",
                        launcher=["unshare", "--pid", "--fork", "--mount-proc"])
    [outer] = Path(f"/proc/{load.process.pid}/task/{load.process.pid}/children").read_text().split()
    snoop = lab.probe("-j", "-p", load.pid, "--by", "process", "0.3",
                      launcher=["nsenter", "--target", outer, "--pid", "--mount"])
    load.do("create rc post 8", "connect", "mix 50")
    snoop.next_report()

    assert load.pid == 1
    assert posted(snoop.rows(pid=1)) == posted(load.ends)


@pytest.mark.every_stack
def test_children_present_and_future(lab):
    # The shell reads a line, then starts a second worker through a parent that exits at once.
    script = ('exec 3<&0; mkfifo in; "$@" <in & exec 4>in; read -r _; echo "mix 40" >&4; '
              'read -r _; ("$@" <&3 &); exec 4>&-; wait')
    os.chdir(lab.directory)
    load = lab.workload("open mlx5_0", "create rc post 8", "connect",
                        launcher=["sh", "-c", script, "launcher"])
    launcher, present = load.process.pid, load.pid
    bystander = lab.workload("open mlx5_0", "create rc post 8", "connect")
    alone = lab.probe("-j", "-p", launcher, "0.3", wait=False)
    snoop = lab.probe("-j", "-p", launcher, "--children", "--by", "process", "0.3")
    alone.wait_ready()
    # The launcher has no QP, and so has a row only while it lives.
    wait_for(alone.reports, "a report")

    load.do("go")
    expected = posted(load.ends)
    load.begin("go")
    load.unanswered = 3
    load.wait()
    future = load.pid
    wait_for(load.breakpoints, "probes")
    assert bystander.breakpoints() == []
    load.do("mix 60", "exit")

    snoop.finish()
    assert posted(snoop.rows(pid=present)) == expected
    assert posted(snoop.rows(pid=future)) == posted(load.ends)
    assert not snoop.rows(pid=bystander.pid)
    assert {row["pid"] for row in alone.finish().rows()} == {launcher}
    assert f"descendant {present} (workload) holds QPs; add --children" in alone.err.read_text()


@pytest.mark.every_stack
def test_comm_and_device_filters(lab):
    both = ["open rxe0", "create rc post 8", "open mlx5_0", "create rc post 8", "connect"]
    named = lab.workload("name trainer", *both)
    renamed, other = lab.workload(*both), lab.workload(*both)
    snoop = lab.probe("-j", "--comm", "Trainer", "-d", "rxe0/1", "0.3")
    assert "1 process is named 'Trainer'" in snoop.err.read_text()
    renamed.do("name trainer")
    later = lab.workload("name trainer", *both)
    for load in renamed, later:
        wait_for(load.breakpoints, "probes")
    snoop.next_report()
    for load in named, renamed, later, other:
        load.do("mix 50")
    assert other.breakpoints() == []

    snoop.stop(signal.SIGTERM)
    assert {row["pid"] for row in snoop.rows()} == {named.pid, renamed.pid, later.pid}
    for load in named, renamed, later:
        assert posted(snoop.rows(pid=load.pid)) == posted(load.ends[:2])


def test_process_without_qps_is_told_why_and_watched(lab):
    blind = lab.workload("name blind", launcher=hiding("/dev/infiniband"))
    load, opened = lab.workload("name waiting"), lab.workload("open mlx5_0")
    pids = f"{blind.pid} {hex(load.pid)},{opened.pid}"
    snoop = lab.probe("-j", "--by", "process", "-p", pids, "0.3")

    def status():
        return {row["pid"]: (row["rdma_status"], row["accuracy"])
                for row in snoop.next_report()["rows"]}

    assert status() == {blind.pid: ("no_device", "exact"), load.pid: ("not_opened", "exact"),
                        opened.pid: ("no_qps", "exact")}
    load.do("open rxe0")
    assert status()[load.pid] == ("no_qps", "exact")
    load.do("create rc post 8", "connect")
    assert status()[load.pid] == ("has_qps", "exact")
    load.do("mix 20")
    assert posted(snoop.stop().rows(pid=load.pid)) == posted(load.ends)
