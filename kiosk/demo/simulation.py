"""The simulated devices, and what a person standing at them can do."""

import random
import time
from functools import partial

from PIL import Image

from hardware.cameras.camera import WHOLE_PICTURE, Camera
from hardware.cameras.opencv_source import open_source
from hardware.printers.driver import LANGUAGES
from hardware.scales.driver import PROTOCOLS
from hardware.simulators import INTERVAL_GRAMS, Loopback, SimulatedCamera, SimulatedPrinter, SimulatedScale
from kiosk.app import Devices
from kiosk.demo.goods import DemoGoods, empty_platter
from kiosk.devices import make_printer, make_scale
from kiosk.errors import UserError
from kiosk.storage.store import Store
from models.errors import PhotoError

MIN_CHANGE_GRAMS = 14  # a new load must differ by more from the one before, or the kiosk would see no change
MAX_WEIGHT_TRIES = 50


class Simulation:
    """A simulated scale, printer and camera, and in `devices` the real drivers that reach them.

    With `fast`, the scale settles at once and the devices report more often, for scripts and tests.
    """

    def __init__(self, store: Store, fast: bool = False) -> None:
        settings = store.settings
        protocol = PROTOCOLS[settings.scale.protocol]
        self.scale = SimulatedScale(protocol, settling=0.05, interval=0.01) if fast else SimulatedScale(protocol)
        self.printer = SimulatedPrinter(LANGUAGES[settings.printer.language], self._on_label)
        self.camera = SimulatedCamera(empty_platter(), rate=60 if fast else 15)
        self.scale_cable = Loopback(self.scale.exchange)
        self.printer_cable = Loopback(self.printer.exchange)
        self.grams = 0
        self.label: Image.Image | None = None  # the last that came out
        self.label_time = 0.0  # when it did, by time.perf_counter()
        self._rng = random.Random(0)

        scale_settings = settings.scale.model_copy(update={"port": self.scale_cable.url})
        address = (self.printer_cable.host, self.printer_cable.port)
        printer_settings = settings.printer.model_copy(update={"address": address, "png_folder": ""})
        self.devices = Devices(
            scale=make_scale(scale_settings),
            printer=make_printer(printer_settings, settings.label.dpi, store.folder),
            camera=Camera(lambda: self.camera, WHOLE_PICTURE),
        )

    def put(self, goods: DemoGoods) -> None:
        """Put goods on the platter, at about their usual weight. Raise UserError if their photo cannot be read."""
        try:
            self.camera.scene = goods.scene(self._rng)
        except PhotoError as error:
            raise UserError(f"{goods.name}: {error}.") from None
        self.weigh(self._vary_weight(goods.grams))

    def weigh(self, grams: int) -> None:
        """Change the weight on the platter, but not what the camera sees."""
        self.grams = grams
        self.scale.load(grams)

    def clear(self) -> None:
        """Take everything off the platter."""
        self.camera.scene = empty_platter()
        self.weigh(0)

    def use_webcam(self, on: bool) -> None:
        """Show the kiosk this machine's first camera in place of the simulated platter, or stop doing so."""
        self.camera.webcam_failed = False
        self.camera.webcam = partial(open_source, "0") if on else None

    def close(self) -> None:
        self.scale_cable.close()
        self.printer_cable.close()

    def _vary_weight(self, usual_grams: int) -> int:
        for _ in range(MAX_WEIGHT_TRIES):
            grams = INTERVAL_GRAMS * round(usual_grams * self._rng.uniform(0.85, 1.15) / INTERVAL_GRAMS)
            if abs(grams - self.grams) > MIN_CHANGE_GRAMS:
                return grams
        return usual_grams

    def _on_label(self, label: Image.Image) -> None:
        self.label_time = time.perf_counter()
        self.label = label
