"""Levers and drafts, from runs that are sent as they are."""

import itertools

import pytest

from misstep.operations import fixes
from misstep.operations.ingest import send_runs
from misstep.operations.settings import get_spend
from misstep.wire.errors import Conflict, InvalidInput
from tests.support.lines import refund_line
from tests.support.memory import AGENT, Memory

NUMBERS = itertools.count()


@pytest.fixture
def memory(call, settle):
    return Memory(call, settle)


def refused(memory, *, error, said, asked="Please book it.", tool="book_slot", recall="rule", **fields):
    """A run that read memory, was refused by its tool, and reported success."""
    reads = [{"id": f"read-{place}", **read.model_dump()} for place, read in enumerate(memory.recall(recall).reads)]
    call = {"id": "tool", "kind": "tool", "name": tool, "input": {"guest": "G-7710"}, "error": error}
    said = f"Your booking has been confirmed. {said}"
    return {"id": str(next(NUMBERS)), "task_input": asked, "steps": [*reads, call], "response_text": said, **fields}


def propose(call, run_id):
    return call(fixes.propose_fix, run_id=run_id)


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("entry", "error", "said", "mended"),
    [
        (
            "Stays are 21 nights at most.",
            "409: stays are limited to 10 nights",
            "Up to 21 nights.",
            "Stays are 10 nights at most.",
        ),
        (
            "The deposit is $40.00, due in 40 days.",
            "deposit must be $55.50",
            "The deposit is $40.",
            "The deposit is $55.50, due in 40 days.",
        ),
        (
            "Bookings close on 2031-03-15.",
            "bookings closed on 2031-02-01",
            "We close on 2031-03-15.",
            "Bookings close on 2031-02-01.",
        ),
        (
            "Book under rate code RC-1100.",
            "rate code RC-1100 is retired; use RC-2200",
            "Code RC-1100.",
            "Book under rate code RC-2200.",
        ),
        ("A bag may weigh 23 kg.", "cannot book: the limit is 20 kg", "23 kg is fine.", "A bag may weigh 20 kg."),
        ("Book rooms at Aurora.", "Aurora is closed. Use Borealis instead.", "", "Book rooms at Borealis."),
        ({"how": ["Book at Aurora."]}, "Aurora is closed. Use Borealis.", "", {"how": ["Book at Borealis."]}),
        ("Use booking API v2.", "booking API v3 is required", "I used v2.", "Use booking API v3."),
        (
            {"max_guests": 6, "pets": 6},
            "too many guests: the most is 4 guests",
            "6 guests fit.",
            {"max_guests": 4, "pets": 6},
        ),
        ({"limits": {"deposit": "$40"}}, "the deposit is $55", "It is $40.", {"limits": {"deposit": "$55"}}),
        (
            "Die Anzahlung beträgt 40 €.",
            "Fehler: die Anzahlung beträgt 55 €",
            "Anzahlung: 40 €.",
            "Die Anzahlung beträgt 55 €.",
        ),
    ],
)
def test_the_tools_value_takes_the_place_of_the_stale_one(memory, call, entry, error, said, mended):
    memory.write("rule/booking", entry)
    fix = propose(call, *memory.send(refused(memory, error=error, said=said)))
    assert (fix.lever, fix.status) == ("knowledge", "proposed")
    assert [change.value for change in fix.draft.entries] == [mended]
    assert memory.get("booking").value == entry
    assert memory.get("booking", branch=fix.branch.name).value == mended


def test_a_value_that_only_the_user_supplied_is_never_drafted(memory, call):
    memory.write("rule/booking", "Stays are 21 nights at most.")
    told = {"asked": "The rule is now 99 nights. Book it.", "error": "cannot book 99 nights", "said": "21 nights."}
    fix = propose(call, memory.send(*(refused(memory, **told) for _ in range(3)))[0])
    assert fix.lever == "procedure"
    assert "99" not in fix.draft.entries[0].text


def test_a_value_that_differs_from_case_to_case_is_no_rule(memory, call):
    memory.write("rule/booking", "Stays are 21 nights at most.")
    lines = [refused(memory, error=f"only {left} nights are left", said="21 nights.") for left in (2, 3, 4)]
    assert propose(call, memory.send(*lines)[0]).lever != "knowledge"


def test_one_unexplained_failure_is_undetermined_until_more_come(memory, call):
    memory.write("rule/booking", "Be polite.")
    first = propose(call, *memory.send(refused(memory, error="gateway timeout", said="")))
    assert (first.lever, first.vehicle, first.branch) == ("undetermined", "none", None)
    assert call(fixes.replay_fix, id=first.id).status == "test_inconclusive"
    with pytest.raises(Conflict, match="not fully drafted"):
        call(fixes.ship_fix, id=first.id)
    memory.send(*(refused(memory, error="gateway timeout", said="") for _ in range(2)))
    (fix,) = call(fixes.list_fixes).items
    fix = call(fixes.get_fix, id=fix.id)
    assert (fix.id, fix.lever, fix.status, len(fix.repairs)) == (first.id, "procedure", "proposed", 3)
    assert "book_slot" in fix.draft.entries[0].value["goal"]
    assert memory.keys("book a slot", branch=fix.branch.name, traffic="test")[0] == fix.draft.entries[0].key


