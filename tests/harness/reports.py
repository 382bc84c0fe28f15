"""Asks unknot for a report, from the shell or in a debugger, and picks things out of its JSON."""

import json
import re
import shlex
import subprocess

from harness.schema import validated
from harness.settings import TIMEOUT, UNKNOT, environment


def unknot(*arguments, env=None, launcher=(), **options):
    """Runs the shell command, and gives the CompletedProcess."""
    command = [*launcher, UNKNOT, *map(str, arguments)]
    options = {"capture_output": True, "encoding": "utf-8", "timeout": TIMEOUT, **options}
    return subprocess.run(command, env=environment(**(env or {})), **options)


def reports_in(output):
    """Each JSON report among a debugger's other output, held against the schema."""
    starts = re.finditer(r'^\{\s*"format"', output, re.MULTILINE)
    return [validated(json.JSONDecoder().raw_decode(output, start.start())[0]) for start in starts]


def report(debugger, command, program, core=None):
    """The JSON of `unknot COMMAND` on the program or on its core; from the shell if `debugger` is None."""
    if debugger is None:
        result = unknot(*shlex.split(command), "--json", core or program.pid)
    else:
        target = {"core": core, "executable": program.executable} if core else {"pid": program.pid}
        result = debugger.run([f"unknot {command} --json"], **target)
    found = reports_in(result.stdout)
    assert len(found) == 1, result.stdout[-3000:] + result.stderr[-3000:]
    return found[0]


def threads(report):
    return [thread for process in report["processes"] for thread in process["threads"]]


def thread_named(report, name):
    named = [thread for thread in threads(report) if thread["name"] == name]
    # From 3.14 on the kernel knows Python's names too, and a native thread inherits its creator's.
    (thread,) = [thread for thread in named if python_frames(thread)] or named
    return thread


def python_frames(thread):
    return [frame for frame in thread["frames"] if frame["kind"] == "python"]


def functions(thread):
    return [frame["function"] for frame in thread["frames"]]
