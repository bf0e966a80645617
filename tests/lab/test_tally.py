"""Programs that we did not write, on the real mlx5 drivers, against the model's own tally."""
import collections
import contextlib
import os
import select
import signal
import socket
import subprocess
import threading
from pathlib import Path

import pytest

import nvme
from bounds import assert_bounded
from harness import (HAS_BTF, IS_OLDEST, MISSES_RETURNS, MLX5_ADDRESS, PATIENCE, TOP, accuracies,
                     add_up, gid_options, is_listening, posted, run, wait_for)
from mpi import RENDEZVOUS, SMALL, MpiJob, needs_mpi

pytestmark = [pytest.mark.matrix, pytest.mark.long]
UCX_PERFTEST = TOP / "build/lab/ucx/bin/ucx_perftest"
needs_ucx = pytest.mark.skipif(not UCX_PERFTEST.exists(),
                               reason="conda-forge's UCX was not fetched")
MESSAGES = 200
EXACT = {"sends exact", "receives exact"}
SKIP_NOTE = "the kernel skipped a hook that had been interrupted or preempted"
# So deep that the messages cannot lap the reader, however the guest is scheduled.
UCX_QUEUES = {"UCX_UD_MLX5_TX_QUEUE_LEN": "4096", "UCX_RC_MLX5_TX_QUEUE_LEN": "4096"}


class Job(threading.Thread):
    """A server and a client, whose set-up passes through here, and can be held at two points.

    The client speaks first at each step. It is held at its first word after `is_ready()`, before
    its messages, and again at its first after `has_sent()`. While held, both ends are stopped.
    """

    def __init__(self, lab, port, server, client, is_ready, has_sent, environment=None):
        super().__init__(daemon=True)
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port, self.conditions = port, [is_ready, has_sent]
        self.held, self.released = threading.Semaphore(0), threading.Semaphore(0)
        options = {"env": {**os.environ, **(environment or {})}, "stdout": subprocess.DEVNULL}
        self.ends = [lab.spawn(*server, "-p", port, **options)]
        wait_for(lambda: is_listening(port), "the server")
        self.ends.append(lab.spawn(*client, "-p", self.listener.getsockname()[1], **options))
        self.start()
        self.await_hold()

    def run(self):
        with contextlib.suppress(ConnectionError), self.listener:
            client = self.listener.accept()[0]
            self.relay(client, socket.create_connection(("127.0.0.1", self.port)))

    def relay(self, client, server):
        with client, server:
            while True:
                for source in select.select([client, server], [], [])[0]:
                    data = source.recv(65536)
                    if not data:
                        return
                    if source is client and self.conditions and self.conditions[0]():
                        del self.conditions[0]
                        self.held.release()
                        self.released.acquire()
                    (server if source is client else client).sendall(data)

    def await_hold(self):
        assert self.held.acquire(timeout=PATIENCE), [end.poll() for end in self.ends]
        for end in self.ends:
            end.send_signal(signal.SIGSTOP)
            wait_for(lambda: ") T " in Path(f"/proc/{end.pid}/stat").read_text(), "it to stop")

    def release(self):
        for end in self.ends:
            end.send_signal(signal.SIGCONT)
        self.released.release()

    def send(self):
        self.release()
        self.await_hold()

    def finish(self):
        self.release()
        for end in self.ends:
            end.wait(PATIENCE)


def perftest(lab, model, port, *options, environment=None):
    """A job whose ends are both connected, and held before its first message."""
    command = ["ib_send_bw", "-d", "mlx5_0", "-s", 1000, "-n", MESSAGES, "-t", 256, "-F", "-N",
               *gid_options("mlx5_0"), *options]
    start, messages, words = model.mark(), MESSAGES * (2 if "-b" in options else 1), []

    # The server may still be connecting at the client's first word, but not once it has answered.
    # The driver connects a QP of its own when the device is first used.
    def is_ready():
        connected = [each.object for each in model.log(start) if each.name == "RTR2RTS_QP"]
        words.append(any(model.tally()[qpn]["type"] != "UMR" for qpn in connected))
        return sum(words) == 2

    job = Job(lab, port, command, [*command, "127.0.0.1"], is_ready,
              lambda: sent_since(model, job.before) >= messages, environment)
    return job


