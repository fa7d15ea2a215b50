"""Drives a printer of any language: asks before and after, and never leaves a label to come out later."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from hardware.link import Link
from hardware.printers.language import Language, Report, Setup
from hardware.printers.printer import PrinterStatus, PrintResult

if TYPE_CHECKING:
    from PIL.Image import Image

log = logging.getLogger(__name__)

REPLY_LIMIT = 1.5
PRINT_LIMIT = 6.0
POLL_INTERVAL = 0.05
SLOWEST_NETWORK = 400_000  # baud; USB too
# A printer that does not say what it holds is watched for as long as a label takes.
START_DELAY, MM_A_SECOND = 0.15, 100


class Unanswered(TimeoutError):
    """The printer was reached, but said nothing."""


@dataclass
class PrinterDriver:
    connect: Callable[[], Link]
    language: Language
    setup: Setup = field(default_factory=Setup)
    baud: int = SLOWEST_NETWORK
    reports_status: bool = True
    # Not None while the printer may hold a job that nobody waits for: how many bytes of it may be missing.
    _leftover: int | None = field(default=None, init=False)
    _was_stopped: bool = field(default=False, init=False)

    def inspect(self) -> PrinterStatus:
        """Only asks. Raises OSError if the printer cannot be reached or stays silent."""
        with self._link() as link:
            return self._ask(link).status

    def status(self) -> PrinterStatus:
        try:
            with self._link() as link:
                if self._leftover is not None:
                    self._cancel(link)
                report = self._ask(link)
                stopped = report.status is not PrinterStatus.READY
                # What a stopped printer holds would come out for another shopper.
                may_hold = not self._was_stopped if report.holds_label is None else report.holds_label
                if report.holds_fragment or (stopped and may_hold):
                    self._cancel(link)
                self._leftover, self._was_stopped = None, stopped
                return report.status
        except OSError:  # silence too: some printers do not answer while out of paper
            return PrinterStatus.OFFLINE

    def print(self, label: "Image", name: str) -> PrintResult:
        job, sent = self.language.encode(label, self.setup), False
        try:
            with self._link() as link:
                self._leftover = len(job)
                link.send(job, self._patience(len(job)))
                sent = True
                result = self._await_label(link, label, len(job)) if self.reports_status else PrintResult.SENT
                self._leftover = None
                return result
        except OSError as error:
            log.warning("Printing %s: %s", name, error)
        # A job whose end never left this machine cannot become a label.
        return PrintResult.FAILED if self._withdraw() or not sent else PrintResult.UNKNOWN

    def _await_label(self, link: Link, label: "Image", size: int) -> PrintResult:
        report = self._ask(link, size)  # an adapter may still be passing the job on
        self._leftover = 0
        arrived, began = time.monotonic(), False
        printing_time = START_DELAY + label.height / self.setup.dots_per_mm / MM_A_SECOND
        while report.status is PrinterStatus.READY and (waited := time.monotonic() - arrived) < PRINT_LIMIT:
            if report.holds_label or report.holds_fragment:
                began = True
            elif report.holds_label is False or began or waited > printing_time:
                return PrintResult.PRINTED
            time.sleep(POLL_INTERVAL)
            report = self._ask(link)
        self._cancel(link)
        self._was_stopped = report.status is not PrinterStatus.READY
        return PrintResult.FAILED if _is_stuck(report) and not self._ask(link).holds_label else PrintResult.UNKNOWN

    def _withdraw(self) -> bool:
        """Cancels a job whose connection broke. True if the printer says that it had not printed it."""
        unprinted = False
        if self._leftover is not None:
            with suppress(OSError), closing(self.connect()) as link:
                with suppress(Unanswered):
                    unprinted = _is_stuck(self._ask(link))
                self._cancel(link)
                return unprinted
        return False

    def _cancel(self, link: Link) -> None:
        command = self.language.cancel(self._leftover or 0)
        link.send(command, self._patience(len(command)))
        self._leftover = 0

    def _ask(self, link: Link, bytes_ahead: int = 0) -> Report:
        if not self.reports_status:
            return Report(PrinterStatus.READY)
        link.send(self.language.question)
        deadline, reply = time.monotonic() + self._patience(bytes_ahead), b""
        while time.monotonic() < deadline:
            reply = reply[-512:] + link.receive()
            if report := self.language.read_report(reply):
                return report
        raise Unanswered("the printer does not answer")

    def _patience(self, size: int) -> float:
        return REPLY_LIMIT + 1.5 * size * 10 / self.baud  # ten bits a byte

    @contextmanager
    def _link(self) -> Iterator[Link]:
        """One connection for each task, as many printers take only one at a time."""
        with closing(self.connect()) as link:
            try:
                yield link
            except OSError:
                link.abandon()
                raise


def _is_stuck(report: Report) -> bool:
    """A stopped printer that says it holds nothing may have printed the roll's last label."""
    return report.holds_fragment or (report.status is not PrinterStatus.READY and report.holds_label is not False)
