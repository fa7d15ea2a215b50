"""The ZPL printer language, without I/O."""

import re
from dataclasses import dataclass

from PIL import Image

from hardware.printers.printer import PrinterStatus

ASK_STATUS = b"~HS"
CANCEL_ALL = b"~JA"

_STATUS_REPLY = re.compile(rb"\x02((?:\d+,){11}\d+)\x03\s*\x02((?:\w+,){10}\d+)\x03\s*\x02[^\x03]*\x03")


@dataclass(frozen=True)
class HostStatus:
    status: PrinterStatus
    holds_label: bool  # whole, and not yet printed
    holds_fragment: bool


def encode_label(label: Image.Image) -> bytes:
    """Plain hex, which clones read more reliably than the compressed forms."""
    row_bytes = -(-label.width // 8)
    padded = Image.new("1", (row_bytes * 8, label.height), 1)
    padded.paste(label)
    dots = padded.tobytes("raw", "1;I")  # in ZPL a set bit is black
    graphic = f"^GFA,{len(dots)},{len(dots)},{row_bytes},{dots.hex().upper()}"
    return f"^XA^PW{label.width}^LL{label.height}^LH0,0^FO0,0{graphic}^FS^XZ".encode()


def parse_status(reply: bytes) -> HostStatus | None:
    """None until all three strings of the answer to ~HS are there."""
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
    return HostStatus(status, formats_waiting or labels_left, fragment)
