"""Moving through the merged stack and looking at values, with unknot's commands and the debugger's own."""

import re

import pytest

from harness.dialogue import dialogue
from harness.matrix import DEBIAN, debuggers, interpreters, other_releases
from harness.program import Program
from harness.reports import functions, reports_in, threads
from harness.settings import SOAK

PAYLOAD = "[1, 'two', {'three': 3.0}]"
SELECTED = {
    "gdb": "python print(gdb.selected_frame().name())",
    "lldb": "script print(lldb.frame.symbol.name)",
}
INNERMOST = {"gdb": "frame 0", "lldb": "frame select 0"}


def scenes():
    """Every interpreter meets a debugger, and every debugger the stripped one, both live and from a core."""
    every, pythons = debuggers(), interpreters()
    chosen = [(each, DEBIAN, source) for each in every + other_releases() for source in ("live", "core")]
    for place, python in enumerate(each for each in pythons if each != DEBIAN):
        turn = every if SOAK else [every[(place + place // len(every)) % len(every)]]
        sources = ("live", "core") if SOAK and not python.free_threaded else ("live",)
        chosen += [(each, python, source) for each in turn for source in sources]
    return [pytest.param(each, id="-".join(map(str, each))) for each in chosen]


def steps(account):
    return {
        "stack": "unknot bt --json",
        "own bt": "bt",
        "nearest": "unknot print depth",
        "list": "unknot list 1",
        **{f"up {count}": "unknot up" for count in range(3)},
        "still": ["unknot frame", "unknot print depth"],
        "eval loop": SELECTED,
        "down": "unknot down",
        "reselected": {kind: [select, "unknot print depth"] for kind, select in INNERMOST.items()},
        "top": "unknot up 1000",
        "past top": "unknot up",
        "bottom": "unknot down 1000",
        "past bottom": "unknot down",
        "first": "unknot frame 0",
        "by count": "unknot up 4",
        "by count selected": SELECTED,
        "by count locals": "unknot locals",
        "own values": {
            "gdb": [f"print {name}" for name in ("payload", "pair", "nothing", "no_object", "place")],
            "lldb": "frame variable payload pair nothing no_object place",
        },
        "single quote": """unknot print SETTINGS["it's"]""",
        "spaces": "unknot print  SETTINGS['two  words'][0] ",
        "escapes": r"""unknot print SETTINGS['a "b" \\']""",
        "address": f"unknot print {account['payload']:#x}[2]",
        "wrong name": "unknot print nonsense",
        "wrong key": "unknot print SETTINGS['nonsense']",
        "wrong expression": "unknot print depth +",
        "wrong frame": "unknot frame 4000",
        "wrong number": "unknot frame -1",
        "wrong count": "unknot up twice",
        "wrong setting": "unknot set frames maybe",
        "full": {"gdb": "bt full", "lldb": []},
        "off": ["unknot set frames off", "unknot set values off", "bt"],
        "stack again": "unknot bt --json",
        "on": ["unknot set frames on", "unknot set values on", "bt"],
    }


@pytest.fixture(scope="module", params=scenes())
def scene(request):
    debugger, python, source = request.param
    with Program.python(python, "debuggers/variables.py") as program:
        program.wait_until_asleep()
        target = {"pid": program.pid}
        if source == "core":
            target = {"core": program.kernel_core(), "executable": program.executable}
        return debugger, program.account, dialogue(debugger, steps(program.account), **target)


def shown_frame(reply):
    number, name = re.match(r"#(\d+) +(?:Py|C) +(\S+)", reply.out).groups()
    return int(number), name


def test_up_and_down_skip_what_bt_folds(scene):
    _, _, said = scene
    (thread,) = threads(reports_in(said["stack"].out)[0])
    shown = [(index, each["function"]) for index, each in enumerate(thread["frames"]) if not each["folded"]]
    assert [name for _, name in shown[1:6]] == ["c_park", "inner", "callback", "hold", "outer"]
    assert [shown_frame(said[f"up {count}"]) for count in range(3)] == shown[1:4]
    assert shown_frame(said["down"]) == shown[2]
    assert shown_frame(said["top"])[0] == shown[-1][0] and shown_frame(said["bottom"])[0] == shown[0][0]
    assert shown_frame(said["by count"]) == (functions(thread).index("hold"), "hold")


def test_the_place_is_kept_until_the_debugger_selects_another(scene):
    _, _, said = scene
    assert said["nearest"].out == "'inner'\n"
    assert shown_frame(said["still"])[1] == "callback" and said["still"].out.endswith("\n'callback'\n")
    assert said["reselected"].out.endswith("\n'inner'\n")


def test_the_debugger_follows_or_is_said_not_to(scene):
    debugger, _, said = scene
    if re.search(r"[ `](::)?hold", said["own bt"].out):
        assert (said["by count selected"].out, said["by count"].err) == ("hold\n", "")
    else:
        assert debugger.kind == "lldb" and "lldb has no frame for" in said["by count"].err


def test_a_python_frame_selects_its_eval_loop(scene):
    debugger, _, said = scene
    if said["up 2"].err:
        assert debugger.kind == "lldb" and "lldb has no frame for" in said["up 2"].err
    else:
        assert said["eval loop"].out.startswith("_PyEval_EvalFrameDefault")


def test_list_marks_the_line(scene):
    _, account, said = scene
    line = account["frames"][0]["line"]
    heading, before, current, after = said["list"].out.splitlines()
    assert heading.endswith(f"inner  variables.py:{line}") and after.strip() == str(line + 1)
    assert before == f'  {line - 1:5}      depth = "inner"' and current.startswith(
        f"> {line:5}      with_gil."
    )


def test_values_come_from_the_nearest_python_frame(scene):
    _, _, said = scene
    assert said["by count locals"].out.splitlines()[1:] == ["count = 12", "depth = 'outer'"]
    values = [said[name].out for name in ("single quote", "spaces", "escapes", "address")]
    assert values == ["1\n", "'größe'\n", "None\n", "{'three': 3.0}\n"]


def test_a_mistake_gets_one_line(scene):
    _, _, said = scene
    for name in said:
        if name.startswith(("wrong", "past")):
            assert said[name].out == "" and len(said[name].err.splitlines()) == 1, name
    assert "nonsense" in said["wrong name"].err and "4000" in said["wrong frame"].err


def test_the_debugger_prints_objects_as_values(scene):
    debugger, _, said = scene
    # Judged by lldb's own backtrace, with unknot's additions off.
    if debugger.kind == "lldb" and not re.search(r"`(::)?hold\b", said["off"].out):
        pytest.skip("lldb cannot unwind this interpreter")
    assert said["by count selected"].out == "hold\n"
    payload, pair, *others = said["own values"].out.splitlines()
    assert payload.endswith(PAYLOAD) and pair.endswith("(12, 'outer')")
    assert len(others) == 3 and all(re.search(r"(0x[0-9a-f]+|nullptr)$", each) for each in others)
    assert re.search(r"hold ?\(callable=.*<function callback at .*" + re.escape(PAYLOAD), said["own bt"].out)


def test_the_debuggers_backtrace_has_the_python_frames(scene):
    debugger, account, said = scene
    # Only as a frame's function: an argument that points to it has its name too.
    native = r"#\d+:? +(?:0x\w+ )?(?:in |[^ `]+`)?(?:::)?(hold) ?\("
    found = re.findall(rf"\[py\] (\S+) .*variables.py:(\d+)|{native}", said["own bt"].out)
    expected = [(each["function"], str(each["line"]), "") for each in account["frames"]]
    expected.insert(2, ("", "", "hold"))
    lldb_is_lost = debugger.kind == "lldb" and not re.search("Py_(Run|Bytes|Unix)?Main", said["own bt"].out)
    assert found == (expected[: len(found)] if lldb_is_lost else expected)
    if debugger.kind == "gdb":
        assert re.search(r"\[py\] outer .*\n +count = 12\n +depth = 'outer'\n", said["full"].out)


def test_the_additions_switch_off_and_never_touch_unknots_own_stack(scene):
    _, _, said = scene
    assert "c_park" in said["off"].out and "[py]" not in said["off"].out and PAYLOAD not in said["off"].out
    assert said["on"].out.replace("*", " ") == said["own bt"].out.replace("*", " ")
    before, after = (threads(reports_in(said[name].out)[0])[0] for name in ("stack", "stack again"))
    assert before["frames"] == after["frames"]
