"""`unknot tasks` on real event loops, and the deadlocks among their tasks."""

import json
import re

import pytest

from harness.matrix import DEBIAN, debuggers, early_release, interpreter, interpreters
from harness.program import Program
from harness.reports import functions, report, thread_named, unknot

WITH_TASKS = pytest.mark.parametrize("python", interpreters(since=(3, 8)), ids=str)


def start(python, script, kind="c"):
    return Program.python(python, f"tasks/{script}.py", kind)


def tasks_in(found):
    return {task["name"]: task for task in found["processes"][0]["tasks"]}


def awaits(task):
    return [other["name"] for other in task["awaits"]], task.get("through"), task["timed"]


def deadlocks(found):
    return [finding for finding in found["findings"] if finding["kind"] == "deadlock"]


def deadlocked_pairs(found):
    names = [set(re.findall(r'Task "([^"]+)"', " ".join(each["evidence"]))) for each in deadlocks(found)]
    return sorted(name for cycle in names for name in cycle if name + "-peer" in cycle)


@pytest.mark.parametrize("kind", ["c", "python"])
@WITH_TASKS
def test_tasks_have_their_stacks_loops_and_awaits(python, kind):
    with start(python, "loops", kind) as program:
        found = report(None, "tasks", program.wait_until_asleep())
    tasks = tasks_in(found)
    assert "finished" not in tasks
    assert awaits(tasks["direct"]) == (["first"], None, False)
    assert awaits(tasks["gather"]) == (["first", "second"], "gather", False)
    assert awaits(tasks["wait"]) == (["first", "second"], "wait", False)
    assert awaits(tasks["any"]) == (["first", "second"], "wait", True)
    assert (tasks["wait"]["needs_all"], tasks["any"]["needs_all"]) == (True, False)
    assert awaits(tasks["wait_for"]) == (["second"], "wait_for", True)
    assert awaits(tasks["shield"]) == (["first"], "shield", False)
    assert awaits(tasks["event"]) == awaits(tasks["future"]) == ([], None, False)
    if python.version >= (3, 11):
        assert awaits(tasks["group"]) == (["member"], "TaskGroup", False)
        assert functions(tasks["next"]) == ["sleep", "nap", "rows", "call"]

    assert functions(tasks["second"]) == ["sleep", "nap", "rows", "iterate"]
    sources = [frame["source"] for frame in tasks["second"]["frames"][1:]]
    assert sources == ["await asyncio.sleep(seconds)", "yield await nap(HOUR)", "async for _ in rows():"]
    assert [(tasks[name]["state"], functions(tasks[name])) for name in ("blocker", "unstarted")] == [
        ("running", ["block"]),
        ("ready", ["nap"]),
    ]
    assert tasks["first"]["tid"] == program.account["tid"]
    assert tasks["blocker"]["tid"] == tasks["unstarted"]["tid"] == thread_named(found, "other")["tid"]
    assert tasks["abandoned"]["tid"] is None
    assert len({task["loop"] for task in tasks.values()}) == 3
    assert sum(name.startswith("Task-") for name in tasks) == 2
    assert deadlocks(found) == []


@pytest.mark.parametrize("series", ["3.11", "3.14"])
def test_the_few_tasks_that_are_left_of_many(series):
    with start(interpreter(series), "survivors") as program:
        found = report(None, "tasks", program.wait_until_asleep())
    left = {f"fetch-{number}" for number in range(0, 20_000, 1000)}
    tasks = tasks_in(found)
    assert set(tasks) == {"Task-1", *left} and set(awaits(tasks["Task-1"])[0]) == left
    assert found["warnings"] == []


@WITH_TASKS
def test_a_task_that_blocks_while_it_is_cancelled_is_running(python):
    with start(python, "cancelled") as program:
        task = tasks_in(report(None, "tasks", program.wait_until_asleep()))["cancelled"]
    assert (task["state"], functions(task)) == ("running", ["clean_up", "inner", "middle", "outer"])


def test_tasks_are_found_where_an_early_release_keeps_them():
    test_tasks_have_their_stacks_loops_and_awaits(early_release("3.14.0"), "c")


@pytest.mark.parametrize("kind", ["c", "python", "opaque"])
@WITH_TASKS
def test_tasks_that_await_each_other_are_a_deadlock_but_never_through_a_timeout(python, kind):
    with start(python, "cycles", kind) as program:
        found = report(None, "tasks", program.wait_until_asleep())
    assert deadlocked_pairs(found) == program.account["deadlocked"]
    assert {each["certainty"] for each in deadlocks(found)} == {"likely" if kind == "opaque" else "proven"}
    assert {thread["tid"] for each in deadlocks(found) for thread in each["threads"]} == {program.pid}


def test_a_saved_report_reads_back_and_plain_bt_reads_no_tasks(tmp_path):
    saved = tmp_path / "report.json"
    with start(DEBIAN, "cycles") as program:
        live = unknot("tasks", program.wait_until_asleep().pid).stdout
        saved.write_text(unknot("--json", program.pid).stdout)
        assert "tasks" not in report(None, "bt", program)["processes"][0]
    assert 'Task "gather": awaits "gather-peer" through gather\n' in live
    assert unknot("tasks", saved).stdout == live
    assert json.loads(saved.read_text())["findings"][0]["kind"] == "deadlock"
    for command in ([], ["why"]):
        assert "Deadlock (proven): 2 asyncio tasks await each other" in unknot(*command, saved).stdout


@pytest.mark.parametrize("debugger", [None, *debuggers()], ids=str)
def test_every_source_tells_the_same_tasks(debugger):
    with start(DEBIAN, "cycles") as program:
        expected = tasks_in(report(None, "tasks", program.wait_until_asleep()))
        assert tasks_in(report(debugger, "tasks", program)) == expected
        assert tasks_in(report(debugger, "tasks", program, program.kernel_core())) == expected


def test_a_task_shows_its_variables_when_asked():
    with start(DEBIAN, "loops") as program:
        assert tasks_in(report(None, "tasks --locals", program))["first"]["frames"][-1]["locals"] == {
            "seconds": "3600"
        }
        assert "locals" not in tasks_in(report(None, "tasks", program))["first"]["frames"][-1]


@pytest.mark.parametrize(
    ("series", "words"), [("3.7", "3.8 and later"), ("3.11", "No unfinished asyncio tasks")]
)
def test_a_process_without_tasks_says_why(series, words):
    with Program.python(interpreter(series), "values/scopes.py") as program:
        assert words in unknot("tasks", program.pid).stdout
