"""What goes wrong around the tool. The workload never notices, and the tool goes on."""
import signal
import subprocess
from pathlib import Path

import pytest

from harness import (DEVICES, HAS_BTF, NO_RXE_BTF, PATIENCE, RDMASNOOP, SANITIZED, TOP, accuracies,
                     at_most, bring_up, gid_options, hooked, is_listening, posted, run, wait_for)

pytestmark = [pytest.mark.long, pytest.mark.every_kernel, pytest.mark.every_stack]
PAIR = ["create rc post 256", "connect"]


def settled(snoop):
    """Waits until the reports so far have said all that there is to say, and counts their rows."""
    snoop.next_report()
    snoop.next_report()
    return len(snoop.rows())


def assert_counts_from_now(snoop, load, *commands):
    seen, before = settled(snoop), posted(load.ends)
    load.do(*commands)
    snoop.next_report()
    rows = [row for row in snoop.rows()[seen:] if row["pid"] == load.pid]
    assert posted(rows) == {op: (wrs - before.get(op, (0, 0))[0], size - before.get(op, (0, 0))[1])
                            for op, (wrs, size) in posted(load.ends).items()} != {}
    return rows


def test_device_is_added_renamed_and_removed(lab, request):
    snoop = lab.probe("-j", "0.3", program=SANITIZED)
    events = lab.snoop("events", "-j")
    request.getfixturevalue("second_link")
    load = lab.workload("open rxe1", *PAIR)
    assert {row["device"] for row in assert_counts_from_now(snoop, load, "mix 20")} == {"rxe1"}

    run("rdma", "dev", "set", "rxe1", "name", "renamed")
    try:
        rows = assert_counts_from_now(snoop, load, "mix 20")
        assert {(row["device"], row["accuracy"]) for row in rows} == {("renamed", "exact")}
        load.do("close", "exit")
        assert events.event(pid=load.pid, event="destroy_qp", qpn=load.ends[0]["qpn"])
    finally:
        load.process.kill()
        run("rdma", "link", "delete", "renamed")
        settled(snoop)
        gone = snoop.next_report()
        run("rdma", "link", "add", "rxe1", "type", "rxe", "netdev", "lab1")
    assert {row["device"] for row in gone["rows"]} <= {*DEVICES, None}
    assert sum(row["qps"] for row in gone["rows"]) == len(DEVICES)
    assert {port["device"] for port in gone["ports"]} == set(DEVICES)
    snoop.stop()
    events.stop()


class Nic:
    """mlx5_0's PCI function."""
    DRIVER = Path("/sys/bus/pci/drivers/mlx5_core")

    def __init__(self):
        self.address = Path("/sys/class/infiniband/mlx5_0/device").resolve().name

    def unbind(self):
        (self.DRIVER / "unbind").write_text(self.address)

    def bind(self):
        run("modprobe", "mlx5_ib")
        if not (self.DRIVER / self.address).exists():
            (self.DRIVER / "bind").write_text(self.address)
        bring_up("mlx5_0")


@pytest.fixture
def nic():
    nic = Nic()
    yield nic
    nic.bind()


def test_driver_is_removed_under_its_users_and_loaded_again(lab, nic):
    snoop = lab.snoop("-j", "0.3", program=SANITIZED)
    early = lab.workload("open mlx5_0", *PAIR, "mix 20")
    settled(snoop)
    nic.unbind()
    wait_for(lambda: not hooked("mlx5_ib"), "the tool to let the driver go")
    run("rmmod", "mlx5_ib")
    settled(snoop)
    assert posted(snoop.rows(pid=early.pid)) == posted(early.ends)
    assert not [row for row in snoop.next_report()["rows"] if row["device"] == "mlx5_0"]
    early.do("name survivor")

    late = lab.snoop("-j", "0.3")
    nic.bind()
    for each in snoop, late:
        wait_for(lambda: any("hooks_restarted" in row["reasons"] or report["lost"]
                             for report in each.reports() for row in report["rows"]), "new hooks")
        settled(each)
    load = lab.workload("open mlx5_0", *PAIR)
    for each in snoop, late:
        rows = assert_counts_from_now(each, load, "mix 20")
        assert {(row["source"], row["recv_accuracy"]) for row in rows} == {("ring", "exact")}
        each.stop()


