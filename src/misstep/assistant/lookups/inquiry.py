"""A question that is answered with no model. What it reads is recorded, so its citations are checked like any other."""

from typing import Any

from misstep.assistant.citations import as_text, cite
from misstep.assistant.shapes import Pin
from misstep.assistant.standing import Standing
from misstep.assistant.toolbox import Result, describe
from misstep.operations.for_models.cutting import as_json, fit
from misstep.operations.operation import Call, Operation, Output


class Inquiry:
    def __init__(self, call: Call, standing: Standing) -> None:
        self._call = call
        self.question: str = standing.exchange.question
        self.quotes: list[str] = standing.exchange.quotes
        self.agent: str | None = standing.exchange.agent
        self.place = standing.place
        self.mentions: list[Pin] = standing.exchange.mentions  # of this question
        self.pins: list[Pin] = standing.conversation.pins
        self.now = standing.now
        self.steps: list[tuple[str, str, Result]] = []  # a tool, its arguments and its result

    def __call__(self, operation: Operation[Any, Output], /, **fields: Any) -> Output:
        output = self._call(operation, **fields)
        shown, sources = describe(operation, fields, output)
        arguments = as_json(operation.parse(fields).model_dump(mode="json", exclude_defaults=True))
        result = Result(text=as_json(fit(shown, repeatable=False)), url=shown.get("url"), sources=sources)
        self.steps.append((operation.name, arguments, result))
        return output

    def cite_last(self, label: str) -> str:
        """A link to the page of what was read last. For a list or a count of runs, that is the slice."""
        url = self.steps[-1][2].url
        return cite(label, url) if url else as_text(label)
