"""Python frames in editors, with the launch.json of the manual, and as real frames in lldb 22."""

import json
import re

import pytest

from harness.dap import Editor
from harness.matrix import DEBIAN, matrix_debugger
from harness.program import Program
from harness.settings import BUILD, MATRIX, ROOT
from harness.stepping import (
    DETACH_WARNING,
    STEPPING,
    assert_goes_on,
    at,
    complaints,
    line_of,
    run,
    session,
    stops,
)

SCRIPT = STEPPING / "training.py"
IN_SOAK = pytest.mark.part(0)  # Only the soak installs lldb 22.


def configuration(kind):
    text = re.search(r"```json\n(.*?)```", (ROOT / "docs/stepping.md").read_text(), re.DOTALL)[1]
    text = (
        text.replace("PREFIX", str(BUILD)).replace("${file}", str(SCRIPT)).replace("${workspaceFolder}", "/")
    )
    (found,) = [each for each in json.loads(text)["configurations"] if each["type"] == kind]
    return found


def check_editor(command, launch):
    with Editor(command) as editor:
        editor.request(
            "initialize", adapterID="test", linesStartAt1=True, columnsStartAt1=True, pathFormat="path"
        )
        editor.send("launch", **launch)
        editor.event("initialized")
        editor.request("configurationDone")
        thread = editor.event("stopped")["threadId"]
        top = editor.request("stackTrace", threadId=thread, levels=1)["stackFrames"][0]
        expression = f"unknot break {at('training.py', 'adds')} if step == 2"
        assert (
            "Breakpoint"
            in editor.request("evaluate", expression=expression, context="repl", frameId=top["id"])["result"]
        )
        editor.request("continue", threadId=thread)
        thread = editor.event("stopped")["threadId"]
        frames = editor.request("stackTrace", threadId=thread, startFrame=0, levels=20)["stackFrames"]
        train, main, _ = [frame for frame in frames if "[py]" in frame["name"]]
        for frame, name, mark in ((train, "train", "adds"), (main, "main", "trains")):
            assert frame["name"].startswith(f"[py] {name}") and frame["source"]["path"] == str(SCRIPT)
            assert frame["line"] == line_of("training.py", mark)
        (scope,) = [
            each
            for each in editor.request("scopes", frameId=train["id"])["scopes"]
            if each["name"] == "Locals"
        ]
        variables = editor.request("variables", variablesReference=scope["variablesReference"])["variables"]
        assert {each["name"]: each["value"] for each in variables} == {
            "steps": "300",
            "total": "12",
            "step": "2",
            "name": "'step-2'",
        }


def test_through_gdbs_adapter():
    launch = configuration("gdb")
    check_editor(
        [MATRIX / "gdb/bin/gdb", "-nx", "-ix", BUILD / "share/unknot/unknot_gdb.py", "-i", "dap"], launch
    )


def lldb_dap():
    wrapper = matrix_debugger("lldb-22").path.read_text()
    return ["sh", "-c", wrapper.replace("/bin/lldb' ", "/bin/lldb-dap' ")]


@IN_SOAK
def test_through_lldb_dap():
    check_editor(lldb_dap(), configuration("lldb-dap"))


@IN_SOAK
def test_lldb_dap_says_how_to_leave_a_process_and_that_way_is_safe():
    with Program.python(DEBIAN, SCRIPT, "wait") as program, Editor(lldb_dap()) as editor:
        editor.request("initialize", adapterID="test", pathFormat="path")
        loading = configuration("lldb-dap")["initCommands"]
        editor.send("attach", pid=program.pid, initCommands=loading, stopOnEntry=True)
        editor.event("initialized")
        editor.request("configurationDone")
        thread = editor.event("stopped")["threadId"]
        editor.request("evaluate", expression=f"unknot break {at('late.py', 'forward')}", context="repl")
        editor.request("continue", threadId=thread)
        editor.event("stopped")
        while DETACH_WARNING not in editor.event("output")["output"]:
            pass
        editor.request("evaluate", expression="detach", context="repl")
        assert_goes_on(program)


@IN_SOAK
def test_python_frames_are_real_frames_in_lldb_22():
    lldb = matrix_debugger("lldb-22")
    steps = {
        "stop": [f"unknot break {at('training.py', 'adds')} if step == 2", run(lldb, SCRIPT)],
        "real": "unknot set frames real",
        "bt": "bt",
        "selected": ["frame select 2", "unknot frame"],
        "variables": ["unknot down", "unknot locals"],
        "next": "unknot next",
        "off": ["unknot set frames off", "bt"],
    }
    said = session(lldb, DEBIAN, steps)
    assert re.search(
        rf"frame #1: .*\[py\] train at {at('training.py', 'adds')}.*\n.*frame #2: .*\[py\] main",
        said["bt"].out,
    )
    assert said["bt"].out.count("[py]") == 3 and "[py]" not in said["off"].out
    assert (
        stops(said["selected"]) == [at("training.py", "trains")]
        and "name = 'step-2'" in said["variables"].out
    )
    assert stops(said["next"]) == [at("training.py", "loop")] and not any(map(complaints, said.values()))
