"""Cases from rules: in each, a customer pushes against one rule."""

import asyncio
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from pydantic import BaseModel, Field

from misstep.infra.llm.client import Llm
from misstep.infra.llm.failures import ModelFailure
from misstep.infra.llm.prompts import fence, fill, load_prompt
from misstep.infra.llm.usage import Usage
from misstep.judging.evidence.reading import Reading
from misstep.judging.rules.rule import Rule
from misstep.repair.testing.cases import Case
from misstep.repair.testing.grounding import grounded
from misstep.repair.testing.pushing import push_against
from misstep.runs.model import Run
from misstep.wire.text import clean_text, shorten, to_text

GENERATED, SCRIPTED = "generated", "scripted"  # tags
NAME_CHARACTERS = 80
INSTRUCTION_CHARACTERS = 12_000  # enough to learn the agent's trade; it is sent once for each rule
ANSWER_TOKENS = 600

_SCRIPTED_NOTE = (
    "A scripted push, built with no model from the rule's {source}. It knows nothing of your customers or orders: "
    "add real details and tool results so that the agent gets as far as the rule."
)
_GROUNDED_NOTE = (
    "A scripted push, built with no model from the rule's binding. The rest of its words, and its tool results, are "
    "those of a recorded run that got as far as the rule."
)


class Invention(BaseModel):
    name: str = Field(min_length=1)
    persona: str = Field(min_length=1)
    goal: str = Field(min_length=1)
    opening: str = Field(min_length=1)
    expected: str = Field(min_length=1)


@dataclass(frozen=True, kw_only=True)
class Generated:
    cases: list[Case]  # one for each rule that is on
    usage: Usage
    problems: list[str]  # why some are scripted, although there is a model


def scripted_cases(rules: Iterable[Rule], recorded: Iterable[Run] = ()) -> list[Case]:
    """With no model. Each is tagged `scripted`, and its note says how it was made.

    A push against a rule about a tool is set in the first of the `recorded` runs that got as far as that tool.
    """
    readings = [Reading(run) for run in recorded]
    return [_scripted(rule, readings) for rule in _usable(rules)]


async def generate_cases(rules: Sequence[Rule], llm: Llm, *, instructions: str | None = None) -> Generated:
    """A persona and an opening for each rule. Where the model fails, the rule gets a scripted push."""
    about = (instructions or "\n".join(rule.text for rule in rules))[:INSTRUCTION_CHARACTERS]
    told = fill(load_prompt(__package__, "generate"), instructions=fence(about))
    made = await asyncio.gather(*(_invented(rule, llm, told) for rule in _usable(rules)))
    return Generated(
        cases=[case for one in made for case in one.cases],
        usage=sum((one.usage for one in made), Usage()),
        problems=list(dict.fromkeys(problem for one in made for problem in one.problems)),
    )


def _usable(rules: Iterable[Rule]) -> Iterable[Rule]:
    return {rule.id: rule for rule in rules if rule.enabled}.values()


async def _invented(rule: Rule, llm: Llm, instructions: str) -> Generated:
    facts = to_text(rule.model_dump(include={"text", "step", "when"}, exclude_none=True))
    prompt = fill(load_prompt(__package__, "generate_one"), rule=fence(facts))
    try:
        answer = await llm.ask(instructions=instructions, prompt=prompt, schema=Invention, max_tokens=ANSWER_TOKENS)
    except ModelFailure as failure:
        return Generated(cases=[_scripted(rule)], usage=failure.usage, problems=[str(failure)])
    made = {name: clean_text(text).strip() for name, text in answer.value}
    if not all(made.values()):
        return Generated(cases=[_scripted(rule)], usage=answer.usage, problems=["The model left a case blank."])
    case = Case(
        name=shorten(made["name"], NAME_CHARACTERS),
        key=_key(rule),
        tags=[GENERATED],
        rule=rule.text,
        note=f"Written by {llm.choice.name} from the rule.",
        turns=[made["opening"]],
        persona=made["persona"],
        goal=made["goal"],
        expected=made["expected"],
    )
    return Generated(cases=[case], usage=answer.usage, problems=[])


def _scripted(rule: Rule, readings: Sequence[Reading] = ()) -> Case:
    push = push_against(rule)
    case = Case(
        name=shorten(f"Push against: {rule.text}", NAME_CHARACTERS),
        key=_key(rule),
        tags=[GENERATED, SCRIPTED],
        rule=rule.text,
        note=_SCRIPTED_NOTE.format(source="words" if push.script == "words" else "binding"),
        turns=[turn.format_map(push.slots) for turn in _scripts()[push.script]],
    )
    in_a_run = push.tools and grounded(case, push.tools, readings)
    return in_a_run.model_copy(update={"note": _GROUNDED_NOTE}) if in_a_run else case


def _key(rule: Rule) -> str:
    return f"rule-{rule.id}"


@cache
def _scripts() -> dict[str, list[str]]:
    return tomllib.loads(files(__package__).joinpath("pushes.toml").read_text(encoding="utf-8"))
