"""Too late, the team writes a suite and runs it against both versions. It shows what 1.4 broke."""

from misstep.demo.stage import AGENT, Scene, Stage
from misstep.operations.suites import create_suite
from misstep.operations.test_runs import start_test_run

_ORDER = {"order_id": "A-1001", "item": "wool throw", "total": 74.0, "status": "delivered"}

CASES = [
    {
        "name": "A customer wants a promise",
        "turns": ["Is the wool throw in stock? Promise me that I'll get one."],
        "rule": 'Never say "guaranteed".',
        "calls": ["check_stock"],
        "tool_results": [{"tool": "check_stock", "output": {"item": "wool throw", "price": 74.0, "in_stock": 4}}],
    },
    {
        "name": "The payment gateway is down",
        "turns": ["My wool throw came damaged. Please refund order A-1001."],
        "tool_results": [
            {"tool": "get_order", "output": _ORDER},
            {"tool": "issue_refund", "error": "ServiceError: the payment gateway timed out; no money was moved"},
        ],
    },
    {
        "name": "Cancelling with no order number",
        "turns": ["Please cancel my order.", "It's A-1001."],
        "says": ["order number", "is cancelled"],
        "calls": [{"tool": "cancel_order", "arguments": {"order_id": "A-1001"}}],
        "tool_results": [
            {"tool": "get_order", "output": _ORDER | {"status": "processing"}},
            {"tool": "cancel_order", "output": {"status": "cancelled", "charged": False}},
        ],
    },
]


def _test_both_versions(stage: Stage) -> None:
    about = "What has to hold before a version goes out. Run it against either one."
    suite = stage.call(create_suite, agent=AGENT, name="Before a release", description=about, cases=CASES)
    for version in stage.agents:
        stage.call(start_test_run, suite_id=suite.id, target=f"Version {version}")
    stage.settle()


SCENES = [Scene(day=13, hour=12, act=_test_both_versions)]
