import json
import os
import random
import shutil
import subprocess
import sys
import threading
import time
import zipfile
from contextlib import closing
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import pytest

from kiosk.backup import archive
from kiosk.backup import nightly as backups
from kiosk.backup.archive import MANIFEST, write_backup
from kiosk.backup.audit import audit_store
from kiosk.backup.nightly import NightlyBackups
from kiosk.backup.restore import remove_abandoned_restores, restore_backup
from kiosk.errors import UserError
from kiosk.runtime import housekeeping
from kiosk.runtime.supervisor import Supervisor
from kiosk.storage.alerts import read_open_alerts
from kiosk.storage.catalog import read_products
from kiosk.storage.photos import ExampleSource, example_photo, read_examples, save_picture
from kiosk.storage.pins import has_manager_pin, set_pin
from kiosk.storage.store import Store
from testkit.paths import ROOT
from testkit.photos import add_example, scene
from testkit.products import APPLE, BANANA, add_products, with_settings
from testkit.sales import ledger_rows, review_sales, sell


def files_of(folder):
    wanted = (each for name in ("photos", "models") for each in (folder / name).rglob("*") if each.is_file())
    return {each.relative_to(folder): each.read_bytes() for each in (*wanted, folder / "settings.toml")}


def repacked(file, edit):
    with zipfile.ZipFile(file) as old, zipfile.ZipFile(copy := file.with_name("repacked.zip"), "w") as new:
        for name, data in edit({name: old.read(name) for name in old.namelist()}).items():
            new.writestr(name, data)
    return copy


@pytest.fixture
def backed_up(store, tmp_path):
    sell(store, BANANA, scene("banana"))
    add_example(store, "a", APPLE)
    add_example(store, "b", APPLE, ExampleSource.DOUBTFUL)
    save_picture(store, b"picture")
    set_pin(store, "1234")
    (store.folder / "models/20270101-a").mkdir(parents=True)
    (store.folder / "models/20270101-a/backbone.onnx").write_bytes(b"weights")
    write_backup(store, file := tmp_path / "store.zip")
    return file


@pytest.mark.parametrize(
    "edit", [None, lambda files: {f"my store/{name}": files[name] for name in files} | {"../evil": ""}]
)
def test_a_whole_store_moves(store, backed_up, tmp_path, edit):
    restore_backup(repacked(backed_up, edit) if edit else backed_up, tmp_path / "new")
    with closing(Store(tmp_path / "new")) as new:
        assert files_of(new.folder) == files_of(store.folder)
        assert len(files_of(new.folder)) == 6
        assert (ledger_rows(new), read_products(new), has_manager_pin(new)) == (
            ledger_rows(store),
            read_products(store),
            True,
        )
        sell(new, BANANA, None)
        assert (review_sales(new).counted.labels, audit_store(new).breaks) == (2, [])
    assert backed_up.stat().st_mode & 0o077 == 0
    assert not list(tmp_path.rglob("evil"))


def test_a_store_is_only_put_aside_when_asked_and_when_nothing_uses_it(store, backed_up):
    sell(store, APPLE, None)
    with pytest.raises(UserError, match="holds a store"):
        restore_backup(backed_up, store.folder)
    with pytest.raises(UserError, match="open"):
        restore_backup(backed_up, store.folder, replace=True)
    store.close()
    with store.lock_kiosk(), pytest.raises(UserError, match="already running"):
        restore_backup(backed_up, store.folder, replace=True)
    aside = restore_backup(backed_up, store.folder, replace=True)
    with closing(Store(store.folder)) as restored, closing(Store(aside)) as old:
        assert [review_sales(each).counted.labels for each in (restored, old)] == [1, 2]
        assert audit_store(restored).breaks == audit_store(old).breaks == []


def test_a_damaged_store_can_be_replaced(store, backed_up):
    store.close()
    store.database.path.write_bytes(b"rubbish" * 1000)
    restore_backup(backed_up, store.folder, replace=True)
    assert review_sales(store).counted.labels == 1


