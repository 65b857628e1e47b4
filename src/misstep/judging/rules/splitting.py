"""An agent's instructions as rules."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from hashlib import sha256
from itertools import islice
from typing import NamedTuple

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.language import detect
from misstep.judging.rules.compiler import Compiled, compile_rule
from misstep.judging.rules.compiler.toolbox import Toolbox
from misstep.judging.rules.details import names_in, without_details
from misstep.judging.rules.directives import (
    is_aside,
    is_directive,
    is_rule,
    label_of,
    plain,
    sentence_spans,
    situation_of,
)
from misstep.judging.rules.outline import Passage, outline
from misstep.judging.rules.rule import LONGEST_RULE, MOST_RULES, Rule, rule_id
from misstep.runs.model import Tool
from misstep.wire.text import shorten

LONGEST_INSTRUCTIONS = 500_000  # characters that are read: more than most models take
_LONGEST_STEP = 80
_STEP_DEPTH = 3  # headings that name a step
_LANGUAGE_SAMPLE = 2_000  # characters

_NO_RULES = lazy_pattern(
    r"(?:(?:good|bad|some|few[- ]shot|worked) )?(?:examples?|samples?)\b|.*\bexamples?$|(?:retrieved|relevant) "
    r"|(?:documents?|search results?|sources|passages|memories|(?:chat|conversation) history|transcript)$",
    re.I,
)
_FACTS = lazy_pattern(
    r"(?:.* )?(?:context|background|profile|data|info|information|details|faqs?|about .*|tools)$", re.I
)
_RULES = lazy_pattern(
    r"\b(?:rules?|guidelines?|constraints?|guardrails?|restrictions?|requirements?|style|tone)\b", re.I
)
_FORBIDDING = lazy_pattern(
    r"(?:.* )?(?:never|not|not to|cannot|do nots?|don'?ts|avoid|forbidden|prohibited|not allowed)"
    r"(?: ever| do)?(?: (?:any of )?the following(?: things)?| actions| behaviou?rs?)?",
    re.I,
)
_DEMANDING = lazy_pattern(
    r"(?:.* )?(?:always|must|should|do|dos|do's|sure to|need to)(?: do)?(?: the following)?", re.I
)
_CONDITIONAL = lazy_pattern(r"(?:only )?(?:if|when|whenever|once|after|before|while|during|in case|unless)\b", re.I)
_RUN_IN_TITLE = lazy_pattern(r"\*\*(?!(?i:never|always|do not|don't|no)\b)(?:\w+ ){0,3}\w+\.\*\*")
_NARROWING = lazy_pattern(
    r"(?:for|in|on|with|without) |.*\b(?:mode|tier|only|users|customers|members|callers|contractors"
    r"|admins|staff|vip|premium|guests|accounts|sms|e-?mails?|hours|emergenc\w+|exceptions?|unverified|unauthenticated)\b",
    re.I,
)


class _Place(NamedTuple):
    """What a passage takes from the headings and lead-ins above it."""

    names: frozenset[str]
    is_english: bool
    has_title: bool  # the first heading stands over everything, and so names no step
    titles: tuple[str, ...] = ()
    when: str | None = None
    opening: str = ""  # "Never ", for the items under "Never:"
    is_narrow: bool = False  # it holds for some users, channels or stages only
    is_item: bool = False

    def under(self, title: str) -> "_Place":
        title = plain(title).rstrip(":：. ")
        is_mixed = re.search(r"(?i)\bdo'?s\b", title) and "don" in title.lower()
        opening = "Never " if _FORBIDDING.fullmatch(title) else "Always " if _DEMANDING.fullmatch(title) else ""
        return self._replace(
            titles=(*self.titles, title),
            when=title if _CONDITIONAL.match(title) else self.when,
            opening="" if is_mixed else opening,
            is_narrow=self.is_narrow or bool(_NARROWING.match(title)),
        )


@dataclass(frozen=True, kw_only=True)
class _Draft:
    rule: Rule  # with no binding yet
    wording: str | None  # what is compiled; None where code may not take the words at face value
    titles: tuple[str, ...]


def split_rules(instructions: str, tools: Sequence[Tool] | None = None) -> list[Rule]:
    """The rules in the order written. `tools` lets "refunds" in a rule be bound to the tool `issue_refund`."""
    return list(_compiled(instructions[:LONGEST_INSTRUCTIONS], Toolbox.of(tools or ())))


def with_compiled_binding(rule: Rule, tools: Sequence[Tool] | None = None) -> Rule:
    """For a rule that stands alone. One that a person has bound, or that has a `when` of its own, stays as it is."""
    wording = label_of(plain(rule.text))[1]
    if rule.bound_by or (rule.when and rule.when.lower() not in wording.lower()) or _NARROWING.match(rule.step or ""):
        return rule
    compiled = compile_rule(wording, Toolbox.of(tools or ()), tuple(rule.step.split(" › ")) if rule.step else ())
    return _bound(rule, compiled) if compiled else rule


def fingerprint(instructions: str) -> str:
    """The same for instructions that differ only in dates, names, ids or text that is no rule."""
    ids = " ".join(draft.rule.id for draft in _drafts(instructions[:LONGEST_INSTRUCTIONS]))
    return sha256(ids.encode()).hexdigest()[:32]


def carry_over(old_rules: Iterable[Rule], new_rules: Iterable[Rule]) -> list[Rule]:
    """The new rules, of which the unchanged keep their bindings and flags."""
    known = {rule.id: rule for rule in old_rules}
    return [_with_choices(rule, known[rule.id]) if rule.id in known else rule for rule in new_rules]


def _with_choices(new: Rule, old: Rule) -> Rule:
    """A compiled binding gives way to a newly compiled one, which knows today's tools."""
    keeps_binding = old.bound_by == "person" or (new.binding is None and (old.step, old.when) == (new.step, new.when))
    kept = ("required", "enabled", *(("binding", "bound_by", "partial") if keeps_binding else ()))
    return new.model_copy(update={name: getattr(old, name) for name in kept})


