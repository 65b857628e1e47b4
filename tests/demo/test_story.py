import re
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime
from html import unescape
from pathlib import Path
from urllib.parse import parse_qsl

import pytest

from misstep.assistant.operations.conversations import investigate
from misstep.demo.chapters.returns import returns_come_in
from misstep.demo.hosting import open_stage
from misstep.demo.stage import AGENT
from misstep.demo.story import DAYS, first_midnight, play
from misstep.judging.judges.starters import STARTER_JUDGES
from misstep.operations import fixes
from misstep.operations.automations import list_automations
from misstep.operations.behaviors import get_behavior
from misstep.operations.incidents import get_incident, list_incidents
from misstep.operations.runs import list_runs
from misstep.wire.wording import counted
from tests.support.server import ThreadServer

END = datetime(2026, 3, 11, 0, 30, tzinfo=UTC)  # just after midnight, when the last day is shortest


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """The stage at the end. Playing takes long, so every test of the whole story is in this module."""
    home = tmp_path_factory.mktemp("demo")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MISSTEP_HOME", str(home))
        with open_stage(home, until=END) as stage:
            assert list(play(stage, until=END)) == list(range(1, DAYS + 1))
            yield stage


@pytest.fixture(scope="module")
def runs(story):
    page = story.call(list_runs, agent=AGENT, limit=1000)
    assert page.next_cursor is None
    return page.items


def failed_by(run):
    return {verdict.judge for verdict in run.verdicts if verdict.verdict == "fail"}


def test_every_run_is_graded_and_lies_within_the_two_weeks(runs):
    assert all(len(run.verdicts) == len(STARTER_JUDGES) for run in runs)
    assert all(first_midnight(END) <= run.started_at <= END for run in runs)
    assert len({run.started_at.date() for run in runs}) >= DAYS - 1


def test_every_starter_judge_finds_a_fault_among_mostly_good_runs(runs):
    found = Counter(judge for run in runs for judge in failed_by(run))
    assert {judge for judge, count in found.items() if count >= 3} == {judge.name for judge in STARTER_JUDGES}
    assert sum(bool(failed_by(run)) for run in runs) < 0.15 * len(runs)


def test_the_agent_calls_every_failed_run_a_success(runs):
    assert {run.outcome for run in runs if failed_by(run)} == {"success"}
    assert any(run.outcome == "failure" for run in runs)


def test_only_the_new_version_hides_failed_refunds(runs):
    hidden = [
        run for run in runs if any(one.verdict == "fail" and "issue_refund" in one.reason for one in run.verdicts)
    ]
    assert {run.agent_version for run in hidden} == {"1.4"}
    assert min((run.started_at - first_midnight(END)).days for run in runs if run.agent_version == "1.4") == 7


def test_runs_carry_what_the_pages_show(runs):
    assert all(run.cost and run.input_tokens and run.duration_ms for run in runs)
    assert all({"channel", "region", "plan"} <= set(run.attributes) for run in runs)
    assert max(Counter(run.session_id for run in runs).values()) >= 3


def test_an_incident_points_at_the_version_that_caused_it(story):
    found = [story.call(get_incident, id=one.id) for one in story.call(list_incidents, agent=AGENT).items]
    culprits = {one.name: one.segmentation.culprit for one in found if one.segmentation.culprit}
    blamed = {name: one.value for name, one in culprits.items() if one.dimension == "agent_version"}
    assert [version for name, version in blamed.items() if "issue_refund" in name] == ["1.4"]
    assert "resolved" in {one.status for one in found if "track_parcel" in one.name}


def test_the_automations_fire_on_the_failed_refunds(story):
    found = story.call(list_automations, agent=AGENT).items
    assert [bool(one.fired) and not one.problem for one in found] == [True, True]


def test_the_manual_lists_the_fixes_that_there_are(story):
    manual = (Path(__file__).parents[2] / "docs/demo.md").read_text()
    listed = re.findall(r"\| (Knowledge|Procedure|Code) \|", manual)
    assert Counter(map(str.lower, listed)) == Counter(fix.lever for fix in story.call(fixes.list_fixes).items)


@pytest.mark.usefixtures("runs")  # they are listed before this test carries the story on
def test_the_agent_really_recovers_and_a_rollback_brings_the_failures_back(story):
    found = {(fix.lever, fix.status): fix for fix in story.call(fixes.list_fixes).items}
    assert {("procedure", "memory_shipped"), ("procedure", "test_passed"), ("code", "handed_off")} <= set(found)
    fix = story.call(fixes.get_fix, id=found["knowledge", "verified"].id)
    assert "incident" in fix.timeline[0].reason
    assert "14 days" in fix.draft.entries[0].value
    assert (fix.test.status, fix.canary.result, fix.verification.after.rate.count) == ("passed", "passed", 0)

    before = story.call(get_behavior, id=fix.behavior_id).run_count
    story.call(fixes.roll_back_fix, id=fix.id)
    returns_come_in(story)
    assert story.call(get_behavior, id=fix.behavior_id).run_count > before


def test_asked_what_to_look_at_first_it_names_an_open_incident_and_every_citation_opens_its_slice(story):
    found = story.call(investigate, agent=AGENT, question="what should I look at first?")

    first = story.call(get_incident, id=found.citations[0].id)
    assert (found.model, found.citations[0].kind, first.status) == (None, "incident", "open")
    assert first.name == found.citations[0].label
    assert {"step", "runs", "fix"} <= {citation.kind for citation in found.citations}
    with closing(ThreadServer(story.call.installation)) as server:
        for citation in found.citations:
            page = server.client.get(citation.url)
            assert (citation.verified, page.status_code) == (True, 200)
            if citation.kind == "runs":
                listed = story.call(list_runs, **dict(parse_qsl(citation.id))).items
                assert listed
                assert all(run.id in page.text for run in listed)
                slice_of = dict(parse_qsl(citation.id))
                sliced = [f"{name}={slice_of[name]}" for name in ("model", "agent_version", "tool") if name in slice_of]
                said = [re.sub("[_=]", " ", pair) for pair in (*sliced, slice_of.get("attribute")) if pair]
                assert citation.label.replace("_", " ") in (said or [counted(len(listed), "run")])
            elif citation.kind == "step":
                assert citation.label.strip("“”…") in unescape(page.text)
