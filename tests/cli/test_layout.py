from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from misstep.cli.layout import Line, labelled, laid_out

TEXT = st.text(st.sampled_from("ab 漢\u3000é\u0301"), max_size=90)


def rows_of(lines, width):
    return "".join(segment.text for segment in laid_out(lines, width).segments).splitlines()


def test_later_rows_hang_under_the_first():
    lines = labelled([("Asked", [("one two three four five six seven", "")]), ("Answered", [("no", "")])])
    assert rows_of(lines, 30) == ["Asked     one two three four", "          five six seven", "Answered  no"]


def test_a_style_follows_its_words_onto_the_next_row():
    line = Line([("aaaa bbbb cccc ", ""), ("dddd eeee", "bold"), (" ffff", "")])
    assert [one.text for one in laid_out([line], 20).segments if one.style] == ["dddd", "eeee"]


@given(st.lists(TEXT, max_size=3), st.integers(20, 40))
def test_no_row_is_too_wide_and_only_white_space_is_lost(texts, width):
    rows = rows_of([Line([(text, "") for text in texts])], width)
    assert max(map(cell_len, rows)) <= width
    assert "".join("".join(rows).split()) == "".join("".join(texts).split())
