"""`unknot.watch()` and `unknot watch`."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness.matrix import DEBIAN, interpreter
from harness.package import package_environment
from harness.program import Program, wait_until
from harness.reports import unknot
from harness.settings import TIMEOUT, UNKNOT
from harness.supervised import saved_reports

IMPORTS = "import datetime, os, signal, subprocess, sys, time, unknot\nfrom python import hangs\n"


@contextlib.contextmanager
def running(script, folder, python=DEBIAN, **variables):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [python.path, "-W", "error::RuntimeWarning", "-c", IMPORTS + script]
    env = package_environment(**variables)
    with subprocess.Popen(
        command, cwd=folder, env=env, text=True, start_new_session=True, **pipes
    ) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def output_of(script, folder, **options):
    with running(script, folder, **options) as process:
        out, err = process.communicate(timeout=TIMEOUT)
    assert process.returncode == 0, err
    return out


def has_ended(pid):
    return not Path(f"/proc/{pid}/exe").exists()


def await_report(folder, occasion):
    return wait_until(lambda: saved_reports(folder, occasion), f"there is a {occasion} report")[0]


@pytest.mark.parametrize(
    ("hang", "series"), [("deadlock", "3.8"), ("deadlock", "3.15"), ("deadlock_on_the_gil", "3.11")]
)
def test_a_hang_is_reported_and_the_helper_ends_with_its_process(tmp_path, hang, series):
    script = f"print(unknot.watch(stall=0.5, output='reports').pid, flush=True); hangs.{hang}()"
    with running(script, tmp_path, interpreter(series)) as process:
        helper = int(process.stdout.readline())
        report = await_report(tmp_path / "reports", "stall")
        assert [each["pid"] for each in report["processes"]] == [process.pid]
        assert report["findings"][0]["kind"] == "deadlock" and process.poll() is None
        process.kill()
        assert "Deadlock" in process.communicate(timeout=TIMEOUT)[1]
        wait_until(lambda: has_ended(helper), "the helper has ended")


def test_a_working_process_is_left_alone_and_gains_no_child(tmp_path):
    script = """
unknot.watch(stall=datetime.timedelta(seconds=1), kill=True)
total = 0
while time.process_time() < 1.5:
    total += sum(sorted(range(1000)))
try:
    os.wait()
except ChildProcessError:
    print("no child")
"""
    assert output_of(script, tmp_path) == "no child\n" and not list(tmp_path.iterdir())


def test_kill_also_ends_a_child_that_outlives_its_parent(tmp_path):
    script = """
child = subprocess.Popen(["sleep", "3600"], preexec_fn=lambda: signal.signal(signal.SIGTERM, signal.SIG_IGN))
unknot.watch(stall="500ms", kill=True, grace=0.2)
print(child.pid, flush=True)
child.wait()
"""
    with running(script, tmp_path) as process:
        child, errors = process.communicate(timeout=TIMEOUT)
        assert process.returncode == -signal.SIGTERM and "sending SIGKILL" in errors
    assert [each["pid"] for each in saved_reports(tmp_path)[0]["processes"]] == [process.pid, int(child)]


def test_the_program_can_clean_up_after_sigterm(tmp_path):
    script = """
signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
try:
    with unknot.watch(stall=0.5, kill=True, grace=3600):
        time.sleep(3600)
finally:
    print("saved")
"""
    assert output_of(script, tmp_path) == "saved\n"


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_a_worker_that_imports_the_script_again_gets_no_helper(tmp_path, method):
    (tmp_path / "train.py").write_text(f"""
import multiprocessing, unknot
watch = unknot.watch()
def is_watched():
    with watch:
        return watch.running
if __name__ == "__main__":
    with multiprocessing.get_context("{method}").Pool(1) as pool:
        print(pool.apply(is_watched), is_watched())
