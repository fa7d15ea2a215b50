"""From settings to drivers."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from hardware.link import DeviceFileLink, Line, SerialLink, TcpLink
from hardware.printers.driver import PrinterDriver
from hardware.printers.language import Setup
from hardware.printers.languages import LANGUAGES
from hardware.printers.printer import Printer
from hardware.scales.driver import ScaleDriver
from hardware.scales.protocols import PROTOCOLS
from hardware.scales.reading import Display
from kiosk.selling.units import DISPLAY_DECIMALS
from kiosk.settings import CameraSettings, PrinterSettings, ScaleSettings

if TYPE_CHECKING:
    from hardware.cameras.camera import Camera


def scale_from(settings: ScaleSettings) -> ScaleDriver:
    protocol = PROTOCOLS[settings.protocol]
    line = Line(settings.baud or protocol.line.baud, settings.framing or protocol.line.framing)
    display = Display(settings.unit, settings.decimals or DISPLAY_DECIMALS[settings.unit], settings.omits_point)
    return ScaleDriver(settings.port, line, protocol, display)


def printer_from(settings: PrinterSettings, dpi: int, store_folder: Path) -> Printer:
    if settings.png_folder:
        from hardware.printers.png_folder import PngFolder

        folder = store_folder / Path(settings.png_folder).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        return PngFolder(folder)

    compress = bool(settings.port) if settings.compress is None else settings.compress
    setup = Setup(dpi, settings.paper, settings.gap_mm, settings.darkness, settings.invert, compress)
    driver = partial(
        PrinterDriver, language=LANGUAGES[settings.language], setup=setup, reports_status=settings.reports_status
    )
    if settings.address:
        return driver(partial(TcpLink, *settings.address))
    if settings.device:
        return driver(partial(DeviceFileLink, settings.device))
    line = Line(settings.baud, "8N1", settings.flow_control)
    return driver(partial(SerialLink, settings.port, line), baud=line.baud)


def camera_from(settings: CameraSettings) -> "Camera | None":
    if not (settings.source and settings.platter):
        return None
    from hardware.cameras.camera import Camera
    from hardware.cameras.opencv_source import open_source

    return Camera(partial(open_source, settings.source), settings.platter, settings.lock_exposure)
