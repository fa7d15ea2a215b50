"""From serial bytes and camera frames, through the real widgets, to ZPL bytes and the ledger."""

from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt

from kiosk.app import real_devices, running_kiosk
from kiosk.errors import UserError
from kiosk.learning.fitting import Fitter
from kiosk.learning.folders import label_photos
from kiosk.learning.teaching import teach
from kiosk.reports.summary import summarise
from kiosk.selling.view import Stage
from tests.helpers import (
    APPLE,
    AVOCADO,
    BANANA,
    CARROT,
    ORGANIC_BANANA,
    ledger_rows,
    product,
    save_scenes,
    scan,
    stock,
)


def test_tile_label_barcode_and_ledger_agree(open_shop):
    shop = open_shop(camera="banana")
    shop.put("0.500")
    assert shop.screen.platter.weight.text == "0.500\u00a0kg"
    shop.put("1.236")
    first, second, *_ = shop.screen.suggestions.tiles
    assert first.texts == ("Bananas", "", "€5.32/kg", "€6.58")
    assert second.texts == ("Organic Bananas", "", "€6.49/kg", "€8.02")

    shop.tap(first)
    shop.wait_for_label()
    assert shop.screen.receipt.total.text == "€6.58"
    sale, result = ledger_rows(shop.store)
    assert shop.totals == [sale.total] == [Decimal("6.58")]
    assert scan(shop.printer.labels[0]) == sale.details["barcode"] == "2304011006586"
    assert (sale.product, sale.quantity, result.sale, result.outcome) == (
        "4011",
        Decimal("1.236"),
        sale.uuid,
        "printed",
    )
    assert [code for code, _ in sale.details["offered"]][:2] == [BANANA.code, ORGANIC_BANANA.code]
    assert sale.details["model"] == "convnext-tiny-in22k"
    assert sale.details["seconds"] > 0

    shop.put("0.000")
    shop.wait(lambda _: any((shop.store.folder / "photos").rglob("*.jpg")))
    (photo,) = (shop.store.folder / "photos").rglob("*.jpg")
    red, green, blue = np.asarray(Image.open(photo), int).T
    assert not ((red - green > 150) & (blue - green > 150)).any()


def test_without_a_camera_every_way_to_a_product_gives_one_price(open_shop):
    many = [product(str(code), f"Apple {code:03} & <b>co</b>", "5.32", category="Fruit") for code in range(1, 122)]
    shop = open_shop(products=[*many, replace(CARROT, name="Aardvark roots", category="Roots")])
    screen = shop.screen
    shop.put("1.236")
    assert screen.page is screen.browse
    shop.tap(screen.browse.categories[0])
    assert shop.tile_of(CARROT.code) is None
    while not shop.tile_of("121"):
        shop.tap(screen.browse.next)
    shop.choose("121")
    shop.wait_for_label()
    shop.put("0.000")
    shop.put("1.236")
    shop.choose("60")  # not on the first page, so by its number
    shop.wait_for_label()
    assert shop.totals == [Decimal("6.58")] * 2


def test_pieces_ask_for_a_count_and_sell_from_an_empty_platter(open_shop):
    shop = open_shop()
    shop.tap(shop.screen.all_products)
    shop.tap(shop.tile_of(AVOCADO.code))
    shop.screen.count.open()
    shop.screen.count.confirm.click()  # as a double tap on the tile might
    assert shop.screen.heading.text == "How many?"
    shop.tap(shop.screen.count.keys["3"])
    assert shop.screen.count.tile.texts[-1] == "€4.47"
    shop.screen.count.confirm.click()
    shop.screen.count.confirm.click()
    shop.wait_for_label()
    assert shop.totals == [Decimal("4.47")]


def test_bag_wrong_item_and_language_last_for_one_shopper(open_shop):
    shop = open_shop()
    screen = shop.screen
    shop.put("1.002")
    shop.tap(screen.other_language)
    assert screen.heading.text == "请点选您的商品"
    shop.tap(screen.platter.bag)
    shop.wait(lambda view: view.bag_tare)
    shop.choose(CARROT.code)
    shop.wait(lambda view: view.can_void)
    shop.tap(screen.receipt.wrong_item)
    shop.wait(lambda view: view.stage is Stage.CHOOSING)
    shop.choose(APPLE.code)
    shop.wait_for_label()
    assert shop.totals == [Decimal("0.99"), Decimal("3.99")]
    assert (summarise(shop.store).total, ledger_rows(shop.store)[0].details["language"]) == (Decimal("3.99"), "zh")
    shop.put("0.000")
    assert shop.put("1.002").bag_tare is None
    assert screen.heading.text == "Tap your product"


def test_a_price_that_changes_under_the_finger_is_not_charged(open_shop, qtbot):
    shop = open_shop()
    shop.put("1.000")
    tile = shop.tile_of(APPLE.code)
    qtbot.mousePress(tile, Qt.MouseButton.LeftButton)
    stock(shop.store, replace(APPLE, price=Decimal("7.00")))
    shop.wait(lambda _: tile.texts[-1] == "€7.00")
    with qtbot.assertNotEmitted(tile.clicked):
        qtbot.mouseRelease(tile, Qt.MouseButton.LeftButton)
    shop.tap(tile)
    shop.wait_for_label()
    assert shop.totals == [Decimal("7.00")]


def test_teaching_reaches_a_running_kiosk(open_shop, backbone, tmp_path):
    special = product("8", "House special", "1.00")
    shop = open_shop(camera="banana", products=[APPLE, CARROT, AVOCADO, special])
    save_scenes(tmp_path / "photos/8", "banana", range(1, 4))
    teach(Fitter(shop.store, backbone), label_photos(tmp_path / "photos", [special]), "test")
    shop.wait(lambda _: shop.kiosk.lookout.recogniser.classifier.photos.any())
    assert shop.put("0.500").suggestions[0].product == special


def test_selling_goes_on_without_the_model(open_shop, monkeypatch, tmp_path, caplog):
    monkeypatch.setenv("GREENGROCER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("GREENGROCER_BACKBONE", str(tmp_path))
    shop = open_shop(camera="banana", has_model=False)
    shop.wait(lambda _: "GREENGROCER_BACKBONE" in caplog.text)
    shop.put("1.000")
    shop.choose(APPLE.code)
    shop.wait_for_label()
    assert shop.totals == [Decimal("3.99")]


def test_one_kiosk_a_store(open_shop):
    shop = open_shop()
    with pytest.raises(UserError, match="already running"), running_kiosk(shop.store, real_devices(shop.store)):
        pass
