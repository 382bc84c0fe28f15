"""Files that were deleted, replaced or never had a name, and paths that are hard to spell."""

import json
import os
import shutil
import time

import pytest

from harness.dialogue import dialogue
from harness.matrix import DEBIAN, debuggers, interpreter
from harness.native import build, read
from harness.processes import APP, APP_FRAMES, WITHOUT_MAP_FILES, python_functions
from harness.program import Program, wait_until
from harness.reports import functions, python_frames, report, threads, unknot
from harness.settings import BUILD

LIBRARY = BUILD / "fixtures/libcalls.so"
LONG_AGO = (1e9, 1e9)
MARK = "file changed since the start"


@pytest.fixture(params=["root", "user"])
def launcher(request):
    if request.param == "root":
        request.getfixturevalue("as_root")
    return WITHOUT_MAP_FILES if request.param == "user" and os.geteuid() == 0 else []


@pytest.mark.parametrize("series", ["3.8", "3.13"])
def test_an_interpreter_that_was_replaced(tmp_path, series, launcher):
    python = interpreter(series)
    files = [shutil.copy(each, tmp_path) for each in (python.path, python.libpython()) if each]
    prefix = python.path.parents[1]
    env = {"PYTHONHOME": str(prefix), "LD_LIBRARY_PATH": f"{tmp_path}:{prefix}/lib"}
    with Program(files[0], APP, env=env) as program:
        for file in files:
            os.unlink(file)
            shutil.copy(DEBIAN.path, file)
        found, thread = read(program.wait_until_asleep().pid, launcher=launcher)
    assert found["processes"][0]["python"] == python.release
    assert (python_functions(thread), thread["end"]) == (APP_FRAMES, "complete")
    assert "_PyEval_EvalFrameDefault" in functions(thread)
    assert all("Root can read the original" in warning for warning in found["warnings"])


def test_without_a_build_id_a_successor_gives_no_names(tmp_path):
    library = build(tmp_path, "-shared", "-fPIC", "-Wl,--build-id=none", "-Dmain=c_park")
    script = f"import ctypes; ctypes.CDLL('{library}').c_park(0, None)"
    with Program(DEBIAN.path, "-c", script) as program:
        other = build(
            tmp_path, "-shared", "-fPIC", "-Wl,--build-id=none", "-Dmain=c_park", "-Dleaf=fake", name="b"
        )
        os.replace(other, library)
        _, thread = read(program.wait_until_asleep().pid, launcher=WITHOUT_MAP_FILES * (os.geteuid() == 0))
    assert "c_park" in functions(thread) and "fake" not in functions(thread)


@pytest.mark.parametrize("then", ["pass", "os.close(file)"])
def test_a_library_from_a_memfd(launcher, then):
    script = (
        "import ctypes, os; file = os.memfd_create('kernels');"
        f"os.write(file, open('{LIBRARY}', 'rb').read());"
        f"library = ctypes.CDLL(f'/proc/self/fd/{{file}}'); {then}; library.allow_tracing();"
        "library.c_park(b'READY')"
    )
    with Program(DEBIAN.path, "-c", script) as program:
        found, thread = read(program.wait_until_asleep().pid, launcher=launcher)
    frame = thread["frames"][1]
    assert (frame["function"], frame["module"], thread["end"]) == ("c_park", "memfd:kernels", "complete")
    assert bool(frame["line"]) != bool(found["warnings"])
    assert frame["line"] or then != "pass"


def test_paths_with_spaces_line_breaks_and_other_letters(tmp_path, launcher):
    folder = tmp_path / "mes données\n模型 (v2)"
    folder.mkdir()
    python, script, library = (shutil.copy(each, folder) for each in (DEBIAN.path, APP, LIBRARY))
    with Program(python, script, library, env={"PYTHONHOME": "/usr"}) as program:
        live = read(program.wait_until_asleep().pid, launcher=launcher)
        for found, thread in (live, read(program.wait_until_asleep().kernel_core())):
            assert (thread["frames"][1]["function"], found["warnings"]) == ("c_park", [])
            assert thread["frames"][1]["line"]
            assert [(each["file"], each["source"]) for each in python_frames(thread)][1] == (
                script,
                "serve(library)",
            )


def edit(path):
    path.write_text(path.read_text().replace("    serve(library)", "    serve(library, 2)"))


def unpack_with_old_time(path):
    text = path.read_text()
    path.unlink()
    path.write_text(text)
    os.utime(path, LONG_AGO)


def overwrite_with_old_time(path):
    path.write_text("import this\n" * 3 + path.read_text())
    os.utime(path, LONG_AGO)


def link_from_a_cache(path):
    path.unlink()
    os.link(path.parent / "cache/app.py", path)


CHANGES = [edit, unpack_with_old_time, overwrite_with_old_time, link_from_a_cache]
NO_CHANGES = {
    "nothing": lambda path: None,
    "chmod": lambda path: path.chmod(0o755),
    "a link elsewhere": lambda path: os.link(path, path.parent / "cache/link.py"),
    "a new neighbour": lambda path: (path.parent / "__pycache__").mkdir(),
}


@pytest.fixture
def script(tmp_path):
    (tmp_path / "cache").mkdir()
    shutil.copy(APP, tmp_path / "cache")
    shutil.copy(APP, tmp_path)
    return tmp_path / "app.py"


def started(script, *arguments):
    """Returns once the kernel's clocks, which tick every 10 ms at worst, can tell now from the start."""
    program = Program(DEBIAN.path, script, *arguments)
    ready = time.time()
    wait_until(lambda: time.time() > ready + 0.03, "the clocks have ticked")
    return program.wait_until_asleep()


def marks(found):
    return {frame.get("source_changed", False) for frame in python_frames(threads(found)[0])}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_source_is_marked(script, change):
    with started(script) as program:
        change(script)
        assert marks(report(None, "bt", program)) == {True}


@pytest.mark.parametrize("event", NO_CHANGES)
def test_an_unchanged_source_is_not(script, event):
    with started(script) as program:
        NO_CHANGES[event](script)
        assert marks(report(None, "bt", program)) == {False}


def test_a_file_from_the_future_is_not(script):
    os.utime(script, (4e9, 4e9))
    with started(script) as program:
        assert marks(report(None, "bt", program)) == {False}


def test_a_forked_child_runs_what_its_parent_loaded(script):
    code = "import app, os; print('READY', flush=True); input(); os.wait() if os.fork() else app.main()"
    (script.parent / "parent.py").write_text(code)
    with started(script.parent / "parent.py") as program:
        edit(script)
        program.process.stdin.write(b"\n")
        _, thread = read(program.next_account()["pid"])
    assert [frame.get("source_changed") for frame in python_frames(thread)] == [True, True, None]


def test_the_mark_is_in_the_text_a_saved_report_and_a_core(script):
    with started(script) as program:
        core = program.gcore()
        assert marks(report(None, "bt", program, core)) == {False}
        overwrite_with_old_time(script)
        assert marks(report(None, "bt", program, core)) == {True}
        saved = json.dumps(report(None, "bt", program))
        assert MARK in unknot("--samples", 1, program.pid).stdout
    assert MARK in unknot("bt", "-", input=saved).stdout


@pytest.mark.parametrize("debugger", debuggers()[:2], ids=str)
def test_the_mark_is_in_a_debuggers_list(script, debugger):
    with started(script) as program:
        edit(script)
        said = dialogue(debugger, {"list": "unknot list"}, pid=program.pid)
    assert MARK in said["list"].out and "os.read" in said["list"].out
