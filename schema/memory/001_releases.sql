-- Texts that looked like prompt injection and that a person at this machine let through. Never synced.
CREATE TABLE releases (
    digest BLOB PRIMARY KEY
) WITHOUT ROWID;

-- Entries that an agent asked this machine's person to verify, where its client could not ask at once.
CREATE TABLE verify_requests (
    scope    TEXT NOT NULL,
    entry_id TEXT NOT NULL,
    PRIMARY KEY (scope, entry_id)
) WITHOUT ROWID;
