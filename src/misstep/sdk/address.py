"""Which server to talk to, and with what key. The SDK, the commands and stdio MCP all read it here."""

import ipaddress
import os
import ssl
from dataclasses import dataclass, field

import httpx2

from misstep.wire.errors import InvalidInput

DEFAULT_URL = "http://127.0.0.1:4318"
_API_ROOT = "/api/v1"  # people copy it with the address, and every client adds it itself
_HIGHEST_PORT = 65_535


@dataclass(frozen=True, kw_only=True)
class Address:
    url: str  # with a scheme, and no slash at its end
    api_key: str | None = field(repr=False)

    @staticmethod
    def of(*, url: str | None = None, api_key: str | None = None) -> "Address":
        """What is not given comes from the environment. Raises `InvalidInput` for a value that could never work."""
        return Address(
            url=_checked_url(chosen(url, "MISSTEP_URL") or DEFAULT_URL),
            api_key=_checked_key(chosen(api_key, "MISSTEP_API_KEY")),
        )

    @property
    def is_loopback(self) -> bool:
        host = httpx2.URL(self.url).host
        try:
            address = ipaddress.ip_address(host)
        except ValueError:
            return host == "localhost" or host.endswith(".localhost")
        return address.is_loopback or address.is_unspecified

    def ssl_context(self) -> ssl.SSLContext:
        """Loading the authorities takes a tenth of a second, so plain HTTP gets a context that trusts none."""
        if self.url.startswith("http://"):
            return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        return httpx2.create_ssl_context()  # which reads SSL_CERT_FILE, also where proxy variables are ignored


def names_a_server() -> bool:
    """If the environment does not, commands open the data folder."""
    return chosen(None, "MISSTEP_URL") is not None


def chosen(given: str | None, variable: str) -> str | None:
    return str(given or "").strip() or os.environ.get(variable, "").strip() or None


def _checked_url(text: str) -> str:
    # The messages leave the value out, since it may hold a password.
    subject = "The server's address (MISSTEP_URL, or url= in Python)"
    problem = InvalidInput(f"{subject} is not valid; write it like {DEFAULT_URL}.")
    try:
        url = httpx2.URL(text if "://" in text else f"http://{text}")
    except (httpx2.InvalidURL, ValueError):
        raise problem from None
    if url.userinfo:
        raise InvalidInput(f"{subject} takes no password or user name; put a key in MISSTEP_API_KEY instead.")
    if url.scheme not in ("http", "https") or not url.host or "%" in url.host or url.query or url.fragment:
        raise problem
    if not 0 <= (url.port or 0) <= _HIGHEST_PORT:
        raise problem
    return str(url).rstrip("/").removesuffix(_API_ROOT)


def _checked_key(key: str | None) -> str | None:
    if key and not (key.isascii() and key.isprintable()):
        raise InvalidInput(
            "The key (MISSTEP_API_KEY, or api_key= in Python) holds a character that no key has; copy it again."
        )
    return key
