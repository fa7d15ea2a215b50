"""ESC/POS, the language of Epson's receipt and label printers and their clones."""

import re
import struct
from typing import TYPE_CHECKING

from hardware.printers.printer import PrinterLanguage, PrinterStatus, PrintOptions, StatusReport, pack_rows

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_BAND_ROWS = 960

_INITIALISE = b"\x1b@"
_RASTER_IMAGE = b"\x1dv0\x00"
_NEXT_LABEL = b"\x1d\x0c"
_FEED_AND_CUT = b"\x1bd\x05\x1dV\x00"
_CLEAR_BUFFERS = b"\x10\x14\x08\x01\x03\x14\x01\x06\x02\x08"
# The printer obeys these even inside an image: they query, clear or switch off. One more dot makes them harmless.
_REAL_TIME_COMMAND = re.compile(rb"\x10(?=[\x04\x05\x14][\x00-\x08])")

# DLE EOT 1, 2 and 4. Each gets one byte: the printer's state, the cause of its being offline, and the paper sensor.
# Samples: b"\x12\x12\x12" is ready, and b"\x1a\x32\x72" is out of paper.
_STATUS_QUERY = b"\x10\x04\x01\x10\x04\x02\x10\x04\x04"
_FIXED_BITS_MASK = 0x93
_FIXED_BITS = 0x12  # no other reply has these four bits so
_STATE_OFFLINE = 0x08
_CAUSE_COVER_OPEN = 0x04
_CAUSE_PAPER_END = 0x20
_CAUSE_ERROR = 0x40
_SENSOR_PAPER_END = 0x60


def encode(label: "Image", options: PrintOptions) -> bytes:
    """Return the job that prints a label, as bands of raster rows."""
    row_bytes, dots = pack_rows(label, black_is_set=not options.invert)
    dots = _REAL_TIME_COMMAND.sub(b"\x18", dots)
    band_bytes = MAX_BAND_ROWS * row_bytes
    job = _INITIALISE
    for start in range(0, len(dots), band_bytes):
        band = dots[start : start + band_bytes]
        job += _RASTER_IMAGE + struct.pack("<HH", row_bytes, len(band) // row_bytes) + band
    return job + (_NEXT_LABEL if options.paper in ("gap", "mark") else _FEED_AND_CUT)


def parse_status(reply: bytes) -> StatusReport | None:
    """Return the report in the last three status bytes, or None if fewer have come."""
    status_bytes = [byte for byte in reply if byte & _FIXED_BITS_MASK == _FIXED_BITS]
    if len(status_bytes) < 3:
        return None
    *_, state, cause, sensor = status_bytes
    if cause & _CAUSE_COVER_OPEN:
        return StatusReport(PrinterStatus.HEAD_OPEN)
    if cause & _CAUSE_PAPER_END or sensor & _SENSOR_PAPER_END:
        return StatusReport(PrinterStatus.PAPER_OUT)
    if state & _STATE_OFFLINE or cause & _CAUSE_ERROR:
        return StatusReport(PrinterStatus.FAULT)
    return StatusReport(PrinterStatus.READY)


LANGUAGE = PrinterLanguage(
    name="escpos",
    encode=encode,
    status_query=_STATUS_QUERY,
    parse_status=parse_status,
    encode_cancel=lambda missing_bytes: _CLEAR_BUFFERS,
)
