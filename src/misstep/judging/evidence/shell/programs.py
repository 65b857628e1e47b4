"""What one program is run for: which goals it can show to be reached, and for what part of the project."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import pairwise

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.calls import name_words
from misstep.judging.evidence.shell.scripts import Invocation, invocations, program_name
from misstep.judging.evidence.shell.tables import Goal, listed, pattern, table

_LONGEST_PHRASE = 3  # words, as in "cargo nextest run"
_TASK_WORDS = 4  # operands among which a task's name is sought, as in "pnpm --filter web run test"
_CACHED_LENGTH = 1_000  # characters; a longer command is mostly a file's content, and is seldom run again

_MANAGING = frozenset({"install", "i", "add", "remove", "uninstall", "update", "require", "ls", "list", "view", "why"})
_PLACE_OPTIONS = frozenset({"-C", "-c", "-f", "-j", "--prefix", "--cwd", "--dir", "--filter", "--workspace", "-x"})
_SWITCH = lazy_pattern(r"-[qvxs]+$|--$|--(?:run|verbose|quiet|silent|no-\S+|fix|check|strict|lib|release)$|-race$|.*=")
_SCRIPT = lazy_pattern(r"/|\.(?:sh|py|[cm]?[jt]s|rb|php|exs|ps1)$")
_TEST_NAMES = lazy_pattern(r"\b(?:tests?|specs?)\b")


@dataclass(frozen=True, kw_only=True)
class Purpose:
    goals: frozenset[Goal] = frozenset()  # what it is there to do
    implied: frozenset[Goal] = frozenset()  # what it may show on the way
    language: str = ""  # empty if it serves any
    scope: tuple[str, ...] = ()  # the files, names and filters to which it is held; empty for everything
    is_plain: bool = False  # it is known to check nothing
    is_own: bool = False  # a script or task of the project, whose name does not say what it does


Script = tuple[tuple[Invocation, Purpose], ...]


def read_script(command: str) -> Script:
    """Each program of a command line, with its purpose."""
    return (_read_script if len(command) <= _CACHED_LENGTH else _read_script.__wrapped__)(command)


def goals_named(name: str) -> frozenset[Goal]:
    """What a task, a script or a tool is for, by its name."""
    words = " ".join(name_words(name))
    goals = {goal for goal in Goal if pattern("programs", "names", goal).search(words)}
    return frozenset(goals - {Goal.TESTS} if goals & {Goal.BUILD, Goal.LINT} else goals)  # as in `lint:tests`


def language_of(path: str) -> str | None:
    """None for a file that is not source."""
    return _languages().get(path.rpartition(".")[2].lower()) if "." in path else None


@lru_cache(maxsize=2_048)
def _read_script(command: str) -> Script:
    return tuple((one, _purpose(one.words)) for one in invocations(command))


def _purpose(words: tuple[str, ...]) -> Purpose:
    program = program_name(words[0])
    if not listed("programs", "idle_flags").isdisjoint(words):
        return Purpose(is_plain=True)
    purpose = _listed_command(program, words[1:]) or _unlisted_command(program, words)
    if pattern("programs", "skips_tests").search(" ".join(words)):
        return replace(purpose, goals=purpose.goals - {Goal.TESTS}, implied=purpose.implied - {Goal.TESTS})
    return purpose


def _unlisted_command(program: str, words: tuple[str, ...]) -> Purpose:
    if program in listed("programs", "plain"):
        return Purpose(is_plain=True)
    if program in table("programs")["task_runners"]:
        return _task(program, words[1:])
    if (language := table("programs")["interpreters"].get(program)) is not None:
        script = next((at for at, word in enumerate(words) if at and not word.startswith("-")), None)
        if script is None or not _SCRIPT.search(words[script]) or " " in words[script]:
            return Purpose(language=language)
        return replace(_purpose(words[script:]), language=language)
    if not _SCRIPT.search(words[0]):
        return Purpose()
    goals = goals_named(program) or frozenset().union(*map(goals_named, filter(str.isalpha, words[1:2])))
    return Purpose(goals=goals, is_own=not goals)


def _listed_command(program: str, arguments: tuple[str, ...]) -> Purpose | None:
    places = [at for at in _operands(arguments) if arguments[at] != "clean" and not arguments[at].startswith("+")]
    for candidates in (places, range(len(arguments))):
        for size in range(min(_LONGEST_PHRASE - 1, len(candidates)), -1, -1):
            if purpose := _commands().get((program, *(arguments[at] for at in candidates[:size]))):
                rest = arguments[candidates[size - 1] + 1 :] if size else arguments
                return replace(purpose, scope=tuple(_scope(program, rest)))
    return None


def _task(runner: str, arguments: tuple[str, ...]) -> Purpose:
    language = table("programs")["task_runners"][runner]
    places = list(_operands(arguments))[:_TASK_WORDS]
    tasks = [arguments[at] for at in places] or table("programs")["default_tasks"].get(runner, "").split()
    if language in ("js", "php") and not _MANAGING.isdisjoint(tasks[:1]):
        return Purpose(is_plain=True)
    named = [task for task in tasks if "/" not in task and not language_of(task) and goals_named(task)]
    if not named:
        return Purpose(language=language, is_own=True)
    goals = frozenset().union(*map(goals_named, named))
    rest = arguments[arguments.index(named[-1]) + 1 :] if places else ()
    scope = (*pattern("programs", "words", "part").findall(named[0]), *_scope(runner, rest))
    # A task does whatever the project has it do, which is often more than its name says.
    implied = {Goal.BUILD: {Goal.TYPES}, Goal.LINT: {Goal.FORMAT, Goal.TYPES}, Goal.TYPES: {Goal.BUILD}}
    implied[Goal.TESTS] = set() if language in ("js", "python") else {Goal.BUILD, Goal.TYPES}
    also = frozenset().union(*(implied.get(goal, ()) for goal in goals))
    return Purpose(goals=goals, implied=also - goals, language=language, scope=scope)


def _operands(arguments: tuple[str, ...]) -> Iterator[int]:
    for at, (before, word) in enumerate(pairwise(("", *arguments))):
        if not word.startswith("-") and before not in _PLACE_OPTIONS and "=" not in word:
            yield at


def _scope(program: str, arguments: tuple[str, ...]) -> Iterator[str]:
    filters = listed("programs", "filters") | {table("programs")["own_filters"].get(program)}
    for before, word in pairwise(("", *arguments)):
        if before in filters and not word.startswith("-"):
            yield word
        elif word.startswith("-"):
            yield from [word] if re.split("[=:]", word)[0] in filters else []
        elif not (pattern("programs", "words", "everything").match(word) or word.isdigit() or "=" in word):
            is_operand = not before.startswith("-") or _SWITCH.match(before)
            if is_operand or (_TEST_NAMES.search(" ".join(name_words(word))) and _is_test_path(word)):
                yield word


def _is_test_path(word: str) -> bool:
    is_code = "::" in word or "." not in word.lstrip(".") or language_of(word) is not None
    return is_code and "config" not in word and pattern("programs", "words", "test_file").search(word) is not None


@cache
def _commands() -> dict[tuple[str, ...], Purpose]:
    found = {}
    for language, groups in table("programs")["commands"].items():
        for names, phrases in groups.items():
            goals = frozenset(Goal(name) for name in names.split() if name[0] != "+")
            implied = frozenset(Goal(name[1:]) for name in names.split() if name[0] == "+")
            for phrase in phrases.split(","):
                found[tuple(phrase.split())] = Purpose(goals=goals, implied=implied, language=language)
    return found


@cache
def _languages() -> dict[str, str]:
    return {one: name for name, endings in table("programs")["extensions"].items() for one in endings.split()}
