"""A backup restores whole, or is refused with nothing changed."""

import json
import random
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from kiosk.backup.archive import MANIFEST_NAME
from kiosk.backup.audit import audit_store
from kiosk.backup.restore import remove_abandoned_restores, restore_backup
from kiosk.cli.setup import RegionChoice, init
from kiosk.errors import UserError
from kiosk.storage.catalog import read_products
from kiosk.storage.pins import has_manager_pin
from kiosk.storage.store import Store
from testkit.backups import read_store_files, repack
from testkit.products import APPLE, BANANA
from testkit.sales import ledger_rows, review_sales, sell


def zip_inside_a_folder(members):
    """Repack as a file manager does, and add a name that leads out of the store."""
    return {f"my store/{name}": content for name, content in members.items()} | {"../evil": ""}


@pytest.mark.parametrize("edit", [None, zip_inside_a_folder])
def test_a_whole_store_moves(store, backup_file, tmp_path, edit):
    restore_backup(repack(backup_file, edit) if edit else backup_file, tmp_path / "new")
    with closing(Store(tmp_path / "new")) as new:
        assert read_store_files(new.folder) == read_store_files(store.folder)
        assert len(read_store_files(new.folder)) == 6
        assert ledger_rows(new) == ledger_rows(store)
        assert read_products(new) == read_products(store)
        assert has_manager_pin(new)

        sell(new, BANANA, None)
        assert review_sales(new).counted.labels == 2
        assert audit_store(new).breaks == []
    assert backup_file.stat().st_mode & 0o077 == 0
    assert not list(tmp_path.rglob("evil"))


def test_a_store_is_only_put_aside_when_asked_and_when_nothing_uses_it(store, backup_file):
    sell(store, APPLE, None)
    with pytest.raises(UserError, match="holds a store"):
        restore_backup(backup_file, store.folder)
    with pytest.raises(UserError, match="open"):
        restore_backup(backup_file, store.folder, replace=True)
    store.close()
    with store.lock_kiosk(), pytest.raises(UserError, match="already running"):
        restore_backup(backup_file, store.folder, replace=True)
    replaced = restore_backup(backup_file, store.folder, replace=True)
    with closing(Store(store.folder)) as restored, closing(Store(replaced)) as old:
        assert review_sales(restored).counted.labels == 1
        assert review_sales(old).counted.labels == 2
        assert audit_store(restored).breaks == audit_store(old).breaks == []


def test_a_damaged_store_can_be_replaced(store, backup_file):
    store.close()
    store.paths.database.write_bytes(b"rubbish" * 1000)
    restore_backup(backup_file, store.folder, replace=True)
    assert review_sales(store).counted.labels == 1


def cut_in_half(file):
    return file.read_bytes()[: file.stat().st_size // 2]


def without_an_example(file):
    def edit(members):
        return {name: content for name, content in members.items() if "aaa" not in name}

    return repack(file, edit).read_bytes()


def with_revision(file, revision):
    def edit(members):
        manifest = json.loads(members[MANIFEST_NAME]) | {"revision": revision}
        return members | {MANIFEST_NAME: json.dumps(manifest)}

    return repack(file, edit).read_bytes()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        pytest.param(cut_in_half, "damaged", id="cut"),
        pytest.param(lambda file: file.read_bytes().replace(b"weights", b"wEights"), "damaged", id="changed byte"),
        pytest.param(lambda file: b"", "not a backup", id="empty"),
        pytest.param(without_an_example, "damaged", id="incomplete"),
        pytest.param(lambda file: with_revision(file, "9999"), "newer", id="too new"),
        pytest.param(lambda file: with_revision(file, "0003"), "before release 0.4.0", id="too old"),
    ],
)
def test_a_bad_backup_is_refused_and_changes_nothing(store, backup_file, spoil, cause):
    store.close()
    backup_file.write_bytes(spoil(backup_file))
    before = sorted(store.folder.iterdir())
    with pytest.raises(UserError, match=cause):
        restore_backup(backup_file, store.folder, replace=True)
    assert sorted(store.folder.iterdir()) == before


def damaged_versions(data):
    """Yield a zip file cut short, or with one byte changed in its first header, its directory or anywhere else."""
    rng = random.Random(0)
    for length in rng.sample(range(len(data)), 10):
        yield data[:length]
    directory = data.index(b"PK\x01\x02")
    for offset in [*range(45), *rng.sample(range(directory, len(data)), 50), *rng.sample(range(directory), 15)]:
        damaged = bytearray(data)
        damaged[offset] ^= rng.randint(1, 255)
        yield damaged


def test_a_zip_with_any_damage_is_refused_or_restores_correctly(store, backup_file, tmp_path):
    for number, damaged in enumerate(damaged_versions(backup_file.read_bytes())):
        backup_file.write_bytes(damaged)
        folder = tmp_path / str(number)
        try:
            restore_backup(backup_file, folder)
        except UserError as error:
            assert str(backup_file) in str(error)
            assert not folder.exists()
        else:
            assert read_store_files(folder) == read_store_files(store.folder)


def test_a_restore_killed_at_any_step_leaves_the_old_store_to_a_second_one(store, backup_file, tmp_path, monkeypatch):
    sell(store, APPLE, None)
    store.close()
    states = []
    rename = Path.rename

    def copy_state_and_rename(path, target):
        states.append(shutil.copytree(store.folder, tmp_path / f"killed {len(states)}"))
        return rename(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", copy_state_and_rename)
        restore_backup(backup_file, store.folder, replace=True)
    assert len(states) > 10
    for folder in states:
        if not (folder / "store.sqlite").exists():
            with pytest.raises(UserError, match=r"interrupted.*restore FILE --replace"):
                Store(folder)
        replaced = restore_backup(backup_file, folder, replace=True)
        with closing(Store(folder)) as restored, closing(Store(replaced)) as old:
            assert review_sales(restored).counted.labels == 1
            assert review_sales(old).counted.labels == 2
            assert read_store_files(replaced) == read_store_files(folder)
        assert [*folder.glob(".restoring-*"), *folder.glob("replaced-*")] == [replaced]


def test_the_draft_of_a_killed_restore_is_deleted(store):
    draft = store.paths.restore_draft("x7k2m9qa")
    (draft / "photos/sales").mkdir(parents=True)
    remove_abandoned_restores(store.folder)
    assert not draft.exists()
    assert read_products(store)


@pytest.mark.parametrize("place", ["cache", "photos/new"])
def test_no_store_is_made_in_another_stores_own_folders(store, backup_file, place):
    before = set(store.folder.rglob("*"))
    with pytest.raises(UserError, match="belongs to the store"):
        restore_backup(backup_file, store.folder / place)
    with pytest.raises(UserError, match="belongs to the store"):
        init(RegionChoice.CN, folder=store.folder / place)
    assert set(store.folder.rglob("*")) == before
