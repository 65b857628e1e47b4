"""Where a command's operations run: on the server in MISSTEP_URL, or else on this machine's data folder."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from misstep.accounts.callers import LOCAL
from misstep.app.opening import open_installation
from misstep.app.remote import Remote
from misstep.infra.settings import Settings
from misstep.operations.operation import Call
from misstep.sdk.address import Address, names_a_server


@contextmanager
def connect(settings: Settings) -> Iterator[Call | Remote]:
    if names_a_server():
        with closing(Remote(Address.of())) as remote:
            yield remote
    else:
        with closing(open_installation(settings)) as installation:
            yield Call(installation, LOCAL)
