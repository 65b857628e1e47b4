"""The timeline: each day's customers, and the chapters' scenes between them."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial

from misstep.app.opening import catch_up
from misstep.demo.chapters import CHAPTERS
from misstep.demo.customers import arrivals
from misstep.demo.stage import Scene, Stage

DAYS = 14  # the last is today
CONVERSATIONS_A_DAY = 36  # enough for rates to mean something, and few enough to be played in seconds

Event = tuple[datetime, Callable[[], None]]


def first_midnight(now: datetime) -> datetime:
    return now.replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=DAYS - 1)


def play(stage: Stage, *, until: datetime) -> Iterator[int]:
    """Play the story up to `until`, and yield each day's number as it ends."""
    for day in range(1, DAYS + 1):
        midnight = first_midnight(until) + timedelta(days=day - 1)
        for moment, happen in sorted(_events(stage, day, midnight, until), key=lambda event: event[0]):
            stage.clock.wait_until(moment)
            happen()
        if day == DAYS:
            catch_up(stage.call.installation)
        yield day


def _events(stage: Stage, day: int, midnight: datetime, until: datetime) -> Iterator[Event]:
    """Today's customers stop a few minutes before `until`, so that no run lies in the future. Its scenes all happen."""
    for scene in (scene for chapter in CHAPTERS for scene in chapter if scene.day == day):
        yield min(midnight + timedelta(hours=scene.hour), until), partial(_perform, scene, stage)
    for moment in arrivals(midnight, CONVERSATIONS_A_DAY, stage.chance):
        if moment < until - timedelta(minutes=5):
            yield moment, stage.serve_customer
    yield min(midnight + timedelta(days=1), until), stage.settle  # besides before each scene


def _perform(scene: Scene, stage: Stage) -> None:
    stage.settle()
    scene.act(stage)
