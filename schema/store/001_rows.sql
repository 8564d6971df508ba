-- Runs with search_path set to the workspace, then pg_temp. The name in braces becomes pgvector's schema.

-- One row. A push locks it to take the next seq, so seq order is commit order.
CREATE TABLE head (
    workspace_id uuid NOT NULL DEFAULT gen_random_uuid(),
    format       integer NOT NULL DEFAULT 0,
    seq          bigint NOT NULL DEFAULT 0,
    token        bigint NOT NULL DEFAULT 0
);
INSERT INTO head DEFAULT VALUES;

-- One row for each push, never swept. A replica that remembers a pair missing here has seen a lost future.
CREATE TABLE pushes (
    seq       bigint PRIMARY KEY,
    token     bigint NOT NULL,
    pushed_at timestamptz NOT NULL DEFAULT now()
);
INSERT INTO pushes (seq, token) VALUES (0, 0);

-- The newest seq of each scope, so that a pull with nothing new reads no rows.
CREATE TABLE scopes (
    scope text COLLATE "C" PRIMARY KEY,
    seq   bigint NOT NULL
);

-- The current version of every synced row, of every table.
CREATE TABLE rows (
    seq         bigint NOT NULL,
    purged      bigint NOT NULL,
    signed      bigint NOT NULL,
    stamp       bigint NOT NULL,
    nonce       bigint NOT NULL,
    parent      bigint,
    scope       text COLLATE "C" NOT NULL,
    tbl         text COLLATE "C" NOT NULL,
    id          text COLLATE "C" NOT NULL,
    owner_table text COLLATE "C",
    owner_id    text COLLATE "C",
    pushed_by   text NOT NULL,
    body        text,  -- kept byte for byte; NULL is a tombstone
    embedding   {pgvector}.vector,
    PRIMARY KEY (id, tbl, scope),
    CONSTRAINT body_is_an_object CHECK (body IS JSON OBJECT),
    CONSTRAINT within_limits CHECK (
        octet_length(body) <= 2000000
        AND greatest(octet_length(scope), octet_length(tbl), octet_length(id)) <= 800
        AND least(purged, signed, stamp, nonce) >= 0
        AND greatest(purged, signed, stamp) < 4611686018427387904
    )
);
-- ANALYZE would copy sample texts into pg_statistic, where no purge reaches them.
ALTER TABLE rows ALTER body SET STATISTICS 0, ALTER embedding SET STATISTICS 0;
-- Always true; it keeps look-ups by key off this index while a new table has no statistics.
CREATE INDEX rows_by_seq ON rows (scope, seq) WHERE seq > 0;
CREATE INDEX rows_by_owner ON rows (owner_id) WHERE owner_id IS NOT NULL;

-- The roles that were given access, and whether each was created for it and so goes with it.
CREATE TABLE members (
    name    text PRIMARY KEY,
    role    text NOT NULL UNIQUE,
    writes  boolean NOT NULL,
    created boolean NOT NULL
);

CREATE FUNCTION check_mark(seen_seq bigint, seen_token bigint) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pushes WHERE seq = seen_seq AND token = seen_token) THEN
        RAISE 'the store went back in time' USING ERRCODE = 'RN001';
    END IF;
    RETURN true;
END
$$;

-- Takes one scope's batch, given as an array for each column. `refused` holds positions, from 1.
CREATE FUNCTION push(
    seen_seq bigint, seen_token bigint, batch_scope text,
    tbls text[], ids text[], purgeds bigint[], signeds bigint[], stamps bigint[], nonces bigint[],
    parents bigint[], owner_tables text[], owner_ids text[], bodies text[], embeddings {pgvector}.vector[], bases bigint[],
    OUT head_seq bigint, OUT head_token bigint, OUT scope_seq_before bigint, OUT scope_seq bigint,
    OUT refused integer[]
)
LANGUAGE plpgsql SECURITY DEFINER
SET search_path FROM CURRENT
SET enable_seqscan = off
SET enable_hashjoin = off
SET enable_mergejoin = off
SET jit = off
SET work_mem = '32MB'
AS $$
DECLARE
    verdicts "char"[];  -- n: new; u: update; r: refused; s: settled already, or erased
