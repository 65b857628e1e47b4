"""Drafting a fix from what the evidence itself gives, with no model."""

import tomllib
from collections import Counter
from functools import cache, reduce
from importlib.resources import files

from pydantic import BaseModel

from misstep.infra.llm.prompts import fill
from misstep.judging.evidence.calls import name_words_of
from misstep.judging.evidence.language import language, words_of
from misstep.memory.entries import Entry
from misstep.repair.fixes.corrections import corrected
from misstep.repair.fixes.draft import OF_THE_AGENT, EntryChange, FixDraft, Handoff, Lever
from misstep.repair.fixes.failing import Failing
from misstep.repair.fixes.lever import Diagnosis, procedure_name
from misstep.wire.memory import EntryType

MOST_KEYWORDS = 8
MOST_PLACES = 5


class Remedy(BaseModel):
    kinds: list[str] = []
    judges: list[str] = []
    goal: str
    steps: list[str]
    verify: str
    rule: str
    change: str


def draft_from_evidence(failing: Failing, diagnosis: Diagnosis) -> FixDraft:
    first = failing.runs[0].run
    draft = FixDraft(
        support=len(diagnosis.explained),
        recorded_prompt=first.system_prompt,
        versioned=not first.is_from_log,  # a log's version is its client's, which the user's change leaves alone
    )
    if diagnosis.lever is Lever.KNOWLEDGE:
        return _knowledge(failing, diagnosis).model_copy(update=draft.model_dump(include=OF_THE_AGENT))
    if diagnosis.lever is Lever.PROCEDURE:
        draft.entries = [_procedure(failing)]
    elif diagnosis.lever is Lever.CODE:
        draft.handoff = _handoff(failing, with_prompt=diagnosis.in_instructions)
    else:
        draft.asks = "Wait for more failing runs, or write the fix yourself: an entry, a procedure or a handoff."
    return draft


def _knowledge(failing: Failing, diagnosis: Diagnosis) -> FixDraft:
    changes = []
    for name in dict.fromkeys([one.entry for one in diagnosis.corrections] or [diagnosis.suspect or ""]):
        own, entry = [one for one in diagnosis.corrections if one.entry == name], failing.entries[name]
        changes.append(_change(entry, reduce(corrected, own, entry.value)))
    if made := [change for change in changes if change.changes]:
        return FixDraft(entries=made, support=min(len(one.sessions) for one in diagnosis.corrections))
    if diagnosis.corrections:
        asks = f"{changes[0].name} has been rewritten since these runs read it. Edit it if it is still wrong."
    else:
        asks = f"The runs point to {changes[0].name}, but do not say what is right. Write what it should say."
    return FixDraft(entries=changes, support=len(diagnosis.explained), asks=asks)


def _change(entry: Entry, value: object) -> EntryChange:
    return EntryChange(path=entry.path, key=entry.key, type=entry.type, value=value, before=entry.text)


def _procedure(failing: Failing) -> EntryChange:
    remedy, keywords = _remedy(failing), _keywords(failing)
    goal = f"{remedy.goal} This applies to requests about: {', '.join(keywords)}." if keywords else remedy.goal
    path, _, key = procedure_name(failing).partition("/")
    value = {"goal": goal, "steps": remedy.steps, "verify": remedy.verify}
    return EntryChange(path=path, key=key or "check-first", type=EntryType.PROCEDURE, value=value)


def _keywords(failing: Failing) -> list[str]:
    """What recall finds it by. Each is also one of the agent's own words, so no stranger's word is remembered."""
    english, first = language("en"), failing.runs[0].run
    offered = " ".join(f"{tool.name} {tool.description or ''}" for tool in first.tools or [])
    called = " ".join(step.name for sample in failing.runs for step in sample.run.steps if step.is_call)
    own = set(name_words_of(f"{first.system_prompt or ''} {offered} {called}")) - english.common
    asked = Counter(word for one in failing.runs for word in sorted(set(words_of(one.run.request or "")) & own))
    words = [word for word, _ in asked.most_common()] + name_words_of(called)
    verbs = ("get", "list", "fetch", "call")
    return [word for word in dict.fromkeys(words) if word.isalpha() and word[2:] and word not in verbs][:MOST_KEYWORDS]


def _handoff(failing: Failing, *, with_prompt: bool) -> Handoff:
    remedy, runs = _remedy(failing), [sample.run for sample in failing.runs]
    if runs[0].is_from_log:  # its code and its system prompt are its maker's
        where = "The project's hooks, and its instructions in CLAUDE.md or AGENTS.md."
        return Handoff(change=f"{remedy.change} Add this line to the instructions: {remedy.rule}", where=where)
    called = Counter(name for run in runs for name in sorted({step.name for step in run.steps if step.is_call}))
    tools = [failing.origin.target.tool] if failing.origin.target.tool else [name for name, _ in called.most_common()]
    versions = sorted({run.agent_version for run in runs if run.agent_version})
    places = [
        *["The system prompt."] * with_prompt,
        f"The code that calls {', '.join(tools[:MOST_PLACES])}." if tools else "The code that writes the reply.",
        *[f"Seen in agent version {', '.join(versions[:MOST_PLACES])}."] * bool(versions),
    ]
    prompt = f"{(runs[0].system_prompt or '').rstrip()}\n\n{remedy.rule}" if with_prompt else None
    return Handoff(change=remedy.change, where=" ".join(places), system_prompt=prompt)


def _remedy(failing: Failing) -> Remedy:
    target = failing.origin.target
    kind = "broken_rule" if failing.origin.broken_rule else target.kind
    remedy = next(
        one for one in _remedies() if kind in one.kinds or target.judge in one.judges or not one.kinds + one.judges
    )
    thing = target.detail if target.detail and not target.tool else "detail"
    words = {"tool": target.tool or "the tool", "thing": thing, "rule": failing.rule}
    filled = {name: fill(getattr(remedy, name), **words) for name in ("goal", "verify", "rule", "change")}
    return remedy.model_copy(update={**filled, "steps": [fill(step, **words) for step in remedy.steps]})


@cache
def _remedies() -> list[Remedy]:
    listed = tomllib.loads(files(__package__).joinpath("remedies.toml").read_text("utf-8"))["remedy"]
    return [Remedy(**one) for one in listed]
