"""`pytest --unknot-timeout`, with Debian's pytest, and in the soak with an old and the newest one."""

import contextlib
import os
import select
import signal
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness.matrix import DEBIAN
from harness.package import package_environment
from harness.settings import MATRIX, SOAK, TIMEOUT, UNKNOT, unavailable

HEAD = "import ctypes, os, signal, subprocess, sys, time, pytest\nfrom python import hangs\n"
SUITE = """
def test_passes(record_property):
    record_property("odd", object() if "PYTEST_XDIST_WORKER" not in os.environ else 1)

def test_fails():
    assert "this" == "that"

def test_hangs():
    print("last words")
    subprocess.Popen(["sleep", "3600"], close_fds=False)
    hangs.%s()

def test_later():
    pass
"""
# It is for a hang to reach, and not for a passing test on a loaded machine.
LIMIT = "--unknot-timeout=3"


@pytest.fixture(params=["debian", *["pytest-old", "pytest-new"] * SOAK])
def run(request, tmp_path):
    python = DEBIAN.path if request.param == "debian" else MATRIX / request.param / "bin/python"
    if not python.exists():
        unavailable(f"{request.param} (scripts/matrix soak)")

    def run_pytest(source, *options, stdin="", **variables):
        """Returns only when every process that has inherited the descriptor ALIVE has ended."""
        (tmp_path / "test_it.py").write_text(HEAD + source)
        ours, theirs = os.pipe()
        command = [python, "-m", "pytest", "-p", "unknot.pytest_plugin", "--junitxml=junit.xml", *options]
        env = package_environment(ALIVE=str(theirs), TMPDIR=str(tmp_path), **variables)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(
            command, cwd=tmp_path, env=env, text=True, pass_fds=[theirs], start_new_session=True, **pipes
        ) as process:
            try:
                os.close(theirs)
                output = process.communicate(stdin, TIMEOUT)[0]
                assert select.select([ours], [], [], TIMEOUT)[0], "a process is left"
            finally:
                os.close(ours)
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        assert "Traceback" not in output and "INTERNALERROR" not in output, output
        return process.returncode, output

    return run_pytest


def outcomes(folder):
    """Each test's first, since a scheduler may hand a hung test out again."""
    found = {}
    for case in ElementTree.parse(Path(folder, "junit.xml")).iter("testcase"):
        found.setdefault(case.get("name"), case.findtext("failure") or case.findtext("error"))
    return found


@pytest.mark.parametrize("hang", ["deadlock", "deadlock_on_the_gil"])
def test_a_hung_test_fails_with_the_findings_and_ends_the_run(run, tmp_path, hang):
    status, output = run(SUITE % hang, LIMIT)
    assert status == 1 and "2 failed, 1 passed" in output and "test_it.py .FF" in output, output
    assert all(each in output for each in ("Deadlock (proven)", f"hangs.{hang}()", "last words", "'that'"))
    found = outcomes(tmp_path)
    assert list(found) == ["test_passes", "test_fails", "test_hangs"] and found["test_passes"] is None
    assert "the test's call took over 3 s" in found["test_hangs"] and "Deadlock" in found["test_hangs"]


@pytest.mark.parametrize("scheduler", ["load", "loadfile"])
def test_under_xdist_the_other_tests_go_on(run, tmp_path, scheduler):
    status, output = run(SUITE % "deadlock_on_the_gil", LIMIT, "-n", "2", "--dist", scheduler)
    assert status == 1 and "2 failed, 2 passed" in output and "last words" in output, output
    assert "Deadlock (proven)" in output and "Deadlock (proven)" in outcomes(tmp_path)["test_hangs"]
    assert ("1 skipped" in output) == (scheduler == "loadfile")
    assert not list(tmp_path.glob("unknot-*"))


def test_a_hung_fixture_is_an_error_even_if_sighup_is_ignored(run, tmp_path):
    source = """
@pytest.fixture
def server():
    yield
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    hangs.deadlock()

def test_it(server):
    pass
"""
    status, output = run(source, LIMIT)
    assert status == -signal.SIGKILL and "1 passed, 1 error" in output, output
    assert "teardown took over 3 s" in outcomes(tmp_path)["test_it"]


def test_a_hung_pool_leaves_no_worker_and_no_control_character(run):
    source = """
@pytest.fixture
def pool():
    print("from the", "fixture")
    return __import__("multiprocessing").get_context("fork").Pool(8)

def test_it(pool, tmp_path):
    too_long = tmp_path / "\\x1b]0;title\\x07.py"
    too_long.touch()
    os.truncate(too_long, 1 << 28)
    exec(compile("pool.apply(time.sleep, (3600,))", str(too_long), "exec"))
"""
    status, output = run(source, LIMIT)
    assert status == 1 and "from the fixture" in output, output
    assert "\x1b" not in output and "Warning: " in output, output


def test_a_tests_patches_do_not_reach_the_plugin(run):
    source = """
def test_it(monkeypatch):
    for name in "json.dumps", "ctypes.CDLL", "signal.getsignal":
        monkeypatch.setattr(name, None)
"""
    assert run(source, LIMIT)[0] == 0


def test_healthy_tests_see_no_new_child_thread_or_handler(run):
    source = """
def test_it():
    assert len(os.listdir("/proc/self/task")) == 1
    with pytest.raises(ChildProcessError):
        os.wait()
    if os.fork() == 0:
        os.kill(os.getpid(), signal.SIGHUP)
        os._exit(0)
    assert os.WTERMSIG(os.wait()[1]) == signal.SIGHUP
"""
    status, output = run(source, f"--unknot-timeout={TIMEOUT}", "-Werror")
    assert status == 0 and "1 passed" in output, output


def test_a_test_that_ends_while_it_is_looked_at_passes(run, tmp_path):
    program = tmp_path / "unknot"
    program.write_text(f'#!/bin/sh\n: >seen; until [ -e over ]; do sleep 0.02; done; exec {UNKNOT} "$@"\n')
    program.chmod(0o755)
    source = """
def test_slow():
    while not os.path.exists("seen"):
        time.sleep(0.01)

def test_next():
    open("over", "w").close()
"""
    status, output = run(source, LIMIT, PATH=f"{tmp_path}:/usr/bin:/bin")
    assert status == 0 and "2 passed" in output, output


def test_time_in_pdb_does_not_count(run):
    # The sleep is the user's time at the prompt.
    status, output = run("def test_it(): breakpoint()", LIMIT, stdin="time.sleep(5)\ncontinue\n")
    assert status == 0 and "1 passed" in output, output


def test_it_does_nothing_unless_asked(run):
    source = """
def test_it(pytestconfig):
    assert not pytestconfig.pluginmanager.has_plugin("unknot-timer")
    assert "unknot._pytest_timer" not in sys.modules
"""
    assert run(source, PATH=os.devnull)[0] == 0


def test_wrong_usage_is_told_before_any_test(run):
    status, output = run("", "--unknot-timeout=-1")
    assert status == 4 and "takes seconds" in output
    status, output = run("", LIMIT, PATH=os.devnull)
    assert status == 4 and "nor on the PATH" in output
