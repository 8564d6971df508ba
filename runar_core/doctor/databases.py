"""The replica, and the files derived from it."""

import glob
import os
import shlex
from contextlib import suppress

import apsw

from runar_core.doctor.examining import Fault, Patient, Skip
from runar_core.installation.backups import COMPONENTS
from runar_sync import sqlite


def _sound(patient: Patient, path: str, fix: str) -> None:
    check = "integrity_check" if patient.thorough else "quick_check"
    try:
        verdict = patient.open(path).execute(f"PRAGMA {check}(1)").get
    except (apsw.CorruptError, apsw.NotADBError) as error:
        verdict = str(error)
    if verdict != "ok":
        raise Fault(f"{path} is damaged: {' '.join(verdict.split())[:150]}.", fix)


def replica_integrity(patient: Patient) -> str:
    fix = "Run `runar backup FILE --restore`; with no backup, move the file away, and join your remotes again."
    _sound(patient, patient.home.replica_file, fix)
    return f"{os.path.getsize(patient.home.replica_file) / 1e6:,.1f} MB, and sound."


def migrations(patient: Patient) -> str:
    path = patient.home.replica_file
    behind = patient.formats_behind(path, *COMPONENTS)
    if min(behind) < 0:
        snapshots = glob.glob(glob.escape(sqlite.snapshot_name(path, "")) + "*")
        fix = "Run `runar update`."
        if readable := [name for name in snapshots if _can_read(patient, name)]:
            latest = max(readable, key=os.path.getmtime)
            fix += f" Or go back to before it: runar backup {shlex.quote(latest)} --restore"
        raise Fault("A newer version of Runar wrote the replica.", fix)
    if max(behind):
        raise Fault("The replica is in an older format.", "Run `runar init`, which copies it aside and migrates it.")
    return "The replica is in the current format."


def _can_read(patient: Patient, snapshot: str) -> bool:
    with suppress(apsw.Error):
        return not snapshot.endswith(".partial") and min(patient.formats_behind(snapshot, *COMPONENTS)) >= 0
    return False


def index_integrity(patient: Patient) -> str:
    _sound(patient, patient.home.index_file, "Run `runar reindex --rebuild`.")
    return "It is sound."


def index_parity(patient: Patient) -> str:
    db = patient.index
    position = "SELECT change FROM position WHERE token IS (SELECT token FROM commits WHERE change = position.change)"
    if (covered := db.execute(position).get) is None:
        raise Skip("The replica was replaced, and the next search fills the index again.")
    query = """
        WITH stored AS (SELECT rid, change, body ->> 'deletedAt' AS deleted, body ->> '$.tags[0]' NOTNULL AS tagged
            FROM replica.rows WHERE tbl = 'entry' AND json_valid(body))
        SELECT count(*), count(*) FILTER (WHERE change > ?1), count(*) FILTER (WHERE change <= ?1 AND (
            rid NOT IN (SELECT rid FROM entries) OR (deleted IS NULL) != (rid IN (SELECT id FROM words_docsize))
            OR (deleted IS NULL) != (rid IN (SELECT id FROM titles_docsize))
            OR tagged != (rid IN (SELECT rid FROM entry_tags))))
        FROM stored"""
    entries, waiting, wrong = db.execute(query, (covered,)).get
    gone = """SELECT count(*) FROM (SELECT id FROM words_docsize UNION SELECT id FROM titles_docsize) w
        LEFT JOIN rows ON rid = w.id WHERE rid IS NULL OR (body IS NULL AND change <= ?)"""
    if wrong := wrong + db.execute(gone, (covered,)).get:
        raise Fault(f"The text index is wrong about {wrong:,} of the entries.", "Run `runar reindex --rebuild`.")
    matches = f"It matches all {entries - waiting:,} that it has read"
    return f"{matches}; {waiting:,} await a search." if waiting else f"{matches}."


def other_databases(patient: Patient) -> str:
    home, checked = patient.home, 0
    losses = {home.path("hooks.db"): "nothing is lost", home.path("capture.db"): "its unreviewed drafts are lost"}
    losses |= dict.fromkeys(glob.glob(glob.escape(home.path("graph")) + "/*.db"), "`runar crawl` makes it again")
    for path, loss in losses.items():
        with suppress(Skip):
            _sound(patient, path, f"Delete it; {loss}.")
            checked += 1
    if not checked:
        raise Skip("Hooks and crawls have made none yet.")
    return f"Those of hooks and crawls are sound ({checked} checked)."


CHECKS = replica_integrity, migrations, index_integrity, index_parity, other_databases
