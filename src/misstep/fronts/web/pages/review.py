"""The review queue: one verdict at a time, to agree or disagree with."""

from collections.abc import Sequence

from starlette.responses import Response

from misstep.fronts.web.conversation import Conversation
from misstep.fronts.web.declaring import form, page
from misstep.fronts.web.visit import ALL, Visit
from misstep.judging.grading.labels import LEAST_DRAWN, ReviewItem
from misstep.operations import labels
from misstep.operations.judges import get_judge_report, list_judges
from misstep.operations.reading import get_transcript
from misstep.wire import links

QUEUE_LENGTH = 100
MOST_OPENED = 12  # steps; in a longer run, open tool calls would bury the conversation
MOST_SKIPPED = 60  # they are held in the address; the oldest then comes round again


@page("/review")
def review_page(visit: Visit) -> Response:
    agent, skipped = visit.agent, visit.query.getlist("skip")
    asked = visit.fields(labels.get_review_queue) | {"agent": agent, "limit": QUEUE_LENGTH}
    waiting = [one for one in visit.call(labels.get_review_queue, **asked).items if str(one.verdict.id) not in skipped]
    known = visit.call(list_judges, agent=agent, limit=ALL).items
    if not waiting:
        return visit.render("review/empty.html", agent=agent, judges=known, done=_done(visit))
    item = _next(waiting, turn=_done(visit) + len(skipped))
    run, verdict = visit.call(get_transcript, id=item.verdict.run_id), item.verdict
    return visit.render(
        "review/item.html",
        agent=agent,
        judges=known,
        done=_done(visit),
        item=item,
        run=run,
        judge=next((judge for judge in known if judge.id == verdict.judge_id), None),
        others=[other for other in run.other_verdicts if other.judge_id == verdict.judge_id],
        conversation=Conversation(
            run.model_copy(update={"verdicts": [verdict]}), None if verdict.evidence else run.response_step_id
        ),
        most_opened=MOST_OPENED,
        disputed=sum(one.why == "engines_disagree" for one in waiting),
        accuracy=visit.call(get_judge_report, id=verdict.judge_id, days=1).accuracy,
        least_drawn=LEAST_DRAWN,
        skip=links.with_query(visit.here, skip=[*skipped, verdict.id][-MOST_SKIPPED:]),
    )


@form("/review")
def give_label(visit: Visit) -> Response:
    fields = visit.fields(labels.label_run)
    label = visit.call(labels.label_run, **fields)
    last = {"last_run": fields["id"], "last_judge": fields["judge"], "last_result": label.result}
    return visit.redirect(links.with_query(visit.here, done=_done(visit) + 1, **last))


@form("/review/undo")
def undo_label(visit: Visit) -> Response:
    """The queue's order is fixed, so taking the count back brings the same verdict up again."""
    visit.call(labels.unlabel_run, id=visit.query.get("last_run"), judge=visit.query.get("last_judge"))
    forgotten = dict.fromkeys(("last_run", "last_judge", "last_result"))
    queue = links.with_query(visit.here.replace("/undo", "", 1), done=max(0, _done(visit) - 1), **forgotten)
    return visit.redirect(queue)


def _done(visit: Visit) -> int:
    """Labels given since the queue was opened."""
    count = visit.query.get("done", "")[:9]
    return int(count) if count.isdecimal() else 0


def _next(waiting: Sequence[ReviewItem], *, turn: int) -> ReviewItem:
    """Disputes first. Then each judge's fails and passes by turns, since a corrected rate needs both."""
    if waiting[0].why == "engines_disagree":
        return waiting[0]
    firsts: dict[tuple[int, str], ReviewItem] = {}
    for item in waiting:
        firsts.setdefault((item.verdict.judge_id, item.verdict.verdict), item)
    return firsts[sorted(firsts)[turn % len(firsts)]]
