"""NCCL jobs that work get no fault, although nearly every look finds unfinished works."""

import pytest

from harness.findings import assert_needs_no_stack
from harness.gpu_jobs import SCENES, GpuJob, cuda_torches
from harness.settings import SOAK

CASES = [
    pytest.param(torch, scene, id=f"{torch}-{scene}")
    for torch in cuda_torches()
    for scene in SCENES
    if not SCENES[scene].hangs and torch.has(scene)
]


@pytest.mark.parametrize(("torch", "scene"), CASES)
@pytest.mark.part(4)
def test_a_working_job_has_no_fault(torch, scene):
    with GpuJob(torch, scene) as job:
        looks = [job.report(*options) for options in [(), ("--no-stop",), ("--samples", "1")] * (1 + SOAK)]
    for look in looks:
        assert {each["kind"] for each in look["findings"]} <= {"busy", "blocked"}, look["findings"][0]
    if torch == cuda_torches()[-1]:
        assert_needs_no_stack(looks[1])
    # Where c10d counts the work, the counts show the progress.
    if (
        "graph" not in scene
        and "local" not in scene
        and (scene, torch.torch_release) != ("healthy-pipeline", (2, 1))
    ):
        assert [look["findings"][0]["summary"] for look in looks[:2]] == ["the job makes progress"] * 2
