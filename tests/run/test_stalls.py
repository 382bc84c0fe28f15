"""`unknot run` reports a job that stands still, and leaves one that makes progress in peace."""

import contextlib
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness.program import wait_until
from harness.reports import functions, threads, unknot
from harness.settings import FIXTURES, SOAK, TIMEOUT, UNKNOT
from harness.supervised import NATIVE_JOB, Supervised, paced, saved_reports

STILL = {
    **{how: paced(how) for how in ("deadlocked_with_heartbeat", "starved_with_heartbeat", "keeping_the_gil")},
    **{how: paced(how) for how in ("polling", "polling_a_child", "polling_in_tasks", "spinning")},
    **{
        how: paced(how)
        for how in ("polling_under_other_names", "polling_in_a_task", "spinning_on_a_function")
    },
    **{how: [NATIVE_JOB, how] for how in ("spin_on_flag", "spin_with_yield", "spin_on_lock")},
    "shell": ["sh", "-c", "until [ -e done ]; do sleep 0.2; done"],
}
MOVING = [
    [paced("computing"), paced("counting_slowly"), paced("printing_slowly"), paced("reading_slowly")],
    [paced("computing_in_threads"), paced("joining_a_slow_thread"), paced("awaiting_a_slow_pool")],
    [[NATIVE_JOB, "compute"], paced("consuming_slowly"), paced("awaiting_slowly")],
    [paced("awaiting_each_name"), paced("gathering_slowly"), paced("awaiting_a_slow_threads_event")],
    [
        paced("counting_timesteps"),
        paced("counting_up_to_a_limit"),
        paced("counting_in_an_attribute"),
        paced("computing_in_a_condition"),
    ],
]


@pytest.mark.parametrize("how", STILL)
def test_a_job_that_stands_still_is_reported(how):
    with Supervised("--stall 0.5", STILL[how]) as job:
        report = job.await_report("stall")
        assert job.process.poll() is None
        assert how == "shell" or how in functions(threads(report)[0])
        assert threads(report)[0]["end"] == "complete"


@pytest.mark.parametrize("commands", MOVING)
def test_a_job_that_makes_progress_is_not(commands):
    """It outlasts a job that was started later, stands still, and has twice as long."""
    with contextlib.ExitStack() as stack:
        jobs = [stack.enter_context(Supervised("--stall 2", command)) for command in commands]
        with Supervised(f"--stall {20 if SOAK else 4.5}", ["sleep", "3600"]) as still:
            still.await_report("stall")
        for job in jobs:
            assert (job.process.poll(), job.errors()) == (None, "")


@pytest.mark.parametrize("options", ["", "--no-trace"])
def test_each_stall_gets_one_report_in_three_forms(options):
    with Supervised(f"--stall 0.3 {options}", paced("stalling_twice")) as job:
        first = job.await_report("stall")
        job.ask_for_report()
        assert len(job.reports("stall")) == 1
        job.process.stdin.write(b"\n")
        second = job.await_report("stall", 2)
        job.process.stdin.close()
        assert job.process.wait(TIMEOUT) == 0
        assert job.process.stdout.read() == b"step\n"
        assert "makes progress again" in job.errors()
        for report in first, second:
            assert {"stalling_twice", "Py_BytesMain"} <= set(functions(threads(report)[0]))
        paths = list(job.folder.glob("unknot-stall-*"))
        assert sorted(path.suffix for path in paths) == [".html", ".html", ".json", ".json", ".txt", ".txt"]
        for path in paths:
            assert str(path) in job.errors()
            assert "stalling_twice" in path.read_text()
            assert path.stat().st_mode & 0o777 == 0o600
            if path.suffix == ".json":
                assert "stalling_twice" in unknot(path).stdout


def test_the_kernels_io_thread_is_not_asked_to_stop():
    with Supervised("", ["/usr/bin/python3", FIXTURES / "harm/io_ring.py"], ready=True) as job:
        report = job.ask_for_report()
    assert report["warnings"] == []
    assert threads(report)[0]["end"] == "complete"


def test_kill_ends_the_whole_tree_after_the_report():
    script = "(setsid sleep 3600 &); (trap '' TERM; exec sleep 3601) & exec sleep 3602"
    with Supervised("--stall 1 --kill --grace 0.2 -o new/folder", ["sh", "-c", script]) as job:
        assert job.process.wait(TIMEOUT) == 124
        (report,) = saved_reports(job.folder / "new/folder")
        assert sorted(each["command"] for each in report["processes"]) == [f"sleep 360{i}" for i in range(3)]
        assert "SIGKILL" in job.errors()
        for process in report["processes"]:
            stat = Path(f"/proc/{process['pid']}/stat")
            wait_until(lambda stat=stat: not stat.exists() or ") Z" in stat.read_text(), "it is gone")


def test_it_needs_no_root():
    as_nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] * (os.getuid() == 0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        command = ["sh", "-c", f"{shutil.copy(NATIVE_JOB, folder)} crash_in_many_threads; exec sleep 3600"]
        options = f"--stall 1 --kill -o {folder}"
        with Supervised(options, command, launcher=as_nobody, program=shutil.copy(UNKNOT, folder)) as job:
            assert job.process.wait(TIMEOUT) == 124
        crash, stall = saved_reports(folder)
        assert crash["processes"][0]["signal"]["name"] == signal.SIGSEGV.name
        assert "clock_nanosleep" in " ".join(filter(None, functions(threads(stall)[0])))
