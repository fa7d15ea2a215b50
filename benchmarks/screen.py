"""Times the shopper's and the staff's screens with 5,000 products, at 1920×1080. Run it under a display."""

import random
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import cycle, takewhile
from pathlib import Path
from statistics import median

from PySide6.QtCore import QEvent, QObject, QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from rapidfuzz import fuzz, process

from benchmarks.cli_store import PROGRAM, CliStore
from benchmarks.data import many_products
from benchmarks.harness import describe_machine, median_and_p95
from hardware.cameras.source import Pixels
from kiosk.app import Kiosk, running_kiosk
from kiosk.catalog.kinds.table import all_kinds
from kiosk.demo.goods import empty_platter, load_drawn_goods
from kiosk.demo.simulation import Simulation
from kiosk.screens.application import start_qt, tune_for_ui_latency
from kiosk.screens.robot import ShopperRobot
from kiosk.screens.shopper.bars import BarKey
from kiosk.selling.product import Product
from kiosk.settings.file import new_settings_text
from kiosk.storage.catalog import edit_products
from kiosk.storage.pins import set_pin
from kiosk.storage.store import Store

LOADS = 40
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


def hand_at(left: int) -> Pixels:
    picture = empty_platter().copy()
    picture[:400, left : left + 200] = 224, 172, 140
    return picture


HANDS = [hand_at(left) for left in range(0, 340, 20)]


def bilingual(count: int) -> list[Product]:
    chinese = cycle(kind.names["zh"][0] for kind in all_kinds().values())
    return [
        replace(each, name=f"{name}{each.code}号", second_name=each.name, category=f"Aisle {int(each.code) % 30}")
        for each, name in zip(many_products(count), chinese, strict=False)
    ]


class Watch(QObject):
    """Notes the longest gap in the screen's thread, and when the first tile is painted."""

    def __init__(self, kiosk: Kiosk) -> None:
        super().__init__()
        self.stalls: dict[str, float] = {}
        self.is_painted = False
        self._during, self._last = "", 0.0
        self._timer = QTimer(self, interval=1, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._beat)
        self._timer.start()
        kiosk.screen.suggestions.tiles[0].installEventFilter(self)

    @contextmanager
    def during(self, title: str) -> Iterator[None]:
        self._during, self._last = title, time.perf_counter()
        yield
        self._beat()
        self._during = ""

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        self.is_painted |= event.type() is QEvent.Type.Paint
        return False

    def _beat(self) -> None:
        gap, self._last = time.perf_counter() - self._last, time.perf_counter()
        if self._during:
            self.stalls[self._during] = max(gap, self.stalls.get(self._during, 0))


def pause(robot: ShopperRobot, seconds: float) -> None:
    end = time.monotonic() + seconds
    robot.until(lambda: time.monotonic() > end)


def sales(
    robot: ShopperRobot, bench: Simulation, watch: Watch, scenes: list[Pixels], hidden_for: float = 0
) -> list[float]:
    """From the reading that is stable until the final tiles are painted; 0 if they were there before."""
    times, chance = [], random.Random(0)
    for scene in scenes:
        robot.wait(lambda view: view.steady and not view.is_loaded)
        watch.is_painted, start = False, time.monotonic()
        bench.weigh(2 * chance.randint(100, 900))
        for hand in takewhile(lambda _, start=start: time.monotonic() < start + hidden_for, cycle(HANDS)):
            bench.camera.scene = hand
            pause(robot, 0.02)
        bench.camera.scene = scene
        robot.until(lambda: watch.is_painted)
        robot.wait_for_paint()
        painted_at, first = time.monotonic(), [each.product for each in robot.screen.view.suggestions]
        view = robot.wait(lambda view: view.recognised_at_rest)
        if first != [each.product for each in view.suggestions]:
            robot.wait_for_paint()
            painted_at = time.monotonic()
        times.append(max(0, painted_at - view._state.goods.steady_since))
        robot.choose(view.suggestions[0].product.code)
        robot.wait(lambda view: view.receipt or view.question)
        bench.clear()
    return times


def timed_taps(robot: ShopperRobot, buttons: list) -> list[float]:
    times = []
    for button in buttons:
        pause(robot, 0.1)
        robot.until(button.accepts_touch)
        start = time.perf_counter()
        robot.tap(button)
        times.append(time.perf_counter() - start)
    return times


def seconds(job: Callable[[str], object]) -> float:
    times = []
    for typed in (query[:length] for query in QUERIES for length in range(1, len(query) + 1)):
        start = time.perf_counter()
        job(typed)
        times.append(time.perf_counter() - start)
    return median(times)


