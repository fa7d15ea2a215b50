"""The three heads, trained for real, and used through the screens."""

import shutil
from dataclasses import replace

import pytest
from PIL import Image

from kiosk.recognition.fitting import Fitter
from kiosk.recognition.live_model import live_version
from kiosk.recognition.teaching import forget
from kiosk.retraining.dataset import collect_photos
from kiosk.screens.shopper.bars import BarKey
from kiosk.selling.view import Stage
from kiosk.storage.catalog import read_products
from kiosk.storage.photos import count_photos
from kiosk.storage.pins import set_pin
from testkit.legibility import find_legibility_faults
from testkit.photos import save_scenes, scene
from testkit.products import APPLE, BANANA, CARROT, PRODUCTS, add_products, product
from testkit.sales import ledger_rows
from testkit.training import CLASSIFIER_TRAINING, draw_photos, teach_folder, train

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("measured")]

DISHES = product("501", "Green salad", "9.90"), product("502", "Pan mix", "7.90", recipe="蘑菇、洋葱")


def test_a_mixed_platter_is_shown_and_going_on_is_flagged(open_shop, monkeypatch):
    shop = open_shop(camera="apple")
    shop.camera.scene = scene("apple", 0, 2, "carrot")
    parts = {each.product: each.box for each in shop.put("1.200").mixed.parts}
    assert parts[APPLE.code][0] < 0.3 < parts[CARROT.code][0]
    assert {"Apples", "Carrots"} == {each.text[3:] for each in shop.screen.mixed.names if each.isVisible()}
    for size in (1024, 768), (768, 1024), (1920, 1080):
        shop.kiosk.window.resize(*size)
        shop.wait_for_paint()
        assert not find_legibility_faults(shop.screen, monkeypatch)
    shop.tap(shop.screen.mixed.go_on)
    shop.wait(lambda view: view.stage is Stage.CHOOSING)
    shop.choose(APPLE.code)
    shop.wait_for_label()
    (flag,) = (row for row in ledger_rows(shop.store) if row.kind == "flag")
    assert (flag.outcome, {code for code, _ in flag.details["seen"]}) == ("mixed_platter", set(parts))


def test_shoppers_search_by_ingredient_and_no_recipe_is_printed(open_shop):
    salad = replace(DISHES[0], recipe="lettuce; walnuts; 核桃")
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


@pytest.mark.torch
def test_trained_heads_warn_list_ingredients_and_find_photos(make_store, open_office, home, greengrocer, backbone):
    store = make_store(products=[APPLE, BANANA, CARROT, *DISHES])
    teach_folder(store, draw_photos(home / "photos", 5))
    save_scenes(home / "wrong" / CARROT.code, "banana", [30], 3)
    save_scenes(home / "dishes" / "Green salad", "lettuce", range(5), 3)
    save_scenes(home / "dishes" / "Pan mix", "mushroom", range(5), 3)
    (home / "dishes/ingredients.csv").write_text("dish,ingredients\nGreen salad,lettuce;oil\n")
    for name, seed in ("learned", 0), ("new", 1):
        Image.fromarray(scene("banana", seed, 2, "apple")).save(home / f"{name}.jpg")
    (home / "labels.csv").write_text("photo,labels\nlearned.jpg,Bananas;Apples\n")
    outcome = train(
        store, home / "dishes", home / "labels.csv", config=replace(CLASSIFIER_TRAINING, head_iterations=60)
    )
    assert outcome.is_live and read_products(store)[0].recipe == "lettuce; oil"
    assert len(collect_photos(store, [], home / ".next").mixed_photos) == 1
    teach_folder(store, home / "wrong")

    recogniser = replace(Fitter.for_live_model(store).build_recogniser(), window_detector=None)
    assert {each.product for each in recogniser.recognise(scene("apple", 9, 2, "carrot")).mixed} == {"3001", "4562"}
    assert [recogniser.recognise(scene(each, 9, 3)).mixed for each in ("apple", "carrot", "lettuce")] == [()] * 3

    def ingredients_seen():
        seen = Fitter.for_live_model(store).build_recogniser().recognise(scene("lettuce", 9, 3))
        return seen.tray and set(seen.tray.detected_ingredients)

    assert ingredients_seen() == {"lettuce", "oil"}

    # They travel with the version.
    greengrocer.json("model", "export", "model.zip", "--store", store.folder)
    greengrocer.init_with_products([f"{each.code},{each.name},1.00,kg" for each in read_products(store)])
    greengrocer.json("model", "import", "model.zip")
    (tray,) = save_scenes(home / "tray", "mushroom", [9], 3)
    dish, mixed = greengrocer.json("recognize", tray, home / "new.jpg", "--maps", "maps")
    assert (dish["suggestions"][0]["code"], set(dish["ingredients"]), dish["mixed"]) == ("502", {"蘑菇", "洋葱"}, None)
    assert ({each["name"] for each in mixed["mixed"]}, mixed["ingredients"]) == ({"Apples", "Bananas"}, None)
    assert len(list((greengrocer.folder / "maps").iterdir())) == 2
    shutil.rmtree(greengrocer.store)

    found = greengrocer.json("similar", home / "new.jpg", "--count=6", "--store", store.folder)
    groups = {
        label: [each["name"] for each in found if each["label"] == label and not each["whole"]]
        for label in ("Apples", "Bananas")
    }
    assert groups["Apples"] == ["Apples"] * 5
    assert [each["name"] for each in found if each["mismatch"]] == ["Carrots"]
    assert live_version(store).checksums["hashing.onnx"][:16] in next(store.folder.glob("photos/codes-*")).name

    set_pin(store, "1234")
    clerk = open_office(store)
    clerk.log_in()
    clerk.press(
        "Teach", "Check a tray against its recipe", "Green salad", "From a file", "Home folder", "tray", tray.name
    )
    assert "Not seen: lettuce, oil\nSeen, but not in the recipe: " in clerk.page.verdict.text
    clerk.home()
    clerk.press("Teach", "See and delete photos", "Bananas")
    clerk.tap(next(each for each in clerk.screen.touchables() if each.accessibleName().startswith("Photo of")))
    clerk.press("Similar photos", "Carrots", "It is something else", "Bananas")
    assert count_photos(store)[BANANA.code] == 6 and not clerk.find("Carrots")

    forget(store, ["Green salad"], "test")
    assert ingredients_seen() is None
