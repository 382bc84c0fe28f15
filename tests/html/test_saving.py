"""--html and --save write a file whole or not at all, for its owner alone."""

import json
import os
import stat
import subprocess

import pytest

from harness import matrix
from harness.program import Program
from harness.reports import unknot
from harness.settings import TIMEOUT, unavailable

TEXT = "#0  0x00007f1 in load () at reader.c:3\n#1  0x00007f2 in main () at reader.c:9\n"


def save(*arguments, **options):
    return unknot("-", *arguments, input=TEXT, **options)


def is_page(text):
    return text.startswith("<!DOCTYPE html>") and text.endswith("</html>\n")


def mode(path):
    return stat.S_IMODE(path.lstat().st_mode)


@pytest.mark.parametrize("umask", [0, 0o777])
def test_files_are_the_owners_alone_and_the_text_is_printed_too(tmp_path, umask):
    page, report = tmp_path / "page.html", tmp_path / "report.json"
    result = save("--html", page, "--save", report, umask=umask)
    assert (result.returncode, result.stdout) == (0, save().stdout)
    assert (mode(page), mode(report)) == (0o600, 0o600)
    assert is_page(page.read_text()) and report.read_text() == save("--json").stdout
    assert sorted(tmp_path.iterdir()) == [page, report]


def test_an_older_file_is_replaced_and_its_reader_keeps_the_old_text(tmp_path):
    page = tmp_path / "page.html"
    page.write_text("old")
    page.chmod(0o666)
    with page.open() as reader:
        assert save("--html", page.name, cwd=tmp_path).returncode == 0
        assert reader.read() == "old"
    assert is_page(page.read_text()) and mode(page) == 0o600


def test_a_link_is_not_followed(tmp_path):
    victim = tmp_path / "victim"
    victim.write_text("precious")
    for name, target in [("live", victim), ("dangling", tmp_path / "absent")]:
        (tmp_path / name).symlink_to(target)
        assert save("--html", tmp_path / name).returncode == 0
        assert not (tmp_path / name).is_symlink()
    assert victim.read_text() == "precious" and not (tmp_path / "absent").exists()


def test_a_failed_write_leaves_the_older_file_and_nothing_else(tmp_path):
    page = tmp_path / "page.html"
    page.write_text("old")
    result = save("--html", page, launcher=["prlimit", "--fsize=1000"])
    assert result.returncode == 1 and "File too large" in result.stderr and "ulimit -f" in result.stderr
    assert result.stdout == save().stdout
    assert list(tmp_path.iterdir()) == [page] and page.read_text() == "old"


def test_a_full_disk_is_named_and_left_empty(tmp_path):
    script = 'mount -t tmpfs -o size=4k none "$0" || exit; echo mounted; "$@" >/dev/null; echo $?; ls -A "$0"'
    launcher = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, tmp_path]
    result = save("--html", tmp_path / "page.html", launcher=launcher)
    if not result.stdout:
        unavailable("a mount namespace")
    assert result.stdout.split() == ["mounted", "1"]
    assert "No space left on device\nFree some space" in result.stderr


def test_a_pipe_is_written_to_and_stays(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with subprocess.Popen(["cat", tmp_path / "pipe"], stdout=subprocess.PIPE, text=True) as reader:
        try:
            assert save("--html", tmp_path / "pipe").returncode == 0
            assert is_page(reader.communicate(timeout=TIMEOUT)[0])
        finally:
            reader.kill()
    assert (tmp_path / "pipe").is_fifo()


def test_another_users_pipe_in_a_shared_folder_is_refused(tmp_path):
    if os.geteuid() != 0:
        unavailable("root, to make another user's pipe")
    tmp_path.chmod(0o1777)
    os.mkfifo(tmp_path / "pipe")
    os.chown(tmp_path / "pipe", 65534, 65534)
    assert "another user's pipe" in save("--html", tmp_path / "pipe").stderr


def test_standard_output_and_open_descriptors_are_written_to(tmp_path):
    assert is_page(save("--html", "-").stdout)
    assert json.loads(save("--save", "-").stdout)["format"] == "unknot/1"
    with (tmp_path / "log").open("a") as log:
        print("before", file=log, flush=True)
        assert save("--html", f"/dev/fd/{log.fileno()}", pass_fds=[log.fileno()]).returncode == 0
    first, rest = (tmp_path / "log").read_text().split("\n", 1)
    assert first == "before" and is_page(rest)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--html", "absent/page.html"], 1, "Make its folder first"),
        (["--html", "."], 1, "it is a folder"),
        (["--html", ""], 2, "--html"),
        (["--html", "--full"], 2, "--html needs a file's name"),
        (["--html", "same", "--save", "same"], 2, "two reports would go to same"),
        (["--html", "-", "--json"], 2, "two reports would go to standard output"),
        (["--html", "page.html", "--thread", "none"], 2, "no thread has"),
    ],
)
def test_refusals_say_why_and_write_nothing(tmp_path, arguments, status, words):
    result = save(*arguments, cwd=tmp_path)
    assert result.returncode == status and words in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def deadlocked():
    with Program.python(matrix.DEBIAN, "demo/deadlock.py") as program:
        yield program


@pytest.mark.parametrize("command", ["bt", "threads", "why", "tasks"])
def test_every_report_command_saves(deadlocked, tmp_path, command):
    assert unknot(command, deadlocked.pid, "--html", tmp_path / "page.html").returncode == 0
    assert "Metrics.save_checkpoint" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize("debugger", matrix.debuggers()[:2], ids=str)
def test_debuggers_save_too(deadlocked, tmp_path, debugger):
    command = "unknot --html '~/a page.html' --save ~/report.json"
    result = debugger.run([command], pid=deadlocked.pid, env={"HOME": str(tmp_path)})
    page = tmp_path / "a page.html"
    assert "Deadlock (proven)" in result.stdout and "Deadlock (proven)" in page.read_text()
    assert mode(page) == 0o600 and "Deadlock (proven)" in unknot(tmp_path / "report.json").stdout
