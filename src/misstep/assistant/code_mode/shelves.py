"""What scripts `store`. It is in this process's memory alone, so a restart or another worker does not have it."""

import json
import threading
from collections import OrderedDict
from typing import Any

from misstep.wire.errors import TooLarge

SHELF_CHARACTERS = 1_000_000  # of one conversation
MOST_SHELVES = 16  # the least recently used conversation's is dropped


class Shelf:
    def __init__(self) -> None:
        self._values: dict[str, str] = {}

    def store(self, key: str, value: Any) -> None:
        after = self._values | {key: json.dumps(value, ensure_ascii=False)}
        if sum(len(name) + len(text) for name, text in after.items()) > SHELF_CHARACTERS:
            raise TooLarge(f"A conversation can store {SHELF_CHARACTERS:,} characters. Store less.")
        self._values = after

    def load(self, key: str) -> Any:
        return json.loads(self._values.get(key, "null"))


_shelves: OrderedDict[object, Shelf] = OrderedDict()
_lock = threading.Lock()


def shelf_of(conversation: object) -> Shelf:
    with _lock:
        shelf = _shelves.setdefault(conversation, Shelf())
        _shelves.move_to_end(conversation)
        while len(_shelves) > MOST_SHELVES:
            _shelves.popitem(last=False)
        return shelf
