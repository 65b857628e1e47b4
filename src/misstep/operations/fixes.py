"""Fixes, and the repair policy that says who ships them."""

from typing import Self

from pydantic import Field, model_validator

from misstep.accounts.callers import Role
from misstep.infra.outbound.webhooks import HttpAddress, masked
from misstep.infra.store.transaction import Tx
from misstep.judging.grading.catalog import judge_named
from misstep.memory.merging import Resolution
from misstep.operations.behaviors import reach_behavior
from misstep.operations.operation import Call, Effect, operation
from misstep.repair.fixes import canary, policy, proof, proposing, records, shipping, testing, verifying, views
from misstep.repair.fixes.draft import Handoff, NewEntry
from misstep.repair.fixes.failing import Origin, origin_of
from misstep.repair.fixes.records import FixRef, Mover
from misstep.repair.fixes.settings import SETTINGS, FixSettings
from misstep.repair.fixes.tables import Policy
from misstep.repair.fixes.views import Fix, FixDetail, FixFilter
from misstep.repair.replay import webhook
from misstep.wire.errors import Conflict, InvalidInput
from misstep.wire.shapes import Moment, Name, Number, OneAgent, Page, Request

MOST_ENTRIES = 20


class ProposeFix(Request):
    agent: Name | None = None
    run_id: Name | None = Field(None, description="A run that a judge failed.")
    judge: Name | None = Field(None, description="Whose fail, if several failed it. Default: the most telling.")
    behavior: Number | None = Field(None, description="Instead of a run: a behavior, whose latest failure is taken.")


class OneFix(Request):
    id: Number = Field(description="The fix's id.")


class MoveFix(OneFix):
    note: str | None = Field(None, max_length=2_000, description="Why, for the timeline.")


class EditFix(MoveFix):
    entries: list[NewEntry] = Field([], max_length=MOST_ENTRIES, description="All that the fix is to write.")
    handoff: Handoff | None = None

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if bool(self.entries) == bool(self.handoff):
            raise ValueError('give either "entries" or "handoff"')
        if len({entry.name for entry in self.entries}) < len(self.entries):
            raise ValueError('"entries" names one entry twice')
        return self


class StartCanary(MoveFix):
    share: float | None = Field(None, ge=0.01, le=0.9, description="Of the live sessions. Default: half.")
    seed: Name | None = Field(None, description="Makes the split repeatable. Whoever knows it can pick their side.")


class UndoFix(MoveFix):
    resolutions: list[Resolution] = Field([], max_length=MOST_ENTRIES, description="One for each merge conflict.")


class ShipFix(UndoFix):
    agent_version: Name | None = Field(None, description="That will carry a handoff. Default: the next new one.")


class DeployFix(MoveFix):
    at: Moment | None = Field(None, description="Since when the change is running. Default: now.")


class AttachFix(OneFix):
    suite: Name = Field("Fixed faults", description="Its name. It is made if there is none.")


class SetRepairPolicy(OneAgent):
    policy: Policy | None = Field(None, description="Default: as it is.")
    replay_webhook: HttpAddress | None = Field(None, description="Left out, it stays as it is. Null removes it.")
    turn_seconds: int | None = Field(None, ge=1, le=3_600, description="That the agent gets for each turn of a case.")
    rotate_secret: bool = False


class RepairPolicy(policy.Readiness):
    agent: str
    replay_webhook: str | None = Field(description="Without its path and query, which may hold a credential.")
    webhook_secret: str | None = Field(None, description="Only in the answer to setting the webhook.")


@operation("GET /eval/fixes", Effect.READ, Role.VIEWER)
def list_fixes(call: Call, request: FixFilter) -> Page[Fix]:
    """List fixes, the newest first."""
    with call.read() as tx:
        return views.list_fixes(tx, call.agent_ids(tx, request.agent), request)


