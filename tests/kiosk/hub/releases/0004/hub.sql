CREATE ROLE release4_435585c9fa93;
ALTER ROLE release4_435585c9fa93 WITH NOSUPERUSER INHERIT NOCREATEROLE NOCREATEDB LOGIN NOREPLICATION NOBYPASSRLS PASSWORD 'SCRAM-SHA-256$4096:tPDK835hSAro159krcQ80w==$FkBGuTKP230d965sMlDHsVzMw8VhJ/+AUOUNQDv/dhU=:GRmUIgFrb5dwYgGgNixbftuHEwEPlCLB39HNUWvxRoI=';
CREATE ROLE release4_e6ab7c845ae7;
ALTER ROLE release4_e6ab7c845ae7 WITH NOSUPERUSER INHERIT NOCREATEROLE NOCREATEDB LOGIN NOREPLICATION NOBYPASSRLS PASSWORD 'SCRAM-SHA-256$4096:t6mByaS8uPdj5MimP5V+Fw==$4W8r7/iBLVvDpi3D2VkMx8yvFWKsgaJLE9WJ1kBwhbI=:wliYSp5FQKYUmtHd8j31d3ISlRCpiDvEyDbhsBpI134=';
CREATE ROLE release4_f0a8b4b5f7fb;
ALTER ROLE release4_f0a8b4b5f7fb WITH NOSUPERUSER INHERIT NOCREATEROLE NOCREATEDB LOGIN NOREPLICATION NOBYPASSRLS PASSWORD 'SCRAM-SHA-256$4096:ebXabdW0NuNB5fBV9vguAA==$KptcvPmbfZvL0Fv5Xq4F49Yowp13gbMRbnTlNpgU2Qg=:cC7EAiH5i64d9wmZvOYfsjJHw3C9n3993TXqG626NVQ=';
CREATE ROLE release4_offices;
ALTER ROLE release4_offices WITH NOSUPERUSER INHERIT NOCREATEROLE NOCREATEDB NOLOGIN NOREPLICATION NOBYPASSRLS;
CREATE ROLE release4_scales;
ALTER ROLE release4_scales WITH NOSUPERUSER INHERIT NOCREATEROLE NOCREATEDB NOLOGIN NOREPLICATION NOBYPASSRLS;
GRANT release4_offices TO release4_e6ab7c845ae7 GRANTED BY owner;
GRANT release4_scales TO release4_435585c9fa93 GRANTED BY owner;
GRANT release4_scales TO release4_e6ab7c845ae7 GRANTED BY owner;
GRANT release4_scales TO release4_f0a8b4b5f7fb GRANTED BY owner;
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE DATABASE release4 WITH TEMPLATE = template0 ENCODING = 'UTF8' LOCALE_PROVIDER = libc LOCALE = 'C';
ALTER DATABASE release4 OWNER TO owner;
\connect release4
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE FUNCTION public.refuse_change() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE 'the ledger is append-only';
END $$;
ALTER FUNCTION public.refuse_change() OWNER TO owner;
CREATE FUNCTION public.refuse_others_sales() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'public', 'pg_temp'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    IF EXISTS (
        SELECT FROM added JOIN ledger sale ON sale.uuid = added.sale
        WHERE sale.scale <> added.scale AND sale.scale NOT IN (SELECT scale FROM senders WHERE role = session_user)
    ) THEN
        RAISE 'that is the sale of another scale';
    END IF;
    RETURN NULL;
END $$;
ALTER FUNCTION public.refuse_others_sales() OWNER TO owner;
CREATE FUNCTION public.take_turn() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(TG_RELID::bigint);
    RETURN NULL;
END $$;
ALTER FUNCTION public.take_turn() OWNER TO owner;
CREATE FUNCTION public.tally() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'public', 'pg_temp'
    SET enable_seqscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$ BEGIN INSERT INTO day_tallies (day, scale, product, category, purpose, unit, status, flag, labels, total, quantity, at_stake, looked, first, among, timed, seconds) SELECT facts.day, facts.scale, facts.product, facts.category, facts.purpose, facts.unit, facts.status, facts.flag, sum(facts.sign * facts.labels) AS labels, sum(facts.sign * facts.total) AS total, sum(facts.sign * facts.quantity) AS quantity, sum(facts.sign * facts.at_stake) AS at_stake, sum(facts.sign * facts.looked) AS looked, sum(facts.sign * facts.first) AS first, sum(facts.sign * facts.among) AS among, sum(facts.sign * facts.timed) AS timed, sum(facts.sign * facts.seconds) AS seconds 
