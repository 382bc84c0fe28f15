"""The limits as the source defines them."""

import functools
import math
import re

from harness.settings import ROOT

UNITS = {"KiB": 2**10, "MiB": 2**20, "GiB": 2**30}


def number(text):
    """Of "16 * MiB", "16 MiB", "4'096" or "4,096"."""
    factors = re.sub("[',]", "", text).replace("*", " ").split()
    return math.prod(UNITS.get(factor) or int(factor) for factor in factors)


@functools.cache
def _definitions():
    paths = [
        path for folder in ("core", "cli", "system", "unwind") for path in (ROOT / folder).rglob("*.[ch]*")
    ]
    sources = "".join(path.read_text() for path in paths)
    blocks = "".join(re.findall(r"namespace unknot::limits \{([^}]*)\}", sources))
    return dict(re.findall(r"inline constexpr \w+ (\w+) =\s*([^;]+);", blocks))


def limit(name):
    return number(_definitions()[name])
