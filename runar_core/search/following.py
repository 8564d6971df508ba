"""Filling the index while a bulk write is still going on."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager

from runar_core.home import Home
from runar_core.search.changes import read_changes
from runar_core.search.index import Index
from runar_sync import sqlite

_WAL_PAGES = 3_000
_CHECKPOINT_PAUSE_S = 0.05


@contextmanager
def following(home: Home) -> Iterator[Callable[[], None]]:
    """Yields what to call after each commit, and returns once all of them are indexed.

    FTS5 is the slowest step of a bootstrap, so it gets a thread to itself, and another reads ahead for it.
    """
    committed = threading.Event()
    finished = False

    def follow(threads: ThreadPoolExecutor) -> None:
        with closing(Index(home)) as index, closing(sqlite.connect(home.replica_file, cache_mb=1)) as replica:
            index.db.wal_autocheckpoint(_WAL_PAGES)
            while committed.wait():
                committed.clear()
                last = finished
                index.catch_up(lambda after: threads.submit(read_changes, replica, after).result)
                if last:
                    return

    with ThreadPoolExecutor(2) as threads:
        follower = threads.submit(follow, threads)
        try:
            yield committed.set
        finally:
            finished = True
            committed.set()
        # The caller has nothing to do but wait, so it empties the WALs, which would otherwise be left for last.
        for file in home.replica_file, home.index_file, home.index_file, home.index_file:
            if wait([follower], _CHECKPOINT_PAUSE_S * (file != home.replica_file)).done:
                break
            with closing(sqlite.connect(file, cache_mb=1)) as db:
                db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
        follower.result()
