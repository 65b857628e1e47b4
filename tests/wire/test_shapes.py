from typing import Literal

import pytest
from pydantic import ValidationError

from misstep.wire.shapes import InvalidFields, Request
from misstep.wire.vocabulary import Result


class Filter(Request):
    verdict: Result | Literal["any"] = "any"
    size: int | list[int] = 0


@pytest.mark.parametrize(
    ("given", "fields"),
    [
        ({"verdict": "all"}, {"verdict": "Input should be 'pass', 'fail', 'uncertain' or 'error' or 'any'"}),
        ({"size": {}}, {"size": "Input should be a valid integer or a valid list"}),
    ],
)
def test_a_field_with_several_types_is_named_once_and_plainly(given, fields):
    with pytest.raises(ValidationError) as raised:
        Filter(**given)
    assert InvalidFields(raised.value).fields == fields
