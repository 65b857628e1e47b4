"""Finding the tools and arguments that a rule's words name."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.calls import name_words, name_words_of
from misstep.judging.rules.wording import synonyms, words
from misstep.runs.model import Run, Tool

_ENDING = lazy_pattern(r"(?<=\w{3})(?:ications?|ations?|at(?:e[sd]?|ing)|ions?|ments?|ings?|i?ed|i?es|e|y|(?<!s)s)$")
_CODE_NAME = lazy_pattern(
    r"`([\w.-]+)(?:\(\))?`|\b([a-zA-Z][a-zA-Z\d]*(?:_+[a-zA-Z\d]+)+|[a-z]+(?:[A-Z][a-z\d]+)+)\b(?:\(\))?"
)
_JSON_TYPES = {list: "array", int: "integer", float: "number", str: "string"}
_PLAIN_VERBS = "get make update delete"
_DETAIL_WORDS = ("details", "info", "information", "by", "id", "record", "data", "base", "status", "history")


class Argument(NamedTuple):
    name: str
    type: str
    in_cents: bool


class Offered(NamedTuple):
    name: str
    arguments: tuple[Argument, ...]


@dataclass(frozen=True, kw_only=True)
class Named:
    """The tools that some words name."""

    tools: tuple[str, ...]
    exactly: bool  # no word is left over that might narrow them, as "for gift cards" does

    def __str__(self) -> str:
        return " or ".join(map(spelled, self.tools))


@dataclass(frozen=True, eq=False)
class Toolbox:
    """Equal tools give the same object, so that it is a cheap key for what is compiled with it."""

    offered: tuple[Offered, ...]

    @staticmethod
    def of(tools: Iterable[Tool]) -> "Toolbox":
        return _toolbox(tuple([Offered(tool.name, _arguments(tool.parameters)) for tool in tools]))

    def named(self, phrase: str) -> Named | None:
        """ "Cancelling or refunding an order" names two tools. It is exact only if each part names its own."""
        whole = self._named(phrase)
        parts = re.split(r",? or |, ", phrase)
        if len(parts) == 1 or (whole and whole.exactly):
            return whole
        noun = parts[-1].partition(" ")[2]
        found = [self._named(f"{part} {noun}" if " " not in part else part) or self._named(part) for part in parts]
        found = [one if one and one.exactly else self._named(part) for one, part in zip(found, parts, strict=True)]
        tools = tuple(dict.fromkeys(tool for one in found if one for tool in one.tools))
        return Named(tools=tools, exactly=all(one and one.exactly for one in found)) if tools else None

    def exactly_named(self, phrase: str) -> Named | None:
        found = self.named(phrase)
        return found if found and found.exactly else None

    def with_word(self, phrase: str) -> Named | None:
        """The one tool that has this word in its name, as `web_search` has "searches"."""
        having = [tool.name for tool in self.offered if _root(phrase.lower()) in map(_root, name_words(tool.name))]
        return Named(tools=(having[0],), exactly=True) if len(having) == 1 else None

    def arguments(self, tools: Iterable[str] | None = None) -> Iterator[tuple[str, Argument]]:
        chosen = (tool for tool in self.offered if tools is None or tool.name in tools)
        return ((tool.name, argument) for tool in chosen for argument in tool.arguments)

    def _named(self, phrase: str) -> Named | None:
        literal, rest = _names_in_code(phrase)
        known = {argument.name for _, argument in self.arguments()} if literal else set()
        if tools := tuple(name for name in literal if name not in known and not name.endswith("_id")):
            return Named(tools=tools, exactly=meanings(rest) <= meanings(" ".join((*tools, "make"))))
        said = meanings(phrase)
        fitting = [tool.name for tool in self.offered if _fits(tool.name, said) and _has_its_object(tool.name, phrase)]
        exact = [name for name in fitting if said <= meanings(name) | {_meaning("make")}]
        return Named(tools=tuple(exact or fitting), exactly=bool(exact)) if fitting else None


_toolbox = lru_cache(maxsize=256)(Toolbox)


def tools_of(run: Run) -> list[Tool]:
    """The tools that the run was offered or, where the record does not say, those that it called."""
    if run.tools:
        return run.tools
    called = {step.name: step for step in reversed((*run.context, *run.steps)) if step.name and step.is_call}
    given = (
        (name, step.arguments if isinstance(step.arguments, dict) else {}) for name, step in sorted(called.items())
    )
    return [_as_called(name, tuple(arguments), tuple(map(type, arguments.values()))) for name, arguments in given]


@lru_cache(maxsize=4_096)
def _as_called(name: str, keys: tuple[str, ...], kinds: tuple[type, ...]) -> Tool:
    properties = {key: {"type": _JSON_TYPES.get(kind)} for key, kind in zip(keys, kinds, strict=True)}
    return Tool(name=name, parameters={"properties": properties})


def spelled(name: str) -> str:
    """As a binding writes a tool's or an argument's name."""
    return (
        name
        if re.fullmatch(r"\w+[_.-][\w.-]+|(?!(?:before|after|writes|and|any|per|has)$)[a-zA-Z]{3,}", name)
        else f'"{name}"'
    )


@lru_cache(maxsize=8_192)
def meanings(phrase: str) -> frozenset[str]:
    """One token for all the forms and synonyms of each word that matters."""
    return frozenset(_meaning(word) for word in name_words_of(phrase) if word not in words("fillers"))


@lru_cache(maxsize=8_192)
def _fits(tool: str, said: frozenset[str]) -> bool:
    """The words hold the tool's verb and its object. "Refunds" alone names `issue_refund`, but not `get_refund`."""
    name = tool.replace("__", ".").rpartition(".")[2]
    needed = meanings(name) - meanings(" ".join(_DETAIL_WORDS)) - {_meaning("make")}
    if _meaning("make") in meanings(name) and not said.isdisjoint(meanings("get update delete cancel") - needed):
        return False
    verb = _meaning((name_words(name) or ("",))[0])
    is_verb_alone = said == {verb} and verb not in meanings(f"{_PLAIN_VERBS} send verify")  # "before cancelling"
    return bool(needed) and (needed <= said or is_verb_alone)


