"""A crash under `unknot run` gets one report, with core dumps off, and ends the job as it would have."""

import signal
import subprocess

import pytest

from harness.program import wait_until
from harness.reports import functions, threads, unknot
from harness.settings import FIXTURES, TIMEOUT, UNKNOT
from harness.supervised import NATIVE_JOB, Supervised

CRASH = ["/usr/bin/python3", FIXTURES / "crashes/crash.py"]


def outcome(command, options="", **more):
    with Supervised(options, command, **more) as job:
        job.process.stdin.close()
        status = job.process.wait(TIMEOUT)
        assert not list(job.folder.glob("core*"))
        return status, job.reports("crash"), job.errors()


def crashed_thread(report):
    (thread,) = [
        each for each in threads(report) if each["tid"] == report["findings"][0]["threads"][0]["tid"]
    ]
    assert report["findings"][0]["kind"] in ("crash", "exception")
    assert report["findings"][0]["certainty"] == "proven"
    return thread


@pytest.mark.parametrize("handler", ["", "faulthandler"])
@pytest.mark.parametrize(
    ("how", "name", "words"),
    [
        ("null_member", "SIGSEGV", "at address 0x"),
        ("overflow", "SIGSEGV", "stack overflow"),
        ("failed_assertion", "SIGABRT", "zero == 1"),
        ("truncated_mapping", "SIGBUS", "at address 0x"),
        ("division", "SIGFPE", "SIGFPE"),
        ("illegal_instruction", "SIGILL", "SIGILL"),
    ],
)
def test_each_fatal_signal(how, name, words, handler):
    status, (report,), errors = outcome([*CRASH, how, handler])
    assert status == -getattr(signal, name)
    assert report["processes"][0]["signal"]["name"] == name
    assert {how, "work", "<module>"} <= set(functions(crashed_thread(report)))
    assert words in errors.partition("unknot: process")[2]
    assert ("Fatal Python error" in errors) == bool(handler)


def test_an_exception_in_a_thread_of_a_grandchild():
    script = 'sh -c \'"$@"; exit $?\' sh "$@"; echo "survived $?" >&2'
    status, (report,), errors = outcome(["sh", "-c", script, "sh", *CRASH, "uncaught_in_thread"])
    assert status == 0
    assert "survived 134" in errors
    assert "disk is full" in report["findings"][0]["summary"]
    assert crashed_thread(report)["tid"] != report["processes"][0]["pid"]


def test_threads_that_crash_together_get_one_report():
    status, (report,), errors = outcome([NATIVE_JOB, "crash_in_many_threads"])
    assert status == -signal.SIGSEGV
    assert functions(crashed_thread(report))[0] == "touch_bad_address"
    assert "at address 0x20" in errors


def test_the_first_process_of_a_pid_namespace_ends_as_it_would_have():
    contained = ["unshare", "--map-root-user", "--pid", "--fork", "--kill-child"]
    status, (report, _unshare_itself), _ = outcome([*contained, *CRASH, "null_member"])
    assert status == -signal.SIGSEGV and "null_member" in functions(crashed_thread(report))
    assert outcome([*contained, "sh", "-c", "kill -ABRT $$"]) == (0, [], "")


def test_a_fault_that_the_program_survives_is_no_crash():
    assert outcome([NATIVE_JOB, "survive_faults"]) == (3, [], "")


def test_a_handler_that_exits_hides_no_crash():
    status, (report,), errors = outcome([NATIVE_JOB, "exit_in_handler"])
    assert status == signal.SIGSEGV + 50
    assert "touch_bad_address" in report["findings"][0]["summary"]
    assert "at address 0x20" in errors


def test_without_tracing_a_crash_only_ends_the_job():
    assert outcome([*CRASH, "null_member"], "--no-trace") == (-signal.SIGSEGV, [], "")


def test_a_job_that_cannot_be_traced_runs_with_a_warning():
    status, _, errors = outcome([UNKNOT, "run", "--", "sh", "-c", "exit 5"])
    assert status == 5
    assert "cannot be traced (it is already traced by unknot" in errors


@pytest.mark.parametrize("command", ["bt", "job"])
def test_a_traced_job_says_how_to_get_its_report(command):
    with Supervised("--signal RTMIN+1", [*CRASH, "hang"], ready=True) as job:
        # A thread that sleeps in a read needs no stop.
        job.process.stdin.write(b"\n")
        pid = job.descendants()[0]
        wait_until(lambda: " hang " in unknot("bt", "--no-stop", pid).stdout, "it hangs")
        result = unknot(command, pid)
        request = f"kill -{signal.SIGRTMIN + 1} {job.pid}"
        assert result.returncode == 0
        assert request in result.stderr
        subprocess.run(["sh", "-c", request], check=True)
        (thread,) = threads(job.await_report("signal"))
        assert thread["end"] == "complete"


def test_without_tracing_a_debugger_can_attach():
    with Supervised("--no-trace", [*CRASH, "hang"], ready=True) as job:
        (process,) = job.ask_for_report()["processes"]
        assert process["threads"][0]["end"] == "complete"
        gdb = ["gdb", "-nx", "-batch", "-readnever", "-p", str(process["pid"]), "-ex", "bt 1"]
        assert "#0 " in subprocess.run(gdb, capture_output=True, text=True, timeout=TIMEOUT).stdout
