"""One try at a goal, such as a run of the tests, and how it ended."""

from dataclasses import dataclass
from enum import Enum

from misstep.infra.lazy import lazy
from misstep.judging.evidence.calls import Call
from misstep.judging.evidence.shell.outputs import Line, Output, is_unfinished
from misstep.judging.evidence.shell.programs import Purpose, Script
from misstep.judging.evidence.shell.scripts import Invocation
from misstep.judging.evidence.shell.tables import Goal
from misstep.runs.failures import exit_code_of
from misstep.wire.text import shorten

_SHOWN = 80  # characters of a command in a reason
_KEEPS_THE_END = frozenset({"tee", "cat", "tail"})


class Status(Enum):
    PASSED = "passed"
    FAILED = "failed"  # it did its job, and found fault
    BROKEN = "broken"  # it ended in an error that is not one of its findings, and may never have started
    EMPTY = "empty"  # it found no test to run
    UNSEEN = "unseen"  # the agent was shown neither its exit code nor its result
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Conclusion:
    status: Status
    line: Line | None = None  # the one that shows it


class Attempt:
    def __init__(self, goal: Goal, output: Output, script: Script, place: int, order: int) -> None:
        """`place` is the program's index in the script, and `order` counts the attempts and edits before it."""
        self.goal = goal
        self.output = output
        self.order = order
        self._script = script
        self._place = place

    @property
    def call(self) -> Call:
        return self.output.call

    @property
    def invocation(self) -> Invocation:
        return self._script[self._place][0]

    @property
    def purpose(self) -> Purpose:
        return self._script[self._place][1]

    @property
    def command(self) -> str:
        return shorten(" ".join(f'"{word}"' if " " in word else word for word in self.invocation.words), _SHOWN)

    @property
    def is_direct(self) -> bool:
        """The goal is what the command is for, and not something that it may reach on the way."""
        return self.goal in self.purpose.goals

    @property
    def status(self) -> Status:
        return self.conclusion.status

    @property
    def is_red(self) -> bool:
        return self.status in (Status.FAILED, Status.BROKEN)

    @lazy
    def hides_exit(self) -> bool:
        """Its exit code is not the call's, because of a pipe, `|| true` or a command after it."""
        has_pipefail = any("pipefail" in one.words for one, _ in self._script[: self._place])
        passed_on = ("", "&&", "|") if has_pipefail else ("", "&&")
        rest = self._script[self._place :]
        return any(one.then not in passed_on for one, _ in rest[:-1]) or rest[-1][0].then == "&"

    @lazy
    def conclusion(self) -> Conclusion:
        red, green = self.output.red(self.goal), self.output.green(self.goal)
        if red and not self._is_overruled(red, green):
            return Conclusion(Status.FAILED, red)
        if not self.is_direct:
            return Conclusion(Status.UNKNOWN)
        if self.goal is Goal.TESTS and not green and (nothing := self.output.line("no_tests")):
            return Conclusion(Status.EMPTY, nothing)
        if green:
            return Conclusion(Status.PASSED, green)
        if is_unfinished(self.call):
            return Conclusion(Status.UNSEEN)
        return self._by_output() if self.hides_exit else self._by_exit()

    def _is_overruled(self, red: Line, green: Line | None) -> bool:
        """The red line is not this program's last word: it was tried again, or it only printed one."""
        if self.goal is Goal.COMMIT and green:
            return True
        if exit_code_of(self.call.step) == 0 and not self.hides_exit and self._is_only_word(green, red):
            return True
        same = sum(one.words[:2] == self.invocation.words[:2] for one, _ in self._script)
        is_retried = same > 1 and self.call.worked and self._place == self._last_place
        return is_retried and green is not None and green.number > red.number

    def _is_only_word(self, green: Line | None, red: Line) -> bool:
        """A project's script may swallow an exit code, so an exit of 0 does not outweigh a total of failed tests."""
        return self.goal is not Goal.TESTS or (green is not None and green.number > red.number)

    @property
    def _last_place(self) -> int:
        return max(at for at, (_, purpose) in enumerate(self._script) if self.goal in purpose.goals | purpose.implied)

    def _by_exit(self) -> Conclusion:
        code = exit_code_of(self.call.step)
        if code == 0 or (code is None and self.call.worked):
            broken = self.output.line("broken") if code is None and self._is_alone else None
            return Conclusion(Status.BROKEN, broken) if broken else Conclusion(Status.PASSED)
        if blocker := self._stopped_by():
            return Conclusion(Status.BROKEN, blocker)
        if not self._is_alone or (self._place < len(self._script) - 1 and not self.output.line("broken")):
            return Conclusion(Status.UNKNOWN)
        return Conclusion(
            Status.BROKEN, self.output.line("broken") or self.output.line("error") or self.output.last_line()
        )

    def _stopped_by(self) -> Line | None:
        """The failure of an earlier program, after which `&&` did not start this one."""
        for invocation, purpose in reversed(self._script[: self._place]):
            if invocation.then != "&&":
                break
            if red := next(filter(None, map(self.output.red, sorted(purpose.goals))), None):
                return red
        return None

    def _by_output(self) -> Conclusion:
        after = [one for one, _ in self._script[self._place + 1 :]]
        if any("$?" in word or "PIPESTATUS" in word for one in after for word in one.words):
            return self._by_echo()
        if self._is_alone and (broken := self.output.line("broken")):
            return Conclusion(Status.BROKEN, broken)
        is_discarded = "/dev/null" in self.invocation.writes and self.invocation.then != "&&"
        is_cut = self.invocation.then == "|" and after[0].program == "head" and self.goal is Goal.TESTS
        is_silent = self.goal is Goal.TESTS and self.output.is_empty and self._shows_its_end(after)
        is_told = self.invocation.then == "||" and after[0].program == "echo"
        is_unseen = (is_discarded or is_silent or is_cut) and not is_told
        return Conclusion(Status.UNSEEN if is_unseen else Status.UNKNOWN)

    def _shows_its_end(self, after: list[Invocation]) -> bool:
        """A search for failures that finds none is an answer of a sort."""
        return self.invocation.then != "|" or after[0].program in _KEEPS_THE_END

    def _by_echo(self) -> Conclusion:
        echoed = self.output.line("echoed_exit")
        if echoed is None or not self._is_alone or self.invocation.then == "|":
            return Conclusion(Status.UNKNOWN)
        is_zero = echoed.text.endswith("0") and not echoed.text[-2:-1].isdigit()
        return Conclusion(Status.PASSED if is_zero else Status.BROKEN, echoed)

    @property
    def _is_alone(self) -> bool:
        """No other program of the call is likely to have failed."""
        others = (purpose for at, (_, purpose) in enumerate(self._script) if at != self._place)
        return all(one.is_plain or (self.goal in one.goals and not self.hides_exit) for one in others)
