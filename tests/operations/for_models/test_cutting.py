import re

from hypothesis import given
from hypothesis import strategies as st

from misstep.operations.for_models.cutting import fit, read_on

MARK = re.compile(r'…\[cut: [\d,]+ more \w+; call again with more="([^"]+)"\]$')

names = st.text(max_size=4)
leaves = st.integers() | st.builds(str.__mul__, st.text(max_size=5), st.sampled_from([1, 700, 9_000]))
long_lists = st.builds(
    lambda count: [{"id": f"a/{number}@", "n": number} for number in range(count)], st.integers(0, 250)
)
values = st.recursive(
    leaves | long_lists,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3),
    max_leaves=8,
)


def restored(value, whole):
    if isinstance(value, dict):
        return {name: restored(item, whole) for name, item in value.items()}
    if isinstance(value, list):
        if value and isinstance(value[-1], str) and " more items;" in value[-1]:
            return restored(value[:-1] + read_on(whole, MARK.search(value[-1])[1])["more"], whole)
        return [restored(item, whole) for item in value]
    if isinstance(value, str) and (mark := MARK.search(value)):
        return restored(value[: mark.start()] + read_on(whole, mark[1])["more"], whole)
    return value


@given(values)
def test_following_every_mark_gives_the_whole_result(value):
    whole = {"result": value}
    assert restored(fit(whole, repeatable=True), whole) == whole


def test_a_call_that_changes_something_is_not_to_be_repeated_for_the_rest():
    assert fit({"value": "x" * 8_001}, repeatable=False)["value"].endswith("x…[cut: 1 more characters]")


def test_a_mark_finds_its_item_after_the_list_has_moved():
    old, new = {"id": "old", "text": "a" * 8_000 + "end"}, {"id": "new", "text": "b" * 9_000}
    mark = MARK.search(fit({"items": [old]}, repeatable=True)["items"][0]["text"])[1]
    assert read_on({"items": [new, old]}, mark) == {"more": "end"}
