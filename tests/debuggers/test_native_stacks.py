"""What each debugger's Target tells of frames, threads and signals."""

import os
import signal
import subprocess

import pytest

from harness.matrix import interpreter
from harness.program import Program
from harness.reports import functions, report, reports_in, thread_named, threads


@pytest.fixture(scope="module")
def stacks(debugger, parked):
    return report(debugger, "bt all", parked)


def frame_of(thread, function):
    return thread["frames"][functions(thread).index(function)]


def signal_in(report):
    return report["processes"][0]["signal"]


def test_an_inlined_call_is_a_frame_at_its_hosts_address(stacks):
    thread = thread_named(stacks, "inlining")
    assert functions(thread)[1:4] == ["scene::park", "scene::inlined_step", "scene::host"]
    _, inlined, host = thread["frames"][1:4]
    assert inlined["inlined"] and not host.get("inlined")
    assert (inlined["symbol"], host["symbol"]) == ("scene::inlined_step(int)", "scene::host(long)")
    assert inlined["module_offset"] == host["module_offset"]
    assert inlined["file"].endswith("odd_stacks.cpp") and 0 < inlined["line"] < host["line"]


def test_an_offset_lies_in_its_elf_symbol(stacks, odd_stacks):
    table = subprocess.check_output(["nm", "-SC", odd_stacks], text=True).splitlines()
    (line,) = [each for each in table if each.endswith(" scene::host(long)")]
    start, size = (int(word, 16) for word in line.split()[:2])
    host = frame_of(thread_named(stacks, "inlining"), "scene::host")
    assert host["module"] == "odd_stacks" and start < int(host["module_offset"], 16) <= start + size


def test_a_nameless_function_gets_no_name(stacks):
    """The function in which std::thread starts is not exported."""
    (start,) = [each for each in thread_named(stacks, "inlining")["frames"] if "libstdc++" in each["module"]]
    assert start["function"] in (None, "execute_native_thread_routine") and start["module_offset"]


def test_the_stack_goes_on_through_a_signal_handler(stacks):
    thread = thread_named(stacks, "handler")
    marked = [index for index, frame in enumerate(thread["frames"]) if frame.get("signal_trampoline")]
    assert marked == [functions(thread).index("scene::handler") + 1]
    assert "scene::interrupted" in functions(thread) and thread["end"] == "complete"


def test_the_stack_goes_on_through_a_function_with_a_cold_part(stacks, odd_stacks):
    assert " main.cold\n" in subprocess.check_output(["nm", odd_stacks], text=True)
    thread = thread_named(stacks, "odd_stacks")
    assert "main" in functions(thread) and functions(thread)[-1] == "_start" and thread["end"] == "complete"


def test_an_optimised_interpreter_unwinds_as_in_the_shell(debugger):
    """conda-forge's builds have debug info and many cold parts, on which lldb 19 fails by itself."""

    def places(found):
        return {
            thread["tid"]: [
                (frame["module"], frame["module_offset"])
                for frame in thread["frames"]
                if frame.get("module_offset") and not frame.get("inlined")
            ]
            for thread in threads(found)
        }

    with Program.python(interpreter("3.14"), "chain/chain.py") as program:
        found = report(debugger, "bt all", program.wait_until_asleep())
        expected = report(None, "bt", program)
    assert {thread["end"] for thread in threads(found)} == {"complete"}
    for tid, wanted in places(expected).items():
        # Debuggers add the tail calls that they infer.
        assert [place for place in places(found)[tid] if place in wanted] == wanted


def test_a_stack_ends_at_generated_code_without_guesses(stacks):
    thread = thread_named(stacks, "generated")
    assert thread["end"] == "broken" and thread["end_reason"]
    assert functions(thread)[1:] in (["scene::park"], ["scene::park", None])


@pytest.mark.one_of_each
def test_a_name_that_is_not_utf8_is_shown_safely(debugger, parked):
    shown = {"gdb": r"odd\xff\x1b[31m", "lldb": "odd\ufffd\\x1b[31m"}[
        debugger.kind
    ]  # lldb has replaced the byte.
    assert shown in debugger.run(["unknot threads"], pid=parked.pid).stdout


@pytest.mark.one_of_each
def test_paths_that_are_not_utf8_do_no_harm(debugger, odd_stacks, tmp_path):
    copy = tmp_path / os.fsdecode(b"caf\xe9 au lait")
    copy.write_bytes(odd_stacks.read_bytes())
    copy.chmod(0o755)
    with Program(copy, "park") as program:
        result = debugger.run(
            ["unknot bt all --json"], pid=program.wait_until_asleep().pid, env={"LC_ALL": "C"}
        )
    (found,) = reports_in(result.stdout)
    module = frame_of(thread_named(found, "inlining"), "scene::host")["module"]
    assert module.startswith("caf") and module.endswith(" au lait")


def test_an_attach_is_no_signal_and_the_kernel_is_asked(stacks, parked):
    pause = 34
    assert signal_in(stacks) is None
    assert sorted(thread["tid"] for thread in threads(stacks)) == parked.tids()
    assert {thread["kernel"]["system_call"]["number"] for thread in threads(stacks)} == {pause}


@pytest.mark.parametrize(
    ("scene", "expected"),
    [
        ("fault", ("SIGSEGV", 1, "0x1234")),
        ("null-call", ("SIGSEGV", 1, "0x0")),
        ("trap", ("SIGTRAP", 128, None)),
    ],
)
@pytest.mark.one_of_each
def test_a_crash_reads_the_same_live_and_from_its_core(debugger, odd_stacks, scene, expected):
    (live,) = reports_in(debugger.run([f"run {scene}", "unknot bt --json"], executable=odd_stacks).stdout)
    with Program(odd_stacks, scene, ready=False) as program:
        dead = report(debugger, "bt", program, program.kernel_core(send=None))
    for found in (live, dead):
        (thread,) = threads(found)
        received = signal_in(found)
        assert (received["name"], received["code"], received["fault_address"]) == expected
        assert received["tid"] == thread["tid"] and received["sender"] is None
        assert "scene::crash" in functions(thread)[:3]


@pytest.mark.every_release
def test_cores_tell_who_sent_their_signal_and_never_ask_the_kernel(debugger, odd_stacks):
    with Program(odd_stacks, "park") as program:
        tids = program.wait_until_asleep().tids()
        taken = report(debugger, "bt all", program, program.gcore())
        dumped = report(debugger, "bt all", program, program.kernel_core(signal.SIGQUIT))
    assert signal_in(taken) is None
    assert [signal_in(dumped)[key] for key in ("name", "code", "sender")] == ["SIGQUIT", 0, os.getpid()]
    assert dumped["processes"][0]["command"].startswith(str(odd_stacks)[:70])
    for found in (taken, dumped):
        assert found["processes"][0]["origin"] == "core" and found["processes"][0]["host"] is None
        assert sorted(thread["tid"] for thread in threads(found)) == tids
        assert all("scene::park" in functions(thread) for thread in threads(found))
