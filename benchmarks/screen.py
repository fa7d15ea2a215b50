"""Times the shopper's and the staff's screens with 5,000 products, at 1920×1080. Run it under a display."""

import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from statistics import median

from PySide6.QtCore import QEvent, QObject, QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from rapidfuzz import fuzz, process

from benchmarks.cli_store import PROGRAM, CliStore
from benchmarks.data import many_products
from benchmarks.harness import Rows, describe_machine, median_and_p95
from hardware.cameras.source import Pixels
from kiosk.app import Kiosk, running_kiosk
from kiosk.catalog.kinds.table import all_kinds
from kiosk.catalog.search import ShopperCatalog
from kiosk.demo.goods import empty_platter, load_drawn_goods
from kiosk.demo.simulation import Simulation
from kiosk.screens.application import start_qt, tune_for_ui_latency
from kiosk.screens.robot import ShopperRobot
from kiosk.screens.shopper.bars import BarKey
from kiosk.screens.widgets.buttons import Touchable
from kiosk.selling.product import Product
from kiosk.selling.view import Stage
from kiosk.settings.file import new_settings_text
from kiosk.storage.catalog import edit_products
from kiosk.storage.pins import set_pin
from kiosk.storage.store import Store

PRODUCT_COUNT = 5_000
LOADS = 40
PAGE_TURNS = 40
DRAGS = 5
QUERIES = (
    "banana",
    "jc",
    "xianggu",
    "tomtao",
    "granny smith",
    "qingjiao",
    "s",
    "colliflower",
    "blumenkohl",
    "zzzzzzzz",
)
SKIN_COLOUR = (224, 172, 140)


def draw_hand(left: int) -> Pixels:
    """Return the empty platter with a block of skin colour over it."""
    picture = empty_platter().copy()
    picture[:400, left : left + 200] = SKIN_COLOUR
    return picture


MOVING_HAND = [draw_hand(left) for left in range(0, 340, 20)]


def make_bilingual_products(count: int) -> list[Product]:
    chinese_names = cycle(kind.names["zh"][0] for kind in all_kinds().values())
    products = []
    for product, name in zip(many_products(count), chinese_names, strict=False):
        category = f"Aisle {int(product.code) % 30}"
        products.append(replace(product, name=f"{name}{product.code}号", second_name=product.name, category=category))
    return products


class ScreenProbe(QObject):
    """Notes the longest stall of the screen's thread in each activity, and when the first tile is painted."""

    def __init__(self, kiosk: Kiosk) -> None:
        super().__init__()
        self.longest_stalls: dict[str, float] = {}
        self.is_tile_painted = False
        self._activity = ""
        self._last_tick = 0.0
        self._timer = QTimer(self, interval=1, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._on_tick)
        self._timer.start()
        kiosk.screen.suggestions.tiles[0].installEventFilter(self)

    @contextmanager
    def measuring(self, activity: str) -> Iterator[None]:
        self._activity = activity
        self._last_tick = time.perf_counter()
        yield
        self._on_tick()
        self._activity = ""

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() is QEvent.Type.Paint:
            self.is_tile_painted = True
        return False

    def _on_tick(self) -> None:
        now = time.perf_counter()
        if self._activity:
            stall = now - self._last_tick
            self.longest_stalls[self._activity] = max(stall, self.longest_stalls.get(self._activity, 0))
        self._last_tick = now


