"""What changed from one test run to another: by case, by judge and by rule, with regressions first."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from enum import StrEnum

from pydantic import Field

from misstep.repair.testing.results import Aspect, CaseResult, Mark, Status, SuiteResult
from misstep.wire.shapes import Shape


class Change(StrEnum):
    """In the order of a comparison."""

    REGRESSED = "regressed"
    NO_LONGER_CHECKED = "no_longer_checked"
    IMPROVED = "improved"
    NEW = "new"
    REMOVED = "removed"
    STILL_FAILING = "still_failing"
    UNCHANGED = "unchanged"


class Standing(Shape):
    """How a case did in one test run."""

    status: Status
    passes: int
    attempts: int


class CaseChange(Shape):
    key: str
    name: str
    change: Change
    before: Standing | None = None
    after: Standing | None = None
    edited: bool = Field(default=False, description="The case itself differs between the two test runs.")
    reason: str = Field(description="Why it came out as it did, in the later test run that has it.")
    newly_failing: list[Mark] = Field(default=[], description="Expectations, rules and judges, with their quotes.")
    no_longer_failing: list[Mark] = Field(default=[], description="As they failed before.")


class Tally(Shape):
    """Of cases."""

    passed: int = 0
    failed: int = 0
    undecided: int = 0


class MarkChange(Shape):
    """How one judge or one rule fared over all the cases."""

    key: str
    name: str
    change: Change
    before: Tally | None = None
    after: Tally | None = None
    regressed_in: list[str] = Field(default=[], description="The keys of the cases.")
    improved_in: list[str] = Field(default=[])


class Comparison(Shape):
    cases: list[CaseChange]
    judges: list[MarkChange]
    rules: list[MarkChange]

    @property
    def regressions(self) -> list[CaseChange]:
        return self.having(Change.REGRESSED)

    def having(self, change: Change) -> list[CaseChange]:
        return [case for case in self.cases if case.change is change]


def compare(before: SuiteResult, after: SuiteResult) -> Comparison:
    """Cases are paired by key. A case that only one side has is never a regression."""
    old, new = ({case.key: case for case in result.cases} for result in (before, after))
    cases = [_case_change(old.get(key), new.get(key), case) for key, case in (new | old | new).items()]
    return Comparison(
        cases=sorted(cases, key=lambda one: list(Change).index(one.change)),
        judges=_mark_changes(Aspect.JUDGE, before, after, cases),
        rules=_mark_changes(Aspect.RULE, before, after, cases),
    )


def _case_change(old: CaseResult | None, new: CaseResult | None, latest: CaseResult) -> CaseChange:
    found = CaseChange(
        key=latest.key,
        name=latest.name,
        change=Change.NEW if new else Change.REMOVED,
        before=_standing(old) if old else None,
        after=_standing(new) if new else None,
        reason=latest.telling.reason,
    )
    if old and new:
        found.edited = old.fingerprint != new.fingerprint
        found.newly_failing = [mark for mark in _failing(new) if _fails_anew(mark, old)]
        found.no_longer_failing = [mark for mark in _failing(old) if _holds(mark, new)]
        found.change = _change(old, new, found)
    return found


def _change(old: CaseResult, new: CaseResult, found: CaseChange) -> Change:
    """A few repeats cannot tell 2 passes of 3 from 1 of 3, so a flaky case regresses only if it stops passing."""
    if new.status.is_bad:
        broke_off = old.status is Status.FAILED and not _was_graded(new)
        if not old.status.is_bad or found.newly_failing or (old.passes and not new.passes) or broke_off:
            return Change.REGRESSED
        return Change.IMPROVED if found.no_longer_failing or (new.passes and not old.passes) else Change.STILL_FAILING
    if new.status is old.status:
        return Change.UNCHANGED
    return Change.IMPROVED if new.status is Status.PASSED else Change.NO_LONGER_CHECKED


def _standing(case: CaseResult) -> Standing:
    return Standing(status=case.status, passes=case.passes, attempts=len(case.attempts))


def _failing(case: CaseResult) -> list[Mark]:
    return [mark for mark in case.marks.values() if mark.status is Status.FAILED]


def _was_graded(case: CaseResult) -> bool:
    return any(attempt.status is not Status.ERROR for attempt in case.attempts)


def _fails_anew(mark: Mark, old: CaseResult) -> bool:
    """Where the agent used to crash, nothing shows that it did better."""
    earlier = old.marks.get((mark.aspect, mark.key))
    return _was_graded(old) and not (earlier and earlier.status is Status.FAILED)


def _holds(mark: Mark, new: CaseResult) -> bool:
    later = new.marks.get((mark.aspect, mark.key))
    return later.status is Status.PASSED if later else new.status is Status.PASSED


def _mark_changes(aspect: Aspect, before: SuiteResult, after: SuiteResult, cases: list[CaseChange]) -> list[MarkChange]:
    changes: dict[str, MarkChange] = {}
    for side, result in (("after", after), ("before", before)):
        alike: defaultdict[str, list[Mark]] = defaultdict(list)
        for mark in _of(aspect, (mark for case in result.cases for mark in case.marks.values())):
            alike[mark.key].append(mark)
        for key, marks in alike.items():
            found = changes.setdefault(key, MarkChange(key=key, name=marks[0].name, change=Change.UNCHANGED))
            setattr(found, side, _tally(marks))
    for case in cases:
        for mark in _of(aspect, case.newly_failing):
            changes[mark.key].regressed_in.append(case.key)
        for mark in _of(aspect, case.no_longer_failing):
            changes[mark.key].improved_in.append(case.key)
    for found in changes.values():
        found.change = _mark_change(found)
    return sorted(changes.values(), key=lambda one: list(Change).index(one.change))


def _of(aspect: Aspect, marks: Iterable[Mark]) -> Iterable[Mark]:
    return (mark for mark in marks if mark.aspect is aspect)


def _tally(marks: list[Mark]) -> Tally:
    counts = Counter(mark.status for mark in marks)
    passed, failed = counts[Status.PASSED], counts[Status.FAILED]
    return Tally(passed=passed, failed=failed, undecided=len(marks) - passed - failed)


def _mark_change(found: MarkChange) -> Change:
    if found.regressed_in or found.improved_in:
        return Change.REGRESSED if found.regressed_in else Change.IMPROVED
    if not found.before or not found.after:
        return Change.NEW if found.after else Change.REMOVED
    if found.after.failed:
        return Change.STILL_FAILING
    was_decided = found.before.passed or found.before.failed
    return Change.NO_LONGER_CHECKED if was_decided and not found.after.passed else Change.UNCHANGED
