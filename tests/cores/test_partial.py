"""Cores that are cut short, filtered, or unusually built say what they lack, and give the rest."""

import os
import shutil
import struct
from pathlib import Path

import pytest

from harness.accounts import assert_agrees, call_order
from harness.cores import LOAD, NOTE, SEGMENT, assert_chain_agrees, kept, read, segments, small_program
from harness.matrix import DEBIAN, interpreter, interpreters
from harness.native import build, has_all_lines, own_functions
from harness.program import Program
from harness.reports import functions, python_frames, thread_named, threads, unknot
from harness.settings import FIXTURES

CHAIN = FIXTURES / "chain/chain.py"


def filtered(mask):
    return ["sh", "-c", f'echo {mask} >/proc/self/coredump_filter && exec "$@"', "sh"]


def cut(core, size, folder):
    (folder / "cut").write_bytes(core.read_bytes()[:size])
    return folder / "cut"


def assert_nothing_is_made_up(report, intact):
    for thread in threads(report):
        (whole,) = [each for each in threads(intact) if each["tid"] == thread["tid"]]
        shown = {each["function"] for each in thread["frames"] if each["function"]}
        assert shown <= set(functions(whole))
    assert {each["kind"] for each in report["findings"]} <= {each["kind"] for each in intact["findings"]} | {
        "blocked"
    }


def test_a_core_that_ulimit_has_cut():
    with small_program(DEBIAN.path, CHAIN, launcher=["prlimit", "--core=2000000"]) as program:
        core = program.kernel_core()
        report, size = read(core), core.stat().st_size
    assert f"cut short, at {size} of" in report["warnings"][0] and "ulimit -c" in report["warnings"][0]
    assert len(threads(report)) == len(program.account["threads"]) + 2
    assert {functions(each)[0] for each in threads(report)} == {"pause"}


