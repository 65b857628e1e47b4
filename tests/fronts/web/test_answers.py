import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from misstep.assistant.citations import Returned, check_citations
from misstep.fronts.web.answers import answer_html, revealed, without_open_link
from tests.support.html import parse

PIECES = [
    *("[a](/runs/1)", "[b](/runs/2)", "![c](http://elsewhere.test/c.png)", "[d](//elsewhere.test)", "<img src=x>"),
    *("[", "](", ")", "*", "`", "```\n", "\n", "\n\n", "# ", "> ", "- ", "3. ", "|a|b|\n|-|-:|\n", '"', "\\", "&lt;"),
]
INERT = {
    *("a", "blockquote", "br", "code", "div", "em", "hr", "li", "ol", "p", "pre", "span", "strong", "ul"),
    *("table", "tbody", "td", "th", "thead", "tr"),
}


def drawn(text):
    citations = check_citations(text, [Returned(sources=["/runs/1"], text="")])
    return parse(answer_html(text, citations, address=lambda path: f"/under{path}"))


def test_only_a_verified_citation_is_a_link():
    answer = drawn('[One](/runs/1), [two](/runs/2), ["never said"](/runs/1) and <i>this</i>')
    assert [(link.text, link.attributes["href"]) for link in answer.all("a")] == [("One", "/under/runs/1")]
    assert answer.text == 'One, two unverified, "never said" unverified and <i>this</i>'


def test_a_link_that_is_not_checked_yet_is_plain_text():
    answer = parse(answer_html("See [one](/runs/1).", [], address=str))
    assert (answer.text, answer.all("a")) == ("See one.", [])


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_no_answer_loads_anything_or_links_elsewhere(text):
    for element in drawn(text).all():
        assert element.tag in INERT
        assert element.attributes.keys().isdisjoint({"src", "style"})
        assert element.attributes.get("href", "/under/runs/1") == "/under/runs/1"


@pytest.mark.parametrize(
    ("arrived", "shown"),
    [("See [on", "See on"), ("See [one](/ru", "See one"), ("[a](/b) c", "[a](/b) c"), ("a[0] is", "a[0] is")],
)
def test_half_a_link_shows_only_its_label(arrived, shown):
    assert without_open_link(arrived) == shown


def test_what_cannot_be_seen_is_spelt_out():
    assert revealed("Zürich\n\tpay\u200b\u202e\U000e0041") == "Zürich\n\tpay[U+200B][U+202E][U+E0041]"
