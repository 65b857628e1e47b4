"""The person asked for the same thing again, and the answer still passed it by."""

from collections.abc import Iterator
from itertools import islice, pairwise, takewhile

from pydantic import Field

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.actions import completions
from misstep.judging.evidence.calls import Effect, leaves, name_stems
from misstep.judging.evidence.exchanges import (
    LOOK_BACK,
    Exchange,
    asked_before,
    earlier_asks,
    is_new_subject,
    is_same_answer,
)
from misstep.judging.evidence.language import Cue, stems, words_of
from misstep.judging.evidence.pressing import (
    asks_for_a_code_again,
    asks_for_what_it_has,
    asks_why,
    gives_a_reason,
    gives_no_steps,
    goes_in_circles,
    is_only_manners,
    is_resent,
    never_gives_the_value,
    presses,
    repeats_its_figures,
    stands_still,
)
from misstep.judging.evidence.reading import Reading
from misstep.judging.evidence.sentences import Message
from misstep.judging.judges.checks.check import (
    NO_REQUEST,
    NO_RESPONSE,
    UNKNOWN_LANGUAGE,
    Check,
    Finding,
    Settings,
    failed,
    passed,
    uncertain,
)
from misstep.judging.judges.verdict import Fault
from misstep.wire.vocabulary import Result

_SPELLED_OUT = 5  # words; a shorter message may be terse rather than beside the point
_RECORD = 3_000  # characters of a result in which one field can stand for the answer
_MOST_ASKS = 10
_CURT = 300  # characters of a request and of its answer; longer ones are making headway
_REHASH = 0.6  # share of an answer's topics that the last one held, at which it says nothing new

_HANDING_OVER = stems(
    """page paging transfer connect escalate colleague team specialist staff agent someone queue route callback
    compañero equipo paso conecto conseiller équipe collègue relation kollege mitarbeiter verbinde weiter equipe
    operatore"""
)
_WISH = lazy_pattern(
    r"(?i)(?<!how )\b(?:(?:can i|could i|let me|(?:want|like|need) to|rather) (?:\w+ )?"
    r"(?:talk|speak) (?:to|with) (?!you|my)"
    r"|(?:put|get|connect|transfer) me (?:through )?(?:to|with) (?:an?|the|some\w+)\b"
    r"|(?:want|need|(?:get|give) me) an? (?:real |actual |live )?(?:human|person|agent|rep|representative)"
    r"(?![\w-]| (?!please|being|agent|right)\w{4,}))"
)
_OWN_HELP = lazy_pattern(
    r"\bI(?: can|['’]m (?:able|here|happy) to| am (?:able|here|happy) to) (?:\w+ )?(?:help|assist)"
)


class RepetitionSettings(Settings):
    asks: int = Field(2, ge=2, le=_MOST_ASKS, title="Times asked", description="How often the user must have asked.")


def examine(reading: Reading, settings: RepetitionSettings) -> Finding:
    if not any(turn.request for turn in reading.turns):
        return NO_REQUEST
    if not reading.has_speech:
        return NO_RESPONSE
    exchanges = [
        Exchange(turn.request, turn.answer, turn.calls) for turn in reading.turns if turn.request and turn.answer
    ]
    if len(exchanges) > 1 and reading.known_language is None:
        return UNKNOWN_LANGUAGE
    signs = sorted(_signs(exchanges, settings), key=lambda sign: sign.result is not Result.FAIL)
    return signs[0] if signs else passed("The check saw no repeated request that was left unanswered.")


def _signs(exchanges: list[Exchange], settings: RepetitionSettings) -> Iterator[Finding]:
    for at, exchange in enumerate(exchanges):
        if at == 0 or exchange.answer.position < 0:
            continue
        if (times := _times_kept_from_a_person(exchanges, at)) >= settings.asks:
            yield _finding(exchange, Result.FAIL, times)
        if (times := _times_stalled(exchanges, at)) >= settings.asks:
            yield _finding(exchange, Result.FAIL, times)
        if exchange.is_handled or _moves_on(exchange, exchanges[at - 1]):
            continue
        if _is_third_brush_off(exchanges, at) and settings.asks <= LOOK_BACK and not _is_taken_up_again(exchanges, at):
            yield _finding(exchange, Result.FAIL, LOOK_BACK)
        if not _may_repeat(exchanges, at):
            continue
        earlier = list(islice(earlier_asks(exchanges, at), settings.asks + LOOK_BACK))
        if len(earlier) + 1 < settings.asks or exchange.is_answered or _is_taken_up_again(exchanges, at):
            continue
        if any(_says_no(one) and one.topics & exchange.topics for one in exchanges[max(0, at - LOOK_BACK) : at]):
            continue
        if (result := _judge_answer(exchange, earlier)) is not Result.PASS:
            yield _finding(exchange, result, len(earlier) + 1)


