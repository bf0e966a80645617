"""A host of another distribution, with a copy of the build's files and stand-ins for programs."""
import shutil
import subprocess

from program import TOP

BASICS = """basename bash cat cp dirname env find grep head id install ln ls make mkdir realpath rm
    rmdir sed sort stat tr uname""".split()
RELATIVES = {"ubuntu": "debian", "rhel": "fedora", "rocky": "rhel centos fedora",
             "opensuse-leap": "suse opensuse"}


class Host:
    def __init__(self, directory, system, checkout="checkout"):
        self.home, self.bin = directory / "home", directory / "bin"
        self.checkout = directory / checkout
        for each in self.home, self.bin, self.checkout:
            each.mkdir()
        name, version = system.split()
        (self.home / "os-release").write_text(
            f'ID={name}\nID_LIKE="{RELATIVES.get(name, "")}"\nVERSION_ID="{version}"\n')
        for name in BASICS:
            (self.bin / name).symlink_to(shutil.which(name))
        for name in "Makefile", "README.md", "LICENSE":
            shutil.copy(TOP / name, self.checkout)
        for name in "scripts", "docs":
            shutil.copytree(TOP / name, self.checkout / name)
        for name in "user", "bpf", "vmlinux":
            (self.checkout / name).mkdir()
        (self.checkout / "user/main.c").touch()

    def add(self, name, script):
        """The stand-in notes its arguments, and then runs the script."""
        path = self.bin / name
        path.write_text(f"#!/bin/sh\nprintf '%s\\0' \"$@\" '\n' >>$HOME/{name}.calls\n{script}\n")
        path.chmod(0o755)

    def calls(self, name):
        path = self.home / f"{name}.calls"
        text = path.read_text() if path.exists() else ""
        return [call.split("\0") for call in text.split("\0\n\0")[:-1]]

    def run(self, *command, **variables):
        environment = {"PATH": str(self.bin), "HOME": self.home, "SBIN": self.bin,
                       "OS_RELEASE": self.home / "os-release", **variables}
        return subprocess.run(command, cwd=self.checkout, env=environment, capture_output=True,
                              stdin=subprocess.DEVNULL, text=True, timeout=60)

    def make(self, *arguments, **variables):
        return self.run("make", *arguments, **variables)
