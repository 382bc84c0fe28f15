"""Why a Python program with native code hangs. This package drives the `unknot` program."""

from unknot._errors import Error, ProgramNotFoundError, TargetError, UsageError
from unknot._look import look
from unknot._program import program_path
from unknot._report import Finding, Frame, Group, Process, Report, Thread
from unknot._watch import Watch, watch

__all__ = [
    "Error",
    "Finding",
    "Frame",
    "Group",
    "Process",
    "ProgramNotFoundError",
    "Report",
    "TargetError",
    "Thread",
    "UsageError",
    "Watch",
    "look",
    "program_path",
    "watch",
]
