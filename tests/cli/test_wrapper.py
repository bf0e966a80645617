"""`record CMD` with a device that does not exist, so that the command runs and nothing loads."""
import os
import pty
import signal
import subprocess
import sys

import pytest

from program import PROGRAM, rdmasnoop
from wrapping import children, command_of, have_gone, inheritance, start_cat

UNTRACED = ["record", "--allow-untraced", "-d", "no-such-device"]


@pytest.fixture(autouse=True)
def in_an_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_command_finds_everything_as_it_was(tmp_path):
    state, errors = inheritance([PROGRAM, *UNTRACED])
    assert state == inheritance([])[0]
    assert errors.count("\n") == 1 and "the command runs untraced" in errors
    assert list(tmp_path.iterdir()) == []


def test_closed_descriptors_stay_closed():
    script = 'for n in 0 1 2; do [ ! -e /proc/$$/fd/$n ] || exit 1; done; exit 7'
    assert subprocess.run(["sh", "-c", 'exec "$@" <&- >&- 2>&-', "-", PROGRAM, *UNTRACED,
                           "sh", "-c", script]).returncode == 7


@pytest.mark.parametrize("command, status", [
    (["true"], 0), (["sh", "-c", "exit 2"], 2), (["sh", "-c", "exit 255"], 255),
    (["sh", "-c", "kill -KILL $$"], -signal.SIGKILL), (["no-such-program"], 127), (["/"], 126)])
def test_exit_status(command, status):
    assert rdmasnoop(*UNTRACED, *command).returncode == status


def test_options_end_at_the_command():
    assert rdmasnoop(*UNTRACED, "echo", "-h", "-o", "--", "-f").stdout == "-h -o -- -f\n"
    assert rdmasnoop(*UNTRACED, "--", "echo", "--", "a").stdout == "-- a\n"


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGUSR1,
                                    signal.SIGRTMIN + 1])
def test_signals_are_passed_on(number):
    wrapper = start_cat([PROGRAM, *UNTRACED], preexec_fn=lambda: signal.signal(number,
                                                                               signal.SIG_DFL))
    wrapper.send_signal(number)
    assert wrapper.wait(30) == -number
    wrapper.communicate()


def test_ctrl_c_arrives_once():
    script = ("import signal, sys; signal.pthread_sigmask(signal.SIG_BLOCK, [2]); print('ready');"
              "signal.sigwait([2]); sys.exit(8 if signal.sigtimedwait([2], 0.5) else 7)")
    pid, terminal = pty.fork()
    if not pid:
        os.execv(PROGRAM, [PROGRAM, *UNTRACED, sys.executable, "-c", script])
    while b"ready" not in os.read(terminal, 1000):
        pass
    os.write(terminal, b"\x03")
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 7
    os.close(terminal)


def test_killed_wrapper_leaves_no_orphan():
    wrapper = start_cat([PROGRAM, *UNTRACED])
    family = [command_of(wrapper), *children(wrapper.pid)]
    wrapper.kill()
    assert have_gone(family)
    wrapper.communicate()


@pytest.mark.parametrize("options, message", [
    (["-o", "taken"], "taken exists"),
    (["--force-overwrite=false", "-o", "taken"], "taken exists"),
    (["-f", "-o", "link"], "link is a link"),
    (["-o", "%q{NO_SUCH_VARIABLE}"], "which is not set"),
    (["-o", "%z"], "stands for nothing"),
    (["-o", "-"], "standard output is the command's"),
    (["--force-overwrite=perhaps"], "--force-overwrite"),
    (["-i", "9ms"], "from 0.01 up"),
    (["-p", "1"], "a command or -p"),
    (["-u", "no-such-user"], "no user is named"),
    (["--by", "qp"], "to `rdmasnoop report`"),
    (["--bogus"], "unknown option"),
])
def test_own_failures_are_125_and_run_nothing(tmp_path, options, message):
    (tmp_path / "taken").write_text("keep")
    (tmp_path / "link").symlink_to("taken")
    result = rdmasnoop(*UNTRACED, *options, "echo", "ran")
    [line] = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (125, "") and message in line
    assert (tmp_path / "taken").read_text() == "keep"
