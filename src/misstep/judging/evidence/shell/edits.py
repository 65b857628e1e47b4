"""Which files a call changed, whether by an editing tool, a patch or a command."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.calls import Call, leaves, name_words
from misstep.judging.evidence.shell.programs import language_of
from misstep.judging.evidence.shell.scripts import Invocation

_COMPARED = 20_000  # characters; a longer change is taken to touch code

_EDITING = frozenset({"edit", "editor", "write", "patch", "replace", "insert", "create", "diff", "delete", "append"})
_PATH_KEYS = ("file_path", "path", "filePath", "target_file", "TargetFile", "file", "filename", "relative_path")
_OLD_KEYS = frozenset({"old_string", "old_str", "oldString", "old_text", "oldText", "old", "search", "TargetContent"})
_NEW_KEYS = frozenset(
    {"new_string", "new_str", "newString", "new_text", "newText", "new", "replace", "ReplacementContent"}
)

_PATCHED_FILE = lazy_pattern(r"^(?:\*\*\* (?:Update|Add|Delete) File: |\+\+\+ (?:b/)?)(\S+).*", re.M)
_IN_PLACE = lazy_pattern(r"-[a-zA-Z]{0,3}i|--in-place")
_ELSEWHERE = lazy_pattern(
    r"/(?:tmp|var/folders|private/(?:tmp|var)|dev)/|\$\{?TMP|.*(?:^|/)(?:\.claude|docs?|scratch)/"
)
_DOCSTRING = lazy_pattern(r'""".*?"""', re.S)
_COMMENT = lazy_pattern(r"(?:^|\s)(?:#(?: |$)|//|/\*).*|^[ \t]*\*(?:[ /].*|$)", re.M)


@dataclass(frozen=True, kw_only=True)
class Edit:
    call: Call
    path: str
    change: tuple[str, str] | None = None  # the text before and after, where the call gives both

    @property
    def language(self) -> str | None:
        """None unless it can change what the project's code does: not so for docs, comments and scratch files."""
        if _ELSEWHERE.match(self.path) or (self.change and _code(self.change[0]) == _code(self.change[1])):
            return None
        return language_of(self.path)

    @property
    def name(self) -> str:
        return self.path.replace("\\", "/").rpartition("/")[2]

    def undoes(self, other: "Edit") -> bool:
        return self.path == other.path and self.change is not None and self.change[::-1] == other.change


def is_editor(name: str) -> bool:
    return not _EDITING.isdisjoint(name_words(name))


def edits_by_tool(call: Call) -> list[Edit]:
    if not is_editor(call.name):
        return []
    arguments = call.step.arguments
    fields = list(leaves(arguments))
    path = (
        next((arguments[key] for key in _PATH_KEYS if key in arguments), None) if isinstance(arguments, dict) else None
    )
    if not isinstance(path, str):
        return [edit for _, text in fields if isinstance(text, str) for edit in _edits_in_patch(call, text)]
    if arguments.get("command") in ("view", "undo_edit"):
        return []
    old, new = ("\n".join(str(text) for key, text in fields if key in keys) for keys in (_OLD_KEYS, _NEW_KEYS))
    return [Edit(call=call, path=path, change=(old, new) if old and len(old + new) <= _COMPARED else None)]


def edits_by_program(call: Call, invocation: Invocation, command: str) -> list[Edit]:
    """`command` is the whole command line, which may hold a patch."""
    program, arguments = invocation.program, invocation.words[1:]
    if program in ("apply_patch", "patch") or invocation.words[:2] == ("git", "apply"):
        return list(_edits_in_patch(call, command))
    paths = list(invocation.writes)
    if program == "tee" or (program in ("sed", "perl") and any(map(_IN_PLACE.match, arguments))):
        paths += arguments
    return [Edit(call=call, path=path) for path in paths if language_of(path) and " " not in path]


def _edits_in_patch(call: Call, patch: str) -> Iterator[Edit]:
    _, *parts = _PATCHED_FILE.split(patch)
    for path, body in zip(parts[::2], parts[1::2], strict=True):
        lines = [line for line in body[:_COMPARED].splitlines() if not line.startswith("--- ")]
        old, new = ("\n".join(line[1:] for line in lines if line.startswith(sign)) for sign in "-+")
        yield Edit(call=call, path=path, change=(old, new) if (old or new) and len(body) <= _COMPARED else None)


def _code(text: str) -> list[str]:
    return [line.rstrip() for line in _COMMENT.sub("", _DOCSTRING.sub("", text)).splitlines() if line.strip()]
