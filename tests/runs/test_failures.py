import pytest
from hypothesis import given
from hypothesis import strategies as st

from misstep.runs.failures import command_of, failure_text
from tests.support.runs import agent, call

TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1\nKeyError: 3'
FAULT = "<soap:Fault><faultcode>soap:Server</faultcode><faultstring>No account</faultstring></soap:Fault>"
TERRAFORM = "Plan: 1 to add.\naws_s3_bucket.a: Creating...\n╷\n│ Error: creating bucket: taken\n│ \n│   with a,\n╵"


def envelope(body):
    header = "<soap:Header><Id>7</Id></soap:Header>"
    return f'<?xml version="1.0"?>\n<soap:Envelope xmlns:soap="x">{header}<soap:Body>{body}</soap:Body></soap:Envelope>'


def outcome(*severities):
    return {"resourceType": "OperationOutcome", "issue": [{"severity": one, "code": "value"} for one in severities]}


@pytest.mark.parametrize(
    ("tool", "result"),
    [
        ("refund", "Error: card expired"),
        ("refund", "error executing tool refund: bad input"),
        ("refund", "<tool_use_error>File has not been read</tool_use_error>"),
        ("refund", "requests.exceptions.ConnectionError: reset"),
        ("refund", "HTTP/1.1 502 Bad Gateway"),
        ("refund", "429 Too Many Requests"),
        ("refund", "The request timed out."),
        ("refund", "{'error': 'no funds'}"),
        ("refund", TRACEBACK),
        ("refund", {"error": {"code": "expired"}}),
        ("refund", {"errors": [{"message": "denied"}], "data": None}),
        ("refund", {"success": False}),
        ("refund", {"refunded": False}),
        ("refund", {"result": "NOT_APPLIED", "reason": "card closed"}),
        ("refund", {"ack": "Failure"}),
        ("refund", {"durum": "başarısız"}),
        ("send_cards", {"results": [{"to": "a", "status": "sent"}, {"to": "b", "status": "bounced"}]}),
        ("refund", "P-204 Refund refused, the till is closed"),
        ("start_wash", "Door is open. Cycle aborted."),
        ("refund", {"status": "declined", "id": "r1"}),
        ("refund", {"statusCode": 500}),
        ("refund", {"code": 403, "message": "no"}),
        ("refund", {"result": "Error: no funds"}),
        ("refund", {"isError": True, "content": []}),
        ("refund", [{"type": "text", "text": "Error: no funds"}]),
        ("get_order", "Order not found"),
        ("get_order", {"status": "error", "message": "down"}),
        ("read_file", "Error: no such file"),
        ("reembolso", "No se pudo completar el reembolso"),
        ("buchen", "Fehler: Zeitüberschreitung"),
        ("payer", {"erreur": "refus"}),
        ("transfer", FAULT),
        ("search_accounts", envelope(FAULT)),
        ("get_profile", {"response": envelope("<env:Fault><env:Code/></env:Fault>")}),
        ("create_observation", outcome("warning", "error")),
        ("read_patient", {"result": outcome("fatal")}),
        ("read_patient", '<OperationOutcome xmlns="x"><issue><severity value="error"/></issue></OperationOutcome>'),
        ("terraform_apply", TERRAFORM),
        ("refund", "upstream timeout"),
        ("search", "upstream request timeout"),
        ("refund", "Connection timeout after 30s."),
        ("refund", "no healthy upstream"),
        ("cancel", "取消失败"),
        ("cancel", "エラー：接続できません"),
        ("reserve", {"errcode": 7, "errmsg": "full"}),
        ("reserve", {"code": -3, "message": "full"}),
        ("reserve", {"accepted": False, "reason": "full"}),
        ("reserve", "Sorry, that table is no longer available."),
        ("reserve", "Seat already taken"),
        ("charge", {"status": "card_declined"}),
        ("charge", {"isSuccess": False}),
        ("charge", "status: failed\nreason: limit"),
        ("lodge_return", "Form 12 refused by the registry: unsigned"),
        ("send_mail", "Message not sent: mailbox full"),
        ("send_mail", "550 5.1.1 user unknown"),
        ("share", "PERMISSION_DENIED: not the owner"),
        ("share", "You don't have the right to share this."),
        ("set_heating", "Thermostat is offline"),
    ],
)
def test_a_result_that_reports_a_failure(tool, result):
    step = call(tool, {}, result)
    assert failure_text(step) in step.output


