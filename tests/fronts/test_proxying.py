"""Requests come as a proxy that says nothing would send them: over plain HTTP, with the server's own Host."""

import re
from contextlib import closing
from dataclasses import replace
from html import unescape

import pytest

from misstep.app.opening import open_installation
from misstep.app.serving import Server
from misstep.infra.settings import Settings
from misstep.operations import delivery
from misstep.operations.keys import create_key
from misstep.wire.errors import InvalidInput
from tests.support.alerts import ring
from tests.support.lines import refund_line
from tests.support.mcp import by_http
from tests.support.receivers import WebhookReceiver
from tests.support.server import ThreadServer

pytestmark = pytest.mark.sqlite_only

ORIGIN = "https://tools.example.com"
ROOT = "/ai/misstep"
PUBLIC = ORIGIN + ROOT
ADDRESS = re.compile(r'\s([\w-]+)="(/[^"]*)"')
NOT_ADDRESSES = ("value", "placeholder", "data-key", "data-shortcut")


@pytest.fixture
def settings(settings):
    return replace(settings, public_url=PUBLIC)


@pytest.fixture
def key(call):
    return call(create_key, role="admin").key


@pytest.fixture
def server(installation, key):
    with closing(ThreadServer(installation)) as running:
        yield running


def crawl(client, start):
    """Follows one link to each kind of page, and gives the kinds."""
    waiting, seen = [start], set()
    while waiting:
        address = waiting.pop()
        kind = re.sub(r"/[\da-f]+\b", "/N", re.split("[?#]", address)[0])
        if kind in seen or kind.endswith(".pdf"):
            continue
        seen.add(kind)
        response = client.get(address)
        assert response.status_code in (200, 303), address
        assert "127.0.0.1" not in response.text, address
        found = [("href", response.headers["location"])] if response.is_redirect else ADDRESS.findall(response.text)
        for attribute, target in found:
            assert attribute in NOT_ADDRESSES or target.startswith(f"{ROOT}/"), (address, attribute, target)
            assert ROOT + ROOT not in target, (address, attribute, target)
        waiting += [unescape(target) for attribute, target in found if attribute in ("href", "src")]
    return seen


def test_signing_in_and_every_page_stay_under_the_sub_path(server, key, send):
    send(*(refund_line(str(number), fails=True) for number in range(3)))
    for path in (ROOT, f"{ROOT}/", "/"):
        assert server.client.get(path).headers["location"] == f"{ROOT}/sign-in?next=/"
    form = {"url": f"{ROOT}/sign-in?next=/runs", "data": {"key": key}}
    assert server.client.post(**form, headers={"Origin": server.url}).status_code == 403
    signed_in = server.client.post(**form, headers={"Origin": ORIGIN})
    cookie, *attributes = signed_in.headers["set-cookie"].split("; ")
    assert signed_in.headers["location"] == f"{ROOT}/runs" and {"Secure", f"Path={ROOT}"} <= set(attributes)

    server.client.headers["Cookie"] = cookie
    kinds = {kind.removeprefix(ROOT) for kind in crawl(server.client, f"{ROOT}/")}
    assert {"/runs/N", "/incidents/N", "/fixes/N", "/judges/N", "/memory", "/settings", "/docs"} <= kinds


def test_programs_and_messages_are_given_the_public_address(server, key, send, call, installation, settle):
    (run_id,) = send(refund_line("1", fails=True))
    for prefix in (ROOT, ""):
        assert server.client.get(f"{prefix}/openapi.json").json()["servers"] == [{"url": PUBLIC}]
    assert f"{PUBLIC}/api/v1" in server.client.get(f"{ROOT}/docs").text
    with by_http(server.url + ROOT, key=key) as client:
        assert f"{PUBLIC}/runs/{run_id}" in str(client("verdicts", agent="support"))
        citations = client("investigate", agent="support", question="show the failing runs")["citations"]
    assert citations and all(one["url"].startswith(f"{PUBLIC}/") for one in citations)
    with WebhookReceiver() as webhook:
        call(delivery.add_destination, channel="webhook", url=webhook.url)
        ring(installation)
        settle()
    assert webhook.received[0].json["url"] == f"{PUBLIC}/behaviors/1"


def test_a_public_address_needs_accounts(installation):
    with pytest.raises(InvalidInput, match=r"could reach tools\.example\.com, and there are no accounts"):
        Server(installation, host="127.0.0.1", port=0)


@pytest.mark.parametrize(("trusted", "scheme"), [("127.0.0.0/8", "https"), ("10.0.0.5/32", "http")])
def test_only_a_trusted_proxy_is_believed(settings, key, trusted, scheme):
    proxied = replace(settings, public_url=None, trusted_proxies=(trusted,))
    with closing(open_installation(proxied)) as installation, closing(ThreadServer(installation)) as server:
        page = server.client.get("/docs", headers={"X-Forwarded-Proto": "https", "Host": "misstep.example.com"})
    assert f"{scheme}://misstep.example.com/api/v1" in page.text


@pytest.mark.parametrize(
    ("typed", "read"),
    [(" HTTPS://Example.com:443/Misstep/ ", "https://example.com/Misstep"), ("http://[::1]:81/", "http://[::1]:81")],
)
def test_the_public_address_is_read_as_browsers_write_it(monkeypatch, typed, read):
    monkeypatch.setenv("MISSTEP_PUBLIC_URL", typed)
    assert Settings.from_environment().public_url == read


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        *(
            ("MISSTEP_PUBLIC_URL", one)
            for one in ("example.com", "https://a:b@c.com", "https://c.com/?x", "http://c/..")
        ),
        ("MISSTEP_TRUSTED_PROXIES", "10.0.0.5, nginx"),
    ],
)
def test_a_setting_that_cannot_work_is_named(monkeypatch, name, typed):
    monkeypatch.setenv(name, typed)
    with pytest.raises(InvalidInput, match=name):
        Settings.from_environment()
