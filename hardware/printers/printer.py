"""What a label printer offers to the kiosk, and what a printer language supplies to the driver. There is no I/O."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Literal, Protocol

if TYPE_CHECKING:
    from PIL.Image import Image

Paper = Literal["gap", "mark", "continuous"]  # how the printer finds where a label ends


class PrinterStatus(StrEnum):
    """Whether a printer can print, or why not."""

    READY = "ready"
    PAPER_OUT = "paper_out"
    HEAD_OPEN = "head_open"
    FAULT = "fault"
    OFFLINE = "offline"


class PrintResult(StrEnum):
    """What became of a label. The ledger stores the values."""

    PRINTED = "printed"
    SENT = "sent"  # all that can be known of a printer that reports no status
    FAILED = "failed"  # no whole label came out, and none will
    UNKNOWN = "unknown"


class Printer(Protocol):
    """Anything that prints labels. Neither call raises, and neither waits for ever."""

    def status(self) -> PrinterStatus:
        """Return whether a label can be printed now."""

    def print(self, label: "Image", name: str) -> PrintResult:
        """Print a 1-bit image once. `name` identifies it in the log, or names its file."""


@dataclass(frozen=True)
class PrintOptions:
    """The settings that go into a print job. None leaves one as the language usually has it."""

    dpi: int = 203
    paper: Paper | None = None
    gap_mm: int = 2
    darkness: int | None = None  # from 0 to 100
    invert: bool = False
    compress: bool = False


def dots_per_mm(dpi: int) -> float:
    """Return a print head's resolution. One sold as 203 dpi has exactly 8 dots a millimetre."""
    return 8 if dpi == 203 else dpi / 25.4


@dataclass(frozen=True)
class StatusReport:
    """A printer's reply to the status query."""

    status: PrinterStatus
    holds_label: bool | None = None  # a whole job that is not yet printed; None where the printer does not say
    holds_fragment: bool = False  # a job whose end has not come


@dataclass(frozen=True, kw_only=True)
class PrinterLanguage:
    """Everything that the driver needs to know of one printer language."""

    name: str
    encode: Callable[["Image", PrintOptions], bytes]
    status_query: bytes
    parse_status: Callable[[bytes], StatusReport | None]  # returns None until the reply is whole
    encode_cancel: Callable[[int], bytes]  # takes how many bytes of a job the printer may still expect


def pack_rows(label: "Image", black_is_set: bool) -> tuple[int, bytes]:
    """Return the length of a row in bytes, and the image's rows with eight dots a byte."""
    from PIL import Image

    row_bytes = math.ceil(label.width / 8)
    padded = Image.new("1", (row_bytes * 8, label.height), color=1)  # white, or the padding would print as a stripe
    padded.paste(label)
    return row_bytes, padded.tobytes("raw", "1;I" if black_is_set else "1")
