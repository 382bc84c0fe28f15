"""Records a program, and reads the profile as a script would."""

import json
from collections import Counter

from harness.program import Program
from harness.reports import unknot
from harness.schema import validated
from harness.settings import FIXTURES

PACED_RANKS = FIXTURES / "record/paced_ranks.py"


def with_habit(interpreter, how):
    return Program.python(interpreter, "record/habits.py", how)


def recording(pid, *options, seconds=1):
    result = unknot("record", "--json", "--duration", seconds, *options, pid)
    assert result.returncode == 0, result.stderr
    return validated(json.loads(result.stdout))


def counts(process, thread=None):
    """Each count of the process's profile, with its `thread` and its `frames`, innermost first."""
    profile = process["profile"]
    for each in profile["threads"]:
        for count in each["counts"] if thread in (None, each["name"]) else []:
            frames, node = [], count["stack"]
            while node >= 0:
                frames.append(profile["frames"][profile["node_frames"][node]])
                node = profile["node_callers"][node]
            yield {**count, "thread": each, "frames": frames}


def python_calls(count):
    return tuple(frame["function"] for frame in count["frames"] if frame["kind"] == "python")


def shares(process, key, thread="MainThread"):
    samples = Counter()
    for count in counts(process, thread):
        samples[key(count)] += count["samples"]
    return Counter({name: each / sum(samples.values()) for name, each in samples.items()})
