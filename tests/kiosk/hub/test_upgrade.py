"""A hub and its members as release 0.4.0 left them, and a hub whose PostgreSQL was upgraded."""

import gzip
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from kiosk.hub.admin import set_up_hub
from kiosk.hub.connection import HubError
from kiosk.hub.join import remove_member
from kiosk.storage.catalog import (
    read_selling_products,
)
from kiosk.storage.photos import (
    read_examples,
)
from kiosk.storage.store import Store
from testkit.hub import alerts_of, audit_messages, sync
from testkit.paths import ROOT
from testkit.postgres import OWNER, find_postgres_programs
from testkit.sales import review_sales

RELEASE = Path(__file__).parent / "releases" / "0004"
TABLES = "ledger", "changes", "files", "scales", "senders", "day_tallies"


@pytest.fixture
def old_hub(postgres, tmp_path):
    dump = (RELEASE / "hub.sql").read_text()
    # So that it loads into any PostgreSQL from 14 on.
    (tmp_path / "hub.sql").write_text(re.sub(" GRANTED BY owner| LOCALE_PROVIDER = libc", "", dump))
    postgres.psql("--file", tmp_path / "hub.sql")
    yield f"postgresql://{OWNER}@127.0.0.1:{postgres.port}/release4"
    with postgres.as_superuser() as server:
        server.execute("DROP DATABASE release4 (FORCE)")
        for (role,) in server.execute("SELECT rolname FROM pg_roles WHERE rolname LIKE 'release4%'").fetchall():
            server.execute(f"DROP ROLE {role.decode()}")


@pytest.fixture
def old_stores(postgres, tmp_path):
    stores = []
    for name in "one", "two", "office":
        folder = shutil.copytree(RELEASE / name, tmp_path / name)
        with closing(sqlite3.connect(folder / "store.sqlite")) as database:
            database.executescript((folder / "store.sql").read_text())
        settings = folder / "settings.toml"
        settings.write_text(settings.read_text().replace(":5432/", f":{postgres.port}/"))
        store = Store(folder)
        stores.append(store)
        photo = store.paths.example_photo("a" * 64)
        photo.parent.mkdir(parents=True)
        photo.write_bytes(b"a" * 1000)
    yield stores
    for store in stores:
        store.close()


def contents(url):
    with psycopg.connect(url) as hub:
        return {table: sorted(map(str, hub.execute(f"SELECT * FROM {table}"))) for table in TABLES}


def grant_roles(postgres, database):
    script = ROOT / "deploy" / "hub" / "grant-roles.sql"
    postgres.psql("--set", "owner=owner", "--set", f"database={database}", "--file", script)


def test_a_hub_of_0_4_0_is_dumped_and_upgraded_and_loses_nothing(old_hub, old_stores, greengrocer):
    one, two, office = old_stores
    before = contents(old_hub)
    greengrocer.environment["PATH"] = str(find_postgres_programs())
    (result,) = greengrocer.json("hub", "init", old_hub)
    dump = Path(result["dump"])
    assert dump.parent == greengrocer.folder
    assert dump.stat().st_mode & 0o077 == 0
    assert re.search(r"COPY public.alembic_version .*\n0004\n", gzip.decompress(dump.read_bytes()).decode())
    assert contents(old_hub) == before
    assert set_up_hub(old_hub) is None

    assert [sync(store).entries_sent for store in old_stores] == [0, 2, 0]
    assert contents(old_hub)["changes"] == before["changes"]

    def offered(store):
        return {product.code: str(product.price) for product in read_selling_products(store) if product.is_offered}

    assert offered(one) == {"00101": "1.50", "3001": "3.99", "4011": "2.66", "4046": "1.49", "4562": "0.80"}
    assert offered(two) == {"00101": "1.50", "3001": "3.00", "4011": "5.32", "4562": "0.99"}
    assert alerts_of(two) == [("backup_failed", ""), ("duplicate_code", "101")]
    assert review_sales(office).counted.labels == 4
    for store in old_stores:
        assert len(read_examples(store)) == 1
        breaks, _notes = audit_messages(store)
        assert breaks == []


def test_a_bad_change_that_0_4_0_took_is_taken_out_again(old_hub, old_stores):
    one = old_stores[0]
    update_change = "UPDATE changes SET after = {} WHERE key = '4562@High Street'"
    with_bad_unit = """replace(CAST(after AS text), '"kg"', '"sack"')"""
    with psycopg.connect(old_hub) as hub:
        hub.execute(update_change.format(f"{with_bad_unit}::json"))
    with one.database.write() as connection:
        connection.exec_driver_sql(update_change.format(with_bad_unit))
        connection.exec_driver_sql("UPDATE prices SET per = 'sack' WHERE store = 'High Street'")
    set_up_hub(old_hub, dump_folder=None)
    sync(one)
    assert str(read_selling_products(one)[-1].price) == "0.99"
    assert ("change_refused", "received") in alerts_of(one)


def test_without_a_dump_nothing_is_upgraded(old_hub, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(HubError, match=r"not upgraded.*pg_dump.*--no-dump"):
        set_up_hub(old_hub)
    with psycopg.connect(old_hub) as hub:
        assert hub.execute("SELECT version_num FROM alembic_version").fetchall() == [("0004",)]
    assert [file.name for file in tmp_path.iterdir()] == ["hub.sql"]


def test_the_owner_manages_roles_that_it_did_not_make_on_this_server(old_hub, old_stores, postgres):
    """As after pg_upgrade. Before PostgreSQL 16 the script has nothing to grant, and must only run."""
    for _ in range(2):
        grant_roles(postgres, "release4")
    set_up_hub(old_hub, dump_folder=None)
    remove_member(old_hub, "Two")
    with pytest.raises(HubError, match="was removed"):
        sync(old_stores[1])
