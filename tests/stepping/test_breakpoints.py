"""`unknot break` at lines and functions."""

import re
import subprocess

import pytest

from harness.dialogue import dialogue
from harness.matrix import DEBIAN, debuggers, interpreter, matrix_debugger, other_releases
from harness.program import Program
from harness.settings import FIXTURES, SOAK, TIMEOUT, UNKNOT, environment
from harness.stepping import (
    BOTH,
    DETACH_WARNING,
    PAIRS,
    STEPPING,
    assert_goes_on,
    at,
    complaints,
    line_of,
    native,
    run,
    session,
    stops,
)

SCRIPT = STEPPING / "training.py"
LIST = {"gdb": "info breakpoints", "lldb": "breakpoint list"}
OTHER_RELEASES = [pytest.param(each, DEBIAN, id=str(each)) for each in debuggers()[2:] + other_releases()]
each_debugger = pytest.mark.parametrize("debugger", BOTH, ids=str)


def place(mark):
    return at("training.py", mark)


def check_a_run(debugger, python):
    said = session(
        debugger,
        python,
        {
            "set": f"unknot break {place('blank')} if step == 250",
            "listed": LIST,
            "hot": run(debugger, SCRIPT),
            "before it runs": ["unknot print step", "unknot print total"],
            "bt": "unknot bt --python",
            "pending": [native(debugger, "delete 1"), "unknot break Model.forward"],
            "imported": "continue",
            "in threads": [f"unknot break {place('works')} if number >= 0", "continue", "continue"],
            "other thread": "unknot print number",
            "end": "continue",
        },
    )
    assert "pending" in said["set"].out and f"{place('blank')} if step == 250" in said["listed"].out
    assert f"breakpoint 1 moves to line {line_of('training.py', 'adds')}." in said["hot"].out
    assert stops(said["hot"]) == [place("adds")] and "Breakpoint 1, " in said["hot"].out
    assert said["before it runs"].out.split() == ["250", str(sum(len(f"step-{n}") for n in range(250)))]
    assert re.search(rf"train +{place('adds')}\n", said["bt"].out)
    assert "pending" in said["pending"].out and stops(said["imported"]) == [at("late.py", "forward")]
    assert stops(said["in threads"]) == [place("works")] * 2 and said["other thread"].out == "1\n"
    assert "exited" in said["end"].out and stops(said["end"]) == []
    assert not any(complaints(reply) for reply in said.values()), said


@pytest.mark.part(2)
@pytest.mark.parametrize(("debugger", "python"), PAIRS)
def test_conditions_pending_breakpoints_and_threads(debugger, python):
    check_a_run(debugger, python)


@pytest.mark.part(2)
@pytest.mark.parametrize(("debugger", "python"), OTHER_RELEASES)
def test_the_same_in_other_releases(debugger, python):
    check_a_run(debugger, python)


@pytest.mark.part(1)
@pytest.mark.parametrize(("debugger", "python"), PAIRS)
def test_each_run_of_a_line_stops_once(debugger, python):
    marks = ["forward", "long-call", "argument"]
    steps = {
        "loop": [f"unknot break {place('loop')}", run(debugger, SCRIPT), "continue", "continue"],
        "step": ["unknot print step", native(debugger, "delete 1")],
        "set": [f"unknot break {at('late.py', mark)}" for mark in marks],
        "stops": ["continue"] * 4,
    }
    said = session(debugger, python, steps)
    assert stops(said["loop"]) == [place("loop")] * 3 and said["step"].out.startswith("1\n")
    if python.version >= (3, 8):  # Before that, a call's first line and its arguments share their entries.
        assert stops(said["stops"]) == [at("late.py", mark) for mark in marks]
    assert stops(said["stops"])[0] == at("late.py", "forward") and "exited" in said["stops"].out


