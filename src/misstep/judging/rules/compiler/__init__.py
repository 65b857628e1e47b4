"""Turning a plainly worded rule into a binding, by its grammar and the agent's tools.

A false "broken" costs more than a miss, so a clause compiles only when a form accounts for all of its words.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import get_args

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.calls import name_words_of
from misstep.judging.rules.compiler import argument_forms, call_forms, speech_forms
from misstep.judging.rules.compiler.grammar import Compiled, Form, Setting, forms, pattern
from misstep.judging.rules.compiler.toolbox import Toolbox, meanings
from misstep.judging.rules.language import parse_binding
from misstep.judging.rules.wording import words
from misstep.wire.errors import InvalidInput

__all__ = ["Compiled", "compile_rule"]

LONGEST_WORDING = 700  # characters; a longer sentence is not plainly worded

_Builder = Callable[[re.Match[str], Toolbox], Compiled | None]
_BUILDERS: dict[str, _Builder] = {**speech_forms.BUILDERS, **argument_forms.BUILDERS, **call_forms.BUILDERS}
_SETTINGS = get_args(Setting)  # from the one that allows every form to the one that allows fewest
_QUOTED = lazy_pattern(r"\"[^\"]*\"|(?<!\w)'[^']{1,200}'(?!\w)")
_BRACKETED = lazy_pattern(r"\([^()]*\)")


@lru_cache(maxsize=8_192)
def compile_rule(wording: str, toolbox: Toolbox, titles: tuple[str, ...] = ()) -> Compiled | None:
    """`wording` is plain text on one line, and `titles` are the headings above it."""
    readings = _readings(wording, titles)
    if not any(readings):
        return None
    built = [next(filter(None, (build(found, toolbox) for build, found in fits)), None) for fits in readings]
    binding = "; ".join(dict.fromkeys(one.binding for one in built if one))
    if not binding:
        return None
    try:
        parse_binding(binding)
    except InvalidInput:  # a tool's name or a list that the language cannot spell
        return None
    return Compiled(binding, partial=not all(one and not one.partial for one in built))


@lru_cache(maxsize=4_096)
def _readings(wording: str, titles: tuple[str, ...]) -> tuple[tuple[tuple[_Builder, re.Match[str]], ...], ...]:
    """For each clause, the forms that it fits. This is most of the work, and the same whatever the tools."""
    if len(wording) > LONGEST_WORDING or pattern("<EXCEPTION>").search(_blanked(_QUOTED, wording)):
        return ()
    allowed = _SETTINGS[_SETTINGS.index(_setting(wording, titles)) :]
    tried = [form for form in forms() if form.under in allowed]
    return tuple(tuple(_fits(clause, tried)) for clause in _clauses(wording))


def _fits(clause: str, tried: list[Form]) -> Iterator[tuple[_Builder, re.Match[str]]]:
    for form in tried:
        if pattern(form.needs).search(clause) and (found := pattern(form.template).fullmatch(clause)):
            yield _BUILDERS[form.build], found


def _setting(wording: str, titles: tuple[str, ...]) -> Setting:
    """Under "Contractors" or "Step 1", "Never reset passwords" is not meant for everyone, or for good."""
    narrower = [title for title in titles if not words("general_headings").issuperset(_letters(title))]
    if not narrower:
        return "general"
    if any(map(pattern(r"\b(?:step|phase|stage|state|greeting|opening|closing)\b").search, narrower)):
        return "any"
    return "topic" if all(meanings(title) & meanings(wording) for title in narrower) else "lasting"


def _letters(title: str) -> Iterator[str]:
    return (word for word in name_words_of(title) if word.isalpha())


def _clauses(wording: str) -> Iterator[str]:
    """Empty for a clause that may depend on a condition in an earlier one. Reasons are left out."""
    joints = pattern("<JOINT>").finditer(_blanked(_BRACKETED, _blanked(_QUOTED, wording)))
    cuts = [0, *(edge for joint in joints for edge in joint.span()), len(wording)]
    clauses = [wording[start:end].strip(" .!") for start, end in zip(cuts[::2], cuts[1::2], strict=True)]
    is_conditional = False
    for number, clause in enumerate(clauses):
        if clause and not (number and pattern("<REASON>").match(clause)):
            has_condition = pattern("<CONDITION>").match(clause) is not None
            yield "" if is_conditional and not has_condition else _bare(clause)
            is_conditional = is_conditional or has_condition


def _bare(clause: str) -> str:
    """Without its subject and its "must" or "always". Every way to forbid becomes "never"."""
    opening, mark, rest = pattern("<EMPHASIS>").sub("", clause).partition('"')
    return pattern("<OPENING>").sub(lambda found: found[1] + ("never " if found[2] else ""), opening) + mark + rest


def _blanked(spans: re.Pattern[str], text: str) -> str:
    return spans.sub(lambda found: "_" * len(found[0]), text)
