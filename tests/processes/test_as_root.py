"""As root, unknot shows nothing that the target's user could not read, and runs nothing that it names."""

import ctypes
import json
import os
import shutil
import struct
import subprocess

import pytest

from harness.matrix import DEBIAN, debuggers
from harness.native import build, tool
from harness.processes import installed
from harness.program import Program, wait_until
from harness.reports import python_frames, report, threads, unknot
from harness.settings import FIXTURES

USER, GROUP = 43210, 43211
AS_USER = ["setpriv", f"--reuid={USER}", f"--regid={USER}", f"--groups={GROUP}"]

pytestmark = pytest.mark.usefixtures("as_root")


@pytest.fixture
def files(open_folder):
    """Each file's only line is its name."""

    def write(name, mode, owner=0, group=0):
        path = open_folder / name
        path.write_text(f"{name}\n")
        path.chmod(mode)
        os.chown(path, owner, group)

    (open_folder / "closed").mkdir(0o700)
    for name in ("public", "closed/inside", "denied by acl"):
        write(name, 0o644)
    for name in ("secret", "granted by acl"):
        write(name, 0o600)
    write("own", 0o600, USER)
    write("of group", 0o640, group=GROUP)
    write("of root's group", 0o640)
    tool(installed("setfacl"), "-m", f"u:{USER}:r", open_folder / "granted by acl")
    tool("setfacl", "-m", f"u:{USER}:-", open_folder / "denied by acl")
    (open_folder / "link").symlink_to("secret")
    paths = [path for path in open_folder.rglob("*") if path.is_file()]
    return [*paths, "./secret", "closed/../secret", "./public", f"/proc/self/root{open_folder}/secret"]


def naming(folder, paths, *launcher):
    script = shutil.copy(FIXTURES / "processes/borrowed_names.py", folder)
    folder.chmod(0o1777)  # For its core.
    program = Program(*launcher, "env", "-C", folder, DEBIAN.path, script, *paths)
    program.executable = DEBIAN.path
    return program.wait_until_asleep()


def lines_shown(found):
    frames = python_frames(threads(found)[0])
    return {each["source"] for each in frames if "source" in each and "borrowed_names" not in each["file"]}


READABLE = {"public", "own", "granted by acl"}


@pytest.mark.parametrize("source", [None, *debuggers()[:2]], ids=str)
def test_only_what_the_user_may_read(open_folder, files, source):
    with naming(open_folder, files, *AS_USER) as program:
        live = report(source, "bt", program)
        # A core does not record the supplementary groups.
        assert lines_shown(report(source, "bt", program, program.wait_until_asleep().gcore())) == READABLE
    assert lines_shown(live) == READABLE | {"of group"}
    assert any("own user may read" in warning for warning in live["warnings"])


def test_root_in_a_user_namespace_is_no_root(open_folder, files):
    with naming(open_folder, files, *AS_USER, "unshare", "--map-root-user") as program:
        assert lines_shown(report(None, "bt", program)) == READABLE | {"of group"}


def test_roots_own_process_shows_everything(open_folder, files):
    with naming(open_folder, files) as program:
        assert {"secret", "closed/inside", "own"} <= lines_shown(report(None, "bt", program))


def test_a_core_whose_notes_claim_root_is_held_to_its_owner(open_folder, files):
    with naming(open_folder, files, *AS_USER) as program:
        core = program.gcore()
        ids = struct.pack("<III", USER, USER, program.pid)
        content = core.read_bytes()
        assert content.count(ids) == 1
        core.write_bytes(content.replace(ids, struct.pack("<III", 0, 0, program.pid)))
        assert "secret" in lines_shown(report(None, "bt", program, core))
        os.setxattr(core, "user.coredump.uid", str(USER).encode())
        assert lines_shown(report(None, "bt", program, core)) == READABLE
        os.removexattr(core, "user.coredump.uid")
        os.chown(core, USER, USER)
        assert lines_shown(report(None, "bt", program, core)) == READABLE
        with core.open("rb") as stream:
            assert lines_shown(json.loads(unknot("bt", "--json", "-", stdin=stream).stdout)) == READABLE


