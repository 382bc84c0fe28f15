"""A test that takes `debugger` runs in each gdb and lldb of the matrix, unless it is marked `one_of_each`."""

import pytest

from harness.matrix import DEBIAN, debuggers, other_releases
from harness.program import Program
from harness.settings import BUILD, SOAK


def pytest_configure(config):
    config.addinivalue_line("markers", "one_of_each: only the long run tries the newer gdb and lldb too")
    config.addinivalue_line("markers", "every_release: it runs in harness.matrix.other_releases too")


def pytest_generate_tests(metafunc):
    if "debugger" in metafunc.fixturenames:
        few = metafunc.definition.get_closest_marker("one_of_each") and not SOAK
        chosen = debuggers()[: 2 if few else None]
        if metafunc.definition.get_closest_marker("every_release"):
            chosen += other_releases()
        metafunc.parametrize("debugger", chosen, ids=str, indirect=True, scope="module")


@pytest.fixture(scope="module")
def debugger(request):
    return request.param


@pytest.fixture(scope="session")
def odd_stacks():
    return BUILD / "fixtures/odd_stacks"


@pytest.fixture(scope="session")
def parked(odd_stacks):
    with Program(odd_stacks, "park") as program:
        yield program.wait_until_asleep()


@pytest.fixture(scope="session")
def chain():
    with Program.python(DEBIAN, "chain/chain.py") as program:
        yield program.wait_until_asleep()
