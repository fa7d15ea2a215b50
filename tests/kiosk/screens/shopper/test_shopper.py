"""Each way that a shopper can use the screen, through the real widgets of a running kiosk."""

from dataclasses import replace
from datetime import time, timedelta
from decimal import Decimal

import numpy as np
import pytest
from PIL import Image, ImageDraw
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from kiosk.demo.goods import empty_platter
from kiosk.recognition.fitting import Fitter
from kiosk.recognition.folders import label_photos
from kiosk.recognition.from_sales import learn_from_sales
from kiosk.recognition.teaching import teach
from kiosk.runtime.catalog_watcher import CatalogWatcher
from kiosk.screens.shopper import screen as screen_module
from kiosk.screens.shopper.bars import BarKey
from kiosk.screens.widgets.buttons import ButtonStyle
from kiosk.selling.markdowns import Markdown
from kiosk.selling.view import Stage
from kiosk.staff.products import set_picture
from kiosk.storage.catalog import edit_markdowns, read_products
from kiosk.storage.photos import photo_id, read_examples
from models.images import decode_photo
from testkit.photos import save_scenes, scene
from testkit.products import APPLE, AVOCADO, BANANA, CARROT, PRODUCTS, add_products, product
from testkit.sales import ledger_rows, review_sales

LEFT = Qt.MouseButton.LeftButton
Key = Qt.Key
MANY_AISLES = [product(str(code), f"Apple {code:03}", "1.00", category=f"Aisle {code % 20}") for code in range(1, 99)]


def press_keys(shop, *keys):
    for key in keys:
        QTest.keyClick(shop.screen.focusWidget() or shop.screen, key)


@pytest.mark.slow
def test_every_way_to_a_product_gives_one_price(open_shop):
    many = [product(str(code), f"Apple {code:03} & <b>co</b>", "5.32", category="Fruit") for code in range(1, 122)]
    shop = open_shop(products=[*many, replace(CARROT, name="Aardvark roots", category="Roots")])
    screen = shop.screen

    def by_pages():
        shop.tap(screen.browse.chips[1])
        assert shop.tile_of(CARROT.code) is None
        while not shop.tile_of("121"):
            shop.tap(screen.browse.scroller.next)

    def by_search():
        shop.go(BarKey.SEARCH)
        shop.type(screen.search.keyboard, "aple")
        press_keys(shop, " ", "1", "2", "1")

    for find_product in by_pages, by_search, lambda: shop.key_in("0121"):
        shop.put("1.236")
        find_product()
        shop.tap(shop.tile_of("121"))
        shop.wait_for_label()
        shop.put("0.000")
    assert shop.totals == [Decimal("6.58")] * 3
    assert {row.product for row in ledger_rows(shop.store)} == {"121", None}


@pytest.mark.slow
def test_dragging_scrolls_and_buys_nothing(open_shop):
    shop = open_shop(products=MANY_AISLES)
    shop.put("1.000")
    browse = shop.screen.browse
    handle = shop.kiosk.window.windowHandle()
    start = browse.scroller.cells[-1].mapTo(shop.kiosk.window, QPoint(50, 50))
    finger = QTest.createTouchDevice()
    QTest.touchEvent(handle, finger).press(0, start).commit()
    for step in range(1, 21):
        QTest.touchEvent(handle, finger).move(0, start - QPoint(0, 15 * step)).commit()
        shop.pause(0.005)
    QTest.touchEvent(handle, finger).release(0, start - QPoint(0, 300)).commit()
    shop.pause(0.5)
    assert int(browse.scroller.cells[0].offer.product.code) > 6
    assert (len(browse.scroller.cells), ledger_rows(shop.store)) == (9, [])


def test_categories_that_have_no_chip_are_under_more(open_shop):
    shop = open_shop(products=MANY_AISLES)
    shop.put("1.000")
    browse = shop.screen.browse
    shop.tap(next(chip for chip in browse.chips if chip.caption == "More"))
    shop.tap(next(button for button in browse.all_categories.cells if button.caption == "Aisle 15"))
    assert [tile.offer.product.code for tile in browse.scroller.cells] == ["15", "35", "55", "75", "95"]


