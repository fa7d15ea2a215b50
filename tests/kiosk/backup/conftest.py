import pytest

from kiosk.backup.archive import write_backup
from kiosk.storage.photos import ExampleSource, save_picture
from kiosk.storage.pins import set_pin
from testkit.photos import add_example, scene
from testkit.products import APPLE, BANANA
from testkit.sales import sell


@pytest.fixture
def stick(tmp_path):
    """An empty folder that stands for a USB stick."""
    folder = tmp_path / "stick"
    folder.mkdir()
    return folder


@pytest.fixture
def backup_file(store, tmp_path):
    """A backup of `store`, which is first given a sale, a PIN, a model and one photo of each sort."""
    sell(store, BANANA, scene("banana"))
    add_example(store, "a", APPLE)
    add_example(store, "b", APPLE, ExampleSource.DOUBTFUL)
    save_picture(store, b"picture")
    set_pin(store, "1234")
    model = store.paths.model_version("20270101-a")
    model.mkdir(parents=True)
    (model / "backbone.onnx").write_bytes(b"weights")
    file = tmp_path / "store.zip"
    write_backup(store, file)
    return file
