"""A wait on a pool of processes is followed into the workers, and the stuck one is the first finding."""

import pytest

from harness.findings import BRIEFLY, look, thread_of, words
from harness.matrix import DEBIAN, interpreters, interpreters_with
from harness.processes import faults, python_functions
from harness.program import Program
from harness.reports import report

POOLS = ["map", "imap", "apply_async", "submit", "executor_map"]
METHODS = ["fork", "spawn", "forkserver"]

CASES = [(DEBIAN, pool, method) for pool in POOLS for method in METHODS]
CASES += [(DEBIAN, "joblib", "multiprocessing")]
CASES += [(python, "joblib", "loky") for python in interpreters_with("joblib")]
CASES += [
    (python, pool, METHODS[(number + place) % 3])
    for number, python in enumerate(interpreters())
    for place, pool in enumerate(["map", "submit"])
    if python != DEBIAN
]
FORKED = [(python, pool, "fork") for python in interpreters() for pool in ("map", "submit")]
FORKED += [(DEBIAN, "joblib", "multiprocessing")]
ONE_OF_EACH = [(DEBIAN, "map", "fork"), (DEBIAN, "submit", "spawn"), (DEBIAN, "joblib", "loky")]


def on(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: "-".join(map(str, case)))


def start(case, scene):
    python, pool, method = case
    return Program.python(python, "processes/pools.py", pool, method, scene)


def assert_blames_the_file(found, program):
    main = found["findings"][0]
    assert (main["kind"], main["threads"][0]["pid"]) == ("blocked", program.account["worker"])
    assert "read_shard" in python_functions(thread_of(found, main["threads"][0]))
    assert "shard-7.bin" in main["summary"] and "read_shard" in main["summary"]
    assert "collect_results" in words(main)


@on(CASES)
@pytest.mark.part(18)
def test_the_worker_that_is_stuck_on_a_file_comes_first(case):
    with start(case, "fifo") as program:
        assert_blames_the_file(look(program.wait_until_at_rest().pid, *BRIEFLY), program)


def test_it_needs_no_options():
    with start(ONE_OF_EACH[0], "fifo") as program:
        assert_blames_the_file(report(None, "", program.wait_until_at_rest()), program)


@on(FORKED)
@pytest.mark.part(10)
def test_a_lock_that_the_worker_inherited_is_abandoned(case):
    with start(case, "inherited_lock") as program:
        main = look(program.wait_until_at_rest().pid, *BRIEFLY)["findings"][0]
    assert main["kind"] == "abandoned-lock"
    assert [thread["pid"] for thread in main["threads"]] == [program.account["worker"]]
    assert "look_up_cache" in words(main) and "cache_lock" in words(main)


@on(ONE_OF_EACH)
def test_a_worker_that_holds_its_own_lock_is_no_fault(case):
    with start(case, "free_lock") as program:
        assert faults(look(program.wait_until_at_rest().pid, *BRIEFLY)) == []


@on(ONE_OF_EACH)
def test_a_worker_that_computes_is_busy(case):
    with start(case, "slow") as program:
        program.wait_until_asleep([program.pid])
        found = look(program.pid)
    assert faults(found) == []
    assert found["findings"][0]["kind"] == "busy"


@on(ONE_OF_EACH)
def test_an_idle_pool_is_not_blamed_for_its_parents_sleep(case):
    with start(case, "idle") as program:
        found = look(program.wait_until_at_rest().pid, *BRIEFLY)
    assert faults(found) == []
    assert found["findings"][0]["threads"][0]["tid"] == program.pid
