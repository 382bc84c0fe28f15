"""Includes point one way, in the order that docs/architecture.md gives."""

import re

from harness.settings import ROOT

CORE = ROOT / "core"


def documented_order():
    page = (ROOT / "docs" / "architecture.md").read_text()
    table = page.partition("| In `core/` |")[2].partition("\n\n")[0]
    first_cells = re.findall(r"^\| ([^|]+) \|", table, re.MULTILINE)
    return re.findall(r"`(\w+)/`", " ".join(first_cells))


def test_the_table_lists_every_folder():
    assert sorted(documented_order()) == sorted(path.name for path in CORE.iterdir() if path.is_dir())


def test_a_folder_includes_only_from_those_above_it():
    order = documented_order()
    wrong = []
    for position, folder in enumerate(order):
        allowed = ("layouts/", *(f"core/{earlier}/" for earlier in order[: position + 1]))
        for source in [*(CORE / folder).rglob("*.h"), *(CORE / folder).rglob("*.cpp")]:
            headers = re.findall(r'^#include "(.+)"', source.read_text(), re.MULTILINE)
            wrong += [
                f"{source.relative_to(ROOT)}: {name}" for name in headers if not name.startswith(allowed)
            ]
    assert wrong == []


def test_unknot_itself_uses_nothing_that_is_kept_only_for_compatibility():
    kept = {str(path.relative_to(ROOT / "compat")) for path in (ROOT / "compat").rglob("*.h")}
    folders = ("core", "system", "unwind", "cli", "lldb_plugin", "gdb_bridge")
    sources = [
        path for folder in folders for end in ("h", "cpp") for path in (ROOT / folder).rglob(f"*.{end}")
    ]
    used = {
        name for path in sources for name in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE)
    }
    assert kept and not kept & used
