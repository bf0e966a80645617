"""`record CMD` while it traces. tests/cli/test_wrapper.py has more of it, untraced."""
import json
import os
import pwd
import signal

import pytest

from harness import PATIENCE, replay, run
from tenants import NOBODY
from wrapping import children, command_of, have_gone, inheritance, start_cat


def last_line(path):
    return json.loads(path.read_text().splitlines()[-1])


def test_command_finds_everything_as_it_was(lab):
    path = lab.directory / "run.jsonl"
    assert inheritance(lab.recorder(path)) == inheritance([])
    assert last_line(path)["exit_status"] == 0


@pytest.mark.long
def test_signal_is_passed_on_and_recorded(lab):
    wrapper = start_cat(lab.recorder(lab.directory / "%h_%p_%q{TAG}_%%.jsonl"),
                        env={**os.environ, "TAG": "x"})
    path = lab.directory / f"lab_{command_of(wrapper)}_x_%.jsonl"
    wrapper.send_signal(signal.SIGTERM)
    assert wrapper.wait(PATIENCE) == -signal.SIGTERM
    assert wrapper.communicate(timeout=PATIENCE) == ("", "")
    assert last_line(path)["signal"] == signal.SIGTERM
    assert replay(path)


@pytest.mark.long
def test_killed_wrapper_leaves_no_orphan(lab):
    wrapper = start_cat(lab.recorder(lab.directory / "run.jsonl"))
    family = children(wrapper.pid)
    wrapper.kill()
    assert len(family) == 2 and have_gone(family)
    wrapper.communicate(timeout=PATIENCE)


@pytest.mark.long
def test_killed_recorder_spares_the_command(lab):
    wrapper = start_cat(lab.recorder(lab.directory / "run.jsonl"))
    recorder = children(wrapper.pid)[1]
    os.kill(recorder, signal.SIGKILL)
    assert have_gone([recorder])
    output, errors = wrapper.communicate("more\n", timeout=PATIENCE)
    assert (wrapper.returncode, output) == (0, "more\n") and "the recorder died" in errors


@pytest.mark.long
def test_command_that_cannot_run_costs_no_file(lab):
    path = lab.directory / "run.jsonl"
    path.write_text("keep")
    result = run(*lab.recorder(path, "-f"), "no-such-program", check=False)
    assert result.returncode == 127
    assert list(lab.directory.iterdir()) == [path] and path.read_text() == "keep"
    assert run(*lab.recorder(path, "--force-overwrite=true"), "sh", "-c", "exit 42",
               check=False).returncode == 42
    assert last_line(path)["exit_status"] == 42


@pytest.mark.long
def test_under_sudo_the_invoking_user_runs_it_and_owns_the_file(lab):
    lab.admit_all()
    user, path = pwd.getpwnam("nobody"), lab.directory / "run.jsonl"
    # With no QP, it has a row only if it is alive as an interval ends.
    script = 'id -G; until grep -q comm.:.sh "$0"; do sleep 0.1; done'
    result = run(*lab.recorder(path, "--sudo-user"), "sh", "-c", script, path,
                 env={**os.environ, "SUDO_UID": str(user.pw_uid)})
    assert (result.stdout, result.stderr) == (f"{user.pw_gid}\n", "")
    assert (path.stat().st_uid, path.stat().st_gid) == (user.pw_uid, user.pw_gid)
    assert {row["uid"] for line in replay(path) for row in line["rows"]} == {user.pw_uid}

    result = run(*lab.recorder("/etc/run.jsonl", "-u", "nobody"), "echo", "ran", check=False)
    assert (result.returncode, result.stdout) == (125, "")
    assert "Permission denied" in result.stderr


def test_without_privilege(lab):
    lab.admit_all()
    recorder = [*NOBODY, *lab.recorder(lab.directory / "run.jsonl")]
    refused = run(*recorder, "echo", "ran", check=False)
    [line] = refused.stderr.splitlines()
    assert (refused.returncode, refused.stdout) == (125, "")
    assert "needs root" in line and "--allow-untraced" in line
    assert run(*recorder, "--allow-untraced", "echo", "ran").stdout == "ran\n"
    assert list(lab.directory.iterdir()) == []
