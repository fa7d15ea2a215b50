"""A copy of a store touches neither the original's backups nor its hub, until it takes over."""

import os
import select
import shutil
import socket
import time
import zipfile
from contextlib import closing
from dataclasses import replace
from datetime import date, timedelta

import pytest

from kiosk.backup.archive import read_manifest, write_backup
from kiosk.backup.nightly import NightlyBackups
from kiosk.backup.restore import restore_backup
from kiosk.cli.setup import RegionChoice, init
from kiosk.errors import UserError
from kiosk.runtime.housekeeping import start_backups
from kiosk.runtime.supervisor import Supervisor
from kiosk.setup.doctor import check_backup, check_hub
from kiosk.storage import origin
from kiosk.storage.alerts import AlertKind, read_open_alerts
from kiosk.storage.photos import ExampleSource
from kiosk.storage.store import Store
from testkit.hub import price_of
from testkit.photos import add_example
from testkit.products import APPLE, BANANA, PRODUCTS, add_products, with_settings
from testkit.sales import ledger_rows, sell


@pytest.fixture
def stick(tmp_path):
    (tmp_path / "stick").mkdir()
    return tmp_path / "stick"


@pytest.fixture
def original(make_store, stick, tmp_path):
    store = make_store(
        edit=with_settings(backup={"folder": str(stick)}, hub={"url": f"postgresql:///hub?host={tmp_path}"})
    )
    write_backup(store, tmp_path / "store.zip")
    store.close()
    return store


@pytest.fixture
def trial(original, tmp_path):
    restore_backup(tmp_path / "store.zip", tmp_path / "trial")
    with closing(Store(tmp_path / "trial")) as store:
        yield store


def is_copy(folder):
    with closing(Store(folder)) as store:
        assert store.hub_url == ("" if store.is_copy else store.settings.hub.url)
        return store.is_copy


def test_a_folder_that_was_copied_or_unzipped_is_a_copy_for_good(original, tmp_path):
    copy = shutil.copytree(original.folder, tmp_path / "copy")
    with zipfile.ZipFile(tmp_path / "store.zip") as archive:
        archive.extractall(tmp_path / "unzipped")
    assert [is_copy(folder) for folder in (copy, tmp_path / "unzipped", original.folder)] == [True, True, False]
    shutil.rmtree(original.folder)
    assert is_copy(copy.rename(original.folder))


@pytest.mark.parametrize(
    ("changed", "expected"),
    [("path", False), ("inode", False), ("machine", False), ("machine inode", True), ("path inode", True)],
)
def test_one_changed_fact_is_a_move_and_two_are_a_copy(original, tmp_path, monkeypatch, changed, expected):
    folder = original.folder
    if "machine" in changed:
        monkeypatch.setattr(origin, "MACHINE_ID", tmp_path / "machine-id")
        origin.MACHINE_ID.write_text("another")
    if "inode" in changed:
        shutil.copy(folder / "store.sqlite", tmp_path / "new").replace(folder / "store.sqlite")
    if "path" in changed:
        folder = folder.rename(tmp_path / "renamed")
    assert is_copy(folder) == expected


# Each network interface as Linux shows it: its bus, its address, and how it got that address.
INTERFACES = {
    "wired": ("pci", "00:1b:21:00:00:01", 0),
    "wifi": ("pci", "00:1b:21:00:00:02", 0),
    "other": ("pci", "00:1b:21:00:00:03", 0),
    "usb": ("usb", "00:e0:4c:00:00:01", 0),
    "usb2": ("usb", "00:e0:4c:00:00:02", 0),
    "dock": ("thunderbolt", "00:e0:4c:00:00:03", 0),
    "bridge": (None, "00:16:3e:00:00:01", 0),
    "spoofed": ("pci", "00:1b:21:00:00:04", 3),
    "made-up": ("pci", "02:00:00:00:00:01", 0),
}


def mock_network_interfaces(folder, names):
    for name in names:
        bus, address, assign_type = INTERFACES[name]
        interface = folder / "net" / name
        interface.mkdir(parents=True)
        (interface / "address").write_text(f"{address}\n")
        (interface / "addr_assign_type").write_text(f"{assign_type}\n")
        if bus:
            port = folder / "devices" / name
            (port / "card").mkdir(parents=True)
            (port / "subsystem").symlink_to(folder / "bus" / bus)
            (port / "removable").write_text("removable\n" if bus == "thunderbolt" else "fixed\n")
            (interface / "device").symlink_to(port / "card")
    return folder / "net"


@pytest.fixture
def boot_with(tmp_path_factory, monkeypatch):
    """Return a function that gives the machine other network interfaces, named in one text."""

    def boot(names):
        interfaces = mock_network_interfaces(tmp_path_factory.mktemp("sys"), names.split())
        monkeypatch.setattr(origin, "NETWORK_INTERFACES", interfaces)

    return boot


