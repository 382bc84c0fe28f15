"""The release's number, and the workflow that publishes it."""

import re

import tomllib

from harness.packages import run, wheel_tool
from harness.settings import ROOT, UNKNOT


def test_the_wheel_and_the_manual_have_the_programs_version():
    version = run(UNKNOT, "--version").stdout.split()[1]
    assert tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"] == version
    assert set(re.findall(r"unknot[-_](\d+\.\d+\.\d+)", (ROOT / "docs/install.md").read_text())) == {version}


def test_actionlint_accepts_the_workflow_and_its_scripts_exist():
    workflow = ROOT / ".github/workflows/release.yml"
    assert run(wheel_tool("actionlint"), workflow).stdout == ""
    scripts = set(re.findall(r"scripts/[\w-]+", workflow.read_text()))
    assert {"scripts/test", "scripts/package"} <= scripts
    assert all((ROOT / script).exists() for script in scripts)
