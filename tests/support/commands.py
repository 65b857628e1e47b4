"""Running a command in this process."""

from typer.testing import CliRunner

from misstep.cli.main import app
from tests.support.server import environment_of


def run(settings, *arguments, **environment):
    words = [str(one) for one in arguments]
    return CliRunner().invoke(app, words, env=environment_of(settings) | environment, catch_exceptions=False)
