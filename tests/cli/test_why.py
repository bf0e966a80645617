"""`rdmasnoop why FILE...` on simulated recordings, and on ones made up from docs/output.md."""
import json
import subprocess

import pytest

import recordings
from program import TOP, failure, output, rdmasnoop, report

SECONDS = 5


class Cluster:
    """Ranks and their connections, which are idle until a test changes them."""

    def __init__(self, directory, ranks=4, each=1):
        self.directory, self.ranks, self.each = directory, ranks, each
        self.ends, self.ports, self.names = [], {}, {}

    def address(self, rank):
        return f"192.0.2.{rank // self.each + 1}"

    def connect(self, sender, receiver, count=1000, nccl=True):
        """Returns the sender's end and the receiver's. Each may be a function of the second."""
        qpns = 100 + len(self.ends), 101 + len(self.ends)
        for own, peer, role in (0, 1, "sender"), (1, 0, "receiver"):
            rank, other = (sender, receiver)[own], (sender, receiver)[peer]
            self.ends.append({
                "pid": 500 + rank, "start": 1, "comm": "train", "uid": 7, "rank": rank,
                "world_size": self.ranks, "device": "mlx5_0", "port": 1, "qp_type": "RC",
                "state": "RTS", "serial": qpns[own], "role": role if nccl else None,
                "local": {"qpn": qpns[own], "gid": self.address(rank)},
                "peer": {"qpn": qpns[peer], "gid": self.address(other)},
                "credits": 0, "in_flight": 0, "unpolled": 0, "receives": 0, "samples": 100,
                "delivered": count * own, "sq_psn": 77, "rq_psn": 77})
        return self.ends[-2:]

    def ring(self, **options):
        """The connections, by their senders."""
        return [self.connect(rank, (rank + 1) % self.ranks, **options)
                for rank in range(self.ranks)]

    def files(self, without=(), scope="all"):
        paths = []
        for host in sorted(set(range(self.ranks // self.each)) - set(without)):
            intervals = [{"connections_of": scope, "connections": [
                {name: value(second) if callable(value) else value for name, value in end.items()}
                for end in self.ends if end["rank"] // self.each == host],
                "ports": [recordings.port(0, rate_bps=10**11, **self.ports.get(host, {}))]}
                for second in range(1, SECONDS + 1)]
            # No two hosts agree on the time.
            paths.append(recordings.write(
                self.directory / f"{host}.jsonl", intervals, host=self.names.get(host, f"h{host}"),
                gid=self.address(host * self.each), begin=1000 * host, step=1))
        return paths

    def why(self, *options, **files):
        return report("why", *options, *self.files(**files))


def stick(end, what, count=8):
    end.update({what: count, f"{what}_seconds": 1, f"{what}_stuck_seconds": lambda now: now,
                f"{what}_longest_seconds": lambda now: now,
                "waiting_seconds": int(what != "unpolled")})


def work(connection, waiting, flying=0.02, wrs=1000, size=65536):
    """The shares of the time in which the receiver waits, and the sender's WRs are in flight."""
    sender, receiver = connection
    sender.update(moved=True, wrs=wrs, bytes=wrs * size, in_flight_seconds=flying,
                  waiting_seconds=flying)
    receiver.update(moved=True, wrs=wrs, bytes=wrs * 64, credits_seconds=waiting,
                    credits_longest_seconds=0.1, waiting_seconds=waiting,
                    delivered=lambda now: now * wrs)


def blamed(answer):
    return answer["verdict"], [(each["cause"], each["host"], each["rank"])
                               for each in answer["suspects"]]


@pytest.fixture
def cluster(tmp_path):
    return Cluster(tmp_path)


@pytest.fixture
def hung(cluster):
    """A ring in which ranks 3, 0 and 1 wait, each for the one before."""
    ring = cluster.ring()
    for sender in 2, 3, 0:
        stick(ring[sender][1], "credits")
    return ring


def test_the_root_is_named_with_its_waits(cluster, hung):
    answer = cluster.why()
    assert (answer["type"], answer["schema"]) == ("why", 1)
    assert blamed(answer) == ("hung", [("not_sending", "h2", 2)])
    assert answer["suspects"][0]["pid"] == 502
    assert [(wait["from"], wait["to"], wait["seconds"]) for wait in answer["waits"]] == [
        ({"host": f"h{rank}", "pid": 500 + rank, "rank": rank},
         {"host": f"h{sender}", "pid": 500 + sender, "rank": sender}, SECONDS)
        for rank, sender in ((0, 3), (1, 0), (3, 2))]


def test_the_text_has_the_suspect_the_evidence_and_the_next_step(cluster, hung):
    for end in cluster.ends:
        end.update(job={"id": "42"}, stopped=end["rank"] == 2)
    assert output("why", *cluster.files()) == """\
hung: rank 2 is stopped.
  watched:  4 processes with connections, on 4 hosts, for 5s
  suspect:  rank 2, host h2, pid 502 (train), job 42
  evidence: It was stopped or frozen for the whole watch, and rank 3 has waited
            5s for its data.
  next:     On h2, find the debugger, signal or freezer that holds it; `kill
            -CONT 502` undoes a SIGSTOP.
"""


def test_a_host_with_no_recording_is_only_the_place_to_look(cluster, hung):
    answer = cluster.why(without=[2])
    assert (blamed(answer), answer["look_next"]) == (("hung", []), ["192.0.2.3"])
    assert [wait["to"] for wait in answer["waits"] if wait["from"]["rank"] == 3] == [None]
    assert "192.0.2.3" in output("why", *cluster.files(without=[2]))


@pytest.mark.parametrize("scope, suspects", [
    ("all", [("gone", "h2", 2)]), ("tenants", [("gone", "h2", 2)]), ("some", [])])
def test_a_peer_has_gone_only_if_its_hosts_recording_would_show_it(cluster, hung, scope, suspects):
    cluster.ends = [end for end in cluster.ends if end["rank"] != 2]
    assert blamed(cluster.why(scope=scope)) == ("hung", suspects)


def test_a_rank_that_has_gone_is_found_by_a_connection_that_it_never_used(tmp_path):
    """Rank 0 waits for it over NVLink, and would seem to be the root."""
    cluster = Cluster(tmp_path, ranks=4, each=2)
    stick(cluster.connect(0, 2)[1], "credits")
    cluster.connect(1, 3, count=0, nccl=False)
    cluster.ends = [end for end in cluster.ends if end["rank"] != 1]
    assert blamed(cluster.why()) == ("hung", [("gone", "h0", 1)])


def test_a_rank_that_is_seen_to_end_has_its_pid(cluster, hung):
    for end in cluster.ends:
        end["ended"] = lambda now, rank=end["rank"]: rank == 2 and now == SECONDS
    [suspect] = cluster.why()["suspects"]
    assert (suspect["cause"], suspect["pid"], suspect["rank"]) == ("gone", 502, 2)


def test_a_job_that_was_killed_at_the_end_is_judged_as_it_last_was(cluster, hung):
    for end in cluster.ends:
        end["ended"] = lambda now: now == SECONDS
    verdict = cluster.why()
    assert blamed(verdict) == ("hung", [("not_sending", "h2", 2)])
    [suspect] = verdict["suspects"]
    assert "logs" in suspect["next"] and str(suspect["pid"]) not in suspect["next"]


def test_unpolled_cqes_outweigh_a_ranks_own_waits(cluster, hung):
    stick(hung[1][1], "credits")
    stick(hung[3][1], "unpolled")
    assert blamed(cluster.why()) == ("hung", [("not_polling", "h0", 0)])


def test_a_failed_completion_is_the_cause_and_a_peers_timeout_is_not(cluster, hung):
    hung[1][1].update(error="LOC_PROT_ERR", state="ERR")
    hung[1][0].update(error="RETRY_EXC_ERR", state="ERR")
    assert blamed(cluster.why()) == ("hung", [("failed", "h2", 2)])


def test_lost_credits_are_the_paths_fault(cluster, hung):
    hung[2][1]["sq_psn"] += 8
    [suspect] = cluster.why()["suspects"]
    assert (suspect["cause"], {suspect["rank"], suspect["peer"]["rank"]}) == ("path", {2, 3})


def test_nobody_is_named_while_the_credits_may_have_been_lost(cluster, hung):
    del hung[2][0]["rq_psn"]
    assert blamed(cluster.why()) == ("hung", [])


def test_a_psn_that_was_read_once_shows_that_the_credits_arrived(cluster, hung):
    hung[2][0]["rq_psn"] = lambda now: 77 if now == 1 else None
    assert blamed(cluster.why()) == ("hung", [("not_sending", "h2", 2)])


@pytest.mark.parametrize("senders, ports", [([0, 1], {}), ([0], {1: {"state": "DOWN"}})])
def test_a_port_is_named_if_it_is_down_or_common_to_the_bad_paths(cluster, senders, ports):
    ring, cluster.ports = cluster.ring(), ports
    for sender in senders:
        stick(ring[sender][0], "in_flight")
    [suspect] = cluster.why()["suspects"]
    assert [suspect[name] for name in ("cause", "host", "device", "port", "peer")] == [
        "path", "h1", "mlx5_0", 1, None]


@pytest.mark.parametrize("receives, suspects", [
    (0, [("not_polling", "h1", 1)]), (None, []), (16, [("path", "h0", 0)])])
def test_a_send_that_finds_no_receive_is_not_the_paths_fault(cluster, receives, suspects):
    sender, receiver = cluster.connect(0, 1, nccl=False)
    stick(sender, "in_flight")
    sender["needs_receive"], receiver["receives"] = True, receives
    assert blamed(cluster.why()) == ("hung", suspects)


@pytest.mark.parametrize("counts, suspects", [
    ([0, 0, 0, 0], []), ([2, 3, 0, 1], [("not_sending", "h2", 2)]), ([52, 53, 50, 1], [])])
def test_a_cycle_has_a_suspect_only_if_one_rank_hoards(cluster, counts, suspects):
    for (_, receiver), count in zip(cluster.ring(), counts):
        stick(receiver, "credits")
        receiver["delivered"] = (65534 + count) % 65536
    answer = cluster.why()
    assert blamed(answer) == ("hung", suspects)
    assert any("deadlock" in note for note in answer["notes"]) == (not suspects)


def test_a_sender_that_may_lack_credit_is_not_blamed(cluster):
    cluster.connect(0, 1, count=1000)
    stick(cluster.connect(0, 2, count=1008)[1], "credits")
    assert blamed(cluster.why()) == ("hung", [])


def test_a_rank_whose_wait_began_in_the_watch_is_no_root(cluster, hung):
    hung[1][1].update(credits=8, credits_stuck_seconds=lambda now: max(now - 2, 0))
    assert blamed(cluster.why()) == ("hung", [])


def test_a_wait_that_is_shorter_than_the_watch_is_not_yet_a_hang(cluster):
    receiver = cluster.ring()[0][1]
    receiver.update(credits=lambda now: 8 * (now > 2),
                    credits_stuck_seconds=lambda now: max(now - 2, 0))
    assert blamed(cluster.why()) == ("unknown", [])
    assert blamed(cluster.why("--duration", 3)) == ("hung", [("not_sending", "h0", 0)])


def test_a_receive_on_another_communicator_is_no_wait(cluster):
    for connection in cluster.ring():
        work(connection, 0.3)
    idle = cluster.connect(0, 2)[1]
    stick(idle, "credits")
    assert blamed(cluster.why()) == ("healthy", [])


def test_ranks_that_wait_over_nvlink_are_not_roots(tmp_path):
    """The ring enters each host at its first rank, and leaves at its last."""
    cluster = Cluster(tmp_path, ranks=12, each=4)
    cluster.connect(11, 0, count=1016)
    for sender in 3, 7:
        stick(cluster.connect(sender, sender + 1)[1], "credits")
    [suspect] = cluster.why()["suspects"]
    assert (suspect["host"], suspect["rank"], suspect["pid"]) == ("h0", None, None)


@pytest.mark.parametrize("samples, expected", [
    (100, ("straggler", [("slow", "h1", 1)])), (2, ("healthy", []))])
def test_a_straggler_owes_and_does_not_wait(cluster, samples, expected):
    for sender, connection in enumerate(cluster.ring()):
        work(connection, 0.3 if sender == 0 else 0.7)
    for end in cluster.ends:
        end["samples"] = samples
    assert blamed(cluster.why()) == expected


def test_one_long_wait_makes_no_straggler(cluster):
    ring = cluster.ring()
    for connection in ring:
        work(connection, 0.05)
    ring[0][1].update(credits_seconds=lambda now: float(1 < now < 5),
                      credits_longest_seconds=lambda now: now - 1 if 1 < now < 5 else 0)
    assert blamed(cluster.why()) == ("unknown", [])


@pytest.mark.parametrize("size, expected", [
    (65536, ("straggler", [("path", "h1", 1)])), (65536 * 30, ("healthy", []))])
def test_long_flights_are_the_paths_fault_unless_the_messages_are_large(cluster, size, expected):
    for sender, connection in enumerate(cluster.ring()):
        work(connection, 0.7, *((0.6, 1000, size) if sender == 1 else ()))
    assert blamed(cluster.why()) == expected


@pytest.mark.parametrize("ranks, expected", [
    ([1], ("hung", [("not_polling", "h1", 1)])), ([0, 1, 3], ("idle", []))])
def test_mpi_ranks_are_computing_if_most_have_messages_unpolled(cluster, ranks, expected):
    for _, receiver in cluster.ring(nccl=False):
        if receiver["rank"] in ranks:
            stick(receiver, "unpolled", 1)
            receiver["has_unpolled_receives"] = True
    assert blamed(cluster.why()) == expected


def test_a_suspended_job_has_no_suspect(cluster):
    cluster.ring()
    for end in cluster.ends:
        end["stopped"] = True
    assert blamed(cluster.why()) == ("idle", [])


def test_queues_that_cannot_be_read_give_unknown(cluster):
    cluster.ring(nccl=False)
    for end in cluster.ends:
        end.update(credits=None, in_flight=None, unpolled=None, receives=None)
    assert blamed(cluster.why()) == ("unknown", [])


def test_a_filter_chooses_the_job_and_hides_none_of_its_ranks(cluster, hung):
    assert blamed(cluster.why("-p", 500)) == ("hung", [("not_sending", "h2", 2)])
    result = rdmasnoop("why", "-j", "-p", 499, *cluster.files())
    assert "matches" in result.stderr
    assert blamed(json.loads(result.stdout)) == ("unknown", [])


def test_two_recorders_on_a_host_count_once(cluster, hung):
    files = cluster.files()
    copy = files[2].with_name("again.jsonl")
    copy.write_text(files[2].read_text())
    answer = report("why", *files, copy)
    assert (blamed(answer), answer["processes"]) == (("hung", [("not_sending", "h2", 2)]), 4)


def test_a_damaged_recording_is_left_out(cluster, hung):
    files = cluster.files()
    files[2].write_text(files[2].read_text().replace('"credits":0', '"credits":"x"', 1))
    result = rdmasnoop("why", "-j", *files)
    assert (result.returncode, blamed(json.loads(result.stdout))) == (0, ("hung", []))
    assert "damaged" in result.stderr


def test_an_older_recording_gives_unknown():
    answer = json.loads(rdmasnoop("why", "-j", TOP / "tests/recordings/v1.jsonl").stdout)
    assert blamed(answer) == ("unknown", [])
    assert "Record again" in answer["notes"][0]


def test_a_file_that_is_missing_is_not_taken_for_a_duration(tmp_path):
    assert "10.0.0.1.jsonl" in failure("why", "10.0.0.1.jsonl", cwd=tmp_path)


def test_names_stay_text(cluster, hung):
    cluster.names[2] = 'a"];\\N&lt;\x1b[2J'
    for end in cluster.ends:
        end["comm"] = '"\x1b]0;x\x07'
    files = cluster.files(without=[0])
    assert "\x1b" not in output("why", *files)
    graph = json.loads(subprocess.check_output(
        ["dot", "-Tjson"], input=output("why", "--format", "dot", *files), text=True))
    texts = [[part["text"] for part in node["_ldraw_"] if part["op"] == "T"]
             for node in graph["objects"]]
    assert texts[0] == ["rank 2", 'a"];\\N&lt;\\x1b[2J', 'pid 502 "\\x1b]0;x\\x07', "not_sending"]
    assert {(texts[edge["tail"]][0], texts[edge["head"]][0]) for edge in graph["edges"]} == {
        ("rank 3", "rank 2"), ("rank 1", "192.0.2.1")}


SIX_HOSTS = ["--ranks", "24", "--ranks-per-host", "4", "--pattern"]


def simulated(directory, seed, fault, *options):
    """The truth of a job, and the hosts and ranks that are named."""
    truth = json.loads(subprocess.check_output([
        TOP / "build/job-simulator", *options, "--fault", fault, str(seed), directory / "job"]))
    answer = report("why", *(directory / "job").glob("*.jsonl"))
    return truth, [(each["host"], each["rank"]) for each in answer["suspects"]]


@pytest.mark.parametrize("pattern", ["ring", "tree", "all-to-all"])
@pytest.mark.parametrize("fault", ["absent", "stopped", "killed", "slow"])
def test_a_rank_is_singled_out_among_those_of_its_host(tmp_path, pattern, fault):
    truth, named = simulated(tmp_path, 1, fault, *SIX_HOSTS, pattern)
    assert (truth["job"]["nics"], truth["job"]["local_rdma"]) == (4, False)
    assert named == [(truth["victim"]["host"], truth["victim"]["rank"])]


@pytest.mark.parametrize("fault", ["absent", "slow"])
def test_only_the_host_is_named_if_a_rank_with_no_qp_may_be_at_fault(tmp_path, fault):
    truth, named = simulated(tmp_path, 3, fault, *SIX_HOSTS, "ring")
    assert truth["job"]["nics"] == 1
    assert named == [(truth["victim"]["host"], None)]


@pytest.mark.parametrize("seed", [2000039, 2000060])
def test_equal_counts_within_a_collective_blame_no_rank(tmp_path, seed):
    """A GPU has stalled in a tree, and another rank of its host is level with its peer."""
    truth, named = simulated(tmp_path, seed, "gpu-stall")
    assert (truth["job"]["pattern"], named) == ("tree", [])


def test_a_connection_that_queues_at_a_busy_port_is_no_slow_path(tmp_path):
    truth, named = simulated(tmp_path, 1000056, "none")
    assert (truth["job"]["local_rdma"], named) == (True, [])
