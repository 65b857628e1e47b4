"""Having a model draft what the evidence alone does not give."""

import asyncio
import logging

from pydantic import BaseModel, ConfigDict

from misstep.infra.installation import Installation
from misstep.infra.llm.failures import ModelFailure
from misstep.infra.llm.prompts import fence, fill, load_prompt
from misstep.infra.models import ModelAccess
from misstep.infra.spend import Meter, metered
from misstep.judging.evidence.transcript import Transcript, clip
from misstep.repair.fixes.draft import Drafter, EntryChange, FixDraft, Handoff, Lever
from misstep.repair.fixes.failing import Failing, Sample
from misstep.repair.fixes.lever import Diagnosis
from misstep.wire.memory import EntryType
from misstep.wire.text import parse_json

PURPOSE = "drafting fixes"
RUNS_SHOWN, RUN_CHARACTERS = 3, 5_000  # so that the prompt fits a small model's context
ANSWER_TOKENS = 1_500

log = logging.getLogger(__name__)


class _Answer(BaseModel):
    model_config = ConfigDict(json_schema_extra={"additionalProperties": False})

    text: str
    steps: list[str]
    note: str


def redraft(
    installation: Installation, model: ModelAccess, failing: Failing, diagnosis: Diagnosis, draft: FixDraft
) -> FixDraft:
    """A value that the tools gave needs no model. With the cap reached or the model at fault, the draft stays."""
    if diagnosis.corrections or diagnosis.lever is Lever.UNDETERMINED:
        return draft
    present = draft.handoff.model_dump_json(exclude={"system_prompt"}) if draft.handoff else draft.entries[0].text
    prompt = fill(
        load_prompt(__package__, "draft"),
        diagnosis=fence("\n".join([failing.rule, *diagnosis.reasons])),
        runs="\n".join(fence(_shown(sample)) for sample in diagnosis.explained[:RUNS_SHOWN]),
        draft=fence(present),
        task=load_prompt(__package__, f"task_{diagnosis.lever}"),
    )
    estimate = model.estimate(len(prompt) // 3, ANSWER_TOKENS // 3)
    with metered(installation, purpose=PURPOSE, model=model.name, estimates=[estimate]) as meter:
        try:
            return _applied(draft, asyncio.run(_ask(model, prompt, meter))) if meter.granted else draft
        except (ModelFailure, ValueError) as failure:
            log.warning("A fix was drafted from the evidence alone: %s", failure)
            return draft


def _shown(sample: Sample) -> str:
    return f"{clip(Transcript(sample.run).whole(), RUN_CHARACTERS)}\n\nThe judge's reason: {sample.reason}"


async def _ask(model: ModelAccess, prompt: str, meter: Meter) -> _Answer:
    instructions = load_prompt(__package__, "instructions")
    try:
        async with model.open() as llm:
            answer = await llm.ask(instructions=instructions, prompt=prompt, schema=_Answer, max_tokens=ANSWER_TOKENS)
    except ModelFailure as failure:
        meter.add(failure.usage)
        raise
    meter.add(answer.usage)
    return answer.value


def _applied(draft: FixDraft, answer: _Answer) -> FixDraft:
    """Raises `ValueError` if the answer makes no valid draft."""
    if not (text := answer.text.strip()):
        return draft
    by_model = {"drafter": Drafter.MODEL, "asks": None}
    if old := draft.handoff:
        has_rules = old.system_prompt and draft.recorded_prompt and answer.steps
        prompt = "\n".join([(draft.recorded_prompt or "").rstrip(), "", *answer.steps]) if has_rules else None
        handoff = Handoff(change=text, where=answer.note or old.where, system_prompt=prompt or old.system_prompt)
        return draft.model_copy(update=by_model | {"handoff": handoff})
    entry = _rewritten(draft.entries[0], text, answer)
    return draft.model_copy(update=by_model | {"entries": [entry]}) if entry.changes else draft


def _rewritten(entry: EntryChange, text: str, answer: _Answer) -> EntryChange:
    if entry.type is EntryType.PROCEDURE:
        value: object = {"goal": text, "steps": answer.steps, "verify": answer.note or None}
    else:
        value = text if isinstance(entry.value, str) else parse_json(text)
    return EntryChange.model_validate({**dict(entry), "value": value})
