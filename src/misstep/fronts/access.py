"""Who is behind an HTTP request."""

from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.responses import Response

from misstep.accounts.access import has_accounts
from misstep.accounts.callers import LOCAL, Caller
from misstep.accounts.keys import caller_with_key
from misstep.accounts.sign_ins import LIFETIME, caller_with_token
from misstep.infra.installation import Installation
from misstep.infra.loopback import is_loopback
from misstep.infra.store.transaction import Tx
from misstep.wire.errors import Forbidden, Unauthenticated

SIGN_IN_COOKIE = "misstep_sign_in"

_READING_METHODS = ("GET", "HEAD")
_MAKE_A_KEY = "To reach it from elsewhere, run `misstep keys create --role admin` on the server and use that key."
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


def identify(installation: Installation, request: HTTPConnection) -> Caller | None:
    """None: the installation has accounts, and the request names none. This blocks, so call it in a thread."""
    with installation.read() as tx:
        if not has_accounts(tx):
            _admit_only_this_machine(request)
            return LOCAL
        scheme, _, secret = request.headers.get("authorization", "").strip().partition(" ")
        if scheme.lower() != "bearer":  # a proxy in front may have a password of its own
            return _signed_in(tx, request)
        if caller := caller_with_key(tx, secret.strip()):
            return caller
    raise Unauthenticated("This key is unknown or revoked. Send a valid one as `Authorization: Bearer KEY`.")


def require_caller(installation: Installation, request: HTTPConnection) -> Caller:
    if caller := identify(installation, request):
        return caller
    raise Unauthenticated("Send a key as `Authorization: Bearer KEY`. `misstep keys create --role ROLE` makes one.")


def refuse_foreign_origin(request: HTTPConnection) -> None:
    """A browser sends what another site's page tells it to, with the cookies and the address of its user."""
    origin = request.headers.get("origin")
    if origin is not None and origin.lower().partition("://")[2] != request.headers.get("host", "").lower():
        raise Forbidden("A page of another site may not call this server.")


def require_own_origin(request: HTTPConnection) -> None:
    """The browser must vouch that one of this server's pages made the request. SameSite does not tell ports apart."""
    site = request.headers.get("sec-fetch-site")  # unlike Origin, it also holds behind a proxy that rewrites Host
    if site == "same-origin":
        return
    if site is not None or "origin" not in request.headers:
        raise Forbidden("A sign-in counts only on Misstep's own pages. From a program, send a key instead.")
    refuse_foreign_origin(request)


def keep_sign_in(request: HTTPConnection, response: Response, token: str | None) -> None:
    """Have the browser hold this token, or with None forget the one that it has."""
    # A proxy that ends TLS may not say so, but the browser's Origin does.
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https://")
    seconds = int(LIFETIME.total_seconds()) if token else 0
    path = request.scope.get("root_path") or "/"  # other applications on the same host are not sent it
    response.set_cookie(SIGN_IN_COOKIE, token or "", seconds, path=path, httponly=True, samesite="lax", secure=secure)


def _signed_in(tx: Tx, request: HTTPConnection) -> Caller | None:
    token = request.cookies.get(SIGN_IN_COOKIE)
    caller = caller_with_token(tx, token) if token else None
    if caller and request.scope.get("method") not in _READING_METHODS:
        require_own_origin(request)
    return caller


def _admit_only_this_machine(request: HTTPConnection) -> None:
    """A foreign Host on a loopback connection is a rebound DNS name or a proxy, and either may be anyone."""
    proxied = any(name in request.headers for name in _PROXY_HEADERS)
    if proxied or not is_loopback(_host_name(request)) or not (request.client and is_loopback(request.client.host)):
        raise Forbidden(f"With no accounts, Misstep answers only its own machine, at localhost. {_MAKE_A_KEY}")
    refuse_foreign_origin(request)


def _host_name(request: HTTPConnection) -> str:
    try:
        return urlsplit(f"//{request.headers.get('host', '')}").hostname or ""
    except ValueError:
        return ""
