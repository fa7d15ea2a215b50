"""The one place where the kiosk's parts are wired together."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import assert_never

from filelock import FileLock, Timeout

from hardware.cameras.camera import Camera
from hardware.cameras.opencv_source import OpenCvSource
from hardware.link import Line, SerialLink, TcpLink
from hardware.printers.png_folder import PngFolder
from hardware.printers.printer import Printer
from hardware.printers.zpl_printer import REPLY_LIMIT, ZplPrinter
from hardware.scales.driver import ScaleDriver
from hardware.scales.protocols import PROTOCOLS
from hardware.scales.reading import Display, Reading
from kiosk.errors import UserError
from kiosk.labels.fonts import font
from kiosk.runtime.catalog_watch import CatalogWatch
from kiosk.runtime.checkout import Checkout
from kiosk.runtime.expiry import keep_expiring
from kiosk.runtime.learner import Learner
from kiosk.runtime.lookout import Lookout
from kiosk.runtime.loop import Loop
from kiosk.runtime.workers import Complaints, Workers
from kiosk.screens.application import start_qt
from kiosk.screens.shopper_screen import ShopperScreen
from kiosk.selling.events import Effect, Recognise, ScaleLost, Sell, Void, Weighed, ZeroScale
from kiosk.selling.state import Platter, State
from kiosk.selling.units import DISPLAY_DECIMALS
from kiosk.settings import CameraSettings, PrinterSettings, ScaleSettings
from kiosk.storage.pins import has_manager_pin
from kiosk.storage.store import SETTINGS_FILE, Store

LONGEST_VISIT = 60  # seconds; goods left on the platter must not hold up learning


@dataclass(frozen=True)
class Devices:
    scale: ScaleDriver
    printer: Printer
    camera: Camera | None


def scale_from(settings: ScaleSettings) -> ScaleDriver:
    protocol = PROTOCOLS[settings.protocol]
    line = Line(settings.baud or protocol.line.baud, settings.framing or protocol.line.framing)
    display = Display(settings.unit, settings.decimals or DISPLAY_DECIMALS[settings.unit], settings.omits_point)
    return ScaleDriver(partial(SerialLink, settings.port, line), protocol, display)


def printer_from(settings: PrinterSettings, store_folder: Path) -> Printer:
    if settings.address:
        return ZplPrinter(partial(TcpLink, *settings.address, REPLY_LIMIT))
    folder = store_folder / Path(settings.png_folder).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    return PngFolder(folder)


def camera_from(settings: CameraSettings) -> Camera | None:
    if not (settings.source and settings.platter):
        return None
    return Camera(partial(OpenCvSource, settings.source), settings.platter)


def real_devices(store: Store) -> Devices:
    """Refuses a store that may not sell. Nothing ever stands in for a missing device."""
    if store.is_demo:
        raise UserError(f"{store.folder} is a demo store. Start it with `greengrocer demo`.")
    settings, file = store.settings, store.folder / SETTINGS_FILE
    needs = {
        "Set a manager's PIN with `greengrocer pin`.": has_manager_pin(store),
        f"Set the scale's port in {file}.": settings.scale.port,
        f"Set the printer's address in {file}.": settings.printer.address or settings.printer.png_folder,
    }
    if missing := [f"  {advice}" for advice, met in needs.items() if not met]:
        raise UserError("\n".join(["This store cannot sell yet.", *missing]))
    return Devices(
        scale_from(settings.scale), printer_from(settings.printer, store.folder), camera_from(settings.camera)
    )


@dataclass(frozen=True)
class Kiosk:
    screen: ShopperScreen
    lookout: Lookout


@contextmanager
def running_kiosk(store: Store, devices: Devices, language: str | None = None) -> Iterator[Kiosk]:
    font(store.settings.label.font, 20)  # a missing font shows now, not at the first sale
    scale, camera = devices.scale, devices.camera
    loop = Loop(State(store.settings.rules, scale.can_zero))
    lookout = Lookout(camera, loop.post)
    checkout = Checkout(store, devices.printer, loop.post)
    catalog = CatalogWatch(store, loop.post)
    catalog.refresh()
    start_qt()
    newest_frame = camera.newest if camera else lambda: None
    screen = ShopperScreen(store.settings, loop.post, catalog.picture_of, newest_frame, language)

    def perform(effect: Effect) -> None:
        match effect:
            case Recognise():
                lookout.requests.put(effect)
            case Sell() | Void():
                checkout.orders.put(effect)
            case ZeroScale():
                scale.zero()
            case _:
                assert_never(effect)

    def shopper_present() -> bool:
        state = loop.state
        return state.platter is Platter.LOADED and time.monotonic() - state.platter_since < LONGEST_VISIT

    with _only_kiosk(store):
        workers = Workers()
        try:
            workers.start("Loop", partial(loop.run, perform, screen.view_changed.emit))
            workers.start("Checkout", checkout.run)
            workers.start("Scale", partial(_read_scale, scale, loop))
            workers.start("Catalog", catalog.run)
            workers.start("Lookout", lookout.run)
            workers.start("Photo expiry", partial(keep_expiring, store), retry_after=60)
            if camera:
                workers.start("Camera", partial(camera.run, Complaints("Camera").report))
                workers.start("Recognition", Learner(store, lookout, shopper_present).run, retry_after=30)
            yield Kiosk(screen, lookout)
        finally:
            workers.stop()


def _read_scale(scale: ScaleDriver, loop: Loop, stop: threading.Event) -> None:
    complaints = Complaints("Scale")

    def read(reading: Reading) -> None:
        if disagreement := scale.disagreement(reading):
            complaints.report(disagreement)
        elif reading.weight is not None:
            complaints.clear()
        loop.post(Weighed(reading))

    def lost(cause: str) -> None:
        complaints.report(cause)
        loop.post(ScaleLost())

    scale.run(read, lost, stop)


@contextmanager
def _only_kiosk(store: Store) -> Iterator[None]:
    try:
        held = FileLock(store.folder / "kiosk.lock").acquire(blocking=False)
    except Timeout:
        raise UserError(f"A kiosk is already running on {store.folder}.") from None
    with held:
        yield
