"""`unknot doctor`, under real limits and filters, and on a /proc/sys in its own mount namespace."""

import ctypes
import errno
import os
import platform
import shlex
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from harness.matrix import debuggers
from harness.program import wait_until
from harness.reports import unknot
from harness.settings import BUILD, TIMEOUT, environment, unavailable


@pytest.fixture
def doctor(tmp_path):
    """Runs it after a shell's commands, with only what a test puts into tmp_path on the PATH."""

    def run(*arguments, first="true", launcher=(), env=None, **options):
        shell = ["/bin/bash", "-ec", f'{first}; PATH={shlex.quote(str(tmp_path))} exec "$@"', "-"]
        env = {"HOME": str(tmp_path), "XDG_CONFIG_HOME": "", **(env or {})}
        result = unknot("doctor", *arguments, launcher=[*launcher, *shell], env=env, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


def with_settings(**settings):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode != 0:
        unavailable("mount namespaces")
    writes = [f"echo {shlex.quote(value)} >{name.replace('__', '/')}" for name, value in settings.items()]
    first = ["mount -t tmpfs none /proc/sys/kernel", "cd /proc/sys/kernel", "mkdir yama", *writes]
    return {"launcher": ["unshare", "--mount"], "first": "; ".join(first)}


def without_ptrace_capability():
    if os.geteuid() != 0:
        unavailable("root")
    return ["setpriv", "--bounding-set=-sys_ptrace", "--inh-caps=-sys_ptrace"]


def forbidding_ptrace(verdict):
    def install():
        ptrace = {"x86_64": 101, "aarch64": 117}[platform.machine()]
        load_number, jump_if_equal, give, allow = 0x20, 0x15, 0x06, 0x7FFF0000
        steps = [
            (load_number, 0, 0, 0),
            (jump_if_equal, 0, 1, ptrace),
            (give, 0, 0, verdict),
            (give, 0, 0, allow),
        ]
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
        prctl, no_new_privileges, set_seccomp = ctypes.CDLL(None).prctl, 38, 22
        assert prctl(no_new_privileges, 1, 0, 0, 0) == 0
        assert prctl(set_seccomp, 2, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0) == 0

    return install


REFUSE, KILL = 0x00050000 | errno.EPERM, 0x80000000


def program(folder, name, script):
    (folder / name).write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n")
    (folder / name).chmod(0o755)


def test_the_real_debuggers_load_the_plugin(doctor, tmp_path):
    for each in debuggers()[:2]:
        (tmp_path / each.path.name).symlink_to(each.path)
    unknot("setup", "--add", "gdb", env={"HOME": str(tmp_path), "XDG_CONFIG_HOME": ""})
    said = doctor("--timeout", TIMEOUT)
    for each in debuggers()[:2]:
        assert f"ok       {tmp_path / each.path.name} ({each.version()}" in said
    assert (
        said.count("takes a backtrace with the plugin") == 2
        and "your init file loads the plugin" in said
        and "unknot setup --add lldb" in said
    )
    assert "ptrace works on" in said


def test_no_debugger_is_no_problem(doctor):
    said = doctor()
    assert "note     no gdb is on the PATH" in said and "apt install lldb-19 python3-lldb-19" in said


@pytest.mark.parametrize("verdict", [REFUSE, KILL], ids=["refuses", "kills"])
def test_ptrace_is_really_tried(doctor, tmp_path, verdict):
    said = doctor(preexec_fn=forbidding_ptrace(verdict), cwd=tmp_path)
    assert "problem  ptrace is refused" in said and "ptrace works" not in said


def test_root_without_the_capability_is_told_how_to_get_it(doctor):
    assert "--cap-add SYS_PTRACE" in doctor(launcher=without_ptrace_capability())


def test_yama_is_named_when_it_refuses(doctor):
    said = doctor(**with_settings(yama__ptrace_scope="3"), preexec_fn=forbidding_ptrace(REFUSE))
    assert "ptrace_scope is 3" in said and "dump a core" in said


@pytest.mark.parametrize(
    ("first", "words"),
    [
        ("ulimit -c 0", ["problem  ulimit -c is 0", "limits.conf"]),
        ("ulimit -Sc 100", ["cuts cores off at 100 KiB"]),
        ("echo 0x32 >/proc/self/coredump_filter", ["problem  coredump_filter is 0x32", "echo 0x33 >"]),
        ("echo 0x3 >/proc/self/coredump_filter", ["build-ids", "echo 0x13 >"]),
        ("echo 0x33 >/proc/self/coredump_filter", ["ok       coredump_filter is 0x33"]),
    ],
)
def test_core_limits(doctor, first, words):
    if first.startswith("ulimit") and Path("/proc/sys/kernel/core_pattern").read_text().startswith("|"):
        unavailable("a core_pattern to which ulimit applies")
    said = doctor(first=first)
    assert all(each in said for each in words), said


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("core.%p", "ok       cores go to the program's working folder"),
        ("{}/%e.core", "ok       cores go to /"),
        ("{}/absent/core.%p", "absent does not exist"),
        ("|{}/systemd-coredump %P %u", "coredumpctl dump | unknot -"),
        ("|{}/systemd-coredump %P %u", "ulimit -c does not apply"),
        ("|{}/apport -p%p", "apport-unpack"),
        ("|{}/absent/systemd-coredump %P", "on the container's host"),
        ("|/bin/false", "problem  kernel.core_pattern throws cores away"),
        ("", "keeps no core"),
    ],
)
def test_where_cores_go(doctor, tmp_path, pattern, words):
    for handler in ("systemd-coredump", "apport"):
        program(tmp_path, handler, "")
    assert words in doctor(**with_settings(core_pattern=pattern.format(tmp_path)))


