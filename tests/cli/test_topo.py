"""`rdmasnoop topo` on copies of /sys."""
import gzip
import json
import os
import subprocess
from xml.etree import ElementTree

import pytest

from program import capture, failure, output, rdmasnoop, report, unpacked
from trees import Tree, gpu_server, link, write

NICS = [f"mlx5_{n}" for n in range(8)]


def mooncake(directory):
    return json.loads(output("topo", "--sysfs", directory, "--format", "mooncake"))


def drawn(*arguments):
    """The texts of each node that dot draws, and the edges between nodes' first texts."""
    svg = ElementTree.fromstring(subprocess.run(
        ["dot", "-Tsvg"], input=output("topo", "--format", "dot", *arguments), text=True,
        check=True, stdout=subprocess.PIPE).stdout)
    nodes = {group.find("{*}title").text: [text.text for text in group.findall("{*}text")]
             for group in svg.findall(".//*[@class='node']")}
    return list(nodes.values()), [
        tuple(nodes[end][0] for end in group.find("{*}title").text.split("--"))
        for group in svg.findall(".//*[@class='edge']")]


def server_distance(a, b):
    return "PIX" if a == b else "PXB" if a // 2 == b // 2 else "NODE" if a // 4 == b // 4 else "SYS"


def test_gpu_server(tmp_path):
    tree = gpu_server(tmp_path)
    found = report("topo", "--sysfs", tree.sys)
    assert [(gpu["name"], gpu["numa_node"]) for gpu in found["gpus"]] == [
        (f"GPU{n}", n // 4) for n in range(8)]
    assert [[found["distances"][f"GPU{a}"][nic] for nic in NICS] for a in range(8)] == [
        [server_distance(a, b) for b in range(8)] for a in range(8)]
    assert found["numa_nodes"][1] == {"id": 1, "cpus": "56-111,168-223"}
    nic = found["nics"][0]
    assert (nic["software"], nic["capabilities"], nic["pcie"], nic["ports"][0]["rate_bps"]) == (
        False, ["infiniband"], {"gt_per_second": 32, "width": 16}, 4e11)

    lines = output("topo", "--sysfs", tree.sys).splitlines()
    assert max(map(len, lines)) <= 80
    assert lines[1].split() == "GPU0 X PXB NODE NODE SYS SYS SYS SYS".split()
    assert lines[22].split() == "GPU3 NODE NODE PXB PIX SYS SYS SYS SYS".split()
    assert "NIC5 mlx5_5/1 InfiniBand ACTIVE 400Gb/s 0000:7e:00.0    1 mlx5_ib" in lines

    nodes, edges = drawn("--sysfs", tree.sys)
    assert len(nodes) == 2 + 4 + 12 + 16 and len(edges) == len(nodes) - 2
    assert ["mlx5_5", "0000:7e:00.0", "InfiniBand 400Gb/s"] in nodes


def test_mooncake_leaves_out_what_is_down(tmp_path):
    tree = gpu_server(tmp_path)
    for name in "mlx5_0", "mlx5_4", "mlx5_5":
        write(tree.sys / f"class/infiniband/{name}/ports/1", state="1: DOWN")
    preferred = {"cpu:0": [1, 2, 3], "cpu:1": [6, 7], "cuda:0": [1], "cuda:1": [1], "cuda:2": [2],
                 "cuda:3": [3], "cuda:4": [6, 7], "cuda:5": [6, 7], "cuda:6": [6], "cuda:7": [7]}
    assert mooncake(tree.sys) == {
        key: [[NICS[n] for n in near], [NICS[n] for n in (1, 2, 3, 6, 7) if n not in near]]
        for key, near in preferred.items()}


@pytest.mark.parametrize("fabric", ["InfiniBand", "Ethernet"])
def test_mooncake_prefers_the_fabric_to_a_front_end(tmp_path, fabric):
    tree = gpu_server(tmp_path)
    for name in NICS:
        write(tree.sys / f"class/infiniband/{name}/ports/1", link_layer=fabric)
    write(tree.sys / "class/infiniband/mlx5_0/ports/1", state="1: DOWN")
    # It is on GPU0's switch, and so nearer to it than any working NIC of the fabric.
    switch = (tree.sys / "class/infiniband/mlx5_0/device").resolve().parts[-6:-1]
    tree.nic("mlx5_an0", tree.pci(*switch, "0000:16:00.1", node=0), link_layer="Ethernet",
             rate="100 Gb/sec (2X HDR)")
    matrix = mooncake(tree.sys)
    assert (matrix["cpu:0"][0], matrix["cuda:0"][0]) == (NICS[1:4], ["mlx5_1"])
    assert all(others[-1] == "mlx5_an0" for _, others in matrix.values())


def test_mooncake_numbers_amd_gpus_as_hip_does(tmp_path):
    tree = gpu_server(tmp_path)
    buses = []
    for gpu in report("topo", "--sysfs", tree.sys)["gpus"]:
        write(tree.sys / "bus/pci/devices" / gpu["pci"], vendor="0x1002")
        buses.append(int(gpu["pci"].split(":")[1], 16))

    def preferred():
        return {key: near for key, (near, _) in mooncake(tree.sys).items() if "cpu" not in key}

    assert preferred() == {f"hip:{n}": [NICS[n]] for n in range(8)}
    # After a CPU come the GPUs out of PCI's order, the last of them in four partitions.
    order, nodes = [3, 2, 0, 1, 7, 6, 4, 5, 5, 5, 5], tree.sys / "class/kfd/kfd/topology/nodes"
    write(nodes / "0", properties="cpu_cores_count 56\nsimd_count 0\nlocation_id 0\ndomain 0")
    for node, n in enumerate(order):
        write(nodes / str(node + 1), properties="cpu_cores_count 0\nsimd_count 1216\n"
              f"location_id {buses[n] << 8 | max(node - 7, 0)}\ndomain 0")
    assert preferred() == {f"hip:{number}": [NICS[n]] for number, n in enumerate(order)}


def test_flat_vm_is_unknown(tmp_path):
    tree = Tree(tmp_path, ["0-7"])
    tree.pci("0000:00:02.0", kind=0x030000, vendor=0x1d0f)
    write(tree.gpu("0000:00:1e.0"), local_cpulist="0-7")
    tree.gpu("0000:00:03.0", "0000:01:00.0", bridge_vendor=0x1b36)
    tree.nic("rdmap0s6", tree.pci("0000:00:06.0", driver="efa"), link_layer="Unknown")
    port = tree.nic("rxe0", link_layer="Ethernet")
    write(port / "gid_attrs/types", **{"0": "RoCE v2"})

    found = report("topo", "--sysfs", tree.sys)
    assert {distance for row in found["distances"].values() for distance in row.values()} == {
        "X", None}
    assert [gpu["numa_node"] for gpu in found["gpus"]] == [None, None]
    assert [(nic["software"], nic["pci"], nic["capabilities"]) for nic in found["nics"]] == [
        (False, "0000:00:06.0", ["efa"]), (True, None, ["roce-v2"])]
    assert mooncake(tree.sys) == dict.fromkeys(["cpu:0", "cuda:0", "cuda:1"],
                                               [["rdmap0s6"], ["rxe0"]])
    lines = [line.split() for line in output("topo", "--sysfs", tree.sys).splitlines()]
    assert "GPU0 X ? ? ?".split() in lines
    assert "NIC1 rxe0/1 Ethernet ACTIVE 400Gb/s software - -".split() in lines


def test_workstation_with_odd_parts(tmp_path):
    tree = Tree(tmp_path, ["0-15"])
    tree.gpu("0000:00:02.0", kind=0x030000, vendor=0x8086)
    tree.gpu("10000:00:01.0", "10000:01:00.0")
    whole = tree.gpu("0000:00:01.0", "0000:01:00.0")
    link(tree.gpu("0000:00:01.0", "0000:01:00.4") / "physfn", whole)
    first, second = (tree.pci("0000:00:06.0", f"0000:02:00.{n}") for n in range(2))
    write(first, sriov_totalvfs=8, current_link_width=4)
    link(second / "physfn", first)
    tree.nic("a", first)
    tree.nic('b"\\&lt;\x1b', second)
    tree.nic("sf", first / "mlx5_core.sf.2")

    found = report("topo", "--sysfs", tree.sys)
    assert [gpu["pci"] for gpu in found["gpus"]] == [
        "0000:01:00.0", "10000:01:00.0", "0000:00:02.0"]
    assert list(found["distances"]["a"].values()) == ["PHB", None, None, "X", "PIX", "PIX"]
    assert [nic["capabilities"][-1] for nic in found["nics"][:2]] == ["sr-iov", "vf"]
    assert list(mooncake(tree.sys)) == ["cpu:0", "cuda:0", "cuda:1"]
    text = output("topo", "--sysfs", tree.sys)
    assert "32GT/s x4 of 32GT/s x16" in text and "\x1b" not in text
    assert r'b"\&lt;\x1b' in [texts[0] for texts in drawn("--sysfs", tree.sys)[0]]


def smi_matrix(count):
    """As nvidia-smi prints it, for GPUs that NVLink joins in pairs."""
    names = [f"GPU{n}" for n in range(count)]
    lines = ["\t\x1b[4m" + "\t".join(names) + "\tNIC0\tCPU Affinity\tNUMA Affinity\x1b[0m"]
    for a, name in enumerate(names):
        cells = [" X " if a == b else "NV12" if a // 2 == b // 2 else "SYS" for b in range(count)]
        lines.append("\t".join([name, *cells, "PIX", "0-55", "0"]))
    return "\n".join([*lines, "NIC0\tPIX\t X ", "", "Legend:", "  NV#  = bonded NVLinks", ""])


def with_smi(directory, script):
    """The arguments and the environment for a made-up host that has this for nvidia-smi."""
    write(directory / "bin", **{"nvidia-smi": f"#!/bin/sh\n{script}"})
    (directory / "bin/nvidia-smi").chmod(0o755)
    return {"env": {**os.environ, "PATH": f"{directory / 'bin'}:{os.environ['PATH']}"}}


def test_nvlink_from_nvidia_smi(tmp_path):
    tree = gpu_server(tmp_path)
    (tmp_path / "matrix").write_text(smi_matrix(8))
    smi = with_smi(tmp_path, f'[ "$*" = "topo -m" ] && cat {tmp_path}/matrix')
    assert report("topo", "--host-root", tmp_path, **smi)["nvlinks"] == [
        {"from": f"GPU{n}", "to": f"GPU{n + 1}", "links": 12} for n in (0, 2, 4, 6)]
    assert output("topo", "--host-root", tmp_path, **smi).splitlines()[1].split()[:4] == [
        "GPU0", "X", "NV12", "NODE"]
    assert report("topo", "--sysfs", tree.sys, **smi)["nvlinks"] is None


@pytest.mark.parametrize("script, links, message", [
    ('[ "$1" = topo ] && cat matrix || printf "00000000:45:00.0\\n00000000:7D:00.0\\n"',
     [{"from": "GPU2", "to": "GPU5", "links": 12}], "sees 2 of the 8 GPUs"),
    ("cat matrix", None, "has 2 GPUs, and sysfs 8"),
    ("echo NVIDIA-SMI has failed; exit 9", None, "failed; run it to see why"),
    ("yes", None, "failed; run it to see why"),
], ids=["container", "mismatch", "failure", "endless"])
def test_nvidia_smi_that_sees_less(tmp_path, script, links, message):
    gpu_server(tmp_path)
    (tmp_path / "matrix").write_text(smi_matrix(2))
    result = rdmasnoop("topo", "-j", "--host-root", tmp_path, cwd=tmp_path,
                       **with_smi(tmp_path, script))
    [line] = result.stderr.splitlines()
    assert (result.returncode, json.loads(result.stdout)["nvlinks"]) == (0, links)
    assert message in line


def test_nvlink_from_a_file(tmp_path):
    saved = tmp_path / "saved"
    arguments = ["--sysfs", gpu_server(tmp_path).sys, "--nvlink", saved]
    assert "No such file or directory" in failure("topo", *arguments)
    saved.write_bytes(gzip.compress(smi_matrix(8).replace("\n", "\r\n").expandtabs().encode()))
    assert ("GPU6", "GPU7") in drawn(*arguments)[1]
    saved.write_bytes(saved.read_bytes()[:-20])
    assert "its compression is damaged" in failure("topo", *arguments)
    saved.write_text(smi_matrix(4))
    assert "has 4 GPUs, and sysfs 8" in failure("topo", *arguments)


def numbers(cpus):
    return {cpu for part in cpus.split(",")
            for cpu in range(int(part.split("-")[0]), int(part.split("-")[-1]) + 1)}


def bits(mask):
    value = int("".join(word[2:].zfill(8) for word in mask.split(",")), 16)
    return {bit for bit in range(value.bit_length()) if value >> bit & 1}


def lstopo(top):
    """Its NUMA nodes, and for each PCI address: its type, bridges, CPUs, nodes and RDMA names."""
    root = ElementTree.fromstring(subprocess.run(
        ["lstopo-no-graphics", "--whole-io", "--of", "xml", "--input", top], check=True,
        stdout=subprocess.PIPE).stdout)
    devices = {}

    def walk(parent, near, bridges):
        for item in parent.findall("object"):
            if item.get("type") == "PCIDev":
                devices[item.get("pci_busid")] = {
                    "type": item.get("pci_type"), "bridges": bridges,
                    "cpus": bits(near.get("cpuset")), "nodes": bits(near.get("nodeset")),
                    "rdma": [os.get("name") for os in item.findall("*[@osdev_type='3']")]}
            address = item.get("pci_busid") if item.get("type") == "Bridge" else None
            walk(item, item if item.get("cpuset") else near, bridges + [address] * bool(address))

    walk(root, None, [])
    nodes = root.findall(".//object[@type='NUMANode']")
    return {int(node.get("os_index")) for node in nodes}, devices


@pytest.mark.parametrize("name, gpus, displays", [
    ("hwloc-nvidia-gpus", 6, []),
    ("hwloc-qib-bmc", 0, ["0000:09:03.0"]),
    ("hwloc-wide-pci-domain", 0, ["0000:00:02.0"]),
])
def test_agrees_with_lstopo(tmp_path, name, gpus, displays):
    top = unpacked(f"{name}.tar.bz2", tmp_path)
    nodes, devices = lstopo(top)
    found = report("topo", "--sysfs", top)
    assert {node["id"] for node in found["numa_nodes"] if node["cpus"]} == nodes
    assert [gpu["pci"] for gpu in found["gpus"]] == [
        address for address, device in devices.items()
        if device["type"].startswith("03") and address not in displays]
    assert len(found["gpus"]) == gpus
    assert {nic["name"]: nic["pci"] for nic in found["nics"]} == {
        rdma: address for address, device in devices.items() for rdma in device["rdma"]}
    for part in found["gpus"] + found["nics"]:
        device = devices[part["pci"]]
        assert (part["bridges"] or [], numbers(part["cpus"])) == (device["bridges"], device["cpus"])
        assert part["numa_node"] in device["nodes"]
    for a in found["gpus"]:
        assert [found["distances"][a["name"]][b["name"]] == "SYS" for b in found["gpus"]] == [
            devices[a["pci"]]["nodes"] != devices[b["pci"]]["nodes"] for b in found["gpus"]]
    assert len(drawn("--sysfs", top)[0]) >= len(nodes) + gpus + len(found["nics"])


def test_pci_tree_of_a_real_server(tmp_path):
    """RCCL's file names each switch by its upstream port, and leaves out the ports above those."""
    tree, pairs = Tree(tmp_path, ["0-47", "48-95"]), {}

    def add(element, node, path):
        address = element.get("busid")
        if not element.findall("pci"):
            directory = tree.pci(*path, address, node=node, kind=int(element.get("class"), 16),
                                 vendor=int(element.get("vendor"), 16))
            for net in element.findall("nic/net"):
                tree.nic(net.get("name"), directory)
        for n, child in enumerate(element.findall("pci")):
            add(child, node, [*path, address, f"0000:{int(address[5:7], 16) + 1:02x}:0{n}.0"])

    for cpu in ElementTree.parse(capture("rccl-8gpu-8nic.xml")).findall("cpu"):
        for switch in cpu.findall("pci"):
            root_port = f"0000:{int(switch.get('busid')[5:7], 16) - 1:02x}:01.0"
            add(switch, int(cpu.get("numaid")), [root_port])
            pairs[switch.find(".//gpu/..").get("busid")] = switch.find(".//net").get("name")

    found, matrix = report("topo", "--sysfs", tree.sys), mooncake(tree.sys)
    assert [gpu["pci"] for gpu in found["gpus"]] == list(pairs) and len(pairs) == 8
    for n, gpu in enumerate(found["gpus"]):
        assert matrix[f"hip:{n}"][0] == [pairs[gpu["pci"]]]
        assert sorted(found["distances"][gpu["name"]][nic] for nic in pairs.values()) == [
            "NODE"] * 3 + ["PXB"] + ["SYS"] * 4
    assert len(drawn("--sysfs", tree.sys)[0]) == 2 + 8 + 24 + 16
