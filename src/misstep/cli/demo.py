"""`misstep demo`."""

import os
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from misstep.cli.serve import running_long
from misstep.wire.errors import InvalidInput

if TYPE_CHECKING:
    from misstep.app.serving import Server
    from misstep.demo.stage import Stage
    from misstep.infra.settings import Settings

# Not the server's own port: a real agent's exporter would send its runs into a folder that is thrown away.
DEMO_PORT = 4319


def demo(
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help=f"Default: {DEMO_PORT}, or a free one if that is taken.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the result in a browser.")] = True,
) -> None:
    """Watch a flawed support agent work for two simulated weeks. Nothing is kept, and your own data is not touched."""
    from misstep.app.serving import tune_interpreter, working
    from misstep.demo.hosting import open_stage
    from misstep.demo.story import DAYS, play
    from misstep.infra.clock import system_clock
    from misstep.infra.settings import Settings

    own, now = Settings.from_environment(), system_clock()
    with running_long(), TemporaryDirectory(prefix="misstep-demo-") as folder:
        # The SDK reads these, and would otherwise share a spool and a key with the user's own agents.
        os.environ.update(MISSTEP_HOME=folder, MISSTEP_API_KEY="")
        with open_stage(Path(folder), until=now) as stage:
            server = _listen(stage, port)
            tune_interpreter()
            label = "A support agent is working through two simulated weeks"
            with typer.progressbar(play(stage, until=now), DAYS, label, file=typer.get_text_stream("stderr")) as days:
                list(days)
            _hand_over(stage, own)
            typer.echo(f"The demo is at {server.url}\nCtrl-C ends it and removes its data.", err=True)
            if browser:  # a text browser would hold this thread until it is closed
                threading.Thread(target=webbrowser.open, args=[_first_page(server)], daemon=True).start()
            with working(stage.call.installation):
                server.run()


def _listen(stage: "Stage", port: int | None) -> "Server":
    from misstep.app.serving import Server
    from misstep.demo.hosting import HOST

    if port is None:
        with suppress(InvalidInput):
            return Server(stage.call.installation, host=HOST, port=DEMO_PORT)
    return Server(stage.call.installation, host=HOST, port=port or 0)


def _hand_over(stage: "Stage", own: "Settings") -> None:
    """From here on the time is real, and a model that the user has named is there for them to try."""
    from misstep.operations.settings import set_model

    stage.clock.go_live()
    if own.model:
        stage.call(set_model, model=own.model, base_url=own.model_base_url)


def _first_page(server: "Server") -> str:
    from urllib.parse import urlencode

    from misstep.demo.stage import AGENT

    return f"{server.url}/overview?{urlencode({'agent': AGENT})}"
