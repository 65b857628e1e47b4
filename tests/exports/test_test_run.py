import pytest

from misstep.operations.exports import export_test_run, get_test_report
from tests.support.reports import record_refunds, text_of


@pytest.mark.sqlite_only
def test_a_test_run_is_reported_beside_the_one_before_or_a_named_one(call):
    first = record_refunds(call, "main", failing=[])
    record_refunds(call, "draft", failing=["Plain refund"])
    last = record_refunds(call, "final", failing=["Late refund", "Second refund"])
    assert call(get_test_report, id=first).comparison is None
    assert "2 cases regressed and 0 improved" in call(get_test_report, id=last, baseline=first).summary

    report = call(get_test_report, id=last)
    assert report.summary == "Of 3 cases, 1 passed, 2 failed. Since test run 2, 2 cases regressed and 1 improved."
    assert [(one.name, one.cases) for one in report.problems] == [("tool_error_cascade", 2)]
    text = text_of(b"".join(call(export_test_run, id=last).chunks))
    assert all(words in text for words in ("1/3", "Regressed Late refund", "A-1001 has been issued", "No model graded"))
