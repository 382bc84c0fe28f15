"""A fork of pytest from before the first test. If a test hangs, it reports on it and ends the run."""

from __future__ import annotations

import contextlib
import json
import mmap
import os
import signal
import sys
import time
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Iterator

import pytest
from _pytest.reports import TestReport  # pytest exports it only from 7.0 on.

from unknot import Error, look
from unknot._pytest_xdist import leave_for_controller

EXIT_SIGNAL = signal.SIGHUP  # Its number is 1, which is also pytest's status for failed tests.
EXIT_SECONDS = 2
PROCESS_LISTINGS = 100
STDOUT = 1


def _descendants(root: int) -> list[int]:
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):
            parents[int(stat.parent.name)] = int(stat.read_bytes().rpartition(b") ")[2].split()[1])
    found = [root]
    for each in found:
        found += [child for child, parent in parents.items() if parent == each and child not in found]
    # Where pytest is a container's first process, it has adopted this one.
    return [each for each in found[1:] if each != os.getpid()]


def _send(pid: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.kill(pid, number)


def _stop_descendants(root: int) -> set[int]:
    """A stopped process starts no other, and a pool does not replace it as it would a dead one."""
    stopped: set[int] = set()
    for _ in range(PROCESS_LISTINGS):
        if not (new := set(_descendants(root)) - stopped):
            break
        for pid in new:
            _send(pid, signal.SIGSTOP)
        stopped |= new
    return stopped


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


@contextlib.contextmanager
def _without_output() -> Iterator[None]:
    terminal = os.dup(STDOUT)
    with open(os.devnull, "wb") as nothing:
        os.dup2(nothing.fileno(), STDOUT)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(terminal, STDOUT)
        os.close(terminal)


class Standby:
    def __init__(
        self, session: pytest.Session, timeout: float, tested: int, link: Connection, failing: mmap.mmap
    ) -> None:
        self._session, self._config = session, session.config
        self._timeout, self._tested, self._link = timeout, tested, link
        self._failing = failing
        self._reports: list[str] = []
        self._phase: list[Any] = []  # The test's id and location, and "setup", "call" or "teardown".
        self._started = 0.0
        self._earlier_output: list[tuple[str, str]] = []  # Of this test's phases that are over.

    def run(self) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # pytest gets Ctrl-C too, and then tells us to quit.
        self._link.send(os.getpid())
        try:
            text = self._await_hang()
        except (EOFError, ConnectionError):
            return
        try:
            self._fail_test(text)
        finally:
            self._end_tested()

    def _await_hang(self) -> str:
        while True:
            left = self._started + self._timeout - time.monotonic()
            if not self._phase or (left > 0 and self._link.poll(left)):
                self._receive()
                continue
            late = self._started
            text = self._describe()
            self._failing[0] = 1
            while self._phase and self._link.poll():  # It may have got through meanwhile.
                self._receive()
            if self._phase and self._started == late:
                return text
            self._failing[0] = 0

    def _receive(self) -> None:
        kind, *details = self._link.recv()
        if kind == "start":
            self._phase, self._started = details, time.monotonic()
        elif kind == "stop":
            self._phase = []
        elif kind == "output":
            (self._earlier_output,) = details
        elif kind == "report":
            self._reports += details
        else:
            raise EOFError

    def _describe(self) -> str:
        heading = f"Timeout: the test's {self._phase[2]} took over {self._timeout:g} s (--unknot-timeout)"
        try:
            report = look(self._tested, locals=self._config.getoption("showlocals", False))
            warnings = "".join(f"\nWarning: {_printable(each)}" for each in report.warnings)
            return f"{heading}\n\n{report.text()}{warnings}".rstrip()
        except Error as error:
            return f"{heading}\n\nunknot could not read the process: {error}"

    def _captured_output(self) -> list[tuple[str, str]]:
        """Both processes have the same capture files."""
        if self._config.getoption("capture", "no") != "fd":
            return []
        manager: Any = self._config.pluginmanager.get_plugin("capturemanager")
        streams = zip(("stdout", "stderr"), manager.read_global_capture())
        return [(f"Captured {name} {self._phase[2]}", text) for name, text in streams if text]

    def _fail_test(self, text: str) -> None:
        nodeid, location, when = self._phase
        duration = time.monotonic() - self._started
        output = self._earlier_output + self._captured_output()
        failure = TestReport(nodeid, location, {}, "failed", text, when, output, duration)
        if hasattr(self._config, "workerinput"):
            leave_for_controller(self._config, failure)
            return
        hook = self._config.hook
        self._replay_reports()
        hook.pytest_runtest_logreport(report=failure)
        hook.pytest_runtest_logfinish(nodeid=nodeid, location=location)
        self._session.shouldfail = "stopping after a test that hangs"
        self._session.exitstatus = pytest.ExitCode.TESTS_FAILED
        hook.pytest_sessionfinish(session=self._session, exitstatus=self._session.exitstatus)
        sys.stdout.flush()

    def _replay_reports(self) -> None:
        """Only for pytest's own summary, JUnit file and cache. Other plugins have had them already."""
        plugins = self._config.pluginmanager
        others = [each for each in plugins.get_plugins() if not type(each).__module__.startswith("_pytest.")]
        log_report = plugins.subset_hook_caller("pytest_runtest_logreport", others)
        log_finish = plugins.subset_hook_caller("pytest_runtest_logfinish", others)
        log_start = plugins.subset_hook_caller("pytest_runtest_logstart", others)
        with _without_output():
            for data in map(json.loads, self._reports):
                report = self._config.hook.pytest_report_from_serializable(config=self._config, data=data)
                log_report(report=report)
                if report.when == "teardown":
                    log_finish(nodeid=report.nodeid, location=report.location)
            log_start(nodeid=self._phase[0], location=self._phase[1])

    def _end_tested(self) -> None:
        # The kernel sends it to a process group that loses its leader while members are stopped.
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        # No fixture will end these, and they would keep pytest's output open.
        descendants = _stop_descendants(self._tested)
        _send(self._tested, EXIT_SIGNAL)
        deadline = time.monotonic() + EXIT_SECONDS
        with contextlib.suppress(EOFError, ConnectionError):
            while self._link.poll(max(0, deadline - time.monotonic())):
                self._link.recv()
            _send(self._tested, signal.SIGKILL)
        for pid in descendants:
            _send(pid, signal.SIGKILL)
