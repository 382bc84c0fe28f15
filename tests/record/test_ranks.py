"""`unknot record` on a job: the rank that the others wait for, the files that it saves, and `unknot top`."""

import glob
import json
import re
import subprocess

import pytest

from harness.browser import Browser
from harness.jobs import Job
from harness.matrix import DEBIAN, newest_torch
from harness.processes import installed
from harness.program import wait_until
from harness.recordings import PACED_RANKS, recording
from harness.reports import unknot
from harness.settings import TIMEOUT, UNKNOT, environment, unavailable


def paced(scene, interpreter=DEBIAN):
    return Job(interpreter, scene, ranks=3, script=PACED_RANKS)


@pytest.fixture(scope="module")
def slow_job():
    with paced("always") as job:
        yield job


@pytest.fixture(scope="module")
def saved(slow_job, tmp_path_factory):
    path = tmp_path_factory.mktemp("recording") / "slow.json"
    path.write_text(json.dumps(recording(slow_job.pid, seconds=3)))
    return path


def test_the_slow_rank_is_named_with_its_cost_and_its_function(saved):
    slow, busy = json.loads(saved.read_text())["findings"][:2]
    assert (slow["kind"], slow["ranks"], busy["kind"]) == ("slow-rank", [1], "busy")
    assert re.search(r"costs ranks 0, 2 \d+% of their time; it takes longer in validate \(", slow["summary"])
    result = unknot("--fail-on-fault", saved)
    assert result.returncode == 0 and len(result.stdout.splitlines()) <= 58
    assert re.search(r"^rank 1 .* validate \(paced_ranks.py:\d+\)$", result.stdout, re.MULTILINE)


@pytest.mark.parametrize(
    ("scene", "words"), [("always", "is always late"), ("sometimes", "is late now and then")]
)
def test_how_often_it_is_late(scene, words):
    with paced(scene, newest_torch()) as job:
        slow = recording(job.pid, seconds=4)["findings"][0]
    assert slow["ranks"] == [1] and words in slow["summary"]


def test_equal_ranks_get_no_such_finding():
    with paced("equal") as job:
        assert [each["kind"] for each in recording(job.ranks[0], seconds=3)["findings"]] == ["busy"]


def test_a_rank_that_waits_for_its_data():
    with paced("data") as job:
        slow = recording(job.pid, seconds=3)["findings"][0]
    assert slow["ranks"] == [1] and any("the DataLoader takes" in line for line in slow["evidence"])


def test_the_recordings_of_several_hosts_merge(saved, tmp_path):
    whole = json.loads(saved.read_text())
    for process in whole["processes"]:
        part = {"format": "unknot/1", "processes": [{**process, "host": f"node{process['pid']}"}]}
        (tmp_path / f"{process['pid']}.json").write_text(json.dumps(part))
    merged = json.loads(unknot("record", "--json", *tmp_path.iterdir()).stdout)
    assert merged["findings"][0]["summary"] == whole["findings"][0]["summary"]


def test_a_later_recording_adds_to_an_earlier_one(slow_job, saved, tmp_path):
    later = tmp_path / "later.json"
    later.write_text(json.dumps(recording(slow_job.pid)))

    def seconds(*files):
        return float(re.search(r"Recorded for ([\d.]+) s", unknot("record", *files).stdout)[1])

    assert seconds(saved, later) == pytest.approx(seconds(saved) + seconds(later), abs=0.2)
    assert seconds(saved, saved) == seconds(saved)


def test_another_host_records_by_itself(slow_job):
    through = f"""sh -c 'exec "$@" {slow_job.pid}' sh"""
    result = unknot("record", "--json", "--duration=3", "--via", through)
    assert json.loads(result.stdout)["findings"][0]["ranks"] == [1], result.stderr


@pytest.mark.parametrize(
    "damage",
    [
        lambda profile: profile["node_callers"].__setitem__(0, 0),
        lambda profile: profile["node_frames"].__setitem__(0, -1),
        lambda profile: profile["node_frames"].pop(),
        lambda profile: profile["threads"][0]["counts"][0].update(stack=10**6),
        lambda profile: profile["threads"][0]["counts"][0].update(samples=-1),
    ],
)
def test_a_damaged_recording_is_refused(saved, damage):
    report = json.loads(saved.read_text())
    damage(report["processes"][0]["profile"])
    result = unknot("-", input=json.dumps(report))
    assert result.returncode == 1 and "out of range" in result.stderr


