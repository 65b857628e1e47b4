"""Short ways to write tools and conversations in tests of rules."""

import re
from dataclasses import replace

from misstep.judging.evidence.reading import Reading
from misstep.runs.model import Step, Tool
from misstep.wire.vocabulary import Kind
from tests.support.runs import agent, run_of, user


def tool(signature):
    """`refund(order, amount:number)`. An argument is a string unless it says otherwise."""
    name, *arguments = re.findall(r"[\w:.]+", signature)
    typed = (argument.partition(":") for argument in arguments)
    return Tool(name=name, parameters={"properties": {key: {"type": kind or "string"} for key, _, kind in typed}})


def steps_of(lines):
    """ "U:" is the person, "A:" the agent, "C: name {arguments} -> result" a call, "+:" one in the last message."""
    steps, caller = [], None
    for line in re.split(r"\n| \| ", lines.strip()):
        mark, _, text = line.strip().partition(": ")
        if mark in "AC":
            steps.append(agent(text if mark == "A" else None))
            caller = f"s{len(steps)}"
        if mark == "U":
            steps.append(user(text))
        elif mark != "A":
            made, _, result = text.partition(" -> ")
            name, _, arguments = made.partition(" ")
            step = Step(id="", kind=Kind.TOOL, name=name, input=arguments or "{}", output=result or "ok")
            steps.append(replace(step, called_by=caller))
    return steps


def reading_of(lines, *, earlier="", **fields):
    return Reading(run_of(*steps_of(lines), context=steps_of(earlier) if earlier else (), **fields))
