"""The pieces that these answers share. Whatever people or runs wrote goes through `as_text` or `cite`."""

from collections.abc import Iterable, Sequence

from misstep.assistant.citations import as_text, cite
from misstep.infra.stats import Rate
from misstep.judging.diagnostics.report import Citation
from misstep.judging.evidence.quotes import Evidence
from misstep.judging.grading.views import StoredVerdict
from misstep.monitor.behaviors.views import Behavior
from misstep.monitor.search.runs import RunSummary
from misstep.wire import links
from misstep.wire.text import shorten
from misstep.wire.vocabulary import Result
from misstep.wire.wording import counted, share

QUOTE_CHARACTERS = 160
REASON_CHARACTERS = 300


def rate(value: Rate) -> str:
    return f"{share(value.count, value.total)} ({value.count:,} of {value.total:,})" if value.total else "unknown"


def quoted(run_id: str, evidence: Sequence[Evidence | Citation]) -> str:
    """The offending words, linked to their step."""
    if not evidence:
        return cite("the run", links.run(run_id))
    return cite(f"“{shorten(evidence[0].quote, QUOTE_CHARACTERS)}”", links.run(run_id, step=evidence[0].step_id))


def fails_of(run: RunSummary) -> list[StoredVerdict]:
    return [one for one in run.verdicts if one.verdict is Result.FAIL]


def run_line(run: RunSummary, fail: StoredVerdict | None = None) -> str:
    """This fail or its first, and if it has none, its request and answer."""
    if fail := fail or next(iter(fails_of(run)), None):
        return f"{quoted(run.id, fail.evidence)} {reason(fail.reason)}"
    answer = f": {reason(run.response_text)}" if run.response_text else ""
    return cite(shorten(run.task_input or run.id, QUOTE_CHARACTERS), links.run(run.id)) + answer


def behavior_line(behavior: Behavior) -> str:
    return f"{cite(behavior.name, links.behavior(behavior.id))}: {counted(behavior.run_count, 'run')}."


def reason(text: str) -> str:
    return as_text(shorten(text, REASON_CHARACTERS))


def words(name: str) -> str:
    return as_text(name.replace("_", " "))


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)
