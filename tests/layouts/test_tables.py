"""The checked-in tables agree with every interpreter at hand."""

import json
import subprocess

import pytest

from harness.layouts import (
    GENERATOR,
    OPCODES,
    TABLES,
    binary_with_debug_info,
    compile_probe,
    generate,
    opcode_table,
)
from harness.matrix import interpreters, torch_interpreters

EVERY_BUILD = sorted({*interpreters(), *torch_interpreters()}, key=str)


def assert_agrees(interpreter, generated):
    table = json.loads((TABLES / f"{interpreter.series}.json").read_text())
    assert generated["free_threaded"] == table["free_threaded"]
    assert generated["debug_offsets"] == table["debug_offsets"]
    for name, place in generated["fields"].items():
        # What a process publishes may move between patch releases, and is read from the process.
        unpublished = slice(1 if name in table["debug_offsets"] else 0, None)
        assert place[unpublished] == table["fields"][name][unpublished], name
    return set(table["fields"]) - set(generated["fields"])


@pytest.mark.parametrize(
    "interpreter", [each for each in EVERY_BUILD if binary_with_debug_info(each)], ids=str
)
def test_the_table_matches_the_debug_info(interpreter):
    generated = json.loads(generate(interpreter, binary_with_debug_info(interpreter)))
    assert assert_agrees(interpreter, generated) == set()


@pytest.mark.parametrize("interpreter", EVERY_BUILD, ids=str)
def test_the_table_matches_the_headers(interpreter, tmp_path):
    generated = json.loads(generate(interpreter, compile_probe(interpreter, tmp_path)))
    private = assert_agrees(interpreter, generated)
    assert not {name for name in private if name.startswith(("thread_", "frame_", "code_", "interpreter_"))}


@pytest.mark.parametrize("interpreter", EVERY_BUILD, ids=str)
def test_the_opcodes_match_the_interpreter(interpreter):
    table = json.loads((OPCODES / "{}.{}.json".format(*interpreter.version)).read_text())
    assert json.loads(opcode_table(interpreter)) == table


def test_a_file_that_is_no_interpreter_is_refused(tmp_path):
    (tmp_path / "notes.txt").write_text("not a binary\n")
    for file in ("/bin/true", tmp_path / "notes.txt", tmp_path / "missing"):
        result = subprocess.run([GENERATOR, "3.12", file], capture_output=True, text=True)
        assert (result.returncode, result.stdout) == (1, "")
        assert f"cannot use {file}" in result.stderr
