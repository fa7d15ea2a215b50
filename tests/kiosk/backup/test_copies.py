"""A copy of a store touches neither the original's backups nor its hub, until it takes over.

A second original, which does not know that it is a copy, still leaves the first one's backups alone.
"""

import select
import shutil
import socket
import time
import zipfile
from contextlib import closing
from dataclasses import replace
from datetime import date, timedelta

import pytest

from kiosk.backup import archive
from kiosk.backup.archive import read_manifest, write_backup
from kiosk.backup.nightly import NightlyBackups
from kiosk.backup.restore import restore_backup
from kiosk.errors import UserError
from kiosk.runtime.housekeeping import start_backups
from kiosk.runtime.supervisor import Supervisor
from kiosk.setup.doctor import check_backup, check_hub
from kiosk.storage.alerts import AlertKind, read_open_alerts
from kiosk.storage.photos import ExampleSource
from kiosk.storage.store import Store
from testkit.backups import clone_store, opens_as_copy
from testkit.hub import price_of
from testkit.photos import add_example
from testkit.products import APPLE, BANANA, PRODUCTS, add_products, with_settings
from testkit.sales import ledger_rows, sell


@pytest.fixture
def original(make_store, stick, tmp_path):
    """A closed store with a backup folder and a hub, which is backed up as store.zip."""
    store = make_store(
        edit=with_settings(backup={"folder": str(stick)}, hub={"url": f"postgresql:///hub?host={tmp_path}"})
    )
    write_backup(store, tmp_path / "store.zip")
    store.close()
    return store


@pytest.fixture
def trial(original, tmp_path):
    """An open copy of `original`, restored from its backup."""
    restore_backup(tmp_path / "store.zip", tmp_path / "trial")
    with closing(Store(tmp_path / "trial")) as store:
        yield store


def test_a_folder_that_was_copied_or_unzipped_is_a_copy_for_good(original, tmp_path):
    copy = shutil.copytree(original.folder, tmp_path / "copy")
    with zipfile.ZipFile(tmp_path / "store.zip") as archive:
        archive.extractall(tmp_path / "unzipped")
    assert [opens_as_copy(folder) for folder in (copy, tmp_path / "unzipped", original.folder)] == [True, True, False]
    shutil.rmtree(original.folder)
    assert opens_as_copy(copy.rename(original.folder))


def test_restoring_over_a_store_that_was_superseded_makes_a_copy(original, tmp_path):
    renamed = original.folder.rename(tmp_path / "renamed")
    shutil.copytree(renamed, original.folder)
    restore_backup(tmp_path / "store.zip", renamed, replace=True)
    assert [opens_as_copy(renamed), opens_as_copy(original.folder)] == [True, False]


def test_a_damaged_store_without_a_note_is_known_by_what_is_left_of_it(original, make_store, tmp_path):
    other = make_store()
    other.close()
    shutil.copy(original.folder / "settings.toml", other.folder)  # as the scales of one branch have
    for store in original, other:
        store.paths.origin_state.unlink()
        with store.paths.database.open("r+b") as database:
            database.write(bytes(4096))
        restore_backup(tmp_path / "store.zip", store.folder, replace=True)
    assert [opens_as_copy(original.folder), opens_as_copy(other.folder)] == [False, True]


@pytest.mark.parametrize("damage", [None, b"", b"\xff" * 100, b"{}"])
def test_a_lost_note_changes_neither_original_nor_copy(original, trial, damage):
    for store in original, trial:
        store.paths.origin_state.unlink()
        if damage is not None:
            store.paths.origin_state.write_bytes(damage)
    assert [opens_as_copy(original.folder), opens_as_copy(trial.folder)] == [False, True]
    with closing(Store(trial.folder)) as reopened:
        assert NightlyBackups(reopened).chosen_folder is None


def test_a_trial_leaves_the_originals_backups_alone(original, trial, stick, tmp_path):
    sell(original, BANANA, None)
    backups = NightlyBackups(trial)
    assert backups.back_up().parent == trial.folder / "backups"
    for use in backups.choose_folder, lambda folder: backups.save_as(folder, with_sale_photos=False):
        with pytest.raises(UserError, match="is a copy"):
            use(stick)
    assert list(stick.iterdir()) == []


def test_a_trial_and_its_original_can_share_a_new_folder(original, trial, tmp_path):
    sell(original, BANANA, None)
    backups = NightlyBackups(trial)
    shared = tmp_path / "shared"
    shared.mkdir()
    backups.choose_folder(shared)
    assert backups.back_up().parent == shared
    assert NightlyBackups(original).choose_folder(shared) != backups.back_up()
    assert [read_manifest(file).head.entry for file in NightlyBackups(original).list_backups()] == [2]


