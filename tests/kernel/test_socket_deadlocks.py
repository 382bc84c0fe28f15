"""Two processes that each wait to read from the other are a deadlock, unless something can still be sent."""

import pytest

from harness.findings import BRIEFLY, actors, look, words
from harness.matrix import DEBIAN, interpreters
from harness.processes import faults
from harness.program import Program
from harness.reports import report
from harness.settings import SOAK

CHANNELS = ["tcp", "unix", "socketpair", "Pipe"]
every_channel = pytest.mark.parametrize("channel", CHANNELS)


def start(channel, scene, python=DEBIAN):
    return Program.python(python, "kernel/sockets.py", channel, scene)


def assert_blames_both(found, program):
    (main,) = faults(found)
    assert (main["kind"], main) == ("deadlock", found["findings"][0])
    both = {program.account["client"], program.account["server"]}
    assert {thread["pid"] for thread in main["threads"]} == both
    assert {actor["pid"] for actor in actors(main)} == both
    assert "await_reply" in words(main) and "await_request" in words(main)


@every_channel
def test_it_is_found_from_either_process(channel):
    with start(channel, "both_read") as program:
        assert_blames_both(report(None, "", program.wait_until_at_rest()), program)
        program.wait_until_at_rest()
        assert_blames_both(look(program.account["server"]), program)


def test_it_is_found_from_a_launcher_that_only_waits_behind_it():
    with start("tcp", "under_a_launcher") as program:
        assert_blames_both(look(program.wait_until_at_rest().pid, *BRIEFLY), program)


@pytest.mark.parametrize(("number", "python"), list(enumerate(interpreters())), ids=str)
def test_it_is_found_on_every_interpreter(number, python):
    with start(CHANNELS[number % len(CHANNELS)], "both_read", python) as program:
        assert_blames_both(look(program.wait_until_at_rest().pid, *BRIEFLY), program)


@every_channel
@pytest.mark.parametrize(
    "scene", ["timeout", "kernel_timeout", "third_thread", "third_process", "sleeping_client"]
)
def test_a_wait_that_will_end_is_no_fault(scene, channel):
    with start(channel, scene) as program:
        for pid in (program.pid, program.account["server"]):
            program.wait_until_at_rest()
            assert faults(look(pid, *BRIEFLY)) == []
        assert program.process.poll() is None


@every_channel
def test_processes_that_take_turns_have_no_fault(channel):
    with start(channel, "ping_pong") as program:
        for _ in range(100 if SOAK else 8):
            assert faults(look(program.pid, "--samples", "1")) == []
        assert program.process.poll() is None
