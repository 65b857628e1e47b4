import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.drift import delays, false_alerts_a_year, share_seen
from misstep.monitor.alerts.drift import WINDOWS, Comparison, sharp_rise


@pytest.mark.parametrize(
    ("comparison", "risen"),
    [
        pytest.param(Comparison(500, 45, 500, 84, 2_800, 14), True, id="tripled"),
        pytest.param(Comparison(500, 45, 500, 2, 60, 14), False, id="the same rates, on a thin baseline"),
        pytest.param(Comparison(30, 20, 30, 84, 2_800, 14), True, id="an outage"),
        pytest.param(Comparison(30, 3, 30, 84, 2_800, 14), False, id="a streak of bad luck"),
        pytest.param(Comparison(2_000, 600, 2_000, 28_000, 140_000, 14), False, id="certain, but not sharp"),
        pytest.param(Comparison(500, 0, 500, 280, 2_800, 14), False, id="a fall"),
        pytest.param(Comparison(30, 30, 30, 0, 1_000, 0.01), False, id="the order within one import"),
    ],
)
def test_only_a_sharp_and_certain_rise_counts(comparison, risen):
    assert (sharp_rise([comparison]) is not None) == risen


def test_the_window_that_best_fits_the_rise_is_named():
    diluted, fitting = Comparison(500, 60, 500, 84, 2_800, 14), Comparison(125, 50, 125, 84, 2_800, 14)
    assert sharp_rise([diluted, fitting]) == fitting


@given(st.sampled_from(list(WINDOWS)), st.integers(0, 100_000), st.floats(0, 1), st.floats(0, 1), st.floats(0, 14))
def test_an_alert_means_a_higher_rate_and_another_hit_never_takes_it_back(window, before, now, then, days):
    one = Comparison(window, int(now * (window - 1)), window, int(then * before), before, days)
    if sharp_rise([one]):
        assert one.hits / one.runs > one.hits_before / one.runs_before
        assert sharp_rise([one._replace(hits=one.hits + 1)])


@pytest.mark.parametrize(("runs_a_day", "rate", "years"), [(50, 0.03, 200), (200, 0.005, 100), (20, 0.3, 20)])
def test_steady_traffic_raises_under_one_alert_a_year(runs_a_day, rate, years):
    assert false_alerts_a_year(runs_a_day, rate, years) < 1


@pytest.mark.parametrize("runs_a_day", [20, 1_000])
def test_a_rise_from_3_to_9_percent_is_seen_within_500_runs(runs_a_day):
    assert share_seen(delays(runs_a_day, trials=1_000)) >= 0.9
