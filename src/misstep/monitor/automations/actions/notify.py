"""Raise an alert, which rings the bell and goes to the destinations."""

from typing import ClassVar, Literal

import sqlalchemy as sa

from misstep.infra.installation import Installation
from misstep.judging.grading.views import verdicts_on
from misstep.monitor.alerts.raising import raise_alert
from misstep.monitor.alerts.tables import AlertKind
from misstep.monitor.automations.actions.action import Action, Occasion
from misstep.monitor.incidents.muting import is_muted
from misstep.runs.tables import runs
from misstep.wire import links
from misstep.wire.text import shorten
from misstep.wire.vocabulary import Result
from misstep.wire.wording import counted

REQUEST_CHARACTERS, REASON_CHARACTERS = 140, 300


class Notify(Action):
    label: ClassVar[str] = "Raise an alert"
    usual_cooldown_minutes: ClassVar[int] = 60  # an outage matches every run, and people need telling once

    type: Literal["notify"] = "notify"

    def describe(self) -> str:
        return self.label

    def perform(self, installation: Installation, occasion: Occasion) -> str:
        run = occasion.run
        with installation.write() as tx:
            if occasion.behavior_id is not None and is_muted(tx, occasion.behavior_id):
                return "No alert: the behavior's incident is muted."
            request = tx.scalar(sa.select(runs.c.request_preview).where(runs.c.number == run.number))
            fails = [one for one in verdicts_on(tx, [run.number])[run.number] if one.verdict is Result.FAIL]
            sentences = [
                f"A run matched: “{shorten(request, REQUEST_CHARACTERS)}”" if request else "A run matched.",
                *(f"It failed {fail.judge}: {shorten(fail.reason, REASON_CHARACTERS)}" for fail in fails[:1]),
                f"The cooldown before it held back {counted(occasion.held_back, 'run')}." if occasion.held_back else "",
            ]
            raise_alert(
                tx,
                key=f"{occasion.automation_id}:{run.number}",
                kind=AlertKind.AUTOMATION,
                title=occasion.automation_name,
                text=" ".join(sentences),
                link=links.run(run.id),
                agent_id=run.agent_id,
                run_numbers=[run.number],
                quoted_run=run.number,
                figures={"automation_id": occasion.automation_id, "held_back": occasion.held_back},
            )
        return "Raised an alert."