def test_collapsed_stacks_have_every_sample(saved):
    lines = unknot("record", saved, "--output=-").stdout.splitlines()
    profiles = [process["profile"] for process in json.loads(saved.read_text())["processes"]]
    samples = sum(
        count["samples"] for each in profiles for thread in each["threads"] for count in thread["counts"]
    )
    assert sum(int(line.rpartition(" ")[2]) for line in lines) == samples
    assert any(re.match(r"rank 1;thread \d+ MainThread;.*;train \(.*;validate \(", line) for line in lines)


def test_speedscope_opens_on_a_leading_thread(saved):
    file = json.loads(unknot("record", saved, "--rank=1", "--output=-", "--format=speedscope").stdout)
    first = file["profiles"][0]
    assert re.fullmatch(r"rank 1, thread \d+ MainThread", first["name"])
    assert sum(first["weights"]) == pytest.approx(first["endValue"])
    heaviest = max(zip(first["weights"], first["samples"], strict=True))[1]
    assert "validate" in [file["shared"]["frames"][index]["name"] for index in heaviest]


def test_gos_pprof_reads_the_file(saved, tmp_path):
    (pprof, *_) = glob.glob("/usr/lib/go-*/pkg/tool/*/pprof") or unavailable("Go's pprof")
    assert unknot("record", saved, "-o", tmp_path / "slow.pprof").returncode == 0

    def top(rank):
        command = [
            pprof,
            "-top",
            "-cum",
            "-symbolize=none",
            f"-tagfocus=rank=^{rank}$",
            tmp_path / "slow.pprof",
        ]
        return subprocess.check_output(
            command, text=True, timeout=TIMEOUT, env=environment(HOME=str(tmp_path))
        )

    assert "Type: wall" in top(1) and " validate\n" in top(1) and " validate\n" not in top(0)


def test_the_flame_graph_compares_zooms_and_searches(saved, tmp_path):
    hostile = "<img src=x onerror=alert(1)>'\"</script>"
    report = saved.read_text().replace('"forward"', json.dumps(hostile))
    page = tmp_path / "slow.html"
    assert unknot("record", "-", "--html", page, input=report).returncode == 0
    with Browser(tmp_path / "profile") as browser:
        browser.open(page)
        assert {"validate", hostile} <= set(browser.seen(".flame"))
        assert browser.find(".flame[title^=validate]").get_attribute("title").endswith("against 0.0%")
        browser.find("#flame-search").send_keys("valid")
        assert browser.seen(".flame.match") == ["validate"]
        assert browser.find("#flame-found").text.endswith("% of the time")
        browser.click(".flame[title^=validate]")
        assert hostile not in browser.seen(".flame")
        browser.click(".flame[title^=all]")
        assert hostile in browser.seen(".flame")
        browser.find("#flame-of").send_keys("rank 0")
        assert "validate" not in browser.seen(".flame") and "[waits for all_reduce]" in browser.seen(".flame")
        assert (browser.complaints(), browser.requests()) == ([], [page.as_uri()])


def test_top_shows_the_ranks_and_follows_keys(slow_job, tmp_path):
    def tmux(*words):
        command = [installed("tmux"), "-S", tmp_path / "tmux", "-f", "/dev/null", *words]
        return subprocess.run(
            command, capture_output=True, text=True, env=environment(), timeout=TIMEOUT
        ).stdout

    def shows(*texts):
        return wait_until(
            lambda: all(each in tmux("capture-pane", "-p") for each in texts), f"it shows {texts}"
        )

    script = f"{UNKNOT} top {slow_job.pid}; echo status $?; stty -a; exec sleep 3600"
    tmux("new-session", "-d", "-x", "110", "-y", "36", "sh", "-c", script)
    try:
        shows("Slow rank: rank 1", "Collectives", "by wall time", "q quit")
        tmux("send-keys", "c", "r")
        shows("by CPU time", "next rank (0)")
        tmux("send-keys", "q")
        shows("status 0", " icanon ")
        assert "Slow rank" not in tmux("capture-pane", "-p")
    finally:
        tmux("kill-server")