def test_a_double_tap_prints_once_and_presses_nothing_on_the_next_page(open_shop):
    shop = open_shop()
    handle = shop.kiosk.window.windowHandle()
    shop.put("1.000")
    for code in AVOCADO.code, APPLE.code:
        tile = shop.tile_of(code)
        spot = tile.mapTo(shop.kiosk.window, QPoint(tile.width() - 20, 60))
        shop.until(tile.accepts_touch)
        for _ in range(2):
            QTest.mouseClick(handle, LEFT, pos=spot)
            shop.pause(0.08)
        if code == AVOCADO.code:
            assert (shop.screen.page, shop.screen.count.digits) == (shop.screen.count, "")
            shop.go(BarKey.BACK)
    shop.wait_for_label()
    assert shop.totals == [Decimal("3.99")]


def test_a_tile_keeps_its_price_under_the_finger_and_that_tap_does_not_sell(open_shop, qtbot):
    shop = open_shop()
    shop.put("1.000")
    tile = shop.tile_of(APPLE.code)
    qtbot.mousePress(tile, LEFT)
    add_products(shop.store, replace(APPLE, price=Decimal("7.00")))
    shop.wait(lambda view: view.products[APPLE.code].price == 7)
    assert tile.content.total == "€3.99"
    qtbot.mouseRelease(tile, LEFT)
    shop.wait_for_words("The price has changed.")
    assert (tile.content.total, shop.totals) == ("€7.00", [])
    shop.tap(tile)
    shop.wait_for_label()
    assert shop.totals == [Decimal("7.00")]


def test_new_goods_get_new_tiles_and_a_finger_on_its_way_to_the_old_ones_is_ignored(open_shop, qtbot):
    shop = open_shop(camera="banana")
    assert shop.put("1.000").suggestions[0].product == BANANA
    shop.camera.scene = scene("carrot")
    shop.put("0.600")
    first = shop.screen.suggestions.tiles[0]
    with qtbot.assertNotEmitted(first.clicked):
        qtbot.mouseClick(first, LEFT)
    assert first.offer.product == CARROT


def test_a_tap_waits_for_the_weight_to_settle(open_shop):
    shop = open_shop()
    shop.put("1.230")
    shop.scale.moving = True
    shop.wait(lambda view: not view.steady)
    shop.choose(BANANA.code)
    shop.wait_for_words("Waiting for the weight")
    shop.scale.kilograms = "1.236"
    shop.scale.moving = False
    shop.wait_for_label()
    assert shop.totals == [Decimal("6.58")]


def test_pieces_ask_for_a_count_and_sell_from_an_empty_platter(open_shop):
    shop = open_shop()
    shop.go(BarKey.BROWSE)
    shop.tap(shop.tile_of(AVOCADO.code))
    shop.type(shop.screen.count.keypad, "3")
    assert shop.screen.count.tile.content.total == "€4.47"
    shop.screen.count.confirm.click()
    shop.screen.count.confirm.click()
    shop.wait_for_label()
    assert shop.totals == [Decimal("4.47")]


def test_wrong_item_voids_and_flags_a_label_and_lets_the_shopper_choose_again(open_shop):
    shop = open_shop()
    screen = shop.screen
    shop.put("1.000")
    shop.choose(CARROT.code)
    shop.wait(lambda view: view.can_void)
    shop.tap(screen.receipt.wrong_item)
    shop.wait(lambda view: view.stage is Stage.CHOOSING)

    voided_notice = screen.header.heading.text
    shop.go(BarKey.SEARCH)
    assert screen.header.heading.text != voided_notice  # it would cover the query
    screen.go_back()

    shop.choose(APPLE.code)
    shop.wait_for_label()
    assert shop.totals == [Decimal("0.99"), Decimal("3.99")]
    assert review_sales(shop.store).counted.total == Decimal("3.99")
    assert [row.outcome for row in ledger_rows(shop.store) if row.kind == "flag"] == ["wrong_item"]


def test_bag_language_and_search_last_for_one_shopper(open_shop):
    shop = open_shop()
    screen = shop.screen
    shop.put("1.002")
    shop.go(BarKey.LANGUAGE)
    shop.tap(screen.languages.buttons["fr"])
    assert screen.header.heading.text == "Touchez votre produit"
    shop.go(BarKey.BAG)
    shop.wait_for_words("Tare 0.002 kg")
    shop.choose(APPLE.code)
    shop.wait_for_label()
    assert shop.totals == [Decimal("3.99")]
    assert ledger_rows(shop.store)[0].details["language"] == "fr"
    press_keys(shop, "x")

    shop.put("0.000")
    assert shop.put("1.002").tare is None
    assert (screen.header.heading.text, screen.page) == ("Tap your product", screen.browse)


