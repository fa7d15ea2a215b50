"""What a printer language supplies. None of it does I/O."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from hardware.printers.printer import PrinterStatus

if TYPE_CHECKING:
    from PIL.Image import Image

Paper = Literal["gap", "mark", "continuous"]


@dataclass(frozen=True)
class Setup:
    """None leaves a thing as the language usually has it."""

    dpi: int = 203
    paper: Paper | None = None
    gap_mm: int = 2
    darkness: int | None = None  # from 0 to 100
    invert: bool = False
    compress: bool = False

    @property
    def dots_per_mm(self) -> float:
        return 8 if self.dpi == 203 else self.dpi / 25.4


@dataclass(frozen=True)
class Report:
    status: PrinterStatus
    holds_label: bool | None = None  # whole, and not yet printed; None where the printer does not say
    holds_fragment: bool = False


@dataclass(frozen=True)
class Language:
    name: str
    encode: Callable[["Image", Setup], bytes]
    question: bytes
    read_report: Callable[[bytes], Report | None]  # None until the answer is whole
    cancel: Callable[[int], bytes]  # given how many bytes of a job may still be expected


def rows_of(label: "Image", black_is_set: bool) -> tuple[int, bytes]:
    """Bytes a row, and the rows. They are filled up with white, or the padding would print as a stripe."""
    from PIL import Image

    row_bytes = -(-label.width // 8)
    padded = Image.new("1", (row_bytes * 8, label.height), 1)
    padded.paste(label)
    return row_bytes, padded.tobytes("raw", "1;I" if black_is_set else "1")