@operation("POST /eval/fixes", Effect.WRITE, Role.EDITOR)
def propose_fix(call: Call, request: ProposeFix) -> FixDetail:
    """Draft a fix from a run that a judge failed, with its lever and prediction. A fault has one open fix."""
    with call.read() as tx:
        origin = _origin(call, tx, request)
    fix = proposing.propose(call.installation, origin, Mover(call.caller.name), "Proposed from a failing run.")
    with call.read() as tx:
        return _detail(tx, fix)


@operation("GET /eval/fixes/{id}", Effect.READ, Role.VIEWER)
def get_fix(call: Call, request: OneFix) -> FixDetail:
    """Read a fix: its draft, prediction, test, canary and timeline."""
    with call.read() as tx:
        return views.detail_of(tx, _reach(call, tx, request.id))


@operation("PATCH /eval/fixes/{id}", Effect.WRITE, Role.EDITOR)
def edit_fix(call: Call, request: EditFix) -> FixDetail:
    """Replace a fix's draft. That voids its test and its canary."""
    with call.write() as tx:
        fix = _reach(call, tx, request.id)
        return _detail(tx, testing.edit_draft(tx, fix.id, request.entries, request.handoff, _mover(call, request)))


@operation("POST /eval/fixes/{id}/test", Effect.WRITE, Role.EDITOR)
def replay_fix(call: Call, request: MoveFix) -> FixDetail:
    """Start the test: replay the fix's failing and passing runs, with it and without. Read the fix for the result."""
    with call.read() as tx:
        fix = _reach(call, tx, request.id)
    proposing.take_in_new_runs(call.installation, fix)
    with call.write() as tx:
        return _detail(tx, testing.start_test(tx, fix.id, _mover(call, request)))


@operation("POST /eval/fixes/{id}/canary", Effect.WRITE, Role.EDITOR)
def start_canary(call: Call, request: StartCanary) -> FixDetail:
    """Have a fixed share of live sessions read a tested fix, and compare them with the rest."""
    with call.write() as tx:
        fix, by = _reach(call, tx, request.id), _mover(call, request)
        return _detail(tx, canary.start_canary(tx, fix.id, by, share=request.share, salt=request.seed))


@operation("POST /eval/fixes/{id}/ship", Effect.WRITE, Role.EDITOR)
def ship_fix(call: Call, request: ShipFix) -> FixDetail:
    """Merge a tested fix into the agent's memory, or mark a handoff as handed off."""
    with call.write() as tx:
        fix, by = _reach(call, tx, request.id), _mover(call, request)
        shipped = shipping.ship(tx, fix.id, by, resolutions=request.resolutions, agent_version=request.agent_version)
        return _detail(tx, shipped)


@operation("POST /eval/fixes/{id}/deployed", Effect.WRITE, Role.EDITOR)
def mark_fix_deployed(call: Call, request: DeployFix) -> FixDetail:
    """Say that a handoff's change is running, if no new agent version will show it. Its verification then begins."""
    with call.write() as tx:
        fix = _reach(call, tx, request.id)
        return _detail(tx, verifying.mark_deployed(tx, fix.id, _mover(call, request), at=request.at))


@operation("POST /eval/fixes/{id}/rollback", Effect.WRITE, Role.EDITOR)
def roll_back_fix(call: Call, request: UndoFix) -> FixDetail:
    """Have memory say again what it said before the fix. Nothing is deleted."""
    with call.write() as tx:
        fix = _reach(call, tx, request.id)
        return _detail(tx, shipping.roll_back(tx, fix.id, _mover(call, request), resolutions=request.resolutions))


@operation("POST /eval/fixes/{id}/dismiss", Effect.WRITE, Role.EDITOR)
def dismiss_fix(call: Call, request: MoveFix) -> FixDetail:
    """Close a fix without shipping it."""
    with call.write() as tx:
        return _detail(tx, shipping.dismiss(tx, _reach(call, tx, request.id).id, _mover(call, request)))


