import base64
import json
from contextlib import suppress

import pytest
from google.rpc.status_pb2 import Status
from hypothesis import given
from hypothesis import strategies as st
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from misstep.runs.otlp.requests import Batch, Encoding, Signal, error_body, response_body, split_request
from misstep.runs.otlp.traces import read_trace
from misstep.runs.redaction import Redactor
from misstep.wire.errors import InvalidInput, TooLarge
from tests.support.otlp import TRACE, as_json, false_refund, log, logs_request, span, tool_span, traces_request

OTHER_TRACE = "ab" * 16
KEY = "sk-" + "proj-" + "Zx81" * 8
REDACTOR = Redactor(salt=b"salt")


def split(body, signal=Signal.TRACES, encoding=Encoding.PROTOBUF, redactor=REDACTOR):
    return split_request(body, signal=signal, encoding=encoding, redactor=redactor)


def split_json(*spans):
    return split(json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}).encode(), encoding=Encoding.JSON)


def json_span(text="ok", **fields):
    values = {"gen_ai.tool.name": "look", "gen_ai.tool.call.result": text}
    attributes = [{"key": key, "value": {"stringValue": value}} for key, value in values.items()]
    return {"traceId": TRACE, "spanId": "00000000000000aa", "attributes": attributes} | fields


def run_in(*pieces):
    return read_trace(pieces[0].trace_id, [(piece.signal, piece.payload) for piece in pieces]).run


def test_each_trace_gets_a_piece_with_only_its_spans_and_their_resource():
    first, second = split(traces_request([*false_refund(), *false_refund(OTHER_TRACE)[:2]])).pieces
    assert (first.trace_id, first.span_count, first.has_root, first.agent) == (TRACE, 4, True, "support")
    assert (second.trace_id, second.span_count, second.has_root) == (OTHER_TRACE, 2, False)
    [group] = TracesData.FromString(first.payload).resource_spans
    assert (list(group.scope_spans[0].spans), group.resource.attributes[0].key) == (false_refund(), "service.name")


def test_the_agent_attribute_wins_over_the_service_name():
    assert split(traces_request([span(1)], {"misstep.agent": "prod/a\0"})).pieces[0].agent == "prod/a\ufffd"
    assert split(traces_request([span(1)], {"service.name": None})).pieces[0].agent is None


@pytest.mark.parametrize(("parent", "flags", "is_root"), [(9, 0x100, False), (9, 0x300, True), (0, 0, True)])
def test_a_span_with_a_remote_or_zero_parent_is_a_root(parent, flags, is_root):
    assert split(traces_request([span(1, parent, flags=flags)])).pieces[0].has_root is is_root


def test_json_and_protobuf_give_the_same_pieces():
    body = traces_request([*false_refund(), span(7, 1, {"n": [1, 2.5, {"a": True}]}, events=[("note", {"b": "c"})])])
    assert split(b"\xef\xbb\xbf" + as_json(body), encoding=Encoding.JSON) == split(body)
    logs = logs_request([log(1, "gen_ai.user.message", {"content": "Hi"})])
    assert split(as_json(logs, "logs"), Signal.LOGS, Encoding.JSON) == split(logs, Signal.LOGS)


@pytest.mark.parametrize("spelled", [TRACE.upper(), base64.b64encode(bytes.fromhex(TRACE)).decode()])
def test_ids_in_upper_case_hex_or_base64_join_the_same_trace(spelled):
    [piece] = split_json(json_span(traceId=spelled, futureField={"a": 1}, kind="SPAN_KIND_CLIENT")).pieces
    assert piece.trace_id == TRACE
    assert (
        read_trace(TRACE, [(Signal.TRACES, piece.payload), (Signal.TRACES, traces_request([span(1)]))]).span_count == 2
    )


@pytest.mark.parametrize(
    "fault",
    [
        {"traceId": "abc"},
        {"traceId": "0" * 32},
        {"traceId": "z" * 32},
        {"traceId": 7},
        {"spanId": ""},
        {"spanId": base64.b64encode(b"123456789").decode()},
        {"startTimeUnixNano": "noon"},
        {"events": 3},
    ],
)
def test_one_bad_span_does_not_sink_its_batch(fault):
    batch = split_json(json_span(**fault), json_span(traceId=OTHER_TRACE))
    assert ([piece.trace_id for piece in batch.pieces], batch.rejected) == ([OTHER_TRACE], 1)
    assert batch.rejection.startswith("1 span was rejected: ")


def test_a_rejection_names_the_field_that_is_no_list():
    assert split_json(json_span(events=3)).rejection == '1 span was rejected: "events" must be a list.'


def test_a_malformed_attribute_costs_only_itself():
    value = {"stringValue": "deep"}
    for _ in range(60):
        value = {"arrayValue": {"values": [value]}}
    sent = json_span()
    sent["attributes"] += [{"key": "n", "value": {"intValue": "many"}}, "junk", {"key": "deep", "value": value}]
    run = run_in(*split_json(sent).pieces)
    assert run.steps[0].output == "ok"
    assert "dropped 3 attributes" in run.gaps[0]


def test_logs_outside_any_trace_are_ignored():
    batch = split(logs_request([log(1, "boot", trace=""), log(1, "gen_ai.choice")]), Signal.LOGS)
    assert ([(piece.span_count, piece.has_root) for piece in batch.pieces], batch.rejected) == ([(0, False)], 0)


@pytest.mark.parametrize(
    ("sent", "read"),
    [("cut \ud83e", "cut \ufffd"), ("a\0b", "a\ufffdb"), ('"cut \\ud83e"', "cut \ufffd"), ('"a\\u0000b"', "a\ufffdb")],
)
def test_lone_surrogates_and_nul_are_replaced_also_in_nested_json(sent, read):
    assert run_in(*split_json(json_span(sent)).pieces).steps[0].output == read