@pytest.mark.parametrize("debugger", debuggers() + other_releases(), ids=str)
@pytest.mark.parametrize("leaving", ["detach", "quit"])
def test_the_process_survives_a_breakpoint_that_is_left_set(debugger, leaving):
    commands = [f"unknot break {at('late.py', 'forward')}", "continue", leaving]
    with Program.python(DEBIAN, SCRIPT, "wait") as program:
        assert "Py  Model.forward" in debugger.run(commands, pid=program.pid).stdout
        assert_goes_on(program)


def test_the_process_survives_the_end_of_an_lldb_batch():
    lldb = BOTH[1]
    commands = [lldb.load(), f"unknot break {at('late.py', 'forward')}", "continue"]
    with Program.python(DEBIAN, SCRIPT, "wait") as program:
        words = [lldb.path, *lldb.options, "--batch", "-p", str(program.pid)]
        words += [word for command in commands for word in ("-o", command)]
        said = subprocess.run(words, capture_output=True, text=True, timeout=TIMEOUT, env=environment())
        assert "Py  Model.forward" in said.stdout and DETACH_WARNING not in said.stdout, said
        assert_goes_on(program)


@pytest.mark.part(0)
def test_an_old_lldb_warns_of_the_end_of_a_batch_only_after_attaching():
    lldb = matrix_debugger("lldb-16")
    set_and_hit = [f"unknot break {at('late.py', 'forward')}", "continue", "continue", "detach"]
    with Program.python(DEBIAN, SCRIPT, "wait") as program:
        assert lldb.run(set_and_hit, pid=program.pid).stdout.count(DETACH_WARNING) == 1
    said = session(lldb, DEBIAN, {"hit": [f"unknot break {place('body')}", run(lldb, SCRIPT)]})["hit"]
    assert stops(said) == [place("body")] and DETACH_WARNING not in said.out


def test_a_breakpoint_still_stops_after_a_command_that_did_not_detach_lldb():
    steps = {
        "set": [f"unknot break {at('late.py', 'forward')}", "continue", "target delete 99"],
        "again": "continue",
    }
    with Program.python(DEBIAN, SCRIPT, "wait") as program:
        assert stops(dialogue(BOTH[1], steps, pid=program.pid)["again"]) == [at("late.py", "forward")]


@pytest.mark.part(1)
@pytest.mark.parametrize(("debugger", "python"), PAIRS)
def test_after_attaching(debugger, python):
    steps = {
        "next": ["unknot next"],
        "line": [f"unknot break late.py:{line_of('late.py', 'forward') - 1}", "continue"],
        "function": [native(debugger, "delete 1"), "unknot break stepping.late.logged.wrapper", "continue"],
        "has run": "unknot break late.py:1",
        "detach": "detach",
    }
    with Program.python(python, SCRIPT, "wait") as program:
        said = dialogue(debugger, steps, pid=program.pid)
        assert_goes_on(program)
    assert len(stops(said["next"])) == 1
    assert "moves to line" in said["line"].out and stops(said["line"]) == [at("late.py", "forward")]
    assert "logged.<locals>.wrapper" in said["function"].out and stops(said["function"]) == ["late.py:6"]
    assert "no code that can still run" in said["has run"].err


@each_debugger
def test_the_debuggers_own_commands_apply(debugger):
    steps = {
        "first": [f"unknot break {place('body')}", f"unknot break {place('trained')}", run(debugger, SCRIPT)],
        "ignored": [{"gdb": "ignore 1 5", "lldb": "breakpoint modify -i 5 1"}[debugger.kind], "continue"],
        "step": "unknot print step",
        "disabled": [native(debugger, "disable 1"), "continue"],
        "listed": "unknot break",
        "again": [native(debugger, "enable 1"), "kill", run(debugger, SCRIPT)],
    }
    said = session(debugger, DEBIAN, steps)
    assert stops(said["first"]) == stops(said["ignored"]) == stops(said["again"]) == [place("body")]
    assert said["step"].out == "6\n" and stops(said["disabled"]) == [place("trained")]
    assert f"Breakpoint 1 ({place('body')}) is disabled." in said["listed"].out


