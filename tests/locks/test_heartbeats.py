"""A thread is a heartbeat by what its loop really calls, whatever that is called."""

import json

import pytest

from harness.matrix import DEBIAN, interpreters
from harness.program import Program
from harness.reports import report, threads, unknot


def heartbeats(result):
    return {each["name"] for each in threads(result) if each.get("wait", {}).get("name") == "heartbeat"}


@pytest.mark.parametrize("python", interpreters(), ids=str)
def test_only_a_thread_that_cannot_act_is_a_heartbeat(python):
    with Program.python(python, "bytecode/heartbeats.py") as program:
        result = report(None, "bt", program.wait_until_at_rest())
        assert heartbeats(result) == {name for name in program.account["names"] if name.startswith("beats")}


def test_a_saved_report_is_judged_again_by_the_rules(tmp_path):
    with Program.python(DEBIAN, "bytecode/heartbeats.py") as program:
        live = report(None, "bt", program.wait_until_at_rest())
    (tmp_path / "saved.json").write_text(json.dumps(live))
    (tmp_path / "rules.toml").write_text('[[inert]]\ncall = "__main__.Service.info"\n')
    result = unknot("--json", "--rules", tmp_path / "rules.toml", tmp_path / "saved.json")
    assert heartbeats(json.loads(result.stdout)) == heartbeats(live) | {"calls_its_own_method"}
