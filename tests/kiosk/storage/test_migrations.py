"""The baseline migration makes the tables of release 0.4.0, and formats that cannot be upgraded are refused."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from kiosk.errors import UserError
from kiosk.hub.admin import set_up_hub
from kiosk.hub.connection import Hub
from kiosk.storage import schema
from kiosk.storage.database import Database
from kiosk.storage.store import Store
from kiosk.storage.upgrade import run_migrations
from testkit.paths import ROOT

RELEASED_STORE = Path(__file__).parent / "releases/0004/store.sql"
RELEASED_HUB = ROOT / "tests/kiosk/hub/releases/0004/hub.sql"

SQLITE_SCHEMA_QUERIES = [
    "SELECT version_num FROM alembic_version",
    "SELECT name, sql LIKE '%WITHOUT ROWID%' FROM sqlite_master WHERE type = 'table'",
    "SELECT name, sql FROM sqlite_master WHERE type IN ('index', 'trigger') AND name != 'tally'",
    "SELECT t.name, c.* FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'",
    "SELECT t.name, k.* FROM sqlite_master t, pragma_foreign_key_list(t.name) k WHERE t.type = 'table'",
    "SELECT i.name, c.* FROM sqlite_master i, pragma_index_info(i.name) c WHERE i.type = 'index'",
]
POSTGRESQL_SCHEMA_QUERIES = [
    "SELECT table_name, column_name, ordinal_position, data_type, is_nullable, column_default "
    "FROM information_schema.columns WHERE table_schema = 'public'",
    "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'",
    # From PostgreSQL 18 on, NOT NULL is listed here too.
    "SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint "
    "WHERE connamespace = 'public'::regnamespace AND contype != 'n'",
]


def read_schema(connection, queries):
    return [set(connection.execute(query).fetchall()) for query in queries]


def create_database(postgres):
    url = postgres.new_url()
    name = url.rpartition("/")[2]
    with postgres.as_superuser() as server:
        server.execute(f"CREATE DATABASE {name} OWNER owner TEMPLATE template0 ENCODING 'UTF8'")
    return url


def test_the_migrations_make_the_schema(store):
    with store.database.read() as connection:
        context = MigrationContext.configure(connection)
        assert context.get_current_revision() == schema.REVISION
        assert compare_metadata(context, schema.metadata) == []


def test_every_commit_is_flushed_to_the_disk(store):
    with store.database.read() as connection:
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2  # FULL


def test_the_baseline_makes_the_tables_of_a_released_store(tmp_path):
    with closing(Database(tmp_path / "baseline.sqlite")) as database, database.write() as connection:
        run_migrations(connection, "0004")

    with closing(sqlite3.connect(database.path)) as baseline, closing(sqlite3.connect(":memory:")) as released:
        released.executescript(RELEASED_STORE.read_text())
        assert read_schema(baseline, SQLITE_SCHEMA_QUERIES) == read_schema(released, SQLITE_SCHEMA_QUERIES)


def test_the_baseline_makes_the_tables_of_a_released_hub(postgres):
    baseline_url = create_database(postgres)
    with closing(Hub(baseline_url)) as hub, hub.write() as connection:
        run_migrations(connection, "0004")

    # The dump's tables, without its rows, roles, rights and triggers.
    definition = r"^(?:CREATE (?:TABLE|SEQUENCE|INDEX|UNIQUE INDEX)|ALTER TABLE ONLY) [^;]*;"
    statements = re.findall(definition, RELEASED_HUB.read_text(), re.MULTILINE)
    with psycopg.connect(baseline_url) as baseline, psycopg.connect(create_database(postgres)) as released:
        released.execute("\n".join(statements))
        assert read_schema(baseline, POSTGRESQL_SCHEMA_QUERIES) == read_schema(released, POSTGRESQL_SCHEMA_QUERIES)


@pytest.mark.parametrize(("revision", "cause"), [("0003", "before release 0.4.0"), ("9999", "newer")])
def test_a_store_that_is_too_old_or_too_new_is_left_as_it_is(store, revision, cause):
    def read_files():
        return {file: file.read_bytes() for file in store.folder.iterdir()}

    store.close()
    with closing(sqlite3.connect(store.paths.database)) as connection:
        connection.executescript(f"UPDATE alembic_version SET version_num = '{revision}'; PRAGMA journal_mode=DELETE")
    store.paths.settings.write_text("[of_another_release]")
    before = read_files()
    with pytest.raises(UserError, match=cause):
        Store(store.folder)
    assert read_files() == before


def test_a_hub_that_is_too_old_is_left_as_it_is(postgres):
    url = create_database(postgres)
    with closing(Hub(url)) as hub, hub.write() as connection:
        run_migrations(connection, "0004")
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '0003'")
    queries = [*POSTGRESQL_SCHEMA_QUERIES, "SELECT version_num FROM alembic_version"]
    with psycopg.connect(url, autocommit=True) as connection:
        before = read_schema(connection, queries)
        with pytest.raises(UserError, match=r"before release 0\.4\.0"):
            set_up_hub(url, dump_folder=None)
        assert read_schema(connection, queries) == before
