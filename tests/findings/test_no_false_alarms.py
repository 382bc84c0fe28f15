"""Healthy programs never get a fault: over 1,000 reports in a soak run, and a seeded few otherwise."""

import json

import pytest

from harness import matrix
from harness.findings import BRIEFLY, look
from harness.processes import faults
from harness.program import Program
from harness.reports import unknot
from harness.settings import SOAK, TIMEOUT

PROGRAMS = """contention lock_as_signal signal_inside_with timed_cycle conditions pools queues joins pipes
    processes file_locks event_loop imports native_locks native_wait_with_gil
    nested_pools locks_by_hand sleeping_holder""".split()
BACKGROUND = """feeds_by_print feeds_by_logging feeds_by_redirected_stderr
    releases_under_a_harmless_name releases_from_a_timer releases_through_a_callback""".split()
SINGLE_SAMPLES = 20 if SOAK else 3


def cases():
    for name in PROGRAMS:
        for interpreter in matrix.some_interpreters(4 if SOAK else 1, seed=name):
            yield name, interpreter
    for interpreter in matrix.torch_interpreters()[: None if SOAK else 1]:
        yield "training", interpreter


@pytest.mark.parametrize(("name", "interpreter"), list(cases()), ids=str)
def test_a_healthy_program_has_no_fault(name, interpreter):
    with Program.python(interpreter, "healthy/healthy.py", name) as program:
        # One sample is all that a core or a debugger gives.
        for options in [["--samples", "1"]] * SINGLE_SAMPLES + [[]]:
            result = unknot("why", "--json", "--fail-on-fault", *options, program.pid)
            assert result.returncode in (0, 3), result.stderr
            findings = json.loads(result.stdout)["findings"]
            assert {finding["kind"] for finding in findings} <= {"busy", "blocked"}, json.dumps(findings)
            assert findings
            assert result.returncode == 0
        assert program.process.poll() is None


def test_a_pool_that_reuses_its_futures_addresses_has_no_fault():
    """3.6 also reuses frames, so that one look in a hundred goes wrong if they are read after the stop."""
    with Program.python(matrix.interpreter("3.6"), "healthy/healthy.py", "nested_pools") as program:
        for _ in range(500 if SOAK else 20):
            result = unknot("why", "--fail-on-fault", "--samples", "1", program.pid)
            assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("name", BACKGROUND)
def test_a_thread_that_looks_like_a_heartbeat_may_end_the_wait(name):
    for python in matrix.interpreters() if SOAK else matrix.some_interpreters(2, seed=name):
        with Program.python(python, "healthy/background.py", name, 0.01) as program:
            assert program.process.wait(TIMEOUT) == 0
        # With so long a pause, no sample sees the thread move.
        with Program.python(python, "healthy/background.py", name, 3600) as program:
            assert faults(look(program.wait_until_at_rest().pid, *BRIEFLY)) == [], python
