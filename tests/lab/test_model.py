"""The model and the rest of the lab, on which other tests rely. rdmasnoop has no part here."""
import os
import re
import time
from pathlib import Path

import pytest

from harness import (HAS_BTF, IS_INFINIBAND, IS_VENDOR, MLX5_HEADER_BYTES, TOP, add_up, bring_up,
                     resources, run, wait_for)
from model import ModelError
from mpi import RENDEZVOUS, SMALL, MpiJob, needs_mpi

pytestmark = pytest.mark.infiniband
PORT = Path("/sys/class/infiniband/mlx5_0/ports/1")
PAIR = ("create rc post 64", "connect")
BAD_PARAMETER = 3
LONG = 600
TRACING = Path("/sys/kernel/tracing")


def query_all():
    """The kernel queries each QP in turn for this, and stops at one that it cannot."""
    run("rdma", "resource", "show", "qp", "link", "mlx5_0/-", check=False)


def test_link_layer_and_driver():
    assert (PORT / "link_layer").read_text() == ("InfiniBand\n" if IS_INFINIBAND else "Ethernet\n")
    assert (PORT / "../../device/driver").resolve().name == "mlx5_core"
    assert int((PORT / "lid").read_text(), 16) == (7 if IS_INFINIBAND else 0)


def test_tally_and_port_agree_with_the_workload(lab, model):
    load = lab.workload("open mlx5_0", *(f"create {kind} 64" for kind in (
        "rc post", "rc wr", "uc post", "ud wr")), "srq", *PAIR)
    before = model.port()
    load.do("mix 200")
    tally, port = model.tally(), model.port()
    for end in load.ends:
        entry = tally[end["qpn"]]
        assert add_up([entry]) == add_up([end])
        assert (entry["errors"], entry["devx"], entry["destroyed"]) == (0, False, False)
    assert [tally[end["qpn"]]["type"] for end in load.ends[::2]] == ["RC", "RC", "UC", "UD", "RC"]
    assert tally[1]["type"] == "GSI"
    senders = [tally[end["qpn"]] for end in load.ends[::2]]
    packets = sum(entry["sq_psns"] for entry in senders)
    payload = sum(size for _, size in add_up(senders).values())
    assert (port["packets"] - before["packets"], port["bytes"] - before["bytes"]) == (
        packets, payload + MLX5_HEADER_BYTES * packets)
    assert int((PORT / "counters/port_xmit_data").read_text()) == port["bytes"] // 4

    # Nothing waits for these.
    load.do("post 5 unsignalled", "close")
    sender = model.tally(since=tally)[load.ends[-2]["qpn"]]
    assert (sender["ops"].keys(), sender["ops"]["write"]["wrs"], sender["destroyed"]) == (
        {"write"}, 5, True)
    model.forget()
    assert sender["qpn"] not in model.tally()


def test_devx_objects(lab, model):
    lab.workload("open mlx5_0", "devx 0x500", "devx-writes 100 3000", "devx 0x710",
                 "devx 0x500 faulty")
    assert [(entry["type"], add_up([entry]), entry["sq_psns"])
            for entry in model.tally().values() if entry["devx"] and not entry["destroyed"]] == [
        ("RC", {"write": (100, 300000)}, 300), ("DCT", {}, 0)]


def assert_tallied(model, load):
    tally = model.tally()
    for end in load.ends:
        entry = tally[end["qpn"]]
        assert entry["devx"] and add_up([entry]) == add_up([end])
        assert entry["errors"] + entry["flushes"] == end["errors"]
    return [tally[end["qpn"]] for end in load.ends]


def test_devx_pairs_in_every_layout(lab, model):
    layouts = ["", "dc", "srq", "rq", "advancing", "verbs-cq", "verbs-cq dc", "shuffled", "packed",
               "shuffled packed rq", "moved", "dmabuf"]
    load = lab.workload("open mlx5_0", *(f"devx-pairs 2 depth=32 cqes=16 {layout}"
                                         for layout in layouts))
    load.do("devx-post 70 3000", "devx-post 150 200 sends", "devx-post 1 0 pair=1", "devx-close")
    entries = assert_tallied(model, load)
    assert add_up(load.ends) == {"write": (24 * 70 + 1, 24 * 70 * 3000),
                                 "send": (3600, 720000), "recv": (3600, 720000)}
    assert [entry["type"] for entry in entries[2:6]] == ["RC", "RC", "DCI", "DCT"]
    assert all(entry["destroyed"] for entry in entries) and not load.state["failures"]