def test_an_lldb_without_its_python_module(doctor, tmp_path):
    lldb = debuggers()[1]
    folder = Path(subprocess.check_output([lldb.path, "-P"], text=True, env=environment()).strip())
    modules = {(each / "lldb").resolve() for each in (folder, Path("/usr/lib/python3/dist-packages"))}
    hide = "; ".join(f"mount -t tmpfs none {each}" for each in modules if each.exists())
    (tmp_path / "lldb").symlink_to(lldb.path)
    said = doctor("--timeout", TIMEOUT, first=hide, launcher=with_settings()["launcher"])
    assert "cannot run Python scripts: " in said and "python3-lldb-" in said, said


@pytest.mark.parametrize("debugger", debuggers()[:2], ids=str)
def test_a_debugger_that_is_sent_to_another_python(doctor, tmp_path, debugger):
    (tmp_path / debugger.kind).symlink_to(debugger.path)
    said = doctor("--timeout", TIMEOUT, env={"PYTHONHOME": str(tmp_path)})
    assert "cannot run Python scripts" in said and "Unset PYTHONHOME" in said, said


def test_a_gdb_without_python(doctor, tmp_path):
    # Debian's gdb-minimal, which says this, cannot be installed beside gdb.
    refusal = "Python scripting is not supported in this copy of GDB."
    program(tmp_path, "gdb", f"echo 'GNU gdb (Debian 13.1-3) 13.1'; echo '{refusal}' >&2; exit 1")
    said = doctor()
    assert f"(13.1) cannot run Python scripts: {refusal}" in said and "not gdb-minimal" in said


def test_a_plugin_without_its_library(tmp_path):
    shutil.copytree(BUILD / "share/unknot", tmp_path / "share/unknot")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/gdb").symlink_to(debuggers()[0].path)
    command = [shutil.copy(BUILD / "bin/unknot", tmp_path / "bin"), "doctor", "--timeout", str(TIMEOUT)]
    said = subprocess.check_output(command, text=True, env=environment(PATH=str(tmp_path / "bin")))
    assert "cannot load the plugin: OSError" in said and "libunknot_gdb.so" in said


def test_a_plugin_that_loads_and_cannot_read_is_a_problem(doctor, tmp_path):
    program(tmp_path, "gdb", f"exec {debuggers()[0].path} -ex 'python del gdb.newest_frame' \"$@\"")
    said = doctor("--timeout", TIMEOUT)
    assert "loads the plugin, but takes no backtrace" in said and "newest_frame" in said, said


def test_without_ptrace_a_debugger_is_not_called_ok(doctor, tmp_path):
    (tmp_path / "gdb").symlink_to(debuggers()[0].path)
    said = doctor("--timeout", TIMEOUT, preexec_fn=forbidding_ptrace(REFUSE))
    assert f"note     {tmp_path}/gdb" in said and "no backtrace could be tried" in said, said


def test_a_debugger_that_hangs_is_ended_with_its_children(doctor, tmp_path):
    program(tmp_path, "lldb-18", f"sleep 600 & echo $! >{tmp_path}/child; wait")

    def started_a_child():
        assert "lldb-18 did not finish within 0.3 s" in doctor("--timeout", 0.3)
        return (tmp_path / "child").exists() and (tmp_path / "child").read_text().strip()

    child = wait_until(started_a_child, "the script gets that far")
    wait_until(lambda: not Path(f"/proc/{child}/exe").exists(), "its child has ended")


def test_a_broken_program_is_quoted_as_text(doctor, tmp_path):
    program(tmp_path, "gdb", r"printf '\033[2J error while loading shared libraries\n'; exit 127")
    said = doctor()
    assert "gdb does not start" in said and "shared libraries" in said and "\033" not in said
