"""A question that is answered with no model. What it reads is recorded, so its citations are checked like any other."""

from typing import Any

from misstep.assistant.citations import as_text, cite
from misstep.assistant.lookups.wording import continued, plain
from misstep.assistant.shapes import Citation, Mention, Pin
from misstep.assistant.standing import Standing
from misstep.assistant.things import reading_of
from misstep.assistant.toolbox import Result, describe
from misstep.operations.for_models.cutting import as_json, fit
from misstep.operations.operation import Call, Operation, Output


class Inquiry:
    def __init__(self, call: Call, standing: Standing) -> None:
        self._call = call
        *earlier, asked = (plain(one.question, one.mentions) for one in (*standing.earlier, standing.exchange))
        self.question = continued(asked, earlier)
        self.cited: list[Citation] = standing.earlier[-1].citations if standing.earlier else []  # by the last answer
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

    def fields_to_read(self, mention: Mention) -> dict[str, Any]:
        return reading_of(self._call, mention)[1]

    def cite_last(self, label: str) -> str:
        """A link to the page of what was read last. For a list or a count of runs, that is the slice."""
        url = self.steps[-1][2].url
        return cite(label, url) if url else as_text(label)