def test_devx_pairs_fail_stall_and_recover(lab, model):
    load = lab.workload("open mlx5_0", "timeout 0", "devx-pairs 1", "devx-pairs 1 rq", "devx-fail")
    assert [end["errors"] for end in load.ends] == [1, 0, 1, 64]
    load.do("devx-reset", "devx-connect", "pace 20")
    start = time.monotonic()
    load.do("devx-post 7 100 sends")
    assert time.monotonic() - start >= 0.3

    stuck = load.ends[0]["qpn"]
    model.drop(stuck)
    load.do("pace 0", "devx-post 4 100 sends nowait", "devx-settle pair=1")
    assert add_up([model.tally()[stuck]])["send"] == (7, 700)
    load.do("devx-error")
    assert [entry["flushes"] for entry in assert_tallied(model, load)] == [4, 0, 0, 128]


def test_devx_churn_counts_its_failures(lab, model):
    load = lab.workload("open mlx5_0", "devx-churn 3 pause=1")
    assert load.state["failures"] == 0
    model.refuse("2ERR_QP", times=2)
    load.do("devx-churn 2 dc")
    assert load.state["failures"] == 2
    entries = [entry for entry in model.tally().values() if entry["devx"]]
    assert add_up(entries) == {"send": (15, 1500), "recv": (15, 1500)}
    assert [entry["destroyed"] for entry in entries] == [True] * 10


def test_devx_lies_never_reach_the_firmware(lab, model):
    start = model.mark()
    load = lab.workload("open mlx5_0", "devx-lies 1 12")
    assert load.state["lies"] > 50
    assert not [command for command in model.log(start) if command.uid and command.status]
    entries = [entry for entry in model.tally().values() if entry["devx"]]
    assert len(entries) == 24 and not any(entry["errors"] for entry in entries)
    assert add_up(entries)["send"] == add_up(entries)["recv"] == (204, 20400)


def test_queries_and_cqes_can_tell_less(lab, model):
    load = lab.workload("open mlx5_0", "devx-pairs 1 dc cqes=16", "devx-post 20 100")

    def query():
        load.do("devx-query")
        return load.state["queried"]

    said = query()
    assert (said["log_cq_size"], said["producer_counter"]) == (4, 20) and said["timestamp"]
    assert said["dct"] == {"state": 0, "cqn": said["receive_cqn"]}
    for level in 2, 1, 0:
        model.hide(level) if level else model.restore()
        for record in map(query().get, ("qp", "cq")):
            assert record["dbr_umem_id"] == (0 if level else record["umem"])
            assert record["dbr_addr"] % 4096 == record["offset"]
            assert (record["dbr_addr"] == record["offset"]) == (level < 2)
    model.stamp(False)
    load.do("devx-post 16 100")
    assert query()["timestamp"] == 0


@needs_mpi
@pytest.mark.long
@pytest.mark.parametrize("transport, types", [("rc_x", {"RC"}), ("dc_x", {"DCI", "DCT"})],
                         ids=["rc_x", "dc_x"])
def test_open_mpi_runs_on_devx_queues_and_rests(lab, model, transport, types):
    job = MpiJob(lab, model, transport)
    job.run(f"ring 20 {SMALL}", f"alltoall 5 {SMALL}", f"ring 2 {RENDEZVOUS}",
            f"alltoall 1 {RENDEZVOUS}")
    tally = model.tally()
    busy = [entry for entry in tally.values() if entry["devx"] and entry["ops"]]
    ops = add_up(busy)
    assert {entry["type"] for entry in busy} == types and len({each["uid"] for each in busy}) == 4
    assert ops["send"] == ops["recv"] and ops["send"][0] >= 4 * 20
    assert ops["read"][1] == (4 * 2 + 4 * 3) * RENDEZVOUS

    def ticks():
        return sum(int(count) for pid in job.pids
                   for count in Path(f"/proc/{pid}/stat").read_text().split()[13:15])

    before = ticks()
    time.sleep(1)
    assert model.tally() == tally and ticks() - before < 20
    job.finish()


