-- One row. See State in state.go.
CREATE TABLE pocc_head (
    one boolean PRIMARY KEY DEFAULT true CHECK (one),
    format integer NOT NULL,
    ready boolean NOT NULL DEFAULT false,
    size bigint NOT NULL DEFAULT 0,
    root bytea NOT NULL,
    seal bytea NOT NULL,
    erased_through bigint NOT NULL DEFAULT 0,
    files bigint NOT NULL DEFAULT 0,
    place text NOT NULL DEFAULT '',
    era text NOT NULL DEFAULT ''
) WITH (fillfactor = 10);

-- The hashes are those that the leaf completed, and then a checksum.
CREATE TABLE pocc_leaves (position bigint PRIMARY KEY, hashes bytea NOT NULL, entry bytea NOT NULL)
    WITH (toast_tuple_target = 8160);

-- An erased body is NULL.
CREATE TABLE pocc_content (position bigint PRIMARY KEY, body bytea) WITH (toast_tuple_target = 8160);

-- To compress would cost each append more than all else that the database does for it.
ALTER TABLE pocc_leaves ALTER entry SET STORAGE EXTERNAL;
ALTER TABLE pocc_content ALTER body SET STORAGE EXTERNAL;

-- Statistics would copy content to where no erasure reaches.
ALTER TABLE pocc_content ALTER body SET STATISTICS 0;

-- The small files of a data folder: tokens, the hold and the witnessed checkpoint.
CREATE TABLE pocc_files (name text COLLATE "C" PRIMARY KEY, data bytea NOT NULL);

-- The nodes that may have signed lately. See Report in nodes.go.
CREATE TABLE pocc_nodes (
    name text PRIMARY KEY,
    run text NOT NULL,
    era text NOT NULL,
    joined timestamptz NOT NULL DEFAULT now(),
    seen timestamptz NOT NULL DEFAULT now()
) WITH (fillfactor = 10);
