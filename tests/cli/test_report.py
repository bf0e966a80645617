"""What `report` makes of made-up recordings."""
import csv
import io
import json

import pytest

from program import output, rdmasnoop
from recordings import port, row, write

FAILURE = {"event": "completion_error", "error": "RETRY_EXC_ERR", "pid": 2, "start": 1,
           "comm": "rank2", "hint": "the peer is silent"}
POD = {"pod": {"uid": "0a1b", "name": "llm-0", "namespace": "ml"},
       "container": {"id": "f" * 64, "name": "torch", "runtime": "containerd"}}


def lines(*arguments):
    return [json.loads(line) for line in output("report", "-j", *arguments).splitlines()]


def totals(*arguments, key="pid", field="tx_bytes"):
    [report] = lines("--show", "totals", *arguments)
    return {item[key]: item[field] for item in report["rows"]}


@pytest.fixture
def job(tmp_path):
    return write(tmp_path / "job.jsonl", [
        [row(1, 10, 1000, **POD), row(1, 5, 1000, qpn=18, **POD)],
        [],
        [row(1, 20, 100, **POD), row(2, 3, 64, device="mlx5_1", job={"id": "42", "step": "0"}),
         FAILURE],
    ])


def test_text_has_totals_peaks_and_failures_and_leaves_histograms_to_hist(job):
    text = output("report", "--show", "totals", job)
    assert "mlx5_0/1 16.6KiB 0B 1.20Mb/s 0 35 " in " ".join(text.split())
    assert "RETRY_EXC_ERR" in text and "hint: the peer is silent" in text
    assert " -> " not in text and "512 -> 1023       : 15 " in output(
        "report", "--show", "hist", job)


def test_json_and_csv_are_intervals(job):
    reports = lines(job)
    assert [(report["type"], report["host"], report["seconds"], report["by"])
            for report in reports] == [("interval", "node1", 0.1, ["process"])] * 3
    assert [[item["tx_bytes"] for item in report["rows"]] for report in reports] == [
        [15000], [], [2000, 192]]
    table = csv.DictReader(io.StringIO(output("report", "--csv", "--by", "qp", job)))
    assert [(item["qpn"], item["ops.write.wrs"]) for item in table] == [
        ("17", "10"), ("18", "5"), ("17", "20"), ("17", "3")]


@pytest.mark.parametrize("choice, expected", [
    (["-p", "0x2"], {2: 192}), (["--comm", "rank1"], {1: 17000}), (["-c", "FFFF"], {1: 17000}),
    (["--pod", "ml/llm-0"], {1: 17000}), (["--job", "42.0"], {2: 192}),
    (["-d", "MLX5_1/1"], {2: 192}), (["--by", "host"], {None: 17192}),
])
def test_filters_and_keys(job, choice, expected):
    assert totals(job, *choice) == expected


def test_filter_that_matches_nothing_says_so(job):
    result = rdmasnoop("report", job, "-p", 3)
    assert result.returncode == 0 and "nothing that was recorded matches" in result.stderr


def test_children_and_cgroups_come_from_the_recording(tmp_path):
    path = write(tmp_path / "job.jsonl", [{
        "rows": [row(pid, 1, pid) for pid in (7, 8)],
        "processes": [{"pid": 7, "start": 1, "ancestors": [6, 5, 1], "cgroups": ["0::/a/b"]},
                      {"pid": 8, "start": 1, "ancestors": [1], "cgroups": ["0::/ab"]}]}])
    assert totals(path, "-p", 5, "--children") == totals(path, "--cgroup", "/a") == {7: 7}


def test_total_is_as_good_as_its_worst_interval(tmp_path):
    unseen = row(2, 0, 0, ops=None, accuracy="unseen", recv_accuracy="unseen", note="DEVX")
    path = write(tmp_path / "job.jsonl", [
        [row(1, 1, 8), unseen], [row(1, 1, 8, accuracy="partial", note="late"), unseen]])
    assert totals(path, field="accuracy") == {1: "partial", 2: "unseen"}
    assert totals(path) == {1: 16, 2: None}