class Tracer:
    """A running rdmasnoop, and the tally as it began. Every queue must be at rest then."""

    def __init__(self, lab, model):
        self.snoop = lab.snoop("-j", "--by", "qp", "-d", "mlx5_0", "1")
        self.model, self.start = model, model.tally()

    def check(self):
        """Holds all figures so far against the tally. Returns the marks of each type of QP."""
        self.snoop.next_report()
        tally, marks = self.model.tally(since=self.start), collections.defaultdict(set)
        for qpn, truth in tally.items():
            rows = self.snoop.rows(qpn=qpn)
            unlisted = qpn in self.start and not truth["devx"] and (
                IS_OLDEST and truth["type"].startswith("XRC") or
                not HAS_BTF and truth["type"] == "DCT")
            if truth["type"] == "UMR" or unlisted:
                assert not rows
            elif rows or truth["ops"]:
                assert rows, f"{truth} has no row"
                marks[truth["type"]] |= check_qp(rows, truth)
        assert {row["qpn"] for row in self.snoop.rows()} <= {None, *tally}
        return marks

    @property
    def lost(self):
        return sum(report["lost"] for report in self.snoop.reports())


def check_qp(rows, truth):
    sent, received = accuracies(rows), accuracies(rows, "recv_accuracy")
    assert_bounded(rows, [truth])
    assert_bounded(rows, [truth], "recv_")
    check_figures(sent, posted(rows), posted([truth]), truth)
    check_figures(received, completions(rows, sum(row["errors"] or 0 for row in rows)),
                  completions([truth], truth["errors"] + truth["flushes"]), truth)
    return {f"sends {mark}" for mark in sent} | {f"receives {mark}" for mark in received}


def completions(rows, errors):
    return {"recv": add_up(rows).get("recv", (0, 0)), "errors": (errors, 0)}


def check_figures(marks, said, true, truth):
    """Exact figures are the tally's, and partial ones are not above it."""
    if marks == {"exact"}:
        assert said == true, truth
    elif "estimated" not in marks:
        for op, (wrs, size) in said.items():
            assert wrs <= true[op][0] and size <= true[op][1], truth


def sent_since(model, before):
    return sum(wrs for entry in model.tally(since=before).values() if entry["type"] != "UMR"
               for wrs, _ in posted([entry]).values())


@contextlib.contextmanager
def hold_all(jobs, lab, model):
    """Yields two tracers, one older than the jobs and one younger, once all messages have gone."""
    events = lab.snoop("events", "--failed", "-j", "-d", "mlx5_0")
    early = Tracer(lab, model)
    started = [start() for start in jobs]
    late = Tracer(lab, model)
    for job in started:
        job.before = model.tally()
        job.send()
    yield early, late, started
    for job in started:
        job.finish()
    for tracer in early, late:
        tracer.check()
        tracer.snoop.stop()
        assert tracer.lost == 0 or MISSES_RETURNS and tracer.snoop.rows(devx=True)
    assert events.stop().reports() == []


@pytest.mark.every_stack
@pytest.mark.infiniband
@pytest.mark.vendor
def test_perftest_over_every_transport(lab, model):
    jobs = [lambda port=port, transport=transport: perftest(lab, model, port, "-c", transport)
            for port, transport in enumerate(["RC", "UC", "UD", "XRC", "DC"], 18700)]
    expected = {**dict.fromkeys(["RC", "UC", "UD", "XRC_INI", "DCI", "DCT"], EXACT),
                "XRC_TGT": {"sends exact", "receives unseen"}}
    with hold_all(jobs, lab, model) as (early, late, started):
        for tracer in [early, late] if HAS_BTF else [early]:
            marks = tracer.check()
            assert {kind: marks[kind] for kind in expected} == expected
            for qpn, truth in model.tally().items():
                if truth["type"] in expected:
                    row = tracer.snoop.rows(qpn=qpn)[-1]
                    assert (row["qp_type"], row["comm"]) == (truth["type"], "ib_send_bw")
                    assert truth["type"] not in ("DCI", "DCT") or row["peer"] is None
        # netlink leaves out a driver's own types of QP unless it is asked for them.
        dci = [qpn for qpn, truth in model.tally().items() if truth["type"] == "DCI"]
        assert dci and all(late.snoop.rows(qpn=qpn) for qpn in dci)
        if not HAS_BTF:
            marks = late.check()
            assert all(marks[kind] == EXACT for kind in ("RC", "UC", "UD", "DCI"))
            # It never lists a DCT, whose process must not seem to receive nothing.
            assert accuracies(late.snoop.rows(pid=started[4].ends[0].pid),
                              "recv_accuracy") == {"unseen"}
        if IS_OLDEST:
            # There it leaves out XRC QPs whatever it is asked.
            for end in started[3].ends:
                assert accuracies(late.snoop.rows(pid=end.pid)) == {"unseen"}


