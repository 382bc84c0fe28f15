"""The Python package as it is in the checkout, with the built program on the PATH."""

import os

from harness.settings import BUILD, FIXTURES, ROOT, environment

PACKAGE = ROOT / "python"


def package_environment(**extra):
    return environment(
        **{
            "PYTHONPATH": f"{PACKAGE}:{FIXTURES}",
            "PATH": f"{BUILD}/bin:{os.environ['PATH']}",
            "FIXTURE_BUILD": str(BUILD / "fixtures"),
            **extra,
        }
    )
