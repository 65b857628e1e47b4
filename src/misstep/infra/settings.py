"""What the environment says. Whatever people change while Misstep runs is in `store/preferences.py`."""

import ipaddress
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from platformdirs import user_data_path

from misstep.wire.errors import InvalidInput

_PUBLIC_URL = re.compile(
    r"(?P<scheme>https?)://(?P<host>[\w.-]+|\[[\da-f:]+\])(?P<port>:\d{1,5})?(?P<path>(?:/[\w~-][\w.~-]*)*)/*",
    re.ASCII | re.IGNORECASE,
)
_USUAL_PORTS = {"http": ":80", "https": ":443"}


@dataclass(frozen=True, kw_only=True)
class Settings:
    home: Path
    database_url: str | None = field(default=None, repr=False)
    model: str | None = None
    model_base_url: str | None = None
    public_url: str | None = None  # where people reach this server through a proxy, with no closing slash
    trusted_proxies: tuple[str, ...] = ("127.0.0.1", "::1")

    @classmethod
    def from_environment(cls) -> Self:
        home, public_url, proxies = map(_variable, ("MISSTEP_HOME", "MISSTEP_PUBLIC_URL", "MISSTEP_TRUSTED_PROXIES"))
        model, model_base_url = model_variables()
        return cls(
            home=Path(home).expanduser() if home else user_data_path("misstep", appauthor=False),
            database_url=_variable("MISSTEP_DATABASE_URL"),
            model=model,
            model_base_url=model_base_url,
            public_url=public_url and _as_browsers_write(public_url),
            trusted_proxies=_networks(proxies) if proxies else cls.trusted_proxies,
        )


@dataclass(frozen=True, kw_only=True)
class LogSettings:
    format: str = "text"
    level: str = "info"
    unsafe: bool = False  # also write errors' own messages, which may quote runs and secrets

    @classmethod
    def from_environment(cls) -> Self:
        return cls(
            format=_one_of("MISSTEP_LOG_FORMAT", "text", "json"),
            level=_one_of("MISSTEP_LOG_LEVEL", "info", "debug", "warning", "error"),
            unsafe=_one_of("MISSTEP_LOG_UNSAFE", "0", "1") == "1",
        )


def model_variables() -> tuple[str | None, str | None]:
    """The model's name and address: all that a command with no installation reads."""
    return _variable("MISSTEP_MODEL"), _variable("MISSTEP_MODEL_BASE_URL")


def _variable(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None


def _one_of(name: str, default: str, *others: str) -> str:
    value = (_variable(name) or default).lower()
    if value not in (default, *others):
        raise InvalidInput(f'{name} is "{value}". Set it to {", ".join(others)} or {default}, or unset it.')
    return value


def _as_browsers_write(public_url: str) -> str:
    """It is compared with their Origin header."""
    parts = _PUBLIC_URL.fullmatch(public_url)
    if not parts:
        raise InvalidInput(
            "MISSTEP_PUBLIC_URL must look like https://misstep.example.com or https://example.com/misstep, "
            "in plain letters, with no login, query or fragment."
        )
    scheme = parts["scheme"].lower()
    port = "" if parts["port"] in (None, _USUAL_PORTS[scheme]) else parts["port"]
    return f"{scheme}://{parts['host'].lower()}{port}{parts['path']}"


def _networks(listed: str) -> tuple[str, ...]:
    try:
        return tuple(str(ipaddress.ip_network(one, strict=False)) for one in listed.replace(",", " ").split())
    except ValueError as error:
        raise InvalidInput(f"MISSTEP_TRUSTED_PROXIES: {error}. List them like 10.0.0.5, 172.16.0.0/12.") from error
