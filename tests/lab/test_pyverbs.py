"""rdma-core's own tests, which make every kind of call, rightly and wrongly."""
import collections
import os
import re
import subprocess

import pytest

from harness import SANITIZED, TOP

PACKAGE = TOP / "build/lab/python3-pyverbs/usr"
# Those of DEVX, GPUs and EFA would all be skipped.
SUITES = ["addr", "atomic", "cq", "cq_events", "cqex", "device", "flow", "fork", "mr", "odp",
          "parent_domain", "pd", "qp", "qpex", "rdmacm", "relaxed_ordering", "shared_pd"]
# It takes its sends to have completed without polling, so it comes out either way untraced too.
RACY = "tests.test_cq.CQTest.test_resize_cq"


def outcomes():
    """{test: ok, FAIL, ERROR or skipped}"""
    output = subprocess.run(
        ["/usr/bin/python3", "-B", "run_tests.py", "--dev", "rxe0", "--gid", "1", "-v",
         *(f"test_{suite}" for suite in SUITES)],
        cwd=PACKAGE / "share/doc/rdma-core/tests", capture_output=True, text=True, timeout=1200,
        env={**os.environ, "PYTHONPATH": str(PACKAGE / "lib/python3/dist-packages")}).stderr
    found = dict(re.findall(r"^\w+ \((tests\.[\w.]+)\).*? \.\.\. .*?\b(ok|FAIL|ERROR|skipped)\b",
                            output, re.M | re.S))
    assert f"\nRan {len(found)} tests" in output, output
    del found[RACY]
    return found


@pytest.mark.long
def test_same_results_traced_and_untraced(lab):
    untraced = outcomes()
    events = lab.snoop("events", "-j", "--comm", "python3", program=SANITIZED, wait=False)
    table = lab.probe("-j", "--comm", "python3")
    events.wait_ready()
    traced = outcomes()
    events.stop()
    table.stop()

    print(collections.Counter(untraced.values()))
    assert traced == untraced
    assert list(untraced.values()).count("ok") >= 3 * len(SUITES)
    failures = [event for event in events.events()
                if event["error"] and event["event"] not in ("completion_error", "async", "cm")]
    print(collections.Counter((event["event"], event["error"]) for event in failures))
    assert failures and not any(re.search(r"_\d", event["event"]) for event in failures)
    assert sum(event["count"] for event in failures) == sum(
        row["control"]["failed"] for row in table.rows())
