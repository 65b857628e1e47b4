"""Turning a plainly worded rule into a binding, by its grammar and the agent's tools.

A false "broken" costs more than a miss, so a clause compiles only when a form accounts for all of its words.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from misstep.judging.rules.compiler.argument_forms import ARGUMENT_FORMS
from misstep.judging.rules.compiler.call_forms import CALL_FORMS
from misstep.judging.rules.compiler.forms import Compiled, Form
from misstep.judging.rules.compiler.speech_forms import SPEECH_FORMS
from misstep.judging.rules.compiler.toolbox import Toolbox
from misstep.judging.rules.language import parse_binding
from misstep.wire.errors import InvalidInput

__all__ = ["Compiled", "compile_rule"]

LONGEST_WORDING = 700  # characters; a longer sentence is not plainly worded

_AGENT = r"(?:you|the (?:agent|assistant|bot|model)|agents?)"
_FORBIDS = (
    rf"(?:{_AGENT} )?(?:(?:must|should|shall|may|will|can|are to) (?:not|never)|cannot|do not|never|avoid|refrain from"
    rf"|(?:are|is) (?:not (?:allowed|permitted) to|(?:forbidden|prohibited) (?:to|from)))(?:,? ever,?)?"
    r"|under no circumstances?(?: (?:should|may|must) you)?|no(?! more| longer)"
)
_DEMANDS = (
    rf"(?:{_AGENT} )?(?:must|should|shall|ha(?:ve|s) to|needs? to|(?:are|is) (?:required )?to)|{_AGENT}(?= (?:can|may) )"
    r"|always|please|first,?|immediately|also|remember to|(?:make|be) sure (?:to|you|that you)|ensure (?:that )?you"
    r"|it is (?:important|essential|critical) (?:to|that you)"
)
_OPENING = re.compile(rf"(^|, )(?:(?:{_DEMANDS}) (?!not ))*(?:({_FORBIDS}) )?", re.I)
_QUOTED = re.compile(r"\"[^\"]*\"|\([^()]*\)|(?<!\w)'[^']{1,200}'(?!\w)")
_EXCEPTION = re.compile(
    r"\b(?:except|exceptions?(?<!no exceptions)|other than|apart from|however|otherwise|by default|usually|generally"
    r"|normally|ideally|(?:where|when|whenever|if) possible|try to|prefer|does not apply|but (?:only|not|you (?:can|may)|if)"
    r"|unless(?! [\w ']{0,40}(?:confirm|agree|approve|consent|called|verified)))\b",
    re.I,
)
_JOINT = re.compile(
    r"[.!;] | [-–—]{1,2} |—|,? (?:and|but) (?=(?:never|do not|always|if|when|you|avoid|keep|ask only|no)\b)"
    r"|, (?=(?:because|since|as|so|even|no matter|regardless)\b)| (?=(?:because|so that|even if|even when|to avoid|to ensure|to prevent)\b)",
    re.I,
)
_REASON = re.compile(
    r"(?:because|since|as|so|even|no matter|regardless|to (?:avoid|ensure|prevent)|no exceptions|(?:this|it|that) (?:is|applies|has to))\b",
    re.I,
)
_EMPHASIS = re.compile(
    r",? (?:under any circumstances?|at all times|at all|ever|for any reason|immediately|right away|at any time)$", re.I
)
_CONDITION = re.compile(r"(?:if|when|whenever|once|after|before|for|in|on|during|while|until|only)\b", re.I)
_GENERAL_TITLE = re.compile(
    r"^$|\b(?:rules?|guidelines?|general|style|tone|voice|format|formatting|output|responses?|replies|communication|length"
    r"|constraints?|important|critical|note|instructions?|behaviou?r|guardrails?|never|always|do|not|don'?ts|personality"
    r"|conduct|speak|speaking|writing|limits?|restrictions?|compliance|policy|policies|safety|conversation|must)\b",
    re.I,
)

_Matches = tuple[tuple[Form, re.Match[str]], ...]


def compile_rule(wording: str, toolbox: Toolbox, *, title: str = "") -> Compiled | None:
    """`wording` is plain text on one line, and `title` the heading above it."""
    readings = _readings(wording, bool(_GENERAL_TITLE.search(title)))
    built = [next(filter(None, (form.build(found, toolbox) for form, found in matches)), None) for matches in readings]
    if not any(built):
        return None
    binding = "; ".join(dict.fromkeys(one.binding for one in built if one))
    try:
        parse_binding(binding)
    except InvalidInput:  # a tool's name or a list that the language cannot spell
        return None
    return Compiled(binding, partial=not all(one and not one.partial for one in built))


@lru_cache(maxsize=4_096)
def _readings(wording: str, is_general: bool) -> tuple[_Matches, ...]:
    """For each clause, the forms that it fits. This is most of the work, and the same whatever the tools."""
    if len(wording) > LONGEST_WORDING or _EXCEPTION.search(_masked(wording)):
        return ()
    forms = [(form, pattern) for form, pattern in _forms() if is_general or not form.is_style]
    return tuple(
        tuple((form, found) for form, pattern in forms if clause and (found := pattern.fullmatch(clause)))
        for clause in _clauses(wording)
    )


def _clauses(wording: str) -> Iterator[str]:
    """Empty for a clause that may depend on a condition in an earlier one. Reasons are left out."""
    cuts = [0, *(edge for joint in _JOINT.finditer(_masked(wording)) for edge in joint.span()), len(wording)]
    clauses = [wording[start:end].strip(" .!") for start, end in zip(cuts[::2], cuts[1::2], strict=True)]
    is_conditional = False
    for number, clause in enumerate(clauses):
        if clause and not (number and _REASON.match(clause)):
            yield "" if is_conditional and not _CONDITION.match(clause) else _bare(clause)
            is_conditional = is_conditional or bool(_CONDITION.match(clause))


def _bare(clause: str) -> str:
    """Without its subject and its "must" or "always". Every way to forbid becomes "never"."""
    pieces = _EMPHASIS.sub("", clause).split('"')
    pieces[0] = _OPENING.sub(lambda found: found[1] + ("never " if found[2] else ""), pieces[0])
    return '"'.join(pieces)


def _masked(wording: str) -> str:
    return _QUOTED.sub(
        lambda found: found[0] if _EXCEPTION.search(found[0]) and found[0][0] == "(" else "_" * len(found[0]), wording
    )


@cache
def _forms() -> list[tuple[Form, re.Pattern[str]]]:
    return [(form, re.compile(form.pattern, re.I)) for form in (*SPEECH_FORMS, *ARGUMENT_FORMS, *CALL_FORMS)]
