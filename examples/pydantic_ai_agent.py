"""A Pydantic AI agent that reports to Misstep through the stock OpenTelemetry exporter.

    pip install "pydantic-ai-slim[openai]" opentelemetry-exporter-otlp-proto-http
    OPENAI_API_KEY=... python examples/pydantic_ai_agent.py

The exporter sends to localhost:4318, where `misstep serve` listens, or to OTEL_EXPORTER_OTLP_ENDPOINT.
"""

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from pydantic_ai import Agent, ToolFailed

provider = TracerProvider(resource=Resource.create({"service.name": "support", "service.version": "1.0"}))
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
Agent.instrument_all()

agent = Agent("openai-chat:gpt-4o-mini", instructions="You are a shop's support agent.")


@agent.tool_plain
def issue_refund(order_id: str) -> str:
    """Refund an order in full."""
    raise ToolFailed("payment gateway timeout")


print(agent.run_sync("Please refund order A-1001.", conversation_id="chat-42").output)
