"""Keeps out other web sites, and other users of this machine: both can address the server.

The token is the first part of every path. A cookie would be sent to every port of this host.
"""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, so that an SSH tunnel may use another.
LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
        "frame-ancestors 'self'; base-uri 'none'; form-action 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
REFUSAL = "Open the whole address that hamfit serve printed, with its token."


class Guard:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token
        self._invitation = ""

    def invite(self) -> str:
        """A token that serves once, for a browser's command line, which other users can read."""
        self._invitation = secrets.token_hex(16)
        return self._invitation

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        app = self._answerer(scope) if scope["type"] == "http" else self._app
        await app({**scope, "root_path": f"/{self._token}"}, receive, send_with_headers)

    def _answerer(self, scope: Scope) -> ASGIApp:
        given, slash, rest = scope["path"].removeprefix("/").partition("/")
        if not _is_local(Headers(scope=scope), is_link=scope["method"] == "GET" and not rest):
            return PlainTextResponse("hamfit answers only its own page, at 127.0.0.1.", 403)
        home = RedirectResponse(f"/{self._token}/")
        if _matches(given, self._token):
            return self._app if slash else home
        if self._invitation and _matches(given, self._invitation):
            self._invitation = ""
            return home
        return PlainTextResponse(REFUSAL, 403)


def _matches(given: str, token: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), token.encode())


def _is_local(headers: Headers, is_link: bool) -> bool:
    host = headers.get("host", "")
    return (
        bool(LOCAL_HOST.fullmatch(host))
        and headers.get("origin", f"http://{host}") == f"http://{host}"
        and (is_link or headers.get("sec-fetch-site", "none") in ("none", "same-origin"))
    )
