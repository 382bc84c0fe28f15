"""Finds the `unknot` program and runs it."""

from __future__ import annotations

import contextlib
import importlib.metadata
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any, Iterable, Sequence, Union

from unknot._errors import ProgramNotFoundError, error_from

AnyPath = Union[str, "os.PathLike[str]"]

FAULT_FOUND = 3  # The status with --fail-on-fault, which still prints the report.


def program_path() -> str:
    """The program that was installed with this package, or else the one on the PATH."""
    # `pip install --target` puts it beside the package, and not where the package's record says.
    places = [Path(__file__).parents[1] / "bin/unknot"]
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        recorded = importlib.metadata.files("unknot") or ()
        places += [Path(file.locate()) for file in recorded if file.parts[-2:] == ("bin", "unknot")]
    for place in places:
        if place.is_file():
            return str(place.resolve())
    found = shutil.which("unknot")
    if found is None:
        raise ProgramNotFoundError(
            "the program `unknot` is neither beside this package nor on the PATH",
            "Install unknot's wheel, which has both.",
        )
    return os.path.abspath(found)


def flags(**options: object) -> list[str]:
    """`no_stop=True, samples=3, layout=None` gives `--no-stop --samples=3`."""
    return [
        "--" + name.replace("_", "-") + ("" if value is True else f"={value}")
        for name, value in options.items()
        if value is not None and value is not False
    ]


def rule_flags(rules: AnyPath | Iterable[AnyPath]) -> list[str]:
    paths = [rules] if isinstance(rules, (str, os.PathLike)) else rules
    return [f"--rules={os.path.abspath(path)}" for path in paths]


def start(command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(command, **options)
    except OSError as error:
        raise ProgramNotFoundError(f"cannot start {command[0]}: {error.strerror}") from error


def start_piped(command: Sequence[str]) -> subprocess.Popen[bytes]:
    # Importing readline sets COLUMNS behind os.environ's back, and reports would be cut to that width.
    environment = {name: value for name, value in os.environ.items() if name != "COLUMNS"}
    pipe = subprocess.PIPE
    return start(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment)


def output_of(process: subprocess.Popen[bytes], stdin: bytes = b"") -> str:
    with process:
        try:
            stdout, stderr = process.communicate(stdin)
        except BaseException:
            process.terminate()
            raise
    if process.returncode not in (0, FAULT_FOUND):
        raise error_from(process.returncode, stderr.decode(errors="replace"))
    return stdout.decode(errors="replace")
