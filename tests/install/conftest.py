"""Copies of the built program, in trees that a test may change, and a deadlock to try them on."""

import shutil

import pytest

from harness.matrix import DEBIAN
from harness.program import Program
from harness.settings import BUILD


@pytest.fixture(scope="session")
def tree(tmp_path_factory):
    """What the shell command and the plugins need, under a name that needs quoting."""
    prefix = tmp_path_factory.mktemp("install") / 'it\'s "my" tree'
    shutil.copytree(BUILD / "share/unknot", prefix / "share/unknot")
    (prefix / "bin").mkdir()
    shutil.copy(BUILD / "bin/unknot", prefix / "bin")
    (prefix / "lib").symlink_to(BUILD / "lib")
    return prefix


@pytest.fixture(scope="module")
def deadlock():
    with Program.python(DEBIAN, "demo/deadlock.py") as program:
        yield program.wait_until_asleep()