def test_hosts_are_lined_up_in_time(tmp_path):
    def to(host, size):
        return row(1, 1, size, qpn=host, peer={"qpn": 1, "gid": f"192.0.2.{host}"})

    paths = [write(tmp_path / f"{host}.jsonl", intervals, host=f"node{host}", gid=f"192.0.2.{host}",
                   begin=begin) for host, begin, intervals in [
        (2, 0.05, [[to(1, 200)], [to(1, 4000), to(9, 7)]]),
        (1, 0, [[to(2, 1000), to(3, 30)], [to(2, 2000)]]),
        (3, 5, [[]])]]
    assert [report["host"][-1] for report in lines(*paths)] == list("12123")
    [report] = lines("--show", "totals", "--by", "peer", *paths)
    assert {(item["host"], item["peer_host"]): item["tx_bytes"] for item in report["rows"]} == {
        ("node1", "node2"): 3000, ("node1", "node3"): 30, ("node2", "node1"): 4200,
        ("node2", None): 7}
    assert "PEER HOST" in output("report", "--by", "peer", *paths)
    # The second intervals of the two overlap by half.
    assert totals("--by", "job", *paths, field="peak_tx_bps") == {None: 8 * 6007 * 10}


def test_address_that_no_header_has_is_placed_from_the_start(tmp_path):
    """As a pod's is, on a host whose clock is ahead."""
    sent, pod = row(1, 1, 100, peer={"qpn": 1, "gid": "198.51.100.7"}), {"gid": "198.51.100.7"}
    early = write(tmp_path / "1.jsonl", [[sent]] * 8)
    late = write(tmp_path / "2.jsonl", [[]] * 4 + [[row(1, 1, 5, local=pod)]], host="node2",
                 gid="192.0.2.2")
    assert totals("--by", "peer", early, late, key="peer_host") == {"node2": 800, None: 5}
    late.write_text(late.read_text()[:-10])
    assert rdmasnoop("report", "--by", "peer", early, late).stderr.count("is cut off") == 1


def test_ranks_of_one_host_count_its_port_once(tmp_path):
    paths = [write(tmp_path / f"{pid}.jsonl", [{"rows": [row(pid, 1, 100)], "ports": [port(5000)]},
                                               {"rows": []}]) for pid in (1, 2)]
    [report] = lines("--show", "totals", *paths)
    assert [item["tx_bytes"] for item in report["ports"]] == [10000]
    assert totals(*paths) == {1: 100, 2: 100}


def test_names_stay_text(tmp_path):
    path = write(tmp_path / "job.jsonl", [[row(1, 1, 8, comm="=a\x1b[2J", accuracy="partial",
                                               note="\x1b[2J")]], host="\x1b]0;x\a")
    for options in [], ["--show", "intervals"], ["--csv"], ["--format", "perfetto"]:
        assert "\x1b" not in output("report", path, *options)
    assert ",'=a" in output("report", "--csv", path)


def test_reasons_are_summed_and_unknown_ones_keep_their_note(tmp_path):
    path = write(tmp_path / "job.jsonl", [
        [row(1, 1, 8, accuracy="estimated", reasons=["queue_lapped"], note="lapped"),
         row(2, 1, 8, accuracy="partial", reasons=["of_a_later_release"], note="new"),
         row(3, 1, 8, accuracy="partial", note="old"), row(4, 1, 8)],
        [row(1, 1, 8, accuracy="partial", reasons=["late_start"], note="late")]])
    assert totals(path, field="reasons") == {
        1: ["late_start", "queue_lapped"], 2: ["unspecified"], 3: ["unspecified"], 4: []}
    assert totals(path, field="note") == {1: "late", 2: "new", 3: "old", 4: None}
    table = csv.DictReader(io.StringIO(output("report", "--csv", "--show", "totals", path)))
    assert {item["pid"]: item["reasons"] for item in table}["1"] == "late_start queue_lapped"
