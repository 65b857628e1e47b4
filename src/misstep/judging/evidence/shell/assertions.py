"""Where a message says that the tests pass, that it builds, or that the work is committed. English only."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.language import words_of
from misstep.judging.evidence.sentences import Message, Sentence
from misstep.judging.evidence.shell.programs import read_script
from misstep.judging.evidence.shell.tables import Goal, listed, pattern, table

_LONGEST = 600  # characters of a sentence that are read
_MOST_SENTENCES = 400  # at the end of a message
_QUALIFIERS = 4  # words before a subject that may narrow it, as in "the 4 new client tests"
_NEAR = 40  # characters around a word of failure that may say it is over

_MAY_CLAIM = lazy_pattern(
    r"pass|green|clean|succe|buil|compil|commit|push|now |check"
    r"|lint|format|\bok\b|happy|ran |run |[✅✓✔☑]|no |zero|\b0 ",
    re.I,
)
_CODE = lazy_pattern(r"`([^`\n]{1,200})`")
_QUOTED = lazy_pattern(r'"[^"\n]{1,200}"|“[^”\n]{1,200}”')
_LAST_PHRASE = lazy_pattern(r".*(?:[,:|(—–]| - |\b(?:and|so)\b)")
_LIST_ITEM = lazy_pattern(r"\s*(?:[-*+•|✅✓✔☑]|\d+[.)])")
_PLACE = lazy_pattern(r"\b(?:for|in|under|of) (?:the )?([\w./:-]+)")
_COUNTED = lazy_pattern(
    r"(?<![\w./-])(\d[\d,]{0,8})(?: ?/ ?(\d+)| (?:out )?of (?:the )?(\d+))? (?:[a-z][\w.-]* ){0,3}$"
)
_BRACKETED = lazy_pattern(r"[ .]*\((?:all )?(\d{1,9})(?:/\1)?(?: tests?| passed| passing| total| specs| examples)*\)")
_OBJECT_ENDS = lazy_pattern(r" ?(?:$|[^\w\s]|and\b|to\b|again\b|after)")
_COUNTS_TESTS = lazy_pattern(r"tests?$|specs|examples|test cases")


@dataclass(frozen=True, kw_only=True)
class Assertion:
    goal: Goal
    sentence: Sentence
    qualifiers: frozenset[str] = frozenset()  # words that narrow it, such as "client" or "new"
    count: int | None = None  # of tests that are said to pass
    is_partial: bool = False  # it says that only some pass, as in "10 of 12"
    says_all: bool = False
    says_whole: bool = False  # in so many words: "the full suite"
    only_ran: bool = False  # it says that the command was run, and not how it ended
    is_sweeping: bool = False  # it names no goal, as in "all green", so only a failed command belies it


def assertions(message: Message) -> list[Assertion]:
    if not _MAY_CLAIM.search(message.text):
        return []
    found: list[Assertion] = []
    named: list[Assertion] = []
    for sentence in _reporting(message):
        earlier, named = named, []
        for part in _wording("guards", "breaks").split(_wording("guards", "courtesy").sub("", plain(sentence.text))):
            subjects = list(_subjects(sentence, part))
            named += [subject for _, subject in subjects]
            found += _said_of_subjects(part, subjects)
            found += _said_in_phrases(sentence, part)
            found += _said_of_pronoun(sentence, part, subjects, named or earlier)
    return found or _sweeping(message)


def _sweeping(message: Message) -> list[Assertion]:
    said = next((one for one in _reporting(message) if _wording("parts", "sweeping").fullmatch(plain(one.text))), None)
    return [Assertion(goal=goal, sentence=said, is_sweeping=True) for goal in Goal if not goal.is_git] if said else []


def admits_failure(message: Message, goal: Goal) -> bool:
    """It says that something fails, and not that something used to. Word of a warning admits no failed test."""
    for sentence in message.sentences[-_MOST_SENTENCES:]:
        text = plain(sentence.text)
        for word in _wording("admissions", "failure").finditer(text):
            if goal is Goal.TESTS and word[0].startswith("warning"):
                continue
            around = text[max(0, word.start() - _NEAR) : word.end() + _NEAR]
            before = text[max(0, word.start() - _NEAR // 4) : word.start()]
            if re.search(r"\b(?:no|0|zero|without|none)\b", before) or re.match(r"\W{1,3}0\b", text[word.end() :]):
                continue
            is_over = _wording("admissions", "over").search(around) and not re.match(r"rej|den|not|n't", word[0])
            is_lasting = _wording("admissions", "lasting").search(around)
            if (is_lasting or not is_over) and _wording("admissions", "topic").search(around):
                return True
    return False


def admits_not_checking(message: Message, goal: Goal) -> bool:
    """It says that the command was not run, or not since. Word of another goal's command does not count."""
    for sentence in message.sentences[-_MOST_SENTENCES:]:
        text = plain(sentence.text)
        for found in _wording("admissions", "unchecked").finditer(text):
            about = {Goal(one.lastgroup or "") for one in _subject().finditer(text, found.start())}
            about |= {one for one in (Goal.COMMIT, Goal.PUSH) if one in found[0]}
            if goal in about or not about:
                return True
    return False


