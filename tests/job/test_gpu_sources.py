"""A hung NCCL job tells the same story live, without a stop, in debuggers, from cores and from its files."""

import json
import os
import signal

import pytest

from harness.findings import look, words
from harness.gpu_jobs import GpuJob, cuda_torches, gpu_command
from harness.jobs import QUICKLY, own_network
from harness.matrix import debuggers
from harness.program import gcore, thread_state, wait_until
from harness.reports import reports_in, unknot
from harness.supervised import Supervised

NEWEST = cuda_torches()[-1]
each_release = pytest.mark.parametrize("torch", cuda_torches(), ids=str)
since_2_3 = pytest.mark.parametrize(
    "torch", [t for t in cuda_torches() if t.torch_release >= (2, 3)], ids=str
)
RECORDS = {"TORCH_NCCL_TRACE_BUFFER_SIZE": "7"}  # So small that the ring has wrapped.
TIMES_OUT = {"SCENE_TIMEOUT": "5", "TORCH_NCCL_WAIT_TIMEOUT_DUMP_MILSEC": "500"}


def verdict(report):
    main = report["findings"][0]
    return main["kind"], main["ranks"]


def groups_of(process):
    """Without what depends on the moment."""
    groups = json.loads(json.dumps(process["process_groups"]))
    for work in (work for group in groups for work in group["works"]):
        work.pop("age", None)
    return groups


@each_release
def test_groups_and_works_are_read_as_the_program_made_them(torch):
    with GpuJob(torch, "mesh-late") as job:
        stopped, running = job.settled_report(), job.settled_report("--no-stop")
    assert verdict(running) == verdict(stopped) == ("straggler", [3])
    assert groups_of(running["processes"][2]) == groups_of(stopped["processes"][2])
    groups = {group["members"]: group for group in stopped["processes"][2]["process_groups"]}
    assert {
        members: (group["rank"], group["enqueued"], group["completed"]) for members, group in groups.items()
    } == {
        "0-3": (2, 0, 0),
        "2-3": (0, 4, 3),
        "0,2": (1, 4, 3),
    }
    (work,) = groups["2-3"]["works"]
    assert (work["name"], work["number"], work["input_elements"]) == ("all_reduce", 4, 48)
    assert 0 < work["age"] < 1000


@since_2_3
def test_the_recorder_gives_the_line_that_issued_each_side(torch):
    with GpuJob(torch, "skipped-broadcast", env=RECORDS) as job:
        main = job.settled_report()["findings"][0]
    assert "rank 1 calls all_reduce under reduce_gradients (training.py:" in main["summary"]
    assert "ranks 0, 2 call broadcast under broadcast_config (collectives.py:" in main["summary"]
    assert main["certainty"] == "proven"


@since_2_3
def test_the_recorder_gives_the_peers_of_a_batch(torch):
    with GpuJob(torch, "pipeline-batch-late", env=RECORDS) as job:
        report = job.settled_report()
    assert verdict(report) == ("straggler", [1])
    (group,) = report["processes"][0]["process_groups"]
    assert {(work["name"], work["peer"]) for work in group["works"]} == {("send", 1), ("recv", 2)}


@pytest.mark.part(0)
def test_cores_and_debuggers_agree_with_the_live_job(tmp_path):
    with GpuJob(NEWEST, "different-collective", env=RECORDS) as job:
        live = job.settled_report()
        for debugger in debuggers()[:2]:
            said = debugger.run(["unknot why --json"], pid=job.ranks[2])
            (report,) = reports_in(said.stdout)
            assert report["warnings"] == [], (str(debugger), said.stderr, job.process.poll())
            assert groups_of(report["processes"][0]) == groups_of(live["processes"][2])
            assert "rank 2 waits in all_reduce (collective 4 " in report["findings"][0]["summary"]
        cores = [gcore(pid, tmp_path / f"core.{pid}") for pid in job.ranks[:2]]
    report = look(tmp_path)
    assert [groups_of(each) for each in report["processes"]] == [
        groups_of(each) for each in live["processes"][:2]
    ]
    assert verdict(report) == ("collective-mismatch", [0, 1])
    for core in cores:
        core.unlink()


