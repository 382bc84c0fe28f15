"""No look at a healthy, racing program finds a fault: over 5,000 looks in a soak run, half without a stop."""

import math

import pytest

from harness.findings import BRIEFLY
from harness.matrix import some_interpreters
from harness.program import Program
from harness.reports import unknot
from harness.settings import SOAK

PROGRAMS = """thread_pool short_lived_owners alternating_rlocks alternating_locks alternating_task_locks
    tasks_and_executors loops_that_call_each_other process_executor short_lived_workers
    pipe_ping_pong unix_ping_pong tcp_ping_pong""".split()
CASES = [
    (name, python)
    for name in PROGRAMS
    for python in some_interpreters(4 if SOAK else 1, seed=name, since=(3, 8))
]
LOOKS_EACH_WAY = math.ceil((5000 if SOAK else 200) / 2 / len(CASES))


@pytest.mark.parametrize("stop", [[], ["--no-stop"]], ids=["stopped", "running"])
@pytest.mark.parametrize(("name", "python"), CASES, ids=str)
def test_a_racing_program_has_no_fault(name, python, stop):
    with Program.python(python, "healthy/racing.py", name) as program:
        for number in range(LOOKS_EACH_WAY):
            # Later samples can only withdraw a likely fault, so a single one is the harder test.
            samples = BRIEFLY if number % 8 == 7 else ["--samples", "1"]
            result = unknot("why", "--fail-on-fault", *samples, *stop, program.pid)
            assert result.returncode == 0, f"look {number}:\n{result.stdout}{result.stderr}"
        assert program.process.poll() is None
