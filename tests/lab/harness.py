"""Driving rdmasnoop and its workloads inside the guest."""
import collections
import contextlib
import datetime
import io
import json
import os
import re
import select
import signal
import socket
import subprocess
import time
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
RDMASNOOP = os.environ.get("RDMASNOOP", str(TOP / "build/rdmasnoop"))
SANITIZED = str(TOP / "build/sanitized/rdmasnoop")
WORKLOAD = str(TOP / "build/workload")
NO_FENTRY = ["env", f"LD_PRELOAD={TOP}/build/no-fentry.so"]
# Under this launcher rdma_rxe seems to have no BTF, so the default mode uses uprobes on rxe.
NO_RXE_BTF = ["unshare", "--mount", "sh", "-c",
              'all=$(mktemp -d) && cd /sys/kernel && mount --bind btf "$all" && '
              'mount -t tmpfs none btf && ln -s "$all"/* btf && rm -f btf/rdma_rxe && '
              'cd "$OLDPWD" && exec "$@"', "-"]
ADDRESS = "192.0.2.1"
MLX5_ADDRESS = "203.0.113.1"
DEVICES = ["rxe0", "mlx5_0"]
# The model's link layer, which scripts/lab --ib chooses.
IS_INFINIBAND = os.environ.get("LAB_LINK") == "ib"
# How a table names each device's own port as a peer.
PEER = {"rxe0": ADDRESS, "mlx5_0": "lid 7" if IS_INFINIBAND else MLX5_ADDRESS}
# The same as a row's GID and LID.
MLX5_GID_LID = (None, 7) if IS_INFINIBAND else (MLX5_ADDRESS, None)
GID_INDEX = {"rxe0": 1, "mlx5_0": 0 if IS_INFINIBAND else 3}
# What the model's port counts for each packet besides its payload.
MLX5_HEADER_BYTES = 26 if IS_INFINIBAND else 58
HAS_BTF = Path("/sys/kernel/btf/ib_core").exists()
# Whether the RDMA modules' structures differ from the kernel's own: scripts/lab --vendor.
IS_VENDOR = os.environ.get("LAB_STACK") == "vendor"
# See "What older kernels lack" in docs/install.md.
KERNEL = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
IS_OLDEST = os.uname().release.startswith("5.10.")
# Its kretprobes follow one call for each CPU. With more threads in uverbs commands at once, such as
# a job's and two tools' DEVX queries, some calls are reported as lost. No traffic is.
MISSES_RETURNS = IS_OLDEST
# Of kprobes, which are all that can count kernel ULPs without module BTF.
MISSES_GO_UNCOUNTED = KERNEL < (6, 7)
# Only reached by a test that is failing; emulation on a busy machine is slow.
PATIENCE = int(os.environ.get("PATIENCE", 90))
socket.setdefaulttimeout(PATIENCE)


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


def run(*command, check=True, **options):
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                            timeout=PATIENCE, **options)
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


def bring_up(*devices, launcher=()):
    """Gives the models their addresses again, after a reload or a move to another namespace.

    In a network namespace, `launcher` must enter it and mount its sysfs, as `ip netns exec` does.
    """
    run(*launcher, TOP / "scripts/lab-link", *devices)


def gid_options(device):
    """For perftest."""
    return [] if IS_INFINIBAND and device == "mlx5_0" else ["-x", str(GID_INDEX[device])]


def replay(*arguments):
    """The lines of `report -j`, which must find nothing wrong with the files."""
    result = run(RDMASNOOP, "report", "-j", *arguments)
    assert all("the recorder said" in line for line in result.stderr.splitlines())
    return [json.loads(line) for line in result.stdout.splitlines()]


def replayed_rows(*arguments):
    return [row for report in replay(*arguments) for row in report["rows"]]


def resources(kind, *selection):
    """What iproute2 lists."""
    return json.loads(run("rdma", "-j", "resource", "show", kind, *selection).stdout or "[]")


def hiding(directory):
    """A launcher under which the directory is empty."""
    return ["unshare", "--mount", "sh", "-c", f'mount -t tmpfs none {directory} && exec "$@"', "-"]


def hooked(module):
    """Those of a module's functions that something is attached to."""
    lines = Path("/sys/kernel/tracing/enabled_functions").read_text().splitlines()
    return {line.split()[0] for line in lines if f"[{module}]" in line}


def is_listening(port, read=lambda path: Path(path).read_text()):
    return any(re.search(f":{port:04X} 0+:0000 0A", read(f"/proc/net/{name}"))
               for name in ("tcp", "tcp6"))


def read_memory(pid, address, size):
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        memory.seek(address)
        return memory.read(size)


def breakpoints(pid):
    """The addresses at which a process's providers' code differs from their files."""
    found = []
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        if " r-xp " in line and ("librxe" in line or "libmlx5" in line):
            span, _, offset, *_ = line.split()
            start, end = (int(bound, 16) for bound in span.split("-"))
            mapped = Path(f"/proc/{pid}/map_files/{span}")
            code = mapped.read_bytes()[int(offset, 16):][:end - start]
            memory = read_memory(pid, start, len(code))
            at = -1
            while (at := memory.find(b"\xcc", at + 1)) >= 0:
                if code[at] != 0xcc:
                    found.append(start + at)
    return found


