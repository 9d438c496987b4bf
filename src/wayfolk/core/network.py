"""What every client and server needs: to know this machine's own addresses, and to read a secret."""

import ipaddress
import os
import socket
from urllib.parse import urlsplit

from wayfolk.core.errors import InputError

CARRY_ON = "The same command then carries on."


def is_loopback(host: str | None) -> bool:
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"


def may_use_a_proxy(url: str) -> bool:
    return not is_loopback(urlsplit(url).hostname)


def secret_in(variable: str) -> str:
    """Return a key or a token from the environment, or "". A library would quote one that fits no header."""
    secret = os.environ.get(variable, "").strip()
    if not (secret.isascii() and secret.isprintable()):
        raise InputError(f"{variable} holds characters that no key or token has. Set it again.")
    return secret


def listen(host: str, port: int, *, remedy: str) -> socket.socket:
    """Port 0 is any that is free."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        name = f"[{host}]" if ":" in host else host
        raise InputError(f"{name}:{port} cannot be listened on ({error.strerror}). {remedy}") from error
