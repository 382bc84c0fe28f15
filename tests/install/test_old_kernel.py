"""The program where the system calls that came after RHEL 7's kernel are refused."""

import json

from harness.matrix import DEBIAN
from harness.old_kernel import refuse_later_calls
from harness.packages import assert_reports_a_deadlock
from harness.program import thread_state
from harness.reports import threads, unknot
from harness.settings import FIXTURES


def test_a_live_process_is_stopped_read_and_let_go(deadlock):
    result = unknot("--json", deadlock.pid, preexec_fn=refuse_later_calls)
    assert_reports_a_deadlock(result.stdout)
    report = json.loads(result.stdout)
    assert {each["end"] for each in threads(report)} == {"complete"} and not report["warnings"]
    assert "t" not in {thread_state(deadlock.pid, tid) for tid in deadlock.tids()}


def test_run_goes_on_without_tracing_and_says_so(tmp_path):
    result = unknot("run", "--", "sh", "-c", "exit 7", preexec_fn=refuse_later_calls, cwd=tmp_path)
    assert result.returncode == 7 and "that takes Linux 4.7" in result.stderr


def test_run_still_reports_a_stall(tmp_path):
    job = [DEBIAN.path, FIXTURES / "demo/deadlock.py"]
    unknot("run", "--stall", "1", "--kill", "--", *job, preexec_fn=refuse_later_calls, cwd=tmp_path)
    (saved,) = tmp_path.glob("unknot-stall-*.json")
    assert_reports_a_deadlock(saved.read_text())