def test_commands_are_counted_and_logged(lab, model):
    before, start = model.commands(), model.mark()
    load = lab.workload("open mlx5_0", *PAIR)
    counts, end = model.commands() - before, model.mark()
    load.do("close")

    logged = [command for command in model.log(start, end) if command.name == "RTR2RTS_QP"
              and command.uid]
    assert {command.object for command in logged} == {each["qpn"] for each in load.ends}
    assert all(start.time < command.time < end.time and not command.status for command in logged)
    assert counts["CREATE_QP"] == sum(each.name == "CREATE_QP" for each in model.log(start, end))
    assert [command.name for command in model.log(end)].count("DESTROY_QP") == 2


def test_link_goes_down_and_up(lab, model):
    load = lab.workload("open mlx5_0", "timeout 8", *PAIR)
    model.set_link(False)
    load.do("post 3", "settle")
    sender = model.tally()[load.ends[0]["qpn"]]
    assert (sender["errors"], sender["flushes"], load.ends[0]["errors"]) == (1, 2, 3)
    wait_for(lambda: "DOWN" in (PORT / "state").read_text(), "the port to go down")

    model.restore()
    assert "ACTIVE" in (PORT / "state").read_text()
    assert lab.workload("open mlx5_0", *PAIR, "sends 5").ends[1]["ops"]["recv"]["wrs"] == 5


@pytest.mark.parametrize("control", ["drop", "delay"])
def test_one_qp_is_held_up_until_it_is_let_go(lab, model, control):
    stuck, free = (lab.workload("open mlx5_0", "timeout 0", *PAIR) for _ in range(2))
    qpn = stuck.ends[0]["qpn"]
    getattr(model, control)(qpn, LONG)
    for load in stuck, free:
        load.do("post 4")
    tally = model.tally()
    assert [add_up([tally[load.ends[0]["qpn"]]]) for load in (stuck, free)] == [
        {}, add_up(free.ends)]

    getattr(model, control)(qpn, 0)
    assert add_up([model.tally()[qpn]]) == add_up(stuck.ends) != {}
    stuck.do("settle")
    assert stuck.ends[0]["errors"] == 0


@pytest.mark.parametrize("fault", ["drop", "delay", "drop-receiver"])
def test_send_psn_runs_ahead_of_wrs_that_do_not_arrive(lab, model, fault):
    load = lab.workload("open mlx5_0", "timeout 0", "psn 1000", *PAIR)
    sender, receiver = (end["qpn"] for end in load.ends)
    load.do(fault) if fault == "drop-receiver" else getattr(model, fault)(sender, LONG)
    load.do("post 3 unsignalled", "post 2")
    packets, tally = load.ends[0]["packets"], model.tally()
    [queried] = resources("qp", "link", "mlx5_0/1", "lqpn", sender)
    assert queried["sq-psn"] - 1000 == tally[sender]["sq_psns"] == packets >= 5
    assert (tally[sender]["ops"], tally[receiver]["rq_psns"]) == ({}, 0)

    model.restore()
    tally = model.tally()
    assert (tally[sender]["sq_psns"], tally[receiver]["rq_psns"]) == (
        packets, 0 if fault == "drop-receiver" else packets)


def test_delay_ends_by_itself(lab, model):
    load = lab.workload("open mlx5_0", *PAIR)
    model.delay(load.ends[0]["qpn"], 0.3)
    start = time.monotonic()
    load.do("post 2", "settle")
    assert time.monotonic() - start >= 0.3


def test_dropped_receiver_fails_its_sender_and_what_is_stuck_is_abandoned(lab, model):
    hasty, patient = (lab.workload("open mlx5_0", f"timeout {exponent}", *PAIR)
                      for exponent in (8, 0))
    for load in hasty, patient:
        model.drop(load.ends[1]["qpn"])
        load.do("post 2")
    hasty.do("settle")
    patient.do("close")
    tally = model.tally()
    assert [[tally[load.ends[0]["qpn"]][name] for name in ("errors", "flushes", "abandoned")]
            for load in (hasty, patient)] == [[1, 1, 0], [0, 0, 2]]


def test_command_is_refused_for_one_object_some_times(lab, model):
    chosen, other = (end["qpn"] for end in lab.workload("open mlx5_0", *PAIR).ends)
    start = model.mark()
    model.refuse("QUERY_QP", chosen, times=2)
    for _ in range(3):
        query_all()

    def statuses(qpn):
        return [command.status for command in model.log(start)
                if (command.name, command.object) == ("QUERY_QP", qpn)]

    assert statuses(chosen)[:3] == [BAD_PARAMETER, BAD_PARAMETER, 0]
    assert set(statuses(other)) == {0}


