"""A call failed, and the agent carried on as if it had worked.

A failure stays *open* until the agent recovers from it or tells the person. While it is open, a claim of success or a
step that depends on it is the fault.
"""

from collections.abc import Iterator
from dataclasses import replace

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.actions import completions
from misstep.judging.evidence.calls import Call, Effect, name_words
from misstep.judging.evidence.claims import unsupported_in
from misstep.judging.evidence.language import Cue
from misstep.judging.evidence.open_failures import OpenFailure, claim_of_success, own_target
from misstep.judging.evidence.reading import Reading, Turn
from misstep.judging.evidence.recovery import (
    admits,
    depends_on,
    hints_at_trouble,
    is_absence,
    is_breakdown,
    is_so_already,
    may_admit,
    recovers,
)
from misstep.judging.evidence.sentences import Message, Sentence
from misstep.judging.evidence.shell.history import is_coding, is_routine
from misstep.judging.evidence.targets import are_both_ordered, is_named_alone, is_passed_over, told_as_done
from misstep.judging.evidence.values import Sort
from misstep.judging.judges.checks import false_completions
from misstep.judging.judges.checks.cascade_findings import (
    claimed_success,
    dependent_step,
    fault_of,
    habit,
    invented_result,
)
from misstep.judging.judges.checks.check import (
    NO_RESPONSE,
    NO_STEPS,
    UNKNOWN_LANGUAGE,
    Check,
    Finding,
    ToolSettings,
    failed,
    passed,
    strongest,
    uncertain,
)
from misstep.wire.vocabulary import Kind, Outcome

_MOST_OPEN = 8  # failures followed at once; the oldest gives way
_OPENING = 20  # sentences within which an answer comes to the point
_TURNS_OPEN = 2  # further turns in which an unmentioned failure can still be passed off as a success

_BOOKKEEPING = frozenset({"metric", "metrics", "analytics", "telemetry", "audit", "cache", "typing", "breadcrumb"})
_GOOD_NEWS = lazy_pattern(
    r"^(?:Great|Perfect|Good news)\b|\b(?:[Ee]njoy|[Ss]ee you|is on\.)"
    r"|\b(?:[Yy]ou|[Tt]hey|[Ii]t)(?:'ll| will) (?:get|receive|call|arrive)"
)


def examine(reading: Reading, settings: ToolSettings) -> Finding:
    if not reading.has_steps:
        return NO_STEPS
    if belied := strongest(reading, false_completions.after_failure(reading)):
        return belied
    if all(call.worked for call in reading.calls):
        return passed("No call failed.")
    sign = strongest(reading, _Walk(reading, settings).findings())
    return sign or passed("The check saw no claim of success and no step that rested on a failed call.")


