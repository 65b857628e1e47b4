"""A person who has to press for something, and answers that do not move on. Most of it is English only."""

from itertools import filterfalse, pairwise

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.calls import Effect
from misstep.judging.evidence.exchanges import Exchange
from misstep.judging.evidence.language import Cue, stems
from misstep.judging.evidence.sentences import Message, Sentence
from misstep.judging.evidence.values import Sort

_SHORT = 300  # characters: who presses does so in few words, and an answer that stalls is short too
_STALE = 0.55  # share of an answer's topics that are old or mere manners, at which it has not moved on
_BARE = 3  # topics of a reply that gives what was asked and no more
_SUBJECT = 6  # words within which a statement has its verb
_EMPTY = 0.75  # the same for manners alone

_IMPATIENT = lazy_pattern(
    r"\?[?!]|!!|\b[A-Z]{2,}[.,!]? [A-Z]{2,}[.,!]? [A-Z]{4,}|^[A-Z .,!?']{8,}$"
    r"|(?i:^\W*(?:no[,.!] |hello\?|hey!|ugh|seriously|come on)"
    r"|\. now[.!]|i know,? but|, not (?:the|a|my|an) |\b(?:actual|for real)\b)"
)
_MANNERS = stems(
    """understand understood concern concerns rest assured value valued customer customers question important feedback
    patience frustrating frustration hear help helping happy glad appreciate reaching contacting today committed strive
    best experience satisfaction priority seriously inconvenience apologize apologise apologies assist assistance
    sharing hope enjoy always matters matter care good absolutely completely totally certainly remember easy worry
    way things feel free welcome support service quality pride excellent wonderful day truly ensure goal"""
)
_PUZZLED = lazy_pattern(r"(?i)\brephras|(?:n['’]t|not) (?:quite )?(?:understand|catch|get that)")
_TRIED = lazy_pattern(r"(?i)\b(?:already|tried|(?:did|done) (?:that|it|this))\b")
_CAUSES = frozenset({"because", "so", "since", "as", "due", "caused"})
_REASON = lazy_pattern(r'(?:reason|cause)": ?"([^"]{1,200})')
_FINDS_FAULT = lazy_pattern(
    r"(?i)^\W*(?:(?:that|it)(?:['’]s| is) )?(?:still |way |much )*too (?:long|short|formal|wordy|vague)"
)
_DOUBTS = lazy_pattern(r"(?i)\b(?:sure|right|wrong|correct|really|repeat|again|expensive|ridiculous|much)\b")
_INSISTS = lazy_pattern(r"(?i)\b(?:has to|have to|must|need|but|not|no)\b")
_TRYING = stems("try tried trying")
_HOW_TO = lazy_pattern(r"(?i)\b(?:how (?:do|can|should) (?:i|we)|steps|where do i)\b")
_POINTER = lazy_pattern(
    r"[\d`>:/]|[a-z,] [A-Z*\"]|\b(?:you|by|via|through|under|using|behind|inside|from|then|first|automatic\w*"
    r"|(?:in|on|at|with|to) (?:the|your))\b"
)
_STATING = frozenset({"is", "are", "can", "helps", "keeps", "reduces", "makes", "ensures", "improves", "protects"})
_SLOTS = stems("provide confirm share give send enter number works best put use prefer suit good mind help first full")
_TIMES = stems("day date time")
_KNOWN_BY_FORM = {
    **dict.fromkeys(stems("email phone mobile"), Sort.CONTACT),
    **dict.fromkeys(stems("amount budget price"), Sort.AMOUNT),
}
_CHECKING = frozenset({"again", "confirm", "verify", "correct", "spell", "repeat", "digits", "other", "new", "which"})


def presses(request: Message) -> bool:
    """The person complains, shouts or corrects."""
    return request.has(Cue.COMPLAINT) or _IMPATIENT.search(request.text, 0, _SHORT) is not None


def is_only_manners(exchange: Exchange) -> bool:
    """Thanks, sympathy and an offer of more help, with nothing looked up and nothing told."""
    answer = exchange.answer
    if exchange.calls or len(answer.text) > _SHORT or answer.values or answer.has(Cue.NEGATION, Cue.PROMISE):
        return False
    topics = answer.topics
    return len(topics) > 1 and len(topics & _MANNERS) >= _EMPTY * len(topics)


def stands_still(row: list[Exchange]) -> bool:
    """The last answer has no new lookup, no new value and few words of its own, and leaves out what the others did."""
    *earlier, last = row
    answer = last.answer
    tried = {(call.name, call.step.input) for one in earlier for call in one.calls}
    if len(answer.text) > _SHORT or "```" in answer.step.text("output") or answer.has(Cue.NEGATION, Cue.PROMISE):
        return False
    if any((call.name, call.step.input) not in tried or call.effect is Effect.WRITE for call in last.calls):
        return False
    told = {value.text for one in row for value in one.request.values}
    told |= {value.text for one in earlier for value in one.answer.values}
    if any(value.text not in told for value in answer.values):
        return False
    said = set().union(*(one.answer.topics for one in earlier))
    wanted = (last.topics & set().union(*(one.topics for one in earlier))) - said
    lacks_a_reason = asks_why(last) and _withholds_the_reason(row)
    if not wanted.isdisjoint(last.spoken_to) or not (wanted or lacks_a_reason or last.request.has(Cue.COMPLAINT)):
        return False
    stale = answer.topics & (said | _MANNERS | last.request.topics)
    return len(stale) > 1 and len(stale) >= _STALE * len(answer.topics)


