"""ESC/POS, the language of Epson's receipt and label printers and their clones."""

import re
import struct
from typing import TYPE_CHECKING

from hardware.printers.language import Language, Report, Setup, rows_of
from hardware.printers.printer import PrinterStatus

if TYPE_CHECKING:
    from PIL.Image import Image

BAND_ROWS = 960
_INITIALISE, _RASTER, _NEXT_LABEL = b"\x1b@", b"\x1dv0\x00", b"\x1d\x0c"
_FEED_AND_CUT = b"\x1bd\x05\x1dV\x00"
_CLEAR_BUFFERS = b"\x10\x14\x08\x01\x03\x14\x01\x06\x02\x08"
# The printer obeys these even inside a picture: they ask, clear or switch off. One more dot makes them harmless.
_REAL_TIME_COMMAND = re.compile(rb"\x10(?=[\x04\x05\x14][\x00-\x08])")


def encode(label: "Image", setup: Setup) -> bytes:
    row_bytes, dots = rows_of(label, black_is_set=not setup.invert)
    dots, job = _REAL_TIME_COMMAND.sub(b"\x18", dots), _INITIALISE
    for start in range(0, len(dots), BAND_ROWS * row_bytes):
        band = dots[start : start + BAND_ROWS * row_bytes]
        job += _RASTER + struct.pack("<HH", row_bytes, len(band) // row_bytes) + band
    return job + (_NEXT_LABEL if setup.paper in ("gap", "mark") else _FEED_AND_CUT)


def read_report(reply: bytes) -> Report | None:
    answers = [byte for byte in reply if byte & 0x93 == 0x12]  # no other reply has these four bits so
    if len(answers) < 3:
        return None
    printer, cause, paper = answers[-3:]
    if cause & 0x04:
        return Report(PrinterStatus.HEAD_OPEN)
    if cause & 0x20 or paper & 0x60:
        return Report(PrinterStatus.PAPER_OUT)
    return Report(PrinterStatus.FAULT if printer & 0x08 or cause & 0x40 else PrinterStatus.READY)


LANGUAGE = Language(
    "escpos", encode, b"\x10\x04\x01\x10\x04\x02\x10\x04\x04", read_report, cancel=lambda expected: _CLEAR_BUFFERS
)
