"""Every state of the shopper's screen, at every size and in every language."""

from dataclasses import replace
from decimal import Decimal

import pytest
from PySide6.QtCore import QPoint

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

LONG = product("9", "Longest Schwarzwälder Fleischtomaten vom Bodensee 山东烟台红富士", "129.99", "100g")
STOCK = [
    replace(each, category=f"Aisle {each.code}") for each in (APPLE, AVOCADO, BANANA, CARROT, ORGANIC_BANANA, LONG)
]
SIZES = [(1024, 768), (1280, 800), (1366, 768), (1920, 1080), (768, 1024), (1080, 1920)]


@pytest.mark.parametrize("is_low", [False, True], ids=["usual", "low"])
@pytest.mark.parametrize(
    ("size", "language"),
    [*((size, "en") for size in SIZES), *((size, each) for size in SIZES[::4] for each in LANGUAGES[1:])],
)
def test_every_state_is_legible_and_can_be_tapped(make_store, qtbot, monkeypatch, size, language, is_low):
    store = make_store(products=STOCK)
    catalog = CatalogWatcher(store, lambda event: None)
    catalog.refresh()
    lowered = replace(STOCK[0], price=Decimal("2.79"), usual_price=APPLE.price)
    counter = MachineDriver(rules=store.settings.rules, products=(lowered, *STOCK[1:]))
    screen = ShopperScreen(store.settings, counter.send, catalog, lambda: None, language)
    qtbot.addWidget(screen)
    screen.is_lowered = is_low
    screen.resize(*size)
    screen.show()
    robot, faults = ShopperRobot(screen), []

    def look(page=None, **shown):
        screen.view_changed.emit(replace(counter.view, **shown))
        robot.until(lambda: True)
        if page:
            screen._open(page)
        dots = ("Longest", *(each for each in robot.texts if each.endswith("…")))
        faults.extend(find_legibility_faults(screen, monkeypatch, dots))
        reach = [each.mapTo(screen, QPoint()).y() for each in screen.touchables() if each is not screen.header.staff]
        assert not is_low or min(reach) >= size[1] / 2

    look()
    counter.weigh(0)
    look()
    counter.weigh(14_236, False)
    look()
    counter.weigh(1236)
    counter.see(BANANA, ORGANIC_BANANA, APPLE, LONG, unsure=True)
    look()
    look(calling=True)
    for notice in Notice if size == SIZES[0] and not is_low else [Notice.TARE_LEFT]:
        look(notice=notice)
    screen.count.code, screen.look_alikes.code = STOCK[1].code, BANANA.code
    for page in screen.browse, screen.look_alikes, screen.container, screen.sticker, screen.count, screen.languages:
        look(page)
    for typed in "ap", "3001":
        screen.bar.buttons[BarKey.SEARCH if typed == "ap" else BarKey.NUMBER].click()
        for character in typed:
            screen.on_character(character)
        look()
    counter.be_sure_of([APPLE])
    counter.tap(CARROT)
    look()
    counter.buy(lowered)
    counter.wait(2)
    look()
    counter.weigh(0)
    counter.wait(5)
    look()
    counter.weigh(123)
    counter.send(ev.ContainerWeighed(Decimal("0.123")))
    look()
    look(has_sticker=True)
    counter.send(ev.PrinterReported(PrinterStatus.PAPER_OUT))
    look()
    assert sorted(set(faults)) == []
