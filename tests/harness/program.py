"""Starts a fixture, waits until it is ready, makes its cores, and ends it."""

import contextlib
import json
import os
import re
import resource
import select
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from harness.settings import BUILD, FIXTURES, TIMEOUT, environment, unavailable


def wait_until(condition, what):
    deadline = time.monotonic() + TIMEOUT
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.005)
    return result


def thread_state(pid, tid):
    return Path(f"/proc/{pid}/task/{tid}/stat").read_bytes().rpartition(b") ")[2][:1].decode()


def descendants(pid):
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):
            parents[int(stat.parent.name)] = int(stat.read_bytes().rpartition(b") ")[2].split()[1])
    found = [pid]
    for each in found:
        found += [child for child, parent in parents.items() if parent == each]
    return found[1:]


def _context_switches(pids):
    """Of each thread of these processes. None unless all of them sleep or have exited."""
    counts = {}
    try:
        for pid in pids:
            for tid in os.listdir(f"/proc/{pid}/task"):
                status = Path(f"/proc/{pid}/task/{tid}/status").read_bytes()
                if not re.search(rb"^State:\s+[SZ]", status, re.MULTILINE):
                    return None
                counts[tid] = re.findall(rb"ctxt_switches:\s+(\d+)", status)
    except (FileNotFoundError, ProcessLookupError):
        return None
    return counts


def gcore(pid, core):
    """A core by gdb. The process runs on."""
    command = ["gdb", "-nx", "-batch", "-readnever", "-p", str(pid), "-ex", f"gcore {core}"]
    subprocess.run(command, check=True, capture_output=True, timeout=TIMEOUT, env=environment())
    return core


def _allow_cores():
    hard = resource.getrlimit(resource.RLIMIT_CORE)[1]
    resource.setrlimit(resource.RLIMIT_CORE, (hard, hard))


class Program:
    """A context manager. A fixture prints "READY" and JSON on one line, and that JSON is `account`."""

    def __init__(self, *command, env=None, ready=True):
        self.executable = Path(command[0])
        self.folder = Path(tempfile.mkdtemp(prefix="unknot-test-"))
        self.process = subprocess.Popen(
            [str(word) for word in command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            cwd=self.folder,
            env=environment(PYTHONPATH=str(FIXTURES), FIXTURE_BUILD=str(BUILD / "fixtures"), **(env or {})),
            start_new_session=True,
            preexec_fn=_allow_cores,
        )
        self.pid = self.process.pid
        self._unread = b""
        try:
            self.account = self.next_account() if ready else None
        except BaseException:
            self.close()
            raise

    @classmethod
    def python(cls, interpreter, script, *arguments, **options):
        """Runs `script`, a path that is absolute or under fixtures/."""
        return cls(interpreter.path, FIXTURES / script, *arguments, **options)

    def next_account(self):
        while True:
            while b"\n" not in self._unread:
                assert select.select([self.process.stdout], [], [], TIMEOUT)[0], "the fixture is silent"
                more = self.process.stdout.read(1 << 16)
                assert more, "the fixture ended before it was ready"
                self._unread += more
            line, _, self._unread = self._unread.partition(b"\n")
            if line.startswith(b"READY"):
                return json.loads(line[len(b"READY") :].strip() or "{}")

    def tids(self):
        return sorted(int(name) for name in os.listdir(f"/proc/{self.pid}/task"))

    def wait_until_asleep(self, tids=None):
        """Until these threads, or all, sleep in the kernel at two looks in a row."""
        looks = []

        def asleep():
            try:
                looks.append(all(thread_state(self.pid, tid) == "S" for tid in tids or self.tids()))
            except (FileNotFoundError, ProcessLookupError):
                looks.append(False)
            return looks[-2:] == [True, True]

        wait_until(asleep, "the fixture's threads sleep")
        return self

    def wait_until_at_rest(self):
        """Until all its threads and its descendants' sleep at one moment: none ran between two looks."""
        looks = []

        def at_rest():
            looks.append(_context_switches([self.pid, *descendants(self.pid)]))
            return looks[-1] and looks[-2:] == [looks[-1]] * 2

        wait_until(at_rest, "the fixture's processes sleep")
        return self

    def gcore(self):
        return gcore(self.pid, self.folder / "gcore")

    def kernel_core(self, send=signal.SIGABRT):
        """A core by the kernel, which ends the process. With `send=None` it must crash by itself."""
        pattern = Path("/proc/sys/kernel/core_pattern").read_text().strip()
        if not pattern.startswith("core"):
            unavailable(f"kernel cores in the working folder (core_pattern is {pattern})")
        if send:
            self.process.send_signal(send)
        self.process.wait(TIMEOUT)
        (core,) = self.folder.glob("core*")
        return core

    def close(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self.process.wait()
        self.process.stdin.close()
        self.process.stdout.close()
        shutil.rmtree(self.folder)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
