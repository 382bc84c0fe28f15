"""A core that was copied to a machine that lacks its files, or has other builds of them."""

import shutil
import subprocess
from types import SimpleNamespace

import pytest

from harness.accounts import call_order
from harness.cores import assert_chain_agrees, hide_files, kept, read, small_program
from harness.matrix import DEBIAN, debuggers, interpreters
from harness.native import build_id, tool
from harness.program import Program
from harness.reports import python_frames, reports_in, thread_named, unknot
from harness.settings import BUILD, FIXTURES

WHOLE = "c_park innermost c_inner forward step c_outer outermost <module>".split()


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    """The interpreter, the script and its library ran from `home`, and are now only under `sysroot`."""
    folder = tmp_path_factory.mktemp("moved")
    home = folder / "their app"
    home.mkdir()
    for file in (DEBIAN.path, FIXTURES / "chain/chain.py", BUILD / "fixtures/libcalls.so"):
        shutil.copy(file, home)
    command = [home / DEBIAN.path.name, home / "chain.py"]
    with small_program(*command, launcher=["env", f"FIXTURE_BUILD={home}", "PYTHONHOME=/usr"]) as program:
        core = kept(program.kernel_core(), folder / "cores/core")
    sysroot = folder / "sys root"
    copies = sysroot / home.relative_to("/")
    copies.parent.mkdir(parents=True)
    home.rename(copies)
    python = copies / DEBIAN.path.name
    return SimpleNamespace(
        core=core, account=program.account, home=home, sysroot=sysroot, copies=copies, python=python
    )


def main_thread(report):
    return thread_named(report, "MainThread")


def missing(report):
    return {each["path"]: each["build_id"] for each in report["processes"][0].get("missing_files", [])}


def assert_whole(report):
    assert call_order(main_thread(report)) == WHOLE and main_thread(report)["end"] == "complete"
    assert not missing(report) and not report["warnings"]


def other_build(folder):
    folder.mkdir(exist_ok=True)
    tool(
        "gcc",
        "-O2",
        "-g",
        "-shared",
        "-fPIC",
        "-Wl,--build-id",
        FIXTURES / "native/calls.c",
        "-o",
        folder / "libcalls.so",
    )
    return folder


@pytest.mark.parametrize("interpreter", interpreters(), ids=str)
def test_python_stacks_need_no_file_at_all(interpreter):
    with small_program(interpreter.path, FIXTURES / "chain/chain.py") as program:
        report = read(hide_files(program.kernel_core()))
    assert {"libc.so.6", interpreter.path.name} <= {path.rpartition("/")[2] for path in missing(report)}
    assert report["processes"][0]["python"] == interpreter.release
    assert_chain_agrees(report, program.account)


def test_a_deadlock_is_named_without_any_file():
    with Program.python(DEBIAN, "demo/deadlock.py") as program:
        finding = read(hide_files(program.wait_until_asleep().kernel_core()))["findings"][0]
    assert (finding["kind"], len(finding["threads"])) == ("deadlock", 2)


def test_the_missing_files_are_listed_with_their_build_ids(moved):
    report = read(moved.core)
    expected = {
        str(moved.home / file.name): build_id(file) for file in (moved.copies / "libcalls.so", moved.python)
    }
    assert list(missing(report).items()) == list(expected.items())
    assert_chain_agrees(report, moved.account)
    assert "--sysroot" in report["warnings"][-1]


def test_few_missing_files_are_named_unless_all_are_asked_for(chain, tmp_path):
    core = hide_files(shutil.copy(chain.core, tmp_path / "core"))
    files = missing(read(core))
    short, full = unknot(core), unknot("--full", core)
    assert "libc.so.6" in next(iter(files)) and "libc.so.6" in short.stderr.splitlines()[0]
    assert len(files) > 5 and "libffi" not in short.stderr and "--full" in short.stderr
    assert all(f"{identity}  {path}" in full.stdout for path, identity in files.items())


def test_a_sysroot_gives_names_and_source_lines(moved):
    report = read("--sysroot", moved.sysroot, moved.core)
    assert_whole(report)
    frame = python_frames(main_thread(report))[1]
    assert frame["source"] == "c_inner(innermost)" and not frame.get("source_changed")


def test_debug_files_are_found_under_the_sysroot(moved, tmp_path):
    root = shutil.copytree(moved.sysroot, tmp_path / "root")
    library = root / moved.home.relative_to("/") / "libcalls.so"
    identity = build_id(library)
    debug_file = root / f"usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug"
    debug_file.parent.mkdir(parents=True)
    tool("objcopy", "--only-keep-debug", library, debug_file)
    tool("strip", library)
    (frame,) = [
        each
        for each in main_thread(read("--sysroot", root, moved.core))["frames"]
        if each["function"] == "c_park"
    ]
    assert frame["file"].endswith("calls.c") and frame["line"]


def test_libraries_are_found_by_name_past_another_build(moved, tmp_path):
    folders = f"{other_build(tmp_path / 'other')}:{moved.copies}"
    assert_whole(read("--lib-path", folders, moved.core))
    assert_whole(read("--lib-path", tmp_path / "other", "--lib-path", moved.copies, moved.core))


def test_libraries_are_found_by_build_id_under_any_name(moved, tmp_path):
    (tmp_path / "deep").mkdir()
    tool("objcopy", "--only-keep-debug", moved.copies / "libcalls.so", tmp_path / "libcalls.so")
    shutil.copy(moved.copies / "libcalls.so", tmp_path / "deep/renamed")
    assert_whole(read("--lib-path", tmp_path, "--exe", moved.python, moved.core))


def test_another_build_is_never_used(moved, tmp_path):
    report = read("--lib-path", other_build(tmp_path), "--exe", "/bin/true", moved.core)
    assert len(missing(report)) == 2 and "c_park" not in call_order(main_thread(report))
    assert (
        "--exe /bin/true was not used" in report["warnings"][0]
        and build_id(moved.python) in report["warnings"][0]
    )
    assert f"{tmp_path}/libcalls.so is another build" in report["warnings"][1]


@pytest.mark.parametrize("option", ["--sysroot", "--exe", "--lib-path"])
def test_a_path_that_does_not_exist_is_wrong_usage(moved, option):
    result = unknot(option, moved.home, moved.core)
    assert result.returncode == 2 and f"{option} {moved.home}: No such file" in result.stderr


@pytest.mark.parametrize("way", ["sysroot", "lib-path"])
@pytest.mark.parametrize("debugger", debuggers()[:2], ids=str)
def test_a_debugger_is_told_where_the_files_are(moved, debugger, way, tmp_path):
    if way == "sysroot":
        target = ["--sysroot", moved.sysroot, moved.core]
    else:
        (tmp_path / "core.zst").write_bytes(tool("zstd", "-c", moved.core))
        target = ["--exe", moved.python, "--lib-path", moved.copies, tmp_path / "core.zst"]
    batch = {"gdb": ["-nx", "-batch", "-ex"], "lldb": ["-x", "-b", "-o"]}[debugger.kind]
    result = unknot(
        debugger.kind,
        "--debugger",
        debugger.path,
        *target,
        "--",
        *batch,
        "unknot --json",
        stdin=subprocess.DEVNULL,
    )
    assert reports_in(result.stdout), result.stdout + result.stderr
    assert call_order(main_thread(reports_in(result.stdout)[0])) == WHOLE
