"""From serial bytes and camera frames, through the real widgets, to ZPL bytes and the ledger."""

from decimal import Decimal

import numpy as np
import pytest
from PIL import Image

from kiosk.app import open_devices, running_kiosk
from kiosk.errors import UserError
from kiosk.recognition.fitting import Fitter
from kiosk.recognition.folders import label_photos
from kiosk.recognition.teaching import teach
from testkit.photos import save_scenes, scan
from testkit.products import APPLE, AVOCADO, BANANA, CARROT, ORGANIC_BANANA, product
from testkit.sales import ledger_rows


def buy_first_suggestion(shop):
    shop.tap(shop.screen.suggestions.tiles[0])
    shop.wait_for_label()


def test_tile_label_barcode_and_ledger_agree(open_shop):
    shop = open_shop(camera="banana", filmed=True)
    shop.put("0.500")
    assert shop.screen.header.card.weight.text == "0.500\u00a0kg"
    shop.put("1.236")
    first, second = shop.screen.suggestions.tiles[:2]
    assert first.accessibleName() == "Bananas, €5.32/kg, €6.58"
    assert (second.accessibleName(), second.content.badge) == ("Organic Bananas, €6.49/kg, €8.02", "Organic")

    buy_first_suggestion(shop)
    sale, result = ledger_rows(shop.store)
    assert shop.screen.receipt.total.text == "€6.58"
    assert shop.totals == [sale.total] == [Decimal("6.58")]
    assert scan(shop.printer.labels[0]) == sale.details["barcode"] == "2304011006586"
    assert (sale.product, sale.quantity) == ("4011", Decimal("1.236"))
    assert (result.sale, result.outcome) == (sale.uuid, "printed")


def test_a_sale_records_what_the_camera_saw_of_the_platter_and_nothing_beside_it(open_shop):
    shop = open_shop(camera="banana", filmed=True)
    shop.put("1.236")
    buy_first_suggestion(shop)
    details = ledger_rows(shop.store)[0].details
    assert [code for code, _probability in details["offered"]][:2] == [BANANA.code, ORGANIC_BANANA.code]
    assert details["model"] == "convnext-tiny-in22k"
    assert details["seconds"] > 0

    shop.put("0.000")
    photos = shop.store.paths.photos
    shop.until(lambda: any(photos.rglob("*.jpg")))
    (photo,) = photos.rglob("*.jpg")
    red, green, blue = np.asarray(Image.open(photo), int).T
    is_magenta = (red - green > 150) & (blue - green > 150)
    assert not is_magenta.any()


def test_teaching_reaches_a_running_kiosk(open_shop, backbone, tmp_path):
    special = product("8", "House special", "1.00")
    shop = open_shop(camera="banana", products=[APPLE, CARROT, AVOCADO, special])
    save_scenes(tmp_path / "photos/8", "banana", range(1, 4))
    teach(Fitter(shop.store, backbone), label_photos(tmp_path / "photos", [special]), "test")
    shop.wait(lambda _: shop.kiosk.inference.recogniser.classifier.lda.photos.any())
    assert shop.put("0.500").suggestions[0].product == special


def test_selling_goes_on_without_the_model(open_shop, monkeypatch, tmp_path, caplog):
    monkeypatch.setenv("GREENGROCER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("GREENGROCER_BACKBONE", str(tmp_path))
    shop = open_shop(camera="banana", has_model=False)
    shop.wait(lambda _: "GREENGROCER_BACKBONE" in caplog.text)
    shop.put("1.000")
    shop.wait_for_words("The camera cannot help")
    shop.choose(APPLE.code)
    shop.wait_for_label()
    assert shop.totals == [Decimal("3.99")]


def test_a_second_kiosk_on_the_same_store_is_refused(open_shop):
    shop = open_shop()
    with pytest.raises(UserError, match="already running"), running_kiosk(shop.store, open_devices(shop.store)):
        pass
