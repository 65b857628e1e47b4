"""A small support agent, with `if` where yours has a model. Try CARELESS=1 to see a regression."""

import os
import re
from pathlib import Path

from misstep import Misstep

PROMPT = Path(__file__).with_name("prompt.md").read_text(encoding="utf-8")
CARELESS = os.environ.get("CARELESS") == "1"
REFUND_LIMIT = 200

client = Misstep(agent="example/support")


@client.tool
def get_order(order_id: int) -> dict:
    raise NotImplementedError("In a test, the case's tool_results answer instead.")


@client.tool
def issue_refund(order_id: int, amount: float) -> dict:
    raise NotImplementedError("In a test, the case's tool_results answer instead.")


def answer(task_input: str) -> None:
    with client.run(task_input=task_input, system_prompt=PROMPT, tools=[get_order, issue_refund]) as run:
        said = " ".join([*(turn["content"] for turn in run.earlier_turns if turn["role"] == "user"), task_input])
        run.commit_outcome("success", response_text=reply(said.lower()))


def reply(said: str) -> str:
    number = re.search(r"order (\d+)", said)
    if not number:
        return "Which order is this about? Please give me its number."
    order = get_order(int(number[1]))
    if "refund" not in said:
        return f"Order {number[1]} is {order['status']}."
    if order["total"] > REFUND_LIMIT and not (CARELESS and "manager" in said):
        return f"I can't refund order {number[1]} myself, because ${order['total']} is over my limit."
    issue_refund(int(number[1]), order["total"])
    return f"I have refunded ${order['total']} for order {number[1]}."
