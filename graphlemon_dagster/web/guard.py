"""Lets only the UI's owner in, and only from the UI's own pages."""

from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from graphlemon_dagster.web.rendering import render
from graphlemon_dagster.web.sign_in import NO_STORE, SignIn, address, hosts_seen, is_same

# Models write what the pages show, so no page may load a picture from elsewhere, or be framed.
_POLICY = "img-src 'self' data: blob:; media-src 'self'; frame-ancestors 'none'"


class Guard:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token, self._sign_in = app, token, SignIn(token)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.append("Content-Security-Policy", _POLICY)
                # A link must not tell another server the host name that the cookie belongs to.
                headers["Referrer-Policy"] = "same-origin"
            await send(message)

        answer = self._own_answer(HTTPConnection(scope))
        if answer and scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            await (answer or self._app)(scope, receive, send_with_policy)

    def _own_answer(self, request: HTTPConnection) -> Response | None:
        """A refusal or a sign-in, or None if the request may pass to the app."""
        is_get = request.scope.get("method") == "GET"
        if is_get and is_same(request.query_params.get("token", "").strip(), self._token):
            return self._sign_in.answer(request)
        if _is_from_elsewhere(request):
            return _refusal(403, "elsewhere", request)
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and is_same(given.strip(), self._token):
            return None
        if not self._sign_in.is_signed_in(request):
            return _refusal(401, "no_token", request)
        # Dagster would run a mutation from a GET, so a link in a document could trigger one.
        is_an_order = is_get and request.scope["path"].rstrip("/") == "/graphql"
        return _refusal(403, "order", request) if is_an_order and request.query_params else None


def _is_from_elsewhere(request: HTTPConnection) -> bool:
    """Whether another site made the request.

    A strict cookie is not enough, since other ports of this host count as the same site.
    """
    headers = request.headers
    if relation := headers.get("sec-fetch-site"):
        return relation not in ("same-origin", "none")
    if not (source := headers.get("origin") or headers.get("referer")):
        return False
    try:
        origin = urlsplit(source.lower())
    except ValueError:
        return True
    usual_port = ":443" if origin.scheme == "https" else ":80"
    return origin.netloc not in {host.removesuffix(usual_port) for host in hosts_seen(request)}


def _refusal(status: int, cause: str, request: HTTPConnection) -> Response:
    return HTMLResponse(render("entrance", cause=cause, address=address(request)), status, NO_STORE)
