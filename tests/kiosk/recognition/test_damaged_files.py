"""The alerts about damaged photos and models, and how a running kiosk gets over such damage."""

from contextlib import ExitStack
from dataclasses import replace
from decimal import Decimal

import pytest

from kiosk.recognition.fitting import Fitter
from kiosk.recognition.folders import label_photos
from kiosk.recognition.teaching import teach
from kiosk.runtime.monitors import DamagedFileMonitor
from kiosk.screens.staff.photos import PhotosPage
from kiosk.storage.alerts import AlertKind, read_open_alerts
from kiosk.storage.model_choices import record_model_choice
from kiosk.storage.photos import (
    find_picture,
    save_example_photo,
    save_picture,
)
from models.cache import is_intact
from models.images import encode_photo
from testkit.damage import DAMAGE
from testkit.photos import add_example, save_scenes, scene
from testkit.products import APPLE, BANANA, PRODUCTS, add_products
from testkit.sales import sell
from testkit.shop import MockShop


@pytest.fixture
def open_shop(make_store, tmp_path, qapp, backbone):
    with ExitStack() as stack:
        yield lambda **options: MockShop(stack, make_store, tmp_path, **options)


def check_files(monitor, store):
    """Let the monitor go through all files, and return the open alerts about them, by subject."""
    while monitor.check():
        pass
    return {alert.subject: alert.detail for alert in read_open_alerts(store) if alert.kind is AlertKind.FILE_DAMAGED}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_photo_is_named_until_it_is_repaired(store, damage):
    jpeg = encode_photo(scene("apple"))
    example = add_example(store, "a", APPLE)
    save_example_photo(store, example.id, jpeg)
    picture = save_picture(store, jpeg)
    add_products(store, replace(APPLE, picture=picture))
    sell(store, APPLE, scene("apple"))
    files = {"examples": store.paths.example_photo(example.id), "pictures": store.paths.picture(picture)}
    if damage != "deleted":  # a sale need not have a photo
        files["sale photos"] = store.paths.find_sale_photos()[0]
    monitor = DamagedFileMonitor(store)
    for file in files.values():
        DAMAGE[damage](file)
    alerts = check_files(monitor, store)
    assert alerts.keys() == files.keys()
    assert all(str(files[subject]) in detail for subject, detail in alerts.items())
    assert find_picture(store, picture) is None
    for file in files.values():
        file.write_bytes(jpeg)
    assert check_files(monitor, store) == {}


def test_a_running_kiosk_names_a_missing_picture(open_shop):
    shop = open_shop(products=[replace(APPLE, picture=f"{'a' * 64}.jpg")])
    shop.until(lambda: any("a" * 64 in alert.detail for alert in read_open_alerts(shop.store)), seconds=30)


def test_a_missing_model_is_named_until_another_is_chosen(store, backbone):
    monitor = DamagedFileMonitor(store)
    record_model_choice(store, "20300101-000000", "test")
    assert str(store.paths.model_version("20300101-000000")) in check_files(monitor, store)["model"]
    record_model_choice(store, backbone.version.name, "test")
    assert check_files(monitor, store) == {}


def test_the_kiosk_sells_with_a_damaged_classifier_and_rebuilds_it_while_it_runs(open_shop, backbone, tmp_path):
    def teach_and_damage(store):
        save_scenes(tmp_path / "photos/Apples", "apple", [0])
        teach(Fitter(store, backbone), label_photos(tmp_path / "photos", PRODUCTS), "test")
        DAMAGE["0xFF"](*store.folder.glob("cache/*/classifier.safetensors"))

    shop = open_shop(camera="banana", before_start=teach_and_damage)
    assert shop.put("1.000").suggestions[0].product == BANANA
    shop.choose(BANANA.code)
    shop.wait_for_label()
    assert shop.totals == [Decimal("5.32")]
    shop.put("0.000")
    (file,) = shop.store.folder.glob("cache/*/classifier.safetensors")
    DAMAGE["zeros"](file)
    shop.until(lambda: is_intact(file), seconds=30)


@pytest.mark.torch
@pytest.mark.slow
def test_a_running_kiosk_leaves_a_damaged_model_and_returns_to_it_once_it_is_repaired(open_shop, backbone, tmp_path):
    from testkit.training import CLASSIFIER_TRAINING, draw_photos, train

    def train_and_choose(store):
        result = train(store, draw_photos(tmp_path / "photos", 4), config=CLASSIFIER_TRAINING)
        record_model_choice(store, result.name, "test")

    def live_version():
        return shop.kiosk.inference.recogniser.backbone.version

    shop = open_shop(camera="banana", before_start=train_and_choose)
    trained = live_version()
    monitor = DamagedFileMonitor(shop.store)
    file = trained.folder / "learned.safetensors"
    original = file.read_bytes()
    DAMAGE["one bit"](file)
    shop.until(lambda: live_version().name == backbone.version.name, seconds=60)
    assert str(file) in check_files(monitor, shop.store)["model"]
    file.write_bytes(original)
    shop.until(lambda: live_version() == trained, seconds=60)
    assert check_files(monitor, shop.store) == {}


def test_a_model_that_cannot_be_loaded_raises_an_alert_at_once(open_shop, monkeypatch, tmp_path):
    monkeypatch.setenv("GREENGROCER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("GREENGROCER_BACKBONE", str(tmp_path))
    shop = open_shop(camera="banana", has_model=False)
    shop.until(lambda: any("GREENGROCER_BACKBONE" in alert.detail for alert in read_open_alerts(shop.store)))


def test_the_page_of_photos_follows_a_product_that_is_renamed(open_shop):
    shop = open_shop()
    staff = shop.kiosk.window.staff
    staff.session.refresh()
    page = PhotosPage(staff.navigator, APPLE)
    add_products(shop.store, replace(APPLE, name="Gala"))
    staff.session.refresh()
    page.refresh()
    assert page.title == "Gala"
