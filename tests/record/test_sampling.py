"""What `unknot record` sees of one process, and that the process does not notice it."""

import contextlib
import json
import os
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from harness.matrix import DEBIAN, some_interpreters
from harness.program import Program, thread_state, wait_until
from harness.recordings import counts, python_calls, recording, shares, with_habit
from harness.reports import unknot
from harness.settings import BUILD, SOAK, TIMEOUT, UNKNOT, environment
from harness.supervised import NATIVE_JOB


def recorded(how, *options, interpreter=DEBIAN, seconds=1):
    with with_habit(interpreter, how) as program:
        found = recording(program.pid, *options, seconds=seconds)
    (process,) = found["processes"]
    return process, found["findings"][0]


def start_recording(program):
    command = [UNKNOT, "record", "--json", "--rate=2000", str(program.pid)]
    recorder = subprocess.Popen(command, stdout=subprocess.PIPE, env=environment(), process_group=0)

    def has_sampled():
        with contextlib.suppress(FileNotFoundError):
            files = Path(f"/proc/{recorder.pid}/fd").iterdir()
            return any("schedstat" in os.readlink(each) for each in files)

    wait_until(has_sampled, "it samples")
    return recorder


def test_the_functions_that_take_the_time_are_named_with_their_shares():
    with with_habit(DEBIAN, "known_shares") as program:
        found = recording(program.pid, "--rate=500", seconds=10 if SOAK else 3)
        spent = Counter()
        for function, seconds in map(str.split, (program.folder / "durations").read_text().splitlines()):
            spent[function] += float(seconds)
    (process,), finding = found["processes"], found["findings"][0]
    seen = shares(process, lambda count: python_calls(count)[-3:-2])
    for function in "parse", "augment", "rest":
        assert seen[(function,)] == pytest.approx(spent[function] / spent.total(), abs=0.12)
    assert finding["kind"] == "busy"
    assert (
        "% in compute_for (habits.py:" in finding["summary"] and "% in rest (habits.py:" in finding["summary"]
    )
    (callers,) = [line for line in finding["evidence"] if line.startswith("By the callers of compute_for: ")]
    assert callers.index("% in parse (") < callers.index("% in augment (")


def test_rounds_that_are_missed_are_counted_and_keep_the_last_sample():
    with with_habit(DEBIAN, "known_shares") as program, start_recording(program) as recorder:
        for _ in range(20):
            recorder.send_signal(signal.SIGSTOP)
            time.sleep(0.01)
            recorder.send_signal(signal.SIGCONT)
            time.sleep(0.01)
        recorder.send_signal(signal.SIGINT)
        (process,) = json.load(recorder.stdout)["processes"]
    profile = process["profile"]
    assert 0 < profile["missed"] < profile["rounds"]
    assert sum(count["samples"] for count in counts(process)) > profile["rounds"] - profile["missed"]


@pytest.mark.parametrize("interpreter", some_interpreters(3, seed=16), ids=str)
def test_python_and_native_frames_are_merged(interpreter):
    process, _ = recorded("called_back_from_c", interpreter=interpreter)
    wanted = ["deflate", "compress", "<lambda>", "c_outer", "called_back_from_c", "<module>"]
    stacks = shares(
        process, lambda count: tuple(f["function"] for f in count["frames"] if f["function"] in wanted)
    )
    assert stacks.most_common(1)[0][0] == tuple(wanted)


@pytest.mark.parametrize("interpreter", some_interpreters(2, seed=17), ids=str)
def test_a_wait_for_a_lock_names_it_and_its_holder(interpreter):
    process, finding = recorded("contending", interpreter=interpreter, seconds=2)
    (refresher,) = [each["tid"] for each in process["threads"] if each["name"] == "refresher"]
    waits = shares(process, lambda count: (count.get("wait"), count.get("name"), count.get("holder")))
    assert waits.most_common(1)[0][0] == ("python-lock", "cache_lock", refresher)
    assert any("Lock cache_lock" in line and '"refresher"' in line for line in finding["evidence"])


def test_waiting_for_the_gil():
    process, finding = recorded("sharing_the_gil", seconds=2)
    (hog,) = [each["tid"] for each in process["threads"] if each["name"] == "hog"]
    assert ("gil", hog) in shares(process, lambda count: (count.get("wait"), count.get("holder")))
    assert any("waiting for the GIL" in line for line in finding["evidence"])


