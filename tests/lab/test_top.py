"""`rdmasnoop top` in tmux, on live traffic. tests/cli/test_top.py has the terminal's own cases."""
import contextlib
import json
import threading

import pytest

from harness import PATIENCE, PEER, RDMASNOOP, SANITIZED, run
from screen import Screen
from tenants import NOBODY, PAIR, Pod, inside, slurm_step
from trees import Tree

RATE = r"[~>]?[\d.]+[kMG]b/s"


def top(lab, *arguments, launcher=(), program=RDMASNOOP, size=(80, 24)):
    return Screen(lab.directory, *launcher, program, "top", *lab.options, "0.5", *arguments,
                  size=size)


@contextlib.contextmanager
def repeating(commands):
    """Has each workload do its command again and again."""
    done = threading.Event()

    def repeat():
        while not done.wait(0.1):
            for load, command in commands.items():
                load.do(command)

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join(2 * PATIENCE)
        assert not thread.is_alive()


@pytest.mark.every_kernel
@pytest.mark.long
def test_from_ports_down_to_a_failure(lab):
    trainer = lab.workload("name trainer", *PAIR, "long 4096",
                           launcher=inside(Pod("research", "llm-0", "torch").cgroup))
    rank = lab.workload("name rank", "open rxe0", "create rc post 64", "connect",
                        launcher=inside(slurm_step(4242, 0)))
    sender, receiver = (end["qpn"] for end in trainer.ends)
    peer = PEER["mlx5_0"]
    with top(lab, program=SANITIZED) as screen:
        with repeating({trainer: "burst 512 16", rank: "sends 2"}):
            screen.expect(rf"^mlx5_0/1 +100Gb/s TX +{RATE} \[\| +\] .*[▂-█]",
                          r"^rxe0/1 .* TX +[\d.]+k?[pb]/s", r"\[process\]",
                          rf"^ *{trainer.pid} trainer .* {RATE} .*\n *{rank.pid} rank ")
            screen.press("Tab")
            screen.expect(r"\[container\]", rf"^torch .* {RATE}")
            screen.press("Tab")
            screen.expect(r"\[pod\]", rf"^research/llm-0 .* {RATE}")
            screen.press("Tab")
            screen.expect(r"\[job\]", r"^4242\.0 ")
            screen.press("BTab", "BTab", "BTab", "S")
            screen.expect("sort: COMM", r" rank .*\n.* trainer ")
            screen.press("/", "T", "R", "A", "Enter")
            screen.expect(" 1/1$", " trainer ", without=[" rank "])

            screen.press("s", "Enter")
            # With QP numbers of four digits, 80 columns have no room for the type.
            screen.expect(rf"^process {trainer.pid} trainer > \[qp\]",
                          rf"^mlx5_0/1 +{sender} (RC +)?{peer} +({receiver} +)?{RATE}.*\n"
                          rf"mlx5_0/1 +{receiver} (RC +)?{peer} ")
            screen.press("Tab")
            screen.expect(r"\[peer\].* 1/1$", rf"^{peer} .* {RATE}")
            screen.press("Tab", "j")
            screen.expect(" 2/2$")
            screen.press("Up", "Enter")
            screen.expect(rf"qp mlx5_0/1 {sender} > \[detail\]", "^No recent failures",
                          r"^ +4096 -> 8191 +: [1-9]\d* +\|\*{20} ")
        trainer.do("fail")
        screen.expect("^Recent failures", "REM_ACCESS_ERR")
        screen.press("Escape")
        screen.expect(r"\[qp\]")
        screen.press("Left", "c")
        screen.expect(r"^mlx5_0/1 +port_xmit_data +[1-9]")
        screen.press("/", "s", "e", "n", "t", "Enter")
        screen.expect(r"^rxe0/1 +sent_pkts +[1-9]")
        screen.press("q")
        screen.expect_restored(0)


def test_without_root(lab):
    load = lab.workload("name trainer", *PAIR)
    with top(lab, launcher=NOBODY) as screen, repeating({load: "chain 100"}):
        screen.expect(rf"^mlx5_0/1 .* TX +{RATE}", rf"^ *{load.pid} trainer .* 2 +- +- ",
                      "^! not root: sudo would add")
        screen.press("/", "t", "r", "Enter", "Enter")
        screen.expect(*(rf"^mlx5_0/1 +{end['qpn']} RC " for end in load.ends))


@pytest.mark.long
def test_process_on_the_wrong_numa_node(lab):
    """The guest has one node, so a made-up /sys puts its two CPUs on two."""
    Tree(lab.directory, ["0", "1"]).card("mlx5_0", node=1)
    far, near = (lab.workload(f"name {name}", *PAIR, launcher=["taskset", "-c", cpus])
                 for name, cpus in (("far", "0"), ("near", "0,1")))
    with top(lab, "--host-root", lab.directory) as screen:
        with repeating({far: "chain 10", near: "chain 10"}):
            screen.expect(rf"^! {far.pid} \(far\) uses mlx5_0, on NUMA node 1, where it may not",
                          rf"near .* {RATE}", without=[r"\(near\)"])

    lab.admit_all()
    report = run(*NOBODY, RDMASNOOP, "doctor", "-j", "--host-root", lab.directory, "-p",
                 f"{far.pid},{near.pid}", check=False).stdout
    assert {row["subject"]: row["status"] for row in json.loads(report)["rows"]
            if row["check"] == "numa"} == {f"{far.pid} (far)": "warn", f"{near.pid} (near)": "ok"}
