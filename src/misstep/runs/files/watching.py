"""Following files and folders: each look gives the runs that are new, or have changed, since the last."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

from misstep.runs.files.formats import Item
from misstep.runs.files.items import Problem, Skipped
from misstep.runs.files.paths import STANDARD_INPUT, FileReader, files_under
from misstep.runs.model import Run
from misstep.wire.errors import InvalidInput


class Watcher:
    """It asks for sizes and times, which works on every system and on shared folders, and misses nothing."""

    def __init__(self, paths: Sequence[str], *, since: datetime | None = None) -> None:
        for path in paths:
            if path == STANDARD_INPUT or not Path(path).exists():
                raise InvalidInput(f'Cannot watch "{path}". Name a file or a folder that exists.')
        self._paths = paths
        self._reader = FileReader(since=since)
        self._states: dict[Path, tuple[int, int]] = {}
        self._given: dict[int, int] = {}  # the hash of each run and problem as it was, by the hash of its place
        self._new_states: dict[Path, tuple[int, int]] = {}
        self._newly_given: dict[int, int] = {}

    def look(self) -> Iterator[Item]:
        """Until `settle` is called, the next look gives the same again."""
        self._new_states, self._newly_given = dict(self._current_states()), {}
        changed = (file for file, state in self._new_states.items() if state != self._states.get(file))
        wholes = dict.fromkeys(self._reader.shelf.wholes.get(file.absolute(), file) for file in changed)
        return filter(self._is_news, self._reader.read_found(list(wholes)))

    def settle(self) -> None:
        """All that the last look gave has been dealt with."""
        self._states = self._new_states
        self._given |= self._newly_given

    def _current_states(self) -> Iterator[tuple[Path, tuple[int, int]]]:
        for path in self._paths:
            for file in files_under(path) if Path(path).is_dir() else [Path(path)]:
                try:
                    status = file.stat()
                except OSError:
                    continue  # clients delete their old logs
                yield file, (status.st_size, status.st_mtime_ns)

    def _is_news(self, item: Item) -> bool:
        if isinstance(item, Problem) and item.unfinished:
            return False
        # A type of record is news once, however many more of them the logs gain.
        gist = repr(item.record_type if isinstance(item, Skipped) and item.record_type else item)
        place = hash((str(item.origin), item.id) if isinstance(item, Run) else gist)
        self._newly_given[place] = content = hash(gist)
        return self._given.get(place) != content