@operation("POST /eval/fixes/{id}/attach", Effect.WRITE, Role.EDITOR)
def attach_fix(call: Call, request: AttachFix) -> FixDetail:
    """Pin a fix's runs as cases of a suite, to check again at any time."""
    with call.write() as tx:
        fix = _reach(call, tx, request.id)
        proof.attach(tx, fix.id, request.suite, Mover(call.caller.name))
        return _detail(tx, fix)


@operation("GET /eval/fixes/{id}/proof", Effect.READ, Role.VIEWER)
def get_fix_proof(call: Call, request: OneFix) -> proof.Proof:
    """Read the fault's rate by day, and before and after the fix went live, beside the prediction."""
    with call.read() as tx:
        return proof.proof_of(tx, _reach(call, tx, request.id))


@operation("GET /eval/repair-policy", Effect.READ, Role.VIEWER)
def get_repair_policy(call: Call, request: OneAgent) -> RepairPolicy:
    """Read who ships an agent's fixes, and whether the policy is active, warming up or paused."""
    with call.read() as tx:
        agent = call.agent(tx, request.agent)
        return _policy(tx, agent.id, agent.name)


@operation("PUT /eval/repair-policy", Effect.WRITE, Role.EDITOR)
def set_repair_policy(call: Call, request: SetRepairPolicy) -> RepairPolicy:
    """Choose who ships an agent's fixes, and where its own replay webhook is."""
    with call.write() as tx:
        agent, secret = call.agent(tx, request.agent, create=True), None
        if "replay_webhook" in request.model_fields_set and request.replay_webhook is None:
            webhook.remove_webhook(tx, agent.id)
        old = webhook.find_webhook(tx, agent.id)
        if url := request.replay_webhook or (old and (request.rotate_secret or request.turn_seconds) and old.url):
            secret = webhook.set_webhook(
                tx, agent.id, url, turn_seconds=request.turn_seconds, rotate=request.rotate_secret
            )
        policy.set_policy(tx, agent.id, request.policy or policy.policy_of(tx, agent.id))
        return _policy(tx, agent.id, agent.name, secret)


@operation("GET /settings/fixes", Effect.READ, Role.VIEWER)
def get_fix_settings(call: Call, request: Request) -> FixSettings:
    """Read how fixes are tested and verified."""
    with call.read() as tx:
        return SETTINGS.get(tx)


@operation("PUT /settings/fixes", Effect.WRITE, Role.ADMIN)
def set_fix_settings(call: Call, request: FixSettings) -> FixSettings:
    """Choose how fixes are tested and verified. A canary that is running keeps its own settings."""
    with call.write() as tx:
        return SETTINGS.change(tx, request)


def _origin(call: Call, tx: Tx, request: ProposeFix) -> Origin:
    if request.run_id:
        run = call.run(tx, request.run_id)
        if request.agent not in (None, run.agent):
            raise InvalidInput(f'"agent": run {run.id} is one of "{run.agent}".')
        return origin_of(tx, run, judge_named(tx, run.agent_id, request.judge).id if request.judge else None)
    if request.behavior is None:
        raise InvalidInput('"run_id": name a run that a judge failed.')
    if origin := proposing.latest_failure(tx, reach_behavior(call, tx, request.behavior).id):
        return origin
    raise Conflict("No judge has failed a run of this behavior, and a fix needs a fail verdict. Grade its runs first.")


def _reach(call: Call, tx: Tx, fix_id: int) -> FixRef:
    fix = records.get_fix(tx, fix_id)
    call.agent_with_id(tx, fix.agent_id)
    return fix


def _mover(call: Call, request: MoveFix) -> Mover:
    return Mover(call.caller.name, request.note)


def _detail(tx: Tx, fix: FixRef) -> FixDetail:
    return views.detail_of(tx, records.get_fix(tx, fix.id))


def _policy(tx: Tx, agent_id: int, agent: str, secret: str | None = None) -> RepairPolicy:
    found = webhook.find_webhook(tx, agent_id)
    address = masked(found.url) if found else None
    return RepairPolicy(
        **dict(policy.readiness(tx, agent_id)), agent=agent, replay_webhook=address, webhook_secret=secret
    )
