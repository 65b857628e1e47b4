"""Slow files go first and quick ones last, so that all workers finish together."""

from collections import Counter

# Roughly what a test costs, by a fixture that it uses.
_SECONDS_BY_FIXTURE = {"page": 5, "lender": 1.5, "database": 0.3}
_SECONDS_OTHERWISE = 0.02
# These play the demo, try every route, or start whole programs again and again.
_LONG_FILES = (
    "/test_access.py",
    "/test_demo.py",
    "/test_examples.py",
    "/test_mcp.py",
    "/test_serving.py",
    "/test_story.py",
)


def pytest_collection_modifyitems(items):
    seconds = Counter()
    for item in items:
        seconds[item.path] += max(_SECONDS_BY_FIXTURE.get(name, _SECONDS_OTHERWISE) for name in item.fixturenames)
    long = {path for path in seconds if path.as_posix().endswith(_LONG_FILES)}
    items.sort(key=lambda item: (item.path not in long, -seconds[item.path], item.path))
