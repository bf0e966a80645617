"""rdmasnoop changes no device and stops no process, by the model's log and the kernel's trace."""
import contextlib
import os
import re
import signal
from pathlib import Path

import pytest

from harness import RDMASNOOP, posted, run
from tenants import PAIR

ACCESS_REG_READ = 1


@contextlib.contextmanager
def watching_for_interference(pid):
    """Yields the path of a trace of the signals to that process, and of any write to a process."""
    instance = Path("/sys/kernel/tracing/instances/interference")
    instance.mkdir()
    try:
        (instance / "events/signal/signal_generate/filter").write_text(f"pid == {pid}")
        for event in ("signal/signal_generate", "syscalls/sys_enter_ptrace",
                      "syscalls/sys_enter_process_vm_writev"):
            (instance / "events" / event / "enable").write_text("1")
        yield instance / "trace"
    finally:
        instance.rmdir()


@pytest.mark.every_stack
def test_firmware_is_only_read_and_the_job_is_never_signalled(lab, model):
    load = lab.workload(*PAIR, "devx-pairs 1")
    start = model.mark()
    with watching_for_interference(load.pid) as trace:
        snoops = [lab.snoop("record", "-o", lab.directory / "run.jsonl", wait=False),
                  lab.probe("-j", "-p", load.pid, "0.3")]
        snoops[0].wait_ready()
        load.do("mix 30")
        for command in "qps", "topo", "ports 0.1 1":
            run(RDMASNOOP, *command.split())
        for snoop in snoops:
            snoop.stop()
        # This shows that the trace works. By default the signal is ignored.
        os.kill(load.pid, signal.SIGWINCH)
        events = [line for line in trace.read_text().splitlines() if not line.startswith("#")]

    assert posted(snoops[1].rows())
    assert [re.sub(r".* sig=(\d+) .*", r"\1", line) for line in events] == [
        str(signal.SIGWINCH.value)]
    commands = {(command.name, command.modifier) for command in model.log(start)}
    assert ("QUERY_QP", 0) in commands
    assert {(name, modifier) for name, modifier in commands if not name.startswith("QUERY_")} <= {
        ("ACCESS_REG", ACCESS_REG_READ)}
