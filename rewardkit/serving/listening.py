"""Opening the server's socket, which is never left open to a network without a token."""

import socket
from ipaddress import ip_address

from rewardkit.core.errors import InputError
from rewardkit.rewards.remote import TOKEN_VARIABLE

_SHORTEST_TOKEN = 8


def listen(host: str, port: int, token: str) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(host or "0.0.0.0", port, type=socket.SOCK_STREAM)[0]
        if not ip_address(address[0]).is_loopback and len(token) < _SHORTEST_TOKEN:
            raise InputError(
                f"{host} can be reached from other machines: set {TOKEN_VARIABLE} to a secret token "
                f"of at least {_SHORTEST_TOKEN} characters, here and for the clients"
            )
        listener = socket.create_server((address[0], port), family=family, backlog=4096)
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot listen on {host}:{port}: {getattr(error, 'strerror', error)}") from None
    # Connections inherit it. Without it a reply's body waits 40 ms for its header to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
