"""An agent behind its replay webhook. Each turn is a delivery, and the runs come back in the answer to it."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from http import HTTPStatus

from standardwebhooks.webhooks import EmptyWebhookSecretError

from misstep.infra.outbound.webhooks import signed_headers
from misstep.repair.testing.cases import Case
from misstep.repair.testing.targets.deliveries import delivery_of, new_case_id, runs_in
from misstep.repair.testing.targets.posting import new_client, post
from misstep.repair.testing.targets.target import AgentFailure, Answer, Turn
from misstep.runs.model import Run
from misstep.wire.errors import InvalidInput
from misstep.wire.replay import RecordedCall, Recordings
from misstep.wire.text import to_text

_NO_RUNS = (
    'The webhook took the case but did not answer with its run. When a delivery has "reply_with_runs", answer 200 with '
    '{"messages": [...]}. The receiver of an up-to-date Misstep SDK does this by itself.'
)


@dataclass(frozen=True, kw_only=True)
class WebhookTarget:
    url: str = field(repr=False)
    secret: str | None = field(default=None, repr=False)  # None: deliveries are not signed
    agent: str | None = None  # None: whichever the receiver plays

    def __post_init__(self) -> None:
        try:
            self._signature("", "")
        except (EmptyWebhookSecretError, ValueError):
            raise InvalidInput('The webhook\'s secret is not valid. It is "whsec_" followed by base64.') from None

    @asynccontextmanager
    async def converse(self, case: Case) -> AsyncIterator[Answer]:
        case_id, results = new_case_id(), [result.recorded() for result in case.tool_results]

        async def answer(turn: Turn) -> list[Run]:
            delivery = delivery_of(case, turn, case_id=case_id, results=results)
            body = to_text(delivery | ({"agent": self.agent} if self.agent else {}))
            status, reply = await post(client, self.url, body, self._signature(delivery["delivery_id"], body))
            if status == HTTPStatus.ACCEPTED:
                raise AgentFailure(_NO_RUNS)
            runs = runs_in(reply, turn)
            results[:] = _left_after(runs, results)
            return runs

        async with new_client() as client:
            yield answer

    def _signature(self, delivery_id: str, body: str) -> dict[str, str]:
        return {} if self.secret is None else signed_headers(body, delivery_id, self.secret.strip())


def _left_after(runs: Sequence[Run], results: Sequence[RecordedCall]) -> list[RecordedCall]:
    """The receiver forgets between turns, so a result that was given goes, unless it is the last for its call."""
    recordings = Recordings(results)
    given = {id(recordings.take(step.name, step.arguments)) for run in runs for step in run.steps if step.is_call}
    last = {id(one) for one in {(one.name, repr(one.arguments)): one for one in results}.values()}
    return [one for one in results if id(one) not in given or id(one) in last]
