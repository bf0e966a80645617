"""What rdmasnoop refuses before it loads anything, so on any machine."""
import re
import socket
import subprocess

import pytest

from program import TOP, rdmasnoop

# Above the kernel's highest pid. A guard that let an option through would stop here, short of BPF.
NO_PROCESS = ["-p", "2000000000"]


@pytest.mark.parametrize("arguments, message", [
    (["--bogus"], "unknown option '--bogus'"),
    (["-jx"], "unknown option '-x'"),
    (["--by"], "--by needs a value"),
    (["--by", "rack"], "choose from qp, process"),
    (["--sort", "colour"], "cannot sort by 'colour'"),
    (["--format", "xml"], "choose from text, json, csv"),
    (["--source", "magic"], "no source 'magic'"),
    (["--overhead", "0"], "for no probes use --source ring"),
    (["--overhead", "nan"], "not a percentage"),
    (["--overhead", "101%"], "not a percentage"),
    (["--overhead", "5", "--source", "Ring"], "budget of --source auto"),
    (["--max-queries", "0"], "not a number from 1 to"),
    (["-p", "python"], "use --comm"),
    (["-p", "-1"], "not a pid"),
    (["-p", "4294967297"], "not a pid"),
    (["-p", ""], "-p is empty"),
    (["-d", "mlx5_0/x"], "DEVICE/PORT"),
    (["-c", " "], "--container is empty"),
    (["-c", "a", "-c", "b"], "--container is given twice"),
    (["--pod", "a/b/c"], "not POD or NAMESPACE/POD"),
    (["--job", "train"], "not a Slurm job's id"),
    (["--job", "42_7"], "`squeue -o %A`"),
    (["--job", "42."], "no step after its dot"),
    (["--listen", ":9877"], "belong to `rdmasnoop serve`"),
    (["serve", "--listen", "127.0.0.1:70000"], "a port from 1 to 65535"),
    (["serve", "--listen", "70000"], "a port from 1 to 65535"),
    (["serve", "--listen", "::1"], "[::1]:9877"),
    (["serve", "--max-owners", "0"], "not a number from 1 to"),
    (["serve", "--sort", "tx"], "leave --sort and --all out"),
    (["serve", "-a"], "leave --sort and --all out"),
    (["serve", "-j"], "only Prometheus's format"),
    (["--max-qps", "99999999"], "from 1 to 1048576"),
    (["--state", "RTS"], "belongs to `rdmasnoop qps`"),
    (["qps", "--state", "up"], "choose from RESET"),
    (["--view", "top"], "choose from traffic, control, stalls"),
    (["hist", "--view", "control"], "leave the command out"),
    (["--view", "Control", "--by", "qp"], "not a QP's or a peer's"),
    (["hist", "--of", "MR_size", "--by", "peer"], "not a QP's or a peer's"),
    (["hist", "--of", "colour"], "choose from size, mr-size, reg-latency"),
    (["--of", "size"], "belongs to `rdmasnoop hist`"),
    (["--failed"], "belong to `rdmasnoop events`"),
    (["events", "--by", "pod"], "no rows to group or sort"),
    (["events", "--max-events", "0"], "not a number from 1 to"),
    (["events", "soon"], "the duration 'soon'"),
    (["doctor", "1"], "unexpected argument '1'"),
    (["ports"], "not a process's; choose with -d"),
    (["ports", "0.0009"], "from 0.001 up"),
    (["1ms"], "from 0.01 up"),
    (["--counter", "x"], "--counter belongs to"),
    (["ports", "--counter", "a,,b"], "--counter is empty"),
    (["ports", "--counter", ",".join("abcdefghijklmnopq")], "16 names at most"),
    (["qps", "--sysfs", "/"], "--sysfs belongs to"),
    (["topo", "--csv"], "topo has no CSV"),
    (["--format", "DOT"], "belong to `rdmasnoop topo`"),
    (["--nvlink", "x"], "--nvlink belongs to"),
    (["top", "-j"], "top only draws a screen"),
    (["top", "--by", "qp"], "Enter shows their QPs"),
    (["report"], "report needs a file"),
    (["report", "a", "--show", "all"], "choose from totals, intervals"),
    (["report", "a", "--merge", "b", "--csv"], "--merge writes a trace"),
    (["report", "a", "--failed", "--show", "hist"], "choose one"),
    (["--format", "perfetto"], "belongs to `rdmasnoop report`"),
    (["-o", "a"], "belong to `rdmasnoop record` and `report`"),
    (["record", "--allow-untraced"], "needs a command"),
    (["--ucx", "--source", "ring"], "--ucx needs probes"),
    (["--wait", "2"], "--wait belongs to"),
    (["qps", "--wait", "0"], "not a number from 1 to"),
    (["qps", "--timeout", "2"], "--timeout limits `rdmasnoop qps --wait`"),
    (["0"], "the interval '0'"),
    (["1,5"], "the interval '1,5'"),
    (["--duration", "nan"], "--duration 'nan'"),
    (["1", "2.5"], "the count '2.5'"),
    (["hist", "1", "2"], "unexpected argument '2'"),
    (["histo"], "no command 'histo'"),
    (["a\x1b[2J\nb"], r"'a\x1b[2J\x0ab'"),
])
def test_usage_error_is_one_line_and_exits_2(arguments, message):
    result = rdmasnoop(*NO_PROCESS, *arguments)
    assert (result.returncode, result.stdout) == (2, "")
    [line] = result.stderr.splitlines()
    assert message in line


