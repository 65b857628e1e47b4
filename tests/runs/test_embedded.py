import inspect
import json
import sys

import pytest

from misstep.runs.embedded import DEEPEST, data_in
from misstep.runs.failures import failure_text
from misstep.runs.model import Step
from misstep.wire.vocabulary import Kind


@pytest.mark.parametrize(
    ("text", "is_data"),
    [
        ("[" * DEEPEST + "]" * DEEPEST, True),
        ("[" * (DEEPEST + 1) + "]" * (DEEPEST + 1), False),
        (json.dumps([{"a": [1]}] * 1_000), True),
        (json.dumps("[" * 1_000), True),
        ("{no", False),
    ],
    ids=["deep", "too deep", "wide", "brackets in a string", "not JSON"],
)
def test_a_text_is_data_unless_it_nests_too_deeply(text, is_data):
    assert data_in(text) == (json.loads(text) if is_data else text)


def test_a_result_that_nearly_fills_the_stack_can_still_be_read():
    room = sys.getrecursionlimit() - len(inspect.stack(0))
    for depth in range(room - 60, room):
        output = '{"error": ' + "[" * depth + "]" * depth + "}"
        step = Step(id="1", kind=Kind.TOOL, name="pay", output=output)
        assert step.result == output
        assert failure_text(step) in (None, output[:2_000])
