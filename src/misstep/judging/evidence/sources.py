"""What the agent had been told or had read by each point of a run, indexed so that a value is found in one look-up."""

import json
import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Generic, TypeVar

from misstep.infra.lazy import lazy, lazy_pattern
from misstep.judging.evidence.language import ASCII_WORDS
from misstep.judging.evidence.values import numbers_in
from misstep.runs.failures import FIRST_RESULT
from misstep.runs.model import Run, Step
from misstep.wire.vocabulary import Kind

_ECHO = 30  # characters of an answer by which a framework's copy of it is recognised
_CACHED_PROMPT = 100_000  # characters; an agent's runs share their system prompt, so its index is kept
_GLANCE = 30  # steps back in which a value is first sought as it is spelled, which is cheaper than indexing
_GLANCE_LENGTH = 20_000  # characters of each
_BEFORE_EVERYTHING = -(2**62)

_ESCAPE = lazy_pattern(r"\\(?:u[0-9a-fA-F]{4}|[nrt])")
_IN_A_NUMBER = lazy_pattern(r"(?<=\d)[.,]?\d|(?<=\d[.,])\d")
_SPEAKING_KINDS = (Kind.LLM, Kind.RESPONSE)
WRAPPING_KINDS = (Kind.AGENT, Kind.OTHER, Kind.GUARDRAIL)  # a framework's own steps

_K = TypeVar("_K", bound=Hashable)


@dataclass(kw_only=True, slots=True)
class Source:
    text: str
    position: int
    step: Step | None = None  # None for the system prompt and the tools' descriptions

    @property
    def is_earlier_turn(self) -> bool:
        return self.step is not None and self.position < 0


class Index(Generic[_K]):
    """Where each key first occurs. Earlier turns are read newest first, and only as far back as a look-up needs."""

    def __init__(self, sources: "Sources", keys: Callable[[str], Iterable[_K]]) -> None:
        self._keys = keys
        self._unread = sources.earlier()
        self._earlier: dict[_K, Source] = {}
        self._own: dict[_K, Source] = {}
        for source in reversed(sources.own):
            is_shared = source.step is None and len(source.text) < _CACHED_PROMPT
            self._own.update(dict.fromkeys(_kept(keys, source.text) if is_shared else keys(source.text), source))

    def find(self, key: _K, before: int) -> Source | None:
        source = self._own.get(key)
        if source is not None and source.position <= before:
            return source
        while key not in self._earlier and (older := next(self._unread, None)):
            self._earlier.update(dict.fromkeys(self._keys(older.text), older))
        return self._earlier.get(key)


class Sources:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._prompt = [Source(text=run.system_prompt, position=_BEFORE_EVERYTHING)] if run.system_prompt else []
        self._source_at = _ByPosition(run).__getitem__
        self._glanced: tuple[int | None, list[Source]] = None, []
        self._indexes: dict[Hashable, Index[Hashable]] = {}

    @lazy
    def own(self) -> list[Source]:
        """The instructions, then the sources among the run's own steps."""
        run = self._run
        standing = list(self._prompt)
        if run.tools:
            text = json.dumps([vars(tool) for tool in run.tools], ensure_ascii=False, default=str)
            standing.append(Source(text=text, position=_BEFORE_EVERYTHING))
        return [*standing, *filter(None, map(self._source_at, range(len(run.steps))))]

    def earlier(self) -> Iterator[Source]:
        """The sources of earlier turns, newest first."""
        return filter(None, map(self._source_at, range(-1, -len(self._run.context) - 1, -1)))

    def recent(self, before: int, steps: int) -> Iterator[Source]:
        """The sources among the few steps up to a position, newest first, and then the system prompt."""
        first = max(before - steps, -len(self._run.context))
        return chain(filter(None, map(self._source_at, range(before, first - 1, -1))), self._prompt)

    def at_a_glance(self, spelling: str, before: int) -> Source | None:
        """A recent source that holds exactly these characters, and not as part of a longer number."""
        if self._glanced[0] != before:  # a message's values are all sought from one place
            self._glanced = before, list(self.recent(before, _GLANCE))
        for source in self._glanced[1]:
            text = source.text
            at = text.find(spelling, 0, _GLANCE_LENGTH)
            while at >= 0:
                if not _IN_A_NUMBER.match(text, at) and not _IN_A_NUMBER.match(text, at + len(spelling)):
                    return source
                at = text.find(spelling, at + len(spelling), _GLANCE_LENGTH)
        return None

    def index(self, keys: Callable[[str], Iterable[Hashable]]) -> Index[Hashable]:
        """An index of whatever `keys` finds in a text, built once."""
        if keys not in self._indexes:
            self._indexes[keys] = Index(self, keys)
        return self._indexes[keys]

    def with_word(self, word: str, before: int) -> Source | None:
        """The source that holds a run of lower-case ASCII letters and digits."""
        return self.index(plain_words).find(word.encode(), before)

    def with_number(self, number: float, before: int) -> Source | None:
        return self.index(numbers_in).find(number, before)


class _ByPosition(dict[int, Source | None]):
    """Each step as a source, read when it is first asked for."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def __missing__(self, position: int) -> Source | None:
        source = self[position] = self._read(position)
        return source

    @lazy
    def _answers(self) -> set[str]:
        """How the last answers begin, in a form that survives being copied into JSON."""
        said = [step.text("output") for step in self._run.steps if step.is_speech][-3:]
        starts = (max(re.findall(r"[ !#-\[\]-~]*", text[:200]), key=len)[:_ECHO] or text[:_ECHO] for text in said)
        return {start for start in starts if len(start) >= _ECHO // 3}

    def _read(self, position: int) -> Source | None:
        step = self._run.steps[position] if position >= 0 else self._run.context[position]
        if step.kind in _SPEAKING_KINDS:
            texts = [step.input]
        elif step.kind in WRAPPING_KINDS:
            # A framework's own steps pass the answer along, and a copy of a claim does not support it.
            texts = [text for text in (step.input, step.output) if text and not any(a in text for a in self._answers)]
        elif step.name == "think" and step.kind is Kind.TOOL:
            return None  # the agent's own thoughts
        else:
            texts = [step.output, step.error, step.input, step.name, str(step.attributes.get(FIRST_RESULT, ""))]
        text = "\n".join(filter(None, texts))
        return Source(text=_unescaped(text), position=position, step=step) if text else None


def plain_words(text: str) -> list[bytes]:
    """The runs of ASCII letters and digits, in lower case. Bytes, because they split several times faster."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
    return text.encode(errors="replace").translate(ASCII_WORDS).split()


def _unescaped(text: str) -> str:
    if "\\" not in text:
        return text
    return _ESCAPE.sub(lambda found: chr(int(found.group()[2:], 16)) if found.group()[1] == "u" else " ", text)


@lru_cache(maxsize=64)
def _kept(keys: Callable[[str], Iterable[_K]], text: str) -> frozenset[_K]:
    return frozenset(keys(text))
