"""Checks the scale, the printer and the camera, through the kiosk's own drivers."""

import json
import os
import sys
import time
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

from hardware.printers.driver import PrinterDriver, Unanswered
from hardware.printers.printer import Printer, PrinterStatus, PrintResult
from hardware.scales.detection import detect
from hardware.scales.driver import ScaleDriver, Silence
from hardware.scales.protocols import PROTOCOLS
from hardware.scales.reading import Flag, Reading
from kiosk.devices import camera_from, printer_from, scale_from
from kiosk.doctor.finding import Finding, failed, ok, skipped, warning
from kiosk.doctor.ports import serial_ports, settings_for, unreachable
from kiosk.labels.layout import draw_label
from kiosk.labels.sample import sample_quote
from kiosk.selling.machine import EMPTY_GRAMS
from kiosk.selling.product import Product
from kiosk.selling.units import GRAMS, Per
from kiosk.storage.ledger import local_day
from kiosk.storage.store import Store
from kiosk.wording import Wording

WEIGHING_SECONDS = 2.5
FILMING_SECONDS = 2.5  # long enough to call a picture black or frozen
SLOWEST_RATE = 7  # frames a second

_PRINTER_TROUBLES = {
    PrinterStatus.PAPER_OUT: failed("It is out of labels.", "Put in a new roll."),
    PrinterStatus.HEAD_OPEN: failed("Its cover or print head is open.", "Close it until it clicks."),
    PrinterStatus.FAULT: failed("It is paused, jammed, too hot or out of ribbon.", "Clear it, and press its feed key."),
    PrinterStatus.OFFLINE: failed("Its folder cannot be written.", "Check printer.png_folder."),
}


def check_scale(store: Store) -> Finding:
    if not store.settings.scale.port:
        return failed("No port is set.", f"Set scale.port, and run `greengrocer scale detect`. {serial_ports()}")
    scale, end = scale_from(store.settings.scale), time.monotonic() + WEIGHING_SECONDS
    heard: Reading | Silence = Silence(garbled=False)
    try:
        for heard in scale.listen(lambda: time.monotonic() > end):
            if isinstance(heard, Silence) or (heard.stable and heard.weight is not None):
                break
        return _mend_silence(scale, heard) if isinstance(heard, Silence) else _judge_reading(scale, heard)
    except OSError as error:
        return unreachable(scale.port, error)


def _judge_reading(scale: ScaleDriver, reading: Reading) -> Finding:
    if disagreement := scale.disagreement(reading):
        advice = "Set the scale's own unit, or scale.unit, decimals and omits_point; `scale detect` suggests them."
        return failed(f"It answers, but {disagreement}.", advice)
    if reading.flags & {Flag.FAULT, Flag.ZERO_RANGE_ERROR}:
        return failed("It reports a fault.", "Empty the platter, and switch the scale off and on.")
    if reading.weight is None or reading.unit is None or not reading.stable:
        flags = ", ".join(sorted(reading.flags)).replace("_", " ") or "no reason given"
        return warning(
            f"It gives no stable weight ({flags}).", "Empty the platter, stand the scale firmly, and zero it."
        )
    says = f"{scale.protocol.name} at {scale.line} reads {reading.weight:f} {reading.unit}."
    if abs(reading.weight) * GRAMS[reading.unit] > EMPTY_GRAMS:
        return warning(says, "Nothing is sold until the platter is seen empty. If it is empty, zero the scale.")
    if scale.protocol.experimental:
        return warning(says, "This driver is experimental: compare its readings with the scale's display.")
    return ok(says)


def _mend_silence(scale: ScaleDriver, silence: Silence) -> Finding:
    detail = f"On {scale.port}, {scale.describe(silence)}."
    found = detect(scale.port, baud_rates=[scale.line.baud])
    found = found or detect(scale.port, PROTOCOLS.values() if silence.garbled else [scale.protocol])
    if found:
        lines = ", ".join(f"{name} = {json.dumps(value)}" for name, value in settings_for(found).items())
        what = "protocol" if found.protocol is not scale.protocol else "baud rate or framing"
        return failed(f"{detail} The {what} is wrong.", f"Set under [scale]: {lines}.")
    return failed(
        detail,
        "See that the scale is on, that its menu has this protocol and baud rate, and whether it needs a null-modem "
        "cable. `greengrocer scale detect` tries every protocol.",
    )


