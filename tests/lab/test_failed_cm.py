"""Real failures of the connection manager, each with its arguments and its hint."""
import errno
import json
import os
import re
import subprocess

import pytest

import harness
import nvme
from harness import ADDRESS, MLX5_ADDRESS, SANITIZED, TOP, replay, run, wait_for

pytestmark = [pytest.mark.every_kernel, pytest.mark.every_stack, pytest.mark.vendor]

# On an interface with no RDMA device, in another network namespace, and on no interface.
PLAIN, ELSEWHERE, NOBODYS = "198.18.0.1", "198.18.1.1", "198.18.2.1"
NEIGHBOUR = "198.18.0.2"
IN_NAMESPACE = ["nsenter", "--net=/run/netns/cm"]
FIRST_PORT = 7400


@pytest.fixture(scope="module")
def snoop(tmp_path_factory):
    lab = harness.Lab(tmp_path_factory.mktemp("cm"), ["--max-qps", 2048])
    run("ip", "-batch", "-", input=f"""link add plain0 type dummy
        address add {PLAIN}/24 dev plain0
        link set plain0 up
        link add silent0 type dummy
        address add 198.18.3.1/24 dev silent0
        link set silent0 arp on up
        netns add cm
        link add inner0 netns cm type dummy\n""")
    run("ip", "-n", "cm", "-batch", "-",
        input=f"address add {ELSEWHERE}/24 dev inner0\nlink set inner0 up\n")
    try:
        snoop = lab.snoop("events", "--failed", "-j", program=SANITIZED)
        assert not re.search(r"cannot be seen here: .*\bcm\b", snoop.err.read_text())
        yield snoop
    finally:
        lab.close()
        run("ip", "-batch", "-", input="link del plain0\nlink del silent0\nnetns del cm\n")


def cause(lab, address, cases, launcher=()):
    """Returns the process, which is still running, and the number that each case failed with."""
    process = lab.spawn(*launcher, TOP / "build/faults/cm", address, FIRST_PORT, *cases,
                        stdin=subprocess.PIPE)
    return process, [int(process.stdout.readline()) for _ in cases]


def check(lab, snoop, address, table, launcher=()):
    """Each entry is a case, its event, its error, a part of its hint, and further fields."""
    process, numbers = cause(lab, address, [entry[0] for entry in table], launcher)

    def events():
        # A failed accept rejects the peer, which is another of the process's IDs.
        return [event for event in snoop.events(pid=process.pid) if event["event"] != "lost" and
                event.get("name") != "REJECTED"]

    wait_for(lambda: len(events()) >= len(table), "the events")
    assert len(events()) == len(table)
    for port, (entry, number, event) in enumerate(zip(table, numbers, events()), FIRST_PORT):
        case, name, error, hint, fields = entry
        words = {"port": port, "pid": process.pid, "own": address}
        assert (case, event["event"], event["error"]) == (case, name, error)
        assert number == fields.get("status", getattr(errno, error))
        assert hint.format(**words) in event["hint"], case
        assert {key: event[key] for key in fields} == {
            key: value.format(**words) if isinstance(value, str) else value
            for key, value in fields.items()}, case
        assert name == "cm" or event["duration_ns"] > 0
        assert "payload" not in json.dumps(event)


