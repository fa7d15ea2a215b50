"""TSPL, the language of TSC, Xprinter and Gprinter printers and their clones."""

import re
from typing import TYPE_CHECKING

from hardware.printers.printer import PrinterLanguage, PrinterStatus, PrintOptions, StatusReport, dots_per_mm, pack_rows

if TYPE_CHECKING:
    from PIL.Image import Image

_DENSITY_PER_PERCENT = 0.15  # DENSITY runs from 0 to 15
# The printer may obey these even inside an image. One more black dot makes them harmless.
_IMMEDIATE_COMMAND = re.compile(rb"\x1b(?=![?.A-Z])")

# The status reply is one byte, which is b"\x00" for a ready printer. Any bit but these three is a fault.
_HEAD_OPEN = 0x01
_PAPER_OUT = 0x04
_PRINTING = 0x20


def encode(label: "Image", options: PrintOptions) -> bytes:
    """Return the job that prints a label, as one bitmap."""
    row_bytes, dots = pack_rows(label, black_is_set=options.invert)  # in TSPL a set bit is white
    width_mm = round(label.width / dots_per_mm(options.dpi))
    height_mm = round(label.height / dots_per_mm(options.dpi))
    sensor = "BLINE" if options.paper == "mark" else "GAP"
    gap_mm = 0 if options.paper == "continuous" else options.gap_mm
    lines = [f"SIZE {width_mm} mm,{height_mm} mm", f"{sensor} {gap_mm} mm,0 mm"]
    if options.darkness is not None:
        lines.append(f"DENSITY {round(options.darkness * _DENSITY_PER_PERCENT)}")
    lines += ["DIRECTION 0,0", "CLS", f"BITMAP 0,0,{row_bytes},{label.height},0,"]
    return "\r\n".join(lines).encode() + _IMMEDIATE_COMMAND.sub(b"\x19", dots) + b"\r\nPRINT 1,1\r\n"


def parse_status(reply: bytes) -> StatusReport | None:
    """Return the report in the reply's last byte, or None if no byte has come."""
    if not reply:
        return None
    bits = reply[-1]
    if bits & _HEAD_OPEN:
        return StatusReport(PrinterStatus.HEAD_OPEN)
    if bits & _PAPER_OUT:
        return StatusReport(PrinterStatus.PAPER_OUT)
    if bits & ~_PRINTING:
        return StatusReport(PrinterStatus.FAULT)
    # A printer that is not printing may just not have begun, so that does not say that it holds nothing.
    return StatusReport(PrinterStatus.READY, holds_label=True if bits & _PRINTING else None)


def encode_cancel(missing_bytes: int) -> bytes:
    """Return the bytes that cancel a job.

    A printer that is inside a bitmap obeys nothing until it has had the rest. To any other, the filling is empty lines.
    """
    return b"\n" * missing_bytes + b"\x1b!."


LANGUAGE = PrinterLanguage(
    name="tspl", encode=encode, status_query=b"\x1b!?", parse_status=parse_status, encode_cancel=encode_cancel
)
