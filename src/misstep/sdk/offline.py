"""What answers the SDK when MISSTEP_OFFLINE is set. Nothing is sent, and memory holds only a test case's entries."""

import gzip
import json
from typing import Any

import httpx2

from misstep.sdk.parcels import ENTRIES_PATH, RUNS_PATH
from misstep.sdk.replaying import current_replay
from misstep.sdk.snapshots import Json
from misstep.wire.memory import MAIN, EntryType, Tier, entry_name

_NO_SERVER = {"detail": "MISSTEP_OFFLINE is set, so there is no server to ask."}
_EMPTY_IN_A_BRIEFING = ("validated", "procedures", "not_applicable", "discredited", "shifts", "notices")


def answer_offline(request: httpx2.Request) -> httpx2.Response:
    path = request.url.path
    action = path.partition("/memory/")[2]
    if request.method == "POST" and action in ("recall", "read", "briefing"):
        return httpx2.Response(200, json=_memory(action, json.loads(request.content)))
    if path == RUNS_PATH:
        packed = request.headers.get("Content-Encoding") == "gzip"
        runs = json.loads(gzip.decompress(request.content) if packed else request.content)["runs"]
        return httpx2.Response(200, json={"ids": [run["id"] for run in runs]})
    if not action or action == "profile" or (request.method, path) == ("POST", ENTRIES_PATH):
        return httpx2.Response(200, json={"ok": True})
    return httpx2.Response(409, json=_NO_SERVER)


def _memory(action: str, asked: Json) -> Json:
    """A recall gives the case's entries in their order: they are what the recorded run found, best first."""
    replay = current_replay()
    held = replay.memory if replay else []
    if action == "read":
        held = [one for one in held if one["name"] == entry_name(asked["path"], asked["key"])]
    held = held[: asked.get("limit")]
    entries = [_entry(one["name"], one["text"]) for one in held]
    answer = {"branch": MAIN, "reads": [{"name": one["name"], "output": one["text"], "attributes": {}} for one in held]}
    if action != "briefing":
        return answer | {"items": entries}
    text = "\n".join(f"{one['name']}: {one['text']}" for one in held)
    return answer | {"entries": entries, "text": text, "tokens": 0} | {name: [] for name in _EMPTY_IN_A_BRIEFING}


def _entry(name: str, text: str) -> Json:
    path, _, key = name.rpartition("/")
    stated = {"path": path, "key": key, "text": text, "value": _value(text)}
    standing = {"retired": False, "confidence": 1.0, "discredited": False, "provenance_tier": Tier.MANUAL}
    plain = {"id": 0, "type": EntryType.FACT, "version": 1, "branch": MAIN, "room": None, "provenance": {}}
    return stated | standing | plain


def _value(text: str) -> Any:
    try:
        return json.loads(text) if text.startswith(("{", "[")) else text
    except ValueError:
        return text
