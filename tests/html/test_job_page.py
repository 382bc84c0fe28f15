"""The page of a real hung DDP job, and of larger ones that are simulated from it."""

import json

import pytest

from harness import matrix
from harness.jobs import Job
from harness.reports import unknot
from harness.settings import SOAK

ENTER, RIGHT = "\ue007", "\ue014"


@pytest.fixture(scope="module")
def report():
    """Rank 1 waits for a lock that another of its threads holds."""
    with Job(matrix.DEBIAN, "lock", ranks=3) as job:
        return job.settled_report()


def page_of(report, folder):
    result = unknot("-", "--html", folder / "job.html", input=json.dumps(report))
    assert result.returncode == 0, result.stderr
    return folder / "job.html"


def simulated(report, size, late=None, absent=(), **more):
    """Eight ranks to a host, each with its main thread alone."""
    real = {process["rank"]: process for process in report["processes"]}

    def copy(rank):
        process = real[1 if rank == late else 0]
        membership = {"role": "rank", "world_size": size, "local_rank": rank % 8, "local_size": 8}
        groups = [{**group, "rank": rank, "size": size} for group in process["process_groups"]]
        threads = [thread for thread in process["threads"] if thread["tid"] == process["pid"]]
        own = {"rank": rank, "host": f"node{rank // 8}", "membership": membership}
        return {**process, **own, "process_groups": groups, "threads": threads}

    return {"format": "unknot/1", "processes": [copy(n) for n in range(size) if n not in absent], **more}


def test_the_straggler_shows_in_picture_grid_and_tree(browser, report, tmp_path):
    page = page_of(report, tmp_path)
    browser.open(page, scripts=False)
    assert browser.seen(".finding:first-of-type .name")[:2] == ["Ranks 0, 2", "Rank 1"]
    assert browser.seen(".cell") == ["A0", "B!1", "A2"]
    colours = [
        browser.find(f".cell:nth-child({n})").value_of_css_property("background-color") for n in (1, 2, 3)
    ]
    assert colours[0] == colours[2] != colours[1]
    trunk, *branches = browser.seen(".branch > summary")
    assert trunk.startswith("A B 3 threads") and "ranks 0-2" in trunk
    assert any(each.startswith("B ") and "rank 1" in each for each in branches)
    assert any(each.startswith("A ") and "ranks 0, 2" in each for each in branches)
    assert (browser.requests(), browser.complaints()) == ([page.as_uri()], [])


def test_choosing_a_rank_or_a_class_shows_only_its_stacks(browser, report, tmp_path):
    def shows(function):
        return [
            any(function in name for name in browser.seen(f"{part} .frame")) for part in ("#tree", "#stacks")
        ]

    browser.open(page_of(report, tmp_path))
    browser.find(".cell").send_keys(RIGHT)
    browser.press(ENTER)
    assert (shows("look_up_cache"), shows("backward")) == ([True, True], [False, False])
    browser.click("a.class")
    assert (shows("look_up_cache"), shows("backward")) == ([False, False], [True, True])
    assert browser.seen(".cell.dim") == ["B!1"]
    browser.click("#chosen")
    assert (shows("look_up_cache"), shows("backward")) == ([True, True], [True, True])


def test_missing_ranks_differ_from_those_of_a_silent_host(browser, report, tmp_path):
    hosts = [{"name": "node0"}, {"name": "node1"}, {"name": "node2", "failure": "no answer in 30 s"}]
    browser.open(page_of(simulated(report, 24, absent=[5, *range(16, 24)], hosts=hosts), tmp_path))
    assert (browser.seen(".cell.missing"), browser.seen(".cell.unread")) == (["×5"], ["?16-23"])
    assert browser.seen(".silent li") == ["? node2 no answer in 30 s"]


def test_a_large_job_gives_a_small_page_in_which_the_straggler_has_its_own_cell(browser, report, tmp_path):
    page = page_of(simulated(report, 4096 if SOAK else 1040, late=777), tmp_path)
    assert page.stat().st_size < 300_000
    browser.open(page)
    assert browser.texts(".cell.fault") == ["B!777"] and len(browser.texts(".cell")) < 140
