import os
import signal
import socket

import pytest

pytest.register_assert_rewrite("harness", "hosts", "model", "mpi")

import harness  # noqa: E402 (it must follow the registration)
from hosts import OtherHost  # noqa: E402
from model import Model  # noqa: E402
from sharing import pytest_addoption, pytest_runtestloop  # noqa: E402, F401 (they are hooks)
from stalling import workers  # noqa: E402


def pytest_sessionstart(session):
    if socket.gethostname() != "lab":
        pytest.exit("these tests load BPF programs and modules; run them with scripts/lab", 2)


@pytest.fixture(autouse=True)
def deadline():
    """Ends a test that is stuck where no time-out reaches, such as in a read of /proc."""
    seconds = 20 * harness.PATIENCE
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail(f"the test ran for {seconds} s"))
    signal.alarm(seconds)
    yield
    signal.alarm(0)


@pytest.fixture
def lab(tmp_path):
    # Under emulation, maps of the default size take most of a second to make.
    lab = harness.Lab(tmp_path, ["--max-qps", 2048])
    yield lab
    lab.close()
    lab.print_remarks()
    harness.wait_for(lambda: not workers(lab), "rdmasnoop's workers to end")


@pytest.fixture
def model(lab):
    """mlx5_0's model. Its controls are undone before the test's processes are ended."""
    model = Model()
    model.forget()
    yield model
    model.restore()


@pytest.fixture
def other(lab):
    """The second host. Its model's controls are undone before its processes are ended."""
    if os.environ["LAB_HOSTS"] != "2":
        pytest.skip("it needs scripts/lab --hosts 2")
    other = OtherHost(lab.options)
    other.model.forget()
    yield other
    other.model.restore()
    other.close()
    other.print_remarks()


@pytest.fixture
def second_link():
    """A device on an interface that does use ARP, and whose going down harms no other test."""
    harness.run("modprobe", "veth")
    harness.run("ip", "link", "add", "lab1", "type", "veth", "peer", "name", "lab1-end")
    harness.run("ip", "address", "add", "198.51.100.1/24", "dev", "lab1")
    for name in "lab1", "lab1-end":
        harness.run("ip", "link", "set", name, "up")
    harness.run("rdma", "link", "add", "rxe1", "type", "rxe", "netdev", "lab1")
    yield
    harness.run("rdma", "link", "delete", "rxe1")
    harness.run("ip", "link", "delete", "lab1")


@pytest.fixture
def exclusive_mode():
    """Each device is in one network namespace. Ask for it before `lab`, so that it ends last."""
    def switch(mode):
        # The kernel refuses while any other namespace exists, and ends them in its own time.
        harness.wait_for(lambda: not harness.run("rdma", "system", "set", "netns", mode,
                                                 check=False).returncode, f"{mode} mode")

    switch("exclusive")
    yield
    switch("shared")
    harness.bring_up("mlx5_0")
