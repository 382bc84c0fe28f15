"""Making cores that outlive their process, and taking them apart."""

import json
import mmap
import shutil
import struct

from harness.accounts import assert_agrees
from harness.program import Program
from harness.reports import thread_named, unknot

# Small stacks and one heap keep a core at a few megabytes.
SMALL = ["prlimit", "--stack=524288"]
ONE_HEAP = {"MALLOC_ARENA_MAX": "1"}
SEGMENT = struct.Struct(
    "<IIQQQQQQ"
)  # Type, flags, offset, address, unused, size in file and memory, alignment.
LOAD, NOTE = 1, 4


def small_program(*command, launcher=(), env=None):
    program = Program(*SMALL, *launcher, *command, env={**ONE_HEAP, **(env or {})})
    program.executable = command[0]
    return program.wait_until_asleep()


def kept(core, path):
    """Moves a core out of its program's folder."""
    path.parent.mkdir(exist_ok=True)
    shutil.move(core, path)
    return path


def read(*arguments, **options):
    result = unknot("--json", *arguments, encoding=None, **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def assert_chain_agrees(report, account):
    """Each thread of chain.py has the Python frames that it says it has."""
    for name, own in {"MainThread": account, **account["threads"]}.items():
        assert_agrees(thread_named(report, name), own)


def segments(content):
    start, count = struct.unpack_from("<Q", content, 32)[0], struct.unpack_from("<H", content, 56)[0]
    return [SEGMENT.unpack_from(content, start + index * SEGMENT.size) for index in range(count)]


def hide_files(core):
    """Makes a core as another machine sees it: none of its files is where it says."""
    with core.open("r+b") as file, mmap.mmap(file.fileno(), 0) as content:
        ((_, _, start, _, _, size, _, _),) = [each for each in segments(content) if each[0] == NOTE]
        note = content.find(b"ELIFCORE\0", start, start + size)
        body = note + 12
        end = body + struct.unpack_from("<I", content, note - 4)[0]
        first = body + 16 + 24 * struct.unpack_from("<Q", content, body)[0]
        paths = content[first:end].split(b"\0")
        content[first:end] = b"\0".join(b"/_" + each[2:] if each else b"" for each in paths)
    return core
