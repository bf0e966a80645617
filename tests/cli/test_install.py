"""`make install` and `make uninstall`."""
import os
import re
import subprocess

import pytest

from program import TOP

PROGRAM = TOP / "build/rdmasnoop"


def output(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, timeout=300,
                          **options).stdout


def make(*arguments):
    output("make", "-s", "-C", TOP, *arguments, env={"PATH": os.environ["PATH"]}, umask=0o077)


def files(directory):
    return {str(path.relative_to(directory)): path.stat().st_mode & 0o777
            for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize("staged", [False, True])
def test_install_and_uninstall(tmp_path, staged):
    prefix = "/opt/snoop" if staged else f"{tmp_path}/prefix"
    settings = [f"PREFIX={prefix}", f"DESTDIR={tmp_path}/a stage" if staged else "DESTDIR="]
    root = tmp_path / ("a stage/opt/snoop" if staged else "prefix")
    (root / "bin").mkdir(parents=True)
    (root / "bin/other").touch()

    make("install", *settings)
    installed = files(root)
    assert len(files(tmp_path)) == len(installed)
    assert installed.pop("bin/rdmasnoop") == installed.pop("bin/rdmasnoop-hardware-check") == 0o755
    del installed["bin/other"]
    assert set(installed.values()) == {0o644}
    assert {"share/man/man8/rdmasnoop.8", "share/bash-completion/completions/rdmasnoop",
            "share/doc/rdmasnoop/LICENSE"} <= set(installed)
    assert output(root / "bin/rdmasnoop", "-V") == output(PROGRAM, "-V")
    unit = (root / "lib/systemd/system/rdmasnoop.service").read_text()
    assert f"\nExecStart={prefix}/bin/rdmasnoop serve " in unit
    manual = root / "share/doc/rdmasnoop"
    links = re.findall(r"\]\(([^)#:]+)[)#]", (manual / "README.md").read_text())
    assert links and [link for link in links if not (manual / link).exists()] == []

    make("uninstall", *settings)
    assert list(files(root)) == ["bin/other"] and not manual.exists()
