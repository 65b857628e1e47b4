"""The list of fixes, a fix's page, and their sections on the pages of runs, behaviors, incidents and the Overview."""

from datetime import timedelta
from typing import Any

from markupsafe import Markup
from starlette.responses import Response

from misstep.fronts.web import charts, formats
from misstep.fronts.web.declaring import form, page, section
from misstep.fronts.web.pages.memory_branches import resolutions_in
from misstep.fronts.web.pages.settings import back_to, settings_page
from misstep.fronts.web.visit import Visit
from misstep.infra.stats import Rate
from misstep.monitor.behaviors.views import Behavior
from misstep.monitor.incidents.views import Incident
from misstep.monitor.search.detail import RunDetail
from misstep.monitor.search.overview import Overview
from misstep.operations import fixes
from misstep.operations.operation import Operation
from misstep.operations.replays import get_replay, get_replay_players
from misstep.repair.fixes.canary_views import Canary
from misstep.repair.fixes.proof import Proof
from misstep.repair.fixes.views import FixDetail
from misstep.wire import links
from misstep.wire.errors import InvalidInput, NotFound
from misstep.wire.text import parse_json

SHOWN_ELSEWHERE = 5

_MOVES: dict[str, tuple[Operation[Any, FixDetail], str | None]] = {
    "test": (fixes.replay_fix, None),
    "canary": (fixes.start_canary, "The canary has started."),
    "ship": (fixes.ship_fix, "Shipped."),
    "deployed": (fixes.mark_fix_deployed, "Marked as deployed."),
    "rollback": (fixes.roll_back_fix, "Rolled back. Nothing was deleted."),
    "dismiss": (fixes.dismiss_fix, "Dismissed."),
    "attach": (fixes.attach_fix, "Its runs are pinned as cases."),
}


@page("/fixes")
def fixes_page(visit: Visit) -> Response:
    listed = visit.call(fixes.list_fixes, **visit.fields(fixes.list_fixes) | {"agent": visit.agent})
    policy = visit.call(fixes.get_repair_policy, agent=visit.agent)
    return visit.render("fixes/list.html", agent=visit.agent, listed=listed, policy=policy)


@form("/fixes")
def propose(visit: Visit) -> Response:
    return visit.redirect(links.fix(visit.call(fixes.propose_fix, **visit.fields(fixes.propose_fix)).id))


@page("/fixes/policy")
def policy_page(visit: Visit) -> Response:
    return _show_policy(visit, visit.call(fixes.get_repair_policy, agent=visit.agent))


@form("/fixes/policy", shown_on=policy_page)
def save_policy(visit: Visit) -> Response:
    removed = {"replay_webhook": None} if visit.form.get("remove") else {}
    fields = visit.fields(fixes.set_repair_policy) | removed | {"agent": visit.agent}
    saved = visit.call(fixes.set_repair_policy, **fields)
    if saved.webhook_secret:
        return _show_policy(visit, saved)
    return visit.redirect(links.repair_policy(saved.agent), toast="Saved.")


@page("/fixes/{id}")
def fix_page(visit: Visit) -> Response:
    fix, proof = (visit.call(fixes.get_fix, id=visit.path["id"]), visit.call(fixes.get_fix_proof, id=visit.path["id"]))
    days = ((one.day, one.rate) for one in proof.days)
    failing = {"judge": fix.target.judge, "verdict": "fail", "behavior": fix.behavior_id}
    return visit.render(
        "fixes/fix.html",
        agent=fix.agent,
        fix=fix,
        proof=proof,
        proof_points=charts.rate_points(
            days, link=lambda day: links.runs(fix.agent, **failing, **charts.day_bounds(day)), of="runs had the fault"
        ),
        proof_marks=_proof_marks(fix, proof),
        canary_points=_canary_points(fix.canary) if fix.canary else {},
        replay=visit.call(get_replay, id=fix.test.id) if fix.test else None,
        players=visit.call(get_replay_players, agent=fix.agent).players,
    )


@form("/fixes/{id}/edit/{kind}", shown_on=fix_page)
def edit(visit: Visit) -> Response:
    if visit.path["kind"] == "handoff":
        written = {name: _typed(visit, name) for name in ("change", "where", "system_prompt")}
        draft: dict[str, object] = {"handoff": written | {"system_prompt": written["system_prompt"] or None}}
    else:
        draft = {"entries": [_entry(visit, place) for place in visit.form.getlist("place")]}
    return visit.redirect(links.fix(visit.call(fixes.edit_fix, id=visit.path["id"], **draft).id), toast="Saved.")


