"""Keeping a server that is sent generated values from calling anything but the knock's own servers on loopback.

Three things see to it: each field that holds an address is rewritten, the bytes of each request are checked as they
leave, and the server's process refuses any other connection or look-up. No route loads code by name.
"""

import json
import re
from urllib.parse import parse_qsl, urlsplit

import requests
import schemathesis

from tests.support.populated import MODEL

_LIKE_AN_ADDRESS = re.compile(r"url|uri$|host|port$|address|webhook|endpoint|callable|function|^model$|^target$")
_NEVER_CALLED = {"target"}  # the name of a saved one

_GUARD = """
import sys

def guard(event, arguments):
    if event == "socket.connect" and isinstance(arguments[1], tuple):
        allowed = arguments[1][0] == "127.0.0.1" and arguments[1][1] in {ports}
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        allowed = arguments[0] in ("127.0.0.1", b"127.0.0.1", {database_host!r})
    else:
        return
    if not allowed:
        print({refusal!r}, event, arguments, file=sys.stderr)
        raise PermissionError(event)

sys.addaudithook(guard)
"""


class Pins:
    REFUSAL = "The server tried to leave its mocks:"

    def __init__(self, model, webhook, mail):
        self.model_url, self.webhook_url = model.url, webhook.url
        self._values = {
            **dict.fromkeys(("url", "replay_webhook", "public_address"), webhook.url),
            "base_url": model.url,
            "model": MODEL,  # its provider is an address too
            "host": mail.settings["host"],
            "port": mail.settings["port"],
        }
        self._ports = {urlsplit(model.url).port, urlsplit(webhook.url).port, mail.settings["port"]}
        schemathesis.hook("before_call")(lambda context, case, kwargs: self._pin_case(case))

    def environment(self, folder, database_url):
        """For the server, and the processes that it starts."""
        host = urlsplit(database_url).hostname if database_url else "127.0.0.1"
        guard = _GUARD.format(ports=self._ports, refusal=self.REFUSAL, database_host=host)
        (folder / "sitecustomize.py").write_text(guard)
        return {"PYTHONPATH": str(folder), "MISSTEP_MODEL": MODEL, "MISSTEP_MODEL_BASE_URL": self.model_url}

    def require_complete(self, document):
        """A new field that may hold an address stops the knock until it is pinned."""
        for methods in document["paths"].values():
            for described in methods.values():
                names = {*_body_of(described), *(one["name"] for one in described.get("parameters", []))}
                if loose := set(filter(_LIKE_AN_ADDRESS.search, names)) - self._values.keys() - _NEVER_CALLED:
                    raise SystemExit(f"{described['operationId']} takes {', '.join(loose)}, which must be pinned.")

    def pinned(self, route, fields):
        """Left out, a port or a base address would default to one that is not the mock's."""
        defaulted = {"port", "base_url"} & _body_of(route.definition.raw).keys()
        fields = self._rewritten(fields) | {name: self._values[name] for name in defaulted}
        return fields | ({"model": MODEL} if "base_url" in defaulted else {})

    def session(self, server_url):
        session = requests.Session()
        session.trust_env = False
        session.adapters.clear()
        session.mount(f"{server_url}/", _Checked(self._check))
        return session

    def _pin_case(self, case):
        case.query = self._rewritten(case.query)
        if isinstance(case.body, dict):
            case.body = self.pinned(case.operation, case.body)

    def _rewritten(self, value):
        if isinstance(value, dict):
            return {name: self._values.get(name) or self._rewritten(item) for name, item in value.items()}
        return [self._rewritten(item) for item in value] if isinstance(value, list) else value

    def _check(self, request):
        try:
            body = json.loads(request.body or "{}")
        except ValueError:
            body = {}  # the server cannot read it either
        query = parse_qsl(urlsplit(request.url).query)
        for name, value in [*query, *(body.items() if isinstance(body, dict) else ())]:
            if name in self._values and str(value) != str(self._values[name]):
                raise SystemExit(f'"{name}" is not pinned in {request.method} {request.url}. Nothing was sent.')


class _Checked(requests.adapters.HTTPAdapter):
    def __init__(self, check):
        super().__init__()
        self._check = check

    def send(self, request, **options):
        self._check(request)
        return super().send(request, **options)


def _body_of(described):
    content = described.get("requestBody", {}).get("content", {}).get("application/json", {})
    return content.get("schema", {}).get("properties", {})
