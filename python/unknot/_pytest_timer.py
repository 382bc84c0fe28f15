"""The plugin's part in the process that runs the tests: it tells a standby process what it is doing.

A hung process may never run Python again, so no thread or signal handler here could report on it.
"""

# pluggy has no annotations before 1.3.
# mypy: allow-untyped-decorators

from __future__ import annotations

import contextlib
import mmap
import os
import sys
import traceback
import warnings
from ctypes import CDLL
from json import dumps
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from signal import SIG_DFL, getsignal
from typing import Iterator

import pytest

from unknot import _ptracer
from unknot._pytest_standby import EXIT_SIGNAL, Standby


def _fork_standby(session: pytest.Session, timeout: float, failing: mmap.mmap) -> Connection:
    """It forks twice, so that a test which waits for all its children does not wait for the standby."""
    ours, theirs = Pipe()
    tested = os.getpid()
    sys.stdout.flush()
    sys.stderr.flush()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # From 3.12, if an import has started threads.
        if child := os.fork():
            theirs.close()
            with contextlib.suppress(ChildProcessError):
                os.waitpid(child, 0)
            return ours
        try:
            if not os.fork():
                ours.close()
                Standby(session, timeout, tested, theirs, failing).run()
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)


def _exit_on_signal() -> None:
    """libc's _exit needs no GIL, and as a handler it makes the signal's number the exit status."""
    if getsignal(EXIT_SIGNAL) == SIG_DFL:
        libc = CDLL(None)
        libc.signal(EXIT_SIGNAL, libc._exit)


def _restore_signal() -> None:
    if getsignal(EXIT_SIGNAL) == SIG_DFL:
        CDLL(None).signal(EXIT_SIGNAL, None)


class Timer:
    """Its hooks run while a test may have patched modules, so their functions are imported by name."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._link: Connection | None = None
        self._failing = mmap.mmap(-1, 1)  # Shared with the standby, which sets it before it fails a test.

    def _tell(self, *message: object) -> None:
        if self._link is None:
            return
        try:
            self._link.send(message)
            # A test that ends too late must not be reported twice. The standby's end makes the link readable.
            while self._failing[0] and not self._link.poll(0.01):
                pass
        except OSError:
            self._close()
            warnings.warn("unknot's helper has ended, so tests have no timeout", stacklevel=1)

    def _close(self) -> None:
        if self._link is not None:
            with contextlib.suppress(OSError):
                self._link.close()
            self._link = None
            _restore_signal()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Iterator[None]:
        self._config = config = session.config
        # xdist's controller runs no tests.
        if config.pluginmanager.has_plugin("dsession") or config.getoption("collectonly"):
            yield
            return
        self._link = _fork_standby(session, self._timeout, self._failing)
        os.register_at_fork(after_in_child=self._close)
        with _ptracer.allowing(self._link.recv()):
            yield
        self._tell("quit")
        self._close()

    def _timed(self, item: pytest.Item, when: str) -> Iterator[None]:
        if self._link is not None:
            _exit_on_signal()  # An earlier test may have reset it.
        self._tell("start", item.nodeid, item.location, when)
        yield
        self._tell("stop")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Iterator[None]:
        yield from self._timed(item, "setup")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Iterator[None]:
        yield from self._timed(item, "call")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Iterator[None]:
        yield from self._timed(item, "teardown")

    def pytest_enter_pdb(self) -> None:
        self._tell("stop")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._tell("output", [] if report.when == "teardown" else report.sections)
        # xdist's controller has a worker's reports already.
        if self._link is not None and not hasattr(self._config, "workerinput"):
            data = self._config.hook.pytest_report_to_serializable(config=self._config, report=report)
            # A test's own properties can be any object.
            self._tell("report", dumps(data, default=str, skipkeys=True))
