"""Builds the drivers that a store's settings name. No device is opened until its driver is used."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from hardware.link import DeviceFileLink, LineSettings, SerialLink, TcpLink
from hardware.printers.driver import LANGUAGES, PngFolderPrinter, PrinterDriver
from hardware.printers.printer import Printer, PrintOptions
from hardware.scales.driver import PROTOCOLS, ScaleDriver
from hardware.scales.reading import DisplayFormat
from kiosk.selling.units import DISPLAY_DECIMALS
from kiosk.settings.schema import CameraSettings, PrinterSettings, ScaleSettings

if TYPE_CHECKING:
    from hardware.cameras.camera import Camera


def make_scale(settings: ScaleSettings) -> ScaleDriver:
    """Return the scale's driver. Line settings that are not given are the protocol's usual ones."""
    protocol = PROTOCOLS[settings.protocol]
    line = LineSettings(settings.baud or protocol.line.baud, settings.framing or protocol.line.framing)
    decimals = settings.decimals or DISPLAY_DECIMALS[settings.unit]
    display = DisplayFormat(settings.unit, decimals, settings.omits_point)
    return ScaleDriver(port=settings.port, line=line, protocol=protocol, display=display)


def make_printer(settings: PrinterSettings, dpi: int, store_folder: Path) -> Printer:
    """Return the printer's driver. A `png_folder` is relative to the store's folder, and is made if it is missing."""
    if settings.png_folder:
        folder = store_folder / Path(settings.png_folder).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        return PngFolderPrinter(folder)

    is_serial = bool(settings.port)
    options = PrintOptions(
        dpi=dpi,
        paper=settings.paper,
        gap_mm=settings.gap_mm,
        darkness=settings.darkness,
        invert=settings.invert,
        compress=is_serial if settings.compress is None else settings.compress,
    )
    make_driver = partial(
        PrinterDriver, language=LANGUAGES[settings.language], options=options, reports_status=settings.reports_status
    )
    if settings.address:
        return make_driver(connect=partial(TcpLink, *settings.address))
    if settings.device:
        return make_driver(connect=partial(DeviceFileLink, settings.device))
    line = LineSettings(settings.baud, "8N1", settings.flow_control)
    return make_driver(connect=partial(SerialLink, settings.port, line), baud=line.baud)


def make_camera(settings: CameraSettings) -> "Camera | None":
    """Return the camera's driver, or None if the store has no camera."""
    if not (settings.source and settings.platter):
        return None
    from hardware.cameras.camera import Camera  # late, as NumPy and OpenCV are slow to import
    from hardware.cameras.opencv_source import open_source

    return Camera(partial(open_source, settings.source), settings.platter, settings.lock_exposure)
