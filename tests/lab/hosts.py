"""The second guest of `scripts/lab --hosts 2`, from the first. agent.py answers there.

As a program, it runs its arguments on that guest and exits as they do.
"""
import concurrent.futures
import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import agent
from harness import IS_INFINIBAND, PATIENCE, TOP, Lab, Process
from model import UNITS_PER_HOST, Model

INHERITED = {"stdout": 1, "stderr": 2}


def request(*words, seconds=0):
    """The answer, and the connection that brought it. `seconds` is how long it should take."""
    connection = socket.create_connection(agent.ADDRESS, PATIENCE + seconds)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.sendall(json.dumps(words, default=str).encode() + b"\n")
    with connection.makefile() as lines:
        answer = json.loads(lines.readline())
    if "error" in answer:
        connection.close()
        raise OSError(*answer["error"])
    return answer["result"], connection


def call(*words, seconds=0):
    result, connection = request(*words, seconds=seconds)
    connection.close()
    return result


def copy(source, target):
    with source, target:
        while data := source.read(65536):
            target.write(data)
            target.flush()


class RemoteProcess:
    """As harness.Process, but `pid` is the second host's, and its pipes are TCP connections.

    Its input is PIPE or nothing. An output may also be a file of this host's, or be inherited.
    """

    def __init__(self, command, stdin=None, stdout=None, stderr=None, env=None, cwd=None):
        assert stdin in (None, subprocess.DEVNULL, subprocess.PIPE)
        self.args = [str(word) for word in command]
        self.returncode = self.stdin = self.stdout = self.stderr = None
        self.copiers = []
        options = {name: self.connect(name, target) for name, target in (
            ("stdin", stdin or subprocess.DEVNULL), ("stdout", stdout), ("stderr", stderr))}
        self.pid = call("spawn", self.args, {**options, "env": env and dict(env), "cwd": cwd})

    def connect(self, name, target):
        """Returns what the agent is to give Popen for this stream."""
        if target in (subprocess.DEVNULL, subprocess.STDOUT):
            return target
        number, connection = request("stream")
        connection.setblocking(True)
        if name == "stdin":
            self.stdin = open(connection.detach(), "w")
        elif target == subprocess.PIPE:
            setattr(self, name, Process.timed(connection))
        else:
            ends = (open(connection.detach(), "rb", buffering=0),
                    open(os.dup(target.fileno() if target else INHERITED[name]), "wb"))
            self.copiers.append(threading.Thread(target=copy, args=ends, daemon=True))
            self.copiers[-1].start()
        return number

    def poll(self, seconds=0):
        if self.returncode is None:
            self.returncode = call("wait", self.pid, seconds, seconds=seconds)
        return self.returncode

    def wait(self, timeout=None):
        timeout = PATIENCE if timeout is None else timeout
        if self.poll(timeout) is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        for copier in self.copiers:
            copier.join(PATIENCE)
        return self.returncode

    def communicate(self, input=None, timeout=None):
        with concurrent.futures.ThreadPoolExecutor() as pool:
            reads = [stream and pool.submit(stream.read) for stream in (self.stdout, self.stderr)]
            if self.stdin:
                with contextlib.suppress(ConnectionError), self.stdin:
                    self.stdin.write(input or "")
            self.wait(timeout)
        return tuple(read and read.result() for read in reads)

    def send_signal(self, number):
        call("signal", self.pid, number)

    def signal_group(self, number):
        call("signal_group", self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


class OtherHost(Lab):
    """A Lab whose processes run on the second host. Both hosts see `directory`, at one path."""

    name = "lab2"
    # That of lab0, for TCP and for rxe0.
    address = agent.ADDRESS[0]
    # mlx5_0's, as a row gives them.
    gid, lid = (None, 15) if IS_INFINIBAND else ("203.0.113.2", None)

    def __init__(self, options=()):
        shared = Path(os.environ["LAB_OUT"], os.environ["LAB_RUN"])
        super().__init__(Path(tempfile.mkdtemp(prefix="other.", dir=shared)), options)
        self.model = Model(UNITS_PER_HOST, lambda name: self.run(TOP / "scripts/lab-link", name))

    def start(self, command, **options):
        return RemoteProcess(command, **options)

    def run(self, *command, check=True, **options):
        """As harness.run."""
        process = self.spawn(*command, stderr=subprocess.PIPE, **options)
        out, err = process.communicate()
        assert not check or process.returncode == 0, out + err
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def read(self, path):
        """The text of a file that only the second host has, such as one under /proc."""
        return call("read", path)


if __name__ == "__main__":
    remote = RemoteProcess(sys.argv[1:])
    while remote.poll(PATIENCE) is None:
        pass
    sys.exit(remote.wait())
