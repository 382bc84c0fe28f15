"""`unknot.look` and `python -m unknot`."""

import html
import os
import pickle
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import reports
from harness.matrix import DEBIAN, interpreter
from harness.package import PACKAGE, package_environment
from harness.program import Program
from harness.settings import TIMEOUT, UNKNOT


@pytest.fixture
def unknot(monkeypatch):
    monkeypatch.syspath_prepend(PACKAGE)
    monkeypatch.setenv("PATH", package_environment()["PATH"])
    return __import__("unknot")


@pytest.fixture(scope="module")
def deadlock():
    with Program.python(DEBIAN, "demo/deadlock.py") as program:
        yield program.wait_until_asleep()


def python(*words, using=DEBIAN, **variables):
    env = package_environment(**variables)
    return subprocess.run(
        [using.path, *map(str, words)], capture_output=True, text=True, timeout=TIMEOUT, env=env
    )


def test_a_process_becomes_objects(unknot, deadlock):
    report = unknot.look(deadlock.pid, locals=True)
    finding, (process,) = report.findings[0], report.processes
    assert (finding.kind, finding.certainty, process.pid) == ("deadlock", "proven", deadlock.pid)
    assert {thread.name for thread in finding.threads} == {"MainThread", "checkpoint"}
    assert sorted(each.tid for group in report.groups for each in group.threads) == deadlock.tids()
    frame = next(each for each in process.threads[0].frames if each.kind == "python")
    assert (frame.qualname, frame.locals["name"]) == ("Metrics.record", "'loss'")
    assert "name = 'loss'" in report.text("bt") and "checkpoint" in report.text("threads")


def test_options_that_leave_out_threads_or_change_the_status(unknot, deadlock):
    report = unknot.look(deadlock.pid, options=["--thread", "checkpoint", "--fail-on-fault"])
    assert [thread.name for thread in report.findings[0].threads] == ["checkpoint"]


def test_a_saved_report_reads_as_in_the_shell(unknot, deadlock, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("COLUMNS", raising=False)
    live = unknot.look(deadlock.pid)
    for name in (str(deadlock.pid + 10**7), "--full"):
        Path(name).write_text(live.json())
        assert unknot.look(Path(name)).data == live.data
    assert str(unknot.look("--full")) == live.text() == reports.unknot("./--full").stdout
    whole = live.text()
    monkeypatch.setenv("COLUMNS", "40")
    assert live.text() == whole


def test_a_core_and_a_pasted_text(unknot, deadlock, tmp_path):
    assert unknot.look(deadlock.gcore()).findings[0].kind == "deadlock"
    dump = python("-c", "import faulthandler; faulthandler.dump_traceback()").stderr
    (tmp_path / "dump.txt").write_text(
        dump.replace("Current thread", "Thread") + "\n" + dump.replace("0x0", "0x1")
    )
    report = unknot.look(tmp_path / "dump.txt")
    grouped = [id(each) for group in report.groups for each in group.threads]
    assert sorted(grouped) == sorted(id(each) for process in report.processes for each in process.threads)
    assert len(grouped) == 2


def test_a_notebook_gets_the_page_in_a_frame(unknot, deadlock):
    report = unknot.look(deadlock.pid)
    shown = re.fullmatch(
        r'<iframe sandbox="allow-scripts" [^<>]* srcdoc="([^"<>]*)"></iframe>', report._repr_html_()
    )
    assert html.unescape(shown[1]) == report.html() and "2 threads wait for each other" in report.html()


def test_errors_carry_the_cause(unknot, deadlock, tmp_path, monkeypatch):
    with pytest.raises(unknot.TargetError, match="no such process: 99999999") as caught:
        unknot.look(99999999)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.cause, error.status) == ("no such process: 99999999", 1) and "ps" in error.remedy
    with pytest.raises(unknot.TargetError, match="absent"):
        unknot.look(tmp_path / "absent")
    with pytest.raises(unknot.UsageError, match="--samples"):
        unknot.look(deadlock.pid, samples=0)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(unknot.ProgramNotFoundError, match="PATH"):
        unknot.look(deadlock.pid)


def test_the_distributions_own_program_comes_before_the_path(tmp_path):
    info = tmp_path / "lib/site-packages/unknot-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: unknot\nVersion: 1\n")
    (info / "RECORD").write_text("../../bin/unknot,,\n")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/unknot").touch()
    result = python(
        "-c", "import unknot; print(unknot.program_path())", PYTHONPATH=f"{PACKAGE}:{info.parent}"
    )
    assert result.stdout == f"{tmp_path}/bin/unknot\n", result.stderr


@pytest.mark.parametrize("series", ["3.8", "3.15"])
def test_a_process_looks_at_itself(series):
    script = "import os, unknot; print(unknot.look(os.getpid(), samples=1).text('bt', full=True))"
    result = python("-W", "error", "-c", script, using=interpreter(series))
    assert re.search(r"Py +look ", result.stdout) and result.stderr == ""


def test_the_module_is_the_program():
    assert python("-m", "unknot", "--version").stdout == reports.unknot("--version").stdout
    assert python("-m", "unknot", "--nonsense").returncode == 2
    missing = python("-m", "unknot", PATH=os.devnull)
    assert missing.returncode == 1 and missing.stderr.startswith(f"unknot: the program `{UNKNOT.name}`")


def test_a_job_does_not_inherit_what_python_ignores(tmp_path):
    result = python("-m", "unknot", "run", "-o", tmp_path, "--", "sh", "-c", "kill -PIPE $$")
    assert result.returncode == -signal.SIGPIPE
