-- What a hub's roles may do; checks.sql has what they may send.
-- `hub init` runs this after the migrations, any number of times.
-- {scales} is the group of every joined machine, and {offices} that of those which may read all sales and act for any branch.

REVOKE ALL ON DATABASE {database} FROM PUBLIC;
REVOKE CREATE ON SCHEMA public FROM PUBLIC;
GRANT CONNECT ON DATABASE {database} TO {scales};
GRANT USAGE ON SCHEMA public TO {scales};

GRANT SELECT ON alembic_version, scales, senders, ledger, changes, alerts, files TO {scales};
GRANT INSERT (uuid, kind, store, scale, time, day, utc_offset, sale, outcome, product, total, currency, quantity, unit,
    details, previous_hash, hash) ON ledger TO {scales};
GRANT INSERT (uuid, time, author, subject, key, before, after, branch) ON changes TO {scales};
GRANT USAGE ON SEQUENCE ledger_id_seq, changes_id_seq TO {scales};
GRANT UPDATE (synced, clock_ahead, head, faults) ON scales TO {scales};
GRANT INSERT, UPDATE (closed, closed_by) ON alerts TO {scales};
REVOKE DELETE ON files FROM {scales};
GRANT INSERT ON files TO {scales};
GRANT DELETE ON files TO {offices};
GRANT SELECT ON day_tallies, hour_tallies TO {offices};

ALTER TABLE files ALTER data SET STORAGE EXTERNAL;  -- photos and weights do not compress

ALTER TABLE ledger ENABLE ROW LEVEL SECURITY;
DROP POLICY IF EXISTS own ON ledger;
CREATE POLICY own ON ledger TO {scales} USING (scale IN (SELECT scale FROM senders WHERE role = current_user));
DROP POLICY IF EXISTS review ON ledger;
CREATE POLICY review ON ledger FOR SELECT TO {offices} USING (true);

ALTER TABLE scales ENABLE ROW LEVEL SECURITY;
DROP POLICY IF EXISTS seen ON scales;
CREATE POLICY seen ON scales FOR SELECT TO {scales} USING (true);
DROP POLICY IF EXISTS own ON scales;
CREATE POLICY own ON scales FOR UPDATE TO {scales} USING (role = current_user);

ALTER TABLE alerts ENABLE ROW LEVEL SECURITY;
DROP POLICY IF EXISTS seen ON alerts;
CREATE POLICY seen ON alerts FOR SELECT TO {scales} USING (true);
DROP POLICY IF EXISTS own ON alerts;
CREATE POLICY own ON alerts TO {scales} USING (scale IN (SELECT id FROM scales WHERE role = current_user));
DROP POLICY IF EXISTS answered ON alerts;
CREATE POLICY answered ON alerts FOR UPDATE TO {offices} USING (true);

CREATE OR REPLACE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'the ledger is append-only';
END $$;
CREATE OR REPLACE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON ledger EXECUTE FUNCTION refuse_change();

-- Refuses an entry about another scale's sale, such as its void.
CREATE OR REPLACE FUNCTION refuse_others_sales() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = public, pg_temp SET enable_hashjoin = off SET enable_mergejoin = off SET enable_seqscan = off
SET jit = off AS $$
BEGIN
    IF EXISTS (
        SELECT FROM added JOIN ledger sale ON sale.uuid = added.sale
        WHERE sale.scale <> added.scale AND sale.scale NOT IN (SELECT scale FROM senders WHERE role = session_user)
    ) THEN
        RAISE 'that is the sale of another scale';
    END IF;
    RETURN NULL;
END $$;
CREATE OR REPLACE TRIGGER own_sales_only AFTER INSERT ON ledger REFERENCING NEW TABLE AS added
    EXECUTE FUNCTION refuse_others_sales();

-- Serialises inserts, so that changes get their ids in the order of their commits. A scale that has read one has
-- then missed none before it.
CREATE OR REPLACE FUNCTION take_turn() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(TG_RELID::bigint);
    RETURN NULL;
END $$;
CREATE OR REPLACE TRIGGER in_turn BEFORE INSERT ON changes EXECUTE FUNCTION take_turn();

REVOKE ALL ON FUNCTION tally, refuse_change, refuse_others_sales, take_turn, check_change, delete_forgotten_photo,
    prune_models, discard_damaged_model FROM PUBLIC;
GRANT EXECUTE ON FUNCTION prune_models, discard_damaged_model TO {scales};