BEGIN
    -- Bounds the lock even if the client falls silent between sending the call and ending it.
    IF current_setting('transaction_timeout', true) IS NOT NULL THEN
        PERFORM set_config('transaction_timeout', '30s', true);
    END IF;
    SELECT seq, token INTO head_seq, head_token FROM head FOR UPDATE;
    PERFORM check_mark(seen_seq, seen_token);
    scope_seq_before := coalesce((SELECT seq FROM scopes WHERE scope = batch_scope), 0);
    scope_seq := scope_seq_before;

    verdicts := ARRAY(
        SELECT CASE
            WHEN b.owner_id IS NOT NULL AND b.purged < (
                SELECT o.purged FROM rows o
                WHERE o.id = b.owner_id AND o.tbl = b.owner_table AND o.scope = batch_scope
            ) THEN 's'
            ELSE coalesce((
                SELECT CASE r.nonce WHEN b.nonce THEN 's' WHEN b.base THEN 'u' ELSE 'r' END
                FROM rows r WHERE r.id = b.id AND r.tbl = b.tbl AND r.scope = batch_scope
            ), 'n')
        END::"char"
        FROM unnest(tbls, ids, purgeds, nonces, owner_tables, owner_ids, bases)
            AS b (tbl, id, purged, nonce, owner_table, owner_id, base)
    );
    refused := array_positions(verdicts, 'r');
    IF NOT verdicts && '{n,u}' THEN
        RETURN;
    END IF;

    IF 'u' = ANY (verdicts) THEN
        DELETE FROM rows r USING unnest(tbls, ids, verdicts) AS b (tbl, id, verdict)
        WHERE b.verdict = 'u' AND r.id = b.id AND r.tbl = b.tbl AND r.scope = batch_scope;
    END IF;
    -- unnest in the select list streams; in FROM it would copy every body first.
    INSERT INTO rows (
        seq, purged, signed, stamp, nonce, parent, scope, tbl, id, owner_table, owner_id, pushed_by, body, embedding
    )
    SELECT head_seq + b.position, b.purged, b.signed, b.stamp, b.nonce, b.parent, batch_scope, b.tbl, b.id,
        b.owner_table, b.owner_id, session_user, b.body, b.embedding
    FROM (
        SELECT generate_series(1, cardinality(ids)) AS position, unnest(verdicts) AS verdict,
            unnest(purgeds) AS purged, unnest(signeds) AS signed, unnest(stamps) AS stamp, unnest(nonces) AS nonce,
            unnest(parents) AS parent, unnest(tbls) AS tbl, unnest(ids) AS id, unnest(owner_tables) AS owner_table,
            unnest(owner_ids) AS owner_id, unnest(bodies) AS body, unnest(embeddings) AS embedding
    ) b
    WHERE b.verdict IN ('n', 'u');
    IF 0 < ANY (purgeds) THEN
        DELETE FROM rows r USING unnest(tbls, ids, purgeds, verdicts) AS b (tbl, id, purged, verdict)
        WHERE b.verdict IN ('n', 'u') AND b.purged > 0
            AND r.owner_id = b.id AND r.owner_table = b.tbl AND r.scope = batch_scope AND r.purged < b.purged;
    END IF;

    head_seq := head_seq + cardinality(ids);
    head_token := uuid_hash_extended(gen_random_uuid(), 0);
    scope_seq := head_seq;
    UPDATE head SET seq = head_seq, token = head_token;
    INSERT INTO pushes (seq, token) VALUES (head_seq, head_token);
    INSERT INTO scopes VALUES (batch_scope, head_seq) ON CONFLICT (scope) DO UPDATE SET seq = excluded.seq;
    PERFORM pg_notify(current_schema, head_seq::text);
END
$$;
REVOKE ALL ON FUNCTION push FROM PUBLIC;

-- A page of one scope, bounded in rows and bytes. Being STABLE, it checks and reads one snapshot.
CREATE FUNCTION pull(
    seen_seq bigint, seen_token bigint, page_scope text, after_seq bigint, until_seq bigint,
    max_rows bigint, max_bytes bigint
) RETURNS SETOF rows
LANGUAGE plpgsql STABLE
SET search_path FROM CURRENT
SET enable_sort = off
SET jit = off
SET work_mem = '32MB'
AS $$
BEGIN
    PERFORM check_mark(seen_seq, seen_token);
    SELECT max(seq) INTO until_seq FROM (
        SELECT seq, sum(size) OVER (ORDER BY seq) - size AS bytes_before FROM (
            SELECT seq, coalesce(octet_length(body), 0) + coalesce(pg_column_size(embedding), 0) AS size
            FROM rows WHERE scope = page_scope AND seq > 0 AND seq > after_seq AND seq <= until_seq
            ORDER BY seq LIMIT max_rows
        ) candidates
    ) running WHERE bytes_before < max_bytes;
    RETURN QUERY
        SELECT * FROM rows WHERE scope = page_scope AND seq > 0 AND seq > after_seq AND seq <= until_seq
        ORDER BY seq;
END
$$;

-- For digests. Members need not know which schema pgvector is in.
CREATE FUNCTION vector_bytes(embedding {pgvector}.vector) RETURNS bytea
LANGUAGE sql IMMUTABLE RETURN {pgvector}.vector_send(embedding);
