"""Checks the scale, the printer and the camera, through the drivers that the kiosk itself uses.

The set-up wizard shows the printer's and the camera's failures too, so those are translatable. The other findings
appear only in the output of `doctor`.
"""

import json
import os
import sys
import time
from decimal import Decimal
from typing import TYPE_CHECKING

from hardware.cameras.source import CameraError, CameraFault
from hardware.printers.driver import NoStatusReplyError, PrinterDriver
from hardware.printers.printer import Printer, PrinterStatus, PrintResult
from hardware.scales.detection import detect_scale
from hardware.scales.driver import PROTOCOLS, ScaleDriver, Silence
from hardware.scales.reading import Flag, Reading
from kiosk.devices import list_cameras, list_usb_printers, make_camera, make_printer, make_scale, suggest_scale_settings
from kiosk.i18n import Localizer
from kiosk.labels.layout import draw_label
from kiosk.labels.sample import sample_quote
from kiosk.messages import _
from kiosk.selling.product import Product
from kiosk.selling.state import EMPTY_GRAMS
from kiosk.selling.units import GRAMS_PER_UNIT, Per
from kiosk.settings.schema import PrinterSettings
from kiosk.setup.findings import (
    Finding,
    describe_devices,
    describe_serial_ports,
    diagnose_open_error,
)
from kiosk.storage.store import Store

if TYPE_CHECKING:
    from hardware.cameras.camera import Camera

WEIGHT_TIMEOUT = 2.5
CAMERA_TEST_SECONDS = 2.5  # long enough to call a picture black or frozen
MIN_FPS = 7

_PRINTER_FAILURES = {
    PrinterStatus.PAPER_OUT: Finding.failed(_("It is out of labels."), _("Put in a new roll.")),
    PrinterStatus.HEAD_OPEN: Finding.failed(_("Its cover or print head is open."), _("Close it until it clicks.")),
    PrinterStatus.FAULT: Finding.failed(
        _("It is paused, jammed, too hot or out of ribbon."), _("Correct the fault, and press its feed key.")
    ),
    # Only a PNG folder reports this. A real printer that is offline raises OSError.
    PrinterStatus.OFFLINE: Finding.failed(_("Its folder cannot be written."), _("Check printer.png_folder.")),
}
_CAMERA_FAULTS = {
    CameraFault.CANNOT_OPEN: _("The camera cannot be opened."),
    CameraFault.NO_PICTURE: _("The camera gives no picture."),
    CameraFault.BLACK: _("The camera's picture is black."),
    CameraFault.FROZEN: _("The camera's picture is frozen."),
}


def check_scale(store: Store) -> Finding:
    """Check that the scale gives a stable weight, in the store's unit, with its platter empty."""
    if not store.settings.scale.port:
        advice = f"Set scale.port, and run `greengrocer scale detect`. {describe_serial_ports()}"
        return Finding.failed("No port is set.", advice)
    scale = make_scale(store.settings.scale)
    try:
        result = _wait_for_weight(scale)
        if isinstance(result, Silence):
            return _diagnose_silence(scale, result)
        return _check_reading(scale, result)
    except OSError as error:
        return diagnose_open_error(scale.port, error)


def _wait_for_weight(scale: ScaleDriver) -> Reading | Silence:
    """Return the first stable weight or silence, or else the last reading before the timeout."""
    deadline = time.monotonic() + WEIGHT_TIMEOUT
    event: Reading | Silence = Silence(garbled=False)
    for event in scale.listen(lambda: time.monotonic() > deadline):
        if isinstance(event, Silence) or (event.stable and event.weight is not None):
            break
    return event


def _check_reading(scale: ScaleDriver, reading: Reading) -> Finding:
    if mismatch := scale.describe_mismatch(reading):
        advice = "Set the scale's own unit, or scale.unit, decimals and omits_point; `scale detect` suggests them."
        return Finding.failed(f"It answers, but {mismatch}.", advice)
    if reading.flags & {Flag.FAULT, Flag.ZERO_RANGE_ERROR}:
        return Finding.failed("It reports a fault.", "Empty the platter, and switch the scale off and on.")
    if reading.weight is None or reading.unit is None or not reading.stable:
        flags = ", ".join(sorted(reading.flags)).replace("_", " ") or "no reason given"
        advice = "Empty the platter, stand the scale firmly, and zero it."
        return Finding.warning(f"It gives no stable weight ({flags}).", advice)

    detail = f"{scale.protocol.name} at {scale.line} reads {reading.weight:f} {reading.unit}."
    if abs(reading.weight) * GRAMS_PER_UNIT[reading.unit] > EMPTY_GRAMS:
        advice = "Nothing is sold until the platter is seen empty. If it is empty, zero the scale."
        return Finding.warning(detail, advice)
    if scale.protocol.experimental:
        return Finding.warning(detail, "This driver is experimental: compare its readings with the scale's display.")
    return Finding.ok(detail)


