"""The simulated devices, and what a person standing at them can do."""

import random
import time
from functools import partial
from pathlib import Path

from PIL import Image

from hardware.cameras.camera import Camera
from hardware.cameras.opencv_source import open_source
from hardware.cameras.simulator import SimulatedCamera
from hardware.loopback import Loopback
from hardware.printers.driver import LANGUAGES
from hardware.printers.simulator import SimulatedPrinter
from hardware.scales.driver import PROTOCOLS
from hardware.scales.simulator import SimulatedScale
from kiosk.app import Devices
from kiosk.demo.goods import Goods
from kiosk.demo.scene import empty_platter
from kiosk.devices import printer_from, scale_from
from kiosk.errors import UserError
from kiosk.storage.store import Store
from models.errors import PhotoError


class Bench:
    """The scale and the printer are reached through the real drivers, over loopback."""

    def __init__(self, store: Store, hurried: bool = False) -> None:
        settings = store.settings
        protocol = PROTOCOLS[settings.scale.protocol]
        self.scale = SimulatedScale(protocol, 0.05, 0.01) if hurried else SimulatedScale(protocol)
        self.printer = SimulatedPrinter(LANGUAGES[settings.printer.language], self._take_label)
        self.scale_cable, self.printer_cable = Loopback(self.scale.exchange), Loopback(self.printer.exchange)
        self.camera = SimulatedCamera(empty_platter(), rate=60 if hurried else 15)
        self.grams = 0
        self.label: Image.Image | None = None  # the last that came out
        self.label_time = 0.0
        self._chance = random.Random(0)
        address = self.printer_cable.host, self.printer_cable.port
        printer = settings.printer.model_copy(update={"address": address, "png_folder": ""})
        self.devices = Devices(
            scale_from(settings.scale.model_copy(update={"port": self.scale_cable.url})),
            printer_from(printer, settings.label.dpi, store.folder),
            Camera(lambda: self.camera, (0, 0, 1, 1)),
        )

    def put(self, goods: Goods) -> None:
        try:
            self.camera.scene = goods.scene(self._chance)
        except PhotoError as error:
            raise UserError(f"{goods.name}: {error}.") from None
        # Unlike what lay there before, or the scale would see no change.
        weights = (2 * round(goods.grams * self._chance.uniform(0.85, 1.15) / 2) for _ in range(50))
        self.weigh(next((grams for grams in weights if abs(grams - self.grams) > 14), goods.grams))

    def put_photo(self, path: Path) -> None:
        self.put(Goods(path.name, None, (path,)))

    def weigh(self, grams: int) -> None:
        self.grams = grams
        self.scale.load(grams)

    def clear(self) -> None:
        self.camera.scene = empty_platter()
        self.weigh(0)

    def use_webcam(self, on: bool) -> None:
        self.camera.webcam_failed = False
        self.camera.webcam = partial(open_source, "0") if on else None

    def close(self) -> None:
        self.scale_cable.close()
        self.printer_cable.close()

    def _take_label(self, label: Image.Image) -> None:
        self.label, self.label_time = label, time.perf_counter()
