"""Under xdist a hung worker is ended, and the controller's report of that crash gets unknot's text."""

# pluggy has no annotations before 1.3.
# mypy: allow-untyped-decorators

from __future__ import annotations

import hashlib
import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import pytest

FILE_KEY = "unknot_failure_file"
REPEATS_KEY = "unknot_repeats_crashed_tests"
REPEATING_SCHEDULERS = ("loadfile", "loadscope", "loadgroup")


def _hang_mark(config: Any, nodeid: str) -> Path:
    name = hashlib.sha256(ascii(nodeid).encode()).hexdigest()
    return Path(config.workerinput[FILE_KEY]).with_name(name)


def leave_for_controller(config: Any, failure: pytest.TestReport) -> None:
    fields = {
        name: getattr(failure, name) for name in ("longrepr", "sections", "when", "location", "duration")
    }
    try:
        Path(config.workerinput[FILE_KEY]).write_text(json.dumps(fields))
        _hang_mark(config, failure.nodeid).touch()
    except OSError:  # The controller is on another host.
        print(f"\n{failure.nodeid}: {failure.longrepr}", file=sys.stderr, flush=True)


class Worker:
    """Some schedulers give a crashed test to the next worker, and the tests behind it would never run."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        settings = getattr(item.config, "workerinput", {})
        if settings.get(REPEATS_KEY) and _hang_mark(item.config, item.nodeid).exists():
            pytest.skip("it has hung once in this run")


class Controller:
    _folder: str | None = None

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        self._folder = self._folder or tempfile.mkdtemp(prefix="unknot-pytest-")
        node.workerinput[FILE_KEY] = str(Path(self._folder, node.workerinput["workerid"]))
        node.workerinput[REPEATS_KEY] = node.config.getoption("dist") in REPEATING_SCHEDULERS

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, report: Any) -> None:
        file = Path(report.node.workerinput[FILE_KEY])
        if file.exists():
            vars(report).update(json.loads(file.read_text()))
            report.location = tuple(report.location)

    def pytest_unconfigure(self) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
