"""What the model is told. Whatever a run, a page or a tool wrote is fenced off as data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from misstep.assistant import own_tools
from misstep.assistant.notes import Note
from misstep.assistant.places import Place
from misstep.assistant.shapes import ExchangeStatus, Mode, StepStatus, Topic
from misstep.assistant.standing import Standing
from misstep.assistant.things import topic_of
from misstep.assistant.toolbox import Toolbox
from misstep.assistant.tools import TOOLS, Tool
from misstep.infra.llm.dialogue import Asked, Dialogue, Message, Returned, Said
from misstep.infra.llm.prompts import fence, fill, load_prompt
from misstep.infra.store.transaction import Row
from misstep.operations.for_models.cutting import as_json
from misstep.wire.text import parse_json, shorten

# Characters for results, and a quarter as many again for earlier answers. Each is tried while the context overflows.
ROOMS = (120_000, 24_000, 4_000, 800)
STUMP = 200  # what is left of a result that there is no room for

_DEEP_ONLY = (own_tools.plan, own_tools.run_code)
_TOPICS_OF_PAGES = {
    "runs": [Topic.RUNS],
    "run": [Topic.RUNS],
    "sessions": [Topic.RUNS],
    "judges": [Topic.JUDGES],
    "judge_editor": [Topic.JUDGES],
    "behavior": [Topic.JUDGES],
    "behaviors": [Topic.BEHAVIORS],
    "incident": [Topic.BEHAVIORS],
    "incidents": [Topic.INCIDENTS, Topic.BEHAVIORS],
    "alerts": [Topic.INCIDENTS],
    "alert": [Topic.INCIDENTS],
    "fixes": [Topic.FIXES],
    "suites": [Topic.TESTS],
    "rules": [Topic.RULES],
    "automations": [Topic.AUTOMATIONS],
    "memory": [Topic.MEMORY],
}


@dataclass(frozen=True, kw_only=True)
class Prompter:
    standing: Standing
    toolbox: Toolbox
    notes: Sequence[Note]

    def dialogue(self, room: int) -> Dialogue:
        results = _fitted(self.standing.steps, room)
        messages = [*self._history(room // 4), Asked(self._question(results)), *self._moves(results)]
        limit = self.standing.limit_reached
        if limit:
            messages.append(Asked(load_prompt(__package__, "answer_now")))
        tools = [tool.offer() for tool in self._tools()]
        return Dialogue(
            instructions=self._instructions(),
            messages=messages,
            tools=tools,
            most_calls=0 if limit else self.standing.limits.calls - len(self.standing.calls),
        )

    def _instructions(self) -> str:
        return fill(
            load_prompt(__package__, "instructions"),
            mode=load_prompt(__package__, self.standing.exchange.mode),
            role=self.toolbox.call.caller.role if self.toolbox.may_write else "viewer",
            today=f"{self.standing.now:%A %Y-%m-%d}",
        )

    def _tools(self) -> Iterator[Tool]:
        topics, fast = {None, *self._topics()}, self.standing.exchange.mode is Mode.FAST
        for tool in TOOLS.values():
            if tool.topic in topics and self.toolbox.permits(tool) and not (fast and tool.operation in _DEEP_ONLY):
                yield tool

    def _topics(self) -> Iterator[Topic | None]:
        """Those of the page, of the pins, and of what the model has opened or used."""
        if place := self.standing.place:
            yield from _TOPICS_OF_PAGES.get(place.kind, [])
        yield from (topic_of(pin.kind) for pin in self.standing.conversation.pins)
        for step in self.standing.steps:
            if step.tool == own_tools.open_tools.name and step.status is StepStatus.DONE:
                yield from map(Topic, parse_json(step.arguments)["topics"])
            elif step.tool in TOOLS:
                yield TOOLS[step.tool].topic

    def _history(self, room: int) -> list[Message]:
        """The latest exchanges that fit. What their tools returned is left out, and can be read again."""
        messages: list[Message] = []
        for exchange in reversed(self.standing.earlier):
            writes = [step for step in self.standing.earlier_writes if step.exchange_id == exchange.id]
            done = [f"({step.tool} {shorten(step.arguments, STUMP)}: {step.status})" for step in writes]
            ending = [] if exchange.status is ExchangeStatus.ANSWERED else [f"(This answer {exchange.status}.)"]
            said = "\n".join([*done, exchange.answer, *ending]).strip()
            room -= len(exchange.question) + len(said)
            if room < 0:
                break
            messages[:0] = [Asked(exchange.question), Said(said)]
        return messages

    def _question(self, results: dict[int, str]) -> str:
        exchange, pins = self.standing.exchange, self.standing.conversation.pins
        context = {
            "agent": exchange.agent,
            "page": exchange.page and _page(exchange),
            "pinned": [pin.model_dump(exclude_none=True) for pin in pins],
            "quoted_by_the_person": exchange.quotes,
            "notes": [{"id": note.id, "name": note.name} for note in self.notes],
        }
        read = [f"{step.tool} {step.arguments}\n{results[step.id]}" for step in self.standing.steps if not step.move]
        data = "\n\n".join([as_json({name: value for name, value in context.items() if value}), *read])
        return fill(load_prompt(__package__, "question"), context=fence(data), question=exchange.question)

    def _moves(self, results: dict[int, str]) -> Iterator[Message]:
        for number, native in sorted(self.standing.moves.items()):
            yield Said("", native)
            for step in self.standing.steps:
                if step.move == number:
                    heading = "" if step.status is StepStatus.DONE else f"The call was {step.status}.\n"
                    yield Returned(call_id=step.call_id, name=step.tool, text=heading + fence(results[step.id]))


def _page(exchange: Row) -> dict[str, object]:
    page, place = exchange.page, Place.of(exchange.page.path)
    parts = {
        "kind": place.kind,
        "title": page.title,
        "id": place.id,
        "focused_step": place.step,
        "filters": place.filters,
        "window": place.window,
        "charts": [chart.model_dump() for chart in page.charts],
        "unsaved": page.unsaved,
    }
    return {name: value for name, value in parts.items() if value}


def _fitted(steps: Sequence[Row], room: int) -> dict[int, str]:
    """The newest results stay whole."""
    results = {}
    for step in reversed(steps):
        text, kept = step.result or "", max(room, STUMP)
        results[step.id] = text if len(text) <= kept else f"{text[:kept]}…[cut to fit your context]"
        room -= len(text)
    return results
