"""The loopback port that a store keeps for life."""

import secrets
import socket
import sys

from runar_core.errors import RunarError

HOST = "127.0.0.1"
# Below the range lent to outgoing connections, one of which could take the port while the store is down.
PORTS = range(20_000, 32_000)


def is_free(port: int) -> bool:
    with socket.socket() as probe:
        if sys.platform != "win32":
            # As Postgres does, so that its own closed connections do not count.
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, port))
        except OSError:
            return False
    return True


def pick_port() -> int:
    for _ in range(100):
        if is_free(port := secrets.choice(PORTS)):
            return port
    raise RunarError(f"Found no free port on {HOST}: check that programs here are allowed to listen on it.")
