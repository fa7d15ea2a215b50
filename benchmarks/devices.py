"""Measures the time from a tap to the label's last byte, and how soon selling resumes when a device is back."""

import random
import tempfile
import time
import timeit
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
from kiosk.settings.file import edit_settings_text, new_settings_text
from kiosk.storage.catalog import edit_products
from kiosk.storage.store import Store

SALES = 60
ENCODING_RUNS = 50
OUTAGE_SECONDS = (0.1, 0.9, 1.7, 2.3)  # several, since an outage may end at any point of a retry
PRODUCTS = many_products(5_000)


@contextmanager
def running_shop(products: list[Product], **sections: dict[str, object]) -> Iterator[tuple[Simulation, ShopperRobot]]:
    """Run a kiosk on simulated devices in a temporary store, whose settings are changed by `sections`."""
    _, settings_text = edit_settings_text(new_settings_text("eu", "Benchmark"), sections)
    with tempfile.TemporaryDirectory() as folder, closing(Store.create(Path(folder), settings_text)) as store:
        edit_products(store, lambda _present: products, "benchmark")
        with closing(Simulation(store, fast=True)) as simulation, running_kiosk(store, simulation.devices) as kiosk:
            kiosk.window.show()
            robot = ShopperRobot(kiosk.screen)
            robot.wait(lambda view: kiosk.inference.recogniser and view.stage is Stage.IDLE)
            tune_for_ui_latency()
            yield simulation, robot
            kiosk.window.close()


def time_tap_to_last_byte(language: str, dpi: int) -> tuple[list[float], Image.Image]:
    """Return the seconds that each sale took, and the last label.

    Each sale is of another product and weight, so that little of its label has been drawn before.
    """
    rng = random.Random(0)
    times = []
    with running_shop(PRODUCTS, printer={"language": language}, label={"dpi": dpi}) as (simulation, robot):
        for product in rng.sample(PRODUCTS, SALES):
            robot.wait(lambda view: view.steady and view.weight == 0)
            simulation.weigh(2 * rng.randint(50, 1500))
            robot.wait(lambda view: view.steady and view.recognised_at_rest)
            robot.key_in(product.code)
            robot.until(robot.screen.number.confirm.accepts_touch)
            start = time.perf_counter()
            robot.tap(robot.screen.number.confirm)
            robot.wait(lambda view: view.receipt)
            times.append(simulation.label_time - start)
            simulation.weigh(0)
        return times, simulation.label


def time_recovery(protocol: str, unplug_printer: bool = False) -> float:
    """Return the most seconds from plugging the scale, or the printer, back in until the kiosk can sell."""
    times = []
    with running_shop(many_products(9), scale={"protocol": protocol}) as (simulation, robot):
        cable = simulation.printer_cable if unplug_printer else simulation.scale_cable
        for outage in OUTAGE_SECONDS:
            cable.plugged_in = False
            robot.wait(lambda view: view.stage is Stage.STOPPED)
            time.sleep(outage)
            cable.plugged_in = True
            start = time.perf_counter()
            robot.wait(lambda view: view.stage is Stage.IDLE)
            times.append(time.perf_counter() - start)
    return max(times)


def median_milliseconds(job: Callable[[], object]) -> float:
    with redirect_stdout(None):  # python-escpos prints a warning at every image
        return 1000 * median(timeit.repeat(job, number=1, repeat=ENCODING_RUNS))


def compare_encoders(label: Image.Image) -> None:
    """Print how long a label takes to encode, here and in another library."""
    others = {
        "zpl": ("zebrafy", lambda: ZebrafyImage(label, dither=False).to_zpl()),
        "escpos": ("python-escpos", lambda: Dummy().image(label)),
    }
    for language, (library, encode) in others.items():
        ours = median_milliseconds(partial(LANGUAGES[language].encode, label, PrintOptions()))
        print(f"A picture to {language}: {ours:.2f} ms; {library}: {median_milliseconds(encode):.2f} ms")


def main() -> None:
    print(describe_machine())
    print("| Tap to last byte: median / p95 | 203 dpi | 300 dpi |\n|---|---|---|")
    for language in LANGUAGES:
        times_at_203, label = time_tap_to_last_byte(language, dpi=203)
        times_at_300, _ = time_tap_to_last_byte(language, dpi=300)
        print(f"| {language} | {median_and_p95(times_at_203)} | {median_and_p95(times_at_300)} |", flush=True)

    compare_encoders(label)

    print(f"Printer back to selling: {time_recovery('st-gs', unplug_printer=True):.1f} s")
    for protocol in PROTOCOLS:
        print(f"{protocol} back to selling: {time_recovery(protocol):.1f} s", flush=True)


if __name__ == "__main__":
    main()
