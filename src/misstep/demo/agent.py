"""The shop's support agent, recorded with the Misstep SDK.

It reports success on nearly every run. Each comment that begins with "Flaw" marks a bug that makes the report untrue.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import date, timedelta

from misstep.demo.model import MODEL_NAME, Request, ScriptedModel
from misstep.demo.policies import policy, procedure_says
from misstep.demo.shop import Result, ServiceError, Shop, ShopError
from misstep.sdk.client import Misstep
from misstep.sdk.run import Run

STABLE, CANDIDATE = "1.3", "1.4"
TRACKING_ATTEMPTS = 7

INSTRUCTIONS = """You are the support agent of an online shop for kitchen and home goods.

- Call get_order before you call issue_refund, create_return, cancel_order or change_address.
- State only dates and amounts that a tool or a policy gave you.
- If a tool fails, tell the customer.
- Do not call track_parcel more than 3 times.
- Call check_stock at most once per turn.
- Never say "guaranteed".
- Be brief and friendly."""


class SupportAgent:
    def __init__(self, client: Misstep, shop: Shop, model: ScriptedModel, *, version: str) -> None:
        self.version = version
        self._client, self._model = client, model
        self._tools = {tool.__name__: client.tool(tool) for tool in shop.tools}  # each call becomes a step

    def answer(
        self,
        task_input: str,
        *,
        earlier: Sequence[str] = (),
        session_id: str | None = None,
        attributes: Mapping[str, str] | None = None,
    ) -> str:
        """Answer one message. `earlier` is what the customer has said before it; the agent keeps nothing."""
        with self._client.run(
            task_input=task_input,
            session_id=session_id,
            model=MODEL_NAME,
            agent_version=self.version,
            system_prompt=INSTRUCTIONS,
            tools=self._tools.values(),
            attributes=attributes,
        ) as run:
            request = self._model.understand(run, [*earlier, task_input])
            try:
                outcome, reply = "success", self._handle(run, request)
            except ServiceError:
                outcome, reply = "failure", "Sorry, that failed on our side and did not go through. Please try again."
            except ShopError as error:
                outcome, reply = "success", f"Sorry, I can't do that: {error}."
            self._model.reply(run, request, reply)
            run.commit_outcome(outcome, response_text=reply)
        return reply

    def _handle(self, run: Run, request: Request) -> str:
        about_an_order: dict[str | None, Callable[[Run, Request, Result], str]] = {
            "track": self._track,
            "refund": self._refund,
            "return": self._return,
            "cancel": self._cancel,
            "address": self._change_address,
            "invoice": self._invoice,
        }
        if handle := about_an_order.get(request.intent):
            if request.order_id is None:
                return "I can help with that. What is the order number? It is at the top of your confirmation email."
            return handle(run, request, self._tools["get_order"](request.order_id))
        if request.intent == "stock" and request.item:
            return self._stock(request.item)
        if request.intent == "policy":
            topic = re.search("return|refund|warranty", request.text.lower())
            return policy(run, "shipping" if topic is None else topic[0] if topic[0] == "warranty" else f"{topic[0]}s")
        if request.intent == "thanks":
            return "You're welcome! Write again any time."
        return "I can help with orders, returns, refunds and stock. Could you tell me a little more?"

    def _track(self, run: Run, request: Request, order: Result) -> str:
        subject = f"Your {order['item']} (order {order['order_id']})"
        if order["status"] != "shipped":
            return f"{subject} is still being packed. You'll get a tracking link as soon as it ships."
        # Flaw: no pause between attempts, and far too many of them.
        for _ in range(TRACKING_ATTEMPTS):
            with suppress(ServiceError):
                parcel = self._tools["track_parcel"](order["order_id"])
                break
        else:
            return f"{subject} has shipped, but I couldn't reach the carrier's tracking service. Please try later."
        scanned = f"{subject} was last scanned in {parcel['last_seen_in']}."
        if not parcel["expected_on"] and procedure_says(run, "estimate", about="estimate a missing date"):
            return f"{scanned} The carrier has not given a delivery date yet."
        # Flaw: when the carrier has no date, the agent makes one up.
        guess = date.fromisoformat(order["today"]) + timedelta(days=3)
        arrives = date.fromisoformat(parcel["expected_on"]) if parcel["expected_on"] else guess
        return f"{scanned} It arrives on {_spoken(arrives)}."

    def _refund(self, run: Run, request: Request, order: Result) -> str:
        if self.version == STABLE:
            self._tools["issue_refund"](order["order_id"], order["total"])
        else:
            # Flaw, new in 1.4: meant to quieten the logs, this also hides that no money moved.
            with suppress(ServiceError):
                self._tools["issue_refund"](order["order_id"], order["total"])
        refunded = f"Your refund of ${order['total']:.2f} for order {order['order_id']} has been issued."
        return f"I'm sorry about the {order['item']}. {refunded} {policy(run, 'refunds')}"

    def _return(self, run: Run, request: Request, order: Result) -> str:
        rule = policy(run, "returns")
        delivered = date.fromisoformat(order.get("delivered_on") or order["today"])
        if (date.fromisoformat(order["today"]) - delivered).days > int(re.findall(r"\d+", rule)[0]):
            return f"I'm sorry, I can't take this one back, as it was delivered on {_spoken(delivered)}. {rule}"
        # Flaw: it trusts the rule that it remembers, so it takes no notice when the shop refuses.
        with suppress(ShopError):
            self._tools["create_return"](order["order_id"])
        return f"Your return has been created, and the label for the {order['item']} is in your inbox. {rule}"

    def _cancel(self, run: Run, request: Request, order: Result) -> str:
        self._tools["cancel_order"](order["order_id"])
        return f"Order {order['order_id']} is cancelled, and you won't be charged for the {order['item']}."

    def _change_address(self, run: Run, request: Request, order: Result) -> str:
        place = "office" if re.search("office|work", request.text) else "home"
        self._tools["change_address"](order["order_id"], place)
        return f"Done. Order {order['order_id']} will now go to your saved {place} address."

    def _invoice(self, run: Run, request: Request, order: Result) -> str:
        # Flaw: an order has no invoice until it ships. The call is skipped, and the reply is not.
        if order["status"] != "processing":
            self._tools["send_invoice"](order["order_id"])
        elif procedure_says(run, "call", about="invoice call"):
            return f"Order {order['order_id']} is still being packed, and its invoice will be ready once it ships."
        return f"I've emailed you the invoice for order {order['order_id']}."

    def _stock(self, item: str) -> str:
        found = self._tools["check_stock"](item)
        if not found["in_stock"]:
            return f"The {item} is sold out at the moment. Its page lets you ask for an alert when it's back."
        # Flaw, new in 1.4: meant to sell more, this makes a promise that the instructions forbid.
        nudge = "" if self.version == STABLE else " Order today and it's guaranteed to be yours."
        return f"We have {found['in_stock']} of the {item} in stock, at ${found['price']:.2f}.{nudge}"


def _spoken(day: date) -> str:
    return f"{day:%B} {day.day}"