def check_printer(store: Store, test_label: bool) -> Finding:
    settings = store.settings.printer
    if not settings.destinations:
        return failed("No printer is set.", "Set printer.address, printer.device or printer.port.")
    name = "{}:{}".format(*settings.address) if settings.address else getattr(settings, settings.destinations[0])
    printer = printer_from(settings, store.settings.label.dpi, store.folder)
    try:
        status = printer.inspect() if isinstance(printer, PrinterDriver) else printer.status()
    except Unanswered:
        line = f" its baud rate ({settings.baud}) and flow_control ({settings.flow_control})," if settings.port else ""
        return failed(
            f"{name} does not answer the {settings.language} status question.",
            f"Check its paper and cover,{line} and printer.language. If it never answers, set reports_status = false.",
        )
    except OSError as error:
        return unreachable(name, error, _present("/dev/usb", "lp*") if settings.device else None)
    if status is not PrinterStatus.READY:
        return _PRINTER_TROUBLES[status]
    if test_label and (result := _print_test_label(store, printer)) not in (PrintResult.PRINTED, PrintResult.SENT):
        return failed(f"The test label's result is {result}.", "Check the paper, the label size and the cable.")
    if settings.png_folder:
        return warning(f"Labels are saved in {name}, not printed.", "Set a printer before shoppers use this scale.")
    if not settings.reports_status:
        return warning(f"{name} is there, but cannot report.", "Its sales count as unknown, even with no paper.")
    return ok(f"{settings.language} on {name} is ready." + " A test label was printed." * test_label)


def _print_test_label(store: Store, printer: Printer) -> PrintResult:
    settings = store.settings
    product = Product(
        "1", "TEST 测试", settings.rules.as_money(Decimal(2)), Per(settings.scale.unit), note="Not a sale"
    )
    quote = sample_quote(settings, product, f"1{settings.scale.unit}", None, None, None)
    wording = Wording(settings, settings.store.language)
    return printer.print(draw_label(wording, product, quote, local_day(store, datetime.now(UTC))), "test")


def check_camera(store: Store) -> Finding:
    if (camera := camera_from(store.settings.camera)) is None:
        return skipped("No camera is set, so shoppers choose from the list.")
    source, times = store.settings.camera.source, []
    path = f"/dev/video{source}" if source.isdecimal() and sys.platform == "linux" else source
    try:
        if "://" not in path and not path.isdecimal():
            os.close(os.open(path, os.O_RDWR if path.startswith("/dev/") else os.O_RDONLY))
    except OSError as error:
        return unreachable(path, error, _present("/dev/v4l/by-id", "*index0"))
    try:
        for frame in camera.film(lambda: False, lambda: False):
            times.append(frame.taken)
            if frame.taken - times[0] > FILMING_SECONDS:
                break
    except OSError as error:
        if "black" in str(error):
            return failed("Its picture is black.", "Uncover the lens, and light the platter.")
        advice = "Check its address and password." if "://" in path else "Plug it in again; stop whatever else uses it."
        return failed(f"{str(error).capitalize()}.", advice)
    rate = (len(times) - 1) / (times[-1] - times[0])
    detail = f"{camera.description} at {rate:.0f} frames a second."
    if rate < SLOWEST_RATE:
        return warning(detail, "Give the platter more light, or the camera a USB port of its own.")
    if path.startswith("/dev/video"):
        return warning(detail, f"Its number can change. {_present('/dev/v4l/by-id', '*index0')}")
    return ok(detail)


def _present(folder: str, pattern: str) -> str:
    found = sorted(map(str, Path(folder).glob(pattern)))
    return f"This machine has: {', '.join(found)}." if found else f"There is nothing in {folder} now."
