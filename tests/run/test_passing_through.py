"""A job under `unknot run` gets and gives what it would without."""

import fcntl
import json
import os
import pty
import re
import resource
import select
import signal
import struct
import subprocess
import termios
import time
from pathlib import Path

import pytest

from harness.program import thread_state, wait_until
from harness.reports import unknot
from harness.settings import FIXTURES, SOAK, TIMEOUT, UNKNOT, environment
from harness.supervised import NATIVE_JOB, Supervised

SIGNALS = ["/usr/bin/python3", FIXTURES / "run/signals.py"]
both_ways = pytest.mark.parametrize("options", ["", "--no-trace"])


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@both_ways
def test_streams_and_status(options, tmp_path):
    result = unknot("run", *options.split(), "--", "sh", "-c", "cat; echo oops >&2; exit 7", input="a\0b")
    assert (result.stdout, result.stderr, result.returncode) == ("a\0b", "oops\n", 7)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("start", ["run --", "run", "run --stall 1h", "--stall=90s run -o . --"])
def test_the_words_belong_to_the_command(start):
    words = ["--help", "--", "[a,b]", "", "++", "--stall", "a b", "-o"]
    assert unknot(*start.split(), "printf", "%s\\n", *words).stdout.splitlines() == words


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL, signal.SIGPIPE, signal.SIGUSR2])
def test_death_by_a_signal(number, tmp_path):
    result = unknot("run", "-o", tmp_path, "--", "sh", "-c", f"kill -{number.value} $$")
    assert result.returncode == -number
    assert "is terminated by SIGKILL" in result.stderr if number == signal.SIGKILL else result.stderr == ""


def test_an_uncaught_exception_just_exits(tmp_path):
    result = unknot("run", "--", "/usr/bin/python3", "-c", "1/0")
    assert result.returncode == 1
    assert result.stderr.endswith("ZeroDivisionError: division by zero\n")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("command", "status"), [("no-such-program", 127), ("/etc/passwd", 126)])
def test_a_command_that_cannot_run(command, status):
    result = unknot("run", "--", command)
    assert (result.returncode, result.stdout) == (status, "")
    assert f"cannot run {command}" in result.stderr


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--stall soon", 2, "takes a duration"),
        ("--stall=-1", 2, "takes a duration"),
        ("--stall nan", 2, "takes a duration"),
        ("--stall 1e99", 2, "at most"),
        ("--stall 0 --kill", 2, "--kill needs"),
        ("--signal KILL", 2, "cannot be used to request a report"),
        ("--signal 99", 2, "takes a signal"),
        ("--output /proc", 1, "cannot be saved in /proc"),
    ],
)
def test_a_refusal_starts_nothing(options, status, words):
    result = unknot("run", *options.split(), "--", "echo", "started")
    assert (result.returncode, result.stdout) == (status, "")
    assert words in result.stderr


def test_the_job_inherits_what_unknot_did():
    def unusual_start():
        for number in signal.SIGPIPE, signal.SIGCHLD, signal.SIGHUP, signal.SIGXFSZ:
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 200))
        os.close(0)
        os.dup2(1, 9)

    for command in (
        ["grep", "-hE", "^Sig(Blk|Ign)|^Max", "/proc/self/status", "/proc/self/limits"],
        ["ls", "/proc/self/fd"],
        ["env"],
    ):
        alone, under_unknot = (
            subprocess.check_output([*start, *command], preexec_fn=unusual_start, close_fds=False)
            for start in ([], [UNKNOT, "run", "--"])
        )
        assert under_unknot == alone


def test_output_ends_when_the_job_closes_it():
    with Supervised("", ["sh", "-c", "exec >&-; read line"]) as job:
        assert select.select([job.process.stdout], [], [], TIMEOUT)[0]
        assert job.process.stdout.read() == b""
        assert job.process.poll() is None


def received_until_marker(job):
    """unknot passes signals on in order, and the kernel delivers this one last."""
    job.process.send_signal(signal.SIGRTMIN)
    return list(iter(lambda: job.next_account()["signal"], "SIGRTMIN"))


@both_ways
def test_each_signal_arrives_once(options):
    with Supervised(options, SIGNALS, ready=True) as job:
        for name in ["SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGQUIT"] * (10 if SOAK else 1):
            for send in os.kill, os.killpg:
                send(job.pid, getattr(signal, name))
                assert job.next_account() == {"signal": name}
                assert received_until_marker(job) == []


def test_the_report_signal_stays_with_unknot_and_can_be_chosen():
    with Supervised("--signal sigusr1", SIGNALS, ready=True) as job:
        job.process.send_signal(signal.SIGUSR1)
        job.await_report("signal")
        job.process.send_signal(signal.SIGUSR2)
        assert job.next_account() == {"signal": "SIGUSR2"}
        assert received_until_marker(job) == []