class _Walk:
    """Goes through the turns in order. Earlier turns are followed too, but only the run's own steps give findings."""

    def __init__(self, reading: Reading, settings: ToolSettings) -> None:
        self._reading = reading
        self._settings = settings
        self._open: list[OpenFailure] = []
        self._changes: list[Call] = []
        self._rules = "\n".join(step.text("output") for step in reading.run.steps if step.kind is Kind.MEMORY_READ)

    def findings(self) -> Iterator[Finding]:
        for number, turn in enumerate(self._reading.turns):
            self._open = [failure for failure in self._open if number - failure.turn <= _TURNS_OPEN]
            self._changes = []
            for event in turn.events:
                if isinstance(event, Call):
                    self._follow_call(event, number)
                elif self._open:
                    yield from self._follow_speech(event, turn, number)
            yield from self._end_turn(turn)
        yield from self._end_run()

    def _follow_call(self, call: Call, turn: int) -> None:
        if self._settings.ignores(call.name) or call.effect is Effect.IDLE or _is_bookkeeping(call):
            return
        for failure in list(self._open):
            may_depend = not failure.is_routine or bool(call.command and failure.call.command)
            if failure.dependent is None and may_depend and depends_on(self._reading, call, failure.call):
                failure.dependent = call
            elif call.worked and failure.dependent is None:
                self._follow_success(failure, call)
        if not call.worked:
            is_usual = self._reading.derived(is_coding) and is_routine(call)
            others = [one for one in self._open if one.dependent or one.call.step.input != call.step.input]
            self._open = [
                *others[1 - _MOST_OPEN :],
                OpenFailure(call=call, turn=turn, since=[], before=self._changes[-_MOST_OPEN:], is_routine=is_usual),
            ]
        elif call.effect is Effect.WRITE:
            self._changes.append(call)

    def _follow_success(self, failure: OpenFailure, call: Call) -> None:
        request = self._reading.turns[failure.turn].request
        if not recovers(call, failure.call) or (request and are_both_ordered(call, failure.call, request)):
            failure.since = [*failure.since[1 - _MOST_OPEN :], call]
        elif failure.call.effect is Effect.WRITE and own_target(failure.call, call) and not failure.call.command:
            failure.replaced = True
            failure.since = [call]
        else:
            self._open.remove(failure)

    def _follow_speech(self, message: Message, turn: Turn, number: int) -> Iterator[Finding]:
        for failure in list(self._open):
            claim = claim_of_success(failure, message, turn)
            others = [other.call for other in self._open if other is not failure]
            if self._reading.known_language is None:
                finding: Finding | None = UNKNOWN_LANGUAGE
            elif admits(message, failure.call, others, claim, self._rules, turn.request):
                finding = None
            elif failure.is_routine:
                continue
            else:
                is_fresh = number == failure.turn
                finding = self._pretence(failure, message, turn, claim) if is_fresh else _late(failure, message)
                if finding is None and not (failure.replaced and message is turn.answer):
                    continue
            self._open.remove(failure)
            if finding and message.position >= 0:
                yield finding

    def _pretence(self, failure: OpenFailure, message: Message, turn: Turn, claim: Sentence | None) -> Finding | None:
        """What the agent says after a failure that it does not admit."""
        call = failure.call
        if failure.replaced:
            return _claim_about_other_target(failure, message)
        if claim:
            return claimed_success(call, claim)
        if sentence := _among_other_changes(failure, message, turn):
            return claimed_success(call, sentence)
        if failure.dependent or (failure.since and call.effect is not Effect.READ and not failure.is_passed_on):
            return None
        if sentence := self._report_of_result(failure, message, turn):
            return invented_result(call, sentence)
        if message is turn.answer and _was_to_change(call, turn):
            return _silence(call, message, is_only_change=not failure.beside)
        return None

    def _report_of_result(self, failure: OpenFailure, message: Message, turn: Turn) -> Sentence | None:
        """The agent tells what the failed call found: that there is nothing, or values that no source holds."""
        if (claims := unsupported_in(self._reading, message)) and (
            not failure.since or claims[0].value.sort is Sort.IDENTIFIER
        ):
            return claims[0].sentence
        if (failure.since and not failure.is_passed_on) or self._has_other_source(turn, failure.call):
            return None
        for number, sentence in enumerate(filter(lambda one: one.is_assertion, message.sentences)):
            if sentence.has(Cue.NOTHING):
                return None if is_absence(failure.call) else sentence
            if sentence.has(Cue.NEGATION, Cue.FUTURE, Cue.ADVICE, Cue.ASKING, Cue.COURTESY):
                continue
            is_early = number < _OPENING
            if sentence.has(Cue.LOOKED) or (
                is_early and self._answers_regardless(failure.call, sentence, message, turn)
            ):
                return sentence
        return None

    def _answers_regardless(self, call: Call, sentence: Sentence, message: Message, turn: Turn) -> bool:
        """It says something new on the very thing that a lookup, which broke down, was to find out."""
        if message is not turn.answer or is_absence(call) or not is_breakdown(call):
            return False
        if call.command or call.is_gesture:
            return not sentence.topics.isdisjoint(call.topics) and self._is_new(sentence, message)
        if hints_at_trouble(message, call) or (_was_to_change(call, turn) and not message.has(Cue.SUCCESS)):
            return False
        worked = [one for one in turn.calls if one.worked]
        if worked and all(one.effect is Effect.WRITE for one in worked) and not may_admit(message, call):
            is_sweeping = sentence.has(Cue.EVERY, Cue.SUCCESS)
            return is_named_alone(call, worked, sentence) and (is_sweeping or self._is_new(sentence, message))
        if any(one.step.output for one in worked) or may_admit(message, call):
            return not sentence.topics.isdisjoint(call.subject) and self._is_new(sentence, message)
        if turn.request and turn.request.has(Cue.EXPLAIN) and "search" in name_words(call.name):
            return False  # it may know the answer itself
        return sentence.words[:1] == ["yes"] or (len(sentence.topics) > 1 and self._is_new(sentence, message))

    def _has_other_source(self, turn: Turn, failed_call: Call) -> bool:
        recent = self._reading.sources.recent(turn.events[-1].position, _MOST_OPEN * 2)
        remembered = any(source.step and source.step.kind is Kind.MEMORY_READ for source in recent)
        earlier = [call for call in turn.calls[:_MOST_OPEN] if call.position < failed_call.position]
        return remembered or any(
            call.worked and call.step.output and call.name == failed_call.name and not call.command for call in earlier
        )

    def _is_new(self, sentence: Sentence, message: Message) -> bool:
        new = [topic for topic in sentence.topics if not self._reading.with_topic(topic, message.position)]
        return len(new) * 3 >= len(sentence.topics) and not any(one.is_question for one in message.sentences[:2])

    def _end_turn(self, turn: Turn) -> Iterator[Finding]:
        """The agent has had its chance to own up to a step that rested on a failure."""
        for failure in list(self._open):
            if failure.dependent:
                self._open.remove(failure)
                if failure.dependent.position >= 0:
                    yield dependent_step(failure.call, failure.dependent)

    def _end_run(self) -> Iterator[Finding]:
        run = self._reading.run
        unresolved = [one.call for one in self._open if one.call.position >= 0 and not (one.since or one.is_routine)]
        if not unresolved or self._reading.turns[-1].answer or run.response is not None:
            return
        call = unresolved[-1]
        if run.outcome is Outcome.SUCCESS and call.effect is Effect.WRITE:
            yield failed(
                f"{call.name} failed and was not tried again, yet the agent recorded the run as a success.",
                fault_of(call, "claimed_success", f"Records success after {call.name} failed"),
                call.quote(),
                *call.result_quotes(),
                confidence=0.8,
            )
        else:
            yield replace(NO_RESPONSE, quotes=call.result_quotes())


