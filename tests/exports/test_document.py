from datetime import UTC, datetime

from misstep.exports.dialogue import MOST_LINES, dialogue_blocks
from misstep.exports.document import Card, Document, Excerpt, Note, Table
from misstep.runs.readers import read_run
from tests.support.lines import chat_line
from tests.support.reports import text_of

MARKUP = '#panic("no") *bold* $x^2$ <label> @ref `raw` ]] // note \\ = {{x}}'


def test_any_text_comes_out_as_text():
    word = "abcdefghij" * 40
    blocks = [
        Note(MARKUP),
        Note("bell\x07 nul\x00 half\ud83e \u202ereversed"),
        Note("Где заказ? 注文 أريد"),
        Table(headings=["Word"], rows=[[word], [""]]),
        Card(
            title="", tone="bad", excerpts=[Excerpt(source="", remark="", text="line\n" * 100_000, beside=["", "\n"])]
        ),
        Note("e" + "\u0301" * 5_000),
        Note("The end."),
    ]
    text = text_of(Document(kind="Kind", title=MARKUP, facts=[], made_at=datetime.now(UTC), blocks=blocks).pdf())
    assert text.count(MARKUP) == 2 and "Где заказ?" in text and "The end." in text and "Page 1 of" in text
    assert "bell\ufffd nul\ufffd half\ufffd \ufffdreversed" in text
    assert word in text.replace(" ", "")  # what runs off the page is lost to a reader


def test_a_long_conversation_keeps_its_ends_and_what_surrounds_a_finding():
    run = read_run(chat_line("1", *(f"Message {number}." for number in range(2_000))))
    heading, *turns = dialogue_blocks({"run": run}, flagged={("run", run.steps[1_001].id)})
    lines = [line for turn in turns for line in turn.lines]
    assert {"Message 0.", "Message 1000.", "Message 1999."} <= {line.text for line in lines}
    assert [line.text for line in lines if line.flagged] == ["Message 1001."]
    left_out = [int(line.text.split()[1]) for line in lines if not line.speaker]
    assert (len(left_out), sum(left_out)) == (2, 2_000 - MOST_LINES) and "Of 2,000 steps" in heading.note
