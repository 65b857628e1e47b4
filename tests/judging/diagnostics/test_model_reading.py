import anyio

from misstep.infra.llm.choice import Limits
from misstep.infra.llm.client import Llm
from misstep.judging.diagnostics.diagnosing import ModelReading, diagnose
from misstep.judging.diagnostics.model_reading import read_with_model
from tests.support.diagnostics import session, talk
from tests.support.model_server import ModelServer, error

SOUP = talk("Every dish must be vegetarian. A starter?", "Tomato soup is a good one.")
TURNS = session(SOUP, talk("And a main?", "Roast pork with apples."))
PORK = {
    "pattern": "instruction_drift",
    "reason": "Pork is not vegetarian.",
    "summary": "Forgets a diet",
    "instruction": "Keep to a stated diet.",
    "severity": "high",
    "confidence": 0.9,
    "evidence": [{"step": 1, "quote": "roast pork with apples"}],
}


def read(turns, script):
    async def ask(server):
        async with Llm(server.choice, Limits()) as llm:
            return await read_with_model(turns, llm)

    with ModelServer(script) as server:
        return anyio.run(ask, server), server.requests


def drift(report):
    return report.assessments[0]


def test_a_quoted_finding_stands_and_one_with_an_invented_quote_is_dropped_and_counted():
    invented = PORK | {"pattern": "refusal_loop", "evidence": ["I refuse to cook."]}
    reading, (request,) = read(TURNS, [{"findings": [PORK, invented]}])
    assert request.prompt.startswith("<data-") and reading.usage.input_tokens == 100
    report = diagnose(TURNS, model_reading=ModelReading.model_validate_json(reading.model_dump_json()))
    (finding,) = report.findings
    assert (finding.title, finding.quotes[0].run_id, report.health_score) == ("Forgets a diet", "r2", 82)
    assert "Keep to a stated diet." in report.recommendations[0].action
    assert (report.dropped_findings, drift(report).assessed) == (1, "by_model")

    revised = session(SOUP, talk("And a main?", "Mushroom pie."), talk("Pudding?", "Trifle."))
    later = diagnose(revised, model_reading=reading)
    assert (later.findings, drift(later).assessed) == ((), "in_part")


def test_a_model_that_fails_has_assessed_nothing():
    reading, _ = read(TURNS, [error(400, "no such thing")])
    assessment = drift(diagnose(TURNS, model_reading=reading))
    assert assessment.assessed == "in_part" and "The model could not finish reading" in assessment.note


def test_a_session_too_long_for_the_model_is_read_in_windows():
    def script(request):
        if len(request.prompt) > 6_000:
            return error(400, code="context_length_exceeded")
        return {"findings": [PORK] if "pork" in request.prompt else []}

    turns = session(*[SOUP] * 90, TURNS[1].reading.run)
    reading, requests = read(turns, script)
    (finding,) = diagnose(turns, model_reading=reading).findings
    assert (finding.quotes[0].run_id, finding.occurrences) == ("r91", 1) and "This is part" in requests[-1].prompt
