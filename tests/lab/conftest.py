import socket

import pytest

pytest.register_assert_rewrite("harness")

import harness  # noqa: E402 (it must follow the registration)


def pytest_sessionstart(session):
    if socket.gethostname() != "lab":
        pytest.exit("these tests load BPF programs and modules; run them with scripts/lab", 2)


@pytest.fixture
def lab(tmp_path):
    lab = harness.Lab(tmp_path)
    yield lab
    lab.close()
