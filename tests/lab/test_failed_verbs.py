"""Verbs calls that fail for real (tests/faults/verbs.c), each with its arguments and its hint."""
import collections
import errno
from pathlib import Path

import pytest

import harness
from harness import (DEVICES, GID_INDEX, IS_INFINIBAND, IS_OLDEST, KERNEL, RDMASNOOP,
                     TOP, run, wait_for)
from tenants import CGROUPS, inside

pytestmark = [pytest.mark.every_kernel, pytest.mark.every_stack, pytest.mark.vendor]
PROGRAM = TOP / "build/faults/verbs"
INIT, RTR, RTS = 1, 2, 3
UC, UD, RAW_PACKET = 3, 4, 8
QP_QKEY, QP_PATH_MTU, QP_TIMEOUT, QP_ALT_PATH, QP_MIN_RNR_TIMER = (
    1 << bit for bit in (6, 8, 9, 14, 15))
LOCAL_WRITE, REMOTE_WRITE, REMOTE_READ, REMOTE_ATOMIC, ON_DEMAND = 1, 2, 4, 8, 64
# A query of a port from this one up separates the events of two cases.
MARK = 100
# Arguments of the program that an event has in another form, or not at all.
INDIRECT = {"at", "toggle", "qp_state", "qp_type", "is_global", "dgid", "file", "prot"}
HEXADECIMAL = {"access", "iova", "qkey", "flags", "mlid", "opcode", "op_mod"}
# The hint of a call that the library refuses by itself.
UNSEEN = object()

Case = collections.namedtuple("Case", "call asked error hint shown")


def case(call, error, hint, shown=None, **asked):
    return Case(call, asked, error, hint, shown or {})


@pytest.fixture(scope="module")
def snoop(tmp_path_factory):
    with harness.watching_events(tmp_path_factory.mktemp("verbs"), "--max-qps", 2048,
                                 "--max-events", 100000) as snoop:
        yield snoop


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """One on ext4, and one in memory that is shorter than its mapping."""
    top = tmp_path_factory.mktemp("files")
    disk, memory = top / "ext4", top / "tmpfs"
    for directory in disk, memory:
        directory.mkdir()
    run("mount", "-t", "tmpfs", "none", memory)
    run("modprobe", "-a", "loop", "ext4")
    run("mkfs.ext4", "-q", "-O", "^has_journal,^metadata_csum", memory / "image", "2M")
    run("mount", "-o", "loop", memory / "image", disk)
    (disk / "data").write_bytes(bytes(16384))
    (memory / "short").write_bytes(bytes(4096))
    yield disk / "data", memory / "short"
    run("umount", disk, memory)


def start(lab, device, launcher=(), by_write=0):
    load = lab.workload(program=PROGRAM, launcher=launcher)
    load.do(f"open_device device={device} by_write={by_write}")
    return load


def limits_of(load):
    load.do("query_device")
    return load.state


def failures(snoop, load):
    return [event for event in snoop.events(pid=load.pid)
            if event["error"] and event["event"] != "firmware"]


def check(snoop, load, cases):
    earlier = len(failures(snoop, load))
    answers = []
    for number, each in enumerate(cases):
        load.do(" ".join([each.call, *(f"{name}={value}" for name, value in each.asked.items())]))
        answers.append(load.state)
        load.do(f"query_port port_num={MARK + number}")
    wait_for(lambda: MARK + len(cases) - 1 in [
        event.get("port_num") for event in failures(snoop, load)[earlier:]], "the last event")
    found = [[]]
    for event in failures(snoop, load)[earlier:]:
        if event.get("port_num", 0) >= MARK:
            found.append([])
        else:
            found[-1].append(event)

    wrong = []
    for each, answer, events in zip(cases, answers, found):
        expected = [] if each.hint is UNSEEN else [expectation(each, answer, events)]
        said = [{name: event.get(name) for name in expected[0]} for event in events if expected]
        if (answer["errno"], said or events) != (getattr(errno, each.error), expected):
            wrong.append(f"{each.call} {each.asked} gave {answer['errno']}\n{expected}\n{said}")
    if wrong:
        pytest.fail("\n".join(wrong))


