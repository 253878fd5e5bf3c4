"""An HTTP proxy that lasts as long as one confined command, or one call."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import urlsplit

from graphlemon_dagster.sandbox.network.destinations import Connection, Refused, connect
from graphlemon_dagster.sandbox.network.permit import Permit

CHUNK_BYTES = 1 << 18

_FOR_THE_PROXY = ("host", "connection", "keep-alive", "proxy-connection", "proxy-authorization")


@contextmanager
def serving(permit: Permit, listener: socket.socket) -> Iterator[None]:
    """Answers whoever connects to `listener`. Afterwards every connection is cut."""
    proxy, address = _Proxy(permit), listener.getsockname()
    threading.Thread(target=proxy.accept, args=(listener,), daemon=True).start()
    try:
        yield
    finally:
        proxy.close()
        with suppress(OSError), socket.socket(listener.family) as last:
            last.connect(address)  # nothing else wakes a thread that waits in accept()


class _Proxy:
    def __init__(self, permit: Permit) -> None:
        self.permit = permit
        self._open: set[socket.socket] = set()
        self._closed = False

    def accept(self, listener: socket.socket) -> None:
        with listener, suppress(OSError):
            while not self._closed:
                client = listener.accept()[0]
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def close(self) -> None:
        self._closed = True
        for connection in [*self._open]:
            _shut(connection)

    @contextmanager
    def holding(self, connection: socket.socket) -> Iterator[None]:
        self._open.add(connection)
        with connection:
            try:
                if self._closed:
                    raise ConnectionAbortedError
                yield
            finally:
                self._open.discard(connection)

    def _serve(self, client: socket.socket) -> None:
        with suppress(OSError), self.holding(client):
            _Request(client, ("", 0), self)  # type: ignore[arg-type]


class _Request(BaseHTTPRequestHandler):
    """Serves one request on each connection, so that a second cannot bypass the permit."""

    server: _Proxy  # type: ignore[assignment]
    # What the client sends after the headers must stay in the socket.
    rbufsize = 0
    error_content_type = "text/plain"
    error_message_format = "%(message)s\n"

    def do_CONNECT(self) -> None:
        self._with_destination(f"//{self.path}", self._tunnel)

    def do_GET(self) -> None:
        if "Transfer-Encoding" in self.headers:
            self.send_error(411)
        else:
            self._with_destination(self.path, self._forward)

    do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """Logs nothing, since refusals are recorded in the permit."""

    def _with_destination(self, address: str, relay: Callable[[Connection], None]) -> None:
        try:
            url, tunnel = urlsplit(address), self.command == "CONNECT"
            found = connect(self.server.permit, url.hostname or "", url.port or 80, tunnel=tunnel)
        except Refused as refusal:
            self.send_error(403, str(refusal))
        except (OSError, ValueError) as error:
            self.send_error(502, f"The host cannot be reached: {str(error)!a}")
        else:
            with self.server.holding(found.socket):
                found.socket.settimeout(None)
                relay(found)

    def _tunnel(self, to: Connection) -> None:
        self.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        sending = threading.Thread(target=_copy, args=(self.connection, to.socket), daemon=True)
        sending.start()
        _copy(to.socket, self.connection)
        sending.join()

    def _forward(self, to: Connection) -> None:
        url = urlsplit(self.path)
        host = url.netloc.rpartition("@")[2]
        origin = "" if to.proxy_headers is None else f"http://{host}"
        target = origin + (url.path or "/") + (f"?{url.query}" if url.query else "")
        ours = {"Host": host, "Connection": "close", **(to.proxy_headers or {})}
        theirs = [item for item in self.headers.items() if item[0].lower() not in _FOR_THE_PROXY]
        lines = [f"{name}: {' '.join(text.split())}" for name, text in (*ours.items(), *theirs)]
        head = [f"{self.command} {target} {self.request_version}", *lines, "", ""]
        to.socket.sendall("\r\n".join(head).encode("latin-1"))
        length = self.headers.get("Content-Length", "")
        left = int(length) if length.isdecimal() else 0
        while left and (chunk := self.connection.recv(min(left, CHUNK_BYTES))):
            to.socket.sendall(chunk)
            left -= len(chunk)
        _copy(to.socket, self.connection)


def _copy(source: socket.socket, sink: socket.socket) -> None:
    """Copies until the source ends.

    The sink's write side is then closed, and it may still answer.
    """
    try:
        while chunk := source.recv(CHUNK_BYTES):
            sink.sendall(chunk)
        sink.shutdown(socket.SHUT_WR)
    except OSError:
        _shut(source)
        _shut(sink)


def _shut(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
