"""Counting what a reading passed over, and saying so."""

from collections import Counter

from misstep.runs.files.items import Skipped, Why
from misstep.runs.model import Origin

_TYPES_NAMED = 5
_WORDING = {
    Why.NO_RUNS: ("file", "with no runs, such as {first}"),
    Why.UNCLAIMED_PART: ("sub-agent log", "that no call names yet, such as {first}"),
    Why.OLD_FILE: ("file", "last written before --since"),
    Why.OLD_RUN: ("run", "from before --since"),
    Why.UNKNOWN_RECORD: ("record", "of an unknown type ({types}), such as in {first}"),
    Why.REPEATED_RECORD: ("repeated record", "that had been read already"),
    Why.UNFINISHED_LINE: ("half-written line", "at the end of a log, such as {first}"),
}


class PassedOver:
    def __init__(self) -> None:
        self.counts: Counter[Why] = Counter()
        self._first: dict[Why, Origin] = {}
        self._types: Counter[str] = Counter()

    def add(self, skipped: Skipped) -> None:
        self.counts[skipped.why] += skipped.count
        self._first.setdefault(skipped.why, skipped.origin)
        if skipped.record_type:
            self._types[skipped.record_type] += skipped.count

    @property
    def any_too_old(self) -> bool:
        return bool(self.counts[Why.OLD_FILE] or self.counts[Why.OLD_RUN])

    def sentences(self, *, without: Why | None = None, only: Why | None = None) -> list[str]:
        types = ", ".join(name for name, _ in self._types.most_common(_TYPES_NAMED))
        return [
            f"Skipped {count:,} {noun}{'' if count == 1 else 's'} {rest.format(first=self._first[why], types=types)}."
            for why, (noun, rest) in _WORDING.items()
            if (count := self.counts[why]) and why is not without and only in (None, why)
        ]
