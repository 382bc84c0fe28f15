"""Steps from Python into native code and back, and stops where exceptions are raised."""

import json
import re

import pytest

from harness.matrix import DEBIAN, debuggers, other_releases, torch_interpreters
from harness.native import tool
from harness.program import Program
from harness.reports import threads, unknot
from harness.settings import SOAK
from harness.stepping import (
    BOTH,
    FRAME,
    PAIRS,
    STEPPING,
    at,
    compiled,
    complaints,
    native,
    run,
    session,
    stops,
)
from harness.terminal import Terminal

SCRIPT = STEPPING / "crossing.py"
OTHER_RELEASES = [pytest.param(each, DEBIAN, id=str(each)) for each in debuggers()[2:] + other_releases()]
each_debugger = pytest.mark.parametrize("debugger", BOTH, ids=str)


def py(mark):
    return at("crossing.py", mark)


def c(mark):
    return at("native.c", mark)


def check_walk(debugger, python, walk, *folders, script=SCRIPT):
    """`walk` has commands, each with the place at which it must stop and any text that it must print."""
    steps = {
        index: run(debugger, script) if command == "run" else command
        for index, (command, *_) in enumerate(walk)
    }
    said = session(debugger, python, steps, *folders)
    for index, (command, place, *texts) in enumerate(walk):
        assert stops(said[index]) == [place] * bool(place), (index, command, said[index])
        assert all(text in said[index].out for text in texts), (index, command, said[index])
        assert not complaints(said[index]), (index, command, said[index])
    return said


def check_crossing(debugger, python, folder):
    walk = [
        (f"unknot break {py('applies')}", None),
        ("run", py("applies")),
        ("unknot step", c("apply")),
        ("unknot next", c("calls-doubled")),
        ("unknot step", c("doubled")),
        ("unknot finish", c("calls-doubled"), "doubled returned 4\n"),
        ("unknot next", c("calls-back")),
        ("unknot step", py("callback")),
        ("unknot finish", c("calls-back"), "callback returned 5\n"),
        ("unknot finish", py("applies"), "apply returned [5]\n"),
        ("unknot next", py("uses-ctypes")),
        ("unknot step", c("through-ctypes")),
        ("unknot step", py("callback")),
        ("unknot next", py("callback-returns")),
        ("unknot next", c("through-ctypes")),
        ("unknot finish", py("uses-ctypes"), "through_ctypes returned 5\n"),
        ("unknot next", py("calls")),
        ("unknot step", py("callback")),
        ("unknot finish", py("calls"), "callback returned 5\n"),
        ("unknot next", py("lists")),
        ("unknot step", py("relays")),
        ("unknot step", py("yields")),
        ("unknot finish", py("relays"), "numbers returned 'end'\n"),
        (f"unknot break {py('refused')}", None),
        ("unknot finish", py("lists"), "relay returned 'end'\n"),
        ("continue", py("refused")),
        ("unknot step", c("sets")),
        ("unknot next", c("returns-null"), "Pending exception IndexError: no row 7\n"),
        ("unknot finish", py("refused"), "refuse raised IndexError: no row 7\n"),
        ("unknot next", py("catches")),
        (native(debugger, "delete"), None),
        (f"unknot break {py('fails')}", None),
        ("continue", py("fails")),
        ("unknot next", py("fails"), "Pending exception ShapeError: too large\n"),
    ]
    check_walk(debugger, python, walk, compiled(python, STEPPING / "native.c", folder))


@pytest.mark.part(2)
@pytest.mark.parametrize(("debugger", "python"), PAIRS)
def test_through_the_c_api_and_ctypes(debugger, python, tmp_path):
    check_crossing(debugger, python, tmp_path)


@pytest.mark.part(1)
@pytest.mark.parametrize(("debugger", "python"), OTHER_RELEASES)
def test_the_same_in_other_releases(debugger, python, tmp_path):
    check_crossing(debugger, python, tmp_path)


@pytest.mark.part(2)
@pytest.mark.parametrize(("debugger", "python"), PAIRS)
def test_each_raise_stops_once_with_its_frame_alive(debugger, python, tmp_path):
    walk = [
        (f"unknot break {py('applies')}", None),
        ("run", py("applies")),
        ("unknot break --raise LookupError", None),
        ("unknot break --raise ValueError if number == 40", None),
        # The call that sets it is the last of its line.
        ("continue", c("returns-null"), "IndexError: no row 7\n"),
        ("continue", py("misses"), "KeyError: 5\n"),
        ("continue", py("raises"), "ShapeError: too large\n"),
        ("unknot finish", c("calls-back"), "callback raised ShapeError: too large\n"),
        ("unknot next", c("checks"), "Pending exception ShapeError: too large\n"),
        ("unknot bt", None, "Pending exception ShapeError: too large\n"),
        ("continue", None, "exited"),
    ]
    check_walk(debugger, python, walk, compiled(python, STEPPING / "native.c", tmp_path))


@pytest.mark.part(1)
@each_debugger
def test_a_raise_in_c_is_seen_after_a_long_import(debugger, tmp_path):
    (tmp_path / "probing.py").write_text(
        "for _ in range(200):\n    hasattr(int, 'absent'), getattr(len, 'absent', 0)\n"
    )
    (tmp_path / "caller.py").write_text("import probing, native\nnative.refuse(7)\n")
    walk = [("unknot break --raise IndexError", None), ("run", c("returns-null"), "no row 7")]
    compiled(DEBIAN, STEPPING / "native.c", tmp_path)
    check_walk(debugger, DEBIAN, walk, tmp_path, script=tmp_path / "caller.py")


