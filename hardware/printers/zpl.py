"""ZPL, the language of Zebra and its clones."""

import re
import zlib
from base64 import b64encode
from binascii import crc_hqx
from typing import TYPE_CHECKING

from hardware.printers.language import Language, Report, Setup, rows_of
from hardware.printers.printer import PrinterStatus

if TYPE_CHECKING:
    from PIL.Image import Image

LARGEST_GRAPHIC = 24_000  # bytes; ZPL allows 99,999, but not every reader of it does
_PAPER = {None: "", "gap": "^MNY", "mark": "^MNM", "continuous": "^MNN"}
_STATUS_REPLY = re.compile(rb"\x02((?:\d+,){11}\d+)\x03\s*\x02((?:\w+,){10}\d+)\x03\s*\x02[^\x03]*\x03")


def encode(label: "Image", setup: Setup) -> bytes:
    row_bytes, dots = rows_of(label, black_is_set=not setup.invert)
    band_rows = LARGEST_GRAPHIC // row_bytes
    graphics = ""
    for top in range(0, label.height, band_rows):
        band = dots[top * row_bytes : (top + band_rows) * row_bytes]
        graphics += f"^FO0,{top}^GFA,{len(band)},{len(band)},{row_bytes},{_data(band, setup.compress)}^FS"
    darkness = "" if setup.darkness is None else f"~SD{round(setup.darkness * 0.3):02}"
    return f"{darkness}^XA{_PAPER[setup.paper]}^PW{label.width}^LL{label.height}^LH0,0{graphics}^XZ".encode()


def _data(dots: bytes, compress: bool) -> str:
    """Clones read plain hex more reliably, but it is ten times as long."""
    if not compress:
        return dots.hex().upper()
    packed = b64encode(zlib.compress(dots))
    return f":Z64:{packed.decode()}:{crc_hqx(packed, 0):04X}"


def read_report(reply: bytes) -> Report | None:
    if not (match := _STATUS_REPLY.search(reply)):
        return None
    first, second = ([field.strip(b"0") != b"" for field in part.split(b",")] for part in match.groups())
    _, paper_out, paused, _, formats_waiting, buffer_full, diagnostics, fragment, _, *damage = first
    _, _, head_open, ribbon_out, thermal_transfer, _, _, _, labels_left, _, _ = second
    if head_open:
        status = PrinterStatus.HEAD_OPEN
    elif paper_out:
        status = PrinterStatus.PAPER_OUT
    elif paused or buffer_full or diagnostics or any(damage) or (ribbon_out and thermal_transfer):
        status = PrinterStatus.FAULT
    else:
        status = PrinterStatus.READY
    return Report(status, formats_waiting or labels_left, fragment)


LANGUAGE = Language("zpl", encode, b"~HS", read_report, cancel=lambda expected: b"~JA")
