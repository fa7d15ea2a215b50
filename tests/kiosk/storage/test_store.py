"""Opening and creating a store, and what is said when that fails."""

import hashlib
import shutil
from contextlib import closing
from datetime import date

import pytest
import sqlalchemy as sa

from kiosk.errors import UserError
from kiosk.settings.file import new_settings_text
from kiosk.staff.parsing import parse_pin
from kiosk.storage import schema
from kiosk.storage.catalog import read_products
from kiosk.storage.paths import StorePaths
from kiosk.storage.pins import has_manager_pin, set_pin
from kiosk.storage.sale_photos import expire_sale_photos, save_sale_photo
from kiosk.storage.store import Store
from testkit.products import APPLE, PRODUCTS, with_settings
from testkit.sales import sell


def edit_settings(store, old, new):
    file = store.paths.settings
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_a_store_is_never_overwritten(store):
    with pytest.raises(UserError, match="already holds a store"):
        Store.create(store.folder, "")
    assert read_products(store) == list(PRODUCTS)


def test_a_damaged_database_is_named(store):
    store.close()
    store.paths.database.write_bytes(b"rubbish" * 1000)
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
    def read_files():
        return {file.name: file.read_bytes() for file in store.folder.iterdir()}

    sell(store, APPLE, None)
    store.close()
    DAMAGE[damage](store.folder / name)
    before = read_files()
    with pytest.raises(UserError, match=f"(?s){name}.*{remedy}"):
        Store(store.folder)
    with pytest.raises(UserError, match="already holds a store"):
        Store.create(store.folder, new_settings_text("eu", "New"))
    assert read_files() == before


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
def test_a_half_made_store_can_be_created_again(tmp_path, empty_database, is_migrated):
    (tmp_path / "store.sqlite").write_bytes(empty_database.read_bytes() if is_migrated else b"")
    if is_migrated:
        (tmp_path / "settings.toml").touch()
    with pytest.raises(UserError, match="greengrocer init"):
        Store(tmp_path)
    with closing(Store.create(tmp_path, new_settings_text("eu", "New"))) as store:
        assert store.settings.store.name == "New"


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


def test_settings_are_read_as_notepad_saves_them(store):
    file = store.paths.settings
    file.write_text(file.read_text(), encoding="utf-8-sig", newline="\r\n")
    with closing(Store(store.folder)) as reopened:
        assert reopened.settings.rules == store.settings.rules


def test_settings_with_a_hubs_password_are_made_private_again(make_store, tmp_path):
    store = make_store(edit=with_settings(hub={"url": f"postgresql://scale:secret@/hub?host={tmp_path}"}))
    store.paths.settings.chmod(0o644)
    Store(store.folder).close()
    assert store.paths.settings.stat().st_mode & 0o777 == 0o600


def test_a_store_reserves_the_name_of_each_of_its_files(store):
    names = [name for name, member in vars(StorePaths).items() if isinstance(member, property)]
    top_level = {getattr(store.paths, name).relative_to(store.folder).parts[0] for name in names}
    assert {name for name in top_level if not store.paths.owns(name)} == {"backups", "screenshots"}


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
    assert [store.paths.sale_photo("a", day).exists() for day in days] == [False, True]


def test_the_oldest_sale_photos_go_when_the_budget_is_spent(make_store):
    store = make_store(edit=with_settings(sale_photos={"megabytes": 1}))
    for day in range(1, 6):
        save_sale_photo(store, f"sale {day}", date(2030, 3, day), bytes(300_000))
    expire_sale_photos(store, date(2030, 3, 6))
    assert sorted(photo.stem for photo in store.paths.find_sale_photos()) == ["sale 3", "sale 4", "sale 5"]
