"""Runs many commands in one debugger, and keeps the output of each apart. Starting a debugger is slow."""

import re
from dataclasses import dataclass

MARK = "-" * 8 + "next"


@dataclass(frozen=True)
class Reply:
    out: str
    err: str


def in_python(debugger, code):
    return {"gdb": "python ", "lldb": "script "}[debugger.kind] + code


def dialogue(debugger, steps, **target):
    """`steps` maps a name to a command, to a list of them, or to either by the debugger's kind."""
    mark = f"import os; print('{MARK}', flush=True); _ = os.write(2, b'{MARK}\\n')"
    script = []
    for step in steps.values():
        commands = step[debugger.kind] if isinstance(step, dict) else step
        script += [in_python(debugger, mark), *([commands] if isinstance(commands, str) else commands)]
    result = debugger.run([*script, in_python(debugger, mark)], **target)
    without_echo = re.sub(r"^\(lldb\) .*\n", "", result.stdout, flags=re.MULTILINE)
    outs, errs = (text.split(MARK + "\n")[1:-1] for text in (without_echo, result.stderr))
    assert len(outs) == len(errs) == len(steps), result.stdout[-3000:] + result.stderr[-3000:]
    said = result.stdout + result.stderr
    if "Shared library architecture unknown" in said:
        # gdb before 11 takes a glibc with packed relocations for 32-bit, and fails on its frames' arguments.
        said = re.sub(r"Python Exception <class 'gdb.MemoryError'> .* 0x[0-9a-f]{1,8}:", "", said)
    assert not re.search(r'Python Exception|unknot_\w+\.py", line', said), result.stderr
    return {name: Reply(out, err) for name, out, err in zip(steps, outs, errs)}