def test_without_the_right_to_change_user_the_modes_decide(open_folder, files):
    with naming(open_folder, files, *AS_USER) as program:
        result = unknot("bt", "--json", program.pid, launcher=["setpriv", "--bounding-set=-setuid,-setgid"])
    assert lines_shown(json.loads(result.stdout)) - {"denied by acl"} == {"public", "own", "of group"}


def test_a_pipe_from_before_the_rights_were_dropped_is_still_asked():
    script = f"""
import os
reading, writing = os.pipe()
os.setuid({USER})
if os.fork() == 0:
    os.close(writing)
    print("READY", flush=True)
    os.read(reading, 1)
os.wait()
"""
    with Program(DEBIAN.path, "-c", script) as program:
        wait_until(lambda: report(None, "why", program)["findings"][0]["kind"] == "deadlock", "both wait")
        assert report(debuggers()[0], "why", program)["findings"][0]["kind"] == "deadlock"


class OpenWatch:
    """Whether anybody opens a file, by inotify."""

    def __init__(self, *paths):
        libc = ctypes.CDLL(None)
        self.events = libc.inotify_init1(os.O_NONBLOCK)
        for path in paths:
            assert libc.inotify_add_watch(self.events, bytes(path), 0x20) >= 0  # IN_OPEN

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.events)

    def saw_any(self):
        try:
            return bool(os.read(self.events, 4096))
        except BlockingIOError:
            return False


def test_pipes_devices_and_the_kernels_files_are_never_opened(open_folder):
    os.mkfifo(open_folder / "pipe")
    os.mknod(open_folder / "device", 0o020666, os.makedev(1, 5))  # As /dev/zero.
    (open_folder / "to pipe").symlink_to("pipe")
    (open_folder / "to proc").symlink_to("/proc/version")
    paths = [*open_folder.iterdir(), "/proc/version", "/sys/devices/system/cpu/online", open_folder]
    with naming(open_folder, paths) as program, OpenWatch(
        open_folder / "pipe", open_folder / "device"
    ) as watch:
        for found in (report(None, "bt", program), report(None, "bt", program, program.gcore())):
            assert len(python_frames(threads(found)[0])) > 2 * len(paths)
            assert lines_shown(found) == set()
        assert not watch.saw_any()


def test_texts_and_saved_reports_lead_to_no_file(open_folder):
    named = open_folder / "named.py"
    named.write_text("line = 1\n")
    with OpenWatch(named) as watch:
        with naming(open_folder, [named]) as program:
            saved = report(None, "bt", program)
        assert watch.saw_any()
        for frame in threads(saved)[0]["frames"]:
            frame.pop("source", None)
        traceback = f'Traceback (most recent call last):\n  File "{named}", line 1, in <module>\nValueError\n'
        for text in (
            json.dumps(saved),
            traceback,
            f"#0  0x1 in main () at {named}:1\n#1  0x2 in f () from {named}\n",
        ):
            result = unknot("bt", "--full", "-", input=text)
            assert str(named) in result.stdout and "line = 1" not in result.stdout
        assert not watch.saw_any()


def test_gdb_loads_no_script_of_another_users_program(open_folder):
    program, ran = build(open_folder), open_folder / "ran"
    (open_folder / "frames-gdb.py").write_text(f"open('{ran}', 'w').close()\n")
    (open_folder / ".gdbinit").write_text("set auto-load safe-path /\n")
    for launcher in (AS_USER, []):
        with Program(*launcher, program) as running:
            arguments = ["gdb", running.wait_until_asleep().pid, "--", "-batch", "-ex", "unknot bt"]
            result = unknot(*arguments, env={"HOME": str(open_folder)}, stdin=subprocess.DEVNULL)
        # For the user's own program, their settings stand.
        assert ("park" in result.stdout, ran.exists()) == (True, not launcher)


def test_lldb_takes_no_command_from_the_programs_name(tmp_path):
    program = build(tmp_path, name="a\nscript open('ran', 'w')\n`b`")
    with Program(program) as running:
        arguments = ["lldb", running.wait_until_asleep().kernel_core(), "--", "-x", "-b", "-o", "unknot bt"]
        result = unknot(*arguments, cwd=tmp_path, stdin=subprocess.DEVNULL)
    assert "park" in result.stdout and not (tmp_path / "ran").exists()