def test_garbage_collection():
    process, finding = recorded("collecting", seconds=2)
    assert shares(process, lambda count: count.get("collecting_garbage"))[True] > 0.5
    assert any("goes to garbage collection" in line for line in finding["evidence"])


def test_a_new_code_object_at_an_old_address_has_its_own_name():
    process, _ = recorded("changing_functions", seconds=2)
    frames = {(each["function"], each["line"]) for each in process["profile"]["frames"]}
    assert {each for each in frames if each[0] in ("first", "second")} == {("first", 1), ("second", 2)}


def test_threads_that_start_meanwhile_have_their_python_frames():
    process, finding = recorded("starting_threads", seconds=2)
    assert sum("augment" in python_calls(count) for count in counts(process)) > 2
    assert "compute_for" in finding["summary"]


def test_sleeping_threads_are_counted_and_not_woken():
    def switches():
        return [Path(f"/proc/{program.pid}/task/{tid}/schedstat").read_text() for tid in sleepers]

    with with_habit(DEBIAN, "beside_sleepers") as program:
        wait_until(
            lambda: "known_shares" in unknot("bt", "--no-stop", program.pid).stdout, "all have started"
        )
        sleepers = program.tids()[1:]
        wait_until(lambda: "the GIL" not in unknot("threads", "--no-stop", program.pid).stdout, "all wait")
        program.wait_until_asleep(sleepers)
        before = switches()
        found = recording(program.pid)
        assert switches() == before
    (process,) = found["processes"]
    asleep = [count for count in counts(process) if count["thread"]["tid"] in sleepers]
    assert [(each["wait"], each["samples"]) for each in asleep] == [
        ("event", process["profile"]["rounds"])
    ] * 50
    assert "threading.py" not in found["findings"][0]["summary"]


def test_a_process_that_does_nothing_is_blocked():
    with with_habit(DEBIAN, "sleeping") as program:
        (finding,) = recording(program.wait_until_asleep().pid, seconds=0.5)["findings"]
    assert finding["kind"] == "blocked" and "100% in sleeping (habits.py:" in finding["summary"]


def test_a_native_program():
    with Program(NATIVE_JOB, "compute", ready=False) as program:
        (process,) = recording(program.pid, seconds=2)["processes"]
    assert shares(process, lambda count: "main" in [f["function"] for f in count["frames"]], None)[True] > 0.9


def test_without_a_stop_python_frames_remain():
    with with_habit(DEBIAN, "known_shares") as program:
        found = recording(program.pid, "--no-stop")
    assert "compute_for" in found["findings"][0]["summary"]
    assert "lack native frames" in found["warnings"][0]


def test_ctrl_c_ends_it_with_a_report():
    with with_habit(DEBIAN, "known_shares") as program, start_recording(program) as recorder:
        recorder.send_signal(signal.SIGINT)
        assert json.load(recorder.stdout)["processes"][0]["profile"]["rounds"] > 0
        assert recorder.wait(TIMEOUT) == 0


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTSTP])
def test_the_program_runs_on_whatever_becomes_of_unknot(number):
    with with_habit(DEBIAN, "sharing_the_gil") as program:
        for _ in range(30 if SOAK else 3):
            with start_recording(program) as recorder:
                try:
                    recorder.send_signal(number)
                    wait_until(lambda: thread_state(recorder.pid, recorder.pid) in "TZ", "it has stopped")
                    wait_until(
                        lambda: all(thread_state(program.pid, tid) != "t" for tid in program.tids()),
                        "they run",
                    )
                finally:
                    recorder.kill()


@pytest.mark.parametrize("kind", ["churn", "exec", "vfork", "headless"])
def test_awkward_processes(kind):
    with Program(BUILD / "fixtures/awkward", kind) as program:
        result = unknot("record", "--duration=1", "--rate=1000", program.pid)
        assert result.returncode in ((0, 1) if kind == "exec" else (0,)), result.stderr
        assert program.process.poll() is None


def test_a_command_is_recorded_through_its_wrapper_until_it_ends():
    script = "import sys, time\ndef load():\n while time.process_time() < 1.5: pass\nload(); sys.exit(7)"
    result = unknot("record", "--", "sh", "-c", 'exec "$@"', "sh", DEBIAN.path, "-c", script)
    assert result.returncode == 0 and "% in load (<string>:3)" in result.stdout
    assert "the command ended with status 7" in result.stderr


