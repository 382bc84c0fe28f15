"""A job that makes progress gets no fault, although most single samples of it look like one."""

import pytest

from harness.jobs import Job
from harness.matrix import newest_torch, torch_interpreters
from harness.settings import SOAK

TORCHES = torch_interpreters()


@pytest.mark.parametrize("torch", TORCHES, ids=str)
def test_a_working_job_has_no_fault(torch):
    looks = (200 if torch == newest_torch() else 40) if SOAK else 3
    with Job(torch, "healthy", ranks=3) as job:
        for _ in range(looks):
            report = job.report()
            assert [each["summary"] for each in report["findings"]] == ["the job makes progress"]
    owners = [process["membership"].get("owner_rank") for process in report["processes"]]
    assert [process["rank"] for process in report["processes"]] == [0, None, 1, None, 2, None, None]
    assert owners == [None, 0, None, 1, None, 2, None]


def test_a_rank_that_is_slow_in_every_step_is_waited_for():
    with Job(newest_torch(), "slow") as job:
        for _ in range(10 if SOAK else 2):
            assert [each["kind"] for each in job.report()["findings"]] == ["busy"]
