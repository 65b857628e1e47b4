from misstep.runs.model import Run, Step
from misstep.runs.trace_events import PREVIEW_CHARACTERS, trace_events
from misstep.wire.vocabulary import Kind


def run_of(*steps, run_id=None):
    listed = [Step(id=str(at), kind=Kind(kind), name=name, output=text) for at, (kind, name, text) in enumerate(steps)]
    return Run(global_id=run_id, steps=listed)


def test_each_message_of_the_person_and_each_run_begins_a_turn():
    first = run_of(
        ("memory_read", "policy/returns", "30 days"),
        ("user", "", "Hello."),
        ("user", "", "Where is my order?"),
        ("agent", "support", None),
        ("tool", "get_order", "shipped"),
        ("retrieval", "faq", "Ships in a day"),
        ("llm", "", "It has shipped."),
        ("user", "", "Get me a person."),
        ("guardrail", "abuse", "clear"),
        ("memory_write", "notes/mood", "impatient"),
        ("handoff", "billing", None),
        run_id="a",
    )
    turns = trace_events([first, run_of(("tool", "close_ticket", "done"), run_id="b")])
    assert [(turn.number, turn.request, [event.name for event in turn.events], turn.response) for turn in turns] == [
        (1, "Hello. Where is my order?", ["policy/returns", "get_order", "faq"], "It has shipped."),
        (2, "Get me a person.", ["abuse", "notes/mood", "billing"], None),
        (3, None, ["close_ticket"], None),
    ]
    assert [(event.run_id, event.step_id) for event in turns[2].events] == [("b", "0")]
    assert [(turn.run_id, turn.step_ids) for turn in turns[1:]] == [("a", ["7", "8", "9", "10"]), ("b", ["0"])]


def test_a_failed_an_empty_a_missing_and_a_long_result_are_told_apart():
    results = ["Error: no such order", "", None, "word " * 1000]
    (turn,) = trace_events([run_of(*(("tool", "get_order", result) for result in results))])
    failed, empty, missing, long = turn.events
    assert "no such order" in failed.error
    assert (empty.output, missing.output, missing.error) == ("", None, None)
    assert len(long.output) <= PREVIEW_CHARACTERS
