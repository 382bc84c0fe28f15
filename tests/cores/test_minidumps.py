"""What lldb's `process save-core` writes on Linux, read from the shell and inside lldb."""

import os
from types import SimpleNamespace

import pytest

from harness.accounts import call_order
from harness.cores import assert_chain_agrees, read, small_program
from harness.matrix import DEBIAN, debuggers
from harness.native import CALLERS, build, own_functions
from harness.reports import python_frames, report, thread_named, threads, unknot
from harness.settings import FIXTURES

lldbs = pytest.mark.parametrize("lldb", [each for each in debuggers() if each.kind == "lldb"], ids=str)


def saving(style, folder):
    return f"process save-core --plugin-name=minidump --style={style} {folder}/{style}"


def save(lldb, program, *styles):
    lldb.run([*(saving(style, program.folder) for style in styles), "detach"], pid=program.pid, loaded=False)
    return [program.folder / style for style in styles]


def is_recent(lldb):
    return int(lldb.version().split(".")[0]) >= 21


def in_lldb(lldb, command, program, core):
    """lldb 19 refuses its own minidump if several threads have a signal, as they do after an attach."""
    return [report(lldb, command, program, core)] if is_recent(lldb) else []


@lldbs
def test_each_style_gives_what_it_holds(lldb):
    with small_program(DEBIAN.path, FIXTURES / "chain/chain.py") as program:
        stacks, modified, full = save(lldb, program, "stack", "modified-memory", "full")
        from_shell = [read(modified), read(full)]
        assert [found["warnings"] for found in from_shell] == [[], []]
        for found in (*from_shell, *in_lldb(lldb, "bt all", program, modified)):
            assert_chain_agrees(found, program.account)
            assert call_order(thread_named(found, "MainThread"))[:4] == [
                "c_park",
                "innermost",
                "c_inner",
                "forward",
            ]
            assert {each["end"] for each in threads(found)} == {"complete"}
            assert found["processes"][0]["pid"] == program.pid
            # lldb does not tell a minidump's user, so root gets no lines from a checkout that is private.
            assert all(each.startswith("no lines are shown") for each in found["warnings"])

        os.truncate(modified, modified.stat().st_size // 2)
        for core, phrase in ((stacks, "--style modified-memory"), (modified, "cut short")):
            found = read(core)
            (main,) = [each for each in threads(found) if each["tid"] == program.pid]
            assert call_order(main) == ["c_park", "c_inner", "c_outer"] and not python_frames(main)
            assert any(phrase in each for each in found["warnings"])
        assert "gdb cannot read" in unknot("gdb", full).stderr


@lldbs
def test_a_deadlock_is_proven_though_no_system_call_is_recorded(lldb):
    with small_program(DEBIAN.path, FIXTURES / "cores/troubles.py", "deadlock") as program:
        (core,) = save(lldb, program, "modified-memory")
        for found in (read(core), *in_lldb(lldb, "why", program, core)):
            finding = found["findings"][0]
            assert (finding["kind"], finding["certainty"], len(finding["threads"])) == (
                "deadlock",
                "proven",
                2,
            )


@lldbs
def test_a_crash(lldb, tmp_path):
    program = build(tmp_path, "-g")
    commands = ["settings set target.disable-aslr false", "run fault", saving("stack", tmp_path), "kill"]
    lldb.run(commands, executable=program, loaded=False)
    found = read(tmp_path / "stack")
    assert own_functions(threads(found)[0]) == CALLERS
    assert found["findings"][0]["kind"] == "crash" and found["processes"][0]["signal"]["name"] == "SIGSEGV"
    if is_recent(lldb):
        inside = report(lldb, "why", SimpleNamespace(executable=program), tmp_path / "stack")
        assert (
            inside["processes"][0]["signal"]["fault_address"]
            == found["processes"][0]["signal"]["fault_address"]
        )


@lldbs
def test_a_breakpoints_number_is_not_taken_for_a_signals(lldb, tmp_path):
    program = build(tmp_path, "-g")
    breakpoints = [*["breakpoint set -n abort"] * 2, "breakpoint set -n main", "breakpoint set -n park"]
    stops = ["run", saving("stack", tmp_path), "continue", saving("modified-memory", tmp_path), "kill"]
    lldb.run(
        ["settings set target.disable-aslr false", *breakpoints, *stops], executable=program, loaded=False
    )
    for core in (tmp_path / "stack", tmp_path / "modified-memory"):
        for found in (read(core), *in_lldb(lldb, "why", SimpleNamespace(executable=program), core)):
            assert found["processes"][0]["signal"] is None
