"""`unknot setup`, on home folders of its own."""

import shutil
import subprocess

import pytest

from harness.matrix import debuggers
from harness.reports import unknot
from harness.settings import BUILD, TIMEOUT, environment

GDB_LINE = f"source {BUILD}/share/unknot/unknot_gdb.py\n"


def setup(home, *arguments, **env):
    result = unknot("setup", *arguments, env={"HOME": str(home), "XDG_CONFIG_HOME": "", **env})
    assert result.returncode == 0, result.stderr
    return result


def test_it_prints_the_lines_and_writes_nothing(tmp_path):
    said = setup(tmp_path).stdout
    assert f"{tmp_path}/.gdbinit:\n{GDB_LINE}" in said
    assert f"{tmp_path}/.lldbinit:\ncommand script import " in said and "--add" in said
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("debugger", debuggers()[:2], ids=str)
def test_the_added_line_loads_the_plugin_from_an_awkward_path(debugger, tree, tmp_path):
    def run(*command):
        env = environment(HOME=str(tmp_path), XDG_CONFIG_HOME="")
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=TIMEOUT, cwd="/")

    assert "Added to" in run(tree / "bin/unknot", "setup", "--add", debugger.kind).stdout
    assert "Already in" in run(tree / "bin/unknot", "setup", "--add", debugger.kind).stdout
    (file,) = tmp_path.iterdir()
    assert file.name == f".{debugger.kind}init" and len(file.read_text().splitlines()) == 1
    result = run(debugger.path, "--batch", "-ex" if debugger.kind == "gdb" else "-o", "unknot --version")
    assert unknot("--version").stdout in result.stdout, result.stderr


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("set height 0", f"set height 0\n{GDB_LINE}"),
        ("# caf\xe9\r\n", "# caf\xe9\r\n" + GDB_LINE.replace("\n", "\r\n")),
        (f"# {GDB_LINE}", f"# {GDB_LINE}{GDB_LINE}"),
        ("echo a\n  source /old place/unknot_gdb.py\necho b\n", f"echo a\n{GDB_LINE}echo b\n"),
        (f"{GDB_LINE}source /old/unknot_gdb.py", GDB_LINE),
        ("source /my_unknot_gdb.py\n", f"source /my_unknot_gdb.py\n{GDB_LINE}"),
        ("source ~/build/share/unknot/unknot_gdb.py\n",) * 2,
    ],
    ids=[
        "no line end",
        "CRLF and Latin-1",
        "commented",
        "stale",
        "twice",
        "another script",
        "same by a link",
    ],
)
def test_the_file_keeps_its_content_mode_and_link(tmp_path, before, after):
    real = tmp_path / "dotfiles gdbinit"
    real.write_bytes(before.encode("latin-1"))
    real.chmod(0o640)
    (tmp_path / ".gdbinit").symlink_to(real.name)
    (tmp_path / "build").symlink_to(BUILD)
    for _ in range(2):
        setup(tmp_path, "--add", "gdb")
        assert real.read_bytes().decode("latin-1") == after
    assert (tmp_path / ".gdbinit").is_symlink() and real.stat().st_mode & 0o777 == 0o640
    assert len(list(tmp_path.iterdir())) == 3


def test_a_stale_line_for_lldb_is_replaced(tmp_path):
    (tmp_path / ".lldbinit").write_text('command script import "/old place/unknot_lldb.py"\nversion\n')
    assert "In place of an older line" in setup(tmp_path, "--add").stdout
    first, second = (tmp_path / ".lldbinit").read_text().splitlines()
    assert str(BUILD) in first and second == "version"


@pytest.mark.parametrize(
    ("debugger", "file", "config"),
    [("gdb", ".config/gdb/gdbinit", ""), ("gdb", "xdg/gdb/gdbinit", "xdg"), ("lldb", ".lldbinit-lldb", "")],
)
def test_a_file_that_the_debugger_prefers_gets_the_line(tmp_path, debugger, file, config):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).touch()
    setup(tmp_path, "--add", debugger, XDG_CONFIG_HOME=config and str(tmp_path / config))
    assert f"unknot_{debugger}.py" in (tmp_path / file).read_text()
    assert not (tmp_path / f".{debugger}init").exists()


def test_what_cannot_be_written_is_said_with_the_line(tmp_path):
    (tmp_path / ".gdbinit").mkdir()
    for home, cause in (tmp_path, "not a regular file"), (tmp_path / "absent", "cannot write"), ("", "HOME"):
        result = setup(home, "--add", "gdb")
        assert cause in result.stderr and GDB_LINE in result.stdout and "Added" not in result.stdout


def test_the_program_alone_says_that_the_plugins_are_missing(tmp_path):
    program = shutil.copy(BUILD / "bin/unknot", tmp_path)
    env = environment(HOME=str(tmp_path))
    result = subprocess.run([program, "setup", "--add"], env=env, capture_output=True, text=True, check=True)
    assert result.stderr.count("is missing") == 2 and not list(tmp_path.glob(".*init"))


def test_another_debugger_is_wrong_usage():
    assert unknot("setup", "windbg").returncode == 2
