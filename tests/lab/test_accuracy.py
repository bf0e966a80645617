"""Where the counts cannot be exact, the rows have to say so."""

import pytest

from bounds import assert_bounded
from harness import DEVICES, accuracies, at_most, posted, wait_for

LONGEST_CHAIN = 4096


@pytest.mark.slow
@pytest.mark.every_kernel
@pytest.mark.every_stack
def test_process_that_posts_at_once_is_whole_or_partial(lab):
    snoop = lab.probe("-j", "0.5")
    loads = [lab.workload(f"open {device}", f"create rc {api} 8", "connect", f"mix {count}", "exit")
             for device in DEVICES for api in ("post", "wr") for count in (5, 400)]
    snoop.stop()

    for load in loads:
        rows, truth = snoop.rows(pid=load.pid), posted(load.ends)
        assert rows and accuracies(rows) <= {"exact", "partial"}
        assert at_most(posted(rows), truth)
        if posted(rows) != truth:
            assert any(row["accuracy"] == "partial" and row["reasons"] for row in rows)


@pytest.mark.long
def test_process_that_came_and_went_unprobed_is_partial(lab):
    snoop = lab.probe("-j", "60")
    with snoop.stopped():
        load = lab.workload("open mlx5_0", "create rc post 8", "connect", "mix 20", "exit")
        load.process.wait()

    [row] = snoop.stop().rows(pid=load.pid)
    assert (row["comm"], row["qps"], row["accuracy"], posted([row])) == (
        "workload", 2, "partial", {})


@pytest.mark.long
def test_late_probes_are_exact_if_nothing_was_sent_before_them(lab):
    quiet, eager = lab.workload("open mlx5_0"), lab.workload("open mlx5_0")
    snoop = lab.probe("-j", "--by", "process", "-p", f"{quiet.pid},{eager.pid}", "60")
    clock = lab.probe("-j", "-p", quiet.pid, "--no-return-probes", "0.5")
    with snoop.stopped():
        quiet.do("create rc wr 2", "connect")
        eager.do("create rc wr 8", "connect", "mix 1")
    for _ in range(2):
        clock.next_report()
    for load in quiet, eager:
        load.do("mix 50")
    snoop.stop()

    assert accuracies(snoop.rows(pid=quiet.pid)) == {"exact"}
    assert posted(snoop.rows(pid=quiet.pid)) == posted(quiet.ends)
    assert accuracies(snoop.rows(pid=eager.pid)) == {"partial"}

    # The second tool, without return probes, also counted the batches that were refused.
    rows = [row for row in clock.stop().rows(pid=quiet.pid) if posted([row])]
    assert accuracies(rows) == {"estimated"}
    assert at_most(posted(quiet.ends), posted(rows))
    assert_bounded(rows, quiet.ends)
    assert all(posted(rows)[op][0] > wrs for op, (wrs, _) in posted(quiet.ends).items())


@pytest.mark.long
def test_wr_list_past_the_limit_is_partial(lab):
    load = lab.workload("open mlx5_0", "create rc post 4200", "connect")
    snoop = lab.probe("-j", "--by", "process", "-p", load.pid, "0.3")
    for length in LONGEST_CHAIN, LONGEST_CHAIN + 1:
        load.do(f"chain {length}")
        snoop.next_report()

    assert load.pairs[0]["refusals"] == 0
    whole, cut = [row for row in snoop.stop().rows() if row["tx_bytes"]]
    assert (whole["accuracy"], whole["ops"]["write"]["wrs"]) == ("exact", LONGEST_CHAIN)
    assert (cut["accuracy"], cut["ops"]["write"]["wrs"]) == ("partial", LONGEST_CHAIN)
    assert "wr_list_too_long" in cut["reasons"]


