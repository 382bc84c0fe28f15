"""`unknot run` around real PyTorch jobs."""

import os
import signal

import pytest

from harness.jobs import launch_command, own_network
from harness.matrix import newest_torch, torch_interpreters
from harness.program import wait_until
from harness.reports import functions
from harness.settings import SOAK
from harness.supervised import Supervised

PYTHONS = torch_interpreters() if SOAK else [newest_torch()]


def ddp(python, scene, options):
    command = launch_command(python.path, "torchrun", 2, scene)
    return Supervised(options, command, launcher=own_network(), env={"GLOO_SOCKET_IFNAME": "lo"})


@pytest.mark.parametrize("python", PYTHONS, ids=str)
def test_a_rank_that_burns_cpu_while_the_other_waits_is_a_stall(python):
    with ddp(python, "spin", "--stall 3") as job:
        for _ in range(2):
            job.next_account()

        def blames_a_rank():
            mains = [report["findings"][0] for report in job.reports("stall")]
            return next((finding for finding in mains if finding["kind"] == "straggler"), None)

        assert wait_until(blames_a_rank, "a stall is reported")["ranks"] == [1]


def test_tensors_of_different_sizes_get_gloos_own_words():
    with ddp(PYTHONS[-1], "sizes", "") as job:
        main = job.await_report("crash")["findings"][0]
    assert "gloo::EnforceNotMet" in main["summary"] and "equal size" in main["remedy"]
    assert "op.preamble.length <= op.nbytes" in " ".join([main["summary"], *main["evidence"]])


@pytest.mark.parametrize("python", PYTHONS, ids=str)
def test_healthy_training_is_left_in_peace_until_a_worker_crashes(python):
    with ddp(python, "healthy", "--stall 2") as job:
        ranks = {account["pid"] for account in (job.next_account(), job.next_account())}
        report = job.ask_for_report()
        stalls = len(job.reports("stall"))  # A slow start may have been one, with so little patience.
        assert {each["kind"] for each in report["findings"]} <= {"busy", "blocked"}
        with Supervised(f"--stall {30 if SOAK else 4.5}", ["sleep", "3600"]) as still:
            still.await_report("stall")
        assert len(job.reports("stall")) == stalls

        # PyTorch has a handler of its own in each worker.
        worker = next(each["pid"] for each in report["processes"] if each.get("parent") in ranks)
        os.kill(worker, signal.SIGSEGV)
        (process,) = job.await_report("crash")["processes"]
        assert (process["pid"], process["signal"]["name"]) == (worker, "SIGSEGV")
        assert "_worker_loop" in functions(process["threads"][0])
        assert "Unexpected segmentation fault encountered in worker" in job.errors()
