"""Only the UI's owner gets in, and only from the UI's own pages."""

import re
import socket
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect
from starlette.requests import HTTPConnection

from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.store.home import Home
from graphlemon_dagster.web.access import listen, ui_token
from graphlemon_dagster.web.sign_in import SignIn
from tests.support.jails import serving, web_server
from tests.support.world import free_port

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


def cookie_of(site):
    response = site.request(f"/?token={site.token}", {"Host": "ui.example"})
    return {"Cookie": response.headers["Set-Cookie"].partition(";")[0]}


def statuses(site, headers):
    """Of a page, a form and a WebSocket."""
    requests = [("/tasks", headers), ("/graphql", headers, {}), ("/graphql", headers | UPGRADE)]
    return [site.request(*request).status for request in requests]


def test_the_link_leads_to_a_private_host_and_only_there_sets_a_cookie(site):
    link = f"/tasks?q=a+b&token={site.token}"
    private = urlsplit(site.request(link).headers["Location"]).hostname
    assert re.fullmatch(r"graphlemon-[0-9a-f]{16}\.localhost", private)
    for shared in ("127.0.0.1", "LocalHost", "[::1]", f"graphlemon-{'0' * 16}.localhost"):
        for header in ("Host", "X-Forwarded-Host"):
            moved = site.request(link, {header: f"{shared}:8000"}).headers
            assert (moved["Location"], moved["Set-Cookie"]) == (f"//{private}:8000{link}", None)
    response = site.request(link, {"Host": f"{private}:8000"})
    assert 'url=/tasks?q=a+b"' in response.text and site.token not in response.text
    cookie = response.headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie and site.token not in cookie
    assert "Domain" not in cookie and "Secure" not in cookie


def test_behind_a_proxy_the_cookie_is_for_its_host(site):
    proxy = {"X-Forwarded-Host": "ui.example", "X-Forwarded-Proto": "https"}
    assert "Secure" in site.request(f"/?token={site.token}", proxy).headers["Set-Cookie"]
    assert statuses(site, cookie_of(site)) == [200, 200, 101]
    for path in ("//example.invalid/", "/%5Cexample.invalid/"):
        page = site.request(f"{path}?token={site.token}", proxy).text
        assert re.search(r"url=/(%5C)?example", page)


def test_a_cookie_is_worth_nothing_to_a_later_server(site):
    cookie = cookie_of(site)["Cookie"].encode()
    request = HTTPConnection({"type": "http", "headers": [(b"cookie", cookie)]})
    assert not SignIn(site.token).is_signed_in(request)


def test_a_browser_tells_another_port_neither_the_cookie_nor_its_host(site):
    heard = []

    class Other(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(str(self.headers))
            self.send_error(404)

    with site.page() as page, serving(Other) as other:
        page.context.clear_cookies()
        page.goto(f"http://127.0.0.1:{site.port}/tasks")
        page.get_by_label("Token").fill(site.token)
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_role("link", name="Lineage")).to_be_visible()
        page.evaluate("address => location.assign(address)", f"http://127.0.0.1:{other}/")
        page.wait_for_url(f"http://127.0.0.1:{other}/")
    assert heard and "graphlemon" not in "".join(heard)


def test_the_ui_shares_its_port_with_no_server_on_any_loopback_address(world):
    interfaces = psutil.net_if_addrs().values()
    loopbacks = {(a.address, a.family) for found in interfaces for a in found}
    loopbacks &= {("127.0.0.1", socket.AF_INET), ("::1", socket.AF_INET6)}
    with ExitStack() as stack:
        held = [stack.enter_context(one).getsockname()[0] for one in listen(free_port())]
    assert sorted(held) == sorted(host for host, _ in loopbacks)
    for host, family in loopbacks:
        with socket.create_server((host, 0), family=family) as taken:
            assert "is in use" in world.cli("up", "--port", taken.getsockname()[1]).refusal()


def test_without_the_token_there_is_nothing(site):
    name = cookie_of(site)["Cookie"].partition("=")[0]
    for headers in ({}, {"Authorization": "Bearer "}, {"Cookie": f"{name}=é"}):
        assert statuses(site, headers) == [401, 401, 403]
    assert {site.request(path).status for path in ("/board.css", "/?token=", "/?token=%ff")} == {
        401
    }


def test_another_origin_is_refused_and_a_tunnel_or_a_proxy_is_not(site):
    cookie, here = cookie_of(site), f"127.0.0.1:{site.port}"
    for headers in (
        {"Origin": f"http://127.0.0.1:{site.port + 1}"},
        {"Origin": "http://127.0.0.1"},
        {"Origin": "null"},
        {"Origin": "http://["},
        {"Referer": f"http://{here}.page.invalid/"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site", "Authorization": f"Bearer {site.token}"},
    ):
        assert statuses(site, cookie | headers) == [403] * 3, headers
    for headers in (
        {"Origin": f"http://{here}"},
        {"Origin": "http://localhost:8000", "Host": "localhost:8000"},
        {"Origin": "https://ui.example", "Host": "UI.example:443"},
        {"Origin": "https://ui.example", "X-Forwarded-Host": "ui.example, inner"},
        {"Origin": "https://ui.example", "Sec-Fetch-Site": "same-origin"},
    ):
        assert statuses(site, cookie | headers) == [200, 200, 101], headers


def test_a_link_gives_dagster_no_order(site):
    own = cookie_of(site) | {"Sec-Fetch-Site": "none"}
    assert site.request("/graphql?query=mutation", own).status == 403
    assert site.as_owner("/graphql?query=mutation").status == 200


def test_a_page_on_another_port_can_do_nothing_in_a_real_browser(site, world):
    task = world.run_small("--detach").json()["task"]
    attempts = """async ([here, task]) => {
        await fetch(`${here}/tasks/${task}/cancel`,
            {method: "POST", mode: "no-cors", credentials: "include"});
        const socket = new WebSocket(`${here.replace("http", "ws")}/graphql`);
        return await new Promise((tell) => socket.onopen = socket.onerror = (e) => tell(e.type));
    }"""
    with site.page() as page, web_server([]) as other:
        host = urlsplit(page.url).hostname
        page.goto(f"http://{host}:{other}/")
        assert page.evaluate(attempts, [f"http://{host}:{site.port}", task]) == "error"
        assert world.task().status == "queued"
        page.goto("/tasks")
        assert page.evaluate(attempts, [f"http://{host}:{site.port}", task]) == "open"
        assert world.task().status == "cancelled"


def test_the_token_is_its_owners_alone_and_lasts(world):
    token, file = ui_token(Home.current()), world.home / "ui-token"
    assert file.stat().st_mode & 0o777 == 0o600
    file.write_text(f"\ufeff{token}\r\n")
    file.chmod(0o644)
    assert ui_token(Home.current()) == token and file.stat().st_mode & 0o777 == 0o600
    file.write_text("")
    with pytest.raises(BadInput, match="Delete it"):
        ui_token(Home.current())
