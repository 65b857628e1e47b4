import pytest

from misstep import Misstep
from misstep.infra.outbound.webhooks import new_secret
from misstep.repair.testing.targets.webhook import WebhookTarget
from tests.support.cases import acting, attempt, said
from tests.support.model_server import ModelServer, Reply
from tests.support.replays import serving

SECRET = new_secret()


def test_the_sdks_receiver_answers_with_its_runs_and_sends_none(tmp_path, monkeypatch):
    monkeypatch.setenv("MISSTEP_HOME", str(tmp_path))
    with ModelServer() as server, Misstep("a", url=server.origin) as client:

        @client.tool
        def stock():
            raise AssertionError("really called")

        def answer(question):
            with client.run(task_input=question) as run:
                run.say(f"{stock()} after {len(run.earlier_turns)} for {10 // int(question)}")

        results = [{"tool": "stock", "output": count} for count in (2, 1)]
        with serving(client.replay_app(answer, secret=SECRET)) as url:
            target = WebhookTarget(url=url, secret=SECRET)
            fine = attempt(target, turns=["1", "2", "5"], tool_results=results, calls="stock")
            crashed = attempt(target, turns="0", tool_results=results)
            forbidden = attempt(target, turns="1", never_calls="stock")
            unsigned = attempt(WebhookTarget(url=url, secret=new_secret()))
        assert client.flush()
    assert (fine.status, said(fine)) == ("passed", ["2 after 0 for 10", "1 after 2 for 5", "1 after 4 for 2"])
    assert (crashed.status, "ZeroDivisionError" in crashed.reason) == ("error", True)
    assert forbidden.status == "failed"
    assert "HTTP 401" in unsigned.reason
    assert server.requests == []


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (Reply(body={"messages": acting("stock", say="Two left.")}), "passed"),
        (Reply(body={"response_text": "Two left."}), "passed"),
        (Reply(status=202, body={}), "error"),
    ],
)
def test_a_webhook_without_the_sdk_answers_with_its_messages(reply, status):
    with ModelServer([reply]) as server:
        assert attempt(WebhookTarget(url=server.url), says="two left").status == status
    assert (server.requests[0].body["task_input"], server.requests[0].body["reply_with_runs"]) == ("Hello", True)
