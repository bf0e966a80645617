"""Other people's programs: the connection manager, libfabric and a container."""
import shutil
from pathlib import Path

import pytest

from harness import (ADDRESS, WORKLOAD, accuracies, add_up, is_listening, posted, resources, run,
                     wait_for)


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
        assert sent == received or (sent < received and "partial" in accuracies(rows))


def make_root(root):
    """The workload and copies of its libraries, at paths that the host does not have."""
    libraries = [word for word in run("ldd", WORKLOAD).stdout.split() if word.startswith("/")]
    for library in libraries:
        copy = root / (library[1:] if "ld-linux" in library else f"opt/lib/{Path(library).name}")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, copy)
    shutil.copy(WORKLOAD, root)


@pytest.mark.slow
@pytest.mark.every_stack
def test_podman_container_with_its_own_provider(lab):
    root, id_file = lab.directory / "root", lab.directory / "id"
    make_root(root)
    state = Path("/run") / lab.directory.name
    podman = [
        "podman", "--cgroup-manager", "cgroupfs", "--storage-driver", "vfs", "--events-backend",
        "none", "--root", state / "root", "--runroot", state / "run", "--tmpdir", state / "tmp",
        "run", "--rm", "-i", "--network", "host", "--device", "/dev/infiniband", "--cidfile",
        id_file, "--ulimit", "memlock=-1", "--ulimit", "nofile=1024", "--ulimit", "nproc=1024",
        "--env", "LD_LIBRARY_PATH=/opt/lib", "--rootfs", root]
    load = lab.workload("open standin0", "create rc wr 4", "create ud post 4", "connect",
                        launcher=podman, program="/workload")
    container = id_file.read_text().strip()
    snoop = lab.probe("-j", "--by", "container", "60")
    load.do("mix 200", "exit")
    assert load.process.wait() == 0

    [row] = [row for row in snoop.stop().rows() if row["container"]]
    assert (row["container"]["id"], row["container"]["runtime"]) == (container, "podman")
    assert load.pid == 1 and row["pid"] > 1
    assert (row["comm"], row["accuracy"], posted([row])) == ("workload", "exact", posted(load.ends))