def test_staff_and_the_doctor_are_told_until_it_takes_over(trial, stick):
    assert ["take-over" in check(trial).advice for check in (check_backup, check_hub)] == [True, True]
    supervisor = Supervisor(trial)
    start_backups(supervisor, trial)
    deadline = time.monotonic() + 20
    while not read_open_alerts(trial) and time.monotonic() < deadline:
        time.sleep(0.01)
    supervisor.stop()
    assert [alert.kind for alert in read_open_alerts(trial)] == [AlertKind.STORE_IS_COPY]

    NightlyBackups(trial).take_over()
    assert read_open_alerts(trial) == []
    assert not opens_as_copy(trial.folder)
    assert NightlyBackups(trial).back_up().parent == stick


def test_a_copy_that_has_no_hub_or_backup_folder_has_no_alert(store, tmp_path):
    with closing(Store(shutil.copytree(store.folder, tmp_path / "copy"))) as copy:
        assert (copy.is_copy, NightlyBackups(copy).copy_notice()) == (True, None)


def test_a_restore_is_an_original_only_over_the_original_or_when_told(original, trial, make_store, tmp_path):
    trial.close()
    other = make_store()
    other.close()
    copied = shutil.copytree(original.folder, tmp_path / "copied")
    original.paths.database.write_bytes(b"rubbish" * 1000)
    folders = original.folder, trial.folder, other.folder, copied
    for folder in folders:
        restore_backup(tmp_path / "store.zip", folder, replace=True)
    assert [opens_as_copy(folder) for folder in folders] == [False, True, True, True]

    assert opens_as_copy(restore_backup(tmp_path / "store.zip", original.folder, replace=True))
    restore_backup(tmp_path / "store.zip", tmp_path / "new", take_over=True)
    assert not opens_as_copy(tmp_path / "new")


def test_a_trials_edits_are_sent_only_when_asked(trial, tmp_path):
    add_example(trial, "a", APPLE, ExampleSource.SALE)
    assert trial.count_edits_of_copy() == 0
    add_products(trial, replace(APPLE, on_sale=False))
    with pytest.raises(UserError, match="--send-edits"):
        NightlyBackups(trial).take_over()
    write_backup(trial, tmp_path / "trial.zip")
    with pytest.raises(UserError, match="--send-edits"):
        restore_backup(tmp_path / "trial.zip", tmp_path / "new", take_over=True)
    assert opens_as_copy(trial.folder)
    NightlyBackups(trial).take_over(send_edits=True)
    assert not opens_as_copy(trial.folder)


def test_an_import_on_a_trial_copy_does_not_reach_the_hub(chain, greengrocer, tmp_path):
    scale = chain.add("One", products=PRODUCTS)
    write_backup(scale, tmp_path / "store.zip")
    restore_backup(tmp_path / "store.zip", greengrocer.store)
    logged = chain.query("SELECT count(*) FROM changes")
    (tmp_path / "list.csv").write_text("code,name,price,per\n3001,Apples,3.49,kg\n")
    greengrocer.json("catalog", "import", "list.csv", "--replace")
    assert price_of(chain.open(greengrocer.store), APPLE) == "3.49"
    assert chain.query("SELECT count(*) FROM changes") == logged


