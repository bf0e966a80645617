"""`rdmasnoop why`, started after the fault, on jobs whose ranks share one host."""
import json

import pytest

import metrics
from collective import HEALTHY, VARIANTS, CollectiveJob
from harness import HAS_BTF, RDMASNOOP, run, wait_for
from mpi import MpiJob, needs_mpi
from why import (COMPUTE, HANG_SECONDS, SLOW_SECONDS, blamed, path_ends, record, stuck_waits, why,
                 why_of)

needs_rxe_btf = pytest.mark.skipif(not HAS_BTF, reason="rxe's queues are read by its BTF")
RXE = pytest.param("rxe0", marks=needs_rxe_btf)


def started(lab, ranks=4, **options):
    job = CollectiveJob([lab] * ranks, **{"compute": COMPUTE, **options})
    job.start()
    return job


@pytest.mark.every_kernel
@pytest.mark.every_stack
@pytest.mark.infiniband
@pytest.mark.vendor
def test_a_rank_that_is_absent_is_named_and_not_those_that_wait_for_it(lab):
    job = started(lab)
    job.absent(2)
    job.await_rest()
    answer = why(lab, HANG_SECONDS)
    assert blamed(answer) == ("hung", [("not_sending", 2, job.pids[2])])
    assert stuck_waits(answer) == {(3, 2), (0, 3), (1, 0)}


@pytest.mark.parametrize("device, pattern", [
    ("mlx5_0", "ring"), ("mlx5_0", "tree"), pytest.param("rxe0", "ring", marks=needs_rxe_btf)])
def test_each_fault_of_a_rank_has_its_cause(lab, device, pattern):
    job = started(lab, device=device, pattern=pattern)
    for fault, rank, cause in ((job.absent, 0, "not_sending"), (job.stop, 3, "stopped"),
                               (job.stop_polling, 1, "not_polling")):
        fault(rank)
        job.await_rest()
        assert blamed(why(lab, HANG_SECONDS)) == ("hung", [(cause, rank, job.pids[rank])])
        job.resume(rank)
        job.start()
    job.kill(2)
    job.await_rest()
    assert blamed(why(lab, HANG_SECONDS)) == ("hung", [("gone", 2, None)])


def test_every_variant_of_the_protocol_is_followed(lab):
    """The jobs hang side by side, each at another rank."""
    jobs = {}
    for number, (name, variant) in enumerate(VARIANTS.items()):
        job = jobs[name] = started(lab, ranks=3, environment={"SLURM_JOB_ID": number + 1},
                                   **variant)
        job.absent(number % 3)
    for job in jobs.values():
        job.await_rest()
    answer = why(lab, HANG_SECONDS)
    assert {(each["job"]["id"], each["cause"], each["pid"]) for each in answer["suspects"]} == {
        (str(number + 1), "not_sending", job.pids[number % 3])
        for number, job in enumerate(jobs.values())}
    assert blamed(why(lab, HANG_SECONDS, "--job", 2))[1] == [
        ("not_sending", 1, jobs["adaptive"].pids[1])]


@pytest.mark.parametrize("pattern", ["ring", "tree"])
def test_a_slow_rank_is_a_straggler(lab, pattern):
    job = started(lab, pattern=pattern)
    job.slow(1, 0.6)
    assert blamed(why(lab, SLOW_SECONDS)) == ("straggler", [("slow", 1, job.pids[1])])


def test_a_slow_path_is_not_blamed_on_a_rank(lab, model):
    job = started(lab)
    model.delay(*job.qpns(1, role="send"), 0.15)
    answer = why(lab, SLOW_SECONDS)
    assert (answer["verdict"], path_ends(answer)) == ("straggler", {1, 2})


@pytest.mark.parametrize("role", ["send", "recv"])
def test_a_dead_path_is_not_blamed_on_a_rank(lab, model, role):
    """The clear-to-send messages that a receiver loses ask for no CQE."""
    job = started(lab)
    if role == "recv":
        job.pause()
    model.drop(*job.qpns(1 if role == "send" else 2, role=role))
    job.ask("forever")
    job.await_rest()
    answer = why(lab, HANG_SECONDS)
    assert (answer["verdict"], path_ends(answer)) == ("hung", {1, 2})


