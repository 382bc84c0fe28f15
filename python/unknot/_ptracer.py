"""Names the one process that may read this one where Yama's ptrace_scope is 1."""

from __future__ import annotations

import contextlib
from typing import Callable, Iterator

PR_SET_PTRACER = 0x59616D61
NOBODY = 0

# Each gives a process id, or NOBODY once that process has ended and its id may be another's.
_helpers: list[Callable[[], int]] = []


def _set_ptracer(pid: int) -> None:
    import ctypes  # Slow to import, and pytest loads this package on every run.

    # It fails only without Yama, where nothing needs allowing, or if that process has ended.
    ctypes.CDLL(None).prctl(PR_SET_PTRACER, *map(ctypes.c_ulong, (pid, 0, 0, 0)))


def renew() -> None:
    """The kernel keeps one name, so the newest helper that still lives has it. A fork inherits none."""
    _set_ptracer(next(filter(None, (helper() for helper in reversed(_helpers))), NOBODY))


def allow(helper: Callable[[], int]) -> None:
    _helpers.append(helper)
    renew()


def revoke(helper: Callable[[], int]) -> None:
    _helpers.remove(helper)
    renew()


@contextlib.contextmanager
def allowing(pid: int) -> Iterator[None]:
    def helper() -> int:
        return pid

    allow(helper)
    try:
        yield
    finally:
        revoke(helper)
