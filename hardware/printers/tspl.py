"""TSPL, the language of TSC, Xprinter, Gprinter and their clones."""

import re
from typing import TYPE_CHECKING

from hardware.printers.language import Language, Report, Setup, rows_of
from hardware.printers.printer import PrinterStatus

if TYPE_CHECKING:
    from PIL.Image import Image

_HEAD_OPEN, _NO_PAPER, _PRINTING = 0x01, 0x04, 0x20
# The printer may obey these even inside a picture. One more black dot makes them harmless.
_IMMEDIATE_COMMAND = re.compile(rb"\x1b(?=![?.A-Z])")


def encode(label: "Image", setup: Setup) -> bytes:
    row_bytes, dots = rows_of(label, black_is_set=setup.invert)  # here a set bit is white
    width, height = (round(side / setup.dots_per_mm) for side in label.size)
    gap = 0 if setup.paper == "continuous" else setup.gap_mm
    lines = [
        f"SIZE {width} mm,{height} mm",
        f"{'BLINE' if setup.paper == 'mark' else 'GAP'} {gap} mm,0 mm",
        *([] if setup.darkness is None else [f"DENSITY {round(setup.darkness * 0.15)}"]),
        "DIRECTION 0,0",
        "CLS",
        f"BITMAP 0,0,{row_bytes},{label.height},0,",
    ]
    return "\r\n".join(lines).encode() + _IMMEDIATE_COMMAND.sub(b"\x19", dots) + b"\r\nPRINT 1,1\r\n"


def read_report(reply: bytes) -> Report | None:
    if not reply:
        return None
    flags = reply[-1]
    if flags & _HEAD_OPEN:
        return Report(PrinterStatus.HEAD_OPEN)
    if flags & _NO_PAPER:
        return Report(PrinterStatus.PAPER_OUT)
    if flags & ~_PRINTING:
        return Report(PrinterStatus.FAULT)
    return Report(PrinterStatus.READY, holds_label=True if flags else None)  # it may not have begun yet


def cancel(expected: int) -> bytes:
    """A printer inside a picture hears nothing until it has had the rest; to any other, these are empty lines."""
    return b"\n" * expected + b"\x1b!."


LANGUAGE = Language("tspl", encode, b"\x1b!?", read_report, cancel)