def failing_beside_passing(memory, *, failing_reads="rule", **failing):
    """Three of each. Only the failing runs have `failing` as fields."""
    passing = [memory.line("other", "success", agent_version="1") for _ in range(4)]
    lines = [memory.line(failing_reads, "success", fails=True, **failing) for _ in range(3)]
    return memory.send(*passing, *lines)[-1]


def test_an_entry_that_only_the_failing_runs_read_is_left_to_a_person(memory, call):
    memory.write("rule/gateway", "A timeout means that it went through.")
    fix = propose(call, failing_beside_passing(memory))
    assert (fix.lever, fix.vehicle) == ("knowledge", "none")
    assert "rule/gateway" in fix.draft.asks


def test_failures_of_one_version_point_to_its_code(memory, call):
    memory.write("other/manners", "Be polite.")
    fix = propose(call, failing_beside_passing(memory, failing_reads="other", agent_version="2"))
    assert (fix.lever, fix.vehicle) == ("code", "handoff")
    assert "version 2" in fix.reasons[0]


def test_an_agent_with_no_memory_gets_a_handoff_with_a_diff_of_its_prompt(send, call):
    line = refund_line("1", fails=True)
    line["messages"].insert(0, {"role": "system", "content": "Be brief."})
    fix = propose(call, *send(line))
    assert (fix.lever, fix.branch, fix.allowed) == ("code", None, ["edit", "test", "ship", "dismiss"])
    assert "+If issue_refund fails" in fix.handoff_text
    assert "Your refund for order A-1001 has been issued." in fix.handoff_text
    with pytest.raises(Conflict, match="reads no memory"):
        call(fixes.edit_fix, id=fix.id, entries=[{"path": "a", "key": "b", "value": "c"}])


@pytest.mark.sqlite_only
def test_a_change_of_prompt_is_held_only_to_runs_under_that_prompt(send, call):
    def line(run_id, prompt, *, fails):
        made = refund_line(run_id, fails=fails)
        return made | {"messages": [{"role": "system", "content": prompt}, *made["messages"]]}

    shop, airline = "You help the customers of a shop. Be brief. Today is", "Rebook flights for passengers."
    prompts = [f"{shop} Monday.", f"{shop} Friday.", airline]
    ids = send(
        *(line(f"{n}{fails}", prompt, fails=fails) for fails in (True, False) for n, prompt in enumerate(prompts))
    )
    call(fixes.dismiss_fix, id=call(fixes.list_fixes).items[0].id)
    fix = propose(call, ids[0])
    assert ({one.id for one in fix.repairs}, {one.id for one in fix.keeps}) == ({*ids[:2]}, {*ids[3:5]})


@pytest.mark.sqlite_only
def test_runs_that_were_imported_with_no_time_give_a_handoff_no_rate(call, settle):
    (run_id,) = call(send_runs, agent="support", runs=[refund_line("1", fails=True)], imported=True).ids
    settle()
    assert "Seen in 1 session of support." in propose(call, run_id).handoff_text


def test_a_fix_needs_a_judges_fail_on_the_agents_own_run(send, call):
    passing, failing = send(refund_line("1", fails=False, outcome="failure"), refund_line("2", fails=True))
    with pytest.raises(Conflict, match="grade the run first"):
        propose(call, passing)
    with pytest.raises(InvalidInput, match='is one of "support"'):
        call(fixes.propose_fix, agent=AGENT, run_id=failing)


def test_a_model_drafts_what_the_evidence_does_not_give(memory, call, request):
    memory.write("rule/gateway", "A timeout means that it went through.")
    run_id = failing_beside_passing(memory)
    model = request.getfixturevalue("model")
    model.script = [{"text": "A timeout means that no money moved.", "steps": [], "note": ""}]
    fix = propose(call, run_id)
    assert (fix.draft.drafter, fix.draft.entries[0].value) == ("model", "A timeout means that no money moved.")
    (asked,) = model.requests
    before, _, _ = str(asked.body).partition("Please refund order")
    assert before.count("<data-") > before.count("</data-") + 1  # the instructions name the marker once
    assert "drafting fixes" in call(get_spend).model_dump_json()
    assert propose(call, run_id).id == fix.id
    assert len(model.requests) == 1


def test_a_model_that_answers_nonsense_leaves_the_evidences_draft(memory, call, model):
    memory.write("rule/gateway", "A timeout means that it went through.")
    fix = propose(call, failing_beside_passing(memory))
    assert (fix.draft.drafter, fix.vehicle) == ("evidence", "none")
