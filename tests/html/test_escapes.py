"""Nothing that a terminal would act on gets from a target to the output, by any command."""

import json
import re

import pytest

from harness import matrix
from harness.reports import unknot

ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")
SPELLED_OUT = r"\x1b]0;title\x07\x1b[2J\x9b31m"
COMMANDS = ["", "bt", "threads", "why", "tasks"]


def inert_output(*arguments, **options):
    """Strict decoding refuses a stray byte, such as an 8-bit terminal's 0x9b."""
    result = unknot(*arguments, encoding=None, **options)
    output = (result.stdout + result.stderr).decode()
    assert not ACTIVE.findall(output), arguments
    return output


@pytest.fixture(scope="module")
def saved(hostile, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "report.json"
    inert_output(hostile.pid, "--locals", "--save", path)
    return path


def test_each_kind_of_name_is_spelled_out(hostile):
    output = inert_output(hostile.pid, "--full", "--locals") + inert_output("tasks", hostile.pid, "--full")
    for kind in ["function", "file", "thread", "class", "attribute", "error", "message", "task", "library"]:
        assert kind + SPELLED_OUT in output
    assert r"argument\x1b[2J\x9b\u202e" in output


@pytest.mark.parametrize("command", COMMANDS)
def test_no_view_lets_any_through(saved, command):
    for options in [[], ["--full"], ["--html", "-"]]:
        assert r"\x1b[2J" in inert_output(*command.split(), saved, *options)
    assert r"\u001b[2J" in inert_output(*command.split(), saved, "--json")


def test_nor_does_any_string_of_a_saved_report(saved):
    """Every string that is free text, also those that this process does not fill."""
    fixed = {"format", "kind", "end", "origin", "state", "presence", "certainty", "language", "role"}

    def spoiled(value, key=None):
        if isinstance(value, dict):
            return {name: spoiled(member, name) for name, member in value.items()}
        if isinstance(value, list):
            return [spoiled(element, key) for element in value]
        is_free = isinstance(value, str) and key not in fixed and not value.startswith("0x")
        return "\x1b[2J\x9b\u202e" + value if is_free else value

    report = json.loads(saved.read_text())
    (process,) = report["processes"]
    process.update(rank=0, signal={"name": "SIGABRT", "description": "words", "tid": process["pid"]})
    process.update(membership={"role": "rank", "job": "job", "world_size": 3})
    process.update(missing_files=[{"path": "path", "build_id": "id"}])
    report["processes"].append({**process, "rank": 1, "host": "other", "signal": None})
    report.update(warnings=["warning"], hosts=[{"name": "host", "failure": "failure"}])
    text = json.dumps(spoiled(report)).encode()
    for command in COMMANDS:
        for options in [[], ["--full"]]:
            assert r"\x1b[2J\x9b\u202ewarning" in inert_output(*command.split(), "-", *options, input=text)


def test_nor_does_a_core_or_its_name(hostile):
    core = hostile.gcore().rename(hostile.folder / "core\x1b[2J\x9b")
    assert "function" + SPELLED_OUT in inert_output(core, "--full", "--locals")
    assert r"no\x1b[2J" in inert_output(core, "--thread", "no\x1b[2J")
    assert r"no\x1b[2J" in inert_output(core, "--html", hostile.folder / "no\x1b[2J/page.html")
    core.unlink()


def test_nor_does_pasted_text():
    text = (
        'Thread 1 (LWP 7 "a\x9b\u202e\x07"):\n#0  0x1 in f\x9b\u202e (s="\x1b]0;x\x07") at \x1bPa\x08.c:3\n'
    )
    assert r"f\x9b\u202e" in inert_output("--full", "-", input=text.encode())


@pytest.mark.parametrize("debugger", matrix.debuggers()[:2], ids=str)
def test_nor_does_a_command_in_a_debugger(hostile, debugger):
    commands = ["", "bt all --full --locals", "threads", "why", "tasks", "up", "frame", "list", "locals"]
    commands += [f"print value{rest}" for rest in ["", ".__dict__", ".inner", ".__class__", ".nothing"]]
    commands += ["down"]
    # The debugger's own words on threads and libraries come before the first mark, and after the last.
    mark = {"gdb": "echo MARK\\n", "lldb": "script print('MA' + 'RK')"}[debugger.kind]
    own = {"gdb": ["bt full"], "lldb": ["frame select 0", "bt"]}[debugger.kind]
    result = debugger.run([mark, *(f"unknot {each}" for each in commands), mark, *own], pid=hostile.pid)
    _, ours, theirs = result.stdout.split("MARK")
    ours += "".join(re.findall(r"^(?:unknot|error): .*", result.stderr, re.MULTILINE))
    assert not ACTIVE.findall(ours)
    assert all(kind + SPELLED_OUT in ours for kind in ["function", "source", "class", "task"])
    added = [line for line in theirs.split("\n") if "function" in line and "title" in line]
    assert added and not ACTIVE.findall("".join(added))
