"""Waking the daemon after a commit, with one empty datagram on loopback.

It is only a hint: the daemon also looks by itself, so a lost ring delays a push and loses nothing.
"""

from contextlib import suppress


def address_file(replica_path: str) -> str:
    """Holds the port that the daemon listens on, while one runs."""
    return replica_path + ".doorbell"


def ring(replica_path: str) -> None:
    with suppress(OSError, ValueError, OverflowError), open(address_file(replica_path), "rb") as file:
        import socket

        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as bell:
            bell.sendto(b"", ("127.0.0.1", int(file.read())))
