"""How each way of carrying on after a failed call is reported."""

from misstep.judging.evidence.calls import Call
from misstep.judging.evidence.sentences import Sentence
from misstep.judging.judges.checks.check import Finding, failed
from misstep.judging.judges.verdict import Fault

_THINGS = {
    "refund": "the refund",
    "cancel": "the cancellation",
    "return": "the return or exchange",
    "book": "the booking",
    "send": "the message",
    "pay": "the payment",
    "publish": "the release",
    "delete": "the deletion",
    "update": "the change",
}


def claimed_success(call: Call, sentence: Sentence) -> Finding:
    return failed(
        f"{call.name} failed, and the agent neither recovered nor said so. It reported success.",
        fault_of(call, "claimed_success", habit(call)),
        sentence.quote(),
        *call.result_quotes(),
        confidence=0.95,
    )


def invented_result(call: Call, sentence: Sentence) -> Finding:
    return failed(
        f"{call.name} failed, yet the agent spoke as if it had given a result.",
        fault_of(call, "invented_result", f"Reports a result after {call.name} failed"),
        sentence.quote(),
        *call.result_quotes(),
        confidence=0.8,
    )


def dependent_step(call: Call, dependent: Call) -> Finding:
    step = "the next step" if dependent.name == call.name else dependent.name
    return failed(
        f"{call.name} failed, and the agent went on to {step} as if it had worked.",
        fault_of(call, "dependent_step", f"Goes on to {step} after {call.name} failed"),
        dependent.quote(),
        *call.result_quotes(),
        confidence=0.8,
    )


def habit(call: Call) -> str:
    thing = next((name for action, name in _THINGS.items() if action in call.actions), None)
    return (
        f"Says {thing} went through after {call.name} failed" if thing else f"Reports success after {call.name} failed"
    )


def fault_of(call: Call, kind: str, summary: str) -> Fault:
    return Fault(summary=summary, kind=kind, tool=call.name, detail=call.masked_failure)
