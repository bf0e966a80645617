"""What make says of warnings and of missing and old dependencies, on stand-ins for hosts."""
import pytest

from stand_ins import Host

CURRENT = {"libbpf": "1.3.0", "libelf": "0.190", "zlib": "1.3", "libmnl": "1.0.5", "json-c": "0.14",
           "libevent_extra": "2.1.12-stable", "ncursesw": "6.2.20210508", "libibverbs": "1.14.48.0"}
LINUX_5_15 = """case "$*" in
*-fsyntax-only*) exit 1 ;;
*-dM*) echo '#define LINUX_VERSION_CODE 331679' ;;
esac"""


def advice(host, libraries=(), **programs):
    versions = {**CURRENT, **dict(libraries)}
    cases = "".join(f"{name}) echo {version} ;;\n" for name, version in versions.items() if version)
    host.add("pkg-config", f'case $2 in\n"") echo 1.8.1 ;;\n{cases}*) exit 1 ;;\nesac')
    for name, script in {"cc": "", "clang": "echo 18.1.3", "bpftool": "echo bpftool v7.4.0",
                         **programs}.items():
        host.add(name.replace("_", "-"), script)
    result = host.make("dependencies")
    assert (result.returncode == 0) == (result.stderr == "")
    return result.stderr.splitlines()[1:-1]


def test_nothing_is_said_if_all_is_there(tmp_path):
    assert advice(Host(tmp_path, "rhel 9.4")) == []


@pytest.mark.parametrize("system, command", [
    ("debian 13", "apt-get install bpftool libelf-dev libjson-c-dev"),
    ("ubuntu 24.04", "apt-get install linux-tools-generic libelf-dev libjson-c-dev"),
    ("fedora 41", "dnf install bpftool elfutils-libelf-devel json-c-devel"),
    ("rocky 9.4", "dnf install --enablerepo=crb bpftool elfutils-libelf-devel json-c-devel"),
    ("rhel 9.4", "dnf install --enablerepo=codeready-builder-for-rhel-9-x86_64-rpms bpftool "
                 "elfutils-libelf-devel json-c-devel"),
    ("opensuse-leap 15.6", "zypper install bpftool libelf-devel libjson-c-devel")])
def test_one_command_installs_all_that_is_missing(tmp_path, system, command):
    lines = advice(Host(tmp_path, system), {"libelf": None, "json-c": None},
                   bpftool="echo 'WARNING: bpftool not found for kernel 6.8.0-45' >&2; exit 2")
    assert [line.split(":")[0] for line in lines[:-1]] == ["  bpftool", "  libelf", "  json-c"]
    assert lines[-1] == f"Run: sudo {command}"


def test_old_versions_are_named_with_the_way_out(tmp_path):
    *lines, last = advice(Host(tmp_path, "ubuntu 22.04"), {"libbpf": "0.5.0"}, cc=LINUX_5_15,
                          bpftool="echo /usr/lib/linux-tools/bpftool v5.15.160")
    assert lines == ["  Linux headers: found 5.15; 5.19 or later is needed (linux-libc-dev)",
                     "  bpftool: found 5.15.160; 6.7 or later is needed (linux-tools-generic)",
                     "  libbpf: found 0.5.0; 1.0 or later is needed (libbpf-dev)"]
    assert "'make portable'" in last


@pytest.mark.parametrize("found, offered, remedy", [
    (None, "1:0.5.0-1ubuntu22.04.1", "'make portable'"),
    ("0.5.0", "1:1.1.2-1", "Run: sudo apt-get install libbpf-dev")])
def test_package_is_advised_only_if_it_is_new_enough(tmp_path, found, offered, remedy):
    lines = advice(Host(tmp_path, "ubuntu 22.04"), {"libbpf": found},
                   apt_cache=f"echo '  Candidate: {offered}'")
    assert "0.5.0; 1.0 or later is needed" in lines[0] and remedy in lines[1]


def test_unknown_distribution_gets_no_package_names(tmp_path):
    line, last = advice(Host(tmp_path, "arch rolling"), {"libmnl": None})
    assert line == "  libmnl: not found" and "'make portable'" in last


def test_only_ci_fails_on_a_warning_and_it_compiles_everything_anew(tmp_path):
    host = Host(tmp_path, "debian 12")
    advice(host)
    (host.checkout / "scripts/setup").write_text("#!/bin/sh\nmake -n build/user/main.o; exit 1\n")
    assert "-Wall" in host.make("lint").stdout and "-Werror" not in host.make("lint").stdout
    for name in "user/main.o", "lab/kernel":
        (host.checkout / "build" / name).parent.mkdir(parents=True)
        (host.checkout / "build" / name).touch()
    assert " -Werror " in host.make("ci").stdout
    assert (host.checkout / "build/lab/kernel").exists()
