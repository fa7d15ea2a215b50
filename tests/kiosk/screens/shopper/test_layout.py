"""Every state of the shopper's screen, at every size and in every language."""

import itertools
from dataclasses import replace
from decimal import Decimal

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QApplication

from hardware.printers.printer import PrinterStatus
from kiosk.messages import LANGUAGES
from kiosk.runtime.catalog_watcher import CatalogWatcher
from kiosk.screens.robot import ShopperRobot
from kiosk.screens.shopper.bars import BarKey
from kiosk.screens.shopper.screen import ShopperScreen
from kiosk.selling import events as ev
from kiosk.selling.notices import Notice
from testkit.legibility import find_legibility_faults
from testkit.machine import MachineDriver
from testkit.products import APPLE, AVOCADO, BANANA, CARROT, ORGANIC_BANANA, product

pytestmark = pytest.mark.slow

LONG_NAME = product("9", "Longest Schwarzwälder Fleischtomaten vom Bodensee 山东烟台红富士", "129.99", "100g")
PEARS = [product(str(5000 + number), f"Pears {number}", f"{10 + number}.99") for number in range(24)]
CATALOG = [
    replace(listed, category=f"Aisle {listed.code}")
    for listed in (APPLE, AVOCADO, BANANA, CARROT, ORGANIC_BANANA, LONG_NAME)
] + PEARS
FAMILIES = dict.fromkeys([pear.code for pear in PEARS], "pear")
MARKED_DOWN_APPLE = replace(CATALOG[0], price=Decimal("2.79"), usual_price=APPLE.price)

SMALLEST_LANDSCAPE = (1024, 768)
SMALLEST_PORTRAIT = (768, 1024)
SIZES = [SMALLEST_LANDSCAPE, (1280, 800), (1366, 768), (1920, 1080), SMALLEST_PORTRAIT, (1080, 1920)]
# English at every size, and the other languages where room is tightest.
CASES = [(size, "en") for size in SIZES]
CASES += itertools.product([SMALLEST_LANDSCAPE, SMALLEST_PORTRAIT], [code for code in LANGUAGES if code != "en"])


def visit_every_state(machine, screen, notices):
    """Lead the machine and the screen through each state, and yield its name and the view to show."""
    yield "no scale", machine.view
    machine.weigh(0)
    yield "invitation", machine.view
    machine.weigh(14_236, stable=False)
    yield "weighing", machine.view
    machine.weigh(1236)
    machine.see(BANANA, ORGANIC_BANANA, APPLE, LONG_NAME, unsure=True)
    yield "suggestions", machine.view
    yield "staff called", replace(machine.view, calling=True)
    for notice in notices:
        yield notice.name, replace(machine.view, notice=notice)

    machine.see(PEARS[0], PEARS[1:], [BANANA, ORGANIC_BANANA], [CARROT, APPLE])
    yield "kinds", machine.view
    for tile in screen.suggestions.tiles[1:3]:
        tile.click()
        yield tile.content.name, machine.view

    screen.count.code = AVOCADO.code
    for page in screen.browse, screen.container, screen.sticker, screen.count, screen.languages:
        screen.open_page(page)
        yield type(page).__name__, machine.view
    for key, text in (BarKey.SEARCH, "ap"), (BarKey.NUMBER, "3001"):
        screen.bar.buttons[key].click()
        for character in text:
            screen.on_character(character)
        yield key.name, machine.view

    machine.see_for_sure([APPLE])
    machine.tap(CARROT)
    yield "question", machine.view
    machine.buy(MARKED_DOWN_APPLE)
    machine.wait(2)
    yield "receipt", machine.view
    machine.weigh(0)
    machine.wait(5)
    yield "invitation with wrong item", machine.view
    machine.weigh(123)
    machine.send(ev.ContainerWeighed(Decimal("0.123")))
    yield "empty container", machine.view
    yield "sticker printed", replace(machine.view, has_sticker=True)
    machine.send(ev.PrinterReported(PrinterStatus.PAPER_OUT))
    yield "paper out", machine.view


def find_buttons_in_upper_half(screen):
    buttons = [button for button in screen.touchables() if button is not screen.header.staff]
    too_high = [button for button in buttons if button.mapTo(screen, QPoint()).y() < screen.height() / 2]
    return [f"{button.accessibleName()}: out of reach" for button in too_high]


@pytest.mark.parametrize("is_lowered", [False, True], ids=["usual", "lowered"])
@pytest.mark.parametrize(("size", "language"), CASES)
def test_every_state_is_legible_and_can_be_tapped(make_store, qtbot, monkeypatch, size, language, is_lowered):
    store = make_store(products=CATALOG)
    catalog = CatalogWatcher(store, lambda event: None)
    catalog.refresh()
    machine = MachineDriver(rules=store.settings.rules, products=CATALOG)
    machine.send(ev.CatalogChanged(CATALOG, FAMILIES))
    machine.change_product(MARKED_DOWN_APPLE)
    screen = ShopperScreen(store.settings, machine.send, catalog, lambda: None, language)
    qtbot.addWidget(screen)
    screen.is_lowered = is_lowered
    screen.resize(*size)
    screen.show()
    robot = ShopperRobot(screen)
    notices = list(Notice) if size == SMALLEST_LANDSCAPE and not is_lowered else [Notice.TARE_LEFT]

    faults_by_state = {}
    for state, view in visit_every_state(machine, screen, notices):
        screen.view_changed.emit(view)
        QApplication.processEvents()
        may_be_cut = ["Longest", *(text for text in robot.texts if text.endswith("…"))]
        faults = find_legibility_faults(screen, monkeypatch, may_be_cut)
        if is_lowered:
            faults += find_buttons_in_upper_half(screen)
        if faults:
            faults_by_state[state] = faults
    assert faults_by_state == {}
