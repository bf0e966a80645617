"""Each way of installing, in the guest's own root. `make test-packages` builds what they need."""
import contextlib
import json
import os
import re
import shutil
import socket
import urllib.request
from pathlib import Path

import pytest

from harness import DEVICES, TOP, WORKLOAD, accuracies, hiding, posted, run, wait_for
from screen import Screen

pytestmark = pytest.mark.long
BUILD = TOP / "build"
STATIC = BUILD / "static/rdmasnoop"
# Neither the checkout nor its build directory, which the guest has on its PATH.
OUTSIDE = [*hiding(TOP), "env", "-C", "/", "PATH=/usr/local/bin:/usr/bin"]


@pytest.fixture(autouse=True)
def built():
    assert (BUILD / "clone/build/rdmasnoop").exists(), "run `make test-packages` first"


@contextlib.contextmanager
def from_deb(directory):
    [package] = BUILD.glob("deb/*.deb")
    # Debian's slim images leave documentation out, and man-db's trigger takes minutes here.
    run("dpkg", "--no-triggers", "--path-include=*", "-i", package)
    assert run("dpkg-query", "-W", "-f", "${Depends}", "rdmasnoop").stdout == "libc6 (>= 2.34)"
    assert run("ar", "t", package).stdout.split()[1:] == ["control.tar.xz", "data.tar.xz"]
    yield Path("/usr")
    run("dpkg", "--no-triggers", "--purge", "rdmasnoop")


@contextlib.contextmanager
def from_rpm(directory):
    [package] = BUILD.glob("rpm/*.rpm")
    rpm = ["rpm", "--dbpath", directory / "rpm"]
    needs = run(*rpm, "-qp", "--requires", package).stdout.splitlines()
    assert [need for need in needs if not need.startswith("rpmlib(")] == [
        "libc.so.6(GLIBC_2.34)(64bit)"]
    # The database is empty, and so knows of no glibc.
    run(*rpm, "-i", "--nodeps", package)
    run(*rpm, "--verify", "--nodeps", "rdmasnoop")
    yield Path("/usr")
    run(*rpm, "-e", "rdmasnoop")


@contextlib.contextmanager
def from_clone(directory):
    # Finding that all is up to date takes long over the guest's file system.
    make = ["make", "-C", BUILD / "clone", "--assume-old=build/rdmasnoop"]
    run(*make, "install")
    yield Path("/usr/local")
    run(*make, "uninstall")


def assert_counts(lab, program, launcher):
    loads = [lab.workload(f"open {device}", "create rc post 512", "create rc wr 512", "connect")
             for device in DEVICES]
    snoop = lab.probe("hist", "-j", "-p", ",".join(str(load.pid) for load in loads),
                      program=program, launcher=launcher)
    executable = Path(os.readlink(f"/proc/{snoop.process.pid}/exe"))
    for load in loads:
        load.do("mix 100", "exit")
    snoop.finish()
    for load in loads:
        rows = [row for row in snoop.rows(pid=load.pid) if row["op"] != "recv"]
        assert accuracies(rows) == {"exact"}
        assert {row["op"]: (row["wrs"], row["bytes"]) for row in rows} == posted(load.ends) != {}
    return executable


@pytest.mark.parametrize("installation", [from_deb, from_rpm, from_clone])
def test_installed_program_counts_traffic(lab, installation):
    with installation(lab.directory) as prefix:
        assert assert_counts(lab, "rdmasnoop", OUTSIDE) == prefix / "bin/rdmasnoop"
        unit = prefix / "lib/systemd/system/rdmasnoop.service"
        assert f"ExecStart={prefix}/bin/rdmasnoop serve" in unit.read_text()
        assert not list(Path("/etc/systemd/system").glob("*/rdmasnoop.service"))
        assert list(prefix.glob("share/man/man8/rdmasnoop.8*"))
        # It looks for the program before it looks for the device.
        refusal = run(*OUTSIDE, "rdmasnoop-hardware-check", "-d", "none", check=False)
        assert "choose from mlx5_0/1, rxe0/1" in refusal.stderr
    assert not list(prefix.glob("bin/rdmasnoop*")) and not unit.exists()
    assert not (prefix / "share/doc/rdmasnoop").exists()


def test_portable_program_needs_only_the_glibc_of_rhel_9():
    headers = run("objdump", "-p", BUILD / "portable/rdmasnoop").stdout
    assert set(re.findall(r"NEEDED +(lib\S+)", headers)) == {"libc.so.6", "libm.so.6"}
    versions = [tuple(map(int, version.split("."))) for version in
                re.findall(r"GLIBC_(\S+)", headers)]
    assert max(versions) == (2, 34)


