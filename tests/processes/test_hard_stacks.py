"""An interpreter that starts or ends, stacks that are very deep, and generated code in mid-stack."""

import os
import shutil

import pytest

from harness.accounts import call_order
from harness.matrix import DEBIAN, interpreter, interpreters
from harness.native import read
from harness.processes import faults, python_functions
from harness.program import Program, wait_until
from harness.reports import functions, report, threads, unknot
from harness.settings import BUILD, FIXTURES, SOAK

old_and_new = pytest.mark.parametrize(
    "series", sorted({each.series for each in interpreters()}) if SOAK else ["3.6", "3.9", "3.12", "3.15"]
)


def calm_report(program):
    """Nothing is wrong with a process that has not begun, or has nearly ended."""
    found = report(None, "bt", program.wait_until_asleep())
    assert not faults(found)
    assert {thread["end"] for thread in threads(found)} == {"complete"}
    assert all("not running yet or any more" in warning for warning in found["warnings"])
    assert found["processes"][0]["python"] or found["warnings"]
    return found


def wait_for_frame(program, function):
    wait_until(lambda: function in str(functions(read(program.wait_until_asleep().pid)[1])), function)


@old_and_new
def test_starting_up(tmp_path, series):
    python = interpreter(series)
    preloaded = {"LD_PRELOAD": str(BUILD / "fixtures/libstuck_constructor.so")}
    with Program(python.path, "-c", "", env=preloaded, ready=False) as before_main:
        assert python_functions(threads(calm_report(before_main))[0]) == []

    # The first module that it looks for on disk.
    (tmp_path / "encodings").mkdir()
    (tmp_path / "encodings/__init__.py").write_text("import posix\nposix.read(0, 1)\n")
    command = ["env", f"PYTHONPATH={tmp_path}", python.path, "-Xfrozen_modules=off", "-c", ""]
    with Program(*command, ready=False) as importing:
        wait_for_frame(importing, "read")
        names = python_functions(threads(calm_report(importing))[0])
        assert (names[0], names[-1]) == ("<module>", "_find_and_load")

    # While it works out its paths.
    os.mkfifo(tmp_path / "pyvenv.cfg")
    (tmp_path / "bin").mkdir()
    shutil.copy(python.path, tmp_path / "bin/python")
    env = {"LD_LIBRARY_PATH": str(python.path.parents[1] / "lib")}
    with Program(tmp_path / "bin/python", "-c", "", env=env, ready=False) as configuring:
        wait_for_frame(configuring, "open")
        assert set(python_functions(threads(calm_report(configuring))[0])) <= {"<module>"}


@old_and_new
def test_shutting_down(series):
    expected = {
        "joining": ["park", "linger"],
        "exit_handler": ["park"],
        "module_teardown": ["park", "__del__"],
        "finalized": [],
    }
    for point, frames in expected.items():
        with Program.python(interpreter(series), "processes/lifetime.py", point) as program:
            found = calm_report(program)
        (parked,) = [thread for thread in threads(found) if "c_park" in functions(thread)]
        assert python_functions(parked)[:2] == frames, point


@pytest.mark.parametrize("series", ["3.12", *["3.8"] * SOAK])
def test_recursion_a_hundred_thousand_frames_deep(series):
    with Program.python(interpreter(series), "processes/deep.py", "recursion") as program:
        text = unknot("bt", "--thread", "deep", program.wait_until_asleep().pid).stdout
    assert "descend 100000 times" in text or "descend 99999 times" in text
    assert len(text.splitlines()) < 25


def overflowing(kind):
    """On a small stack, which is quicker to read and ends the same way."""
    return Program("prlimit", f"--stack={1 << 20}:", DEBIAN.path, FIXTURES / "processes/deep.py", kind)


def assert_is_whole(thread):
    names = python_functions(thread)
    assert names.count("endless") > 200 and names[-1] == "<module>"
    assert abs(functions(thread).count("c_outer") - names.count("endless")) <= 1
    assert thread["end"] == "complete"


def test_a_stack_overflow_in_a_core():
    with overflowing("overflow") as program:
        found, thread = read(program.kernel_core(send=None))
    assert_is_whole(thread)
    assert "stack overflow" in faults(found)[0]["summary"]


def test_a_stack_overflow_whose_handler_still_runs():
    with overflowing("handled_overflow") as program:
        _, thread = read(program.wait_until_asleep().pid)
    assert_is_whole(thread)
    assert "park_in_handler" in functions(thread)


@pytest.mark.parametrize("series", ["3.8", "3.13"])
@pytest.mark.parametrize("kind", ["frameless", "framed"])
def test_the_frames_beyond_generated_code(series, kind):
    with Program.python(interpreter(series), "processes/generated.py", kind) as program:
        _, thread = read(program.wait_until_asleep().pid)
    assert call_order(thread) == ["c_park", "inside", "outside", "c_outer", "<module>"]
    (generated,) = [
        i for i, each in enumerate(thread["frames"]) if each["kind"] == "native" and not each["module"]
    ]
    assert functions(thread)[generated + 1] == "through_generated_code"
    assert (functions(thread).count("through_generated_code"), thread["end"]) == (1, "complete")


@pytest.mark.parametrize("series", ["3.8", "3.13"])
def test_code_that_gives_nothing_away_leaves_a_marked_gap(series):
    with Program.python(interpreter(series), "processes/generated.py", "opaque") as program:
        _, thread = read(program.wait_until_asleep().pid)
    assert call_order(thread) == ["c_park", "inside", "outside", "<module>"]
    assert [each["function"] for each in thread["frames"] if each.get("after_gap")] == ["outside"]
    assert thread["end"] == "broken" and "no unwind information" in thread["end_reason"]


@pytest.mark.parametrize("series", ["3.14", "3.15"])
def test_the_frames_beyond_the_interpreters_own_jit(series):
    with Program.python(interpreter(series), "stacks/hot_loop.py", env={"PYTHON_JIT": "1"}) as program:
        _, thread = read(program.wait_until_asleep().pid)
    assert (call_order(thread)[-3:], thread["end"]) == (["loop", "c_outer", "<module>"], "complete")
