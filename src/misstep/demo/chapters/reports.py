"""Reports are turned on as the story ends. The server writes the past sessions' while the first page is being read."""

from misstep.demo.stage import Scene, Stage
from misstep.operations.sessions import set_report_settings


def _turn_off(stage: Stage) -> None:
    stage.call(set_report_settings, automatic=False)


def _turn_on(stage: Stage) -> None:
    stage.call(set_report_settings, automatic=True)


SCENES = [Scene(day=1, hour=0, act=_turn_off), Scene(day=14, hour=24, act=_turn_on)]