def test_a_command_that_outlasts_the_duration_is_ended():
    result = unknot("record", "--duration=1", "--", "sh", "-c", "sleep 3600; echo survived")
    assert result.returncode == 0 and "survived" not in result.stdout.splitlines()


def test_an_exec_by_another_thread_leaves_nothing_traced():
    """The many arguments make the exec last. A traced shell would stop at its first SIGCHLD."""
    script = """
import os, threading, time
def start_shell():
    time.sleep(0.6)
    os.execv("/bin/sh", ["sh", "-c", "sleep 0.1; sleep 0.1; exit 7", *"x" * 50000])
threading.Thread(target=start_shell).start()
time.sleep(3600)
"""
    assert "ended with status 7" in unknot("record", "--rate=1000", "--", DEBIAN.path, "-c", script).stderr


def test_a_commands_orphans_are_collected():
    script = "orphan=$(sleep 0.2 >/dev/null & echo $!); while kill -0 $orphan; do sleep 0.1; done; exit 7"
    assert "ended with status 7" in unknot("record", "--", "sh", "-c", script).stderr


def test_a_command_outlives_a_hangup_under_nohup_and_has_time_after_ctrl_c():
    script = """
import os, signal, time
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    os.killpg(0, signal.SIGHUP)
    time.sleep(1)
    os.killpg(0, signal.SIGINT)
    time.sleep(3600)
except KeyboardInterrupt:
    time.sleep(1)
    print("checkpoint", "saved")
"""
    command = ["nohup", UNKNOT, "record", "--", DEBIAN.path, "-c", script]
    output = subprocess.check_output(command, text=True, env=environment(), process_group=0, timeout=TIMEOUT)
    assert output.startswith("checkpoint saved\n")


@pytest.mark.parametrize("option", ["--save", "--html", "--output"])
@pytest.mark.parametrize(
    ("place", "complaint"), [("absent/file", "Make its folder first"), (".", "it is a folder")]
)
def test_a_file_that_cannot_be_saved_is_refused_before_the_recording(option, place, complaint, tmp_path):
    started = tmp_path / "started"
    result = unknot("record", option, tmp_path / place, "--", "touch", started)
    assert result.returncode == 1
    assert complaint in result.stderr
    assert not started.exists()


def test_a_long_write_is_not_cut_short():
    with with_habit(DEBIAN, "writing_much") as program:
        with start_recording(program.wait_until_at_rest()) as recorder:
            program.process.stdin.write(b"read\n")
            account = program.next_account()
            recorder.kill()
    assert account == {"short": 0}


def test_a_thread_that_has_ended_can_be_chosen_and_a_wrong_choice_loses_no_recording(tmp_path):
    saved = tmp_path / "saved.json"
    with with_habit(DEBIAN, "starting_threads") as program:
        result = unknot("record", "--duration=2", "--rank=3", "--save", saved, program.pid)
        (tmp_path / "look.json").write_text(unknot("--json", program.pid).stdout)
    assert result.returncode == 2 and "no process has rank 3" in result.stderr
    (process,) = json.loads(saved.read_text())["processes"]
    worker = next(count["thread"]["tid"] for count in counts(process) if "augment" in python_calls(count))
    assert " augment " in unknot("record", saved, "--thread", worker).stdout
    mixed = unknot("why", saved, tmp_path / "look.json")
    assert mixed.returncode == 1 and "only with other recordings" in mixed.stderr


@pytest.mark.parametrize(
    ("words", "status", "complaint"),
    [
        ("record --rate 0 1", 2, "--rate takes"),
        ("record --duration 0 1", 2, "above 0"),
        ("record --format svg -o x 1", 2, "collapsed, speedscope or pprof"),
        ("record --format pprof 1", 2, "needs --output"),
        ("record --json -o - 1", 2, "standard output"),
        ("record 1 -- true", 2, "not both"),
        ("record -- no-such-program", 1, "cannot run"),
        ("top -- true", 2, "needs a terminal"),
    ],
)
def test_wrong_usage(words, status, complaint):
    result = unknot(*words.split())
    assert result.returncode == status and complaint in result.stderr
