"""The wheels of scripts/package, installed with pip and uv, and pip's own build from a repository."""

import re
import shutil
import zipfile

import pytest

from harness.matrix import interpreter
from harness.packages import (
    assert_finds_the_deadlock,
    built,
    hiding_the_checkout,
    needed_by,
    run,
    soak_only,
    unpack_wheel,
    wheel,
    wheel_tool,
)
from harness.settings import ROOT, TIMEOUT, environment

pytestmark = soak_only

GLIBC = {"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1"}
MACHINES = {"x86_64": "X86-64", "aarch64": "AArch64"}


def assert_needs_only_glibc_2_17(tree, processor):
    binaries = [*tree.glob("bin/*"), *tree.glob("*/unknot/*.so")]
    assert {each.name for each in binaries} == {
        "unknot",
        "unknot-layout",
        "libunknot_gdb.so",
        "libunknot_lldb.so",
    }
    for binary in binaries:
        assert MACHINES[processor] in run("readelf", "--file-header", binary).stdout
        assert needed_by(binary) <= GLIBC
        versions = re.findall(r"Name: (\S+)", run("readelf", "--version-info", binary).stdout)
        assert max(int(re.match(r"GLIBC_2\.(\d+)", each)[1]) for each in versions) <= 17
        # What has no version was not found when it was linked. Only lldb's own may be left to the loader.
        symbols = run("readelf", "--dyn-syms", "--wide", binary).stdout
        missing = re.findall(r"GLOBAL +DEFAULT +UND ([^@\s]+)$", symbols, re.MULTILINE)
        assert [name for name in missing if not re.match("_ZNK?4lldb", name)] == []
        if binary.suffix == ".so":
            exported = re.findall(r"(?:GLOBAL|WEAK|UNIQUE) +\w+ +\d+ (\S+)", symbols)
            assert {name.split("_")[0] for name in exported} == {"unknot"}


def assert_does_the_main_job(program, deadlock):
    for way in ("shell", "gdb", "lldb"):
        assert_finds_the_deadlock([program], way, deadlock)


@pytest.mark.parametrize("processor", MACHINES)
def test_a_wheel_is_small_and_needs_only_glibc_2_17(processor, tmp_path):
    assert wheel(processor).stat().st_size < 10**7
    assert_needs_only_glibc_2_17(unpack_wheel(processor, tmp_path), processor)
    notices = (tmp_path / "share/doc/unknot/NOTICES").read_text()
    assert "\n==== elfutils=" in notices and "its notice is not included" not in notices
    assert not [name for name in zipfile.ZipFile(wheel(processor)).namelist() if name.endswith((".a", ".h"))]


def test_the_tarball_needs_only_glibc_2_17_and_its_library_links(deadlock, tmp_path):
    run("tar", "-xf", built("unknot-*-linux-x86_64.tar.gz"), "-C", tmp_path, "--strip-components=1")
    assert_needs_only_glibc_2_17(tmp_path, "x86_64")
    assert_does_the_main_job(tmp_path / "bin/unknot", deadlock)
    example = tmp_path / "share/doc/unknot/examples/verdict"
    run("cmake", "-S", example, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={tmp_path}")
    run("cmake", "--build", tmp_path / "build")
    saved = run(tmp_path / "bin/unknot", "--json", deadlock.pid).stdout
    assert run(tmp_path / "build/verdict", input=saved).stdout.startswith("2 threads wait for each other")


def test_the_deb_depends_on_glibc_alone():
    assert run("dpkg-deb", "--field", built("*.deb"), "Depends").stdout == "libc6 (>= 2.17)\n"


@pytest.mark.parametrize("series", ["3.8", "3.15"])
def test_pip_installs_and_removes_it(series, deadlock, tmp_path):
    run(interpreter(series).path, "-m", "venv", tmp_path)
    python = tmp_path / "bin/python"
    run(python, "-m", "pip", "install", "--no-index", wheel("x86_64"))
    assert_does_the_main_job(tmp_path / "bin/unknot", deadlock)
    assert_finds_the_deadlock([python, "-m", "unknot"], "shell", deadlock)
    look = f"import unknot; print(unknot.look({deadlock.pid}).findings[0].kind)"
    assert run(*hiding_the_checkout(), python, "-c", look).stdout == "deadlock\n"
    run(python, "-m", "pip", "uninstall", "--yes", "unknot")
    assert [each for each in tmp_path.rglob("*unknot*") if each.is_file()] == []


@pytest.mark.parametrize("series", ["3.8", "3.15"])
def test_uv_installs_it_as_a_tool(series, deadlock, tmp_path):
    env = environment(UV_TOOL_DIR=str(tmp_path / "tools"), UV_TOOL_BIN_DIR=str(tmp_path / "bin"))
    options = ["--offline", "--no-cache", "--no-config", "--python", interpreter(series).path]
    run(wheel_tool("uv"), "tool", "install", *options, wheel("x86_64"), env=env)
    assert_does_the_main_job(tmp_path / "bin/unknot", deadlock)


def test_pytest_finds_the_plugin_and_that_the_program_in_a_target_folder(tmp_path):
    env = environment(PYTHONPATH=str(unpack_wheel("x86_64", tmp_path)))
    (tmp_path / "test_it.py").write_text("def test_it(): pass")
    command = ["/usr/bin/python3", "-m", "pytest", f"--unknot-timeout={TIMEOUT}", "test_it.py"]
    assert "1 passed" in run(*command, env=env, cwd=tmp_path).stdout


def test_pip_builds_it_from_a_repository_with_the_systems_compiler(deadlock, tmp_path):
    """The back end comes from the tools' environment, as the tests reach no index. -O0 saves time."""
    run(wheel_tool("python"), "-m", "venv", "--system-site-packages", "--without-pip", tmp_path / "env")
    options = ["--no-index", "--no-build-isolation", "-Ccmake.define.CMAKE_CXX_FLAGS_RELEASE=-O0"]
    run(
        tmp_path / "env/bin/python",
        "-m",
        "pip",
        "install",
        *options,
        f"git+file://{ROOT}",
        timeout=5 * TIMEOUT,
    )
    assert_does_the_main_job(tmp_path / "env/bin/unknot", deadlock)
    shutil.rmtree(tmp_path / "env")
