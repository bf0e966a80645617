"""What rdmasnoop refuses before it loads anything, so on any machine."""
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
    (["--source", "magic"], "--source cannot be 'magic'; choose from auto, probe, ring"),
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
    (["--job", "sge:42"], "'sge' is not a scheduler"),
    (["--job", "lsf:"], "--job is empty"),
    (["--job", "123[1-4]"], "not one job of an array"),
    (["--job", "41,42"], "several jobs"),
    (["--job", "42_7"], "`squeue -o %A`"),
    (["--job", "42."], "no step after its dot"),
    (["--listen", ":9877"], "--listen belongs to `rdmasnoop serve`"),
    (["serve", "--listen", "127.0.0.1:70000"], "a port from 1 to 65535"),
    (["serve", "--listen", "70000"], "a port from 1 to 65535"),
    (["serve", "--listen", "::1"], "[::1]:9877"),
    (["serve", "--max-owners", "0"], "not a number from 1 to"),
    (["serve", "--sort", "tx"], "`rdmasnoop serve` does not take --sort; leave it out"),
    (["serve", "-a"], "`rdmasnoop serve` does not take --all; leave it out"),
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
    (["--failed"], "--failed belongs to `rdmasnoop events` and `report`"),
    (["events", "--by", "pod"], "`rdmasnoop events` does not take --by; leave it out"),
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
    (["topo", "--csv"], "does not take --format csv; choose from text, json, dot, mooncake"),
    (["--format", "DOT"], "--format dot belongs to `rdmasnoop why` and `topo`"),
    (["why", "--csv"], "--format csv"),
    (["why", "5x"], "the duration"),
    (["--nvlink", "x"], "--nvlink belongs to"),
    (["top", "-j"], "top only draws a screen"),
    (["top", "--by", "qp"], "Enter shows their QPs"),
    (["report"], "report needs a file"),
    (["report", "a", "--show", "all"], "choose from totals, intervals"),
    (["report", "a", "--merge", "b", "--csv"], "--merge writes a trace"),
    (["report", "a", "--failed", "--show", "hist"], "choose one"),
    (["--format", "perfetto"], "belongs to `rdmasnoop report`"),
    (["-o", "a"], "--output belongs to `rdmasnoop record` and `report`"),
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
    (["help", "histo"], "no command 'histo'"),
    (["help", "__complete"], "no command '__complete'"),
    (["help", "top", "hist"], "unexpected argument 'hist'"),
    (["top", "--bogus"], "see rdmasnoop top -h"),
    (["--by", "my_rack"], "--by cannot be 'my_rack'"),
    (["--by", "host"], "--by host belongs to `rdmasnoop report`"),
    (["top", "--ucx"], "belongs to the default table, `rdmasnoop hist`, `serve` and `record`"),
    (["top", "--sysfs", "/"], "a copy of /sys has no processes"),
    (["record", "--csv"], "give the format to `rdmasnoop report`"),
    (["report", "a", "--duration", "1"], "does not take --duration"),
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
