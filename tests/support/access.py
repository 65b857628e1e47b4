"""A populated server, and asking it with each kind of key."""

import re
import sqlite3
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from functools import partial

from misstep.accounts.callers import LOCAL, Role
from misstep.app.opening import open_installation
from misstep.fronts.web.declaring import Endpoint
from misstep.fronts.web.site import PAGES
from misstep.infra.clock import ManualClock
from misstep.infra.settings import Settings
from misstep.infra.store.engines import DATABASE_FILE
from misstep.operations.ingest import send_runs
from misstep.operations.keys import create_key
from misstep.operations.operation import Call
from tests.support.lines import chat_line
from tests.support.model_server import ModelServer
from tests.support.populated import populate
from tests.support.receivers import WebhookReceiver
from tests.support.server import ThreadServer, settle

ADMINS = {"admin"}
EDITORS = ADMINS | {"editor"}
READERS, SENDERS = EDITORS | {"viewer"}, EDITORS | {"ingest"}
ANY_KEY = READERS | SENDERS
ANYONE = ANY_KEY | {None}

ENDPOINTS = list(dict.fromkeys(one for page in PAGES for one in vars(page).values() if isinstance(one, Endpoint)))


def roles_for(route, table):
    default = READERS if route.startswith("GET") else EDITORS
    return next((roles for roles, pattern in table if re.fullmatch(pattern, route)), default)


class World:
    """A server whose agent has one of everything. It has a key for each role, and "mine", for another agent."""

    def __init__(self, server, ids, keys):
        self.server, self.ids, self.keys = server, ids, keys

    def ask(self, who, method, path, *, headers=None, **request):
        self.server.client.cookies.clear()
        key = {"authorization": f"Bearer {self.keys[who]}"} if who else {}
        return self.server.client.request(method, path, headers=key | (headers or {}), **request)

    def contents(self):
        with closing(sqlite3.connect(self.server.installation.settings.home / DATABASE_FILE)) as database:
            return set(database.iterdump())


@contextmanager
def world_in(home):
    with ExitStack() as stack:
        model, hook = stack.enter_context(ModelServer(["Friday."])), stack.enter_context(WebhookReceiver())
        opened = open_installation(Settings(home=home), clock=ManualClock(datetime.now(UTC)))
        installation = stack.enter_context(closing(opened))
        call = Call(installation, LOCAL)
        call(send_runs, agent="mine", runs=[chat_line("1", "Hello", "Hi")])
        ids = populate(call, partial(settle, installation), model_url=model.url, webhook_url=hook.url)
        keys = {role.value: call(create_key, role=role).key for role in Role}
        keys["mine"] = call(create_key, role="editor", agents=["mine"]).key
        yield World(stack.enter_context(closing(ThreadServer(installation))), ids, keys)
