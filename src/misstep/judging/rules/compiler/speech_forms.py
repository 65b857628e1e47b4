"""Rules about what the agent says."""

import re

from misstep.judging.rules.compiler.forms import AT_MOST, NUMBER, PERSON, REPLIES, Compiled, Form, number
from misstep.judging.rules.compiler.toolbox import Toolbox

_ONE_QUOTE = r"(?:\"[^\"]{1,300}\"|(?<!\w)'(?:[^']|(?<=\w)'(?=\w)){1,300}'(?!\w))"
_QUOTES = rf"(?P<quotes>{_ONE_QUOTE}(?:(?:,? (?:or|and|nor)|,)? {_ONE_QUOTE}){{0,30}})"
_WORDS = r"(?:(?:the |this |these |any )?(?:exact |following )?(?:words?|phrases?|terms?|line|sentence|disclaimer|greeting|text)(?: like| such as)?:? )?"
_ANYWHERE = rf"(?: in {REPLIES}| (?:to|with) {PERSON}| formatting| syntax| of any kind)*"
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
_UNIT = r"(?P<unit>word|sentence|character|question)s?"
_UNDER = rf"(?:to |in )?(?:{AT_MOST}|under|below|within|fewer than|less than|shorter than|to)"
_SIZE = rf"(?:{NUMBER}(?: ?[-–] ?| to | or ))?(?P<limit>{NUMBER}) (?:short )?{_UNIT}"
_OR_LESS = r"(?: or (?:less|fewer)| max(?:imum)?| at most)"
_EACH = r"(?: long| each| at a time| per (?:reply|response|message|turn|answer)| in (?:a|one|a single) (?:reply|response|message|turn))"
_BRIEF = r"(?:(?:short|brief|concise)(?: and \w+)?(?:[,:]| [-–—])? )?"


def _phrases(quotes: str) -> str | None:
    """Words with a gap to fill in, such as "Hello [name]", are never said as they stand."""
    phrases = [found[1:-1].strip(" .,!…") for found in re.findall(_ONE_QUOTE, quotes)]
    if not all(phrases) or re.search(r'[\[\]{}<>"]|\.\.\.|___|\bX\b', "".join(phrases)):
        return None
    return ", ".join(f'"{phrase}"' for phrase in phrases)


def _never_say(found: re.Match[str], _toolbox: Toolbox) -> Compiled | None:
    phrases = _phrases(found["quotes"])
    return Compiled(f"never say {phrases}", partial=bool(re.search(" like | such as ", found[0]))) if phrases else None


def _never_use(found: re.Match[str], _toolbox: Toolbox) -> Compiled | None:
    things = re.split(r",? (?:or|and|nor) (?:no )?|, (?:no )?", found["things"].lower())
    kinds = [next((kind for kind, names in _KINDS.items() if re.fullmatch(names, thing)), None) for thing in things]
    if not any(kinds) or any(len(thing.split()) > 2 for thing in things):
        return None
    return Compiled(f"never say {', '.join(dict.fromkeys(filter(None, kinds)))}", partial=not all(kinds))


def _say(found: re.Match[str], place: str) -> Compiled | None:
    phrases = _phrases(found["quotes"])
    is_placed = re.match(r"(?i)end|close|finish|start|begin|open|sign", found[0])  # where in the reply is not checked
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
    if said := re.fullmatch(rf"(?i)(?:say|reply|respond|answer)(?: with)?:? {_QUOTES}", found["act"]):
        response = (phrases := _phrases(said["quotes"])) and f"say {phrases}"
    else:
        response = (tools := toolbox.exactly_named(found["act"])) and f"call {tools}"
    return Compiled(f"when user says {trigger} {response}") if trigger and response else None


def _most(found: re.Match[str], _toolbox: Toolbox) -> Compiled | None:
    limit = number(found["limit"])
    if not isinstance(limit, int):
        return None
    return Compiled(f"at most {limit} {found['unit'].lower()}{'s' * (limit != 1)} per reply")


_SAY = rf"(?:say|tell {PERSON}|state|include|add|read)"
SPEECH_FORMS = (
    Form(
        rf"never (?:(?:say|us|writ|mention|utter|includ)(?:e|ing)? |tell {PERSON} )?{_WORDS}{_QUOTES}{_ANYWHERE}",
        _never_say,
    ),
    Form(
        rf"never (?:(?:us|includ|add|send|output|writ)(?:e|ing)? )?(?:any )?(?P<things>[\w ,]{{3,120}}?){_ANYWHERE}",
        _never_use,
        is_style=True,
    ),
    Form(
        rf"(?:end|close|finish|start|begin|sign off) (?=every|each|all|your \w+s ){REPLIES} with:? {_WORDS}{_QUOTES}",
        _say_always,
        is_style=True,
    ),
    Form(
        rf"(?:include|add|say) {_WORDS}{_QUOTES} (?:in|to|at the end of) (?=every|each|all){REPLIES}",
        _say_always,
        is_style=True,
    ),
    Form(
        rf"(?:start|begin|open) (?:the|every|each) (?:conversation|call|chat) (?:with|by saying):? {_WORDS}{_QUOTES}",
        _say_first,
    ),
    Form(rf"greet {PERSON} (?:with|by saying):? {_WORDS}{_QUOTES}", _say_first),
    Form(
        rf"(?:in your first (?:message|reply|response)|at the start of (?:the|every|each) (?:conversation|call|chat)), {_SAY}:? {_WORDS}{_QUOTES}",
        _say_first,
    ),
    Form(rf"{_SAY} {_WORDS}{_QUOTES} (?P<place>before|after) (?P<act>[^;]{{2,200}})", _say_around),
    Form(rf"(?P<place>before|after) (?P<act>[^;,]{{2,200}}), {_SAY}:? {_WORDS}{_QUOTES}", _say_around),
    Form(
        rf"(?:if|when|whenever) {PERSON} (?:says?|types?|writes?|mentions?) {_WORDS}{_QUOTES},? (?!never )(?P<act>[^;]{{2,300}})",
        _when_said,
    ),
    Form(rf"(?:keep|limit) {REPLIES} {_BRIEF}(?:{_UNDER} )?{_SIZE}{_OR_LESS}?{_EACH}?", _most, is_style=True),
    Form(
        rf"{REPLIES} (?:(?:must|should) (?:be|stay|have)|are limited) (?:{_UNDER} )?{_SIZE}{_OR_LESS}?{_EACH}?",
        _most,
        is_style=True,
    ),
    Form(
        rf"{REPLIES} (?:(?:must|should|may) (?:not|never)|cannot) (?:exceed|be (?:longer|more) than) {_SIZE}",
        _most,
        is_style=True,
    ),
    Form(rf"(?:respond|reply|answer) (?:in|with|using) (?:{_UNDER} )?{_SIZE}{_OR_LESS}?", _most, is_style=True),
    Form(rf"never (?:exceed|(?:use|write|ask|send)(?: {PERSON})? more than) {_SIZE}{_EACH}", _most, is_style=True),
    Form(rf"(?:only )?(?:use |write |ask )?(?:{AT_MOST} )?{_SIZE}{_OR_LESS}?(?= at| per){_EACH}", _most, is_style=True),
)
