"""Waking the daemon after a commit, with one empty datagram on loopback.

It is only a hint: the daemon also looks by itself, so a lost ring delays a push and loses nothing.
"""

import os
from contextlib import suppress


def address_file(replica_path: str) -> str:
    """Holds the port that the daemon listens on. The daemon ends when the file goes."""
    return replica_path + ".doorbell"


def daemon_lock(replica_path: str) -> str:
    return replica_path + ".daemon-lock"


def ring(replica_path: str, *, to_stop: bool = False) -> None:
    with suppress(OSError, ValueError, OverflowError):
        with open(address_file(replica_path), "rb") as file:
            port = file.read()
        if to_stop:
            os.unlink(address_file(replica_path))
        import socket

        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as bell:
            bell.sendto(b"", ("127.0.0.1", int(port)))
