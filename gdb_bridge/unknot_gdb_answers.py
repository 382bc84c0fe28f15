"""Answers the library's questions from gdb's API. Each public method of Answers is one question."""

import contextlib
import re
import signal
from operator import attrgetter
from typing import Any, Callable, Dict, List, Mapping, Optional, Tuple

import gdb
from unknot_gdb_releases import check_line_table, connection_type, set_parameter

Record = Dict[str, Any]

# With these, every stack runs to its root, and names are the ELF symbols' own.
SETTINGS = {"backtrace past-main": True, "backtrace limit": None, "print demangle": False}
FRAME_KINDS = {gdb.INLINE_FRAME: "inlined", gdb.TAILCALL_FRAME: "tail call", gdb.SIGTRAMP_FRAME: "signal"}
CLEAN_ENDS = (gdb.FRAME_UNWIND_NO_REASON, gdb.FRAME_UNWIND_OUTERMOST)

# What gdb's API lacks comes from its commands.
ADDRESS = re.compile(rb'" is (?:static storage at address|a function at address|at) (0x\w+)')
SYMBOL = re.compile(rb"(.+?)(?: \+ (\d+))? in section ")
MAPPING = re.compile(
    rb"^ *(0x\w+) +(0x\w+) +0x\w+ +(0x\w+) +(?:[-rwxps]{4} +)?(/.*?|\[vdso\]) *$", re.MULTILINE
)
CORE_COMMAND = re.compile(rb"exe = '(.*?) *'$", re.MULTILINE)
CORE_FILE = re.compile(rb"^Local core dump file:\n\t`(.*?)',\s+file type ", re.MULTILINE | re.DOTALL)
# The sections of libraries have their file's name after them.
VARIABLES = re.compile(rb"^\t(0x\w+) - (0x\w+) is \.(?:data|bss|PyRuntime)$", re.MULTILINE)
STOP_SIGNAL = re.compile(rb"stopped with signal (\w+)")


def raw(read: Callable[[], Any]) -> bytes:
    """gdb decodes text strictly. Where that fails, the error holds the bytes."""
    try:
        return (read() or "").encode(errors="surrogateescape")
    except UnicodeDecodeError as error:
        return bytes(error.object)


def output_of(command: str) -> bytes:
    try:
        return raw(lambda: gdb.execute(command, to_string=True))
    except gdb.error:
        return b""


def unsigned(value: gdb.Value) -> int:
    return int(value) % (1 << 64)


def tid_of(thread: gdb.InferiorThread) -> int:
    pid, lwp, tid = thread.ptid
    return int(lwp or tid or pid)


def known_registers(frame: gdb.Frame, names: List[str]) -> Dict[str, int]:
    values = {}
    for name in names:
        with contextlib.suppress(gdb.error, ValueError):
            values[name] = unsigned(frame.read_register(name))
    return values


def current_signal() -> Record:
    info = gdb.convenience_variable("_siginfo")
    number, fields = int(info["si_signo"]), info["_sifields"]
    return {
        "name": next((each.name for each in signal.Signals if each == number), f"SIG{number}"),
        "code": int(info["si_code"]),
        "address": unsigned(fields["_sigfault"]["si_addr"]),
        "sender": int(fields["_kill"]["si_pid"]),
    }


