from contextlib import ExitStack
from dataclasses import replace
from decimal import Decimal

import pytest

from kiosk.learning.fitting import Fitter
from kiosk.learning.folders import label_photos
from kiosk.learning.teaching import teach
from kiosk.runtime.file_check import FileCheck
from kiosk.screens.staff.photos import PhotosPage
from kiosk.storage.alerts import AlertKind, open_alerts
from kiosk.storage.examples import Example, Source, example_photo, put_examples, save_example_photo
from kiosk.storage.model_choices import models_folder, record_choice
from kiosk.storage.pictures import chosen_picture, picture_file, save_picture
from kiosk.storage.sale_photos import sale_photos
from models.backbone.preprocess import encode_photo
from models.cache import is_intact
from tests.helpers import APPLE, BANANA, PRODUCTS, save_scenes, scene, sell, stock
from tests.models.damage import DAMAGE
from tests.shop import Shop


@pytest.fixture
def open_shop(make_store, tmp_path, qapp, backbone):
    with ExitStack() as stack:
        yield lambda **options: Shop(stack, make_store, tmp_path, **options)


def alerts_after(check, store):
    while check.check():
        pass
    return {alert.subject: alert.detail for alert in open_alerts(store) if alert.kind is AlertKind.FILE_DAMAGED}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_photo_is_named_until_it_is_mended(store, damage):
    jpeg = encode_photo(scene("apple"))
    save_example_photo(store, "a" * 64, jpeg)
    put_examples(store, [Example("a" * 64, APPLE.code, Source.TAUGHT, "batch", store.now())], "test")
    picture = save_picture(store, jpeg)
    stock(store, replace(APPLE, picture=picture))
    sell(store, APPLE, scene("apple"))
    files = {"examples": example_photo(store, "a" * 64), "pictures": picture_file(store, picture)}
    if damage != "deleted":  # a sale need not have a photo
        files["sale photos"] = sale_photos(store)[0]
    check = FileCheck(store)
    for file in files.values():
        DAMAGE[damage](file)
    alerts = alerts_after(check, store)
    assert alerts.keys() == files.keys()
    assert all(str(files[subject]) in detail for subject, detail in alerts.items())
    assert chosen_picture(store, picture) is None
    for file in files.values():
        file.write_bytes(jpeg)
    assert alerts_after(check, store) == {}


def test_a_running_kiosk_names_a_missing_picture(open_shop):
    shop = open_shop(products=[replace(APPLE, picture=f"{'a' * 64}.jpg")])
    shop.until(lambda: any("a" * 64 in alert.detail for alert in open_alerts(shop.store)), seconds=30)


def test_a_missing_model_is_named_until_another_is_chosen(store, backbone):
    check = FileCheck(store)
    record_choice(store, "20300101-000000", "test")
    assert str(models_folder(store) / "20300101-000000") in alerts_after(check, store)["model"]
    record_choice(store, backbone.version.name, "test")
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
    from tests.lessons import CLASSIFIER_ALONE, draw_photos, train

    def train_and_choose(store):
        outcome = train(store, draw_photos(tmp_path / "photos", 4), recipe=CLASSIFIER_ALONE)
        record_choice(store, outcome.name, "test")

    def serving():
        return shop.kiosk.lookout.recogniser.backbone.version

    shop = open_shop(camera="banana", before_start=train_and_choose)
    trained = serving()
    check = FileCheck(shop.store)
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
    shop.until(lambda: any("GREENGROCER_BACKBONE" in alert.detail for alert in open_alerts(shop.store)))


def test_the_page_of_photos_follows_a_product_that_is_renamed(open_shop):
    shop = open_shop()
    shell = shop.kiosk.window.staff
    shell.office.refresh()
    page = PhotosPage(shell, APPLE)
    stock(shop.store, replace(APPLE, name="Gala"))
    shell.office.refresh()
    page.refresh()
    assert page.title == "Gala"