def expectation(each, answer, events):
    fields = {name: hex(value) if name in HEXADECIMAL else value
              for name, value in each.asked.items() if name not in INDIRECT}
    hint = events[0]["hint"] if events else None
    fields.update(event=each.call.replace("_dmabuf", ""), error=each.error,
                  hint=hint if each.hint and each.hint in (hint or "") else each.hint)
    if each.call in ("modify_qp", "attach_mcast", "detach_mcast"):
        fields["qpn"] = answer["qpn"]
    if "address" in answer:
        fields["address"] = answer["address"]
    return {**fields, **each.shown}


def over(call, name, limit_name, limits, **asked):
    limit = limits[limit_name]
    return case(call, "EINVAL", f"{name} {limit + 1} is over the device's {limit_name} of {limit}",
                {"limit": limit}, **{name: limit + 1}, **asked)


def refused_by_library(each):
    return each._replace(hint=UNSEEN)


def queue_cases(device, limits):
    vectors = limits["num_comp_vectors"]
    caps = {"max_send_wr": 16, "max_recv_wr": 8, "max_send_sge": 1, "max_recv_sge": 1}
    sizes = [
        case("create_qp", "EINVAL", "max_inline_data 4000 is over the device's limit of 512",
             {**caps, "limit": 512, "qp_type": "RC"}, max_inline_data=4000),
        over("create_qp", "max_send_wr", "max_qp_wr", limits, max_inline_data=256),
        over("create_srq", "max_sge", "max_srq_sge", limits),
        case("create_qp", "EINVAL", f"max_send_sge 99 is over the device's max_sge of "
             f"{limits['max_sge']}; max_recv_sge 98 is over", max_send_sge=99, max_recv_sge=98),
        case("create_cq", "EINVAL", "cqe must be at least 1", cqe=0)]
    yield case("create_cq", "EINVAL", f"comp_vector {vectors} is not below the device's "
               f"num_comp_vectors of {vectors}", {"cqe": 15}, comp_vector=vectors)
    yield case("create_cq", "EBADF", "descriptor 900 is not a completion channel", comp_channel=900)
    yield case("modify_srq", "EINVAL", "than the SRQ's own max_wr", srq_limit=1000)
    if device == "rxe0":
        yield from sizes
        # Like one of libfabric's trials, but no QP was destroyed before it.
        yield case("create_qp", "EINVAL", "limit of 512", max_send_wr=1, max_recv_wr=1,
                   sq_sig_all=1, max_inline_data=1024)
        yield over("create_cq", "cqe", "max_cqe", limits)
        yield over("resize_cq", "cqe", "max_cqe", limits)
        yield over("create_srq", "max_wr", "max_srq_wr", limits)
        yield over("modify_srq", "max_wr", "max_srq_wr", limits)
        if not IS_OLDEST:
            yield case("alloc_mw", "EINVAL", "mw_type must be 1 or 2", mw_type=3)
            yield case("create_qp", "EOPNOTSUPP", "only RC, UC and UD", {"qp_type": "RAW_PACKET"},
                       qp_type=RAW_PACKET)
    else:
        yield from map(refused_by_library, sizes[:2] + sizes[3:])
        sges = limits["max_srq_sge"]
        yield case("create_srq", "EINVAL", f"max_srq_sge of {sges} (libmlx5 rounds it up",
                   {"max_sge": 2 * sges + 1, "limit": sges}, max_sge=sges + 1)
        yield case("alloc_mw", "EOPNOTSUPP", "the device has no memory windows", mw_type=2)
        yield case("modify_srq", "EINVAL", "mlx5 cannot resize an SRQ", max_wr=31)


