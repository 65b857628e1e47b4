"""Wary of version 1.4, the team asks to be told of each refund that fails in silence, and keeps such runs as tests."""

from functools import partial

from misstep.demo.stage import AGENT, Scene, Stage
from misstep.operations.automations import create_automation

SILENT_FAILURE = {"disagreement": True, "tool": "issue_refund"}


def _automate(stage: Stage) -> None:
    create = partial(stage.call, create_automation, agent=AGENT, filters=[SILENT_FAILURE])
    create(name="A refund failed silently", action={"type": "notify"}, cooldown_minutes=24 * 60)
    create(name="Keep failed refunds as tests", action={"type": "add_to_suite", "suite": "Failed refunds"})


SCENES = [Scene(day=10, hour=10, act=_automate)]
