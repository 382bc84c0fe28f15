"""`unknot job --hosts --via`, with a launcher that plays hosts of every temper."""

import json
import os
import pty
import signal
import subprocess
from pathlib import Path

import pytest

from harness.program import wait_until
from harness.reports import unknot
from harness.settings import TIMEOUT, UNKNOT, environment

# A host is named for its temper and its rank.
LAUNCHER = r"""#!/bin/sh
host=$1; shift
rank=$(echo "$host" | sed 's/.*[^0-9]0*\([0-9][0-9]*\)$/\1/')
report() {
  printf '{"format": "unknot/1", "warnings": ["process %s is slow"], "processes": [' "$rank"
  printf '{"pid": 7, "host": "pod", "rank": %s, "threads": [{"tid": 7, "frames": []}]}]}\n' "$rank"
}
stall() { trap '' TERM; sleep 3600 & echo $$ $! >"$host.new"; mv "$host.new" "$host.pids"; wait; }
case $host in
  banner*) printf '\033[1m\377\376{ Welcome\n{"motd": ['; report ;;
  pretty*) report | /usr/bin/python3 -m json.tool --sort-keys ;;
  lingers*) report; stall ;;
  stalls*) stall ;;
  flood*) exec yes ;;
  shouts*) yes | head -c 5000000 >&2; report ;;
  garbage*) printf '\033[2J{]\n' ;;
  cut*) report | head -c 70 ;;
  down*) echo "ssh: connect to host $host port 22: No route to host" >&2; exit 255 ;;
  idle*) echo "unknot: no job found" >&2; exit 1 ;;
  bare*) [ "$1" = unknot ] || { echo "exec: \"$1\": no such file or directory" >&2; exit 1; }; report ;;
  busy*) [ -e tried ] || { : >tried; echo "kex_exchange_identification: reset" >&2; exit 255; }; report ;;
  counts*) mkdir "at/$host"; ls at | wc -l >>crowd; sleep 0.05; rmdir "at/$host"; report ;;
  shell*) exec sh -c "$*" ;;
  direct*) [ "$1" = -- ] && shift; exec "$@" ;;
  *) report ;;
esac
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "launcher").write_text(LAUNCHER)
    (tmp_path / "launcher").chmod(0o755)
    return tmp_path


def ask(folder, hosts, *options, via="./launcher {}"):
    return unknot("job", "--json", f"--hosts={hosts}", "--via", via, *options, cwd=folder)


def places(result):
    assert result.returncode == 0, result.stderr
    return [(process["host"], process["rank"]) for process in json.loads(result.stdout)["processes"]]


def assert_ended(path):
    def has_ended(pid):
        try:
            return ") Z " in Path(f"/proc/{pid}/stat").read_text()
        except (FileNotFoundError, ProcessLookupError):
            return True

    wait_until(lambda: all(map(has_ended, path.read_text().split())), "the launcher and its child have ended")


def test_a_host_list_is_read_as_slurm_writes_it(folder):
    result = ask(folder, "down[08-10,3],me@gpu7 down[1-2]c[0-1]\n10.0.0.[5-6],[fe80::12],down09,")
    names = "down08 down09 down10 down3 me@gpu7 down1c0 down1c1 down2c0 down2c1 10.0.0.5 10.0.0.6 fe80::12"
    assert [host["name"] for host in json.loads(result.stdout)["hosts"]] == names.split()
    assert "down[3,08-10],down1c[0-1],down2c[0-1] did not answer" in result.stderr


@pytest.mark.parametrize(
    "hosts",
    [
        "",
        "-oX",
        "me@-oX",
        "a;b",
        "$(b)",
        "a'b",
        "n[",
        "n]",
        "n[]",
        "n[3-1]",
        "n[a]",
        "n[0-999]c[0-999]",
        "n[0-4000000000]",
    ],
)
def test_a_bad_host_list_is_refused(folder, hosts):
    result = unknot("job", "--via", "./launcher", "--hosts", hosts, cwd=folder)
    assert (result.returncode, result.stdout) == (2, ""), result.stderr


@pytest.mark.parametrize(
    "words",
    [
        ["--via", "x {}"],
        ["--via", " "],
        ["--hosts=a", "--via=true", "--timeout=0"],
        ["--hosts=a", "--via=true", "--parallel=0"],
        ["--slurm=x"],
    ],
)
def test_wrong_usage(words):
    assert unknot("job", *words).returncode == 2


def test_no_host_spoils_the_report_of_the_others(folder):
    good = ["banner0", "pretty1", "shouts2", "bare3", "busy4"]
    result = ask(folder, ",".join(good) + ",flood5,garbage6,cut7,down[08-40],idle41")
    assert places(result) == [(name, rank) for rank, name in enumerate(good)]
    report = json.loads(result.stdout)
    assert sum("failure" in host for host in report["hosts"]) == 36 and report["hosts"][-1] == {
        "name": "idle41"
    }
    flood, garbage, cut, down, slow, idle = report["warnings"]
    assert flood.startswith("flood5 did not answer: it printed over 4 MiB")
    assert "status 0 and no report" in garbage and "\x1b" not in result.stderr
    assert "cut off" in cut
    assert down.startswith("down[08-40] did not answer: ssh: connect") and "Check that it is up" in down
    assert slow == "banner0,bare3,busy4,pretty1,shouts2: process 0 is slow"
    assert idle == "idle41: no job runs there"


def test_a_slow_host_costs_a_timeout(folder):
    def ask_within(seconds):
        result = ask(folder, "stalls0,lingers1,node2", "--timeout", seconds)
        return (
            result if result.stdout.count('"host"') == 2 and len(list(folder.glob("*.pids"))) == 2 else None
        )

    # On a loaded machine, one second may be too short for any host.
    result = next(filter(None, map(ask_within, [1, 10, 60])))
    assert places(result) == [("lingers1", 1), ("node2", 2)]
    assert "stalls0 did not answer: timed out" in result.stderr and "--timeout" in result.stderr
    assert_ended(folder / "stalls0.pids")


def test_no_report_at_all_is_an_error(folder):
    for hosts, via, phrase in [
        ("down[1-2]", "./launcher", "no host answered"),
        ("down1,idle2", "./launcher", "no job on the 1 host that answered"),
        ("node[1-9]", "./absent", "node[1-9] did not answer: cannot start ./absent"),
    ]:
        result = ask(folder, hosts, via=via)
        assert (result.returncode, result.stdout) == (1, "") and phrase in result.stderr


def test_only_so_many_hosts_are_asked_at_once(folder):
    (folder / "at").mkdir()
    assert len(places(ask(folder, "counts[1-12]", "--parallel", 3))) == 12
    assert max(map(int, (folder / "crowd").read_text().split())) <= 3


def test_two_names_of_one_machine_count_once(folder):
    result = ask(folder, "node1,alias1")
    assert places(result) == [("node1", 1)] and "alias1: the same processes as on node1" in result.stderr


def test_a_launcher_may_know_its_host_itself(folder):
    assert places(unknot("job", "--json", "--via", "./launcher node4", cwd=folder)) == [("pod", 4)]


@pytest.mark.parametrize("host, via", [("shell1", "./launcher"), ("direct1", "./launcher --")])
def test_words_arrive_whole_with_and_without_a_shell(folder, host, via):
    program = folder / "my unknot"
    program.write_text('#!/bin/sh\nprintf "%s\\n" "$@" >words\nexec ./launcher node1\n')
    program.chmod(0o755)
    odd = "it's $HOME; *"
    result = ask(folder, host, "--remote-unknot", program, "--id", odd, "--samples", 2, "--locals", via=via)
    assert places(result) == [(host, 1)]
    words = (folder / "words").read_text().splitlines()
    assert words == ["job", "--json", "--samples=2", f"--id={odd}", "--locals"]


def test_progress_is_shown_and_ctrl_c_leaves_nothing_behind(folder):
    ours, theirs = pty.openpty()
    command = [
        UNKNOT,
        "job",
        "--hosts",
        "node1,down2,stalls[3-4]",
        "--via",
        "./launcher",
        "--timeout",
        str(TIMEOUT),
    ]
    options = {
        "cwd": folder,
        "env": environment(),
        "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    }
    with subprocess.Popen(command, stderr=theirs, **options) as process:
        os.close(theirs)
        shown = b""
        while b"1 of 4 hosts answered, 1 failed; waiting for stalls[3-4]" not in shown:
            shown += os.read(ours, 1000)
        wait_until(lambda: len(list(folder.glob("*.pids"))) == 2, "both hosts stall")
        process.send_signal(signal.SIGINT)
        assert process.wait(TIMEOUT) == -signal.SIGINT
    os.close(ours)
    for path in folder.glob("*.pids"):
        assert_ended(path)