@form("/fixes/{id}/{move}", shown_on=fix_page)
def move(visit: Visit) -> Response:
    if visit.path["move"] not in _MOVES:
        raise NotFound(f"A fix's moves are: {', '.join(_MOVES)}.")
    operation, toast = _MOVES[visit.path["move"]]
    chosen = {"resolutions": found} if (found := resolutions_in(visit)) else {}
    fix = visit.call(operation, **visit.fields(operation) | chosen | {"id": visit.path["id"]})
    is_handoff = visit.path["move"] == "ship" and fix.handoff_text
    return visit.redirect(links.fix(fix.id), toast="Marked as handed off." if is_handoff else toast)


@section("run.actions", order=10)
def propose_from_run(visit: Visit, *, run: RunDetail) -> Markup | None:
    if not any(verdict.verdict == "fail" for verdict in run.verdicts):
        return None
    known = visit.call(fixes.list_fixes, run_id=run.id, agent=run.agent).items
    return visit.fragment("fixes/propose.html", known=known, source={"run_id": run.id})


@section("behavior.top", order=10)
def fixes_of_behavior(visit: Visit, *, behavior: Behavior) -> Markup | None:
    return _fixes_for(visit, behavior.id) if behavior.counts_as == "failure" and behavior.run_count else None


@section("incident.top", order=10)
def fixes_of_incident(visit: Visit, *, incident: Incident) -> Markup:
    return _fixes_for(visit, incident.behavior_id)


@section("overview.cards", order=21)
def waiting_fixes(visit: Visit, *, overview: Overview) -> Markup:
    waiting = visit.call(fixes.list_fixes, agent=overview.agent, status="waiting", limit=SHOWN_ELSEWHERE).items
    policy = visit.call(fixes.get_repair_policy, agent=overview.agent)
    return visit.fragment("fixes/card.html", waiting=waiting, policy=policy)


@section("settings", order=36)
def settings_section(visit: Visit) -> Markup | None:
    if not visit.can(fixes.set_fix_settings):
        return None
    return visit.fragment("fixes/settings.html", saved=visit.call(fixes.get_fix_settings))


@form("/settings/fixes", shown_on=settings_page)
def save_settings(visit: Visit) -> Response:
    visit.call(fixes.set_fix_settings, **visit.settings(fixes.set_fix_settings))
    return back_to(visit, "fixes", "Saved. A canary that is running keeps its own settings.")


def _fixes_for(visit: Visit, behavior_id: int) -> Markup:
    known = visit.call(fixes.list_fixes, behavior=behavior_id, limit=SHOWN_ELSEWHERE).items
    return visit.fragment("fixes/of_behavior.html", known=known, behavior_id=behavior_id)


def _show_policy(visit: Visit, policy: fixes.RepairPolicy) -> Response:
    return visit.render("fixes/policy.html", agent=policy.agent, policy=policy)


def _typed(visit: Visit, name: str) -> str:
    return visit.form.get(name, "").strip()


def _entry(visit: Visit, place: str) -> dict[str, object]:
    names = ("path", "key", "type", "value", "json", "goal", "steps", "verify")
    typed = {name: _typed(visit, f"{name}.{place}") for name in names}
    value: object = typed["value"]
    try:
        if typed["type"] == "procedure":
            steps = [step for step in typed["steps"].splitlines() if step.strip()]
            kept = {"preconditions": parse_json(typed["json"])} if typed["json"] else {}
            value = {"goal": typed["goal"], "steps": steps, "verify": typed["verify"] or None, **kept}
        elif typed["json"]:
            value = parse_json(typed["value"])
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{typed['path']}/{typed['key']} holds JSON, and this is not valid JSON: {error}") from None
    return {"path": typed["path"], "key": typed["key"], "type": typed["type"], "value": value}


def _proof_marks(fix: FixDetail, proof: Proof) -> list[tuple[float, str]]:
    """When it went live and when it was taken back. A day's point stands at its noon."""
    if not (proof.days and fix.live_since):
        return []
    moments = [(fix.live_since, "Live"), *[(fix.moved_at, "Rolled back")] * (fix.status == "rolled_back")]
    start = charts.day_bounds(proof.days[0].day)["since"]
    return [((at - start) / timedelta(days=1) - 0.5, words) for at, words in moments if at >= start]


def _canary_points(canary: Canary) -> dict[str, list[charts.Point]]:
    def point(label: str, arm: str, rate: Rate) -> charts.Point:
        tip = f"{label}, {arm}: {rate.count:,} of {rate.total:,} sessions so far"
        return charts.Point(label=label, value=rate.value, low=rate.low, high=rate.high, tip=tip)

    looks = [(f"{formats.day(look.at)} {look.at:%H:%M}", look) for look in canary.points]
    return {
        "control": [point(label, "without the fix", look.control) for label, look in looks],
        "canary": [point(label, "with the fix", look.canary) for label, look in looks],
    }