def ucx_job(lab, model, port, environment, test):
    before = model.tally()
    environment = {"UCX_NET_DEVICES": "mlx5_0:1", **UCX_QUEUES, **environment}
    job = Job(lab, port, [UCX_PERFTEST], [UCX_PERFTEST, "127.0.0.1", "-w", 0, "-s", 1000, *test],
              lambda: sent_since(model, before),
              lambda: sent_since(model, job.before) >= MESSAGES, environment)
    return job


def assert_devx_is_exact(tracer, model, pids, types):
    """Every DEVX QP has exact rows, of one of these processes, and those types have traffic."""
    tally = {qpn: truth for qpn, truth in model.tally(since=tracer.start).items()
             if truth["devx"] and not (truth["destroyed"] and qpn in tracer.start)}
    tracer.check()
    assert {truth["type"] for truth in tally.values() if truth["ops"]} == types
    for qpn, truth in tally.items():
        rows = tracer.snoop.rows(qpn=qpn)
        assert check_qp(rows, truth) == EXACT, rows
        assert rows[-1]["pid"] in pids and (rows[-1]["qp_type"], rows[-1]["devx"]) == (
            truth["type"], True)
        if truth["peer"] and not truth["destroyed"]:
            assert rows[-1]["peer"]["qpn"] == truth["peer"]
    assert not tracer.snoop.rows(qpn=None, accuracy="unseen")


@needs_ucx
@pytest.mark.every_stack
@pytest.mark.vendor
def test_ucx_perftest_with_its_defaults(lab, model):
    def start(port, transport):
        before = model.tally()

        # Over DC, the two ends say nothing to each other before the first message.
        def is_ready():
            new = [truth["type"] for qpn, truth in model.tally().items()
                   if qpn not in before and not truth["destroyed"]]
            return new.count("DCT") == 2 or sent_since(model, before)

        job = Job(lab, port, [UCX_PERFTEST],
                  [UCX_PERFTEST, "127.0.0.1", "-w", 0, "-s", 1000, "-t", "tag_bw", "-n", MESSAGES],
                  is_ready, lambda: sent_since(model, job.before) >= MESSAGES,
                  {"UCX_NET_DEVICES": "mlx5_0:1", "UCX_TLS": transport})
        return job

    jobs = [lambda: start(18740, "rc_x"), lambda: start(18741, "dc_x")]
    with hold_all(jobs, lab, model) as (early, late, started):
        for tracer in early, late:
            assert_devx_is_exact(tracer, model, [end.pid for job in started for end in job.ends],
                                 {"RC", "DCI", "DCT"})


@needs_mpi
@pytest.mark.every_stack
@pytest.mark.parametrize("transport, types", [
    pytest.param("rc_x", {"RC"}, marks=pytest.mark.vendor, id="rc_x"),
    pytest.param("dc_x", {"DCI", "DCT"}, id="dc_x")])
def test_open_mpi(lab, model, transport, types):
    early = Tracer(lab, model)
    job = MpiJob(lab, model, transport)
    job.run(f"ring 20 {SMALL}")
    late = Tracer(lab, model)
    # These connect further ranks.
    job.run(f"alltoall 5 {SMALL}", f"ring 2 {RENDEZVOUS}", f"alltoall 1 {RENDEZVOUS}")
    for tracer in early, late:
        assert_devx_is_exact(tracer, model, job.pids, types)
        assert {(row["rank"], row["pid"]) for row in tracer.snoop.rows(devx=True)} == set(
            enumerate(job.pids))
    job.finish()
    for tracer in early, late:
        tracer.check()
        assert accuracies(tracer.snoop.rows(devx=True), "recv_accuracy") == {"exact"}