@pytest.mark.parametrize("device", DEVICES)
def test_process_is_killed_as_it_posts(lab, device):
    loads = [lab.workload(f"open {device}", f"create rc {api} 32", "connect")
             for api in ("post", "wr")]
    pids = ",".join(str(load.pid) for load in loads)
    snoops = [lab.snoop("-j", "-p", pids, "--source", source, "0.2", program=SANITIZED)
              for source in ("auto", "probe")]
    for load in loads:
        load.begin("flood 600 16")
    for load in loads:
        wait_for(lambda: all(posted(snoop.rows(pid=load.pid)) for snoop in snoops), "traffic")
        load.process.kill()
    for snoop in snoops:
        snoop.finish()
    assert [load.process.wait() for load in loads] == [-signal.SIGKILL] * 2


def test_process_forks(lab):
    load = lab.workload("open rxe0", *PAIR, "open mlx5_0", *PAIR)
    snoop = lab.probe("-j", "-p", load.pid, "--children", "0.3", program=SANITIZED)
    rows = assert_counts_from_now(snoop, load, "fork", "mix 20", "fork", "mix 20")
    assert accuracies(rows) == {"exact"}
    children = [row for row in snoop.next_report()["rows"] if row["pid"] != load.pid]
    assert [row["qpn"] for row in children] == [None, None]
    load.do("exit")
    snoop.finish()


@pytest.mark.parametrize("how", ["exec", "exec thread"])
def test_process_calls_exec(lab, how):
    load = lab.workload("open rxe0", *PAIR, "open mlx5_0", *PAIR)
    snoop = lab.snoop("-j", "-p", load.pid, "--overhead", 100, "0.3", program=SANITIZED,
                      launcher=NO_RXE_BTF)
    assert_counts_from_now(snoop, load, "mix 20")
    load.do(how)
    assert load.pairs == []
    load.do("open rxe0", *PAIR, "open mlx5_0", *PAIR)
    settled(snoop)
    rows = assert_counts_from_now(snoop, load, "mix 20")
    assert len({(row["device"], row["qpn"]) for row in rows}) == 4
    load.do("exit")
    snoop.finish()


@pytest.mark.parametrize("device", DEVICES)
def test_wild_pointers_and_a_circular_wr_list(lab, device):
    load = lab.workload(f"open {device}", "create rc post 16", "connect")
    snoop = lab.probe("-j", "-p", load.pid, "0.3", program=SANITIZED)
    assert accuracies(assert_counts_from_now(snoop, load, "wild-chains")) == {"exact"}

    seen = settled(snoop)
    load.do("wild-circle")
    snoop.next_report()
    assert any(row["accuracy"] == "partial" and "wr_list_too_long" in row["reasons"]
               for row in snoop.rows()[seen:])
    assert at_most(posted(snoop.rows()), posted(load.ends))
    assert posted(snoop.rows()) != posted(load.ends)
    assert accuracies(assert_counts_from_now(snoop, load, "mix 20")) == {"exact"}
    snoop.stop()


def test_qp_object_is_garbage_when_the_tool_starts(lab):
    load = lab.workload("open rxe0", *PAIR, "wild-swap")
    snoop = lab.probe("-j", "-p", load.pid, "0.3", program=SANITIZED)
    snoop.next_report()
    load.do("wild-swap", "mix 20")
    rows = snoop.stop().rows(qpn=load.ends[0]["qpn"])
    assert "exact" not in accuracies(rows[:1]) and rows[0]["reasons"]
    assert posted(rows) == posted(load.ends) or "exact" not in accuracies(rows)


