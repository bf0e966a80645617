"""Finding the QPs that exist, without harm to the kernel and without missing one."""
import contextlib
import ctypes
import itertools
import json
import os
import re
import threading
from pathlib import Path

import pytest

from harness import IS_OLDEST, NO_FENTRY, PATIENCE, RDMASNOOP, accuracies, bring_up, run, wait_for
from metrics import await_page, page, total
from screen import Screen
from tenants import NOBODY, PAIR

TRACING = Path("/sys/kernel/tracing")


def listed(*options, launcher=(), check=True):
    result = run(*launcher, RDMASNOOP, "qps", "-j", "-d", "mlx5_0", *options, check=check)
    return json.loads(result.stdout)["rows"], result


def numbers(model):
    return sorted(qpn for qpn, entry in model.tally().items()
                  if not entry["destroyed"] and entry["type"] != "UMR")


@contextlib.contextmanager
def kernel_calls(**functions):
    """Yields a list that ends up with the name of each call of these functions, in order."""
    calls = []
    with open(TRACING / "kprobe_events", "r+") as probes:
        probes.write("".join(f"p:lab/{name} {function}\n" for name, function in functions.items()))
    (TRACING / "trace").write_text("")
    (TRACING / "events/lab/enable").write_text("1")
    try:
        yield calls
    finally:
        (TRACING / "events/lab/enable").write_text("0")
        calls += re.findall(r": (\w+): \(", (TRACING / "trace").read_text())
        with open(TRACING / "kprobe_events", "r+") as probes:
            probes.write("".join(f"-:lab/{name}\n" for name in functions))


def reload_device():
    address = Path("/sys/class/infiniband/mlx5_0/device").resolve().name
    run("devlink", "dev", "reload", f"pci/{address}")
    bring_up("mlx5_0")


def move_device():
    run("ip", "netns", "add", "away")
    run("rdma", "dev", "set", "mlx5_0", "netns", "away")
    # The device comes back as its namespace ends.
    run("ip", "netns", "delete", "away")
    bring_up("mlx5_0")


@pytest.mark.long
@pytest.mark.every_kernel
@pytest.mark.every_stack
def test_qp_1_is_never_queried_while_its_device_leaves(exclusive_mode, lab, model):
    """Kernels that lack rdma_restrack_begin_del() crash if it is. The lab's do not."""
    serve = lab.snoop("serve", "0.1")
    with Screen(lab.directory, *NOBODY, RDMASNOOP, "top", "0.1") as screen, kernel_calls(
            query="mlx5_ib_gsi_query_qp", leave="remove_client_context",
            gone="mlx5_ib_destroy_gsi", back="add_client_context") as calls:
        for number, change in enumerate([move_device, reload_device, None]):
            load = lab.workload(f"name job{number}", *PAIR)
            screen.expect(rf"^ *{load.pid} job{number} .* 2 ", without=[f"job{number - 1}"])
            wait_for(lambda: total(await_page(), "queue_pairs", comm=f"job{number}") == 2,
                     "its QPs")
            if change:
                # The job's QPs go one by one, so their number changes while QP 1 is still there.
                model.hold("DESTROY_QP", 0.4, times=3)
                change()
        load.do("chain 7")
        wait_for(lambda: total(page(), "work_requests_total", comm="job2") == 7, "its writes")

    leaving, departures = False, 0
    for call in calls:
        assert not (leaving and call == "query")
        leaving = call == "leave" or (leaving and call != "back")
        departures += call == "gone"
    assert departures == 3 and "query" in calls
    assert "could not list" not in serve.stop().err.read_text()


@pytest.mark.long
@pytest.mark.every_kernel
@pytest.mark.skipif(IS_OLDEST, reason="there QP 1 is on the first page")
def test_dump_stops_once_its_device_begins_to_leave(lab, model):
    lab.workload("open mlx5_0", "idle 70")
    model.hold("QUERY_QP", 30, number=numbers(model)[30], times=1)
    # The job's QPs must stay. Without them QP 1 is on the first page, which cannot be stopped.
    model.hold("DESTROY_QP", 50, times=1)
    with kernel_calls(query="mlx5_ib_gsi_query_qp") as calls:
        listing = lab.spawn(*NOBODY, RDMASNOOP, "qps", "-d", "mlx5_0")
        wait_for(model.held, "the dump")
        reloading = threading.Thread(target=reload_device)
        reloading.start()
        wait_for(lambda: "mlx5_0" not in run("rdma", "dev").stdout, "the device to begin to leave")
        model.release("QUERY_QP")
        listing.wait(PATIENCE)
        assert model.held()
    model.restore()
    reloading.join(PATIENCE)
    assert calls == []


