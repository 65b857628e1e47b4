"""The console of the commands whose exit code is a result."""

from rich.console import Console


class ResultConsole(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # Rich would exit with 1, which here means that runs or cases failed
