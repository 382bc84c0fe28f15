"""What real tools print about a program, read as pasted text, must agree with the program's own account."""

import json
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from harness import matrix
from harness.program import Program
from harness.reports import functions, python_frames, threads, unknot
from harness.settings import MATRIX, TIMEOUT, environment, unavailable

GDBS = [each for each in matrix.debuggers() if each.kind == "gdb"]
LLDBS = [each for each in matrix.debuggers() if each.kind == "lldb"]
C_CHAIN = ["c_park", "c_inner", "c_outer"]


def output_of(*command, **env):
    options = {
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
        "encoding": "utf-8",
        "errors": "replace",
    }
    return subprocess.run(list(map(str, command)), timeout=TIMEOUT, env=environment(**env), **options).stdout


def tool(name):
    return shutil.which(name, path=MATRIX / "tools/bin") or shutil.which(name) or unavailable(name)


def read(text):
    result = unknot("--json", "-", input=text)
    assert result.returncode == 0, result.stderr + text[-3000:]
    assert "could not be read" not in result.stderr
    return json.loads(result.stdout)


def thread_with(report, tid):
    (thread,) = [thread for thread in threads(report) if thread["tid"] == tid]
    return thread


def calls(frames):
    return [(frame["function"], Path(frame["file"]).name, frame["line"]) for frame in frames]


def c_chain(thread):
    return [name for name in functions(thread) if name in C_CHAIN]


def assert_python_stacks(report, program):
    for account in [program.account, *program.account["threads"].values()]:
        # Neither PyStack nor py-bt in every locale prints other names as they are.
        if all(frame["function"].isascii() for frame in account["frames"]):
            assert calls(python_frames(thread_with(report, account["tid"]))) == calls(account["frames"])


def assert_all_native_frames(text, frame_start, program):
    report = read(text)
    assert len(report["processes"]) == 1
    assert len(threads(report)) == len(program.tids())
    native = [frame for thread in threads(report) for frame in thread["frames"] if frame["kind"] == "native"]
    assert len(native) == len(re.findall(frame_start, text, re.MULTILINE))
    assert C_CHAIN in map(c_chain, threads(report))


@pytest.fixture(scope="module")
def chain():
    with Program.python(matrix.interpreter("3.10"), "chain/chain.py") as program:
        yield program.wait_until_asleep()


@pytest.fixture(scope="module")
def stripped_chain():
    with Program.python(matrix.DEBIAN, "chain/chain.py") as program:
        yield program.wait_until_asleep()


def session(debugger, program, *commands):
    """The output of the commands, without what the debugger says as it attaches."""
    mark = "echo BEGIN\\n" if debugger.kind == "gdb" else "version"
    text = debugger.run([mark, *commands], pid=program.pid, loaded=False).stdout
    return re.split(r"^(?:BEGIN|lldb version .*)$", text, maxsplit=1, flags=re.MULTILINE)[1]


@pytest.mark.parametrize("gdb", GDBS, ids=str)
@pytest.mark.parametrize("commands", [["thread apply all bt"], ["set width 60", "thread apply all bt full"]])
def test_gdb(gdb, commands, chain, stripped_chain):
    for program in (chain, stripped_chain):
        assert_all_native_frames(session(gdb, program, *commands), r"^#\d+ ", program)


@pytest.mark.parametrize("lldb", LLDBS, ids=str)
def test_lldb(lldb, chain, stripped_chain):
    for program in (chain, stripped_chain):
        assert_all_native_frames(session(lldb, program, "bt all"), r"frame #\d+:", program)


@pytest.mark.parametrize("options", [[], ["-m", "-s", "-i"], ["-v", "-b"]])
def test_eu_stack(options, chain):
    text = output_of(tool("eu-stack"), "-n", "0", "-p", chain.pid, *options)
    assert_all_native_frames(text, r"^#\d+ ", chain)


def test_gdb_py_bt_merges_with_bt(chain):
    script = Path(f"{chain.executable}-gdb.py")
    if not script.exists():
        unavailable("CPython's gdb script")
    commands = [
        f"source {script}",
        "bt",
        "py-bt",
        "thread apply all py-bt",
        "thread apply all bt",
        "thread 2",
    ]
    report = read(session(GDBS[0], chain, *commands))
    assert len(threads(report)) == len(chain.tids())
    assert_python_stacks(report, chain)
    order = ["c_park", "innermost", "c_inner", "forward", "step", "c_outer", "outermost"]
    assert [name for name in functions(thread_with(report, chain.pid)) if name in order] == order


