"""Keeping one remote in step, on one connection, whatever fails."""

import random
import select
import socket
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any

import apsw
import psycopg
from psycopg import sql

from runar_sync import links, postgres
from runar_sync.errors import SyncError
from runar_sync.links import Remote
from runar_sync.reconciler import Reconciler

OpenReconciler = Callable[[Remote], AbstractContextManager[Reconciler]]

FIRST_BACKOFF_S = 0.2
MAX_BACKOFF_S = 10.0
REST_FOR_EACH_SECOND, MAX_REST_S = 4, 2.0
"""After a pull, notifications wait for a few times as long as it took, so a busy team's changes come in batches."""
POOLED_POLL_S = 3.0
"""A pooler passes no notifications on, so polling is all there is."""


def cause_of(error: Exception) -> str:
    """For the log. Only the engine's own messages, and those about the disk, are known to hold no stored text."""
    if isinstance(error, apsw.FullError | apsw.IOError):
        return f"Cannot write to the disk ({error}); check its free space."
    return str(error) if isinstance(error, SyncError) else type(error).__name__


class Worker:
    """Pushes when poked, and pulls on NOTIFY and every `poll_s`. It has a thread of its own."""

    def __init__(self, remote: Remote, open_reconciler: OpenReconciler, log: Any, poll_s: float) -> None:
        self._remote = remote
        self._open_reconciler = open_reconciler
        self._log = log.bind(remote=remote.name)
        self._poll_s = poll_s
        self._stopping = threading.Event()
        self._notified = False
        self._failures = 0
        self._poked, self._poker = socket.socketpair()
        self._poker.setblocking(False)
        self.thread = threading.Thread(target=self._run, name=f"sync {remote.name}", daemon=True)
        self.thread.start()

    def poke(self) -> None:
        # A full buffer means that it is poked already, and a closed one that it has ended.
        with suppress(OSError):
            self._poker.send(b"!")

    def stop(self) -> None:
        """It makes a last push, then its thread ends."""
        self._stopping.set()
        self.poke()

    def _run(self) -> None:
        with self._poked, self._poker:
            while True:
                last_try = self._stopping.is_set()
                try:
                    with self._open_reconciler(self._remote) as reconciler:
                        if not last_try:
                            self._keep_in_step(reconciler)
                        reconciler.push()
                    return
                except Exception as error:
                    self._log.warning("sync failed", cause=cause_of(error), failures=self._failures + 1)
                if last_try:
                    return
                backoff_s = min(MAX_BACKOFF_S, FIRST_BACKOFF_S * 2 ** min(self._failures, 10))
                self._failures += 1
                self._stopping.wait(backoff_s * random.uniform(0.5, 1))

    def _keep_in_step(self, reconciler: Reconciler) -> None:
        """Returns when told to stop."""
        # The first exchange records why a store cannot be reached. The next covers the gap before LISTEN.
        reconciler.sync()
        poll_s = self._poll_s if self._listen(reconciler) else min(self._poll_s, POOLED_POLL_S)
        connection = reconciler.store.connection
        poll_at = rested_at = 0.0
        cursors: dict[str, int] = {}
        while not self._stopping.is_set():
            # Cursors that moved by themselves mean a new link, or a retry.
            relinked = cursors != links.cursors(reconciler.replica, self._remote.name)
            start = time.monotonic()
            if (self._notified and start >= rested_at) or relinked or start >= poll_at:
                self._notified, poll_at = False, start + poll_s
                cursors = links.cursors(reconciler.replica, self._remote.name)
                tally = reconciler.sync()
                rested_at = time.monotonic() + min(MAX_REST_S, REST_FOR_EACH_SECOND * (time.monotonic() - start))
            else:
                tally = reconciler.push()
            # Only those known before the exchange, so that a link made during it still counts as new.
            cursors = {s: at for s, at in links.cursors(reconciler.replica, self._remote.name).items() if s in cursors}
            self._failures = 0
            if any(vars(tally).values()):
                self._log.info("synced", **vars(tally))
            self._wait(connection, poll_at, rested_at)

    def _listen(self, reconciler: Reconciler) -> bool:
        store = reconciler.store
        [(own_pid,)] = store.query("SELECT pg_backend_pid()")
        if own_pid != store.connection.info.backend_pid:
            return False

        def heard(notice: psycopg.Notify) -> None:
            self._notified = self._notified or notice.pid != own_pid

        # With no pooler in between, statements may stay prepared.
        store.connection.prepare_threshold = 1
        store.connection.add_notify_handler(heard)
        store.query(sql.SQL("LISTEN {}").format(sql.Identifier(store.workspace)).as_string())
        return True

    def _wait(self, connection: postgres.Connection, poll_at: float, rested_at: float) -> None:
        """Until poked, notified and rested, or it is time to poll."""
        with postgres.translated(self._remote.url):
            while (left_s := (min(poll_at, rested_at) if self._notified else poll_at) - time.monotonic()) > 0:
                ready, _, _ = select.select([self._poked.fileno(), connection.fileno()], [], [], left_s)
                if connection.fileno() in ready:
                    connection.receive_notifications()
                if self._poked.fileno() in ready:
                    self._poked.recv(4096)
                    return
