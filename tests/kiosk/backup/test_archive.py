"""A backup can be written while the store sells, and destroys nothing."""

import os
import shutil
import threading
from contextlib import closing
from dataclasses import replace

import pytest

from kiosk.backup import archive
from kiosk.backup.archive import write_backup
from kiosk.backup.audit import audit_store
from kiosk.backup.nightly import NightlyBackups
from kiosk.backup.restore import restore_backup
from kiosk.errors import UserError
from kiosk.storage.photos import save_picture
from kiosk.storage.store import Store
from testkit.photos import add_example
from testkit.products import APPLE, BANANA, add_products, with_settings
from testkit.sales import review_sales, sell


def test_a_backup_made_while_selling_verifies(store, tmp_path):
    stop = threading.Event()

    def keep_selling():
        while not stop.is_set():
            sell(store, BANANA, None)

    selling = threading.Thread(target=keep_selling)
    selling.start()
    try:
        for number in range(3):
            write_backup(store, tmp_path / "store.zip")
            restore_backup(tmp_path / "store.zip", tmp_path / str(number))
            with closing(Store(tmp_path / str(number))) as copy:
                assert audit_store(copy).breaks == []
    finally:
        stop.set()
        selling.join()
    assert review_sales(copy).counted.labels > 0
    copy.close()


LATER_WORK = {
    "sale": lambda store: sell(store, APPLE, None),
    "price": lambda store: add_products(store, replace(APPLE, price=BANANA.price)),
    "example": lambda store: add_example(store, "c", BANANA),
    "picture": lambda store: save_picture(store, b"another picture"),
    "model": lambda store: shutil.copytree(store.folder / "models/20270101-a", store.folder / "models/20270102-a"),
}


@pytest.mark.parametrize("work", LATER_WORK)
def test_a_backup_that_holds_more_than_the_store_is_never_replaced(store, backup_file, stick, tmp_path, work):
    LATER_WORK[work](store)
    backups = NightlyBackups(store)
    files = [
        backups.save_as(tmp_path / "newer.zip", with_sale_photos=False),
        backups.save_as(stick, with_sale_photos=False),
        backups.choose_folder(stick),
    ]
    newer = {file.read_bytes() for file in files}
    store.close()
    restore_backup(backup_file, store.folder, replace=True)
    with closing(Store(store.folder)) as restored:
        backups = NightlyBackups(restored)
        for target in tmp_path / "newer.zip", stick:
            with pytest.raises(UserError, match="that this store lacks"):
                backups.save_as(target, with_sale_photos=False)
        backups.choose_folder(stick)
        backups.save_as(backup_file, with_sale_photos=False)
    assert newer < {file.read_bytes() for file in tmp_path.rglob("*.zip")}


@pytest.mark.parametrize("name", ["store0/store.sqlite", "store0/origin.state", "store0/photos/new.zip", "notes.zip"])
def test_a_backup_is_never_written_over_another_file(store, backup_file, tmp_path, name):
    (tmp_path / "notes.zip").write_text("a note")
    with pytest.raises(UserError, match=r"belongs to the store|not a backup of this store"):
        write_backup(store, tmp_path / name)


def test_the_temp_files_of_a_killed_backup_are_deleted_whatever_their_age(store, stick, tmp_path, monkeypatch):
    temp_files = []

    def note_temp_files(*_):
        temp_files.extend(tmp_path.glob("*/.greengrocer-*.draft"))
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(archive, "_snapshot_database", note_temp_files)
        NightlyBackups(store).choose_folder(stick)
    assert len(temp_files) == 2
    in_use = stick / ".greengrocer-of-another-scale.draft"
    dated_ahead = stick / ".greengrocer-ahead.draft"
    for file in *temp_files, in_use, dated_ahead:
        file.touch()
    os.utime(dated_ahead, (2**32, 2**32))
    NightlyBackups(store).choose_folder(stick)
    assert list(tmp_path.glob("*/.greengrocer-*")) == [in_use]


def test_only_their_owner_can_read_the_files_with_the_hubs_password(make_store, stick, tmp_path):
    umask = os.umask(0)
    try:
        store = make_store(edit=with_settings(hub={"url": f"postgresql://scale:secret@/hub?host={tmp_path}"}))
        backups = NightlyBackups(store)
        files = [
            backups.back_up(),
            backups.choose_folder(stick),
            backups.save_as(tmp_path / "named.zip", with_sale_photos=False),
        ]
        restore_backup(files[0], tmp_path / "restored")
    finally:
        os.umask(umask)
    files += [store.paths.settings, tmp_path / "restored/settings.toml"]
    assert [b"secret" in file.read_bytes() for file in files] == [True] * 5
    assert [file.stat().st_mode & 0o777 for file in files] == [0o600] * 5
