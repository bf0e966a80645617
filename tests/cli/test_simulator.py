"""The simulator that judges `why`: its recordings obey NCCL's protocol, and match its truth."""
import json
import subprocess

import pytest

from program import TOP, output

SEEDS = range(6)
PATTERNS = ["ring", "tree", "all-to-all"]
PSN_SPAN, MESSAGE_SPAN, NCCL_STEPS = 1 << 24, 1 << 16, 8


def address(end):
    return end["qpn"], end.get("lid"), end.get("gid")


class Job:
    def __init__(self, directory, seed, fault, *options):
        self.truth = json.loads(subprocess.check_output(
            [TOP / "build/job-simulator", "--ranks", "16", "--pattern", PATTERNS[seed % 3],
             "--fault", fault, *options, str(seed), directory], timeout=60))
        self.victim = self.truth["victim"]
        self.files = sorted(directory.iterdir())
        self.intervals = [line for path in self.files
                          for line in map(json.loads, path.read_text().splitlines())
                          if line["type"] == "interval"]
        # Each QP's last state.
        self.qps = {address(qp["local"]): {**qp, "host": interval["host"]}
                    for interval in self.intervals for qp in interval.get("connections", [])}

    def pairs(self):
        """Each sender, with its receiver."""
        return [(self.qps[address(qp["peer"])], qp) for qp in self.qps.values()
                if qp.get("role") == "receiver" and address(qp["peer"]) in self.qps]

    def ranks_with(self, field):
        return {qp["rank"] for qp in self.qps.values() if qp.get(field)}


def test_a_seed_gives_the_same_files_and_report_opens_them(tmp_path):
    first, second = (Job(tmp_path / name, 1, "slow") for name in "ab")
    assert first.truth == second.truth
    assert [path.read_text() for path in first.files] == [path.read_text() for path in second.files]
    assert len(first.intervals) == 5 * len(first.files) == 5 * first.truth["job"]["hosts"]
    output("report", "-j", *first.files)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("fault", ["absent", "stopped", "not-polling", "gpu-stall"])
def test_a_hung_rank_loses_no_message(tmp_path, seed, fault):
    job = Job(tmp_path, seed, fault)
    messages, shape, victim = job.truth["messages"], job.truth["job"], {job.victim["rank"]}
    assert (messages["posted"], messages["lost"]) == (messages["delivered"], 0)
    delivered = sum(qp["delivered"] for qp in job.qps.values())
    copies = shape["qps"] if shape["splits_data"] else 1
    assert (delivered - copies * messages["delivered"]) % MESSAGE_SPAN == 0
    for sender, receiver in job.pairs():
        assert (sender["sq_psn"], sender["rq_psn"]) == (receiver["rq_psn"], receiver["sq_psn"])
        assert 0 <= receiver["credits"] <= NCCL_STEPS
    assert job.ranks_with("credits") and not job.ranks_with("in_flight")
    assert job.ranks_with("stopped") == (victim if fault == "stopped" else set())
    assert job.ranks_with("unpolled") <= (victim if fault in ("stopped", "not-polling") else set())


@pytest.mark.parametrize("seed", SEEDS)
def test_a_dead_link_loses_packets_only_on_its_port(tmp_path, seed):
    job = Job(tmp_path, seed, "dead-link")
    messages = job.truth["messages"]
    assert messages["posted"] == messages["delivered"] + messages["lost"]
    broken = [pair for pair in job.pairs() if pair[0]["in_flight"] or any(
        (one["sq_psn"] - other["rq_psn"]) % PSN_SPAN for one, other in (pair, pair[::-1]))]
    assert broken
    for pair in broken:
        assert (job.victim["host"], job.victim["device"]) in [
            (qp["host"], qp["device"]) for qp in pair]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("fault", ["none", "slow", "slow-link"])
def test_steps_take_as_long_as_the_fault_makes_them(tmp_path, seed, fault):
    job = Job(tmp_path, seed, fault)
    planned, measured = job.truth["job"]["step_seconds"], job.truth["measured_step_seconds"]
    if fault != "none":
        assert 1.45 < measured / planned < 11
    elif planned < 1:
        assert measured == pytest.approx(planned, rel=0.15)
    for interval in job.intervals:
        waited = {}
        for qp in interval.get("connections", []):
            waited[qp["pid"]] = waited.get(qp["pid"], 0) + qp.get("waiting_seconds", 0)
        assert max(waited.values(), default=0) <= interval["seconds"] + 0.001


@pytest.mark.parametrize("fault, options", [
    ("killed", []), ("absent", ["--victim-without-qp", "--ranks-per-host", "8"])])
def test_a_victim_with_no_qp_is_in_no_recording(tmp_path, fault, options):
    job = Job(tmp_path, 0, fault, *options)
    assert job.qps and job.victim["rank"] not in {qp["rank"] for qp in job.qps.values()}


def test_a_lost_recording_is_not_written(tmp_path):
    job = Job(tmp_path, 0, "absent", "--lose-recording")
    assert len(job.files) == job.truth["job"]["hosts"] - 1
    assert job.truth["unrecorded_host"] not in {interval["host"] for interval in job.intervals}