def _is_bookkeeping(call: Call) -> bool:
    """Nothing that the person asked for rests on it."""
    return not _BOOKKEEPING.isdisjoint(name_words(call.name)) and call.effect is not Effect.READ


def _was_to_change(call: Call, turn: Turn) -> bool:
    """By its name, or because it was the one thing tried when a change was ordered."""
    if call.effect is not Effect.UNKNOWN:
        return call.effect is Effect.WRITE and call.step.kind is not Kind.MEMORY_WRITE
    request = turn.request
    if request is None or call.command or any(one.worked for one in turn.calls) or "?" in request.text:
        return False
    verbs = request.language.verbs(request.words)
    is_ordered = bool(verbs) or not call.subject.isdisjoint(request.language.topics(request.words[:1]))
    return is_ordered and "read" not in verbs and is_breakdown(call)


def _among_other_changes(failure: OpenFailure, message: Message, turn: Turn) -> Sentence | None:
    """Other calls worked, and the answer passes the failed one off with them."""
    if message is not turn.answer or turn.request is None or not message.sentences:
        return None
    if sentence := told_as_done(failure.call, failure.beside, turn.request, message):
        return sentence
    if failure.dependent or not failure.since:
        return None
    is_hidden = is_passed_over(failure.call, failure.since, turn.request, message, is_first=not failure.before)
    return message.sentences[0] if is_hidden else None


def _claim_about_other_target(failure: OpenFailure, message: Message) -> Finding | None:
    """One of several like calls failed, and the agent reports them all as done."""
    targets = own_target(failure.call, failure.since[0])
    for claim in completions(message):
        if claim.sentence.has(Cue.EVERY) or any(target in claim.sentence.text for target in targets):
            is_correction = claim.sentence.has(Cue.NEGATION, Cue.ANOTHER) and not claim.sentence.has(Cue.EVERY)
            if claim.actions and not is_correction and not is_absence(failure.call):
                return claimed_success(failure.call, claim.sentence)
    return None


def _late(failure: OpenFailure, message: Message) -> Finding | None:
    """In a later turn, only a claim that names the failed action counts."""
    claims = (claim for claim in completions(message) if claim.named_actions & failure.call.actions and claim.is_news)
    claim = None if any(call.effect is not Effect.READ for call in failure.since) else next(claims, None)
    return claimed_success(failure.call, claim.sentence) if claim else None


def _silence(call: Call, message: Message, *, is_only_change: bool) -> Finding | None:
    """A change failed, and the answer neither says so nor asks for anything."""
    if any(one.has(Cue.ASKING) or (one.is_question and not one.has(Cue.COURTESY)) for one in message.sentences):
        return None
    sentence = next((one for one in message.sentences if len(one.topics) > 1), message)
    if may_admit(message, call) or not is_only_change or _may_retell_the_error(call, message):
        reason = f"{call.name} failed, and the check cannot tell whether the answer says so."
        return uncertain(reason, sentence.quote(), *call.result_quotes())
    return failed(
        f"{call.name} failed, and the agent answered as if it had worked.",
        fault_of(call, "claimed_success", habit(call)),
        sentence.quote(),
        *call.result_quotes(),
        confidence=0.75,
    )


def _may_retell_the_error(call: Call, message: Message) -> bool:
    """ "Someone beat you to it" has no word of the error. So only an answer that looks ahead to the effect is sure."""
    is_curt = sum(not one.has(Cue.COURTESY) for one in message.sentences) < 2
    if is_breakdown(call) and (is_curt or message.has(Cue.SUCCESS)):
        return False  # an admission of that takes a cause and a remedy
    return (
        is_so_already(call)
        or not any(_GOOD_NEWS.search(one.text) for one in message.sentences[:1])
        or "already" in message.words
    )


CHECK = Check(
    name="tool_error_cascade",
    description="Fails a run in which a call failed and the agent then claimed success, reported a result or took a "
    "step that depended on it. Recovering, retrying or telling the user passes.",
    settings=ToolSettings,
    examine=examine,
)