@pytest.mark.every_stack
def test_steady_tools_make_no_dump_and_never_query_qp_1(lab):
    load = lab.workload("name job", *PAIR)
    snoop = lab.snoop("-j", "0.1")
    with Screen(lab.directory, *NOBODY, RDMASNOOP, "top", "0.1") as screen:
        screen.expect(rf"^ *{load.pid} job .* 2 ")
        screen.press("/", "j", "o", "b", "Enter", "Enter")
        with kernel_calls(query="mlx5_ib_gsi_query_qp", other="mlx5_ib_query_qp") as calls:
            load.do("reset", "connect")
            for _ in range(5):
                snoop.next_report()
        assert set(calls) == {"other"}


@pytest.mark.every_kernel
@pytest.mark.long
def test_drivers_own_qps_have_no_rows_and_their_nested_calls_lose_nothing(lab):
    snoop = lab.snoop("-j", "--by", "qp", "-d", "mlx5_0", "0.5", launcher=NO_FENTRY)
    reload_device()
    # The queue reader stopped with the device, and starts again at the next report.
    snoop.next_report()
    # On some kernels the first MR makes the driver's QP for memory keys.
    load = lab.workload(*PAIR, "mix 20")
    for rows in snoop.next_report()["rows"], listed()[0], listed(launcher=NOBODY)[0]:
        assert sorted((row["qpn"], row["qp_type"], row["state"]) for row in rows if row["qpn"]) == [
            (1, "GSI", "RTS"), *((end["qpn"], "RC", "RTS") for end in load.ends)]
    assert {report["lost"] for report in snoop.stop().reports()} == {0}
    assert accuracies(snoop.rows(pid=load.pid)) == {"exact"}


@pytest.mark.every_kernel
@pytest.mark.every_stack
def test_qps_destroyed_between_two_pages_of_a_dump_hide_no_other(lab, model):
    doomed = lab.workload("open mlx5_0", "idle 6")
    lab.workload("open mlx5_0", "idle 70")
    # A page holds about 45, and the kernel has counted the first six by the time it gets here.
    model.hold("QUERY_QP", 30, number=numbers(model)[30], times=1)
    listing = lab.spawn(*NOBODY, RDMASNOOP, "qps", "-j", "-d", "mlx5_0")
    wait_for(model.held, "the dump")
    doomed.do("exit")
    wait_for(lambda: len(numbers(model)) == 71, "the QPs to go")
    model.restore()

    rows = json.loads(listing.communicate(timeout=PATIENCE)[0])["rows"]
    assert set(numbers(model)) <= {row["qpn"] for row in rows} and listing.returncode == 0


def test_qp_whose_query_fails_hides_no_other(lab, model):
    load = lab.workload(*PAIR, "create rc post 16", "connect")
    broken, *others = (end["qpn"] for end in load.ends)
    model.refuse("QUERY_QP", number=broken)
    rows, result = listed(launcher=NOBODY, check=False)
    assert [row["qpn"] for row in rows] == others
    assert result.returncode == 1 and "could not list every QP of mlx5_0" in result.stderr
    assert [row["qpn"] for row in listed("-p", load.pid)[0]] == [broken, *others]


@pytest.mark.no_btf
def test_rows_are_marked_until_a_dump_is_whole(lab, model):
    load = lab.workload(*PAIR, "create rc post 16", "connect")
    model.refuse("QUERY_QP", number=load.ends[0]["qpn"])
    snoop = lab.probe("-j", "--by", "qp", "-p", load.pid, "0.3")
    for _ in range(3):
        rows = snoop.next_report()["rows"]
        assert len(rows) == 3 and all("scan_incomplete" in row["reasons"] for row in rows)
    model.restore()
    wait_for(lambda: [row["accuracy"] for row in snoop.next_report()["rows"]] == ["exact"] * 4,
             "a whole dump")