def test_nul_in_protobuf_keys_names_and_values_is_replaced():
    spans = [span(1, None, {"pl\0an": "p\0"}, name="ro\0ot"), tool_span(2, 1, "lo\0ok", None, "a\0b", error="e\0")]
    run = run_in(*split(traces_request(spans)).pieces)
    assert run.attributes == {"pl\ufffdan": "p\ufffd"}
    assert "\\x00" not in repr(run)


def test_invalid_utf8_in_protobuf_is_replaced():
    body = traces_request([tool_span(1, None, "look", None, "cut XY")]).replace(b"XY", b"\xf0\x9f")
    assert run_in(*split(body).pieces).steps[0].output == "cut \ufffd"


@pytest.mark.parametrize(
    ("body", "encoding", "cause"),
    [
        (traces_request(false_refund())[:-9], Encoding.PROTOBUF, "cut off"),
        (b'{"resourceSpans": []}', Encoding.PROTOBUF, "application/json"),
        (b'{"resourceSpans": [', Encoding.JSON, "not JSON"),
        (b"[]", Encoding.JSON, "must be a JSON object"),
        (b'{"resourceLogs": []}', Encoding.JSON, 'holds "resourceSpans"'),
        (b'{"resourceSpans": {}}', Encoding.JSON, '"resourceSpans" must be a list'),
        (b'{"resourceSpans": [{"resource": 3}]}', Encoding.JSON, '"resource" is malformed'),
        (b"[" * 100_000, Encoding.JSON, "nested too deeply"),
    ],
    ids=range(8),
)
def test_a_malformed_body_is_refused_with_its_cause(body, encoding, cause):
    with pytest.raises(InvalidInput, match=cause):
        split(body, encoding=encoding)


def test_a_huge_resource_shared_by_many_traces_is_refused_before_it_is_copied():
    spans = [span(1, trace=f"{number:032x}") for number in range(1, 300)]
    with pytest.raises(TooLarge):
        split(traces_request(spans, {"notes": "x" * 2**20}))


def test_an_empty_request_is_accepted():
    assert split(b"") == split(b"{}", encoding=Encoding.JSON) == Batch(pieces=[])


@given(st.data(), st.sampled_from(list(Encoding)))
def test_a_damaged_body_is_read_or_refused_but_never_crashes(data, encoding):
    body = traces_request(false_refund())
    body = bytearray(as_json(body) if encoding is Encoding.JSON else body)
    for place, byte in data.draw(st.lists(st.tuples(st.integers(0, len(body) - 1), st.integers(0, 255)), max_size=3)):
        body[place] = byte
    with suppress(InvalidInput):
        for piece in split(bytes(body), encoding=encoding).pieces:
            assert 1 <= read_trace(piece.trace_id, [(piece.signal, piece.payload)]).span_count <= piece.span_count


@pytest.mark.parametrize(
    "body",
    [
        traces_request([span(1, None, {"note": f"use {KEY}"})]),
        traces_request([span(1, None, {"nested": [{"deep": KEY}]})]),
        traces_request([span(1, events=[("exception", {"exception.message": KEY})])]),
        traces_request([span(1, error=f"bad key {KEY}")]),
        traces_request([span(1, name=f"GET /?key={KEY}")]),
        traces_request([span(1)], {"process.command_line": KEY}),
        traces_request([span(1, None, {"db.password": KEY[8:]})]),
        traces_request([span(1, None, {"http.request.header.x-api-key": [KEY[8:]]})]),
        traces_request([span(1, None, {"input": json.dumps({"arguments": json.dumps({"token": KEY[8:]})})})]),
        traces_request([span(1, None, {"said": f"it is {KEY[8:]}"}), span(2, 1, {"secret": KEY[8:]})]),
    ],
    ids=range(10),
)
def test_credentials_are_redacted_wherever_a_span_holds_them(body):
    [piece] = split(body).pieces
    assert KEY[8:].encode() not in piece.payload
    assert "[secret:" in str(TracesData.FromString(piece.payload))


@pytest.mark.parametrize("settings", [{"personal": True}, {"patterns": [r"^ann@\S+$"]}])
def test_log_bodies_are_redacted_by_the_chosen_settings(settings):
    body = logs_request([log(1, "gen_ai.user.message", {"content": "ann@example.com"})])
    assert b"ann@" in split(body, Signal.LOGS).pieces[0].payload
    assert b"ann@" not in split(body, Signal.LOGS, redactor=Redactor(salt=b"s", **settings)).pieces[0].payload


def test_replies_follow_the_specification():
    whole, partial = Batch(pieces=[]), Batch(pieces=[], rejected=2, rejection="why")
    assert response_body(Signal.TRACES, Encoding.PROTOBUF, whole) == b""
    assert response_body(Signal.TRACES, Encoding.JSON, whole) == b"{}"
    traces = ExportTraceServiceResponse.FromString(response_body(Signal.TRACES, Encoding.PROTOBUF, partial))
    logs = ExportLogsServiceResponse.FromString(response_body(Signal.LOGS, Encoding.PROTOBUF, partial))
    assert traces.partial_success.rejected_spans == logs.partial_success.rejected_log_records == 2
    assert json.loads(response_body(Signal.TRACES, Encoding.JSON, partial)) == {
        "partialSuccess": {"rejectedSpans": "2", "errorMessage": "why"}
    }
    assert Status.FromString(error_body(Encoding.PROTOBUF, "bad")) == Status(message="bad")
    assert json.loads(error_body(Encoding.JSON, "bad")) == {"message": "bad"}
