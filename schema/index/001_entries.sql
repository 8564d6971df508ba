-- Everything here is derived from the replica, and `rid` is the replica's.

-- How far the replica has been followed.
CREATE TABLE position (
    change     INTEGER NOT NULL,
    token      INTEGER,
    newest_rid INTEGER NOT NULL,  -- a row above it is new, and has nothing here to replace
    split      INTEGER NOT NULL,  -- the last commit that `parts` covers
    erasures   INTEGER NOT NULL   -- the replica's count, when this file was last wiped
);
INSERT INTO position VALUES (0, NULL, 0, 0, 0);

-- What the gate and the filters need of each entry, narrow enough to join to every match.
CREATE TABLE entries (
    rid        INTEGER PRIMARY KEY,
    scope      TEXT NOT NULL,
    type       TEXT NOT NULL,
    author     TEXT NOT NULL,  -- case-folded
    updated    TEXT NOT NULL,
    confidence REAL NOT NULL,
    verified   INTEGER NOT NULL,
    forgotten  INTEGER NOT NULL,
    length     INTEGER NOT NULL,
    text_hash  INTEGER NOT NULL,  -- what its vectors must name to be current
    topic_key  TEXT,
    tags       TEXT,           -- a JSON list, case-folded
    session    TEXT,
    held       INTEGER         -- the injection scanner's verdict; NULL until it has one
);
CREATE INDEX entries_by_date ON entries (scope, updated);
CREATE INDEX entries_by_topic ON entries (topic_key, scope) WHERE topic_key IS NOT NULL;
CREATE INDEX entries_by_type ON entries (scope, type, verified, updated) WHERE type != 'note' OR verified;
CREATE INDEX entries_by_session ON entries (session) WHERE session IS NOT NULL;

CREATE TABLE entry_paths (
    rid  INTEGER NOT NULL,
    path TEXT NOT NULL,
    PRIMARY KEY (rid, path) ON CONFLICT IGNORE
) WITHOUT ROWID;
CREATE INDEX entries_by_path ON entry_paths (path);

-- The words of entries that are not forgotten. It keeps no copy of the text.
CREATE VIRTUAL TABLE words USING fts5 (
    title, content, labels,
    content = '', contentless_delete = 1, tokenize = 'porter unicode61 remove_diacritics 2'
);
-- A page of rows becomes one segment.
INSERT INTO words (words, rank) VALUES ('hashsize', 67108864), ('crisismerge', 32), ('automerge', 4);

-- The words inside camelCase identifiers.
CREATE VIRTUAL TABLE parts USING fts5 (
    words,
    content = '', contentless_delete = 1, tokenize = 'porter unicode61'
);

CREATE TABLE edges (
    rid       INTEGER PRIMARY KEY,
    scope     TEXT NOT NULL,
    from_id   TEXT NOT NULL,
    to_id     TEXT NOT NULL,
    edge_type TEXT NOT NULL
);
CREATE INDEX edges_by_type ON edges (edge_type, scope);

CREATE INDEX edges_from ON edges (from_id);
CREATE INDEX edges_to ON edges (to_id);

-- Sessions that do not look like prompt injection. They are few, so they are scanned on the way in.
CREATE TABLE sessions (
    rid         INTEGER PRIMARY KEY,
    scope       TEXT NOT NULL,
    updated     TEXT NOT NULL,
    active      INTEGER NOT NULL,
    has_summary INTEGER NOT NULL
);
CREATE INDEX sessions_by_date ON sessions (scope, updated);

CREATE VIRTUAL TABLE session_words USING fts5 (
    words,
    content = '', contentless_delete = 1, tokenize = 'porter unicode61 remove_diacritics 2'
);
