"""Lets only the UI's owner in, and only from the UI's own pages."""

import hmac
from urllib.parse import quote, urlencode, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from graphlemon_dagster.web.rendering import render

COOKIE_SECONDS = 365 * 86400

# Models write what the pages show, so no page may load a picture from elsewhere, or be framed.
_POLICY = "img-src 'self' data: blob:; media-src 'self'; frame-ancestors 'none'"


class Guard:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token
        # Browsers share a host's cookies among its ports, so each home's has a name of its own.
        self._cookie_name = f"graphlemon-{self._derived('name')[:12]}"
        self._cookie = self._derived("cookie")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).append("Content-Security-Policy", _POLICY)
            await send(message)

        answer = self._own_answer(HTTPConnection(scope))
        if answer and scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            await (answer or self._app)(scope, receive, send_with_policy)

    def _own_answer(self, request: HTTPConnection) -> Response | None:
        """A refusal or a sign-in, or None if the request may pass to the app."""
        is_get = request.scope.get("method") == "GET"
        if is_get and _same(request.query_params.get("token", "").strip(), self._token):
            return self._sign_in(request)
        if _is_from_elsewhere(request):
            return _refusal(403, "elsewhere", request)
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and _same(given.strip(), self._token):
            return None
        if not _same(request.cookies.get(self._cookie_name, ""), self._cookie):
            return _refusal(401, "no_token", request)
        # Dagster would run a mutation from a GET, so a link in a document could trigger one.
        is_an_order = is_get and request.scope["path"].rstrip("/") == "/graphql"
        return _refusal(403, "order", request) if is_an_order and request.query_params else None

    def _sign_in(self, request: HTTPConnection) -> Response:
        response = RedirectResponse(_address(request), 303, {"Cache-Control": "no-store"})
        response.set_cookie(
            self._cookie_name,
            self._cookie,
            max_age=COOKIE_SECONDS,
            secure=request.headers.get("x-forwarded-proto") == "https",
            httponly=True,
            samesite="strict",
        )
        return response

    def _derived(self, purpose: str) -> str:
        return hmac.new(self._token.encode(), purpose.encode(), "sha256").hexdigest()


def _is_from_elsewhere(request: HTTPConnection) -> bool:
    """Whether another site made the request.

    A strict cookie is not enough, since other ports of this host count as the same site.
    """
    headers = request.headers
    if relation := headers.get("sec-fetch-site"):
        return relation not in ("same-origin", "none")
    if not (source := headers.get("origin") or headers.get("referer")):
        return False
    # A page cannot set these headers. Behind a tunnel or a proxy they hold the address that the
    # user sees.
    ours = (headers.get("host", ""), headers.get("x-forwarded-host", "").partition(",")[0])
    try:
        origin = urlsplit(source.lower())
    except ValueError:
        return True
    usual_port = ":443" if origin.scheme == "https" else ":80"
    hosts = {host.strip().lower().removesuffix(usual_port) for host in ours if host}
    return origin.netloc not in hosts


def _address(request: HTTPConnection) -> str:
    """This page's address without the token. It is relative, so that it works behind a proxy."""
    rest = urlencode([pair for pair in request.query_params.multi_items() if pair[0] != "token"])
    return f"/{quote(request.scope['path'].lstrip('/'), safe='/@')}{'?' * bool(rest)}{rest}"


def _refusal(status: int, cause: str, request: HTTPConnection) -> Response:
    page = render("refused", cause=cause, address=_address(request))
    return HTMLResponse(page, status, {"Cache-Control": "no-store"})


def _same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), wanted.encode())
