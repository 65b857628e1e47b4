"""`misstep demo`."""

import os
import threading
import time
import webbrowser
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from misstep.cli.serve import running_long

if TYPE_CHECKING:
    from misstep.demo.stage import Stage
    from misstep.infra.settings import Settings

# Not the server's own port: a real agent's exporter would send its runs into a folder that is thrown away.
DEMO_PORT = 4319


def demo(
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="N", help=f"Default: {DEMO_PORT}, or a free one if that is taken."),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the result in a browser.")] = True,
) -> None:
    """Watch a flawed support agent work for two simulated weeks. Nothing is kept, and your own data is not touched."""
    began = time.monotonic()
    from misstep.app.serving import tune_interpreter, working
    from misstep.demo.hosting import open_stage
    from misstep.demo.showing import Showing
    from misstep.demo.story import DAYS
    from misstep.infra.clock import system_clock
    from misstep.infra.settings import Settings

    own, now = Settings.from_environment(), system_clock()
    with running_long(), TemporaryDirectory(prefix="misstep-demo-") as folder:
        # The SDK reads these, and would otherwise share a spool and a key with the user's own agents.
        os.environ.update(MISSTEP_HOME=folder, MISSTEP_API_KEY="")
        with (
            open_stage(Path(folder), until=now) as stage,
            closing(Showing(stage, port, usual_port=DEMO_PORT, on_open=partial(_invite, browser=browser))) as showing,
        ):
            tune_interpreter()
            story, label = (
                showing.play(until=now, began=began),
                "A support agent is working through two simulated weeks",
            )
            with closing(story), typer.progressbar(story, DAYS, label, file=typer.get_text_stream("stderr")) as days:
                list(days)
            _hand_over(stage, own)
            with working(stage.call.installation):
                showing.serve()


def _invite(url: str, *, browser: bool) -> None:
    from misstep.demo.stage import AGENT
    from misstep.wire import links

    typer.echo(f"\nThe demo is at {url}\nCtrl-C ends it and removes its data.", err=True)
    if browser:  # a text browser would hold this thread until it is closed
        threading.Thread(target=webbrowser.open, args=[url + links.overview(AGENT)], daemon=True).start()


def _hand_over(stage: "Stage", own: "Settings") -> None:
    """From here on the time is real, and a model that the user has named is there for them to try."""
    from misstep.operations.settings import set_model

    stage.clock.go_live()
    if own.model:
        stage.call(set_model, model=own.model, base_url=own.model_base_url)
