-- What a hub accepts from its machines. `hub init` runs this before rights.sql, any number of times.
-- A row is refused with a plain RAISE, which its sender reports before going on with the next.

-- The machine that is logged in. The hub's owner has no row, and is trusted.
CREATE OR REPLACE FUNCTION sender() RETURNS scales LANGUAGE plpgsql STABLE AS $$
DECLARE
    machine scales;
BEGIN
    SELECT * INTO machine FROM scales WHERE role = session_user;
    IF NOT FOUND AND NOT pg_has_role(session_user, current_user, 'MEMBER') THEN
        RAISE insufficient_privilege USING MESSAGE = 'this login has not joined the hub';
    END IF;
    RETURN machine;
END $$;

-- Python and its drivers cannot hold every time that PostgreSQL can.
CREATE OR REPLACE FUNCTION is_plausible(moment timestamp) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN moment BETWEEN timestamp '1900-01-01' AND timestamp '3000-01-01';


-- Changes. This function matches find_change_problem in checks.py, and change_rules() gives that file's RULES.
CREATE OR REPLACE FUNCTION problem_with_change(subject text, key text, before jsonb, after jsonb, currency text)
RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    content jsonb := coalesce(after, before);
    rules jsonb := change_rules() -> subject;
    field text;
    rule jsonb;
    value text;
BEGIN
    IF rules IS NULL OR jsonb_typeof(content) IS DISTINCT FROM 'object' OR jsonb_typeof(before) <> 'object' THEN
        RETURN 'it is not a change of the catalog';
    END IF;
    FOR field, rule IN SELECT * FROM jsonb_each(rules) LOOP
        value := content ->> field;
        IF NOT content ? field THEN
            IF (rule -> 'is_required')::boolean AND after IS NOT NULL THEN
                RETURN format('it lacks %s', field);
            END IF;
        ELSIF value IS NULL AND NOT (rule -> 'is_nullable')::boolean
            OR value IS NOT NULL AND jsonb_typeof(content -> field) <> rule ->> 'type'
            OR length(value) > 4000
            OR value !~ ('^(' || (rule ->> 'pattern') || ')$')
        THEN
            RETURN format('%s cannot be %s', field, left((content -> field)::text, 40));
        ELSIF (rule -> 'has_date')::boolean THEN
            PERFORM left(value, 10)::date;  -- raises for a day that does not exist
        END IF;
    END LOOP;

    IF key IS DISTINCT FROM (CASE subject
        WHEN 'products' THEN content ->> 'code'
        WHEN 'prices' THEN (content ->> 'product') || coalesce('@' || (content ->> 'store'), '')
        WHEN 'model_choices' THEN content ->> 'version'
        ELSE content ->> 'id'
    END) THEN
        RETURN 'its key does not match its contents';
    ELSIF after IS NULL THEN
        IF subject IN ('products', 'model_choices')
            OR subject = 'prices' AND num_nonnulls(before ->> 'store', before ->> 'starts') = 0
        THEN
            RETURN 'that cannot be removed';
        END IF;
    ELSIF subject = 'prices' AND after ->> 'currency' <> currency THEN
        RETURN format('its currency is not %s', currency);
    ELSIF subject = 'markdowns' AND (
        num_nonnulls(after ->> 'product', after ->> 'category') <> 1
        OR num_nonnulls(after ->> 'percent', after ->> 'amount') <> 1
        OR num_nonnulls(after ->> 'amount', after ->> 'per') = 1
    ) THEN
        RETURN 'a markdown needs one product or category, and one percentage or price';
    END IF;
    RETURN NULL;
END $$;

-- Refuses a malformed or forbidden change, and sets its branch, author and time from what the hub knows.
-- Sequential scans are off because the function keeps its first plans, which were made for a log that was still small.
CREATE OR REPLACE FUNCTION check_change() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = public, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    machine scales := sender();
    hub_time timestamp := timezone('UTC', clock_timestamp());
    product_code text := CASE WHEN NEW.subject <> 'products' THEN NEW.after ->> 'product' END;
    price_branch text := CASE WHEN NEW.subject = 'prices' THEN substring(NEW.key FROM '@(.*)') END;
    problem text;
    other_name text;
