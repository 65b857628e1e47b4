import pytest
from hypothesis import given
from hypothesis import strategies as st

from misstep.judging.evidence.language import language
from misstep.judging.evidence.values import find_values, numbers_in


@pytest.mark.parametrize(
    ("code", "text", "expected"),
    [
        ("en", "Order #W1234567 is $1,250.50.", [("identifier", "#W1234567", ()), ("amount", "$1,250.50", (1250.5,))]),
        ("en", "EUR 74 or 12%", [("amount", "EUR 74", (74,)), ("percentage", "12%", (12,))]),
        ("en", "March 9 at 5:45 pm", [("date", "March 9", (309,)), ("time", "5:45 pm", (1065,))]),
        ("en", "You may 30", [("number", "30", (30,))]),
        ("en", "1. A 128GB phone in 1080p, UTF-8", []),
        ("en", "6. May help\n  7. May not", []),
        ("en", "Mail ada@example.com.", [("contact detail", "ada@example.com", ())]),
        ("de", "Am 3. Mai: 1.299,50 €", [("date", "3. Mai", (503,)), ("amount", "1.299,50 €", (1299.5,))]),
        ("es", "el 14 de marzo", [("date", "14 de marzo", (314,))]),
        ("ja", "料金は5700円", [("amount", "5700円", (5700,))]),
    ],
)
def test_values_are_found_with_their_sort_and_meaning(code, text, expected):
    assert [(value.sort, value.text, value.numbers) for value in find_values(text, language(code))] == expected


def test_a_source_is_read_in_every_way_that_its_punctuation_allows():
    assert numbers_in("1,250 and 7,8,9.5 and ４２") >= {1250, 1.25, 7, 8, 9.5, 42}


@given(st.text("0123456789 .,:-/$€%#AMay@\n"))
def test_a_value_is_the_text_at_its_place(text):
    assert all(text[value.start : value.end] == value.text for value in find_values(text, language("en")))
