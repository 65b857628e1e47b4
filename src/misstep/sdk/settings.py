"""Where a client sends its runs and as whom: from its arguments, else the environment."""

import hashlib
import ipaddress
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import httpx2
from platformdirs import user_data_path

from misstep.sdk.identity import detect_identity
from misstep.wire.errors import InvalidInput
from misstep.wire.text import clean_text

DEFAULT_URL = "http://127.0.0.1:4318"
OFFLINE_VARIABLE = "MISSTEP_OFFLINE"
OFFLINE_URL = "http://offline.invalid"  # an address of its own, so that no server's spool is emptied into nothing
LONGEST_AGENT_NAME = 200  # the server's limit
_HIGHEST_PORT = 65_535


@dataclass(frozen=True, kw_only=True)
class Settings:
    agent: str
    url: str  # with no slash at its end
    api_key: str | None = field(repr=False)
    home: Path

    @classmethod
    def resolve(cls, *, agent: str | None, url: str | None, api_key: str | None) -> Self:
        """Raises `InvalidInput` for a value with which nothing could ever be sent."""
        home = _chosen(None, "MISSTEP_HOME")
        if (_chosen(None, OFFLINE_VARIABLE) or "0").lower() not in ("0", "false", "no", "off"):
            url = OFFLINE_URL
        return cls(
            agent=checked_agent(detect_identity(agent).agent),
            url=_checked_url(_chosen(url, "MISSTEP_URL") or DEFAULT_URL),
            api_key=_checked_key(_chosen(api_key, "MISSTEP_API_KEY")),
            home=Path(home).expanduser().absolute() if home else user_data_path("misstep", appauthor=False),
        )

    @property
    def spool_folder(self) -> Path:
        """Each server has its own, so that runs never reach a server that they were not meant for."""
        return self.home / "spool" / hashlib.sha256(self.url.encode()).hexdigest()[:16]

    @property
    def is_loopback(self) -> bool:
        host = httpx2.URL(self.url).host
        try:
            address = ipaddress.ip_address(host)
        except ValueError:
            return host == "localhost" or host.endswith(".localhost")
        return address.is_loopback or address.is_unspecified


def _chosen(given: str | None, variable: str) -> str | None:
    return str(given or "").strip() or os.environ.get(variable, "").strip() or None


def checked_agent(name: str) -> str:
    if len(name) > LONGEST_AGENT_NAME:
        raise InvalidInput(f"The agent's name (agent= or MISSTEP_AGENT_ID) is over {LONGEST_AGENT_NAME} characters.")
    return clean_text(name)


def _checked_url(text: str) -> str:
    # The message leaves the value out, since it may hold a password.
    problem = InvalidInput(f"The server's address (url= or MISSTEP_URL) is not valid; write it like {DEFAULT_URL}.")
    try:
        url = httpx2.URL(text if "://" in text else f"http://{text}")
    except (httpx2.InvalidURL, ValueError):
        raise problem from None
    if url.userinfo:
        raise InvalidInput("The server's address holds a user name or password; pass a key as api_key= instead.")
    if url.scheme not in ("http", "https") or not url.host or "%" in url.host or url.query or url.fragment:
        raise problem
    if not 0 <= (url.port or 0) <= _HIGHEST_PORT:
        raise problem
    return str(url).rstrip("/")


def _checked_key(key: str | None) -> str | None:
    if key and not (key.isascii() and key.isprintable()):
        raise InvalidInput("The key (api_key= or MISSTEP_API_KEY) holds a character that no key has; copy it again.")
    return key
