"""Running the sanitized program where it loads nothing, and finding public captures of /sys."""
import json
import os
import subprocess
import tarfile
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parents[2]
PROGRAM = TOP / "build/sanitized/rdmasnoop"
CAPTURES = Path(os.environ.get("CAPTURES", TOP.parent / "shared/data"))


def rdmasnoop(*arguments, **options):
    options.setdefault("stdout", subprocess.PIPE)
    return subprocess.run([PROGRAM, *map(str, arguments)], stderr=subprocess.PIPE, text=True,
                          timeout=60, **options)


def output(*arguments, **options):
    result = rdmasnoop(*arguments, **options)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def report(*arguments, **options):
    return json.loads(output(*arguments, "-j", **options))


def failure(*arguments, **options):
    result = rdmasnoop(*arguments, **options)
    assert (result.returncode, result.stdout) == (1, "")
    [line] = result.stderr.splitlines()
    return line


def capture(name):
    if not (CAPTURES / name).exists():
        pytest.skip(f"$CAPTURES has no {name}")
    return CAPTURES / name


def unpacked(name, directory):
    """The directory that has the capture's sys."""
    with tarfile.open(capture(name)) as archive:
        archive.extractall(directory)
    return directory if (directory / "sys").exists() else next(directory.iterdir())