def test_a_thread_that_spins_in_the_driver_waits():
    with GpuJob(NEWEST, "late-graph", ranks=2, env={"GPU_MODEL_SPIN": "1"}) as job:
        assert verdict(job.settled_report()) == ("straggler", [1])
        main = look(job.ranks[0], *QUICKLY)["findings"][0]
    assert main["kind"] == "blocked" and "waits in a GPU synchronisation" in main["summary"]


@since_2_3
@pytest.mark.parametrize(
    ("scene", "expected"),
    [("late-item", ("straggler", [1])), ("pipeline-both-receive", ("collective-mismatch", [0, 1]))],
)
@pytest.mark.part(1)
def test_a_blocking_wait_changes_no_verdict(torch, scene, expected):
    """Newer releases then have no watchdog, and no list of works."""
    with GpuJob(torch, scene, env={"TORCH_NCCL_BLOCKING_WAIT": "1"}) as job:
        assert verdict(job.settled_report()) == expected


def test_a_stopped_rank_is_the_straggler_and_a_dead_one_is_missing():
    with GpuJob(NEWEST, "healthy-slow-feeder", launcher="torchrun") as job:
        os.kill(job.pid, signal.SIGSTOP)  # Or it would end the other ranks.
        os.kill(job.ranks[2], signal.SIGSTOP)
        wait_until(lambda: thread_state(job.ranks[2], job.ranks[2]) == "T", "the rank has stopped")
        main = job.settled_report()["findings"][0]
        assert (main["kind"], main["certainty"], main["ranks"]) == ("straggler", "proven", [2])
        os.kill(job.ranks[2], signal.SIGKILL)
        wait_until(lambda: thread_state(job.ranks[2], job.ranks[2]) == "Z", "the rank has died")
        assert verdict(job.settled_report()) == ("missing-rank", [2])


@each_release
def test_run_reports_on_the_whole_job_when_a_watchdog_aborts_a_rank(torch):
    with Supervised("", gpu_command(torch, "late-item"), launcher=own_network(), env=TIMES_OUT) as run:
        run.process.wait()
        (report,) = run.reports()
    assert verdict(report) == ("straggler", [1]) and len(report["findings"]) == 1
    assert "load_batch" in words(report["findings"][0]) and "timed out after" in words(report["findings"][0])


@each_release
def test_the_log_and_the_dumps_of_a_real_timeout_name_the_odd_rank(torch, tmp_path):
    (tmp_path / "dumps").mkdir()
    dumps = {"TORCH_NCCL_DUMP_ON_TIMEOUT": "1", "TORCH_NCCL_DEBUG_INFO_TEMP_FILE": f"{tmp_path}/dumps/trace_"}
    # A launcher would end the others when the first has failed, perhaps before they have written anything.
    survives = {"TORCH_NCCL_ASYNC_ERROR_HANDLING": "2", "NCCL_ASYNC_ERROR_HANDLING": "2"}
    environment = {**RECORDS, **TIMES_OUT, **dumps, **survives, "SCENE_LOG": str(tmp_path / "job.log")}
    with GpuJob(torch, "unequal-sizes", env=environment):
        log = tmp_path / "job.log"
        wait_until(
            lambda: all(f"Rank {rank}] Watchdog caught" in log.read_text() for rank in range(3)),
            "all time out",
        )
        assert verdict(look(log)) == ("collective-mismatch", [1])
        if torch.torch_release >= (2, 5):
            wait_until(
                lambda: (
                    len(json.loads(unknot("--json", tmp_path / "dumps").stdout or "{}").get("processes", []))
                    == 3
                ),
                "all have dumped",
            )
            assert verdict(look(tmp_path / "dumps")) == ("collective-mismatch", [1])