def test_addresses(lab, snoop):
    inode = os.stat("/run/netns/cm").st_ino
    check(lab, snoop, ADDRESS, [
        (f"bind={PLAIN}", "rdma_bind_addr", "ENODEV",
         f"no RDMA device that the caller can use has the address {PLAIN}, which is on plain0;",
         {"src": PLAIN + ":{port}", "dst": None, "port_space": "TCP", "cm_state": "IDLE"}),
        (f"bind-any-port={PLAIN}", "rdma_bind_addr", "ENODEV", "on plain0", {"src": f"{PLAIN}:0"}),
        (f"bind={NOBODYS}", "rdma_bind_addr", "EADDRNOTAVAIL",
         f"no interface has the address {NOBODYS};", {}),
        ("bind=2001:db8::9", "rdma_bind_addr", "EADDRNOTAVAIL",
         "no interface has the address 2001:db8::9;", {"src": "[2001:db8::9]:{port}"}),
        (f"bind={ELSEWHERE}", "rdma_bind_addr", "EADDRNOTAVAIL",
         f"{ELSEWHERE} is on inner0 in another network namespace, net:[{inode}];", {}),
        ("bind=fe80::1", "rdma_bind_addr", "EINVAL", "needs its interface in sin6_scope_id", {}),
        (f"resolve-from={PLAIN}", "rdma_resolve_addr", "ENODEV", f"{PLAIN}, which is on plain0",
         {"src": f"{PLAIN}:0", "dst": "{own}:{port}", "timeout_ms": 2000}),
        (f"resolve={NOBODYS}", "rdma_resolve_addr", "ENETUNREACH",
         f"there is no route to {NOBODYS};", {"src": None, "dst": NOBODYS + ":{port}"}),
        (f"resolve={NEIGHBOUR}", "cm", "ENODEV", "has no RDMA device; use the peer's address on "
         "the RDMA network, or give a source address; that interface is plain0",
         {"name": "ADDR_ERROR", "dst": NEIGHBOUR + ":{port}"}),
        ("resolve-briefly=198.18.3.2", "cm", "ETIMEDOUT", "nothing answered ARP or ND for "
         "198.18.3.2", {"name": "ADDR_ERROR"}),
        ("create", "rdma_create_id", "EINVAL", "the port space must be", {"port_space": "0x999"}),
    ])


def test_the_hosts_address_from_a_container(lab, snoop):
    inode = os.stat("/proc/self/ns/net").st_ino
    check(lab, snoop, ADDRESS, [
        ("bind", "rdma_bind_addr", "EADDRNOTAVAIL",
         f"{ADDRESS} is on lab0 in another network namespace, net:[{inode}];", {}),
        (f"bind={ELSEWHERE}", "rdma_bind_addr", "ENODEV", "which is on inner0", {}),
    ], IN_NAMESPACE)


@pytest.mark.parametrize("device, address", [("rxe0", ADDRESS), ("mlx5_0", MLX5_ADDRESS)])
def test_commands(lab, snoop, device, address):
    asked = {"responder_resources": 2, "initiator_depth": 3, "retry_count": 5,
             "rnr_retry_count": 6, "device": device}
    table = [
        ("bind-taken", "rdma_bind_addr", "EADDRINUSE", "port {port} is in use by cm (pid {pid});",
         {"src": "{own}:{port}"}),
        ("bind-taken=0.0.0.0", "rdma_bind_addr", "EADDRNOTAVAIL",
         "port {port} is in use by cm (pid {pid}), which is bound to all addresses;", {}),
        ("bind-twice", "rdma_bind_addr", "EINVAL", "ADDR_BOUND; an ID is bound once",
         {"cm_state": "ADDR_BOUND", "device": device}),
        ("bind-ipoib", "rdma_bind_addr", "EINVAL", "needs an IPoIB address",
         {"port_space": "IPOIB"}),
        ("bind-privileged", "rdma_bind_addr", "EACCES", "port 443 is below 1024", {}),
        ("bind-setuid", "rdma_bind_addr", "EACCES", "opened under other credentials", {}),
        ("resolve-bound=2001:db8::9", "rdma_resolve_addr", "EINVAL", "different address families",
         {"src": "{own}:{port}", "dst": "[2001:db8::9]:1"}),
        ("resolve-twice", "rdma_resolve_addr", "EINVAL", "ADDR_RESOLVED; only a new or", {}),
        ("route-early", "rdma_resolve_route", "EINVAL", "ADDR_BOUND; a route is resolved once",
         {"timeout_ms": 2000}),
        ("route-at-once", "rdma_resolve_route", "EINVAL", "timeout_ms must not be 0",
         {"timeout_ms": 0, "dst": "{own}:{port}"}),
        ("listen-twice", "rdma_listen", "EINVAL", "LISTEN; only a new or", {"backlog": 7}),
        ("listen-shared", "rdma_listen", "EADDRINUSE", "another ID is bound to port {port} too",
         {"src": "{own}:{port}"}),
        ("connect-early", "rdma_connect", "EINVAL", "ADDR_RESOLVED; an ID connects once", asked),
        ("connect-long", "rdma_connect", "EINVAL", "57 bytes of private data are more than the 56",
         {**asked, "private_data_len": 57, "dst": "{own}:{port}"}),
        ("connect-long-ud", "rdma_connect", "EINVAL", "more than the 180", {"port_space": "UDP"}),
        ("connect-ud", "cm", "EHOSTUNREACH", "nothing listens on {own}:{port} for UD",
         {"name": "UNREACHABLE", "status": 1}),
        ("accept-listener", "rdma_accept", "EINVAL", "LISTEN; only the new ID", asked),
        ("accept-long", "rdma_accept", "EINVAL", "197 bytes of private data are more than the 196",
         {"cm_state": "REQUESTED", "src": "{own}:{port}"}),
        ("reject-long", "rdma_reject", "EINVAL", "more than the 148", {"private_data_len": 149}),
        ("disconnect", "rdma_disconnect", "EINVAL", "it has no connection", {}),
        ("option-size", "rdma_set_option", "EINVAL", "optlen must be 1",
         {"option": "TOS", "optlen": 4, "optval": 106}),
        ("option-unknown", "rdma_set_option", "ENOSYS", "no such option", {"option": "0/77"}),
        ("option-late", "rdma_set_option", "EINVAL", "before listening", {"option": "AFONLY"}),
        ("option-ud", "rdma_set_option", "EINVAL", "needs an ID for RC QPs", {"optval": 14}),
        ("join-rc", "rdma_join_multicast", "EINVAL", "needs an ID for UD QPs",
         {"dst": "239.1.1.1:0"}),
        ("join-unbound", "rdma_join_multicast", "EINVAL", "bound to no device",
         {"src": "0.0.0.0:{port}"}),
    ]
    # Linux 5.10 accepts a timeout of 0.
    check(lab, snoop, address,
          [entry for entry in table if entry[0] != "route-at-once" or not harness.IS_OLDEST])


