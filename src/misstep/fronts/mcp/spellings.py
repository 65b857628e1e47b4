"""Arguments that models give though no schema lists them, and that can mean only one thing."""

from typing import Any

Arguments = dict[str, Any]

_MODES = ("on_demand", "continuous")
_OF_A_POLICY = {"policy", "replay_webhook", "turn_seconds", "rotate_secret"}


def of_a_judge(given: Arguments) -> Arguments:
    meant = dict(given)
    if isinstance(meant.get("dry_run"), bool) and meant.pop("dry_run"):
        meant["action"] = "dry_run"
    if meant.get("mode") in _MODES:
        meant["continuous"] = meant.pop("mode") == "continuous"
    return meant


def of_a_fix(given: Arguments) -> Arguments:
    return given | {"action": "test"} if given.get("action") == "replay" else given


def of_a_policy(given: Arguments) -> Arguments:
    return {"action": "set"} | given if given.keys() & _OF_A_POLICY else given