def test_a_cloned_disk_is_a_copy_until_it_takes_over(boot_with, make_store):
    boot_with("wired wifi usb")
    folder = make_store().folder
    boot_with("other usb")
    assert is_copy(folder)
    with closing(Store(folder)) as clone:
        NightlyBackups(clone).take_over()
    assert not is_copy(folder)


@pytest.mark.parametrize(
    "boots",
    [
        ["wired", "", "wired"],
        ["", "wired"],
        ["wired wifi", "wifi", "wired"],
        ["wired", "wired usb", "usb", "wired other"],
        ["usb", "usb2", "wired"],
        ["wired", "dock", "bridge", "spoofed", "made-up"],
    ],
    ids=", then ".join,
)
def test_network_interfaces_that_come_and_go_make_no_copy(boot_with, make_store, boots):
    boot_with(boots[0])
    folder = make_store().folder
    for interfaces in boots[1:]:
        boot_with(interfaces)
        assert not is_copy(folder)


@pytest.mark.parametrize("order", [("put-aside", "in-place"), ("in-place", "put-aside")])
def test_a_renamed_store_is_a_copy_once_a_duplicate_has_taken_its_place(original, tmp_path, order):
    folders = {"put-aside": original.folder.rename(tmp_path / "试验 1"), "in-place": original.folder}
    shutil.copytree(folders["put-aside"], original.folder)
    assert {name: is_copy(folders[name]) for name in order} == {"put-aside": True, "in-place": False}


def test_restoring_over_a_store_that_was_superseded_makes_a_copy(original, tmp_path):
    renamed = original.folder.rename(tmp_path / "renamed")
    shutil.copytree(renamed, original.folder)
    restore_backup(tmp_path / "store.zip", renamed, replace=True)
    assert [is_copy(renamed), is_copy(original.folder)] == [True, False]


@pytest.mark.parametrize("successor", ["link", "restored copy", "other store"])
def test_a_renamed_store_stays_the_original_whatever_else_takes_its_place(original, make_store, tmp_path, successor):
    (other := make_store()).close()
    renamed = original.folder.rename(tmp_path / "renamed")
    if successor == "link":
        original.folder.symlink_to(renamed)
    elif successor == "restored copy":
        restore_backup(tmp_path / "store.zip", original.folder)
    else:
        other.folder.rename(original.folder)
    assert not is_copy(renamed)


@pytest.mark.parametrize("place", ["cache", "photos/new"])
def test_no_store_is_made_in_another_stores_own_folders(original, tmp_path, place):
    before = set(original.folder.rglob("*"))
    with pytest.raises(UserError, match="belongs to the store"):
        restore_backup(tmp_path / "store.zip", original.folder / place)
    with pytest.raises(UserError, match="belongs to the store"):
        init(RegionChoice.CN, folder=original.folder / place)
    assert set(original.folder.rglob("*")) == before


def test_a_damaged_store_of_an_earlier_release_is_known_by_what_is_left_of_it(original, make_store, tmp_path):
    (other := make_store()).close()
    shutil.copy(original.folder / "settings.toml", other.folder)  # as the scales of one branch have
    for store in original, other:
        (store.folder / "origin.state").unlink()
        with store.database.path.open("r+b") as database:
            database.write(bytes(4096))
        restore_backup(tmp_path / "store.zip", store.folder, replace=True)
    assert [is_copy(original.folder), is_copy(other.folder)] == [False, True]


@pytest.mark.parametrize("damage", [None, b"", b"\xff" * 100, b"{}"])
def test_a_lost_note_changes_neither_original_nor_copy(original, trial, damage):
    for store in original, trial:
        (store.folder / "origin.state").unlink()
        if damage is not None:
            (store.folder / "origin.state").write_bytes(damage)
    assert [is_copy(original.folder), is_copy(trial.folder)] == [False, True]
    with closing(Store(trial.folder)) as reopened:
        assert NightlyBackups(reopened).chosen_folder is None


def test_a_trial_leaves_the_originals_backups_alone(original, trial, stick, tmp_path):
    sell(original, BANANA, None)
    desk = NightlyBackups(trial)
    assert desk.back_up().parent == trial.folder / "backups"
    for use in desk.choose_folder, lambda folder: desk.save_as(folder, False):
        with pytest.raises(UserError, match="is a copy"):
            use(stick)
    assert list(stick.iterdir()) == []

    (shared := tmp_path / "shared").mkdir()
    desk.choose_folder(shared)
    assert desk.back_up().parent == shared
    assert NightlyBackups(original).choose_folder(shared) != desk.back_up()
    assert [read_manifest(file).head.entry for file in NightlyBackups(original).list_backups()] == [2]


