"""A plain tool loop that reports to Misstep through its SDK.

    OPENAI_API_KEY=... python examples/sdk_agent.py

The SDK sends to 127.0.0.1:4318, where `misstep serve` listens, or to MISSTEP_URL.
"""

import json

from openai import OpenAI

from misstep import Misstep

MODEL, INSTRUCTIONS = "gpt-4o-mini", "You are a shop's support agent."
REFUND = {
    "name": "issue_refund",
    "description": "Refund an order in full.",
    "parameters": {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]},
}
TOOLS = [{"type": "function", "function": REFUND}]

openai = OpenAI()
client = Misstep(agent="support")
client.set_session_attributes(model=MODEL, agent_version="1.0")


@client.tool
def issue_refund(order_id: str) -> str:
    raise TimeoutError("payment gateway timeout")


def think(run, messages):
    with run.llm(model=MODEL) as step:
        reply = openai.chat.completions.create(model=MODEL, messages=messages, tools=TOOLS)
        step.output = reply.choices[0].message.content
        step.input_tokens, step.output_tokens = reply.usage.prompt_tokens, reply.usage.completion_tokens
    return reply.choices[0].message


def act(call):
    try:
        result = issue_refund(**json.loads(call.function.arguments))
    except TimeoutError as error:
        result = f"Error: {error}"
    return {"role": "tool", "tool_call_id": call.id, "content": result}


def answer(request: str) -> str:
    messages = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": request}]
    with client.run(request, session_id="chat-42", system_prompt=INSTRUCTIONS, tools=TOOLS) as run:
        while (message := think(run, messages)).tool_calls:
            messages += [message, *map(act, message.tool_calls)]
        run.commit_outcome("success", response_text=message.content)
    return message.content


print(answer("Please refund order A-1001."))
client.flush()