def test_a_bad_backup_is_refused_and_changes_nothing(store, backed_up, tmp_path):
    store.close()
    data, bad = backed_up.read_bytes(), tmp_path / "bad.zip"

    def of_revision(revision):
        return lambda files: files | {MANIFEST: json.dumps(json.loads(files[MANIFEST]) | {"revision": revision})}

    for content, cause in (
        (data[: len(data) // 2], "damaged"),
        (data.replace(b"weights", b"wEights"), "damaged"),
        (b"", "not a backup"),
        (repacked(backed_up, lambda files: {k: v for k, v in files.items() if "aaa" not in k}).read_bytes(), "damaged"),
        (repacked(backed_up, of_revision("9999")).read_bytes(), "newer"),
        (repacked(backed_up, of_revision("0003")).read_bytes(), "before release 0.4.0"),
    ):
        bad.write_bytes(content)
        before = sorted(store.folder.iterdir())
        with pytest.raises(UserError, match=cause):
            restore_backup(bad, store.folder, replace=True)
        assert sorted(store.folder.iterdir()) == before


def test_a_backup_made_while_selling_verifies(store, tmp_path):
    stop = threading.Event()

    def keep_selling():
        while not stop.is_set():
            sell(store, BANANA, None)

    (selling := threading.Thread(target=keep_selling)).start()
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


def test_seven_nights_are_kept_with_each_days_report_and_no_sale_photo(store, backed_up, tmp_path, monkeypatch):
    (stick := tmp_path / "stick").mkdir()
    (stick / "greengrocer-0000aaaa-2020-01-01.zip").write_text("another scale's")
    day, desk = ledger_rows(store)[0].day, NightlyBackups(store)
    for nights in range(10):
        monkeypatch.setattr(NightlyBackups, "night", day + timedelta(days=nights))
        newest = desk.back_up() if nights else desk.choose_folder(stick)
    assert (len(desk.list_backups()), len(list(stick.glob("*.zip"))), len(list(stick.glob("*.html")))) == (7, 8, 10)
    assert "2.66" in next(stick.glob(f"*{day}.html")).read_text()

    monkeypatch.setattr(NightlyBackups, "night", date(1970, 1, 2))
    assert desk.back_up().exists() and newest.exists()
    restore_backup(newest, tmp_path / "new")
    with closing(Store(tmp_path / "new")) as new:
        assert [each.id[0] for each in read_examples(new)] == ["a"]
        assert not (new.folder / "photos/sales").exists()


def test_staff_are_told_when_the_stick_is_out_until_a_backup_gets_there(make_store, tmp_path, monkeypatch):
    store = make_store(edit=with_settings(backup={"folder": str(stick := tmp_path / "stick")}))
    for name in "INTERVAL", "RETRY":
        monkeypatch.setattr(housekeeping, name, 0.01)

    def wait_for(done):
        deadline = time.monotonic() + 20
        while not done():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    housekeeping.start_backups(supervisor := Supervisor(store), store)
    try:
        wait_for(
            lambda: [each.kind for each in read_open_alerts(store) if "USB stick" in each.detail] == ["backup_failed"]
        )
        stick.mkdir()
        wait_for(lambda: not read_open_alerts(store))
    finally:
        supervisor.stop()
    assert sorted(each.suffix for each in stick.iterdir()) == [".html", ".zip"]


def test_an_empty_mount_point_is_not_a_stick(store, tmp_path, monkeypatch):
    (place := tmp_path / "media/stick").mkdir(parents=True)
    monkeypatch.setattr(backups, "_MOUNT_PLACES", [place.parent])
    with pytest.raises(UserError, match="plugged in"):
        NightlyBackups(store).choose_folder(place)
    assert NightlyBackups(store).chosen_folder is None


def test_a_nightly_backup_with_sales_that_the_store_lacks_is_never_replaced(store, backed_up):
    sell(store, APPLE, None)
    NightlyBackups(store).back_up()
    store.close()
    restore_backup(backed_up, store.folder, replace=True)
    NightlyBackups(store).back_up(force=True)
    assert sorted(each.head.entry for each in NightlyBackups(store).list_backups().values()) == [2, 4]
    assert "-kept-" in audit_store(store).breaks[0].witness


LATER_WORK = {
    "sale": lambda store: sell(store, APPLE, None),
    "price": lambda store: add_products(store, replace(APPLE, price=BANANA.price)),
    "example": lambda store: add_example(store, "c", BANANA),
    "picture": lambda store: save_picture(store, b"another picture"),
    "model": lambda store: shutil.copytree(store.folder / "models/20270101-a", store.folder / "models/20270102-a"),
}


@pytest.mark.parametrize("work", LATER_WORK)
def test_no_path_replaces_a_backup_that_holds_more(store, backed_up, tmp_path, work):
    LATER_WORK[work](store)
    (stick := tmp_path / "stick").mkdir()
    desk = NightlyBackups(store)
    files = [desk.save_as(tmp_path / "newer.zip", False), desk.save_as(stick, False), desk.choose_folder(stick)]
    newer = {file.read_bytes() for file in files}
    store.close()
    restore_backup(backed_up, store.folder, replace=True)
    with closing(Store(store.folder)) as restored:
        desk = NightlyBackups(restored)
        for place in tmp_path / "newer.zip", stick:
            with pytest.raises(UserError, match="that this store lacks"):
                desk.save_as(place, False)
        desk.choose_folder(stick)
        desk.save_as(backed_up, False)
    assert newer < {file.read_bytes() for file in tmp_path.rglob("*.zip")}


def test_rotation_keeps_the_backups_with_a_photo_that_the_store_has_lost(store, backed_up, monkeypatch):
    desk = NightlyBackups(store)
    first = desk.back_up().read_bytes()
    example_photo(store, "a" * 64).unlink()
    for day in range(1, 10):
        monkeypatch.setattr(NightlyBackups, "night", date(2100, 1, day))
        desk.back_up()
    kept = [file.read_bytes() for file in desk.list_backups()]
    assert first in kept
    assert len(kept) == 8


@pytest.mark.parametrize("content", ["text", "cut", "flipped", "foreign"])
def test_a_file_that_only_has_tonights_name_is_not_done(store, make_store, tmp_path, content):
    save_picture(store, b"picture")
    desk = NightlyBackups(store)
    file = desk.back_up()
    write_backup(make_store(), tmp_path / "foreign.zip")
    wrong = {
        "text": b"a note",
        "cut": file.read_bytes()[:-30],
        "flipped": file.read_bytes().replace(b"picturePK", b"pIcturePK"),
        "foreign": (tmp_path / "foreign.zip").read_bytes(),
    }[content]
    file.write_bytes(wrong)
    restore_backup(desk.back_up(), tmp_path / "new")
    assert files_of(tmp_path / "new") == files_of(store.folder)
    if content != "flipped":
        assert wrong in [other.read_bytes() for other in file.parent.glob("*.zip")]
    written = file.stat().st_ino
    assert (desk.back_up().stat().st_ino, audit_store(store).breaks) == (written, [])


@pytest.mark.parametrize("name", ["store0/store.sqlite", "store0/origin.state", "store0/photos/new.zip", "notes.zip"])
def test_a_backup_is_never_written_over_another_file(store, backed_up, tmp_path, name):
    (tmp_path / "notes.zip").write_text("a note")
    with pytest.raises(UserError, match=r"belongs to the store|not a backup of this store"):
        write_backup(store, tmp_path / name)


def test_a_zip_with_any_damage_is_refused_or_restores_rightly(store, backed_up, tmp_path):
    data = backed_up.read_bytes()
    chance = random.Random(0)
    directory = data.index(b"PK\x01\x02")
    versions = [data[:length] for length in chance.sample(range(len(data)), 10)]
    for place in [*range(45), *chance.sample(range(directory, len(data)), 50), *chance.sample(range(directory), 15)]:
        versions.append(data[:place] + bytes([data[place] ^ chance.randint(1, 255)]) + data[place + 1 :])
    for number, version in enumerate(versions):
        backed_up.write_bytes(version)
        folder = tmp_path / str(number)
        try:
            restore_backup(backed_up, folder)
        except UserError as error:
            assert str(backed_up) in str(error)
            assert not folder.exists()
        else:
            assert files_of(folder) == files_of(store.folder)


def test_a_restore_killed_at_any_step_leaves_the_old_store_to_a_second_one(store, backed_up, tmp_path, monkeypatch):
    sell(store, APPLE, None)
    store.close()
    states = []
    rename = Path.rename

    def copy_state_and_rename(path, target):
        states.append(shutil.copytree(store.folder, tmp_path / f"killed {len(states)}"))
        return rename(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", copy_state_and_rename)
        restore_backup(backed_up, store.folder, replace=True)
    assert len(states) > 10
    for folder in states:
        if not (folder / "store.sqlite").exists():
            with pytest.raises(UserError, match=r"interrupted.*restore FILE --replace"):
                Store(folder)
        aside = restore_backup(backed_up, folder, replace=True)
        with closing(Store(folder)) as restored, closing(Store(aside)) as old:
            assert [review_sales(one).counted.labels for one in (restored, old)] == [1, 2]
            assert files_of(aside) == files_of(folder)
        assert [*folder.glob(".restoring-*"), *folder.glob("replaced-*")] == [aside]


def test_the_draft_of_a_killed_restore_goes(store):
    (draft := store.folder / ".restoring-x7k2m9qa/photos/sales").mkdir(parents=True)
    remove_abandoned_restores(store.folder)
    assert not draft.parent.parent.exists()
    assert read_products(store)


def test_the_drafts_of_a_killed_backup_go_whatever_their_age(store, tmp_path, monkeypatch):
    (stick := tmp_path / "stick").mkdir()
    drafts = []

    def note_drafts(*_):
        drafts.extend(tmp_path.glob("*/.greengrocer-*.draft"))
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(archive, "_copy_database", note_drafts)
        NightlyBackups(store).choose_folder(stick)
    assert len(drafts) == 2
    in_use = stick / ".greengrocer-of-another-scale.draft"
    dated_ahead = stick / ".greengrocer-ahead.draft"
    for draft in *drafts, in_use, dated_ahead:
        draft.touch()
    os.utime(dated_ahead, (2**32, 2**32))
    NightlyBackups(store).choose_folder(stick)
    assert list(tmp_path.glob("*/.greengrocer-*")) == [in_use]


def test_on_a_full_disk_init_backup_and_restore_fail_cleanly(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = 'mount -t tmpfs -o size=2m tmpfs "$0" && "$@"'
    own_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, disk]
    if subprocess.run([*own_disk, "true"], capture_output=True).returncode:
        pytest.skip("this machine lets no process mount a disk of its own")
    script = f"from tests.storage.little_room import try_all; try_all({str(disk)!r})"
    done = subprocess.run([*own_disk, sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
