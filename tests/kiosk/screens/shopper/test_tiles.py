"""One tile a kind, and tiles that never change under a finger: the real screen, with the camera played by hand."""

from dataclasses import replace
from decimal import Decimal

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from kiosk.runtime.catalog_watcher import CatalogWatcher
from kiosk.screens.robot import ShopperRobot
from kiosk.screens.shopper.bars import BarKey
from kiosk.screens.shopper.screen import ShopperScreen
from kiosk.screens.widgets import buttons
from kiosk.screens.widgets.buttons import Touchable
from testkit.machine import MachineDriver
from testkit.products import APPLE, AVOCADO, BANANA, CARROT, ORGANIC_BANANA, PRODUCTS, TOMATO, product

LEFT = Qt.MouseButton.LeftButton
PEARS = [product(str(5000 + number), f"Pears {number}", f"{number}.00") for number in range(24, 0, -1)]
BANANAS = [BANANA, ORGANIC_BANANA]


class ShownMachine(MachineDriver):
    """A state machine that shows each of its views on a screen."""

    screen = None

    def send(self, event):
        effects = super().send(event)
        if self.screen:
            self.screen.view_changed.emit(self.view)
            QApplication.processEvents()
        return effects


class Clock:
    """Stands in for the `time` module of the buttons, so that a busy machine cannot use up the reaction time."""

    now = 100.0

    def monotonic(self):
        return self.now


class Shopper(ShopperRobot):
    def __init__(self, screen, machine, clock):
        super().__init__(screen)
        self.machine = machine
        self.tiles = screen.suggestions.tiles
        self._clock = clock

    @property
    def names(self):
        return [tile.content.name for tile in self.tiles if tile.isVisible()]

    @property
    def listed(self):
        return [tile.offer.product for tile in self.screen.kind.scroller.cells]

    @property
    def bought(self):
        return [sale.product for sale in self.machine.sales]

    def look(self):
        """Take long enough to see what has changed."""
        self._clock.now += buttons.REACTION_TIME + 0.1

    def tap(self, widget):
        self.look()
        super().tap(widget)

    def press_key(self, key):
        QTest.keyClick(self.screen.focusWidget() or self.screen, key)


@pytest.fixture
def shopper(make_store, qtbot, monkeypatch):
    """Return a shopper whose kilogram of goods waits for the camera."""
    clock = Clock()
    monkeypatch.setattr(buttons, "time", clock)
    monkeypatch.setattr(Touchable, "_last_tap", Touchable._last_tap._replace(time=0))
    store = make_store(products=[*PRODUCTS, *PEARS])
    machine = ShownMachine(rules=store.settings.rules)
    catalog = CatalogWatcher(store, machine.send)
    catalog.refresh()
    screen = ShopperScreen(store.settings, machine.send, catalog, lambda: None, "en")
    qtbot.addWidget(screen)
    screen.show()
    machine.screen = screen
    machine.weigh(0)
    machine.weigh(1000)
    return Shopper(screen, machine, clock)


# --- One tile a kind ---


def test_a_clear_variety_is_one_tap_and_the_rest_of_its_kind_share_a_tile(shopper):
    shopper.machine.see(PEARS[0], PEARS[1:], BANANAS, [APPLE, AVOCADO, CARROT])
    assert [tile.accessibleName() for tile in shopper.tiles] == [
        "Pears 24, €24.00/kg, €24.00",
        "Other pear varieties, €1.00–€23.00/kg, 23 to choose from",
        "Banana, €5.32–€6.49/kg, 2 to choose from",
        "Apples and similar, €0.99–€3.99/kg, …, 3 to choose from",
    ]
    shopper.tap(shopper.tiles[0])
    assert shopper.bought == [PEARS[0]]


@pytest.mark.parametrize(
    ("language", "names"), [("zh", ["其他梨", "香蕉"]), ("de", ["Birne: andere Sorten", "Banane"])]
)
def test_a_kind_is_named_in_the_shoppers_language(shopper, language, names):
    shopper.screen.language = language
    shopper.machine.see(PEARS[0], PEARS[1:], BANANAS)
    assert shopper.names[1:] == names


def test_the_last_of_two_dozen_varieties_takes_three_taps(shopper):
    shopper.machine.see(APPLE, PEARS, CARROT)
    shopper.tap(shopper.tiles[1])
    shopper.tap(shopper.screen.kind.scroller.next)
    tile = shopper.tile_of(PEARS[-1].code)
    assert tile.content.total == "€1.00"
    shopper.tap(tile)
    (sale,) = shopper.machine.sales
    assert (sale.product, sale.quote.total) == (PEARS[-1], Decimal(1))
    assert sale.offered == (APPLE.code, PEARS[0].code, PEARS[-1].code, CARROT.code)


def test_an_open_list_keeps_its_order_and_back_shows_the_new_tiles(shopper):
    shopper.machine.see(PEARS)
    shopper.tap(shopper.tiles[0])
    shopper.machine.see(PEARS[5], PEARS[:5:-1])
    assert shopper.listed == PEARS[:16]
    shopper.go(BarKey.BACK)
    assert shopper.names == ["Pears 19", "Other pear varieties"]


