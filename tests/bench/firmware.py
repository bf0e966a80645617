"""The firmware commands that each command gives, by the models' logs."""
import contextlib
import time
from pathlib import Path

from figures import verdict
from harness import RDMASNOOP, wait_for
from model import Model, busiest_second
from screen import Screen
from tenants import NOBODY

LIMIT = 250
SECONDS = 8
IDLE_REPORTS = 20
QPS_ON_A_DEVICE = 50


def commands_since(models, marks):
    """On one clock: the marks were made within milliseconds of each other."""
    return [command._replace(time=command.time - mark.time)
            for model, mark in zip(models, marks) for command in model.log(mark)]


@contextlib.contextmanager
def running(lab, *arguments):
    snoop = lab.snoop(*arguments)
    yield
    snoop.stop()


@contextlib.contextmanager
def several(lab, *commands):
    with contextlib.ExitStack() as stack:
        for arguments in commands:
            stack.enter_context(running(lab, *arguments))
        yield


@contextlib.contextmanager
def top(lab, *launcher):
    with Screen(lab.directory, *launcher, RDMASNOOP, "top", size=(100, 50)) as screen:
        screen.expect("workload")
        yield


@contextlib.contextmanager
def waiting_for_qps(lab):
    process = lab.spawn(RDMASNOOP, "qps", "--wait", 1000000)
    yield
    process.kill()
    process.wait()


def idle_port(lab, model):
    snoop = lab.snoop("-j", "-d", "mlx5_0")
    counts = []
    for number in range(1, IDLE_REPORTS + 2):
        wait_for(lambda: len(snoop.reports()) >= number, "a report")
        counts.append(sum(model.commands().values()))
    snoop.stop()
    costs = [after - before for before, after in zip(counts, counts[1:])]
    print(f"  an idle RoCE port: {sum(costs) / len(costs):.1f} a report, {max(costs)} at most")
    return verdict(max(costs) <= 5, "at most 5 a report")


def of_every_command(lab):
    models = [Model(unit) for unit in range(len(list(Path("/sys/class/infiniband").glob("mlx5*"))))]
    met = [idle_port(lab, models[0])]
    load = lab.workload(*(command for model in models for command in (
        f"open {model.device}", f"idle {QPS_ON_A_DEVICE}", "create rc post 64", "connect")))
    runs = {
        "table": running(lab),
        "hist": running(lab, "hist"),
        "events": running(lab, "events"),
        "serve": running(lab, "serve"),
        "record": running(lab, "record", "-o", lab.directory / "one.jsonl"),
        "top": top(lab),
        "top without root": top(lab, *NOBODY),
        "ports": running(lab, "ports"),
        "qps --wait": waiting_for_qps(lab),
        "serve and record": several(lab, ["serve"], ["record", "-o", lab.directory / "two.jsonl"]),
    }
    print(f"  {len(models)} busy ports and {len(models) * (QPS_ON_A_DEVICE + 2)} QPs, "
          "from start-up to exit:")
    peaks = []
    for name, run in runs.items():
        # Root and another user each have a limit, so one run's last second must not be the next's.
        time.sleep(1.1)
        marks = [model.mark() for model in models]
        with run:
            end = time.monotonic() + SECONDS
            while time.monotonic() < end:
                load.do("murmur 1")
                time.sleep(0.05)
        commands = commands_since(models, marks)
        peaks.append(busiest_second(commands))
        print(f"  {name}: {peaks[-1]} in the busiest second, {len(commands)} in all", flush=True)
    return all([*met, verdict(0 < min(peaks) and max(peaks) <= LIMIT,
                              f"no second with more than {LIMIT}")])
