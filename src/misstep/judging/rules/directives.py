"""Telling a sentence that directs the agent from a fact, a persona or an example."""

import re
from functools import lru_cache

from misstep.infra.lazy import lazy_pattern
from misstep.judging.rules.wording import words

_MARKUP = lazy_pattern(r"\*\*|__(?=\W|$)|(?<!\w)__|(?<![\w*])\*(?=\w)|(?<=[a-zA-Z.])\*(?![\w*])")
_LABEL = lazy_pattern(r"(?P<label>[^\W\d][\w /&'-]{0,40}?)(?::| [-–—]) (?=\S)")
_SENTENCE_END = lazy_pattern(r"[.!?]{1,5}[\"”’')*]{0,3}\s+(?![a-z])|[。！？]")
_ABBREVIATION = lazy_pattern(r"(?:\b(?:[A-Z]|Mrs?|Ms|Dr|St|No|vs|approx|Inc|e\.g|i\.e|[ap]\.m|z\.B)|^\W*\d\d?)$")
_OPENER = r"if|when|whenever|once|after|before|unless|until|while|during|in case|in the event|for|on|at|in|upon|as soon"
_CONDITION = lazy_pattern(rf"(?:only |even )?(?:{_OPENER}|prior to)\b", re.I)
_STRONG = lazy_pattern(
    r"\b(?:must|shall|should|never|always|cannot|can not|may not|do not|ought to|(?:needs?|ha(?:ve|s)|is|are) to"
    r"|make sure|be sure|under no circumstances?|forbidden|prohibited|not (?:allowed|permitted)|mandatory)\b",
    re.I,
)
_POLICY = lazy_pattern(
    r"\b(?:(?:can|may)(?: \w+ly| only| always| also)? (?!help\b|assist\b)\w+|only|requires?|required|at (?:most|least)"
    r"|no more than|maximum|minimum|max(?=:| \d| of)|capped|limited to|limit is"
    r"|allowed|permitted|(?:in)?eligible|accepted|needs?"
    r"|not possible|(?:non-?)?refundable|off[- ]limits|you will|expected to"
    r"|(?:important|essential|critical) (?:to|that))\b",
    re.I,
)
_PERSONA = lazy_pattern(
    r"(?:you(?:'re| are)(?! (?:to|not|never|only|required|allowed|expected|forbidden|prohibited|permitted)\b)|act as"
    r"|your (?:name|role|job|goal|purpose|task|mission) is|i am|we are"
    r"|you (?:work|have access|will be (?:given|provided))"
    r"|(?:as an? [^,]{1,60}, )?you (?:can |will )?(?:help|assist)|welcome|the current|today)\b"
    r"|(?:eres|du bist|sie sind|tu es|vous êtes|você é|sei|je bent|ты|вы|hoy|heute"
    r"|aujourd'hui|hoje|oggi)\b|你是|あなたは",
    re.I,
)
_EXAMPLE = lazy_pattern(
    r"(?:for (?:example|instance)|e\.g\.|(?:(?:good|bad) )?examples?\b[^:]{0,30}:|[\"“]"
    r"|(?:user|customer|caller|assistant|agent|ai|human|bot|q|a|good|bad|input|output): )",
    re.I,
)
_FOLLOWS_ON = lazy_pattern(
    r"(?:otherwise|instead|however|but|except|exceptions?|unless|the (?:only|one|sole) exception|in that case|if so"
    r"|if not|this (?:rule|applies|does|has|must|is|includes|means)|that (?:is|means|includes)|no exceptions"
    r"|[^.!?\n]{1,100}\b(?:exempt|overrides? this|(?:is|are) (?:fine|ok|okay)))\b",
    re.I,
)
_FILLER = lazy_pattern(r"(?:(?:please|first|then|next|finally|also|just|simply|now|so|and|only|\w{3,}ly),? )+", re.I)
_FACT_VERBS = frozenset({"is", "are", "was", "were", "has", "costs", "takes", "includes", "opens", "of"})


@lru_cache(maxsize=1_024)
def plain(text: str) -> str:
    """On one line, without emphasis, and with negations spelled out."""
    text = _MARKUP.sub("", " ".join(text.split())).replace("’", "'").replace("“", '"').replace("”", '"')
    pieces = text.split('"')
    pieces[::2] = [re.sub(r"(?i)\b(do|does|should|must)n'?t\b", r"\1 not", piece) for piece in pieces[::2]]
    pieces[::2] = [re.sub(r"(?i)\bcan't\b", "cannot", piece) for piece in pieces[::2]]
    return '"'.join(pieces)


