"""Counts against the workload's own."""
import csv

import pytest

from harness import (ADDRESS, DEVICES, HAS_BTF, MLX5_GID_LID, accuracies, add_up, histograms_since,
                     posted)

EVERY_KIND = [f"create {transport} {api} 4" for transport in ("rc", "uc", "ud")
              for api in ("post", "wr")]


@pytest.mark.every_kernel
@pytest.mark.every_stack
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.smoke
def test_running_process_is_counted_exactly_among_other_senders(lab, device):
    target = lab.workload(f"open {device}", *EVERY_KIND, "connect", "mix 30", "fork")
    others = [lab.workload(f"open {device}", f"create rc {api} 16", "connect")
              for api in ("post", "wr")]
    before = target.ends
    hist = lab.probe("hist", "-j", "--by", "qp", "-p", target.pid, wait=False)
    table = lab.probe("-j", "-p", target.pid, "0.3")
    hist.wait_ready()

    for other in others:
        other.begin("mix 1500")
    target.do("mix 300")
    for other in others:
        other.wait()
        assert other.breakpoints() == []
    assert target.breakpoints()
    assert target.state["functions"]["poll_cq"] not in target.breakpoints()
    target.do("exit")

    assert all(pair["refusals"] for pair in target.pairs)
    assert all(pair["aborts"] for pair in target.pairs[1::2])
    for snoop in hist.finish(), table.finish():
        assert {report["lost"] for report in snoop.reports()} == {0}
        assert {row["pid"] for row in snoop.rows()} == {target.pid}
        assert accuracies(row for row in snoop.rows() if row.get("op") != "recv") == {"exact"}
    # On mlx5 receives come from the completion queues, which are too short here to be sure of.
    with_receives = HAS_BTF and device == "rxe0"
    for then, now in zip(before, target.ends):
        expected = histograms_since(then, now, with_receives)
        assert {row["op"]: (row["wrs"], row["bytes"], row["buckets"])
                for row in hist.rows(qpn=now["qpn"])
                if with_receives or row["op"] != "recv"} == expected
        counted = (add_up if with_receives else posted)(table.rows(qpn=now["qpn"]))
        assert counted == {op: histogram[:2] for op, histogram in expected.items()}

    rows = table.rows(rdma_status="has_qps")
    if with_receives:
        assert accuracies(rows, "recv_accuracy") == {"exact"}
    if not HAS_BTF and device == "rxe0":
        assert accuracies(rows, "recv_accuracy") == {"unseen"}
        assert all(row["ops"]["recv"] is None and row["errors"] is None for row in rows)
        assert all(row["rx_bytes"] is None for row in rows if "read" not in row["ops"])


@pytest.mark.long
@pytest.mark.infiniband
def test_whole_host_keeps_processes_and_devices_apart(lab):
    loads = [lab.workload("open rxe0", "create rc post 8", "open mlx5_0", "create rc wr 8",
                          "connect") for _ in range(3)]
    by_process = lab.probe("-j", "0.5", wait=False)
    by_peer = lab.probe("--csv", "--by", "Device,PEER", "--sort", "device", "60")
    by_process.wait_ready()
    for number, load in enumerate(loads, 1):
        load.begin(f"mix {number * 100}")
    for load in loads:
        load.wait()

    by_process.stop()
    for load in loads:
        rows = by_process.rows(pid=load.pid)
        assert posted(rows) == posted(load.ends)
        assert {(row["comm"], row["qps"], row["device"], row["accuracy"])
                for row in rows} == {("workload", 4, None, "exact")}
    assert by_process.rows(pid=None, comm="[ib_core]", source="kernel")

    rows = [row for row in csv.DictReader(by_peer.stop().out.open(newline=""))
            if row["peer.gid"] or row["peer.lid"]]
    assert [(row["device"], row["peer.gid"], row["peer.lid"]) for row in rows] == [
        ("mlx5_0", *(str(part or "") for part in MLX5_GID_LID)), ("rxe0", ADDRESS, "")]
    for row in rows:
        sent = posted(end for load in loads for end in load.ends if end["device"] == row["device"])
        assert int(row["tx_bytes"]) == sent["write"][1] + sent["send"][1]
        assert int(row["ops.atomic.wrs"]) == sent["atomic"][0]


@pytest.mark.long
@pytest.mark.every_kernel
def test_attaching_and_leaving_in_mid_flow_harms_nothing(lab):
    load = lab.workload("open mlx5_0", "create rc wr 64", "create rc post 64", "connect")
    # Its answers wait in the pipe, so it posts without a pause until the test ends.
    load.begin(*["mix 1000000"] * 10)
    snoop = lab.probe("-j", "-p", load.pid, "0.5", "3").finish()

    assert len(snoop.reports()) == 3
    for pair in load.pairs:
        last = snoop.rows(qpn=pair["sender"]["qpn"])[-1]
        assert last["accuracy"] == "exact"
        assert set(posted([last])) == {"write", "read", "send", "atomic"}
    assert load.process.poll() is None
    assert load.breakpoints() == []


@pytest.mark.every_kernel
@pytest.mark.parametrize("device", DEVICES)
def test_failed_completions(lab, device):
    load = lab.workload(f"open {device}", "create rc post 4", "connect")
    snoop = lab.snoop("-j", "-p", load.pid, "0.3")
    load.do("fail")
    last = {row["qpn"]: row for row in snoop.next_report()["rows"]}
    snoop.stop()

    sender = load.pairs[0]["sender"]
    assert sender["errors"] == 1
    for end in load.ends:
        assert sum(row["errors"] for row in snoop.rows(qpn=end["qpn"])) == end["errors"]
    row = last[sender["qpn"]]
    assert (row["errors"], row["last_error"], row["state"]) == (0, "REM_ACCESS_ERR", "ERR")
