"""What the tests on real programs share: the matrix, running fixtures, and asking unknot about them."""

import pytest

pytest.register_assert_rewrite("harness.accounts", "harness.arm64", "harness.packages", "harness.reports")
