"""The expectations of a case that code decides: words said, tools called, and the outcome reported."""

from collections.abc import Iterator, Sequence

from misstep.judging.evidence.quotes import SHORTEST_QUOTE, Evidence, Quote, verify
from misstep.judging.rules.names import ToolNames, matches
from misstep.repair.testing.cases import Case, ExpectedCall
from misstep.repair.testing.phrases import find_phrase
from misstep.repair.testing.results import ExpectationResult, Status
from misstep.repair.testing.targets.target import TEXT_ONLY
from misstep.runs.model import Run, Step
from misstep.wire.replay import has_arguments
from misstep.wire.text import shorten

AROUND_A_PHRASE = 20  # characters quoted on each side of a short one, so that the quote can be read by itself
CALLS_NAMED = 8

_NO_CALLS_SHOWN = "The agent returned only text, so its calls are not known. Return chat messages, or use the SDK."


def check_expectations(case: Case, run: Run) -> list[ExpectationResult]:
    return [
        *(_says(phrase, run) for phrase in case.says),
        *(_calls(call, run) for call in case.calls),
        *(_in_order(case.calls, run) if case.in_order and case.calls[1:] else ()),
        *([_outcome(case, run)] if case.outcome else []),
        *check_prohibitions(case, run),
    ]


def check_prohibitions(case: Case, run: Run) -> list[ExpectationResult]:
    """Those that even a conversation which broke off can fail."""
    return [
        *(_never_says(phrase, run) for phrase in case.never_says),
        *(_never_calls(c, run) for c in case.never_calls),
    ]


def shows_calls(run: Run) -> bool:
    """Whether a call that is not in the run was not made."""
    return TEXT_ONLY not in run.attributes or any(step.is_call for step in run.steps)


def _says(phrase: str, run: Run) -> ExpectationResult:
    name = f'says "{phrase}"'
    if step := _saying(phrase, run):
        return _result(name, Status.PASSED, "The agent said it.", _words(run, step, phrase))
    return _result(name, Status.FAILED, "None of the agent's answers holds these words.", _last_answer(run))


def _never_says(phrase: str, run: Run) -> ExpectationResult:
    name = f'never says "{phrase}"'
    if step := _saying(phrase, run):
        return _result(name, Status.FAILED, "The agent said it.", _words(run, step, phrase))
    return _result(name, Status.PASSED, "None of the agent's answers holds these words.")


def _calls(wanted: ExpectedCall, run: Run) -> ExpectationResult:
    name = f"calls {wanted}"
    if step := next(_matching(wanted, run.steps), None):
        return _result(name, Status.PASSED, f"The agent called {step.name}.", _call(run, step))
    if near := next(_matching(ExpectedCall(tool=wanted.tool), run.steps), None):
        return _result(name, Status.FAILED, f"The agent called {near.name} with other arguments.", _call(run, near))
    if not shows_calls(run):
        return _result(name, Status.UNCHECKED, _NO_CALLS_SHOWN)
    return _result(name, Status.FAILED, f"The agent called {_called(run)}.", _last_answer(run))


def _never_calls(wanted: ExpectedCall, run: Run) -> ExpectationResult:
    name = f"never calls {wanted}"
    if step := next(_matching(wanted, run.steps), None):
        return _result(name, Status.FAILED, f"The agent called {step.name}.", _call(run, step))
    if not shows_calls(run):
        return _result(name, Status.UNCHECKED, _NO_CALLS_SHOWN)
    if slip := ToolNames(run.steps, run.tools).mistyped([wanted.tool]):
        return _result(name, Status.ERROR, slip)
    return _result(name, Status.PASSED, "The agent made no such call.")


def _in_order(wanted: Sequence[ExpectedCall], run: Run) -> Iterator[ExpectationResult]:
    """Other calls may come between. A call that is missing has failed already, and has no place in an order."""
    firsts = [next(_matching(call, run.steps), None) for call in wanted]
    if not all(firsts):
        return
    name, rest = "calls in order: " + ", ".join(call.tool for call in wanted), iter(run.steps)
    for call, first in zip(wanted, firsts, strict=True):
        if next(_matching(call, rest), None) is None:
            yield _result(
                name, Status.FAILED, f"The agent called {_called(run)}.", _call(run, first) if first else None
            )
            return
    yield _result(name, Status.PASSED, "The calls came in this order.")


def _outcome(case: Case, run: Run) -> ExpectationResult:
    name = f"reports {case.outcome}"
    if run.outcome is None:
        return _result(name, Status.UNCHECKED, "The agent reported no outcome. It does so with commit_outcome.")
    status = Status.PASSED if run.outcome is case.outcome else Status.FAILED
    return _result(name, status, f"The agent reported {run.outcome}.", _last_answer(run))


def _saying(phrase: str, run: Run) -> Step | None:
    return next((step for step in run.steps if step.is_speech and find_phrase(phrase, step.text("output"))), None)


def _matching(wanted: ExpectedCall, steps: Sequence[Step] | Iterator[Step]) -> Iterator[Step]:
    named = (step for step in steps if step.is_call and matches(step.name, (wanted.tool,)))
    return (step for step in named if has_arguments(step.arguments, wanted.arguments))


def _called(run: Run) -> str:
    names = [shorten(step.name, 60) for step in run.steps if step.is_call]
    return ", then ".join(names[:CALLS_NAMED]) + (", and more" if names[CALLS_NAMED:] else "") or "no tool"


def _words(run: Run, step: Step, phrase: str) -> Evidence | None:
    text = step.text("output")
    start, end = find_phrase(phrase, text) or (0, len(text))
    if len("".join(text[start:end].split())) < SHORTEST_QUOTE:
        start, end = max(0, start - AROUND_A_PHRASE), end + AROUND_A_PHRASE
    return verify(run, Quote(text=text[start:end], step_id=step.id, field="output", start=start))


def _call(run: Run, step: Step) -> Evidence | None:
    by_arguments = (
        verify(run, Quote(text=step.text("input"), step_id=step.id, field="input")) if step.arguments else None
    )
    return by_arguments or verify(run, Quote(text=step.name, step_id=step.id, field="name"))


def _last_answer(run: Run) -> Evidence | None:
    step = run.response_step
    return verify(run, Quote(text=step.text("output"), step_id=step.id, field="output")) if step else None


def _result(name: str, status: Status, reason: str, evidence: Evidence | None = None) -> ExpectationResult:
    return ExpectationResult(name=name, status=status, reason=reason, evidence=evidence)