def test_a_target_port_with_no_rdma_device(snoop):
    with pytest.raises(OSError) as refused, nvme.target(PLAIN):
        pass
    for directory in ("ports/1", f"subsystems/{nvme.NQN}/namespaces/1", f"subsystems/{nvme.NQN}"):
        if (nvme.NVMET / directory).exists():
            (nvme.NVMET / directory).rmdir()
    assert refused.value.errno == errno.ENODEV
    event = snoop.event(event="rdma_bind_addr", pid=None)
    assert (event["error"], event["src"]) == ("ENODEV", f"{PLAIN}:4420")
    assert "nvmet_rdma" in event["comm"] and "which is on plain0" in event["hint"]

    assert run("nvme", "discover", "-t", "rdma", "-a", NOBODYS, "-s", 4420, check=False).returncode
    event = snoop.event(event="rdma_resolve_addr", pid=None)
    assert (event["error"], event["dst"]) == ("ENETUNREACH", f"{NOBODYS}:4420")
    assert "nvme_rdma" in event["comm"] and "no route" in event["hint"]


def test_what_libraries_expect_is_no_failure(lab, snoop):
    """libfabric binds to every address of the host, and so to plain0's."""
    seen = len(snoop.events())
    assert "verbs" in run("fi_info", "-p", "verbs").stdout
    process, numbers = cause(lab, ADDRESS, ["poll", f"bind-any-port={PLAIN}", f"bind={PLAIN}"],
                             ["env", "LD_PRELOAD=libfabric.so.1"])
    assert numbers == [errno.EAGAIN, errno.ENODEV, errno.ENODEV]
    last = snoop.event(pid=process.pid, src=f"{PLAIN}:{FIRST_PORT + 2}")
    assert [event for event in snoop.events()[seen:]
            if event["event"].startswith(("rdma_", "cm"))] == [last]


@pytest.mark.slow
def test_a_recording_keeps_them(lab, snoop):
    path = lab.directory / "cm.jsonl"
    run(*lab.recorder(path), "--", TOP / "build/faults/cm", ADDRESS, FIRST_PORT, f"bind={PLAIN}",
        "connect-long", "option-size", stdin=subprocess.DEVNULL)
    recorded = replay("--show", "events", "--failed", path)
    assert [event["event"] for event in recorded] == [
        "rdma_bind_addr", "rdma_connect", "rdma_set_option"]
    for event in recorded:
        live = snoop.event(pid=event["pid"], event=event["event"])
        assert {**event, "time": 0, "duration_ns": 0} == {**live, "time": 0, "duration_ns": 0}
