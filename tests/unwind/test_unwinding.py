"""Native stacks come out right, however the code was built and wherever it was stopped."""

import re
from pathlib import Path

import pytest

from harness.matrix import DEBIAN, debuggers, interpreter
from harness.native import (
    CALLERS,
    LINES,
    REAL_FRAMES,
    build,
    has_all_lines,
    own_frames,
    own_functions,
    parked_thread,
    read,
    tool,
)
from harness.program import Program
from harness.reports import functions, python_frames, report, thread_named, threads


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("frames"), "-g")


@pytest.mark.parametrize(
    "flags",
    [
        "-g",
        "-gdwarf-2",
        "-gdwarf-4 -no-pie",
        "-g -gdwarf64",
        "-g -gz=zlib",
        "-g -gz=zlib-gnu",
        "-g -Wl,--compress-debug-sections=zstd",
        "-g -flto",
        "-g -static",
        "-g -gsplit-dwarf",
        "-g -fno-asynchronous-unwind-tables",
        "-g -Wl,-z,noseparate-code,-z,max-page-size=0x200000,--hash-style=sysv",
    ],
)
def test_files_lines_and_inlined_calls(tmp_path, flags):
    thread = parked_thread(build(tmp_path, *flags.split()))
    thread["frames"] = [f for f in thread["frames"] if not re.match(r"_|pause", f["function"] or "_")]
    assert has_all_lines(thread), thread
    assert [frame["function"] for frame in own_frames(thread) if frame.get("inlined")] == ["inlined"]
    assert thread["end"] == "complete"


def test_dwarf_without_an_index_of_addresses(tmp_path):
    program = build(tmp_path, "-g")
    tool("objcopy", "--remove-section=.debug_aranges", program)
    assert has_all_lines(parked_thread(program))


def test_the_public_alias_names_a_function(program):
    assert functions(parked_thread(program))[0] == "pause"


@pytest.mark.parametrize("kind", ["handled fault", "handled fault altstack", "handled vdso", "handled null"])
@pytest.mark.parametrize("source", ["live", "core"])
def test_through_a_signal_handler(program, kind, source):
    with Program(program, kind) as running:
        running.wait_until_asleep()
        _, thread = read(running.pid if source == "live" else running.kernel_core())
    assert own_functions(thread) == ["park", "handler", *CALLERS]
    assert thread["end"] == "complete"
    (trampoline,) = [index for index, frame in enumerate(thread["frames"]) if frame.get("signal_trampoline")]
    interrupted = thread["frames"][trampoline + 1]
    if "fault" in kind:
        assert (interrupted["function"], interrupted["line"]) == ("leaf", LINES["fault"])
    else:
        assert interrupted["module"] == ("[vdso]" if "vdso" in kind else None)


def test_frame_pointers_stand_in_for_unwind_tables(tmp_path):
    program = build(tmp_path, "-fno-asynchronous-unwind-tables", "-fno-omit-frame-pointer")
    thread = parked_thread(program)
    assert own_functions(thread) == REAL_FRAMES
    assert thread["end"] == "complete"


def test_with_neither_the_code_itself_shows_the_way(tmp_path):
    thread = parked_thread(build(tmp_path, "-fno-asynchronous-unwind-tables", "-fomit-frame-pointer"))
    assert (own_functions(thread), thread["end"]) == (REAL_FRAMES, "complete")


def test_a_neighbour_never_names_a_stripped_function(tmp_path):
    program = build(tmp_path, "-rdynamic", "-s")
    assert own_functions(parked_thread(program)) == [None, None, None, "main"]


@pytest.mark.parametrize("series", ["3.8", "3.12"])
def test_lines_and_inlined_calls_in_an_interpreter_agree_with_addr2line(series):
    with Program.python(interpreter(series), "chain/chain.py") as running:
        thread = thread_named(report(None, "bt", running.wait_until_asleep()), "MainThread")
        library = re.search(r"/\S*/libpython3\S*", Path(f"/proc/{running.pid}/maps").read_text())
    if not library:
        pytest.skip("this interpreter has no libpython")
    frames = [frame for frame in thread["frames"] if frame.get("module") == Path(library[0]).name]
    calls = [hex(int(str(frame["module_offset"]), 0) - 1) for frame in frames if not frame.get("inlined")]
    places = re.findall(r"([^/\n]+):(\d+)", tool("addr2line", "-i", "-e", library[0], *calls, text=True))
    assert len(frames) > len(calls) > 10
    assert [frame["line"] for frame in frames] == [int(line) for _, line in places]


def test_the_shell_and_the_debuggers_tell_the_same_story():
    def story(found):
        return {
            thread["tid"]: [
                (frame["function"], frame["line"])
                for frame in thread["frames"]
                if frame in python_frames(thread) or frame["module"] == "libcalls.so"
            ]
            for thread in threads(found)
        }

    with Program.python(DEBIAN, "chain/chain.py") as running:
        ours = story(report(None, "bt", running.wait_until_asleep()))
        assert [name for name, _ in ours[running.pid][:3]] == ["c_park", "innermost", "c_inner"]
        for debugger in debuggers()[:2]:
            assert story(report(debugger, "bt all", running.wait_until_asleep())) == ours, debugger
        assert story(report(None, "bt", running, running.wait_until_asleep().gcore())) == ours
        assert story(report(None, "bt", running, running.wait_until_asleep().kernel_core())) == ours
