"""Keep a small database of today's format in tests/formats, so that every later release is tested on it.

    python -m scripts.keep_format

Run it for a release that has a new migration. The files of a released format are never made again.
"""

import json
import lzma
import os
import tempfile
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from misstep.accounts.callers import LOCAL
from misstep.accounts.sign_ins import sign_in_with_password
from misstep.app.opening import open_installation
from misstep.app.schema import metadata
from misstep.assistant.operations import conversations
from misstep.fronts.registry import OPERATIONS
from misstep.infra.clock import ManualClock
from misstep.infra.settings import Settings
from misstep.infra.store.engines import DATABASE_FILE
from misstep.infra.store.migrate import known_revisions
from misstep.infra.store.snapshots import connect
from misstep.operations import fixes, grading, incidents, ingest, keys, public_reports, settings
from misstep.operations.operation import Call
from misstep.wire.errors import MisstepError
from tests.support import otlp
from tests.support.assistant import calls, in_turn
from tests.support.fixes import TOO_LONG, Lender
from tests.support.formats import KEPT, PLAIN_READS, answers_to, row_counts
from tests.support.lines import refund_line
from tests.support.model_server import ModelServer
from tests.support.populated import AGENT, MARK, PASSWORD, example_of, populate
from tests.support.receivers import WebhookReceiver
from tests.support.server import ThreadServer

# Their rows last only minutes or days, and an upgrade may drop them.
PASSING = {"workers", "spend_reservations", "drift_rests", "report_marks", "memory_trace_uses"}
# Each leaves a row in a table that `populate` does not reach.
WRITES = (
    *("confirm_run_outcome", "label_run", "check_conversation", "renew_report", "add_run_to_behavior"),
    *("set_profile", "set_identity", "edit_judge", "edit_note", "set_incident_thresholds", "set_report_settings"),
)

_BY_NAME = {operation.name: operation for operation in OPERATIONS}


def fill(call, server, clock, stack):
    model = stack.enter_context(ModelServer([{"verdict": "pass", "reason": "Nothing wrong."}]))
    ids = populate(call, server.settle, model_url=model.url, webhook_url=stack.enter_context(WebhookReceiver()).url)
    call(ingest.send_runs, agent=AGENT, runs=[refund_line("again", fails=True, order="注文-😀")])
    key = os.environ["MISSTEP_API_KEY"] = call(keys.create_key, role="editor", name="Agents").key
    server.client.headers["Authorization"] = f"Bearer {key}"
    traces = otlp.traces_request(otlp.false_refund(), {"service.name": AGENT})
    server.client.post("/v1/traces", content=traces, headers={"Content-Type": "application/x-protobuf"})
    _repair(Lender(server, call, clock, stack))
    _publish_quotes(call, ids)
    _use_a_model(call, server, model, ids)
    for name in WRITES:
        _BY_NAME[name].run(call, example_of(_BY_NAME[name], ids))
    clock.advance(timedelta(hours=1))
    server.settle()
    call(ingest.send_runs, agent=AGENT, runs=[refund_line("not graded yet", fails=True)])
    return ids


def _repair(lender):
    lender.write("The desk opens at nine.", key="place", pattern_refs=["loans/extension"])
    lender.call(fixes.start_canary, id=lender.passed().id, seed="kept")
    lender.live(*[TOO_LONG] * 4)


def _publish_quotes(call, ids):
    report = call(public_reports.preview_public_report, id=ids["incidents"], quotes=True)
    call(public_reports.publish_public_report, id=report.id)
    call(incidents.acknowledge_incident, id=ids["incidents"])


def _use_a_model(call, server, model, ids):
    server.settle()
    call(settings.set_model, model=model.choice.name, base_url=model.url)
    call(grading.grade_run, id=ids["runs"], judge="retry_storm")
    model.script = in_turn(
        calls(("get_run", {"id": ids["runs"]})), calls(("resolve_incident", {"id": ids["incidents"]}))
    )
    call(conversations.ask, agent=AGENT, question="Is this mended? If so, close it.")  # it is left waiting for approval
    server.settle()
    call(settings.set_budget, monthly_cap=0)
    call(grading.grade_run, id=ids["runs"], judge="ungrounded_claim")
    call(settings.set_model, model=None)


def _credentials(call):
    with suppress(MisstepError):
        sign_in_with_password(call.installation, name=MARK, password="a wrong one", address="192.0.2.1")
    sign_in_with_password(call.installation, name=MARK, password=PASSWORD, address="192.0.2.2")
    with suppress(MisstepError):
        sign_in_with_password(call.installation, name="nobody", password="a wrong one", address="192.0.2.1")
    return {"user": MARK, "password": PASSWORD, "key": call(keys.create_key, role="viewer", name="Kept").key}


def main():
    clock = ManualClock(datetime.now(UTC))
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        os.environ["MISSTEP_HOME"] = name  # for the SDK
        with closing(open_installation(Settings(home=home), clock=clock)) as installation:
            call = Call(installation, LOCAL)
            with ExitStack() as stack:
                ids = fill(call, stack.enter_context(closing(ThreadServer(installation))), clock, stack)
            record = {"now": clock().isoformat(), **_credentials(call)}
            inputs = {name: example_of(_BY_NAME[name], ids) for name in PLAIN_READS}
            record |= {"inputs": inputs, "answers": answers_to(call, inputs), "rows": row_counts(installation)}
        if empty := [table for table in metadata.tables if not record["rows"][table] and table not in PASSING]:
            raise SystemExit(f"Nothing is stored in {', '.join(empty)}. Have this script use them.")
        with connect(home / DATABASE_FILE) as database:
            database.execute("VACUUM INTO ?", [str(home / "kept.db")])
        revision = known_revisions()[-1]
        (KEPT / f"{revision}.db.xz").write_bytes(lzma.compress((home / "kept.db").read_bytes()))
        (KEPT / f"{revision}.json.xz").write_bytes(lzma.compress(json.dumps(record).encode()))
    print(f"Kept format {revision} in {KEPT}")


if __name__ == "__main__":
    main()
