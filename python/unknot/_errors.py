"""The program's failures, as exceptions."""

from __future__ import annotations

PREFIX = "unknot: "
WARNING_PREFIX = "unknot: warning: "
KIND_PREFIX = "unknot-error: "


class Error(Exception):
    """`cause` and `remedy` are the program's words. `status` is its exit status, if it ran."""

    def __init__(self, cause: str, remedy: str = "", status: int | None = None) -> None:
        super().__init__(cause, remedy, status)
        self.cause, self.remedy, self.status = cause, remedy, status

    def __str__(self) -> str:
        return f"{self.cause}\n{self.remedy}".rstrip()


class TargetError(Error):
    """The target could not be read."""


class UsageError(Error, ValueError):
    """An argument is wrong."""


class ProgramNotFoundError(Error):
    """The `unknot` program is missing, or cannot be started."""


def error_from(status: int, stderr: str) -> Error:
    """The program ends its standard error with the cause, and then the remedy."""
    kind = {1: TargetError, 2: UsageError}.get(status, Error)
    lines = [line for line in stderr.splitlines() if not line.startswith((WARNING_PREFIX, KIND_PREFIX))]
    for index, line in enumerate(lines):
        if line.startswith(PREFIX):
            return kind(line[len(PREFIX) :], "\n".join(lines[index + 1 :]), status)
    return Error(f"unknot ended with status {status}", "\n".join(lines), status)
