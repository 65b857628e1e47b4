import pytest

from misstep.judging.diagnostics.health import band_of, health_score, rolling_health
from misstep.judging.diagnostics.report import Finding


def finding(severity, confidence):
    return Finding(
        id="fnd_1",
        pattern="tool_misuse",
        kind="unknown_tool",
        title="A fault",
        severity=severity,
        confidence=confidence,
        engine="check",
        evidence=(),
        quotes=(),
    )


@pytest.mark.parametrize(
    ("findings", "score"),
    [
        ([], 100),
        ([("medium", 0.82), ("high", 0.91)], 74),
        ([("low", 0.7)], 97),
        ([("critical", 0.75)], 70),
        ([("critical", 0.76)], 39),
        ([("critical", 1), ("critical", 1)], 20),
        ([("high", 1)] * 6, 0),
    ],
)
def test_each_finding_costs_its_weight_times_its_confidence(findings, score):
    assert health_score([finding(*one) for one in findings]) == score


def test_bands_begin_at_85_65_and_40():
    bands = [band_of(score) for score in (100, 85, 84, 65, 64, 40, 39, 0)]
    assert bands == ["green", "green", "yellow", "yellow", "orange", "orange", "red", "red"]


@pytest.mark.parametrize(
    ("scores", "rolling"),
    [([], None), ([74], 74), ([40, 100], 80), ([100, 40], 60), ([0] * 5 + [100] * 10, 100), ([100] * 9 + [45], 90)],
)
def test_rolling_health_weighs_the_last_ten_by_recency(scores, rolling):
    assert rolling_health(scores) == rolling
