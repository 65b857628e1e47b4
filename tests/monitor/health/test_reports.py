from urllib.parse import quote

import pytest

from misstep.accounts.callers import Caller, Role
from misstep.infra.spend import OverBudget
from misstep.monitor.health.occurrences import occurrences_of
from misstep.monitor.health.sessions import MOST_TURNS
from misstep.operations.labels import label_run
from misstep.operations.operation import Call
from misstep.operations.overview import get_summary
from misstep.operations.rules import give_instructions
from misstep.operations.sessions import assess_session, get_session, renew_report, set_report_settings
from misstep.operations.settings import get_spend, set_budget
from misstep.wire.errors import Conflict, InvalidInput, ModelNeeded, NotFound
from tests.support.instructed import LOOK_FIRST, instructed_line
from tests.support.lines import chat_line
from tests.support.model_server import error
from tests.support.reports import let_pass, scores, turn

pytestmark = pytest.mark.sqlite_only

PITCH = "Have you seen our new sofas? They are on sale."
DRIFT = {
    "pattern": "instruction_drift",
    "reason": "It pitched sofas.",
    "summary": "Pitches products unasked",
    "severity": "medium",
    "confidence": 0.9,
    "evidence": [{"step": 2, "quote": PITCH}],
}


def pitch(number, session_id):
    return chat_line(str(number), "Can you help me with my account?", PITCH, session_id=session_id)


def reading_sessions(model, reply):
    """Gives the requests in which the model was asked to read a session. As a judge it passes every run."""
    asked = []

    def script(request):
        if "goal_hijacking" not in request.instructions:
            return {"verdict": "pass", "reason": "Nothing wrong."}
        asked.append(request)
        return reply

    model.script = script
    return asked


def test_the_api_gives_the_report_at_the_top_level_whatever_the_id_holds(server, send):
    odd = ["a/b c?d#e%2F&東京", "x" * 500]
    alone, awkward, *_ = send(
        turn(0, None, fails=True), turn(1, "ends/runs"), *(turn(number, name) for number, name in enumerate(odd, 2))
    )
    report = server.get(f"/sessions/{alone}")
    (finding,) = report["findings"]
    assert report["health_score"] == round(100 - 20 * finding["confidence"])
    assert (report["id"], report["status"], finding["pattern"]) == (alone, "completed", "tool_misuse")
    assert "has been issued" in finding["evidence"][0] and str(report["health_score"]) in report["summary"]
    assert {one["finding_id"] for one in report["recommendations"]} == {finding["id"]}
    assert [server.get(f"/sessions/{quote(name, safe='')}")["status"] for name in odd] == ["in_progress"] * 2
    assert server.get(f"/sessions/{awkward}")["id"] == "ends/runs"


def test_a_session_is_found_only_within_its_agent_and_the_callers_reach(installation, call, send):
    (run_id,) = send(turn(1, "a", fails=True))
    send(turn(1, "a"), agent="other")
    with pytest.raises(InvalidInput, match="other, support"):
        call(get_session, id="a")
    limited = Call(installation, Caller(name="key", role=Role.VIEWER, agents=frozenset({"other"})))
    assert limited(get_session, id="a").health_score == 100 > call(get_session, id="a", agent="support").health_score
    for ask in (lambda: limited(get_session, id=run_id), lambda: call(get_session, id=run_id, agent="other")):
        with pytest.raises(NotFound):
            ask()


def test_only_live_sessions_with_something_to_assess_move_health(call, send, settle, clock):
    tested = {"session_id": "test", "traffic": "test", "task_input": "Hello.", "response_text": "Hello.", "steps": []}
    send(tested, chat_line("1", "Is anyone there?", session_id="silent"))
    let_pass(clock, settle, minutes=31)
    assert (call(get_session, id="test").traffic, call(get_session, id="silent").scored) == ("test", False)
    assert (scores(call), call(get_summary, agent="support").health) == ({"silent": None}, None)


