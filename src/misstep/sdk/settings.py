"""Where a client sends its runs and as whom: from its arguments, else the environment."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from platformdirs import user_data_path

from misstep.sdk.address import Address, chosen
from misstep.sdk.identity import detect_identity
from misstep.wire.errors import InvalidInput
from misstep.wire.text import clean_text

OFFLINE_VARIABLE = "MISSTEP_OFFLINE"
OFFLINE_URL = "http://offline.invalid"  # an address of its own, so that no server's spool is emptied into nothing
LONGEST_AGENT_NAME = 200  # the server's limit


@dataclass(frozen=True, kw_only=True)
class Settings(Address):
    agent: str
    home: Path

    @classmethod
    def resolve(cls, *, agent: str | None, url: str | None, api_key: str | None) -> Self:
        """Raises `InvalidInput` for a value with which nothing could ever be sent."""
        home = chosen(None, "MISSTEP_HOME")
        if (chosen(None, OFFLINE_VARIABLE) or "0").lower() not in ("0", "false", "no", "off"):
            url = OFFLINE_URL
        address = Address.of(url=url, api_key=api_key)
        return cls(
            agent=checked_agent(detect_identity(agent).agent),
            url=address.url,
            api_key=address.api_key,
            home=Path(home).expanduser().absolute() if home else user_data_path("misstep", appauthor=False),
        )

    @property
    def spool_folder(self) -> Path:
        """Each server has its own, so that runs never reach a server that they were not meant for."""
        return self.home / "spool" / hashlib.sha256(self.url.encode()).hexdigest()[:16]


def checked_agent(name: str) -> str:
    if len(name) > LONGEST_AGENT_NAME:
        raise InvalidInput(f"The agent's name (agent= or MISSTEP_AGENT_ID) is over {LONGEST_AGENT_NAME} characters.")
    return clean_text(name)