def test_only_an_empty_platter_lets_things_time_out(open_shop, monkeypatch):
    monkeypatch.setattr(screen_module, "IDLE_TIMEOUT", 0.2)
    shop = open_shop()
    shop.put("0.500")
    shop.go(BarKey.LOWER)
    press_keys(shop, "b")
    shop.pause(0.5)
    assert (shop.screen.page, shop.screen.search.query, shop.screen.is_lowered) == (shop.screen.search, "b", True)
    shop.put("0.000")
    shop.until(lambda: not shop.screen.is_lowered)
    assert shop.screen.page is shop.screen.invitation


@pytest.mark.slow
def test_a_container_that_is_filled_on_the_scale_is_not_charged(open_shop):
    shop = open_shop()
    screen = shop.screen
    shop.go(BarKey.CONTAINER)
    shop.put("0.123")
    shop.tap(screen.container.fill_here)
    shop.wait_for_words("Now fill it")
    shop.put("0.623")
    assert screen.header.card.weight.text == "0.500\u00a0kg"
    shop.choose(BANANA.code)
    shop.wait_for_label()
    assert shop.totals == [Decimal("2.66")]


@pytest.mark.slow
def test_a_container_is_not_charged_when_it_comes_back_with_its_sticker(open_shop):
    shop = open_shop()
    screen = shop.screen
    shop.put("0.123")
    shop.go(BarKey.CONTAINER)
    shop.tap(screen.container.sticker)
    shop.wait_for_words("Take your sticker")
    assert (len(shop.printer.printed), len(ledger_rows(shop.store))) == (1, 0)
    shop.printer.printed.pop()
    shop.put("0.000")

    assert shop.put("0.623").tare is None
    shop.go(BarKey.CONTAINER)
    shop.tap(screen.container.key_in)
    shop.type(screen.sticker.keypad, "01235")
    assert not screen.sticker.confirm.isEnabled()
    shop.type(screen.sticker.keypad, "\b6")
    shop.tap(screen.sticker.confirm)
    shop.wait(lambda view: view.tare)
    shop.choose(BANANA.code)
    shop.wait_for_label()
    assert shop.totals == [Decimal("2.66")]


def test_a_much_cheaper_choice_is_questioned_once_flagged_and_never_learned(open_shop, backbone):
    shop = open_shop(camera="apple")
    shop.put("1.000")
    shop.choose(CARROT.code)
    shop.wait_for_words("Just to be sure")
    assert (shop.screen.question.seen.content.name, shop.printer.printed) == ("Apples", [])
    shop.tap(shop.screen.question.chosen)
    shop.wait_for_label()
    _sale, flag, _result = ledger_rows(shop.store)
    assert (flag.outcome, flag.details["seen"], flag.details["at_stake"]) == ("cheaper_choice", APPLE.code, "3.00")
    shop.until(lambda: any(shop.store.folder.glob("photos/sales/*/*.jpg")))
    shop.put("0.000")
    learn_from_sales(Fitter(shop.store, backbone), wait=timedelta(0))
    assert [example.source for example in read_examples(shop.store)] == ["doubtful"]


def draw_hand():
    """Return a picture of the platter with a hand over it."""
    picture = Image.fromarray(empty_platter())
    palm = (190, 220, 350, 500)
    thumb = (130, 250, 230, 290)
    fingers = [(x, 90, x + 34, 260) for x in (190, 232, 274, 316)]
    for box in palm, thumb, *fingers:
        ImageDraw.Draw(picture).rounded_rectangle(box, 17, (224, 172, 140), (190, 135, 105), 2)
    return np.asarray(picture)