def test_full_maps_show_in_lost(lab):
    load = lab.workload("open mlx5_0", "create rc post 8", "create rc post 8", "connect")
    snoop = lab.probe("-j", "-p", load.pid, "--max-qps", "3", "0.3")
    report = snoop.next_report()
    assert report["lost"] > 0
    assert sorted(row["accuracy"] for row in report["rows"] if row["qpn"]) == [
        "exact", "exact", "exact", "unseen"]

    # The QPs that fit now want more size buckets than there are cells.
    load.do("mix 300")
    snoop.stop()
    for pair in load.pairs:
        rows = snoop.rows(qpn=pair["sender"]["qpn"])
        assert posted(rows) != posted([pair["sender"]])
        assert any({"counts_map_full", "no_room_for_qp"} & set(row["reasons"]) for row in rows)
    assert any("counts_map_full" in row["reasons"] for row in snoop.rows())
    assert "partial" in accuracies(snoop.rows())


def test_lost_event_names_its_cause(lab):
    lab.workload("open mlx5_0", "create rc post 8", "create rc post 8", "connect")
    events = lab.snoop("events", "-j", "--max-qps", "3")
    [lost, *_] = wait_for(lambda: events.events(event="lost"), "a lost event")
    assert lost["hint"].startswith("events may be missing: a map that tracks QPs")


def test_pointer_into_an_instruction_gets_no_probe(lab):
    load = lab.workload("open mlx5_0", "create rc post 8", "connect", "lie")
    snoop = lab.probe("-j", "-p", load.pid, "60")
    assert load.breakpoints() == []

    rows = snoop.stop().rows(qp_type="RC")
    assert len(rows) == 2
    assert {(row["accuracy"], row["ops"]["write"], row["tx_bytes"]) for row in rows} == {
        ("unseen", None, None)}
    assert [row["source"] for row in snoop.rows(qpn=None)] == ["port"]


def test_owner_that_writes_its_own_queue_is_unseen_by_probes(lab):
    load = lab.workload("open mlx5_0", "create rc post 8", "connect")
    once = lab.probe("-j", "-p", load.pid, "600", wait=False)
    snoop = lab.probe("-j", "-p", load.pid, "0.3")
    once.wait_ready()
    snoop.next_report()
    load.do("direct 1")
    sender, receiver = (end["qpn"] for end in load.ends)
    # The only report of one, and the first whole one of the other, may claim no exact zero.
    later = [row for row in snoop.next_report()["rows"] if row["qpn"] == sender]
    assert accuracies(once.stop().rows(qpn=sender)) == accuracies(later) == {"unseen"}
    assert "exact" not in accuracies(row for row in snoop.stop().rows(qpn=sender) if row["sq_psns"])
    assert accuracies(snoop.rows(qpn=receiver)) == {"exact"}


def test_owner_that_also_writes_its_own_queue_is_partial(lab):
    load = lab.workload("open mlx5_0", "create rc post 32", "connect")
    snoop = lab.probe("-j", "-p", load.pid, "0.3")
    snoop.next_report()
    load.do("burst 16 1")
    snoop.next_report()
    assert accuracies(snoop.rows()) == {"exact"}
    load.do("direct 1")

    rows = snoop.stop().rows(qpn=load.ends[0]["qpn"])
    assert ["packets_unexplained"] in [row["reasons"] for row in rows]
    assert_bounded(rows, load.ends)


@pytest.mark.every_kernel
@pytest.mark.every_stack
def test_confined_process_survives_the_exit_of_its_main_thread(lab):
    load = lab.workload("open mlx5_0", "create rc post 4", "connect", "confine")
    snoop = lab.probe("-j", "-p", load.pid, "0.3")
    load.do("mix 100", "leave-main")
    snoop.next_report()
    assert "partial" in accuracies(snoop.rows())
    late = lab.probe("-j", "-p", load.pid, "60")
    before = posted(load.ends)
    load.do("mix 100", "exit")

    assert load.process.wait() == 0
    assert posted(snoop.finish().rows()) == posted(load.ends)
    assert posted(late.finish().rows())["write"][0] == (
        posted(load.ends)["write"][0] - before["write"][0])