@lru_cache(maxsize=256)
def _compiled(instructions: str, toolbox: Toolbox) -> tuple[Rule, ...]:
    return tuple(
        _bound(draft.rule, compiled)
        if draft.wording and (compiled := compile_rule(draft.wording, toolbox, draft.titles))
        else draft.rule
        for draft in _drafts(instructions)
    )


@lru_cache(maxsize=4_096)
def _bound(rule: Rule, compiled: Compiled) -> Rule:
    return rule.model_copy(update={"binding": compiled.binding, "bound_by": "compiler", "partial": compiled.partial})


@lru_cache(maxsize=64)
def _drafts(instructions: str) -> tuple[_Draft, ...]:
    """The same words in two places are two rules, and the second one's id says so."""
    spoken = detect(instructions[:_LANGUAGE_SAMPLE])
    is_english = spoken.code == "en" if spoken else instructions[:_LANGUAGE_SAMPLE].isascii()
    passages = outline(instructions)
    has_title = len({passage.headings[:1] for passage in passages}) == 1
    top = _Place(
        names=names_in(instructions), is_english=is_english, has_title=has_title and bool(passages[0].headings)
    )
    found = (one for passage in passages for one in _read(passage, _place_under(top, passage.headings)))
    drafts, seen = [], Counter[str]()
    for draft in islice(found, MOST_RULES):
        seen[draft.rule.id] += 1
        if (count := seen[draft.rule.id]) > 1:
            draft = replace(draft, rule=draft.rule.model_copy(update={"id": f"{draft.rule.id}-{count}"}))
        drafts.append(draft)
    return tuple(drafts)


@lru_cache(maxsize=1_024)
def _place_under(top: _Place, headings: tuple[str, ...]) -> _Place:
    return _place_under(top, headings[:-1]).under(headings[-1]) if headings else top


@lru_cache(maxsize=1_024)
def _place_of(above: _Place, marker: str | None, is_numbered: bool) -> _Place | None:
    """None under a heading such as Examples."""
    if any(map(_NO_RULES.match, above.titles)):
        return None
    titles = above.titles
    if is_numbered and marker and (marker[0].isupper() or _is_procedure(above)):
        number = marker.strip("().:–—-* ")
        titles += (number if number[0].isupper() else f"Step {number}",)
    return above._replace(titles=titles, is_item=marker is not None)


def _read(passage: Passage, above: _Place) -> Iterator[_Draft]:
    place = _place_of(above, passage.marker, passage.is_numbered)
    if place is None:
        return
    text = passage.text
    if not passage.children:
        yield from _sentences(text, place)
        return
    start = sentence_spans(text)[-1][0] if text else 0
    lead = text[start:]
    if passage.leads_in and _lists_its_objects(plain(lead), passage, place):
        yield from _sentences(text[:start], place)
        yield _draft("\n".join([lead, *_as_written(passage.children)]), place)
        return
    is_title = passage.leads_in or (not start and len(lead) <= _LONGEST_STEP and not lead.rstrip("*").endswith("."))
    stays = not is_title or (not passage.leads_in and len(lead.split()) > 3)
    yield from _sentences(text if stays else text[:start], place)
    below = place.under(lead) if is_title else place._replace(when=situation_of(plain(lead)) or place.when)
    if not is_title:
        below = below._replace(is_narrow=True)
    for child in passage.children:
        yield from _read(child, below)


