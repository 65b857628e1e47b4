"""Which of the system prompts of an agent's latest runs are its instructions. All of this is pure."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

from misstep.judging.rules.compiler import toolbox
from misstep.judging.rules.rule import Rule
from misstep.judging.rules.splitting import fingerprint, split_rules
from misstep.runs.model import Run, Tool

RARE_SHARE = 0.1  # of the sessions; a prompt with no more may be one customer's
VARYING = 5  # rare prompts at once: too many to be releases, so the application builds its prompt for each run
COMPARED = 10  # of those, the latest; few enough that a real change soon is in nearly all of them
NEARLY_ALL = 0.8


@dataclass(frozen=True, kw_only=True)
class Instructions:
    text: str
    fingerprint: str
    rules: list[Rule]
    shared: bool = False  # only what several prompts have in common

    @property
    def rule_ids(self) -> frozenset[str]:
        return frozenset(rule.id for rule in self.rules)


@dataclass(frozen=True, kw_only=True)
class Sighting:
    instructions: Instructions
    sessions: int


def read_instructions(text: str, tools: Sequence[Tool] | None) -> Instructions:
    return Instructions(text=text, fingerprint=fingerprint(text), rules=split_rules(text, tools))


def tools_of(runs: Sequence[Run]) -> list[Tool] | None:
    """Those that were offered, and those that were called where the record lists none."""
    called = {step.name: Tool(name=step.name) for run in runs for step in run.steps if step.is_call and step.name}
    seen = {tool.name: tool for run in reversed(runs) for tool in toolbox.tools_of(run)}  # with their arguments
    offered = {tool.name: tool for run in reversed(runs) for tool in run.tools or ()}
    return [tool for _, tool in sorted((called | seen | offered).items())] or None


def sightings(runs: Sequence[Run]) -> list[Sighting]:
    """`runs` are newest first. The answer is oldest first, by each prompt's latest run."""
    groups = _by_prompt(runs)
    rarely = max(1, RARE_SHARE * sum(map(_sessions, groups)))
    rare = [group for group in groups if _sessions(group) <= rarely]
    if len(rare) < VARYING:
        return _sightings_of(groups)
    if shared := _shared([_read(group) for group in rare[:COMPARED]]):
        steady = _sightings_of([group for group in groups if _sessions(group) > rarely])
        return [*steady, Sighting(instructions=shared, sessions=sum(map(_sessions, rare)))]
    return _sightings_of([group for group in groups if _sessions(group) > 1])


def _by_prompt(runs: Sequence[Run]) -> list[list[Run]]:
    prints = {prompt: fingerprint(prompt) for prompt in {run.system_prompt for run in runs} if prompt}
    groups: dict[str, list[Run]] = {}
    for run in runs:
        if run.system_prompt:
            groups.setdefault(prints[run.system_prompt], []).append(run)
    return list(groups.values())


def _sessions(runs: Sequence[Run]) -> int:
    return len({run.session_id or id(run) for run in runs})


def _read(group: Sequence[Run]) -> Instructions:
    return read_instructions(group[0].system_prompt or "", tools_of(group))


def _sightings_of(groups: Sequence[Sequence[Run]]) -> list[Sighting]:
    found = (Sighting(instructions=_read(group), sessions=_sessions(group)) for group in reversed(groups))
    return [one for one in found if one.instructions.rules]


def _shared(prompts: Sequence[Instructions]) -> Instructions | None:
    """The rules and the lines that nearly all of them have, in the order of the one that has most of those."""
    enough = NEARLY_ALL * len(prompts)
    ids = Counter(rule_id for prompt in prompts for rule_id in prompt.rule_ids)
    lines = Counter(line for prompt in prompts for line in set(prompt.text.splitlines()))
    common = {rule_id for rule_id, count in ids.items() if count >= enough}
    typical = max(prompts, key=lambda prompt: len(prompt.rule_ids & common))
    rules = [rule for rule in typical.rules if rule.id in common]
    if not rules:
        return None
    text = "\n".join(line for line in typical.text.splitlines() if lines[line] >= enough).strip()
    digest = sha256(" ".join(sorted(rule.id for rule in rules)).encode()).hexdigest()[:32]
    return Instructions(text=text, fingerprint=f"shared:{digest}", rules=rules, shared=True)
