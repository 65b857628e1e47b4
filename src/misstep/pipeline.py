"""What follows what. A feature says what happened, and this table says who acts on it."""

from misstep.accounts.agents import AgentCreated
from misstep.assistant import answering, conversations
from misstep.infra.jobs.backlog import Job
from misstep.infra.spend import Spent
from misstep.infra.store.transaction import Reactions
from misstep.judging.grading import backfills, catalog, continuous
from misstep.judging.grading.labels import LabelChanged
from misstep.judging.grading.recording import VerdictsChanged
from misstep.judging.rulesets import checks, enforcing, noticing
from misstep.judging.rulesets.catalog import RulesChanged
from misstep.memory import routing, traces
from misstep.monitor import credit, saved_views, shared_incidents
from misstep.monitor.alerts import causes, drift_watch, inbox
from misstep.monitor.alerts.delivery import outbox, weekly
from misstep.monitor.alerts.raising import AlertRaised
from misstep.monitor.automations import firing, following
from misstep.monitor.automations.actions.add_to_suite import CaseWanted
from misstep.monitor.behaviors import joining, membership
from misstep.monitor.behaviors.events import (
    BehaviorDiscovered,
    BehaviorDismissed,
    BehaviorsMerged,
    RunsJoinedBehavior,
    RunsLeftBehavior,
)
from misstep.monitor.health import by_model, retention, upkeep
from misstep.monitor.health.storing import SessionsCompleted
from misstep.monitor.incidents import opening
from misstep.monitor.incidents.events import IncidentOpened
from misstep.repair.fixes import canary, proposing, tending, testing, verifying
from misstep.repair.fixes.records import FixChanged
from misstep.repair.replay import arrivals, assessing, delivery, forgetting, model_player, progress
from misstep.repair.suites import attempting, choosing, keeping
from misstep.retention import agents, expiry
from misstep.runs import repricing, sealing
from misstep.runs.confirmations import OutcomeConfirmed
from misstep.runs.deleting import RunsGoing, SessionsGone
from misstep.runs.storage import RunsStored

# Each reaction runs inside the transaction that caused the event. Slow work is added to a job instead.
REACTIONS: Reactions = {
    AgentCreated: [catalog.seed_new_agent],
    RunsStored: [
        arrivals.claim_runs,
        traces.join_stored,
        canary.stamp_stored,
        continuous.queue_checks,
        credit.after_storing,
        firing.on_runs,
        upkeep.after_storing,
    ],
    RunsGoing: [
        conversations.delete_those_quoting,
        retention.before_deleting,
        checks.forget_with_runs,
        membership.remove_deleted,
        forgetting.delete_replays_of,
        keeping.delete_attempts_at,
    ],
    SessionsGone: [routing.forget_sessions],
    catalog.JudgeRenamed: [following.follow_rename, saved_views.follow_rename],
    catalog.JudgeDeleted: [following.tell_of_deletion],
    RulesChanged: [enforcing.keep_in_step],
    OutcomeConfirmed: [credit.after_confirming],
    VerdictsChanged: [credit.after_verdicts, joining.queue_failures, firing.on_verdicts, upkeep.after_verdicts],
    LabelChanged: [credit.after_labelling, joining.queue_labelled, upkeep.after_labelling],
    SessionsCompleted: [by_model.queue_sampled],
    RunsJoinedBehavior: [
        opening.open_if_recurring,
        drift_watch.queue_look,
        firing.on_behavior,
        verifying.on_runs_joined,
    ],
    RunsLeftBehavior: [opening.resolve_if_emptied],
    BehaviorsMerged: [opening.follow_merge, inbox.follow_merge, proposing.follow_merge],
    BehaviorDismissed: [opening.resolve_dismissed, inbox.dismiss_with_behavior],
    BehaviorDiscovered: [causes.on_discovery],
    IncidentOpened: [causes.on_incident, proposing.queue_proposal],
    Spent: [causes.on_spend],
    AlertRaised: [outbox.queue_alert],
    progress.PlaceFreed: [delivery.on_place_freed],
    progress.ReplayFinished: [testing.on_replay_finished],
    CaseWanted: [choosing.add_wanted],
    FixChanged: [tending.queue],
}

JOBS: list[Job] = [
    sealing.SEAL,
    sealing.PRUNE,
    traces.PRUNE,
    repricing.REPRICE,
    continuous.CHECK,
    continuous.READ,
    backfills.BACKFILL,
    noticing.NOTICE,
    credit.CREDIT,
    shared_incidents.WITHDRAW,
    joining.JOIN,
    firing.MATCH,
    *firing.ACT.values(),
    drift_watch.LOOK,
    upkeep.FRESHEN,
    upkeep.SWEEP,
    by_model.READ,
    causes.WATCH_SPEND,
    outbox.DELIVER,
    weekly.SEND_DIGESTS,
    model_player.PLAY,
    delivery.DELIVER,
    assessing.ASSESS,
    progress.END,
    attempting.ATTEMPT,
    proposing.PROPOSE,
    tending.TEND,
    answering.ANSWER,
    expiry.EXPIRE,
    agents.DELETE,
]
