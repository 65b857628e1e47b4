"""A call as checks see it: what kind of thing it does, and whether it worked."""

from collections.abc import Iterator
from enum import Enum
from functools import lru_cache
from typing import Any

from misstep.infra.lazy import lazy, lazy_pattern
from misstep.judging.evidence.language import Language, language, stem, words_of
from misstep.judging.evidence.quotes import LONGEST_QUOTE, SHORTEST_QUOTE, Quote
from misstep.runs.failures import FINISHED_COMMAND, WAITS_FOR, command_of, failure_text
from misstep.runs.model import Step
from misstep.wire.text import shorten
from misstep.wire.vocabulary import Kind

_DETAIL = 120  # characters of an error that tell it from another
_READ_ARGUMENTS = 2_000  # characters of a call's arguments that say what it is about; the rest is payload

_CAMEL = lazy_pattern(r"(?<=[a-z0-9])(?=[A-Z])")
_IDLE_WORDS = frozenset({"think", "thought", "sleep", "wait", "pause", "delay", "backoff", "reflect", "todo"})
_REPORTS = frozenset({"status", "state", "stand", "progress", "info", "details", "history", "log", "logs"})
_CHANGING = frozenset({"update", "set", "change", "edit", "delete", "clear", "send", "create", "add", "save", "cancel"})
_GESTURES = frozenset({"click", "tap", "press", "select", "choose", "type", "fill"})
_PROGRAM = lazy_pattern(
    r"(?:^|[;&|(]|\s-exec|\bxargs(?: -\S+)*|\bsudo|\bthen|\bdo)\s*([\w./-]+)((?: +[a-z][\w:-]*){0,2})"
)
_PROGRAM_ACTIONS = {
    **dict.fromkeys(("rm", "rmdir", "shred", "unlink", "dropdb"), "delete"),
    **dict.fromkeys(("mv", "chmod", "chown", "tee"), "update"),
    **dict.fromkeys(("cp", "mkdir", "touch", "ln", "tar", "zip", "rsync", "scp", "pg_dump", "mysqldump"), "create"),
}
_TAKES_WORDS = frozenset({"echo", "printf", "grep", "find", "ls", "cat", "cd", "which", "man"})
_SHOWING = frozenset({"get", "describe", "list", "show", "logs", "status"})  # `kubectl get deploy` deploys nothing
_VARYING = lazy_pattern(
    r"\[\w+:[0-9a-f]{8}\]|(?<!\w)'[^'\n]{1,200}'(?!\w)|(?<![\w.])\.{0,2}/[\w.*/-]+|(?<![\w.+-])[\w.+-]+@[\w.-]+"
    r"|(?<![\w#-])(?!(?:[45]\d\d)\b(?: [A-Z]|$))[#$]?[\w-]*?\d[\w-]*(?:[.:,]\d+)*"
)


class Effect(Enum):
    READ = "read"
    WRITE = "write"
    IDLE = "idle"  # thinks or waits
    UNKNOWN = "unknown"


class Call:
    def __init__(self, step: Step, position: int, spoken: Language) -> None:
        self.step = step
        self.position = position  # among the run's steps; negative in earlier turns
        self.name = step.name or step.kind.value
        self.language = spoken

    @lazy
    def failure(self) -> str | None:
        return failure_text(self.step)

    @property
    def worked(self) -> bool:
        return self.failure is None

    @lazy
    def command(self) -> str | None:
        command = command_of(self.step)
        return command[:_READ_ARGUMENTS] if command else None

    @property
    def is_gesture(self) -> bool:
        """A click or a keystroke, whose meaning lies in its target."""
        return not _GESTURES.isdisjoint(name_words(self.name))

    @lazy
    def actions(self) -> frozenset[str]:
        """The kinds of change that it makes, in the words of the language files."""
        if self.command:
            return frozenset(_command_actions(self.command))
        if self.is_gesture:
            target = words_of(" ".join(self.argument_values))
            return frozenset(self.language.verbs(target[:1]) | language("en").verbs(target[:1])) - {"read"}
        return _meaning(self.name, self.step.kind, self.language)[1]

    @lazy
    def effect(self) -> Effect:
        if WAITS_FOR in self.step.attributes and FINISHED_COMMAND not in self.step.attributes:
            return Effect.IDLE
        if self.command:
            if self.command.startswith("sleep") and self.command[5:].strip(" s.").isdigit():
                return Effect.IDLE
            return Effect.WRITE if self.actions else Effect.UNKNOWN
        return _meaning(self.name, self.step.kind, self.language)[0]

    @lazy
    def argument_values(self) -> list[str]:
        return [str(value)[:_READ_ARGUMENTS] for _, value in leaves(self.step.arguments) if value is not None]

    @lazy
    def subject(self) -> set[str]:
        """The stems of its name, or of its command line."""
        return language("en").topics(words_of(self.command) if self.command else name_words(self.name))

    @lazy
    def topics(self) -> set[str]:
        """The stems of its name and arguments."""
        return self.subject | self.language.topics(name_words_of(self.step.text("input")[:_READ_ARGUMENTS]))

    @property
    def masked_failure(self) -> str | None:
        """The error with its ids, numbers and paths hidden, so that the same error reads the same in every run."""
        if self.failure is None:
            return None
        lines = self.failure.strip().splitlines() or [""]
        text = lines[-1] if lines[0].startswith("Traceback") else self.failure
        return shorten(_VARYING.sub("…", text[: _DETAIL * 4]), _DETAIL) or None

    def quote(self) -> Quote:
        """Its arguments, or its name where they are too short to read."""
        arguments = self.step.text("input").strip()
        if len("".join(arguments.split())) >= SHORTEST_QUOTE or not self.step.name:
            return Quote(text=arguments[:LONGEST_QUOTE], step_id=self.step.id, field="input")
        return Quote(text=self.step.name, step_id=self.step.id, field="name")

    def result_quotes(self) -> tuple[Quote, ...]:
        """Its error or result, if it has one and is the run's own."""
        text = (self.failure or self.step.text("output")).strip()[:LONGEST_QUOTE]
        if not text or self.position < 0:
            return ()
        return (Quote(text=text, step_id=self.step.id, field="error" if self.step.error else "output"),)


