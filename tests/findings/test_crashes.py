"""Real crashes and uncaught exceptions: from cores, in debuggers, and from the text that they leave."""

import json
import re
import signal
import subprocess

import pytest

from harness import matrix
from harness.program import Program, wait_until
from harness.reports import report, reports_in, unknot
from harness.settings import BUILD, FIXTURES, SOAK, TIMEOUT, environment

FAULTS = {
    "null_member": "SIGSEGV, a null pointer plus 0x18, in null_member (crashes.cpp:",
    "null_mutex": "SIGSEGV, a null pointer plus 0x30, in null_mutex",
    "null_call": "a call through a null pointer, in null_call",
    "wild_pointer": "SIGSEGV, a wild or misaligned pointer, in wild_pointer",
    "write_to_constant": "an access to protected memory",
    "overflow": "SIGSEGV, a stack overflow, in overflow",
    "illegal_instruction": "SIGILL, an illegal instruction, in illegal_instruction",
    "division": "SIGFPE, an integer division by zero",
    "truncated_mapping": "SIGBUS, a truncated mapping, in truncated_mapping",
    "plain_abort": "SIGABRT, the program aborted, in plain_abort",
    "own_signal": "SIGSEGV, raised by the program itself, in own_signal",
    "failed_assertion": "Assertion `zero == 1' failed",
    "double_free": "free(): double free detected",
    "unjoined_thread": "SIGABRT, the program aborted, in unjoined_thread",
}
EXCEPTIONS = {
    "uncaught": ("std::runtime_error", "disk is full"),
    "uncaught_derived": ("shop::OutOfStock", "no more bolts"),
    "uncaught_own_message": ("shop::Refusal", "a reason too long for the string itself"),
    "uncaught_text": ("char const*", "plain text"),
    "uncaught_in_thread": ("std::runtime_error", "disk is full"),
    "through_noexcept": ("std::runtime_error", "disk is full"),
    "rethrown": ("std::runtime_error", "disk is full"),
}
HANDLERS = ["plain", "faulthandler"]


def crashing(how, handler="plain", interpreter=matrix.DEBIAN):
    return Program.python(interpreter, "crashes/crash.py", how, handler)


def core_of(program):
    program.process.stdin.write(b"\n")
    return program.kernel_core(send=None)


def only_finding(found, kind):
    (finding,) = found["findings"]
    assert finding["kind"] == kind, finding
    return finding


@pytest.mark.parametrize("handler", HANDLERS)
@pytest.mark.parametrize("how", FAULTS)
@pytest.mark.part(14)
def test_a_core_tells_the_fault_and_the_python_line(how, handler):
    with crashing(how, handler) as program:
        finding = only_finding(report(None, "why", program, core_of(program)), "crash")
    assert FAULTS[how] in finding["summary"]
    assert "under work (crash.py:" in finding["summary"]
    assert finding["evidence"][-1].endswith("): action()")
    assert finding["certainty"] == "proven"
    assert [thread["tid"] for thread in finding["threads"]] == [program.pid]


@pytest.mark.parametrize("handler", HANDLERS)
@pytest.mark.parametrize("how", EXCEPTIONS)
@pytest.mark.part(8)
def test_a_core_tells_the_uncaught_exception(how, handler):
    with crashing(how, handler) as program:
        finding = only_finding(report(None, "why", program, core_of(program)), "exception")
    name, message = EXCEPTIONS[how]
    assert finding["summary"].startswith(f"{name} reached std::terminate in ")
    assert finding["summary"].endswith(f": {message}")


@pytest.mark.parametrize(
    "interpreter", [each for each in matrix.interpreters() if SOAK or not each.free_threaded], ids=str
)
def test_a_fatal_python_error_has_its_message(interpreter):
    with crashing("fatal_error", interpreter=interpreter) as program:
        finding = only_finding(report(None, "why", program, core_of(program)), "crash")
    assert re.search(
        "must be called with (the GIL held|an active thread)|no current thread", finding["summary"]
    )