def _withholds_the_reason(row: list[Exchange]) -> bool:
    """A lookup gave one, and no answer has a word of it."""
    said = set().union(*(one.answer.topics for one in row))
    found = (_REASON.search(call.step.text("output")) for one in row for call in one.calls)
    reasons = [row[0].answer.language.topics_in(one[1]) for one in found if one]
    return bool(reasons) and all(len(one - said) * 2 > len(one) for one in reasons) and not gives_a_reason(row[-1])


def asks_why(exchange: Exchange) -> bool:
    return "why" in exchange.request.words or "reason" in exchange.request.words


def gives_a_reason(exchange: Exchange) -> bool:
    return not _CAUSES.isdisjoint(exchange.answer.words)


def repeats_its_figures(row: list[Exchange]) -> bool:
    """The person pushes back with something that no answer takes up, and gets the very same figures again."""
    *earlier, last = row
    if last.calls or last.is_handled:
        return False
    figures = [[value.text for value in one.answer.values] for one in row[-2:]]
    if not figures[1] or figures[0] != figures[1] or last.answer.has(Cue.NEGATION, Cue.ANSWER):
        return False
    if last.request.has(Cue.REASSURANCE, Cue.APOLOGY, Cue.COURTESY, Cue.ANOTHER) or _DOUBTS.search(last.request.text):
        return False
    if not {"same", "too", "also", "either", "both"}.isdisjoint(last.answer.words):
        return False
    said = set().union(*(one.answer.topics for one in row))
    if len(last.answer.topics - earlier[-1].answer.topics - _MANNERS - last.request.topics) > _BARE:
        return False
    restated = (last.request.topics & earlier[-1].request.topics) - said
    if len(restated) > 1 or (restated and presses(last.request)):
        return presses(last.request) or _INSISTS.search(last.request.text) is not None
    is_third = len(earlier) > 1 and [value.text for value in row[0].answer.values] == figures[1]
    is_third = is_third and not last.answer.topics.isdisjoint(
        {one for one in row[0].answer.topics if one.isalpha()} | _MANNERS
    )
    return is_third and presses(last.request) and all(one.request.topics - said for one in row)


def never_gives_the_value(row: list[Exchange]) -> bool:
    """Asked when or how much three times running, the agent gives none, and keeps changing the subject."""
    if row[-1].is_handled or not row[0].wanted_value:
        return False
    wanted = [one.wanted_value for one in row if one.wanted_value]
    if len(wanted) < 2 or len(set(wanted)) > 1 or any(one.calls for one in row):
        return False
    last = row[-1].request
    if not (last.has(Cue.COMPLAINT, Cue.OBJECTION) or presses(last) or last.topics <= row[0].topics | row[1].topics):
        return False
    exits = (Cue.REFUSAL, Cue.NEGATION, Cue.ASKING, Cue.MACHINERY)
    if any(one.answer.has(*exits) or one.answer.values or one.is_answered for one in row):
        return False
    asked = [one.answer.sentences[-1].topics for one in row if one.answer.text.endswith(("?", "？"))]
    return len(asked) < len(row) and not any(a & b for a, b in pairwise(asked))


def asks_for_a_code_again(row: list[Exchange]) -> bool:
    """Three answers ask for the same thing, and twice the person gave the same code for it."""
    codes = [{word for word in filterfalse(str.isalpha, one.request.words) if len(word) > _BARE} for one in row]
    if not (codes[1] & codes[2]) - codes[0]:
        return False
    if any(one.calls or one.answer.has(Cue.NEGATION, Cue.TROUBLE, Cue.REFUSAL) for one in row):
        return False
    asked = [set().union(*(one.topics for one in exchange.answer.sentences if _is_query(one))) for exchange in row]
    slots = asked[0].intersection(*asked[1:]) - _SLOTS - row[0].request.topics
    is_explained = any(len(one.answer.topics - asked[0] - _MANNERS - row[0].request.topics) > 1 for one in row[1:])
    return bool(slots) and not is_explained


def is_resent(exchange: Exchange, last: Exchange) -> bool:
    """The person found fault with a text, and got it again word for word."""
    answer = exchange.answer
    is_same = answer.text == last.answer.text and len(answer.words) > _SUBJECT and not exchange.calls
    return is_same and _FINDS_FAULT.search(exchange.request.text) is not None and not exchange.is_handled


