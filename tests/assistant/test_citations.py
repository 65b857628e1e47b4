import pytest
from hypothesis import given
from hypothesis import strategies as st

from misstep.assistant.citations import Returned, check_citations, cite
from misstep.wire import links

SLICE = links.runs("prod/shop", verdict="fail", attribute="region=eu west")
RETURNED = [
    Returned(sources=["/runs/a1", SLICE], text='{"said":"Your refund\\nhas been issued, in full."}'),
    Returned(sources=["/runs/b2"], text='{"said":"Nothing of the kind."}'),
]


@pytest.mark.parametrize(
    ("answer", "verified"),
    [
        ("[a run](/runs/a1)", [True]),
        ("[a step](/runs/a1?step=9)", [False]),
        ("[“your *refund* has been… in full”](/runs/a1)", [True]),
        ('["Your refund has been issued"](/runs/b2)', [False]),
        ("[x](/runs?attribute=region=eu+west&verdict=fail&agent=prod%2Fshop)", [True]),
        ("[x](/runs?agent=prod/shop&verdict=fail)", [False]),
        ("[x](//host.example/runs/a1) [y](https://host.example/runs/a1)", [False, False]),
        ("`[x](/runs/a1)` <a href='/runs/a1'>x</a> [x](javascript:alert(1))", []),
    ],
)
def test_a_link_is_verified_only_if_a_tool_returned_it_and_its_quote(answer, verified):
    assert [one.verified for one in check_citations(answer, RETURNED)] == verified


@given(st.text(st.sampled_from("ab []()<>*_`\\|#!&\n"), min_size=1).filter(str.strip))
def test_any_label_stays_one_link(label):
    [citation] = check_citations(cite(label, SLICE), RETURNED)

    assert (citation.label, citation.url, citation.verified) == (" ".join(label.split()), SLICE, True)
