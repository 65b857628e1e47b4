"""Home: the agents, and the ways to send runs."""

from itertools import chain

from starlette.responses import Response

from misstep.accounts.callers import LOCAL
from misstep.fronts.web.declaring import form, page
from misstep.fronts.web.visit import Visit
from misstep.monitor.health.wording import BANDS
from misstep.operations.importing import import_runs
from misstep.operations.ingest import send_runs
from misstep.operations.overview import list_agents
from misstep.operations.runs import list_runs
from misstep.runs.files import Problem, read_stream
from misstep.wire import links
from misstep.wire.errors import InvalidInput
from misstep.wire.wording import counted

FAILURES_SHOWN = 6
PROBLEMS_SHOWN = 20  # a file with more has one cause, which the first of them name


@page("/")
def home_page(visit: Visit) -> Response:
    agents = visit.call(list_agents, **visit.fields(list_agents))
    if agents.next_cursor or "cursor" in visit.query or any(agent.last_run_at for agent in agents.items):
        window = list_agents.parse(visit.fields(list_agents)).window(visit.installation.clock())
        within = {"since": window.since, "until": window.until}
        any_failed = any(agent.fail_rate.count for agent in agents.items)
        failures = visit.call(list_runs, verdict="fail", limit=FAILURES_SHOWN, **within).items if any_failed else []
        return visit.render("home/agents.html", agents=agents, within=within, failures=failures, bands=BANDS)
    return _ways_in(visit, first=True)


@page("/connect")
def connect_page(visit: Visit) -> Response:
    return _ways_in(visit, first=False)


@form("/import", shown_on=connect_page)
def import_files(visit: Visit) -> Response:
    if not visit.files:
        raise InvalidInput("Choose a file of runs, or drop one here.")
    agent = visit.form.get("agent", "").strip()
    visit.call(send_runs, agent=agent, runs=[])  # a bad name or role is reported before any file is read
    problems: list[Problem] = []
    items = chain.from_iterable(read_stream(file.file, file.filename or "upload") for file in visit.files)
    imported = import_runs(visit.call, agent, items, on_problem=problems.append)
    stored = imported.added + imported.revised + imported.unchanged
    if problems or not stored:
        values = {"target": agent, "stored": stored, "imported": imported, "problems": problems[:PROBLEMS_SHOWN]}
        return visit.render("home/imported.html", status=200 if stored else 400, **values)
    again = f" {imported.unchanged:,} had been imported before." if imported.unchanged else ""
    return visit.redirect(links.runs(agent, imported=True), toast=f"Imported {counted(stored, 'run')}.{again}")


def _ways_in(visit: Visit, *, first: bool) -> Response:
    address = f"{visit.request.url.scheme}://{visit.request.url.netloc}{visit.root}"
    return visit.render("home/connect.html", first=first, address=address, needs_key=visit.caller != LOCAL)
