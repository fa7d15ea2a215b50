"""The printers that the kiosk can use: a real one in any language, and a folder of PNG files.

The driver asks for the printer's status before and after each label. It cancels a job that does not come out at once,
because that label would otherwise come out later, for another shopper.
"""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from hardware.link import Link
from hardware.printers import escpos, tspl, zpl
from hardware.printers.printer import (
    PrinterLanguage,
    PrinterStatus,
    PrintOptions,
    PrintResult,
    StatusReport,
    dots_per_mm,
)

if TYPE_CHECKING:
    from PIL.Image import Image

log = logging.getLogger(__name__)

# By the names that settings use.
LANGUAGES = {language.name: language for language in (zpl.LANGUAGE, tspl.LANGUAGE, escpos.LANGUAGE)}

# In seconds.
REPLY_TIMEOUT = 1.5
PRINT_TIMEOUT = 6.0
POLL_INTERVAL = 0.05
# A printer that does not say what it holds is watched for as long as a label takes, by these two figures.
PRINT_START_DELAY = 0.15
PRINT_MM_PER_SECOND = 100

MIN_NETWORK_BAUD = 400_000  # the slowest that a network or USB is expected to be
BITS_PER_BYTE = 10  # with the start bit and the stop bit
TRANSFER_MARGIN = 1.5
MAX_REPLY_BYTES = 512


class NoStatusReplyError(TimeoutError):
    """The printer was reached, but did not reply to the status query."""


@dataclass
class PrinterDriver:
    """A real printer. It connects again for each call, as many printers take only one connection at a time."""

    connect: Callable[[], Link]
    language: PrinterLanguage
    options: PrintOptions = field(default_factory=PrintOptions)
    baud: int = MIN_NETWORK_BAUD
    reports_status: bool = True
    # While the printer may hold a job that nobody waits for, how many of its bytes may be missing. Otherwise None.
    _missing_bytes: int | None = field(default=None, init=False)
    _was_stopped: bool = field(default=False, init=False)

    def query_status(self) -> PrinterStatus:
        """Return the printer's status, and cancel nothing. Raise OSError if it cannot be reached or stays silent."""
        with self._open_link() as link:
            return self._query(link).status

    def status(self) -> PrinterStatus:
        """Return the printer's status, after cancelling any job that is left in it."""
        try:
            with self._open_link() as link:
                if self._missing_bytes is not None:
                    self._cancel(link)
                report = self._query(link)
                if self._may_hold_stale_job(report):
                    self._cancel(link)
                self._missing_bytes = None
                self._was_stopped = report.status is not PrinterStatus.READY
                return report.status
        except OSError:  # silence too: some printers do not reply while they are out of paper
            return PrinterStatus.OFFLINE

    def print(self, label: "Image", name: str) -> PrintResult:
        """Send a label once, and wait until it is printed or cancelled."""
        job = self.language.encode(label, self.options)
        was_sent = False
        try:
            with self._open_link() as link:
                self._missing_bytes = len(job)
                link.send(job, self._timeout_for(len(job)))
                was_sent = True
                result = self._await_label(link, label, len(job)) if self.reports_status else PrintResult.SENT
                self._missing_bytes = None
                return result
        except OSError as error:
            log.warning("Printing %s: %s", name, error)
        is_unprinted = self._cancel_after_failure()
        # A job whose end never left this machine cannot become a label.
        return PrintResult.FAILED if is_unprinted or not was_sent else PrintResult.UNKNOWN

    def _may_hold_stale_job(self, report: StatusReport) -> bool:
        if report.holds_fragment:
            return True
        if report.status is PrinterStatus.READY:
            return False
        if report.holds_label is None:  # it does not say, so cancel once each time that it stops
            return not self._was_stopped
        return report.holds_label

    def _await_label(self, link: Link, label: "Image", job_bytes: int) -> PrintResult:
        """Poll the printer until the label is out. Cancel the job if the printer stops, or takes too long."""
        report = self._query(link, bytes_ahead=job_bytes)  # an adapter may still be passing the job on
        self._missing_bytes = 0
        arrived_at = time.monotonic()
        print_time = PRINT_START_DELAY + label.height / dots_per_mm(self.options.dpi) / PRINT_MM_PER_SECOND
        has_held_job = False
        while report.status is PrinterStatus.READY:
            waited = time.monotonic() - arrived_at
            if waited >= PRINT_TIMEOUT:
                break
            if report.holds_label or report.holds_fragment:
                has_held_job = True
            elif report.holds_label is False or has_held_job or waited > print_time:
                return PrintResult.PRINTED
            time.sleep(POLL_INTERVAL)
            report = self._query(link)

        self._cancel(link)
        self._was_stopped = report.status is not PrinterStatus.READY
        if _is_job_stuck(report) and not self._query(link).holds_label:
            return PrintResult.FAILED
        return PrintResult.UNKNOWN

    def _cancel_after_failure(self) -> bool:
        """Reconnect, and cancel a job whose connection broke. Return whether the printer says it was not printed."""
        if self._missing_bytes is None:
            return False
        try:
            with closing(self.connect()) as link:
                is_unprinted = False
                with suppress(NoStatusReplyError):
                    is_unprinted = _is_job_stuck(self._query(link))
                self._cancel(link)
                return is_unprinted
        except OSError:
            return False

    def _cancel(self, link: Link) -> None:
        command = self.language.encode_cancel(self._missing_bytes or 0)
        link.send(command, self._timeout_for(len(command)))
        self._missing_bytes = 0

    def _query(self, link: Link, bytes_ahead: int = 0) -> StatusReport:
        """Send the status query and return the reply. `bytes_ahead` may still be on their way to the printer."""
        if not self.reports_status:
            return StatusReport(PrinterStatus.READY)
        link.send(self.language.status_query)
        deadline = time.monotonic() + self._timeout_for(bytes_ahead)
        reply = b""
        while time.monotonic() < deadline:
            reply = reply[-MAX_REPLY_BYTES:] + link.receive()
            if report := self.language.parse_status(reply):
                return report
        raise NoStatusReplyError("the printer does not answer")

    def _timeout_for(self, byte_count: int) -> float:
        transfer_time = byte_count * BITS_PER_BYTE / self.baud
        return REPLY_TIMEOUT + TRANSFER_MARGIN * transfer_time

    @contextmanager
    def _open_link(self) -> Iterator[Link]:
        """Open a link, which drops its unsent bytes if anything fails."""
        with closing(self.connect()) as link:
            try:
                yield link
            except OSError:
                link.discard_output()
                raise


def _is_job_stuck(report: StatusReport) -> bool:
    """Return whether a report shows that the job was not printed."""
    if report.holds_fragment:
        return True
    # A stopped printer that says it holds nothing may have printed the roll's last label.
    return report.status is not PrinterStatus.READY and report.holds_label is not False


class PngFolderPrinter:
    """A printer that saves each label as a PNG file."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def status(self) -> PrinterStatus:
        is_writable = self._folder.is_dir() and os.access(self._folder, os.W_OK)
        return PrinterStatus.READY if is_writable else PrinterStatus.OFFLINE

    def print(self, label: "Image", name: str) -> PrintResult:
        try:
            label.save(self._folder / f"{name}.png")
        except OSError as error:
            log.warning("Saving %s: %s", name, error)
            return PrintResult.FAILED
        return PrintResult.PRINTED
