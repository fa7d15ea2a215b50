"""A store that was moved stays the original, and one that was copied or cloned knows that it is a copy."""

import shutil
from contextlib import closing

import pytest

from kiosk.backup.archive import write_backup
from kiosk.backup.nightly import NightlyBackups
from kiosk.backup.restore import restore_backup
from kiosk.storage import origin
from kiosk.storage.store import Store
from testkit.backups import opens_as_copy


@pytest.fixture
def original(store):
    """A closed store."""
    store.close()
    return store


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
    assert opens_as_copy(folder) == expected


def test_a_store_that_a_container_sees_under_another_path_stays_the_original(original, tmp_path, monkeypatch):
    monkeypatch.setattr(origin, "MACHINE_ID", tmp_path / "machine-id")
    origin.MACHINE_ID.write_text("a container's")
    assert not opens_as_copy(original.folder.rename(tmp_path / "volume"))


@pytest.mark.parametrize("order", [("put-aside", "in-place"), ("in-place", "put-aside")])
def test_a_renamed_store_is_a_copy_once_a_duplicate_has_taken_its_place(original, tmp_path, order):
    folders = {"put-aside": original.folder.rename(tmp_path / "试验 1"), "in-place": original.folder}
    shutil.copytree(folders["put-aside"], original.folder)
    assert {name: opens_as_copy(folders[name]) for name in order} == {"put-aside": True, "in-place": False}


@pytest.mark.parametrize("successor", ["link", "restored copy", "other store"])
def test_a_renamed_store_stays_the_original_whatever_else_takes_its_place(original, make_store, tmp_path, successor):
    other = make_store()
    other.close()
    write_backup(original, tmp_path / "store.zip")
    original.close()
    renamed = original.folder.rename(tmp_path / "renamed")
    if successor == "link":
        original.folder.symlink_to(renamed)
    elif successor == "restored copy":
        restore_backup(tmp_path / "store.zip", original.folder)
    else:
        other.folder.rename(original.folder)
    assert not opens_as_copy(renamed)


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
    "wsl": ("vmbus", "00:15:5d:00:00:01", 0),
    "wsl2": ("vmbus", "00:15:5d:00:00:02", 0),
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
    assert opens_as_copy(folder)
    with closing(Store(folder)) as clone:
        NightlyBackups(clone).take_over()
    assert not opens_as_copy(folder)


@pytest.mark.parametrize(
    "boots",
    [
        ["wired", "", "wired"],
        ["", "wired"],
        ["wired wifi", "wifi", "wired"],
        ["wired", "wired usb", "usb", "wired other"],
        ["usb", "usb2", "wired"],
        ["wsl", "wsl2"],
        ["wired", "dock", "bridge", "spoofed", "made-up"],
    ],
    ids=", then ".join,
)
def test_network_interfaces_that_come_and_go_make_no_copy(boot_with, make_store, boots):
    boot_with(boots[0])
    folder = make_store().folder
    for interfaces in boots[1:]:
        boot_with(interfaces)
        assert not opens_as_copy(folder)
