"""Connects to a host that confined code has asked for, directly or through the user's proxy."""

import re
import socket
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

from graphlemon_dagster.sandbox.network.permit import Permit

CONNECT_SECONDS = 30

_HOST = re.compile(r"[a-z0-9_.:-]{1,253}")
_LOOPBACK = re.compile(r"(.*\.)?localhost|127\.[\d.]+|::1|0\.0\.0\.0")


class Refused(Exception):
    """The host is not permitted. The message is sent to the confined program."""


@dataclass(frozen=True)
class Connection:
    socket: socket.socket
    # Set if the other end is the user's proxy, which wants whole addresses and these headers.
    proxy_headers: dict[str, str] | None = None


def connect(permit: Permit, host: str, port: int, *, tunnel: bool) -> Connection:
    """Raises Refused, or OSError if the host cannot be reached."""
    host = host.lower().removesuffix(".")
    if not _HOST.fullmatch(host):
        raise Refused("That is not a host name.")
    if _LOOPBACK.fullmatch(host):
        return _connect_locally(permit, ["127.0.0.1", "::1"], port)
    # The permit is checked before the lookup, since a DNS query would itself send the name out.
    if not permit.allows(host, port):
        permit.refused_hosts.add(host)
        raise Refused(f"graphlemon's sandbox does not allow {host}.")
    addresses = _addresses(host)
    if any(map(_is_this_machine, addresses)):
        return _connect_locally(permit, addresses, port)
    if proxy := _users_proxy(host, port, "https" if tunnel else "http"):
        connection = _connect_through(proxy, host, port, tunnel)
    else:
        connection = Connection(_connect_to_any(addresses, port))
    permit.on_reached(host)
    return connection


def _connect_locally(permit: Permit, addresses: list[str], port: int) -> Connection:
    if port not in permit.local_ports:
        permit.refused_ports.add(port)
        raise Refused(f"graphlemon's sandbox does not allow port {port} of this machine.")
    return Connection(_connect_to_any(addresses, port))


def _addresses(host: str) -> list[str]:
    """The host's addresses.

    They are empty for an unknown name, which the user's proxy may still know.
    """
    with suppress(socket.gaierror, UnicodeError):
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
        return [str(address[4][0]) for address in found]
    return []


def _is_this_machine(text: str) -> bool:
    """Whether the address is local.

    A cloud's metadata service counts, since it hands out credentials.
    """
    address = ip_address(text)
    address = getattr(address, "ipv4_mapped", None) or address
    if address.is_loopback or address.is_unspecified or address.is_link_local:
        return True
    family = socket.AF_INET if address.version == 4 else socket.AF_INET6
    with suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as probe:
        # This sends nothing. The route to one of our own addresses starts at that address.
        probe.connect((str(address), 9))
        return ip_address(probe.getsockname()[0]) == address
    return False


def _connect_to_any(addresses: list[str], port: int) -> socket.socket:
    """Connects to the addresses that were checked, since a second lookup could give others."""
    failure = OSError("its name is not known")
    for address in addresses:
        try:
            return socket.create_connection((address, port), CONNECT_SECONDS)
        except OSError as error:
            failure = error
    raise failure


def _users_proxy(host: str, port: int, scheme: str) -> SplitResult | None:
    proxies = getproxies()
    if not (named := proxies.get(scheme) or proxies.get("all")) or proxy_bypass(f"{host}:{port}"):
        return None
    return urlsplit(named if "://" in named else f"http://{named}")


def _connect_through(proxy: SplitResult, host: str, port: int, tunnel: bool) -> Connection:
    from python_socks import ProxyError, ProxyType
    from python_socks.sync import Proxy

    kinds = {"http": ProxyType.HTTP, "socks5": ProxyType.SOCKS5, "socks5h": ProxyType.SOCKS5}
    if proxy.scheme not in kinds or not proxy.hostname:
        raise OSError('your proxy is neither http nor socks5; set setup_network = "host"')
    address = (proxy.hostname, proxy.port or (80 if proxy.scheme == "http" else 1080))
    user, password = unquote(proxy.username or ""), unquote(proxy.password or "")
    if proxy.scheme == "http" and not tunnel:
        login = b64encode(f"{user}:{password}".encode()).decode()
        headers = {"Proxy-Authorization": f"Basic {login}"} if user else {}
        return Connection(socket.create_connection(address, CONNECT_SECONDS), headers)
    try:
        through = Proxy(kinds[proxy.scheme], *address, user or None, password or None, rdns=True)
        return Connection(through.connect(host, port, CONNECT_SECONDS))
    except ProxyError as error:
        raise OSError(f"your proxy says: {error}") from None
