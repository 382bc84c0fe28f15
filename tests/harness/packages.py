"""Finds what scripts/package has built, and uses an install with the checkout and the build tree hidden."""

import re
import shlex
import subprocess

import pytest

from harness.reports import reports_in
from harness.settings import BUILD, MATRIX, ROOT, SOAK, TIMEOUT, environment, unavailable

soak_only = pytest.mark.skipif(not SOAK, reason="only scripts/soak makes the portable builds")


def run(*command, check=True, **options):
    options = {"cwd": "/", "env": environment(), "timeout": TIMEOUT, **options}
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
    assert result.returncode == 0 or not check, result.stdout[-3000:] + result.stderr[-3000:]
    return result


def hiding_the_checkout():
    """Only root can, since a user namespace would take away the right to trace."""
    if run("unshare", "--mount", "true", check=False).returncode != 0:
        return []
    mounts = "; ".join(f"mount -t tmpfs none {shlex.quote(str(each))}" for each in (BUILD, ROOT))
    return ["unshare", "--mount", "sh", "-ec", f'{mounts}; exec "$@"', "-"]


def needed_by(file):
    dynamic = run("readelf", "--dynamic", file).stdout
    assert "RPATH" not in dynamic and "RUNPATH" not in dynamic
    return {name for name in re.findall(r"NEEDED.*\[(.*)\]", dynamic) if not name.startswith("ld-linux")}


def built(pattern):
    found = list((BUILD / "packages").glob(pattern))
    return found[0] if found else unavailable(f"{pattern} (scripts/package)")


def wheel(processor):
    return built(f"unknot-*-py3-none-manylinux*_{processor}.whl")


def wheel_tool(name):
    path = MATRIX / "wheel-tools/bin" / name
    return path if path.exists() else unavailable(f"{name} (scripts/matrix wheel-tools)")


def unpack_wheel(processor, folder):
    """With --target, pip puts bin and share into that folder."""
    options = ["--no-index", "--platform", f"manylinux2014_{processor}", "--only-binary", ":all:"]
    run(wheel_tool("python"), "-m", "pip", "install", *options, "--target", folder, wheel(processor))
    return folder


def assert_finds_the_deadlock(command, way, deadlock):
    arguments = {
        "shell": ["--json", deadlock.pid],
        "gdb": ["gdb", deadlock.pid, "--", "-nx", "-batch", "-ex", "unknot --json"],
        "lldb": ["lldb", deadlock.pid, "--", "-x", "--batch", "-o", "unknot --json"],
    }
    deadlock.wait_until_asleep()
    assert_reports_a_deadlock(run(*hiding_the_checkout(), *command, *arguments[way]).stdout)


def assert_reports_a_deadlock(output):
    (report,) = reports_in(output)
    assert (report["findings"][0]["kind"], report["findings"][0]["certainty"]) == ("deadlock", "proven")
