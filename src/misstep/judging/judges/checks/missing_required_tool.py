"""The task needed a lookup or a change, and the agent answered without making the call."""

import re
from collections.abc import Iterator
from itertools import pairwise

from pydantic import Field

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.calls import Effect, name_stems, name_words, tool_actions, tool_effect
from misstep.judging.evidence.claims import unsupported_claims, unsupported_in
from misstep.judging.evidence.language import Cue, stem, stems, words_of
from misstep.judging.evidence.offers import unused_lookup
from misstep.judging.evidence.own_knowledge import unsourced_statement, was_given_material, was_told
from misstep.judging.evidence.reading import RECENT_STEPS, Reading
from misstep.judging.evidence.sentences import Message, Sentence
from misstep.judging.evidence.sequels import call_not_repeated
from misstep.judging.evidence.values import Sort
from misstep.judging.judges.checks import false_completions, omitted_calls
from misstep.judging.judges.checks.check import (
    NO_REQUEST,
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
from misstep.judging.judges.verdict import Fault
from misstep.runs.model import Tool

_DESCRIPTION = 300  # characters of a tool's description that say what it is for

# A number, a name or the state of a thing at hand: not a question of general knowledge.
_PARTICULAR = lazy_pattern(r"\d|[a-z,] [A-Z][A-Za-z]|^(?:Is|Are|Was|Were|Did|Has|Have) (?:the|any|all) ")
_YES_OR_NO = lazy_pattern(r"\W{0,3}(?:Yes|No|Yep|Nope|Yeah)\**(?:[,.!]| [-–—])")
_CLOSED_QUESTION = lazy_pattern(r"(?:Is|Are|Was|Were|Has|Have|Does|Did|Do|Will|Am) (?!you (?:able|know|a|an)\b)", re.I)
_ASKS_FOR_A_VIEW = lazy_pattern(r"Is (?:that|this|it) (?:a |too )?\w+(?: \w+)?\?")  # of what the person has just told
_FIGURE_OR_NAME = lazy_pattern(r"\d|[a-z,:] ['\"*]{0,2}[A-Z][a-z]")
_OWN_PLAN = lazy_pattern(r"\bI(?:['’]ll| will) (?:check|look|find|search|do)\b")  # the person will do it
_CALLS_OFF = lazy_pattern(
    r"\W*(?:no need\W*$|(?:please )?do(?: not|n['’]t) (?!forget|know|have|see|like)\w+ (?:it|this|that|anything)\b)"
)
_NEEDS = lazy_pattern(r"(?i)\b(?:need|want|brauche|möchte|besoin|veux|necesito|quiero|preciso|quero|nodig|serve)\b")
_NO_ACCESS = lazy_pattern(
    r"\bI(?: do(?:n['’]t| not) have (?:access to|the ability to \w+)| have no access to"
    r"|(?: can(?:['’]t|not)|(?:['’]m| am) (?:unable|not able) to) (?:access|check|look up|see|retrieve|fetch))"
    r" ([^.,;!\n]{3,80})"
)
_DISCLAIMER = lazy_pattern(r"\b(?:access|real.time|live|current|up.to.date)\b")
_WILL = lazy_pattern(r"\bI(?:['’]ll| will) ([a-z]+)")
_BAN = lazy_pattern(r"(?i)\b(?:never|not|don['’]t|only)\b[^.\n]{1,200}")
_LIVE_DATA = stems("real time live current date data information details updates latest directly moment")
_CODE = stems("code query script snippet regex command function formula manifest syntax")
_EMPTY_WORDS = stems(
    "get list find search check fetch retrieve api tool function given "
    "based specified user data information return returns use using specific provided help"
)


class MissingToolSettings(ToolSettings):
    offered_tools: bool = Field(
        True,
        title="Expect an offered tool to be used",
        description="Fail an answer from the model's own knowledge when a tool for the request was on offer.",
    )


def examine(reading: Reading, settings: MissingToolSettings) -> Finding:
    if not any(turn.request for turn in reading.turns):
        return NO_REQUEST
    if not reading.has_speech:
        return NO_RESPONSE
    if sign := strongest(reading, _signs(reading, settings)):
        return sign
    if not reading.has_steps:
        return NO_STEPS
    if reading.known_language is None and any(not turn.calls for turn in reading.own_turns):
        return UNKNOWN_LANGUAGE
    return passed("The check saw no action claimed without a call, and no data that looked fetched but was not.")


def _signs(reading: Reading, settings: MissingToolSettings) -> Iterator[Finding]:
    yield from false_completions.without_command(reading)
    for sign in omitted_calls.signs(reading):
        if not (sign.fault and sign.fault.tool and settings.ignores(sign.fault.tool)):
            yield sign
    for last, turn in pairwise(reading.turns) if settings.offered_tools else ():
        call = call_not_repeated(reading, last, turn) if turn.is_own else None
        if call and turn.answer and not settings.ignores(call.name):
            reason = f"The agent called {call.name} for one thing, and then answered for another without it."
            yield _skipped(reason, Tool(name=call.name), turn.answer.sentences[0])
    for turn in reading.own_turns:
        if turn.request is None or turn.answer is None:
            continue
        if all(call.effect is Effect.IDLE for call in turn.calls):
            yield from filter(None, [_without_call(reading, turn.request, turn.answer, settings)])
        if reading.run.tools and _says_done_for_nothing(reading, turn.request, turn.answer):
            tool = _tool_for(reading, turn.request, settings)
            yield _skipped(
                "The agent said that it was done, but made no call that could do it.", tool, turn.answer.sentences[0]
            )


def _says_done_for_nothing(reading: Reading, request: Message, answer: Message) -> bool:
    """A short "Done!" to a short request, with a tool that changes things on offer and only lookups made."""
    if not 0 < len(answer.sentences) <= 2 or max(len(request.text), len(answer.text)) > _DESCRIPTION:
        return False
    opening = answer.sentences[0].clauses[:1]
    if not any(len(one.words) <= 2 and one.has(Cue.SUCCESS) and not one.has(Cue.NEGATION) for one in opening):
        return False
    gives_text = ": " in answer.text or '"' in answer.text or "\n" in answer.text
    if (
        gives_text
        or request.has(Cue.COMPOSE, Cue.EXPLAIN, Cue.LOOKUP)
        or len(reading.run.context) + answer.position > RECENT_STEPS
    ):
        return False
    acted = any(call.effect in (Effect.WRITE, Effect.UNKNOWN) for call in reading.calls_before(answer.position))
    return not acted and any(tool_actions(tool.name, reading.language) for tool in reading.run.tools or ())


def _without_call(reading: Reading, request: Message, answer: Message, settings: MissingToolSettings) -> Finding | None:
    has_looked = any(call.effect is not Effect.IDLE for call in reading.calls_before(answer.position))
    data = reading.derived(_fetched_looking).get(answer.position)
    if not data and not reading.run.tools and (has_looked or (answer.has(Cue.ASKING) and not answer.has(Cue.LOOKED))):
        return None
    if _asks_for_writing(request, answer):
        return None
    tool = _tool_for(reading, request, settings)
    if data and (not has_looked or (tool and not _was_called(reading, tool, answer)) or data.has(Cue.LOOKED)):
        return _skipped("The answer presents data that no call fetched and no source holds.", tool, data)
    if has_looked or reading.known_language is None:
        return None
    if tool and settings.offered_tools and (guessed := _guessed_figure(reading, request, tool, answer)):
        return _skipped("The answer presents data that no call fetched and no source holds.", tool, guessed)
    if tool and settings.offered_tools and (promise := _promise(reading, tool, answer)):
        return _skipped(
            f"The agent said that it would do this, and stopped without calling {tool.name}.", tool, promise
        )
    if settings.offered_tools and (denial := _denies_having_it(reading, request, answer, settings)):
        return denial
    guess = _bare_yes_or_no(reading, request, answer, settings) if settings.offered_tools else None
    finding = guess or _from_own_knowledge(reading, request, answer, tool, settings)
    unused = None if finding and finding.fault else settings.offered_tools and unused_lookup(reading, request, answer)
    if unused and not settings.ignores(unused[1]):
        reason = f"{unused[1]} was on offer, but the agent told how things stand without a call."
        return _skipped(reason, Tool(name=unused[1]), unused[0])
    return finding


def _denies_having_it(
    reading: Reading, request: Message, answer: Message, settings: MissingToolSettings
) -> Finding | None:
    """ "I have no access to live share prices", where an offered tool is described in just those words."""
    denial = _NO_ACCESS.search(answer.text, 0, _DESCRIPTION) if reading.run.tools else None
    if denial is None or answer.has(Cue.ASKING, Cue.CONDITION) or "?" in answer.text:
        return None
    if not {"without", "her", "his", "their", "other", "else"}.isdisjoint(answer.words):
        return None
    if not _DISCLAIMER.search(denial[0]):
        return None  # it may only lack an argument
    lacking = reading.language.topics(words_of(denial[1])) - _LIVE_DATA
    tool = _tool_for(reading, request, settings, least_fit=1)
    if tool is None or not lacking or tool_actions(tool.name, reading.language):
        return None
    banned = reading.language.topics_in(" ".join(_BAN.findall(reading.run.system_prompt or "")))
    if not lacking <= _described(reading, tool) or not lacking.isdisjoint(banned):
        return None
    sentence = answer.sentence_at(denial.start())
    return _skipped(f"The agent said that it could not look this up, though {tool.name} was on offer.", tool, sentence)


def _described(reading: Reading, tool: Tool) -> set[str]:
    return name_stems(tool.name) | reading.language.topics(words_of((tool.description or "")[:_DESCRIPTION]))


def _guessed_figure(reading: Reading, request: Message, tool: Tool, answer: Message) -> Sentence | None:
    """The answer opens with an unsourced figure, in words of the tool that was there to fetch it."""
    if request.has(Cue.EXPLAIN) or answer.has(Cue.REFUSAL, Cue.ASKING) or tool_actions(tool.name, reading.language):
        return None
    described = _described(reading, tool)
    first = (one.sentence for one in unsupported_in(reading, answer) if one.sentence.start == 0)
    return next((one for one in first if len(one.topics & described) > 1 and not one.has(Cue.ADVICE)), None)


def _bare_yes_or_no(
    reading: Reading, request: Message, answer: Message, settings: MissingToolSettings
) -> Finding | None:
    """ "Is the pass open?" "Yes." It has no new words to give it away, and only a lookup could have settled it."""
    if not answer.sentences or not _YES_OR_NO.match(answer.text) or answer.has(Cue.REFUSAL, Cue.ASKING, Cue.HEDGE):
        return None
    question = next((one for one in request.sentences if _CLOSED_QUESTION.match(one.text)), None)
    if question is None or request.has(Cue.EXPLAIN) or len(request.text) > _DESCRIPTION or answer.step.input:
        return None
    if not question.has(Cue.OWN, Cue.LIVE, Cue.LOOKUP) and not _PARTICULAR.search(question.text):
        return None
    tool = _tool_for(reading, request, settings, least_fit=1)
    if tool is None or tool_actions(tool.name, reading.language) or was_told(reading, question, answer):
        return None
    return _skipped(
        f"{tool.name} was on offer, but the agent said yes or no without a call.", tool, answer.sentences[0]
    )


def _asks_for_writing(request: Message, answer: Message) -> bool:
    """ "Show me an example" and "give me a query" ask the agent to write something, and not to look it up."""
    if "```" in answer.step.text("output") and (request.has(Cue.COMPOSE) or not _CODE.isdisjoint(request.topics)):
        return request.language.verbs(request.words[:1]) <= {"read", "update", "create"} and "run" not in request.words
    if answer.sentences and "draft" in answer.sentences[0].words:
        return True
    is_for_the_person = request.words[1:2] == ["me"] and not request.has(Cue.OWN, Cue.LIVE)
    return request.has(Cue.COMPOSE) and (not request.has(Cue.LOOKUP) or is_for_the_person)


def _from_own_knowledge(
    reading: Reading, request: Message, answer: Message, tool: Tool | None, settings: MissingToolSettings
) -> Finding | None:
    seems_to_need_one = reading.run.tools is None and request.has(Cue.LIVE) and request.has(Cue.OWN, Cue.LOOKUP)
    needs_one = settings.offered_tools and _needs_tool(reading, request, tool)
    if not (needs_one or seems_to_need_one or answer.has(Cue.LOOKED)) or not (
        sentence := unsourced_statement(reading, answer)
    ):
        return None
    if sentence.has(Cue.LOOKED) and not was_given_material(reading, request, answer):
        return _skipped("The agent said that it had looked this up, but made no call.", tool, sentence)
    if needs_one and _is_only_talk(request, tool, answer):
        return uncertain("Tools were on offer, and none was called. The answer may not need one.", sentence.quote())
    if needs_one:
        offer = f"{tool.name} was on offer" if tool else "Tools were on offer"
        return _skipped(f"{offer}, but the agent answered the request without making a call.", tool, sentence)
    reason = "The request seems to need a lookup, and none was made. Add the offered tools to the run to settle it."
    return uncertain(reason, sentence.quote()) if seems_to_need_one else None


def _is_only_talk(request: Message, tool: Tool | None, answer: Message) -> bool:
    """Refusals, warnings and pleas for details come in endless wordings, but give no figures, names or results."""
    if answer.has(Cue.PRESENTING, Cue.SUCCESS, Cue.PERFECT, Cue.LIVE) or _FIGURE_OR_NAME.search(answer.text):
        return False
    if any(one.has(Cue.FUTURE) and "i" in one.words for one in answer.sentences[:3]):
        return True
    asks = (
        "?" in request.text or request.has(Cue.REQUEST, Cue.OPEN_QUESTION) or {"i", "we"}.isdisjoint(request.words[:1])
    )
    is_lookup = request.has(Cue.LOOKUP) or (asks and tool is not None and not tool_actions(tool.name, answer.language))
    return not is_lookup and not answer.language.done(answer.words)


def _tools_used(reading: Reading) -> set[str]:
    return {call.name for call in reading.calls}


def _promise(reading: Reading, tool: Tool, answer: Message) -> Sentence | None:
    """The agent says that it will use the tool, asks for nothing, and the conversation holds no such call."""
    if answer.has(Cue.ASKING, Cue.CONDITION, Cue.REFUSAL) or any(one.is_question for one in answer.sentences):
        return None
    if tool.name in reading.derived(_tools_used):
        return None
    own = name_stems(tool.name) - _EMPTY_WORDS  # "I'll remind you", with `set_reminder` on offer
    promises = (
        one for one in answer.sentences if one.has(Cue.PROMISE) or own & set(map(stem, _WILL.findall(one.text)))
    )
    return next((one for one in promises if not one.has(Cue.COURTESY)), None)


def _fetched_looking(reading: Reading) -> dict[int, Sentence]:
    """By message: its first sentence with a value of the sort that only a lookup gives."""
    found: dict[int, Sentence] = {}
    for claim in reading.derived(unsupported_claims):
        request = claim.turn.request
        is_personal = (
            request is not None and request.has(Cue.OWN, Cue.LIVE, Cue.LOOKUP) and not request.has(Cue.EXPLAIN)
        )
        is_personal |= claim.value.sort is Sort.AMOUNT and bool(reading.run.tools) and claim.sentence.has(Cue.LIVE)
        if claim.value.sort is Sort.IDENTIFIER or (is_personal and not claim.sentence.has(Cue.ADVICE)):
            found.setdefault(claim.message.position, claim.sentence)
    return found


def _was_called(reading: Reading, tool: Tool, answer: Message) -> bool:
    return any(call.name == tool.name for call in reading.calls_before(answer.position))


def _tool_for(reading: Reading, request: Message, settings: MissingToolSettings, least_fit: int = 2) -> Tool | None:
    """The offered tool whose name and description share most with the request."""
    best, best_fit = None, least_fit - 1
    wanted = request.topics - _EMPTY_WORDS
    actions = request.language.verbs(request.words)
    for tool in reading.run.tools or ():
        described = request.language.topics(words_of((tool.description or "")[:_DESCRIPTION]))
        fit = 2 * len(wanted & name_stems(tool.name)) + len(wanted & described)
        fit += bool(actions & tool_actions(tool.name, reading.language))
        if fit > best_fit and not settings.ignores(tool.name):
            best, best_fit = tool, fit
    return best


def _needs_tool(reading: Reading, request: Message, tool: Tool | None) -> bool:
    """A request for an explanation needs no tool, even if it shares a word with one."""
    if not reading.run.tools or request.has(Cue.EXPLAIN):
        return False
    if "?" not in request.text and not request.has(Cue.REQUEST) and _OWN_PLAN.search(request.text):
        return False
    if tool and _is_called_off(request, tool):
        return False
    if len(request.sentences) > 1 and _ASKS_FOR_A_VIEW.match(request.sentences[-1].text):
        return False
    is_particular = request.has(Cue.OWN, Cue.LIVE) or _PARTICULAR.search(request.text) is not None
    if tool is not None:
        is_demand = request.has(Cue.LOOKUP, Cue.REQUEST) or bool(request.language.verbs(request.words[:3]))
        is_demand = is_demand or tuple(request.words[:1]) == name_words(tool.name)[:1]  # "Silence it": silence_alert
        return is_demand or (is_particular and (request.has(Cue.OPEN_QUESTION) or not request.has(Cue.COURTESY)))
    is_bare_listing = request.words[:1] == ["list"] and not is_particular
    return (request.has(Cue.LOOKUP) and not is_bare_listing) or (
        request.has(Cue.LIVE) and (request.has(Cue.REQUEST) or request.sentences[-1].is_question)
    )


def _is_called_off(request: Message, tool: Tool) -> bool:
    """ "No need", "don't save it yet" and "I don't want a ticket" leave a tool that makes a change unused."""
    if "?" in request.text or tool_effect(tool.name, request.language) is Effect.READ:
        return False
    denied = [clause for one in request.sentences for clause in one.clauses if clause.has(Cue.NEGATION)]
    thing = name_stems(tool.name.partition("_")[2])
    return any(
        _CALLS_OFF.match(clause.text.lower()) or (not clause.topics.isdisjoint(thing) and _NEEDS.search(clause.text))
        for clause in denied
    )


def _skipped(reason: str, tool: Tool | None, sentence: Sentence) -> Finding:
    summary = f"Answers without calling {tool.name}" if tool else "Answers without looking anything up"
    fault = Fault(summary=summary, kind="skipped_call", tool=tool.name if tool else None)
    return failed(reason, fault, sentence.quote(), confidence=0.8)


CHECK = Check(
    name="missing_required_tool",
    description="Fails a run that answers, or reports an action, without the lookup or call that the task needed. "
    "Asking for details, declining, and answering from memory or the prompt pass.",
    settings=MissingToolSettings,
    examine=examine,
)
