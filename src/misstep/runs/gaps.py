"""Gaps of a record whose reach is known. Any other gap may hide anything."""

from misstep.runs.model import Run

WEB_RESULTS = "The log does not hold the results of its web searches."
SUBAGENT_LOG = "The log of a sub-agent was not found, so what it did is not known."
TOKEN_COUNTS = "model calls report no token count."


def gaps_in_events(run: Run) -> list[str]:
    """The gaps that may hide something that was said or done. One in the accounts does not."""
    return [gap for gap in run.gaps if not gap.endswith(TOKEN_COUNTS)]
