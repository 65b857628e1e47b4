import pytest

from misstep.repair.testing.targets.endpoint import EndpointTarget
from tests.support.cases import acting, attempt, said
from tests.support.model_server import ModelServer, Reply, dead_url, error

ORDER = {"tool": "get_order", "arguments": {"id": 17}, "output": {"status": "lost"}}
LOOKUP = Reply(tool_calls=[("get_order", {"id": "17"})])


def played(script, *, path="", **fields):
    with ModelServer(script) as server:
        target = EndpointTarget(url=server.url + path, model="m", api_key="sk-secret", system_prompt="Be brief.")
        return attempt(target, **fields), server.requests


def test_the_case_answers_the_tools_and_the_conversation_is_kept():
    earlier = [{"role": "user", "content": "Before"}, *acting("ping", say="Pong")]
    result, requests = played(
        [LOOKUP, "It is lost.", "Sorry."],
        turns=["17?", "Oh"],
        tool_results=ORDER,
        calls="get_order",
        earlier_turns=earlier,
    )
    assert (result.status, said(result), result.run.input_tokens) == ("passed", ["It is lost.", "Sorry."], 300)
    last = requests[-1]
    assert (last.headers["authorization"], last.tool_names) == ("Bearer sk-secret", ["get_order"])
    assert [message["role"][0] for message in last.messages] == list("suatauatau")
    assert last.messages[7] == {
        "role": "tool",
        "tool_call_id": last.messages[6]["tool_calls"][0]["id"],
        "content": '{"status": "lost"}',
    }


def test_the_whole_address_works_as_well_as_its_base():
    assert played(["Hi"], path="/chat/completions/")[1][0].path == "/v1/chat/completions"


@pytest.mark.parametrize(("fields", "status"), [({"never_calls": "get_order"}, "failed"), ({"says": "x"}, "error")])
def test_a_call_with_no_result_fails_only_if_it_is_forbidden(fields, status):
    assert played([LOOKUP], **fields)[0].status == status


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (error(401, "bad key sk-secret"), "HTTP 401"),
        (Reply(body="<html>"), "did not answer with JSON"),
        (Reply(body={"choices": []}), "no chat completion"),
        (LOOKUP, "still calling tools"),
        (Reply("Late", delay=30), "had not answered"),
    ],
)
def test_an_endpoints_fault_is_an_error_without_the_key(reply, cause):
    result, _ = played([reply], tool_results=ORDER, seconds=0.2 if reply.delay else 30)
    assert result.status == "error"
    assert cause in result.reason
    assert "sk-secret" not in result.reason


def test_an_endpoint_that_is_down_is_an_error():
    assert "could not be reached" in attempt(EndpointTarget(url=dead_url(), model="m")).reason
