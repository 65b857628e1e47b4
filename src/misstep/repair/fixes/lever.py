"""Where the fault lies: in what the agent remembers, in how it goes about the task, or in its code."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from misstep.judging.evidence.calls import name_words_of
from misstep.repair.fixes.corrections import Correction, corrections
from misstep.repair.fixes.draft import Lever
from misstep.repair.fixes.failing import Failing, Sample
from misstep.wire.memory import EntryType
from misstep.wire.wording import counted

SEVERAL = 3  # separate sessions; fewer may be chance, or one person's doing
NEARLY_ALL = 0.8
FEW = 0.25
BY_CHANCE = 0.05  # that all the failures fall on one version, at its share of the traffic
UNNOTICED = timedelta(hours=1)  # for which a fact is taken to have changed before the first failure showed it
SAME_PROMPT = 0.6  # of their words in common; a date or a customer's details may be filled into each
LOOPS = ("retry", "repeat", "model_retry")  # faults that a program's loop makes, whatever it is told


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    lever: Lever
    reasons: list[str]
    explained: list[Sample]  # the failing runs that this accounts for
    corrections: list[Correction] = field(default_factory=list)
    suspect: str | None = None  # the entry at fault, where the runs do not give the right value
    in_instructions: bool = False  # a rule that the agent's own prompt lacks

    def undisturbed(self, failing: Failing) -> list[Sample]:
        """The passing runs that have to stay as they are."""
        if self.in_instructions:
            return _under_the_same_prompt(failing, failing.passing)
        return [one for one in failing.passing if not any(_is_outdated(one, c, failing) for c in self.corrections)]


def diagnose(failing: Failing) -> Diagnosis:
    """The most direct evidence first."""
    for test in (_contradicted, _quoted, _without_memory, _too_few, _looping, _one_version, _ignored, _associated):
        if diagnosis := test(failing):
            return diagnosis
    reasons = [
        f"It failed the same way in {counted(len(failing.runs), 'session')}, and no tool contradicts what it had read.",
        "It has the facts and takes the wrong steps, and it reads memory, so a procedure can reach it.",
    ]
    return Diagnosis(lever=Lever.PROCEDURE, reasons=reasons, explained=failing.runs)


def _contradicted(failing: Failing) -> Diagnosis | None:
    if not (found := corrections(failing)):
        return None
    reasons = [
        f"{one.entry} says {one.stale}, and {one.tool} gave {one.actual} "
        f"in {counted(len(one.sessions), 'failing session')}."
        for one in found
    ]
    explained = [sample for sample in failing.runs if sample.read & {one.entry for one in found}]
    reasons.append(f"{len(explained)} of {counted(len(failing.runs), 'failing session')} read it before answering.")
    return Diagnosis(lever=Lever.KNOWLEDGE, reasons=reasons, explained=explained, corrections=found)


def _quoted(failing: Failing) -> Diagnosis | None:
    quoted = (one.entry for one in failing.runs[0].evidence if one.entry and one.entry in failing.entries)
    name = next(quoted, None)
    return _suspecting(failing, name, f"The judge quotes {name} as evidence.") if name else None


def _without_memory(failing: Failing) -> Diagnosis | None:
    if failing.reads_memory:
        return None
    reason = "This agent reads no memory from Misstep, so the change has to be made where its code and prompt are."
    if cause := (_looping(failing) or _one_version(failing)):
        return Diagnosis(lever=Lever.CODE, reasons=[*cause.reasons, reason], explained=cause.explained)
    in_prompt = bool(failing.runs[0].run.system_prompt)
    reasons = [reason, *["Its instructions are recorded, so a rule can be added to them and tested."] * in_prompt]
    explained = _under_the_same_prompt(failing, failing.runs) if in_prompt else failing.runs
    return Diagnosis(lever=Lever.CODE, reasons=reasons, explained=explained, in_instructions=in_prompt)


def _under_the_same_prompt(failing: Failing, samples: Sequence[Sample]) -> list[Sample]:
    """The changed prompt takes the place of a case's own, so a run with other instructions cannot be a case."""
    own = set((failing.runs[0].run.system_prompt or "").split())
    prompts = [(one, set((one.run.system_prompt or "").split())) for one in samples]
    return [one for one, words in prompts if len(words & own) >= len(words | own) * SAME_PROMPT]