class ScreenBenchmark:
    """Drives a running kiosk on simulated devices. Each `measure_*` method yields rows of the table."""

    def __init__(self, store: Store, products: list[Product], simulation: Simulation, kiosk: Kiosk) -> None:
        self.store = store
        self.products = products
        self.simulation = simulation
        self.kiosk = kiosk
        self.screen = kiosk.screen
        self.robot = ShopperRobot(kiosk.screen)
        self.probe = ScreenProbe(kiosk)

    def measure_suggestions(self, scenes: list[Pixels]) -> Rows:
        times = self._time_sales(scenes)
        yield "Stable weight to painted suggestions: median / p95", median_and_p95(times)
        yield "They were already painted", f"{times.count(0)} of {len(times)}"
        times = self._time_sales(scenes, hand_seconds=self.simulation.scale.settling)
        yield "The same, with a hand in the picture until the weight rests", median_and_p95(times)
        self.simulation.scale.settling = 0.25
        self.simulation.scale.interval = 0.05
        yield "The same, on a scale that settles in 0.25 s", median_and_p95(self._time_sales(scenes))

    def measure_search(self) -> Rows:
        self.robot.wait(lambda view: view.steady and not view.is_loaded)
        self.simulation.weigh(500)
        self.robot.wait(lambda view: view.recognised_at_rest)
        times = []
        with self.probe.measuring("while searching"):
            for query in QUERIES:
                self.robot.go(BarKey.SEARCH)
                times += [self._time_tap(self.screen.search.keyboard.keys[letter]) for letter in query]
        yield "A search keystroke to painted results: median / p95", median_and_p95(times)
        yield "The slowest keystroke", f"{1000 * max(times):.0f} ms"

        names = [f"{product.name} {product.second_name}" for product in self.products]
        ours = median_search_seconds(ShopperCatalog(self.products, self.store.settings.store).search.find)
        peer = median_search_seconds(lambda typed: process.extract(typed, names, scorer=fuzz.WRatio, limit=50))
        yield "The search alone / RapidFuzz over the bare names: median", f"{1000 * ours:.1f} / {1000 * peer:.1f} ms"

    def measure_browsing(self) -> Rows:
        with self.probe.measuring("while paging and dragging"):
            self.robot.go(BarKey.BROWSE)
            times = [self._time_tap(self.screen.browse.scroller.next) for _ in range(PAGE_TURNS)]
            start = self.screen.browse.scroller.cells[-1].mapTo(self.kiosk.window, QPoint(50, 50))
            for _ in range(DRAGS):
                self._drag_up(start)
        yield "A page of all products: median / p95", median_and_p95(times)

    def measure_import(self) -> Rows:
        renamed = [replace(product, name=f"新{product.name}", price=product.price + 1) for product in self.products]
        price_list = CliStore(self.store.folder).write_price_list(renamed)
        command = [PROGRAM, "catalog", "import", price_list, "--store", self.store.folder]
        with (
            self.probe.measuring("during an import that renames and reprices all"),
            subprocess.Popen(command, stdout=subprocess.DEVNULL) as importer,
        ):
            self.robot.until(lambda: importer.poll() is not None)
            start = time.perf_counter()
            self.robot.wait(lambda view: view.products[renamed[0].code].price == renamed[0].price)
            yield "From that import's end until the kiosk has it", f"{time.perf_counter() - start:.1f} s"
            self.pause(3)

    def measure_staff_screens(self) -> Rows:
        staff = self.kiosk.window.staff

        def time_job(button: Touchable) -> str:
            self.robot.until(button.accepts_touch)
            start = time.perf_counter()
            self.robot.tap(button)
            self.robot.until(lambda: not staff.is_busy)
            return f"{time.perf_counter() - start:.2f} s"

        self.kiosk.window.show_staff()
        self.robot.type(staff.page.keys, "1234")
        yield "Staff: logging in", time_job(staff.page.buttons[0])
        self.robot.tap(staff.page.rows.cells[0])
        self.robot.tap(staff.page.rows.cells[0].price)
        self.robot.type(staff.page.keys, "2.49")
        yield "Staff: saving a price", time_job(staff.page.buttons[0])
        yield "Staff: a sold-out switch", time_job(staff.page.rows.cells[1].switch)

    def pause(self, seconds: float) -> None:
        """Let time pass while the screen keeps running."""
        end = time.monotonic() + seconds
        self.robot.until(lambda: time.monotonic() > end)

    def _time_sales(self, scenes: list[Pixels], hand_seconds: float = 0) -> list[float]:
        rng = random.Random(0)
        with self.probe.measuring("while selling"):
            return [self._time_sale(scene, 2 * rng.randint(100, 900), hand_seconds) for scene in scenes]

    def _time_sale(self, scene: Pixels, grams: int, hand_seconds: float) -> float:
        """Sell one load. Return the seconds from its stable weight to its final tiles, or 0 if they came first."""
        robot = self.robot
        robot.wait(lambda view: view.steady and not view.is_loaded)
        self.probe.is_tile_painted = False
        hand_leaves_at = time.monotonic() + hand_seconds
        self.simulation.weigh(grams)
        hands = cycle(MOVING_HAND)
        while time.monotonic() < hand_leaves_at:
            self.simulation.camera.scene = next(hands)
            self.pause(0.02)
        self.simulation.camera.scene = scene

        robot.wait(lambda view: self.probe.is_tile_painted or view.stage is Stage.MIXED)
        robot.wait_for_paint()
        painted_at = time.monotonic()
        first_tiles = self.screen.view.suggestions
        view = robot.wait(lambda view: view.recognised_at_rest)
        if first_tiles != view.suggestions:
            robot.wait_for_paint()
            painted_at = time.monotonic()
        seconds = max(0, painted_at - view._state.goods.steady_since)

        if view.stage is Stage.MIXED:
            print("A load was taken for mixed goods", file=sys.stderr)
            robot.tap(self.screen.mixed.go_on)
            view = robot.wait(lambda view: view.stage is Stage.CHOOSING)
        robot.choose(view.suggestions[0].product.code)
        robot.wait(lambda view: view.receipt or view.question)
        self.simulation.clear()
        return seconds

    def _time_tap(self, button: Touchable) -> float:
        self.pause(0.1)
        self.robot.until(button.accepts_touch)
        start = time.perf_counter()
        self.robot.tap(button)
        return time.perf_counter() - start

    def _drag_up(self, start: QPoint) -> None:
        window = self.kiosk.window.windowHandle()
        QTest.mousePress(window, Qt.MouseButton.LeftButton, pos=start)
        for distance in range(0, 600, 20):
            QTest.mouseMove(window, start - QPoint(0, distance))
            self.pause(0.008)
        QTest.mouseRelease(window, Qt.MouseButton.LeftButton, pos=start - QPoint(0, 600))
        self.pause(0.4)