class Answers:
    """Serves one call, as a context manager: it leaves the user's settings and selection as they were."""

    def __init__(self, settings: Mapping[str, object]) -> None:
        self._settings = settings
        self._inferior = gdb.selected_inferior()
        self._undo: List[Callable[[], Any]] = []
        self._frames: Dict[int, List[gdb.Frame]] = {}
        self._callers: Dict[Tuple[int, int], Record] = {}
        self._listed: Optional[Dict[int, gdb.InferiorThread]] = None

    @property
    def _threads(self) -> Dict[int, gdb.InferiorThread]:
        if self._listed is None:
            self._listed = {
                tid_of(each): each for each in sorted(self._inferior.threads(), key=attrgetter("num"))
            }
        return self._listed

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self._restore()

    def _restore(self) -> None:
        while self._undo:
            with contextlib.suppress(KeyboardInterrupt):
                with contextlib.suppress(gdb.error):
                    self._undo[-1]()
                self._undo.pop()

    def _prepare(self) -> None:
        """Comes before any change to gdb's state."""
        if self._undo:
            return
        with contextlib.suppress(gdb.error):
            frame = gdb.selected_frame()
            self._undo.append(frame.select)
        thread = gdb.selected_thread()
        if thread is not None:
            self._undo.append(thread.switch)
        for name, value in self._settings.items():
            self._change(name, value)

    def _change(self, name: str, value: object) -> None:
        users = gdb.parameter(name)
        if users != value:
            self._undo.append(lambda: set_parameter(name, users))
            set_parameter(name, value)

    def _select(self, tid: int) -> None:
        self._prepare()
        if gdb.selected_thread() is not self._threads[tid]:
            self._threads[tid].switch()

    def state(self) -> Optional[Record]:
        if not self._threads:
            return None
        selected = gdb.selected_thread()
        return {
            "connection": connection_type(self._inferior),
            "running": any(thread.is_running() for thread in self._threads.values()),
            "thread": selected and tid_of(selected),
        }

    def process(self, is_core: bool) -> Record:
        command = CORE_COMMAND.search(output_of("info proc")) if is_core else None
        executable = raw(lambda: self._inferior.progspace.filename)
        return {"pid": self._inferior.pid, "executable": executable, "command": command and command[1]}

    def architecture(self) -> str:
        return str(self._inferior.architecture().name())

    def core_file(self) -> Record:
        found = CORE_FILE.search(output_of("info files"))
        return {"path": found and found[1]}

    def program_variables(self) -> List[List[int]]:
        return [[int(start, 16), int(end, 16)] for start, end in VARIABLES.findall(output_of("info files"))]

    def functions_starting_with(self, prefix: str) -> List[str]:
        listing = output_of(f"info functions -q ^{prefix}") if prefix.isidentifier() else b""
        return re.findall(rf"\b{re.escape(prefix)}\w*", listing.decode(errors="replace"))

    def signals(self, is_core: bool) -> List[Record]:
        """In a core each thread's signal, else that of the threads that have the one gdb stopped for."""
        stop = None if is_core else STOP_SIGNAL.search(output_of("info program"))
        found = []
        for tid in self._threads if is_core or stop else ():
            self._select(tid)
            with contextlib.suppress(gdb.error, TypeError):
                found.append({"tid": tid, "pc": gdb.newest_frame().pc(), **current_signal()})
        return [each for each in found if stop is None or each["name"] == stop[1].decode()]

    def read(self, address: int, count: int) -> bytes:
        try:
            return bytes(self._inferior.read_memory(address, count))
        except gdb.error:
            return b""

    def mappings(self) -> List[Record]:
        return [
            {"start": int(start, 16), "end": int(end, 16), "offset": int(offset, 16), "path": path}
            for start, end, offset, path in MAPPING.findall(output_of("info proc mappings"))
        ]

    def library_at(self, address: int) -> Record:
        return {"path": raw(lambda: gdb.solib_name(address))}

    def address_of(self, name: str) -> Optional[int]:
        """Unlike an expression, this is the same in every language, and expands one unit's debug info."""
        found = ADDRESS.search(output_of(f"info address {name}")) if name.isprintable() else None
        return int(found[1], 16) if found else None

    def symbol_at(self, address: int) -> Optional[Record]:
        self._prepare()
        found = SYMBOL.match(output_of(f"info symbol {address:#x}"))
        return {"name": found[1], "address": address - int(found[2] or 0)} if found else None

    def threads(self, register_names: List[str]) -> List[Record]:
        return [self._thread(tid, ["pc", "sp", *register_names]) for tid in self._threads]

    def _thread(self, tid: int, register_names: List[str]) -> Record:
        thread, registers = self._threads[tid], {}
        with contextlib.suppress(gdb.error):
            self._select(tid)
            registers = known_registers(gdb.newest_frame(), register_names)
        return {"tid": tid, "number": thread.num, "name": raw(lambda: thread.name), "registers": registers}

    def frames(self, tid: int, limit: int) -> Record:
        frames = self._frames[tid] = []
        records: List[Record] = []
        inlined_before, was_running = 0, True
        try:
            self._select(tid)
            frame = gdb.newest_frame()
            while frame is not None and len(frames) < limit:
                record = self._running(frame) if was_running else self._caller(frame, inlined_before)
                records.append({**record, "sp": unsigned(frame.read_register("sp"))})
                frames.append(frame)
                if record["kind"] == "inlined":
                    inlined_before += 1
                else:
                    inlined_before, was_running = 0, record["kind"] == "signal"
                frame = frame.older()
            reason = frames[-1].unwind_stop_reason()
            damage = None if reason in CLEAN_ENDS else gdb.frame_stop_reason_string(reason)
        except gdb.error as error:
            damage = str(error)
        return {"frames": records, "damage": damage}

    def _running(self, frame: gdb.Frame) -> Record:
        return self._describe(frame, frame.pc())

    def _caller(self, frame: gdb.Frame, inlined_before: int) -> Record:
        key = pc, _ = frame.pc(), inlined_before
        if key not in self._callers:
            # A return address may already lie in the next function.
            self._callers[key] = self._describe(frame, pc if frame.type() == gdb.SIGTRAMP_FRAME else pc - 1)
        return self._callers[key]

    def _describe(self, frame: gdb.Frame, code: int) -> Record:
        kind = FRAME_KINDS.get(frame.type(), "call")
        symbol = None if kind == "inlined" or code < 0 else self.symbol_at(code)
        function = None if symbol else frame.function()
        place = frame.find_sal()
        if place.symtab:
            check_line_table(place.symtab)
        return {
            "pc": frame.pc(),
            "kind": kind,
            "symbol": symbol["name"] if symbol else raw(lambda: function and function.linkage_name),
            "file": raw(lambda: place.symtab and place.symtab.filename),
            "line": place.line or 0,
        }

    def frame_registers(self, tid: int, index: int, names: List[str]) -> Dict[str, int]:
        self._select(tid)
        return known_registers(self._frames[tid][index], names)
