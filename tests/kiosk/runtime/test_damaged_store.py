"""Each kind of file in a store is damaged in turn. The kiosk sells correctly, or names the file and the remedy."""

import logging
import random
import re
import shutil
import sys
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from datetime import time
from decimal import Decimal

import pytest

from hardware.cameras.camera import Camera
from hardware.simulators import SimulatedCamera
from kiosk.app import open_devices, running_kiosk
from kiosk.backup.nightly import NightlyBackups
from kiosk.errors import UserError, describe_error
from kiosk.recognition.fitting import Fitter
from kiosk.recognition.folders import label_photos
from kiosk.recognition.teaching import teach
from kiosk.runtime.monitors import DamagedFileMonitor
from kiosk.screens.robot import ShopperRobot
from kiosk.selling.markdowns import Markdown
from kiosk.selling.view import Stage
from kiosk.storage.alerts import read_open_alerts
from kiosk.storage.catalog import edit_markdowns
from kiosk.storage.photos import save_picture
from kiosk.storage.store import Store
from models.images import encode_photo
from testkit.damage import DAMAGE
from testkit.photos import save_scenes, scene
from testkit.products import APPLE, BANANA, PRODUCTS, add_products
from testkit.sales import sell
from testkit.shop import MockShop

PRICE = Decimal("3.00")  # of a kilogram of bananas, after the edit and the markdown
NEEDED_TO_SELL = {"settings.toml", "store.sqlite"}
REMEDY = "restore FILE|out of a backup|has errors|Teach it again|picture again|Delete the file|Import the model"
RANDOM_BYTES = random.Random(0).randbytes(100)
DAMAGES = DAMAGE | {"replaced": lambda path: path.write_bytes(RANDOM_BYTES)}


def copy_if_there(source, target):
    """Copy a file, unless it is gone: SQLite's logs come and go while the kiosk runs."""
    with suppress(FileNotFoundError):
        shutil.copy2(source, target)


class Site:
    """A store with every kind of file, as a power cut left it, and its mock devices."""

    def __init__(self, stack, make_store, folder, backbone):
        def fill(store):
            save_scenes(folder / "photos/Apples", "apple", [0])
            save_scenes(folder / "photos/Bananas", "banana", [0, 1])
            teach(Fitter(store, backbone), label_photos(folder / "photos", PRODUCTS), "test")
            add_products(store, replace(APPLE, picture=save_picture(store, encode_photo(scene("apple")))))
            sell(store, APPLE, scene("apple"))
            NightlyBackups(store).back_up()

        self.intact = folder / "intact"
        self.shop = shop = MockShop(stack, make_store, folder, camera="banana", before_start=fill)
        self.folder = shop.store.folder
        add_products(shop.store, replace(BANANA, price=2 * PRICE))
        edit_markdowns(shop.store, "test", [Markdown("half", time(0), time(0), product=BANANA.code, percent=50)])
        shop.until(lambda: (self.folder / "store.sqlite-wal").stat().st_size == 0)
        shop.put("1.000")
        shop.choose(BANANA.code)
        shop.wait_for_label()
        shop.until(lambda: len(shop.store.paths.find_sale_photos()) == 2 and any(self.folder.glob("photos/codes-*")))
        shutil.copytree(
            self.folder, self.intact, ignore=shutil.ignore_patterns("*-journal"), copy_function=copy_if_there
        )
        shop.stop_kiosk()
        shop.store.close()

    def kinds_of_file(self):
        """Return one file of each kind. Files are of one kind if their paths differ only in hashes and dates."""
        paths = sorted(str(path.relative_to(self.intact)) for path in self.intact.rglob("*") if path.is_file())
        return {re.sub(r"\b[\da-f]*\d[\da-f-]*\b|(?<=examples/)\w+", "*", path): path for path in paths}

    @contextmanager
    def kiosk(self):
        with closing(Store(self.folder)) as store:
            camera = Camera(lambda: SimulatedCamera(scene("banana"), rate=30), (0, 0, 1, 1))
            with running_kiosk(store, replace(open_devices(store), camera=camera)) as kiosk:
                kiosk.window.show()
                try:
                    yield kiosk
                finally:
                    kiosk.window.hide()
                    kiosk.window.deleteLater()

    def try_selling(self, name, damage):
        """Damage a file, and buy bananas. Return the totals on the labels, and all the messages for staff."""
        shutil.rmtree(self.folder)
        shutil.copytree(self.intact, self.folder)
        file = self.folder / name
        file.write_bytes(file.read_bytes() or RANDOM_BYTES)  # a lock is empty
        DAMAGES[damage](file)
        scale = self.shop.scale
        scale.kilograms = "0.000"
        self.shop.printer.printed.clear()
        try:
            with self.kiosk() as kiosk:
                shopper = ShopperRobot(kiosk.screen)
                shopper.wait(lambda view: view.stage is Stage.IDLE and kiosk.inference.recogniser)
                scale.kilograms = "1.000"
                view = shopper.wait(lambda view: view.steady and view.weight and view.recognised_at_rest)
                assert view.suggestions[0].product.code == BANANA.code
                shopper.choose(BANANA.code)
                shopper.wait(lambda view: view.stage is Stage.DONE or view.notice)
            with closing(Store(self.folder)) as store:
                monitor = DamagedFileMonitor(store)  # the kiosk's own begins after some seconds
                while monitor.check():
                    pass
                messages = [alert.detail for alert in read_open_alerts(store)]
        except (UserError, OSError) as error:
            messages = [describe_error(error)]
        return self.shop.totals, messages


def faults_after(site, name, damage):
    """Damage a file and try to sell. Return an empty list if the outcome is right for that file, else the outcome."""
    totals, messages = site.try_selling(name, damage)
    is_named = any(name in message and re.search(REMEDY, message) for message in messages)
    is_expired = name.startswith("photos/sales/") and damage == "deleted"
    is_irreplaceable = re.fullmatch(r"photos/.*\.jpg|models/.+/.+", name) and not is_expired
    if name in NEEDED_TO_SELL:
        is_right = totals == [PRICE] or (not totals and is_named)
    elif is_irreplaceable:
        is_right = totals == [PRICE] and is_named
    else:
        is_right = totals == [PRICE] and not messages
    return [] if is_right else [(name, damage, totals, messages)]


@pytest.fixture
def no_tracebacks(monkeypatch):
    """Fail the test if the kiosk logs or prints a traceback."""
    seen = []
    handler = logging.Handler()
    handler.addFilter(lambda record: record.exc_info)
    handler.emit = lambda record: seen.append(handler.format(record))
    monkeypatch.setattr(logging.getLogger("kiosk"), "handlers", [handler])
    monkeypatch.setattr(sys, "excepthook", lambda *error: seen.append(error))
    yield
    assert seen == []


@pytest.fixture
def site(make_store, tmp_path, qapp, backbone):
    with ExitStack() as stack:
        yield Site(stack, make_store, tmp_path, backbone)


def test_the_kiosk_sells_or_names_the_file_and_the_remedy(site, no_tracebacks):
    rng = random.Random(16)
    kinds = site.kinds_of_file()
    assert {*NEEDED_TO_SELL, "store.sqlite-wal", "photos/examples/*/*.jpg", "photos/sales/*/*.jpg"} <= kinds.keys()
    faults = []
    for name in kinds.values():
        faults += faults_after(site, name, rng.choice(list(DAMAGES)))
    assert faults == []
