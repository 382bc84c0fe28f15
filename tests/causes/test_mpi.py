"""mpi4py on Open MPI and MPICH, whose ranks spin while they wait."""

import os

import pytest

from harness import matrix
from harness.jobs import Job
from harness.processes import faults, installed
from harness.settings import FIXTURES

RANKS = 3


class MpiJob(Job):
    def __init__(self, implementation, scene):
        if implementation == "mpich":
            python = matrix.with_libraries().path
            launcher = [python.parent / "mpiexec"]
        else:
            python = matrix.DEBIAN.path
            launcher = [installed("mpirun"), "--allow-run-as-root", "--oversubscribe"]
        self._start([*launcher, "-n", RANKS, python, FIXTURES / "causes/mpi_ranks.py", scene], RANKS, {})


@pytest.mark.parametrize("implementation", ["open-mpi", "mpich"])
def test_a_rank_in_recv_while_the_others_are_in_a_barrier_is_a_mismatch(implementation):
    with MpiJob(implementation, "mismatch") as job:
        finding = job.settled_report()["findings"][0]
    assert (finding["kind"], finding["ranks"]) == ("collective-mismatch", [1])
    assert finding["summary"] == "rank 1 waits in recv, but ranks 0, 2 wait in barrier"


@pytest.mark.parametrize("implementation", ["open-mpi", "mpich"])
@pytest.mark.part(1)
def test_ranks_that_keep_exchanging_messages_get_no_fault(implementation):
    with MpiJob(implementation, "healthy") as job:
        assert not faults(job.report())


@pytest.mark.parametrize("implementation", ["open-mpi", "mpich"])
def test_ranks_that_share_a_cpu_and_are_always_found_at_the_same_places_get_no_fault(implementation):
    with MpiJob(implementation, "healthy") as job:
        for rank in job.ranks:
            os.sched_setaffinity(rank, [min(os.sched_getaffinity(0))])
        report = job.report()
    assert not faults(report)
    assert "never leaves <module>" in report["findings"][0]["summary"]
    ranks = [each for each in report["processes"] if each["rank"] is not None]
    assert [any(sample.get("python_ran") for sample in each["samples"]) for each in ranks] == [True] * RANKS