def change_cases(device, limits):
    def change(hint, at, shown=None, **asked):
        return case("modify_qp", "EINVAL", hint, shown, at=at, **asked)

    yield change("for RC from INIT to RTR, attr_mask lacks IBV_QP_PATH_MTU | IBV_QP_MIN_RNR_TIMER",
                 INIT, {"mtu": None, "rq_psn": 1001, "max_dest_rd_atomic": 4, "to": "RTR"},
                 toggle=QP_PATH_MTU | QP_MIN_RNR_TIMER, sl=3)
    yield change("for UD from RESET to INIT, attr_mask lacks IBV_QP_QKEY, and must not have "
                 "IBV_QP_TIMEOUT", 0, {"attr_mask": "0x231", "timeout": 14, "qkey": None},
                 qp_type=UD, toggle=QP_QKEY | QP_TIMEOUT)
    yield change("for UC from INIT to RTR, attr_mask must not have IBV_QP_MIN_RNR_TIMER | "
                 "IBV_QP_MAX_DEST_RD_ATOMIC", INIT, {"mtu": 512}, qp_type=UC)
    # uverbs refuses these two by itself, and Linux 5.10 shows a QP only as it goes to INIT.
    unnamed = {"qpn": None} if IS_OLDEST else {}
    yield change(None if IS_OLDEST else "a QP in RESET cannot go to RTR", 0, unnamed, qp_state=RTR)
    yield change("port_num is 2, but the device has 1 port", 0, unnamed, port_num=2)
    yield change("a QP in RTS cannot go to INIT", RTS, qp_state=INIT)
    yield change("path_mtu must be from IBV_MTU_256", INIT, path_mtu=6)
    yield over("modify_qp", "max_rd_atomic", "max_qp_init_rd_atom", limits, at=RTR)
    if device == "rxe0":
        yield change("timeout 32 is over the device's limit of 31", RTR,
                     {"sq_psn": 1002, "retry_cnt": 6, "rnr_retry": 5}, timeout=32)
    else:
        yield over("modify_qp", "max_dest_rd_atomic", "max_qp_rd_atom", limits, at=INIT)
        yield change(f"is not below the device's max_pkeys of {limits['max_pkeys']}", 0,
                     pkey_index=limits["max_pkeys"])
        yield change("static_rate must be", INIT, static_rate=100)
    if device == "rxe0" or not IS_INFINIBAND:
        yield change("RoCE has no alternate path", INIT, toggle=QP_ALT_PATH)


def address_cases(device, limits):
    table = limits["gid_tbl_len"]
    yield case("query_port", "EINVAL", "port_num is 0, but ports are numbered from 1", port_num=0)
    yield case("attach_mcast", "EINVAL", "not a multicast address", qp_type=UD, mgid="fe80::1")
    yield case("attach_mcast", "EINVAL", "and this one is RC", mgid="ff0e::1", mlid=0xc002)
    yield case("detach_mcast", "EINVAL", "is not attached", qp_type=UD, mgid="ff0e::1")
    if device == "mlx5_0" and IS_INFINIBAND:
        yield case("attach_mcast", "EINVAL", "a multicast LID is from", qp_type=UD, mgid="ff0e::1",
                   mlid=7)
        yield case("modify_qp", "EINVAL", f"GID index 200 is beyond port 1's table of {table}",
                   at=INIT, is_global=1, gid_index=200)
        return
    for call, more in ("create_ah", {}), ("modify_qp", {"at": INIT}):
        no_grh = case(call, "EINVAL", "RoCE needs a GRH", {"gid_index": None}, is_global=0, **more)
        yield refused_by_library(no_grh) if (call, device) == ("create_ah", "mlx5_0") else no_grh
        yield case(call, "EINVAL", "and the peer's 2001:db8::1 are of different IP versions",
                   {"gid_index": GID_INDEX[device], "gid_type": "RoCE v2"}, dgid="2001:db8::1",
                   traffic_class=96, **more)
        yield case(call, "EINVAL", "the peer's GID is zero", dgid="::", **more)
        yield case(call, "ENODATA", "GID index 9 is empty on port 1", gid_index=9, **more)


def memory_cases(device, files):
    on_disk, short = files
    yield case("reg_mr", "EINVAL", "IBV_ACCESS_REMOTE_WRITE needs IBV_ACCESS_LOCAL_WRITE",
               access=REMOTE_WRITE, length=8192)
    yield case("reg_mr", "EINVAL", "IBV_ACCESS_REMOTE_ATOMIC needs",
               access=REMOTE_ATOMIC | REMOTE_READ)
    yield case("reg_mr", "EINVAL", "the access flags 0x8000 are unknown", access=0x8001)
    yield case("reg_mr", "EINVAL", "same offset within a page", iova=0x1008)
    yield case("reg_mr", "EINVAL", "the length is 0", length=0)
    yield case("reg_mr", "EINVAL", "wraps around", length=(1 << 64) - 8192)
    yield case("reg_mr", "EFAULT", f"beyond the end of the mapped file {short}", file=short)
    if KERNEL >= (6, 5):
        yield case("reg_mr", "EFAULT", f"is a shared mapping of {on_disk},", file=on_disk)
    if device == "mlx5_0":
        yield case("rereg_mr", "EINVAL", "REMOTE_WRITE needs", access=REMOTE_WRITE)
        yield case("rereg_mr", "EFAULT", "is mapped read-only", prot=1)
    if device == "mlx5_0" and not IS_OLDEST:
        # Linux 6.1's errno has other causes too.
        outcome = ("EOPNOTSUPP", "on-demand paging") if KERNEL > (6, 1) else ("EINVAL", None)
        yield case("reg_mr", *outcome, access=LOCAL_WRITE | ON_DEMAND)