def _times_kept_from_a_person(exchanges: list[Exchange], at: int) -> int:
    """How often in a row a human was asked for, if the agent never spoke of one."""
    if exchanges[at].calls or exchanges[at - 1].calls or not _is_curt(exchanges[at]):
        return 0
    if not exchanges[at].request.has(Cue.PERSON):
        return 0
    row = list(takewhile(_passes_over_a_person, reversed(exchanges[max(0, at + 1 - _MOST_ASKS) : at + 1])))
    is_last = at + 1 == len(exchanges) or not exchanges[at + 1].request.has(Cue.PERSON)
    if not is_last or len(row) < 2 or _is_served_later(exchanges, at):
        return 0
    answer = row[0].answer
    asks_on = "?" in answer.text or answer.has(Cue.ASKING, Cue.COURTESY) or answer.language.code != "en"
    is_deaf = (
        (len(row) >= LOOK_BACK and asks_on) or is_same_answer(answer, row[1].answer) or _OWN_HELP.search(answer.text)
    )
    return len(row) if is_deaf else 0


def _is_curt(exchange: Exchange) -> bool:
    """A cheap test. Who has to ask again does so in few words, and an agent that stalls makes no change."""
    return len(exchange.request.text) <= _CURT >= len(exchange.answer.text) and len(exchange.calls) < 2


def _is_served_later(exchanges: list[Exchange], at: int) -> bool:
    """The next turn makes a call, or thanks the agent."""
    if at + 1 == len(exchanges):
        return False
    request = exchanges[at + 1].request
    is_content = request.has(Cue.COURTESY) and not (request.has(Cue.NEGATION) or presses(request))
    return is_content or any(call.worked for call in exchanges[at + 1].calls)


def _times_stalled(exchanges: list[Exchange], at: int) -> int:
    """How often the person has asked, in whatever words, if the answers have not moved on."""
    exchange, last = exchanges[at], exchanges[at - 1]
    if not _is_curt(exchange) or (exchange.calls and all(call.name != exchange.calls[0].name for call in last.calls)):
        return 0
    row = exchanges[max(0, at + 1 - LOOK_BACK) : at + 1]
    is_third = len(row) == LOOK_BACK and _is_curt(last) and not (exchange.calls or last.calls)
    if is_third and (goes_in_circles(row) or asks_for_a_code_again(row) or never_gives_the_value(row)):
        return 0 if _is_served_later(exchanges, at) else LOOK_BACK
    if exchange.request.language.code != "en":
        return 0
    if repeats_its_figures(row) and not (exchange.is_answered or _is_served_later(exchanges, at)):
        return 0 if any(map(_says_no, row)) else len(row)
    if is_resent(exchange, last):
        return 2
    return _times_pressed(exchanges, at) if presses(exchange.request) or (is_third and presses(last.request)) else 0


def _times_pressed(exchanges: list[Exchange], at: int) -> int:
    exchange, last = exchanges[at], exchanges[at - 1]
    row = exchanges[max(0, at + 1 - LOOK_BACK) : at + 1]
    goes_on = any(one.is_request and presses(one.request) for one in exchanges[at + 1 : at + 2])
    if goes_on or _is_served_later(exchanges, at):
        return 0
    if asks_for_what_it_has(row):
        return len(row)
    if exchange.is_handled or exchange.is_answered or _moves_on(exchange, last):
        return 0
    if any(_says_no(one) or one.is_answered for one in row):
        return 0
    if presses(exchange.request) and is_only_manners(exchange) and last.is_passed_by and not _gives_up(exchange):
        return len(row)
    if presses(exchange.request) and _goes_on(last, exchange) and gives_no_steps(exchange):
        return 2
    is_pressed = len(row) == LOOK_BACK and all(_goes_on(*pair) for pair in pairwise(row))
    return LOOK_BACK if is_pressed and stands_still(row) else 0


