"""A FUSE mount that can be stalled, and jobs that are stuck on it."""
import contextlib
import errno
import os
import stat
import struct
import subprocess
import sys
import threading
from pathlib import Path

from harness import run, wait_for

# From <linux/fuse.h>.
LOOKUP, FORGET, GETATTR, OPEN, READ, RELEASE, FLUSH, INIT, INTERRUPT, BATCH_FORGET = (
    1, 2, 3, 14, 15, 18, 25, 26, 36, 42)
ROOT, FILE = 1, 2
KEEP_CACHE = 2
REQUEST = struct.Struct("IIQQ16x")

JOB = "open rxe0", "create rc post 32", "connect"


class Mount:
    """One file, at `path`. A stalled request has been read, so not even SIGKILL ends its wait."""

    def __init__(self, directory, content):
        self.directory, self.path, self.content = directory, directory / "file", content
        self.lock, self.stalls, self.withheld = threading.Lock(), None, []
        directory.mkdir()
        run("modprobe", "fuse")
        self.device = os.open("/dev/fuse", os.O_RDWR)
        run("mount", "-i", "-t", "fuse", "-o",
            f"fd={self.device},rootmode=40000,user_id=0,group_id=0,allow_other", "stalling",
            directory, pass_fds=[self.device])
        threading.Thread(target=self.serve, daemon=True).start()

    def attributes(self, node):
        mode = 0o755 | (stat.S_IFDIR if node == ROOT else stat.S_IFREG)
        return struct.pack("QQ44xII20x", node, len(self.content), mode, 1)

    def reply_to(self, opcode, node, body):
        if opcode == INIT:
            return struct.pack("IIII4xI40x", 7, 31, 1 << 17, 0, 4096)
        if opcode == LOOKUP and body == b"file\0":
            return struct.pack("Q32x", FILE) + self.attributes(FILE)
        if opcode == GETATTR:
            return bytes(16) + self.attributes(node)
        if opcode == OPEN:
            return struct.pack("QI4x", 0, KEEP_CACHE)
        if opcode == READ:
            offset, size = struct.unpack_from("8xQI", body)
            return self.content[offset:offset + size]
        return b"" if opcode in (RELEASE, FLUSH) else None

    def answer(self, request):
        _, opcode, unique, node = REQUEST.unpack_from(request)
        reply = self.reply_to(opcode, node, request[REQUEST.size:])
        error = 0 if reply is not None else errno.ENOENT if opcode == LOOKUP else errno.ENOSYS
        reply = reply or b""
        with contextlib.suppress(FileNotFoundError):
            os.write(self.device, struct.pack("IiQ", 16 + len(reply), -error, unique) + reply)

    def serve(self):
        # Reading fails once nothing uses the mount any more.
        with contextlib.suppress(OSError):
            while request := os.read(self.device, 1 << 17):
                opcode = REQUEST.unpack_from(request)[1]
                with self.lock:
                    if opcode in (FORGET, BATCH_FORGET, INTERRUPT):
                        continue
                    if self.stalls and self.stalls(opcode):
                        self.withheld.append(request)
                    else:
                        self.answer(request)
        os.close(self.device)

    def stall(self, which=lambda opcode: True):
        self.stalls = which

    def release(self):
        with self.lock:
            self.stalls = None
            while self.withheld:
                self.answer(self.withheld.pop())

    def in_place_of(self, path):
        """A launcher under which `path` is this mount's file."""
        return ["unshare", "--mount", "sh", "-c", f'mount --bind {self.path} {path} && exec "$@"',
                "-"]

    def close(self):
        self.release()
        run("umount", "--lazy", self.directory)


def hold_lock(load, mount):
    """Has the workload hold its mmap_lock, with a writer waiting, until the mount is released."""
    def waiting_threads():
        return sum((task / "status").read_text().count("State:\tD")
                   for task in Path(f"/proc/{load.pid}/task").iterdir())

    mount.stall(lambda opcode: opcode == READ)
    load.do(f"hold-lock {mount.path}")
    wait_for(lambda: mount.withheld and waiting_threads(), "the job to be stuck")


def withhold_qp(load):
    """Has the workload leave the page of an ibv_qp to a userfaultfd that nothing answers."""
    load.do("withhold-qp")
    wait_for(lambda: " um " in Path(f"/proc/{load.pid}/smaps").read_text(), "the userfaultfd")


def provider():
    """The path of rxe's."""
    return next(Path("/usr/lib").glob("*/libibverbs/librxe-rdmav*.so")).resolve()


def workers(lab):
    """The live workers of the test's rdmasnoops, which remove hooks after those have ended."""
    sessions = ",".join(str(process.pid) for process in lab.processes)
    return sessions and run("pgrep", "-x", "-r", "R,S,D", "-s", sessions, "snoop-worker",
                            check=False).stdout.split()


class Forker:
    """A process that has nothing to do with RDMA, and keeps forking."""

    PROGRAM = """
import os, select, sys, time
longest = 0
while True:
    start = time.monotonic()
    if not os.fork():
        os._exit(0)
    longest = max(longest, time.monotonic() - start)
    os.wait()
    if select.select([0], [], [], 0.05)[0]:
        os.read(0, 1)
        print(longest, flush=True)
        longest = 0
"""

    def __init__(self, lab):
        self.process = lab.spawn(sys.executable, "-S", "-c", self.PROGRAM, stdin=subprocess.PIPE)
        self.longest_wait()

    def longest_wait(self):
        """In seconds, since the last call. It does not return while no process can fork."""
        print(file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())
