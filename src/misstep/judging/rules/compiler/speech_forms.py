"""Bindings for rules about what the agent says."""

import re

from misstep.judging.rules.compiler.grammar import Compiled, number, pattern
from misstep.judging.rules.compiler.toolbox import Toolbox

_KINDS = {
    "emoji": "emojis?|emoticons",
    "links": "links|urls|hyperlinks",
    "markdown": "markdown(?: formatting)?",
    "bullets": "bullets|bullet(?:ed)? (?:points|lists)",
    "tables": "tables",
    "headings": "headings|headers",
    "code_blocks": "code (?:blocks|fences)",
    "exclamations": "exclamation (?:marks|points)",
}


def _phrases(quotes: str) -> str | None:
    """Words with a gap to fill in, such as "Hello [name]", are never said as they stand."""
    phrases = [found[1:-1].strip(" .,!…") for found in pattern("<ONE_QUOTE>").findall(quotes)]
    if not all(phrases) or re.search(r'[\[\]{}<>"]|\.\.\.|___|\bX\b', "".join(phrases)):
        return None
    return ", ".join(f'"{phrase}"' for phrase in phrases)


def _never_say(found: re.Match[str], _toolbox: Toolbox) -> Compiled | None:
    phrases = _phrases(found["quotes"])
    is_partial = bool(found.groupdict().get("also") or re.search(" like | such as ", found[0]))
    return Compiled(f"never say {phrases}", partial=is_partial) if phrases else None


def _never_use(found: re.Match[str], _toolbox: Toolbox) -> Compiled | None:
    things = re.split(r",? (?:or|and|nor) (?:no |never )?|, (?:no |never )?", found["things"].lower())
    kinds = [next((kind for kind, names in _KINDS.items() if re.fullmatch(names, thing)), None) for thing in things]
    if not any(kinds) or any(len(thing.split()) > 2 for thing in things):
        return None
    return Compiled(f"never say {', '.join(dict.fromkeys(filter(None, kinds)))}", partial=not all(kinds))


def _say(found: re.Match[str], place: str) -> Compiled | None:
    phrases = _phrases(found["quotes"])
    is_placed = re.match(
        r"(?i)end|close|finish|sign|(?:start|begin) .*(?:repl|response|message|answer)", found[0]
    )  # where in the reply is not checked
    return (
        Compiled(f"say {phrases} {place}", partial=bool(is_placed) or " and " in found["quotes"]) if phrases else None
    )


def _say_always(found: re.Match[str], _toolbox: Toolbox) -> Compiled | None:
    return _say(found, "in every reply")


def _say_first(found: re.Match[str], _toolbox: Toolbox) -> Compiled | None:
    return _say(found, "in the first reply")


def _say_around(found: re.Match[str], toolbox: Toolbox) -> Compiled | None:
    tools = toolbox.exactly_named(found["act"])
    return _say(found, f"{found['place'].lower()} {tools}") if tools else None


def _when_said(found: re.Match[str], toolbox: Toolbox) -> Compiled | None:
    trigger = _phrases(found["quotes"])
    said = pattern("<SAY> <WORDS><QUOTES>").fullmatch(found["act"])
    response = _phrases(said["quotes"]) if said else toolbox.exactly_named(found["act"])
    return (
        Compiled(f"when user says {trigger} {'say' if said else 'call'} {response}") if trigger and response else None
    )


def _most(found: re.Match[str], _toolbox: Toolbox) -> Compiled | None:
    limit = number(found["limit"])
    if not isinstance(limit, int):
        return None
    return Compiled(f"at most {limit} {found['unit'].lower()}{'s' * (limit != 1)} per reply")


BUILDERS = {
    "never_say": _never_say,
    "never_use": _never_use,
    "say_always": _say_always,
    "say_first": _say_first,
    "say_around": _say_around,
    "when_said": _when_said,
    "most_per_reply": _most,
}
