"""What an automation can do. To add an action, write its file and add it to `AnyAction`."""

from typing import Annotated, get_args

from pydantic import Field

from misstep.monitor.automations.actions.action import Action
from misstep.monitor.automations.actions.add_to_suite import AddToSuite
from misstep.monitor.automations.actions.notify import Notify
from misstep.monitor.automations.actions.run_judge import RunJudge

AnyAction = Annotated[Notify | RunJudge | AddToSuite, Field(discriminator="type")]

ACTIONS: dict[str, type[Action]] = {one.model_fields["type"].default: one for one in get_args(get_args(AnyAction)[0])}