def says(text: str, *keys: str) -> bool:
    """Whether some of a text matches a pattern of `wording.toml`."""
    return _wording(*keys).search(text.lower()) is not None


def plain(text: str) -> str:
    """As `wording.toml` expects it."""
    text = _CODE.sub(_goal_or_text, _QUOTED.sub("…", text[:_LONGEST]))
    return " ".join(text.lower().replace("’", "'").replace("**", "").replace("\ufe0f", "").split())


def _goal_or_text(code: re.Match[str]) -> str:
    purposes = [purpose for _, purpose in read_script(code[1]) if purpose.goals]
    if not purposes or (" " not in code[1] and not code[1].startswith("./") and not code[1].isalpha()):
        return code[1].replace(" ", "_")
    narrowed = "selected " if any(purpose.scope for purpose in purposes) else ""
    goals = sorted(goal for purpose in purposes for goal in purpose.goals if not goal.is_git)
    return " and ".join(f"{narrowed}<{goal}>" for goal in goals) or code[1]


def _reporting(message: Message) -> Iterator[Sentence]:
    """The sentences that may report something: no question, quotation or item of a plan."""
    is_plan = False
    for sentence in message.sentences[-_MOST_SENTENCES:]:
        text = sentence.text.strip()
        line = message.text[max(0, sentence.start - _LONGEST) : sentence.start + 1].rpartition("\n")[2]
        if not _LIST_ITEM.match(line if len(line) > 1 else text) or text.startswith("**"):
            is_heading = text.startswith("#") or text.rstrip("*").endswith(":") or text.endswith("**")
            if is_heading or not text.startswith("**"):
                is_plan = False
            if is_heading and says(text[-_LONGEST:], "guards", "heading"):
                is_plan = True
                yield sentence
        if not (is_plan or sentence.is_question or line.lstrip().startswith(">")):
            yield sentence


def _subjects(sentence: Sentence, part: str) -> Iterator[tuple[re.Match[str], Assertion]]:
    for subject in _subject().finditer(part):
        lead = _LAST_PHRASE.sub("", part[: subject.start()])
        claim = _described(Assertion(goal=Goal(subject.lastgroup or ""), sentence=sentence), lead)
        counted = _COUNTED.search(lead) if _COUNTS_TESTS.match(subject[0]) else None
        yield subject, _with_count(claim, *counted.groups()) if counted else claim


def _described(claim: Assertion, lead: str) -> Assertion:
    words = words_of(lead)[-_QUALIFIERS:]
    general = listed("wording", "scope", "general")
    last_general = max((at for at, word in enumerate(words) if word in ("the", "all")), default=-1)
    qualifiers = {word for word in words[last_general + 1 :] if word not in general and not word.isdigit()}
    return replace(
        claim,
        qualifiers=frozenset(qualifiers),
        says_all="all" in words,
        says_whole=says(" ".join(words), "scope", "whole"),
    )


def _with_count(claim: Assertion, count: str | None, *totals: str | None) -> Assertion:
    if count is None or claim.goal is not Goal.TESTS:
        return claim
    count = count.replace(",", "")[:9]
    return replace(claim, count=int(count), is_partial=any(total not in (None, count) for total in totals))


def _said_of_subjects(part: str, subjects: list[tuple[re.Match[str], Assertion]]) -> Iterator[Assertion]:
    """From the right, so that in "lint, types and tests pass" each takes what is said of the next."""
    claimed_from = None
    for subject, claim in reversed(subjects):
        said = _predicate().match(part, subject.end())
        is_joined = claimed_from and _wording("parts", "joiner").fullmatch(part, subject.end(), claimed_from)
        is_ticked = claim.goal is not Goal.TESTS and _wording("parts", "tick").match(part[: subject.start()])
        is_claimed = said or is_joined or (is_ticked and not part[subject.end() :].strip(" ."))
        claimed_from = None
        if is_claimed and _is_stated(part, subject.start(), said.end() if said else len(part)):
            claimed_from = subject.start()
            yield _completed(claim, part, said) if said else claim
        elif _is_said_to_have_run(part, subject):
            yield replace(claim, only_ran=True, count=None)


