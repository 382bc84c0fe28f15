"""No look ends a sleeping system call, and the stacks of those threads are whole all the same."""

from pathlib import Path

import pytest

from harness.matrix import DEBIAN
from harness.native import tool
from harness.program import Program, wait_until
from harness.recordings import recording
from harness.reports import functions, report, thread_named, threads
from harness.settings import BUILD, FIXTURES, TIMEOUT
from harness.supervised import Supervised

SLEEPERS = BUILD / "fixtures/sleepers"
CALLS = ["epoll_wait", "sigwaitinfo", "timed_read", "low_water", "sendfile", "write"]


def assert_whole(found):
    for call in [*CALLS, "under_alloca"]:
        thread = thread_named(found, call)
        own = [each["function"] for each in thread["frames"] if (each["file"] or "").endswith("sleepers.c")]
        assert own == ["sleep_in"] * (call in CALLS) + ["with_scratch_space", "work"], call
        assert thread["end"] == "complete", call


def assert_undisturbed(program):
    program.process.stdin.close()
    assert (program.process.wait(TIMEOUT), program.process.stdout.read()) == (0, b"")


@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O2 -fno-omit-frame-pointer"])
def test_from_the_shell(flags, tmp_path):
    tool("gcc", "-g", *flags.split(), FIXTURES / "harm/sleepers.c", "-o", tmp_path / "sleepers")
    with Program(tmp_path / "sleepers") as program:
        found = report(None, "bt", program.wait_until_at_rest())
        assert_whole(found)
        assert found["warnings"] == []
        assert [thread_named(found, call)["wait"]["timed"] for call in ("timed_read", "low_water")] == [
            True,
            False,
        ]
        assert_whole(recording(program.pid, seconds=0.5))
        assert_undisturbed(program)


@pytest.mark.parametrize("options", ["", "--no-trace"])
def test_under_run(options):
    with Supervised(options, [SLEEPERS], ready=True) as job:
        assert_whole(job.wait_until_at_rest().ask_for_report())
        assert_undisturbed(job)


def test_a_call_in_a_callback_of_an_event_loop():
    script = """
import asyncio, ctypes, fixture, select, threading
def keep_waking():
    events = select.epoll()
    while True: events.poll(0.001)
def callback():
    events = select.epoll()
    fixture.ready()
    ctypes.CDLL(None).epoll_wait(events.fileno(), ctypes.create_string_buffer(64), 1, -1)
    raise SystemExit
async def main():
    asyncio.get_running_loop().call_soon(callback)
    await asyncio.sleep(3600)
for _ in range(3): threading.Thread(target=keep_waking, daemon=True).start()
asyncio.run(main())
"""
    with Program(DEBIAN.path, "-c", script) as program:
        wait_until(lambda: "poll" in Path(f"/proc/{program.pid}/wchan").read_text(), "it waits")
        for _ in range(8):
            assert "callback" in functions(threads(report(None, "tasks", program))[0])
        assert program.process.poll() is None


def test_a_call_through_ctypes():
    script = """
import ctypes, fixture, select
def wait():
    events = select.epoll()
    fixture.ready()
    ctypes.CDLL(None).epoll_wait(events.fileno(), ctypes.create_string_buffer(64), 1, -1)
wait()
"""
    with Program(DEBIAN.path, "-c", script) as program:
        (main,) = threads(report(None, "bt", program.wait_until_at_rest()))
        assert program.wait_until_at_rest().process.poll() is None
    wanted = ["epoll_wait", "ffi_call", "wait", "<module>", "Py_BytesMain"]
    assert ([name for name in functions(main) if name in wanted], main["end"]) == (wanted, "complete")
