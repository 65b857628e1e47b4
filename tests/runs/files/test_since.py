import time
from datetime import UTC, datetime, timedelta

import pytest

from misstep.runs.files.since import parse_since
from misstep.wire.errors import InvalidInput
from tests.support.agent_logs import START, ClaudeLog, read

NOW = datetime(2026, 12, 9, 15, tzinfo=UTC)  # a Wednesday


@pytest.fixture
def two_hours_east():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "EET-2")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("spellings", "expected"),
    [
        (["7d", "7D", " 7 days ", "7 days ago", "1w", "last week", "a week ago", "last 7 days"], "2026-12-02T15:00"),
        (["90m", "1.5h", "1,5 hours", "90 min"], "2026-12-09T13:30"),
        (["Yesterday", "tuesday", "2026-12-08", "2026/12/8", "8 Dec 2026", "December 8, 2026"], "2026-12-07T22:00"),
        (["today", "wed"], "2026-12-08T22:00"),
        (["2026-12-01 12:00", "2026-12-01T10:00:00Z", "2026-12-01T11:00+01:00", "1796119200"], "2026-12-01T10:00"),
    ],
)
def test_ages_and_dates_are_read_as_people_type_them(two_hours_east, spellings, expected):
    assert {parse_since(typed, NOW) for typed in spellings} == {datetime.fromisoformat(f"{expected}Z")}


@pytest.mark.parametrize("typed", ["", "7", "d", "01/02/2026", "2026-13-01", "soon", "999999y"])
def test_what_is_unclear_is_refused_with_examples(typed):
    with pytest.raises(InvalidInput, match="such as 12h"):
        parse_since(typed, NOW)


def test_old_files_are_not_opened_and_old_turns_become_context(tmp_path):
    ClaudeLog("old").user("Long ago").add("hologram").write(tmp_path / "old.jsonl")
    log = ClaudeLog().user("Before").say("The port is 8123.")
    log.now += timedelta(days=2)
    log.user("After").write(tmp_path / "live.jsonl")
    (run,), skipped = read(tmp_path, since=START + timedelta(days=1))
    assert (run.request, [step.output for step in run.context]) == ("After", ["Before", "The port is 8123."])
    assert skipped == {"old_file": 1, "old_run": 1}
