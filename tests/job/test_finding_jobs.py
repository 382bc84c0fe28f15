"""From any of its processes, or from none, `unknot job` finds the whole job under each launcher."""

import contextlib
import json
import sys
import uuid

import pytest

from harness.jobs import QUICKLY, Job
from harness.matrix import newest_torch, torch_interpreters
from harness.program import Program, descendants
from harness.reports import unknot
from harness.settings import SOAK

TORCHES = torch_interpreters()
SLEEPER = "import time; print('READY', flush=True); time.sleep(3600)"


def roles(report):
    return {each["pid"]: (each["membership"]["role"], each["rank"]) for each in report["processes"]}


@pytest.mark.parametrize("launcher", ["torchrun", "spawn", "mpirun"])
def test_the_launcher_a_rank_and_a_worker_lead_to_the_same_job(launcher):
    for torch in TORCHES if SOAK else [newest_torch() if launcher == "torchrun" else TORCHES[0]]:
        with Job(torch, "worker-file", launcher=launcher) as job:
            report = job.settled_report()
            (worker,) = descendants(job.ranks[1])
            found = roles(report)
            assert found.keys() == {job.pid, *descendants(job.pid)}
            assert [found[pid] for pid in (job.pid, *job.ranks, worker)] == [
                ("launcher", None),
                ("rank", 0),
                ("rank", 1),
                ("worker", None),
            ]
            assert report["findings"][0]["ranks"] == [1]
            for pid in (job.ranks[0], worker):
                assert roles(job.report("--samples", "1", pid=pid)) == found
            assert "worker of rank 1" in unknot("job", job.pid, "--rank", "1", *QUICKLY).stdout


def test_a_rank_that_never_started_is_missing():
    with Job(newest_torch(), "absent") as job:
        (main,) = job.settled_report()["findings"]
    assert (main["kind"], main["ranks"]) == ("missing-rank", [2])
    assert "init_process_group" in " ".join(main["evidence"])


@contextlib.contextmanager
def ranks_by_hand(ranks, **variables):
    """They only sleep, so nothing listens at the address that they are told."""
    env = {"TORCHELASTIC_RUN_ID": uuid.uuid4().hex, "MASTER_ADDR": "192.0.2.1", **variables}
    with contextlib.ExitStack() as stack:
        programs = [
            stack.enter_context(Program(sys.executable, "-c", SLEEPER, env={**env, "RANK": str(rank)}))
            for rank in ranks
        ]
        yield env["TORCHELASTIC_RUN_ID"], [program.wait_until_asleep().pid for program in programs]


@pytest.mark.parametrize(("local_size", "missing"), [("2", None), ("3", [2])])
def test_a_host_that_was_not_asked_is_no_missing_rank(local_size, missing):
    with ranks_by_hand([0, 1], WORLD_SIZE="6", LOCAL_WORLD_SIZE=local_size) as (name, pids):
        report = json.loads(unknot("job", "--id", name, "--json", *QUICKLY).stdout)
        text = unknot("job", pids[1], *QUICKLY).stdout
    assert [each["pid"] for each in report["processes"]] == pids
    assert [each["ranks"] for each in report["findings"] if each["kind"] == "missing-rank"] == [
        missing
    ] * bool(missing)
    assert f"ranks {local_size}-5 were not seen: no other host was asked" in text


def test_several_jobs_are_listed_and_none_is_an_error():
    with ranks_by_hand([0, 1], WORLD_SIZE="2", MASTER_PORT="1") as (name, first):
        with ranks_by_hand([0], WORLD_SIZE="1", MASTER_PORT="2", TORCHELASTIC_RUN_ID=name) as (_, second):
            several = unknot("job", "--id", name)
    assert (several.returncode, several.stdout) == (2, "")
    listed = [line.split()[2:5] for line in several.stderr.splitlines()[:2]]
    assert listed == [[str(first[0]), "2", "ranks"], [str(second[0]), "1", "rank"]]
    none = unknot("job", "--id", name)
    assert none.returncode == 1
    assert "no job" in none.stderr


def test_a_plain_script_is_found_from_its_worker():
    script = (
        "import multiprocessing as m, time; m.Process(target=time.sleep, args=(3600,)).start(); " + SLEEPER
    )
    with Program(sys.executable, "-c", script) as program:
        (worker,) = descendants(program.pid)
        report = json.loads(unknot("job", worker, "--json", *QUICKLY).stdout)
    assert [(each["pid"], each["rank"]) for each in report["processes"]] == [
        (program.pid, None),
        (worker, None),
    ]


def test_ranks_that_a_script_sets_for_itself_are_found(tmp_path):
    script = tmp_path / "train.py"
    script.write_text("import os, sys; os.environ.update(RANK=sys.argv[1], WORLD_SIZE='2')\n" + SLEEPER)
    with Program(sys.executable, script, 0) as first, Program(sys.executable, script, 1) as second:
        report = json.loads(unknot("job", second.pid, "--json", "--samples=1").stdout)
    assert roles(report) == {first.pid: ("rank", 0), second.pid: ("rank", 1)}


def test_ranks_from_several_shells_are_one_job_unless_a_rank_comes_twice(tmp_path):
    def start(stack, name, rank):
        (tmp_path / name).write_text(SLEEPER)
        command = f'RANK={rank} WORLD_SIZE=1777 "$@"; true'
        shell = stack.enter_context(Program("/bin/sh", "-c", command, "sh", sys.executable, tmp_path / name))
        return descendants(shell.pid)[0]

    def found_from(pid):
        return list(roles(json.loads(unknot("job", pid, "--json", "--samples=1").stdout)))

    with contextlib.ExitStack() as stack:
        first = [start(stack, "a.py", rank) for rank in (0, 1)]
        assert found_from(first[1]) == first
        second = [start(stack, "b.py", rank) for rank in (0, 1)]
        assert (found_from(first[0]), found_from(second[0])) == (first, second)
