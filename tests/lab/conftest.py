import socket

import pytest

pytest.register_assert_rewrite("harness")

import harness  # noqa: E402 (it must follow the registration)


def pytest_sessionstart(session):
    if socket.gethostname() != "lab":
        pytest.exit("these tests load BPF programs and modules; run them with scripts/lab", 2)


@pytest.fixture
def lab(tmp_path):
    # Under emulation, maps of the default size take most of a second to make.
    lab = harness.Lab(tmp_path, ["--max-qps", 2048])
    yield lab
    lab.close()
    lab.print_remarks()