@pytest.mark.parametrize("profile", HEALTHY)
def test_nobody_is_blamed_in_a_healthy_job(lab, profile):
    job = CollectiveJob([lab] * 4, **HEALTHY[profile])
    job.start()
    assert blamed(why(lab, SLOW_SECONDS)) == ("healthy", [])


def test_a_job_between_collectives_is_idle_though_its_receives_are_posted(lab):
    started(lab, prepost=True).pause()
    answer = why(lab, HANG_SECONDS)
    assert (blamed(answer), answer["waits"]) == (("idle", []), [])


def test_a_recording_gives_the_verdict_and_the_stalls_view_the_state(lab):
    job = started(lab, environment={"SLURM_JOB_ID": 42})
    job.stop(1)
    job.await_rest()
    assert blamed(why_of(*record([lab], HANG_SECONDS))) == ("hung", [("stopped", 1, job.pids[1])])
    heading, *lines = run(RDMASNOOP, *lab.options, "--job", 42, "--view", "stalls", 1,
                          1).stdout.splitlines()[1:]
    assert {"JOB", "RANK", "PROCESS"} <= set(heading.split())
    assert [int(line.split()[0]) for line in lines if " stopped " in line] == [job.pids[1]] * 2
    report = json.loads(run(RDMASNOOP, *lab.options, "--job", 42, "-j", 1, 1).stdout)
    assert {row["rank"] for row in report["rows"] if row["process_state"] == "stopped"} == {1}


@needs_mpi
@pytest.mark.long
@pytest.mark.parametrize("device", ["mlx5_0", RXE])
def test_a_stopped_rank_of_open_mpi_is_named(lab, model, device):
    job = MpiJob(lab, model, device=device)
    job.start(compute=COMPUTE)
    assert blamed(why(lab, 3)) == ("healthy", [])
    job.stop(2)
    job.await_quiet()
    assert blamed(why(lab, HANG_SECONDS)) == ("hung", [("stopped", 2, job.pids[2])])
    job.resume(2)
    if device == "rxe0":
        job.absent(1)
        job.await_quiet()
        assert blamed(why(lab, HANG_SECONDS)) == ("hung", [("not_polling", 1, job.pids[1])])
        job.resume(1)
    # Every rank is in a long compute phase.
    job.pause()
    assert not why(lab, HANG_SECONDS)["suspects"]
    job.kill()


def test_serve_counts_the_time_in_which_each_rank_waits(lab):
    job = started(lab)
    job.absent(2)
    job.await_rest()
    lab.snoop("serve", "--by", "process")

    def read():
        text = metrics.page()
        return metrics.total(text, "last_interval_timestamp_seconds"), [
            metrics.total(text, "waiting_seconds_total", pid=str(pid)) for pid in job.pids]

    start, before = wait_for(lambda: None not in (now := read())[1] and now, "the series")
    end, after = wait_for(lambda: (now := read())[0] > start + 2.5 and now, "three intervals")
    assert [(new - old) / (end - start) for new, old in zip(after, before)] == pytest.approx(
        [1, 1, 0, 1], abs=0.2)


def test_the_alert_fires_for_a_job_that_waits_and_moves_nothing(tmp_path):
    def series(name, pod, each_minute):
        return {"series": f'rdmasnoop_{name}{{instance="a", pod="{pod}"}}',
                "values": f"0+{each_minute}x10"}

    (tmp_path / "test.yml").write_text(json.dumps({
        "rule_files": [str(metrics.DEPLOY / "alerts.yml")],
        "tests": [{
            "interval": "1m",
            "input_series": [series(name, pod, value) for pod, values in (
                ("hung", (60, 0)), ("busy", (60, 10**9)), ("computing", (0, 0)))
                for name, value in zip(("waiting_seconds_total", "bytes_total"), values)],
            "promql_expr_test": [{
                "expr": 'count by (pod) (ALERTS{alertstate="firing"})', "eval_time": "6m",
                "exp_samples": [{"labels": '{pod="hung"}', "value": 1}]}]}]}))
    run(metrics.PROGRAMS / "promtool", "test", "rules", tmp_path / "test.yml")
