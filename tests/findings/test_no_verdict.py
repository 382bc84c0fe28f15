"""Without a fault, the text says whether none was found or unknot cannot tell."""

import pytest

from harness.matrix import DEBIAN
from harness.program import Program
from harness.reports import unknot

both_commands = pytest.mark.parametrize("command", [[], ["why"]], ids=["plain", "why"])


def text_about(name, command):
    with Program.python(DEBIAN, "healthy/undecided.py", name) as program:
        result = unknot(*command, "--fail-on-fault", program.wait_until_at_rest().pid)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@both_commands
def test_an_idle_server_has_no_fault_and_is_not_headed_as_blocked(command):
    text = text_about("server", command)
    assert "No fault found" in text and "undecided.py" in text
    assert "Blocked (proven)" not in text and "Cannot tell" not in text


@both_commands
@pytest.mark.parametrize("name", ["unknown_owners", "process_lock", "cycle_beside_a_sleeper"])
def test_what_may_be_a_deadlock_is_not_called_healthy(name, command):
    text = text_about(name, command)
    assert "Cannot tell" in text
    assert "No fault found" not in text and "No deadlock" not in text