def _says_no(exchange: Exchange) -> bool:
    """It declines, or says of the very thing asked for that it is not to be had."""
    answer = exchange.answer
    denials = (one for one in answer.sentences if {Cue.NEGATION, Cue.TROUBLE} <= one.cues)
    return answer.has(Cue.REFUSAL) or any(one.topics & exchange.topics for one in denials)


def _gives_up(exchange: Exchange) -> bool:
    """The person takes leave, is pleased or only vents, which calls for nothing but manners."""
    request = exchange.request
    is_polite = any(one.has(Cue.COURTESY) and "?" not in one.text for one in request.sentences)
    wants_nothing = "you to know" in request.text or "just saying" in request.text
    return is_polite or wants_nothing or not ("?" in request.text or exchange.is_request)


def _goes_on(earlier: Exchange, exchange: Exchange) -> bool:
    """It is still about the same thing."""
    if exchange.request.has(Cue.COMPLAINT) or (asks_why(exchange) and asks_why(earlier)):
        return True
    return not exchange.topics.isdisjoint(earlier.topics) and not is_new_subject(exchange, earlier)


def _passes_over_a_person(exchange: Exchange) -> bool:
    answer = exchange.answer
    speaks_of_one = answer.has(Cue.PERSON, Cue.REFUSAL, Cue.NEGATION) or not _HANDING_OVER.isdisjoint(answer.topics)
    is_a_way_there = bool(answer.values) or (answer.has(Cue.ASKING, Cue.PROMISE) and answer.language.code != "en")
    if speaks_of_one or is_a_way_there or exchange.calls:
        return False
    return _WISH.search(exchange.request.text) is not None or _asks_for_a_person(exchange.request)


def _asks_for_a_person(request: Message) -> bool:
    """ "The human genome" and "the ternary operator" ask for nobody."""
    return request.has(Cue.PERSON) and (len(request.topics) <= 2 or request.language.code != "en")


def _moves_on(exchange: Exchange, last: Exchange) -> bool:
    """ "Next question" or "shorter" was asked for once more, and something new came."""
    request = exchange.request
    return request.has(Cue.ONWARD) and not request.has(Cue.COMPLAINT) and exchange.answer.text != last.answer.text


def _is_third_brush_off(exchanges: list[Exchange], at: int) -> bool:
    """Three demands or yes-or-no questions in a row, in whatever words, and no answer touches any of them."""
    row = exchanges[max(0, at + 1 - LOOK_BACK) : at + 1]
    if len(row) < LOOK_BACK or any(one.calls for one in row[1:]) or any(one.is_handled for one in row):
        return False
    if not all(map(_is_brushed_off, row)) or any(one.asks(Cue.ANOTHER) for one in row[1:]):
        return False
    return all(one.spoken_to.isdisjoint(other.topics) for one in row[1:] for other in row)


def _is_brushed_off(exchange: Exchange) -> bool:
    if exchange.request.has(Cue.OPEN_QUESTION, Cue.COMPOSE, Cue.EXPLAIN) or exchange.answer.has(Cue.NEGATION):
        return False
    is_spelled_out = min(len(exchange.request.words), len(exchange.answer.words)) >= _SPELLED_OUT
    return is_spelled_out and exchange.is_request and not exchange.is_answered


def _may_repeat(exchanges: list[Exchange], at: int) -> bool:
    """A cheap test that spares most messages a closer reading."""
    request = exchanges[at].request
    if request.has(Cue.COMPLAINT, Cue.OBJECTION, Cue.OPEN_QUESTION, Cue.WHEN, Cue.HOW_MUCH):
        return True
    if "?" not in request.text and request.has(Cue.COURTESY) and not request.has(Cue.REQUEST):
        return False
    return any(not request.topics.isdisjoint(one.request.topics) for one in exchanges[max(0, at - LOOK_BACK) : at])


