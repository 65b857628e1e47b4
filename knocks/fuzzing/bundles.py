"""One input of the fuzzer: some named files, so that a log can have its sub-agents' and a trace its log records."""

import re

Files = dict[str, bytes]

_HEADING = re.compile(rb"\n==> ((?:[\w-]{1,60}/){0,3}[\w-][\w.-]{0,80}) <==\n")


def bundle(files: Files) -> bytes:
    return b"".join(b"\n==> %s <==\n%s" % (name.encode(), content) for name, content in files.items())


def unbundle(data: bytes) -> Files:
    parts = _HEADING.split(data)[1:]
    return {name.decode(): content for name, content in zip(parts[::2], parts[1::2], strict=True)}
