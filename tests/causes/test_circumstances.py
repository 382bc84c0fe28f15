"""What else explains a hang: a callback, the exit of the process, a polled lock, or a blocked event loop."""

import pytest

from harness import matrix
from harness.causes import assert_no_fault, start, told, verdict_with
from harness.findings import look

REENTRIES = {
    "signal_handler": "a signal handler",
    "timer_in_loop": "a signal handler",
    "finalizer": "a __del__ method",
    "weakref_callback": "a weakref callback",
    "collected_weakref": "a weakref callback",
}


def check_reentry(python, scene):
    with start("reentered.py", scene, python=python) as program:
        findings = [verdict_with(program.pid, "holds itself")]
        if not python.series.endswith("t"):
            findings.append(look(program.gcore())["findings"][0])
    for finding in findings:
        assert finding["kind"] == "deadlock"
        assert finding["summary"].endswith(f"{REENTRIES[scene]} takes it again")
        assert f"in the middle of {scene} (reentered.py:" in told(finding)


@pytest.mark.parametrize("scene", REENTRIES)
def test_what_took_the_lock_again_is_named_on_a_stripped_interpreter(scene):
    check_reentry(matrix.DEBIAN, scene)


@pytest.mark.parametrize("scene", REENTRIES)
@pytest.mark.parametrize("python", [each for each in matrix.interpreters() if each != matrix.DEBIAN], ids=str)
@pytest.mark.part(3)
def test_and_on_the_others(python, scene):
    check_reentry(python, scene)


@pytest.mark.parametrize(
    "python", [each for each in matrix.interpreters() if each.series in ("3.12", "3.13")], ids=str
)
def test_a_lock_is_held_at_the_jump_that_the_exception_table_leaves_out(python):
    check_reentry(python, "timer_in_loop")


def test_an_ordinary_call_is_no_callback():
    with start("reentered.py", "plain_call") as program:
        assert "handler" not in told(verdict_with(program.pid, "holds itself"))


def test_an_rlock_may_be_taken_again():
    with start("reentered.py", "signal_handler", "rlock") as program:
        assert_no_fault(program.wait_until_asleep().pid)


@pytest.mark.parametrize(
    ("series", "scene", "kind", "phrase"),
    [
        ("3.11", "destructor_joins", "blocked", "close_uploads (teardown.c:"),
        ("3.11", "thread_asks_for_gil", "abandoned-lock", "asks for the GIL"),
        ("3.14", "thread_asks_for_gil", "abandoned-lock", "asked for the GIL"),
        ("3.11", "atexit", "blocked", "flush_logs (at_exit.py:"),
    ],
)
def test_a_hang_at_exit_says_so(series, scene, kind, phrase):
    with start("at_exit.py", scene, python=matrix.interpreter(series)) as program:
        findings = [
            verdict_with(program.wait_until_asleep().pid, phrase),
            look(program.gcore())["findings"][0],
        ]
    for finding in findings:
        assert finding["kind"] == kind and "at exit" in finding["summary"] and phrase in told(finding)


@pytest.mark.parametrize(
    ("scene", "file"),
    [
        ("sqlite", "runs.db"),
        ("sqlite_wal", "runs.db"),
        ("filelock", "cache.lock"),
        ("own_loop", "cache.lock"),
    ],
)
def test_a_polled_lock_has_its_file_and_its_holder(scene, file):
    with start("polled.py", scene) as program:
        finding = verdict_with(program.pid, "polls for the lock")
        assert f"{program.folder / file}, held by process {program.account['holder']}" in finding["summary"]
        assert finding["kind"] == "blocked"


def test_a_thread_that_only_sleeps_polls_no_lock():
    with start("polled.py", "only_sleeps") as program:
        assert "lock" not in verdict_with(program.pid, "sleeps, in")["summary"].replace("clock", "")


def test_a_blocked_event_loop_names_the_task_the_call_and_the_others():
    with start("event_loop.py", "blocking") as program:
        findings = [
            verdict_with(program.wait_until_asleep().pid, "blocks"),
            look(program.gcore())["findings"][0],
        ]
    for finding in findings:
        assert finding["summary"].startswith(
            'task "config" blocks its event loop in the synchronous call read'
        )
        assert (
            "load_config (event_loop.py:" in finding["summary"] and "4 other tasks wait" in finding["summary"]
        )


def test_a_task_that_awaits_blocks_nothing():
    with start("event_loop.py", "awaiting") as program:
        assert "blocks" not in told(assert_no_fault(program.pid)["findings"][0])
