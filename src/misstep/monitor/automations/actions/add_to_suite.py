"""Keep the run as a case of a suite. Suites are a layer above, so this only says what is wanted."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from pydantic import Field

from misstep.infra.installation import Installation
from misstep.monitor.automations.actions.action import Action, Occasion
from misstep.runs.loading import RunRef
from misstep.wire.shapes import Name

USUAL_MOST_CASES = 50  # an outage matches every run, and each case is played in every test run from then on


@dataclass(frozen=True, kw_only=True)
class CaseWanted:
    """Whoever acts on it raises a `Conflict` if the run is not added."""

    run: RunRef
    suite: str
    most_cases: int
    by: str


class AddToSuite(Action):
    label: ClassVar[str] = "Add to a suite"

    type: Literal["add_to_suite"] = "add_to_suite"
    suite: Name = Field(description="The suite's name. It is made if there is none.")
    most_cases: int = Field(USUAL_MOST_CASES, ge=1, le=500, description="Nothing is added to a suite of this size.")

    def describe(self) -> str:
        return f"Add to the suite {self.suite}, up to {self.most_cases} cases"

    def perform(self, installation: Installation, occasion: Occasion) -> str:
        by = f"the automation {occasion.automation_name}"
        with installation.write() as tx:
            tx.emit(CaseWanted(run=occasion.run, suite=self.suite, most_cases=self.most_cases, by=by))
        return f"The suite {self.suite} has a case for this request."
