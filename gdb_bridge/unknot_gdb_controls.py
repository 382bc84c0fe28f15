"""The questions about the user's session, and those that change it: selection, breakpoints and hooks."""

from typing import Counter

import gdb
from unknot_gdb_answers import Answers, Record, output_of
from unknot_gdb_releases import frame_level

HOOK_NAME = "unknot"
THROW_FILTER = "_unknot_throws"

changes: Counter[str] = Counter()


def count(kind: str, *events: gdb.EventRegistry) -> None:
    for each in events:
        each.connect(lambda _: changes.update([kind]))


count("program", gdb.events.new_objfile, gdb.events.clear_objfiles, gdb.events.exited)
count("stop", gdb.events.cont, gdb.events.stop, gdb.events.inferior_call)
count("stop", gdb.events.memory_changed, gdb.events.register_changed)


def c_string(text: str) -> str:
    plain = set(range(0x20, 0x7F)) - set(b'"\\')
    return '"' + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in text.encode()) + '"'


class Controls(Answers):
    def stamps(self) -> Record:
        self._restore()
        return {
            "program": [self._inferior.num, self._inferior.pid, changes["program"]],
            "stop": changes["stop"],
            "depth": [gdb.parameter("backtrace limit"), gdb.parameter("backtrace past-main")],
        }

    def selected_frame(self) -> int:
        self._restore()
        return frame_level(gdb.selected_frame())

    def select_frame(self, level: int) -> bool:
        """Unlike Frame.select, the first command tells an IDE. The second moves `list`."""
        self._restore()
        output_of(f"select-frame level {level}")
        output_of("frame")
        return self.selected_frame() == level

    def break_at_throw(self, function: str, pattern: str) -> int:
        """The pattern is in the condition, where `info breakpoints` and `save breakpoints` find it."""
        self._prepare()
        self._change("breakpoint pending", True)
        # Only the command takes a condition for a library that is not loaded yet.
        condition = f" if ${THROW_FILTER}({c_string(pattern)})" if pattern else ""
        gdb.execute(f"break -qualified {function}{condition}", to_string=True)
        added = gdb.breakpoints()[-1]
        added.commands = "unknot bt"
        return int(added.number)

    def show_frames(self, shown: bool) -> None:
        gdb.frame_filters[HOOK_NAME].enabled = shown

    def show_values(self, shown: bool) -> None:
        for printer in gdb.pretty_printers:
            if getattr(printer, "name", None) == HOOK_NAME:
                printer.enabled = shown
