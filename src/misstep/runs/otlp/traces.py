"""The stored pieces of one trace as a run. The result does not depend on how the spans were batched or ordered."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from misstep.runs.gaps import TOKEN_COUNTS
from misstep.runs.model import Run, Step, Tool
from misstep.runs.otlp.answers import is_answer_tool
from misstep.runs.otlp.attributes import segment_attributes
from misstep.runs.otlp.nodes import Node, read_nodes
from misstep.runs.otlp.payloads import as_list, as_text, decoded, unquoted
from misstep.runs.otlp.protocol import Signal
from misstep.runs.otlp.spans import agent_name, read_spans
from misstep.runs.otlp.steps import moment
from misstep.runs.otlp.timeline import build_timeline
from misstep.runs.otlp.tokens import total_tokens
from misstep.runs.readers.line_keys import add_outcome
from misstep.runs.readers.tools import parse_tools
from misstep.runs.readers.values import first, label
from misstep.wire.errors import InvalidInput
from misstep.wire.vocabulary import Kind

__all__ = ["Trace", "read_trace"]

_SESSION_KEYS = ("session_id", "sessionId", "conversation_id", "conversationId", "thread_id", "threadId", "chatId")


@dataclass(frozen=True, kw_only=True)
class Trace:
    run: Run | None  # None if no span is a model call, a tool call or an agent
    span_count: int  # distinct spans


def read_trace(trace_id: str, payloads: Sequence[tuple[Signal, bytes]]) -> Trace:
    """Read the payloads of `split_request`'s pieces for one trace."""
    nodes = read_nodes(read_spans(payloads))
    is_run = any(node.reading.kind in (Kind.LLM, Kind.TOOL, Kind.AGENT) for node in nodes)
    return Trace(run=_run(trace_id, nodes) if is_run else None, span_count=len(nodes))


def _run(trace_id: str, nodes: list[Node]) -> Run:
    timeline = build_timeline(nodes)
    # A trace may begin in a gateway or a browser. The agent is the service that does the work.
    resource = next(node.span.resource for node in nodes if node.reading.kind is not Kind.OTHER)
    run = Run(
        id=trace_id,
        global_id=trace_id,
        agent=agent_name(resource),
        agent_version=label(resource.get("service.version")),
        system_prompt=timeline.system_prompt,
        steps=timeline.steps,
        context=timeline.context,
        tools=_tools_offered(nodes),
        model=_model(timeline.steps, nodes),
        started_at=moment(min((node.span.start for node in nodes if node.span.start), default=0)),
        ended_at=moment(max(node.span.end for node in nodes)),
        attributes=segment_attributes(nodes, resource),
    )
    run.session_id = _session(nodes) or label(first(run.attributes | resource, "session.id", *_SESSION_KEYS))
    run.input_tokens, run.output_tokens = total_tokens(nodes)
    run.gaps = _gaps(nodes, run)
    _read_outcome(run, nodes)
    return run


def _read_outcome(run: Run, nodes: list[Node]) -> None:
    """The outermost span's, spelled as a transcript's may be. A word of the team's own stays as an attribute."""
    outcomes = (node.span.attributes.get("misstep.outcome") for node in nodes)
    if (said := next((outcome for outcome in outcomes if outcome is not None), None)) is not None:
        add_outcome(run, as_text(unquoted(said)))


def _session(nodes: list[Node]) -> str | None:
    for node in nodes:
        found = node.span.attributes.get("session.id") or node.reading.session_id
        if found and not node.is_nested and (session := label(unquoted(found))):
            return session
    return None


def _model(steps: list[Step], nodes: list[Node]) -> str | None:
    """The one that spoke to the person last."""
    calls = [step for step in reversed(steps) if step.model]
    models = [step.model for step in calls if not step.internal] or [step.model for step in calls]
    agents = (label(node.reading.model) for node in nodes if node.reading.kind is Kind.AGENT)
    return models[0] if models else next((model for model in agents if model), None)


def _tools_offered(nodes: list[Node]) -> list[Tool] | None:
    """To any agent of the conversation. A model call's definitions are fuller than an agent's list of names."""
    offers = [node for node in nodes if node.reading.tools is not None and not node.is_nested]
    tools: dict[str, Tool] = {}
    previous: Any = None
    for node in sorted(offers, key=lambda node: node.reading.kind is not Kind.LLM):
        if node.reading.tools != previous:
            previous = node.reading.tools
            for definition in as_list(previous):
                with suppress(InvalidInput):
                    tools |= {tool.name: tool for tool in parse_tools([decoded(definition)]) if tool.name not in tools}
    is_known = tools or any(decoded(node.reading.tools) == [] for node in offers)
    return [tool for tool in tools.values() if not is_answer_tool(tool.name)] if is_known else None


def _gaps(nodes: list[Node], run: Run) -> list[str]:
    gaps = []
    if dropped := sum(node.span.dropped for node in nodes):
        gaps.append(
            f"The exporter dropped {dropped} attributes or events, so parts of the run may be missing. "
            "Raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT and OTEL_SPAN_EVENT_COUNT_LIMIT."
        )
    if not any(node.span.is_root for node in nodes):
        gaps.append("The trace's root span has not arrived, so the run was read from the topmost spans present.")
    elif any(node.parent is None and not node.span.is_root for node in nodes):
        gaps.append("Some spans name a parent that has not arrived, so steps may be missing.")
    calls = [node for node in nodes if node.reading.kind is Kind.LLM]
    if calls and not any(message.text for node in calls for message in (*node.reading.prompt, *node.reading.reply)):
        advice = calls[0].reading.capture_advice or "see your tracing library's settings"
        gaps.append(f"The model calls carry no text, because content capture is off. To turn it on, {advice}.")
    uncounted = sum(s.kind is Kind.LLM and s.input_tokens is None and s.error is None for s in run.steps)
    if 0 < uncounted < len(calls):
        gaps.append(f"{uncounted} of {len(calls)} {TOKEN_COUNTS}")
    return gaps
