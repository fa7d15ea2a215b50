"""Mixed platters, ingredients and photo search: before any training, and with the three heads trained for real."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import pytest
from PIL import Image

from kiosk.recognition.live_model import live_version
from kiosk.recognition.teaching import forget
from kiosk.retraining.dataset import collect_photos
from kiosk.retraining.versions import export_version, import_version
from kiosk.screens.shopper.bars import BarKey
from kiosk.selling.view import Stage
from kiosk.storage.catalog import read_products
from kiosk.storage.photos import count_photos
from kiosk.storage.pins import set_pin
from testkit.legibility import find_legibility_faults
from testkit.photos import save_scenes, scene
from testkit.products import APPLE, BANANA, CARROT, PRODUCTS, add_products, product
from testkit.sales import ledger_rows
from testkit.training import (
    CLASSIFIER_TRAINING,
    clone_store,
    create_store,
    draw_photos,
    live_recogniser,
    teach_folder,
    train,
)

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("measured")]

GREEN_SALAD = product("501", "Green salad", "9.90")
PAN_MIX = product("502", "Pan mix", "7.90", recipe="蘑菇、洋葱")


def test_a_mixed_platter_is_shown_and_going_on_is_flagged(open_shop, second_network, monkeypatch):
    monkeypatch.setattr("models.siglip.encoders.MAX_FRAME_SECONDS", 600)  # a busy host must not turn it off
    shop = open_shop(camera="apple")
    shop.until(lambda: shop.kiosk.inference.recogniser.second_network, 120)
    shop.camera.scene = scene("apple", 0, 2, "carrot")
    parts = {part.product: part.box for part in shop.put("1.200").mixed.parts}
    assert parts[APPLE.code][0] < 0.3 < parts[CARROT.code][0]
    captions = [caption.text for caption in shop.screen.mixed.names if caption.isVisible()]
    assert {caption.split()[-1] for caption in captions} == {"Apples", "Carrots"}  # each follows a number
    for size in (1024, 768), (768, 1024), (1920, 1080):
        shop.kiosk.window.resize(*size)
        shop.wait_for_paint()
        assert not find_legibility_faults(shop.screen, monkeypatch)
    shop.tap(shop.screen.mixed.go_on)
    shop.wait(lambda view: view.stage is Stage.CHOOSING)
    shop.choose(APPLE.code)
    shop.wait_for_label()
    (flag,) = (row for row in ledger_rows(shop.store) if row.kind == "flag")
    assert flag.outcome == "mixed_platter"
    assert {code for code, _ in flag.details["seen"]} == set(parts)


def test_shoppers_find_a_dish_by_an_ingredient_and_its_label_does_not_show_the_recipe(open_shop):
    salad = replace(GREEN_SALAD, recipe="lettuce; walnuts; 核桃")
    shop = open_shop(products=[*PRODUCTS, salad])
    for typed in "walnu", "hetao":
        shop.go(BarKey.SEARCH)
        for letter in typed:
            shop.screen.on_character(letter)
        shop.until(lambda: shop.tile_of(salad.code))
        shop.go(BarKey.BACK)
    shop.put("0.500")
    shop.choose(salad.code)
    shop.wait_for_label()
    add_products(shop.store, replace(salad, recipe=""))
    shop.put("0.000")
    shop.wait(lambda view: not view.products[salad.code].recipe)
    shop.put("0.500")
    shop.choose(salad.code)
    shop.until(lambda: len(shop.printer.labels) == 2)
    assert shop.printer.labels[0].tobytes() == shop.printer.labels[1].tobytes()


@pytest.fixture(scope="module")
def trained(tmp_path_factory, backbone):
    """Train all three heads. Then teach one photo of bananas as carrots, for the photo search to find."""
    folder = tmp_path_factory.mktemp("heads")
    save_scenes(folder / "wrong" / CARROT.code, "banana", [30], pieces=3)
    save_scenes(folder / "dishes" / GREEN_SALAD.name, "lettuce", range(5), pieces=3)
    save_scenes(folder / "dishes" / PAN_MIX.name, "mushroom", range(5), pieces=3)
    (folder / "dishes/ingredients.csv").write_text("dish,ingredients\nGreen salad,lettuce;oil\n")
    Image.fromarray(scene("banana", 0, 2, "apple")).save(folder / "trained.jpg")
    Image.fromarray(scene("banana", 1, 2, "apple")).save(folder / "unseen.jpg")
    (folder / "labels.csv").write_text("photo,labels\ntrained.jpg,Bananas;Apples\n")

    with create_store(folder / "store", [APPLE, BANANA, CARROT, GREEN_SALAD, PAN_MIX]) as store:
        teach_folder(store, draw_photos(folder / "photos", per_product=5))
        config = replace(CLASSIFIER_TRAINING, head_iterations=60)
        assert train(store, folder / "dishes", folder / "labels.csv", config=config).is_live
        teach_folder(store, folder / "wrong")
        recogniser = live_recogniser(store)
    yield SimpleNamespace(store_folder=store.folder, recogniser=recogniser, mixed_photo=folder / "unseen.jpg")
    shutil.rmtree(folder)


@pytest.fixture
def trained_store(trained, tmp_path):
    with clone_store(trained.store_folder, tmp_path / "trained") as store:
        yield store


@pytest.fixture
def trained_clerk(trained_store, open_office):
    set_pin(trained_store, "1234")
    clerk = open_office(trained_store)
    clerk.log_in()
    return clerk


@pytest.mark.torch
def test_a_folders_ingredients_and_mixed_photos_stay_in_the_store(trained_store, tmp_path):
    recipes = {product.code: product.recipe for product in read_products(trained_store)}
    assert recipes[GREEN_SALAD.code] == "lettuce; oil"
    assert len(collect_photos(trained_store, [], tmp_path / "next").mixed_photos) == 1


@pytest.mark.torch
def test_the_trained_head_alone_warns_of_two_products_and_not_of_one(trained):
    recogniser = trained.recogniser
    parts = recogniser.recognise(scene("apple", 9, 2, "carrot")).mixed
    assert {part.product for part in parts} == {APPLE.code, CARROT.code}
    for drawing in ("apple", "carrot", "lettuce"):
        assert recogniser.recognise(scene(drawing, 9, 3)).mixed == ()


@pytest.mark.torch
def test_a_dishs_ingredients_are_listed_until_it_is_forgotten(trained, trained_store):
    salad = scene("lettuce", 9, 3)
    assert trained.recogniser.recognise(salad).tray.detected_ingredients == ("lettuce",)  # oil cannot be seen
    forget(trained_store, [GREEN_SALAD.name], "test")
    assert live_recogniser(trained_store).recognise(salad).tray is None


@pytest.mark.torch
def test_the_heads_travel_with_an_exported_version(trained, make_store, tmp_path, greengrocer):
    other = make_store(products=[APPLE, BANANA, CARROT, GREEN_SALAD, replace(PAN_MIX, recipe="")])
    import_version(other, export_version(trained.recogniser.backbone.version, tmp_path), "test")
    (tray,) = save_scenes(tmp_path / "tray", "mushroom", [9], pieces=3)
    dish, mixed = greengrocer.json("recognize", tray, trained.mixed_photo, "--maps", "maps", "--store", other.folder)

    assert dish["suggestions"][0]["code"] == PAN_MIX.code
    assert set(dish["ingredients"]) == {"蘑菇"}  # its photos show no onion
    assert dish["mixed"] is None
    assert {part["name"] for part in mixed["mixed"]} == {"Apples", "Bananas"}
    assert mixed["ingredients"] is None
    assert len(list((greengrocer.folder / "maps").iterdir())) == 2


@pytest.mark.torch
def test_the_photo_search_groups_by_label_and_marks_a_wrong_one(trained, trained_store, greengrocer):
    found = greengrocer.json("similar", trained.mixed_photo, "--count=6", "--store", trained_store.folder)
    assert [row["name"] for row in found if row["label"] == "Apples" and not row["whole"]] == ["Apples"] * 5
    assert [row["name"] for row in found if row["mismatch"]] == ["Carrots"]
    index_file = next(trained_store.paths.photos.glob("codes-*"))
    assert live_version(trained_store).checksums["hashing.onnx"][:16] in index_file.name


@pytest.mark.torch
def test_staff_check_a_tray_against_a_recipe(trained_clerk, home):
    clerk = trained_clerk
    (tray,) = save_scenes(home / "tray", "mushroom", [9], pieces=3)
    clerk.press("Teach", "Check a tray against its recipe", "Green salad")
    clerk.press("From a file", "Home folder", "tray", tray.name)
    assert "Not seen: lettuce\nSeen, but not in the recipe: " in clerk.page.verdict.text


@pytest.mark.torch
def test_staff_relabel_a_wrongly_taught_photo_that_the_search_finds(trained_clerk, trained_store):
    clerk = trained_clerk
    clerk.press("Teach", "See and delete photos", "Bananas")
    clerk.tap(next(widget for widget in clerk.screen.touchables() if widget.accessibleName().startswith("Photo of")))
    clerk.press("Similar photos", "Carrots", "It is something else", "Bananas")
    assert count_photos(trained_store)[BANANA.code] == 6
    assert not clerk.find("Carrots")
