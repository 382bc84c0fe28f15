"""Whatever is overwritten in a real core, unknot ends soon, in little memory, with a report or a refusal."""

import collections
import json
import random

import pytest
from damage.core_image import CoreImage, start_scene
from damage.injuries import KINDS, Injuries

from harness import matrix
from harness.confined import confined
from harness.reports import python_frames, threads
from harness.settings import SOAK

# One for each frame model. In the soak, every series: 11 x 18 x 6 = 1,188 damaged cores.
SERIES = matrix.REQUIRED_VERSIONS if SOAK else ["3.8", "3.11", "3.12", "3.14"]
ROUNDS = 6 if SOAK else 1

# What must be said every time. Other damage may happen to miss, or look like sound data.
WARNINGS = {
    "looping_frames": "the Python frames of 1 thread are damaged",
    "looping_threads": "list of threads is damaged",
}


def read(core, page=None):
    """The JSON report, or None for a refusal. With a page, that is printed too."""
    results = [confined("--json", "--locals", core.path)]
    if page:
        results.append(confined(page, "--locals", "--full", core.path))
        assert "\x1b" not in results[1].stdout and results[1].returncode == results[0].returncode
    for result in results:
        assert "out of memory" not in result.stderr
        assert result.returncode == 0 or (str(core.path) in result.stderr and not result.stdout)
    return json.loads(results[0].stdout) if results[0].returncode == 0 else None


@pytest.mark.parametrize("series", SERIES)
def test_damage_gives_a_report_or_a_refusal(series):
    interpreter = matrix.interpreter(series)
    with start_scene(interpreter) as program:
        core = CoreImage(program.wait_until_asleep().kernel_core())
        intact = read(core)
        assert not intact["warnings"] and all(map(python_frames, threads(intact)))
        assert interpreter.version < (3, 8) or len(intact["processes"][0]["tasks"]) == 4

        chance = random.Random(series)
        injuries = Injuries(core, interpreter, program.account, chance)
        noticed = collections.Counter()
        for turn, kind in enumerate(KINDS * ROUNDS):
            print("damage", turn, kind)  # Shown on failure.
            getattr(injuries, kind)()
            report = read(core, page=["bt", "why", "tasks", *[None] * 9][turn % 12])
            core.restore()
            noticed[kind] += report != intact
            if kind in WARNINGS:
                assert WARNINGS[kind] in " ".join(report["warnings"])
                assert len(threads(report)) == len(threads(intact))
        assert read(core) == intact

    # Damage that unknot never meets would test nothing.
    print(noticed)
    assert sum(noticed.values()) >= 0.7 * len(KINDS) * ROUNDS
    unread = set() if interpreter.version >= (3, 8) else {"wild_tasks"}
    assert ROUNDS == 1 or {kind for kind in KINDS if not noticed[kind]} <= unread