def _diagnose_silence(scale: ScaleDriver, silence: Silence) -> Finding:
    """Search for the settings with which the scale does answer: at its own baud rate first, and then at all."""
    detail = f"On {scale.port}, {scale.describe_silence(silence)}."
    detected = detect_scale(scale.port, baud_rates=[scale.line.baud])
    if detected is None:
        detected = detect_scale(scale.port, PROTOCOLS.values() if silence.garbled else [scale.protocol])
    if detected:
        wrong = "baud rate or framing" if detected.protocol is scale.protocol else "protocol"
        lines = [f"{name} = {json.dumps(value)}" for name, value in suggest_scale_settings(detected).items()]
        return Finding.failed(f"{detail} The {wrong} is wrong.", f"Set under [scale]: {', '.join(lines)}.")
    if silence.garbled and scale.protocol.name == "cas":
        advice = "If the scale shows jin (斤), catties or taels, set it to kg. Otherwise check its baud rate."
        return Finding.failed(detail, advice)
    return Finding.failed(
        detail,
        "Check that the scale is on, that its menu has this protocol and baud rate, and whether it needs a null-modem "
        "cable. `greengrocer scale detect` tries every protocol.",
    )


def check_printer(store: Store, test_label: bool) -> Finding:
    """Check that the printer is ready and, with `test_label`, that it prints."""
    settings = store.settings.printer
    if not settings.destinations:
        return Finding.failed(_("No printer is set."), _("Set printer.address, printer.device or printer.port."))
    name = describe_destination(settings)
    printer = make_printer(settings, store.settings.label.dpi, store.folder)
    try:
        status = printer.query_status() if isinstance(printer, PrinterDriver) else printer.status()
    except NoStatusReplyError:
        return Finding.failed(
            _("{name} does not answer the {language} status query.", name=name, language=settings.language),
            _(
                "Check its paper, cover, baud rate and printer.language. "
                "If it never answers, set reports_status = false."
            ),
        )
    except OSError as error:
        usb_printers = describe_devices(list_usb_printers()) if settings.device else None
        return diagnose_open_error(name, error, usb_printers)
    if status is not PrinterStatus.READY:
        return _PRINTER_FAILURES[status]

    if test_label:
        result = _print_test_label(store, printer)
        advice: str = _("Check the paper, the label size and the cable.")
        if result is PrintResult.FAILED:
            return Finding.failed(_("The test label failed to print."), advice)
        if result is PrintResult.UNKNOWN:
            return Finding.failed(_("The printer did not confirm the test label."), advice)
    if settings.png_folder:
        advice = "Set a printer before shoppers use this scale."
        return Finding.warning(f"Labels are saved in {name}, not printed.", advice)
    if not settings.reports_status:
        advice = "Its sales count as unknown, even with no paper."
        return Finding.warning(f"{name} is connected, but cannot report its status.", advice)
    detail = f"{settings.language} on {name} is ready."
    if test_label:
        detail += " A test label was printed."
    return Finding.ok(detail)


def describe_destination(settings: PrinterSettings) -> str:
    """Return the address, device, port or folder to which labels go, or an empty text if none is set."""
    if settings.address:
        host, port = settings.address
        return f"{host}:{port}"
    return settings.device or settings.port or settings.png_folder


def _print_test_label(store: Store, printer: Printer) -> PrintResult:
    settings = store.settings
    unit = settings.scale.unit
    product = Product("1", "TEST 测试", settings.rules.as_money(Decimal(2)), Per(unit), note="Not a sale")
    quote = sample_quote(settings, product, weight=f"1{unit}")
    label = draw_label(Localizer(settings, settings.store.language), product, quote, store.today())
    return printer.print(label, "test")


def check_camera(store: Store) -> Finding:
    """Check that the camera gives a live picture, often enough, and under a name that survives replugging."""
    camera = make_camera(store.settings.camera)
    if camera is None:
        return Finding.skipped("No camera is set, so shoppers choose from the list.")
    source = store.settings.camera.source
    if source.isdecimal() and sys.platform == "linux":
        source = f"/dev/video{source}"
    is_stream = "://" in source
    if not is_stream and not source.isdecimal():
        try:  # OpenCV does not say why it cannot open a file
            os.close(os.open(source, os.O_RDWR if source.startswith("/dev/") else os.O_RDONLY))
        except OSError as error:
            return diagnose_open_error(source, error, describe_devices(list_cameras()))
    try:
        fps = _measure_fps(camera)
    except CameraError as error:
        return diagnose_camera_fault(source, error.fault)

    detail = f"{camera.description} at {fps:.0f} frames a second."
    if fps < MIN_FPS:
        connection = "a faster network" if is_stream else "a USB port of its own"
        return Finding.warning(detail, f"Give the platter more light, or the camera {connection}.")
    if source.startswith("/dev/video"):
        return Finding.warning(detail, f"Its number can change. {describe_devices(list_cameras())}")
    return Finding.ok(detail)


def diagnose_camera_fault(source: str, fault: CameraFault) -> Finding:
    """Return what is wrong with a camera, and what to do. It does not name the source, which may hold a password."""
    if fault is CameraFault.BLACK:
        advice = _("Uncover the lens, and light the platter.")
    elif "://" in source:
        advice = _("Check its address and password.")
    else:
        advice = _("Plug it in again, and stop any other program that uses it.")
    return Finding.failed(_CAMERA_FAULTS[fault], advice)


def _measure_fps(camera: "Camera") -> float:
    times = []
    for frame in camera.frames():
        times.append(frame.taken)
        if frame.taken - times[0] > CAMERA_TEST_SECONDS:
            break
    return (len(times) - 1) / (times[-1] - times[0])