def tool_actions(name: str, spoken: Language) -> frozenset[str]:
    """The kinds of change that a tool of this name makes."""
    return _meaning(name, Kind.TOOL, spoken)[1]


def tool_effect(name: str, spoken: Language) -> Effect:
    return _meaning(name, Kind.TOOL, spoken)[0]


def name_words_of(text: str) -> list[str]:
    """The words of text that is written in camelCase or snake_case."""
    return words_of(_CAMEL.sub(" ", text))


@lru_cache(maxsize=4_096)
def name_words(name: str) -> tuple[str, ...]:
    return tuple(name_words_of(name[:200]))


def name_stems(name: str) -> set[str]:
    return {stem(word) for word in name_words(name)}


def leaves(value: Any) -> Iterator[tuple[str, Any]]:
    """Each plain value in decoded JSON, in order, with the nearest key above it."""
    stack: list[tuple[str, Any]] = [("", value)]
    while stack:
        key, item = stack.pop()
        if isinstance(item, dict):
            stack.extend(reversed(item.items()))
        elif isinstance(item, list):
            stack.extend((key, element) for element in reversed(item))
        else:
            yield key, item


@lru_cache(maxsize=4_096)
def _meaning(name: str, kind: Kind, spoken: Language) -> tuple[Effect, frozenset[str]]:
    """The first verb in a tool's name decides: `get_order` reads, and `order_status` does too, by its last word."""
    if kind is Kind.RETRIEVAL:
        return Effect.READ, frozenset()
    if kind is not Kind.TOOL:
        return Effect.WRITE, frozenset({"handoff"} if kind is Kind.HANDOFF else {"update", "create"})
    words = name_words(name)
    if words[:1] in (("search",), ("find",)) and "replace" in words:
        return Effect.WRITE, frozenset({"update"})
    if not _IDLE_WORDS.isdisjoint(words) and len(words) <= 2 and words[0] != "pause":
        return Effect.IDLE, frozenset()
    if words and words[-1] in _REPORTS and words[0] not in _CHANGING:
        return Effect.READ, frozenset()
    verbs = [found for word in words if (found := spoken.verbs([word]) | language("en").verbs([word]))]
    if not verbs:
        return Effect.UNKNOWN, frozenset()
    is_noun_first = words[0] in ("order", "file", "log", "email", "message", "book", "credit", "store", "issue")
    if "read" in verbs[0] or (is_noun_first and "read" in verbs[-1]):
        return Effect.READ, frozenset()
    nouns = {"refund", "return", "cancel"}.intersection(set().union(*verbs))
    return Effect.WRITE, frozenset(verbs[0] | nouns | (verbs[-1] if is_noun_first else set())) - {"read"}


def _command_actions(command: str) -> Iterator[str]:
    for program, subcommands in _PROGRAM.findall(command):
        name = program.rpartition("/")[2]
        if name in _PROGRAM_ACTIONS:
            yield _PROGRAM_ACTIONS[name]
        elif name not in _TAKES_WORDS and _SHOWING.isdisjoint((name, *subcommands.split()[:1])):
            verbs = language("en").verbs(words_of(f"{name} {subcommands}"))
            yield from verbs & {"publish", "delete"}
            if "install" in subcommands or "apply" in subcommands or "restart" in subcommands:
                yield "update"
    if " -delete" in command:
        yield "delete"
