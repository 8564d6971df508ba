-- For unlinking or wiping one scope. Only a query that repeats the condition can use it, which keeps the planner
-- from preferring it to the narrower indexes.
CREATE INDEX rows_by_scope ON rows (scope) WHERE scope != '';

-- So that what is unsent is counted without reading the rows themselves.
ALTER TABLE outbox ADD COLUMN row_table TEXT NOT NULL DEFAULT '';
UPDATE outbox SET row_table = tbl FROM rows WHERE rows.rid = outbox.rid;
CREATE INDEX outbox_parked ON outbox (scope) WHERE parked IS NOT NULL;

-- The past versions that no version here was made from. Conflicts are among them, so finding those reads no history.
CREATE TABLE leaves (rid INTEGER PRIMARY KEY);
DROP INDEX past_versions;
CREATE INDEX past_by_parent ON rows (parent) WHERE tbl = 'past';
INSERT INTO leaves SELECT rid FROM rows past WHERE tbl = 'past'
    AND NOT EXISTS (SELECT 1 FROM rows WHERE tbl = 'past' AND parent = past.nonce AND scope = past.scope)
    AND NOT EXISTS (SELECT 1 FROM rows
        WHERE id = past.owner_id AND tbl = past.owner_table AND scope = past.scope AND parent = past.nonce);

-- Once for each commit, after its rows. A version and the one that it was made from may arrive in either order.
CREATE TRIGGER tend_leaves AFTER INSERT ON commits BEGIN
    INSERT OR IGNORE INTO leaves SELECT rid FROM rows past INDEXED BY rows_by_change
    WHERE change = new.change AND tbl = 'past'
        AND NOT EXISTS (SELECT 1 FROM rows WHERE tbl = 'past' AND parent = past.nonce AND scope = past.scope)
        AND NOT EXISTS (SELECT 1 FROM rows
            WHERE id = past.owner_id AND tbl = past.owner_table AND scope = past.scope AND parent = past.nonce);
    DELETE FROM leaves WHERE rid IN (
        SELECT past.rid FROM rows child INDEXED BY rows_by_change CROSS JOIN rows past
            ON past.id = printf('%016x', child.parent) AND past.tbl = 'past' AND past.scope = child.scope
        WHERE child.change = new.change AND child.parent IS NOT NULL);
END;

CREATE TRIGGER leaf_erased AFTER DELETE ON rows WHEN old.tbl = 'past' BEGIN
    DELETE FROM leaves WHERE rid = old.rid;
END;
