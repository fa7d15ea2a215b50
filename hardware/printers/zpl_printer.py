"""Drives a ZPL printer: asks before and after, and never leaves a label to come out later."""

import logging
import time
from collections.abc import Callable
from contextlib import closing, suppress

from PIL import Image

from hardware.link import Link
from hardware.printers import zpl
from hardware.printers.printer import PrinterStatus, PrintResult

log = logging.getLogger(__name__)

REPLY_LIMIT = 1.5
PRINT_LIMIT = 6.0


class ZplPrinter:
    def __init__(self, connect: Callable[[], Link]) -> None:
        self._connect = connect

    def status(self) -> PrinterStatus:
        try:
            with closing(self._connect()) as link:
                report = _ask(link)
                if report.holds_fragment or (report.holds_label and report.status is not PrinterStatus.READY):
                    link.send(zpl.CANCEL_ALL)  # it would come out for another shopper
                return report.status
        except OSError:  # silence too: some printers do not answer while out of paper
            return PrinterStatus.OFFLINE

    def print(self, label: Image.Image, name: str) -> PrintResult:
        sent = False
        try:
            with closing(self._connect()) as link:
                link.send(zpl.encode_label(label))
                sent = True
                return _await_label(link)
        except OSError as error:
            log.warning("Printing %s: %s", name, error)
            # Without its closing ^XZ a job never prints.
            return PrintResult.UNKNOWN if sent else PrintResult.FAILED


def _await_label(link: Link) -> PrintResult:
    deadline = time.monotonic() + PRINT_LIMIT
    try:
        while (report := _ask(link)).status is PrinterStatus.READY and time.monotonic() < deadline:
            if not (report.holds_label or report.holds_fragment):
                return PrintResult.PRINTED
            time.sleep(0.05)
    except OSError:
        with suppress(OSError):
            link.send(zpl.CANCEL_ALL)
        raise
    link.send(zpl.CANCEL_ALL)
    # A stopped printer that holds nothing may have printed the roll's last label.
    stuck = report.status is not PrinterStatus.READY and (report.holds_label or report.holds_fragment)
    return PrintResult.FAILED if stuck and not _ask(link).holds_label else PrintResult.UNKNOWN


def _ask(link: Link) -> zpl.HostStatus:
    link.send(zpl.ASK_STATUS)
    deadline = time.monotonic() + REPLY_LIMIT
    reply = b""
    while time.monotonic() < deadline:
        reply = reply[-512:] + link.receive()
        if report := zpl.parse_status(reply):
            return report
    raise TimeoutError("the printer does not answer")
