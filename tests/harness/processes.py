"""What the tests on unusual processes share."""

import copy
import shutil
import subprocess

from harness.program import wait_until
from harness.reports import python_frames, report, threads
from harness.settings import FIXTURES, unavailable

APP = FIXTURES / "processes/app.py"
APP_FRAMES = ["serve", "main", "<module>"]

# Without these capabilities, root gets no deleted file out of /proc, just as any other user.
WITHOUT_MAP_FILES = ["setpriv", "--bounding-set=-sys_admin,-checkpoint_restore"]


def installed(name):
    return shutil.which(name) or unavailable(name)


def child_of(program):
    """The same program, but for the id of its only child."""

    def children():
        return subprocess.run(["ps", "-o", "pid=", "--ppid", str(program.pid)], capture_output=True).stdout

    child = copy.copy(program)
    child.pid = int(wait_until(children, "the child has started"))
    return child


def python_functions(thread):
    return [frame["function"] for frame in python_frames(thread)]


def faults(found):
    return [
        finding for finding in found["findings"] if finding["kind"] not in ("busy", "blocked", "slow-rank")
    ]


def report_with_fault(program):
    """A fixture is ready just before its last step."""

    def look():
        found = report(None, "bt", program)
        return faults(found) and found

    return wait_until(look, "the fault is found")


def verdict(found):
    """The only fault's kind and certainty, and the names of its threads."""
    (finding,) = faults(found)
    names = {thread["tid"]: thread["name"] for thread in threads(found)}
    return finding["kind"], finding["certainty"], {names[thread["tid"]] for thread in finding["threads"]}
