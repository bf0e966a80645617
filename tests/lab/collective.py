"""A job that follows NCCL's protocol (tests/collective), with the faults that such jobs have."""
import collections
import json
import subprocess
import time

from harness import TOP, wait_for

PROGRAM = TOP / "build/collective"
# Many times a waiting rank's longest nap.
QUIET_SECONDS = 0.3
# Each of these holds options for CollectiveJob. tests/collective/main.c lists them all.
VARIANTS = {
    "basic": {},
    "adaptive": {"adaptive": True},
    "several_qps": {"qps": 4},
    "split": {"qps": 2, "split": True},
    "prepost": {"prepost": True},
    "prepost_on_several": {"prepost": True, "qps": 2},
    "flush": {"flush": True},
    "short_cts": {"cts_bytes": 32},
    "inline": {"inline": True},
    "grouped": {"buffers": 3},
}
HEALTHY = {
    "busy": {},
    "long_compute": {"compute": 2},
    "uneven": {"size": (256, 65536, 4096, 20000)},
    "prepost": {"prepost": True, "compute": 0.2},
}


def for_rank(value, rank):
    return value[rank % len(value)] if isinstance(value, (list, tuple)) else value


class CollectiveJob:
    """An all-reduce whose ranks are connected, and idle until run() or start().

    `hosts` has a Lab, or the like, for each rank. In a "ring" each rank sends to the next. In a
    "tree" the children of rank r are 2r + 1 and 2r + 2. `device`, `size` (of a message) and
    `compute` (seconds between collectives) may be sequences, which the ranks take in turn.
    `pids` are the ranks', in their order, each on its own host.
    """

    def __init__(self, hosts, device="mlx5_0", pattern="ring", size=16384, compute=0,
                 environment=None, **variant):
        self.hosts, self.ranks = hosts, range(len(hosts))
        self.silent = set()  # the ranks that are stopped or dead
        self.compute_seconds = [for_rank(compute, rank) for rank in self.ranks]
        options = {"tree": ["ring", "tree"].index(pattern), **variant,
                   "capacity": max(for_rank(size, rank) for rank in self.ranks)}
        variables = {"WORLD_SIZE": len(hosts), **(environment or {})}
        self.processes = [
            host.spawn("env", f"RANK={rank}",
                       *(f"{name}={value}" for name, value in variables.items()),
                       PROGRAM, for_rank(device, rank), f"size={for_rank(size, rank)}",
                       *(f"{name}={int(value)}" for name, value in options.items()),
                       stdin=subprocess.PIPE)
            for rank, host in enumerate(hosts)]
        greetings = [self.answer(rank) for rank in self.ranks]
        self.pids = [greeting["pid"] for greeting in greetings]
        self.connect(greetings)
        for rank, seconds in enumerate(self.compute_seconds):
            self.compute(seconds, rank)
        self.qps = {rank: report["qps"] for rank, report in self.reports().items()}

    def connect(self, greetings):
        told = []
        for rank, greeting in enumerate(greetings):
            for end in greeting["connections"]:
                other_role = "recv" if end["role"] == "send" else "send"
                self.tell(end["peer"], f"connect {other_role} {rank} {end['address']}")
                told.append(end["peer"])
        for rank in told:
            self.answer(rank)

    def tell(self, rank, line):
        self.processes[rank].stdin.write(f"{line}\n")
        self.processes[rank].stdin.flush()

    def answer(self, rank):
        line = self.processes[rank].stdout.readline()
        assert line, f"rank {rank} died"
        return json.loads(line)

    def ask(self, line, rank=None):
        """{rank: answer} of one rank, or of all that can answer."""
        ranks = sorted(set(self.ranks) - self.silent) if rank is None else [rank]
        for each in ranks:
            self.tell(each, line)
        return {each: self.answer(each) for each in ranks}

    def reports(self):
        """{rank: report}, without the ranks that are stopped or dead.

        A report has `state` (idle, computing, working, absent, not_polling or failed), the
        collectives `entered` and `done`, and `qps`. Each of those has `qpn`, `role` (send, recv or
        flush), `peer` (a rank), `peer_qpn`, the `messages` and data `bytes` whose CQEs were polled,
        `cts_wrs`, `cts_bytes`, `error`, and `ops` as a row of rdmasnoop's has.
        """
        return self.ask("report")

    def qpns(self, rank, peer=None, role=None):
        return [qp["qpn"] for qp in self.qps[rank]
                if peer in (None, qp["peer"]) and role in (None, qp["role"])]

    def sent(self):
        """{(sender, receiver): bytes of data}."""
        sent = collections.Counter()
        for rank, report in self.reports().items():
            for qp in report["qps"]:
                if qp["role"] == "send":
                    sent[rank, qp["peer"]] += qp["bytes"]
        return dict(sent)

    def done(self):
        """How many collectives every rank has finished."""
        return min(report["done"] for report in self.reports().values())

    def await_done(self, count):
        wait_for(lambda: self.done() >= count, f"collective {count}")

    def run(self, count):
        """Runs this many more collectives than any rank has entered, and leaves the job idle."""
        goal = count + max(answer["entered"] for answer in self.ask("until 0").values())
        self.ask(f"until {goal}")
        self.await_done(goal)

    def start(self):
        """Runs collectives without end. One more has been done by the time this returns."""
        goal = self.done() + 1
        self.ask("forever")
        self.await_done(goal)

    def pause(self):
        self.run(0)

    def await_rest(self):
        """Waits until the job is idle or hangs, and returns its reports."""
        def at_rest():
            before = self.reports()
            time.sleep(QUIET_SECONDS)
            is_computing = any(report["state"] == "computing" for report in before.values())
            return not is_computing and self.reports() == before and before

        return wait_for(at_rest, "the job to come to rest")

    def await_state(self, rank, state):
        wait_for(lambda: self.ask("report", rank)[rank]["state"] == state,
                 f"rank {rank} to be {state}")

    def compute(self, seconds, rank=None):
        self.ask(f"compute {round(seconds * 1e6)}", rank)

    def slow(self, rank, seconds=0.5):
        """The rank computes for this much longer than it did at first."""
        self.compute(self.compute_seconds[rank] + seconds, rank)

    def absent(self, rank):
        """The rank finishes its collective, and stays out of the next."""
        self.ask("absent", rank)
        self.await_state(rank, "absent")

    def stop_polling(self, rank):
        """In its next collective the rank gives credits and sends what it can, but polls no CQ."""
        self.ask("stop-polling", rank)
        self.await_state(rank, "not_polling")

    def shell(self, rank, script):
        """Runs a script on the rank's host, with the rank's pid as $1."""
        assert self.hosts[rank].spawn("sh", "-c", script, "-", self.pids[rank]).wait() == 0

    def stop(self, rank):
        self.silent.add(rank)
        self.shell(rank, 'kill -STOP $1 && until grep -q "^State:.T" /proc/$1/status; do :; done')

    def kill(self, rank):
        self.silent.add(rank)
        self.shell(rank, "kill -KILL $1")
        self.processes[rank].wait()

    def resume(self, rank):
        """Undoes any fault but kill()."""
        if rank in self.silent:
            self.shell(rank, "kill -CONT $1")
            self.silent.remove(rank)
        self.ask("resume", rank)
        self.slow(rank, 0)

    def close(self):
        """Ends the ranks, so that a test can go on to another job."""
        for rank, process in enumerate(self.processes):
            if rank not in self.silent:
                process.stdin.close()
            elif process.poll() is None:
                self.kill(rank)
        for rank, process in enumerate(self.processes):
            assert process.wait() == 0 or rank in self.silent
