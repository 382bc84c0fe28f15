"""What cannot be read gets status 1, the cause and the remedy. Wrong usage gets status 2."""

import gzip
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.program import Program, thread_state, wait_until
from harness.reports import unknot
from harness.settings import BUILD, UNKNOT, environment, unavailable


def assert_refused(result, *phrases, status=1):
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    for phrase in phrases:
        assert phrase in result.stderr


def test_no_such_process():
    assert_refused(unknot(4_999_999), "no such process: 4999999")


def test_a_zombie_names_its_parent():
    with Program("true", ready=False) as program:
        wait_until(lambda: thread_state(program.pid, program.pid) == "Z", "it has exited")
        assert_refused(unknot(program.pid), "zombie", f"(process {os.getpid()})")


@pytest.mark.parametrize(
    "restriction, phrases",
    [
        ("--reuid=65534 --regid=65534 --clear-groups", ["another user (uid 0)", "sudo"]),
        ("--bounding-set=-sys_ptrace", ["without the capability SYS_PTRACE", "--cap-add SYS_PTRACE"]),
    ],
)
def test_no_permission(restriction, phrases):
    if os.geteuid() != 0:
        unavailable("root")
    with Program(BUILD / "fixtures/awkward", "plain") as program, tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)  # Another user may not reach the build.
        command = ["setpriv", *restriction.split(), shutil.copy(UNKNOT, folder), str(program.pid)]
        result = subprocess.run(command, capture_output=True, text=True, env=environment())
    assert_refused(result, "no permission", *phrases)


@pytest.mark.parametrize(
    "content, phrase",
    [
        (b"", "is empty"),
        (b"Dear diary,\nnothing hung today.\n", "not a core"),
        (bytes(range(256)) * 20, "not a core"),
        (Path("/bin/true").read_bytes(), "not a core"),
        (b"\x7fELF\x02\x01", "cut short"),
        (gzip.compress(b"\x7fELF"), "cut short"),
        (b'{"format": "unknot/1", "processes": [{"pid"', "damaged"),
    ],
    ids=["empty", "prose", "noise", "program", "stub", "compressed", "cut report"],
)
def test_a_file_that_is_no_target(tmp_path, content, phrase):
    (tmp_path / "file").write_bytes(content)
    assert_refused(unknot(tmp_path / "file"), str(tmp_path / "file"), phrase)


def test_a_path_that_is_no_file(tmp_path):
    assert_refused(unknot(tmp_path), "is a folder")
    assert_refused(unknot("/dev/zero"), "is not a file")
    assert_refused(unknot(tmp_path / "red\x1b[31m"), "no such file")
    assert "\x1b" not in unknot(tmp_path / "red\x1b[31m").stderr


@pytest.mark.parametrize("words", ["", "bt", "bt all", "gdb", "--nonsense 1", "--thread", "--color=pink 1"])
def test_wrong_usage(words):
    assert_refused(unknot(*words.split()), "unknot: ", status=2)


@pytest.mark.parametrize("words", ["up", "next", "break train.py:3 if step == 2", "print x"])
def test_a_debuggers_command_is_wrong_usage_unless_a_file_has_that_name(words, tmp_path):
    assert_refused(unknot(*words.split(), cwd=tmp_path), "only inside gdb or lldb", status=2)
    name = words.split()[0]
    (tmp_path / name).write_text("#0  0x00007f3a5c000010 in grid::step () at grid.cpp:7\n")
    assert "grid::step" in unknot(name, cwd=tmp_path).stdout
