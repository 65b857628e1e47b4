"""A data folder with one busy agent's last twelve days, and every feature on. `pages.py` measures on it.

The runs are sent and graded the usual way, on a clock that moves with them. All lie in the window that pages show by
default, which is the worst case for every count.
"""

import json
import random
import shutil
import sys
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

from misstep.accounts.callers import LOCAL
from misstep.app.opening import catch_up, open_installation
from misstep.infra.clock import ManualClock
from misstep.infra.settings import Settings
from misstep.memory.steps import read_of
from misstep.operations import fixes
from misstep.operations.automations import create_automation
from misstep.operations.behaviors import list_behaviors
from misstep.operations.entries import write_entry
from misstep.operations.ingest import send_runs
from misstep.operations.labels import get_review_queue, label_run
from misstep.operations.operation import Call
from misstep.operations.rules import enforce_rules, give_instructions
from misstep.operations.suites import create_suite
from misstep.operations.test_runs import save_test_target, start_test_run
from tests.support.model_server import ModelServer

AGENT = "shop/support"
SPAN = timedelta(days=12)
KEPT = timedelta(days=1)  # later, the oldest runs would leave the pages' window of 14 days
BATCH = 500
TURNS = 4  # runs in a session
ENTRIES = 200
CASES = 150
LABELS = 50
FAILING = 0.08
INSTRUCTIONS = """You are the support agent of an online shop.

- Call get_order before you call issue_refund.
- If a tool fails, tell the customer.
- Do not call track_parcel more than 3 times.
- Never say "guaranteed".
- Be brief and friendly."""

# What is asked, the tool that does it, and what the agent then says. Refunds come most often, so one behavior is large.
ERRANDS = [
    *[("Please refund order {}.", "issue_refund", "Your refund for order {} has been issued.")] * 3,
    ("Please cancel order {}.", "cancel_order", "Your order {} has been cancelled."),
    ("Email me the invoice for order {}.", "send_invoice", "I have sent the invoice for order {}."),
    ("Where is order {}?", "track_parcel", "Order {} is on its way."),
]


def run(number, started, reads):
    chance, customer = random.Random(number), random.Random(-(number // TURNS))
    order, fails = f"A-{number}", chance.random() < FAILING
    request, tool, reply = chance.choice(ERRANDS)
    result = {"error": "gateway timeout"} if fails else {"output": {"ok": True}}
    steps = [
        reads[0],
        chance.choice(reads[1:]),
        {"kind": "tool", "name": "get_order", "input": {"order_id": order}, "output": {"order_id": order}},
        *[{"kind": "tool", "name": tool, "input": {"order_id": order}, **result}]
        * (6 if fails and tool == "track_parcel" else 1),
    ]
    return {
        "id": str(number),
        "session_id": f"chat-{number // TURNS}",
        "system_prompt": INSTRUCTIONS,
        "task_input": request.format(order),
        "steps": [{"id": str(place), **step} for place, step in enumerate(steps)],
        "response_text": reply.format(order) + " That is guaranteed." * (chance.random() < 0.005),
        "outcome": "success",
        "started_at": started.isoformat(),
        "ended_at": (started + timedelta(milliseconds=chance.randrange(300, 20_000))).isoformat(),
        "model": "gpt-4o",
        "input_tokens": chance.randrange(500, 5_000),
        "output_tokens": chance.randrange(20, 300),
        "agent_version": customer.choice(["1.3", "1.4"]),
        "attributes": {"region": customer.choice(["eu", "us", "apac"]), "customer": f"C-{customer.randrange(5_000)}"},
    }


def turn_features_on(call):
    """Returns a step for each entry of the agent's memory, as a run that reads it records."""
    entries = [
        call(write_entry, agent=AGENT, path="policy", key=f"product-{n}", value=f"Product {n} has a year's warranty.")
        for n in range(ENTRIES)
    ]
    call(give_instructions, agent=AGENT, instructions=INSTRUCTIONS)
    call(enforce_rules, agent=AGENT)
    call(create_automation, agent=AGENT, name="A run failed", filters=[{"verdict": "fail"}], action={"type": "notify"})
    return [read_of(entry).model_dump(mode="json") for entry in entries]


def settle(call):
    """Work that rests between batches is due again only once the clock has moved."""
    for _ in range(25):
        catch_up(call.installation)
        call.installation.clock.advance(timedelta(seconds=1))


def ship_a_fix(call):
    """For the largest behavior, so that every later run counts toward verifying it."""
    largest = max(call(list_behaviors, agent=AGENT).items, key=lambda behavior: behavior.run_count)
    fix = call(fixes.propose_fix, behavior=largest.id)
    call(fixes.edit_fix, id=fix.id, handoff={"change": "Check the result of issue_refund."})
    call(fixes.ship_fix, id=fix.id, agent_version="1.4")


def review_and_test(call):
    for item in call(get_review_queue, agent=AGENT, limit=LABELS).items:
        call(label_run, id=item.verdict.run_id, judge=item.verdict.judge, result="fail", drawn=True)
    cases = [{"name": f"Case {n}", "turns": [f"Is product {n} safe?"], "says": ["safe"]} for n in range(CASES)]
    suite = call(create_suite, agent=AGENT, name="Before a release", cases=cases)
    with ModelServer(lambda request: "It is guaranteed." if "7" in request.prompt else "It is safe.") as agent:
        target = {"url": agent.choice.base_url, "model": "agent", "system_prompt": INSTRUCTIONS}
        call(save_test_target, agent=AGENT, name="Staging", **target)
        for _ in range(2):
            call(start_test_run, suite_id=suite.id)
            settle(call)


def fill(folder, total):
    """Returns the processor seconds that storing the runs, and all that follows from them, took in one process."""
    start = datetime.now(UTC) - SPAN - timedelta(hours=1)
    clock = ManualClock(start)
    with closing(open_installation(Settings(home=folder), clock=clock)) as installation:
        call = Call(installation, LOCAL)
        reads, began = turn_features_on(call), time.process_time()
        for first in range(0, total, BATCH):
            numbers = range(first, min(first + BATCH, total))
            clock.now = start + SPAN * numbers.stop / total
            call(send_runs, agent=AGENT, runs=[run(n, start + SPAN * n / total, reads) for n in numbers])
            settle(call)
            if total // 2 in numbers:
                ship_a_fix(call)
            print(f"\r{numbers.stop:,} of {total:,} runs, {time.process_time() - began:.0f} s", end="", file=sys.stderr)
        seconds = time.process_time() - began
        review_and_test(call)
    print(file=sys.stderr)
    return seconds


def seconds_to_fill(folder, total):
    """Fills the folder, unless an earlier call did so within a day."""
    note = folder / "filled.json"
    if not note.exists() or time.time() - note.stat().st_mtime > KEPT.total_seconds():
        if folder.exists():
            shutil.rmtree(folder)
        note.write_text(json.dumps(fill(folder, total)))
    return json.loads(note.read_text())