BEGIN
    IF machine.id IS NULL THEN
        RETURN NEW;
    END IF;
    NEW.before := nullif(NEW.before::text, 'null');
    NEW.after := nullif(NEW.after::text, 'null');
    problem := problem_with_change(NEW.subject, NEW.key, NEW.before::jsonb, NEW.after::jsonb, machine.currency);
    IF problem IS NOT NULL THEN
        RAISE '%', problem;
    END IF;
    IF product_code IS NOT NULL AND NOT EXISTS (SELECT FROM changes WHERE subject = 'products' AND key = product_code) THEN
        RAISE 'there is no product %', product_code;
    END IF;

    IF NOT machine.is_office THEN
        IF price_branch <> machine.branch THEN
            RAISE 'only an office may set the prices of %', price_branch;
        END IF;
        NEW.branch := machine.branch;  -- so its markdowns and its "sold out" hold nowhere else
    END IF;

    -- The client names the person, and the hub names the machine.
    IF NEW.author LIKE '%(%' THEN
        FOR other_name IN SELECT name FROM scales LOOP
            NEW.author := replace(NEW.author, format(' (%s)', other_name), '');
        END LOOP;
    END IF;
    NEW.author := format('%s (%s)', left(NEW.author, 200), machine.name);

    -- A time in the future would win every conflict until then. But it may follow the log, if this clock went back.
    IF NEW.time > hub_time THEN
        NEW.time := least(NEW.time, greatest(hub_time, (SELECT max(time) FROM changes) + interval '1 microsecond'));
    END IF;
    NEW.time := greatest(NEW.time, timestamp '1970-01-01');
    RETURN NEW;
END $$;
CREATE OR REPLACE TRIGGER checked BEFORE INSERT ON changes FOR EACH ROW EXECUTE FUNCTION check_change();


-- The ledger: everything that the reports and exports read of an entry.
CREATE OR REPLACE FUNCTION is_amount(value jsonb) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN value = 'null' OR jsonb_typeof(value) = 'string' AND value #>> '{}' ~ '^-?[0-9]{1,10}(\.[0-9]{1,30})?$';

-- Whether it is a list of [code, probability].
CREATE OR REPLACE FUNCTION is_ranking(value jsonb) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN jsonb_typeof(value) = 'array' AND NOT value @? 'strict $[*] ? (
    @.type() != "array" || @.size() != 2 || @[0].type() != "string" || @[1].type() != "number" || @[1].abs() > 2
)';

CREATE OR REPLACE FUNCTION are_counts(value jsonb) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN jsonb_typeof(value) = 'array' AND NOT value @? 'strict $[*] ? (@.type() != "number" || @ < 1 || @ > 1e9)';

