import httpx2
import pytest
from starlette.applications import Starlette
from starlette.routing import Mount

from misstep.app.http import build_application
from misstep.assistant.operations import conversations, notes
from misstep.operations.keys import create_key
from misstep.wire import links
from tests.support.assistant import Chat, calls, in_turn
from tests.support.html import fetch, parse
from tests.support.lines import refund_line

pytestmark = pytest.mark.sqlite_only

MARKUP = "<script>alert(1)</script>"


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def failures(send):
    return send(*(refund_line(str(number), fails=True) for number in range(3)))


def test_steps_and_cards_show_all_that_a_model_sent_as_text(failures, model, server, call, settle):
    note = call(notes.create_note, name="Old", text="Old words. " * 10)
    text = f"{MARKUP} {'long ' * 3000}end\u200b"
    writes = [("edit_note", {"id": note.id, "text": text}), ("delete_note", {"id": note.id})]
    model.script = in_turn(calls(("plan", {"steps": 3}), ("run_code", "[1"), (MARKUP, {}), *writes, text=MARKUP))
    exchange = Chat(call, settle).ask(MARKUP, quotes=[MARKUP])

    shown = fetch(server, f"/assistant/exchanges/{exchange.id}")

    edit, delete = shown.all(kind="undecided")
    assert (shown.all("script"), shown.one(kind="remark").text, len(shown.all(kind="cause"))) == ([], MARKUP, 3)
    assert text.replace("\u200b", "[U+200B]") in edit.text
    assert ["cannot be undone" in card.text for card in (edit, delete)] == [False, True]
    assert server.client.get(f"/assistant/exchanges/{exchange.id}?revision={exchange.revision}").status_code == 204

    server.client.headers["Authorization"] = f"Bearer {call(create_key, role='viewer').key}"
    assert [one.attributes["aria-label"] for one in fetch(server, "/assistant/panel").all("select")] == ["Mode"]
    for address in (f"exchanges/{exchange.id}", f"panel?conversation={exchange.conversation_id}"):
        assert server.client.get(f"/assistant/{address}").status_code == 404


@pytest.mark.anyio
async def test_citations_stay_under_the_sub_path(failures, installation, call):
    asked = call(conversations.ask, question="What should I look at first?")
    mounted = httpx2.ASGITransport(Starlette(routes=[Mount("/tools", build_application(installation))]))
    async with httpx2.AsyncClient(transport=mounted, base_url="http://localhost/tools") as client:
        panel = parse((await client.get(f"/assistant/panel?conversation={asked.conversation_id}")).text)
    addresses = [link.attributes["href"] for link in panel.all("a")]
    assert f"/tools{links.incident(1)}" in addresses
    assert all(address.startswith("/tools/") for address in addresses)


def test_limits_are_saved_and_a_wrong_one_is_marked(server, call):
    limits = {"rounds": "3", "calls": "9", "dollars": "0.5"}
    typed = {f"{mode}.{name}": value for mode in ("fast", "deep_research") for name, value in limits.items()}
    refused = parse(server.client.post("/settings/assistant", data=typed | {"fast.calls": "0"}).text)
    assert refused.one("input", **{"aria-invalid": "true"}).attributes["name"] == "fast.calls"
    assert server.client.post("/settings/assistant", data=typed).status_code == 303
    assert call(conversations.get_assistant_limits).fast.calls == 9


def test_a_note_is_written_read_inertly_and_never_overwritten_unseen(failures, server, call):
    text = f"**Known** {MARKUP} ![a](http://elsewhere.test/a.png)"
    address = server.client.post("/notes/new", data={"about": "support", "name": "Causes", "text": text}).headers
    read = fetch(server, address["location"]).one(kind="prose")
    assert [element.tag for element in read.all()] == ["p", "strong"]
    assert fetch(server, links.notes("support")).one(kind="row-link").text == "Causes"

    call(notes.edit_note, id=1, text="Theirs")
    late = server.client.post("/notes/1/edit", data={"name": "Causes", "text": "Mine", "version": "1"})
    editor = parse(late.text)
    assert (late.status_code, editor.one("del").text, editor.one("textarea").text.strip()) == (409, "Theirs", "Mine")
    version = editor.one("input", name="version").attributes["value"]
    server.client.post("/notes/1/edit", data={"name": "Causes", "text": "", "version": version})
    assert call(notes.get_note, id=1).text == ""

    server.client.post("/notes/1/delete")
    assert "No notes yet" in fetch(server, links.notes("support")).text
