"""Generated and extreme requests for every route of /openapi.json: no 5xx, and every answer as the document says.

    pip install -e '.[dev,knocks]'
    python -m knocks.openapi [--postgres URL] [--examples 10] [--seed 1] [--only PATTERN] [--no-worker]

It starts a populated server of its own, and the model, webhook receiver and mail server that this one may call.
`openapi_pinning.py` sees to it that no generated value sends the server anywhere else.
"""

import argparse
import json
import random
import re
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from urllib.parse import quote, urlencode

import hypothesis
import requests
import schemathesis
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from knocks.openapi_extremes import extremes_of
from knocks.openapi_pinning import Pins
from misstep.accounts.callers import LOCAL
from misstep.accounts.keys import caller_with_key
from misstep.app.opening import open_installation
from misstep.fronts.registry import OPERATIONS
from misstep.infra.settings import Settings
from misstep.operations.keys import create_key
from misstep.operations.operation import Call
from tests.support.databases import postgres_database
from tests.support.model_server import ModelServer
from tests.support.populated import example_of, known_values, populate
from tests.support.receivers import MailReceiver, WebhookReceiver
from tests.support.server import ProcessServer, settle

REAL_SHARE = 0.85  # of the fields that name a thing, those that are given a real one
TIMEOUT_SECONDS = 120
LONGEST_ADDRESS = 2**16  # the HTTP parser refuses a longer one, in plain text, before any route sees it
CHECKS = [schemathesis.checks.not_a_server_error, content_type_conformance, response_schema_conformance]

_NAMING = re.compile(r"agent|room|judge|behavior|other|into|token|.*_id|id|version|before|after|number")
# Each of these takes with it what other routes need, so they come last, in this order.
_LAST = (
    *("resolve_incident", "dismiss_behavior", "merge_behavior", "delete_destination", "delete_room", "delete_suite"),
    *("delete_run", "delete_session", "delete_agent"),
)
_OPERATIONS = {one.name: one for one in OPERATIONS}


