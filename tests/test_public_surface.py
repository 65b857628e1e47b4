"""Whatever a release made public works in every later one. Additions are free."""

import pytest

from scripts.record_surface import RECORD, as_text, broken, from_text, surface

BEFORE = "route /runs GET list_runs = agent limit:int sort:newest|oldest id!"


def test_all_that_was_recorded_is_still_there():
    recorded = from_text(RECORD.read_text("utf-8"))
    assert {item.split()[0] for item in recorded} == {"route", "shape", "tool", "command", "variable", "python"}
    assert as_text(recorded) == RECORD.read_text("utf-8")
    assert list(broken(recorded, surface())) == []


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("/runs", "/traces", "is gone"),
        (" agent", "", "agent is gone"),
        ("agent", "agent!", "agent is now required"),
        ("agent", "agent team!", "team is now required"),
        ("limit:int", "limit", "limit is no longer int"),
        ("newest|oldest", "newest", "sort is no longer oldest"),
        ("agent", "agent team", None),
        ("newest|oldest", "cost|newest|oldest", None),
        ("id!", "id", None),
        ("id!", "id!\nroute /teams GET list_teams = name!", None),
    ],
)
def test_what_breaks_a_client_is_told_from_what_does_not(old, new, fault):
    faults = list(broken(from_text(BEFORE), from_text(BEFORE.replace(old, new))))
    assert [one.endswith(fault) for one in faults] == ([True] if fault else [])
