"""Other people's programs: the connection manager and libfabric."""
import pytest

from harness import ADDRESS, accuracies, add_up, at_most, is_listening, posted, resources, wait_for


@pytest.mark.every_stack
def test_rping(lab):
    snoop = lab.probe("-j", "--comm", "rping", "0.5")
    server = lab.spawn("rping", "-s", "-a", ADDRESS, "-S", 1000)
    wait_for(lambda: resources("cm_id", "state", "LISTEN"), "the server")
    client = lab.spawn("rping", "-c", "-a", ADDRESS, "-S", 1000)
    wait_for(lambda: len([row for row in snoop.rows(pid=server.pid) if row["tx_bytes"]]) > 2,
             "traffic")
    snoop.stop()

    # Each round, the server reads the client's buffer and writes it back.
    served = posted(snoop.rows(pid=server.pid))
    assert served["read"][1] == served["read"][0] * 1000 > 0
    assert served["write"][1] == served["write"][0] * 1000 > 0
    assert set(posted(snoop.rows(pid=client.pid))) == {"send"}
    ours, theirs = (snoop.rows(pid=process.pid)[-1] for process in (client, server))
    assert (ours["peer"]["qpn"], ours["accuracy"]) == (theirs["qpn"], "exact")
    assert ours["peer"]["gid"] == ADDRESS


@pytest.mark.long
def test_fi_pingpong(lab):
    snoop = lab.probe("-j", "--comm", "fi_pingpong", "0.5")
    command = ["fi_pingpong", "-p", "verbs", "-e", "msg", "-d", "rxe0", "-S", 1024, "-I", 300]
    server = lab.spawn(*command, "-B", 18700)
    wait_for(lambda: is_listening(18700), "the server")
    client = lab.spawn(*command, "-P", 18700, ADDRESS)
    assert (client.wait(), server.wait()) == (0, 0)
    snoop.stop()

    for process, peer in (client, server), (server, client):
        rows = snoop.rows(pid=process.pid)
        sent, received = add_up(rows)["send"], add_up(snoop.rows(pid=peer.pid))["recv"]
        assert received[0] >= 300 and received[1] >= 300 * 1024
        assert sent == received or (
            at_most({"send": sent}, {"send": received}) and "partial" in accuracies(rows))
