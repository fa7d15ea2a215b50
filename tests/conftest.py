"""The fixtures that all tests can use."""

import os
import shutil
import threading
import time
from contextlib import closing
from unittest.mock import patch

import pytest

from kiosk.settings.file import new_settings_text
from kiosk.storage.database import Database
from kiosk.storage.store import Store
from models.backbone import Backbone
from models.pretrained import pretrained_version
from models.siglip import files as siglip
from models.siglip.install import install
from testkit.command import Command
from testkit.hub import Chain
from testkit.paths import SHARED
from testkit.postgres import Postgres
from testkit.products import PRODUCTS, add_products

os.environ["QT_QPA_PLATFORM"] = "offscreen"
os.environ.pop("GREENGROCER_STORE", None)
os.environ[siglip.VARIABLE] = siglip.OFF  # only tests with the `second_network` fixture use it


@pytest.fixture(autouse=True)
def no_leaked_threads():
    before = set(threading.enumerate())
    yield

    def leaked():
        started = set(threading.enumerate()) - before
        return [thread.name for thread in started if "tqdm" not in type(thread).__module__]

    deadline = time.monotonic() + 2
    while leaked() and time.monotonic() < deadline:
        time.sleep(0.01)
    assert leaked() == []


@pytest.fixture(scope="session", autouse=True)
def no_time_server():
    """Keep the tests of the clock independent of this machine's time server."""
    with patch("kiosk.storage.clock.is_time_server_synced", return_value=False):
        yield


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the photos and samples in ../shared are not part of the project")
    return SHARED


@pytest.fixture(scope="session")
def backbone():
    return Backbone(pretrained_version(), threads=1, use_cuda=False)


@pytest.fixture
def second_network(monkeypatch):
    """Switch the second network on, and install it if need be. Mark the test `slow`, as that downloads 1.5 GB."""
    monkeypatch.delenv(siglip.VARIABLE)
    if not siglip.is_installed():
        install()


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    file = tmp_path_factory.mktemp("empty") / "store.sqlite"
    with closing(Database(file)) as database:
        database.migrate()
    return file


@pytest.fixture
def make_store(tmp_path, empty_database):
    """Return a function that makes a store. It copies an empty database, so that the migrations run only once."""
    stores = []

    def copy_tables(database, *_):
        for name in "store.sqlite", "ledger.head":
            shutil.copyfile(empty_database.with_name(name), database.path.with_name(name))

    def make(region="eu", products=PRODUCTS, edit=str):
        with patch.object(Database, "migrate", copy_tables):
            store = Store.create(tmp_path / f"store{len(stores)}", edit(new_settings_text(region, "Test Market")))
        stores.append(store)
        add_products(store, *products)
        return store

    yield make
    for store in stores:
        store.close()


@pytest.fixture
def store(make_store):
    with closing(make_store()) as store:
        yield store


@pytest.fixture(scope="session")
def postgres():
    with closing(Postgres()) as server:
        yield server


@pytest.fixture
def chain(postgres, make_store):
    with closing(Chain(postgres.new_url(), make_store)) as chain:
        yield chain


@pytest.fixture
def greengrocer(tmp_path):
    return Command(tmp_path)


@pytest.fixture
def niceness(tmp_path, monkeypatch):
    """Make subprocesses write `os.nice`'s argument to the returned file, since the other tests would starve them."""
    folder = tmp_path / "site"
    folder.mkdir()
    note = f"import os, pathlib; os.nice = lambda step: pathlib.Path({str(folder / 'nice')!r}).write_text(str(step))"
    (folder / "sitecustomize.py").write_text(note)
    monkeypatch.setenv("PYTHONPATH", str(folder))
    return folder / "nice"
