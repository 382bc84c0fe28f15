import os
import shutil
import tempfile
from pathlib import Path

import pytest

from harness.settings import unavailable


@pytest.fixture
def as_root():
    if os.geteuid() != 0:
        unavailable("root")


@pytest.fixture
def open_folder():
    """Unlike tmp_path, other users may enter it."""
    folder = Path(tempfile.mkdtemp(prefix="unknot-test-"))
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)