def test_static_program_counts_traffic_with_no_library_in_reach(lab):
    program = Path(shutil.copy(STATIC, lab.directory))
    # BusyBox is static too, so it still runs once the libraries are hidden.
    bare = ["unshare", "--mount", "busybox", "sh", "-c",
            'for d in "$0" /usr/lib; do mount -t tmpfs none "$d" || exit; done; exec "$@"', TOP]
    assert run(*bare, "/usr/bin/id", check=False).returncode == 127
    assert assert_counts(lab, program, bare) == program


@pytest.fixture
def directory_service(lab):
    """A launcher under which getent knows a user and a host that the files do not."""
    getent = lab.directory / "getent"
    getent.write_text("""#!/bin/sh
case "$2 $3" in
"passwd ada" | "passwd 4321") echo 'ada:*:4321:77:Ada:/:/bin/sh' ;;
"initgroups ada") echo 'ada                   88 77 99' ;;
"ahosts metrics") printf '198.51.100.99  STREAM metrics\\n127.0.0.7      STREAM\\n' ;;
*) exit 2 ;;
esac
""")
    getent.chmod(0o755)
    lab.admit_all()
    return ["env", f"PATH={lab.directory}:/usr/bin"]


def test_static_program_asks_getent_for_users(lab, directory_service):
    record = [STATIC, "record", "--allow-untraced", "-d", "none", "-o", lab.directory / "x", "-u"]
    assert run(*directory_service, *record, "ada", "id", "-G").stdout == "77 88 99\n"
    assert "no user is named" in run(*directory_service, *record, "bob", "id", check=False).stderr
    assert run(*record, "nobody", "id").stdout == run("id", "nobody").stdout
    alone = run("env", "PATH=/nowhere", *record, "nobody", "/usr/bin/id", "-un")
    assert alone.stdout == "nobody\n" and "only the primary one" in alone.stderr

    Path("/dev/infiniband/uverbs0").chmod(0o666)
    load = lab.workload("open rxe0", "create rc post 4", launcher=["setpriv", "--reuid", 4321],
                        program=shutil.copy(WORKLOAD, lab.directory))
    rows = json.loads(run(*directory_service, STATIC, "qps", "-j", "-p", load.pid).stdout)["rows"]
    assert {row["user"] for row in rows} == {"ada"}


def test_static_program_serves_on_a_name_and_loads_no_library(lab, directory_service):
    with socket.create_server(("127.0.0.7", 0)) as placeholder:
        port = placeholder.getsockname()[1]
    snoop = lab.snoop("serve", "--listen", f"metrics:{port}", program=STATIC,
                      launcher=directory_service)
    with urllib.request.urlopen(f"http://127.0.0.7:{port}/metrics") as page:
        assert b"rdmasnoop_" in page.read()
    assert ".so" not in Path(f"/proc/{snoop.process.pid}/maps").read_text()
    snoop.stop()
    refusal = run(*directory_service, STATIC, "serve", "--listen", "unknown:1", check=False)
    assert "no such host" in refusal.stderr


@pytest.mark.parametrize("locale, drawn", [("C.UTF-8", "▁"), ("de_DE.ISO-8859-1", "PORT")])
def test_static_top_draws(lab, locale, drawn):
    with Screen(lab.directory, "env", f"LC_ALL={locale}", STATIC, "top", "--sysfs", "/sys",
                "0.2") as screen:
        text = screen.expect("mlx5_0/1", drawn)
        assert text.isascii() == drawn.isascii()
        screen.press("q")
        screen.expect_restored(0)


def test_static_recording_is_marked_when_offsets_cannot_be_preloaded(lab):
    """The command may post before it is probed, which the dynamic program prevents."""
    path = lab.directory / "run.jsonl"
    load = lab.workload("open rxe0", "create rc post 64", "connect", "mix 50",
                        launcher=lab.recorder(path, "--source", "probe", program=STATIC))

    def is_probed():
        load.do("mix 1")
        lines = run(STATIC, "report", "-j", path, check=False).stdout.splitlines()
        return any(row["accuracy"] == "exact" and posted([row])
                   for line in lines for row in json.loads(line)["rows"])

    wait_for(is_probed, "an exact interval")
    before = posted(load.ends)
    load.do("mix 50", "close", "exit")
    wait_for(lambda: load.process.poll() == 0, "the recorder to end")
    [total] = json.loads(run(STATIC, "report", "-j", "--show", "totals", path).stdout)["rows"]
    counted, expected = posted([total]), posted(load.ends)
    assert counted == expected or total["accuracy"] == "partial"
    for op, (requests, _) in expected.items():
        assert requests - before.get(op, (0, 0))[0] <= counted.get(op, (0, 0))[0] <= requests