@pytest.mark.parametrize("debugger", [GDBS[0], LLDBS[0]], ids=str)
def test_wrapping_changes_nothing(debugger, chain):
    text = session(debugger, chain, "bt")
    lines = text.splitlines()
    at_column = [line[start : start + 80] for line in lines for start in range(0, len(line), 80)]
    at_words = [part for line in lines for part in textwrap.wrap(line, 72, break_long_words=False)]
    expected = [functions(thread) for thread in threads(read(text))]
    for rough in ("\n".join(at_column), "\n".join(at_words), " ".join(text.split())):
        assert [functions(thread) for thread in threads(read(rough))] == expected


@pytest.mark.parametrize("options", [[], ["--native"], ["--locals"], ["--subprocesses", "--full-filenames"]])
def test_py_spy(options, chain):
    report = read(output_of(tool("py-spy"), "dump", "-p", chain.pid, *options))
    assert_python_stacks(report, chain)
    main = thread_with(report, chain.pid)
    # py-spy marks only a holder that runs, and this one sleeps: so nothing may be claimed.
    assert {thread["holds_gil"] for thread in threads(report)} == {None}
    assert c_chain(main) == (C_CHAIN if "--native" in options else [])
    assert report["processes"][0]["pid"] == chain.pid


@pytest.mark.parametrize(
    "options", [["remote"], ["remote", "--native-all", "--locals"], ["core", "--native"]]
)
def test_pystack(options, chain):
    target = chain.gcore() if "core" in options else chain.pid
    report = read(output_of(tool("pystack"), *options, target))
    assert_python_stacks(report, chain)
    main = thread_with(report, chain.pid)
    assert [thread for thread in threads(report) if thread["holds_gil"]] == [main]
    assert c_chain(main) == (C_CHAIN if len(options) > 1 else [])


CRASH = """import ctypes, resource, threading
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
def crash():
    ctypes.string_at(0)
crash()
"""

RAISE = """def walk(depth):
    return walk(depth - 1) if depth else {}["lr"]
try:
    walk(30)
except KeyError as error:
    raise ValueError("no rate") from error
"""


@pytest.mark.parametrize("python", matrix.interpreters(), ids=str)
def test_faulthandler_and_tracebacks(python, tmp_path):
    script = tmp_path / "my script.py"
    script.write_text(CRASH)
    report = read(output_of(python.path, "-X", "faulthandler", script))
    (thread,) = threads(report)
    assert calls(python_frames(thread))[1:] == [("crash", script.name, 4), ("<module>", script.name, 5)]
    assert report["processes"][0]["signal"]["name"] == "SIGSEGV"
    assert ("ffi_call" in functions(thread)) == (python.version >= (3, 14))

    script.write_text(RAISE)
    cause, error = threads(read(output_of(python.path, script)))
    # 3.6 leaves one frame out of its count of repeats.
    assert functions(cause)[-31:] == ["walk"] * 30 + ["<module>"]
    assert len(cause["frames"]) == 32 or python.version == (3, 6)
    assert (error["exception"]["type"], error["exception"]["message"]) == ("ValueError", "no rate")


@pytest.mark.parametrize("python", matrix.torch_interpreters(), ids=str)
def test_pytorch_error(python):
    code = "import torch; torch.ones(2) @ torch.ones(3)"
    text = output_of(python.path, "-c", code, TORCH_SHOW_CPP_STACKTRACES="1", TORCH_DISABLE_ADDR2LINE="1")
    (thread,) = threads(read(text))
    assert len(thread["frames"]) == len(re.findall(r"^(frame )?#\d+", text, re.MULTILINE)) + 1
    assert functions(thread).index("at::native::dot") < functions(thread).index("<module>")
    assert thread["exception"]["message"].startswith("inconsistent tensor size")


def test_gdb_stopped_in_a_signal_handler(tmp_path):
    (tmp_path / "crash.py").write_text(CRASH)
    commands = [f"run -X faulthandler {tmp_path}/crash.py", "break raise", "continue", "bt"]
    (thread,) = threads(read(GDBS[0].run(commands, executable=sys.executable, loaded=False).stdout))
    assert functions(thread).index("<signal handler called>") < functions(thread).index("ffi_call")


def test_text_without_a_backtrace():
    result = unknot("-", input="It just hangs.\n")
    assert (result.returncode, result.stdout) == (1, "")
    assert "no backtrace found" in result.stderr
