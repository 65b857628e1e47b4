import re
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from misstep.judging.rules.language import EXAMPLES, describe_binding, parse_binding
from misstep.wire.errors import InvalidInput

MANUAL = Path(__file__).resolve().parents[3] / "docs" / "rule-language.md"


def test_every_binding_in_the_manual_parses():
    forms = MANUAL.read_text(encoding="utf-8").partition("## Bindings")[2].partition("\n### ")[0]
    bindings = re.findall(r"^\| `([^`]+)`", forms, re.M)
    assert len(bindings) > 15
    assert all(map(parse_binding, [*bindings, *EXAMPLES]))


def test_a_binding_is_described_in_plain_words():
    assert describe_binding("Confirm before writes;  amount OF refund is between 1 and $1,000.") == (
        "The agent gets the person's agreement before it calls a tool that changes something. "
        "In a call to refund, amount is at least 1 and is at most 1,000."
    )


@pytest.mark.parametrize(
    ("binding", "message"),
    [
        (
            "call verify befor refund",
            'column 13: expected "before" or "after", but found `befor`. Write it like `call ',
        ),
        ("never say guarantee", "column 11: expected words in double quotation marks"),
        ("at most 2.5 calls", "column 9: expected a whole number"),
        ("confirm before", "column 15: expected a tool's name"),
        ("never say /(a/", "the pattern /(a/ is not valid"),
        ("never say /a*/", "matches every text"),
        ("n of book is between 9 and 1", "the lower limit must come first"),
        ("never call a b", 'expected the end, or ";"'),
        ("x" * 2_001, "at most 2,000 characters"),
    ],
)
def test_an_error_says_what_where_and_how(binding, message):
    with pytest.raises(InvalidInput, match=re.escape(message)):
        parse_binding(binding)


@given(st.lists(st.sampled_from([*" ".join(EXAMPLES).split(), ";", '""', "/", "\n", "-1", "1,", "²"]), max_size=9))
def test_any_words_parse_or_are_refused_in_words(words):
    with suppress(InvalidInput):
        assert describe_binding(" ".join(words)).endswith(".")
