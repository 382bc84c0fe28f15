"""Runs gdb or lldb in batch mode with the plugin loaded."""

import re
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness.settings import BUILD, TIMEOUT, environment


@dataclass(frozen=True)
class Debugger:
    name: str
    path: Path

    def __str__(self):
        return self.name

    def version(self):
        banner = subprocess.check_output([self.path, "--version"], text=True, env=environment())
        return re.search(r"\d+\.\d+", banner)[0]

    def run(self, commands, *, pid=None, core=None, executable=None, prefix=BUILD, env=None, loaded=True):
        """Gives the CompletedProcess. A failing command does not keep the later ones from running."""
        script = [self.load(prefix)] * loaded + [*self.open(pid, core, executable), *commands]
        with tempfile.TemporaryDirectory() as folder:
            return subprocess.run(
                self.batch(script, Path(folder)),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=TIMEOUT,
                env=environment(**(env or {})),
            )


class Gdb(Debugger):
    kind = "gdb"

    def load(self, prefix=BUILD):
        return f"source {prefix}/share/unknot/unknot_gdb.py"

    def open(self, pid, core, executable):
        commands = [f"file {shlex.quote(str(executable))}"] if executable else []
        return commands + [f"attach {pid}"] * bool(pid) + [f"core-file {core}"] * bool(core)

    def batch(self, script, folder):
        return [self.path, "-nx", "-q", "-batch", *(word for line in script for word in ("-ex", line))]


class Lldb(Debugger):
    kind = "lldb"

    @property
    def options(self):
        # lldb 21 can deadlock by itself when it loads a core's modules in parallel. --exists came with 15.
        serial = ["-O", "settings set --exists target.parallel-module-load false"]
        is_old = self.name in ("lldb-13", "lldb-14")
        return ["-x", "-O", "settings set auto-confirm true", *([] if is_old else serial)]

    def load(self, prefix=BUILD):
        return f"command script import {shlex.quote(f'{prefix}/share/unknot/unknot_lldb.py')}"

    def open(self, pid, core, executable):
        if pid:
            return [f"process attach -p {pid}"]
        words = [str(executable)] * bool(executable) + ["--core", str(core)] * bool(core)
        return [f"target create {shlex.join(words)}"] if words else []

    def batch(self, script, folder):
        (folder / "script").write_text("".join(line + "\n" for line in script))
        source = f"command source --stop-on-error false --stop-on-continue false {folder}/script"
        return [self.path, *self.options, "-o", source, "-o", "quit"]