@pytest.mark.parametrize(
    ("tool", "result"),
    [
        ("refund", {"error": None, "ok": True}),
        ("refund", {"errors": [], "id": 1}),
        ("classify_line", {"label": "error"}),
        ("list_jobs", {"results": [{"job": "a", "status": "failed"}]}),
        ("send_cards", {"results": [{"to": "a", "status": "sent"}]}),
        ("import_rows", {"imported": 9, "errors": 0}),
        ("import_rows", "12 imported, 0 failed"),
        ("get_job", {"id": "j1", "status": "failed", "error": "out of memory"}),
        ("payment_status", {"status": "declined"}),
        ("list_events", [{"error": "disk"}, {"error": "disk"}]),
        ("get_errors", {"errors": ["E1", "E2"]}),
        ("get_product", {"code": 404, "name": "Lamp"}),
        ("get_product", {"name": "Lamp", "available": False}),
        ("search", "No results found."),
        ("search_docs", "Error handling in Go is explicit."),
        ("read_log", "ERROR: disk full\nINFO: cleaned up"),
        ("read_file", f"notes\n{TRACEBACK}"),
        ("transfer", envelope("<Result><Fault>false</Fault></Result>")),
        ("transfer", envelope("")),
        ("list_alarms", "<Alarms><Fault>pump</Fault></Alarms>"),
        ("read_file", envelope(FAULT)),
        ("delete_patient", outcome("information", "warning")),
        ("validate_resource", outcome("error")),
        ("search_patients", {"resourceType": "Bundle", "entry": [{"resource": outcome("error")}]}),
        ("get_ticket", {"issue": [{"severity": "error"}]}),
        ("get_run_logs", TERRAFORM),
        ("show_table", "┌──┐\n│ Error: 3% │\n└──┘"),
        ("get_setting", "upstream timeout: 30s"),
        ("configure", "Upstream timeout set to 30 seconds."),
        ("get_last_error", "upstream timeout"),
        ("reserve", {"errcode": 0, "errmsg": "ok"}),
        ("reserve", {"confirmed": False, "id": 3}),
        ("get_payment", {"status": "card_declined"}),
        ("get_device", "Thermostat is offline"),
        ("reject_expense", "Expense 12 rejected by Kim"),
        ("count", "404"),
        ("calculate", "500.0"),
        ("refund", ""),
    ],
)
def test_a_result_that_only_mentions_errors(tool, result):
    assert failure_text(call(tool, {}, result)) is None


@pytest.mark.parametrize(
    ("command", "output", "fails"),
    [
        ("make", "boom\nexit code 2", True),
        ("make", "Exit code: 1\nOutput:\nboom", True),
        ("make", {"output": "", "metadata": {"exit_code": 2}}, True),
        ("make", "error: retrying\nProcess exited with code 0", False),
        ("ls x", "ls: cannot access 'x': No such file or directory", True),
        ("frob", "/bin/bash: line 1: frob: command not found", True),
        ("git pull", "fatal: not a git repository", True),
        ("python a.py", f"starting\n{TRACEBACK}", True),
        ("pytest", "..F\n1 failed, 2 passed in 0.1s", True),
        ("pytest", "test_errors.py ...\n3 passed", False),
        ("find /", "find: '/root': Permission denied\n/a\n/b\n/c", False),
        ("terraform apply", TERRAFORM, True),
        ("tofu plan", "\x1b[31m│\x1b[0m \x1b[0m\x1b[1m\x1b[31mError: \x1b[0mNo provider\n\x1b[31m╵\x1b[0m", True),
        ("terraform apply", TERRAFORM.replace("Error", "Warning"), False),
        ("cat apply.log", TERRAFORM, False),
        ("curl -s localhost/soap", envelope(FAULT), True),
        ("cat app.log", "ERROR: disk full", False),
        ("cat app.log", "cat: app.log: No such file or directory", True),
        ("grep todo a.py", "exit code 1", False),
        ("grep todo a.py", "exit code 2", True),
    ],
)
def test_a_command_is_judged_by_its_exit_code_or_else_by_what_it_printed(command, output, fails):
    assert (failure_text(call("bash", {"command": command}, output)) is not None) is fails


def test_the_sources_own_flag_wins_and_speech_never_fails():
    assert failure_text(call("refund", {}, "fine", error="boom")) == "boom"
    assert failure_text(agent("Error: I made a mistake")) is None


def test_a_command_is_unwrapped_from_its_shell():
    assert command_of(call("shell", {"command": ["bash", "-lc", "ls -a"]})) == "ls -a"
    assert command_of(call("get_order", {"id": 1})) is None


KEYS = st.sampled_from(["error", "errors", "status", "code", "ok", "result", "exit_code", "text", "message", "id"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
)


@given(st.sampled_from(["bash", "get_job", "refund", ""]), JSON, JSON)
def test_any_result_is_read_and_a_failure_is_its_own_words(tool, arguments, result):
    step = call(tool, {"command": arguments}, result)
    text = failure_text(step)
    assert text is None or text in step.output


@pytest.mark.parametrize(("output", "fails"), [("three lines", False), ("sh: grep: not found", True)])
def test_an_empty_command_of_a_tool_that_shows_text_is_read_like_any_other(output, fails):
    assert (failure_text(call("search", {"command": ""}, output)) is not None) is fails
