"""From serial bytes and camera frames, through the real widgets, to ZPL bytes and the ledger."""

import os
import pty
import re
import threading
import tty
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from decimal import Decimal

import cv2
import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt

from hardware.loopback import Loopback
from kiosk.app import real_devices, running_kiosk
from kiosk.errors import UserError
from kiosk.learning.fitting import Fitter
from kiosk.learning.folders import label_photos
from kiosk.learning.teaching import teach
from kiosk.reports.summary import summarise
from kiosk.screens.robot import Robot
from kiosk.selling.view import Stage
from kiosk.storage.pins import set_manager_pin
from tests.helpers import (
    APPLE,
    AVOCADO,
    BANANA,
    CARROT,
    ORGANIC_BANANA,
    PRODUCTS,
    ledger_rows,
    product,
    render_zpl,
    save_scenes,
    scan,
    scene,
    stock,
)


class SerialScale:
    """Writes literal bytes into a pseudo-terminal, so it shares no code with the product's simulator."""

    def __init__(self, protocol):
        self.master, self.slave = pty.openpty()
        tty.setraw(self.slave)
        os.set_blocking(self.master, False)
        self.port, self.protocol, self.kilograms = os.ttyname(self.slave), protocol, "0.000"
        self.stop = threading.Event()
        self.thread = threading.Thread(target=self.speak)
        self.thread.start()

    def speak(self):
        while not self.stop.wait(0.02):
            with suppress(BlockingIOError):
                if self.kilograms is None:
                    continue
                if self.protocol == "st-gs":
                    os.write(self.master, f"ST,GS,+{self.kilograms:>7}kg\r\n".encode())
                elif b"W" in os.read(self.master, 64):
                    os.write(self.master, f"\x02{self.kilograms:0>6}\r".encode())

    def close(self):
        self.stop.set()
        self.thread.join()
        os.close(self.master)
        os.close(self.slave)


class Shop(Robot):
    def __init__(self, stack, make_store, folder, protocol="st-gs", camera=True, products=PRODUCTS):
        self.received, self.paper_out = b"", 0
        self.scale = stack.enter_context(closing(SerialScale(protocol)))
        printer = stack.enter_context(closing(Loopback(self.answer)))
        # A shopper, in magenta, stands beside the platter.
        frame = np.full((720, 1280, 3), (255, 0, 255), np.uint8)
        frame[:, 192:1088] = cv2.resize(scene("banana"), (896, 720))[..., ::-1]
        video = cv2.VideoWriter(str(folder / "camera.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 15, (1280, 720))
        for _ in range(3):
            video.write(frame)
        video.release()

        def install(text):
            text = text.replace('port = ""', f'port = "{self.scale.port}"')
            text = text.replace('"st-gs"', f'"{protocol}"').replace('second_language = ""', 'second_language = "zh"')
            text = text.replace('address = ""', f'address = "{printer.host}:{printer.port}"')
            source = f'source = "{folder / "camera.avi"}"\nplatter = [0.17, 0, 0.83, 1]'
            return text.replace('source = ""', source) if camera else text

        self.store = make_store(products=products, edit=install)
        set_manager_pin(self.store, "1234")
        self.kiosk = stack.enter_context(running_kiosk(self.store, real_devices(self.store)))
        super().__init__(self.kiosk.screen)
        stack.callback(self.screen.close)
        self.screen.show()
        self.wait(lambda view: view.stage is Stage.IDLE)

    def answer(self, received):
        self.received += received
        lines = f"030,{self.paper_out},0,0320,000,0,0,0,000,0,0,0", "000,0,0,0,0,2,4,0,00000000,1,000", "0000,0"
        status = "".join(f"\x02{line}\x03\r\n" for line in lines)
        return status.encode() * received.count(b"~HS")

    def put(self, kilograms):
        self.scale.kilograms = kilograms
        return self.wait(
            lambda view: view.steady and str(view.weight) == kilograms and (view.seen_settled or not view.weight)
        )

    def wait_for_model(self):
        self.wait(lambda _: self.kiosk.lookout.recogniser, seconds=120)

    def wait_for_label(self):
        self.wait(lambda view: view.receipt)

    @property
    def labels(self):
        return [render_zpl(job) for job in re.findall(rb"\^XA.*?\^XZ", self.received)]

    @property
    def totals(self):
        return [Decimal(scan(label)[7:12]) / 100 for label in self.labels]


@pytest.fixture
def open_shop(make_store, tmp_path, qapp, backbone):
    with ExitStack() as stack:
        yield lambda **options: Shop(stack, make_store, tmp_path, **options)


@pytest.mark.parametrize("protocol", ["st-gs", "toledo8217"])
def test_tile_label_barcode_and_ledger_agree(open_shop, protocol):
    shop = open_shop(protocol=protocol)
    shop.wait_for_model()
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
    assert scan(shop.labels[0]) == sale.details["barcode"] == "2304011006586"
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
    shop = open_shop(camera=False, products=[*many, replace(CARROT, name="Aardvark roots", category="Roots")])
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
    shop = open_shop(camera=False)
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


def test_paper_out_three_taps_new_roll(open_shop):
    shop = open_shop(camera=False)
    shop.put("0.500")
    tile = shop.tile_of(APPLE.code)
    shop.paper_out = 1
    for _ in range(3):
        tile.click()
        shop.wait(lambda _: "out of labels" in shop.screen.message.headline.text and not tile.isVisible())
    shop.paper_out = 0
    shop.wait(lambda view: view.stage is Stage.CHOOSING)
    assert (ledger_rows(shop.store), shop.labels) == ([], [])
    shop.choose(APPLE.code)
    shop.wait_for_label()
    assert shop.totals == [Decimal("2.00")]


@pytest.mark.parametrize("protocol", ["st-gs", "toledo8217"])
def test_a_dead_scale_says_so_and_recovers(open_shop, protocol):
    shop = open_shop(protocol=protocol, camera=False)
    shop.put("0.100")
    shop.scale.kilograms = None
    shop.wait(lambda view: view.weight is None)
    assert shop.screen.message.headline.text.startswith("Scale unavailable")
    shop.scale.kilograms = "0.100"
    shop.wait(lambda _: "take everything off" in shop.screen.message.headline.text)
    assert shop.put("0.000").stage is Stage.IDLE


def test_bag_wrong_item_and_language_last_for_one_shopper(open_shop):
    shop = open_shop(camera=False)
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
    shop = open_shop(camera=False)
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
    shop = open_shop(products=[APPLE, CARROT, AVOCADO, special])
    shop.wait_for_model()
    save_scenes(tmp_path / "photos/8", "banana", range(1, 4))
    teach(Fitter(shop.store, backbone), label_photos(tmp_path / "photos", [special]), "test")
    shop.wait(lambda _: shop.kiosk.lookout.recogniser.classifier.photos.any())
    assert shop.put("0.500").suggestions[0].product == special


def test_selling_goes_on_without_the_model(open_shop, monkeypatch, tmp_path, caplog):
    monkeypatch.setenv("GREENGROCER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("GREENGROCER_BACKBONE", str(tmp_path))
    shop = open_shop()
    shop.wait(lambda _: "GREENGROCER_BACKBONE" in caplog.text)
    shop.put("1.000")
    shop.choose(APPLE.code)
    shop.wait_for_label()
    assert shop.totals == [Decimal("3.99")]


def test_one_kiosk_a_store(open_shop):
    shop = open_shop(camera=False)
    with pytest.raises(UserError, match="already running"), running_kiosk(shop.store, real_devices(shop.store)):
        pass
