"""A backup that leaves the store's disk holds no password, and a replacement gets along without one."""

import tempfile
import zipfile
from pathlib import Path

import pytest

from kiosk.backup.archive import write_backup
from kiosk.backup.nightly import NightlyBackups
from kiosk.backup.restore import restore_backup
from kiosk.hub.connection import HubError, connection_options
from kiosk.hub.join import join_hub
from kiosk.settings.file import load_settings
from kiosk.storage.disk import is_same_disk
from testkit.hub import edit, price_of, sync
from testkit.products import APPLE, BANANA, PRODUCTS, with_settings
from testkit.sales import sell


@pytest.fixture
def other_disk(tmp_path):
    memory = Path("/dev/shm")
    if not memory.is_dir() or is_same_disk(memory, tmp_path):
        pytest.skip("there is no second file system")
    with tempfile.TemporaryDirectory(dir=memory) as folder:
        yield Path(folder)


def holds(file, text):
    with zipfile.ZipFile(file) as archive:
        return any(text.encode() in archive.read(name) for name in archive.namelist())


@pytest.mark.parametrize(
    ("hub", "camera"),
    [
        ("postgresql://scale:s3cret@hub.invalid:5432/hub", "rtsp://admin:p@/s3cret@camera.invalid:554/main"),
        ("postgresql://hub.invalid/hub?user=scale&password=s3cret", "rtsp://camera.invalid/user=a&password=s3cret&b=1"),
    ],
)
def test_passwords_stay_on_the_disk_and_outlast_a_restore_over_the_store(make_store, other_disk, hub, camera):
    store = make_store(edit=with_settings(hub={"url": hub}, camera={"source": camera, "platter": [0, 0, 1, 1]}))
    file = NightlyBackups(store).choose_folder(other_disk)
    assert holds(file, "hub.invalid")
    assert not holds(file, "s3cret")
    store.close()
    restore_backup(file, store.folder, replace=True)
    settings = load_settings(store.paths.settings)
    assert (settings.hub.url, settings.camera.source) == (hub, camera)


def test_a_replacement_joins_again_and_loses_nothing(chain, greengrocer, other_disk):
    scale = chain.add("One", products=PRODUCTS)
    other = chain.add("Two")
    sell(scale, BANANA, None)
    edit(scale, APPLE, price="7.00")
    file = other_disk / "store.zip"
    write_backup(scale, file)
    assert not holds(file, connection_options(scale.settings.hub.url)["password"])

    assert "hub join" in greengrocer("restore", file, "--take-over").stderr
    replacement = chain.open(greengrocer.store)
    with pytest.raises(HubError, match="hub join"):
        sync(replacement)
    join_hub(replacement, chain.url, "One")
    sync(replacement, other)
    assert chain.query("SELECT scale FROM ledger WHERE kind = 'sale'") == [(scale.scale_id,)]
    assert price_of(other, APPLE) == "7.00"
