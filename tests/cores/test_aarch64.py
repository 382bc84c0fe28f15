"""Cores of Debian's arm64 Python: by Debian's arm64 kernel in qemu's machine, and by qemu-user itself."""

from types import SimpleNamespace

import pytest

from harness import arm64
from harness.accounts import assert_agrees
from harness.arm64 import assert_deadlocked, assert_merged
from harness.cores import assert_chain_agrees, read, small_program
from harness.matrix import debuggers
from harness.reports import functions, reports_in, threads, unknot

SCENES = {
    "chain": "/fixtures/chain.py",
    "crash": "/fixtures/troubles.py crash",
    "handled-crash": "-X faulthandler /fixtures/troubles.py crash",
    "fatal": "/fixtures/troubles.py fatal-crash",
    "deadlock": "/fixtures/troubles.py deadlock",
    "handled-deadlock": "-X faulthandler /fixtures/troubles.py deadlock",
}


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    root, results = arm64.boot(tmp_path_factory.mktemp("machine"), SCENES)

    def look_at(name):
        core, account = results / name / "core", arm64.account_in((results / name / "account").read_text())
        return SimpleNamespace(root=root, core=core, account=account, report=read("--sysroot", root, core))

    return look_at


def test_merged_stacks_agree_with_the_programs_own(scene):
    chain = scene("chain")
    assert_merged(chain.report, chain.account)


def test_python_stacks_need_no_file_and_ours_are_not_taken_for_theirs(scene):
    chain = scene("chain")
    report = read(chain.core)
    assert_chain_agrees(report, chain.account)
    assert any("python3.11 is not the file" in each for each in report["warnings"])


@pytest.mark.parametrize("name", ["crash", "handled-crash"])
def test_a_crash_in_a_leaf_function(scene, name):
    crash = scene(name)
    (thread,) = threads(crash.report)
    assert_agrees(thread, crash.account)
    leaf = functions(thread).index("read_cell")
    assert functions(thread)[leaf + 1] == "sum_cells" and thread["end"] == "complete"
    assert (leaf > 0) == (name == "handled-crash")
    finding = crash.report["findings"][0]
    assert finding["kind"] == "crash" and "0x1230" in str(finding) and "read_cell" in str(finding)


@pytest.mark.parametrize("name", ["deadlock", "handled-deadlock"])
def test_a_deadlock_of_a_mutex_and_the_gil(scene, name):
    deadlock = scene(name)
    assert_deadlocked(deadlock.report)
    saved = unknot("--json", "--sysroot", deadlock.root, deadlock.core, encoding=None).stdout
    assert read("-", input=saved)["findings"] == deadlock.report["findings"]


def test_a_deadlock_is_named_without_the_c_library(scene):
    assert_deadlocked(read(scene("deadlock").core))


def test_a_fatal_errors_message_is_read_from_the_code(scene):
    assert scene("fatal").report["processes"][0]["signal"]["description"] == "the table is corrupt"


def test_inside_lldb(scene):
    deadlock = scene("deadlock")
    (lldb,) = [each for each in debuggers() if each.name == "lldb"]
    target = ["--debugger", lldb.path, "--sysroot", deadlock.root, deadlock.core]
    (report,) = reports_in(unknot("lldb", *target, "--", "-x", "-b", "-o", "unknot --json").stdout)
    assert_deadlocked(report)


def test_qemus_own_core_has_its_libraries_only_in_the_link_map(tmp_path):
    arm64.require("qemu-aarch64")
    fixtures = arm64.build_fixtures(tmp_path / "fixtures")
    # The filter keeps the kernel's core of qemu itself small.
    launcher = [
        "sh",
        "-c",
        'echo 0 >/proc/self/coredump_filter && exec "$@"',
        "sh",
        "env",
        f"FIXTURE_BUILD={fixtures}",
    ]
    command = [
        "qemu-aarch64",
        "-cpu",
        "max,pauth-impdef=on",
        "-L",
        arm64.ROOT,
        arm64.ROOT / arm64.PYTHON,
        "-S",
    ]
    with small_program(*command, fixtures / "chain.py", launcher=launcher) as program:
        program.kernel_core()
        (core,) = program.folder.glob("qemu_*.core")
        assert_merged(read("--sysroot", arm64.ROOT, core), program.account)
