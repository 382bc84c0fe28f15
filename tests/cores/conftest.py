from types import SimpleNamespace

import pytest

from harness.cores import kept, read, small_program
from harness.matrix import DEBIAN
from harness.settings import FIXTURES


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    """The kernel's core of chain.py, the program's own account, and the report on the intact core."""
    with small_program(DEBIAN.path, FIXTURES / "chain/chain.py") as program:
        core = kept(program.kernel_core(), tmp_path_factory.mktemp("chain") / "core")
    return SimpleNamespace(core=core, account=program.account, report=read(core))
