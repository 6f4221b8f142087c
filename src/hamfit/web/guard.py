"""Keeps other web sites away from the server, which any page in the browser could address."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, so that an SSH tunnel may use another.
LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
        "frame-ancestors 'self'; base-uri 'none'; form-action 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class LocalOnly:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        app = self.app
        if scope["type"] == "http" and not _is_local(scope):
            app = PlainTextResponse("hamfit answers only its own page, at 127.0.0.1.", 403)
        await app(scope, receive, send_with_headers)


def _is_local(scope: Scope) -> bool:
    headers = Headers(scope=scope)
    host = headers.get("host", "")
    own_page = headers.get("sec-fetch-site", "none") in ("none", "same-origin")
    followed_link = scope["path"] == "/" and scope["method"] == "GET"
    return (
        bool(LOCAL_HOST.fullmatch(host))
        and headers.get("origin", f"http://{host}") == f"http://{host}"
        and (own_page or followed_link)
    )
