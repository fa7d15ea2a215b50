import hashlib
import shutil
from contextlib import closing
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from kiosk.errors import UserError
from kiosk.settings.file import new_settings_text
from kiosk.staff.parsing import parse_pin
from kiosk.storage import schema
from kiosk.storage.catalog import catalog_fingerprint, read_products
from kiosk.storage.pins import has_manager_pin, set_pin
from kiosk.storage.sale_photos import expire_sale_photos, sale_photo, save_sale_photo
from kiosk.storage.store import Store
from testkit.products import APPLE, PRODUCTS, add_products
from testkit.sales import sell


def edit_settings(store, old, new):
    file = store.folder / "settings.toml"
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_the_migrations_make_the_schema(store):
    with store.database.read() as connection:
        context = MigrationContext.configure(connection)
        assert context.get_current_revision() == schema.REVISION
        assert compare_metadata(context, schema.metadata) == []
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2  # FULL


def test_a_store_is_never_overwritten(store):
    with pytest.raises(UserError, match="already holds a store"):
        Store.create(store.folder, "")
    assert read_products(store) == list(PRODUCTS)


def test_a_damaged_database_is_named(store):
    store.close()
    store.database.path.write_bytes(b"rubbish" * 1000)
    with pytest.raises(UserError, match=r"store\.sqlite: file is not a database"):
        Store(store.folder)


