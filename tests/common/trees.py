"""Made-up copies of /sys, laid out and linked as the kernel's is."""
import os

STANDARD = dict.fromkeys("""
    port_xmit_data port_rcv_data port_xmit_packets port_rcv_packets port_xmit_wait
    port_xmit_discards VL15_dropped symbol_error port_rcv_errors link_downed
    local_link_integrity_errors""".split(), 0)
MELLANOX, NVIDIA, BRIDGE = 0x15b3, 0x10de, 0x060400


def write(directory, **files):
    """Each file changes at one instant, as a reader may be at it."""
    directory.mkdir(parents=True, exist_ok=True)
    for name, value in files.items():
        (directory / ".new").write_text(f"{value}\n")
        (directory / ".new").replace(directory / name)


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.is_symlink():
        path.symlink_to(os.path.relpath(target, path.parent))


class Tree:
    def __init__(self, directory, nodes=()):
        """`nodes` has the CPUs of each NUMA node."""
        self.sys = directory / "sys"
        (self.sys / "class/infiniband").mkdir(parents=True)
        for number, cpus in enumerate(nodes):
            write(self.sys / f"devices/system/node/node{number}", cpulist=cpus)

    def pci(self, *path, node=-1, kind=0x020700, vendor=MELLANOX, model=0x1021, driver=None,
            bridge_vendor=0x8086):
        """A function under the bridges before it in `path`, which starts on a root bus."""
        directory = self.sys / "devices" / f"pci{path[0].rsplit(':', 1)[0]}"
        for address in path:
            directory /= address
            write(directory, numa_node=node, vendor=f"{bridge_vendor:#06x}",
                  **{"class": f"{BRIDGE:#08x}"})
            link(self.sys / "bus/pci/devices" / address, directory)
        write(directory, vendor=f"{vendor:#06x}", device=f"{model:#06x}",
              current_link_speed="32.0 GT/s PCIe", current_link_width=16,
              max_link_speed="32.0 GT/s PCIe", max_link_width=16, **{"class": f"{kind:#08x}"})
        if driver:
            link(directory / "driver", self.sys / "bus/pci/drivers" / driver)
        return directory

    def gpu(self, *path, **options):
        return self.pci(*path, **{"kind": 0x030200, "vendor": NVIDIA, "model": 0x2330,
                                  "driver": "nvidia", **options})

    def nic(self, name, parent=None, port=1, counters=STANDARD, hw=None, **files):
        """Returns the port's directory. With no parent, it is a software device."""
        device = (parent or self.sys / "devices/virtual") / "infiniband" / name
        directory = device / f"ports/{port}"
        write(directory, **{"state": "4: ACTIVE", "phys_state": "5: LinkUp",
                            "rate": "400 Gb/sec (4X NDR)", "link_layer": "InfiniBand", **files})
        if counters:
            write(directory / "counters", **counters)
        if hw:
            write(directory / "hw_counters", **{"lifespan": 10, **hw})
        if parent:
            link(device / "device", parent)
        link(self.sys / "class/infiniband" / name, device)
        return directory

    def card(self, name, driver="mlx5_core", node=-1, **options):
        """A NIC in a slot of its own."""
        bus = len(list((self.sys / "class/infiniband").iterdir())) + 1
        return self.nic(name, self.pci(f"0000:{bus:02x}:00.0", f"0000:{bus + 128:02x}:00.0",
                                       driver=driver, node=node), **options)

    def netdev(self, name, parent=None, **files):
        """An interface that is up. With no parent, it is a virtual one."""
        directory = (parent or self.sys / "devices/virtual") / "net" / name
        write(directory, **{"operstate": "up", "speed": 200000, "carrier_changes": 1,
                            "carrier_down_count": 0, **files})
        write(directory / "statistics", tx_bytes=0, rx_bytes=0, tx_packets=0, rx_packets=0)
        if parent:
            link(directory / "device", parent)
        link(self.sys / "class/net" / name, directory)
        return directory

    def bond(self, name, *members):
        directory = self.netdev(name)
        write(directory / "bonding")
        for member in members:
            self.enslave(directory, member)
        return directory

    @staticmethod
    def enslave(bond, member):
        write(member / "bonding_slave", state="active", mii_status="up")
        link(member / "master", bond)
        link(bond / f"lower_{member.name}", member)

    def roce(self, name, netdev, parent=None, **options):
        """A RoCE port whose GIDs name that interface."""
        directory = self.nic(name, parent, link_layer="Ethernet", **options)
        write(directory / "gid_attrs/ndevs", **{"0": netdev})
        return directory


def gpu_server(directory):
    """
    Two nodes, each with two host bridges. Under each is a switch, and under that two more, which
    each hold GPU n and mlx5_n. A management controller has a display.
    """
    tree = Tree(directory, ["0-55,112-167", "56-111,168-223"])
    for n in range(8):
        base, inner = 0x10 + n // 2 * 0x30, 0x13 + n // 2 * 0x30 + n % 2 * 8
        path = [f"0000:{base:02x}:01.0", f"0000:{base + 1:02x}:00.0",
                f"0000:{base + 2:02x}:0{n % 2}.0", f"0000:{inner:02x}:00.0"]
        tree.gpu(*path, f"0000:{inner + 1:02x}:00.0", f"0000:{inner + 2:02x}:00.0", node=n // 4)
        tree.nic(f"mlx5_{n}", tree.pci(*path, f"0000:{inner + 1:02x}:01.0",
                                       f"0000:{inner + 3:02x}:00.0", node=n // 4,
                                       driver="mlx5_core"))
    tree.pci("0000:00:1c.0", "0000:02:00.0", node=0, kind=0x030000, vendor=0x1a03)
    return tree
