"""In a job with subgroups, the chain of waits is followed across them to the rank at fault."""

import pytest

from harness.findings import words
from harness.jobs import Job
from harness.matrix import conda_torch
from harness.settings import FIXTURES, SOAK


def mesh(scene):
    return Job(conda_torch(), scene, ranks=4, script=FIXTURES / "job/mesh.py")


@pytest.mark.parametrize(
    ("scene", "kind", "function"),
    [
        ("skips_to_barrier", "collective-mismatch", "finish_step"),
        ("skips_to_data_parallel", "collective-mismatch", "finish_step"),
        ("asleep", "straggler", "load_batch"),
    ],
)
def test_rank_3_is_blamed_and_not_its_victims(scene, kind, function):
    with mesh(scene) as job:
        main = job.settled_report()["findings"][0]
    assert (main["kind"], main["ranks"]) == (kind, [3])
    assert [thread["pid"] for thread in main["threads"]] == [job.ranks[3]]
    # Where rank 3 is, and where rank 2 waits for it.
    assert function in words(main) and "reduce_activations" in words(main)


def test_a_working_mesh_has_no_fault():
    with mesh("healthy") as job:
        for _ in range(40 if SOAK else 3):
            assert [each["summary"] for each in job.report()["findings"]] == ["the job makes progress"]