DAMAGE = {
    "missing": lambda file: file.unlink(),
    "empty": lambda file: file.write_bytes(b""),
    "one byte": lambda file: file.write_bytes(file.read_bytes()[:1]),
    "cut short": lambda file: file.write_bytes(file.read_bytes()[: file.stat().st_size // 2]),
    "zeroed": lambda file: file.write_bytes(bytes(file.stat().st_size)),
    "overwritten": lambda file: file.write_bytes(b"\xff" * 4096),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(("name", "remedy"), [("store.sqlite", "restore FILE"), ("settings.toml", "out of a backup")])
def test_a_lost_file_is_named_with_its_remedy_and_the_rest_is_left(store, name, remedy, damage):
    def files():
        return {file.name: file.read_bytes() for file in store.folder.iterdir()}

    sell(store, APPLE, None)
    store.close()
    DAMAGE[damage](store.folder / name)
    before = files()
    with pytest.raises(UserError, match=f"(?s){name}.*{remedy}"):
        Store(store.folder)
    with pytest.raises(UserError, match="already holds a store"):
        Store.create(store.folder, new_settings_text("eu", "New"))
    assert files() == before


@pytest.mark.parametrize("name", ["kiosk.lock", "settings.toml", "store.sqlite-wal", "store.sqlite-shm"])
def test_a_folder_in_place_of_a_file_is_named_with_its_remedy(store, tmp_path, name):
    def start_kiosk():
        with closing(Store(store.folder)) as reopened, reopened.lock_kiosk():
            return read_products(reopened)

    store.close()
    settings = store.paths.settings.read_bytes()
    (store.folder / name).unlink(missing_ok=True)
    (store.folder / name).mkdir()
    with pytest.raises(UserError, match=f"{name} is a folder.*Move it out of the store"):
        start_kiosk()

    (store.folder / name).rename(tmp_path / "moved")
    store.paths.settings.write_bytes(settings)
    assert start_kiosk() == list(PRODUCTS)


def test_the_log_beside_an_emptied_database_is_kept(store, tmp_path):
    sell(store, APPLE, None)
    folder = shutil.copytree(store.folder, tmp_path / "after a crash")
    (folder / "store.sqlite").write_bytes(b"")
    with pytest.raises(UserError, match="is empty"):
        Store(folder)
    assert (folder / "store.sqlite-wal").stat().st_size > 0


@pytest.mark.parametrize("is_migrated", [False, True])
def test_a_half_made_store_takes_init(tmp_path, empty_database, is_migrated):
    (tmp_path / "store.sqlite").write_bytes(empty_database.read_bytes() if is_migrated else b"")
    if is_migrated:
        (tmp_path / "settings.toml").touch()
    with pytest.raises(UserError, match="greengrocer init"):
        Store(tmp_path)
    with closing(Store.create(tmp_path, new_settings_text("eu", "New"))) as store:
        assert store.settings.store.name == "New"


def test_every_edit_is_logged_and_only_edits(store):
    stamp = catalog_fingerprint(store)
    add_products(store, *PRODUCTS)
    assert catalog_fingerprint(store) == stamp
    add_products(store, replace(APPLE, name="Red apples", price=Decimal("4.10")))
    assert catalog_fingerprint(store) != stamp
    with store.database.read() as connection:
        *_, renamed, repriced = connection.execute(sa.select(schema.changes).order_by(schema.changes.c.id))
    assert (renamed.before["name"], renamed.after["name"], renamed.author) == ("Apples", "Red apples", "test")
    assert (repriced.key, repriced.after["amount"]) == (APPLE.code, "4.10")


def test_a_price_holds_for_its_period_and_store(store):
    noon = datetime(2030, 1, 1, 12, tzinfo=UTC)
    row = {"product": APPLE.code, "per": "kg", "currency": "EUR", "starts": noon, "ends": noon + timedelta(hours=1)}
    with store.database.write() as connection:
        connection.execute(schema.prices.insert(), row | {"amount": Decimal("2.00"), "store": store.id})
        connection.execute(schema.prices.insert(), row | {"amount": Decimal("1.00"), "store": "another"})
    prices = [str(read_products(store, noon + timedelta(minutes=later))[0].price) for later in (-1, 0, 59, 60)]
    assert prices == ["3.99", "2.00", "2.00", "3.99"]


def test_prices_are_never_read_in_another_currency(store):
    edit_settings(store, '"EUR"', '"JPY"')
    with closing(Store(store.folder)) as reopened, pytest.raises(UserError, match="prices are in EUR"):
        read_products(reopened)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"st-gs"', '"stgs"', 'scale.protocol: "stgs" is not one of st-gs, st-gs-and, toledo8217'),
        ("capacity =", "capasity =", "scale.capasity: no such setting"),
        ('"15 kg"', "15", "not a weight"),
        ('"23IIIIIPPPPPC"', '"23IIIIIPPPPC0"', "not a barcode pattern"),
        ('source = ""', 'source = "0"', "set platter"),
        ('"EUR"', '"EUR"\nprice_step = 0.001', "finer than EUR"),
        ('address = ""', 'address = "printer:port"', "printer.address"),
        ("# device", "port = 'COM4'\ndevice", "set only one of port and device"),
        ('"zpl"', '"epl"', "not one of zpl, tspl, escpos"),
        ('"23IIIIIPPPPPC"', '"germany"', "nor one of gs1, odoo"),
        ('"23IIIIIPPPPPC"', '"25IIIIVNNNNNC"', "barcode is for weighed goods"),
        ("width_mm = 58", "width_mm = 30\ngtin_barcode = 'databar'", "at least 40 mm wide"),
        ("[scale]", "[scale", "not valid TOML"),
    ],
)
def test_bad_settings_name_their_cause(store, old, new, cause):
    edit_settings(store, old, new)
    with pytest.raises(UserError, match=cause):
        Store(store.folder)


def test_settings_as_notepad_saves_them(store):
    file = store.folder / "settings.toml"
    file.write_text(file.read_text(), encoding="utf-8-sig", newline="\r\n")
    with closing(Store(store.folder)) as reopened:
        assert reopened.settings.rules == store.settings.rules


def test_there_is_no_pin_until_one_is_set_and_then_only_its_hash(store):
    assert not has_manager_pin(store)
    with pytest.raises(UserError):
        parse_pin("12")
    set_pin(store, parse_pin("739104\n"))
    assert has_manager_pin(store)
    with store.database.read() as connection:
        _, cost, block, lanes, salt, digest = connection.scalar(sa.select(schema.pins.c.hash)).split("$")
    assert hashlib.scrypt(b"739104", salt=bytes.fromhex(salt), n=int(cost), r=int(block), p=int(lanes)).hex() == digest


def test_sale_photos_last_thirty_days(store):
    days = [date(2030, 3, 1), date(2030, 3, 2)]
    for day in days:
        save_sale_photo(store, "a", day, b"jpeg")
    expire_sale_photos(store, date(2030, 3, 31))
    assert [sale_photo(store, "a", day).exists() for day in days] == [False, True]
