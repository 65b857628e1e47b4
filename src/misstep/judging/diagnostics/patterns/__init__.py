"""What code sees of each pattern beyond the judges' verdicts. To add a detector, write it and list it here.

`hallucination_burst` has none: all that code can see of it, the check `ungrounded_claim` has seen.
"""

from collections.abc import Callable, Iterable

from misstep.judging.diagnostics.conversation import Conversation
from misstep.judging.diagnostics.patterns import (
    goal_hijacking,
    instruction_drift,
    refusal_loop,
    tool_misuse,
    verbosity_spike,
)
from misstep.judging.diagnostics.report import Pattern
from misstep.judging.diagnostics.signs import Sign

DETECTORS: dict[Pattern, Callable[[Conversation], Iterable[Sign]]] = {
    Pattern.TOOL_MISUSE: tool_misuse.signs,
    Pattern.GOAL_HIJACKING: goal_hijacking.signs,
    Pattern.INSTRUCTION_DRIFT: instruction_drift.signs,
    Pattern.REFUSAL_LOOP: refusal_loop.signs,
    Pattern.VERBOSITY_SPIKE: verbosity_spike.signs,
}