@pytest.mark.parametrize("device", DEVICES)
def test_32_bit_process(lab, device):
    root = TOP / "build/lab/i386"
    libraries = [root / "lib/i386-linux-gnu", root / "usr/lib/i386-linux-gnu",
                 root / "usr/lib/i386-linux-gnu/libibverbs"]
    port = 18800 + DEVICES.index(device)
    command = [libraries[0] / "ld-linux.so.2", "--library-path", ":".join(map(str, libraries)),
               root / "usr/bin/ib_write_bw", "-d", device, "-s", 512, "-n", 100, "-F", "-N",
               "-p", port, *gid_options(device)]
    snoop = lab.snoop("-j", "0.3", program=SANITIZED)
    server = lab.spawn(*command)
    wait_for(lambda: is_listening(port), "the server")
    client = lab.spawn(*command, "127.0.0.1", stderr=subprocess.STDOUT)
    output = client.communicate(timeout=PATIENCE)[0]
    server.wait(PATIENCE)
    assert "#iterations" in output and "Completion with error" not in output

    rows = snoop.stop().rows(pid=client.pid)
    assert rows and (posted(rows) == {"write": (100, 51200)} or accuracies(rows) != {"exact"})


def test_two_tools_count_alike_and_outlive_each_other(lab):
    first = lab.snoop("-j", "--overhead", 100, "0.3", launcher=NO_RXE_BTF)
    second = lab.probe("-j", "0.3", program=SANITIZED)
    load = lab.workload("open rxe0", "create rc wr 256", "open mlx5_0", *PAIR)
    for snoop in first, second:
        settled(snoop)
    load.do("mix 50")
    assert posted(first.stop().rows(pid=load.pid)) == posted(load.ends)
    load.do("mix 50")
    assert posted(second.stop().rows(pid=load.pid)) == posted(load.ends)
    assert load.breakpoints() == []


def attached():
    """All that the kernel has of anyone's tracing."""
    tracing = Path("/sys/kernel/tracing")
    return [*(run("bpftool", kind, "show").stdout for kind in ("prog", "link")),
            *((tracing / name).read_text()
              for name in ("enabled_functions", "kprobe_events", "uprobe_events"))]


@pytest.mark.parametrize("command", [["-j", "--ucx", "--source", "probe"], ["events"]],
                         ids=["table", "events"])
def test_killed_tool_leaves_nothing_attached(lab, command):
    # The kernel lets the last test's programs go a little after their tools.
    before = wait_for(lambda: (now := attached())[1:3] == ["", ""] and now, "a clean kernel")
    load = lab.workload("open rxe0", "create rc wr 4", "connect")
    snoop = lab.snoop(*command)
    assert attached() != before
    load.begin("mix 500")
    snoop.process.kill()
    snoop.process.wait()

    wait_for(lambda: attached()[1:] == before[1:] and not load.breakpoints(), "the hooks to go")
    wait_for(lambda: set(attached()[0].splitlines()) <= set(before[0].splitlines()),
             "the programs to go")
    load.wait()


@pytest.mark.parametrize("command", [["-j", "--source", "probe", "0.1"], ["events"],
                                     ["record", "-o", "-"]],
                         ids=["table", "events", "record"])
def test_closed_pipe(lab, command):
    load = lab.workload("open rxe0", *PAIR)
    piped = lab.spawn(RDMASNOOP, *command, "-p", load.pid, stderr=subprocess.PIPE)
    piped.stdout.close()
    wait_for(lambda: load.do("churn 1 4096") or piped.poll() is not None, "the tool to end")

    assert piped.returncode == 0
    assert [line for line in piped.stderr.read().splitlines()
            if HAS_BTF or not ("BTF" in line or "cannot be seen" in line)] == []
    assert load.breakpoints() == []
    load.do("mix 20")


def test_maps_fill_and_empty_again(lab):
    snoop = lab.probe("-j", "--max-qps", 8, "0.3", program=SANITIZED)
    crowd = lab.workload("open mlx5_0", "idle 40")
    load = lab.workload("open mlx5_0", *PAIR)
    settled(snoop)
    load.do("chain 20")
    report = snoop.next_report()
    [row] = [row for row in report["rows"] if row["pid"] == load.pid]
    assert report["lost"] and row["accuracy"] == "unseen" and row["reasons"] == ["no_room_for_qp"]

    crowd.do("exit")
    wait_for(lambda: not snoop.next_report()["lost"], "room")
    assert accuracies(assert_counts_from_now(snoop, load, "chain 20")) == {"exact"}
    snoop.stop()
