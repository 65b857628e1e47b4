"""Every page and form of the web app, tried with each role, with a key for another agent, and with no key.

    python -m knocks.page_access

The list comes from the app. Who may use each is stated here. tests/fronts/test_access.py does this for the API and MCP.
"""

import json
import re
import sys
import tempfile
from pathlib import Path
from urllib.parse import quote

from tests.support.access import ADMINS, ANY_KEY, ANYONE, EDITORS, ENDPOINTS, READERS, SENDERS, roles_for, world_in
from tests.support.lines import chat_line
from tests.support.populated import AGENT, MARK, known_values

# The first that matches decides. Otherwise a page is for readers, and a form for editors.
WEB = [
    (ANYONE, r"GET /(docs|public/.*|{rest:path})|\w+ /sign-in"),
    (ANY_KEY, r"POST /sign-out|GET /(connect|settings/{rest:path})"),
    (SENDERS, r"POST /(import|memory/entries/{id})"),  # no more than such a key may do through the API
    (EDITORS, r"GET /(judges|automations|notes)(/.*)?/(new|edit)"),
    (READERS, r"POST /(settings/account|rules/(reading|trial)|automations/preview)"),
    (ADMINS, r"POST /settings/.*|\w+ /deliveries.*"),
]
UPLOAD = json.dumps(chat_line("2", "Hello", "Hi"))


def visit(world, who, endpoint):
    """With real ids in the path, and every field that some page or form wants."""
    ids = world.ids | {"reports": world.ids["public-reports"], "targets": world.ids["test-targets"]}
    known = known_values(ids) | {"replay_id": ids["replays"], "position": 1, "field": "input", "rest": "x"}
    known |= {"kind": "handoff", "move": "dismiss" if "fixes" in endpoint.path else "resolve", "name": "week.json"}
    path = re.sub(r"([\w-]+)/{id(:path)?}", lambda found: f"{found[1]}/{ids[found[1]]}", endpoint.path)
    path = re.sub(r"{(\w+)(:path)?}", lambda found: str(known[found[1]]), path)
    runs = {"/rules/check": {"run_id": ids["runs"]}, "/runs/{id}/compare": {"other": ids["runs"]}}
    query = {"agent": AGENT} | runs.get(endpoint.path, {})
    if endpoint.method == "GET":
        return world.ask(who, "GET", path, params=query)
    typed = {name: value for name, value in known.items() if isinstance(value, str | int)}
    typed |= {"id": ids["sessions" if "sessions" in path else "behaviors"], "doomed": "x", "typed": "x"}
    typed |= {"url": ids["url"], "run_ids": ids["runs"], "percent": 50, "key": "k", "title": "t", "text": "t"}
    typed |= {"lifetime": "week", "turns": "Hello"} | ({"room": "new"} if path == "/memory/rooms" else {})
    return world.ask(who, "POST", path, params=query, data=typed, files={"file": ("runs.jsonl", UPLOAD)})


def route_of(endpoint):
    return f"{endpoint.method} {endpoint.path}"


def refusals(world):
    """A role that a page or a form is not for gets 403, and a stranger is sent to sign in."""
    for endpoint in ENDPOINTS:
        for who in ANYONE - roles_for(route_of(endpoint), WEB):
            response = visit(world, who, endpoint)
            to_sign_in = response.headers.get("location", "").startswith("/sign-in")
            if not (response.status_code == 403 if who else to_sign_in):
                yield f"{route_of(endpoint)} answers {who or 'a stranger'} with {response.status_code}"


def other_agents(world):
    """A refusal may repeat the agent's or the room's name that it was sent, and nothing else."""
    for endpoint in (one for one in ENDPOINTS if not one.public):
        text = visit(world, "mine", endpoint).text
        for sent in (AGENT, quote(AGENT, safe=""), f"room &#34;{MARK}&#34;"):
            text = text.replace(sent, "")
        if MARK in text:
            yield f"{route_of(endpoint)} shows another agent: {text[text.index(MARK) - 80 :][:120]!r}"


def admissions(world):
    """The least role is let in, which shows that the refusals were for the role. Forms that delete come last."""
    shown = 0
    for endpoint in sorted(ENDPOINTS, key=lambda one: (one.method, one.path.endswith(("delete", "remove", "revoke")))):
        who = next(one for one in ("viewer", "editor", "admin") if one in roles_for(route_of(endpoint), WEB))
        response = visit(world, who, endpoint)
        shown += endpoint.method == "GET" and response.status_code < 400
        if response.status_code == 403 or response.status_code >= 500:
            yield f"{route_of(endpoint)} answers {who} with {response.status_code}"
    pages = sum(one.method == "GET" for one in ENDPOINTS)
    print(f"{pages} pages, of which {shown} were shown with real things; {len(ENDPOINTS) - pages} forms")


def main():
    faults = []
    with tempfile.TemporaryDirectory(prefix="misstep-access-") as home, world_in(Path(home)) as world:
        for attempts in (refusals, other_agents):
            before = world.contents()
            faults += attempts(world)
            faults += [f"{attempts.__name__} changed a row: {row[:200]}" for row in world.contents() ^ before]
        faults += admissions(world)
    print(*faults, f"{len(faults)} faults", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
