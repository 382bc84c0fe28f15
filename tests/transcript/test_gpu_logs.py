"""NCCL's watchdog in each release's wording, and other texts from GPU jobs."""

import json

import pytest

from harness.findings import words
from harness.reports import unknot
from harness.schema import validated
from harness.settings import ROOT

CAUGHT = (
    "[Rank {local}] Watchdog caught collective operation timeout: WorkNCCL({work}Timeout(ms)=5000) "
    "ran for 5004 milliseconds before timing out.\n"
)
SIZED = CAUGHT.replace("{work}", "SeqNum=70, OpType={op}, NumelIn={size}, NumelOut={size}, ")
COUNTS = "work: 70, last enqueued NCCL work: 72, last completed NCCL work: 69.\n"
OLD_LOGGER = "[E ProcessGroupNCCL.cpp:1] "
LOGGER = "[rank{rank}]:[E710 18:00:32.426182607 ProcessGroupNCCL.cpp:1] "
STATUSES = {
    "2.3": "[PG {group} Rank {local}] Timeout at NCCL " + COUNTS,
    "2.4": "[PG {group} (tp) Rank {local}] Exception (either an error or timeout) detected by watchdog at "
    + COUNTS,
    "2.6": "[PG ID 1 PG GUID {group}(tp) Rank {local}]  failure detected by watchdog at work sequence id: 70 "
    "PG status: last enqueued work: 72, last completed work: 69\n",
}
WORDINGS = {
    "2.0": OLD_LOGGER + CAUGHT.replace("{work}", "SeqNum=70, OpType={op}, "),
    "2.1": OLD_LOGGER + SIZED,
    **{release: LOGGER + SIZED + LOGGER + status for release, status in STATUSES.items()},
}
SIGNALLED = LOGGER + (
    "[PG ID 0 PG GUID 0(default_pg) Rank {rank}] Received a dump signal due to a collective timeout "
    "from  rank 0 and we will try our best to dump the debug info. Last enqueued NCCL work: 69, "
    "last completed NCCL work: 69.\n"
)
STACK = """terminate called after throwing an instance of 'c10::Error'
  what():  {message}
Exception raised from check at ProcessGroupNCCL.cpp:1 (most recent call first):
frame #0: c10::Error::Error(c10::SourceLocation, std::string) + 0x9 (0x7f01 in /lib/libc10.so)
frame #1: c10d::ProcessGroupNCCL::watchdogHandler() + 0x2 (0x7f02 in /lib/libtorch_cuda.so)
"""


def timeout(rank, release="2.6", op="ALLREDUCE", size=100, group=0, local=None):
    local = rank if local is None else local
    return WORDINGS[release].format(rank=rank, local=local, op=op, size=size, group=group)


def with_stack(rank, message):
    return "".join(f"[rank{rank}]:{line}\n" for line in STACK.format(message=message.strip()).splitlines())


def findings(*parts):
    result = unknot("--json", "-", input="".join(parts))
    assert result.returncode == 0, result.stderr
    return validated(json.loads(result.stdout))["findings"]


def verdicts(*parts):
    return [(finding["kind"], finding["ranks"]) for finding in findings(*parts)]


@pytest.mark.parametrize("release", WORDINGS)
def test_a_different_collective(release):
    lines = [timeout(rank, release, op="BROADCAST" if rank == 1 else "ALLREDUCE") for rank in range(3)]
    assert verdicts(*lines) == [("collective-mismatch", [1])]


@pytest.mark.parametrize("release", WORDINGS)
def test_a_silent_rank_is_mentioned_and_not_accused(release):
    (finding,) = findings(*(timeout(rank, release) for rank in (0, 1, 3)))
    assert (finding["kind"], finding["ranks"]) == ("exception", [])
    assert "ranks 0-1, 3 wait in all_reduce" in finding["summary"] and "rank 2 has left no" in words(finding)


def test_lines_without_numbers_are_not_compared():
    line = OLD_LOGGER + CAUGHT.replace("{work}", "OpType={op}, ")
    lines = [line.format(local=rank, op=op) for rank, op in enumerate(["ALLREDUCE", "BROADCAST"])]
    assert verdicts(*lines) == [("exception", [])]


