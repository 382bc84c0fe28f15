"""unknot in the course of a debugging session, which it must leave as it was."""

import os
import re
import shutil
import subprocess

import pytest

from harness.matrix import DEBIAN
from harness.program import Program
from harness.reports import functions, python_frames, report, reports_in, thread_named, threads
from harness.settings import BUILD, FIXTURES, MATRIX, unavailable


def python_functions(thread):
    return [frame["function"] for frame in python_frames(thread)]


@pytest.mark.one_of_each
def test_plain_unknot_gives_the_summary(debugger, chain):
    result = debugger.run(["unknot", "unknot --json", 'unknot bt --thread "größe thread"'], pid=chain.pid)
    summary, _, rest = result.stdout.partition('"format"')
    assert f"Process {chain.pid}" in summary and "innermost" in summary
    assert len(threads(reports_in(result.stdout)[0])) == len(chain.tids())
    assert "训练" in rest.rpartition("größe thread")[2]


@pytest.mark.one_of_each
def test_a_launched_program_is_read_afresh_at_each_stop(debugger):
    stop = {"gdb": ["set breakpoint pending on", "break thread_id"], "lldb": ["b thread_id"]}[debugger.kind]
    commands = [*stop, f"run {FIXTURES}/debuggers/stages.py", *["unknot bt --json", "continue"] * 2, "unknot"]
    env = {"PYTHONPATH": str(FIXTURES), "FIXTURE_BUILD": str(BUILD / "fixtures")}
    result = debugger.run(commands, executable=DEBIAN.path, env=env)
    reports = reports_in(result.stdout)
    assert [python_functions(threads(each)[0]) for each in reports] == [
        ["first_stage", "<module>"],
        ["second_stage", "<module>", "<module>"],
    ]
    assert [each["processes"][0]["signal"] for each in reports] == [None, None]
    assert "there is no process or core" in result.stderr


@pytest.mark.one_of_each
def test_a_running_process_is_refused(debugger, parked):
    resume = {"gdb": ["continue &"], "lldb": ["script lldb.debugger.SetAsync(True)", "continue"]}
    with Program(parked.executable, "park") as program:
        result = debugger.run([*resume[debugger.kind], "unknot bt all"], pid=program.pid)
    assert "the process is running" in result.stderr and "interrupt" in result.stderr


def test_the_selected_thread_and_frame_stay(debugger, chain):
    select = {"gdb": ["thread 3", "frame 2"], "lldb": ["thread select 3", "frame select 2"]}[debugger.kind]
    ask = {
        "gdb": "python print('AT', gdb.selected_thread().num, gdb.selected_frame().level())",
        "lldb": "script print('AT', lldb.thread.idx, lldb.frame.idx)",
    }[debugger.kind]
    result = debugger.run([*select, "unknot bt all", ask, "unknot bt --json", ask], pid=chain.pid)
    assert re.findall(r"^AT .*", result.stdout, re.MULTILINE) == ["AT 3 2"] * 2
    assert [thread["number"] for thread in threads(reports_in(result.stdout)[0])] == [3]


@pytest.mark.every_release
def test_gdbs_settings_neither_matter_nor_change(debugger, parked):
    if debugger.kind == "lldb":
        pytest.skip("unknot changes none of lldb's settings")
    settings = ["set backtrace limit 2", "set language rust", "set radix 16"]
    names = ["backtrace limit", "backtrace past-main", "print demangle"]
    ask = f"python print([gdb.parameter(name) for name in {names}])"
    result = debugger.run([*settings, "unknot bt --json", ask], pid=parked.pid)
    (thread,) = threads(reports_in(result.stdout)[0])
    assert "main" in functions(thread) and functions(thread)[-1] == "_start" and thread["end"] == "complete"
    assert "[2, False, True]" in result.stdout


@pytest.mark.one_of_each
def test_a_core_that_is_cut_short_gives_what_it_has(debugger):
    with Program.python(DEBIAN, "chain/chain.py") as program:
        tids = program.wait_until_asleep().tids()
        core = program.kernel_core()
        os.truncate(core, core.stat().st_size // 2)
        found = report(debugger, "bt all", program, core)
    assert sorted(thread["tid"] for thread in threads(found) if thread["tid"]) == tids
    assert [thread["end"] for thread in threads(found) if thread["tid"] == program.pid] == ["broken"]


def through_gdbserver(debugger, program):
    server = shutil.which("gdbserver", path=f"{MATRIX}/gdb/bin:/usr/bin") or unavailable("gdbserver")
    connect = ["set sysroot /", f"target remote | {server} --attach - {program.pid}"]
    return debugger.run([*connect, "unknot bt all --json"], executable=program.executable)


def through_lldb_server(debugger, program):
    path = debugger.path.resolve().with_name("lldb-server")
    port_from, port_to = os.pipe()
    command = [path, "gdbserver", "--pipe", str(port_to), "127.0.0.1:0", "--attach", str(program.pid)]
    with subprocess.Popen(command, pass_fds=[port_to]) as server, open(port_from, "rb", buffering=0) as ports:
        os.close(port_to)
        try:
            port = int(ports.read(16).rstrip(b"\0"))
            commands = [f"gdb-remote 127.0.0.1:{port}", "unknot bt all --json"]
            return debugger.run(commands, executable=program.executable)
        finally:
            server.kill()


def test_a_remote_process_is_not_looked_up_on_this_machine(debugger):
    connect = {"gdb": through_gdbserver, "lldb": through_lldb_server}[debugger.kind]
    with Program.python(DEBIAN, "chain/chain.py") as program:
        (found,) = reports_in(connect(debugger, program.wait_until_asleep()).stdout)
    main = thread_named(found, "MainThread")
    assert python_functions(main) == [frame["function"] for frame in program.account["frames"]]
    assert found["processes"][0]["host"] is None and "kernel" not in main


@pytest.mark.one_of_each
def test_a_core_without_its_program_is_read_or_explained(debugger):
    with Program.python(DEBIAN, "chain/chain.py") as program:
        result = debugger.run(["unknot bt --json"], core=program.wait_until_asleep().kernel_core())
    (found,) = reports_in(result.stdout)
    explained = "has no executable" in result.stderr
    assert bool(python_frames(threads(found)[0])) != explained, result.stderr