def goes_in_circles(row: list[Exchange]) -> bool:
    """A third time, the agent asks for other words, or advises what the person has twice said was tried."""
    answers = [one.answer for one in row]
    if not (_TRIED.search(row[-1].request.text) or _PUZZLED.search(answers[-1].text)):
        return False
    if any(one.calls for one in row[1:]) or any(
        one.has(Cue.REFUSAL) and not _PUZZLED.search(one.text) for one in answers
    ):
        return False
    if all(_PUZZLED.search(one.text) for one in answers):
        return all(len(one.request.topics & row[0].request.topics) > 1 for one in row)
    steps = [one.topics - _MANNERS - _TRYING for one in answers]
    is_same_advice = len(steps[-1]) > 1 and all(steps[-1] <= one for one in steps)
    return is_same_advice and all(_TRIED.search(one.request.text) for one in row[1:])


def gives_no_steps(exchange: Exchange) -> bool:
    """The person asked how to do something, and got remarks on it: no place, means, name, figure or thing to do."""
    answer = exchange.answer
    if exchange.calls or not _HOW_TO.search(exchange.request.text) or _POINTER.search(answer.text):
        return False
    remarks = [one for one in answer.sentences if not one.topics <= _MANNERS]
    is_padded = any(one.topics and one.topics <= _MANNERS for one in answer.sentences)
    return is_padded and not answer.has(Cue.NEGATION) and bool(remarks) and all(map(_is_remark, remarks))


def _is_remark(sentence: Sentence) -> bool:
    """Its subject comes first, so it is no instruction."""
    words = sentence.words[:_SUBJECT]
    is_order = bool(sentence.language.verbs(words[:1])) or not sentence.language.determiners.isdisjoint(words[1:2])
    return not is_order and not _STATING.isdisjoint(words[1:])


def asks_for_what_it_has(row: list[Exchange]) -> bool:
    """The last answer asks for something that the person has given, and says of no fault in it."""
    last = row[-1]
    if last.calls or len(last.answer.text) > _SHORT or last.answer.has(Cue.NEGATION, Cue.TROUBLE, Cue.REFUSAL):
        return False
    questions = list(filter(_is_query, last.answer.sentences))
    if len(questions) != 1 or not _CHECKING.isdisjoint(questions[0].words) or " or " in questions[0].text:
        return False
    slots = _slots(questions[0])
    return bool(slots) and (all(_was_given(slot, row) for slot in slots) or _was_answered(slots, row))


def _slots(query: Sentence) -> set[str]:
    """What it asks for, without what that is wanted for, as in "To track it, please give the order number"."""
    return next((one for one in query.clauses if one.has(Cue.ASKING)), query).topics - _SLOTS


def _is_query(sentence: Sentence) -> bool:
    is_open = sentence.is_question and sentence.has(Cue.OPEN_QUESTION)
    is_plea = sentence.has(Cue.ASKING) or (
        sentence.is_question and sentence.words[1:3] in (["i", "have"], ["i", "get"])
    )
    return (is_open or is_plea) and not sentence.has(Cue.COURTESY)


def _was_given(slot: str, row: list[Exchange]) -> bool:
    """By its form, as a time or an e-mail address is; or named, with its value just after."""
    requests = [one.request for one in row]
    sorts = {value.sort for one in requests for value in one.values}
    if slot in _TIMES:
        has_day = Sort.DATE in sorts or any(word.endswith("day") for one in requests for word in one.words)
        return Sort.TIME in sorts if slot in stems("time") else has_day
    if slot in _KNOWN_BY_FORM:
        values = (value for one in requests for value in one.values if value.sort is _KNOWN_BY_FORM[slot])
        return any(("@" in value.text) == (slot == "email") for value in values)
    return any(_names_a_value(one, slot) for one in requests)


def _names_a_value(request: Message, slot: str) -> bool:
    """ "order 4410", "my name is Ada" """
    pieces = request.text[:_SHORT].replace("'s ", " ").split()
    for at, piece in enumerate(pieces):
        if slot in request.language.topics_in(piece):
            rest = [one for one in pieces[at + 1 : at + 4] if one.lower().strip(":") not in ("is", "number", "id")]
            is_end = piece.endswith((".", "?", "!"))
            if rest and not is_end and (any(map(str.isdigit, rest[0])) or (rest[0].istitle() and len(rest[0]) > 1)):
                return True
    return False


def _was_answered(slots: set[str], row: list[Exchange]) -> bool:
    """The agent put the same question before, and got a bare code for it, or twice the same name."""
    replies = [
        after.request
        for before, after in pairwise(row)
        if any(_is_query(one) and _slots(one) == slots for one in before.answer.sentences)
    ]
    remarks = (one for exchange in row[1:] for one in exchange.answer.sentences if not _is_query(one))
    if any(len(one.topics - _MANNERS) > 1 for one in remarks):
        return False  # it may have said what was wrong with the reply
    codes = [one.topics - slots - _SLOTS for one in replies[:1] if not one.has(Cue.NEGATION)]
    if any(one and all(len(word) > _BARE and not word.isalpha() for word in one) for one in codes):
        return True
    if len(replies) < 2 or any(one.has(Cue.NEGATION) or "?" in one.text for one in replies[:1]):
        return False
    bare = replies[0].topics
    return 0 < len(bare) <= _BARE and bare <= replies[-1].topics and bare.isdisjoint(row[0].request.topics - slots)
