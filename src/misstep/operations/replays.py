"""Reading replays, and what an agent's replay receiver reports."""

from pydantic import Field

from misstep.accounts.callers import Role
from misstep.operations.operation import Call, Effect, operation
from misstep.repair.replay import arrivals, views
from misstep.repair.replay.loading import find_play
from misstep.repair.replay.plays import Player, Report
from misstep.repair.replay.starting import available_players
from misstep.wire.errors import NotFound
from misstep.wire.replay import REPORT_PATH, Ending
from misstep.wire.shapes import Done, Name, Number, OneAgent, Request, Shape


class OneReplay(Request):
    id: Number


class Players(Shape):
    players: list[Player]


class ReportCase(Request):
    case_id: Name = Field(description="As the delivery gave it.")
    ending: Ending
    detail: str | None = Field(None, max_length=2_000, description="What went wrong, as a sentence.")
    runs: Number = Field(0, description="How many runs were sent for the case. Grading waits for them.")


@operation("GET /eval/replays/{id}", Effect.READ, Role.VIEWER)
def get_replay(call: Call, request: OneReplay) -> views.Replay:
    """Read a replay's progress and result, and each case with the change and without it."""
    with call.read() as tx:
        replay = views.get_replay(tx, request.id)
    call.reach(replay.agent)
    return replay


@operation("GET /eval/replay-players", Effect.READ, Role.VIEWER)
def get_replay_players(call: Call, request: OneAgent) -> Players:
    """Learn who would play an agent's cases: a model, the agent itself through its webhook, both or neither."""
    with call.read() as tx:
        return Players(players=available_players(tx, call.agent(tx, request.agent).id))


@operation(f"POST {REPORT_PATH}", Effect.WRITE, Role.INGEST)
def report_replay_case(call: Call, request: ReportCase) -> Done:
    """Say how the playing of a delivered case ended. Optional, unless the 202 said `will_report`."""
    with call.write() as tx:
        play = find_play(tx, request.case_id)
        if play is None or play.player is not Player.AGENT:
            raise NotFound(f'No case "{request.case_id}" was delivered. Send "case_id" as the delivery gave it.')
        call.reach(play.agent)
        arrivals.note_report(tx, play, Report.model_validate(request))
    return Done()