CREATE OR REPLACE FUNCTION check_entries() RETURNS trigger LANGUAGE plpgsql
SET search_path = public, pg_temp SET jit = off AS $$
BEGIN
    IF EXISTS (
        WITH entries AS MATERIALIZED (SELECT *, details::jsonb AS about FROM added)
        SELECT FROM entries WHERE (
            is_plausible(time) AND is_plausible(day) AND utc_offset BETWEEN -1439 AND 1439
            AND coalesce(jsonb_typeof(about), 'object') = 'object'
            AND CASE WHEN kind = 'sale' THEN
                sale IS NULL AND product ~ '^[0-9]+$' AND unit IN ('kg', 'lb', 'each')
                AND coalesce(outcome, '') IN ('', 'prepack', 'sample')
                AND total BETWEEN 0 AND 1e16 AND quantity BETWEEN 0 AND 1e12
                AND jsonb_typeof(about -> 'name') = 'string'
                AND coalesce(jsonb_typeof(about -> 'category'), 'string') = 'string'
                AND jsonb_typeof(about -> 'barcode') IN ('string', 'null')
                AND about ->> 'per' ~ ('^(' || (change_rules() #>> '{prices,per,pattern}') || ')$')
                AND about -> 'price' <> 'null' AND is_amount(about -> 'price')
                AND is_amount(about -> 'tare') AND is_amount(coalesce(about -> 'usual_price', 'null'))
                AND (about -> 'seconds' = 'null' OR about @@ 'strict $.seconds.abs() < 1e10')
                AND is_ranking(about -> 'offered')
                AND are_counts(coalesce(about -> 'tile_sizes', '[]'))
            ELSE
                sale IS NOT NULL AND product IS NULL AND outcome IS NOT NULL
                AND (kind IN ('void', 'flag') OR kind = 'print_result' AND outcome IN ('printed', 'failed'))
                AND is_amount(coalesce(about -> 'at_stake', 'null'))
                AND (coalesce(jsonb_typeof(about -> 'seen'), 'null') IN ('string', 'null') OR is_ranking(about -> 'seen'))
            END
        ) IS NOT TRUE
    ) THEN
        RAISE 'it is malformed';
    END IF;
    RETURN NULL;
END $$;
CREATE OR REPLACE TRIGGER checked AFTER INSERT ON ledger REFERENCING NEW TABLE AS added EXECUTE FUNCTION check_entries();


-- The alerts and the heartbeat of each member.
CREATE OR REPLACE FUNCTION check_alert() RETURNS trigger LANGUAGE plpgsql SET search_path = public, pg_temp AS $$
BEGIN
    IF NOT is_plausible(NEW.time) OR NOT is_plausible(NEW.closed) OR NEW.kind !~ '^[a-z_]{1,40}$' THEN
        RAISE 'the alert is malformed';
    END IF;
    RETURN NEW;
END $$;
CREATE OR REPLACE TRIGGER checked BEFORE INSERT OR UPDATE ON alerts FOR EACH ROW EXECUTE FUNCTION check_alert();

CREATE OR REPLACE FUNCTION check_status() RETURNS trigger LANGUAGE plpgsql SET search_path = public, pg_temp AS $$
BEGIN
    IF NOT is_plausible(NEW.synced) OR NEW.faults::text !~ '^\[\s*("\w{1,40}"\s*,?\s*)*\]$' THEN
        RAISE 'the status is malformed';
    END IF;
    IF NEW.synced > timezone('UTC', clock_timestamp()) THEN
        NEW.synced := timezone('UTC', clock_timestamp());
    END IF;
    RETURN NEW;
END $$;
CREATE OR REPLACE TRIGGER checked BEFORE UPDATE OF faults, synced ON scales FOR EACH ROW EXECUTE FUNCTION check_status();


-- Files. A scale may only add them. The hub deletes those that its log no longer asks for.
CREATE OR REPLACE FUNCTION check_file() RETURNS trigger LANGUAGE plpgsql SET search_path = public, pg_temp AS $$
BEGIN
    IF NEW.name !~ '^(photos/examples/[0-9a-z-]+|photos/pictures|models/[0-9a-z-]+)/\w[\w.-]*$' OR NEW.part < 0 THEN
        RAISE 'that is no photo or model';
    END IF;
    IF EXISTS (SELECT FROM files WHERE name = NEW.name AND part = 0) THEN
        RETURN NULL;  -- the file is whole, and a further part would change it
    END IF;
    RETURN NEW;
END $$;
CREATE OR REPLACE TRIGGER checked BEFORE INSERT ON files FOR EACH ROW EXECUTE FUNCTION check_file();

-- Deletes the photo of a removed example, unless a later change has added the example again.
CREATE OR REPLACE FUNCTION delete_forgotten_photo() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = public, pg_temp AS $$
BEGIN
    IF NOT EXISTS (
        SELECT FROM changes WHERE subject = 'examples' AND key = NEW.key AND after IS NOT NULL AND time > NEW.time
    ) THEN
        DELETE FROM files WHERE name = format('photos/examples/%s/%s.jpg', left(NEW.key, 2), NEW.key);
    END IF;
    RETURN NULL;
END $$;
CREATE OR REPLACE TRIGGER forgotten AFTER INSERT ON changes FOR EACH ROW
    WHEN (NEW.subject = 'examples' AND NEW.after IS NULL) EXECUTE FUNCTION delete_forgotten_photo();

-- Deletes the versions that were live before the last two, once those two have arrived.
CREATE OR REPLACE FUNCTION prune_models() RETURNS void LANGUAGE plpgsql SECURITY DEFINER
SET search_path = public, pg_temp AS $$
DECLARE
    chosen text[] := ARRAY(SELECT key FROM changes WHERE subject = 'model_choices' GROUP BY key ORDER BY max(time) DESC);
BEGIN
    IF NOT EXISTS (
        SELECT FROM unnest(chosen[:2]) version WHERE version <> pretrained_model()
        AND NOT EXISTS (SELECT FROM files WHERE name = format('models/%s/manifest.json', version) AND part = 0)
    ) THEN
        DELETE FROM files WHERE name LIKE 'models/%' AND split_part(name, '/', 2) = ANY (chosen[3:]);
    END IF;
END $$;

-- Deletes a version so that it is sent again. Unless an office says that it is damaged, the hub checks for itself.
CREATE OR REPLACE FUNCTION discard_damaged_model(version text) RETURNS void LANGUAGE plpgsql SECURITY DEFINER
SET search_path = public, pg_temp AS $$
DECLARE
    folder text := format('models/%s/', version);
    manifest bytea := (SELECT string_agg(data, '' ORDER BY part) FROM files WHERE name = folder || 'manifest.json');
    checksums jsonb;
BEGIN
    IF manifest IS NULL THEN
        RETURN;  -- it is still being sent
    END IF;
    BEGIN
        checksums := convert_from(manifest, 'UTF8')::jsonb -> 'checksums';
    EXCEPTION WHEN data_exception THEN
        checksums := NULL;
    END;
    IF NOT (sender()).is_office AND jsonb_typeof(checksums) = 'object' THEN
        IF NOT EXISTS (
            SELECT FROM jsonb_each_text(checksums) listed WHERE listed.value IS DISTINCT FROM (
                SELECT encode(sha256(string_agg(data, '' ORDER BY part)), 'hex') FROM files WHERE name = folder || listed.key
            )
        ) THEN
            RETURN;
        END IF;
    END IF;
    DELETE FROM files WHERE starts_with(name, folder);
END $$;