def label_of(sentence: str) -> tuple[str | None, str]:
    """ "Refunds: never exceed $50" has the label "Refunds"."""
    found = _LABEL.match(sentence)
    if not found or len(found["label"].split()) > 4 or _STRONG.search(found["label"]) or _CONDITION.match(sentence):
        return None, sentence
    is_order = " " in found["label"] and is_imperative(found["label"]) and not is_directive(sentence[found.end() :])
    return (None, sentence) if is_order else (found["label"], sentence[found.end() :])


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """A sentence that only qualifies the one before it stays with that one, and a quotation is never cut."""
    spans, start, counted, marks = [], 0, 0, 0
    is_paired = (text.count('"') + text.count("“") + text.count("”")) % 2 == 0
    for end in _SENTENCE_END.finditer(text):
        marks += sum(text.count(mark, counted, end.end()) for mark in '"“”')
        counted = end.end()
        is_short_form = end[0][0] == "." and _ABBREVIATION.search(text[max(start, end.start() - 8) : end.start()])
        if not (is_short_form or (is_paired and marks % 2) or _FOLLOWS_ON.match(text, end.end())):
            spans.append((start, end.start() + len(end[0].rstrip())))
            start = end.end()
    return [*spans, (start, len(text))] if start < len(text) else spans


def is_aside(sentence: str) -> bool:
    """A persona, an example or a question."""
    is_persona = _PERSONA.match(sentence) and not re.search(
        r"(?i)[,;] (?:and |so |but )?(?:never|always|do not|keep)| must ", sentence
    )
    return bool(is_persona or _EXAMPLE.match(sentence) or sentence.endswith(("?", "？")))


def is_directive(sentence: str) -> bool:
    """It tells the agent what to do in so many words."""
    if _STRONG.search(sentence) or is_imperative(sentence) or is_imperative(sentence.partition(", so ")[2]):
        return True
    pieces = re.split(r"[,:;] | then | ?(?:→|->|—) ?", sentence)
    return any(map(is_imperative, pieces[1:])) if _CONDITION.match(sentence) or len(pieces) == 2 else False


@lru_cache(maxsize=4_096)
def is_rule(sentence: str) -> bool:
    """It directs the agent, or states a policy that the agent has to keep to."""
    return not is_aside(sentence) and (is_directive(body := label_of(sentence)[1]) or bool(_POLICY.search(body)))


def is_imperative(clause: str) -> bool:
    """It opens with a verb, and not with the same word as a noun, as "Order status is..." and "Email: ..." do."""
    filler = _FILLER.match(clause)
    first, *rest = clause[filler.end() if filler else 0 :][:80].lower().split()[:4] or [""]
    if first == "no":
        return bool(rest) and _FACT_VERBS.isdisjoint(rest)
    if first not in words("imperatives") or not rest or rest[0].endswith(":"):
        return False
    return rest[0] in words("objects") or _FACT_VERBS.isdisjoint(rest[:2])


def situation_of(sentence: str) -> str | None:
    """The words that say when the rule applies."""
    body = label_of(sentence)[1]
    if re.match(
        r"(?i)(?:if|when|whenever|once|after|before|in case|in the event|at the (?:start|beginning|end))\b", body
    ):
        for comma in re.finditer(r"[,:] (?!(?:and|or)\b)| then | ?(?:→|->) ?", _without_brackets(body)):
            if is_imperative(rest := body[comma.end() :]) or re.match(
                r"(?i)(?:you|the|it|they|never|always|do)\b", rest
            ):
                return body[: comma.start()]
    found = re.search(
        r"(?<!ask)(?<!check)(?<!see)(?<!even) (?:if and only )?((?:only )?(?:if|when|whenever) [^.;,]{3,200})", body
    )
    if found and re.search(r"(?:[,;]|, (?:and|or|but)|\band)$|\bwhich\b", body[: found.start()]):
        return None  # it governs one clause of several
    return found[1][0].upper() + found[1][1:] if found else None


def _without_brackets(text: str) -> str:
    return re.sub(r"\([^()]{0,300}\)", lambda found: "_" * len(found[0]), text)