@pytest.mark.parametrize("percent", [1, 10, 50, 90, 99])
def test_a_kernel_core_cut_in_its_memory(chain, percent, tmp_path):
    full = chain.core.stat().st_size
    report = read(cut(chain.core, full * percent // 100 + 1, tmp_path))
    assert f"of {full} bytes ({percent}%)" in report["warnings"][0]
    assert len(threads(report)) == len(threads(chain.report))
    assert_nothing_is_made_up(report, chain.report)
    if percent == 99:
        for name, account in chain.account["threads"].items():
            assert_agrees(thread_named(report, name), account)


@pytest.mark.parametrize("python", interpreters(), ids=str)
def test_python_frames_outlive_the_main_threads_stack(python):
    with small_program(python.path, FIXTURES / "cores/many_calls.py") as program:
        maps = Path(f"/proc/{program.pid}/maps").read_text().splitlines()
        (stack,) = [int(line.partition("-")[0], 16) for line in maps if line.endswith("[stack]")]
        core = program.kernel_core()
        with core.open("rb") as file:
            ((start, size),) = [
                (each[2], each[5]) for each in segments(file.read(1 << 20)) if each[3] == stack
            ]
        for kept_bytes in (size - 16384, 0):
            os.truncate(core, start + kept_bytes)
            report = read(core)
            assert_agrees(threads(report)[0], program.account)
            assert threads(report)[0]["end"] != "complete" and "cut short" in report["warnings"][0]


@pytest.mark.parametrize("writer", ["kernel_core", "gcore"])
def test_a_command_is_longer_than_the_notes_have_room_for(writer):
    script = "import os, signal; del os.environ['LC_ALL']; print('READY', flush=True); signal.pause()"
    command = [str(DEBIAN.path), "-c", script, "", "--steps", "3"]
    with small_program(*command) as program:
        assert read(getattr(program, writer)())["processes"][0]["command"] == " ".join(command)


def test_a_cut_core_with_its_small_mappings_first(chain, tmp_path):
    whole = chain.core.read_bytes()
    (table,) = struct.unpack_from("<Q", whole, 32)
    _, *loads = segments(whole)
    content = bytearray(whole[: loads[0][2]])
    for index, (kind, flags, offset, *rest) in enumerate(sorted(loads, key=lambda each: each[5]), 1):
        SEGMENT.pack_into(content, table + index * SEGMENT.size, kind, flags, len(content), *rest)
        content += whole[offset : offset + rest[2]]
    (tmp_path / "sorted").write_bytes(content[:-4096])
    report = read(tmp_path / "sorted")
    assert "the largest mappings are lost" in report["warnings"][0]
    assert functions(thread_named(report, "MainThread")) == functions(
        thread_named(chain.report, "MainThread")
    )
    assert "highest addresses" in read(cut(chain.core, len(whole) - 8192, tmp_path))["warnings"][0]


def test_a_kernel_core_cut_in_its_headers_or_notes(chain, tmp_path):
    ((_, _, start, _, _, size, _, _),) = [
        each for each in segments(chain.core.read_bytes()) if each[0] == NOTE
    ]
    for length in (4, 63, 64, start - 1, start + 100):
        result = unknot(cut(chain.core, length, tmp_path))
        assert result.returncode == 1 and "cut short" in result.stderr and "ulimit -c" in result.stderr
    report = read(cut(chain.core, start + size // 2, tmp_path))
    assert 0 < len(threads(report)) < len(threads(chain.report))
    assert "threads, libraries and memory are lost" in report["warnings"][0]


@pytest.mark.parametrize("series", ["3.11", "3.8", "3.14"])
def test_a_gcore_that_lost_its_notes_still_has_its_python_stacks(series, tmp_path):
    with small_program(interpreter(series).path, CHAIN) as program:
        core = kept(program.gcore(), tmp_path / "core")
    (notes,) = [each[2] for each in segments(core.read_bytes()) if each[0] == NOTE]
    report = read(cut(core, notes, tmp_path))
    assert "its list of threads is lost" in report["warnings"][0]
    for name, account in {"MainThread": program.account, **program.account["threads"]}.items():
        lines = [(each["function"], each["line"]) for each in python_frames(thread_named(report, name))]
        assert lines == [(each["function"], each["line"]) for each in account["frames"]]
    result = unknot(cut(core, notes // 100, tmp_path))
    assert result.returncode == 1 and "cut short" in result.stderr


@pytest.mark.parametrize(
    "mask, lacks",
    [("0x0", ["0x1", "0x10"]), ("0x32", ["0x1"]), ("0x1", ["0x10"]), ("0x3", ["0x10"]), ("0x37", [])],
)
def test_a_filter_is_named_with_what_it_left_out(mask, lacks):
    with small_program(DEBIAN.path, CHAIN, launcher=filtered(mask)) as program:
        report = read(program.kernel_core())
    said = " ".join(each for each in report["warnings"] if "coredump_filter" in each)
    assert [bit for bit in ("0x1", "0x2", "0x10") if f"({bit})" in said] == lacks
    assert ("echo 0x33" in said) == bool(lacks)
    assert {functions(each)[0] for each in threads(report)} == {"pause"}
    if "0x1" not in lacks:
        assert_chain_agrees(report, program.account)
        assert {each["end"] for each in threads(report)} == {"complete"}


def test_a_filter_that_leaves_out_shared_memory():
    script = "import mmap, signal; shared = mmap.mmap(-1, 4096); print('READY', flush=True); signal.pause()"
    with small_program(DEBIAN.path, "-c", script, launcher=filtered("0x31")) as program:
        (warning,) = read(program.kernel_core())["warnings"]
    assert "shared memory" in warning and "(0x2)" in warning


def test_another_build_is_told_even_without_build_ids(tmp_path):
    program = build(tmp_path, "-g")
    with Program(*filtered("0x3"), program) as running:
        core = kept(running.wait_until_asleep().kernel_core(), tmp_path / "cores/core")
    assert has_all_lines(threads(read(core))[0])
    build(tmp_path, "-g", "-O0")
    report = read(core)
    assert own_functions(threads(report)[0]) == [None] and "is not the file" in report["warnings"][-1]


def test_a_core_that_holds_its_libraries_needs_no_files(tmp_path):
    python = shutil.copy(DEBIAN.path, tmp_path / "python")
    with small_program(python, CHAIN, launcher=filtered("0x37"), env={"PYTHONHOME": "/usr"}) as program:
        core = program.kernel_core()
        (tmp_path / "python").unlink()
        main = thread_named(read(core), "MainThread")
    assert call_order(main)[:4] == ["c_park", "innermost", "c_inner", "forward"] and main["end"] == "complete"


def split_into_small_segments(content, piece):
    """The same memory in more segments than the header can count, laid out as the kernel does that."""
    old = segments(content)
    parts = []
    for kind, flags, offset, address, _, size, span, alignment in old:
        starts = range(0, size, piece) if kind == LOAD and size == span else [0]
        for at in starts:
            sizes = (piece, piece) if len(starts) > 1 else (size, span)
            parts.append((kind, flags, offset + at, address + at, 0, *sizes, alignment))
    body = 64 + len(old) * SEGMENT.size
    shift = (len(parts) - len(old)) * SEGMENT.size
    header = bytearray(content[:64])
    struct.pack_into("<Q", header, 40, len(content) + shift)
    struct.pack_into("<HHH", header, 56, 0xFFFF, 64, 1)
    table = b"".join(SEGMENT.pack(*each[:2], each[2] + shift, *each[3:]) for each in parts)
    return len(parts), header + table + content[body:] + struct.pack(
        "<IIQQQQIIQQ", 0, 0, 0, 0, 0, 1, 0, len(parts), 0, 0
    )


def test_more_segments_than_the_header_can_count(chain, tmp_path):
    """vm.max_map_count keeps a process just below that number, so a real core is rewritten."""
    count, content = split_into_small_segments(chain.core.read_bytes(), 128)
    assert count > 0xFFFF
    for kept_bytes in (content, content[:-64]):  # The count is at the very end.
        (tmp_path / "core").write_bytes(kept_bytes)
        assert threads(read(tmp_path / "core")) == threads(chain.report)


@pytest.mark.parametrize(
    "changes, phrase",
    [
        ({4: 1, 18: 3}, "a 32-bit process"),
        ({18: 21}, "a POWER process"),
        ({5: 2, 16: 0, 17: 4}, "a big-endian process"),
    ],
)
def test_a_core_of_another_processor_is_refused(chain, changes, phrase):
    header = bytearray(chain.core.read_bytes()[:4096])
    for offset, value in changes.items():
        header[offset] = value
    result = unknot("-", input=bytes(header), encoding=None)
    assert result.returncode == 1 and f"is a core of {phrase}".encode() in result.stderr
