"""Stacks in the situations that trip up other tools."""

import json
import shutil
import subprocess
from types import SimpleNamespace

import pytest

from harness.accounts import assert_agrees, call_order
from harness.dialogue import dialogue
from harness.layouts import TABLES, compile_probe, generate
from harness.matrix import DEBIAN, debuggers, interpreter, interpreters
from harness.program import Program
from harness.reports import functions, python_frames, report, thread_named, threads, unknot
from harness.settings import BUILD, FIXTURES

every_interpreter = pytest.mark.parametrize("python", interpreters(), ids=str)
every_source = pytest.mark.parametrize("source", [None, *debuggers()[:2]], ids=str)


@every_interpreter
def test_the_collecting_thread_is_told_from_the_gil_holder(python):
    with Program.python(python, "stacks/collector.py") as program:
        result = report(None, "threads", program.wait_until_asleep())
    assert [each["name"] for each in threads(result) if each["collecting_garbage"]] == ["collector"]
    assert not thread_named(result, "collector")["holds_gil"]


@pytest.mark.parametrize("python", interpreters(since=(3, 8)), ids=str)
@pytest.mark.part(4)
def test_a_subinterpreter_is_shown_on_the_thread_that_runs_it(python):
    with Program.python(python, "stacks/subinterpreter.py") as program:
        result = report(None, "bt", program.wait_until_asleep())
    host = [frame["function"] for frame in program.account["frames"]]
    assert call_order(thread_named(result, "host")) == ["guest", "<module>", *host]
    assert call_order(thread_named(result, "MainThread")) == ["c_park", "<module>"]
    assert len(threads(result)) == 2


@every_interpreter
def test_more_python_frames_than_eval_loops(python):
    with Program.python(python, "stacks/thrown_into.py") as program:
        found = report(None, "bt", program.wait_until_asleep())
    (thread,) = threads(found)
    assert_agrees(thread, program.account)
    assert any("outer ones are missing" in each for each in found["warnings"]) == (python.version == (3, 9))
    if python.version != (3, 9):  # It links nothing to the delegating frame, and so loses the callers itself.
        assert call_order(thread)[-3:] == ["throw", "c_outer", "<module>"]


@every_interpreter
def test_the_child_of_a_fork_in_a_thread(python):
    with Program.python(python, "stacks/forked.py") as program:
        (thread,) = threads(report(None, "bt", SimpleNamespace(pid=program.account["tid"])))
    assert_agrees(thread, program.account)


@every_interpreter
def test_python_stacks_without_stopping(python):
    with Program.python(python, "chain/chain.py") as program:
        result = report(None, "bt --no-stop", program.wait_until_asleep())
    for name, account in program.account["threads"].items():
        assert_agrees(thread_named(result, name), account)


@every_source
@pytest.mark.parametrize("series", ["3.14", "3.15"])
def test_no_python_frame_is_lost_under_the_jit(series, source):
    with Program.python(interpreter(series), "stacks/hot_loop.py", env={"PYTHON_JIT": "1"}) as program:
        (thread,) = threads(report(source, "bt all", program.wait_until_asleep()))
    assert_agrees(thread, program.account)
    if source and thread["end"] == "broken":
        # Only the shell reads code that has no unwind tables. A debugger must get as far as that code.
        assert call_order(thread) == ["c_park", "__index__", "loop", "<module>"]
    else:
        assert thread["end"] == "complete"
        assert call_order(thread) == ["c_park", "__index__", "loop", "c_outer", "<module>"]


@every_source
@pytest.mark.parametrize("host", ["host-shared", "host-static"])
def test_an_embedded_interpreter(host, source):
    command = (BUILD / "fixtures" / host, FIXTURES / "chain/chain.py")
    with Program(*command, env={"PYTHONHOME": "/usr"}) as program:
        main = thread_named(report(source, "bt all", program.wait_until_asleep()), "MainThread")
    assert_agrees(main, program.account)
    assert call_order(main)[-4:] == ["c_outer", "outermost", "<module>", "host_runs_script"]
    assert not main["frames"][functions(main).index("host_runs_script")]["folded"]


