"""On every interpreter, the bytecode reader agrees with `dis` and `ast`, and follows a lock's calls."""

import json
import re
import subprocess

import pytest

from harness.matrix import interpreters
from harness.program import Program
from harness.settings import BUILD, FIXTURES, SOAK, TIMEOUT

# The compiler makes calls of its own for decorators and `assert`, and renames private attributes.
UNWRITTEN = re.compile(r"(property|method|\.setter|AssertionError|\._\w+__\w+)$")


def ask(python, program, questions):
    arguments = [program.pid, python.version[1], int(python.free_threaded)]
    command = [BUILD / "tests/dump_bytecode", *map(str, arguments)]
    answers = subprocess.check_output(command, input="\n".join(questions), text=True, timeout=TIMEOUT)
    assert len(answers.splitlines()) == len(questions)
    return [json.loads(line) for line in answers.splitlines()]


def disassemble(python, program):
    oracle = json.loads((program.folder / "oracle.json").read_text())
    answers = ask(python, program, [f"code {address}" for address, _, _ in oracle["codes"]])
    for (_, name, expected), answer in zip(oracle["codes"], answers):
        assert len(answer["instructions"]) == len(expected), name
        for ours, theirs in zip(answer["instructions"], expected):
            if theirs[2] is None:
                ours[2] = None  # It takes no argument.
            if python.version < (3, 11):
                ours[4] = None  # There is no exception table.
            assert ours == theirs, name
    return oracle, answers


@pytest.mark.parametrize("python", interpreters(), ids=str)
def test_specialised_code_reads_as_it_was_compiled(python):
    with Program.python(python, "bytecode/disassembly.py") as program:
        assert program.account["rewritten"] == (python.version >= (3, 11))
        oracle, answers = disassemble(python, program)
    written = {(name, *keywords) for name, keywords in oracle["calls"]}
    found = {(name, *keywords) for answer in answers for name, keywords in answer["calls"] if name}
    # A call around a comprehension or an `await` is not followed.
    assert {call for call in found - written if not UNWRITTEN.search(call[0])} == set()
    assert len(found & written) > 0.95 * len(written)
    assert {call for call in written if call[0].endswith((".acquire", ".release"))} <= found


@pytest.mark.parametrize("python", interpreters(since=(3, 12)), ids=str)
def test_so_does_code_that_a_tracer_has_instrumented(python):
    with Program.python(python, "bytecode/disassembly.py", "monitored") as program:
        assert program.account["hidden"] > 50
        disassemble(python, program)


@pytest.mark.parametrize("python", interpreters(), ids=str)
def test_lock_calls_are_followed_without_the_source(python):
    source = (FIXTURES / "bytecode/lock_calls.py").read_text()
    with Program(python.path, "-c", source) as program:
        cases = program.account
        answers = ask(python, program, [f"locks {frame} {lock}" for frame, lock, _ in cases.values()])
    found = {name: sorted(filter(answer.get, answer)) for name, answer in zip(cases, answers)}
    assert found == {name: facts for name, (_, _, facts) in cases.items()}
    for line in filter(None, (answer["held"] for answer in answers)):
        assert ".acquire(" in source.splitlines()[line - 1]


@pytest.mark.parametrize("python", interpreters(), ids=str)
def test_a_loop_reads_the_same_in_every_version(python):
    with Program.python(python, "bytecode/loops.py") as program:
        cases = program.account
        answers = ask(python, program, [f"loop {frame}" for frame, _ in cases.values()])
    assert dict(zip(cases, answers)) == {name: facts for name, (_, facts) in cases.items()}


@pytest.mark.parametrize("python", interpreters(), ids=str)
def test_damaged_bytecode_still_gets_an_answer(python):
    with Program.python(python, "bytecode/lock_calls.py") as program:
        questions = [f"locks {frame} {lock}" for frame, lock, _ in program.account.values()]
        intact = ask(python, program, questions)
        noticed = 0
        for seed in range(500 if SOAK else 5):
            program.process.stdin.write(b"%d\n" % seed)
            program.next_account()
            noticed += ask(python, program, questions) != intact
    assert noticed
