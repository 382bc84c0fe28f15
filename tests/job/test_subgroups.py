"""In a job with subgroups, the chain of waits is followed across them to the rank at fault."""

import pytest

from harness.findings import words
from harness.jobs import Job
from harness.matrix import conda_torch
from harness.settings import FIXTURES, SOAK


def mesh(scene):
    return Job(conda_torch(), scene, ranks=4, script=FIXTURES / "job/mesh.py")


# PyTorch names groups in the order of their making: "0" is the world, "2" is ranks 2 and 3, and "3" and "4"
# are the data-parallel ones.
@pytest.mark.parametrize(
    ("scene", "kind", "function", "groups"),
    [
        ("skips_to_barrier", "collective-mismatch", "finish_step", {0: "0", 1: "0", 2: "2", 3: "0"}),
        ("skips_to_data_parallel", "collective-mismatch", "finish_step", {0: "3", 1: "0", 2: "2", 3: "0"}),
        ("asleep", "straggler", "load_batch", {0: "3", 1: "4", 2: "2"}),
    ],
)
def test_rank_3_is_blamed_and_not_its_victims(scene, kind, function, groups):
    with mesh(scene) as job:
        main = job.settled_report()["findings"][0]
    assert (main["kind"], main["ranks"]) == (kind, [3])
    assert [thread["pid"] for thread in main["threads"]] == [job.ranks[3]]
    # Where rank 3 is, and where rank 2 waits for it.
    assert function in words(main) and "reduce_activations" in words(main)
    waits = [edge for edge in main["edges"] if edge["to"]["kind"] == "collective"]
    assert {edge["from"]["rank"]: edge["to"]["group"] for edge in waits} == groups


def test_a_working_mesh_has_no_fault():
    with mesh("healthy") as job:
        for _ in range(40 if SOAK else 3):
            assert [each["summary"] for each in job.report()["findings"]] == ["the job makes progress"]
