-- What hooks remember between their runs. It holds ids and counts, never a prompt or a tool's payload.

CREATE TABLE conversations (
    id           TEXT PRIMARY KEY,
    seen_at      INTEGER NOT NULL,
    heartbeat_at INTEGER NOT NULL DEFAULT 0,
    unsaved      INTEGER NOT NULL DEFAULT 0  -- prompts and edits since the last save or reminder
) WITHOUT ROWID;

-- What a conversation has been shown, so that nothing is shown twice.
CREATE TABLE shown (
    conversation TEXT NOT NULL,
    item         TEXT NOT NULL,
    PRIMARY KEY (conversation, item)
) WITHOUT ROWID;