""")
    assert output_of("os.execv(sys.executable, [sys.executable, 'train.py'])", tmp_path) == "False True\n"


@pytest.mark.parametrize("options", [[], ["--no-trace"]])
def test_two_watchers_do_not_take_each_others_looks_for_progress(tmp_path, options):
    script = """
import threading
threading.Thread(target=threading.Event().wait).start()
unknot.watch(stall=1, output="inner")
threading.Event().wait()
"""
    outer = [UNKNOT, "run", "--stall=1", "--kill", "--output=outer", *options]
    command = [*outer, "--", DEBIAN.path, "-c", IMPORTS + script]
    with running(f"os.execv({str(UNKNOT)!r}, {list(map(str, command))!r})", tmp_path) as process:
        assert process.wait(TIMEOUT) == 124
    assert len(saved_reports(tmp_path / "outer", "stall")[0]["processes"]) == 1


def test_a_containers_first_process_is_told_that_it_cannot_be_killed(tmp_path):
    container = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc", "--kill-child"]
    command = [*container, DEBIAN.path, "-c", "import unknot; unknot.watch(kill=True)"]
    result = subprocess.run(
        command, cwd=tmp_path, env=package_environment(), capture_output=True, text=True, timeout=TIMEOUT
    )
    assert result.returncode == 0 and "RuntimeWarning" in result.stderr and "--init" in result.stderr


def test_the_helper_is_no_rank_and_survives_the_jobs_signals(tmp_path):
    script = "signal.signal(signal.SIGINT, signal.SIG_IGN); print(unknot.watch(0).pid, flush=True); input()"
    with running(script, tmp_path, RANK="0", WORLD_SIZE="1") as process:
        helper = int(process.stdout.readline())
        assert b"RANK" not in Path(f"/proc/{helper}/environ").read_bytes()
        os.killpg(process.pid, signal.SIGINT)
        os.kill(helper, signal.SIGUSR1)
        os.kill(helper, signal.SIGUSR2)
        assert await_report(tmp_path, "signal")["processes"][0]["rank"] == 0


def test_stopping_replacing_and_forking(tmp_path):
    script = """
first = unknot.watch()
with unknot.watch() as second:
    if os.fork() == 0:
        second.stop()
        os._exit(0)
    os.wait()
    print(first.running, second.running)
print(second.running)
second.stop()
"""
    assert output_of(script, tmp_path).split() == ["False", "True", "False"]


def test_errors_come_at_once_and_leave_the_earlier_helper(tmp_path):
    script = """
first = unknot.watch()
for options in {"stall": "soon"}, {"output": "/proc/none"}, {"rules": "absent.toml"}:
    try:
        unknot.watch(**options)
    except unknot.Error as error:
        print(type(error).__name__, error.cause)
print(first.running)
"""
    stall, output, rules, is_running = output_of(script, tmp_path).splitlines()
    assert stall == "UsageError --stall takes a duration, not `soon`"
    assert output.startswith("TargetError reports cannot be saved in /proc/none")
    assert "absent.toml" in rules and is_running == "True"


def test_the_command_watches_a_running_process(tmp_path):
    with Program.python(DEBIAN, "demo/deadlock.py") as program:
        result = unknot("watch", "--stall", 0.5, "--kill", program.pid, cwd=tmp_path)
        assert result.returncode == 124 and "Deadlock (proven)" in result.stderr
        assert program.process.wait(TIMEOUT) == -signal.SIGTERM


def test_the_command_ends_with_the_process(tmp_path):
    with Program.python(DEBIAN, "demo/deadlock.py") as program:
        with subprocess.Popen([UNKNOT, "watch", "--stall=0.5", str(program.pid)], cwd=tmp_path) as watcher:
            await_report(tmp_path, "stall")
            program.process.kill()
            assert watcher.wait(TIMEOUT) == 0


@pytest.mark.parametrize(("words", "status"), [([], 2), (["core"], 2), (["0"], 2), (["99999999"], 1)])
def test_the_command_needs_a_process(words, status, tmp_path):
    assert unknot("watch", *words, cwd=tmp_path).returncode == status
