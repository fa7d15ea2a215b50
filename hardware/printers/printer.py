"""What any label printer offers."""

from enum import StrEnum
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from PIL.Image import Image


class PrinterStatus(StrEnum):
    READY = "ready"
    PAPER_OUT = "paper_out"
    HEAD_OPEN = "head_open"
    FAULT = "fault"
    OFFLINE = "offline"


class PrintResult(StrEnum):
    PRINTED = "printed"
    SENT = "sent"  # all that can be known of a printer that reports no status
    FAILED = "failed"  # no whole label, now or later
    UNKNOWN = "unknown"


class Printer(Protocol):
    """Neither call raises, and neither waits for ever."""

    def status(self) -> PrinterStatus: ...

    def print(self, label: "Image", name: str) -> PrintResult: ...
