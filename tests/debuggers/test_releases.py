"""The other releases of gdb and lldb do the main job, and say what they cannot do."""

import pytest

from harness.accounts import assert_agrees, call_order
from harness.matrix import DEBIAN, matrix_debugger, other_releases
from harness.program import Program, gcore
from harness.reports import report, reports_in, thread_named, threads, unknot
from harness.settings import SOAK, TIMEOUT, unavailable

every_release = pytest.mark.parametrize("release", other_releases(), ids=str)


def installed(name):
    found = matrix_debugger(name)
    return found if found.path.exists() else unavailable(name)


def doctor(debugger, home):
    (home / debugger.kind).symlink_to(debugger.path)
    return unknot("doctor", "--timeout", TIMEOUT, env={"PATH": str(home), "HOME": str(home)}).stdout


@pytest.fixture(scope="module")
def deadlock():
    with Program.python(DEBIAN, "demo/deadlock.py") as program:
        yield program.wait_until_asleep()


@pytest.fixture(scope="module")
def dead_chain():
    with Program.python(DEBIAN, "chain/chain.py") as program:
        yield program, program.wait_until_asleep().kernel_core()


@every_release
def test_a_live_deadlock_is_proven(release, deadlock):
    finding = report(release, "why", deadlock.wait_until_asleep())["findings"][0]
    assert (finding["kind"], finding["certainty"], len(finding["threads"])) == ("deadlock", "proven", 2)


@every_release
def test_a_cores_stacks_are_the_interpreters_own(release, dead_chain):
    program, core = dead_chain
    found = report(release, "bt all", program, core)
    main = thread_named(found, "MainThread")
    assert call_order(main) == "c_park innermost c_inner forward step c_outer outermost <module>".split()
    assert_agrees(main, program.account)
    for name, account in program.account["threads"].items():
        assert_agrees(thread_named(found, name), account)
    assert {thread["end"] for thread in threads(found)} == {"complete"}
    assert found["processes"][0]["signal"]["name"] == "SIGABRT"


@every_release
def test_doctor_takes_a_backtrace(release, tmp_path):
    said = doctor(release, tmp_path)
    assert f"ok       {tmp_path / release.kind} ({release.version()}" in said, said
    assert "takes a backtrace with the plugin" in said


def test_python_3_6_is_enough(deadlock):
    result = installed("gdb-10").run(["python print(sys.version)", "unknot", "bt"], pid=deadlock.pid)
    assert "\n3.6." in result.stdout and "Deadlock (proven)" in result.stdout
    assert "[py] Metrics.record" in result.stdout and "Traceback" not in result.stderr


def test_a_gdb_with_python_2_is_told_what_it_needs(tmp_path):
    gdb = installed("gdb-8-python2")
    needs = (
        "the plugin needs gdb 8.3 or later with Python 3.6 or later, and this is gdb 8.3.1 with Python 2.7"
    )
    errors = gdb.run(["unknot bt all"]).stderr
    assert errors.count(needs) == 2 and "Traceback" not in errors and "SyntaxError" not in errors
    said = doctor(gdb, tmp_path)
    assert f"problem  {tmp_path}/gdb (8.3.1) cannot load the plugin: {needs}" in said, said


@pytest.mark.skipif(not SOAK, reason="only the soak has lldb 13")
def test_lldb_13_is_told_what_it_needs(tmp_path):
    said = doctor(installed("lldb-13"), tmp_path)
    assert "cannot load the plugin: the plugin needs lldb 14 or later, and this is lldb 13" in said, said


def test_a_gdb_that_misreads_dwarf_5_says_so_once(parked):
    result = installed("gdb-8").run(["unknot bt all", "unknot bt all"], pid=parked.pid)
    assert result.stderr.count("gdb 8.3.1 misreads the DWARF 5") == 1 and "scene::host" in result.stdout


@pytest.mark.skipif(not SOAK, reason="only the soak has lldb 14")
def test_an_lldb_that_cannot_name_its_core_does_not_guess(parked, tmp_path):
    lldb = installed("lldb-14")
    first, second = (gcore(parked.wait_until_asleep().pid, tmp_path / name) for name in ("first", "second"))
    commands = ["unknot bt --json", *lldb.open(None, second, parked.executable), "unknot bt --json"]
    alone, both = reports_in(lldb.run(commands, core=first, executable=parked.executable).stdout)
    assert alone["processes"][0]["command"] and not alone["warnings"]
    assert "does not say which file its core is" in both["warnings"][0]
