"""Starts a job under `unknot run`, and reads the reports that it saves."""

import contextlib
import json
import os
import signal

from harness.program import Program, descendants, wait_until
from harness.settings import BUILD, FIXTURES, UNKNOT

NATIVE_JOB = BUILD / "fixtures/native_job"


def paced(how):
    return ["/usr/bin/python3", FIXTURES / "run/paces.py", how]


def saved_reports(folder, occasion="*"):
    paths = sorted(folder.glob(f"unknot-{occasion}-*.json"), key=lambda path: path.stat().st_mtime_ns)
    return [json.loads(path.read_text()) for path in paths]


class Supervised(Program):
    """`pid` is unknot's. Its standard error goes to a file."""

    def __init__(self, options, command, *, launcher=(), program=UNKNOT, ready=False, env=None):
        script = 'ulimit -c 0; exec "$@" 2>stderr'
        words = [*launcher, program, "run", *options.split(), "--", *command]
        super().__init__("/bin/sh", "-c", script, "sh", *words, ready=ready, env=env)

    def errors(self):
        wait_until((self.folder / "stderr").exists, "it has started")
        return (self.folder / "stderr").read_text()

    def reports(self, occasion="*"):
        return saved_reports(self.folder, occasion)

    def await_report(self, occasion, number=1):
        def is_told():
            assert self.process.poll() is None or len(self.reports(occasion)) >= number, self.errors()
            return len(list(self.folder.glob(f"unknot-{occasion}-*.json"))) >= number

        wait_until(is_told, f"there is {occasion} report {number}")
        return self.reports(occasion)[number - 1]

    def ask_for_report(self):
        number = len(self.reports("signal")) + 1
        self.process.send_signal(signal.SIGUSR2)
        return self.await_report("signal", number)

    def descendants(self):
        return descendants(self.pid)

    def close(self):
        # torchrun gives each rank a session of its own.
        for pid in self.descendants() if self.process.poll() is None else []:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        super().close()
