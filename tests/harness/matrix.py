"""Finds the interpreters and debuggers to test with. Run as a module, it says which."""

import functools
import os
import random
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from harness.debuggers import Gdb, Lldb
from harness.settings import MATRIX, REQUIRE_ALL, SOAK, unavailable

REQUIRED_VERSIONS = [f"3.{minor}" for minor in range(6, 16)] + ["3.14t"]
RELEASES_IN_SOAK = [f"gdb-{major}" for major in (8, 9, 10, 11)]
RELEASES_IN_SOAK += [f"lldb-{major}" for major in (14, 15, 16, 18, 20, 22)]


@dataclass(frozen=True)
class Interpreter:
    name: str
    path: Path
    include: Path
    release: str  # "3.12.1"
    free_threaded: bool

    def __str__(self):
        return self.name

    @property
    def version(self):
        return tuple(int(part) for part in self.release.split(".")[:2])

    @property
    def series(self):
        return "3.{}{}".format(self.version[1], "t" * self.free_threaded)

    def libpython(self):
        """The shared library that it loads; None if it is linked statically."""
        libraries = subprocess.check_output(["ldd", self.path], text=True).split()
        return next((word for word in libraries if "/libpython" in word), None)


def _installed_in(prefix, origin):
    """The interpreter under `prefix`, told from its headers so that collecting tests starts nothing."""
    path = (prefix / "bin/python3").resolve()
    series = re.match(r"python(3\.\d+t?)", path.name)
    if not path.exists() or not series:
        return None
    for include in sorted(prefix.glob(f"include/python{series[1]}*")):
        if (include / "patchlevel.h").exists():
            release = re.search(r'define PY_VERSION\s+"([^"+]+)', (include / "patchlevel.h").read_text())[1]
            free_threaded = include.name.endswith("t")
            name = f"{origin}-{release}{'t' * free_threaded}"
            return Interpreter(name, path, include, release, free_threaded)
    return None


DEBIAN = _installed_in(Path("/usr"), "debian")


@functools.cache
def interpreters(since=(3, 6)):
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    found = [DEBIAN]
    found += [_installed_in(prefix, "pyenv") for prefix in pyenv.glob("versions/3.*")]
    found += [_installed_in(prefix, "conda") for prefix in MATRIX.glob("python-*")]
    usable = [each for each in found if each and since <= each.version <= (3, 15)]
    return sorted(usable, key=lambda each: (each.version, each.name))


def interpreter(series):
    """One interpreter of a series such as "3.12" or "3.14t", for use inside a test."""
    for each in interpreters():
        if each.series == series:
            return each
    return unavailable(f"Python {series}")


def early_release(release):
    """A patch release whose structures differ from those of its series' table, for use inside a test."""
    return _installed_in(MATRIX / f"early-{release}", "conda") or unavailable(f"Python {release}")


def torch_interpreters():
    """Debian's PyTorch, and conda-forge's current one."""
    return [each for each in (DEBIAN, _installed_in(MATRIX / "torch", "conda")) if each]


def conda_torch():
    """For use inside a test."""
    return _installed_in(MATRIX / "torch", "conda") or unavailable("conda-forge's PyTorch")


def with_libraries(name="libraries"):
    """The interpreter beside which scripts/matrix has put real libraries, for use inside a test."""
    return _installed_in(MATRIX / name, "conda") or unavailable(f"conda-forge's {name}")


# These two choose by what is installed, so scripts/test-apt-only repeats the test files that call them.
def newest_torch():
    return torch_interpreters()[-1]


def some_interpreters(count, seed, since=(3, 6)):
    known = interpreters(since)
    return random.Random(seed).sample(known, min(len(known), count))


def interpreters_with(package):
    """Debian's, which has all that the tests import, and those to which scripts/matrix adds this package."""
    prefixes = {found.parents[3] for found in MATRIX.glob(f"python-*/lib/*/site-packages/{package}")}
    return [DEBIAN, *(_installed_in(prefix, "conda") for prefix in sorted(prefixes))]


@functools.cache
def debuggers():
    """Debian's gdb and lldb come first."""
    candidates = [
        Gdb("gdb", Path("/usr/bin/gdb")),
        Lldb("lldb", Path(shutil.which("lldb-19") or "/usr/bin/lldb")),
        Gdb("conda-gdb", MATRIX / "gdb/bin/gdb"),
        Lldb("conda-lldb", MATRIX / "lldb/bin/lldb"),
    ]
    return [each for each in candidates if each.path.exists()]


def matrix_debugger(name):
    """One that scripts/matrix installs under this name, such as "gdb-8"."""
    return (Gdb if name.startswith("gdb") else Lldb)(name, MATRIX / name / "bin" / name.partition("-")[0])


def other_releases():
    """The oldest gdb, and in the soak every release that `debuggers` lacks."""
    names = RELEASES_IN_SOAK if SOAK else ["gdb-8"]
    return [each for each in map(matrix_debugger, names) if each.path.exists() or REQUIRE_ALL]


def main():
    print("Interpreters:", *interpreters())
    print("With PyTorch:", *torch_interpreters())
    print("Debuggers:", *(f"{each} ({each.version()})" for each in debuggers() + other_releases()))
    missing = sorted(set(REQUIRED_VERSIONS) - {each.series for each in interpreters()})
    missing += sorted({"gdb", "lldb", "conda-gdb", "conda-lldb"} - {each.name for each in debuggers()})
    missing += ["conda-forge's PyTorch"] * (len(torch_interpreters()) < 2)
    if missing:
        print("Not covered (scripts/matrix installs them):", ", ".join(missing))
    return 1 if missing and REQUIRE_ALL else 0


if __name__ == "__main__":
    sys.exit(main())
