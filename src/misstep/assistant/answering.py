"""Carrying an exchange on until it is answered, waits for an approval, or fails."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass

from misstep.assistant.citations import check_citations
from misstep.assistant.code_mode.shelves import shelf_of
from misstep.assistant.conversations import delete_conversation, note_runs, owner_of
from misstep.assistant.exchanges import add_step, end_exchange, lock_exchange, steps_of, update_exchange
from misstep.assistant.limits import FRUITLESS_MOVES
from misstep.assistant.lookups import answer_from_data
from misstep.assistant.lookups.inquiry import Inquiry
from misstep.assistant.operations.notes import list_notes
from misstep.assistant.prompting import Prompter
from misstep.assistant.shapes import ExchangeStatus, Mode, StepStatus
from misstep.assistant.speaking import Speaker
from misstep.assistant.standing import Standing, returned_in
from misstep.assistant.stepping import Stepper
from misstep.assistant.tables import moves
from misstep.assistant.toolbox import Toolbox
from misstep.infra.installation import Installation
from misstep.infra.jobs.backlog import Job, Task
from misstep.infra.llm.dialogue import Move
from misstep.infra.llm.failures import Rejected
from misstep.infra.models import ModelAccess, find_model
from misstep.infra.spend import this_month
from misstep.infra.store.transaction import Tx
from misstep.operations.operation import Call
from misstep.wire.errors import MisstepError, Unavailable

log = logging.getLogger(__name__)

AT_ONCE = 8  # answers in each worker
NO_MODEL = "No model was used. This answer comes straight from the data."
OVER_BUDGET = "No model was used, since this month's spend cap is used up. This answer comes straight from the data."
MODEL_FAILED = "The model failed, so this answer comes straight from the data."
A_BUG = "This is a bug in Misstep. The server's log has the details."

_TO_TAKE = (StepStatus.PLANNED, StepStatus.APPROVED, StepStatus.RUNNING)


def usable_model(tx: Tx) -> ModelAccess | None:
    return None if this_month(tx).over_budget else find_model(tx)


@dataclass(frozen=True)
class Answerer:
    installation: Installation
    exchange_id: int

    def carry_on(self) -> None:
        """Whatever goes wrong, the conversation is kept and the exchange says why."""
        try:
            with self.installation.read() as tx:
                standing, named, usable = Standing.of(tx, self.exchange_id), find_model(tx), usable_model(tx)
            if standing.exchange.status is not ExchangeStatus.ANSWERING:
                return
            if model := named if standing.moves else usable:
                self._by_model(standing, model)
            else:
                self._from_data(standing, OVER_BUDGET if named else NO_MODEL)
        except Unavailable:
            raise
        except MisstepError as problem:
            self._fail(str(problem))
        except Exception:
            log.exception("The assistant failed on exchange %d", self.exchange_id)
            self._fail(A_BUG)

    def _by_model(self, standing: Standing, model: ModelAccess) -> None:
        """An investigation has no conversation in which to ask again, so the data answers for a model that fails."""
        try:
            asyncio.run(self._with_model(model))
        except MisstepError as problem:
            if isinstance(problem, Unavailable) or not standing.conversation.passing:
                raise
            self._from_data(standing, f"{MODEL_FAILED} {problem}")

    def _from_data(self, standing: Standing, notice: str) -> None:
        inquiry = Inquiry(self._call(standing), standing)
        answer = answer_from_data(inquiry)
        with self.installation.write() as tx:
            lock_exchange(tx, self.exchange_id)
            update_exchange(tx, self.exchange_id, model=None)
            for tool, arguments, result in inquiry.steps:
                found = {"result": result.text, "url": result.url, "sources": result.sources}
                add_step(tx, self.exchange_id, tool=tool, arguments=arguments, status=StepStatus.DONE, **found)
                note_runs(tx, standing.conversation.id, result.run_ids)
        self._finish(standing, answer, notice)

    async def _with_model(self, model: ModelAccess) -> None:
        async with model.open() as llm:
            speaker = Speaker(self.installation, llm, self.exchange_id)
            while standing := self._going_on():
                toolbox = self._toolbox(standing)
                if step := next(iter(standing.having(*_TO_TAKE)), None):
                    # In a thread of its own, since some operations start an event loop.
                    await asyncio.to_thread(Stepper(standing=standing, toolbox=toolbox).take, step)
                elif standing.having(StepStatus.WAITING):
                    self._wait()
                elif standing.is_fruitless:
                    last = standing.calls[-1]
                    raise Rejected(
                        f"{model.name} made no usable tool call in {FRUITLESS_MOVES} tries. Its last, to {last.tool}: "
                        f"{last.result.splitlines()[-1]} Ask in other words, or choose a stronger model."
                    )
                else:
                    notes = toolbox.call(list_notes, agent=standing.exchange.agent, limit=200).items
                    if move := await speaker.move(Prompter(standing=standing, toolbox=toolbox, notes=notes)):
                        self._take_in(standing, move, model)

    def _going_on(self) -> Standing | None:
        with self.installation.read() as tx:
            standing = Standing.of(tx, self.exchange_id)
        return standing if standing.exchange.status is ExchangeStatus.ANSWERING else None

    def _call(self, standing: Standing) -> Call:
        with self.installation.read() as tx:
            return Call(self.installation, owner_of(tx, standing.conversation))

    def _toolbox(self, standing: Standing) -> Toolbox:
        conversation = standing.conversation
        shelf = shelf_of((self.installation.settings.home, conversation.id))
        return Toolbox(
            call=self._call(standing), agent=standing.exchange.agent, may_write=not conversation.passing, shelf=shelf
        )

    def _wait(self) -> None:
        """A decision that came since the steps were read must not be slept on."""
        with self.installation.write() as tx:
            answering = lock_exchange(tx, self.exchange_id).status is ExchangeStatus.ANSWERING
            statuses = {step.status for step in steps_of(tx, [self.exchange_id])}
            if answering and StepStatus.WAITING in statuses and statuses.isdisjoint(_TO_TAKE):
                update_exchange(tx, self.exchange_id, status=ExchangeStatus.WAITING)

    def _take_in(self, standing: Standing, move: Move, model: ModelAccess) -> None:
        limit = standing.limit_reached
        if move.calls and not limit:
            self._plan(len(standing.moves) + 1, move)
        elif move.calls:
            raise Rejected(
                f"{model.name} reached this answer's limit of {limit} with no answer. Ask a narrower question."
            )
        elif not move.text.strip():
            raise Rejected(f"{model.name} gave an empty answer. Ask again, or choose another model.")
        elif move.cut_off:
            self._finish(standing, move.text, "The answer ran out of room. Ask it to go on.")
        else:
            # Fast is meant to end at its limit.
            short = limit and standing.exchange.mode is Mode.DEEP_RESEARCH
            self._finish(standing, move.text, f"The research stopped at its limit of {limit}." if short else None)

    def _plan(self, number: int, move: Move) -> None:
        with self.installation.write() as tx:
            if lock_exchange(tx, self.exchange_id).status is ExchangeStatus.ANSWERING:
                tx.execute(moves.insert().values(exchange_id=self.exchange_id, number=number, native=move.native))
                for place, one in enumerate(move.calls):
                    said = {"call_id": one.id, "tool": one.name, "arguments": one.arguments}
                    remark = move.text.strip() if place == 0 else ""
                    add_step(tx, self.exchange_id, move=number, remark=remark or None, **said)
                update_exchange(tx, self.exchange_id, answer="")

    def _finish(self, standing: Standing, answer: str, notice: str | None) -> None:
        with self.installation.read() as tx:
            citations = check_citations(answer.strip(), returned_in(tx, standing.conversation.id))
        with self.installation.write() as tx:
            answered = {"answer": answer.strip(), "citations": citations, "notice": notice}
            end_exchange(tx, self.exchange_id, ExchangeStatus.ANSWERED, **answered)

    def _fail(self, why: str) -> None:
        with self.installation.write() as tx:
            end_exchange(tx, self.exchange_id, ExchangeStatus.FAILED, notice=why)


def task_key(exchange_id: int) -> str:
    """Tasks are cancelled by the start of their keys, and the colon keeps 1 from meaning 12 too."""
    return f"{exchange_id}:"


def _answer(installation: Installation, batch: Sequence[Task]) -> None:
    for task in batch:
        exchange_id = int(task.key.removesuffix(":"))
        with installation.write() as tx:
            conversation = Standing.of(tx, exchange_id).conversation
            if conversation.passing:  # the request that waited for it is long over
                delete_conversation(tx, conversation.id)
                continue
        Answerer(installation, exchange_id).carry_on()


ANSWER = Job(name="answer", run=_answer, concurrency=AT_ONCE)
