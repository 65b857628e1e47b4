"""A session's attempts and edits, followed call by call, so that a claim can be held against what came before it."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from misstep.judging.evidence.calls import Call, Effect, name_words
from misstep.judging.evidence.reading import Reading
from misstep.judging.evidence.shell.attempts import Attempt
from misstep.judging.evidence.shell.edits import Edit, edits_by_program, edits_by_tool, is_editor
from misstep.judging.evidence.shell.outputs import Output, is_unfinished, notice, was_declined
from misstep.judging.evidence.shell.programs import Purpose, Script, goals_named, read_script
from misstep.judging.evidence.shell.scripts import Invocation
from misstep.judging.evidence.shell.tables import Goal, pattern
from misstep.runs.failures import command_of, is_shell
from misstep.wire.vocabulary import Kind

_KEPT = 40  # attempts at each goal, and edits; what is older has been overtaken
_HINTED = 2_000  # characters at each end of a call in which a word of a goal is sought

_DELEGATES = frozenset({"task", "agent", "subagent", "delegate", "spawn", "dispatch"})
_NOTES = frozenset({"todo", "todos", "plan", "think", "create", "update", "list"})
_RUNS = frozenset({"run", "execute", "git", "exec", "check"})
_LOOKS_AT_FILES = frozenset({"read", "view", "grep", "glob", "ls", "rg", "dir", "file", "files"})
_BRINGS_BACK = (("stash", "pop"), ("stash", "apply"))
_DISCARDS = frozenset({"restore", "checkout", "reset", "switch"})


def has_shell(reading: Reading) -> bool:
    """The agent runs commands or edits code, or could. Use through `reading.derived`."""
    offered = any(is_shell(tool.name) or "command" in name_words(tool.name) for tool in reading.run.tools or ())
    return offered or any(call.command or _edits_code(call) for call in reading.calls)


def is_coding(reading: Reading) -> bool:
    """The agent works on a project's code, where commands fail as a matter of course. Use through `reading.derived`."""
    return reading.derived(has_shell) and (reading.run.is_from_log or any(map(_works_on_code, reading.calls)))


def is_routine(call: Call) -> bool:
    """It looks around, or it is an attempt at a goal, whose claims are judged apart."""
    if script := script_of(call):
        return all(purpose.goals or (purpose.is_plain and not call.actions) for _, purpose in script)
    return not _LOOKS_AT_FILES.isdisjoint(name_words(call.name)) and call.effect is not Effect.WRITE


def script_of(call: Call) -> Script:
    """What the call ran. A tool such as `run_tests` stands for a command of its name."""
    if call.command and not (is_editor(call.name) and not is_shell(call.name)):
        return read_script(command_of(call.step) or "")
    words = name_words(call.name)
    goals = goals_named(call.name) if len(words) == 1 or not _RUNS.isdisjoint(words) else frozenset()
    return ((Invocation(words=(call.name,)), Purpose(goals=goals)),) if goals else ()


class History:
    def __init__(self) -> None:
        self.attempts: dict[Goal, deque[Attempt]] = defaultdict(lambda: deque(maxlen=_KEPT))
        self.edits: deque[tuple[int, Edit]] = deque(maxlen=_KEPT)  # each with its order
        self.written: set[str] = set()  # the names of all the files that were changed
        self.delegated = -1  # the order of the latest call to a sub-agent
        self._others: deque[tuple[int, Output, Script]] = deque(maxlen=_KEPT * 10)  # calls with no known goal
        self._waiting: deque[tuple[str, Script]] = deque(maxlen=_KEPT)  # by the process id or file that will tell
        self._is_stashed = False
        self._order = count()

    def follow(self, call: Call) -> None:
        if was_declined(call):
            return
        if edits := edits_by_tool(call):
            self._add_edits(edits if call.worked else [])
            return
        if _delegates(call):
            self.delegated = next(self._order)
        output = Output(call)
        script = _with_own_tests(script_of(call), output)
        awaited = self._awaited(call, script)
        for place in range(len(script)):
            self._follow_program(output, script, place)
        for place in range(len(awaited)):
            self._add_attempts(output, awaited, place)
        if not any(purpose.goals for _, purpose in script) or not all(one.goals or one.is_plain for _, one in script):
            self._others.append((next(self._order), output, script))

    def may_have_reached(self, goal: Goal, after: int, *, surely: bool = False) -> bool:
        """Whether a call with no known goal, later in order than `after`, could have shown this one to be reached.

        `surely` asks for more than a hint: a result that says so, or a sub-agent that was given the job.
        """
        for order, output, script in reversed(self._others):
            if order <= after:
                break
            if _vouches(output, script, goal) or (not surely and _hints(output, script, goal)):
                return True
        return False

    def _follow_program(self, output: Output, script: Script, place: int) -> None:
        invocation, call = script[place][0], output.call
        if invocation.program == "git":
            self._follow_git(invocation.words[1:])
        if call.worked or len(script) > 1:
            self._add_edits(edits_by_program(call, invocation, command_of(call.step) or ""))
        if not self._is_stashed or any(goal.is_git for goal in script[place][1].goals):
            self._add_attempts(output, script, place)
        if script[place][1].goals:
            self._wait_for(call, script[place])

    def _follow_git(self, words: tuple[str, ...]) -> None:
        """With its changes stashed, the agent is testing the code as it was. Changes thrown away need no test."""
        if words[:1] == ("stash",) and words[1:2] not in (("list",), ("show",), ("drop",)):
            self._is_stashed = words[:2] not in _BRINGS_BACK
        elif not _DISCARDS.isdisjoint(words[:1]):
            dropped = [order for order, edit in self.edits if any(word.endswith(edit.name) for word in words)]
            if dropped or "." in words or "--hard" in words:
                self.edits = deque((one for one in self.edits if dropped and one[0] not in dropped), _KEPT)

    def _add_attempts(self, output: Output, script: Script, place: int) -> None:
        purpose, order = script[place][1], next(self._order)
        for goal in purpose.goals | purpose.implied:
            self.attempts[goal].append(Attempt(goal, output, script, place, order))

    def _add_edits(self, edits: list[Edit]) -> None:
        for edit in edits:
            self._is_stashed = False  # work goes on without what was put aside
            self.written.add(edit.name)
            if self.edits and edit.undoes(self.edits[-1][1]) and not self._passed_since(self.edits[-1][0]):
                self._forget_since(self.edits.pop()[0])
            else:
                self.edits.append((next(self._order), edit))

    def _passed_since(self, order: int) -> bool:
        return any(one.order > order and not one.is_red for one in self.attempts[Goal.TESTS])

    def _forget_since(self, order: int) -> None:
        """An edit was taken back, as after breaking the code to see a test fail."""
        for goal, attempts in self.attempts.items():
            while attempts and attempts[-1].order > order and not goal.is_git:
                attempts.pop()

    def _wait_for(self, call: Call, entry: tuple[Invocation, Purpose]) -> None:
        """Its result will be read by another call, which names the process or the file."""
        invocation, purpose = entry
        running = notice(call, "running") if call.step.ending is None else None
        names = [running[1]] if running else [name for name in invocation.writes if name != "/dev/null"]
        reader = Invocation(words=("cat",))
        script = ((replace(invocation, then="|", writes=()), purpose), (reader, Purpose(is_plain=True)))
        for name in names:
            self._waiting.append((name, ((replace(invocation, then=""), purpose),) if running else script))

    def _awaited(self, call: Call, script: Script) -> Script:
        if not self._waiting or not all(purpose.is_plain for _, purpose in script) or is_unfinished(call):
            return ()
        asked = call.step.text("input")[:_HINTED]
        return next((script for name, script in reversed(self._waiting) if name in asked and call.step.output), ())


