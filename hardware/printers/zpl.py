"""ZPL, the language of Zebra printers and their clones."""

import re
import zlib
from base64 import b64encode
from binascii import crc_hqx
from typing import TYPE_CHECKING

from hardware.printers.printer import PrinterLanguage, PrinterStatus, PrintOptions, StatusReport, pack_rows

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_GRAPHIC_BYTES = 24_000  # ZPL allows 99,999, but not every reader of it does

_DARKNESS_PER_PERCENT = 0.3  # ~SD runs from 0 to 30
_PAPER_COMMANDS = {None: "", "gap": "^MNY", "mark": "^MNM", "continuous": "^MNN"}
# The reply to ~HS is three lines, of which the third is not needed. Sample, from a ready printer:
#     b"\x02030,0,0,0320,000,0,0,0,000,0,0,0\x03\r\n\x02000,0,0,0,0,2,4,0,00000000,1,000\x03\r\n\x021234,0\x03\r\n"
_STATUS_REPLY = re.compile(
    rb"\x02\d+,(?P<paper_out>\d+),(?P<paused>\d+),\d+,(?P<formats_waiting>\d+),(?P<buffer_full>\d+),"
    rb"(?P<diagnostics>\d+),(?P<partial_format>\d+),\d+,(?P<corrupt_ram>\d+),(?P<too_cold>\d+),(?P<too_hot>\d+)\x03\s*"
    rb"\x02\w+,\w+,(?P<head_open>\w+),(?P<ribbon_out>\w+),(?P<uses_ribbon>\w+),\w+,\w+,\w+,(?P<labels_left>\w+),"
    rb"\w+,\d+\x03\s*"
    rb"\x02[^\x03]*\x03"
)
_FAULT_FIELDS = {"paused", "buffer_full", "diagnostics", "corrupt_ram", "too_cold", "too_hot"}


def encode(label: "Image", options: PrintOptions) -> bytes:
    """Return the job that prints a label, as bands of graphic fields."""
    row_bytes, dots = pack_rows(label, black_is_set=not options.invert)
    band_rows = MAX_GRAPHIC_BYTES // row_bytes
    graphics = ""
    for top in range(0, label.height, band_rows):
        band = dots[top * row_bytes : (top + band_rows) * row_bytes]
        graphics += f"^FO0,{top}^GFA,{len(band)},{len(band)},{row_bytes},{_encode_dots(band, options.compress)}^FS"
    darkness = ""
    if options.darkness is not None:
        darkness = f"~SD{round(options.darkness * _DARKNESS_PER_PERCENT):02}"
    paper = _PAPER_COMMANDS[options.paper]
    return f"{darkness}^XA{paper}^PW{label.width}^LL{label.height}^LH0,0{graphics}^XZ".encode()


def _encode_dots(dots: bytes, compress: bool) -> str:
    """Return the dots as Z64 or as plain hex, which clones read more reliably but is ten times as long."""
    if not compress:
        return dots.hex().upper()
    packed = b64encode(zlib.compress(dots))
    return f":Z64:{packed.decode()}:{crc_hqx(packed, 0):04X}"


def parse_status(reply: bytes) -> StatusReport | None:
    """Return the report in a reply to ~HS, or None if the reply is not whole."""
    match = _STATUS_REPLY.search(reply)
    if not match:
        return None
    nonzero = {name for name, value in match.groupdict().items() if value.strip(b"0")}
    if "head_open" in nonzero:
        status = PrinterStatus.HEAD_OPEN
    elif "paper_out" in nonzero:
        status = PrinterStatus.PAPER_OUT
    elif nonzero & _FAULT_FIELDS or {"ribbon_out", "uses_ribbon"} <= nonzero:
        status = PrinterStatus.FAULT
    else:
        status = PrinterStatus.READY
    return StatusReport(
        status,
        holds_label="formats_waiting" in nonzero or "labels_left" in nonzero,
        holds_fragment="partial_format" in nonzero,
    )


LANGUAGE = PrinterLanguage(
    name="zpl",
    encode=encode,
    status_query=b"~HS",
    parse_status=parse_status,
    encode_cancel=lambda missing_bytes: b"~JA",
)
