"""Everything that `misstep doctor` looks at, in order. A look that needs an earlier one to pass is left out."""

from collections.abc import Iterator
from contextlib import closing
from importlib.metadata import version

from misstep.app.connecting import connect
from misstep.app.doctor.database import look_at_database
from misstep.app.doctor.finding import Finding, Health, fine, problem, warning
from misstep.app.doctor.machine import look_at_folder, look_at_fonts
from misstep.app.doctor.work import clock_finding, look_at_work
from misstep.app.remote import Remote
from misstep.infra.discretion import in_full
from misstep.infra.settings import Settings
from misstep.infra.store.engines import DATABASE_FILE
from misstep.operations.overview import get_status
from misstep.operations.upkeep import get_workload
from misstep.sdk.address import Address, names_a_server
from misstep.wire.errors import Forbidden, MisstepError, Unauthenticated


def examine(settings: Settings) -> Iterator[Finding]:
    folder = list(look_at_folder(settings.home))
    yield from folder
    usable = folder[0].status is Health.OK
    if usable and (not names_a_server() or settings.database_url or (settings.home / DATABASE_FILE).exists()):
        yield from _this_installation(settings)
        yield look_at_fonts()
    if names_a_server():
        yield from _server()


def _this_installation(settings: Settings) -> Iterator[Finding]:
    findings = look_at_database(settings)
    yield from findings
    if names_a_server() or any(one.status is not Health.OK for one in findings if one.check != "clock"):
        return
    try:
        with connect(settings) as invoke:
            yield from look_at_work(invoke, invoke(get_workload))
    except MisstepError as error:
        yield problem("start", in_full(error), "Mend that first: `misstep serve` meets it too.")


def _server() -> Iterator[Finding]:
    try:
        address = Address.of()
        with closing(Remote(address)) as remote:
            remote(get_status)
            yield fine("server", f"{remote.url} answers{', and lets this key in' if address.api_key else ''}.")
            yield from _behind_the_door(remote)
    except (Unauthenticated, Forbidden) as error:
        yield problem("server", str(error), "Put a valid key in MISSTEP_API_KEY.")
    except MisstepError as error:
        yield problem("server", str(error), "Check MISSTEP_URL. Behind a proxy, it holds the sub-path too.")


def _behind_the_door(remote: Remote) -> Iterator[Finding]:
    try:
        workload = remote(get_workload)
    except Forbidden:
        yield warning("workers", "This key can only send runs.", "Use a viewer's or an admin's key to see more.")
        return
    yield clock_finding("the server", workload.time)
    if workload.version != version("misstep"):
        detail = f"The server runs {workload.version}, and this is {version('misstep')}."
        yield warning("version", detail, "Install the same version on both.")
    yield from look_at_work(remote, workload)
