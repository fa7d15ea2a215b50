"""Builds the drivers that a store's settings name, and lists the devices that settings could name.

No device is opened until its driver is used.
"""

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
    from hardware.scales.detection import DetectedScale

DEVICE_FOLDER = Path("/dev")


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


def suggest_scale_settings(scale: "DetectedScale") -> dict[str, object]:
    """Return the values for the [scale] section, but for the port, with which a detected scale can be read."""
    display = scale.display
    unit = scale.reading.unit or display.unit
    settings: dict[str, object] = {
        "protocol": scale.protocol.name,
        "baud": scale.line.baud,
        "framing": scale.line.framing,
        "unit": "lb" if unit == "lb" else "kg",
    }
    if display.unit != "g" and display.decimals != DISPLAY_DECIMALS[display.unit]:
        settings["decimals"] = display.decimals
    if display.omits_point:
        settings["omits_point"] = True
    return settings


def list_serial_ports() -> list[str]:
    """Return the serial ports. Those with a name that survives replugging come first, under that name."""
    from serial.tools.list_ports import comports

    persistent = _glob_first("greengrocer/serial-*", "serial/by-id/*")
    targets = {Path(name).resolve() for name in persistent}
    others = [port.device for port in comports() if Path(port.device) not in targets]
    return persistent + others


def list_usb_printers() -> list[str]:
    """Return the USB printers' device files."""
    return _glob_first("greengrocer/printer-*", "usb/lp*")


def list_cameras() -> list[str]:
    """Return the USB cameras' device files, by names that survive replugging if there are any."""
    return _glob_first("greengrocer/camera-*", "v4l/by-id/*index0", "video*")


def _glob_first(*patterns: str) -> list[str]:
    """Return the devices that match the first pattern which matches any."""
    for pattern in patterns:
        if names := sorted(str(path) for path in DEVICE_FOLDER.glob(pattern)):
            return names
    return []
