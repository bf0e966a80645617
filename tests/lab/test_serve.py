"""`rdmasnoop serve` as owners come and go. tests/unit/server.c has the ways that clients fail."""
import socket

import metrics
from harness import RDMASNOOP, SANITIZED, add_up, wait_for
from metrics import page, total
from screen import Screen
from tenants import PAIR


def wait_for_total(value, name, **labels):
    wait_for(lambda: total(page(), name, **labels) == value, f"{name}{labels} to be {value}")


def test_counters_outlive_their_processes_then_expire(lab):
    snoop = lab.snoop("serve", "--expire", "10", "--max-owners", "2", "-d", "mlx5_0", "0.3",
                      program=SANITIZED)
    with socket.create_connection(("127.0.0.1", metrics.PORT)) as stuck:
        stuck.sendall(b"GET /metrics HTTP/1.1\r\nHost:")
        first = lab.workload("name tenant", *PAIR)
        wait_for_total(0, "bytes_total", comm="tenant")
    first.do("chain 100", "sends 5")
    second, _, *extra = (lab.workload(f"name {name}", *PAIR)
                         for name in ("tenant", "other", "extra1", "extra2"))
    for load in second, *extra:
        load.do("chain 30", "fail")

    expected = add_up(first.ends + second.ends)
    wait_for_total(add_up(extra[0].ends + extra[1].ends)["write"][1], "bytes_total",
                   overflow="true")
    wait_for_total(sum(end["errors"] for end in second.ends), "completion_errors_total",
                   comm="tenant")
    for load in first, second:
        load.do("close", "exit")
    wait_for_total(0, "queue_pairs", comm="tenant")
    text = page()
    assert {op: tuple(total(text, name, comm="tenant", op=op, accuracy="exact")
                      for name in ("work_requests_total", "bytes_total"))
            for op in expected} == expected
    assert total(text, "owners") == 2

    lab.workload("open mlx5_0", "devx-pairs 1 moved")
    wait_for_total(1, "unseen_owners")
    wait_for_total(None, "bytes_total", comm="tenant")
    assert snoop.stop().err.read_text() == ""


def test_terminal_is_told_where_to_scrape(lab):
    with Screen(lab.directory, RDMASNOOP, "serve", "--source", "ring") as screen:
        wait_for(lambda: f"/metrics on 127.0.0.1:{metrics.PORT};" in screen.text(), "the address")
        screen.press("C-c")
        wait_for(lambda: "status 0" in screen.text(), "it to end")