class TimedPipe(io.FileIO):
    """A pipe's reading end, which gives up on a writer that stays silent."""

    def readinto(self, buffer):
        poller = select.poll()
        poller.register(self, select.POLLIN)
        assert poller.poll(1000 * PATIENCE), "gave up waiting for a process's output"
        return super().readinto(buffer)

    # FileIO's own would not go through readinto.
    read, readall = io.RawIOBase.read, io.RawIOBase.readall


class Process(subprocess.Popen):
    """A process in a session of its own. No wait for it, or for its output, is without an end."""

    def __init__(self, command, **options):
        super().__init__([str(word) for word in command], start_new_session=True, text=True,
                         **options)
        self.stdout, self.stderr = (stream and self.timed(stream)
                                    for stream in (self.stdout, self.stderr))

    @staticmethod
    def timed(stream):
        with stream:
            return io.TextIOWrapper(io.BufferedReader(TimedPipe(os.dup(stream.fileno()))))

    def wait(self, timeout=None):
        return super().wait(PATIENCE if timeout is None else timeout)

    def signal_group(self, number):
        os.killpg(self.pid, number)

    def communicate(self, input=None, timeout=None):
        return super().communicate(input, PATIENCE if timeout is None else timeout)


class Lab:
    """Starts processes, and ends whatever is left of them after the test."""

    def __init__(self, directory, options=()):
        self.directory = directory
        self.options = options  # for every rdmasnoop, before a test's own
        self.processes = []

    def start(self, command, **options):
        return Process(command, **options)

    def spawn(self, *command, **options):
        options.setdefault("stdout", subprocess.PIPE)
        process = self.start(command, **options)
        self.processes.append(process)
        return process

    def admit_all(self):
        """Lets other users into the directory, which pytest keeps to itself."""
        for directory in self.directory, *self.directory.parents[:2]:
            directory.chmod(0o777)

    def workload(self, *commands, launcher=(), program=WORKLOAD):
        return Workload(self, [*launcher, program], commands)

    def snoop(self, *arguments, **options):
        return Snoop(self, arguments, **options)

    def probe(self, *arguments, **options):
        """rdmasnoop counting every WR, however small the queue and fast the sender."""
        return self.snoop(*arguments, "--source", "probe", **options)

    def stalled_snoop(self, *arguments, **options):
        """rdmasnoop stuck in writing a report, which must outgrow a pipe, until it is stopped."""
        return StalledSnoop(self, arguments, **options)

    def recorder(self, path, *options, program=RDMASNOOP):
        """A launcher that records its command."""
        return [program, "record", *self.options, "-o", path, *options]

    def print_remarks(self):
        """What each rdmasnoop said besides its figures. pytest shows it if the test failed."""
        for err in sorted(self.directory.glob("snoop*.err")):
            notes = re.findall(rb'note":"([^"]*)', err.with_suffix(".out").read_bytes())
            print(err.stem, err.read_bytes()[-2000:], dict(collections.Counter(notes)))
        for path in self.directory.glob("*.jsonl"):
            print(path.name, set(re.findall(rb'(?:note|text)":"([^"]*)', path.read_bytes())))

    def close(self):
        for process in self.processes:
            if process.poll() is None:
                process.signal_group(signal.SIGKILL)
        for process in self.processes:
            process.wait()
            for stream in process.stdin, process.stdout, process.stderr:
                if stream:
                    stream.close()


class Workload:
    """tests/workloads/main.c, which has run `commands` by the time this returns."""

    def __init__(self, lab, program, commands):
        self.process = lab.spawn(*program, *commands, stdin=subprocess.PIPE)
        self.unanswered = len(commands)
        self.state = {"pid": self.process.pid, "pairs": []}
        self.wait()

    @property
    def pid(self):
        return self.state["pid"]

    @property
    def pairs(self):
        return self.state["pairs"]

    @property
    def ends(self):
        return [pair[side] for pair in self.pairs for side in ("sender", "receiver")]

    def begin(self, *commands):
        self.process.stdin.write("".join(f"{command}\n" for command in commands))
        self.process.stdin.flush()
        self.unanswered += len(commands)

    def wait(self):
        for _ in range(self.unanswered):
            line = self.process.stdout.readline()
            assert line, f"the workload died: {self.process.wait()}"
            self.state = json.loads(line)
        self.unanswered = 0

    def do(self, *commands):
        self.begin(*commands)
        self.wait()

    def breakpoints(self):
        return breakpoints(self.pid)


