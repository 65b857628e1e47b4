"""A LangGraph agent that reports to Misstep through OpenInference.

    pip install langgraph langchain-openai openinference-instrumentation-langchain
    pip install opentelemetry-exporter-otlp-proto-http
    OPENAI_API_KEY=... python examples/langgraph_agent.py

The exporter sends to localhost:4318, where `misstep serve` listens, or to OTEL_EXPORTER_OTLP_ENDPOINT.
"""

import langsmith
from langchain_core.messages import SystemMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from openinference.instrumentation.langchain import LangChainInstrumentor
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

provider = TracerProvider(resource=Resource.create({"service.name": "support", "service.version": "1.0"}))
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
langsmith.configure(enabled=False)  # or LANGSMITH_TRACING would upload each trace to LangSmith too
LangChainInstrumentor().instrument(tracer_provider=provider)


@tool
def issue_refund(order_id: str) -> str:
    """Refund an order in full."""
    raise TimeoutError("payment gateway timeout")


model = ChatOpenAI(model="gpt-4o-mini").bind_tools([issue_refund])


def think(state: MessagesState) -> MessagesState:
    return {"messages": [model.invoke([SystemMessage("You are a shop's support agent."), *state["messages"]])]}


graph = StateGraph(MessagesState)
graph.add_node("think", think)
graph.add_node("tools", ToolNode([issue_refund], handle_tool_errors=True))
graph.add_edge(START, "think")
graph.add_conditional_edges("think", tools_condition)
graph.add_edge("tools", "think")

conversation = {"configurable": {"thread_id": "chat-42"}}
state = graph.compile().invoke({"messages": [("user", "Please refund order A-1001.")]}, conversation)
print(state["messages"][-1].content)
