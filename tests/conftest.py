"""`@pytest.mark.part(N)`: the soak runs all of a test's cases, and any other run the same N of them."""

import collections
import zlib

from harness.settings import SOAK


def pytest_configure(config):
    config.addinivalue_line("markers", "part(count): how many of the cases run outside the soak")


def pytest_collection_modifyitems(config, items):
    seen = collections.Counter()
    left_out = set()
    for item in sorted(items, key=lambda item: zlib.crc32(item.name.encode())):
        if not SOAK and (part := item.get_closest_marker("part")):
            seen[item.function] += 1
            if seen[item.function] > part.args[0]:
                left_out.add(item)
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]