class Knock:
    def __init__(self, server, pins, ids, key, options):
        self._url, self._pins, self._ids, self._options = server.url, pins, ids, options
        self._session, self._chance = pins.session(server.url), random.Random(options.seed)
        self._session.headers["Authorization"] = f"Bearer {key.key}"
        self.statuses, self.worked, self.faults = Counter(), set(), {}

    def run(self, route):
        """The plain example comes first, while its things are as they were made."""
        if operation := _OPERATIONS.get(_name(route)):
            example = example_of(operation, self._ids)
            self.send(route, example)
            for fields in extremes_of(route.definition.raw, route.schema.raw_schema, example):
                self.send(route, fields)
        for mode in schemathesis.GenerationMode:
            self._generate(route, mode)

    def read_again(self, route):
        """What the writes have stored must be readable."""
        example = example_of(_OPERATIONS[_name(route)], self._ids)
        self.send(route, example)
        if "limit" in _OPERATIONS[_name(route)].input.model_fields:
            self.send(route, {name: example[name] for name in example if name != "agent"} | {"limit": 1000})

    def send(self, route, fields):
        """By hand, since neither JSON's nor a URL's usual encoder lets NaN or half a surrogate pair through."""
        fields = self._pins.pinned(route, fields)
        in_path = {name: fields.pop(name) for name in re.findall(r"{(\w+)}", route.path)}
        path = route.path.format(**{name: quote(_bytes(value), safe="") for name, value in in_path.items()})
        if route.method in ("get", "delete"):
            pairs = [(name, one) for name, value in fields.items() for one in _as_list(value)]
            place = {"params": urlencode([(name, _bytes(value)) for name, value in pairs])}
        else:
            place = {"data": json.dumps(fields), "headers": {"Content-Type": "application/json"}}
        sending = partial(self._session.request, route.method, self._url + path, timeout=TIMEOUT_SECONDS, **place)
        self._judge(route.Case(path_parameters=dict.fromkeys(in_path, "1")), sending, fields | in_path)

    def _generate(self, route, mode):
        @hypothesis.seed(self._options.seed)
        @hypothesis.settings(
            max_examples=self._options.examples,
            phases=[hypothesis.Phase.generate],
            database=None,
            deadline=None,
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        @hypothesis.given(route.as_strategy(generation_mode=mode))
        def collect(case):
            cases.append(case)

        cases = []
        try:
            collect()
        except (hypothesis.errors.Unsatisfiable, schemathesis.core.control.SkipTest):
            return  # a route with no input cannot be given a wrong one
        for case in cases:
            self._name_real_things(case)
            sending = partial(case.call, self._url, session=self._session, timeout=TIMEOUT_SECONDS)
            self._judge(case, sending, [case.path_parameters, case.query, case.body])

    def _name_real_things(self, case):
        operation = _OPERATIONS.get(_name(case.operation))
        real = known_values(self._ids) | (example_of(operation, self._ids) if operation else {})
        for part in (case.path_parameters, case.query, case.body):
            for name in part if isinstance(part, dict) else ():
                if name in real and _NAMING.fullmatch(name) and self._chance.random() < REAL_SHARE:
                    part[name] = real[name]
        if _name(case.operation) == "revoke_key":  # never the knock's own
            case.path_parameters["id"] = real["id"]

    def _judge(self, case, sending, sent):
        name = _name(case.operation)
        try:
            response = sending()
            self.statuses[response.status_code] += 1
            self.worked |= {name} if response.status_code == 200 else set()
            is_too_long = response.status_code == 400 and len(response.request.url) > LONGEST_ADDRESS
            case.validate_response(response, checks=CHECKS[:1] if is_too_long else CHECKS)
        except FailureGroup as group:
            self._note(name, "; ".join(f"{one.title} {one.message[:200]}" for one in group.exceptions), sent)
        except requests.RequestException as error:
            self._note(name, type(error).__name__, sent)

    def _note(self, name, fault, sent):
        if (name, fault) not in self.faults:
            print(f"FAULT {name}: {fault}\n  after {ascii(sent)[:500]}", flush=True)
        self.faults[name, fault] = sent


def _name(route):
    return route.definition.raw["operationId"]


def _bytes(value):
    return (value if isinstance(value, str) else json.dumps(value)).encode(errors="surrogatepass")


def _as_list(value):
    return value if isinstance(value, list) else [value]


def _stage(route):
    """Reads, writes, settings, and then what takes things away."""
    name, effect = _name(route), route.definition.raw["x-effect"]
    if name in _LAST:
        return 4 + _LAST.index(name)
    if effect == "destructive" or route.method == "delete":
        return 3
    return 0 if effect == "read" else 2 if "/settings" in route.path else 1


def _populated(settings, pins):
    with closing(open_installation(settings)) as installation:
        key = Call(installation, LOCAL)(create_key, role="admin")
        with installation.read() as tx:
            call = Call(installation, caller_with_key(tx, key.key))  # a conversation is its asker's alone
        ids = populate(call, partial(settle, installation), model_url=pins.model_url, webhook_url=pins.webhook_url)
        return ids, key


def _knock_on(server, pins, ids, key, options):
    document = server.client.get("/openapi.json").json()
    pins.require_complete(document)
    schema = schemathesis.openapi.from_dict(document)
    routes = [one.ok() for one in schema.get_all_operations() if re.search(options.only, _name(one.ok()))]
    knock = Knock(server, pins, ids, key, options)
    reads = [route for route in routes if route.method == "get"]
    for stage in sorted({_stage(route) for route in routes}):
        for route in routes:
            if _stage(route) == stage:
                knock.run(route)
        for route in reads if stage in (1, 2) else ():
            knock.read_again(route)
        print(f"stage {stage}: {knock.statuses.total():,} requests so far", flush=True)
    never = sorted({_name(route) for route in routes} - knock.worked)
    print(f"{len(routes)} routes; statuses {dict(sorted(knock.statuses.items()))}; never 200: {', '.join(never)}")
    return len(knock.faults)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--postgres", help="a server, on which a database is made and dropped")
    parser.add_argument("--examples", type=int, default=10, help="valid ones for each route, and as many wrong ones")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", help="a pattern of operation ids")
    parser.add_argument("--no-worker", action="store_true", help="leave the background work undone, which is quicker")
    parser.add_argument("--log", type=Path, help="keep the server's log here")
    options = parser.parse_args()
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="misstep-openapi-")))
        database = options.postgres and stack.enter_context(postgres_database(options.postgres))
        model = stack.enter_context(ModelServer([{"verdict": "pass", "reason": "Nothing wrong."}]))
        pins = Pins(model, stack.enter_context(WebhookReceiver()), stack.enter_context(MailReceiver()))
        settings = Settings(home=home, database_url=database)
        ids, key = _populated(settings, pins)
        flags = ["--no-worker"] if options.no_worker else []
        with ProcessServer(settings, *flags, MISSTEP_LOG_UNSAFE="1", **pins.environment(home, database)) as server:
            try:
                faults = _knock_on(server, pins, ids, key, options)
            finally:
                if options.log:
                    options.log.write_text(server.log)
        errors = [line for line in server.log.splitlines() if " error " in line[:40] or Pins.REFUSAL in line]
    print(*errors[:20], f"{faults} faults; {len(errors)} errors in the server's log", sep="\n")
    return 1 if faults or errors else 0


if __name__ == "__main__":
    sys.exit(main())