def _is_procedure(place: _Place) -> bool:
    return any(re.search(r"(?i)step|flow|procedure|process|script|order|how to", title) for title in place.titles[-1:])


def _lists_its_objects(lead: str, passage: Passage, place: _Place) -> bool:
    """ "Collect the following:" and its list of nouns are one rule."""
    if not place.is_english or place.under(lead).opening or not is_rule(lead) or _NO_RULES.match(lead):
        return False
    if re.search(r"(?i)\b(?:rules|guidelines|steps|instructions|policies)\b", lead):
        return False
    items = (plain(child.text[:LONGEST_RULE]) for child in passage.children)
    has_orders = any(item.count(" ") > 1 and is_directive(item) for item in items)  # "order number" orders nothing
    return not has_orders and not any(child.children for child in passage.children)


def _as_written(items: list[Passage]) -> Iterator[str]:
    return (" " * item.indent + " ".join(filter(None, [item.marker, item.text])) for item in items)


def _sentences(text: str, place: _Place) -> tuple[_Draft, ...]:
    return _remembered_sentences(text, place) if len(text) <= LONGEST_RULE else _read_sentences(text, place)


def _read_sentences(text: str, place: _Place) -> tuple[_Draft, ...]:
    """A label, a condition or an example that opens a passage reaches over the sentences after it."""
    drafts = []
    for start, end in sentence_spans(text):
        sentence = text[start:end].strip()[:LONGEST_RULE]
        words = plain(sentence)
        if not start and re.match(r"(?i)(?:example\b[^:]{0,30}|user|assistant|q|a): ", words):
            break
        if not start and end < len(text) and _RUN_IN_TITLE.fullmatch(sentence):
            place = place.under(sentence)._replace(opening=place.opening)
        elif _counts_as_rule(words, place):
            drafts.append(_draft(sentence, place))
        if not start and (label := label_of(words)[0]):
            place = place.under(label)._replace(opening=place.opening)
        elif _CONDITIONAL.match(words) and (place.is_item or not start):
            place = place._replace(is_narrow=True)
    return tuple(drafts)


# Instructions that differ by a date or a name share nearly all of their passages.
_remembered_sentences = lru_cache(maxsize=4_096)(_read_sentences)


def _counts_as_rule(words: str, place: _Place) -> bool:
    title = place.titles[-1] if place.titles else ""
    if sum(map(str.isalpha, words)) < 4 or words.startswith(("{", "[{")):
        return False
    if place.is_item and (place.opening or place.when) and not words.endswith("?"):
        return True
    label, body = label_of(words)
    if not place.is_english:
        return not is_aside(words) and not words.endswith(":") and not (label and len(body.split()) < 4)
    if _FACTS.fullmatch(title):
        return not is_aside(words) and is_directive(body) and not _describes_a_tool(label, title)
    is_listed = place.is_item and any(map(_RULES.search, place.titles[-2:])) and not label and not is_aside(words)
    return bool(is_listed) or (is_rule(words) and not words.endswith(":"))


def _describes_a_tool(label: str | None, title: str) -> bool:
    return bool(label) and title.lower().endswith("tools")


def _draft(text: str, place: _Place) -> _Draft:
    text = text[:LONGEST_RULE]
    words = plain(text)
    is_whole = re.match(r"(?i)(?:never|always|do not|no|you|avoid)\b", words) or re.search(r" (?:must|should) ", words)
    opening = place.opening if place.is_item and not is_whole else ""
    label, body = label_of(words)
    titles = place.titles[place.has_title :][-_STEP_DEPTH:]
    rule = Rule(
        id=rule_id(" ".join(filter(None, [place.when, opening * (opening == "Never "), text])), place.names),
        text=text,
        step=" › ".join(shorten(title, _LONGEST_STEP) for title in titles) or None,
        when=situation_of(words) or place.when,
    )
    is_scoped = place.when or place.is_narrow or (label and _NARROWING.match(label))
    has_details = any(without_details(quoted, place.names) != quoted for quoted in words.split('"')[1::2])
    wording = None if has_details or not place.is_english else opening + body
    if wording and is_scoped:
        wording = f"{place.when}, {wording}" if place.when and not place.is_narrow else None
    return _Draft(rule=rule, wording=wording, titles=(*titles, label) if label else titles)
