"""What uprobes may cost, and what is known while they are off."""
import pytest

from bounds import assert_bounded
from harness import NO_RXE_BTF, accuracies, at_most, posted, wait_for


@pytest.mark.every_kernel
def test_probes_come_off_and_return_with_nothing_dropped_or_doubled(lab):
    load = lab.workload("open rxe0", "create rc post 32", "connect")
    snoop = lab.snoop("-j", "-p", load.pid, "--overhead", "0.2", "0.5", launcher=NO_RXE_BTF)
    qpn = load.ends[0]["qpn"]
    load.do("burst 16 1")
    assert snoop.next_report() and accuracies(snoop.rows()) == {"exact"}

    load.begin("flood 4 1")
    wait_for(lambda: not load.breakpoints(), "the probes to come off")
    load.wait()
    wait_for(lambda: accuracies(snoop.next_report()["rows"]) == {"exact"}, "the probes to return")
    load.do("burst 16 1")
    rows = snoop.stop().rows(qpn=qpn)

    # A sample is scaled up only where the port counts bytes, and so can confirm it.
    assert {(row["accuracy"], *row["reasons"]) for row in rows if row["accuracy"] != "exact"} <= {
        ("estimated", "uprobes_sampled"), ("partial", "over_budget")}
    assert accuracies(rows) > {"exact"}
    assert_bounded(rows, load.ends)
    # The WRs are all alike, so the packets give their number exactly.
    assert at_most(posted(rows), posted(load.ends))
    assert sum(row["sq_psns"] for row in rows) == posted(load.ends)["write"][0]
    assert posted(rows[-1:]) == {"write": (16, 16 * 64)}


@pytest.mark.long
def test_budget_holds_while_the_output_is_blocked(lab):
    load = lab.workload("open rxe0", "create rc wr 32", "connect", "open mlx5_0", "idle 200")
    lab.stalled_snoop("-j", "-p", load.pid, "0.1", launcher=NO_RXE_BTF)
    assert load.breakpoints()
    load.begin("flood 60 1")
    wait_for(lambda: not load.breakpoints(), "the probes to come off")


def test_source_ring_probes_nothing(lab):
    load = lab.workload("open rxe0", "create rc post 8", "connect")
    snoop = lab.snoop("-j", "-p", load.pid, "--source", "RING", "600")
    assert load.breakpoints() == []
    load.do("mix 20")

    [row] = snoop.stop().rows(qpn=load.ends[0]["qpn"])
    assert (row["accuracy"], row["ops"], row["sq_psns"]) == ("unseen", None,
                                                             load.ends[0]["packets"])
    assert row["reasons"] == ["no_source"]
