"""Names and lines come from separate debug info, and only from that of the same build."""

import contextlib
import http.server
import lzma
import os
import shutil
import threading

import pytest

from harness.matrix import DEBIAN
from harness.native import (
    REAL_FRAMES,
    build,
    build_id,
    has_all_lines,
    own_functions,
    parked_thread,
    read,
    tool,
)
from harness.program import Program, thread_state
from harness.reports import functions, python_frames, unknot
from harness.settings import BUILD, unavailable

NAMELESS = {None}


def split(folder, *flags):
    """A stripped program, and its debug file in another folder."""
    program = build(folder, "-g", *flags)
    debug = folder / "elsewhere/frames.debug"
    debug.parent.mkdir()
    tool("objcopy", "--only-keep-debug", "--compress-debug-sections", program, debug)
    tool("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program)
    return program, debug


def test_by_build_id(tmp_path):
    program, debug = split(tmp_path)
    assert set(own_functions(parked_thread(program))) == NAMELESS
    name = build_id(program)
    os.renames(debug, tmp_path / f"debug/.build-id/{name[:2]}/{name[2:]}.debug")
    assert has_all_lines(parked_thread(program, "--debug-dir", tmp_path / "debug"))


@pytest.mark.parametrize(
    "place, flags", [("frames.debug", []), (".debug/frames.debug", ["-Wl,--build-id=none"])]
)
def test_by_debuglink_and_not_from_another_build(tmp_path, place, flags):
    program, debug = split(tmp_path, *flags)
    os.renames(debug, tmp_path / place)
    assert has_all_lines(parked_thread(program))
    build(tmp_path, "-g", "-O0", *flags, name=place)
    assert set(own_functions(parked_thread(program))) == NAMELESS


def test_a_debug_file_as_rpm_makes_it(tmp_path):
    program = build(tmp_path, "-g")
    tool("eu-strip", "-f", tmp_path / "frames.debug", program)
    assert has_all_lines(parked_thread(program))


def test_mini_debug_info(tmp_path):
    program, debug = split(tmp_path)
    tool("objcopy", "--strip-debug", debug)
    (tmp_path / "mini.xz").write_bytes(lzma.compress(debug.read_bytes()))
    tool("objcopy", f"--add-section=.gnu_debugdata={tmp_path}/mini.xz", program)
    assert own_functions(parked_thread(program)) == REAL_FRAMES


def with_common_file(folder, link, *flags):
    """A stripped program, its debug file, and the file that dwz has made, which the former calls `link`."""
    folder.mkdir()
    program = build(folder, "-g", *flags)
    debug, common = folder / "debug/frames.debug", folder / "debug/.dwz/common.debug"
    common.parent.mkdir(parents=True)
    tool("dwz", "-m", common, "-M", link, program, build(folder, "-g", *flags, name="sibling"))
    tool("objcopy", "--only-keep-debug", program, debug)
    tool("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program)
    return program, debug, common


@pytest.mark.parametrize("link", [".dwz/common.debug", "/usr/lib/debug/.dwz/common.debug"])
def test_what_dwz_has_moved_to_a_common_file(tmp_path, link):
    program, debug, _ = with_common_file(tmp_path / "own", link)
    assert has_all_lines(parked_thread(program, "--debug-dir", debug.parent))


@pytest.mark.parametrize("impostor", ["another build", "pipe"])
def test_nothing_else_stands_in_for_the_common_file(tmp_path, impostor):
    program, debug, common = with_common_file(tmp_path / "own", ".dwz/common.debug")
    common.unlink()
    if impostor == "pipe":
        os.mkfifo(common)
    else:
        with_common_file(tmp_path / "other", "common.debug", "-Dinlined=another")[2].rename(common)
    found = own_functions(parked_thread(program, "--debug-dir", debug.parent))
    assert found == ["park", "leaf", None, "outer", "main"]


def test_a_pipe_in_place_of_split_dwarf_is_not_opened(tmp_path):
    program = build(tmp_path, "-g", "-gsplit-dwarf")
    (described,) = tmp_path.glob("*.dwo")
    described.unlink()
    os.mkfifo(described)
    assert own_functions(parked_thread(program)) == REAL_FRAMES


@contextlib.contextmanager
def debuginfod(files, on_request, cache):
    """Gives the environment for a server on loopback."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            on_request()
            content = files.get(self.path, b"")
            self.send_response(200 if content else 404)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}"
            yield {"DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": str(cache), "no_proxy": "127.0.0.1"}
        finally:
            server.shutdown()


def test_debuginfod_only_on_request_and_never_during_the_stop(tmp_path):
    program, debug = split(tmp_path)
    address = f"/buildid/{build_id(program)}"
    files = {f"{address}/debuginfo": debug.read_bytes(), f"{address}/executable": program.read_bytes()}
    states = []
    with Program(program) as running:
        running.wait_until_asleep()
        with debuginfod(
            files, lambda: states.append(thread_state(running.pid, running.pid)), tmp_path / "cache"
        ) as env:
            assert set(own_functions(read(running.pid, env=env)[1])) == NAMELESS
            assert not states
            assert has_all_lines(read(running.wait_until_asleep().pid, "--debuginfod", env=env)[1])
            assert states and "t" not in states

            core = running.wait_until_asleep().kernel_core()
            program.unlink()
        with debuginfod(files, lambda: None, tmp_path / "cache") as env:
            assert has_all_lines(read(core, "--debuginfod", env=env)[1])
    assert unknot("--debuginfod", "1").returncode == 2


@pytest.mark.parametrize("privileged", [True, False])
def test_a_library_that_was_replaced_keeps_its_own_names(tmp_path, privileged):
    if os.geteuid() != 0:
        unavailable("root")
    library = shutil.copy(BUILD / "fixtures/libcalls.so", tmp_path)
    script = f"import ctypes; ctypes.CDLL({library!r}).c_park(b'READY')"
    with Program(DEBIAN.path, "-c", script) as running:
        os.replace(build(tmp_path, "-g", "-shared", "-fPIC"), library)
        # Without these capabilities /proc does not hand out the deleted file.
        launcher = [] if privileged else ["setpriv", "--bounding-set=-sys_admin,-checkpoint_restore"]
        found, thread = read(running.wait_until_asleep().pid, launcher=launcher)
    assert functions(thread)[:2] == ["pause", "c_park"]
    assert functions({"frames": python_frames(thread)}) == ["<module>"]
    assert thread["end"] == "complete"
    assert bool(thread["frames"][1]["line"]) == privileged
    assert any("deleted or replaced" in warning for warning in found["warnings"]) != privileged


def test_a_program_that_exists_only_in_a_container(tmp_path):
    if os.geteuid() != 0:
        unavailable("root")
    program, debug = split(tmp_path)
    inside = tmp_path / "inside"
    inside.mkdir()
    script = f"mount -t tmpfs none {inside} && cp {program} {debug} {inside} && exec {inside}/frames"
    with Program("unshare", "--mount", "sh", "-c", script) as running:
        assert not list(inside.iterdir())
        assert has_all_lines(read(running.wait_until_asleep().pid)[1])
