"""Starts `unknot watch` on this process. cli/run/helper_link.h describes what the two say to each other."""

from __future__ import annotations

import contextlib
import datetime
import os
import socket
import sys
import warnings
from typing import Iterable, Union

from unknot import _ptracer
from unknot._errors import WARNING_PREFIX, error_from
from unknot._program import AnyPath, flags, program_path, rule_flags, start

Duration = Union[float, str, datetime.timedelta]

# With this process's RANK or SLURM_PROCID, the helper would pass for a rank.
INHERITED = ("PATH", "HOME", "TMPDIR", "TZ", "LD_LIBRARY_PATH", "XDG_", "UNKNOT_")
STDERR = 2

_current: Watch | None = None


class Watch:
    """The running helper, whose process id is `pid`. As a context manager, it stops at the block's end."""

    def __init__(self) -> None:
        self.pid = _ptracer.NOBODY
        self._owner = os.getpid()
        self._link: socket.socket | None = None

    def _start(self, options: list[str]) -> None:
        command = [program_path(), "watch", "--helper", *options, str(self._owner)]
        environment = {name: value for name, value in os.environ.items() if name.startswith(INHERITED)}
        ours, theirs = socket.socketpair()
        self._link = ours
        ours.setblocking(True)
        theirs.setblocking(True)
        _ptracer.allow(self._living_pid)
        try:
            with theirs:
                starter = start(command, stdin=theirs, stderr=theirs, stdout=STDERR, env=environment)
            self._await_readiness(ours, starter.wait())
        except BaseException:
            self.stop()
            raise

    def _await_readiness(self, link: socket.socket, starters_status: int) -> None:
        said = ""
        with link.makefile(encoding="utf-8", errors="replace") as lines:
            for line in lines:
                if line == "ready\n":
                    return
                if line.startswith("helper "):
                    self.pid = int(line.split()[1])
                    _ptracer.renew()
                    link.sendall(b"\n")
                elif line.startswith(WARNING_PREFIX):
                    warnings.warn(line[len(WARNING_PREFIX) :].rstrip(), RuntimeWarning, stacklevel=4)
                else:
                    said += line
        raise error_from(starters_status or 1, said)

    @property
    def running(self) -> bool:
        try:
            return self._link is not None and bool(self._link.recv(1, socket.MSG_DONTWAIT | socket.MSG_PEEK))
        except OSError as error:
            return isinstance(error, BlockingIOError)

    def _living_pid(self) -> int:
        return self.pid if self.running else _ptracer.NOBODY

    def stop(self) -> None:
        """Waits until the helper has stopped watching. In a forked child it leaves the parent's running."""
        if self._link is None:
            return
        if os.getpid() == self._owner and self.pid:
            with contextlib.suppress(OSError):
                self._link.sendall(b"\n", socket.MSG_NOSIGNAL)
                while self._link.recv(4096):
                    pass
        self._link.close()
        self._link = None
        _ptracer.revoke(self._living_pid)

    def __enter__(self) -> Watch:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def _duration(value: Duration | None) -> float | str | None:
    return value.total_seconds() if isinstance(value, datetime.timedelta) else value


def _is_importing_for_worker() -> bool:
    """With spawn and forkserver, a worker first runs the top level of its parent's script."""
    module = sys.modules.get("multiprocessing.process")
    return module is not None and getattr(module.current_process(), "_inheriting", False)


def _allow_in_fork() -> None:
    if _current is not None and _current.running:
        _ptracer.renew()


def watch(
    stall: Duration | None = None,
    *,
    output: AnyPath | None = None,
    kill: bool = False,
    grace: Duration | None = None,
    locals: bool = False,
    rules: AnyPath | Iterable[AnyPath] = (),
) -> Watch:
    """Saves a report in `output` when this process and its children make no progress for `stall`.

    A duration is seconds, a timedelta, or a text such as "10m". The options and their defaults are those of
    `unknot run`. A later call replaces this one. Raises TargetError if the helper may not read this process.
    """
    global _current
    started = Watch()
    # The parent's helper watches its workers. A helper of their own would take an idle one for stalled.
    if _is_importing_for_worker():
        return started
    folder = None if output is None else os.path.abspath(output)
    options = flags(stall=_duration(stall), output=folder, kill=kill, grace=_duration(grace), locals=locals)
    started._start([*options, *rule_flags(rules)])
    earlier, _current = _current, started
    if earlier is None:
        os.register_at_fork(after_in_child=_allow_in_fork)
    else:
        earlier.stop()
    return started
