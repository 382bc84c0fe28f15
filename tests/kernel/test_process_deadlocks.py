"""Deadlocks between processes are found, and processes that get on are never accused."""

import pytest

from harness.matrix import DEBIAN, debuggers
from harness.program import Program, wait_until
from harness.reports import python_frames, report, unknot
from harness.settings import SOAK

DEADLOCKS = ["unread_pipe", "one_large_write", "both_write", "unclosed_input", "full_queue", "file_lock"]
HEALTHY = [
    "reader_thread",
    "slow_reader_thread",
    "reader_like_a_heartbeat",
    "communicate",
    "slow_pipeline",
    "wait_with_timeout",
    "ping_pong",
    "idle_pool",
]


def faults(found):
    return [finding for finding in found["findings"] if finding["kind"] not in ("busy", "blocked")]


def deadlocked(program):
    """The shell's report, once the child has run into the deadlock."""

    def look():
        found = report(None, "threads", program)
        return faults(found) and found

    return wait_until(look, "the deadlock is found")


def assert_blames_both(found, program):
    (finding,) = faults(found)
    assert finding["kind"] == "deadlock"
    assert {thread["pid"] for thread in finding["threads"]} == {program.pid, program.account["child"]}
    assert found["processes"][0]["pid"] == program.pid
    return finding


@pytest.mark.parametrize("kind", DEADLOCKS)
def test_the_shell_proves_it(kind):
    with Program.python(DEBIAN, "kernel/deadlocks.py", kind) as program:
        found = deadlocked(program)
        assert assert_blames_both(found, program)["certainty"] == "proven"
        assert all(thread["frames"] for thread in found["processes"][1]["threads"])
        # Looking has changed nothing.
        assert_blames_both(deadlocked(program), program)


def test_a_heartbeat_does_not_hide_it():
    with Program.python(DEBIAN, "kernel/deadlocks.py", "unread_pipe_with_heartbeat") as program:
        assert assert_blames_both(deadlocked(program), program)["certainty"] == "likely"


@pytest.mark.parametrize("kind", ["unread_pipe", "full_queue", "file_lock"])
@pytest.mark.parametrize("debugger", debuggers()[:2], ids=str)
def test_a_debugger_finds_it_without_attaching_to_the_child(debugger, kind):
    with Program.python(DEBIAN, "kernel/deadlocks.py", kind) as program:
        deadlocked(program)
        found = report(debugger, "", program)
        assert_blames_both(found, program)
        assert not any(thread["frames"] for thread in found["processes"][1]["threads"])


def test_it_is_found_from_the_child_and_from_a_saved_report():
    with Program.python(DEBIAN, "kernel/deadlocks.py", "one_large_write") as program:
        assert python_frames(deadlocked(program)["processes"][1]["threads"][0])
        saved = wait_until(
            lambda: (
                (text := unknot("--json", program.account["child"]).stdout) and '"deadlock"' in text and text
            ),
            "the deadlock is found from the child",
        )
    text = unknot("-", input=saved).stdout
    assert "Deadlock (proven): 2 processes wait for each other" in text
    assert "communicate()" in text


@pytest.mark.parametrize("kind", HEALTHY)
def test_processes_that_get_on_have_no_fault(kind):
    with Program.python(DEBIAN, "kernel/healthy.py", kind) as program:
        for _ in range(200 if SOAK else 8):
            assert faults(report(None, "threads", program)) == []


@pytest.mark.parametrize("kind", ["reader_thread", "ping_pong"])
@pytest.mark.parametrize("debugger", debuggers()[:2], ids=str)
def test_a_child_that_waits_for_the_debugger_is_no_deadlock(debugger, kind):
    with Program.python(DEBIAN, "kernel/healthy.py", kind) as program:
        assert faults(report(debugger, "", program)) == []