def median_search_seconds(search: Callable[[str], object]) -> float:
    """Return the median time of a search, over every keystroke of every query."""
    times = []
    for query in QUERIES:
        for length in range(1, len(query) + 1):
            start = time.perf_counter()
            search(query[:length])
            times.append(time.perf_counter() - start)
    return median(times)


def measure(store: Store, products: list[Product]) -> Rows:
    start_qt()
    goods = cycle(load_drawn_goods())
    scenes = [next(goods).scene(random.Random(seed)) for seed in range(LOADS)]
    start = time.perf_counter()
    with closing(Simulation(store)) as simulation, running_kiosk(store, simulation.devices) as kiosk:
        benchmark = ScreenBenchmark(store, products, simulation, kiosk)
        kiosk.window.resize(1920, 1080)
        kiosk.window.show()
        tune_for_ui_latency()
        benchmark.robot.wait(lambda view: kiosk.inference.recogniser, seconds=120)
        yield "Ready to recognise, after Python's imports", f"{time.perf_counter() - start:.1f} s"
        benchmark.pause(3)

        yield from benchmark.measure_suggestions(scenes)
        yield from benchmark.measure_search()
        yield from benchmark.measure_browsing()
        yield from benchmark.measure_import()
        for activity, stall in benchmark.probe.longest_stalls.items():
            yield f"The screen's longest stall {activity}", f"{1000 * stall:.0f} ms"
        yield from benchmark.measure_staff_screens()
        kiosk.window.hide()


def main() -> None:
    products = make_bilingual_products(PRODUCT_COUNT)
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Store.create(Path(folder), new_settings_text("cn", "Shop"))) as store,
    ):
        edit_products(store, lambda current: products, "benchmark")
        set_pin(store, "1234")
        print(f"{describe_machine()}\n| | Measured |\n|---|---|")
        for title, figure in measure(store, products):
            print(f"| {title} | {figure} |", flush=True)


if __name__ == "__main__":
    main()
