"""Under xdist a hung worker is ended, and the controller's report of that crash gets unknot's text."""

# pluggy has no annotations before 1.3.
# mypy: allow-untyped-decorators

from __future__ import annotations

import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import pytest

FILE_KEY = "unknot_failure_file"


def leave_for_controller(config: Any, failure: pytest.TestReport) -> None:
    fields = {
        name: getattr(failure, name) for name in ("longrepr", "sections", "when", "location", "duration")
    }
    try:
        Path(config.workerinput[FILE_KEY]).write_text(json.dumps(fields))
    except OSError:  # The controller is on another host.
        print(f"\n{failure.nodeid}: {failure.longrepr}", file=sys.stderr, flush=True)


class Controller:
    _folder: str | None = None

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        self._folder = self._folder or tempfile.mkdtemp(prefix="unknot-pytest-")
        node.workerinput[FILE_KEY] = str(Path(self._folder, node.workerinput["workerid"]))

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, report: Any) -> None:
        file = Path(report.node.workerinput[FILE_KEY])
        if file.exists():
            vars(report).update(json.loads(file.read_text()))
            report.location = tuple(report.location)

    def pytest_unconfigure(self) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
