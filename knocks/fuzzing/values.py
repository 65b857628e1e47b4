"""Changing JSON data so that it stays data: other types, other keys, and the same inside strings that hold JSON."""

import ast
import copy
import json
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

LONGEST_WORD = 60
MOST_REMEMBERED = 200  # values for each key
LARGEST_REMEMBERED = 2_000  # characters

_NUMBERS = [0, 1, -1, 0.5, 1e308, float("nan"), float("inf"), 2**31, 2**53 + 1, 2**63 - 1, 2**64, -(2**63), 10**400]
_TEXTS = ["", " ", "\n", "\x00", "\ud800", "İß", "²", "٣", "😀", "\x1c", "\u2028", "*", "{", '"', "\\", "9" * 4_400]
_TIMES = ["0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-14:00", "Fri, 31 Dec 9999 23:59:59 -2359", "1 Jan 1 1:1"]
_BLOBS = ["data:image/png;base64,QUJD", "QUJD" * 300, "password=hunter2x", '{"api_key": "Zx81Zx81Zx81"}']
_SHAPES = [None, True, False, [], {}, [[]], [{}], [None], [""], {"": None}, "[]", "{}", "null", '"\\ud800"']
_ODD = [*_NUMBERS, *_TEXTS, *_TIMES, *_BLOBS, *_SHAPES]
_DEPTHS = (1, 1, 1, 2, 30, 99, 101, 250, 400)  # on both sides of the readers' limit, and of their libraries'


def words_in(sources: Iterable[Path]) -> list[str]:
    """The short strings of some source files, among which is every key and type that they look for."""
    trees = (ast.parse(source.read_text(encoding="utf-8")) for source in sources)
    constants = (node.value for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return sorted({word for word in constants if isinstance(word, str) and 0 < len(word) <= LONGEST_WORD})


def nested_json(value: object) -> object | None:
    if not isinstance(value, str) or not value.startswith(("{", "[")):
        return None
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        return None


class ValueMutator:
    def __init__(self, words: list[str]) -> None:
        self.random = random.Random()
        self._words = words
        self._seen: dict[object, list[str]] = defaultdict(list)  # JSON, by its key; None for the items of lists
        self._keys: list[object] = []

    def learn(self, value: object) -> None:
        for holder, key in _slots([value]):
            name, item = key if isinstance(holder, dict) else None, holder[key]
            written, seen = json.dumps(item, default=str), self._seen[name]
            if len(written) <= LARGEST_REMEMBERED and written not in seen:
                seen.append(written)
                if len(seen) > MOST_REMEMBERED:
                    del seen[self.random.randrange(len(seen))]
            if (inner := nested_json(item)) is not None:
                self.learn(inner)
        self._keys = [key for key, seen in self._seen.items() if seen]

    def mutate(self, value: object) -> object:
        """The value with one change. It may be changed in place."""
        root = [value]
        holder, key = self.random.choice(list(_slots(root)))
        item = holder[key]
        if (inner := nested_json(item)) is not None and self.random.random() < 0.8:
            holder[key] = json.dumps(self.mutate(inner))
        elif isinstance(item, dict) and self.random.random() < 0.8:
            self._change_object(item)
        elif isinstance(item, list) and self.random.random() < 0.8:
            self._change_list(item)
        elif isinstance(item, str) and self.random.random() < 0.35:
            holder[key] = self.text(item)
        else:
            holder[key] = self._other(key, item)
        return root[0]

    def text(self, text: str) -> str:
        start = self.random.choice([0, len(text), self.random.randint(0, len(text))])
        end = self.random.choice([start, start, self.random.randint(start, len(text)), len(text)])
        piece = self.random.choice([self._word(), self._word(), self.random.choice(_TEXTS), text[start:end].upper()])
        if self.random.random() < 0.05:  # long runs of one thing find patterns that backtrack
            piece = (text[start : start + self.random.randint(1, 8)] or piece[:8]) * 2_000
        return text[:start] + piece + text[end:]

    def _word(self) -> str:
        return self.random.choice(self._words)

    def _remembered(self, key: object) -> object:
        return json.loads(self.random.choice(self._seen.get(key) or self._seen[self.random.choice(self._keys)]))

    def _other(self, key: object, item: object) -> object:
        match self.random.randrange(10):
            case 0 | 1 | 2 | 3:
                return copy.deepcopy(self.random.choice(_ODD))
            case 4 | 5:
                return self._remembered(key)
            case 6:
                return self._remembered(self.random.choice(self._keys))
            case 7:
                return self._word()
            case 8:
                return json.dumps(item, default=str)
        wrap = self.random.choice([lambda inner: [inner], lambda inner: {str(key): inner}])
        for _ in range(self.random.choice(_DEPTHS)):
            item = wrap(item)
        return item

    def _change_object(self, fields: dict[str, object]) -> None:
        old = self.random.choice(list(fields)) if fields else None
        new = self.random.choice([self._word(), self.random.choice(self._keys) or "", self.text(old or "")])
        match self.random.randrange(4):
            case 0 if old is not None:
                del fields[old]
            case 1 if old is not None:
                fields[new] = fields.pop(old)
            case 2:
                fields[new] = self._remembered(new)
            case _:
                fields[new] = self._other(new, fields.get(old))

    def _change_list(self, items: list[object]) -> None:
        place = self.random.randint(0, len(items))
        match self.random.randrange(4):
            case 0 if items:
                del items[place - 1]
            case 1 if items:
                items.insert(place, copy.deepcopy(self.random.choice(items)))
            case 2 if items:
                items.insert(place, items.pop(self.random.randrange(len(items))))
            case _:
                items.insert(place, self._remembered(None))


def _slots(root: list[object]) -> Iterator[tuple[dict | list, object]]:
    pending: list[dict | list] = [root]
    while pending:
        holder = pending.pop()
        for key in list(holder) if isinstance(holder, dict) else range(len(holder)):
            yield holder, key
            if isinstance(holder[key], dict | list):
                pending.append(holder[key])
