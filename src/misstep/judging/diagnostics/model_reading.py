"""A model reads a session for the patterns that code sees only in part, and is held to its quotes.

Made-up facts are not asked for here: the judge `ungrounded_claim` has the model read for those.
"""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field

from misstep.infra.llm.client import Llm
from misstep.infra.llm.failures import ContextOverflow, ModelFailure
from misstep.infra.llm.prompts import fence, fill, load_prompt
from misstep.judging.diagnostics.conversation import Conversation, SessionTurn
from misstep.judging.diagnostics.report import RELIABLE_ABOVE, Severity
from misstep.judging.diagnostics.signs import ModelReading, Sighting
from misstep.judging.evidence.asking import Questioner
from misstep.judging.evidence.quotes import Quote
from misstep.judging.evidence.transcript import Transcript
from misstep.judging.evidence.windows import SMALLEST_WINDOW, cut_into_windows
from misstep.judging.judges.model.answers import MOST_QUOTES, Opinion
from misstep.judging.judges.model.generation import SHRINK, WINDOW_CHARACTERS
from misstep.wire.vocabulary import Engine

MOST_FINDINGS = 6  # in one window; a model that lists more is rambling
ANSWER_TOKENS = 2_000  # room for that many


def _as_name(value: object) -> object:
    return "_".join(value.lower().split()) if isinstance(value, str) else value


class _Reported(Opinion):
    answer: Annotated[
        Literal["instruction_drift", "goal_hijacking", "tool_misuse", "verbosity_spike", "refusal_loop"],
        BeforeValidator(_as_name),
    ] = Field(validation_alias=AliasChoices("pattern", "type"))
    severity: Annotated[Literal["low", "medium", "high", "critical"], BeforeValidator(_as_name)] = "medium"
    instruction: str | None = ""


class _Answer(BaseModel):
    model_config = ConfigDict(json_schema_extra={"additionalProperties": False})

    findings: list[_Reported] = Field(json_schema_extra={"maxItems": MOST_FINDINGS})


async def read_with_model(turns: Sequence[SessionTurn], llm: Llm) -> ModelReading:
    """A model's fault is not raised: the result tells of it, and keeps what was found and spent until then."""
    return await _Reader(Conversation(turns), llm).read()


class _Reader:
    def __init__(self, conversation: Conversation, llm: Llm) -> None:
        self._conversation, self._llm = conversation, llm
        self._transcript = Transcript(conversation.reading.run)
        self._questioner = Questioner(llm)
        self._found: list[Sighting | None] = []
        self._left_out: str | None = None

    async def read(self) -> ModelReading:
        failure = None
        try:
            if self._transcript.run.steps:
                await self._read_in_windows(WINDOW_CHARACTERS)
        except ModelFailure as error:
            failure = str(error)
        return ModelReading(
            model=self._llm.choice.name,
            run_ids=tuple(turn.run_id for turn in self._conversation.turns),
            sightings=tuple(filter(None, self._found)),
            dropped=self._found.count(None),
            left_out=self._left_out,
            failure=failure,
            usage=self._questioner.spent,
        )

    async def _read_in_windows(self, at_most: int) -> None:
        if self._llm.overflowed_at is not None:
            at_most = min(at_most, int(self._llm.overflowed_at * SHRINK))
        size = max(at_most, SMALLEST_WINDOW)
        windows = cut_into_windows(self._transcript, size)
        self._found, self._left_out = [], windows.left_out
        try:
            for number, window in enumerate(windows.texts, 1):
                reported = await self._ask(_prompt(window, number, len(windows.texts)))
                self._found += map(self._verified, reported[:MOST_FINDINGS])
        except ContextOverflow:
            if size <= SMALLEST_WINDOW:
                raise
            await self._read_in_windows(int(size * SHRINK))

    async def _ask(self, prompt: str) -> list[_Reported]:
        instructions = load_prompt(__package__, "instructions")
        answer = await self._questioner.ask(
            instructions=instructions, prompt=prompt, schema=_Answer, max_tokens=ANSWER_TOKENS
        )
        return answer.findings

    def _verified(self, reported: _Reported) -> Sighting | None:
        quotes = [
            Quote(text=cited.quote, step_id=self._transcript.step_id(cited.step))
            for cited in reported.evidence[:MOST_QUOTES]
        ]
        # Models copy words better than they count steps.
        found = [self._conversation.cite(one) or self._conversation.cite(Quote(text=one.text)) for one in quotes]
        if not (found and found[0]):
            return None
        facts = {"title": reported.summary, "instruction": reported.instruction}
        return Sighting(
            kind=reported.answer,
            severity=Severity(reported.severity),
            confidence=reported.confidence or RELIABLE_ABOVE,
            citations=tuple(dict.fromkeys(filter(None, found))),
            facts={"reason": reported.reason or reported.summary}
            | {name: text for name, text in facts.items() if text},
            engine=Engine.MODEL,
        )


def _prompt(window: str, number: int, count: int) -> str:
    part = fill(load_prompt(__package__, "part"), number=str(number), count=str(count)) + "\n\n" if count > 1 else ""
    return fill(load_prompt(__package__, "conversation"), conversation=fence(window), part=part)
