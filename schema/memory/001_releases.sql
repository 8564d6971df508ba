-- Texts that looked like prompt injection and that a person at this machine let through. Never synced.
CREATE TABLE releases (
    digest BLOB PRIMARY KEY
) WITHOUT ROWID;
