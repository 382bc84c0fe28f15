"""Waits that nobody is left to end, each beside a wait that is only slow."""

import json

import pytest

from harness import matrix
from harness.causes import assert_no_fault, start, told, verdict_with
from harness.findings import look, words
from harness.reports import unknot

ABANDONED = {
    "skipped_release": ["Lock ledger_lock, which was never released", "skipped release()"],
    "skipped_release_in_thread": ["Lock ledger_lock, which was never released", "book (unfinished.py:"],
    "missing_task_done": ["1 call to task_done()", "queue orders", "take_orders"],
    "dead_worker": ["multiprocessing.Pool has died", "dead_worker (unfinished.py:"],
}
SLOW = {
    "slow_holder": "held by thread",
    "slow_native_callback": "Lock ledger_lock",
    "slow_consumer": "in join() (2 queued, 3 unfinished)",
    "slow_paused_consumer": "in join()",
    "slow_child_awaiting_a_signal": "waits for its child",
    "slow_producer": "queue orders, to get an item",
    "slow_room": "queue orders, to put an item",
    "slow_worker": "pool worker",
    "slow_recycled_worker": "pool worker",
    "slow_input_of_pool": "waits for a future",
    "slow_parked_child": "waits for its child",
}
OTHERS = [python for python in matrix.interpreters(since=(3, 8)) if python != matrix.DEBIAN]


def check_abandoned(python, scene):
    with start("unfinished.py", scene, python=python) as program:
        live = verdict_with(program.pid, ABANDONED[scene][0])
        saved = unknot("why", "--json", "-", input=unknot("--json", "--samples=2", program.pid).stdout)
        # A core of the free-threaded build takes a gigabyte.
        cores = [] if python.series.endswith("t") else [look(program.gcore())]
    for finding in [live, *(found["findings"][0] for found in [json.loads(saved.stdout), *cores])]:
        assert finding["kind"] == "abandoned-lock"
        assert all(phrase in told(finding) for phrase in ABANDONED[scene]), told(finding)


@pytest.mark.parametrize("scene", ABANDONED)
def test_the_cause_is_named_live_saved_and_from_a_core(scene):
    check_abandoned(matrix.DEBIAN, scene)


@pytest.mark.parametrize("scene", ABANDONED)
@pytest.mark.parametrize("python", OTHERS, ids=str)
@pytest.mark.part(3)
def test_on_other_interpreters(python, scene):
    check_abandoned(python, scene)


@pytest.mark.parametrize("scene", SLOW)
def test_a_slow_twin_gets_no_fault(scene):
    with start("unfinished.py", scene) as program:
        finding = verdict_with(program.pid, SLOW[scene])
        assert_no_fault(program.pid)
        assert_no_fault(program.account.get("child", program.pid), looks=1)
        assert "died" not in words(finding)
