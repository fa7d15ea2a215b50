"""Times a tap until the label's last byte has been sent, and each device's return after a break."""

import random
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, redirect_stdout
from functools import partial
from pathlib import Path
from statistics import median

from escpos.printer import Dummy
from PIL import Image
from zebrafy import ZebrafyImage

from benchmarks.data import many_products
from benchmarks.harness import describe_machine, median_and_p95
from hardware.printers.driver import LANGUAGES
from hardware.printers.printer import PrintOptions
from hardware.scales.driver import PROTOCOLS
from kiosk.app import running_kiosk
from kiosk.demo.simulation import Simulation
from kiosk.screens.application import tune_for_ui_latency
from kiosk.screens.robot import ShopperRobot
from kiosk.selling.product import Product
from kiosk.selling.view import Stage
from kiosk.settings.file import new_settings_text
from kiosk.storage.catalog import edit_products
from kiosk.storage.store import Store

SALES = 60
PRODUCTS = many_products(5_000)


@contextmanager
def shop(products: list[Product], *edits: tuple[str, str]) -> Iterator[tuple[Simulation, ShopperRobot]]:
    settings = new_settings_text("eu", "Benchmark")
    for old, new in edits:
        settings = settings.replace(old, new)
    with tempfile.TemporaryDirectory() as folder, closing(Store.create(Path(folder), settings)) as store:
        edit_products(store, lambda _: products, "benchmark")
        with closing(Simulation(store, fast=True)) as bench, running_kiosk(store, bench.devices) as kiosk:
            kiosk.window.show()
            robot = ShopperRobot(kiosk.screen)
            robot.wait(lambda view: kiosk.inference.recogniser and view.stage is Stage.IDLE)
            tune_for_ui_latency()
            yield bench, robot
            kiosk.window.close()


def tap_to_last_byte(language: str, dpi: int) -> tuple[list[float], Image.Image]:
    """Each sale is of another product and weight, so that little of a label has been drawn before."""
    chance, times = random.Random(0), []
    with shop(PRODUCTS, ('"zpl"', f'"{language}"'), ("dpi = 203", f"dpi = {dpi}")) as (bench, robot):
        for product in chance.sample(PRODUCTS, SALES):
            robot.wait(lambda view: view.steady and view.weight == 0)
            bench.weigh(2 * chance.randint(50, 1500))
            robot.wait(lambda view: view.steady and view.recognised_at_rest)
            robot.key_in(product.code)
            robot.until(robot.screen.number.confirm.accepts_touch)
            start = time.perf_counter()
            robot.tap(robot.screen.number.confirm)
            robot.wait(lambda view: view.receipt)
            times.append(bench.label_time - start)
            bench.weigh(0)
        return times, bench.label


def comeback(protocol: str, cable: str) -> float:
    """The longest of several, as a break may end at any point of a retry."""
    times = []
    with shop(PRODUCTS[:9], ('"st-gs"', f'"{protocol}"')) as (bench, robot):
        for pause in 0.1, 0.9, 1.7, 2.3:
            getattr(bench, cable).plugged_in = False
            robot.wait(lambda view: view.stage is Stage.STOPPED)
            time.sleep(pause)
            getattr(bench, cable).plugged_in, start = True, time.perf_counter()
            robot.wait(lambda view: view.stage is Stage.IDLE)
            times.append(time.perf_counter() - start)
    return max(times)


def milliseconds(job: Callable[[], object]) -> float:
    times = []
    for _ in range(50):
        start = time.perf_counter()
        with redirect_stdout(None):
            job()
        times.append(time.perf_counter() - start)
    return 1000 * median(times)


def main() -> None:
    print(f"{describe_machine()}\n| Tap to last byte: median / p95 | 203 dpi | 300 dpi |\n|---|---|---|")
    for language in LANGUAGES:
        (low, label), (high, _) = (tap_to_last_byte(language, dpi) for dpi in (203, 300))
        print(f"| {language} | {median_and_p95(low)} | {median_and_p95(high)} |", flush=True)

    peers = {
        "zpl": ("zebrafy", lambda: ZebrafyImage(label, dither=False).to_zpl()),
        "escpos": ("python-escpos", lambda: Dummy().image(label)),
    }
    for language, (name, peer) in peers.items():
        ours = milliseconds(partial(LANGUAGES[language].encode, label, PrintOptions()))
        print(f"A picture to {language}: {ours:.2f} ms; {name}: {milliseconds(peer):.2f} ms")

    print(f"Printer back to selling: {comeback('st-gs', 'printer_cable'):.1f} s")
    for protocol in PROTOCOLS:
        print(f"{protocol} back to selling: {comeback(protocol, 'scale_cable'):.1f} s", flush=True)


if __name__ == "__main__":
    main()
