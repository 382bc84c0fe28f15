"""`unknot catch`, and a program that runs on from stop to stop."""

import re

import pytest

from harness.dialogue import dialogue
from harness.matrix import DEBIAN, debuggers, torch_interpreters
from harness.settings import BUILD, FIXTURES, SOAK

pytestmark = pytest.mark.every_release

ENV = {"PYTHONPATH": str(FIXTURES), "FIXTURE_BUILD": str(BUILD / "fixtures")}
PATTERN = 's "größe"  3 \\ 4'
LIST = {"gdb": "info breakpoints", "lldb": "breakpoint list"}


@pytest.fixture(scope="module")
def said(debugger):
    steps = {
        "set early": f"unknot catch {PATTERN}",
        "open": debugger.open(None, None, DEBIAN.path),
        "set more": ["unknot catch out_of_range", "unknot catch harmless"],
        "listed": LIST,
        "deleted": {"gdb": ["delete 3", LIST["gdb"]], "lldb": ["breakpoint delete 3", LIST["lldb"]]},
        "by message": f"run {FIXTURES}/debuggers/throws.py",
        "first values": ["bt", "unknot print seen"],
        "moved": ["unknot up 2", "unknot frame"],
        "by type": "continue",
        "place": "unknot frame",
        "second values": ["bt", "unknot print seen"],
        "end": "continue",
    }
    if debugger.name in ("gdb-8", "gdb-9", "gdb-10"):
        # These run a breakpoint's commands after a typed line and after Python's, but not after -ex.
        steps |= {name: f"python gdb.execute({steps[name]!r})" for name in ("by message", "by type")}
    return dialogue(debugger, steps, env=ENV)


def test_it_is_an_ordinary_breakpoint(said):
    assert (
        said["set early"].out.endswith(f'contains "{PATTERN}".\n')
        and "Breakpoint 1 " in said["set early"].out
    )
    assert "out_of_range" in said["listed"].out and "harmless" in said["listed"].out
    assert "out_of_range" in said["deleted"].out and "harmless" not in said["deleted"].out


def test_it_stops_only_where_type_or_message_matches(said):
    assert 'std::runtime_error: it\'s "größe"' in said["by message"].out
    assert "std::out_of_range: #9" in said["by type"].out
    assert re.search(r"C +swallow .*Py .*<lambda> .*C +hold .*Py +attempt ", said["by type"].out, re.DOTALL)
    assert "exited" in said["end"].out


def test_nothing_is_remembered_from_the_last_stop(said):
    for name, seen in (("first values", "[0, 1, 2]"), ("second values", "[0, 1, 2, 3, 4]")):
        assert re.search(r"payload=\S* ?" + re.escape(seen), said[name].out) and said[name].out.endswith(
            seen + "\n"
        )
    assert "<lambda>" in said["moved"].out and said["place"].out.startswith("#0 ")


def torch_scenes():
    """Starting PyTorch in a debugger takes many seconds."""
    pairs = [(each, python) for each in debuggers() for python in torch_interpreters()]
    return pairs if SOAK else [(each, DEBIAN) for each in debuggers()[:2]]


@pytest.mark.parametrize(("each", "python"), torch_scenes(), ids=str)
def test_a_shape_error_in_pytorch(each, python):
    steps = {
        "stop": ["unknot catch cannot be multiplied", f"run {FIXTURES}/debuggers/shape_error.py"],
        "input": "unknot print input",
    }
    said = dialogue(each, steps, executable=python.path, env=ENV)
    assert "c10::Error: mat1 and mat2 shapes cannot be multiplied (2x3 and 4x5)" in said["stop"].out
    assert re.search(r"Py +Linear.forward .*Py +forward +shape_error.py:9", said["stop"].out, re.DOTALL)
    assert re.search(r"Tensor.*2, 3", said["input"].out)
