from hypothesis import given
from hypothesis import strategies as st

from misstep.judging.evidence.transcript import Transcript
from misstep.judging.evidence.windows import MOST_WINDOWS, cut_into_windows
from tests.support.runs import agent, call, run_of, user

LENGTHS = st.sampled_from([1, 50, 900, 5_000, 40_000])


@given(st.lists(LENGTHS, max_size=40), LENGTHS, LENGTHS, st.sampled_from([3_000, 10_000, 60_000]))
def test_windows_fit_and_admit_whatever_they_leave_out(results, instructions, earlier, size):
    run = run_of(
        user("the request"),
        *(call("read", {"n": n}, f"<{n}{'x' * length}>") for n, length in enumerate(results)),
        agent("the answer"),
        system_prompt="i" * instructions,
        context=[user("e" * earlier)] * 5,
    )
    windows = cut_into_windows(Transcript(run), size)
    shown = "\n".join(windows.texts)
    assert len(windows.texts) <= MOST_WINDOWS
    assert all(len(text) <= size and "the request" in text and "the answer" in text for text in windows.texts)
    whole = all(text in shown for text in (run.system_prompt, *(step.output for step in run.steps)))
    assert whole == (windows.left_out is None)
