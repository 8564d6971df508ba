-- The current version of every synced row, of every table. Past versions are rows too.
CREATE TABLE rows (
    rid         INTEGER PRIMARY KEY AUTOINCREMENT,  -- never reused, so an index may point at it
    change      INTEGER NOT NULL,                   -- the local commit that last wrote the row
    scope       TEXT NOT NULL,
    tbl         TEXT NOT NULL,
    id          TEXT NOT NULL,
    purged      INTEGER NOT NULL,
    signed      INTEGER NOT NULL,
    stamp       INTEGER NOT NULL,
    nonce       INTEGER NOT NULL,
    parent      INTEGER,
    owner_table TEXT,
    owner_id    TEXT,
    body        TEXT,                               -- a JSON object; NULL is a tombstone
    vector      BLOB                                -- big-endian float32s
);
CREATE UNIQUE INDEX rows_by_key ON rows (id, tbl, scope);
CREATE INDEX rows_by_change ON rows (change);
CREATE INDEX rows_by_owner ON rows (owner_id, tbl) WHERE owner_id IS NOT NULL;
CREATE INDEX past_versions ON rows (scope) WHERE tbl = 'past';

-- One row for each local commit. Derived indexes follow it, and the token shows them a rolled-back file.
CREATE TABLE commits (
    change INTEGER PRIMARY KEY,
    token  INTEGER NOT NULL,
    at     INTEGER NOT NULL,
    pulled INTEGER NOT NULL
);

-- Rows that the store is not known to hold. Every row of an unlinked scope is here, with no base.
CREATE TABLE outbox (
    scope     TEXT NOT NULL,
    rid       INTEGER NOT NULL,
    nonce     INTEGER NOT NULL,  -- the row's current nonce, so a reply is settled without reading the row
    base      INTEGER,           -- the nonce that the store had when last seen
    queued_at INTEGER NOT NULL,
    owned     INTEGER NOT NULL,
    parked    TEXT,              -- why it is not sent
    PRIMARY KEY (scope, rid)
) WITHOUT ROWID;

-- Pulled rows that would not decode. The cursor has passed them; `seq` is where a retry reads from.
CREATE TABLE unreadable (
    scope  TEXT NOT NULL,
    tbl    TEXT NOT NULL,
    id     TEXT NOT NULL,
    seq    INTEGER NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (scope, tbl, id)
) WITHOUT ROWID;

-- The stores that this replica talks to, with the newest (seq, token) seen from each.
CREATE TABLE remotes (
    name         TEXT PRIMARY KEY,
    url          TEXT NOT NULL,
    place        TEXT NOT NULL,               -- where the URL points, without its credentials
    workspace    TEXT NOT NULL,
    workspace_id TEXT NOT NULL,
    personal     INTEGER NOT NULL,
    follows      INTEGER NOT NULL DEFAULT 0,  -- whether scopes that appear in the store get linked
    mark_seq     INTEGER NOT NULL DEFAULT 0,
    mark_token   INTEGER NOT NULL DEFAULT 0,
    last_push_at INTEGER,
    last_pull_at INTEGER,
    last_error   TEXT
) WITHOUT ROWID;

-- Which remote a scope syncs with, and the last seq pulled for it.
CREATE TABLE links (
    scope  TEXT PRIMARY KEY,
    remote TEXT NOT NULL,
    cursor INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;

-- Scopes that a person took off a remote, so that nothing links them again unasked.
CREATE TABLE declined (
    remote TEXT NOT NULL,
    scope  TEXT NOT NULL,
    PRIMARY KEY (remote, scope)
) WITHOUT ROWID;

-- The replica's own state, in one row.
CREATE TABLE state (
    clock_offset_us INTEGER NOT NULL,  -- the store's clock minus this machine's
    erasures        INTEGER NOT NULL,  -- counts erased versions
    erasures_wiped  INTEGER NOT NULL   -- how many of them are gone from free pages and the WAL too
);
INSERT INTO state VALUES (0, 0, 0);

CREATE TRIGGER row_purged AFTER UPDATE OF purged ON rows WHEN new.purged > old.purged BEGIN
    UPDATE state SET erasures = erasures + 1;
END;

CREATE TRIGGER row_erased AFTER DELETE ON rows BEGIN
    DELETE FROM outbox WHERE scope = old.scope AND rid = old.rid;
    UPDATE state SET erasures = erasures + 1;
END;
