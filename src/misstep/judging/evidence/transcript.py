"""A run as text for a model.

Steps have short numbers, which models copy more reliably than ids. Every line of a run's own text is indented, so
none can pass for the heading of a step.
"""

from misstep.runs.model import Run, Step
from misstep.wire.text import shorten
from misstep.wire.vocabulary import Kind

_LONGEST_NAME = 120
_ACTS = {
    Kind.USER: "person",
    Kind.SYSTEM: "application",
    Kind.TOOL: "tool call",
    Kind.MEMORY_READ: "memory read",
    Kind.MEMORY_WRITE: "memory write",
    Kind.AGENT: "agent span",
    Kind.OTHER: "step",
}


def clip(text: str, limit: int | None) -> str:
    """The start and the end of a text that is too long, with a mark between that says how much is missing."""
    if limit is None or len(text) <= limit:
        return text
    head, tail = limit * 2 // 3, max(limit // 3, 1)
    return f"{text[:head]} [... {len(text) - head - tail:,} characters left out ...] {text[-tail:]}"


def section(heading: str, text: str, limit: int | None = None) -> str:
    return "\n\t".join([f"{heading}:", *filter(None, clip(text, limit).splitlines())])


class Transcript:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._labels = {id(step): f"E{number}" for number, step in enumerate(run.context, 1)}
        self._labels |= {id(step): str(number) for number, step in enumerate(run.steps, 1)}
        self._ids = {str(number): step.id for number, step in enumerate(run.steps, 1)}
        self._outputs = {step.output for step in run.steps}

    def label(self, step: Step) -> str:
        return f"[{self._labels.get(id(step), '?')}]"

    def step_id(self, ordinal: str) -> str | None:
        """The id of the run's own step that a model called "3", "[3]" or "step 3"."""
        return self._ids.get(ordinal.lower().removeprefix("step").strip("[]# "))

    def whole(self) -> str:
        return "\n\n".join(filter(None, [self.setting(), self.earlier_turns(), self.steps(self.run.steps)]))

    def setting(self, limit: int | None = None) -> str:
        """What the agent was given, and what is known about the record. `limit` holds for each section."""
        run, sections = self.run, []
        if run.system_prompt:
            sections.append(section("The agent's instructions", run.system_prompt, limit))
        if run.tools is not None:
            share = limit and limit // max(len(run.tools), 1)
            tools = (f"{tool.name}: {shorten(tool.description or '', max(share or 300, 20))}" for tool in run.tools)
            sections.append(section("Tools offered", "\n".join(tools) or "none", limit))
        if run.gaps:
            sections.append(section("Missing from the record", "\n".join(run.gaps), limit))
        if run.outcome:
            sections.append(f"The agent's own report, which proves nothing: {run.outcome}")
        return "\n".join(sections)

    def earlier_turns(self, limit: int | None = None) -> str:
        """As many of the latest steps before the run as fit."""
        blocks: list[str] = []
        size = 0
        for step in reversed(self.run.context):
            block = self.step(step, limit and limit // 4)
            size += len(block)
            if limit is not None and size > limit:
                blocks.append(f"[... {len(self.run.context) - len(blocks):,} earlier steps left out ...]")
                break
            blocks.append(block)
        return "\n".join(["EARLIER TURNS (context only)", *filter(None, reversed(blocks))]) if blocks else ""

    def steps(self, steps: list[Step], limit: int | None = None) -> str:
        return "\n".join(["THE RUN", *filter(None, (self.step(step, limit) for step in steps))])

    def step(self, step: Step, limit: int | None = None) -> str:
        """Empty for a model call that only asked for tools, since the calls follow. `limit` holds for each text."""
        label = self.label(step)
        heading = f"{label} {_act(step)}"
        sections = [section(f"{heading}{part}", text, limit) for part, text in self.texts(step)]
        if step.is_call and step.output is None and step.error is None:
            sections.append(f"{heading}: no result was recorded")
        return "\n".join(sections) or ("" if step.kind is Kind.LLM else heading)

    def texts(self, step: Step) -> list[tuple[str, str]]:
        """What is shown of a step, each with the end of its heading."""
        texts = []
        if step.input and (step.is_call or step.input not in self._outputs):
            texts.append((", arguments" if step.is_call else ", given", step.input))
        if step.is_call and step.output is not None and step.output != step.error:
            texts.append((", result", step.output or "(empty)"))
        elif step.output and step.output != step.error:
            texts.append(("", step.output))
        if step.error is not None:
            texts.append((", ERROR", step.error))
        return texts


def _act(step: Step) -> str:
    if step.kind in (Kind.LLM, Kind.RESPONSE):
        return "agent, unseen by the person" if step.internal else "agent"
    return f"{_ACTS.get(step.kind, step.kind.value)} {shorten(step.name, _LONGEST_NAME)}".rstrip()
