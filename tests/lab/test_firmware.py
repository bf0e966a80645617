"""What the tool asks of the firmware, by the model's own count. `make bench` has every command."""
import pytest

from harness import IS_INFINIBAND, accuracies, posted, wait_for
from model import busiest_second
from tenants import PAIR


@pytest.mark.every_stack
def test_tools_share_one_limit_and_still_count_exactly(lab, model):
    lab.workload("open mlx5_0", "idle 150")
    start = model.mark()
    snoops = [lab.snoop("-j", "0.1", wait=False) for _ in range(2)]
    for snoop in snoops:
        snoop.wait_ready()
    end = model.mark()
    load = lab.workload(*PAIR)
    snoops[0].next_report()
    again = model.mark()
    load.do("mix 100")
    wait_for(lambda: len(model.log(again)) > 500, "two seconds' worth of commands")

    # In between, the workload gave commands of its own.
    assert busiest_second(model.log(start, end)) <= 250
    assert 100 < busiest_second(model.log(again)) <= 250
    for snoop in snoops:
        rows = snoop.stop().rows(pid=load.pid)
        assert (posted(rows), accuracies(rows)) == (posted(load.ends), {"exact"})


@pytest.mark.skipif(IS_INFINIBAND, reason="the figure is RoCE's")
def test_idle_port_costs_the_table_little_and_a_change_of_link_shows_at_once(lab, model):
    snoop = lab.snoop("-j", "-d", "mlx5_0", "0.2")
    snoop.next_report()
    start, first = model.mark(), len(snoop.reports())
    wait_for(lambda: len(snoop.reports()) >= first + 10, "ten reports")
    commands = len(model.log(start))
    assert 0 < commands <= 3 * (len(snoop.reports()) - first + 1)

    # Two changes in a row, each seen within two reports, cannot both be due to the 5 s period.
    for up, state in (False, "DOWN"), (True, "ACTIVE"):
        model.set_link(up)
        wait_for(lambda: state in open("/sys/class/infiniband/mlx5_0/ports/1/state").read(), state)
        snoop.next_report()
        assert snoop.next_report()["ports"][0]["state"] == state


def test_packets_are_read_again_once_bytes_move(lab, model):
    load = lab.workload(*PAIR)
    snoop = lab.snoop("ports", "-j", "-d", "mlx5_0", "1")
    snoop.next_report()
    before = model.port()
    load.do("mix 100")
    snoop.next_report()
    packets = model.port()["packets"] - before["packets"]
    assert sum(row["tx_packets"] for row in snoop.stop().rows()) == packets > 0


@pytest.mark.infiniband
@pytest.mark.skipif(not IS_INFINIBAND, reason="only InfiniBand has LIDs")
def test_new_lid_is_followed(lab, model):
    load = lab.workload(*PAIR)
    snoop = lab.snoop("-j", "--by", "qp", "-p", load.pid, "0.5")
    for lid in 9, 7:
        model.set_lid(lid)
        wait_for(lambda: {row["local"]["lid"] for row in snoop.next_report()["rows"]} == {lid},
                 f"LID {lid}")
