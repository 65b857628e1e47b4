"""Cutting a run that is too long for one prompt into windows, and keeping count of what no window shows."""

from dataclasses import dataclass

from misstep.judging.evidence.transcript import Transcript, section
from misstep.runs.failures import failure_text
from misstep.runs.model import Step
from misstep.wire.text import shorten
from misstep.wire.vocabulary import Kind

MOST_WINDOWS = 8  # bounds what one judge can spend on one run
SMALLEST_WINDOW = 1_500  # characters; less cannot show a request, a result and an answer
SHORTEST_TEXT = 400  # a result cut shorter than this no longer shows what it was


@dataclass(frozen=True, kw_only=True)
class Windows:
    texts: list[str]
    left_out: str | None = None  # what the model cannot have read, in words


def cut_into_windows(transcript: Transcript, size: int) -> Windows:
    """Windows of about `size` characters. Each holds the setting, the request, the failed calls and the answer."""
    run = transcript.run
    lengths = [len(text) for step in (*run.steps, *run.context) for _, text in transcript.texts(step)]
    if sum(lengths) <= size and len(whole := transcript.whole()) <= size:
        return Windows(texts=[whole])
    before = [transcript.setting(size // 4), transcript.earlier_turns(size // 6)]
    after = [_failed_calls(transcript, size // 16)]
    room = max(size * 7 // 8 - sum(map(len, before + after)), size // 4)
    pages, limit = _pages(transcript, room)
    kept = pages if len(pages) <= MOST_WINDOWS else pages[: MOST_WINDOWS // 2] + pages[-MOST_WINDOWS // 2 :]
    texts = [
        "\n\n".join(filter(None, [*before, transcript.steps(page, limit), _ends(transcript, page, size // 16), *after]))
        for page in kept
    ]
    return Windows(texts=texts, left_out=_left_out(transcript, kept, limit, instructions_limit=size // 4))


def _pages(transcript: Transcript, room: int) -> tuple[list[list[Step]], int]:
    """The steps of each window, under the highest limit on a single text that keeps the windows few enough."""
    limit = max(room * 2 // 3, SHORTEST_TEXT)
    while len(pages := _pack(transcript, room, limit)) > MOST_WINDOWS and limit > SHORTEST_TEXT:
        limit = max(limit // 2, SHORTEST_TEXT)
    return pages, limit


def _pack(transcript: Transcript, room: int, limit: int) -> list[list[Step]]:
    pages: list[list[Step]] = [[]]
    used = 0
    for step in transcript.run.steps:
        length = len(transcript.step(step, limit)) + 1
        if used and used + length > room:
            pages.append([])
            used = 0
        pages[-1].append(step)
        used += length
    return pages


def _ends(transcript: Transcript, page: list[Step], limit: int) -> str:
    """The request and the answer, for a window that lacks them."""
    run, shown = transcript.run, {step.id for step in page}
    request = next((step for step in run.steps if step.kind is Kind.USER), None)
    ends = [transcript.step(step, limit) for step in (request, run.response_step) if step and step.id not in shown]
    return "\n".join(["THE REQUEST AND FINAL ANSWER, FROM OTHER PARTS", *ends]) if ends else ""


def _failed_calls(transcript: Transcript, limit: int) -> str:
    lines = [
        f"{transcript.label(step)} {shorten(step.name, 60)}: {shorten(failure, 200)}"
        for step in transcript.run.steps
        if (failure := failure_text(step)) is not None
    ]
    return section("Steps that failed, in the whole run", "\n".join(lines), limit) if lines else ""


def _left_out(transcript: Transcript, pages: list[list[Step]], limit: int, *, instructions_limit: int) -> str | None:
    run = transcript.run
    shown = [step for page in pages for step in page]
    shortened = sum(len(text) > limit for step in shown for _, text in transcript.texts(step))
    missing = []
    if len(shown) < len(run.steps):
        missing.append(f"{len(run.steps) - len(shown):,} of its {len(run.steps):,} steps")
    if shortened:
        missing.append(f"the middle of {shortened:,} long text{'s' * (shortened > 1)}")
    if len(run.system_prompt or "") > instructions_limit:
        missing.append("part of the agent's instructions")
    return " and ".join(missing) or None
