"""`events` under more than it can print: folding, drops, filters and text."""
import re

import pytest

from harness import wait_for


def test_floods_are_folded_into_exact_counts(lab):
    churner, failer, bystander = (lab.workload("open mlx5_0", *more)
                                  for more in ([], ["memlock 4096"], []))
    snoop = lab.snoop("events", "-j", "-p", f"{churner.pid},{failer.pid}", "--max-events", 100,
                      "--max-qps", 16384)
    # The first 150 reach the tool within one second, however slow the guest is.
    with snoop.stopped():
        for load in churner, failer:
            load.do("churn 150 8192")
    for load in churner, failer, bystander:
        load.begin("churn 1350 8192")
    for load in churner, failer, bystander:
        load.wait()
    snoop.stop()

    assert {event["pid"] for event in snoop.events()} == {churner.pid, failer.pid}
    for pid, event, error, most in [(churner.pid, "reg_mr", None, 100),
                                    (churner.pid, "dereg_mr", None, 100),
                                    (failer.pid, "reg_mr", "ENOMEM", 10)]:
        events = snoop.events(pid=pid, event=event, error=error)
        assert sum(event["count"] for event in events) == 1500
        assert sum(event.get("length") or event["bytes"] for event in events) == 1500 * 8192
        assert [event.get("folded") for event in events[:most + 1]] == [None] * most + [True]


@pytest.mark.long
def test_default_buffer_holds_a_burst_that_comes_while_the_tool_has_no_cpu(lab):
    load = lab.workload("open mlx5_0")
    snoop = lab.snoop("events", "-j", "-p", load.pid, "--max-qps", 16384)
    with snoop.stopped():
        load.do("churn 1500 4096")

    assert not snoop.stop().events(event="lost")
    assert sum(event["count"] for event in snoop.events()) == 3000


def test_a_loop_of_failures_leaves_room_for_other_events(lab):
    churner, failer = lab.workload("open mlx5_0"), lab.workload("open mlx5_0", "memlock 4096")
    snoop = lab.snoop("events", "-j", "--max-events", 100, "--max-qps", 16384)
    with snoop.stopped():
        failer.do("churn 1500 8192")
        churner.do("churn 100 8192")

    assert not snoop.stop().events(event="lost")
    assert sum(event["count"] for event in snoop.events(pid=churner.pid)) == 200
    shown = snoop.events(pid=failer.pid, folded=None)
    assert len(shown) == 10 and all(event["memlock_limit"] == 4096 for event in shown)
    assert sum(event["count"] for event in snoop.events(pid=failer.pid)) == 1500


@pytest.mark.long
def test_drops_are_reported_and_spare_failures(lab):
    load = lab.workload("open mlx5_0")
    snoop = lab.snoop("events", "-j", "-p", load.pid, "--max-qps", 64)
    with snoop.stopped():
        load.do("churn 1500 4096", "register 4096 unmapped")
    snoop.stop()

    assert snoop.event(error="EFAULT")["pid"] == load.pid
    lost = snoop.event(event="lost")
    assert lost["count"] > 0 and "faster than they were read" in lost["hint"]
    assert sum(event["count"] for event in snoop.events(error=None)) == 3000


def test_text_of_failures_alone(lab):
    load = lab.workload("name \x1b[2Jx", "open mlx5_0", "open rxe0")
    snoop = lab.snoop("events", "--failed", "-p", load.pid, "-d", "rxe0")
    load.do("create rc post 16", "misconnect no-grh", "open mlx5_0", "register 4096 unmapped")
    wait_for(lambda: "hint" in snoop.out.read_text(), "the hint")
    load.do("exit")

    heading, line, hint = snoop.finish().out.read_text().splitlines()
    assert heading.split() == "TIME PID COMM DEVICE QPN EVENT DETAILS".split()
    time, *cells, took = line.split()
    assert re.fullmatch(r"\d\d:\d\d:\d\d\.\d{3}", time) and re.fullmatch(r"took=[\d.]+[um]s", took)
    sender, receiver = (end["qpn"] for end in load.ends)
    assert cells == [str(load.pid), r"\x1b[2Jx", "rxe0/1", str(sender), "modify_qp", "EINVAL",
                     "INIT->RTR", "attr_mask=0x129181", "mtu=1024", "rq_psn=1000",
                     "max_dest_rd_atomic=16", "min_rnr_timer=12", "ah_port_num=1",
                     f"rqpn={receiver}"]
    assert hint.split()[:5] == "hint: RoCE needs a GRH,".split()