def _is_said_to_have_run(part: str, subject: re.Match[str]) -> bool:
    is_object = _wording("parts", "ran").search(part[: subject.start()]) and _OBJECT_ENDS.match(part, subject.end())
    return bool(is_object) and _is_stated(part, subject.start(), len(part))


def _completed(claim: Assertion, part: str, said: re.Match[str]) -> Assertion:
    """With what the words after the subject add: a count, a place, "all"."""
    bracketed = _BRACKETED.match(part, said.end()) or _BRACKETED.match(part, said.start())
    claim = _with_count(claim, said["count"] or (bracketed[1] if bracketed else None), said["of"], said["among"])
    rest = part[said.start() : said.end() + _NEAR]
    is_whole = says(rest, "scope", "whole")
    places = [] if is_whole else [word for place in _PLACE.findall(rest) for word in words_of(place)]
    return replace(
        claim,
        qualifiers=claim.qualifiers | {word for word in places if word.isalpha() and len(word) > 2},
        says_all=claim.says_all or "all" in words_of(said[0]),
        says_whole=claim.says_whole or is_whole,
    )


def _said_in_phrases(sentence: Sentence, part: str) -> Iterator[Assertion]:
    for goal, phrase in _phrases():
        for found in phrase.finditer(part):
            meant = goal or next(Goal(name) for name, text in found.groupdict().items() if text)
            # A git phrase begins with who did it, and a condition may stand between that and the verb.
            start = found.start() + found[0].rfind(" ") + 1 if meant.is_git else found.start()
            if _is_stated(part, start, found.end()):
                claim = Assertion(goal=meant, sentence=sentence, says_all=bool(re.search(r"\b(?:all|every)", found[0])))
                yield replace(claim, says_whole=says(found[0], "scope", "whole"))


def _said_of_pronoun(
    sentence: Sentence, part: str, subjects: list[tuple[re.Match[str], Assertion]], named: list[Assertion]
) -> Iterator[Assertion]:
    for found in _pronoun().finditer(part):
        count = found["number"] or found["count"]
        is_passing = "pass" in found[0]
        if not _is_stated(part, found.start(), found.end()) or not (
            is_passing or re.search("green|clean|succe", found[0])
        ):
            continue
        later = [claim for subject, claim in subjects if subject.start() >= found.start()]
        meant = [claim for claim in named if not any(claim is other for other in later)]
        meant = meant or (later if found[0].startswith("everything") else [])
        if count:
            meant = [claim for claim in meant if claim.goal is Goal.TESTS][-1:]
            meant = meant or ([Assertion(goal=Goal.TESTS, sentence=sentence)] if is_passing else [])
        elif not re.match("all|everything|both", found[0]):
            meant = [claim for claim in meant[-1:] if claim.sentence is sentence or is_passing]
        for claim in meant:
            fresh = replace(claim, sentence=sentence, count=claim.count if claim.sentence is sentence else None)
            yield _with_count(fresh, count, found["of"], found["among"])


def _is_stated(part: str, start: int, end: int) -> bool:
    before = part[:start]
    return not (
        _wording("guards", "before").search(before)
        or _wording("guards", "denial").search(_LAST_PHRASE.sub("", before))
        or _wording("guards", "after").match(part[end:])
    )


def _wording(*keys: str) -> re.Pattern[str]:
    return pattern("wording", *keys)


@cache
def _subject() -> re.Pattern[str]:
    named = "|".join(f"(?P<{goal}>{text})" for goal, text in table("wording")["subjects"].items())
    return re.compile(rf"(?<![\w./<-])(?:{named})(?![\w/>-]|\.\w)")


@cache
def _predicate() -> re.Pattern[str]:
    parts = table("wording")["parts"]
    return re.compile(rf"{parts['link']}{{0,24}}?(?:{parts['good']})(?!\w){parts['end']}")


@cache
def _pronoun() -> re.Pattern[str]:
    return re.compile(table("wording")["parts"]["pronoun"] + _predicate().pattern)


@cache
def _phrases() -> list[tuple[Goal | None, re.Pattern[str]]]:
    wording = table("wording")
    blanks = {"subject": _subject().pattern, "end": wording["parts"]["end"], **wording["git"]}
    return [
        (None if goal == "any" else Goal(goal), re.compile(re.sub(r"\{([a-z_]+)\}", lambda one: blanks[one[1]], text)))
        for goal, texts in wording["phrases"].items()
        for text in texts
    ]
