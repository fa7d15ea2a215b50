"""Runs the staff screens' slow work off the screen's thread."""

import logging
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from kiosk.errors import UserError, describe_error

log = logging.getLogger(__name__)

WAIT_TIMEOUT = 3.0  # seconds


class JobRunner(QObject):
    """Runs one job at a time on a worker thread, and calls back on the screen's thread."""

    _finished = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.pending = 0
        self._lock = threading.Lock()
        self._finished.connect(self._call_back, Qt.ConnectionType.QueuedConnection)

    def start(
        self, job: Callable[[], object], on_done: Callable[[Any], object], on_error: Callable[[str], object]
    ) -> None:
        """Run `job`. Then call `on_done` with its result, or `on_error` with the message of its exception."""

        def run() -> None:
            with self._lock:
                try:
                    callback = partial(on_done, job())
                except Exception as error:
                    if not isinstance(error, UserError | ValueError | OSError):
                        log.exception("A job of the staff screens failed")
                    callback = partial(on_error, describe_error(error))
                self._finished.emit(callback)

        self.pending += 1
        threading.Thread(target=run, name="Staff", daemon=True).start()

    def wait(self) -> None:
        """Wait a few seconds for the running job.

        A search of the ports or a long teaching is not waited for, as what they have written is valid at any moment.
        """
        if self._lock.acquire(timeout=WAIT_TIMEOUT):
            self._lock.release()

    def _call_back(self, callback: Callable[[], object]) -> None:
        self.pending -= 1
        callback()
