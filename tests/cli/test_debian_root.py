"""How make reaches a Debian 12 root from other hosts. Stand-ins play podman, docker and sudo."""
import json
import os

import pytest

from stand_ins import Host

ENGINE = """
[ "$1 $2" != "image inspect" ] || exit 0
case "$*" in
info*IDMappings*) echo "${USERS:-true 2}" ;;
info*Rootless*) echo true ;;
*scripts/root/prepare*) cat >/dev/null; exit "${PREPARED:-3}" ;;
run*) printf %s "$MAKEFLAGS" >"$HOME/flags"; exit "${STATUS:-0}" ;;
esac
"""


@pytest.fixture
def host(tmp_path):
    host = Host(tmp_path, "ubuntu 22.04")
    # It would run the rest as root.
    host.add("sudo", "")
    return host


def last_run(host, engine):
    return [call for call in host.calls(engine) if call[0] == "run"][-1]


@pytest.mark.parametrize("programs, route", [
    ({"podman": ENGINE, "docker": ENGINE, "debootstrap": ""}, "podman"),
    ({"podman": "exit 125", "docker": ENGINE, "debootstrap": ""}, "docker"),
    ({"podman": "echo true 1", "docker": ENGINE}, "docker")])
def test_first_route_that_works_is_taken(host, programs, route):
    for name, script in programs.items():
        host.add(name, script)
    result = host.make("demo")
    assert result.returncode == 0 and f"through {route};" in result.stderr
    assert last_run(host, route)[-2:] == ["make", "demo"]


def test_debootstrap_is_the_last_route(host):
    host.add("docker", "exit 1")
    host.add("debootstrap", "")
    host.add("unshare", "")
    assert "through debootstrap;" in host.make("test").stderr
    # Root has no need of sudo.
    [call] = host.calls("sudo") + host.calls("unshare")
    assert call[-5:] == [str(os.getuid()), str(os.getgid()), "build lab test fuzz ", "make", "test"]


@pytest.mark.parametrize("programs, settings, advice", [
    ({}, [], "root: install podman, docker or debootstrap"),
    ({"docker": "exit 1"}, [], "install podman or debootstrap; 'docker info' fails"),
    ({"podman": "echo true 1"}, [], "podman has no range for you in /etc/subuid"),
    ({"podman": ENGINE}, ["VIA=Docker"], "root: install docker"),
    ({"podman": ENGINE}, ["VIA=lxc"], "choose podman, docker or debootstrap")])
def test_one_line_says_why_there_is_no_route(host, programs, settings, advice):
    for name, script in programs.items():
        host.add(name, script)
    result = host.make("test", *settings)
    line, from_make = result.stderr.splitlines()
    assert result.returncode == 2 and advice in line and from_make.startswith("make: ***")


@pytest.mark.parametrize("system, native", [
    ("debian 12", True), ("debian 11", False), ("debian 13", False), ("rhel 9.4", False)])
def test_only_debian_12_needs_no_root(tmp_path, system, native):
    plan = Host(tmp_path, system).make("-n", "lint").stdout
    assert ("scripts/debian-root" not in plan) == ("scripts/setup" in plan) == native


def test_variables_go_in_and_the_status_comes_out(host):
    host.add("docker", ENGINE)
    secret = "http://ada:secret@proxy.invalid"
    result = host.make("-j2", "bench", "BENCHMARKS=why table", "VIA=docker", STATUS="7",
                       PREPARED="0", CC="icc", http_proxy=secret)
    assert "Error 7" in result.stderr
    assert (host.home / "flags").read_text().split(maxsplit=2) == [
        "-j2", "--", r"BENCHMARKS=why\ table"]
    run = last_run(host, "docker")
    assert {"http_proxy", "MAKEFLAGS", f"{os.getuid()}:{os.getgid()}", "label=disable"} <= set(run)
    # What the engine is told of the first container ends up in the image.
    assert "CC" not in run and secret not in json.dumps(host.calls("docker"))
    assert [call[0] for call in host.calls("docker")][-4:] == ["run", "commit", "rm", "run"]


def test_failed_installation_is_not_kept(host):
    host.add("podman", ENGINE)
    assert "Error 100" in host.make("demo", PREPARED="100").stderr
    assert [call[0] for call in host.calls("podman")][-2:] == ["run", "rm"]
    assert "choose another route with VIA" in host.make("demo", PREPARED="126").stderr


@pytest.mark.parametrize("name, option, mount", [
    ("it's $a, b", "--volume", "{}/build/debian:/src/rdmasnoop/build"),
    ("a:b,c", "--mount", 'type=bind,"source={}/build/debian",target=/src/rdmasnoop/build')])
def test_root_has_a_build_directory_of_its_own(tmp_path, name, option, mount):
    host = Host(tmp_path, "rhel 9.4", checkout=name)
    host.add("podman", ENGINE)
    assert host.make("test-cli").returncode == 0
    run = last_run(host, "podman")
    assert run[run.index(mount.format(host.checkout)) - 1] == option
    # That is the user, in a rootless container.
    assert run[run.index("--user") + 1] == "0:0"
    assert [path.name for path in (host.checkout / "build").iterdir()] == ["debian"]


def test_portable_results_are_copied_and_then_installed(host):
    host.add("podman", ENGINE)
    build = host.checkout / "build"
    names = ["portable/rdmasnoop", "static/rdmasnoop", "deb/new.deb", "rpm/new.rpm"]
    for path in *(build / "debian" / name for name in names), build / "deb/old.deb":
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f'#!/bin/sh\n[ -z "$OLD_GLIBC" ] || [ {path.parent.name} = static ]\n')
        path.chmod(0o755)
    assert host.make("portable").stdout.split() == [f"build/{name}" for name in names]
    assert not (build / "deb/old.deb").exists()

    install = ["install", f"DESTDIR={host.home}"]
    for old_glibc, kind in ("", "portable"), ("yes", "static"):
        assert host.make(*install, OLD_GLIBC=old_glibc).returncode == 0
        assert f"[ {kind} =" in (host.home / "usr/local/bin/rdmasnoop").read_text()
    os.utime(build / names[0], (0, 0))
    assert "older than its sources; run make portable" in host.make(*install).stderr


def test_setup_installs_nothing_on_ubuntu(host):
    host.add("apt-get", "")
    result = host.run("scripts/setup", "build")
    assert result.returncode == 1 and "Debian's packages only" in result.stderr
    assert host.calls("apt-get") == host.calls("sudo") == []


@pytest.mark.parametrize("keyring, message", [
    ("absent", "install debian-archive-keyring"), ("present", "is not a root that was made here")])
def test_no_root_is_made_unsigned_or_over_other_files(host, keyring, message):
    host.add("debootstrap", "")
    (host.home / "present").write_text("keys")
    result = host.run("bash", "-ec", "source scripts/root/chroot.sh; "
                      "create_root $HOME bookworm make", DEBIAN_KEYRING=f"{host.home}/{keyring}")
    assert result.returncode == 1 and message in result.stderr
    assert host.calls("debootstrap") == [] and (host.home / "present").exists()
