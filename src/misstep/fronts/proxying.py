"""Standing behind a reverse proxy."""

from urllib.parse import urlsplit

from starlette.types import ASGIApp, Receive, Scope, Send


class AtPublicAddress:
    """Has every request look as if it came to the public address, so links and cookies depend on no header.

    The proxy may pass the sub-path on or cut it off.
    """

    def __init__(self, app: ASGIApp, public_url: str) -> None:
        self._app, self._public = app, urlsplit(public_url)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            root, path = self._public.path, scope["path"]
            within = path.removeprefix(root) if f"{path}/".startswith(f"{root}/") else path
            headers = [(name, value) for name, value in scope["headers"] if name != b"host"]
            headers.append((b"host", self._public.netloc.encode()))
            scope.update(scheme=self._public.scheme, root_path=root, path=root + (within or "/"), headers=headers)
        await self._app(scope, receive, send)
