-- Titles again, by themselves. Asking `words` for a title reads through every entry that has the word anywhere.
CREATE VIRTUAL TABLE titles USING fts5 (
    title,
    content = '', contentless_delete = 1, tokenize = 'porter unicode61 remove_diacritics 2'
);
INSERT INTO titles (titles, rank) VALUES ('hashsize', 67108864), ('crisismerge', 32), ('automerge', 4);

-- So that each filter can list its entries without a pass over the rest.
DELETE FROM entries;
ALTER TABLE entries DROP COLUMN tags;
CREATE TABLE entry_tags (
    rid INTEGER NOT NULL,
    tag TEXT NOT NULL,  -- case-folded
    PRIMARY KEY (rid, tag) ON CONFLICT IGNORE
) WITHOUT ROWID;
CREATE INDEX entries_by_tag ON entry_tags (tag);
CREATE INDEX entries_by_author ON entries (author);
CREATE INDEX standings_by_maturity ON standings (maturity);

CREATE INDEX sessions_active ON sessions (scope, updated) WHERE active;

-- A held or superseded entry has a standing with no facets, so it is in no count.
ALTER TABLE standings ADD COLUMN hidden_by INTEGER;  -- the rid of an edge that supersedes it
CREATE INDEX standings_hidden ON standings (hidden_by) WHERE hidden_by IS NOT NULL;
ALTER TABLE position ADD COLUMN strict TEXT;         -- the scopes that required approval when it was last judged

-- The last commit whose entries have a model's vectors, so that a new server does not look at them all again.
CREATE TABLE embedded (
    model  TEXT NOT NULL,
    pulled INTEGER NOT NULL,  -- pulled commits are given time for their vectors to follow
    change INTEGER NOT NULL,
    token  INTEGER NOT NULL,
    PRIMARY KEY (model, pulled)
) WITHOUT ROWID;

-- A process of an earlier version that still has the file open must fail, or it would advance these past rows
-- that it does not know to keep up.
ALTER TABLE position RENAME newest_rid TO last_rid;
ALTER TABLE position RENAME judged TO judged_change;

-- A token that the replica does not have makes the index fill again.
UPDATE position SET token = random() WHERE change > 0;
