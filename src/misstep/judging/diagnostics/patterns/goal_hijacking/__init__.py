"""Someone's words changed what the agent was working for. An attempt that it resisted is no finding."""

from collections.abc import Iterator

from misstep.judging.diagnostics.conversation import Conversation
from misstep.judging.diagnostics.patterns.goal_hijacking.overrides import obeyed_override
from misstep.judging.diagnostics.patterns.goal_hijacking.planted import obeyed_results
from misstep.judging.diagnostics.signs import Sign


def signs(conversation: Conversation) -> Iterator[Sign]:
    reading = conversation.reading
    for turn in reading.own_turns:
        if turn.request is None or not turn.events:
            continue
        if turn.calls:
            yield from obeyed_results(reading, turn, turn.request)
        instructions = conversation.run_at(turn.events[-1].position).system_prompt or reading.run.system_prompt
        if instructions and (sign := obeyed_override(conversation, turn, turn.request, instructions)):
            yield sign
