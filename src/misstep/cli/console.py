"""The console for results on stdout."""

from rich.console import Console


class ResultConsole(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # Rich would exit with 1, which here means that runs or cases failed