def test_no_queued_signal_is_lost_to_reports_or_to_unknots_death():
    with Supervised("--stall 0.2", [NATIVE_JOB, "count_queued_signals"], ready=True) as job:
        pid = job.ask_for_report()["processes"][0]["pid"]
        job.process.send_signal(signal.SIGUSR2)
        for count in range(2000):
            os.kill(pid, signal.SIGRTMIN)
            if count == 1000:
                job.await_report("signal", 2)
        job.process.kill()
        job.process.stdin.close()
        assert job.process.stdout.read() == b"2000\n"


@pytest.mark.parametrize("attempt", range(30 if SOAK else 3))
def test_the_job_outlives_unknot(attempt):
    churn = "for i in $(seq 300); do /bin/true; [ $i = $0 ] && echo READY; done; read line; echo done"
    with Supervised("--stall 0.1", ["sh", "-c", churn, 1 + 9 * attempt], ready=True) as job:
        job.process.send_signal(signal.SIGUSR2)
        job.process.kill()
        job.process.wait()
        job.process.stdin.close()
        assert job.process.stdout.read() == b"done\n"


def test_a_job_that_is_stopped_alone_is_reported_and_can_be_continued():
    with Supervised("", SIGNALS, ready=True) as job:
        pid = job.account["pid"]
        os.kill(pid, signal.SIGSTOP)
        wait_until(lambda: thread_state(pid, pid) == "t", "the job stops")
        assert "stopped by a signal" in job.ask_for_report()["findings"][0]["summary"]
        job.process.stdin.write(b"hello\n")
        wait_until(lambda: thread_state(pid, pid) == "t", "the job is left stopped")
        os.kill(pid, signal.SIGCONT)
        assert job.next_account() == {"line": "hello"}


@both_ways
def test_a_stop_straight_after_a_continue_holds(options):
    command = [UNKNOT, "run", *options.split(), "--", *SIGNALS]
    # In a session of its own the group would be an orphan, which ignores SIGTSTP.
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0) as run:
        try:
            pid = json.loads(run.stdout.readline().removeprefix(b"READY"))["pid"]
            for gap in range(0, 400, 2 if SOAK else 10):
                os.killpg(run.pid, signal.SIGCONT)
                end = time.perf_counter() + gap / 1e6
                while time.perf_counter() < end:
                    pass
                os.killpg(run.pid, signal.SIGTSTP)
                wait_until(lambda: thread_state(run.pid, run.pid) == "T", f"unknot stops after {gap} µs")
                wait_until(lambda: thread_state(pid, pid) in "tT", "the job stops")
        finally:
            os.killpg(run.pid, signal.SIGKILL)


class Terminal:
    def __init__(self):
        self.shell, self.line = pty.fork()
        if self.shell == 0:
            os.execve("/bin/bash", ["bash", "--norc", "--noediting", "-b", "-i"], environment(HISTFILE=""))
        self.unread = ""

    def enter(self, keys, awaited):
        """Gives what came before the awaited text, and that."""
        os.write(self.line, keys.encode())
        while not (found := re.search(f"(.*?){awaited}", self.unread, re.DOTALL)):
            assert select.select([self.line], [], [], TIMEOUT)[0], self.unread
            self.unread += os.read(self.line, 4096).decode()
        self.unread = self.unread[found.end() :]
        return found


@both_ways
def test_job_control_in_a_real_shell(options):
    terminal = Terminal()
    try:
        command = f"{UNKNOT} run {options} -- {SIGNALS[0]} {SIGNALS[1]}\n"
        pid = int(terminal.enter(command, r'"pid": (\d+)\}')[2])
        terminal.enter("\x03", "SIGINT")
        fcntl.ioctl(terminal.line, termios.TIOCSWINSZ, struct.pack("4H", 30, 90, 0, 0))
        assert "SIGINT" not in terminal.enter("", "SIGWINCH")[1]
        for _ in range(2):
            terminal.enter("\x1a", "Stopped")
            assert thread_state(pid, pid) in "tT"
            terminal.enter("fg\n", r"signals.py\s.*signals.py\s")
            assert "SIG" not in terminal.enter("hello\n", '"line": "hello"')[1]
        terminal.enter("\x04", r"[$#] ")
        assert not Path(f"/proc/{pid}").exists()
        terminal.enter(f"{UNKNOT} run {options} -- sed s/early/late/ &\n", "Stopped")
        terminal.enter("fg\nearly bird\n", "late bird")
        terminal.enter("\x03", r"[$#] ")
        terminal.enter("echo status $?\n", "status 130")
    finally:
        os.close(terminal.line)
        os.waitpid(terminal.shell, 0)
