"""Each text of `report` fits the terminal, whatever the names, and has no cell like `>0`."""
import os
import re

import pytest

from connections import connection
from program import output
from recordings import port, row, write

HOST = "gpu-{:03}.rack-17.cluster.example.com"
HINT = "; ".join(["the peer acknowledged nothing through all the retries"] * 4)
CORE = row(1, 0, 0, qpn=1, comm="[ib_core]", ops=None, qp_type="GSI", accuracy="unseen",
           recv_accuracy="unseen", passive=None) | {"pid": None, "start": None}


def columns(width):
    return {**os.environ, "COLUMNS": str(width)}


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    def rank(number):
        owner = {
            "rank": number, "local": {"qpn": 17, "gid": f"192.0.2.{number}"},
            "peer": {"qpn": 17, "gid": f"192.0.2.{3 - number}"},
            "pod": {"uid": f"{number}", "name": f"llama-70b-finetune-7d9f8b6c5d-worker-{number}",
                    "namespace": "research"},
            "container": {"id": f"{number}" * 64, "name": "pytorch-distributed-trainer"}}
        quality = {"accuracy": "partial", "note": "it began late"} if number == 1 else {}
        return [{"rows": [row(4000000, 9, 4096, **owner, **quality), CORE], "ports": [port(9000)],
                 "connections_of": "all", "connections": [connection(4000000, 17, 17) | owner]},
                [{"event": "completion_error", "error": "RETRY_EXC_ERR", "pid": 4000000,
                  "hint": HINT, "vendor_err": 129, "gid_type": "RoCE v2", **owner}]]

    directory = tmp_path_factory.mktemp("widths")
    return [write(directory / f"{number}.jsonl", rank(number), host=HOST.format(number),
                  gid=f"192.0.2.{number}") for number in (1, 2)]


@pytest.mark.parametrize("width", [80, 160])
@pytest.mark.parametrize("options", [
    "", "--show totals", "--show hist", "--show matrix", "--failed", "--view stalls"])
def test_text_fits(paths, options, width):
    text = output("report", *options.split(), *paths, env=columns(width))
    assert max(map(len, text.splitlines())) <= width, text
    assert not re.search(r"[~>]0B?(\s|$)| $", text, re.MULTILINE), text


def test_event_is_one_line_in_a_pipe_and_loses_nothing_by_wrapping(paths):
    piped = output("report", "--failed", paths[0],
                   env={name: value for name, value in os.environ.items() if name != "COLUMNS"})
    assert len(piped.splitlines()) == 3
    assert output("report", "--failed", paths[0], env=columns(80)).split() == piped.split()


def test_matrix_of_ranks_is_not_spoilt_by_the_management_qps(paths):
    text = output("report", "--show", "matrix", *paths)
    assert "from each rank" in text and "[ib_core]" not in text
    assert "[ib_core]" in output("report", "--show", "matrix", "--all", *paths)


def test_idle_intervals_are_counted_and_not_printed(tmp_path):
    path = write(tmp_path / "job.jsonl", [[], [row(1, 1, 8)], [], []])
    text = output("report", "--show", "intervals", path)
    assert text.count("COMM") == 1 and text.endswith("\n3 idle intervals, shown by --all\n")
    assert output("report", "--show", "intervals", "--all", path).count("COMM") == 4