def test_stacks_add_no_finding_for_each_rank():
    lines = [timeout(rank, size=7 if rank == 2 else 100) for rank in range(4)]
    stacks = [with_stack(rank, line.splitlines()[0].partition("] ")[2]) for rank, line in enumerate(lines)]
    assert verdicts(*lines, *stacks) == [("collective-mismatch", [2])]


def test_all_to_all_may_differ_in_size():
    assert verdicts(*(timeout(rank, op="ALLTOALL_BASE", size=rank + 5) for rank in range(3))) == [
        ("exception", [])
    ]


def test_sibling_groups_are_not_compared():
    lines = [timeout(rank, "2.4", size=100 + rank // 2, group=3, local=rank % 2) for rank in range(4)]
    assert verdicts(*lines) == [("exception", [])]


def test_a_line_without_the_jobs_rank_makes_up_no_rank():
    echo = "  what():  " + timeout(5, "2.1", op="BROADCAST", local=2)
    assert verdicts(echo, timeout(0), timeout(1), echo) == [("exception", [])]


def test_the_rank_that_is_behind():
    assert verdicts(timeout(0), timeout(2), SIGNALLED.format(rank=1)) == [("straggler", [1])]


@pytest.mark.parametrize("form", [with_stack, "[rank{}]:[E ProcessGroupNCCL.cpp:1] {}\n".format])
def test_a_gpu_error_comes_before_the_timeouts(form):
    first, second = findings(
        timeout(0), timeout(2), form(1, "CUDA error: uncorrectable ECC error encountered")
    )
    assert first["ranks"] == [1] and "hardware" in first["remedy"] and "timed out" in second["summary"]


def test_the_rank_that_failed_comes_before_its_echoes():
    echo = with_stack(0, "Connection closed by peer")
    assert "bad shard" in findings(echo, with_stack(1, "bad shard"))[0]["summary"]


@pytest.mark.parametrize(
    "stop",
    [
        "CUDA Exception: Warp Illegal Address",
        'Thread 1 "a" received signal CUDA_EXCEPTION_14, Warp Illegal Address.',
    ],
)
def test_cuda_gdb(stop):
    (finding,) = findings(stop, "\n#0  0x00007f01 in add_rows(float*)<<<(4,1,1),(32,1,1)>>> ()\n")
    assert finding["kind"] == "crash" and "Warp Illegal Address, in add_rows" in finding["summary"]


@pytest.mark.parametrize(
    ("library", "call", "kind"),
    [
        ("libcuda", "cudaDeviceSynchronize", "blocked"),
        ("libcuda", "cudaMalloc", "blocked"),
        ("libfft", "cudaGetDevice", "busy"),
    ],
)
def test_only_the_driver_waits_while_it_spins(library, call, kind):
    text = f"#0  0x01 in ?? () from /lib/{library}.so.1\n#1  0x02 in {call} () from /lib/libcudart.so.12\n"
    assert verdicts(text) == [(kind, [])]


@pytest.mark.parametrize("is_late", [True, False])
def test_py_spy_dumps_of_several_ranks(is_late):
    waits = "    barrier (torch/distributed/distributed_c10d.py:4)\n    <module> (train.py:9)\n"
    saves = "    save_model (train.py:2)\n    <module> (train.py:8)\n"
    header = 'Thread {} (idle): "MainThread"\n'.format
    first = findings(header(11), header(12), waits, header(13), saves if is_late else waits)[0]
    assert (first["kind"] == "straggler") == is_late
    assert ("process 13" in first["summary"] and "save_model" in first["summary"]) == is_late


@pytest.mark.parametrize(
    "name", ["nccl-watchdog", "cuda-error-advice", "cuda-exception", "gpu-wait", "ranks-in-one-paste"]
)
def test_the_samples_beside_the_checkout(name):
    folder = ROOT.parent / "shared/pasted"
    if not folder.is_dir():
        pytest.skip("there are no samples beside the checkout")
    expected = json.loads((folder / "expected.json").read_text())[f"{name}.txt"]
    first = findings((folder / f"{name}.txt").read_text())[0]
    text = " ".join([first["summary"], *first["evidence"], first.get("remedy", "")]).lower()
    assert first["kind"] == expected["kind"]
    assert [word for word in expected["mentions"] if word.lower() not in text] == []
    assert [word for word in expected.get("must_not_mention", []) if word.lower() in text] == []
