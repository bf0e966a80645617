"""Finding the QP that a hung job waits for."""
import pytest

from harness import DEVICES, PEER, wait_for


def hang(device):
    """Three pairs. Only the last is stuck; the first has posted more, all of it unsignalled."""
    pair = ("create rc post 64", "connect")
    return (f"open {device}", "timeout 0", *pair, "sends 5", "post 20 unsignalled", *pair,
            *pair, "sends 300", "drop-receiver", "post 7")


@pytest.mark.every_kernel
def test_attached_after_the_hang(lab):
    failed = lab.workload("open mlx5_0", "timeout 8", "create rc post 16", "connect",
                          "drop-receiver", "post 3", "settle")
    loads = {device: lab.workload(*hang(device)) for device in DEVICES}
    pids = ",".join(str(load.pid) for load in [*loads.values(), failed])
    snoop = lab.snoop("--view", "stalls", "-j", "-p", pids, "0.5", "3").finish()

    first, *_, last = snoop.reports()
    rows = {(row["device"], row["qpn"]): row for row in last["rows"]}
    assert {(row["device"], row["qpn"]) for row in last["rows"][:2]} == {
        (device, load.ends[4]["qpn"]) for device, load in loads.items()}
    assert [row["stalled_seconds"] > 0 for row in first["rows"][:3]] == [True, True, False]
    for device, load in loads.items():
        stuck, quiet, unused = (rows[device, load.ends[i]["qpn"]] for i in (4, 0, 2))
        assert (stuck["outstanding"], stuck["state"], stuck["peer"]["qpn"]) == (
            7, "RTS", load.ends[5]["qpn"])
        assert stuck["stalled_seconds"] == pytest.approx(
            sum(report["seconds"] for report in snoop.reports()), abs=0.001)
        assert stuck["idle_seconds"] >= 1.5 and stuck["idle_since_start"]
        # Only a completion tells the owner of an mlx5 queue that WRs are done.
        assert (quiet["outstanding"], quiet["stalled_seconds"]) == (
            20 if device == "mlx5_0" else 0, 0)
        assert (unused["outstanding"], unused["stalled_seconds"]) == (0, 0)
    third = last["rows"][2]
    assert [third[name] for name in ("pid", "state", "root_error", "last_error", "outstanding")
            ] == [failed.pid, "ERR", "RETRY_EXC_ERR", "WR_FLUSH_ERR", 0]


@pytest.mark.long
def test_longest_stuck_comes_first(lab):
    pair = ("create rc post 64", "connect")
    late, early = (lab.workload(f"open {device}", "timeout 0", *pair, *pair) for device in DEVICES)
    snoop = lab.snoop("--view", "stalls", "-p", f"{late.pid},{early.pid}", "0.3")

    def wait_a_while():
        seen = snoop.out.read_text().count("STUCK")
        wait_for(lambda: snoop.out.read_text().count("STUCK") > seen + 3, "reports")

    for load, count in (early, 2), (late, 9):
        load.do("sends 70", "drop-receiver", f"post {count}")
        wait_a_while()
    _, headings, *lines = snoop.stop().out.read_text().split("\n\n")[-1].splitlines()

    assert max(len(line) for line in lines) <= 80
    rows = [dict(zip(headings.split(), line.replace("lid ", "lid").split())) for line in lines[:3]]
    assert [(row["PID"], row["QPN"], row["PEER"], row["OUT"]) for row in rows[:2]] == [
        (str(load.pid), str(load.ends[2]["qpn"]), peer, count)
        for load, peer, count in ((early, PEER["mlx5_0"].replace(" ", ""), "2"),
                                  (late, PEER["rxe0"], "9"))]
    assert [row["STUCK"].endswith("s") for row in rows] == [True, True, False]
