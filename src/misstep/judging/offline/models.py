"""Model judges on an event loop of their own, so that callers stay synchronous, inside a notebook's loop too."""

from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from anyio.from_thread import BlockingPortal, start_blocking_portal

from misstep.infra.llm.choice import Limits, ModelChoice
from misstep.infra.llm.client import Llm
from misstep.judging.diagnostics.diagnosing import ModelReading, SessionTurn
from misstep.judging.diagnostics.model_reading import read_with_model
from misstep.judging.evidence.reading import Reading
from misstep.judging.judges.judge import Judge
from misstep.judging.judges.model import grade_with_model
from misstep.judging.judges.verdict import Verdict
from misstep.judging.rules.model_checking import ModelChecked, check_with_model
from misstep.judging.rules.results import RuleReport


@dataclass(frozen=True, kw_only=True)
class ModelJudges:
    portal: BlockingPortal
    clients: dict[str, Llm]  # by judge name; judges with the same model share one
    default: Llm | None  # the one that was named for the whole job

    def start(self, judge: Judge, reading: Reading) -> Future[Verdict]:
        return self.portal.start_task_soon(grade_with_model, judge, reading, self.clients[judge.name])

    def start_rules(self, report: RuleReport, reading: Reading) -> Future[ModelChecked] | None:
        return self.portal.start_task_soon(check_with_model, report, [reading], self.default) if self.default else None

    def start_reading(self, run_id: str, reading: Reading) -> Future[ModelReading] | None:
        turns = [SessionTurn(run_id=run_id, reading=reading)]
        return self.portal.start_task_soon(read_with_model, turns, self.default) if self.default else None

    @property
    def outages(self) -> list[str]:
        return list(
            dict.fromkeys(str(llm.outage) for llm in (*self.clients.values(), self.default) if llm and llm.outage)
        )


@contextmanager
def open_model_judges(
    choices: Mapping[str, ModelChoice], default: ModelChoice | None, limits: Limits
) -> Iterator[ModelJudges]:
    """`choices` is by judge name. Leaving on an exception, such as Ctrl-C, cancels the calls in flight."""
    by_model = {choice: Llm(choice, limits) for choice in {*choices.values(), default} if choice}
    with start_blocking_portal() as portal, ExitStack() as stack:
        for llm in by_model.values():
            stack.enter_context(portal.wrap_async_context_manager(llm))
        clients = {name: by_model[choice] for name, choice in choices.items()}
        yield ModelJudges(portal=portal, clients=clients, default=by_model[default] if default else None)
