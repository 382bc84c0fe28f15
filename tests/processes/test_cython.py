"""Each function of a .pyx file is one frame, under the name that it has there."""

import itertools
import json
import shutil

import pytest

from harness.matrix import DEBIAN, debuggers
from harness.native import tool
from harness.processes import installed
from harness.program import Program
from harness.reports import report, threads, unknot
from harness.settings import FIXTURES, MATRIX, SOAK, unavailable

MODULE = "store_kit.sub_pkg._fast_io"
CALLS = [
    "wait_here",
    "read_2d",
    "add_up",
    "Row_Table._scan",
    "Row_Table.look_up",
    "Row_Table.size.__get__",
    "Row_Table.__getitem__",
    "Row_Table.all_rows",
    "Cursor.fetch",
    "batches",
    "drain",
    "outer_call.inner_call.<generator>",
    "outer_call.inner_call",
    "<lambda>",
    "outer_call",
    "a_b_c",
    "run_all",
]


def running(folder, cython, *flags):
    if cython == "conda" and not (MATRIX / "packagers/bin/cython").exists():
        unavailable("Cython 3")
    package = shutil.copytree(FIXTURES / "processes/store_kit", folder / "store_kit")
    for each in (package, package / "sub_pkg"):
        (each / "__init__.py").touch()
    stem = package / "sub_pkg/_fast_io"
    tool(installed("cython3") if cython == "debian" else MATRIX / "packagers/bin/cython", f"{stem}.pyx")
    tool("gcc", "-shared", "-fPIC", *flags, f"-I{DEBIAN.include}", f"{stem}.c", "-o", f"{stem}.so")
    script = f"import fixture, sys; sys.path.append('{folder}'); import {MODULE} as fast; fast.run_all()"
    return Program(DEBIAN.path, "-c", script).wait_until_asleep()


def shown(found):
    """The module's frames that are not folded."""
    names = [each["function"] or "" for each in threads(found)[0]["frames"] if not each["folded"]]
    ours = [name for name in names if name.startswith((MODULE, "<lambda>", "__pyx", "__Pyx"))]
    return [name.replace(f"{MODULE}.", "") for name in ours]


@pytest.mark.parametrize("cython", ["debian", "conda"])
def test_every_kind_of_function(tmp_path, cython):
    with running(tmp_path, cython, "-g") as program:
        assert shown(report(None, "bt", program)) == CALLS
        if cython == "conda":
            return
        for debugger in debuggers()[:2]:
            assert shown(report(debugger, "bt", program.wait_until_asleep())) == CALLS, debugger
        pasted = debuggers()[0].run(["bt"], pid=program.pid, loaded=False).stdout
    # In a text, nothing names a generator.
    nameless = {
        "Row_Table.all_rows": "Row_Table.<generator>",
        "batches": "<generator>",
        "drain": "<generator>",
    }
    from_text = json.loads(unknot("bt", "--json", "-", input=pasted).stdout)
    assert shown(from_text) == [nameless.get(name, name) for name in CALLS]


@pytest.mark.parametrize("flags", ["-O1", *["-O2 -g", "-O1 -xc++"] * SOAK])
def test_optimised_code_has_fewer_frames_and_no_other_names(tmp_path, flags):
    with running(tmp_path, "debian", *flags.split()) as program:
        # GCC may split a function, and describe one part as inlined in the other.
        names = [name for name, _ in itertools.groupby(shown(report(None, "bt", program)))]
    assert names == [name for name in CALLS if name in names]
    assert {"add_up", "Row_Table.all_rows", "Cursor.fetch", "a_b_c", "run_all"} <= set(names)