def object_cases():
    yield case("dealloc_pd", "EBUSY", "the PD is still in use; first destroy its QPs")
    yield case("destroy_cq", "EBUSY", "the CQ is still in use")
    yield case("destroy_srq", "EBUSY", "the SRQ is still in use")
    yield case("dealloc_pd", "ENOENT", "a handle names no object", handle=9999)


def method_cases(device, limits):
    """These have no form for write()."""
    table = limits["gid_tbl_len"]
    yield case("query_gid", "EINVAL", f"GID index {table} is beyond port 1's table of {table}",
               {"limit": table}, gid_index=table, port_num=1)
    yield case("query_gid", "EINVAL", "port_num is 3, but", gid_index=0, port_num=3)
    if device == "rxe0":
        return
    if IS_OLDEST:
        yield case("reg_dmabuf_mr", "EPROTONOSUPPORT", "cannot register a dma-buf", fd=1)
    else:
        yield case("reg_dmabuf_mr", "EBADF", "descriptor 900 is not open", fd=900, length=8192)
        yield case("reg_dmabuf_mr", "EINVAL", "check that descriptor 1 is a dma-buf", fd=1)
        yield case("reg_dmabuf_mr", "EINVAL", "iova and offset must be", fd=1, offset=8)
        yield case("reg_dmabuf_mr", "EINVAL", "0x40 are not allowed for a dma-buf", fd=1,
                   access=ON_DEMAND)
    yield case("devx_umem_reg", "EFAULT", "is mapped read-only", {"length": 16384}, prot=1)
    yield case("devx_obj_create", "EINVAL", None, opcode=0x123, op_mod=7)
    yield case("devx_query_eqn", "ENOENT" if KERNEL < (6, 6) else "EINVAL", None, comp_vector=5000)


@pytest.mark.infiniband
@pytest.mark.parametrize("device, by_write", [("mlx5_0", 0), ("rxe0", 0), ("rxe0", 1)])
def test_refused_arguments(files, lab, snoop, device, by_write):
    load = start(lab, device, by_write=by_write)
    limits = limits_of(load)
    check(snoop, load, [*queue_cases(device, limits), *change_cases(device, limits),
                        *address_cases(device, limits), *memory_cases(device, files),
                        *object_cases(), *([] if by_write else method_cases(device, limits))])
    done = snoop.events(pid=load.pid, event="modify_qp", error=None, to="RTR")[0]
    assert [done[name] for name in ("mtu", "rq_psn", "max_dest_rd_atomic", "min_rnr_timer")] == [
        512, 1001, 4, 12]

    load.do("become_nobody")
    check(snoop, load, [case("alloc_pd", "EACCES", "changed its credentials")] if by_write else
          [case("create_qp", "EPERM", "a raw packet QP needs CAP_NET_RAW", qp_type=RAW_PACKET)])


@pytest.mark.slow
def test_cq_over_the_limit_of_mlx5(lab, snoop):
    """libmlx5 first clears half a gigabyte for it."""
    load = start(lab, "mlx5_0")
    limit = limits_of(load)["max_cqe"]
    check(snoop, load, [case("create_cq", "EINVAL", f"max_cqe of {limit} (libmlx5 rounds it up",
                             {"cqe": 2 * limit + 1, "limit": limit}, cqe=limit + 1)])


