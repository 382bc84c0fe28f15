"""Reads a finding: its words, and the code of the threads and tasks that it names."""

import json

from harness.reports import python_frames, unknot

# Enough to tell a thread that moves from one that does not, in a program that is known to be at rest.
BRIEFLY = ("--samples", "2", "--interval", "0.01")


def look(target, *options):
    """The JSON of plain `unknot TARGET`, without the cost of holding it against the schema."""
    result = unknot("--json", *options, target)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def assert_needs_no_stack(report):
    """A thread that runs while it is read may show no frames. Every page must come out all the same."""
    processes = report["processes"]
    bare = [
        {**each, "threads": [{**thread, "frames": []} for thread in each["threads"]]} for each in processes
    ]
    for changed in (bare, *([*processes[:at], bare[at], *processes[at + 1 :]] for at in range(len(bare)))):
        for page in ([], ["--json"], ["--html=-"]):
            result = unknot(*page, "-", input=json.dumps({**report, "processes": changed}))
            assert result.returncode == 0, (page, result.stderr)


def words(finding):
    return "\n".join([finding["summary"], *finding["evidence"]])


def thread_of(report, reference):
    threads = report["processes"][reference["process"]]["threads"]
    (thread,) = [each for each in threads if each["tid"] == reference["tid"]]
    return thread


def actors(finding):
    return [edge[end] for edge in finding["edges"] for end in ("from", "to")]


def functions_in(report, named, file):
    """The functions of `file` on the stacks of these actors. Only threads and tasks have a stack."""
    frames = []
    for actor in named:
        if actor["kind"] == "thread":
            frames += python_frames(thread_of(report, actor))
        elif actor["kind"] == "task":
            tasks = report["processes"][actor["process"]]["tasks"]
            frames += [frame for task in tasks if task["name"] == actor["name"] for frame in task["frames"]]
    return {frame["function"] for frame in frames if frame["file"].endswith(file)}
