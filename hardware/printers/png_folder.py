"""A "printer" that saves each label as a PNG file."""

import logging
import os
from pathlib import Path

from PIL import Image

from hardware.printers.printer import PrinterStatus, PrintResult

log = logging.getLogger(__name__)


class PngFolder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def status(self) -> PrinterStatus:
        writable = self._folder.is_dir() and os.access(self._folder, os.W_OK)
        return PrinterStatus.READY if writable else PrinterStatus.OFFLINE

    def print(self, label: Image.Image, name: str) -> PrintResult:
        try:
            label.save(self._folder / f"{name}.png")
        except OSError as error:
            log.warning("Saving %s: %s", name, error)
            return PrintResult.FAILED
        return PrintResult.PRINTED
