"""Opening an installation."""

from misstep import pipeline
from misstep.infra.clock import Clock, system_clock
from misstep.infra.installation import Installation
from misstep.infra.jobs.backlog import start_schedules
from misstep.infra.jobs.runner import run_due
from misstep.infra.llm.choice import ModelChoice
from misstep.infra.processes import Processes
from misstep.infra.settings import Settings
from misstep.infra.store.database import Database
from misstep.infra.store.migrate import migrate
from misstep.runs.privacy import ensure_salt

_CHILDREN_USE = ("misstep.runs.preparing", "misstep.judging.grading.examining", "genai_prices.data")


def open_installation(settings: Settings, *, clock: Clock = system_clock, children: int = 0) -> Installation:
    """Creates or upgrades the database. `children` is how many processes may share heavy work."""
    if settings.model:
        ModelChoice(settings.model, settings.model_base_url)  # a misspelt name is refused now, not at the first run
    database = Database(settings, clock, pipeline.REACTIONS)
    try:
        migrate(database)
        with database.write() as tx:
            ensure_salt(tx)
            start_schedules(tx, pipeline.JOBS)
    except BaseException:
        database.close()
        raise
    return Installation(
        settings=settings,
        clock=clock,
        database=database,
        processes=Processes(children, _CHILDREN_USE),
        owed_early=tuple(job.name for job in pipeline.JOBS if job.owed_before_due),
    )


def catch_up(installation: Installation) -> None:
    """Do all the work that is due, here and now, with no worker."""
    run_due(installation, pipeline.JOBS)
