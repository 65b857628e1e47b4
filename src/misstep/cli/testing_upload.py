"""`misstep test --agent`: keeping the result as a test run, on the server in MISSTEP_URL or in the data folder."""

from misstep.cli.terminal import complain
from misstep.repair.testing.results import SuiteResult
from misstep.wire import links
from misstep.wire.errors import MisstepError


def keep_result(result: SuiteResult, *, agent: str, label: str | None) -> None:
    """A server that is down is reported, and does not decide whether the agent passed."""
    from misstep.app.connecting import connect  # it loads the database, which a test otherwise does without
    from misstep.infra.settings import Settings
    from misstep.operations.test_runs import record_test_run
    from misstep.sdk.address import Address, names_a_server

    try:
        with connect(Settings.from_environment()) as invoke:
            kept = invoke(record_test_run, agent=agent, label=label, result=result.model_dump(mode="json"))
    except MisstepError as error:
        complain(f"The result was not kept. {error}")
    else:
        place = Address.of().url + links.test_run(kept.id) if names_a_server() else "run `misstep serve` to see it"
        complain(f"Kept as test run {kept.id}: {place}")
