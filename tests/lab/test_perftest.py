"""perftest, which we did not write, with a fixed count."""
import contextlib
import select
import socket
import threading

import pytest

from harness import (DEVICES, HAS_BTF, PATIENCE, accuracies, gid_options, is_listening, resources,
                     wait_for)

ITERATIONS = 300
# The program, the kind of WR, its size, and further options.
RUNS = [
    ("ib_write_bw", "write", 4096, ["-s", "4096"]),
    ("ib_read_bw", "read", 3000, ["-s", "3000"]),
    ("ib_send_bw", "send", 512, ["-s", "512"]),
    ("ib_atomic_bw", "atomic", 8, []),
    ("ib_write_bw", "write", 100, ["-s", "100", "--use_old_post_send", "-l", "10", "-Q", "10"]),
]


class Gate(threading.Thread):
    """Relays a client's set-up messages, and holds its last handshake once its QP is in RTS."""

    def __init__(self, server_port, opened):
        super().__init__(daemon=True)
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.server_port, self.opened = server_port, opened
        self.holding = threading.Event()
        self.client_pid = None

    def run(self):
        # perftest hangs up abruptly when emulation spoils its measure of the CPU's clock.
        with contextlib.suppress(ConnectionError):
            self.relay()

    def relay(self):
        with self.listener, self.listener.accept()[0] as client, socket.create_connection(
                ("127.0.0.1", self.server_port)) as server:
            while True:
                readable = select.select([client, server], [], [], 3 * PATIENCE)[0]
                assert readable, "both ends of perftest have gone silent"
                for source in readable:
                    data = source.recv(4096)
                    if not data:
                        return
                    # The client speaks first each time, so it cannot get past this unseen.
                    if source is client and not self.holding.is_set() and resources(
                            "qp", "pid", self.client_pid, "state", "RTS"):
                        self.holding.set()
                        assert self.opened.wait(3 * PATIENCE)
                    (server if source is client else client).sendall(data)


@pytest.mark.slow
@pytest.mark.every_kernel
@pytest.mark.every_stack
@pytest.mark.parametrize("device", DEVICES)
def test_perftest(lab, device):
    opened = threading.Event()
    servers, clients, gates = [], [], []
    for number, (program, _, _, options) in enumerate(RUNS):
        port = 18600 + 10 * DEVICES.index(device) + number
        command = [program, "-d", device, "-n", ITERATIONS, "-F", "-N", "-t", 20, *options]
        command += gid_options(device)
        servers.append(lab.spawn(*command, "-p", port))
        wait_for(lambda: is_listening(port), "the server")
        gate = Gate(port, opened)
        clients.append(lab.spawn(*command, "-p", gate.port, "127.0.0.1"))
        gate.client_pid = clients[-1].pid
        gate.start()
        gates.append(gate)
    assert all(gate.holding.wait(PATIENCE) for gate in gates)

    pids = ",".join(str(process.pid) for process in [*clients, servers[2]])
    snoop = lab.probe("hist", "-j", "-p", pids)
    opened.set()
    outputs = [client.communicate(timeout=PATIENCE)[0] for client in clients]
    snoop.finish()

    if device == "mlx5_0":
        assert ["ibv_wr* API     : ON" in output for output in outputs] == [True] * 4 + [False]
    assert accuracies(snoop.rows()) == {"exact"}
    for client, (program, op, size, _) in zip(clients, RUNS):
        [row] = snoop.rows(pid=client.pid)
        assert (row["comm"], row["op"], row["wrs"], row["bytes"]) == (
            program, op, ITERATIONS, ITERATIONS * size)
        [bucket] = row["buckets"]
        assert bucket["min"] <= size <= bucket["max"] and bucket["count"] == ITERATIONS
    received = [(row["op"], row["wrs"], row["bytes"]) for row in snoop.rows(pid=servers[2].pid)]
    has_receives = HAS_BTF or device == "mlx5_0"
    assert received == ([("recv", ITERATIONS, ITERATIONS * 512)] if has_receives else [])