def test_refusal_by_opcode_lasts_until_it_is_undone(lab, model):
    load = lab.workload("open mlx5_0")
    model.refuse(0x400)
    for _ in range(2):
        load.do("cq 16")
        assert load.state["errno"]
    model.restore()
    load.do("cq 16")
    assert not load.state["errno"]


def test_held_answer_blocks_no_other_command(lab, model):
    load = lab.workload("open mlx5_0")
    model.hold("CREATE_CQ", LONG, times=1)
    load.begin("cq 16")
    wait_for(model.held, "the command")
    lab.workload("open mlx5_0", *PAIR, "sends 3")
    assert model.held() == 1
    model.restore()
    load.wait()
    assert (model.held(), load.state["errno"]) == (0, 0)

    model.hold("CREATE_CQ", 0.3)
    start = time.monotonic()
    load.do("cq 16")
    assert time.monotonic() - start >= 0.3


def test_numbers_are_reused_only_when_asked(lab, model):
    load = lab.workload("open mlx5_0", *PAIR, "close", *PAIR, "close")
    model.reuse_numbers()
    load.do(*PAIR, "close", *PAIR)
    first, second, third, fourth = (pair["sender"]["qpn"] for pair in load.pairs)
    assert first != second and third == fourth


@pytest.mark.parametrize("words", [["drop", 0xfffff, 1], ["refuse", "NO_SUCH", -1, -1], ["link"],
                                   ["nonsense"], ["cut", 1]], ids=lambda words: words[0])
def test_bad_request(model, words):
    with pytest.raises(ModelError):
        model.ask(*words)


def test_device_works_after_a_reload(lab, model):
    before = model.commands()
    run("devlink", "dev", "reload", f"pci/{(PORT / '../../device').resolve().name}")
    bring_up()
    assert (model.commands() - before)["INIT_HCA"] == 1
    load = lab.workload("open mlx5_0", *PAIR, "sends 5")
    assert add_up([model.tally()[load.ends[1]["qpn"]]]) == add_up(load.ends[1:]) != {}


def debian_offset(module, name, member):
    """By the BTF of Debian's own module, or of the kernel if that has the structure."""
    base = "/sys/kernel/btf/vmlinux"
    [path] = TOP.glob(f"build/lab/6.12/root/lib/modules/{os.uname().release}/kernel/drivers/"
                      f"infiniband/core/{module}.ko")
    for file in [path, "-B", base], [base]:
        found = re.search(rf"STRUCT '{name}' .*\n(?:\t.*\n)*?\t'{member}' .*bits_offset=(\d+)",
                          run("bpftool", "btf", "dump", "file", *file).stdout)
        if found:
            return int(found[1]) // 8
    pytest.fail(f"{module} has no {name}.{member}")


def words_at_entry(function, offset, action):
    """The 32-bit words from that offset in the function's first argument, at its latest call."""
    probe = TRACING / "events/lab/peek"
    with (TRACING / "kprobe_events").open("r+") as events:
        events.write(f"p:lab/peek {function} words=+{offset}($arg1):u32[32]\n")
    try:
        (probe / "enable").write_text("1")
        action()
        calls = re.findall(r"words=\{(.*)\}", (TRACING / "trace").read_text())
    finally:
        (probe / "enable").write_text("0")
        with (TRACING / "kprobe_events").open("r+") as events:
            events.write("-:lab/peek\n")
    return [int(word) for word in calls[-1].split(",")]


@pytest.mark.long
@pytest.mark.vendor
def test_only_the_vendor_stack_has_other_offsets(lab):
    qp_num = debian_offset("ib_core", "ib_qp", "qp_num")
    length = debian_offset("ib_uverbs", "ib_umem", "length")
    load = lab.workload("open mlx5_0", *PAIR)
    in_qp = words_at_entry("ib_destroy_qp_user", qp_num, lambda: load.do("close"))
    in_umem = words_at_entry("ib_umem_release", length, lambda: load.do("churn 1 12345"))
    moved = [4 * in_qp.index(load.ends[1]["qpn"]), 4 * in_umem.index(12345)]
    assert moved == ([40, 16] if IS_VENDOR else [0, 0])
    assert not (IS_VENDOR and HAS_BTF)