def measure(store: Store, products: list[Product]) -> Iterator[tuple[str, str]]:
    start_qt()
    scenes = [
        goods.scene(random.Random(number))
        for number, goods in zip(range(LOADS), cycle(load_drawn_goods()), strict=False)
    ]
    start = time.perf_counter()
    with closing(Simulation(store)) as bench, running_kiosk(store, bench.devices) as kiosk:
        screen, robot, watch = kiosk.screen, ShopperRobot(kiosk.screen), Watch(kiosk)
        kiosk.window.resize(1920, 1080)
        kiosk.window.show()
        tune_for_ui_latency()
        robot.wait(lambda _: kiosk.inference.recogniser, seconds=120)
        yield "Ready to recognise, after Python's imports", f"{time.perf_counter() - start:.1f} s"
        pause(robot, 3)

        with watch.during("selling"):
            times = sales(robot, bench, watch, scenes)
        yield "Stable weight to painted suggestions: median / p95", median_and_p95(times)
        yield "They were already painted", f"{times.count(0)} of {len(times)}"
        with watch.during("selling"):
            yield (
                "The same, with a hand in the picture until the weight rests",
                median_and_p95(sales(robot, bench, watch, scenes, bench.scale.settling)),
            )
        bench.scale.settling, bench.scale.interval = 0.25, 0.05
        with watch.during("selling"):
            yield "The same, on a scale that settles in 0.25 s", median_and_p95(sales(robot, bench, watch, scenes))

        bench.weigh(500)
        robot.wait(lambda view: view.recognised_at_rest)
        with watch.during("searching"):
            times = []
            for query in QUERIES:
                robot.go(BarKey.SEARCH)
                times += timed_taps(robot, [screen.search.keyboard.keys[each] for each in query])
        yield "A search keystroke to painted results: median / p95", median_and_p95(times)
        yield "The slowest keystroke", f"{1000 * max(times):.0f} ms"
        names, search = [f"{each.name} {each.second_name}" for each in products], screen._catalog.showcase.search
        ours, peer = (
            seconds(search.find),
            seconds(lambda typed: process.extract(typed, names, scorer=fuzz.WRatio, limit=50)),
        )
        yield "The search alone / RapidFuzz over the bare names: median", f"{1000 * ours:.1f} / {1000 * peer:.1f} ms"

        with watch.during("paging and dragging"):
            robot.go(BarKey.BROWSE)
            yield (
                "A page of all products: median / p95",
                median_and_p95(timed_taps(robot, [screen.browse.scroller.next] * 40)),
            )
            handle, spot = (
                kiosk.window.windowHandle(),
                screen.browse.scroller.cells[-1].mapTo(kiosk.window, QPoint(50, 50)),
            )
            for _ in range(5):
                QTest.mousePress(handle, Qt.MouseButton.LeftButton, pos=spot)
                for step in range(30):
                    QTest.mouseMove(handle, spot - QPoint(0, 20 * step))
                    pause(robot, 0.008)
                QTest.mouseRelease(handle, Qt.MouseButton.LeftButton, pos=spot - QPoint(0, 600))
                pause(robot, 0.4)

        renamed = [replace(each, name=f"新{each.name}", price=each.price + 1) for each in products]
        command = [
            PROGRAM,
            "catalog",
            "import",
            CliStore(store.folder).write_price_list(renamed),
            "--store",
            store.folder,
        ]
        with (
            watch.during("an import that renames and reprices all"),
            subprocess.Popen(command, stdout=subprocess.DEVNULL) as other,
        ):
            robot.until(lambda: other.poll() is not None)
            start = time.perf_counter()
            robot.wait(lambda view: view.products["1"].price == renamed[0].price)
            yield "From that import's end until the kiosk has it", f"{time.perf_counter() - start:.1f} s"
            pause(robot, 3)
        for title, gap in watch.stalls.items():
            yield f"The screen's longest stall while {title}".replace("while an", "during an"), f"{1000 * gap:.0f} ms"
        yield from staff(robot, kiosk)
        kiosk.window.hide()


def staff(robot: ShopperRobot, kiosk: Kiosk) -> Iterator[tuple[str, str]]:
    shell = kiosk.window.staff

    def type_and_wait(text: str) -> str:
        robot.type(shell.page.keys, text)
        robot.until(shell.page.buttons[0].accepts_touch)
        start = time.perf_counter()
        robot.tap(shell.page.buttons[0])
        robot.until(lambda: not shell.is_busy)
        return f"{time.perf_counter() - start:.2f} s"

    kiosk.window.show_staff()
    yield "Staff: logging in", type_and_wait("1234")
    robot.tap(shell.page.rows.cells[0])
    robot.tap(shell.page.rows.cells[0].price)
    yield "Staff: saving a price", type_and_wait("2.49")
    start = time.perf_counter()
    robot.tap(shell.page.rows.cells[1].switch)
    robot.until(lambda: not shell.is_busy)
    yield "Staff: a sold-out switch", f"{time.perf_counter() - start:.2f} s"


def main() -> None:
    products = bilingual(5_000)
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Store.create(Path(folder), new_settings_text("cn", "Shop"))) as store,
    ):
        edit_products(store, lambda _: products, "benchmark")
        set_pin(store, "1234")
        print(f"{describe_machine()}\n| | Measured |\n|---|---|")
        for title, figure in measure(store, products):
            print(f"| {title} | {figure} |", flush=True)


if __name__ == "__main__":
    main()
