from misstep.operations.ingest import send_runs
from misstep.operations.overview import get_summary
from tests.support.lines import refund_line

STARTS = ["04-30T23:59:59", "05-01T00:00:00", "05-01T23:59:59.999999", "05-04T00:00:00", "05-04T12:00:00"]


def test_verdicts_are_counted_on_their_day_across_gaps_and_up_to_the_windows_edges(call, settle):
    starts = [*(f"2026-{start}Z" for start in STARTS), "2031-01-01T00:00:00Z"]
    lines = [refund_line(str(n), order=f"A-{n}", fails=True, started_at=start) for n, start in enumerate(starts)]
    call(send_runs, agent="shop", runs=lines)
    call(send_runs, agent="other", runs=lines)
    settle()

    def fails_by_day(**window):
        return [day.fail_rate.count for day in call(get_summary, agent="shop", **window).by_day]

    (each,) = fails_by_day(since="2026-04-30T00:00:00Z", until="2026-05-01T00:00:00Z")
    assert each
    assert fails_by_day(since="2026-05-01T00:00:00Z", until="2026-05-05T00:00:00Z") == [2 * each, 0, 0, 2 * each]
    assert fails_by_day(since="2026-05-01T00:00:01Z", until="2026-05-04T12:00:00Z") == [each, 0, 0, each]
    assert fails_by_day(since="2026-05-02T00:00:00Z", until="2026-05-04T00:00:00Z") == [0, 0]
    assert fails_by_day(since="2030-01-01T00:00:00Z") == [each]  # a clock that runs ahead counts on the last day