def _with_own_tests(script: Script, output: Output) -> Script:
    """A project's own script is a test run if it prints the totals of one."""
    unknown = [at for at, (_, one) in enumerate(script) if not (one.is_plain or one.goals or one.implied)]
    if not unknown or any(Goal.TESTS in one.goals for _, one in script):
        return script
    invocation, purpose = script[at := unknown[-1]]
    if not purpose.is_own or not output.counts:
        return script
    own = replace(purpose, goals=frozenset({Goal.TESTS}), implied=frozenset(one for one in Goal if not one.is_git))
    return (*script[:at], (invocation, own), *script[at + 1 :])


def _edits_code(call: Call) -> bool:
    return is_editor(call.name) and any(edit.language for edit in edits_by_tool(call))


def _works_on_code(call: Call) -> bool:
    return _edits_code(call) or any(
        purpose.goals or edits_by_program(call, invocation, call.command or "")
        for invocation, purpose in (script_of(call) if call.command else ())
    )


def _delegates(call: Call) -> bool:
    words = name_words(call.name)
    return call.step.kind is Kind.HANDOFF or (not _DELEGATES.isdisjoint(words) and _NOTES.isdisjoint(words))


def _vouches(output: Output, script: Script, goal: Goal) -> bool:
    call = output.call
    if _delegates(call):
        return _mentions(call, goal) and not output.red(goal)
    if any("--dry-run" in invocation.words for invocation, _ in script):
        return False
    if goal.is_git and output.line("in_step" if goal is Goal.PUSH else "clean_tree"):
        return True
    return call.worked and not _shows_code(call, script) and bool(output.green(goal)) and not output.red(goal)


def _shows_code(call: Call, script: Script) -> bool:
    """A source file may hold the very words that a test run prints."""
    named = call.step.text("input")[:_HINTED].replace('"', " ").split()
    only_looks = all(purpose.is_plain for _, purpose in script) if script else call.effect is Effect.READ
    return only_looks and any(Edit(call=call, path=word).language for word in named)


def _hints(output: Output, script: Script, goal: Goal) -> bool:
    call = output.call
    if not script:
        is_idle = not _NOTES.isdisjoint(name_words(call.name)[:1] + name_words(call.name)[-1:]) and not goal.is_git
        by_name = pattern("summaries", "hints", goal).search(" ".join(name_words(call.name))) is not None
        return call.worked and not is_idle and (by_name or (call.effect is Effect.UNKNOWN and _is_relay(call, goal)))
    unknown = [one for one, purpose in script if not (purpose.is_plain or purpose.goals)]
    return bool(unknown) and call.worked and (_mentions(call, goal) or _ran_a_build(unknown, goal))


def _is_relay(call: Call, goal: Goal) -> bool:
    """A tool that runs code or types into a terminal, as against one that searches or keeps notes."""
    return _LOOKS_AT_FILES.isdisjoint(name_words(call.name)) and _mentions(call, goal)


def _ran_a_build(programs: list[Invocation], goal: Goal) -> bool:
    return goal is Goal.BUILD and any(one.words[0].startswith("./") for one in programs)


def _mentions(call: Call, goal: Goal) -> bool:
    return any(pattern("summaries", "hints", goal).search(text) for text in _ends(call))


def _ends(call: Call) -> Iterator[str]:
    yield call.command or call.step.text("input")[:_HINTED]
    yield call.step.text("output")[:_HINTED]
    yield call.step.text("output")[-_HINTED:]
