"""The CPU and memory of `report`, on a recording and on one ten times as long. Needs no guest."""
import json
import resource
import statistics
import subprocess

import recordings
from figures import ratio_interval, spell_ratio, verdict
from harness import RDMASNOOP

INTERVALS, PROCESSES, QPS = 500, 8, 4
ROUNDS = 10
FORMATS = ["text", "json", "csv", "perfetto"]


def intervals(count):
    """Every interval has new QPs, a registration and a failure."""
    for number in range(count):
        owner = {"pid": 1, "start": 1, "comm": "rank1"}
        yield [*(recordings.row(pid, 1 + number % 7, 64 << qp, qpn=number * QPS + qp)
                 for pid in range(1, PROCESSES + 1) for qp in range(QPS)),
               {"event": "reg_mr", "duration_ns": 1000, "length": 4096, **owner},
               {"event": "completion_error", "error": "RETRY_EXC_ERR", **owner}]


def write_trace(path, count):
    span = {"ph": "X", "name": "step", "pid": 1, "tid": 1, "ts": recordings.EPOCH * 1e6, "dur": 1e6}
    path.write_text(json.dumps({"traceEvents": [span] * count * 100}))
    return path


def cost(name, path, trace):
    """Seconds of CPU and peak megabytes. A child of Python's would inherit Python's peak."""
    options = {"merge": ["--merge", trace],
               "by peer": ["--by", "peer"]}.get(name, ["--format", name])
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = subprocess.run(["time", "-f", "%M", RDMASNOOP, "report", path, *options], check=True,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, timeout=600).stderr
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return sum(after[:2]) - sum(before[:2]), int(peak) * 1024 / 1e6


def one_round(name, short, long):
    """Ten short runs surround the long one, since the machine's speed wanders."""
    costs = [cost(name, *files) for files in [short] * 5 + [long] + [short] * 5]
    of_long = costs.pop(5)
    return [statistics.mean(values) for values in zip(*costs)], of_long


def on_ten_times_the_input(lab):
    inputs = [(recordings.write(lab.directory / f"{count}.jsonl", intervals(count)),
               write_trace(lab.directory / f"{count}.json", count))
              for count in (INTERVALS, 10 * INTERVALS)]
    size = inputs[1][0].stat().st_size / 1e6
    times, memories = [], []
    for name in *FORMATS, "merge", "by peer":
        rounds = [one_round(name, *inputs) for _ in range(ROUNDS)]
        time, memory = ([long[i] / short[i] for short, long in rounds] for i in (0, 1))
        seconds, megabytes = rounds[-1][1]
        print(f"  {name}: time x{spell_ratio(time)}, memory x{spell_ratio(memory)}; "
              f"{size:.0f} MB took {seconds:.1f} s and {megabytes:.1f} MB", flush=True)
        times.append(ratio_interval(time)[0])
        memories.append(ratio_interval(memory)[0])
    return all([verdict(max(times) <= 11, "ten times the time, give or take one"),
                verdict(max(memories) <= 1.1, "the same memory, give or take a tenth")])
