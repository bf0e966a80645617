"""What a command inherits, seen from outside, and the processes that a wrapper starts."""
import os
import re
import resource
import select
import signal
import subprocess
import time
from pathlib import Path

ENVIRONMENT = {"PATH": "/usr/bin:/bin", "ODD": "a b\n=c", "EMPTY": ""}
PATIENCE = 90


def children(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def command_of(wrapper):
    return children(wrapper.pid)[0]


def have_gone(pids, patience=30):
    def runs(pid):
        try:
            return ") Z" not in Path(f"/proc/{pid}/stat").read_text()
        except (FileNotFoundError, ProcessLookupError):
            return False

    deadline = time.monotonic() + patience
    while any(map(runs, pids)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return not any(map(runs, pids))


def be_unusual():
    signal.pthread_sigmask(signal.SIG_SETMASK, {signal.SIGUSR2, signal.SIGRTMIN})
    for number in signal.SIGHUP, signal.SIGCHLD:
        signal.signal(number, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    resource.setrlimit(resource.RLIMIT_MEMLOCK, (12288, 16384))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.umask(0o27)


def start_cat(launcher, **options):
    """Returns once `cat` has shown that it has our standard input and output."""
    process = subprocess.Popen([*map(str, launcher), "cat"], stdin=subprocess.PIPE,
                               stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                               start_new_session=True, **options)
    process.stdin.write("ping\n")
    process.stdin.flush()
    assert select.select([process.stdout], [], [], PATIENCE)[0], "the command does not answer"
    assert process.stdout.readline() == "ping\n", process.communicate(timeout=PATIENCE)[1]
    return process


def inheritance(launcher):
    """What an unusual parent hands to a command, and what was printed as errors."""
    with open("/dev/zero") as extra:
        process = start_cat(launcher, env=ENVIRONMENT, pass_fds=[extra.fileno()],
                            preexec_fn=be_unusual)
    own = Path(f"/proc/{command_of(process) if launcher else process.pid}")
    state = {name: (own / name).read_text() for name in ("environ", "limits", "cgroup")}
    state["status"] = re.findall(r"^(?:Sig(?:Blk|Ign)|Umask|[UG]id|Groups|NoNewPrivs|Cpus_all).*",
                                 (own / "status").read_text(), re.M)
    state["descriptors"] = {fd.name: os.readlink(fd).split(":")[0] for fd in (own / "fd").iterdir()}
    state["places"] = [os.readlink(own / name) for name in ("cwd", "ns/cgroup", "ns/net", "ns/mnt")]
    errors = process.communicate(timeout=90)[1]
    assert process.returncode == 0
    return state, errors