class Snoop:
    """A running rdmasnoop. It is tracing by the time this returns, unless `wait` is false."""

    def __init__(self, lab, arguments, program=RDMASNOOP, launcher=(), wait=True, stdout=None):
        base = lab.directory / f"snoop{len(lab.processes)}"
        self.out, self.err, self.ready = (base.with_suffix(s) for s in (".out", ".err", ".ready"))
        with self.out.open("w") as out, self.err.open("w") as err:
            self.process = lab.spawn(*launcher, program, *lab.options, *arguments,
                                     "--ready-file", self.ready, stdout=stdout or out,
                                     stderr=err)
        if wait:
            self.wait_ready()

    def wait_ready(self):
        wait_for(lambda: self.ready.exists() or self.process.poll() is not None, "the ready file")
        assert self.ready.exists(), self.err.read_text()

    def reports(self, last=0):
        """All the whole ones so far, or only the last few."""
        return [json.loads(line) for line in self.out.read_text().split("\n")[:-1][-last:]]

    def next_report(self):
        """Waits for a report of an interval that began after this call."""
        called, seen = time.time(), self.out.read_text().count("\n")

        def latest():
            # An interval may have ended before this call, although its report comes after it.
            lines = self.out.read_text().split("\n")[seen:-1]
            if len(lines) < 2:
                return None
            began = datetime.datetime.fromisoformat(json.loads(lines[-2])["time"])
            return began.timestamp() >= called and json.loads(lines[-1])

        return wait_for(latest, "a report")

    def finish(self):
        assert self.process.wait(PATIENCE) == 0, self.err.read_text()
        return self

    def stop(self, number=signal.SIGINT):
        self.process.signal_group(number)
        return self.finish()

    def rows(self, **fields):
        return [row for report in self.reports() for row in report["rows"]
                if all(row[name] == value for name, value in fields.items())]

    @contextlib.contextmanager
    def stopped(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            # The other threads run on until the one that got the signal has had its turn.
            flags = os.WSTOPPED | os.WEXITED | os.WNOWAIT | os.WNOHANG
            wait_for(lambda: os.waitid(os.P_PID, self.process.pid, flags), "it to stop")
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def events(self, **fields):
        return [event for event in self.reports()
                if all(event.get(name) == value for name, value in fields.items())]

    def event(self, **fields):
        """Waits for the one event that has these fields."""
        [event] = wait_for(lambda: self.events(**fields), f"an event with {fields}")
        return event


class StalledSnoop(Snoop):
    def __init__(self, lab, arguments, **options):
        super().__init__(lab, arguments, stdout=subprocess.PIPE, **options)
        wait_for(lambda: "pipe_write" in Path(f"/proc/{self.process.pid}/wchan").read_text(),
                 "the pipe to fill")

    def finish(self):
        self.out.write_text(self.process.stdout.read())
        return super().finish()


@contextlib.contextmanager
def watching_events(directory, *options):
    """One sanitized `events -j` for all the tests of a module. It must lose nothing."""
    lab = Lab(directory)
    try:
        snoop = lab.snoop("events", "-j", *options, program=SANITIZED)
        yield snoop
        assert not snoop.stop().events(event="lost")
    finally:
        lab.close()


def add_up(rows):
    """{op: (WRs, bytes)} over rows of intervals, or over a workload's ends."""
    wrs, size = collections.Counter(), collections.Counter()
    for row in rows:
        for op, tally in (row["ops"] or {}).items():
            if tally:
                wrs[op] += tally["wrs"]
                size[op] += tally["bytes"]
    return {op: (wrs[op], size[op]) for op in wrs}


def calls(rows):
    """{call: count} over rows of intervals, without the zeros."""
    counts = collections.Counter()
    for row in rows:
        counts.update(row["control"])
    return {name: count for name, count in counts.items() if count}


def posted(rows):
    return {op: tally for op, tally in add_up(rows).items() if op != "recv"}


def accuracies(rows, field="accuracy"):
    return {row[field] for row in rows}


def received(rows):
    return add_up(rows).get("recv", (0, 0))


def at_most(counted, true):
    """Whether neither the WRs nor the bytes of any kind are more than the true ones."""
    return all(ours <= theirs for op, figures in counted.items()
               for ours, theirs in zip(figures, true.get(op, (0, 0))))


def histograms_since(before, after, with_receives):
    """What hist should print for one QP, from two of the workload's answers."""
    expected = {}
    for op, now in after["ops"].items():
        then = before["ops"].get(op, {"wrs": 0, "bytes": 0, "buckets": [0] * 33})
        counts = [new - old for new, old in zip(now["buckets"], then["buckets"])]
        if op != "recv" or with_receives:
            expected[op] = (now["wrs"] - then["wrs"], now["bytes"] - then["bytes"], [
                {"min": 2**i // 2, "max": 2**i - 1, "count": count}
                for i, count in enumerate(counts) if count])
    return expected


def assert_exact_histograms(hist, before, after):
    """`hist` has run with `--by qp`, between two of the workload's answers."""
    assert accuracies(hist.rows()) == {"exact"}
    for then, now in zip(before, after):
        assert {row["op"]: (row["wrs"], row["bytes"], row["buckets"])
                for row in hist.rows(qpn=now["qpn"])} == histograms_since(then, now, True)
