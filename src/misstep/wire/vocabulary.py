"""The closed sets of words that the SDK, the API and the store share."""

import re
from enum import StrEnum


class Kind(StrEnum):
    """What a step is."""

    USER = "user"  # a message from the person
    SYSTEM = "system"  # instructions or material that the application gave the model in mid-run
    LLM = "llm"
    TOOL = "tool"
    RETRIEVAL = "retrieval"
    MEMORY_READ = "memory_read"
    MEMORY_WRITE = "memory_write"
    HANDOFF = "handoff"
    GUARDRAIL = "guardrail"
    AGENT = "agent"  # groups the steps of an agent or sub-agent
    RESPONSE = "response"  # an answer to the person that is not the text of a recorded model call
    OTHER = "other"


class Ending(StrEnum):
    """How a call ended, where its source says so."""

    WORKED = "worked"
    FAILED = "failed"
    RUNNING = "running"  # a command that had not finished when the run ended
    REJECTED = "rejected"  # the person, or a permission rule of theirs, did not allow it
    INTERRUPTED = "interrupted"  # it was stopped from outside
    SKIPPED = "skipped"  # it was not run, because a call beside it failed


class Outcome(StrEnum):
    """How a run went according to the agent, or to whoever confirmed it from outside. Never a verdict."""

    SUCCESS = "success"
    MINOR_FAILURE = "minor_failure"
    FAILURE = "failure"
    CRITICAL_FAILURE = "critical_failure"

    @classmethod
    def named(cls, text: str) -> "Outcome | None":
        """By any usual spelling, such as "Failed" or "minor-failure"."""
        return _OUTCOME_SPELLINGS.get(re.sub(r"[\s_.-]", "", text.lower()))

    @classmethod
    def _missing_(cls, value: object) -> "Outcome | None":
        return cls.named(value) if isinstance(value, str) else None


_OUTCOME_SPELLINGS = {
    **{outcome.replace("_", ""): outcome for outcome in Outcome},
    **dict.fromkeys(("succeeded", "successful", "ok", "pass", "passed", "true"), Outcome.SUCCESS),
    **dict.fromkeys(("completed", "complete", "done", "resolved"), Outcome.SUCCESS),
    **dict.fromkeys(("failed", "fail", "error", "false"), Outcome.FAILURE),
}


class Traffic(StrEnum):
    """Why a run happened. Only live runs move rates."""

    LIVE = "live"
    REPLAY = "replay"
    TEST = "test"


class Result(StrEnum):
    """What a verdict says. Only pass and fail count toward a rate."""

    PASS = "pass"
    FAIL = "fail"
    UNCERTAIN = "uncertain"
    ERROR = "error"


class Engine(StrEnum):
    CHECK = "check"
    MODEL = "model"
