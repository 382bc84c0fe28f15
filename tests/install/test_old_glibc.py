"""The wheel's program and gdb plugin on the C libraries of RHEL 7, 8 and 9, through their own loaders."""

import json

import pytest

from harness.matrix import DEBIAN
from harness.old_kernel import refuse_later_calls
from harness.packages import assert_reports_a_deadlock, run, soak_only, unpack_wheel
from harness.settings import MATRIX, environment, unavailable

pytestmark = soak_only


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return unpack_wheel("x86_64", tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="module", params=["2.17", "2.28", "2.34"])
def loader(request, installed):
    """The words that start a program on that glibc."""
    libraries = MATRIX / f"glibc-{request.param}/x86_64-conda-linux-gnu/sysroot/lib64"
    if not libraries.exists():
        unavailable(f"glibc {request.param} (scripts/matrix glibc-{request.param})")
    words = [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries]
    assert f"version {request.param}" in run(*words, libraries / "libc.so.6").stdout
    loaded = run(*words, "--list", installed / "bin/unknot").stdout
    assert all(str(libraries) in line for line in loaded.splitlines() if "/" in line), loaded
    return words


@pytest.fixture
def program(loader, installed):
    return [*loader, installed / "bin/unknot"]


def test_a_live_deadlock(program, deadlock):
    result = run(*program, "--json", deadlock.wait_until_asleep().pid, env=environment(LD_BIND_NOW="1"))
    assert_reports_a_deadlock(result.stdout)
    (process,) = json.loads(result.stdout)["processes"]
    assert {thread["end"] for thread in process["threads"]} == {"complete"}


@pytest.mark.parametrize("kernel", [None, refuse_later_calls], ids=["this kernel", "without statx"])
def test_source_lines_are_shown(program, deadlock, kernel):
    assert "with self.lock:" in run(*program, deadlock.wait_until_asleep().pid, preexec_fn=kernel).stdout


def test_a_launcher_gets_a_session_of_its_own_and_a_missing_one_is_named(program, tmp_path):
    note = "sh -c 'echo $$ $(ps -o sid= $$) >ids' --"
    run(*program, "job", "--via", note, cwd=tmp_path, check=False)
    pid, session = (tmp_path / "ids").read_text().split()
    assert pid == session
    assert (
        "cannot start /absent: No such file" in run(*program, "job", "--via", "/absent", check=False).stderr
    )


def test_a_compressed_core(program, deadlock, tmp_path):
    run("zstd", "-1", deadlock.gcore(), "-o", tmp_path / "core.zst")
    assert_reports_a_deadlock(run(*program, "--json", tmp_path / "core.zst").stdout)


def test_run_reports_a_crash(program, tmp_path):
    result = run(*program, "run", "--", DEBIAN.path, "-c", "import os; os.abort()", cwd=tmp_path, check=False)
    (saved,) = tmp_path.glob("unknot-crash-*.json")
    assert json.loads(saved.read_text())["findings"][0]["kind"] == "crash"
    assert "SIGABRT" in result.stderr


def copy_with_loader(program, loader, folder):
    """The kernel starts this copy with that loader, as on an old system, if it is started in `folder`."""
    usual = b"/lib64/ld-linux-x86-64.so.2\0"
    copy = folder / program.name
    copy.write_bytes(program.read_bytes().replace(usual, b"./loader".ljust(len(usual), b"\0"), 1))
    copy.chmod(0o755)
    (folder / "loader").symlink_to(loader)
    return copy


def test_started_by_the_kernel(loader, installed, deadlock, tmp_path):
    program = copy_with_loader(installed / "bin/unknot", loader[0], tmp_path)
    env = environment(LD_LIBRARY_PATH=str(loader[-1]))
    pid = deadlock.wait_until_asleep().pid
    assert_reports_a_deadlock(run(program, "--json", pid, cwd=tmp_path, env=env).stdout)


def test_the_gdb_plugin(loader, installed, deadlock, tmp_path):
    prefix = MATRIX / "gdb"
    if not prefix.exists():
        unavailable("conda-forge's gdb")
    gdb = copy_with_loader(prefix / "bin/gdb", loader[0], tmp_path)
    env = environment(PYTHONHOME=str(prefix), LD_LIBRARY_PATH=f"{loader[-1]}:{prefix}/lib")
    options = ["-nx", "-batch", "-D", prefix / "share/gdb", "-p", deadlock.wait_until_asleep().pid]
    commands = ["-ex", f"source {installed}/share/unknot/unknot_gdb.py", "-ex", "unknot --json"]
    assert_reports_a_deadlock(run(gdb, *options, *commands, cwd=tmp_path, env=env).stdout)
