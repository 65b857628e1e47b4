"""One run: reading it, moving to its neighbours, grading, labelling and comparing it."""

from starlette.responses import HTMLResponse, PlainTextResponse, Response

from misstep.fronts.web.conversation import Conversation, Entry
from misstep.fronts.web.declaring import form, page
from misstep.fronts.web.pages.runs import list_filters
from misstep.fronts.web.payloads import SHOWN_ON_REQUEST
from misstep.fronts.web.visit import Visit
from misstep.monitor.search.runs import RunSummary
from misstep.monitor.search.transcript import Transcript
from misstep.operations.grading import grade_run
from misstep.operations.labels import label_run, unlabel_run
from misstep.operations.reading import compare_runs, find_neighbour, get_transcript
from misstep.operations.runs import list_runs
from misstep.wire import links
from misstep.wire.errors import NotFound
from misstep.wire.vocabulary import Kind, Result
from misstep.wire.wording import counted

SUGGESTED_RUNS = 8
SUGGESTION_CHARACTERS = 200  # of the request or the tool's name, by which runs like it are found
PAIRS_SHOWN = 150
_FIELDS = ("input", "output", "error", "reasoning")


@page("/runs/{id}")
def run_page(visit: Visit) -> Response:
    run = visit.call(get_transcript, id=visit.path["id"])
    return visit.render(
        "run/page.html",
        agent=run.agent,
        run=run,
        conversation=Conversation(run, visit.query.get("step")),
        list_query={name: visit.query.getlist(name) for name in visit.query if name != "step"},
    )


@page("/runs/{id}/steps/{position}")
def step_details(visit: Visit) -> Response:
    run, entry = _step(visit)
    return HTMLResponse(visit.fragment("run/step.html", run=run, entry=entry))


@page("/runs/{id}/steps/{position}/{field}")
def step_text(visit: Visit) -> Response:
    run, entry = _step(visit)
    if visit.path["field"] not in _FIELDS:
        raise NotFound(f"A step has these texts: {', '.join(_FIELDS)}.")
    payload = entry.payload(visit.path["field"], SHOWN_ON_REQUEST)
    if "drawn" in visit.query:
        return HTMLResponse(visit.fragment("run/text.html", run=run, entry=entry, payload=payload))
    return PlainTextResponse(payload.text)


@page("/runs/{id}/neighbour/{direction}")
def neighbour(visit: Visit) -> Response:
    found = visit.call(find_neighbour, **list_filters(visit) | visit.path)
    list_query = {name: visit.query.getlist(name) for name in visit.query}
    end = "last" if visit.path["direction"] == "next" else "first"
    return visit.redirect(
        links.with_query(links.run(found.id or visit.path["id"]), **list_query),
        toast=None if found.id else f"This is the {end} run of the list.",
    )


@form("/runs/{id}/grade")
def grade(visit: Visit) -> Response:
    verdicts = visit.call(grade_run, **visit.fields(grade_run) | visit.path).items
    failed = sum(verdict.verdict is Result.FAIL for verdict in verdicts)
    return visit.redirect(visit.back, toast=f"Graded: {counted(len(verdicts), 'verdict')}, {failed} failed.")


@form("/runs/{id}/label")
def label(visit: Visit) -> Response:
    if visit.form.get("result"):
        visit.call(label_run, **visit.fields(label_run) | visit.path)
    else:
        visit.call(unlabel_run, **visit.fields(unlabel_run) | visit.path)
    return visit.redirect(visit.back)


@page("/runs/{id}/compare")
def comparison_page(visit: Visit) -> Response:
    if not (other := visit.query.get("other", "").strip()):
        return _chooser(visit)
    try:
        # People paste a run's address as often as its id.
        comparison = visit.call(compare_runs, id=visit.path["id"], other=other.split("?")[0].rsplit("/", 1)[-1])
    except NotFound as refusal:
        return _chooser(visit, refusal)
    asked = visit.query.get("from", "")
    start = int(asked[:9]) if asked.isdecimal() else (comparison.parts_at or 0) - PAIRS_SHOWN // 3
    start = max(0, min(start, len(comparison.pairs) - PAIRS_SHOWN))
    return visit.render(
        "run/comparison.html",
        agent=comparison.left.agent,
        comparison=comparison,
        sides=[Conversation(comparison.left), Conversation(comparison.right)],
        shown=range(start, min(start + PAIRS_SHOWN, len(comparison.pairs))),
    )


def _chooser(visit: Visit, refusal: NotFound | None = None) -> Response:
    run = visit.call(get_transcript, id=visit.path["id"])
    alike = _others(visit, run, text=run.task_input[:SUGGESTION_CHARACTERS]) if run.task_input else []
    tools = [step for step in run.steps if step.kind is Kind.TOOL and 0 < len(step.name) <= SUGGESTION_CHARACTERS]
    if tool := next((step for step in tools if step.error), tools[-1] if tools else None):
        passed = {f"Passed, and also call {tool.name}": _others(visit, run, verdict="pass", tool=tool.name)}
    else:
        passed = {"Latest runs that passed": _others(visit, run, verdict="pass")}
    return visit.render(
        "run/chooser.html",
        status=refusal.status if refusal else 200,
        agent=run.agent,
        run=run,
        refusal=refusal,
        suggestions={"With the same words": alike, **passed},
        link=lambda other_id: links.comparison(run.id, other_id),
    )


def _others(visit: Visit, run: Transcript, **filters: str) -> list[RunSummary]:
    found = visit.call(list_runs, agent=run.agent, limit=SUGGESTED_RUNS, **filters)
    return [other for other in found.items if other.id != run.id]


def _step(visit: Visit) -> tuple[Transcript, Entry]:
    run, position = visit.call(get_transcript, id=visit.path["id"]), visit.path["position"][:9]
    if position.removeprefix("-").isdecimal() and (entry := Conversation(run).at(int(position))):
        return run, entry
    raise NotFound("The run has no such step. It may have been sent again since this page was drawn.")
