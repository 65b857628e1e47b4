import pytest

from misstep.operations.retention import set_retention
from misstep.operations.settings import set_budget, set_model, set_redaction
from misstep.wire.errors import InvalidInput


def test_a_setting_that_is_left_out_keeps_its_value(call):
    call(set_redaction, personal=True, patterns=["CUST-[0-9]{6}"])
    changed = call(set_redaction, credentials=False)
    assert (changed.credentials, changed.personal, list(changed.patterns)) == (False, True, ["CUST-[0-9]{6}"])
    call(set_budget, monthly_cap=5)
    assert call(set_budget, tokens_per_dollar=1_000).monthly_cap == 5


def test_a_models_server_goes_with_the_model(call):
    call(set_model, model="openai:local", base_url="http://127.0.0.1:9/v1")
    assert call(set_model, concurrency=2).base_url == "http://127.0.0.1:9/v1"
    changed = call(set_model, model="openai:gpt-4o")
    assert (changed.base_url, changed.concurrency) == (None, 2)


def test_true_is_not_a_number(call):
    with pytest.raises(InvalidInput, match='"run_days" is true; expected a number'):
        call(set_retention, run_days=True)