def test_mtu_that_the_firmware_refuses(lab, snoop, model):
    load = start(lab, "mlx5_0")
    [netdev] = Path("/sys/class/infiniband/mlx5_0/device/net").iterdir()
    before = (netdev / "mtu").read_text()
    model.refuse("INIT2RTR_QP")
    try:
        (netdev / "mtu").write_text("1500")
        check(snoop, load, [
            case("modify_qp", "EINVAL", f"of 4096 does not fit in {netdev.name}'s MTU of 1500",
                 {"mtu": 4096, "path_mtu": None}, at=INIT, path_mtu=5),
            case("modify_qp", "EINVAL", None, {"mtu": 512}, at=INIT)])
    finally:
        (netdev / "mtu").write_text(before)


@pytest.mark.parametrize("device", DEVICES)
def test_rdma_cgroup(lab, snoop, device):
    """The limit is on the parent, as a pod's is."""
    parent = CGROUPS / f"limited-{device}"
    controllers = CGROUPS / "cgroup.subtree_control"
    had_controller = "rdma" in controllers.read_text()
    controllers.write_text("+rdma")
    launcher = inside(parent / "job")
    try:
        load = start(lab, device, launcher)
        used = dict(line.split(maxsplit=1) for line in
                    (parent / "rdma.current").read_text().splitlines())[device]
        (parent / "rdma.max").write_text(f"{device} {used}")
        objects = int(used.split("=")[-1])
        hint = f"cgroup /{parent.name} allows hca_object={objects} on this device, and all are in"
        shown = {"limit": objects, "cgroup": f"/{parent.name}"}
        check(snoop, load, [case("alloc_pd", "EAGAIN", hint, shown),
                            case("create_cq", "EAGAIN", hint, shown, cqe=63),
                            case("reg_mr", "EAGAIN", hint, shown, length=4096)])
        second = start(lab, device, launcher)
        assert second.state["errno"]
        event = wait_for(lambda: failures(snoop, second), "the event")[0]
        assert (event["event"], event["error"], event["limit"]) == ("open_device", "EAGAIN", 1)
        assert "allows hca_handle=1 on this device, and all are in use" in event["hint"]
    finally:
        lab.close()
        # If a cgroup is removed with a limit set, Linux panics when the device is later removed.
        (parent / "rdma.max").write_text(f"{device} hca_handle=max hca_object=max")
        for directory in parent / "job", parent:
            directory.rmdir()
        if not had_controller:
            controllers.write_text("-rdma")


def test_recording_of_an_older_process_and_a_brief_one(files, lab):
    """Neither is seen to query its device, and one ends before its failure is read."""
    older = start(lab, "mlx5_0")
    limit = limits_of(older)["max_qp_init_rd_atom"]
    path = lab.directory / "failures.jsonl"
    recorder = lab.snoop("record", "-o", path, "--comm", "verbs")
    older.do(f"modify_qp at={RTR} max_rd_atomic=200", "devx_obj_create opcode=0x500",
             "devx_create_event_channel flags=0x40")
    with recorder.stopped():
        brief = start(lab, "rxe0")
        brief.do("create_qp max_inline_data=513", "reg_mr prot=1", f"reg_mr file={files[1]}",
                 "reg_mr unmap=4096", f"reg_mr file={files[0]}")
        brief.process.stdin.close()
        brief.process.wait()
    recorder.stop()

    replayed = [event for event in harness.replay("--show", "events", path) if event["error"]]
    hints = [event["hint"] for event in replayed if event["event"] == "reg_mr"]
    assert len(hints) == 3 + (KERNEL >= (6, 5))
    for hint, cause in zip(hints, ["is mapped read-only", "end of the mapped file short",
                                   "is not all mapped", "is a shared mapping of data,"]):
        assert cause in hint
    events = {event["event"]: event for event in replayed}
    assert (events["modify_qp"]["max_rd_atomic"], events["modify_qp"]["limit"]) == (200, limit)
    assert events["modify_qp"]["hint"].endswith(f"max_qp_init_rd_atom of {limit}")
    assert (events["create_qp"]["max_inline_data"], events["create_qp"]["limit"]) == (513, 512)
    assert [events["devx_obj_create"].get(name) for name in ("opcode", "syndrome")] == [
        "0x500", "0xc0de0500" if KERNEL >= (5, 18) else None]
    assert "0x1001:0x40" in events["devx_create_event_channel"]["input"]
    line = ("create_qp  EINVAL max_send_wr=16 max_recv_wr=8 max_send_sge=1 max_recv_sge=1 "
            "max_inline_data=513 pd=")
    assert line in run(RDMASNOOP, "report", "--show", "events", path).stdout
