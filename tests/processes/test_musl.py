"""Programs on musl, whose library has no unwind tables and whose locks differ from glibc's."""

import pytest

from harness.matrix import debuggers
from harness.native import CALLERS, SOURCE, own_functions, parked_thread, tool
from harness.processes import faults, installed, report_with_fault, verdict
from harness.program import Program
from harness.reports import functions, report, thread_named, threads
from harness.settings import FIXTURES


@pytest.fixture(scope="module", params=["shared", "static"])
def program(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("musl") / "bank"
    flags = ["-O2", "-g", *["-static"] * (request.param == "static")]
    tool(installed("musl-gcc"), *flags, FIXTURES / "processes/musl_locks.c", "-o", path)
    return path


def own(thread):
    return [each["function"] for each in thread["frames"] if (each["file"] or "").endswith("musl_locks.c")]


def test_a_deadlock_is_proven_where_the_mutexes_record_their_owners(program):
    with Program(program, "recursive") as running:
        report_with_fault(running)
        live = report(None, "bt", running.wait_until_asleep())
        from_core = report(None, "bt", running, running.wait_until_asleep().kernel_core())
    assert verdict(live) == ("deadlock", "proven", {"one", "two"})
    assert faults(from_core)[0]["threads"] == faults(live)[0]["threads"]
    for found in (live, from_core):
        main, one, two = threads(found)
        assert [own(thread) for thread in (main, one, two)] == [["main"], *[["take_both", "work"]] * 2]
        assert {thread["end"] for thread in threads(found)} == {"complete"}
        assert (main["wait"]["kind"], main["wait"]["releasers"][0]["tid"]) == ("join", one["tid"])
        assert (one["wait"]["name"], two["wait"]["name"]) == ("journal", "accounts")


def test_between_plain_mutexes_it_is_likely(program):
    with Program(program, "plain") as running:
        assert verdict(report_with_fault(running)) == ("deadlock", "likely", {"one", "two"})


def test_every_kind_of_wait_has_its_whole_stack_and_nobody_is_accused(program):
    with Program(program, "healthy") as running:
        found = report(None, "bt", running.wait_until_asleep())
    for kind in ("rwlock", "semaphore", "mutex", "condition", "sleep", "file"):
        thread = thread_named(found, kind)
        assert (own(thread), thread["end"]) == (["work"], "complete"), kind
        if kind != "file":
            assert (thread["wait"]["kind"], thread["wait"].get("releasers", [])) == (kind, [])
    assert not faults(found)


def test_through_functions_that_never_return(program):
    with Program(program, "assert") as running:
        main = threads(report(None, "bt", running, running.kernel_core(send=None)))[0]
    assert [name for name in functions(main) if name in ("abort", "__assert_fail")] == [
        "abort",
        "__assert_fail",
    ]
    assert (own(main), main["end"]) == (["check_balance", "main"], "complete")


def test_through_a_signal_handler(tmp_path):
    tool(installed("musl-gcc"), "-O1", "-g", SOURCE, "-o", tmp_path / "frames")
    thread = parked_thread(tmp_path / "frames", kind="handled fault")
    assert [name for name in own_functions(thread) if name != "_start_c"] == ["park", "handler", *CALLERS]


@pytest.mark.parametrize("program", ["shared"], indirect=True)
@pytest.mark.parametrize("debugger", debuggers()[:2], ids=str)
def test_a_debugger_proves_the_deadlock_too(program, debugger):
    with Program(program, "recursive") as running:
        report_with_fault(running)
        assert verdict(report(debugger, "bt all", running)) == ("deadlock", "proven", {"one", "two"})
