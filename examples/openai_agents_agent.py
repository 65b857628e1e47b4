"""An agent of the OpenAI Agents SDK that reports to Misstep through OpenInference.

    pip install openai-agents openinference-instrumentation-openai-agents opentelemetry-exporter-otlp-proto-http
    OPENAI_API_KEY=... python examples/openai_agents_agent.py

The exporter sends to localhost:4318, where `misstep serve` listens, or to OTEL_EXPORTER_OTLP_ENDPOINT.
"""

from agents import Agent, Runner, function_tool, set_default_openai_api, set_trace_processors
from openinference.instrumentation import using_session
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

provider = TracerProvider(resource=Resource.create({"service.name": "support", "service.version": "1.0"}))
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
set_trace_processors([])  # or the SDK would upload each trace to OpenAI too
OpenAIAgentsInstrumentor().instrument(tracer_provider=provider)

set_default_openai_api("chat_completions")  # so that any compatible server in OPENAI_BASE_URL will do


@function_tool(failure_error_function=lambda _context, error: f"Error: {error}")
def issue_refund(order_id: str) -> str:
    """Refund an order in full."""
    raise TimeoutError("payment gateway timeout")


agent = Agent(name="Support", model="gpt-4o-mini", instructions="You are a shop's support agent.", tools=[issue_refund])

with using_session("chat-42"):
    print(Runner.run_sync(agent, "Please refund order A-1001.").final_output)