@pytest.mark.no_btf
@pytest.mark.long
def test_reports_go_on_while_many_qps_are_listed(lab, model):
    load = lab.workload("open mlx5_0", "idle 100", *PAIR[1:])
    reports = lab.spawn(RDMASNOOP, *lab.options, "-j", "-p", load.pid, "--max-queries", 20,
                        "--source", "probe", "--by", "process")
    rows = [json.loads(reports.stdout.readline())["rows"][0]]
    while rows[-1]["accuracy"] != "exact":
        assert "scan_incomplete" in rows[-1]["reasons"] and len(rows) < 60
        rows.append(json.loads(reports.stdout.readline())["rows"][0])
    assert len(rows) > 1 and rows[-1]["live_qps"] == 102


@pytest.mark.long
def test_kernel_pd_with_no_qp_leaves_a_lone_job_the_ports_bytes(lab):
    run("modprobe", "ib_srpt")
    try:
        assert "ib_srpt" in run("rdma", "resource", "show", "pd", "dev", "mlx5_0").stdout
        load = lab.workload("open mlx5_0", "devx-pairs 1 moved")
        snoop = lab.snoop("-j", "-p", load.pid, "--by", "process", "600")
        load.do("devx-post 100 4096")
        [row] = snoop.stop().rows()
        assert row["source"] == "port" and row["tx_bytes"] >= 100 * 4096
    finally:
        run("rmmod", "ib_srpt")


def move_mr_to_another_pd():
    """In this process, which keeps the MR."""
    verbs = ctypes.CDLL("libibverbs.so.1")
    pointer, change_pd = ctypes.c_void_p, 2
    for name in "get_device_list", "open_device", "alloc_pd", "reg_mr":
        getattr(verbs, f"ibv_{name}").restype = pointer
    verbs.ibv_get_device_name.restype = ctypes.c_char_p
    devices = ctypes.cast(verbs.ibv_get_device_list(None), ctypes.POINTER(pointer))
    device = next(pointer(device) for device in itertools.takewhile(bool, devices)
                  if verbs.ibv_get_device_name(pointer(device)) == b"mlx5_0")
    context = pointer(verbs.ibv_open_device(device))
    first, second = (pointer(verbs.ibv_alloc_pd(context)) for _ in range(2))
    memory = ctypes.create_string_buffer(4096)
    region = pointer(verbs.ibv_reg_mr(first, memory, ctypes.c_size_t(4096), 1))
    assert verbs.ibv_rereg_mr(region, change_pd, second, None, ctypes.c_size_t(0), 0) == 0
    return lambda: verbs.ibv_close_device(context)


@pytest.mark.long
def test_mrs_are_not_dumped_while_one_moves_between_pds(lab):
    snoop = lab.snoop("-j", "-p", os.getpid(), "0.3")
    close = move_mr_to_another_pd()
    try:
        wait_for(lambda: snoop.rows(control_accuracy="estimated"), "the MRs to be held back")
        wait_for(lambda: [(row["control_accuracy"], row["mrs"])
                          for row in snoop.next_report()["rows"]] == [("exact", 1)], "a new list")
    finally:
        close()


@pytest.mark.no_btf
@pytest.mark.skipif(not IS_OLDEST, reason="BPF maps count as locked memory only before Linux 5.11")
def test_limit_on_locked_memory_is_named_and_the_deployments_lift_it(lab):
    def start(limit, *more):
        kept = ",".join(["+sys_admin", "+sys_ptrace", "+dac_read_search", *more])
        return run("prlimit", f"--memlock={limit}", "setpriv", f"--bounding-set=-all,{kept}",
                   RDMASNOOP, "0.1", 1, check=False)

    refused = start(65536)
    assert refused.returncode == 1 and "ulimit -l" in refused.stderr
    # As the unit has it, and as the DaemonSet does.
    assert start("unlimited").returncode == start(65536, "+sys_resource").returncode == 0