@needs_ucx
def test_ucx_perftest_with_less_of_devx(lab, model):
    environments = [{"UCX_TLS": "ud_x"}, {"UCX_TLS": "rc_x", "UCX_IB_MLX5_DEVX": "no"},
                    {"UCX_TLS": "rc_x", "UCX_IB_MLX5_DEVX_OBJECTS": "rcqp,rcsrq"},
                    {"UCX_TLS": "rc_x", "UCX_IB_MLX5_DEVX_OBJECTS": "dct"}]
    jobs = [lambda port=port, environment=environment:
            ucx_job(lab, model, port, environment, ["-t", "tag_bw", "-n", MESSAGES])
            for port, environment in enumerate(environments, 18750)]
    with hold_all(jobs, lab, model) as (early, late, started):
        for tracer in early, late:
            marks = tracer.check()
            assert (marks["UD"], marks["RC"]) == (EXACT, EXACT)


@needs_ucx
@pytest.mark.every_stack
@pytest.mark.parametrize("devx", ["no", pytest.param("yes", marks=pytest.mark.vendor)])
def test_failure_of_ucx_is_reported_though_it_never_advances_its_cq(lab, model, devx):
    watchers = [lab.snoop("events", "--failed", "-j", "-d", "mlx5_0")]
    tracer = Tracer(lab, model)
    job = ucx_job(lab, model, 18760, {"UCX_TLS": "rc_x", "UCX_IB_MLX5_DEVX": devx,
                                      "UCX_RC_TIMEOUT": "2ms", "UCX_RC_RETRY_COUNT": "1"},
                  ["-t", "tag_bw", "-n", MESSAGES])
    watchers.append(lab.snoop("events", "--failed", "-j", "-d", "mlx5_0"))
    job.before = model.tally()
    for qpn, truth in job.before.items():
        if truth["type"] == "RC" and not truth["destroyed"]:
            model.drop(qpn)
    # No tool can read the CQ between the failure and the end of the process.
    with watchers[0].stopped(), watchers[1].stopped(), tracer.snoop.stopped():
        job.release()
        failed = wait_for(lambda: [qpn for qpn, truth in model.tally().items() if truth["errors"]],
                          "the failure")
        for end in job.ends:
            end.kill()
            end.wait(PATIENCE)
    tracer.check()
    failure = {"event": "completion_error", "error": "RETRY_EXC_ERR", "qpn": failed[0]}
    for events in watchers:
        event = events.event(**failure)
        assert event["devx"] == (devx == "yes") and "acknowledged nothing" in event["hint"]
        assert f"{MLX5_ADDRESS} (QP {model.tally()[failed[0]]['peer']}) " in event["hint"]


@pytest.fixture
def nvme_target():
    with nvme.target(MLX5_ADDRESS):
        yield


def test_nvme_over_fabrics(lab, model, nvme_target):
    events = lab.snoop("events", "--failed", "-j", "-d", "mlx5_0")
    early = Tracer(lab, model)
    disk = nvme.connect(MLX5_ADDRESS, "--keep-alive-tmo", 3600)
    # Host and target share the CPUs. At this pace neither's poll interrupts the other's hook.
    for qpn, truth in model.tally().items():
        if truth["type"] == "RC":
            model.delay(qpn, 0.01)
    late = Tracer(lab, model)
    # Connecting was not paced, and a skip then must be named as one.
    skips = events.reports()
    assert all((skip["event"], skip["hint"]) == ("lost", f"events may be missing: {SKIP_NOTE}")
               for skip in skips), skips
    run("dd", "if=/dev/zero", f"of={disk}", "bs=64k", "count=16", "oflag=direct")
    run("dd", f"if={disk}", "of=/dev/null", "bs=64k", "count=16", "iflag=direct")

    assert late.check() == {"RC": EXACT, "GSI": EXACT} and late.lost == 0
    assert add_up(late.snoop.rows(comm="[nvmet_rdma]"))["read"] == (16, 16 * 65536)
    early.check()
    assert add_up(early.snoop.rows(qpn=1))["recv"][0] > 0
    assert events.stop().reports() == skips
    assert all(SKIP_NOTE in line and skips for line in events.err.read_text().splitlines())
