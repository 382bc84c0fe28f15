"""A process in namespaces of its own, seen from outside: its files, and the ids that its locks record."""

import contextlib
import shutil
import subprocess

import pytest

from harness.matrix import DEBIAN, debuggers
from harness.processes import child_of, faults, report_with_fault, verdict
from harness.program import Program
from harness.reports import functions, python_frames, report, thread_named, threads
from harness.settings import BUILD, FIXTURES, unavailable

NAMESPACES = ["unshare", "--mount", "--pid", "--uts", "--fork"]
WAYS = {
    "pivot_root": ([], "pivot_root"),
    "chroot": ([], "chroot"),
    "user namespace": (["--map-root-user"], "pivot_root"),
}
DEADLOCK = ("deadlock", "proven", {"one", "two", "three"})


@contextlib.contextmanager
def contained(folder, script, *arguments, way="pivot_root"):
    """At the paths of its sources and libraries, this machine has other files or none."""
    options, entry = WAYS[way]
    if subprocess.run([*NAMESPACES, *options, "--mount-proc", "true"], capture_output=True).returncode != 0:
        unavailable("namespaces")
    app = folder / "app"
    inside = folder / "root" / app.relative_to("/")
    for part in ("locks", "kernel"):
        shutil.copytree(FIXTURES / part, inside / part)
    shutil.copy(FIXTURES / "fixture.py", inside)
    for library in ("libcalls.so", "liblocks.so", "libstuck_constructor.so"):
        shutil.copy(BUILD / "fixtures" / library, inside)
    (app / "locks").mkdir(parents=True)
    (app / "locks/scene.py").write_text("outside()\n" * 200)
    shutil.copy(BUILD / "fixtures/libcalls.so", app / "liblocks.so")
    command = [*NAMESPACES, *options, FIXTURES / "processes/container.sh", entry, folder / "root", "env"]
    command += [f"PYTHONPATH={app}", f"FIXTURE_BUILD={app}", DEBIAN.path, app / script, *arguments]
    with Program(*command) as program:
        process = child_of(program)
        process.executable = DEBIAN.path
        yield process


def assert_read_from_inside(found):
    waiter = thread_named(found, "one")
    assert "step()" in [frame.get("source") for frame in python_frames(waiter)]
    assert not any(frame.get("source_changed") for frame in waiter["frames"])


@pytest.mark.parametrize("way", WAYS)
def test_files_and_lock_owners(tmp_path, way):
    with contained(tmp_path, "locks/faults.py", "mixed_kinds", way=way) as program:
        assert program.account["pid"] == 1
        report_with_fault(program)
        found = report(None, "bt", program.wait_until_asleep())
        assert {thread["tid"] for thread in threads(found)} == set(program.tids())
    assert verdict(found) == DEADLOCK
    assert_read_from_inside(found)
    assert "lock_index" in functions(thread_named(found, "one"))
    assert thread_named(found, "one")["wait"]["name"] == "store::index_mutex"
    assert found["warnings"] == []


@pytest.mark.parametrize("debugger", debuggers()[:2], ids=str)
def test_in_a_debugger(tmp_path, debugger):
    with contained(tmp_path, "locks/faults.py", "mixed_kinds") as program:
        report_with_fault(program)
        found = report(debugger, "bt all", program.wait_until_asleep())
    assert verdict(found) == DEADLOCK
    assert_read_from_inside(found)
    assert not {"c_park", "c_outer", "c_inner"} & set(functions(thread_named(found, "one")))


def test_the_holder_of_the_gil(tmp_path):
    with contained(tmp_path, "locks/faults.py", "gil_and_mutex") as program:
        assert verdict(report_with_fault(program)) == ("deadlock", "proven", {"one", "MainThread"})


def test_the_owners_of_native_locks(tmp_path):
    with contained(tmp_path, "locks/native_waits.py") as program:
        found = report(None, "bt", program.wait_until_asleep())
        tids = program.tids()

    def releaser(name):
        (only,) = thread_named(found, name)["wait"]["releasers"]
        return only["tid"]

    for waiter in (
        "recursive mutex waiter",
        "priority mutex waiter",
        "stream waiter",
        "reader behind writer",
    ):
        assert releaser(waiter) == thread_named(found, "holder")["tid"], waiter
    assert releaser("joiner") in tids


@pytest.mark.parametrize("kind", ["file_lock", "unread_pipe"])
def test_children_and_file_locks(tmp_path, kind):
    with contained(tmp_path, "kernel/deadlocks.py", kind) as program:
        (finding,) = faults(report_with_fault(program))
        assert {thread["pid"] for thread in finding["threads"]} == {program.pid, child_of(program).pid}
    assert finding["certainty"] == "proven"
