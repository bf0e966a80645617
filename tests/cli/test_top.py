"""`rdmasnoop top` and the terminal, on a copy of /sys. tests/lab/test_top.py has its owners."""
import os
import re
import signal
import threading
import time

import pytest

from program import PROGRAM, failure
from screen import Screen
from trees import Tree, gpu_server, write

COLOUR = r"\x1b\[[\d;]*3[1-6]m"


def top(tree, *arguments, environment=(), **options):
    return Screen(tree.sys.parent, "env", "-u", "NO_COLOR", *environment, PROGRAM, "top", "--sysfs",
                  tree.sys, "0.2", *arguments, **options)


@pytest.fixture
def bond(tmp_path):
    """A port that sends at three times its rate, and receives nothing."""
    tree, done = Tree(tmp_path), threading.Event()
    port = tree.card("mlx5_bond_0", rate="200 Gb/sec (4X HDR)", hw={"out_of_buffer": 77})
    start = time.monotonic()

    def send():
        while not done.wait(0.005):
            write(port / "counters", port_xmit_data=int((time.monotonic() - start) * 600e9 / 32))

    thread = threading.Thread(target=send)
    thread.start()
    yield tree
    done.set()
    thread.join()


def test_bars_sparklines_and_keys(bond):
    with top(bond) as screen:
        screen.expect(r"200Gb/s TX +\d{3}Gb/s \[\|+\] [23]\d\d% +[▂-█]{3}",
                      r"RX +0 \[ +\] +0% +▁{3}", r"out_of_buffer +77 +0", without=["symbol_error"])
        assert re.search(COLOUR, screen.text("-e"))
        screen.press("/", "B", "U", "F", "q", "BSpace")
        screen.expect("filter: BUF ", "out_of_buffer", without=["port_xmit_data"])
        screen.press("Escape")
        screen.expect("port_xmit_data", without=["filter:"])
        screen.press(">", "a", "-")
        screen.expect(r"every 0\.5s  average of [12]\.\d/2s")
        screen.press("<", "<", "p")
        paused = screen.expect(r"every 0\.1s.*PAUSED", "q quit")
        time.sleep(0.5)
        assert screen.text() == paused
        screen.press("Space", "?")
        screen.expect("Tab Shift-Tab", without=["PAUSED"])
        screen.press("q")
        screen.expect_restored(0)


def test_no_colour_and_no_utf8(bond):
    bond.card("né\x1b[2J")
    with top(bond, environment=["NO_COLOR=1", "LC_ALL=C"]) as screen:
        text = screen.expect(r"TX .*[.:=+*#-]{3}", r"RX .*___", r"\\xa9\\x1b\[2J/1")
        assert text.isascii() and not re.search(COLOUR, screen.text("-e"))


def test_resizing(tmp_path):
    with top(gpu_server(tmp_path), environment=["COLUMNS=20", "LINES=5"]) as screen:
        screen.expect(r"^mlx5_7/1 400G +0 \[ +\] .*▁.* 0 \[ +\] .*▁", r"q quit.*\n\Z")
        screen.resize(160, 50)
        screen.expect(r"^mlx5_7/1 400Gb/s TX .{120,}\n +ACTIVE  RX", r"q quit.*\n\Z")
        screen.resize(60, 14)
        screen.expect("^mlx5_2/1 400G", "^5 quieter ports do not fit", r"q quit.*\n\Z")
        for size in (1, 1), (200, 2), (3, 40), (20, 6), (30, 7), (45, 9):
            screen.resize(*size)
            screen.press("?", "End", "?", "PageDown")
            time.sleep(0.1)
        screen.resize(80, 24)
        screen.expect("^mlx5_7/1 400G ", r"q quit.*\n\Z")
        screen.press("C-c")
        screen.expect("^status 0$")


@pytest.mark.parametrize("number, status", [
    (signal.SIGTERM, 0), (signal.SIGHUP, 129), (signal.SIGQUIT, 131), (signal.SIGABRT, 134),
    (signal.SIGUSR1, 138)])
def test_terminal_is_restored_and_messages_are_kept(tmp_path, number, status):
    tree = Tree(tmp_path)
    tree.card("a", hw={"lifespan": 900, "tx_bytes": 0})
    with top(tree) as screen:
        screen.expect("^! the kernel caches")
        os.kill(screen.pid(), number)
        assert "rdmasnoop: the kernel caches" in screen.expect_restored(status)


def test_ends_with_its_terminal(bond):
    # The SIGCONT that follows a hang-up can cancel the stop that LeakSanitizer waits for at exit.
    with top(bond, environment=["ASAN_OPTIONS=detect_leaks=0", "sh", "-c",
                                'trap "" HUP; exec "$@"', "-"]) as screen:
        screen.expect("PORT")
        pid = screen.pid()
        assert b"--sysfs" in open(f"/proc/{pid}/cmdline", "rb").read()
    deadline = time.monotonic() + 60
    while os.path.exists(f"/proc/{pid}/exe"):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_failures(tmp_path):
    tree = Tree(tmp_path)
    assert "top needs a terminal" in failure("top", "--sysfs", tree.sys)
    for environment, message in ((["TERM=dumb"], "type 'dumb'"), (["TERM=none-such"], "TERM=xterm"),
                                 ([], "no RDMA port under")):
        with top(tree, environment=environment, size=(200, 24)) as screen:
            assert message in screen.expect_restored(1)
