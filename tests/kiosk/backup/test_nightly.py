"""The nightly backups rotate, and never take with them what the store lacks."""

import time
from contextlib import closing
from datetime import date, timedelta

import pytest

from kiosk.backup import nightly
from kiosk.backup.archive import write_backup
from kiosk.backup.audit import audit_store
from kiosk.backup.nightly import NightlyBackups
from kiosk.backup.restore import restore_backup
from kiosk.errors import UserError
from kiosk.runtime import housekeeping
from kiosk.runtime.supervisor import Supervisor
from kiosk.storage.alerts import AlertKind, read_open_alerts
from kiosk.storage.photos import read_examples, save_picture
from kiosk.storage.store import Store
from testkit.backups import read_store_files
from testkit.products import APPLE, BANANA, with_settings
from testkit.sales import ledger_rows, sell


def wait_for(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_seven_backups_and_every_report_are_kept(store, stick, monkeypatch):
    sell(store, BANANA, None)
    (stick / "greengrocer-0000aaaa-2020-01-01.zip").write_text("another scale's")
    day_of_sale = ledger_rows(store)[0].day
    backups = NightlyBackups(store)
    monkeypatch.setattr(NightlyBackups, "night", day_of_sale)
    backups.choose_folder(stick)
    for nights in range(1, 10):
        monkeypatch.setattr(NightlyBackups, "night", day_of_sale + timedelta(days=nights))
        backups.back_up()
    assert len(backups.list_backups()) == 7
    assert len(list(stick.glob("*.zip"))) == 8
    assert len(list(stick.glob("*.html"))) == 10
    assert "2.66" in next(stick.glob(f"*{day_of_sale}.html")).read_text()

    newest = backups.back_up()
    monkeypatch.setattr(NightlyBackups, "night", date(1970, 1, 2))
    assert backups.back_up().exists()
    assert newest.exists()


def test_a_nightly_backup_has_no_sale_photo_and_no_doubtful_example(store, backup_file, tmp_path):
    restore_backup(NightlyBackups(store).back_up(), tmp_path / "new")
    with closing(Store(tmp_path / "new")) as new:
        assert [example.id for example in read_examples(new)] == ["a" * 64]
        assert not new.paths.sale_photos.exists()


def test_staff_are_told_when_the_stick_is_out_until_a_backup_gets_there(make_store, tmp_path, monkeypatch):
    stick = tmp_path / "stick"
    store = make_store(edit=with_settings(backup={"folder": str(stick)}))
    monkeypatch.setattr(housekeeping, "BACKUP_INTERVAL", 0.01)
    monkeypatch.setattr(housekeeping, "BACKUP_RETRY", 0.01)

    def alerts_about_the_stick():
        return [alert.kind for alert in read_open_alerts(store) if "USB stick" in alert.detail]

    supervisor = Supervisor(store)
    housekeeping.start_backups(supervisor, store)
    try:
        wait_for(lambda: alerts_about_the_stick() == [AlertKind.BACKUP_FAILED])
        stick.mkdir()
        wait_for(lambda: not read_open_alerts(store))
    finally:
        supervisor.stop()
    assert sorted(file.suffix for file in stick.iterdir()) == [".html", ".zip"]


def test_an_empty_mount_point_is_not_a_stick(store, tmp_path, monkeypatch):
    mount_point = tmp_path / "media/stick"
    mount_point.mkdir(parents=True)
    monkeypatch.setattr(nightly, "MOUNT_ROOTS", [mount_point.parent])
    with pytest.raises(UserError, match="plugged in"):
        NightlyBackups(store).choose_folder(mount_point)
    assert NightlyBackups(store).chosen_folder is None


def test_a_nightly_backup_with_sales_that_the_store_lacks_is_never_replaced(store, backup_file):
    sell(store, APPLE, None)
    NightlyBackups(store).back_up()
    store.close()
    restore_backup(backup_file, store.folder, replace=True)
    NightlyBackups(store).back_up(force=True)
    assert sorted(manifest.head.entry for manifest in NightlyBackups(store).list_backups().values()) == [2, 4]
    assert "-kept-" in audit_store(store).breaks[0].witness


def test_rotation_keeps_the_backups_with_a_photo_that_the_store_has_lost(store, backup_file, monkeypatch):
    backups = NightlyBackups(store)
    first = backups.back_up().read_bytes()
    store.paths.example_photo("a" * 64).unlink()
    for day in range(1, 10):
        monkeypatch.setattr(NightlyBackups, "night", date(2100, 1, day))
        backups.back_up()
    contents = [file.read_bytes() for file in backups.list_backups()]
    assert first in contents
    assert len(contents) == 8


@pytest.mark.parametrize("content", ["text", "cut", "flipped", "foreign"])
def test_a_file_that_only_has_tonights_name_does_not_count_as_the_backup(store, make_store, tmp_path, content):
    save_picture(store, b"picture")
    backups = NightlyBackups(store)
    file = backups.back_up()
    write_backup(make_store(), tmp_path / "foreign.zip")
    wrong = {
        "text": b"a note",
        "cut": file.read_bytes()[:-30],
        "flipped": file.read_bytes().replace(b"picturePK", b"pIcturePK"),
        "foreign": (tmp_path / "foreign.zip").read_bytes(),
    }[content]
    file.write_bytes(wrong)
    restore_backup(backups.back_up(), tmp_path / "new")
    assert read_store_files(tmp_path / "new") == read_store_files(store.folder)
    if content != "flipped":
        assert wrong in [other.read_bytes() for other in file.parent.glob("*.zip")]
    inode = file.stat().st_ino
    assert backups.back_up().stat().st_ino == inode  # the new one is not written again
    assert audit_store(store).breaks == []
