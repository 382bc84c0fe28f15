"""One report on a process, a job, a core or a text."""

from __future__ import annotations

import os
from typing import Iterable, Sequence

from unknot import _ptracer
from unknot._program import AnyPath, flags, output_of, program_path, rule_flags, start_piped
from unknot._report import Report

# Waits for a line, so that it can be allowed to read its parent first.
GATE = ["/bin/sh", "-c", 'read -r line && exec "$@"', "sh"]


def look(
    target: int | AnyPath,
    *more: int | AnyPath,
    job: bool = False,
    locals: bool = False,
    samples: int | None = None,
    interval: float | None = None,
    stop: bool = True,
    rules: AnyPath | Iterable[AnyPath] = (),
    options: Sequence[str] = (),
) -> Report:
    """Reports on a process id, or on the path of a core, a saved report, a text or a folder.

    With `job`, it takes all the processes of that one's job. `options` are further words for the program.
    Raises TargetError if the target cannot be read, and UsageError if an argument is wrong.
    """
    # A path object is a file, even if its name is a number.
    targets = [
        str(each) if isinstance(each, (int, str)) else os.path.abspath(each) for each in (target, *more)
    ]
    view = [*flags(locals=locals), *rule_flags(rules)]
    capture = flags(json=True, samples=samples, interval=interval, no_stop=not stop)
    command = [program_path(), *["job"] * job, *view, *capture, *options, "--", *targets]
    if str(os.getpid()) not in targets:
        return Report(output_of(start_piped(command)), view)
    process = start_piped([*GATE, *command])
    with _ptracer.allowing(process.pid):
        return Report(output_of(process, b"\n"), view)