def _is_outdated(passing: Sample, correction: Correction, failing: Failing) -> bool:
    """An entry that is stale now was right before, and a run of that time may rightly go otherwise with the fix."""
    earlier = failing.began - passing.ref.started_at
    if correction.entry not in passing.read or earlier <= timedelta(0):
        return False
    return earlier > UNNOTICED or correction.may_change(passing.run)


def _too_few(failing: Failing) -> Diagnosis | None:
    if len(failing.runs) >= SEVERAL:
        return None
    reason = (
        f"It has failed this way in only {counted(len(failing.runs), 'session')}, and no tool contradicts what it "
        f"read. It takes {SEVERAL} to tell knowledge, procedure and code apart."
    )
    return Diagnosis(lever=Lever.UNDETERMINED, reasons=[reason], explained=failing.runs)


def _one_version(failing: Failing) -> Diagnosis | None:
    """Only runs of the same time are compared, since an outage also strikes whichever version is live."""
    versions = {sample.run.agent_version for sample in failing.runs}
    latest = max(sample.ref.started_at for sample in failing.runs) + UNNOTICED
    beside = [one for one in failing.passing if one.run.agent_version and one.ref.started_at <= latest]
    others = [one for one in beside if one.run.agent_version not in versions]
    if len(versions) > 1 or None in versions or len(others) < SEVERAL:
        return None
    both_ran = min(one.ref.started_at for one in others)
    failures = sum(sample.ref.started_at >= both_ran for sample in failing.runs)
    if failures < SEVERAL or (1 - len(others) / len(beside)) ** failures > BY_CHANCE:
        return None
    reason = (
        f"All {len(failing.runs)} failing sessions ran version {versions.pop()}, while other versions passed "
        f"the same work in {counted(len(others), 'run')}."
    )
    return Diagnosis(lever=Lever.CODE, reasons=[reason], explained=failing.runs)


def _looping(failing: Failing) -> Diagnosis | None:
    if failing.origin.target.kind not in LOOPS:
        return None
    reason = "The same call is made again and again. A limit belongs in the code that makes it."
    return Diagnosis(lever=Lever.CODE, reasons=[reason], explained=failing.runs)


def _ignored(failing: Failing) -> Diagnosis | None:
    procedures = [name for name in _read_by_most(failing) if failing.entries[name].type is EntryType.PROCEDURE]
    if (own := procedure_name(failing)) not in procedures:
        return None
    reason = f"The failing runs read {own}, which is written against this very fault, and did not follow it."
    return Diagnosis(lever=Lever.CODE, reasons=[reason], explained=failing.runs)


def _associated(failing: Failing) -> Diagnosis | None:
    if len(failing.passing) < SEVERAL:
        return None
    passing = _reads(failing.passing)
    name = next((one for one in _read_by_most(failing) if passing[one] <= len(failing.passing) * FEW), None)
    if name is None:
        return None
    reason = (
        f"{_reads(failing.runs)[name]} of {len(failing.runs)} failing sessions read {name}, against "
        f"{passing[name]} of {len(failing.passing)} passing runs on the same work."
    )
    return _suspecting(failing, name, reason)


def procedure_name(failing: Failing) -> str:
    target = failing.origin.target
    words = name_words_of(failing.origin.broken_rule or f"{target.kind or target.judge} {target.tool or target.detail}")
    return "procedures/" + "-".join(word for word in words if word[1:])[:80]


def _suspecting(failing: Failing, name: str, reason: str) -> Diagnosis:
    explained = [sample for sample in failing.runs if name in sample.read]
    return Diagnosis(lever=Lever.KNOWLEDGE, reasons=[reason], explained=explained, suspect=name)


def _reads(samples: Sequence[Sample]) -> Counter[str]:
    return Counter(name for sample in samples for name in sorted(sample.read))


def _read_by_most(failing: Failing) -> list[str]:
    counts = _reads(failing.runs).most_common()
    return [name for name, count in counts if name in failing.entries and count >= len(failing.runs) * NEARLY_ALL]
