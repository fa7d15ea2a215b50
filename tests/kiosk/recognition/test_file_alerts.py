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
from kiosk.storage.model_choices import models_folder, record_model_choice
from kiosk.storage.photos import (
    Example,
    ExampleSource,
    example_photo,
    find_picture,
    picture_file,
    save_example_photo,
    save_examples,
    save_picture,
)
from kiosk.storage.sale_photos import sale_photos
from models.cache import is_intact
from models.images import encode_photo
from testkit.damage import DAMAGE
from testkit.photos import save_scenes, scene
from testkit.products import APPLE, BANANA, PRODUCTS, add_products
from testkit.sales import sell
from testkit.shop import MockShop


@pytest.fixture
def open_shop(make_store, tmp_path, qapp, backbone):
    with ExitStack() as stack:
        yield lambda **options: MockShop(stack, make_store, tmp_path, **options)


def alerts_after(check, store):
    while check.check():
        pass
    return {alert.subject: alert.detail for alert in read_open_alerts(store) if alert.kind is AlertKind.FILE_DAMAGED}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_photo_is_named_until_it_is_mended(store, damage):
    jpeg = encode_photo(scene("apple"))
    save_example_photo(store, "a" * 64, jpeg)
    save_examples(store, [Example("a" * 64, APPLE.code, ExampleSource.TAUGHT, "batch", store.now())], "test")
    picture = save_picture(store, jpeg)
    add_products(store, replace(APPLE, picture=picture))
    sell(store, APPLE, scene("apple"))
    files = {"examples": example_photo(store, "a" * 64), "pictures": picture_file(store, picture)}
    if damage != "deleted":  # a sale need not have a photo
        files["sale photos"] = sale_photos(store)[0]
    check = DamagedFileMonitor(store)
    for file in files.values():
        DAMAGE[damage](file)
    alerts = alerts_after(check, store)
    assert alerts.keys() == files.keys()
    assert all(str(files[subject]) in detail for subject, detail in alerts.items())
    assert find_picture(store, picture) is None
    for file in files.values():
        file.write_bytes(jpeg)
    assert alerts_after(check, store) == {}


def test_a_running_kiosk_names_a_missing_picture(open_shop):
    shop = open_shop(products=[replace(APPLE, picture=f"{'a' * 64}.jpg")])
    shop.until(lambda: any("a" * 64 in alert.detail for alert in read_open_alerts(shop.store)), seconds=30)


def test_a_missing_model_is_named_until_another_is_chosen(store, backbone):
    check = DamagedFileMonitor(store)
    record_model_choice(store, "20300101-000000", "test")
    assert str(models_folder(store) / "20300101-000000") in alerts_after(check, store)["model"]
    record_model_choice(store, backbone.version.name, "test")
    assert alerts_after(check, store) == {}


def test_the_kiosk_sells_with_a_damaged_classifier_and_mends_it_while_it_runs(open_shop, backbone, tmp_path):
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
def test_a_running_kiosk_leaves_a_damaged_model_and_returns_to_it_once_it_is_mended(open_shop, backbone, tmp_path):
    from testkit.training import CLASSIFIER_TRAINING, draw_photos, train

    def train_and_choose(store):
        outcome = train(store, draw_photos(tmp_path / "photos", 4), config=CLASSIFIER_TRAINING)
        record_model_choice(store, outcome.name, "test")

    def serving():
        return shop.kiosk.inference.recogniser.backbone.version

    shop = open_shop(camera="banana", before_start=train_and_choose)
    trained = serving()
    check = DamagedFileMonitor(shop.store)
    file = trained.folder / "learned.safetensors"
    sound = file.read_bytes()
    DAMAGE["one bit"](file)
    shop.until(lambda: serving().name == backbone.version.name, seconds=60)
    assert str(file) in alerts_after(check, shop.store)["model"]
    file.write_bytes(sound)
    shop.until(lambda: serving() == trained, seconds=60)
    assert alerts_after(check, shop.store) == {}


def test_a_model_that_cannot_be_loaded_raises_an_alert_at_once(open_shop, monkeypatch, tmp_path):
    monkeypatch.setenv("GREENGROCER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("GREENGROCER_BACKBONE", str(tmp_path))
    shop = open_shop(camera="banana", has_model=False)
    shop.until(lambda: any("GREENGROCER_BACKBONE" in alert.detail for alert in read_open_alerts(shop.store)))


def test_the_page_of_photos_follows_a_product_that_is_renamed(open_shop):
    shop = open_shop()
    shell = shop.kiosk.window.staff
    shell.office.refresh()
    page = PhotosPage(shell, APPLE)
    add_products(shop.store, replace(APPLE, name="Gala"))
    shell.office.refresh()
    page.refresh()
    assert page.title == "Gala"
