"""The AArch64 wheel on live processes, under Debian's arm64 kernel in qemu's machine."""

import json
import shutil
import subprocess

import pytest

from harness import arm64
from harness.accounts import assert_agrees
from harness.packages import assert_reports_a_deadlock, soak_only, unpack_wheel
from harness.reports import functions, reports_in, threads
from harness.settings import MATRIX, unavailable

pytestmark = soak_only

WAYS = ["shell", "gdb", "lldb"]
COMMANDS = """
cp /proc/cpuinfo /out
look() {
  until_asleep && unknot --json $! >shell 2>&1
  until_asleep && unknot gdb $! -- -nx -batch -ex "unknot --json" >gdb 2>&1
  until_asleep && unknot lldb $! -- -x -b -o "unknot --json" >lldb 2>&1
}
start chain /fixtures/chain.py
look
kill -KILL $!

start mutex /fixtures/troubles.py deadlock
until_asleep && unknot --json --no-stop $! >no-stop 2>&1
look
kill -ABRT $! && wait
unknot --json core >from-core 2>&1
rm core

start rlocks /fixtures/deadlock.py
until_asleep && unknot --json $! >shell 2>&1
kill -KILL $!

ulimit -c 0
mkdir /out/run && cd /out/run
unknot run -- python3 -S /fixtures/troubles.py crash >account 2>said
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    packages = MATRIX / "arm64-debuggers/root"
    if not packages.exists():
        unavailable("Debian's arm64 debuggers (scripts/matrix arm64-debuggers)")
    root = arm64.make_root(tmp_path_factory.mktemp("machine"), packages)
    unpack_wheel("aarch64", root / "opt")
    code = subprocess.check_output(["aarch64-linux-gnu-objdump", "-d", root / "fixtures/libtroubles.so"])
    results, console = arm64.run_machine(root, COMMANDS, memory="3G")
    shutil.rmtree(root)
    assert (results / "run/said").exists(), console
    # Return addresses are really signed: the code asks for it, and the processor does it.
    assert b"paciasp" in code and " paca " in (results / "cpuinfo").read_text()
    return results


def report_in(file):
    found = reports_in(file.read_text())
    assert len(found) == 1, file.read_text()[-3000:]
    return found[0]


@pytest.mark.parametrize("way", WAYS)
def test_merged_stacks_agree_with_the_programs_own(results, way):
    account = arm64.account_in((results / "chain/account").read_text())
    arm64.assert_merged(report_in(results / "chain" / way), account)


@pytest.mark.parametrize("way", [*WAYS, "from-core"])
def test_a_deadlock_of_a_mutex_and_the_gil(results, way):
    report = report_in(results / "mutex" / way)
    arm64.assert_deadlocked(report)
    assert {"flush_table", "refill_table"} <= {name for each in threads(report) for name in functions(each)}
    assert {each["end"] for each in threads(report)} == {"complete"}


def test_the_waits_are_known_without_stopping(results):
    waits = {each["name"]: each["wait"]["kind"] for each in threads(report_in(results / "mutex/no-stop"))}
    assert waits == {"MainThread": "mutex", "refiller": "gil"}


def test_a_deadlock_of_pythons_locks(results):
    assert_reports_a_deadlock((results / "rlocks/shell").read_text())


def test_run_reports_a_crash_in_a_leaf_function(results):
    (saved,) = (results / "run").glob("unknot-crash-*.json")
    report = json.loads(saved.read_text())
    (thread,) = threads(report)
    assert_agrees(thread, arm64.account_in((results / "run/account").read_text()))
    assert functions(thread)[:2] == ["read_cell", "sum_cells"]
    assert report["findings"][0]["kind"] == "crash" and "0x1230" in str(report["findings"][0])
