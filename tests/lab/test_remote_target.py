"""The default table on a host that is only the target of another's RDMA writes."""
import re

import pytest

from harness import RDMASNOOP, gid_options, is_listening, wait_for

pytestmark = pytest.mark.two_hosts
TCP_PORT = 18800


def test_healthy_writes_get_no_footnote_and_no_line_for_the_port(lab, model, other):
    command = ["ib_write_bw", "-d", "mlx5_0", *gid_options("mlx5_0"), "-F", "-N", "-u", 0,
               "-n", 5000000, "-t", 4, "-Q", 1, "-p", TCP_PORT]
    other.model.slow(0.005)
    server = other.spawn(*command)
    wait_for(lambda: is_listening(TCP_PORT, other.read), "the server")
    lab.spawn(*command, other.address)
    wait_for(lambda: any(entry["uid"] and entry["ops"] for entry in model.tally().values()),
             "the writes")

    text = other.run(RDMASNOOP, 2, 2).stdout
    clock, _, line = text.split("\n\n")[-1].splitlines()
    assert clock.endswith("  ~ estimated from packets")
    assert re.match(rf" *{server.pid} ib_write_bw .* - +~[\d.]+[kMG]b/s ", line)