def test_a_trial_copy_does_not_log_in_to_the_hub(greengrocer, make_store, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as hub:
        url = f"postgresql://scale:secret@127.0.0.1:{hub.getsockname()[1]}/hub"
        write_backup(make_store(edit=with_settings(hub={"url": url})), tmp_path / "store.zip")
        restore_backup(tmp_path / "store.zip", greengrocer.store)
        for command in "sync", "hub status":
            assert "copy" in greengrocer.refusal(*command.split())
        greengrocer.json("sales", "verify")
        waiting, _, _ = select.select([hub], [], [], 0)
        assert waiting == []


def second_original_from_0_4_0(original, tmp_path):
    """Copy a folder that has no note of its origin, as release 0.4.0 left it."""
    original.paths.origin_state.unlink()
    return [original.folder, shutil.copytree(original.folder, tmp_path / "second")]


def second_original_moved_away(original, tmp_path):
    """Rename a store, and open a duplicate in its place, which is moved away before the renamed one is opened."""
    renamed = original.folder.rename(tmp_path / "renamed")
    shutil.copytree(renamed, original.folder)
    Store(original.folder).close()
    return [renamed, original.folder.rename(tmp_path / "second")]


def second_original_cloned(original, tmp_path):
    """Clone a store as if with its disk, onto a machine with no network card. Even its signature is the same."""
    return [original.folder, clone_store(original, tmp_path / "second")]


@pytest.fixture(params=[second_original_from_0_4_0, second_original_moved_away, second_original_cloned])
def two_originals(request, original, tmp_path):
    first_folder, second_folder = request.param(original, tmp_path)
    with closing(Store(first_folder)) as first, closing(Store(second_folder)) as second:
        assert not first.is_copy and not second.is_copy
        yield first, second


def back_up_on_night(store, monkeypatch, day):
    monkeypatch.setattr(NightlyBackups, "night", date(2100, 1, day))
    return NightlyBackups(store).back_up()


def alert_subjects(store):
    return [(alert.kind, alert.subject) for alert in read_open_alerts(store)]


def test_two_originals_each_keep_their_own_seven_backups(two_originals, stick, monkeypatch):
    written = {store: [] for store in two_originals}
    for day in range(1, 10):
        for store in two_originals:
            sell(store, BANANA, None)
            written[store].append(back_up_on_night(store, monkeypatch, day))
    for store in two_originals:
        listed = NightlyBackups(store).list_backups()
        assert set(listed) == set(written[store][-7:])
        assert {manifest.head.hash for manifest in listed.values()} <= {row.hash for row in ledger_rows(store)}
        assert alert_subjects(store) == [(AlertKind.DUPLICATE_ID, "backups")]
    assert len(list(stick.glob("*.zip"))) == 14


@pytest.mark.parametrize("only_edits", [False, True])
def test_no_work_of_a_second_original_is_rotated_out_by_the_first(two_originals, stick, monkeypatch, only_edits):
    first, second = two_originals
    if only_edits:
        add_products(second, replace(APPLE, name="Pears"))
    else:
        sell(second, BANANA, None)
    content = back_up_on_night(second, monkeypatch, 1).read_bytes()
    for day in range(1, 10):
        sell(first, BANANA, None)
        back_up_on_night(first, monkeypatch, day)
    assert content in [file.read_bytes() for file in stick.glob("*.zip")]


def test_two_originals_that_back_up_at_the_same_moment_replace_nothing(two_originals, monkeypatch):
    slow, quick = two_originals
    sell(slow, BANANA, None)
    sell(quick, BANANA, None)
    reads_back = archive._reads_back

    def let_the_other_finish_first(file):
        monkeypatch.setattr(archive, "_reads_back", reads_back)
        back_up_on_night(quick, monkeypatch, 1)
        return reads_back(file)

    monkeypatch.setattr(archive, "_reads_back", let_the_other_finish_first)
    with pytest.raises(UserError, match="that this store lacks"):
        back_up_on_night(slow, monkeypatch, 1)
    back_up_on_night(slow, monkeypatch, 1)  # as the kiosk tries again
    for store in two_originals:
        (manifest,) = NightlyBackups(store).list_backups().values()
        assert manifest.head.hash == ledger_rows(store)[-1].hash


def test_two_originals_each_get_their_own_report(two_originals, stick, monkeypatch):
    for store in two_originals:
        sell(store, BANANA, None)
        monkeypatch.setattr(NightlyBackups, "night", ledger_rows(store)[0].day + timedelta(days=1))
        NightlyBackups(store).back_up()
    reports = [file.read_text() for file in stick.glob("*.html")]
    for store in two_originals:
        assert sum(ledger_rows(store)[-1].hash in report for report in reports) == 1


def test_a_second_original_that_sells_nothing_is_left_its_backups(original, stick, tmp_path, monkeypatch):
    folders = second_original_from_0_4_0(original, tmp_path)
    with closing(Store(folders[0])) as idle, closing(Store(folders[1])) as busy:
        back_up_on_night(busy, monkeypatch, 1)
        file = back_up_on_night(idle, monkeypatch, 2)
        content = file.read_bytes()
        sell(busy, BANANA, None)
        back_up_on_night(busy, monkeypatch, 2)
        assert alert_subjects(busy) == [(AlertKind.DUPLICATE_ID, "backups")]
        for day in range(3, 11):
            back_up_on_night(busy, monkeypatch, day)
    assert file.read_bytes() == content


def test_the_alert_ends_when_the_other_stores_backups_are_moved_away(two_originals, tmp_path, monkeypatch):
    first, second = two_originals
    sell(second, BANANA, None)
    foreign = back_up_on_night(second, monkeypatch, 1)
    back_up_on_night(first, monkeypatch, 1)
    (alert,) = read_open_alerts(first)
    assert foreign.name in alert.detail

    foreign.rename(tmp_path / foreign.name)
    back_up_on_night(first, monkeypatch, 1)
    assert read_open_alerts(first) == []


def test_a_replacement_inherits_the_backups_until_the_original_writes_again(original, trial, stick, monkeypatch):
    sell(original, BANANA, None)
    inherited = back_up_on_night(original, monkeypatch, 1)
    NightlyBackups(trial).take_over()
    own = back_up_on_night(trial, monkeypatch, 2)
    assert (list(NightlyBackups(trial).list_backups()), read_open_alerts(trial)) == ([own, inherited], [])

    back_up_on_night(original, monkeypatch, 3)
    back_up_on_night(trial, monkeypatch, 2)
    assert list(NightlyBackups(trial).list_backups()) == [own]
    assert alert_subjects(trial) == alert_subjects(original) == [(AlertKind.DUPLICATE_ID, "backups")]


def test_a_lost_note_is_not_taken_for_a_second_store(original, monkeypatch):
    sell(original, BANANA, None)
    back_up_on_night(original, monkeypatch, 1)
    original.paths.origin_state.unlink()
    with closing(Store(original.folder)) as reopened:
        back_up_on_night(reopened, monkeypatch, 2)
        assert read_open_alerts(reopened) == []