@each_debugger
def test_it_says_when_the_watchpoints_run_out(debugger):
    marks = ["trains", "trained", "imports", "forwards", "done"]
    steps = {
        "four": [f"unknot break {place(marks[0])}", run(debugger, SCRIPT)],
        "more": [f"unknot break {place(mark)}" for mark in marks[1:4]],
        "fifth": f"unknot break {place(marks[4])}",
        "borrowed": "continue",
        "step": "unknot next",
        "freed": [native(debugger, "delete 1"), "unknot break", "continue", "continue"],
    }
    said = session(debugger, DEBIAN, steps)
    assert said["more"].err == "" and "all 4 hardware watchpoints are in use" in said["fifth"].err
    assert stops(said["borrowed"]) == [place("trained")] and stops(said["step"]) == [place("imports")]
    assert "will miss stops during this step" in said["step"].err
    assert stops(said["freed"]) == [place("forwards"), place("done")]


def test_it_says_when_there_are_no_watchpoints():
    steps = {
        "run": [
            "set can-use-hw-watchpoints 0",
            "unknot break train",
            "catch syscall write",
            run(BOTH[0], SCRIPT),
        ],
        "step": "unknot next",
    }
    said = session(BOTH[0], DEBIAN, steps)
    assert "breakpoint 1 will miss stops: gdb cannot set a hardware watchpoint" in said["run"].err
    assert "cannot step: gdb cannot set a hardware watchpoint" in said["step"].err


@pytest.mark.parametrize("series", ["3.14", "3.15"] if SOAK else ["3.14"])
def test_it_says_when_the_jit_is_on(series):
    steps = {"run": ["unknot break train", run(BOTH[0], SCRIPT)], "step": "unknot next"}
    said = session(BOTH[0], interpreter(series), steps, PYTHON_JIT=1)
    assert "the JIT is on" in said["run"].err and "the JIT is on" in said["step"].err


def test_conditions_and_mistakes():
    conditions = {"name == 'step-7'": 7, "len(name) > 6": 10, "total >= 99.5": 16, "name is not None": 17}
    steps = {"start": ["unknot break main", run(BOTH[0], SCRIPT)]}
    for condition in [*conditions, "absent == 1", "name < 3"]:
        breakpoint = f"unknot break {place('adds')} if {condition}"
        steps[condition] = ["delete", breakpoint, "continue", "unknot print step"]
    mistakes = {
        "a.py:": "not a place",
        "f if x": "not a condition",
        "f if x == y": "not a literal",
        "a.c:3": "not Python",
    }
    said = session(BOTH[0], DEBIAN, steps | {text: f"unknot break {text}" for text in mistakes})
    assert {each: int(said[each].out.split()[-1]) for each in conditions} == conditions
    assert "name 'absent' is not defined" in said["absent == 1"].err and stops(said["absent == 1"])
    assert "name is 'step-19', which cannot be compared with 3" in said["name < 3"].err
    for text, complaint in mistakes.items():
        assert complaint in said[text].err


@each_debugger
def test_run_starts_a_script_under_the_debugger(debugger, tmp_path):
    launcher = tmp_path / "launch"
    launcher.write_text(f"#!/usr/bin/env {DEBIAN.path}\nimport sys\nwords = sys.argv[1:]\nprint(words)\n")
    launcher.chmod(0o755)
    commands = ["unknot break launch:4", "continue", "unknot print words"]
    options = {"gdb": ["-nx", "-batch"], "lldb": ["-x", "--batch"]}[debugger.kind]
    options += [word for each in commands for word in ({"gdb": "-ex", "lldb": "-o"}[debugger.kind], each)]
    command = [UNKNOT, debugger.kind, "--debugger", debugger.path, "--run", "launch", "--json", "a b", "--"]
    env = environment(PATH=f"{tmp_path}:/usr/bin:/bin", PYTHONPATH=str(FIXTURES))
    done = subprocess.run(
        [*command, *options], env=env, input="", capture_output=True, text=True, timeout=TIMEOUT
    )
    assert "launch:4\n" in done.stdout and "['--json', 'a b']\n" in done.stdout, done
