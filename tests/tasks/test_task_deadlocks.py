"""Plain `unknot` finds cycles through asyncio locks and through threads, and leaves their twins alone."""

import json

import pytest

from harness.findings import BRIEFLY, actors, functions_in, look, words
from harness.matrix import DEBIAN, debuggers, interpreters, interpreters_with
from harness.processes import faults
from harness.program import Program
from harness.reports import report, threads

SCRIPT = "tasks/locks_and_futures.py"
# The user's functions on each side of the cycle.
DEADLOCKS = {
    "opposite_orders": ["transfer", "audit"],
    "opposite_orders_by_hand": ["transfer", "audit"],
    "all_permits_taken": ["follow_link"],
    "result_on_own_loop": ["look_up_user", "fetch_user"],
    "through_executor": ["build_report", "render_page", "load_totals"],
}
HEALTHY = """same_order opposite_orders_with_timeout opposite_orders_under_timeout lock_as_signal
    permit_with_a_timer thread_lock_awaited_by_another_thread result_with_timeout result_from_another_loop
    through_executor_with_timeout through_executor_to_a_sleeper""".split()

LOOPS = [(each, "asyncio") for each in interpreters(since=(3, 8))]
LOOPS += [(each, "uvloop") for each in interpreters_with("uvloop")]
every_loop = pytest.mark.parametrize(("python", "loop"), LOOPS, ids=str)
both_loops = pytest.mark.parametrize("loop", ["asyncio", "uvloop"])


def assert_deadlock(found, scene, program):
    (main,) = faults(found)
    assert (main["kind"], main) == ("deadlock", found["findings"][0])
    for function in DEADLOCKS[scene]:
        assert function in words(main)

    blamed = {thread["tid"] for thread in main["threads"]}
    if scene == "through_executor":
        (worker,) = {thread["tid"] for thread in threads(found)} - {program.pid}
        assert blamed - {program.pid} == {worker}
    else:
        assert blamed == {program.pid}

    in_cycle = functions_in(found, actors(main), SCRIPT)
    # fetch_user never starts, so it is on no stack. show_balance only queues behind the cycle.
    assert in_cycle >= set(DEADLOCKS[scene]) - {"fetch_user"}
    assert "show_balance" not in in_cycle


@every_loop
@pytest.mark.parametrize("scene", DEADLOCKS)
@pytest.mark.part(15)
def test_the_cycle_is_found(scene, python, loop):
    with Program.python(python, SCRIPT, scene, loop) as program:
        assert_deadlock(look(program.wait_until_at_rest().pid, *BRIEFLY), scene, program)


@every_loop
def test_a_thread_lock_that_is_held_across_await_blocks_the_loop(python, loop):
    with Program.python(python, SCRIPT, "thread_lock_across_await", loop) as program:
        (main,) = faults(look(program.wait_until_at_rest().pid, *BRIEFLY))
    assert main["kind"] == "deadlock"
    assert "refresh_cache" in words(main) and "read_cache" in words(main)
    assert "asyncio.Lock" in main["remedy"]


@every_loop
@pytest.mark.parametrize("scene", HEALTHY)
@pytest.mark.part(20)
def test_tasks_that_will_go_on_have_no_fault(scene, python, loop):
    with Program.python(python, SCRIPT, scene, loop) as program:
        found = look(program.wait_until_at_rest().pid, *BRIEFLY)
    assert found["processes"][0]["tasks"]
    assert faults(found) == []


@both_loops
@pytest.mark.parametrize("scene", DEADLOCKS)
@pytest.mark.parametrize("source", [None, *debuggers()[:2]], ids=str)
@pytest.mark.part(6)
def test_every_source_finds_the_cycle_live_and_in_a_core(source, scene, loop):
    with Program.python(DEBIAN, SCRIPT, scene, loop) as program:
        assert_deadlock(report(source, "", program.wait_until_at_rest()), scene, program)
        core = program.wait_until_at_rest().kernel_core()
        assert_deadlock(report(source, "", program, core), scene, program)


@pytest.mark.parametrize("scene", ["opposite_orders_with_timeout", "through_executor_to_a_sleeper"])
@pytest.mark.parametrize("source", [None, *debuggers()[:2]], ids=str)
def test_no_source_accuses_tasks_that_will_go_on(source, scene):
    with Program.python(DEBIAN, SCRIPT, scene, "asyncio") as program:
        assert faults(report(source, "", program.wait_until_at_rest())) == []
        assert faults(report(source, "", program, program.wait_until_at_rest().kernel_core())) == []


def test_a_saved_report_gives_the_same_finding(tmp_path):
    with Program.python(DEBIAN, SCRIPT, "through_executor", "asyncio") as program:
        live = look(program.wait_until_at_rest().pid, *BRIEFLY)
    (tmp_path / "hang.json").write_text(json.dumps(live))
    saved = look(tmp_path / "hang.json")
    assert_deadlock(saved, "through_executor", program)
    assert saved["findings"] == live["findings"]