@every_interpreter
def test_a_stripped_interpreter(python, tmp_path):
    library = python.libpython()
    executable = shutil.copy(python.path, tmp_path / "trainer")
    copies = [shutil.copy(library, tmp_path)] if library else []
    subprocess.run(["strip", executable, *copies], check=True)
    prefix = python.path.parents[1]
    env = {"PYTHONHOME": str(prefix), "LD_LIBRARY_PATH": f"{tmp_path}:{prefix}/lib"}
    with Program(executable, FIXTURES / "chain/chain.py", env=env) as program:
        result = report(None, "bt", program.wait_until_asleep())
    assert result["processes"][0]["python"] == python.release
    assert (
        call_order(thread_named(result, "MainThread"))[:6]
        == "c_park innermost c_inner forward step c_outer".split()
    )
    for name, account in program.account["threads"].items():
        assert_agrees(thread_named(result, name), account)


@every_source
def test_a_process_without_python(source):
    with Program("/usr/bin/sleep", "1000", ready=False) as program:
        result = report(source, "bt all", program.wait_until_asleep())
    (thread,) = threads(result)
    assert any("nanosleep" in (name or "") for name in functions(thread))
    assert (result["processes"][0]["python"], result["warnings"]) == (None, [])


@pytest.fixture
def future_python(tmp_path):
    """3.13, claiming to be 3.99."""
    script = tmp_path / "future.py"
    script.write_text(
        "import ctypes, fixture\n"
        "(ctypes.c_uint64 * 2).in_dll(ctypes.pythonapi, '_PyRuntime')[1] = 0x036300F0\n"
        "fixture.without_gil.c_park(fixture.ready_line())\n"
    )
    with Program.python(interpreter("3.13"), script) as program:
        yield program.wait_until_asleep()


@every_source
def test_an_unknown_version_gets_native_stacks_and_advice(future_python, source):
    result = report(source, "bt all", future_python)
    assert call_order(threads(result)[0]) == ["c_park"]
    (warning,) = [each for each in result["warnings"] if "3.99.0" in each]
    assert "unknot-layout" in warning


@pytest.fixture(scope="module")
def future_table(tmp_path_factory):
    python, folder = interpreter("3.13"), tmp_path_factory.mktemp("layout")
    table = json.loads(generate(python, compile_probe(python, folder))) | {"minor": 99}
    (folder / "table.json").write_text(json.dumps(table))
    return folder / "table.json"


@every_source
def test_a_custom_table_makes_an_unknown_version_readable(future_python, future_table, source):
    result = report(source, f"bt all --layout {future_table}", future_python)
    assert call_order(threads(result)[0]) == ["c_park", "<module>"]


# lldb reports stops, and runs the callbacks of breakpoints, on threads of its own.
IN_ANOTHER_THREAD = (
    "script import threading; reply = lldb.SBCommandReturnObject(); "
    "run = lldb.debugger.GetCommandInterpreter().HandleCommand; "
    "thread = threading.Thread(target=run, args=('unknot print __name__', reply)); "
    "thread.start(); thread.join(); print(reply.GetOutput())"
)


@pytest.mark.parametrize("debugger", debuggers()[:2], ids=str)
def test_a_table_that_is_set_serves_every_command_until_it_is_unset(future_python, future_table, debugger):
    steps = {
        "before": "unknot print __name__",
        "set": [f"unknot set layout '{future_table}'", "unknot print __name__"],
        "mistyped": f"unknot set layout {future_table}.absent",
        "report": "unknot bt",
        "own bt": "bt",
        "other thread": {"gdb": [], "lldb": IN_ANOTHER_THREAD},
        "unset": ["unknot set layout", "unknot print __name__"],
    }
    said = dialogue(debugger, steps, pid=future_python.pid)
    assert "3.99.0" in said["before"].err and "3.99.0" in said["unset"].err
    assert (said["set"].out, said["set"].err) == ("'__main__'\n", "")
    assert "table.json.absent" in said["mistyped"].err
    assert "<module>" in said["report"].out
    assert debugger.kind == "gdb" or "'__main__'" in said["other thread"].out
    # lldb cannot unwind every interpreter as far as its eval loop.
    assert debugger.kind == "lldb" or "[py] <module>" in said["own bt"].out


def test_a_table_that_does_not_fit_is_said_so(tmp_path):
    (tmp_path / "broken.json").write_text("{")
    with Program.python(DEBIAN, "stacks/thrown_into.py") as program:
        refused = unknot("bt", "--layout", tmp_path / "broken.json", program.pid)
        other = report(None, f"bt --layout {TABLES}/3.9.json", program)
    assert refused.returncode == 2 and "not a layout table" in refused.stderr
    assert python_frames(threads(other)[0]) and "was not used" in other["warnings"][0]
