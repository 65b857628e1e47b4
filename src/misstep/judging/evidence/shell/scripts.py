"""A command line taken apart into the programs that it runs. It is only read, so a rough parse does no harm."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.shell.tables import listed, table

_LONGEST = 8_000  # characters that are read, here-documents aside
_DEEPEST = 3  # shells within shells, as in `docker run image sh -c "..."`

_TOKEN = lazy_pattern(
    r"""(?P<comment>\#[^\n]*)|(?P<redirect>[\d&]?>>?(?:&[\d-])?|<+)|(?P<joint>&&|\|\||\|&?|[;&\n()])"""
    r"""|(?P<word>(?:"(?:[^"\\]|\\.)*+"|'[^']*+'|\$\([^()]*+\)|\\.|[^\s;&|()<>])++)""",
    re.S,
)
_HERE_DOCUMENT = lazy_pattern(r"(?<!<)<<-? ?['\"]?([A-Za-z_]\w*)['\"]?")
_ASSIGNMENT = lazy_pattern(r"[A-Za-z_]\w*=")
_SETTING = lazy_pattern(r"-|\d+(?:\.\d+)?[smh]?$|[A-Za-z_]\w*=")  # a wrapper's own flag, time limit or variable
_VERSIONED = lazy_pattern(r"(?<=python)[\d.]+$|\.(?:exe|cmd|bat|phar)$|(?<=\w)@[\w.^~]+$")


@dataclass(frozen=True, kw_only=True)
class Invocation:
    """One program with its arguments, without the wrappers that started it."""

    words: tuple[str, ...]
    then: str = ""  # what joins it to the next: "&&", "||", "|", "&" or ";". Empty for the last
    writes: tuple[str, ...] = ()  # where its standard output is sent
    directory: str = ""  # as the last `cd` before it gave it

    @property
    def program(self) -> str:
        return program_name(self.words[0])


def program_name(word: str) -> str:
    return _VERSIONED.sub("", word.replace("\\", "/").rpartition("/")[2].lower())


def invocations(command: str, depth: int = _DEEPEST) -> list[Invocation]:
    found: list[Invocation] = []
    directory = ""
    for simple in _simple_commands(_without_here_documents(command)[:_LONGEST].replace("\\\n", " ")):
        words = _unwrapped(simple.words)
        if words[0] in ("cd", "pushd"):
            directory = words[-1].rstrip("/")
        script = _inner_script(words) if depth else None
        if script and (inner := invocations(script, depth - 1)):
            found += [*inner[:-1], replace(inner[-1], then=simple.then, writes=inner[-1].writes + simple.writes)]
        else:
            found.append(replace(simple, words=words, directory=directory))
    return found


def _without_here_documents(command: str) -> str:
    if "<<" not in command:
        return command
    kept, end = [], None
    for line in command.split("\n"):
        if end is None:
            kept.append(line)
            end = opening[1] if (opening := _HERE_DOCUMENT.search(line)) else None
        elif line.strip() == end:
            end = None
    return "\n".join(kept)


def _simple_commands(script: str) -> Iterator[Invocation]:
    words: list[str] = []
    writes: list[str] = []
    redirect = joint = ""
    for token in _TOKEN.finditer(script):
        text = token.group()
        if token.lastgroup == "joint":
            joint = joint if joint.strip("()") else text
        elif token.lastgroup == "redirect":
            redirect = "" if ">&" in text else text
        elif token.lastgroup == "word" and redirect:
            writes += [_unquoted(text)] if redirect.lstrip("1&").startswith(">") else []
            redirect = ""
        elif token.lastgroup == "word":
            if joint and words:
                then = {"|&": "|"}.get(joint, ";" if joint in "\n()" else joint)
                yield Invocation(words=tuple(words), then=then, writes=tuple(writes))
                words, writes = [], []
            joint = ""
            words.append(_unquoted(text))
    if words:
        yield Invocation(words=tuple(words), then="&" if joint == "&" else "", writes=tuple(writes))


def _unquoted(word: str) -> str:
    return word[1:-1] if len(word) > 1 and word[0] == word[-1] and word[0] in "'\"" else word


def _unwrapped(words: tuple[str, ...]) -> tuple[str, ...]:
    start = 0
    while (after := _past_wrapper(words, start)) not in (start, len(words)):
        start = after
    return words[start:]


def _past_wrapper(words: tuple[str, ...], at: int) -> int:
    """Where the wrapped command begins, if the one at `at` only starts another."""
    if _ASSIGNMENT.match(words[at]):
        return at + 1
    wrappers: dict[str, int] = table("programs")["wrappers"]
    phrases = (" ".join((program_name(words[at]), *words[at + 1 : at + size])) for size in (3, 2, 1))
    phrase = next((one for one in phrases if one in wrappers), None)
    if phrase is None:
        return at
    at, operands = at + phrase.count(" ") + 1, wrappers[phrase]
    while at < len(words) and (operands or _SETTING.match(words[at])):
        operands -= not _SETTING.match(words[at])
        at += 2 if words[at] in listed("programs", "wrapper_options") else 1
    return min(at, len(words))


def _inner_script(words: tuple[str, ...]) -> str | None:
    """What `bash -lc SCRIPT` runs. A lone word with spaces is a script that a wrapper such as ssh was given."""
    if len(words) == 1:
        return words[0] if " " in words[0] else None
    if program_name(words[0]) not in listed("programs", "shells"):
        return None
    flags = (at for at, word in enumerate(words) if re.fullmatch(r"-[a-z]{0,3}c|/c|-command|--run", word, re.I))
    return " ".join(words[at + 1 :]) if (at := next(flags, None)) else None
