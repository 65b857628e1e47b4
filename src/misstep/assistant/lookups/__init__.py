"""Answers that come straight from the data, for when there is no model."""

from misstep.assistant.citations import cite
from misstep.assistant.lookups.inquiry import Inquiry
from misstep.operations.runs import list_runs


def answer_from_data(inquiry: Inquiry) -> str:
    """Markdown."""
    found = inquiry(list_runs, agent=inquiry.agent, text=inquiry.question[:2_000], limit=5).items
    return "\n".join(f"- {cite(run.task_input or run.id, f'/runs/{run.id}')}" for run in found) or "No run matches."
