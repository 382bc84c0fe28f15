"""Reports that a release saved open whole in every later one. Each folder is a release's; never edit one."""

import json
from pathlib import Path

import pytest

from harness.reports import reports_in, unknot

SAVED = sorted(Path(__file__).parent.glob("*/*.json"))
each_report = pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}/{path.stem}")


def assert_kept(old, new, where):
    """`new` may have more fields. What is folded follows from the rules, which may improve."""
    if isinstance(old, dict):
        for name in old.keys() - {"folded"}:
            assert name in new, f"{where}.{name} is lost"
            assert_kept(old[name], new[name], f"{where}.{name}")
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for index, (each, other) in enumerate(zip(old, new)):
            assert_kept(each, other, f"{where}[{index}]")
    else:
        assert new == old, where


def verdicts(report):
    return [[each[name] for name in ("kind", "certainty", "threads", "ranks")] for each in report["findings"]]


@each_report
def test_every_field_is_kept_and_the_findings_are_the_same(path):
    old = json.loads(path.read_text())
    (new,) = reports_in(unknot("--json", path).stdout)
    assert_kept(old["processes"], new["processes"], "processes")
    assert new["warnings"] == old["warnings"]
    assert verdicts(new) == verdicts(old) != []


@each_report
def test_every_page_opens(path):
    has_tasks = json.loads(path.read_text())["processes"][0].get("tasks")
    for command in ([], ["bt"], ["threads"], ["why"], *[["tasks"]] * bool(has_tasks)):
        result = unknot(*command, path)
        assert result.returncode == 0 and result.stdout, result.stderr


def test_a_report_of_one_rank_says_so_and_does_not_clear_the_others():
    whole = Path(__file__).parent / "0.1-jobs/straggler.json"
    result = unknot("why", "-", input=unknot("--json", "--rank=0", whole).stdout)
    assert "saved with --thread or --rank" in result.stderr
    assert "among those not seen" in result.stdout
    assert "saved with" not in unknot("why", "-", input=unknot("--json", whole).stdout).stderr
