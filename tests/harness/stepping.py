"""Sessions that start a program in a debugger."""

import re
import subprocess
from pathlib import Path

import pytest

from harness.dialogue import dialogue
from harness.matrix import debuggers, interpreters
from harness.program import wait_until
from harness.settings import BUILD, FIXTURES

STEPPING = FIXTURES / "stepping"
DETACH_WARNING = "leave this process with lldb's `detach` command"
BOTH = debuggers()[:2]
PAIRS = [pytest.param(each, python, id=f"{each}-{python}") for each in BOTH for python in interpreters()]
FRAME = re.compile(r"^#\d+  (?:Py|C )  (.+?)  (?:\S*/)?([^/\s]+):(\d+)$", re.MULTILINE)


def line_of(file, mark):
    """The line of a fixture that ends in a comment with @mark."""
    lines = (STEPPING / file).read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if line.endswith(f"@{mark}")]
    return number


def at(file, mark):
    return f"{file}:{line_of(file, mark)}"


def stops(reply):
    """ "train.py:12" for each frame that unknot has printed."""
    return [f"{file}:{line}" for _, file, line in FRAME.findall(reply.out)]


def complaints(reply):
    """Warnings and errors, but for gdb 8's about DWARF 5, and lldb's own about optimised code."""
    return re.findall(
        r"^(?:unknot|error): (?!.*misreads).*|^warning: .*(?:breakpoint|step).*", reply.out + reply.err, re.M
    )


def assert_goes_on(program):
    """Each round of the fixture's loop passes the breakpoints, and then sleeps."""

    def sleeps():
        status = Path(f"/proc/{program.pid}/status").read_text()
        assert "State:\tZ" not in status, program.process.wait()
        return int(re.search(r"^voluntary_ctxt_switches:\s*(\d+)", status, re.M)[1])

    before = sleeps()
    wait_until(lambda: sleeps() > before + 20, "the program goes on")


def run(debugger, *words):
    return {"gdb": "run ", "lldb": "process launch -- "}[debugger.kind] + " ".join(map(str, words))


def native(debugger, command):
    return command if debugger.kind == "gdb" else f"breakpoint {command}"


def session(debugger, python, steps, *folders, **env):
    path = ":".join(map(str, [*folders, FIXTURES, BUILD / "fixtures"]))
    # A debugger's own Python must not import from there.
    setting = {"gdb": "set environment {}={}", "lldb": "settings append target.env-vars {}={}"}[debugger.kind]
    variables = {"PYTHONPATH": path, "FIXTURE_BUILD": BUILD / "fixtures", **env}
    steps = {"environment": [setting.format(*each) for each in variables.items()], **steps}
    return dialogue(debugger, steps, executable=python.path)


def compiled(python, source, folder, *flags, compiler="cc"):
    command = [compiler, "-g", "-shared", "-fPIC", "-I", python.include, source, *flags]
    subprocess.run([*command, "-o", folder / f"{source.stem}.so"], check=True)
    return folder
