"""Putting one delivered case to the agent, on a thread of its own, and reporting how that ended."""

import asyncio
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from misstep.sdk.definitions import signature_of
from misstep.sdk.notices import logger
from misstep.sdk.remembering import UNREAD_GAP
from misstep.sdk.replaying import Case, Replay
from misstep.sdk.snapshots import Json, error_text, snapshot
from misstep.wire.replay import Ending
from misstep.wire.text import shorten

DETAIL_CHARACTERS = 500
USUAL_SECONDS = 120  # for a delivery that names no timeout
UNREAD_IN_A_TEST = "The agent could not read its memory from Misstep. With no server, start it with MISSTEP_OFFLINE=1."


class Playing:
    """`loop` is the receiver's. An async agent runs there, beside the connections that it already has."""

    def __init__(
        self,
        delivery: Json,
        answer: Callable[..., Any],
        report: Callable[[Json], None],
        loop: asyncio.AbstractEventLoop,
    ) -> None:
        self._replay, self._answer, self._report, self._loop = Replay(delivery), answer, report, loop
        self._replay.home = threading.current_thread()
        self._seconds = float(delivery.get("timeout_seconds") or USUAL_SECONDS)
        self._awaited: Future[Any] | None = None
        self._returned: object = None
        self._first_to_end = threading.Lock()
        self.thread = threading.Thread(target=self._play, name="misstep-replay", daemon=True)

    def _play(self) -> None:
        timer = threading.Timer(self._seconds, self._time_out)
        timer.daemon = True
        timer.start()
        self._replay.begin()
        try:
            self._returned = self._play_turns()
            self._end(Ending.FINISHED)
        except BaseException as error:  # also sys.exit, and a cancelled task
            logger.debug("Misstep: the agent raised an error in a replay.", exc_info=True)
            self._end(Ending.CRASHED, f"The agent crashed with {error_text(error)}")
        finally:
            timer.cancel()
            self._replay.end()

    def _play_turns(self) -> object:
        replay = self._replay
        returned = self._turn()
        for said in replay.turns[1:]:
            if replay.refusals or self._first_to_end.locked():
                break
            replay.next_turn(said, _answer_in(next(reversed(replay.sent.values()), {})) or returned)
            returned = self._turn()
        return returned

    def _turn(self) -> object:
        returned = call_answer(self._answer, self._replay.case)
        if inspect.isgenerator(returned):  # an agent that streams does nothing until it is read
            return "".join(part for part in returned if isinstance(part, str))
        if inspect.isawaitable(returned) or inspect.isasyncgen(returned):
            self._replay.home = None
            self._awaited = asyncio.run_coroutine_threadsafe(finished(returned), self._loop)
            return self._awaited.result()
        return returned

    def _time_out(self) -> None:
        self._end(Ending.TIMED_OUT, f"The agent was still at work after {self._seconds:g} s.")
        if self._awaited:
            self._awaited.cancel()

    def _end(self, ending: Ending, detail: str | None = None) -> None:
        """A refused call comes first: the crash or the apology that follows from it says nothing of the change."""
        if not self._first_to_end.acquire(blocking=False):
            return
        replay, runs = self._replay, list(self._replay.sent.values())
        if replay.keeps_runs:
            self._report(reply_of(replay, ending, detail, self._returned))
            return
        if replay.refusals:
            ending, detail = Ending.UNRECORDED_CALL, replay.refusals[0]
        elif any(UNREAD_GAP in run["gaps"] for run in runs):
            ending, detail = Ending.NOT_PLAYED, "The agent could not read its memory from Misstep."
        elif ending is Ending.FINISHED and not runs:
            ending, detail = Ending.NO_RUN, "The agent returned without recording a run. Open one with client.run()."
        detail = detail and shorten(detail, DETAIL_CHARACTERS)
        self._report({"case_id": replay.case.id, "ending": ending, "detail": detail, "runs": len(runs)})


def reply_of(replay: Replay, ending: Ending, detail: str | None, returned: object) -> Json:
    """The answer to a delivery that asks for its runs."""
    runs = list(replay.sent.values()) or ([{"steps": replay.calls, "gaps": []}] if replay.calls else [])
    if replay.refusals:
        ending, detail = Ending.UNRECORDED_CALL if replay.lacked_a_result else Ending.CRASHED, replay.refusals[0]
    elif any(UNREAD_GAP in run["gaps"] for run in runs):
        ending, detail = Ending.NOT_PLAYED, UNREAD_IN_A_TEST
    detail = detail and shorten(detail, DETAIL_CHARACTERS)
    return {"ending": ending, "detail": detail, "runs": runs, "returned": snapshot(returned).data}


def call_answer(answer: Callable[..., Any], case: Case) -> object:
    signature = signature_of(answer)
    others = list(signature.parameters.values())[1:] if signature else []
    if any(one.name == "case" and one.kind is not one.POSITIONAL_ONLY for one in others):
        return answer(case.task_input, case=case)
    wants_more = others and others[0].default is others[0].empty and others[0].kind <= others[0].POSITIONAL_OR_KEYWORD
    return answer(case.task_input, case) if wants_more else answer(case.task_input)


async def finished(work: Any) -> object:
    try:
        if inspect.isasyncgen(work):
            return "".join([part async for part in work if isinstance(part, str)])
        return await work
    except SystemExit as error:  # it would stop the loop, and with it the agent's live traffic
        raise RuntimeError(error_text(error)) from error


def _answer_in(run: Json) -> object:
    said = (step for step in run.get("steps", ())[::-1] if step["kind"] in ("llm", "response"))
    return run.get("response_text") or next((step.get("output") for step in said if not step.get("internal")), None)
