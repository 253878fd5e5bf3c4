"""Gives a browser that has the token a cookie, which no other server can get or use.

A browser sends a host's cookies to all of its ports, and to whatever takes a port over. So the
cookie belongs to a host name that nobody can guess, and both end when this server does.
"""

import hmac
import re
import secrets
from urllib.parse import quote, urlencode

from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, RedirectResponse, Response

from graphlemon_dagster.web.rendering import render

COOKIE_SECONDS = 30 * 86400
NO_STORE = {"Cache-Control": "no-store"}

# The names that every local server has, and the secret names of earlier servers.
_LOCAL = re.compile(
    r"(127\.0\.0\.1|0\.0\.0\.0|\[::1\]|(graphlemon-[0-9a-f]{16}\.)?localhost)(?P<port>:\d+)?"
)


class SignIn:
    def __init__(self, token: str) -> None:
        self._host = f"graphlemon-{secrets.token_hex(8)}.localhost"
        self._cookie = secrets.token_urlsafe(32)
        # Behind a proxy, two homes may share a host, so each home's cookie has a name of its own.
        self._name = f"graphlemon-{hmac.new(token.encode(), b'name', 'sha256').hexdigest()[:12]}"

    def is_signed_in(self, request: HTTPConnection) -> bool:
        return is_same(request.cookies.get(self._name, ""), self._cookie)

    def answer(self, request: HTTPConnection) -> Response:
        """Answers a request that has the token: first with a private host, then with the cookie."""
        local = _LOCAL.fullmatch(next(iter(hosts_seen(request)), ""))
        if local and local[1] != self._host:
            there = f"//{self._host}{local['port'] or ''}{address(request, with_token=True)}"
            return RedirectResponse(there, 303, NO_STORE)
        # After a redirect, the browser would count the next request as coming from the first host,
        # and hold the cookie back. So a page leads on instead.
        page = render("entrance", cause="signed_in", address=address(request))
        response = HTMLResponse(page, headers=NO_STORE)
        response.set_cookie(
            self._name,
            self._cookie,
            max_age=COOKIE_SECONDS,
            secure=request.headers.get("x-forwarded-proto") == "https",
            httponly=True,
            samesite="strict",
        )
        return response


def hosts_seen(request: HTTPConnection) -> list[str]:
    """The address in the browser, as a proxy and as the request name it. No page can set these."""
    named = (request.headers.get(name, "") for name in ("x-forwarded-host", "host"))
    return [host.partition(",")[0].strip().lower() for host in named if host]


def address(request: HTTPConnection, with_token: bool = False) -> str:
    """This page's address. It is relative, so that it works behind a proxy."""
    pairs = request.query_params.multi_items()
    query = urlencode([(name, value) for name, value in pairs if with_token or name != "token"])
    return f"/{quote(request.scope['path'].lstrip('/'), safe='/@')}{'?' * bool(query)}{query}"


def is_same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), wanted.encode())
