"""The time that --source probe adds to a post, against bpftrace doing the same sums."""
import os
import re
import shutil
import signal
from pathlib import Path

from figures import ratio_interval, spell, spell_ratio, verdict
from harness import PATIENCE, WORKLOAD, posted, run

# Many short rounds in turn, since the machine's speed wanders.
ROUNDS = 120
POSTS = 1600

# The scripts take one WR in a call, with one SGE, which is all that is posted.
COMMIT = """{{
    $call = @call[tid];
    if (retval == 0) {{
        @wrs[$call.0, $call.1] = count();
        @bytes[$call.0, $call.1] = sum($call.2);
        @sizes[$call.0, $call.1] = hist($call.2);
    }}
    delete(@call[tid]);
}}"""
SCRIPTS = {
    "post": """
        uprobe:{post_send} {{
            $sge = *uptr((uint64 *)(arg1 + 16));
            @call[tid] = (arg0, (uint64)*uptr((uint32 *)(arg1 + 28)),
                          (uint64)*uptr((uint32 *)($sge + 8)));
        }}
        uretprobe:{post_send} """ + COMMIT,
    "wr": """
        uprobe:{wr_start} {{ @op[tid] = 255; }}
        uprobe:{wr_rdma_write} {{ @op[tid] = 0; }}
        uprobe:{wr_set_sge} {{ @size[tid] = (uint32)arg3; }}
        uprobe:{wr_complete} {{ @call[tid] = (arg0, @op[tid], @size[tid]); }}
        uretprobe:{wr_complete} """ + COMMIT,
}


def start_workload(lab, api, name):
    """With a libmlx5 of its own, so that it runs nobody else's probes."""
    directory = lab.directory / f"{api}-{name}"
    directory.mkdir()
    library = shutil.copy(re.search(r"/\S+libmlx5\S+", run("ldd", WORKLOAD).stdout)[0], directory)
    load = lab.workload("open mlx5_0", f"create rc {api} 4096", "connect",
                        launcher=["env", f"LD_LIBRARY_PATH={directory}", "taskset", "-c", "0"])
    return load, library


def start_bpftrace(lab, api, load, library, pid=None):
    """`load` gives the places of the functions. It is the one traced unless there is a `pid`."""
    maps = Path(f"/proc/{load.pid}/maps").read_text().splitlines()
    base = next(int(line.split("-")[0], 16) for line in maps if line.endswith(library))
    places = {name: f"{library}:{address - base:#x}"
              for name, address in load.state["functions"].items()}
    script = SCRIPTS[api].format(**places) + 'interval:s:1 /!@up/ { @up = 1; printf("up\\n"); }'
    bpftrace = lab.spawn("bpftrace", "--unsafe", "-q", "--no-warnings", "-B", "line",
                         "-p", pid or load.pid, "-e", script)
    assert bpftrace.stdout.readline() == "up\n"
    return bpftrace


def microseconds_a_post(load):
    load.do(f"burst {POSTS} 1")
    return 1e6 * load.pairs[0]["seconds"] / POSTS


def compare(lab, api):
    (plain, _), (ours, _), (theirs, library) = (start_workload(lab, api, name)
                                                for name in ("plain", "ours", "theirs"))
    snoop = lab.probe("-j", "-p", ours.pid)
    bpftrace = start_bpftrace(lab, api, theirs, library)
    times = {plain: [], ours: [], theirs: []}
    for number in range(ROUNDS):
        for load in list(times)[::1 if number % 2 else -1]:
            times[load].append(microseconds_a_post(load))

    os.killpg(bpftrace.pid, signal.SIGINT)
    sums = bpftrace.communicate(timeout=PATIENCE)[0]
    assert posted(snoop.stop().rows()) == posted(ours.ends)
    assert tuple(int(re.search(rf"@{name}\[.*\]: (\d+)", sums)[1])
                 for name in ("wrs", "bytes")) == posted(theirs.ends)["write"]
    added = {load: [time - base for time, base in zip(times[load], times[plain])]
             for load in (ours, theirs)}
    ratios = [mine / other for mine, other in zip(added[ours], added[theirs])]
    print(f"  {api}: untraced {spell(times[plain], 1)} us; rdmasnoop adds "
          f"{spell(added[ours], 1)} us; bpftrace {spell(added[theirs], 1)} us")
    print(f"  {api}: rdmasnoop / bpftrace: {spell_ratio(ratios)}", flush=True)
    return ratio_interval(ratios)[0]


def against_bpftrace(lab):
    return verdict(max(compare(lab, api) for api in SCRIPTS) <= 1, "no more than bpftrace's")