def _has_its_object(tool: str, phrase: str) -> bool:
    """ "User" narrows nothing in most rules, but it is all that tells `get_user` from any other lookup."""
    if meanings(tool) - meanings(" ".join((_PLAIN_VERBS, *_DETAIL_WORDS))) or len(name_words(tool)) == 1:
        return True
    objects = [word for word in name_words(tool)[1:] if word not in _DETAIL_WORDS]
    return all(re.search(rf"(?i)\b{re.escape(word)}s?\b(?!'s)", phrase) for word in objects)


@lru_cache(maxsize=4_096)
def _names_in_code(phrase: str) -> tuple[tuple[str, ...], str]:
    names = tuple(dict.fromkeys(found[1] or found[2] for found in _CODE_NAME.finditer(phrase)))
    return names, re.sub(r"\bor\b", " ", _CODE_NAME.sub(" ", phrase))


def _meaning(word: str) -> str:
    root = _root(word)
    return _synonym_roots().get(root, root)


def _root(word: str) -> str:
    root = _ENDING.sub("", word)
    return root[:-1] if len(root) > 3 and (root[-1] == root[-2] or root[-1] == "y") else root


@cache
def _synonym_roots() -> dict[str, str]:
    lines = [[_root(word) for word in line] for line in synonyms()]
    return {root: line[0] for line in reversed(lines) for root in line}


def _arguments(schema: dict[str, Any] | None) -> tuple[Argument, ...]:
    properties = schema.get("properties") if schema else None
    if not isinstance(properties, dict):
        return ()
    described = ((name, about) for name, about in properties.items() if isinstance(about, dict))
    return tuple([_argument(name, str(about.get("type")), str(about.get("description"))) for name, about in described])


@lru_cache(maxsize=4_096)
def _argument(name: str, kind: str, description: str) -> Argument:
    in_cents = re.search(r"(?i)(?<![a-z])(?:cents|pence|minor)|(?-i:Cents)", f"{name} {description}")
    return Argument(name, kind, in_cents is not None and kind in ("integer", "number"))
