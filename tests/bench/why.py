"""How often `why` names the fault of a simulated job, and what it costs. Needs no guest.

WHY_CASES chooses the cases, as in "faults:0-99 healthy:7 hard:0-19". With WHY_KEEP=DIRECTORY, the
recordings of each are kept there, with the truth and the answer.
"""
import collections
import json
import os
import resource
import shutil
import statistics
import subprocess
from pathlib import Path

from figures import ratio_interval, spell_ratio, verdict
from harness import RDMASNOOP, TOP

SIMULATOR = TOP / "build/job-simulator"
CASES = "faults:0-999 healthy:0-199 hard:0-199"
# Added to a case's number, so that no two classes have the same jobs.
FIRST_SEED = {"faults": 0, "healthy": 1_000_000, "hard": 2_000_000}
OUTCOMES = ["right", "host only", "other verdict", "unnamed", "wrong"]
# The verdict and the cause.
EXPECTED = {
    "absent": ("hung", "not_sending"),
    "stopped": ("hung", "stopped"),
    "killed": ("hung", "gone"),
    "not-polling": ("hung", "not_polling"),
    "slow": ("straggler", "slow"),
    "slow-link": ("straggler", "path"),
    "dead-link": ("hung", "path"),
    "gpu-stall": ("hung", "not_sending"),
}
FAULTS_WITHOUT_QP = ["absent", "stopped", "killed", "slow"]
HOSTS, ROUNDS = (51, 512), 5

Result = collections.namedtuple("Result", "kind outcome has_cause")


def chosen_cases(text):
    for word in text.split():
        name, _, span = word.partition(":")
        first, _, last = span.partition("-")
        yield from ((name, number) for number in range(int(first), int(last or first) + 1))