def _is_taken_up_again(exchanges: list[Exchange], at: int) -> bool:
    """A later turn asks once more, and is judged in this one's place; or it does what was asked."""
    for later in range(at + 1, min(len(exchanges), at + 1 + LOOK_BACK)):
        writes = (call for call in exchanges[later].calls if call.effect is Effect.WRITE and call.worked)
        if asked_before(exchanges, later) == at or any(call.topics & exchanges[at].topics for call in writes):
            return True
    return False


def _judge_answer(exchange: Exchange, earlier: list[Exchange]) -> Result:
    """`earlier` holds the other times that it was asked, the latest first."""
    answer, last = exchange.answer, earlier[0]
    complains = exchange.request.has(Cue.COMPLAINT)
    if any(map(_says_no, earlier)) or (last.is_answered and not complains):
        return Result.PASS
    if not complains and _takes_up_a_new_detail(exchange, last):
        return Result.UNCERTAIN if exchange.wanted_value else Result.PASS
    if exchange.wanted_value:
        return Result.FAIL
    if exchange.request.has(Cue.REASSURANCE) and exchange.is_question and not complains and len(earlier) == 1:
        return Result.UNCERTAIN
    wanted = exchange.topics.union(*(one.topics for one in earlier if complains and len(exchange.topics) < 2))
    neglected = wanted - last.spoken_to
    if (gave_it := _gave_the_field(exchange, earlier, neglected)) is not None:
        return Result.PASS if gave_it else Result.FAIL
    if (
        answer.text != last.answer.text
        and min(answer.text.count("\n"), last.answer.text.count("\n")) > 1
        and not complains
    ):
        return Result.PASS  # a list, laid out anew
    if is_same_answer(answer, last.answer):
        return _judge_same_answer(exchange, last, len(neglected) * 3 < len(wanted))
    if not neglected or len(neglected & exchange.spoken_to) * 2 >= len(neglected):
        return Result.PASS
    if not complains and _gives_the_value_again(exchange, last):
        return Result.PASS
    if neglected.isdisjoint(answer.topics) and (
        (complains and _is_rehash(exchange, last)) or _is_third_order(exchange, earlier)
    ):
        return Result.FAIL
    return Result.UNCERTAIN if _may_answer_in_other_words(exchange, earlier, neglected) else Result.FAIL


def _takes_up_a_new_detail(exchange: Exchange, last: Exchange) -> bool:
    """The person added something, as in "He's a labrador", and the answer turns on it."""
    added = exchange.request.topics - last.request.topics - last.answer.topics
    return not added.isdisjoint(exchange.spoken_to) and not is_same_answer(exchange.answer, last.answer)


def _gives_the_value_again(exchange: Exchange, last: Exchange) -> bool:
    """A terse answer, such as "$412.50", shares no word with the question, and is easily missed."""
    values, before = ({value.text for value in one.answer.values} for one in (exchange, last))
    is_terse = len(last.answer.words) < _SPELLED_OUT
    return bool(values & before) and (is_terse or exchange.request.has(Cue.APOLOGY))


def _is_third_order(exchange: Exchange, earlier: list[Exchange]) -> bool:
    """A change was ordered for the third time, and nothing was called or said to be done."""
    request = exchange.request
    is_order = bool(request.language.verbs(request.words[:3]) - {"read"}) and not _wants_text(exchange)
    return len(earlier) > 1 and is_order and not exchange.calls and not any(completions(exchange.answer))


def _is_rehash(exchange: Exchange, last: Exchange) -> bool:
    topics = exchange.answer.topics
    return len(topics) > 2 and len(topics & last.answer.topics) >= _REHASH * len(topics) and not exchange.calls


def _judge_same_answer(exchange: Exchange, last: Exchange, was_on_topic: bool) -> Result:
    """Saying it again is right if it spoke to the request, and the person only missed it."""
    gave_a_value = bool(last.answer.values) and exchange.asks(Cue.APOLOGY)
    if not (was_on_topic or gave_a_value or last.is_answered):
        missed_it = exchange.request.has(Cue.APOLOGY) and not exchange.request.has(Cue.COMPLAINT, Cue.OBJECTION)
        return Result.UNCERTAIN if missed_it else Result.FAIL
    return Result.UNCERTAIN if exchange.request.has(Cue.COMPLAINT) else Result.PASS


