"""The deployment files, as far as they can be checked without running them."""
import re
import subprocess
from pathlib import Path

import yaml

TOP = Path(__file__).resolve().parents[2]
DEPLOY = TOP / "scripts/deploy"
PROGRAM = TOP / "build/rdmasnoop"
UNIT = (DEPLOY / "rdmasnoop.service").read_text()


def output(*command):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT).stdout


def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "rdmasnoop.service"
    unit.write_text(UNIT.replace("/usr/local/bin/rdmasnoop", "/bin/true"))
    assert "rdmasnoop" not in output("systemd-analyze", "verify", unit)


def test_unit_has_the_capabilities_that_the_lab_tries():
    *_, daemonset = yaml.safe_load_all((DEPLOY / "daemonset.yaml").read_text())
    [container] = daemonset["spec"]["template"]["spec"]["containers"]
    # A pod has no other way to raise its limit on locked memory.
    assert "\nLimitMEMLOCK=infinity\n" in UNIT
    assert [*re.findall(r"CAP_(\w+)", UNIT), "SYS_RESOURCE"] == container["securityContext"][
        "capabilities"]["add"]


def test_image_installs_every_library_that_the_program_needs():
    needed = re.findall(r"NEEDED +(\S+)", output("objdump", "-p", PROGRAM))
    packages = {output("dpkg-query", "-S", f"*-linux-gnu/{name}").split(":")[0] for name in needed}
    assert packages - set((DEPLOY / "Containerfile").read_text().split()) == {"libc6"}