def describe(name, number):
    """What the case is listed under, unless its fault, and the simulator's options."""
    if name == "faults":
        return None, []
    if name == "healthy":
        return None, ["--fault", "none"]
    return [("gpu-stall", ["--fault", "gpu-stall"]),
            ("no QP", ["--victim-without-qp", "--fault", FAULTS_WITHOUT_QP[number // 3 % 4]]),
            ("no recording", ["--lose-recording"])][number % 3]


def simulate(directory, seed, *options):
    """The truth, and the recordings."""
    shutil.rmtree(directory, ignore_errors=True)
    truth = subprocess.check_output([SIMULATOR, *map(str, [*options, seed, directory])],
                                    timeout=600)
    return json.loads(truth), sorted(directory.glob("*.jsonl"))


def judge_rank_suspect(suspect, victim):
    if suspect["cause"] == "path" or suspect["host"] not in (victim["host"], None):
        return "wrong"
    if any(suspect[key] not in (victim[key], None) for key in ("pid", "rank")):
        return "wrong"
    if suspect["rank"] is not None:
        return "right"
    return "host only" if suspect["host"] else "unnamed"


def judge_link_suspect(suspect, truth):
    victim, peer = truth["victim"], suspect.get("peer")
    if suspect["cause"] != "path":
        is_its_host = (suspect["host"], suspect["pid"], suspect["rank"]) == (
            victim["host"], None, None)
        return "host only" if is_its_host else "wrong"
    for end in filter(None, [suspect, peer]):
        if all(end[key] == victim[key] for key in ("host", "device", "port")):
            return "right"
    # It may point along a connection to the faulty port, whose host it cannot name.
    if (peer and peer["host"] is None and truth["unrecorded_host"] == victim["host"]
            and suspect["host"] in victim["peer_hosts"]):
        return "unnamed"
    return "wrong"


def judge(answer, truth):
    victim, suspects = truth["victim"], answer["suspects"]
    if not victim:
        if suspects:
            return "wrong"
        return "right" if answer["verdict"] in ("healthy", "idle") else "other verdict"
    outcomes = {judge_rank_suspect(suspect, victim) if "rank" in victim else
                judge_link_suspect(suspect, truth) for suspect in suspects}
    outcome = next((each for each in ("wrong", "right", "host only") if each in outcomes),
                   "unnamed")
    if outcome == "right" and answer["verdict"] != EXPECTED[truth["fault"]][0]:
        return "other verdict"
    return outcome


def run_case(directory, name, number):
    kind, options = describe(name, number)
    truth, files = simulate(directory, FIRST_SEED[name] + number, *options)
    answer = json.loads(subprocess.check_output([RDMASNOOP, "why", "-j", *files], timeout=600))
    (directory / "truth.json").write_text(json.dumps(truth))
    (directory / "answer.json").write_text(json.dumps(answer))
    outcome, fault, job = judge(answer, truth), truth["fault"], truth["job"]
    causes = sorted({suspect["cause"] for suspect in answer["suspects"]})
    if outcome == "wrong" or (outcome != "right" and name != "hard"):
        print(f"  {name}:{number} {outcome}: {fault} in {job['pattern']} of {job['ranks']} ranks "
              f"on {job['hosts']} hosts; {' '.join([answer['verdict'], *causes])}", flush=True)
    has_cause = outcome == "right" and (fault == "none" or causes == [EXPECTED[fault][1]])
    return Result(kind or fault, outcome, has_cause)


def share(results, outcome):
    return sum(result.outcome == outcome for result in results) / len(results)


def print_row(title, results):
    shares = [share(results, outcome) for outcome in OUTCOMES]
    shares.append(statistics.fmean(result.has_cause for result in results))
    print(f"  {title:16}{len(results):6}", *(f"{each:14.1%}" for each in shares), flush=True)


def print_table(classes):
    print(f"  {'':16} cases", *(f"{title:>14}" for title in [*OUTCOMES, "cause right"]))
    for name, results in classes.items():
        print_row(name, results)
        for kind in sorted({result.kind for result in results} - {"none"}):
            print_row(f"  {kind}", [result for result in results if result.kind == kind])


def on_seeded_faults(lab):
    classes, kept = collections.defaultdict(list), os.environ.get("WHY_KEEP")
    if kept:
        os.makedirs(kept, exist_ok=True)
    for name, number in chosen_cases(os.environ.get("WHY_CASES", CASES)):
        directory = Path(kept, f"{name}-{number}") if kept else lab.directory / "case"
        classes[name].append(run_case(directory, name, number))
    print_table(classes)
    met = [verdict(not share(results, "wrong"), f"{name}: nobody named wrongly")
           for name, results in classes.items()]
    if "faults" in classes:
        met.append(verdict(share(classes["faults"], "right") >= 0.97, "faults: 97% named rightly"))
    return all(met)


def cost(files):
    """Seconds of CPU and peak megabytes. A child of Python's would inherit Python's peak."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = subprocess.run(["time", "-f", "%M", RDMASNOOP, "why", "-j", *files], check=True,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, timeout=600).stderr
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return sum(after[:2]) - sum(before[:2]), int(peak) * 1024 / 1e6


def one_round(few, many):
    """Ten small runs surround the large one, since the machine's speed wanders."""
    costs = [cost(files) for files in [few] * 5 + [many] + [few] * 5]
    of_many = costs.pop(5)
    return [statistics.mean(values) for values in zip(*costs)], of_many


def on_ten_times_the_hosts(lab):
    ratios = []
    for pattern, fault in ("ring", "absent"), ("tree", "slow"):
        # With the rest given, one seed chooses the same settings for both sizes.
        inputs = [simulate(lab.directory / str(hosts), 1, "--ranks", 8 * hosts, "--ranks-per-host",
                           8, "--pattern", pattern, "--fault", fault)[1] for hosts in HOSTS]
        rounds = [one_round(*inputs) for _ in range(ROUNDS)]
        time, memory = ([many[i] / few[i] for few, many in rounds] for i in (0, 1))
        seconds, megabytes = rounds[-1][1]
        size = sum(path.stat().st_size for path in inputs[1]) / 1e6
        print(f"  {pattern}, {fault}: time x{spell_ratio(time)}, memory x{spell_ratio(memory)}; "
              f"{HOSTS[1]} hosts' {size:.0f} MB took {seconds:.1f} s and {megabytes:.1f} MB",
              flush=True)
        ratios += [ratio_interval(time)[0], ratio_interval(memory)[0]]
    return verdict(max(ratios) <= 11, "ten times the time and memory at most, give or take one")