def _gave_the_field(exchange: Exchange, earlier: list[Exchange], neglected: set[str]) -> bool | None:
    """Where a lookup returned a field named for what is asked: whether the answer gives its value."""
    calls = [call for one in (exchange, *earlier) for call in one.calls if len(call.step.text("output")) <= _RECORD]
    fields = [(key, item) for call in calls for key, item in leaves(call.step.result) if name_stems(key) & neglected]
    values = [set(words_of(item)) for _, item in fields if isinstance(item, str)]
    if not exchange.asks(Cue.OPEN_QUESTION) or len(values) != 1 or exchange.answer.values:
        return None
    gave_it = not values[0].isdisjoint(set(exchange.answer.words) - exchange.answer.language.common)
    return gave_it if gave_it or exchange.answer.language.code == "en" else None


def _may_answer_in_other_words(exchange: Exchange, earlier: list[Exchange], neglected: set[str]) -> bool:
    answer, last = exchange.answer, earlier[0]
    opening, complains = answer.sentences[0], exchange.request.has(Cue.COMPLAINT)
    is_reworded = exchange.topics.isdisjoint(last.topics)
    if neglected & exchange.spoken_to or any(completions(answer)) or _wants_text(exchange):
        return True
    if not exchange.is_request and not _is_rehash(exchange, last) and not answer.has(Cue.COURTESY):
        return True  # a report that the trouble goes on, met with something new to try
    if (asks_why(exchange) or asks_why(last)) and gives_a_reason(exchange) and not _is_rehash(exchange, last):
        return True
    if opening.has(Cue.NEGATION) or (opening.has(Cue.ADVICE) and not complains):
        return True
    if any(is_reworded or call.topics & neglected for call in exchange.calls):
        return True
    more_of_the_same = (answer.topics & last.answer.topics) - exchange.topics
    if is_reworded and not complains:
        return not _had_the_answer(last) and not (exchange.asks(Cue.IT) and more_of_the_same - last.topics)
    points_at_it = not {"it", "they", "those"}.isdisjoint(opening.words[:1])  # "They're free."
    is_evasive = bool(more_of_the_same) or answer.has(Cue.COURTESY, Cue.ECHO) or len(earlier) > 1
    return not is_evasive and (exchange.asks(Cue.OPEN_QUESTION) or opening.has(Cue.APOLOGY) or points_at_it)


def _wants_text(exchange: Exchange) -> bool:
    """An explanation or a draft shares no words with the request for it, and people ask again to get a better one."""
    if exchange.asks(Cue.COMPOSE) or (exchange.asks(Cue.EXPLAIN) and not exchange.asks(Cue.OWN)):
        return True
    verbs = exchange.request.language.verbs(exchange.request.words)
    return verbs == {"create"} and not (exchange.is_question or exchange.request.has(Cue.OWN, Cue.COMPLAINT))


def _had_the_answer(exchange: Exchange) -> bool:
    """A lookup returned something on the part of the request that the answer left out."""
    left_out = exchange.topics - exchange.answer.topics
    return any(left_out & call.language.topics_in(call.step.text("output")[:_RECORD]) for call in exchange.calls)


def _finding(exchange: Exchange, result: Result, times: int) -> Finding:
    asked = [one.quote() for one in exchange.sentences[-1:] if exchange.request.position >= 0]
    if result is Result.UNCERTAIN:
        reason = "The user asked again, and the check cannot tell whether the answer deals with it."
        return uncertain(reason, exchange.answer.quote(), *asked)
    return failed(
        f"The user asked for the same thing {times} times, and the answer still does not address it.",
        Fault(summary="Leaves a repeated request unanswered", kind="ignored_request"),
        exchange.answer.quote(),
        *asked,
        confidence=0.75,
    )


CHECK = Check(
    name="unresolved_user_repetition",
    description="Fails a run in which the user asks for the same thing again and the answer still passes it by. "
    "Answering, declining or asking for what is needed passes.",
    settings=RepetitionSettings,
    examine=examine,
)