def test_the_next_shopper_finds_no_open_list(shopper):
    shopper.machine.see(PEARS)
    shopper.tap(shopper.tiles[0])
    shopper.machine.weigh(0)
    shopper.machine.weigh(500)
    shopper.machine.see(BANANAS)
    assert shopper.names == ["Banana"]
    shopper.tap(shopper.tiles[0])
    assert shopper.listed == BANANAS


def test_what_sells_out_leaves_its_tile_and_its_list(shopper):
    shopper.machine.see(BANANAS)
    shopper.tap(shopper.tiles[0])
    shopper.machine.change_product(replace(BANANA, sold_out=True))
    assert shopper.listed == [ORGANIC_BANANA]
    shopper.go(BarKey.BACK)
    shopper.tap(shopper.tiles[0])
    assert shopper.bought == [ORGANIC_BANANA]


def test_function_keys_open_a_kind_and_choose_in_it_but_not_by_a_bounce(shopper):
    shopper.machine.see(APPLE, PEARS)
    shopper.press_key(Qt.Key.Key_F2)
    shopper.press_key(Qt.Key.Key_F2)
    assert shopper.bought == []
    shopper.look()
    shopper.press_key(Qt.Key.Key_F3)
    assert shopper.bought == [PEARS[2]]


def test_a_double_tap_on_a_kind_chooses_nothing(shopper):
    shopper.machine.see(BANANAS)
    shopper.tap(shopper.tiles[0])
    QTest.mouseClick(shopper.tile_of(BANANA.code), LEFT)
    assert shopper.bought == []


def test_the_question_about_a_cheaper_choice_opens_into_the_kind_that_is_seen(shopper):
    shopper.machine.see_for_sure(PEARS[:3])
    shopper.choose(CARROT.code)
    assert shopper.screen.question.seen.content.action == "24 to choose from"
    shopper.choose(PEARS[-1].code)
    assert shopper.bought == [PEARS[-1]]


# --- Tiles never change under a finger ---


@pytest.mark.parametrize("later", [[PEARS], [PEARS, BANANAS], [TOMATO, BANANA]], ids=["gone", "kind", "product"])
def test_a_tap_sells_what_the_tile_showed_when_the_finger_came_down(shopper, later):
    shopper.machine.see(APPLE, CARROT, settled=False)
    QTest.mousePress(shopper.tiles[1], LEFT)
    shopper.machine.see(*later)
    assert shopper.names == ["Apples", "Carrots"]
    QTest.mouseRelease(shopper.tiles[1], LEFT)
    assert shopper.bought == [CARROT]


def test_a_pressed_kind_opens_although_a_product_has_taken_its_place(shopper):
    shopper.machine.see(BANANAS, settled=False)
    QTest.mousePress(shopper.tiles[0], LEFT)
    shopper.machine.see(CARROT)
    QTest.mouseRelease(shopper.tiles[0], LEFT)
    assert (shopper.bought, shopper.listed) == ([], BANANAS)


def test_wrong_tiles_are_corrected_once_the_finger_has_slid_off(shopper):
    shopper.machine.see(APPLE, settled=False)
    tile = shopper.tiles[0]
    QTest.mousePress(tile, LEFT)
    shopper.machine.see(CARROT)
    shopper.look()
    QTest.mouseRelease(tile, LEFT, pos=tile.rect().bottomRight() * 2)
    shopper.until(lambda: shopper.names == ["Carrots"])
    QTest.mouseClick(tile, LEFT)
    assert shopper.bought == []


@pytest.mark.parametrize("way", ["finger", "F1", "Enter"])
def test_a_tile_that_has_just_changed_takes_no_tap_until_it_can_have_been_seen(shopper, way):
    tile = shopper.tiles[0]
    tap = {
        "finger": lambda: QTest.mouseClick(tile, LEFT),
        "F1": lambda: shopper.press_key(Qt.Key.Key_F1),
        "Enter": lambda: shopper.press_key(Qt.Key.Key_Return),
    }[way]
    shopper.machine.see(BANANAS, settled=False)
    shopper.screen.activateWindow()
    tile.setFocus()
    shopper.until(tile.hasFocus)
    shopper.machine.see(CARROT)
    tap()
    assert shopper.bought == []
    shopper.look()
    tap()
    assert shopper.bought == [CARROT]


def test_a_late_camera_does_not_take_the_list_from_under_a_finger(shopper):
    shopper.machine.wait(2)
    tile = shopper.tile_of(APPLE.code)
    QTest.mousePress(tile, LEFT)
    shopper.machine.see(CARROT)
    QTest.mouseRelease(tile, LEFT)
    assert shopper.bought == [APPLE]


def test_a_finger_on_its_way_to_the_list_does_not_land_on_a_late_cameras_tile(shopper):
    shopper.machine.wait(2)
    shopper.machine.see(CARROT)
    QTest.mouseClick(shopper.tiles[0], LEFT)
    assert (shopper.names, shopper.bought) == (["Carrots"], [])


def test_a_press_that_another_page_cuts_short_neither_sells_nor_holds_the_next_tiles(shopper):
    machine = shopper.machine
    machine.see(APPLE)
    QTest.mousePress(shopper.tiles[0], LEFT)
    machine.weigh(0)
    machine.weigh(500)
    machine.see(CARROT)
    assert shopper.names == ["Carrots"]
    QTest.mouseRelease(shopper.tiles[0], LEFT)
    assert shopper.bought == []