def test_children_needs_a_pid():
    result = rdmasnoop("qps", "--children", "-d", "no-such-device")
    assert result.returncode == 2
    assert "--children needs -p" in result.stderr


def test_missing_process_exits_1():
    result = rdmasnoop("qps", *NO_PROCESS)
    assert result.returncode == 1
    assert "no process has pid 2000000000" in result.stderr


def test_missing_host_root_exits_1(tmp_path):
    result = rdmasnoop("qps", *NO_PROCESS, "--host-root", tmp_path / "host")
    assert result.returncode == 1
    assert "cannot open --host-root" in result.stderr


def test_taken_port_exits_1():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = rdmasnoop("serve", *NO_PROCESS, "--listen", str(taken.getsockname()[1]))
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert "Address already in use; choose another address with --listen" in line


def test_ready_file_never_replaces_data(tmp_path):
    data, link = tmp_path / "data", tmp_path / "link"
    data.write_text("keep")
    link.symlink_to(tmp_path / "elsewhere")
    for path in data, link, tmp_path / "missing/ready":
        result = rdmasnoop(*NO_PROCESS, "--ready-file", path)
        assert result.returncode == 1
        assert "cannot create the ready file" in result.stderr
    assert data.read_text() == "keep"
    assert sorted(tmp_path.iterdir()) == [data, link]


def test_help_fits_a_terminal_and_agrees_with_the_manual():
    result = rdmasnoop("-h")
    assert (result.returncode, result.stderr) == (0, "")
    assert max(len(line) for line in result.stdout.splitlines()) <= 80
    assert result.stdout.split("\n\n")[-1].startswith("Examples:")
    manual = (TOP / "docs/usage.md").read_text()
    assert [flag for flag in re.findall(r"--[a-z-]+", result.stdout) if flag not in manual] == []


def test_full_disk_is_a_failure():
    with open("/dev/full", "w") as full:
        result = rdmasnoop("--version", stdout=full)
    assert result.returncode == 1
    assert "No space left on device" in result.stderr


def test_make_names_a_missing_package():
    result = subprocess.run(["make", "-C", TOP, "dependencies", "CLANG=no-such-clang"],
                            capture_output=True, text=True)
    assert result.returncode != 0
    assert "apt-get install clang\n" in result.stderr
