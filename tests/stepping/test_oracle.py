"""On generated programs, `next`, `step` and breakpoints stop at the lines that sys.settrace reports."""

import ast
import random

import pytest

from harness.line_programs import Trace, Writer
from harness.settings import SOAK
from harness.stepping import FRAME, PAIRS, complaints, native, run, session

STEPS = 150 if SOAK else 50


def written(seed, python, folder):
    path = folder / "generated.py"
    path.write_text(Writer(f"{seed} {python}").program())
    return path, Trace(python, path)


def places(reply):
    return [(function.rpartition(".")[2], int(line)) for function, _, line in FRAME.findall(reply.out)]


@pytest.mark.part(2)
@pytest.mark.parametrize("seed", range(8 if SOAK else 1))
@pytest.mark.parametrize(("debugger", "python"), PAIRS)
def test_steps_visit_the_traced_lines(debugger, python, seed, tmp_path):
    path, trace = written(seed, python, tmp_path)
    choice = random.Random(seed)
    visited, commands = [trace.lines[0]], []
    while len(commands) < STEPS:
        # A `next` in the outermost frames would pass over most of the program.
        is_outermost = trace.place(visited[-1])[0] in ("measured", "main", "drive")
        command = "step" if is_outermost else choice.choice(["step", "next", "next"])
        if (reached := trace.after(visited[-1], command)) is None:
            break
        visited.append(reached)
        commands.append(command)
    steps = {"start": ["unknot break measured", run(debugger, path)]}
    steps |= {index: f"unknot {command}" for index, command in enumerate(commands)}
    said = session(debugger, python, steps)
    assert len(commands) > 30
    for name, command, before, index in zip(steps, ["run", *commands], [0, *visited], visited):
        assert places(said[name]) == [trace.place(index)], (command, trace.place(before), said[name], path)
        assert not complaints(said[name])


def may_be_copied(source, line):
    """The compiler copies a `finally` or a `return` for each way to it, and each copy needs a watchpoint."""
    if source[line - 1].strip().startswith("return"):
        return True
    blocks = [node.finalbody for node in ast.walk(ast.parse("\n".join(source))) if isinstance(node, ast.Try)]
    return any(block and block[0].lineno <= line <= block[-1].end_lineno for block in blocks)


@pytest.mark.part(1)
@pytest.mark.parametrize("seed", range(8 if SOAK else 1))
@pytest.mark.parametrize(("debugger", "python"), PAIRS)
def test_a_breakpoint_stops_as_often_as_its_line_is_traced(debugger, python, seed, tmp_path):
    path, trace = written(seed, python, tmp_path)
    source = path.read_text().splitlines()
    traced = [trace.place(index) for index in trace.lines]

    def is_traced_once_for_each_run(function, line):
        """A long statement, a `with` and a comprehension come back to their line. A breakpoint does not."""
        text = source[line - 1].strip()
        starts = (
            "for ",
            "while n",
            "if ",
            "n1",
            "n2",
            "raise",
            "yield",
            "await",
            "a = ",
            "b = ",
            "except",
            "return a",
        )
        is_simple = text.startswith(starts) and not any(word in text for word in ("[x for", "lambda"))
        is_last_in_block = text.startswith(("if ", "except")) and python.version >= (3, 10)
        return function.startswith("f") and is_simple and not text.endswith("(") and not is_last_in_block

    candidates = sorted({place for place in traced if is_traced_once_for_each_run(*place)})
    chosen = random.Random(seed).sample(candidates, 2)
    expected = [place for place in traced if place in chosen][:20]
    steps = {
        "start": ["unknot break measured", run(debugger, path), native(debugger, "delete 1")],
        "set": [f"unknot break generated.py:{line}" for _, line in chosen],
        "stops": ["continue"] * (len(expected) + (len(expected) < 20)),
    }
    said = session(debugger, python, steps)
    told = "".join(each.out + each.err for each in said.values())
    if "will miss stops: all 4 hardware watchpoints are in use" in told:
        assert any(may_be_copied(source, line) for _, line in chosen), told
        later = iter(traced)
        assert all(place in chosen and place in later for place in places(said["stops"])), told
    else:
        assert places(said["stops"]) == expected, told