@pytest.mark.parametrize("thing", ["nothing", "hand", "carton"])
@pytest.mark.slow
def test_anything_but_produce_gets_not_sure_and_a_highlighted_search_button(open_shop, thing, request):
    shop = open_shop(camera="apple")
    if thing == "carton":
        photo = min(request.getfixturevalue("shared").glob("data/grocery/val/*Milk/*.jpg"))
        shop.camera.scene = decode_photo(photo.read_bytes())
    else:
        shop.camera.scene = draw_hand() if thing == "hand" else empty_platter()
    shop.put("1.000")
    assert shop.screen.header.heading.text.startswith("Not sure")
    assert shop.screen.bar.buttons[BarKey.SEARCH].button_style is ButtonStyle.WARNING
    shop.choose(CARROT.code)
    shop.wait_for_label()


@pytest.mark.slow
def test_look_alikes_share_one_tile_that_opens_into_all_of_them(open_shop):
    growers = [
        product(str(code), f"Bananas ({name} Farm)", f"{code}.00")
        for code, name in enumerate(("Ash", "Elm", "Oak", "Yew"), 1)
    ]
    shop = open_shop(camera="banana", products=[*PRODUCTS, *growers])
    shop.put("1.000")
    bananas = shop.screen.suggestions.tiles[0]
    assert bananas.accessibleName() == "Banana, €1.00–€6.49/kg, 6 to choose from"
    shop.tap(bananas)
    assert shop.tile_of("4").content.badge == "Yew Farm"
    shop.tap(shop.tile_of("4"))
    shop.wait_for_label()
    assert shop.totals == [Decimal("4.00")]


def test_a_marked_down_product_shows_both_prices(open_shop):
    shop = open_shop()
    edit_markdowns(shop.store, "test", [Markdown("a", time(0), time(0), product=APPLE.code, percent=30)])
    shop.put("1.000")
    shop.wait_for_words("Apples, €2.79/kg, Was €3.99, €2.79")
    shop.choose(APPLE.code)
    shop.wait_for_label()
    assert (shop.totals, ledger_rows(shop.store)[0].details["usual_price"]) == ([Decimal("2.79")], "3.99")


@pytest.mark.parametrize("size", [(1024, 768), (1080, 1920)])
@pytest.mark.slow
def test_a_whole_sale_in_the_lower_half(open_shop, size, monkeypatch):
    shop = open_shop()
    shop.kiosk.window.resize(*size)
    tapped_tops = []
    tap = shop.tap

    def record_and_tap(widget):
        tapped_tops.append(widget.mapTo(shop.screen, QPoint()).y())
        tap(widget)

    monkeypatch.setattr(shop, "tap", record_and_tap)
    shop.go(BarKey.LOWER)
    shop.put("1.236")
    shop.go(BarKey.SEARCH)
    shop.type(shop.screen.search.keyboard, "ban")
    shop.choose(BANANA.code)
    shop.wait_for_label()
    assert shop.totals == [Decimal("6.58")]
    assert min(tapped_tops) >= size[1] / 2


@pytest.mark.slow
def test_whole_sales_by_keys_alone(open_shop):
    shop = open_shop(camera="banana")
    key_sequences = (
        [Key.Key_F2],
        [Key.Key_Return, Key.Key_Right, Key.Key_Return],
        [*"94011", Key.Key_Enter],
        [*"orgx", Key.Key_Backspace, Key.Key_Tab, Key.Key_Space],
    )
    for keys in key_sequences:
        shop.put("1.000")
        press_keys(shop, "z", Key.Key_Escape, *keys)
        shop.wait_for_label()
        shop.put("0.000")
    assert shop.totals == [Decimal("6.49")] * 4


@pytest.mark.slow
def test_a_tile_shows_the_chosen_picture_else_the_best_photo_else_a_drawing(make_store, backbone, tmp_path):
    store = make_store(products=[APPLE, product("9", "House special", "1.00")])
    catalog = CatalogWatcher(store, lambda event: None)

    def pictures():
        catalog.refresh_photos()
        return [catalog.picture_of(listed) for listed in read_products(store)]

    assert [file and file.name for file in pictures()] == [None, "apple.svg"]
    good = save_scenes(tmp_path / "photos/3001", "apple", range(4))
    Image.fromarray(empty_platter()).save(tmp_path / "photos/3001/z-missed.jpg")
    teach(Fitter(store, backbone), label_photos(tmp_path / "photos", [APPLE]), "test")
    assert pictures()[1].stem in {photo_id(file.read_bytes()) for file in good}
    set_picture(store, APPLE.code, good[0], "test")
    assert pictures()[1].parent.name == "pictures"