FROM (SELECT ledger.day AS day, ledger.scale AS scale, ledger.product AS product, coalesce(CAST(ledger.details ->> 'category' AS VARCHAR), '') AS category, coalesce(ledger.outcome, '') AS purpose, ledger.unit AS unit, CASE WHEN (EXISTS (SELECT later.kind 
FROM ledger AS later 
WHERE later.sale = ledger.uuid AND later.kind = 'void' AND later.id <= CASE WHEN (signs.sign = 1) THEN touched.high ELSE touched.low - 1 END)) THEN 'voided' ELSE coalesce((SELECT later.outcome 
FROM ledger AS later 
WHERE later.sale = ledger.uuid AND later.kind = 'print_result' AND later.id <= CASE WHEN (signs.sign = 1) THEN touched.high ELSE touched.low - 1 END ORDER BY later.outcome DESC 
 LIMIT 1), 'unknown') END AS status, coalesce((SELECT later.outcome 
FROM ledger AS later 
WHERE later.sale = ledger.uuid AND later.kind = 'flag' AND later.id <= CASE WHEN (signs.sign = 1) THEN touched.high ELSE touched.low - 1 END ORDER BY later.outcome DESC 
 LIMIT 1), '') AS flag, 1 AS labels, ledger.total AS total, ledger.quantity AS quantity, coalesce((SELECT coalesce(CAST(round(CAST(CAST((later.details ->> 'at_stake') AS VARCHAR) AS NUMERIC) * 1000000) AS BIGINT), ledger.total) AS coalesce_1 
FROM ledger AS later 
WHERE later.sale = ledger.uuid AND later.kind = 'flag' AND later.id <= CASE WHEN (signs.sign = 1) THEN touched.high ELSE touched.low - 1 END ORDER BY later.outcome DESC 
 LIMIT 1), 0) AS at_stake, CASE WHEN (CAST((ledger.details ->> 'model') AS VARCHAR) IS NOT NULL) THEN 1 ELSE 0 END AS looked, CASE WHEN (CAST((ledger.details #>> '{offered, 0, 0}') AS VARCHAR) = ledger.product) THEN 1 ELSE 0 END AS first, CASE WHEN ((CAST(ledger.details ->> 'offered' AS VARCHAR)) LIKE '%' || '"' || ledger.product || '"' || '%') THEN 1 ELSE 0 END AS among, CASE WHEN (CAST(round(CAST(CAST((ledger.details ->> 'seconds') AS VARCHAR) AS NUMERIC) * 1000000) AS BIGINT) <= 120000000) THEN 1 ELSE 0 END AS timed, CASE WHEN (CAST(round(CAST(CAST((ledger.details ->> 'seconds') AS VARCHAR) AS NUMERIC) * 1000000) AS BIGINT) <= 120000000) THEN CAST(round(CAST(CAST((ledger.details ->> 'seconds') AS VARCHAR) AS NUMERIC) * 1000000) AS BIGINT) ELSE 0 END AS seconds, signs.sign AS sign 
FROM (SELECT coalesce(added.sale, added.uuid) AS sale, min(added.id) AS low, max(added.id) AS high 
FROM added GROUP BY coalesce(added.sale, added.uuid)) AS touched JOIN ledger ON ledger.uuid = touched.sale JOIN (SELECT 1 AS sign UNION ALL SELECT -1 AS anon_1) AS signs ON ledger.id <= CASE WHEN (signs.sign = 1) THEN touched.high ELSE touched.low - 1 END 
WHERE ledger.product IS NOT NULL 
 LIMIT 2147483647) AS facts GROUP BY facts.day, facts.scale, facts.product, facts.category, facts.purpose, facts.unit, facts.status, facts.flag 
HAVING sum(facts.sign * facts.labels) != 0 OR sum(facts.sign * facts.total) != 0 OR sum(facts.sign * facts.quantity) != 0 OR sum(facts.sign * facts.at_stake) != 0 OR sum(facts.sign * facts.looked) != 0 OR sum(facts.sign * facts.first) != 0 OR sum(facts.sign * facts.among) != 0 OR sum(facts.sign * facts.timed) != 0 OR sum(facts.sign * facts.seconds) != 0 ON CONFLICT (day, scale, product, category, purpose, unit, status, flag) DO UPDATE SET labels = (day_tallies.labels + excluded.labels), total = (day_tallies.total + excluded.total), quantity = (day_tallies.quantity + excluded.quantity), at_stake = (day_tallies.at_stake + excluded.at_stake), looked = (day_tallies.looked + excluded.looked), first = (day_tallies.first + excluded.first), among = (day_tallies.among + excluded.among), timed = (day_tallies.timed + excluded.timed), seconds = (day_tallies.seconds + excluded.seconds);
DELETE FROM day_tallies WHERE day_tallies.labels = 0;
INSERT INTO hour_tallies (day, scale, product, category, purpose, hour, labels, total) SELECT facts.day, facts.scale, facts.product, facts.category, facts.purpose, facts.hour, sum(facts.sign * facts.labels) AS labels, sum(facts.sign * facts.total) AS total 
FROM (SELECT ledger.day AS day, ledger.scale AS scale, ledger.product AS product, coalesce(CAST(ledger.details ->> 'category' AS VARCHAR), '') AS category, coalesce(ledger.outcome, '') AS purpose, ((CAST(60 * EXTRACT(hour FROM ledger.time) + EXTRACT(minute FROM ledger.time) AS INTEGER) + ledger.utc_offset + 1440) / 60) % 24 AS hour, 1 AS labels, ledger.total AS total, signs.sign * CASE WHEN (CASE WHEN (EXISTS (SELECT later.kind 
FROM ledger AS later 
WHERE later.sale = ledger.uuid AND later.kind = 'void' AND later.id <= CASE WHEN (signs.sign = 1) THEN touched.high ELSE touched.low - 1 END)) THEN 'voided' ELSE coalesce((SELECT later.outcome 
FROM ledger AS later 
WHERE later.sale = ledger.uuid AND later.kind = 'print_result' AND later.id <= CASE WHEN (signs.sign = 1) THEN touched.high ELSE touched.low - 1 END ORDER BY later.outcome DESC 
 LIMIT 1), 'unknown') END IN ('printed', 'unknown')) THEN 1 ELSE 0 END AS sign 
FROM (SELECT coalesce(added.sale, added.uuid) AS sale, min(added.id) AS low, max(added.id) AS high 
FROM added GROUP BY coalesce(added.sale, added.uuid)) AS touched JOIN ledger ON ledger.uuid = touched.sale JOIN (SELECT 1 AS sign UNION ALL SELECT -1 AS anon_1) AS signs ON ledger.id <= CASE WHEN (signs.sign = 1) THEN touched.high ELSE touched.low - 1 END 
WHERE ledger.product IS NOT NULL 
 LIMIT 2147483647) AS facts GROUP BY facts.day, facts.scale, facts.product, facts.category, facts.purpose, facts.hour 
HAVING sum(facts.sign * facts.labels) != 0 OR sum(facts.sign * facts.total) != 0 ON CONFLICT (day, scale, product, category, purpose, hour) DO UPDATE SET labels = (hour_tallies.labels + excluded.labels), total = (hour_tallies.total + excluded.total);
DELETE FROM hour_tallies WHERE hour_tallies.labels = 0; RETURN NULL; END $$;
ALTER FUNCTION public.tally() OWNER TO owner;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);
ALTER TABLE public.alembic_version OWNER TO owner;
CREATE TABLE public.alerts (
    id text NOT NULL,
    scale text NOT NULL,
    "time" timestamp without time zone NOT NULL,
    kind text NOT NULL,
    detail text NOT NULL,
    closed timestamp without time zone,
    closed_by text
);
ALTER TABLE public.alerts OWNER TO owner;
CREATE TABLE public.bookmarks (
    job text NOT NULL,
    entry integer NOT NULL
);
ALTER TABLE public.bookmarks OWNER TO owner;
CREATE TABLE public.changes (
    id integer NOT NULL,
    uuid text NOT NULL,
    "time" timestamp without time zone NOT NULL,
    author text NOT NULL,
    subject text NOT NULL,
    key text NOT NULL,
    before json,
    after json,
    agreed timestamp without time zone,
    branch text,
    place integer
);
ALTER TABLE public.changes OWNER TO owner;
CREATE SEQUENCE public.changes_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER TABLE public.changes_id_seq OWNER TO owner;
ALTER SEQUENCE public.changes_id_seq OWNED BY public.changes.id;
CREATE TABLE public.day_tallies (
    day date NOT NULL,
    scale text NOT NULL,
    product text NOT NULL,
    category text NOT NULL,
    purpose text NOT NULL,
    unit text NOT NULL,
    status text NOT NULL,
    flag text NOT NULL,
    labels bigint NOT NULL,
    total bigint NOT NULL,
    quantity bigint NOT NULL,
    at_stake bigint NOT NULL,
    looked bigint NOT NULL,
    first bigint NOT NULL,
    among bigint NOT NULL,
    timed bigint NOT NULL,
    seconds bigint NOT NULL
);
ALTER TABLE public.day_tallies OWNER TO owner;
CREATE TABLE public.examples (
    id text NOT NULL,
    product text NOT NULL,
    source text NOT NULL,
    batch text NOT NULL,
    "time" timestamp without time zone NOT NULL
);
ALTER TABLE public.examples OWNER TO owner;
CREATE TABLE public.files (
    name text NOT NULL,
    part integer NOT NULL,
    data bytea NOT NULL
);
ALTER TABLE ONLY public.files ALTER COLUMN data SET STORAGE EXTERNAL;
ALTER TABLE public.files OWNER TO owner;
CREATE TABLE public.hour_tallies (
    day date NOT NULL,
    scale text NOT NULL,
    product text NOT NULL,
    category text NOT NULL,
    purpose text NOT NULL,
    hour integer NOT NULL,
    labels bigint NOT NULL,
    total bigint NOT NULL
);
ALTER TABLE public.hour_tallies OWNER TO owner;
CREATE TABLE public.identity (
    scale text NOT NULL,
    store text NOT NULL,
    is_demo boolean NOT NULL,
    name text DEFAULT ''::text NOT NULL
);
ALTER TABLE public.identity OWNER TO owner;
CREATE TABLE public.imports (
    file text NOT NULL,
    stamp text NOT NULL
);
ALTER TABLE public.imports OWNER TO owner;
CREATE TABLE public.ledger (
    id integer NOT NULL,
    uuid text NOT NULL,
    kind text NOT NULL,
    store text NOT NULL,
    scale text NOT NULL,
    "time" timestamp without time zone NOT NULL,
    day date NOT NULL,
    sale text,
    outcome text,
    product text,
    total bigint,
    currency text,
    quantity bigint,
    unit text,
    details json,
    previous_hash text NOT NULL,
    hash text NOT NULL,
    utc_offset integer DEFAULT 0 NOT NULL
);
ALTER TABLE public.ledger OWNER TO owner;
CREATE SEQUENCE public.ledger_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER TABLE public.ledger_id_seq OWNER TO owner;
ALTER SEQUENCE public.ledger_id_seq OWNED BY public.ledger.id;
CREATE TABLE public.markdowns (
    id text NOT NULL,
    product text,
    category text,
    percent integer,
    amount bigint,
    per text,
    starts time without time zone NOT NULL,
    ends time without time zone NOT NULL,
    day date
);
ALTER TABLE public.markdowns OWNER TO owner;
CREATE TABLE public.model_choices (
    id integer NOT NULL,
    version text NOT NULL
);
ALTER TABLE public.model_choices OWNER TO owner;
CREATE SEQUENCE public.model_choices_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER TABLE public.model_choices_id_seq OWNER TO owner;
ALTER SEQUENCE public.model_choices_id_seq OWNED BY public.model_choices.id;
CREATE TABLE public.pins (
    name text NOT NULL,
    hash text NOT NULL,
    role text DEFAULT 'manager'::text NOT NULL,
    failures integer DEFAULT 0 NOT NULL,
    failed timestamp without time zone
);
ALTER TABLE public.pins OWNER TO owner;
CREATE TABLE public.prices (
    id integer NOT NULL,
    product text NOT NULL,
    store text,
    amount bigint NOT NULL,
    per text NOT NULL,
    currency text NOT NULL,
    starts timestamp without time zone,
    ends timestamp without time zone
);
ALTER TABLE public.prices OWNER TO owner;
CREATE SEQUENCE public.prices_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER TABLE public.prices_id_seq OWNER TO owner;
ALTER SEQUENCE public.prices_id_seq OWNED BY public.prices.id;
CREATE TABLE public.products (
    code text NOT NULL,
    name text NOT NULL,
    second_name text NOT NULL,
    category text NOT NULL,
    tare_grams text NOT NULL,
    shelf_life_days integer,
    kind text NOT NULL,
    looks_like text NOT NULL,
    on_sale boolean NOT NULL,
    origin text DEFAULT ''::text NOT NULL,
    note text DEFAULT ''::text NOT NULL,
    till_code text DEFAULT ''::text NOT NULL,
    ean text DEFAULT ''::text NOT NULL,
    gtin text DEFAULT ''::text NOT NULL,
    picture text DEFAULT ''::text NOT NULL,
    sold_out boolean DEFAULT false NOT NULL,
    recipe text DEFAULT ''::text NOT NULL
);
ALTER TABLE public.products OWNER TO owner;
CREATE TABLE public.scales (
    id text NOT NULL,
    name text NOT NULL,
    branch text NOT NULL,
    currency text NOT NULL,
    unit text NOT NULL,
    is_office boolean NOT NULL,
    settings json NOT NULL,
    role text,
    synced timestamp without time zone,
    clock_ahead bigint,
    head text,
    faults json
);
ALTER TABLE public.scales OWNER TO owner;
CREATE TABLE public.senders (
    role text NOT NULL,
    scale text NOT NULL
);
ALTER TABLE public.senders OWNER TO owner;
ALTER TABLE ONLY public.changes ALTER COLUMN id SET DEFAULT nextval('public.changes_id_seq'::regclass);
ALTER TABLE ONLY public.ledger ALTER COLUMN id SET DEFAULT nextval('public.ledger_id_seq'::regclass);
ALTER TABLE ONLY public.model_choices ALTER COLUMN id SET DEFAULT nextval('public.model_choices_id_seq'::regclass);
ALTER TABLE ONLY public.prices ALTER COLUMN id SET DEFAULT nextval('public.prices_id_seq'::regclass);
COPY public.alembic_version (version_num) FROM stdin;
0004
\.
COPY public.alerts (id, scale, "time", kind, detail, closed, closed_by) FROM stdin;
fcd397d8-8027-4baa-9da2-fd72da030a00	435585c9-fa93-4e12-a770-1294987356ed	2027-01-04 13:45:15.885844	backup_failed	The stick is full.	\N	\N
\.
COPY public.bookmarks (job, entry) FROM stdin;
\.
COPY public.changes (id, uuid, "time", author, subject, key, before, after, agreed, branch, place) FROM stdin;
1	159d4cdf-3eec-4fde-b1e3-1627769285f0	2027-01-04 13:45:15.409109	joining (One)	products	3001	\N	{"code": "3001", "name": "Apples", "second_name": "", "category": "", "tare_grams": "0", "shelf_life_days": null, "kind": "", "looks_like": "", "on_sale": true, "origin": "", "note": "", "till_code": "", "ean": "", "gtin": "", "picture": "", "recipe": "", "sold_out": false}	\N	High Street	\N
2	d5032fc0-0f0f-4661-b350-53e6f150e07e	2027-01-04 13:45:15.40911	joining (One)	products	4011	\N	{"code": "4011", "name": "Bananas", "second_name": "", "category": "", "tare_grams": "0", "shelf_life_days": null, "kind": "", "looks_like": "", "on_sale": true, "origin": "", "note": "", "till_code": "", "ean": "", "gtin": "", "picture": "", "recipe": "", "sold_out": false}	\N	High Street	\N
3	86971181-d0e6-44e2-97c6-b6d164f33d6f	2027-01-04 13:45:15.409111	joining (One)	products	4046	\N	{"code": "4046", "name": "Avocado", "second_name": "", "category": "", "tare_grams": "0", "shelf_life_days": null, "kind": "", "looks_like": "", "on_sale": true, "origin": "", "note": "", "till_code": "", "ean": "", "gtin": "", "picture": "", "recipe": "", "sold_out": false}	\N	High Street	\N
4	fda90f1a-82f1-4a0d-9f38-eea4b586f46e	2027-01-04 13:45:15.409112	joining (One)	products	4562	\N	{"code": "4562", "name": "Carrots", "second_name": "", "category": "", "tare_grams": "0", "shelf_life_days": null, "kind": "", "looks_like": "", "on_sale": true, "origin": "", "note": "", "till_code": "", "ean": "", "gtin": "", "picture": "", "recipe": "", "sold_out": false}	\N	High Street	\N
5	554e5273-d879-4119-be0d-df2c730f4a08	2027-01-04 13:45:15.409604	joining (One)	prices	3001	\N	{"id": 1, "product": "3001", "store": null, "amount": "3.990000", "per": "kg", "currency": "EUR", "starts": null, "ends": null}	\N	High Street	\N
6	8a469d53-beba-4d03-8434-bc47f36de70d	2027-01-04 13:45:15.409605	joining (One)	prices	4011	\N	{"id": 2, "product": "4011", "store": null, "amount": "5.320000", "per": "kg", "currency": "EUR", "starts": null, "ends": null}	\N	High Street	\N
7	56758c8c-43f5-44ac-a9d0-c01ef5b412d3	2027-01-04 13:45:15.409606	joining (One)	prices	4046	\N	{"id": 3, "product": "4046", "store": null, "amount": "1.490000", "per": "each", "currency": "EUR", "starts": null, "ends": null}	\N	High Street	\N
8	7598288e-ff6f-4a62-8c95-12cc196e5145	2027-01-04 13:45:15.409607	joining (One)	prices	4562	\N	{"id": 4, "product": "4562", "store": null, "amount": "0.990000", "per": "kg", "currency": "EUR", "starts": null, "ends": null}	\N	High Street	\N
9	f99d0106-fd63-42f9-b940-dd9e13fb798a	2027-01-04 13:45:15.860473	Kim (One)	markdowns	5f856bb9-e648-4084-bd85-7fbbb5bd94f9	\N	{"id": "5f856bb9-e648-4084-bd85-7fbbb5bd94f9", "starts": "00:00:00", "ends": "00:00:00", "day": null, "product": "4011", "category": null, "percent": 50, "amount": null, "per": null}	\N	High Street	\N
10	bd041463-253f-4af6-b62e-52d79c319dea	2027-01-04 13:45:15.867283	Kim (One)	examples	aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa	\N	{"id": "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "product": "3001", "source": "taught", "batch": "batch", "time": "2027-01-04 13:45:15.866099+00:00"}	\N	High Street	\N
11	8c5e5e83-f4a0-4690-83ae-d55c43076364	2027-01-04 13:45:15.87016	test (One)	products	101	\N	{"code": "101", "name": "Kale", "second_name": "", "category": "", "tare_grams": "0", "shelf_life_days": null, "kind": "", "looks_like": "", "on_sale": true, "origin": "", "note": "", "till_code": "", "ean": "", "gtin": "", "picture": "", "recipe": "", "sold_out": false}	\N	High Street	\N
12	d38c9e75-fe97-4a2e-9519-4b38ca13f314	2027-01-04 13:45:15.870716	test (One)	prices	101	\N	{"product": "101", "amount": "2.00", "per": "kg", "currency": "EUR", "starts": null, "store": null}	\N	High Street	\N
13	54b8196c-9fd6-4cfd-bad7-91d81bf6c9c8	2027-01-04 13:45:15.856766	Lee (Two)	prices	4562@High Street	\N	{"product": "4562", "amount": "0.80", "per": "kg", "currency": "EUR", "starts": null, "store": "High Street"}	\N	Harbour	\N
14	4a2a68da-b4e5-4bc8-a3e3-e5e56e576001	2027-01-04 13:45:15.864101	Lee (Two)	products	4046	{"code": "4046", "name": "Avocado", "second_name": "", "category": "", "tare_grams": "0", "shelf_life_days": null, "kind": "", "looks_like": "", "on_sale": true, "origin": "", "note": "", "till_code": "", "ean": "", "gtin": "", "picture": "", "recipe": "", "sold_out": false}	{"code": "4046", "name": "Avocado", "second_name": "", "category": "", "tare_grams": "0", "shelf_life_days": null, "kind": "", "looks_like": "", "on_sale": true, "origin": "", "note": "", "till_code": "", "ean": "", "gtin": "", "picture": "", "recipe": "", "sold_out": true}	\N	Harbour	\N
15	85950952-7d3f-4c8b-8a09-d1466b71f9a3	2027-01-04 13:45:15.873907	test (Two)	products	00101	\N	{"code": "00101", "name": "Leeks", "second_name": "", "category": "", "tare_grams": "0", "shelf_life_days": null, "kind": "", "looks_like": "", "on_sale": true, "origin": "", "note": "", "till_code": "", "ean": "", "gtin": "", "picture": "", "recipe": "", "sold_out": false}	\N	Harbour	\N
16	072e1412-121f-4ad8-b4e0-e7f33cdbf5a6	2027-01-04 13:45:15.874212	test (Two)	prices	00101	\N	{"product": "00101", "amount": "1.50", "per": "kg", "currency": "EUR", "starts": null, "store": null}	\N	Harbour	\N
17	5edb1448-a0f9-4307-831b-e8411e12d0dd	2027-01-04 13:45:15.852981	Kim (Office)	prices	3001@Harbour	\N	{"product": "3001", "amount": "3.00", "per": "kg", "currency": "EUR", "starts": null, "store": "Harbour"}	\N	\N	\N
\.
COPY public.day_tallies (day, scale, product, category, purpose, unit, status, flag, labels, total, quantity, at_stake, looked, first, among, timed, seconds) FROM stdin;
2027-01-04	f0a8b4b5-f7fb-4709-821e-a888f34c9608	101			kg	printed		1	1000000	500000	0	0	0	0	0	0
2027-01-04	f0a8b4b5-f7fb-4709-821e-a888f34c9608	4011			kg	printed		1	2660000	500000	0	0	0	0	0	0
2027-01-04	435585c9-fa93-4e12-a770-1294987356ed	3001			kg	printed		1	2000000	500000	0	0	0	0	0	0
\.
COPY public.examples (id, product, source, batch, "time") FROM stdin;
\.
COPY public.files (name, part, data) FROM stdin;
photos/examples/aa/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.jpg	0	\\x61616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161616161
\.
COPY public.hour_tallies (day, scale, product, category, purpose, hour, labels, total) FROM stdin;
2027-01-04	f0a8b4b5-f7fb-4709-821e-a888f34c9608	101			13	1	1000000
2027-01-04	f0a8b4b5-f7fb-4709-821e-a888f34c9608	4011			13	1	2660000
2027-01-04	435585c9-fa93-4e12-a770-1294987356ed	3001			13	1	2000000
\.
COPY public.identity (scale, store, is_demo, name) FROM stdin;
\.
COPY public.imports (file, stamp) FROM stdin;
\.
COPY public.ledger (id, uuid, kind, store, scale, "time", day, sale, outcome, product, total, currency, quantity, unit, details, previous_hash, hash, utc_offset) FROM stdin;
1	36738783-eccf-4d75-a447-27388757f1f4	sale	High Street	f0a8b4b5-f7fb-4709-821e-a888f34c9608	2027-01-04 13:40:15.875239	2027-01-04	\N	\N	4011	2660000	EUR	500000	kg	{"name": "Bananas", "second_name": "", "category": "", "language": "en", "packed": null, "price": "5.32", "usual_price": null, "per": "kg", "net": "0.500", "tare": null, "tare_source": null, "shelf_life_days": null, "origin": "", "note": "", "barcode": "2304011002663", "gs1": "", "offered": [], "unsure": null, "model": null, "seconds": null}		41cf3f223327dbf45462fa91db68773c23b54ba42c1718d9bcdfe87a052b8105	0
2	1ed0e1b0-ce3c-42b6-a036-edf51964ec49	print_result	High Street	f0a8b4b5-f7fb-4709-821e-a888f34c9608	2027-01-04 13:45:15.878747	2027-01-04	36738783-eccf-4d75-a447-27388757f1f4	printed	\N	\N	\N	\N	\N	\N	41cf3f223327dbf45462fa91db68773c23b54ba42c1718d9bcdfe87a052b8105	b85cce5acd373a0e66c023aeaa98b88e16156d9086866dfb068631604bd93c73	0
3	e084cd74-0ade-4bdc-96be-71f1c961be12	sale	High Street	f0a8b4b5-f7fb-4709-821e-a888f34c9608	2027-01-04 13:40:15.8799	2027-01-04	\N	\N	101	1000000	EUR	500000	kg	{"name": "Kale", "second_name": "", "category": "", "language": "en", "packed": null, "price": "2.00", "usual_price": null, "per": "kg", "net": "0.500", "tare": null, "tare_source": null, "shelf_life_days": null, "origin": "", "note": "", "barcode": "2300101001004", "gs1": "", "offered": [], "unsure": null, "model": null, "seconds": null}	b85cce5acd373a0e66c023aeaa98b88e16156d9086866dfb068631604bd93c73	ebc918e37e3cdbe8460a28dd9d01034a19c94b0f6a44fb905218bb2d5d21a468	0
4	a5b8082b-4ab8-4e98-a667-99ad6b02d041	print_result	High Street	f0a8b4b5-f7fb-4709-821e-a888f34c9608	2027-01-04 13:45:15.881114	2027-01-04	e084cd74-0ade-4bdc-96be-71f1c961be12	printed	\N	\N	\N	\N	\N	\N	ebc918e37e3cdbe8460a28dd9d01034a19c94b0f6a44fb905218bb2d5d21a468	7e95d0fa5de08e55a4a1aca8e9bcc916d13c2f67cf1af9d24b1b9c634687b47a	0
5	7d9e097f-0bd9-40d0-a72c-715b4ef7c146	sale	Harbour	435585c9-fa93-4e12-a770-1294987356ed	2027-01-04 13:40:15.882089	2027-01-04	\N	\N	3001	2000000	EUR	500000	kg	{"name": "Apples", "second_name": "", "category": "", "language": "en", "packed": null, "price": "3.99", "usual_price": null, "per": "kg", "net": "0.500", "tare": null, "tare_source": null, "shelf_life_days": null, "origin": "", "note": "", "barcode": "2303001002003", "gs1": "", "offered": [], "unsure": null, "model": null, "seconds": null}		a7803a7b78bcb9d766af283d0ff558797d898d4691aa5211b91f0d9a9bded537	0
6	e05d88c1-418a-4a2c-9c29-16f089c9293f	print_result	Harbour	435585c9-fa93-4e12-a770-1294987356ed	2027-01-04 13:45:15.884492	2027-01-04	7d9e097f-0bd9-40d0-a72c-715b4ef7c146	printed	\N	\N	\N	\N	\N	\N	a7803a7b78bcb9d766af283d0ff558797d898d4691aa5211b91f0d9a9bded537	6d6eb58ede2914573ff97c3e6750f889c8ccc50df63f0a336c0b23d06e951bc8	0
\.
COPY public.markdowns (id, product, category, percent, amount, per, starts, ends, day) FROM stdin;
\.
COPY public.model_choices (id, version) FROM stdin;
\.
COPY public.pins (name, hash, role, failures, failed) FROM stdin;
\.
COPY public.prices (id, product, store, amount, per, currency, starts, ends) FROM stdin;
\.
COPY public.products (code, name, second_name, category, tare_grams, shelf_life_days, kind, looks_like, on_sale, origin, note, till_code, ean, gtin, picture, sold_out, recipe) FROM stdin;
\.
COPY public.scales (id, name, branch, currency, unit, is_office, settings, role, synced, clock_ahead, head, faults) FROM stdin;
e6ab7c84-5ae7-4df5-90cf-2138f6c6d7ad	Office		EUR	kg	t	{"store": {"name": "Test Market", "language": "en", "second_language": "", "locale": "en_IE", "currency": "EUR", "time_zone": "Etc/UTC", "code_page": "cp1252"}, "label": {"barcode": "23IIIIIPPPPPC", "width_mm": 58, "height_mm": 40, "dpi": 203}, "scale": {"unit": "kg", "bag": "2 g"}}	release4_e6ab7c845ae7	2027-01-04 13:45:16.004098	0	\N	\N
f0a8b4b5-f7fb-4709-821e-a888f34c9608	One	High Street	EUR	kg	f	{"store": {"name": "Test Market", "language": "en", "second_language": "", "locale": "en_IE", "currency": "EUR", "time_zone": "Etc/UTC", "code_page": "cp1252"}, "label": {"barcode": "23IIIIIPPPPPC", "width_mm": 58, "height_mm": 40, "dpi": 203}, "scale": {"unit": "kg", "bag": "2 g"}}	release4_f0a8b4b5f7fb	2027-01-04 13:45:16.044006	0	a5b8082b-4ab8-4e98-a667-99ad6b02d041	\N
435585c9-fa93-4e12-a770-1294987356ed	Two	Harbour	EUR	kg	f	{"store": {"name": "Test Market", "language": "en", "second_language": "", "locale": "en_IE", "currency": "EUR", "time_zone": "Etc/UTC", "code_page": "cp1252"}, "label": {"barcode": "23IIIIIPPPPPC", "width_mm": 58, "height_mm": 40, "dpi": 203}, "scale": {"unit": "kg", "bag": "2 g"}}	release4_435585c9fa93	2027-01-04 13:45:16.167266	0	e05d88c1-418a-4a2c-9c29-16f089c9293f	\N
\.
COPY public.senders (role, scale) FROM stdin;
release4_f0a8b4b5f7fb	f0a8b4b5-f7fb-4709-821e-a888f34c9608
release4_435585c9fa93	435585c9-fa93-4e12-a770-1294987356ed
release4_e6ab7c845ae7	e6ab7c84-5ae7-4df5-90cf-2138f6c6d7ad
\.
SELECT pg_catalog.setval('public.changes_id_seq', 17, true);
SELECT pg_catalog.setval('public.ledger_id_seq', 6, true);
SELECT pg_catalog.setval('public.model_choices_id_seq', 1, false);
SELECT pg_catalog.setval('public.prices_id_seq', 1, false);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.alerts
    ADD CONSTRAINT alerts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.bookmarks
    ADD CONSTRAINT bookmarks_pkey PRIMARY KEY (job);
ALTER TABLE ONLY public.changes
    ADD CONSTRAINT changes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.day_tallies
    ADD CONSTRAINT day_tallies_pkey PRIMARY KEY (day, scale, product, category, purpose, unit, status, flag);
ALTER TABLE ONLY public.examples
    ADD CONSTRAINT examples_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.files
    ADD CONSTRAINT files_pkey PRIMARY KEY (name, part);
ALTER TABLE ONLY public.hour_tallies
    ADD CONSTRAINT hour_tallies_pkey PRIMARY KEY (day, scale, product, category, purpose, hour);
ALTER TABLE ONLY public.identity
    ADD CONSTRAINT identity_pkey PRIMARY KEY (scale);
ALTER TABLE ONLY public.imports
    ADD CONSTRAINT imports_pkey PRIMARY KEY (file);
ALTER TABLE ONLY public.ledger
    ADD CONSTRAINT ledger_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.ledger
    ADD CONSTRAINT ledger_uuid_key UNIQUE (uuid);
ALTER TABLE ONLY public.markdowns
    ADD CONSTRAINT markdowns_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.model_choices
    ADD CONSTRAINT model_choices_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.pins
    ADD CONSTRAINT pins_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.prices
    ADD CONSTRAINT prices_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.products
    ADD CONSTRAINT products_pkey PRIMARY KEY (code);
ALTER TABLE ONLY public.scales
    ADD CONSTRAINT scales_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.senders
    ADD CONSTRAINT senders_pkey PRIMARY KEY (role, scale);
CREATE INDEX ix_alerts_closed ON public.alerts USING btree (closed);
CREATE INDEX ix_changes_agreed ON public.changes USING btree (agreed);
CREATE INDEX ix_changes_key ON public.changes USING btree (subject, key);
CREATE INDEX ix_changes_place ON public.changes USING btree (place);
CREATE INDEX ix_changes_subject ON public.changes USING btree (subject, id);
CREATE UNIQUE INDEX ix_changes_uuid ON public.changes USING btree (uuid);
CREATE INDEX ix_day_tallies_empty ON public.day_tallies USING btree (labels) WHERE (labels = 0);
CREATE INDEX ix_examples_product ON public.examples USING btree (product);
CREATE INDEX ix_hour_tallies_empty ON public.hour_tallies USING btree (labels) WHERE (labels = 0);
CREATE INDEX ix_ledger_day ON public.ledger USING btree (kind, day);
CREATE INDEX ix_ledger_product ON public.ledger USING btree (day, product) WHERE (product IS NOT NULL);
CREATE INDEX ix_ledger_sale ON public.ledger USING btree (sale, kind, outcome);
CREATE INDEX ix_prices_product ON public.prices USING btree (product);
CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ledger FOR EACH STATEMENT EXECUTE FUNCTION public.refuse_change();
CREATE TRIGGER in_turn BEFORE INSERT ON public.changes FOR EACH STATEMENT EXECUTE FUNCTION public.take_turn();
CREATE TRIGGER own_sales_only AFTER INSERT ON public.ledger REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION public.refuse_others_sales();
CREATE TRIGGER tally AFTER INSERT ON public.ledger REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION public.tally();
ALTER TABLE ONLY public.examples
    ADD CONSTRAINT examples_product_fkey FOREIGN KEY (product) REFERENCES public.products(code);
ALTER TABLE ONLY public.markdowns
    ADD CONSTRAINT markdowns_product_fkey FOREIGN KEY (product) REFERENCES public.products(code);
ALTER TABLE ONLY public.prices
    ADD CONSTRAINT prices_product_fkey FOREIGN KEY (product) REFERENCES public.products(code);
ALTER TABLE public.ledger ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON public.ledger TO release4_scales USING ((scale IN ( SELECT senders.scale
   FROM public.senders
  WHERE (senders.role = CURRENT_USER))));
CREATE POLICY own ON public.scales FOR UPDATE TO release4_scales USING ((role = CURRENT_USER));
CREATE POLICY review ON public.ledger FOR SELECT TO release4_offices USING (true);
ALTER TABLE public.scales ENABLE ROW LEVEL SECURITY;
CREATE POLICY seen ON public.scales FOR SELECT TO release4_scales USING (true);
REVOKE CONNECT,TEMPORARY ON DATABASE release4 FROM PUBLIC;
GRANT CONNECT ON DATABASE release4 TO release4_scales;
GRANT USAGE ON SCHEMA public TO release4_scales;
REVOKE ALL ON FUNCTION public.refuse_change() FROM PUBLIC;
REVOKE ALL ON FUNCTION public.refuse_others_sales() FROM PUBLIC;
REVOKE ALL ON FUNCTION public.take_turn() FROM PUBLIC;
REVOKE ALL ON FUNCTION public.tally() FROM PUBLIC;
GRANT SELECT ON TABLE public.alembic_version TO release4_scales;
GRANT SELECT,INSERT ON TABLE public.alerts TO release4_scales;
GRANT UPDATE(closed) ON TABLE public.alerts TO release4_scales;
GRANT UPDATE(closed_by) ON TABLE public.alerts TO release4_scales;
GRANT SELECT ON TABLE public.changes TO release4_scales;
GRANT INSERT(uuid) ON TABLE public.changes TO release4_scales;
GRANT INSERT("time") ON TABLE public.changes TO release4_scales;
GRANT INSERT(author) ON TABLE public.changes TO release4_scales;
GRANT INSERT(subject) ON TABLE public.changes TO release4_scales;
GRANT INSERT(key) ON TABLE public.changes TO release4_scales;
GRANT INSERT(before) ON TABLE public.changes TO release4_scales;
GRANT INSERT(after) ON TABLE public.changes TO release4_scales;
GRANT INSERT(branch) ON TABLE public.changes TO release4_scales;
GRANT USAGE ON SEQUENCE public.changes_id_seq TO release4_scales;
GRANT SELECT ON TABLE public.day_tallies TO release4_offices;
GRANT SELECT,INSERT,DELETE ON TABLE public.files TO release4_scales;
GRANT SELECT ON TABLE public.hour_tallies TO release4_offices;
GRANT SELECT ON TABLE public.ledger TO release4_scales;
GRANT INSERT(uuid) ON TABLE public.ledger TO release4_scales;
GRANT INSERT(kind) ON TABLE public.ledger TO release4_scales;
GRANT INSERT(store) ON TABLE public.ledger TO release4_scales;
GRANT INSERT(scale) ON TABLE public.ledger TO release4_scales;
GRANT INSERT("time") ON TABLE public.ledger TO release4_scales;
GRANT INSERT(day) ON TABLE public.ledger TO release4_scales;
GRANT INSERT(sale) ON TABLE public.ledger TO release4_scales;
GRANT INSERT(outcome) ON TABLE public.ledger TO release4_scales;
GRANT INSERT(product) ON TABLE public.ledger TO release4_scales;
GRANT INSERT(total) ON TABLE public.ledger TO release4_scales;
GRANT INSERT(currency) ON TABLE public.ledger TO release4_scales;
GRANT INSERT(quantity) ON TABLE public.ledger TO release4_scales;
GRANT INSERT(unit) ON TABLE public.ledger TO release4_scales;
GRANT INSERT(details) ON TABLE public.ledger TO release4_scales;
GRANT INSERT(previous_hash) ON TABLE public.ledger TO release4_scales;
GRANT INSERT(hash) ON TABLE public.ledger TO release4_scales;
GRANT INSERT(utc_offset) ON TABLE public.ledger TO release4_scales;
GRANT USAGE ON SEQUENCE public.ledger_id_seq TO release4_scales;
GRANT SELECT ON TABLE public.scales TO release4_scales;
GRANT UPDATE(synced) ON TABLE public.scales TO release4_scales;
GRANT UPDATE(clock_ahead) ON TABLE public.scales TO release4_scales;
GRANT UPDATE(head) ON TABLE public.scales TO release4_scales;
GRANT UPDATE(faults) ON TABLE public.scales TO release4_scales;
GRANT SELECT ON TABLE public.senders TO release4_scales;