def test_a_core_shows_the_pending_exception(tmp_path):
    core = tmp_path / "core"
    steps = {
        "stop": ["set breakpoint pending on", f"break {c('returns-null')}", f"run {SCRIPT}", f"gcore {core}"]
    }
    session(BOTH[0], DEBIAN, steps, compiled(DEBIAN, STEPPING / "native.c", tmp_path))
    (thread,) = threads(json.loads(unknot("bt", "--json", core).stdout))
    assert (thread["pending_exception"]["type"], thread["pending_exception"]["message"]) == (
        "IndexError",
        "no row 7",
    )


@each_debugger
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_through_cython(debugger, level, tmp_path):
    tool("cython3", "-3", STEPPING / "scaled.pyx", "-o", tmp_path / "scaled.c")
    script = tmp_path / "caller.py"
    script.write_text(
        "import scaled\ndef same(x):\n    return x\nscaled.scale(same, 5)\nscaled.scale(same, 500)\n"
    )
    steps = {
        "start": ["unknot break caller.py:4", run(debugger, script)],
        "step": "unknot step",
        "finish": "unknot finish",
        "raise": ["unknot break --raise ArithmeticError", "continue"],
        "end": "continue",
    }
    said = session(debugger, DEBIAN, steps, compiled(DEBIAN, tmp_path / "scaled.c", tmp_path, level, "-w"))
    assert [FRAME.search(said[name].out)[1] for name in ("step", "raise")] == ["scaled.scale"] * 2, said
    assert "returned 15\n" in said["finish"].out and stops(said["finish"]) == ["caller.py:4"]
    assert "OverflowError: too much" in said["raise"].out and "exited" in said["end"].out


@pytest.mark.part(1)
@each_debugger
def test_next_stays_in_its_task(debugger, tmp_path):
    script = tmp_path / "tasks.py"
    script.write_text(
        "import asyncio\n"
        "async def job(name):\n"
        "    await asyncio.sleep(0.01 if name == 'slow' else 0)\n"
        "    return name\n"
        "async def main():\n"
        "    await asyncio.gather(job('slow'), job('fast'))\n"
        "asyncio.run(main())\n"
    )
    walk = [
        ("unknot break job if name == 'slow'", None),
        ("run", "tasks.py:3"),
        ("unknot next", "tasks.py:4"),
        ("unknot print name", None, "'slow'"),
    ]
    check_walk(debugger, DEBIAN, walk, script=script)


@each_debugger
def test_another_breakpoint_or_ctrl_c_ends_a_step(debugger):
    pauses = at("training.py", "pauses")
    with Program.python(DEBIAN, STEPPING / "training.py", "wait", env={"PAUSE": "3600"}) as program:
        with Terminal(debugger, program.wait_until_asleep().pid, NO_COLOR="1") as terminal:
            terminal.type("unknot next\n")
            program.wait_until_asleep()
            terminal.type("\x03")
            terminal.read_until({"gdb": "SIGINT", "lldb": "SIGSTOP"}[debugger.kind])
            assert re.search(rf"<module>\S* +\S*{pauses}", terminal.run("unknot bt --python"))
    walk = [
        (f"unknot break {at('training.py', 'trains')}", None),
        (f"unknot break {at('training.py', 'trained')}", None),
        ("run", at("training.py", "trains")),
        ("unknot next", at("training.py", "trained"), "Breakpoint "),
        (native(debugger, "delete 1"), None),
        ("continue", None, "exited"),
    ]
    check_walk(debugger, DEBIAN, walk, script=STEPPING / "training.py")


def hunts():
    pairs = [(each, python) for each in debuggers() for python in torch_interpreters()]
    return pairs if SOAK else [(each, DEBIAN) for each in BOTH]


@pytest.mark.parametrize(("debugger", "python"), hunts(), ids=str)
def test_a_whole_hunt_for_a_nan(debugger, python, tmp_path):
    script = STEPPING / "hunt.py"
    if python != DEBIAN:
        headers = python.path.parents[1] / "include"
        compiled(python, STEPPING / "kernels.cpp", tmp_path, "-I", headers, compiler="c++")
    values = "tensor([[0.0000,    nan, 0.5000],\n        [0.7500, 1.0000, 1.2500]])\n(1 NaN)\n"
    walk = [
        (f"unknot break {at('hunt.py', 'loss')} if step == 2", None),
        ("run", at("hunt.py", "loss")),
        ("unknot print batch", None, values),
        ("unknot print batch[0, 1]", None, "nan\n"),
        ("unknot print weights.grad", None, "tensor([0.3125, 0.3125, 0.3125])"),
        ("unknot step", at("kernels.cpp", "weighted-loss")),
        (
            {"gdb": "print batch", "lldb": "frame variable batch check"}[debugger.kind],
            None,
            "nan, 0.5000], [0.75",
        ),
        ("unknot next", at("kernels.cpp", "checks-batch")),
        ("unknot step", at("hunt.py", "check")),
        ("unknot break --raise ArithmeticError", None),
        ("continue", at("hunt.py", "raises"), "FloatingPointError: the loss is NaN"),
        ("unknot print loss", None, "nan\n"),
        ("unknot finish", at("kernels.cpp", "checks-batch"), "check raised FloatingPointError"),
        ("unknot finish", at("hunt.py", "loss"), "weighted_loss raised FloatingPointError"),
        ("unknot print step", None, "2\n"),
    ]
    check_walk(debugger, python, walk, tmp_path, script=script)
