"""Backups, reports and the expiry of photos under a clock that is or was wrong."""

import hashlib
from contextlib import closing
from datetime import UTC, date, datetime, timedelta

import pytest

from kiosk.backup.archive import read_manifest, write_backup
from kiosk.backup.nightly import NightlyBackups
from kiosk.backup.restore import restore_backup
from kiosk.storage.clock import ClockStatus
from kiosk.storage.hash_chain import read_head
from kiosk.storage.photos import Example, ExampleSource, save_example_photo, save_examples
from kiosk.storage.sale_photos import expire_sale_photos, save_sale_photo
from kiosk.storage.store import Store
from testkit.pc_clock import simulated_pc_clock
from testkit.photos import add_example, scene
from testkit.products import APPLE, BANANA, with_settings
from testkit.sales import sell

START = datetime(2027, 3, 1, 9, tzinfo=UTC)
DAY = timedelta(days=1)
YEAR = 365 * DAY


@pytest.fixture
def clock():
    with simulated_pc_clock(START, tick=True) as pc:
        yield pc


@pytest.fixture
def store(clock, make_store):
    return make_store(edit=with_settings(store={"time_zone": "UTC"}))


def set_time(store, clock, moment):
    """Set the PC's clock, and tell the store that it is right."""
    clock.step_to(moment)
    store.clock.set(None)


def save_photos(store, moment):
    """Save a sale's photo and the doubtful example made from it, and return their files."""
    example_id = hashlib.sha256(b"jpeg").hexdigest()
    save_sale_photo(store, "sale", moment.date(), b"jpeg")
    save_example_photo(store, example_id, b"jpeg")
    save_examples(store, [Example(example_id, APPLE.code, ExampleSource.DOUBTFUL, "sale", moment)], "test")
    return [store.paths.sale_photo("sale", moment.date()), store.paths.example_photo(example_id)]


def left_after_expiry(store, photos):
    expire_sale_photos(store, store.today())
    return sum(photo.exists() for photo in photos)


def test_the_last_seven_backups_written_are_kept_even_if_others_are_dated_a_year_ahead(store, clock):
    backups = NightlyBackups(store)
    written = []
    for day in range(14):
        set_time(store, clock, START + day * DAY + (YEAR if day < 7 else timedelta()))
        written.append(backups.back_up())
        assert list(backups.list_backups()) == written[::-1][:7]
    assert len(list(backups.folder.glob("*.zip"))) == 7


def test_a_clock_that_was_a_day_ahead_skips_no_backup_and_no_report(store, clock):
    backups = NightlyBackups(store)
    set_time(store, clock, START + DAY)
    backups.back_up()
    set_time(store, clock, START)
    sell(store, BANANA, None)
    clock.wait_until(START + DAY)
    assert read_manifest(backups.back_up()).head == read_head(store.folder)
    report = next(backups.folder.glob(f"*{START.date()}.html"))
    assert "2.66" in report.read_text()

    written = report.stat().st_ino
    sell(store, APPLE, None)
    backups.back_up(force=True)
    assert report.stat().st_ino == written


def test_a_report_of_half_a_day_is_written_again(store, clock):
    sell(store, BANANA, None)
    set_time(store, clock, START + DAY)
    NightlyBackups(store).back_up()
    set_time(store, clock, START)
    sell(store, APPLE, None)
    clock.wait_until(START + DAY)
    NightlyBackups(store).back_up()
    assert "4.66" in next(store.folder.glob(f"backups/*{START.date()}.html")).read_text()


def test_a_damaged_report_is_written_again(store, clock):
    sell(store, BANANA, None)
    clock.wait(DAY)
    NightlyBackups(store).back_up()
    report = next(store.folder.glob(f"backups/*{START.date()}.html"))
    report.write_bytes(b"\xff" * 100)
    NightlyBackups(store).back_up()
    assert "2.66" in report.read_text()


def test_photos_dated_ahead_last_thirty_days_from_now(store, clock):
    photos = save_photos(store, START + YEAR)
    for days, left in (0, 2), (29, 2), (30, 0):
        clock.wait_until(START + days * DAY)
        assert left_after_expiry(store, photos) == left


def test_no_photo_expires_early_while_the_clock_is_wrong(store, clock):
    photos = save_photos(store, START)
    set_time(store, clock, START + YEAR)
    clock.step_to(START + DAY)  # the PC is put right, and the store cannot know which time to believe
    assert store.clock.read().status is ClockStatus.WRONG
    for day in range(30):
        assert left_after_expiry(store, photos) == 2
        save_sale_photo(store, "later", date(2028, 1, 1) + day * DAY, b"jpeg")
    assert left_after_expiry(store, photos) == 0


@pytest.mark.parametrize("is_damaged", [False, True])
def test_the_photos_of_a_replaced_store_expire_and_its_examples_stay(store, clock, tmp_path, is_damaged):
    write_backup(store, tmp_path / "store.zip")
    sell(store, BANANA, scene("banana"))
    save_photos(store, START)
    add_example(store, "b", APPLE)
    store.close()
    if is_damaged:
        store.database.path.write_bytes(b"rubbish" * 1000)
    aside = restore_backup(tmp_path / "store.zip", store.folder, replace=True)
    photos = list(aside.rglob("*.jpg"))
    with closing(Store(store.folder)) as restored:
        assert left_after_expiry(restored, photos) == 4
        clock.wait(30 * DAY)
        assert left_after_expiry(restored, photos) == 1
    assert [photo.stem for photo in aside.rglob("*.jpg")] == ["b" * 64]
