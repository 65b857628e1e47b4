"""The log of a process that runs long: text or JSON on stderr, with no run text and no secrets.

Misstep's own calls pass only ids, names, numbers and errors as arguments. Libraries' arguments are not trusted.
"""

import json
import logging
import sys
import threading
import traceback
import warnings
from datetime import UTC, datetime

from misstep.infra.discretion import error_line, error_trace, is_in_source
from misstep.infra.settings import LogSettings

log = logging.getLogger(__name__)

WITHHELD = "[withheld]"

# So that an id cannot drive the terminal, or pass for a line of its own.
_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160))} | {ord("\n"): "\n    "}


def start_logging(settings: LogSettings) -> None:
    """Everything that Python and the libraries would write to stderr goes through one formatter."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(settings))
    level = logging.getLevelNamesMapping()[settings.level.upper()]
    handler.setLevel(level)  # some libraries lower their own level when a variable of theirs is set
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler], force=True)
    logging.getLogger("misstep").setLevel(level)
    logging.getLogger("dbos").addHandler(logging.NullHandler())  # finding none, it would write by itself
    logging.raiseExceptions = False  # a call that cannot be formatted would be printed with its arguments
    sys.excepthook = lambda _kind, error, _trace: log.critical("The process failed", exc_info=error)
    threading.excepthook = lambda ended: log.error("A thread failed", exc_info=ended.exc_value)
    sys.unraisablehook = lambda lost: log.warning("An error could not be raised", exc_info=lost.exc_value)
    warnings.showwarning = _log_warning


def _log_warning(
    message: Warning | str,
    category: type[Warning],
    filename: str,
    lineno: int,
    file: object = None,
    line: object = None,
) -> None:
    log.warning("%s at %s:%d", message if isinstance(message, Warning) else category.__name__, filename, lineno)


class _Formatter(logging.Formatter):
    def __init__(self, settings: LogSettings) -> None:
        super().__init__()
        self._settings = settings

    def format(self, record: logging.LogRecord) -> str:
        entry = self._entry(record)
        if self._settings.format == "json":
            return json.dumps(entry | (getattr(record, "fields", {}) if _is_own(record) else {}))
        source = "" if _is_own(record) else f"{entry['logger']}: "
        line = f"{entry['time']} {entry['level']:7} {source}{entry['message']}"
        return (line + (f"\n{entry['traceback']}" if "traceback" in entry else "")).translate(_CONTROLS)

    def _entry(self, record: logging.LogRecord) -> dict[str, str]:
        unsafe = self._settings.unsafe
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")[:-6] + "Z",
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage() if unsafe else _message(record),
        }
        if error := record.exc_info and record.exc_info[1]:
            entry["error"] = type(error).__name__
            entry["traceback"] = "".join(traceback.format_exception(error)).strip() if unsafe else error_trace(error)
        return entry


def _is_own(record: logging.LogRecord) -> bool:
    return record.name.startswith("misstep.")


def _message(record: logging.LogRecord) -> str:
    """A record is formatted while the call that made it is still on the stack."""
    if isinstance(record.args, tuple) and is_in_source(record.msg, traceback.walk_stack(sys._getframe())):
        arguments = tuple(_argument(one, trusted=_is_own(record)) for one in record.args)
        return (str(record.msg) % arguments if arguments else str(record.msg)).strip()
    return f"{WITHHELD} at {record.pathname}:{record.lineno}"


def _argument(value: object, *, trusted: bool) -> object:
    if isinstance(value, BaseException):
        return error_line(value)
    return value if trusted or isinstance(value, int | float) else WITHHELD
