"""The control channel of a ConnectX model (tests/connectx/control.c), from inside the guest.

A control is in force when its call returns, and counts include all that was posted before it.
Commands are named as in mlx5_ifc.h, without MLX5_CMD_OP_, or by their opcodes.
"""
import bisect
import collections
import fcntl
import json
import os
import select
import time
from pathlib import Path

from harness import PATIENCE, bring_up

UNITS_PER_HOST = 8
COUNTS = ("wqebbs", "sq_psns", "rq_psns", "errors", "flushes", "abandoned")
# `time` is in seconds, on the clock of Model.mark(). ACCESS_REG's object is its register.
Command = collections.namedtuple("Command", "time name uid modifier object status")
Mark = collections.namedtuple("Mark", "time size")


def busiest_second(commands):
    """The most commands within any one second."""
    times = sorted(command.time for command in commands)
    return max((bisect.bisect_left(times, start + 1) - index for index, start in enumerate(times)),
               default=0)


class ModelError(Exception):
    pass


class Model:
    """The model behind mlx5_UNIT. The second host's units begin at UNITS_PER_HOST."""

    def __init__(self, unit=0, bring_up=bring_up):
        self.device = f"mlx5_{unit % UNITS_PER_HOST}"
        self.bring_up = bring_up
        self.directory = Path(os.environ["LAB_OUT"], os.environ["LAB_RUN"], f"model{unit}")
        [self.channel] = [Path("/dev", port.parent.name)
                          for port in Path("/sys/class/virtio-ports").glob("*/name")
                          if port.read_text() == f"model{unit}\n"]

    def ask(self, *words, read=None):
        """The answer, or the JSON of the file `read`, which the request writes."""
        # The channel takes one user at a time, and may still hold the answer to one that died.
        tag = f"{os.getpid()}.{time.monotonic_ns()}"
        with open(f"/run/{self.channel.name}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            with open(self.channel, "r+b", buffering=0) as channel:
                channel.write(" ".join(map(str, [tag, *words])).encode() + b"\n")
                verdict, result = self.await_answer(channel, tag.encode()).split(" ", 1)
            if verdict != "ok":
                raise ModelError(f"{words}: {result}")
            return json.loads((self.directory / read).read_bytes() if read else result)

    @staticmethod
    def await_answer(channel, tag):
        text = b""
        while not (tag in text and text.endswith(b"\n")):
            assert select.select([channel], [], [], PATIENCE)[0], "the model does not answer"
            part = channel.read(4096)
            assert part, "the model has gone"
            text += part
        return text.split(tag)[1].decode().strip()

    def tally(self, since=None):
        """{qpn: entry} for every QP and DCT, destroyed or not; QP 1 is the GSI QP.

        An entry has `type` (RC, UC, UD, XRC_INI, XRC_TGT, DCI, DCT, SMI, GSI or UMR), `devx`,
        `destroyed`, `peer`, `uid`, the COUNTS, and `ops` as a row of rdmasnoop's has. `errors`
        leaves out `flushes`. With `since`, an earlier tally, the counts are of what came after it.
        """
        entries = {entry["qpn"]: entry for entry in self.ask("tally", read="tally.json")}
        for qpn in entries.keys() & (since or {}).keys():
            now, then = entries[qpn], since[qpn]
            for name in COUNTS:
                now[name] -= then[name]
            for op, counts in then["ops"].items():
                now["ops"][op] = {name: now["ops"][op][name] - counts[name] for name in counts}
            now["ops"] = {op: counts for op, counts in now["ops"].items() if counts["wrs"]}
        return entries

    def port(self):
        """`up`, the `packets` and `bytes` (with headers) sent, and `rx_packets` and `rx_bytes`."""
        return self.ask("port")

    def commands(self):
        """How often each command has been given. Counters can be subtracted."""
        return collections.Counter(self.ask("commands"))

    def mark(self):
        """The present place in the command log, and the model's time."""
        answer = self.ask("log")
        return Mark(answer["time"], answer["size"])

    def log(self, since=Mark(0, 0), until=None):
        """The commands between two marks."""
        size = (until or self.mark()).size - since.size
        with (self.directory / "commands.log").open("rb") as file:
            file.seek(since.size)
            lines = file.read(size).decode().splitlines()
        return [Command(float(seconds), name, *map(int, numbers))
                for seconds, name, *numbers in map(str.split, lines)]

    def set_link(self, up):
        """The driver learns of it a moment later, by an event."""
        self.ask("link", int(up))

    def add_faults(self, pauses=0, fcs=0, discards=0):
        """The port receives PFC frames of 50 us each, frames with a bad FCS, and too many."""
        self.ask("faults", pauses, fcs, discards)

    def pair(self, paired=True):
        """Units 0 and 1 become the ports of one card, when the driver next probes them."""
        self.ask("pair", int(paired))

    def set_lid(self, lid):
        self.ask("lid", lid)

    def drop(self, qpn, dropping=True):
        """Loses all packets from and to a QP. A reliable sender retries until it times out."""
        self.ask("drop", qpn, int(dropping))

    def delay(self, qpn, seconds):
        """Keeps each WR of a QP in flight for at least this long. 0 lets them go."""
        self.ask("delay", qpn, round(seconds * 1e6))

    def cut(self, cutting=True):
        """Loses all packets between the two hosts, in both directions. The ports stay active."""
        self.ask("cut", int(cutting))

    def slow(self, seconds):
        """Each WR between the two hosts takes this long, one after another in each direction."""
        self.ask("slow", round(seconds * 1e6))

    def refuse(self, command, number=-1, times=-1):
        """Fails a command with "bad parameter": for one object or any, some times or always."""
        self.ask("refuse", command, number, times)

    def hold(self, command, seconds, number=-1, times=-1):
        """Carries a command out at once, but answers this much later. Others go on meanwhile."""
        self.ask("hold", command, number, times, round(seconds * 1e6))

    def release(self, command):
        """Gives the answers to this command that are being held now."""
        self.ask("release", command)

    def held(self):
        """How many answers are being held now."""
        return self.ask("log")["delayed"]

    def reuse_numbers(self):
        """New QPs get the lowest free QPN. The tally adds up those that share one."""
        self.ask("reuse", 1)

    def hide(self, level):
        """Makes QUERY_QP and QUERY_CQ tell less about a doorbell record that is in a umem.

        At level 1 dbr_umem_id is zero. At level 2 dbr_addr is also a DMA address, not an offset.
        """
        self.ask("hide", level)

    def stamp(self, stamping):
        """Whether CQEs bear the time, or zero."""
        self.ask("stamp", int(stamping))

    def restore(self):
        """Undoes every control, and gives the answers that are being held."""
        was_up = self.port()["up"]
        self.ask("restore")
        if not was_up:
            self.bring_up(self.device)

    def forget(self):
        """Drops destroyed QPs from the tally."""
        self.ask("forget")
