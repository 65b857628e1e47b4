"""The progress bar, on stderr. It leaves no trace when it ends."""

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn

from misstep.judging.offline.grader import Grader
from misstep.wire.wording import counted


class ProgressBar(Progress):
    def __init__(self, grader: Grader, total_bytes: int | None) -> None:
        columns = (SpinnerColumn(), BarColumn(), TaskProgressColumn(), TextColumn("{task.description}"))
        super().__init__(
            *columns, TimeElapsedColumn(), console=Console(stderr=True), transient=True, redirect_stdout=False
        )
        self._grader = grader
        self._bytes = 0
        self._bar = self.add_task("Grading", total=total_bytes or None)

    def count_bytes(self, count: int) -> None:
        self._bytes += count

    def count_run(self) -> None:
        """With a model, reading runs ahead of grading; the bar shows what is graded."""
        summary = self._grader.summary
        self.update(
            self._bar,
            completed=self._bytes * summary.runs / self._grader.runs_started,
            description=f"{counted(summary.runs, 'run')}, {summary.failing:,} failing",
        )
