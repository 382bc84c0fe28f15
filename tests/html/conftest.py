import pytest

from harness import matrix
from harness.browser import Browser
from harness.program import Program, wait_until


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("profile")) as started:
        yield started


@pytest.fixture(scope="module")
def hostile():
    argument = "argument\x1b[2J\x9b\u202e<script>document.title=1337</script>"
    with Program.python(matrix.DEBIAN, "harm/hostile_names.py", argument) as program:
        wait_until(lambda: len(program.tids()) == 5, "the announcer has ended")
        yield program.wait_until_asleep()
