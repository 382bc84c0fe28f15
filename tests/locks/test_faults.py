"""Real deadlocks and abandoned locks give the right finding."""

import contextlib
import copy
import signal

import pytest

from harness.matrix import DEBIAN, debuggers, early_release, interpreter, interpreters
from harness.program import Program, thread_state, wait_until
from harness.reports import report, thread_named, threads

# A fault: its finding's kind and certainty, and the threads at fault.
FAULTS = {
    "plain_locks": ("deadlock", "likely", {"one", "two"}),
    "locks_by_hand": ("deadlock", "likely", {"one", "two"}),
    "locks_behind_context_managers": ("deadlock", "likely", {"one", "two"}),
    "locks_without_source": ("deadlock", "likely", {"one", "two"}),
    "own_pool": ("deadlock", "likely", {"one"}),
    "full_pool": ("deadlock", "likely", {"one", "two", "three"}),
    "future_under_lock": ("deadlock", "likely", {"one", "MainThread"}),
    "same_lock_twice": ("deadlock", "likely", {"one"}),
    "mixed_kinds": ("deadlock", "proven", {"one", "two", "three"}),
    "import_and_lock": ("deadlock", "proven", {"one", "two"}),
    "gil_and_mutex": ("deadlock", "proven", {"one", "MainThread"}),
    "own_gil": ("deadlock", "proven", {"MainThread"}),
    "read_with_gil": ("deadlock", "likely", {"one", "MainThread"}),
    "main_thread_in_cycle": ("deadlock", "likely", {"one", "MainThread"}),
    "exited_owners": ("abandoned-lock", "proven", {"one", "two"}),
    "exited_lock_owner": ("abandoned-lock", "likely", {"MainThread"}),
    "exited_owner_with_heartbeat": ("abandoned-lock", "likely", {"MainThread"}),
    "forked_lock": ("abandoned-lock", "likely", {"MainThread"}),
    "forked_lock_after_put": ("abandoned-lock", "likely", {"MainThread"}),
    "forked_lock_by_hand": ("abandoned-lock", "likely", {"MainThread"}),
    "forked_inside_with": ("abandoned-lock", "likely", {"MainThread"}),
    "forked_rlock": ("abandoned-lock", "proven", {"MainThread"}),
    "forked_mutex": ("abandoned-lock", "proven", {"MainThread"}),
}


def can_happen(fault, python):
    if fault == "own_gil":
        return python.version < (3, 13)  # Later versions abort instead.
    return fault not in ("gil_and_mutex", "read_with_gil") or not python.free_threaded


@contextlib.contextmanager
def hung(python, fault, env=None):
    """The process that hangs, which may be the fixture's child."""
    with Program.python(python, "locks/faults.py", fault, env=env) as program:
        process = copy.copy(program)
        process.pid = program.account["pid"]
        yield process


def found(result):
    findings = [each for each in result["findings"] if each["kind"] in ("deadlock", "abandoned-lock")]
    names = {thread["tid"]: thread["name"] for thread in threads(result)}
    at_fault = {names[thread["tid"]] for finding in findings for thread in finding["threads"]}
    return (*{each["kind"] for each in findings}, *{each["certainty"] for each in findings}, at_fault)


def report_when_stuck(program, waiters):
    """A fixture is ready just before its last step, and a thread that waits for the GIL keeps waking."""

    def stuck():
        result = report(None, "bt", program)
        by_name = {thread["name"]: thread for thread in threads(result)}
        waits = [by_name.get(name, {}).get("wait", {}) for name in waiters]
        asleep = all(thread_state(program.pid, tid) == "S" for tid in program.tids())
        return asleep and all(wait.get("releasers") for wait in waits) and found(result)[-1] and result

    return wait_until(stuck, "the fault is found")


@pytest.mark.parametrize("python", interpreters(), ids=str)
@pytest.mark.part(5)
def test_each_fault_is_found(python):
    for fault, expected in FAULTS.items():
        if not can_happen(fault, python):
            continue
        with hung(python, fault) as program:
            assert found(report_when_stuck(program, expected[-1])) == expected, fault


def test_the_gil_is_found_where_an_early_release_keeps_it():
    expected = FAULTS["gil_and_mutex"]
    with hung(early_release("3.7.3"), "gil_and_mutex") as program:
        result = report_when_stuck(program, expected[-1])
    assert found(result) == expected
    assert thread_named(result, "MainThread")["holds_gil"]


@pytest.mark.parametrize("fault", ["plain_locks", "mixed_kinds"])
def test_threads_behind_a_deadlock_are_listed_apart(fault):
    with hung(DEBIAN, fault) as program:
        result = report_when_stuck(program, FAULTS[fault][-1])
        queued = str(thread_named(result, "queued")["tid"])
        assert [line for line in result["findings"][0]["evidence"] if queued in line and "behind" in line]


@pytest.mark.parametrize("fault", ["forked_lock", "forked_rlock", "forked_mutex", "plainly_forked_rlock"])
def test_a_worker_inherits_a_held_lock(fault):
    with hung(interpreter("3.12"), fault) as program:
        live = report_when_stuck(program, ["MainThread"])
        for result in (live, report(None, "bt", program, program.gcore())):
            (owner,) = thread_named(result, "MainThread")["wait"]["releasers"]
            assert owner["presence"] == "left-by-fork"


@pytest.mark.parametrize("series", [DEBIAN.series, "3.6", "3.13"])
@pytest.mark.parametrize("fault", ["main_thread_in_cycle", "gil_and_mutex"])
@pytest.mark.part(3)
def test_a_deadlock_is_found_behind_the_handler_of_a_signal_that_was_sent(fault, series):
    python = DEBIAN if series == DEBIAN.series else interpreter(series)
    with hung(python, fault, {"PYTHONFAULTHANDLER": "1"}) as program:
        report_when_stuck(program, FAULTS[fault][-1])
        core = program.kernel_core(signal.SIGABRT)
        for debugger in [None, *(debuggers()[:2] if python == DEBIAN else [])]:
            result = report(debugger, "why", program, core)
            assert [finding["kind"] for finding in result["findings"]] == ["deadlock"]
            assert found(result) == FAULTS[fault]
            assert result["processes"][0]["signal"].get("sender") is None


def test_pybind11_deadlocks_the_gil_against_a_mutex_in_every_source():
    expected = ("deadlock", "proven", {"one", "MainThread"})
    with hung(DEBIAN, "pybind11") as program:
        result = report_when_stuck(program, expected[-1])
        assert found(result) == expected
        assert thread_named(result, "MainThread")["wait"]["name"] == "reader::file_mutex"
        assert thread_named(result, "one")["wait"]["timed"] is False
        core = program.gcore()
        assert found(report(None, "bt", program, core)) == expected
        for debugger in debuggers()[:2]:
            assert found(report(debugger, "threads", program)) == expected
            assert found(report(debugger, "threads", program, core)) == expected


def test_the_demo_is_a_proven_deadlock():
    with Program.python(DEBIAN, "demo/deadlock.py") as program:
        result = report(None, "", program.wait_until_asleep())
        assert found(result) == ("deadlock", "proven", {"MainThread", "checkpoint"})
        assert thread_named(result, "MainThread")["wait"]["name"] == "metrics.lock"