@pytest.mark.parametrize("handler", HANDLERS)
@pytest.mark.parametrize("sent", [signal.SIGABRT, signal.SIGSEGV, signal.SIGQUIT], ids=lambda sent: sent.name)
def test_a_signal_sent_for_a_core_is_no_crash(sent, handler):
    with crashing("hang", handler) as program:
        program.process.stdin.write(b"\n")
        wait_until(lambda: "hang (crash.py" in unknot("why", "--samples", 1, program.pid).stdout, "it hangs")
        core = program.wait_until_asleep().kernel_core(sent)
        finding = only_finding(report(None, "why", program, core), "blocked")
        assert unknot("why", "--fail-on-fault", core).returncode == 0
    assert "hang (crash.py:" in finding["summary"]
    assert f"{sent.name} came from outside, so this is not a crash." in finding["evidence"]


@pytest.mark.parametrize("debugger", matrix.debuggers(), ids=str)
@pytest.mark.parametrize("how", ["null_member", "failed_assertion", "uncaught_derived"])
@pytest.mark.part(4)
def test_a_debugger_tells_the_same_of_a_core(debugger, how):
    with crashing(how, "faulthandler") as program:
        core = core_of(program)
        told, expected = (report(each, "why", program, core)["findings"] for each in (debugger, None))
    assert [finding["summary"] for finding in told] == [finding["summary"] for finding in expected]


def run_in(debugger, how, *commands, interpreter=matrix.DEBIAN):
    with crashing(how, interpreter=interpreter) as program:
        # The debugger lets it go only once it is attached.
        go = f"print(file=open('/proc/{program.pid}/fd/0', 'w'), flush=True)"
        python = "python " if debugger.kind == "gdb" else "script "
        result = debugger.run([*commands, python + go, "continue", "unknot why --json"], pid=program.pid)
    (found,) = reports_in(result.stdout)
    return found


@pytest.mark.parametrize("debugger", matrix.debuggers(), ids=str)
def test_a_debugger_explains_the_crash_that_it_stopped_at(debugger):
    assert FAULTS["null_member"] in only_finding(run_in(debugger, "null_member"), "crash")["summary"]


@pytest.mark.parametrize("debugger", matrix.debuggers(), ids=str)
def test_a_debugger_explains_the_throw_that_it_stopped_at(debugger):
    stop = "catch throw" if debugger.kind == "gdb" else "breakpoint set -E c++"
    summary = only_finding(run_in(debugger, "uncaught_derived", stop), "exception")["summary"]
    assert summary.startswith("shop::OutOfStock is thrown in uncaught_derived")
    assert summary.endswith("no more bolts")


@pytest.mark.parametrize(
    ("how", "kind", "words"),
    [
        ("null_member", "crash", "SIGSEGV in work (crash.py:"),
        ("failed_assertion", "crash", "Assertion `zero == 1' failed"),
        ("uncaught", "exception", "std::runtime_error reached std::terminate in work"),
        ("uncaught_in_thread", "exception", "reached std::terminate in an unknown place: disk is full"),
        ("no_such_way", "exception", "AttributeError was raised in "),
    ],
)
def test_the_error_output_alone_tells_what_happened(how, kind, words, tmp_path):
    command = [matrix.DEBIAN.path, FIXTURES / "crashes/crash.py", how, "faulthandler"]
    env = environment(PYTHONPATH=str(FIXTURES), FIXTURE_BUILD=str(BUILD / "fixtures"))
    run = subprocess.run(
        command, input="", capture_output=True, text=True, cwd=tmp_path, env=env, timeout=TIMEOUT
    )
    result = unknot("why", "--json", "--fail-on-fault", "-", input=run.stderr)
    assert words in only_finding(json.loads(result.stdout), kind)["summary"]
    assert result.returncode == 3


@pytest.mark.parametrize("interpreter", matrix.torch_interpreters(), ids=str)
def test_pytorch_s_error_has_its_message(interpreter):
    found = run_in(matrix.debuggers()[0], "torch_error", "catch throw", interpreter=interpreter)
    summary = only_finding(found, "exception")["summary"]
    assert summary.startswith("c10::Error is thrown in ")
    assert "mat1 and mat2 shapes cannot be multiplied (2x3 and 2x3)" in summary


@pytest.mark.parametrize("name", ["it's a $(core) ;", "-core", "core\x1b[2J\n'"])
def test_the_debugger_command_survives_a_shell(name):
    with crashing("null_member") as program:
        core_of(program).rename(program.folder / name)
        text = unknot("why", "--", name, cwd=program.folder).stdout
    word = text.rpartition("unknot gdb ")[2]
    assert "\x1b" not in text
    heard = subprocess.check_output(["bash", "-c", f"printf %s {word}"], text=True)
    assert heard == ("./" + name if name.startswith("-") else name)
