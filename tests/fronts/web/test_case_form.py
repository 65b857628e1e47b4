from hypothesis import given
from hypothesis import strategies as st
from starlette.datastructures import ImmutableMultiDict

from misstep.fronts.web.case_form import case_from, draft_of, typed_draft
from misstep.repair.testing.cases import Case

WORDS = st.text('ab 1é<"{', min_size=1).filter(str.strip)
DATA = st.recursive(
    st.none() | st.integers() | st.sampled_from(["", " ", "17", "null", "[1", "two\nlines"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)
TOOLS = st.sampled_from(["get_order", "refund_*"])
CASES = st.fixed_dictionaries(
    {"turns": st.lists(WORDS, min_size=1, max_size=3), "attributes": st.just({"plan": "pro"})},
    optional={
        "goal": WORDS,
        "says": st.lists(WORDS, max_size=2),
        "in_order": st.booleans(),
        "calls": st.lists(
            st.fixed_dictionaries({"tool": TOOLS, "arguments": st.dictionaries(WORDS, DATA, max_size=2)})
        ),
        "tool_results": st.lists(st.fixed_dictionaries({"tool": TOOLS}, optional={"arguments": DATA, "output": DATA})),
    },
).map(Case.model_validate)


def as_a_browser_sends(draft):
    pairs = [(f"result_{name}", text) for row in draft.pop("results") for name, text in row.items()]
    pairs += [("turns", turn) for turn in draft.pop("turns")]
    pairs += [
        ("in_order", str(draft.pop("in_order")).lower()),
        *((name, str(one or "")) for name, one in draft.items()),
    ]
    return ImmutableMultiDict(pairs)


@given(CASES)
def test_opening_a_case_and_saving_it_changes_nothing(case):
    assert case_from(typed_draft(as_a_browser_sends(draft_of(case))), case) == case
