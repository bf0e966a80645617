"""Asking `rdmasnoop why` about a job that is already running."""
import json

from harness import RDMASNOOP, run

# Of a watch. A hang shows in any; a straggler has to be late several times.
HANG_SECONDS, SLOW_SECONDS = 1.5, 5
# Between collectives, so that the ranks leave the emulated CPUs some time.
COMPUTE = 0.05


def why(lab, seconds, *options):
    return json.loads(run(RDMASNOOP, "why", *lab.options, "-j", seconds, *options).stdout)


def record(hosts, seconds, *options):
    """Records each host at about the same time, as srun would. Returns the files."""
    paths = [host.directory / f"why{len(host.processes)}.jsonl" for host in hosts]
    recorders = [host.spawn(*host.recorder(path, "--duration", seconds, *options))
                 for host, path in zip(hosts, paths)]
    assert [recorder.wait() for recorder in recorders] == [0] * len(hosts)
    return paths


def why_of(*paths):
    return json.loads(run(RDMASNOOP, "why", "-j", *paths).stdout)


def blamed(answer):
    """The verdict, and each suspect's cause, rank and pid."""
    return answer["verdict"], [(each["cause"], each["rank"], each["pid"])
                               for each in answer["suspects"]]


def path_ends(answer):
    """The ranks at the ends of the one path that is blamed."""
    [suspect] = answer["suspects"]
    assert suspect["cause"] == "path", suspect
    return {end["rank"] for end in (suspect, suspect["peer"]) if end}


def stuck_waits(answer):
    return {(wait["from"]["rank"], wait["to"] and wait["to"]["rank"])
            for wait in answer["waits"] if wait["stuck"]}
