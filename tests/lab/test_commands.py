"""Text output, ways of ending, and failures that need a guest to show."""
import re
import subprocess

import pytest

from harness import PATIENCE, RDMASNOOP, hiding, posted, run


@pytest.mark.parametrize("launcher, arguments, message", [
    (["setpriv", "--bounding-set=-all", "--inh-caps=-all"], [], "needs root; run it with sudo"),
    ([], ["-p", "4000000"], "no process has pid 4000000"),
    (hiding("/sys/class"), [], "no RDMA device found"),
    (hiding("/sys/class"), ["qps"], "no RDMA device found"),
    (hiding("/sys/kernel/btf"), ["hist"], "CONFIG_DEBUG_INFO_BTF"),
    ([], ["-d", "mlx5_9"], "no RDMA device is named 'mlx5_9'; choose from:"),
    ([], ["-d", "rxe0/2"], "rxe0 has no port 2"),
], ids=["root", "pid", "device", "device-qps", "btf", "name", "port"])
def test_failure_is_one_line(launcher, arguments, message):
    result = run(*launcher, RDMASNOOP, *arguments, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    [line] = result.stderr.splitlines()
    assert message in line


def test_text_table_and_histogram(lab):
    load = lab.workload("name \x1b[2J\"x,", "open rxe0", "create rc post 128", "connect")
    hist = lab.snoop("hist", "-p", load.pid, wait=False)
    table = lab.snoop("-p", load.pid, "600")
    hist.wait_ready()
    load.do("chain 100")
    table.stop()
    load.do("exit")
    sender, receiver = (str(end["qpn"]) for end in load.ends)

    clock, headings, first, second = table.out.read_text().splitlines()
    assert re.fullmatch(r"\d\d:\d\d:\d\d", clock)
    assert headings.split() == "DEVICE QPN TYPE PEER RQPN TX RX WR/s AVG SIZE ERR".split()
    cells = first.split()
    assert cells[:5] == ["rxe0/1", sender, "RC", "192.0.2.1", receiver]
    assert cells[5].endswith("b/s") and cells[8:] == ["100B", "0"]
    assert second.split() == ["rxe0/1", receiver, "RC", "192.0.2.1", sender, "0", cells[5], "0",
                              "-", "0"]

    assert posted(load.ends) == {"write": (100, 10000)}
    assert hist.finish().out.read_text().splitlines() == [
        f'PID {load.pid}  COMM \\x1b[2J"x,',
        "write: 100 requests, 9.77KiB",
        "          bytes          : count      distribution",
        "        64 -> 127        : 100       |" + "*" * 40 + "|"]


@pytest.mark.long
def test_duration_and_closed_pipe_end_the_run(lab):
    piped = lab.spawn(RDMASNOOP, "-j", "0.1", stderr=subprocess.PIPE)
    timed = lab.snoop("-j", "--duration", "1", "0.4").finish()
    assert 1 <= len(timed.reports()) <= 3
    assert sum(report["seconds"] for report in timed.reports()) >= 1

    assert piped.stdout.readline().startswith('{"type":"interval","schema":1,"host":"lab",')
    piped.stdout.close()
    assert (piped.wait(PATIENCE), piped.stderr.read()) == (0, "")
