"""scripts/check-includes, on made-up trees."""
import subprocess

import pytest

from program import TOP


def check(top, includes):
    for path, header in includes:
        for name in (path, header):
            (top / "user" / name).parent.mkdir(parents=True, exist_ok=True)
            (top / "user" / name).touch()
        (top / "user" / path).write_text(f'#include "{header}"\n')
    return subprocess.run([TOP / "scripts/check-includes", top], capture_output=True, text=True)


@pytest.mark.parametrize("path, header, status", [
    ("view/a.c", "model/b.h", 0),
    ("view/a.c", "host/b.h", 1),
    ("host/a.c", "model/b.h", 1),
    ("cli/a.c", "collect/collect.h", 0),
    ("cli/top/a.c", "collect/tracer.h", 1),
    ("collect/a.c", "collect/source/mlx5/b.h", 0),
    ("collect/events/a.c", "collect/registry/b.h", 0),
    ("collect/events/a.c", "collect/calls/b.h", 1),
    ("collect/registry/a.c", "collect/tracer.h", 1),
    ("collect/source/mlx5/a.c", "collect/source/source.h", 0),
    ("collect/source/mlx5/a.c", "collect/source/uprobe/b.h", 1),
    ("collect/source/a.c", "collect/source/mlx5/b.h", 1),
])
def test_rules(tmp_path, path, header, status):
    result = check(tmp_path, [(path, header)])
    assert (result.returncode, f"{path} may not" in result.stderr) == (status, bool(status))


def test_cycle(tmp_path):
    result = check(tmp_path, [("model/a.h", "model/b.h"), ("model/b.h", "model/a.h")])
    assert result.returncode == 1 and "include cycle" in result.stderr
