"""A report's JSON as objects. Each keeps its whole record as `data`; docs/json.md describes the fields."""

from __future__ import annotations

import html
import json
from dataclasses import dataclass, field
from typing import Any, Dict, Sequence

from unknot._program import flags, output_of, program_path, start_piped

Record = Dict[str, Any]


@dataclass(frozen=True)
class Frame:
    kind: str
    function: str | None
    qualname: str | None
    module: str | None
    file: str | None
    line: int | None
    folded: bool = field(repr=False)
    locals: dict[str, str] = field(repr=False)
    data: Record = field(repr=False)


@dataclass(frozen=True)
class Thread:
    tid: int | None
    number: int | None
    name: str | None
    holds_gil: bool | None
    end: str = field(repr=False)
    frames: list[Frame] = field(repr=False)
    data: Record = field(repr=False)


@dataclass(frozen=True)
class Process:
    pid: int | None
    host: str | None
    rank: int | None
    python: str | None
    threads: list[Thread] = field(repr=False)
    data: Record = field(repr=False)


@dataclass(frozen=True)
class Group:
    label: str
    idle: bool
    threads: list[Thread] = field(repr=False)
    data: Record = field(repr=False)


@dataclass(frozen=True)
class Finding:
    kind: str
    certainty: str
    summary: str
    evidence: list[str] = field(repr=False)
    remedy: str | None = field(repr=False)
    threads: list[Thread] = field(repr=False)
    ranks: list[int] = field(repr=False)
    data: Record = field(repr=False)


def _frame(data: Record) -> Frame:
    place = (data.get(name) for name in ("function", "qualname", "module", "file", "line"))
    function, qualname, module, file, line = place
    variables = data.get("locals", {})
    return Frame(data["kind"], function, qualname, module, file, line, data["folded"], variables, data)


def _thread(data: Record) -> Thread:
    frames = [_frame(each) for each in data["frames"]]
    return Thread(data["tid"], data["number"], data["name"], data["holds_gil"], data["end"], frames, data)


def _process(data: Record) -> Process:
    threads = [_thread(each) for each in data["threads"]]
    return Process(data["pid"], data["host"], data["rank"], data["python"], threads, data)


class Report:
    """What `look` returns. The main finding is the first. A notebook shows the HTML page."""

    def __init__(self, saved: str, view_flags: Sequence[str] = ()) -> None:
        self._saved, self._view_flags = saved, list(view_flags)
        self.data: Record = json.loads(saved)
        self.warnings: list[str] = self.data["warnings"]
        self.processes = [_process(each) for each in self.data["processes"]]
        by_reference = {
            (index, thread.tid, thread.number): thread
            for index, process in enumerate(self.processes)
            for thread in process.threads
        }

        def threads(owner: Record) -> list[Thread]:
            references = [(each["process"], each["tid"], each["number"]) for each in owner["threads"]]
            # --thread leaves the others out of the report, but not out of its findings.
            return [by_reference[each] for each in references if each in by_reference]

        self.groups = [
            Group(each["label"], each["idle"], threads(each), each) for each in self.data["groups"]
        ]
        self.findings = [
            Finding(
                each["kind"],
                each["certainty"],
                each["summary"],
                each["evidence"],
                each.get("remedy"),
                threads(each),
                each["ranks"],
                each,
            )
            for each in self.data["findings"]
        ]

    def json(self) -> str:
        """The saved form, which `look` and the program read back."""
        return self._saved

    def text(self, page: str | None = None, *, full: bool = False) -> str:
        """The findings and the grouped stacks, or the `page` "bt", "threads", "why" or "tasks"."""
        return self._render([page] if page else [], flags(full=full))

    def html(self) -> str:
        """One self-contained page."""
        return self._render([], ["--html=-"])

    def _render(self, command: list[str], options: list[str]) -> str:
        # `unknot threads` shows no variables, and has no such option.
        view = [flag for flag in self._view_flags if (command, flag) != (["threads"], "--locals")]
        words = [program_path(), *command, *view, *options, "-"]
        return output_of(start_piped(words), self._saved.encode())

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return f"<unknot.Report findings={self.findings!r}>"

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles and script apart from the notebook's.
        return (
            '<iframe sandbox="allow-scripts" style="width: 100%; height: 40em; border: 0" '
            f'title="unknot report" srcdoc="{html.escape(self.html())}"></iframe>'
        )
