"""Hung NCCL jobs: real CUDA builds of PyTorch over the model of a GPU, read live."""

import pytest

from harness.findings import assert_needs_no_stack, words
from harness.gpu_jobs import SCENES, GpuJob, cuda_torches

STRAGGLER, MISMATCH, STUCK = "straggler", "collective-mismatch", "stuck-collective"
# The kind, the ranks, and what the finding must say.
VERDICTS = {
    "late-item": (STRAGGLER, [1], "load_batch", "all_reduce (collective 4 ", "48 elements", "log_loss"),
    "late-queue": (STRAGGLER, [1], "load_batch", "update_weights"),
    "late-poll": (STRAGGLER, [1], "load_batch", "poll_until_reduced"),
    "late-barrier": (STRAGGLER, [1], "ranks 0, 2 wait in barrier"),
    "late-gil": (STRAGGLER, [1], "tokenize_batch"),
    "late-gloo-barrier": (STRAGGLER, [1], "of gloo group 1"),
    "late-streams": (STRAGGLER, [1], "wait_for_side_stream"),
    "late-graph": (STRAGGLER, [1], "load_batch", "a GPU synchronisation"),
    "late-ddp": (STRAGGLER, [1], "load_batch"),
    "late-past-receive": (STRAGGLER, [1], "load_batch"),
    "late-beside-heartbeat": (STRAGGLER, [1], "load_batch", "Other groups make progress"),
    "late-after-async": (STRAGGLER, [1], "load_batch"),
    "left-early": (STRAGGLER, [1], "has no process group"),
    "skipped-first": (MISMATCH, [3], "rank 3 waits in barrier"),
    "late-deadlock": ("deadlock", [1], "fill_cache"),
    "dead-link": (STUCK, [], "ranks 0-2 wait in all_reduce (collective 7 "),
    "dead-device": (STUCK, [1], "ranks 0, 2 have finished it"),
    "dead-device-alone": (STUCK, [], "rank 0 waits in all_reduce"),
    "skipped-broadcast": (MISMATCH, [1], "rank 1 calls all_reduce", "ranks 0, 2 call broadcast"),
    "different-collective": (MISMATCH, [1], "rank 1 calls all_gather"),
    "unequal-sizes": (MISMATCH, [1], "on 36 elements", "on 48 elements"),
    "gloo-instead": (MISMATCH, [1], "wait_for_checkpoint"),
    "mesh-late": (STRAGGLER, [3], "load_batch", "with ranks 2-3"),
    "mesh-skip": (MISMATCH, [3], "rank 3 waits in barrier", "rank 2 waits in all_reduce"),
    "mesh-siblings": (STRAGGLER, [3], "while rank 2 waits"),
    "experts-late": (STRAGGLER, [1], "all_to_all"),
    "pipeline-late": (STRAGGLER, [1], "load_batch"),
    "pipeline-dead-link": (STUCK, [], "send to rank 1"),
    "pipeline-both-receive": (MISMATCH, [0, 1], "recv from rank 0", "recv from rank 1"),
    "pipeline-batch-late": (STRAGGLER, [1], "load_batch"),
    "pipeline-then-reduce": (STRAGGLER, [1], "ranks 0, 2 wait in all_reduce"),
    "functional-late": (STRAGGLER, [1], "load_batch"),
    "dtensor-late": (STRAGGLER, [1], "load_batch"),
    "fsdp-late": (STRAGGLER, [1], "all_gather", "Python is at train"),
    "fully-shard-late": (STRAGGLER, [1], "all_gather"),
}
# PyTorch 2.1 keeps no list of its sends and receives.
NEED_TRANSFERS = {"pipeline-dead-link", "pipeline-both-receive"}
CASES = [
    pytest.param(torch, scene, id=f"{torch}-{scene}")
    for torch in cuda_torches()
    for scene in SCENES
    if SCENES[scene].hangs
    and torch.has(scene)
    and not (torch.torch_release == (2, 1) and scene in NEED_TRANSFERS)
]


@pytest.mark.parametrize(("torch", "scene"), CASES)
@pytest.mark.part(8)
def test_the_cause_is_named_and_no_victim(torch, scene):
    kind, ranks, *phrases = VERDICTS[scene]
    with GpuJob(torch, scene) as job:
        report = job.settled_report()
    findings = report["findings"]
    assert (findings[0]["kind"], findings[0]["ranks"]) == (kind, ranks), words(findings[0])
    assert [phrase for phrase in phrases if phrase not in words(findings[0])] == [], words(findings[0])
    assert all(set(each["ranks"]) <= set(ranks) for each in findings)
    if torch == cuda_torches()[-1]:
        assert_needs_no_stack(report)