def test_staff_and_the_doctor_are_told_until_it_takes_over(trial, stick):
    assert ["take-over" in check(trial).advice for check in (check_backup, check_hub)] == [True, True]
    start_backups(supervisor := Supervisor(trial), trial)
    deadline = time.monotonic() + 20
    while not read_open_alerts(trial) and time.monotonic() < deadline:
        time.sleep(0.01)
    supervisor.stop()
    assert [alert.kind for alert in read_open_alerts(trial)] == [AlertKind.STORE_IS_COPY]

    NightlyBackups(trial).take_over()
    assert (read_open_alerts(trial), is_copy(trial.folder), NightlyBackups(trial).back_up().parent) == (
        [],
        False,
        stick,
    )


def test_a_copy_that_is_kept_from_nothing_has_no_alert(store, tmp_path):
    with closing(Store(shutil.copytree(store.folder, tmp_path / "copy"))) as copy:
        assert (copy.is_copy, NightlyBackups(copy).copy_notice()) == (True, None)


def test_only_the_original_is_replaced_without_being_told(original, trial, make_store, tmp_path):
    trial.close()
    (other := make_store()).close()
    copied = shutil.copytree(original.folder, tmp_path / "copied")
    original.database.path.write_bytes(b"rubbish" * 1000)
    folders = original.folder, trial.folder, other.folder, copied
    for folder in folders:
        restore_backup(tmp_path / "store.zip", folder, replace=True)
    assert [is_copy(folder) for folder in folders] == [False, True, True, True]

    assert is_copy(restore_backup(tmp_path / "store.zip", original.folder, replace=True))
    restore_backup(tmp_path / "store.zip", tmp_path / "new", take_over=True)
    assert not is_copy(tmp_path / "new")


def test_a_trials_edits_are_sent_only_when_asked(trial, tmp_path):
    add_example(trial, "a", APPLE, ExampleSource.SALE)
    assert trial.trial_edits() == 0
    add_products(trial, replace(APPLE, on_sale=False))
    with pytest.raises(UserError, match="--send-edits"):
        NightlyBackups(trial).take_over()
    write_backup(trial, tmp_path / "trial.zip")
    with pytest.raises(UserError, match="--send-edits"):
        restore_backup(tmp_path / "trial.zip", tmp_path / "new", take_over=True)
    assert is_copy(trial.folder)
    NightlyBackups(trial).take_over(send_edits=True)
    assert not is_copy(trial.folder)


def test_an_import_on_a_trial_copy_does_not_reach_the_chain(chain, greengrocer, tmp_path):
    scale = chain.add("One", products=PRODUCTS)
    write_backup(scale, tmp_path / "store.zip")
    restore_backup(tmp_path / "store.zip", greengrocer.store)
    logged = chain.ask("SELECT count(*) FROM changes")
    (tmp_path / "list.csv").write_text("code,name,price,per\n3001,Apples,3.49,kg\n")
    greengrocer.json("catalog", "import", "list.csv", "--replace")
    assert price_of(chain.open(greengrocer.store), APPLE) == "3.49"
    assert chain.ask("SELECT count(*) FROM changes") == logged


def test_only_their_owner_can_read_the_files_with_the_hubs_password(make_store, stick, tmp_path):
    umask = os.umask(0)
    try:
        store = make_store(edit=with_settings(hub={"url": f"postgresql://scale:secret@/hub?host={tmp_path}"}))
        backups = NightlyBackups(store)
        files = [backups.back_up(), backups.choose_folder(stick), backups.save_as(tmp_path / "named.zip", False)]
        restore_backup(files[0], tmp_path / "restored")
    finally:
        os.umask(umask)
    files += [store.paths.settings, tmp_path / "restored/settings.toml"]
    assert [b"secret" in file.read_bytes() for file in files] == [True] * 5
    assert [file.stat().st_mode & 0o777 for file in files] == [0o600] * 5


def test_settings_with_a_hubs_password_are_made_private_again(original):
    original.paths.settings.chmod(0o644)
    Store(original.folder).close()
    assert original.paths.settings.stat().st_mode & 0o777 == 0o600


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


@pytest.fixture(params=[second_original_from_0_4_0, second_original_moved_away])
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
        kept = NightlyBackups(store).list_backups()
        assert set(kept) == set(written[store][-7:])
        assert {manifest.head.hash for manifest in kept.values()} <= {row.hash for row in ledger_rows(store)}
        assert alert_subjects(store) == [(AlertKind.DUPLICATE_ID, "backups")]
    assert len(list(stick.glob("*.zip"))) == 14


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