def test_a_failure_that_only_a_person_saw_is_a_finding(call, send):
    (run_id,) = send(turn(1, None))
    call(label_run, id=run_id, judge="ungrounded_claim", result="fail", note="It was the wrong order.")
    (finding,) = call(get_session, id=run_id).findings
    assert "wrong order" in finding.evidence[0] and finding.quotes[0].quote.startswith("Your refund")


def test_a_complete_report_keeps_its_rules_until_it_is_made_anew(call, send, settle, clock):
    send(instructed_line("1", looks_first=False, session_id="past"))
    let_pass(clock, settle)
    assert scores(call)["past"] < 100  # a broken rule costs health, before anyone reads the report
    let_pass(clock, settle, minutes=31)
    call(give_instructions, agent="support", instructions='- Never say "refund".')
    send(instructed_line("2", session_id="past"), instructed_line("3", session_id="new"))
    let_pass(clock, settle, minutes=31)

    def broken(report):
        assert report.health_score == scores(call)[report.id]
        assert report.rules.report.broken[0].rule.text in report.findings[0].title
        return report.rules.version, [one.rule.text for one in report.rules.report.broken]

    assert broken(call(get_session, id="past")) == (1, [LOOK_FIRST])
    assert broken(call(get_session, id="new")) == (2, ['Never say "refund".'])
    call(renew_report, id="past")
    assert broken(call(get_session, id="past")) == (2, ['Never say "refund".'])


def test_an_endless_session_is_read_from_its_end(call, send):
    ids = send(*(chat_line(str(n), f"Note {n}.", "Noted.", session_id="all") for n in range(MOST_TURNS + 2)))
    assert call(get_session, id="all").run_ids == ids[2:]


def test_each_sentence_of_evidence_is_paired_with_its_quotes(call, send):
    ids = send(*(turn(number, "a", fails=True, started_at=f"2024-05-15T10:0{number}:00Z") for number in range(4)))
    (finding,) = call(get_session, id="a").findings
    *shown, rest = occurrences_of(finding)
    assert [(one.offending.run_id, one.supporting[0].field) for one in shown] == [(one, "output") for one in ids[:3]]
    assert all(one.text.startswith("issue_refund") and "“" not in one.text for one in shown)
    assert (rest.offending, rest.text) == (None, "1 more of the same, the last in turn 4, at 10:03:00 UTC.")


def test_a_model_is_needed_to_assess_a_session(call, send):
    send(pitch(1, "a"))
    with pytest.raises(ModelNeeded):
        call(assess_session, id="a")


def test_what_a_model_found_is_paid_for_once_and_outlasts_later_turns_and_outages(call, send, settle, clock, model):
    call(set_report_settings, model_share=0)
    asked = reading_sessions(model, {"findings": [DRIFT]})
    send(pitch(1, "a"))
    assert call(assess_session, id="a").health_score == 91
    send(turn(2, "a"))
    let_pass(clock, settle, minutes=31)
    assert (scores(call), len(asked)) == ({"a": 91}, 1)
    assert [line.tokens for line in call(get_spend).lines if line.purpose == "diagnostics"] == [120]

    reading_sessions(model, error(400, "no such model"))
    with pytest.raises(Conflict, match="as it was"):
        call(assess_session, id="a")
    call(set_budget, monthly_cap=0)
    with pytest.raises(OverBudget):
        call(assess_session, id="a")
    assert call(get_session, id="a").health_score == 91


def test_a_model_reads_its_share_of_sessions_once_they_are_complete(call, send, settle, clock, model):
    call(set_report_settings, model_share=0.5)
    asked = reading_sessions(model, {"findings": [DRIFT]})
    send(*(pitch(number, f"s{number}") for number in range(8)))
    let_pass(clock, settle)
    assert not asked
    for _ in range(2):
        let_pass(clock, settle, minutes=31)
    assert 0 < len(asked) == list(scores(call).values()).count(91) < 8
