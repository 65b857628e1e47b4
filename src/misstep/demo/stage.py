"""All that a scene of the story can see and change."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass

from misstep import pipeline
from misstep.accounts.callers import Caller, Role
from misstep.demo.agent import CANDIDATE, STABLE, SupportAgent
from misstep.demo.clock import StoryClock
from misstep.demo.customers import next_visit
from misstep.demo.model import ScriptedModel
from misstep.demo.shop import Shop
from misstep.infra.installation import Installation
from misstep.infra.jobs.runner import run_due
from misstep.operations.fixes import list_fixes
from misstep.operations.operation import Call
from misstep.sdk.client import Misstep
from misstep.sdk.replaying import Case
from misstep.wire.errors import Unavailable

AGENT = "shop/support"
SEED = 7
FLUSH_SECONDS = 120  # only a stuck server takes that long
REPLAY_POLL_SECONDS = 0.03

# Housekeeping would be due after every simulated hour. It is done once, as the story ends.
_UNSCHEDULED = [job for job in pipeline.JOBS if not job.every]


class Stage:
    def __init__(self, installation: Installation, clock: StoryClock, client: Misstep) -> None:
        self.clock, self.client = clock, client
        self.call = Call(installation, Caller(name="demo", role=Role.ADMIN))
        self.chance = random.Random(SEED)
        self.shop = Shop(clock, self.chance)
        model = ScriptedModel(clock, self.chance)
        self.agents = {
            version: SupportAgent(client, self.shop, model, version=version) for version in (STABLE, CANDIDATE)
        }
        self.candidate_share = 0.0  # of the conversations

    def serve_customer(self, about: str = "") -> None:
        visit = next_visit(self.shop, self.chance, about=about)
        agent = self.agents[CANDIDATE if self.chance.random() < self.candidate_share else STABLE]
        for turn, message in enumerate(visit.messages):
            self.clock.wait(self.chance.uniform(12, 70) if turn else 0)
            agent.answer(
                message, earlier=visit.messages[:turn], session_id=visit.session_id, attributes=visit.attributes
            )

    def settle(self) -> None:
        """Let Misstep take in what was sent, and do the work that follows from it."""
        deadline = time.monotonic() + FLUSH_SECONDS
        while self.client.flush(FLUSH_SECONDS) and time.monotonic() < deadline:
            run_due(self.call.installation, _UNSCHEDULED)
            if not self.call(list_fixes, status="testing", limit=1).items:
                return
            time.sleep(REPLAY_POLL_SECONDS)  # the story's time stands still while the agent replays
        raise Unavailable("The demo's agent could not deliver its runs to the demo's server.")

    def replay(self, task_input: str, case: Case, version: str | None = None) -> str:
        """Answer a replayed case. Its model has a clock and dice of its own, so that the story stays the same."""
        model = ScriptedModel(StoryClock(self.clock()), random.Random(SEED))
        newest = CANDIDATE if self.candidate_share else STABLE
        agent = SupportAgent(self.client, self.shop, model, version=version or newest)
        earlier = [turn["content"] for turn in case.earlier_turns if turn["role"] == "user"]
        return agent.answer(task_input, earlier=earlier, attributes=case.attributes)


@dataclass(frozen=True, kw_only=True)
class Scene:
    """Something that happens once. All earlier runs are graded by then."""

    day: int  # from 1
    hour: float  # UTC
    act: Callable[[Stage], None]
